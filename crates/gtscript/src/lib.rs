//! A stencil language in Python's syntax, read into [routines](itir_routine).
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
//! let pure = itir_routine::purify(&library, "slope", &[]).unwrap();
//! assert_eq!(pure.arguments[0].halo[0], (0, 1));
//! ```

#![forbid(unsafe_code)]

mod annotation;
mod block;
mod expression;
mod file;
mod foreign;
mod lines;
mod names;
mod recognise;
mod refusal;
mod size;
mod statement;

use itir::{Diagnostic, Source, SourceId};
use itir_routine::Library;

use crate::file::Reader;
pub use crate::foreign::MODULE_OF_GT4PY;
use crate::lines::Lines;
#[doc(hidden)]
pub use crate::names::Names;
pub use crate::recognise::has_stencils;

/// The most bytes in a file.
const SOURCE_BYTES: usize = 16 << 20;

/// Reads the file `name`. It becomes the first source of the library, and the spans of errors refer
/// to it as such.
///
/// # Errors
///
/// If it is no Python, or Python outside the language.
pub fn parse(name: &str, text: &str) -> Result<Library, Vec<Diagnostic>> {
    let (library, errors) = parse_partly(name, text);
    if errors.is_empty() { Ok(library) } else { Err(errors) }
}

/// As [`parse`], but keeps what it could read beside the errors, so that an editor can show its
/// types. After an error the library lacks routines or statements, and must not be run.
pub fn parse_partly(name: &str, text: &str) -> (Library, Vec<Diagnostic>) {
    let mut library = Library::default();
    let source = library.add_source(Source::new(name, Some(text)));
    let read = with_room(name, text, source, |text, lines| {
        let parsed = ruff_python_parser::parse_module(text).map_err(|error| {
            let message = format!("this is not Python: {}", error.error);
            Diagnostic::new("E0600", message).with_label(lines.span(error.location), "")
        })?;
        let (library, errors) = Reader::new(lines).file(parsed.suite(), library);
        foreign::refusal(name, parsed.suite(), lines, &errors).map_or(Ok((library, errors)), Err)
    });
    read.flatten().unwrap_or_else(|error| (Library::default(), vec![error]))
}

/// Runs `read` on a stack that has room for Python's tree, unless the file is past a limit.
fn with_room<R>(
    name: &str,
    text: &str,
    source: SourceId,
    read: impl FnOnce(&str, &Lines) -> R,
) -> Result<R, Diagnostic> {
    if text.len() > SOURCE_BYTES {
        let message = format!("`{name}` has {} bytes; the limit is {SOURCE_BYTES}", text.len());
        return Err(Diagnostic::new("E0110", message));
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let lines = Lines::new(source, text);
    let (text, depth) = size::measure(text, &lines)?;
    // Python's tree is dropped by recursion, so the stack grows with its depth. The fixed 8 MiB are
    // for nested blocks.
    Ok(stacker::grow((8 << 20) + 1024 * depth, || read(text, &lines)))
}
