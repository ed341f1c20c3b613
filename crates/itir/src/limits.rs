//! How large an input may be, and recursion that is safe up to that size.

use crate::Diagnostic;

/// The most bytes in a source file.
pub const SOURCE_BYTES: usize = 256 << 20;
/// The most expressions in a module.
pub const NODES: usize = 4_000_000;
/// The deepest nesting of expressions or statements.
pub const DEPTH: usize = 50_000;
/// The deepest nesting of a declared type.
pub const ANNOTATION_DEPTH: usize = 256;
/// The most elements in a list, and so the most neighbours in a connectivity.
pub const LIST_LENGTH: usize = 4096;

/// Runs `body`, on a new stack segment if the current one is nearly used up.
///
/// Every recursion over a program goes through this, so that no nesting overflows the stack.
#[inline]
pub fn deep<R>(body: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(256 << 10, 8 << 20, body)
}

/// Refuses the source file `name` if its size is past [`SOURCE_BYTES`].
///
/// # Errors
///
/// If it is.
pub fn check_source(name: &str, bytes: usize) -> Result<(), Diagnostic> {
    if bytes <= SOURCE_BYTES {
        return Ok(());
    }
    Err(Diagnostic::new("E0110", format!("{name} is larger than {} MiB", SOURCE_BYTES >> 20)))
}

pub(crate) fn too_many_nodes() -> Diagnostic {
    Diagnostic::new("E0110", format!("the module has more than {NODES} nodes"))
}

/// The error for a program past [`DEPTH`].
#[doc(hidden)]
pub fn too_deep() -> Diagnostic {
    Diagnostic::new("E0110", format!("the program nests deeper than {DEPTH} levels"))
}
