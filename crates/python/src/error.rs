//! How failures reach Python: as `itir.Error`, with the rendered report. No panic crosses over.

use std::panic::{AssertUnwindSafe, catch_unwind};

use itir::{Diagnostic, Source};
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

impl Failure {
    /// Renders it now, while the files that it points into are at hand.
    pub(crate) fn quoting(self, sources: &[Source]) -> Failure {
        Failure::Raised(self.into_exception(sources))
    }

    fn into_exception(self, sources: &[Source]) -> PyErr {
        match self {
            Failure::Raised(exception) => exception,
            Failure::Reported(errors) => {
                let reports: Vec<String> =
                    errors.iter().map(|e| e.render(sources, false)).collect();
                let code = errors.first().map(|error| error.code);
                Error::new_err((reports.join("\n").trim_end().to_owned(), code))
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
