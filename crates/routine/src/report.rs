//! What [`check`](crate::check()) finds out about a routine.

use itir::{Diagnostic, Name, Span};

/// The types in one routine. What depends on its callers is shown as `_`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The routine.
    pub name: Name,
    /// Where its name is written.
    pub span: Option<Span>,
    /// Its parameters and result, such as `(phi: Field[IJK, float64]) -> float64`.
    pub signature: String,
    /// The same for fields of floats, if it is a stencil or a fencil whose annotations leave some
    /// types open. The types below are then those for such fields.
    pub by_default: Option<String>,
    /// The type of each local at its end.
    pub locals: Vec<(Name, String)>,
    /// The type of each expression and target that has a place.
    pub types: Vec<(Span, String)>,
    /// What is almost surely a mistake, unless a comment [allows](itir::silence) it.
    pub warnings: Vec<Diagnostic>,
}
