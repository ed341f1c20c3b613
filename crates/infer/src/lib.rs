//! Type inference for ITIR.

#![forbid(unsafe_code)]

mod check;
mod names;
mod table;
mod typed;
mod types;

pub use typed::{DtypeSlot, GenericId, Nesting, NodeType, Typed, infer};
