//! ITIR as text: all that GT4Py prints, with declarations and types added.
//!
//! `docs/text.md` has the grammar.

mod bare;
mod lexer;
mod operators;
mod parser;

use crate::{Diagnostic, Module};

/// Reads a module. `name` is the path that errors show.
///
/// ```
/// let module = itir::text::parse("twice.itir", "λ(it) → ·it × 2.0").unwrap();
/// assert!(module.expression.is_some());
/// ```
///
/// # Errors
///
/// The first syntax error of each declaration, definition and statement, or the
/// [limit](crate::limits) that the text is past.
pub fn parse(name: &str, text: &str) -> Result<Module, Vec<Diagnostic>> {
    parser::parse(name, text)
}
