//! Operations on constants. Only those with one exact result fold; the rest wait for run time.

use std::cmp::Ordering;

use itir::{BinaryOp, Dtype, Scalar, UnaryOp};

pub(super) fn unary(op: UnaryOp, a: Scalar) -> Option<Scalar> {
    Some(match (op, a) {
        (UnaryOp::Not, Scalar::Bool(a)) => Scalar::Bool(!a),
        (UnaryOp::Neg, _) if a.dtype().is_float() => float(a.dtype(), -a.as_float()?),
        (UnaryOp::Abs, _) if a.dtype().is_float() => float(a.dtype(), a.as_float()?.abs()),
        (UnaryOp::Sqrt, _) => float(a.dtype(), a.as_float()?.sqrt()),
        (UnaryOp::Neg, _) => wrapped(a.dtype(), -a.as_integer()?),
        (UnaryOp::Abs, _) => wrapped(a.dtype(), a.as_integer()?.abs()),
        _ => return None,
    })
}

pub(super) fn binary(op: BinaryOp, a: Scalar, b: Scalar) -> Option<Scalar> {
    let dtype = a.dtype();
    if let (Some(x), Some(y)) = (a.as_float(), b.as_float()) {
        // float64 has over twice the digits of float32, so rounding twice is harmless here.
        return Some(match op {
            BinaryOp::Plus => float(dtype, x + y),
            BinaryOp::Minus => float(dtype, x - y),
            BinaryOp::Multiplies => float(dtype, x * y),
            BinaryOp::Divides => float(dtype, x / y),
            _ => ordered(op, a, b, x.partial_cmp(&y)?)?,
        });
    }
    let (x, y) = (integer(a)?, integer(b)?);
    let value = match op {
        BinaryOp::Plus => x + y,
        BinaryOp::Minus => x - y,
        BinaryOp::Multiplies => x.wrapping_mul(y),
        BinaryOp::Divides => x.checked_div(y).unwrap_or(0),
        BinaryOp::And => x & y,
        BinaryOp::Or => x | y,
        BinaryOp::Xor => x ^ y,
        _ => return ordered(op, a, b, x.cmp(&y)),
    };
    Some(wrapped(dtype, value))
}

pub(super) fn cast(to: Dtype, a: Scalar) -> Option<Scalar> {
    Some(match (to, a.as_float()) {
        (Dtype::Bool, Some(x)) => Scalar::Bool(x != 0.0),
        (Dtype::Bool, None) => Scalar::Bool(integer(a)? != 0),
        (Dtype::Float32, None) => Scalar::Float32(integer(a)? as f32),
        (Dtype::Float64, None) => Scalar::Float64(integer(a)? as f64),
        (_, None) => wrapped(to, integer(a)?),
        (_, Some(x)) if to.is_float() => float(to, x),
        (_, Some(x)) => {
            Some(wrapped(to, x as i128)).filter(|cast| cast.as_integer() == Some(x as i128))?
        }
    })
}

fn ordered(op: BinaryOp, a: Scalar, b: Scalar, order: Ordering) -> Option<Scalar> {
    Some(match op {
        BinaryOp::Minimum if order.is_gt() => b,
        BinaryOp::Maximum if order.is_lt() => b,
        BinaryOp::Minimum | BinaryOp::Maximum => a,
        BinaryOp::Eq => order.is_eq().into(),
        BinaryOp::NotEq => order.is_ne().into(),
        BinaryOp::Less => order.is_lt().into(),
        BinaryOp::LessEqual => order.is_le().into(),
        BinaryOp::Greater => order.is_gt().into(),
        BinaryOp::GreaterEqual => order.is_ge().into(),
        _ => return None,
    })
}

fn integer(value: Scalar) -> Option<i128> {
    match value {
        Scalar::Bool(value) => Some(value.into()),
        _ => value.as_integer(),
    }
}

fn wrapped(dtype: Dtype, value: i128) -> Scalar {
    Scalar::from_bits(dtype, value as u64)
}

fn float(dtype: Dtype, value: f64) -> Scalar {
    if dtype == Dtype::Float32 { Scalar::Float32(value as f32) } else { Scalar::Float64(value) }
}
