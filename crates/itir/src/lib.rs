//! The Iterator IR (ITIR) of GT4Py: its nodes, builtins, source positions and arguments.
//!
//! A [`Module`] comes from [`text`], from [`json`] or from the [`build`]er, and goes back to either
//! format without loss. A pass reads one with a [visitor](visit) and makes another with a
//! [rewriter](rewrite).
//!
//! ```
//! let module = itir::text::parse("slope.itir", r"\(it) -> *<<K'o, 1'o>>(it) - *it").unwrap();
//! assert_eq!(itir::text::print(&module), "λ(it) → ·⟪Kₒ, 1ₒ⟫(it) - ·it\n");
//! assert_eq!(itir::json::read("slope.json", &itir::json::write(&module)), Ok(module));
//! ```

#![forbid(unsafe_code)]

mod annotation;
pub mod arguments;
pub mod build;
mod builtin;
mod diagnostic;
mod grid;
mod ids;
pub mod json;
pub mod limits;
mod literal;
mod module;
mod node;
mod resolve;
pub mod rewrite;
mod scalar;
pub mod text;
pub mod visit;

pub use annotation::{Annotation, Dims};
pub use builtin::{BinaryOp, Builtin, Class, UnaryOp};
pub use diagnostic::{Diagnostic, Label, Report, Severity, Source, Span, nearest, silence};
pub use grid::{Connectivity, DimensionKind, Grid, OffsetMeaning};
pub use ids::{ExprId, SourceId, SymbolId};
pub use literal::Literal;
pub use module::Module;
pub use node::{Definition, Expr, Program, Statement, StatementKind, Symbol, Temporary};
pub use resolve::{Binding, Resolution, resolve};
pub use scalar::{Dtype, Scalar};

/// An identifier: of a symbol, a dimension, an offset or a program. Any text is allowed.
pub type Name = smol_str::SmolStr;

/// Tells this version of the crate's code from any other.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("ITIR_SOURCE_DIGEST");
