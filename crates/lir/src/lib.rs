//! LIR, the low-level IR: typed, structured code with loops, masks, addresses, loads and stores.
//!
//! The scheduler writes a [`Program`] as plain scalar loops. [`optimise`] runs the [`PASSES`] on it,
//! after which every choice has been made and a code generator only prints. Vectors have no fixed
//! width, so one program serves all processors of its [`Target`].
//!
//! Each subscript of a load or a store carries a [`Proof`] that it is in bounds, and [`verify`]
//! checks that each proof holds where it stands.
//!
//! This crate is how our other crates talk to each other. It is no part of the released interface.

#![forbid(unsafe_code)]

mod access;
mod expr;
mod gpu;
mod machine;
mod maths;
mod passes;
mod print;
mod program;
mod stmt;
mod verify;

pub use access::{Access, Form, Proof, Subscript};
pub use expr::{Expr, Intrinsic, Type};
pub use machine::{BlockLengths, Cycles, Machine, Target};
pub use maths::{Definition, Maths, Table};
pub use passes::{PASSES, Pass, optimise};
pub use program::{
    Array, ArrayId, FaultSite, Function, Kernel, Kind, Memory, Nest, Program, ScalarId, VarId,
    Variable,
};
pub use stmt::{Block, Effect, For, Hint, Hop, Need, Role, Stmt, statements};
pub use verify::verify;

/// Tells this version of the crate's code from any other.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("ITIR_SOURCE_DIGEST");
