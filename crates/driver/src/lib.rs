//! Compiles ITIR programs with the system's C++ compiler, caches, loads and calls them.

mod cache;
mod compiler;
mod maths;
mod native;

pub use cache::{Cache, CacheEntry};
pub use maths::interpreter_options;
