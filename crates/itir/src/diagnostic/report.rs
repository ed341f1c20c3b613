//! Several diagnostics as one error.

use std::fmt;

use super::{Diagnostic, Source};

/// Diagnostics with the sources that they point into. Unlike the `Vec<Diagnostic>` that parsing
/// and inference give, it is a [`std::error::Error`], and `?` converts to it.
///
/// ```
/// fn count(text: &str) -> Result<usize, itir::Report> {
///     Ok(itir::text::parse("a.itir", text)?.definitions.len())
/// }
/// assert!(count("f = ;").unwrap_err().to_string().starts_with("error[E0101]"));
/// ```
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// What is wrong.
    pub diagnostics: Vec<Diagnostic>,
    /// The files to quote. Without them, the text of the report has no excerpts.
    pub sources: Vec<Source>,
}

impl Report {
    /// Gives it the files to quote.
    pub fn quoting(self, sources: &[Source]) -> Self {
        Report { sources: sources.into(), ..self }
    }
}

impl From<Vec<Diagnostic>> for Report {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Report { diagnostics, sources: Vec::new() }
    }
}

impl From<Diagnostic> for Report {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic].into()
    }
}

/// Each diagnostic as [`Diagnostic::render`] gives it.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rendered = self.diagnostics.iter().map(|each| each.render(&self.sources, false));
        f.write_str(rendered.collect::<Vec<_>>().join("\n").trim_end())
    }
}

/// The same text, since that is what `main` and `unwrap` show.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Report {}
