//! How failures reach Python: as `itir.Error`, with the rendered report. No panic crosses over.

use std::panic::{AssertUnwindSafe, catch_unwind};

use itir::{Diagnostic, Label, Source, Span};
use pyo3::prelude::*;

pyo3::import_exception!(itir._error, Error);

pub(crate) type Outcome<T> = Result<T, Failure>;

/// An exception that Python raised, or errors of ours that are not rendered yet.
pub(crate) enum Failure {
    Raised(PyErr),
    Reported(Vec<Diagnostic>),
}

/// Runs the body of a function that Python calls. Its errors quote `sources`.
pub(crate) fn boundary<T>(sources: &[Source], body: impl FnOnce() -> Outcome<T>) -> PyResult<T> {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(Diagnostic::new("E0599", format!("a fault in itir itself: {text}")).into())
    });
    outcome.map_err(|failure| failure.into_exception(sources))
}

/// A diagnostic's code, message, labels and help, and its rendered report.
pub(crate) type Finding = (&'static str, String, Vec<(Place, String)>, Option<String>, String);
/// A file, then a line and a column for the start and for the end.
type Place = (String, u32, u32, u32, u32);

pub(crate) fn finding(diagnostic: &Diagnostic, sources: &[Source]) -> Finding {
    let label = |Label { span: Span { source, start, end, .. }, message, .. }: &Label| {
        let name = sources.get(source.index())?.name.clone();
        Some(((name, start.0, start.1, end.0, end.1), message.clone()))
    };
    let Diagnostic { code, message, labels, help, .. } = diagnostic;
    let labels = labels.iter().filter_map(label).collect();
    (code, message.clone(), labels, help.clone(), diagnostic.render(sources, false))
}

impl Failure {
    /// Renders it now, while the files that it points into are at hand.
    pub(crate) fn quoting(self, sources: &[Source]) -> Failure {
        Failure::Raised(self.into_exception(sources))
    }

    fn into_exception(self, sources: &[Source]) -> PyErr {
        match self {
            Failure::Raised(exception) => exception,
            Failure::Reported(errors) => {
                let findings: Vec<Finding> = errors.iter().map(|e| finding(e, sources)).collect();
                let reports: Vec<&str> = findings.iter().map(|(.., report)| &**report).collect();
                let code = errors.first().map(|error| error.code);
                Error::new_err((reports.join("\n").trim_end().to_owned(), code, findings))
            }
        }
    }
}

impl From<PyErr> for Failure {
    fn from(exception: PyErr) -> Self {
        Failure::Raised(exception)
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Failure::Reported(vec![error])
    }
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(errors: Vec<Diagnostic>) -> Self {
        Failure::Reported(errors)
    }
}
