//! Passes from a typed program to scheduled loops.

#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod graph;
mod inline;
#[doc(hidden)]
pub mod program;
mod reify;

pub use inline::{inline, inline_checked};
pub use program::Inlined;
