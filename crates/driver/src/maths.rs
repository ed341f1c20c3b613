//! The C library's functions, for an interpreter that matches strict C++ bit for bit.

use std::sync::LazyLock;

use itir::{Scalar, UnaryOp};
use libloading::os::unix::Library;

/// The interpreter's options, with the functions of a float that compiled code calls.
pub(crate) fn interpreter_options() -> itir_eval::Options {
    itir_eval::Options::default().with_maths(apply)
}

/// The operations that Rust's standard library does not leave to the C library.
const NAMES: [(UnaryOp, &str); 7] = [
    (UnaryOp::Arcsinh, "asinh"),
    (UnaryOp::Arccosh, "acosh"),
    (UnaryOp::Arctanh, "atanh"),
    (UnaryOp::Cbrt, "cbrt"),
    (UnaryOp::Gamma, "tgamma"),
    (UnaryOp::Erf, "erf"),
    (UnaryOp::Erfc, "erfc"),
];

type Widths = (extern "C" fn(f32) -> f32, extern "C" fn(f64) -> f64);

/// They are looked up at run time because the linker would bind `cbrt` to Rust's own.
static FUNCTIONS: LazyLock<[Option<Widths>; NAMES.len()]> = LazyLock::new(|| {
    let process = Library::this();
    // SAFETY: C gives these names these types, and the C library is never unloaded.
    NAMES.map(|(_, name)| unsafe {
        Some((*process.get(format!("{name}f").as_str()).ok()?, *process.get(name).ok()?))
    })
});

fn apply(op: UnaryOp, operand: Scalar) -> Option<Scalar> {
    let (single, double) = FUNCTIONS[NAMES.iter().position(|(own, _)| *own == op)?]?;
    match operand {
        Scalar::Float32(operand) => Some(single(operand).into()),
        Scalar::Float64(operand) => Some(double(operand).into()),
        _ => None,
    }
}
