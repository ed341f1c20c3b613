//! Passes from a typed program to scheduled loops.

#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod graph;
#[doc(hidden)]
pub mod program;

pub use program::Inlined;
