//! Operations on floats, each computed at its operands' own width.

use itir::{BinaryOp, Scalar, UnaryOp};

macro_rules! operations {
    ($float:ty, $unary:ident, $binary:ident) => {
        pub(crate) fn $unary(op: UnaryOp, a: $float) -> Option<Scalar> {
            type Libm = libm::Libm<$float>;
            Some(Scalar::from(match op {
                UnaryOp::IsFinite => return Some(a.is_finite().into()),
                UnaryOp::IsInf => return Some(a.is_infinite().into()),
                UnaryOp::IsNan => return Some(a.is_nan().into()),
                UnaryOp::Abs => a.abs(),
                UnaryOp::Neg => -a,
                UnaryOp::Sin => a.sin(),
                UnaryOp::Cos => a.cos(),
                UnaryOp::Tan => a.tan(),
                UnaryOp::Arcsin => a.asin(),
                UnaryOp::Arccos => a.acos(),
                UnaryOp::Arctan => a.atan(),
                UnaryOp::Sinh => a.sinh(),
                UnaryOp::Cosh => a.cosh(),
                UnaryOp::Tanh => a.tanh(),
                UnaryOp::Arcsinh => Libm::asinh(a),
                UnaryOp::Arccosh => Libm::acosh(a),
                UnaryOp::Arctanh => Libm::atanh(a),
                UnaryOp::Sqrt => a.sqrt(),
                UnaryOp::Cbrt => a.cbrt(),
                UnaryOp::Exp => a.exp(),
                UnaryOp::Log => a.ln(),
                UnaryOp::Log10 => a.log10(),
                UnaryOp::Gamma => Libm::tgamma(a),
                UnaryOp::Erf => Libm::erf(a),
                UnaryOp::Erfc => Libm::erfc(a),
                UnaryOp::Floor => a.floor(),
                UnaryOp::Ceil => a.ceil(),
                UnaryOp::Trunc => a.trunc(),
                UnaryOp::Round => a.round_ties_even(),
                UnaryOp::RoundAway => a.round(),
                _ => return None,
            }))
        }

        pub(crate) fn $binary(op: BinaryOp, a: $float, b: $float) -> Option<Scalar> {
            Some(Scalar::from(match op {
                BinaryOp::Plus => a + b,
                BinaryOp::Minus => a - b,
                BinaryOp::Multiplies => a * b,
                BinaryOp::Divides => a / b,
                BinaryOp::FloorDiv if b == 0.0 => a / b,
                BinaryOp::FloorDiv => {
                    let rest = a % b;
                    let borrow = rest != 0.0 && (rest < 0.0) != (b < 0.0);
                    match (a - rest) / b - if borrow { 1.0 } else { 0.0 } {
                        0.0 => <$float>::copysign(0.0, a / b),
                        near if near - near.floor() > 0.5 => near.floor() + 1.0,
                        near => near.floor(),
                    }
                }
                BinaryOp::Fmod => a % b,
                BinaryOp::Mod => match a % b {
                    0.0 => <$float>::copysign(0.0, b),
                    rest if (rest < 0.0) != (b < 0.0) => rest + b,
                    rest => rest,
                },
                BinaryOp::Power => a.powf(b),
                BinaryOp::Minimum if b < a || b.is_nan() => b,
                BinaryOp::Maximum if b > a || b.is_nan() => b,
                BinaryOp::Minimum | BinaryOp::Maximum => a,
                _ => return compare(op, a, b),
            }))
        }
    };
}

operations!(f32, unary32, binary32);
operations!(f64, unary64, binary64);

/// The result of a comparison; `None` if `op` is none.
pub(crate) fn compare<T: PartialOrd>(op: BinaryOp, a: T, b: T) -> Option<Scalar> {
    Some(Scalar::Bool(match op {
        BinaryOp::Eq => a == b,
        BinaryOp::NotEq => a != b,
        BinaryOp::Less => a < b,
        BinaryOp::LessEqual => a <= b,
        BinaryOp::Greater => a > b,
        BinaryOp::GreaterEqual => a >= b,
        _ => return None,
    }))
}
