//! Passes from a typed program to scheduled loops.
//!
//! [`inline()`] comes first. [`extents()`] and [`extract_temporaries`] can be called on its result one
//! by one, and [`lower`] does all that remains before code is printed. Frontends that want typed
//! ITIR back, also from generic code, use the [`passes`].
//!
//! ```
//! let text = "slope(p: Field[[K], float64], out: Field[[K], float64]) {
//!     out @ c⟨ Kᵥ: [0, 8[ ⟩ ← (⇑(λ(p) → ·⟪Kₒ, 1ₒ⟫(p) - ·p))(p);
//! }";
//! let typed = itir::text::parse("slope.itir", text).and_then(itir_infer::infer).unwrap();
//! let program = itir_lowering::inline(&typed, typed.entry(None)?)?;
//! let extents = itir_lowering::extents(&program);
//! assert_eq!(extents.get("p", "K").unwrap().indices, Some(0..9));
//! # Ok::<(), itir::Diagnostic>(())
//! ```

#![forbid(unsafe_code)]

mod bounds;
mod edges;
mod emit;
mod explain;
mod extents;
#[doc(hidden)]
pub mod graph;
mod in_place;
mod inline;
mod layout;
mod live;
#[doc(hidden)]
pub mod loops;
mod options;
pub mod passes;
mod position;
#[doc(hidden)]
pub mod program;
mod reify;
mod rewrite;
mod schedule;
mod temporaries;

pub use explain::{Explanation, Fate, Function, LoopSummary, PassSummary};
pub use extents::{Extents, Halo, InputExtent, extents, fix_columns};
#[doc(hidden)]
pub use extents::{Overstep, Way};
#[doc(hidden)]
pub use inline::{Clue, Probe, Request, inline_for};
pub use inline::{inline, inline_checked};
pub use itir_lir::Target;
#[doc(inline)]
pub use itir_routine as routine;
pub use layout::Layout;
pub use options::Options;
pub use program::Inlined;
pub use schedule::{Schedule, lower, lower_to_scalar_loops};
pub use temporaries::{Temporaries, extract_temporaries};

/// Tells this version of the crate's code from any other.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("ITIR_SOURCE_DIGEST");
