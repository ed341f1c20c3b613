//! Type inference for ITIR.

#![forbid(unsafe_code)]

mod typed;

pub use typed::{DtypeSlot, GenericId, Nesting, Typed, infer};
