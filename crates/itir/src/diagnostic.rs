//! Source positions, and the errors and warnings that point at them.

mod allow;
mod render;
mod report;
mod suggest;

use std::fmt;
use std::sync::Arc;

pub use allow::silence;
pub use report::Report;
pub use suggest::nearest;

use crate::SourceId;

/// A file that a module came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Source {
    /// Its path, as errors show it.
    pub name: String,
    /// Its contents, for errors to quote.
    pub text: Option<Arc<str>>,
}

impl Source {
    /// A file, with its contents if they are at hand.
    pub fn new(name: &str, text: Option<&str>) -> Self {
        Source { name: name.into(), text: text.map(Arc::from) }
    }
}

/// A stretch of a source. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Span {
    /// The file.
    pub source: SourceId,
    /// The line and column of the first character.
    pub start: (u32, u32),
    /// The line and column just after the last character.
    pub end: (u32, u32),
}

impl Span {
    /// The stretch from `start` up to `end`.
    pub fn new(source: SourceId, start: (u32, u32), end: (u32, u32)) -> Self {
        Span { source, start, end }
    }
}

/// A remark on a place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Label {
    /// The place.
    pub span: Span,
    /// The remark; it may be empty.
    pub message: String,
}

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The program is valid, but almost surely not what was meant. See [`silence`].
    Warning,
    /// The work cannot go on.
    Error,
}

impl Severity {
    /// `warning` or `error`.
    pub fn name(self) -> &'static str {
        match self {
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

/// An error in a program, in its arguments or in building it, or a warning about a program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// A stable code, such as `E0201`. That of a warning starts with `W`.
    pub code: &'static str,
    /// What is wrong, in one line.
    pub message: String,
    /// The places involved; the first is where the error is.
    pub labels: Vec<Label>,
    /// What would mend it.
    pub help: Option<String>,
}

impl Diagnostic {
    /// A diagnostic without a place. Its `code` decides its [severity](Self::severity).
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Diagnostic { code, message: message.into(), labels: Vec::new(), help: None }
    }

    /// A warning if its code starts with `W`, and otherwise an error.
    pub fn severity(&self) -> Severity {
        if self.code.starts_with('W') { Severity::Warning } else { Severity::Error }
    }

    /// Whether it is an error, and no mere warning.
    pub fn is_error(&self) -> bool {
        self.severity() == Severity::Error
    }

    /// Where it is: the place of its first label.
    pub fn span(&self) -> Option<Span> {
        self.labels.first().map(|label| label.span)
    }

    /// Adds a place, if it is known.
    pub fn with_label(mut self, span: Option<Span>, message: impl Into<String>) -> Self {
        self.labels.extend(span.map(|span| Label { span, message: message.into() }));
        self
    }

    /// Says what would mend it.
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Diagnostic { help: Some(help.into()), ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: {}", self.severity().name(), self.code, self.message)
    }
}

impl std::error::Error for Diagnostic {}
