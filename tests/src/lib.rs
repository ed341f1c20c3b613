//! Runs a program through every stage, and holds each to the interpreter's result.
//!
//! ```
//! let text = "
//!     twice(p: Field[[K], int32]) { p @ c⟨ K: [0, 2[ ⟩ ← as_fieldop(λ(it) → ·it × 2)(p); }
//!     #: run twice
//!     #: p = 3 4
//!     #: -> p = 6 8";
//! let file = itir_tests::File::read("twice.itir", text).unwrap();
//! for case in file.cases() {
//!     case.check_expectations().unwrap();
//!     case.check_passes().unwrap();
//! }
//! ```
//!
//! `docs/testing.md` describes the `#:` lines.

#![deny(unsafe_code)]

mod case;
mod directive;
mod generated;
mod guarded;
mod machines;
mod memory;
mod mutants;
mod outcome;
mod stages;
mod standalone;

pub use case::{Case, File};
pub use generated::{check_generated, run_generated};
pub use machines::random_machine;
pub use mutants::{check_mutants, mutant};
pub use stages::Variant;
pub use standalone::{Build, build_standalone};

/// A check's result. The error starts with the stage that failed, and a colon.
pub type Checked<T = ()> = Result<T, String>;
