//! Hindley-Milner type inference for ITIR.
//!
//! [`infer`] gives every node of a module its principal type, or explains all its errors.
//!
//! ```
//! let text = "
//!     connectivity V2E: Vertex -> Edge [6, skip];
//!     λ(flux) → fold(plus, 0.0, neighbors(V2Eₒ, flux))";
//! let module = itir::text::parse("around.itir", text).unwrap();
//! let typed = itir_infer::infer(module).unwrap();
//! assert_eq!(typed.report(), "It[Vertex, Edge, T₀¹] → T₀ where T₀: float\n");
//! ```
//!
//! [`Analysis::type_of`] gives the type of any node as [data](ty), and [`analyse`] does so in a
//! module with errors too.
//!
//! [`parts`] types a module one definition at a time, for incremental checking, and [`unifier`]
//! offers the unifier to frontends with a type language of their own.

#![forbid(unsafe_code)]

mod analysis;
mod check;
mod names;
pub mod parts;
mod table;
pub mod ty;
mod typed;
mod types;
pub mod unifier;
mod warnings;

pub use analysis::{Analysis, Node, NodeType, analyse};
pub use typed::{DtypeSlot, GenericId, Nesting, Typed, infer};
