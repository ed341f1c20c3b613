//! The reference interpreter, which defines what programs mean.
//!
//! ```
//! use itir::arguments::{Argument, Array};
//! use itir::{Dtype, Scalar};
//!
//! let source = "
//!     total(p: Field[[K], int32], out: Field[[K], int32]) {
//!         out @ c⟨ Kᵥ: [0, 3[ ⟩ ← as_fieldop(scan(λ(sum, it) → sum + ·it, True, 0))(p);
//!     }";
//! let typed = itir_infer::infer(itir::text::parse("total.itir", source).unwrap()).unwrap();
//! let p = Array::from_values(Dtype::Int32, &[0..3], [1, 2, 3])?;
//! let out = Array::zeros(Dtype::Int32, &[0..3])?;
//! let arguments = [Argument::Array(p.view()), Argument::Array(out.view())];
//! itir_eval::run(&typed, typed.entry(None)?, &arguments, &Default::default())?;
//! assert!(out.values().eq([1, 3, 6].map(Scalar::from)));
//! # Ok::<(), itir::Diagnostic>(())
//! ```
//!
//! It walks the tree at each point, and shares no code with the compiler. A program runs twice.
//! The *survey* reads no field and takes both branches of every per-point condition. It follows
//! each output back to the reads that it needs, which gives the scans' columns and the accesses
//! that are certain to lie outside. Only if there is none of those does the second run compute.

#![forbid(unsafe_code)]

mod arithmetic;
mod machine;
mod maths;
mod memory;
mod program;
mod region;
mod report;
mod scope;
mod shared;
mod trace;
mod value;
mod written;

use itir::arguments::Argument;
use itir::{Diagnostic, Program, Scalar, UnaryOp};
use itir_infer::Typed;

pub use written::written;

/// Runs `program` on `arguments`, which follow its [signature](Typed::signature).
///
/// # Errors
///
/// If an argument does not fit the program, or an access is certain to lie outside an array; then
/// nothing has been written. Or if a fault reaches an output: a `while_` at its limit, an
/// `update` outside its array, or in checked mode a bad read.
pub fn run(
    typed: &Typed,
    program: &Program,
    arguments: &[Argument<'_>],
    options: &Options,
) -> Result<(), Diagnostic> {
    let signature = typed.signature(program)?;
    signature.check(arguments)?;
    program::run(typed, program, &signature, arguments, options).map_err(|error| *error)
}

/// How to [`run`] a program.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    checked: bool,
    maths: fn(UnaryOp, Scalar) -> Option<Scalar>,
}

impl Default for Options {
    fn default() -> Self {
        Options { checked: false, maths: |_, _| None }
    }
}

impl Options {
    /// Says whether to report a read outside an array, or at a missing neighbour, whose value
    /// reaches an output.
    pub fn with_checked(self, checked: bool) -> Self {
        Options { checked, ..self }
    }

    /// Replaces the functions of a float for which `maths` returns a value.
    ///
    /// Rust's `cbrt`, `gamma`, `erf`, `erfc` and inverse hyperbolic functions may differ in the
    /// last place from those of the C library, which compiled code calls.
    pub fn with_maths(self, maths: fn(UnaryOp, Scalar) -> Option<Scalar>) -> Self {
        Options { maths, ..self }
    }
}

/// The error is boxed because every step of evaluation returns one of these.
type Outcome<T> = Result<T, Box<Diagnostic>>;

/// The error for what inference should have ruled out.
fn ill_typed<T>(expected: &str) -> Outcome<T> {
    let message = format!("the interpreter expected {expected}, which the types should ensure");
    Err(Diagnostic::new("E0499", message).with_help("this is a bug in itir").into())
}
