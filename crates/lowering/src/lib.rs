//! Passes from a typed program to scheduled loops.

#![forbid(unsafe_code)]

mod bounds;
mod explain;
mod extents;
#[doc(hidden)]
pub mod graph;
mod inline;
mod layout;
mod live;
#[doc(hidden)]
pub mod loops;
mod position;
#[doc(hidden)]
pub mod program;
mod reify;
mod rewrite;
pub mod routine;
mod schedule;
mod temporaries;

pub use explain::{Explanation, Fate, Function, LoopSummary, PassSummary};
pub use extents::{Extents, Halo, InputExtent, extents, fix_columns};
pub use inline::{inline, inline_checked};
pub use layout::Layout;
pub use program::Inlined;
pub use schedule::{Options, Schedule, Target, lower};
pub use temporaries::{Temporaries, extract_temporaries};
