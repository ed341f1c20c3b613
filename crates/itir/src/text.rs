//! ITIR as text: all that GT4Py prints, with declarations and types added.
//!
//! `docs/text.md` has the grammar.

mod bare;
mod declarations;
mod lexer;
mod operators;
mod parser;
mod printer;
mod spelling;
mod trivia;

use std::collections::VecDeque;
use std::fmt;

use crate::{Diagnostic, ExprId, Module, Resolution, resolve};
#[doc(hidden)]
pub use declarations::declaration;
pub(crate) use parser::parse_annotation;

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
    parser::parse(name, text).map(|(module, _)| module)
}

/// The module as text that [`parse`] reads back as the same module, but for its spans.
///
/// ```
/// let module = itir::text::parse("", r"(\(a) -> plus(a, a))(deref(x))").unwrap();
/// assert_eq!(itir::text::print(&module), "let a = ·x in a + a\n");
/// ```
pub fn print(module: &Module) -> String {
    printer::print(module, VecDeque::new(), None)
}

/// The text in the layout of [`print()`], with its comments, its blank lines and its order.
///
/// # Errors
///
/// As [`parse`].
pub fn format(name: &str, text: &str) -> Result<String, Vec<Diagnostic>> {
    let (module, places) = parser::parse(name, text)?;
    Ok(printer::print(&module, trivia::notes(text), Some(places)))
}

/// As [`print()`] gives it.
impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&print(self))
    }
}

impl Module {
    /// The text of any expression. This resolves the module's names each time, so for many
    /// expressions [`Resolution::display`] is faster.
    ///
    /// ```
    /// let module = itir::text::parse("", "λ(a) → plus(deref(a), 1)").unwrap();
    /// let body = module[module.expression.unwrap()].operands().next().unwrap();
    /// assert_eq!(module.display(body).to_string(), "·a + 1");
    /// ```
    pub fn display(&self, id: ExprId) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            f.pad(printer::expression(self, resolve(self).ok().as_ref(), id).trim_end())
        })
    }
}

impl Resolution {
    /// The text of any expression of `module`, whose resolution this is.
    pub fn display(&self, module: &Module, id: ExprId) -> impl fmt::Display {
        fmt::from_fn(move |f| f.pad(printer::expression(module, Some(self), id).trim_end()))
    }
}
