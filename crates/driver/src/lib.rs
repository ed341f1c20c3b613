//! Compiles ITIR programs with Cranelift or the system's C++ compiler, caches, loads and calls them.
//!
//! From source to a result there are four steps: make a module with [`itir::text::parse`],
//! [`itir::build`] or [`SourceFile`], type it with [`itir_infer::infer`], make a [`Kernel`] of one
//! of its programs, and [call](Kernel::call) that.
//!
//! ```
//! use itir::arguments::{Argument, Array};
//! use itir::{Dtype, Scalar};
//! use itir_driver::{Kernel, Options};
//!
//! let text = "double(x: Field[[I], float64]) { x @ c⟨ Iₕ: [0, 3[ ⟩ ← (⇑(λ(x) → 2.0 × ·x))(x); }";
//! let typed = itir::text::parse("double.itir", text).and_then(itir_infer::infer).unwrap();
//! let kernel = Kernel::new(&typed, typed.entry(None)?, &Options::default())?;
//!
//! let x = Array::from_values(Dtype::Float64, &[0..3], [1.0, 2.0, 3.0])?;
//! kernel.call(&[Argument::Array(x.view())])?;
//! assert!(x.values().eq([2.0, 4.0, 6.0].map(Scalar::from)));
//! # Ok::<(), itir::Diagnostic>(())
//! ```

mod aliased;
mod background;
mod build;
mod cache;
mod compiler;
mod cuda;
#[doc(hidden)]
pub mod deferred;
mod environment;
mod failure;
mod fork;
mod interrupt;
mod isa;
mod kernel;
mod listing;
mod load;
mod maths;
mod native;
mod options;
mod pool;
mod process;
mod profile;
mod session;
mod tier;
mod variant;
mod variants;

pub use background::finish_builds;
pub use cache::{Cache, CacheEntry};
pub use cuda::{OnGpu, Stream, TableFindings, offer_nvrtc};
#[doc(hidden)]
pub use environment::is_switched_on;
pub use interrupt::interruptible;
pub use kernel::{Kernel, Preparation};
pub use listing::Listing;
pub use load::{Language, SourceFile};
pub use options::{Backend, Options, machine};
pub use pool::set_threads;
pub use profile::{Profile, Profiler};
pub use session::{Findings, Session, Verdict};
pub use tier::Tier;
pub use variants::Temporaries;
