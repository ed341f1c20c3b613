//! Prints a [`Schedule`] as one self-contained C++17 file with a C entry point.
//!
//! The schedule's LIR holds every choice, so this crate only prints. The file starts with the parts of
//! the runtime that the program needs.
//!
//! ```
//! use itir_lowering::{Layout, Options, inline, lower};
//!
//! let text = "double(p: Field[[K], float64], out: Field[[K], float64]) {
//!     out @ c⟨ Kᵥ: [0, 8[ ⟩ ← (⇑(λ(p) → 2.0 × ·p))(p);
//! }";
//! let typed = itir_infer::infer(itir::text::parse("double.itir", text).unwrap()).unwrap();
//! let program = inline(&typed, typed.entry(None)?)?;
//! let schedule = lower(&program, &Options::default(), &Layout::preferred(&program))?;
//! assert!(itir_codegen_cpp::source(&schedule).contains("int32_t itir_double("));
//! # Ok::<(), itir::Diagnostic>(())
//! ```

#![forbid(unsafe_code)]

mod cpu;
mod cuda;
mod expression;
mod file;
mod function;
mod header;
mod maths;
mod memory;
mod names;
mod operation;
mod parts;
mod text;

use itir_lowering::{Schedule, Target};

/// The C++ source. It needs the standard C library, and OpenMP for threads. For
/// [`Target::Cuda`] it is CUDA C++, and its entry point also takes a stream.
pub fn source(schedule: &Schedule) -> String {
    match schedule.lir() {
        program if program.target == Target::Cuda => cuda::source(program),
        program => cpu::source(program),
    }
}

/// The kernels of a schedule for [`Target::Cuda`] without the host's code, as NVRTC takes them. They
/// are called `kernel_0` and so on, and `survey` if there are tables.
#[doc(hidden)]
pub fn device_source(schedule: &Schedule) -> String {
    cuda::device_source(schedule.lir())
}

/// A C header that declares the entry point and describes its arguments.
pub fn header(schedule: &Schedule) -> String {
    header::header(schedule.lir())
}

/// The entry point's symbol: `itir_`, then the program's name with `_uXXXX` for each character that
/// C does not allow, then `_cuda` for [`Target::Cuda`].
pub fn entry_name(schedule: &Schedule) -> String {
    names::entry(&schedule.lir().signature, schedule.lir().target)
}

/// As [`entry_name`], before there is a schedule.
#[doc(hidden)]
pub fn entry_name_for(signature: &itir::arguments::Signature, target: Target) -> String {
    names::entry(signature, target)
}

/// How many compilers could share the source; see `ITIR_SHARES` in the runtime's `head.hpp`.
#[doc(hidden)]
pub fn parts(schedule: &Schedule) -> usize {
    match schedule.lir() {
        program if program.target == Target::Cuda => 1,
        program => parts::of_nests(program).into_iter().max().unwrap_or(0) + 1,
    }
}

/// The options for g++ or clang++ to build the source for this machine. For [`Target::Cuda`] they
/// are for nvcc, and lack the GPU's architecture.
pub fn flags(schedule: &Schedule) -> Vec<&'static str> {
    if schedule.lir().target == Target::Cuda { cuda::FLAGS } else { cpu::FLAGS }.into()
}

/// Tells this version of the crate's code from any other.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("ITIR_SOURCE_DIGEST");
