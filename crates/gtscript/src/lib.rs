//! A stencil language in Python's syntax, read into [routines](itir_lowering::routine).
//!
//! A file is parsed and never executed. This crate only knows the syntax: names, types and all
//! else that a routine can get wrong are checked by the routine layer.
//!
//! ```
//! let library = itir_gtscript::parse(
//!     "model.py",
//!     "@stencil\ndef slope(height):\n    return height[I + 1] - height\n",
//! )
//! .unwrap();
//! let pure = itir_lowering::routine::purify(&library, "slope", &[]).unwrap();
//! assert_eq!(pure.arguments[0].halo[0], (0, 1));
//! ```

#![forbid(unsafe_code)]

mod annotation;
mod block;
mod expression;
mod file;
mod lines;
mod refusal;
mod size;
mod statement;

use itir::{Diagnostic, Source};
use itir_lowering::routine::Library;

use crate::file::Reader;
use crate::lines::Lines;

/// The most bytes in a file.
const SOURCE_BYTES: usize = 16 << 20;

/// Reads the file `name`. Its source is the first of the library's, also for the errors.
///
/// # Errors
///
/// If it is no Python, or Python outside the language.
pub fn parse(name: &str, text: &str) -> Result<Library, Vec<Diagnostic>> {
    if text.len() > SOURCE_BYTES {
        let message = format!("`{name}` has {} bytes; the limit is {SOURCE_BYTES}", text.len());
        return Err(vec![Diagnostic::new("E0110", message)]);
    }
    let mut library = Library::default();
    let source = library.add_source(Source::new(name, Some(text)));
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let lines = Lines::new(source, text);
    let (text, depth) = size::measure(text, &lines).map_err(|error| vec![error])?;
    // Python's tree is dropped by recursion. The first term is for nested blocks.
    stacker::grow((8 << 20) + 1024 * depth, || match ruff_python_parser::parse_module(text) {
        Ok(parsed) => Reader::new(lines).file(parsed.suite(), library),
        Err(error) => Err(vec![
            Diagnostic::new("E0600", format!("this is not Python: {}", error.error))
                .with_label(lines.span(error.location), ""),
        ]),
    })
}
