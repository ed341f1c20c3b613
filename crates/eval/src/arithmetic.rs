//! Operations on scalars. Each gives `None` for operands of the wrong type.
//!
//! Integers are computed in `i128`, which holds every value of every type, and then wrapped.

use itir::{BinaryOp, Dtype, Scalar, UnaryOp};

use crate::maths;

pub(crate) fn unary(op: UnaryOp, a: Scalar) -> Option<Scalar> {
    match (op, a) {
        (_, Scalar::Float32(a)) => maths::unary32(op, a),
        (_, Scalar::Float64(a)) => maths::unary64(op, a),
        (UnaryOp::Not, Scalar::Bool(a)) => Some(Scalar::Bool(!a)),
        (UnaryOp::Neg, _) => Some(wrap(-a.as_integer()?, a.dtype())),
        (UnaryOp::Abs, _) => Some(wrap(a.as_integer()?.abs(), a.dtype())),
        _ => None,
    }
}

pub(crate) fn binary(op: BinaryOp, a: Scalar, b: Scalar) -> Option<Scalar> {
    let dtype = a.dtype();
    match (a, b) {
        (Scalar::Float32(a), Scalar::Float32(b)) => maths::binary32(op, a, b),
        (Scalar::Float64(a), Scalar::Float64(b)) => maths::binary64(op, a, b),
        _ if op == BinaryOp::Power => power(a, b),
        _ if dtype != b.dtype() || !op.class().contains(dtype) => None,
        _ => integers(op, whole(a)?, whole(b)?, dtype),
    }
}

pub(crate) fn cast(a: Scalar, to: Dtype) -> Option<Scalar> {
    let Some(float) = a.as_float() else {
        let a = whole(a)?;
        return Some(match to {
            Dtype::Bool => Scalar::Bool(a != 0),
            Dtype::Float32 => Scalar::Float32(a as f32),
            Dtype::Float64 => Scalar::Float64(a as f64),
            _ => wrap(a, to),
        });
    };
    Some(match to {
        Dtype::Bool => Scalar::Bool(float != 0.0),
        Dtype::Float32 => Scalar::Float32(float as f32),
        Dtype::Float64 => Scalar::Float64(float),
        _ => {
            let values = 1_i128 << (8 * to.bytes());
            let least = if to.is_unsigned() { 0 } else { -values / 2 };
            wrap((float as i128).clamp(least, least + values - 1), to)
        }
    })
}

fn integers(op: BinaryOp, a: i128, b: i128, dtype: Dtype) -> Option<Scalar> {
    let floored = || a / b - i128::from(a % b != 0 && (a < 0) != (b < 0));
    let value = match op {
        BinaryOp::Plus => a + b,
        BinaryOp::Minus => a - b,
        BinaryOp::Multiplies => a.wrapping_mul(b),
        BinaryOp::Divides | BinaryOp::Fmod | BinaryOp::FloorDiv | BinaryOp::Mod if b == 0 => 0,
        BinaryOp::Divides => a / b,
        BinaryOp::Fmod => a % b,
        BinaryOp::FloorDiv => floored(),
        BinaryOp::Mod => a - floored() * b,
        BinaryOp::Minimum => a.min(b),
        BinaryOp::Maximum => a.max(b),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        _ => return maths::compare(op, a, b),
    };
    Some(wrap(value, dtype))
}

/// `power`, unless both operands are floats of one width.
fn power(base: Scalar, exponent: Scalar) -> Option<Scalar> {
    let dtype = base.dtype();
    if dtype.is_float() {
        return binary(BinaryOp::Power, base, cast(exponent, dtype)?);
    }
    if exponent.dtype().is_float() {
        return cast(power(cast(base, Dtype::Float64)?, exponent)?, dtype);
    }
    let (base, exponent) = (base.as_integer()?, exponent.as_integer()?);
    if exponent < 0 && base.abs() != 1 {
        return Some(Scalar::zero(dtype));
    }
    let square_and_multiply = |power: i128, bit: u32| {
        let factor = if exponent.abs() & (1 << bit) != 0 { base } else { 1 };
        power.wrapping_mul(power).wrapping_mul(factor)
    };
    Some(wrap((0..64).rev().fold(1, square_and_multiply), dtype))
}

/// An integer, or a `bool` as 0 or 1.
fn whole(a: Scalar) -> Option<i128> {
    if let Scalar::Bool(a) = a { Some(a.into()) } else { a.as_integer() }
}

fn wrap(value: i128, dtype: Dtype) -> Scalar {
    Scalar::from_bits(dtype, value as u64)
}
