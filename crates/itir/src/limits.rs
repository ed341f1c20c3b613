//! How large an input may be, and recursion that is safe up to that size.

/// The most bytes in a source file.
pub const SOURCE_BYTES: usize = 256 << 20;
/// The most expressions in a module.
pub const NODES: usize = 4_000_000;
/// The deepest nesting of expressions or statements.
pub const DEPTH: usize = 50_000;
/// The most elements in a list, and so the most neighbours in a connectivity.
pub const LIST_LENGTH: usize = 4096;

/// Runs `body`, on a new stack segment if the current one is nearly used up.
///
/// Every recursion over a program goes through this, so that no nesting overflows the stack.
#[inline]
pub fn deep<R>(body: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(256 << 10, 8 << 20, body)
}
