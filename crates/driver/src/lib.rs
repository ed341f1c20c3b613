//! Compiles ITIR programs with the system's C++ compiler, caches, loads and calls them.

mod cache;
mod compiler;
mod kernel;
mod load;
mod maths;
mod native;
mod options;
mod variants;

pub use cache::{Cache, CacheEntry};
pub use kernel::Kernel;
pub use load::{Language, SourceFile};
pub use maths::interpreter_options;
pub use options::{Backend, Options};
pub use variants::Temporaries;
