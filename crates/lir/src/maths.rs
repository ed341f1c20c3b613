//! The maths functions of the default mode, each written once as LIR.
//!
//! They use only operations that IEEE 754 defines exactly, fused multiply-add among them. So a
//! function gives the same bits for a scalar and in any lane of any vector, whoever compiles it.

mod constants;
mod exponential;
mod special;
mod trigonometric;
mod wide;
mod writer;

use itir::{BinaryOp, Dtype, Scalar, UnaryOp};

use self::writer::{Value, Writer};
use crate::{Expr, Function, Intrinsic, Program, Type, VarId};

/// A function whose result is rounded in a way that IEEE 754 leaves open, or that needs a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Maths {
    /// One of ITIR's functions of a float.
    Unary(UnaryOp),
    /// A float to the power of a float.
    Power,
}

/// The code of a [`Maths`] function for one type.
#[derive(Clone, Debug)]
pub struct Definition {
    /// It touches no array, and runs to its end.
    pub function: Function,
    /// The variables that start as the operands.
    pub parameters: Vec<VarId>,
    /// The variable that ends as the result.
    pub result: VarId,
}

type Formula = for<'w> fn(Value<'w>) -> Value<'w>;

/// The functions that are computed, and not exact as `sqrt` and `floor` are.
fn formula(op: UnaryOp) -> Option<Formula> {
    Some(match op {
        UnaryOp::Exp => exponential::exp,
        UnaryOp::Log => exponential::log,
        UnaryOp::Log10 => exponential::log10,
        UnaryOp::Cbrt => exponential::cbrt,
        UnaryOp::Sinh => special::sinh,
        UnaryOp::Cosh => special::cosh,
        UnaryOp::Tanh => special::tanh,
        UnaryOp::Arcsinh => special::arcsinh,
        UnaryOp::Arccosh => special::arccosh,
        UnaryOp::Arctanh => special::arctanh,
        UnaryOp::Erf => special::erf,
        UnaryOp::Erfc => special::erfc,
        UnaryOp::Gamma => special::gamma,
        UnaryOp::Sin => trigonometric::sin,
        UnaryOp::Cos => trigonometric::cos,
        UnaryOp::Tan => trigonometric::tan,
        UnaryOp::Arcsin => trigonometric::arcsin,
        UnaryOp::Arccos => trigonometric::arccos,
        UnaryOp::Arctan => trigonometric::arctan,
        _ => return None,
    })
}

impl Maths {
    /// The C library's name for its `double` version.
    pub fn name(self) -> &'static str {
        match self {
            Maths::Power => "pow",
            Maths::Unary(UnaryOp::Arcsin) => "asin",
            Maths::Unary(UnaryOp::Arccos) => "acos",
            Maths::Unary(UnaryOp::Arctan) => "atan",
            Maths::Unary(UnaryOp::Arcsinh) => "asinh",
            Maths::Unary(UnaryOp::Arccosh) => "acosh",
            Maths::Unary(UnaryOp::Arctanh) => "atanh",
            Maths::Unary(UnaryOp::Gamma) => "tgamma",
            Maths::Unary(UnaryOp::Round) => "nearbyint",
            Maths::Unary(UnaryOp::RoundAway) => "round",
            Maths::Unary(op) => op.name(),
        }
    }

    /// The code behind an [`Intrinsic::Maths`] whose operands have this type.
    pub fn definition(self, ty: Type) -> Definition {
        let writer = Writer::new(ty);
        let x = writer.parameter("x");
        let result = match self {
            Maths::Power => exponential::power(x, writer.parameter("y")),
            Maths::Unary(op) => formula(op).expect("only these become intrinsics")(x),
        };
        writer.finish(result)
    }

    /// The others take a `float32` by way of `float64`.
    fn has_float32_form(self) -> bool {
        matches!(self, Maths::Power | Maths::Unary(UnaryOp::Exp | UnaryOp::Log))
    }
}

/// Constants that a maths function looks up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Table {
    /// 2^(j/16), rounded.
    Roots,
    /// The relative error of that rounding.
    RootErrors,
    /// Short numbers near the inverses of mantissas.
    Inverses,
    /// The leading bits of minus their logarithms.
    CoarseLogs,
    /// The rest of those.
    FineLogs,
    /// Overlapping runs of the bits of 2/π.
    TwoOverPi,
}

impl Table {
    /// Its entries in this dtype. Their number is a power of two.
    pub fn entries(self, dtype: Dtype) -> Vec<Scalar> {
        let roots = constants::ROOTS_OF_TWO.map(|root| writer::rounded_pair(root, dtype));
        let logs = constants::LOGARITHMS.map(|log| exponential::coarse_and_fine(log, dtype));
        let floats = match self {
            Table::Roots => roots.map(|[root, _]| root),
            Table::RootErrors => roots.map(|[root, error]| error / root),
            Table::Inverses => constants::INVERSES,
            Table::CoarseLogs => logs.map(|[coarse, _]| coarse),
            Table::FineLogs => logs.map(|[_, fine]| fine),
            Table::TwoOverPi => {
                let padded = constants::TWO_OVER_PI.into_iter().chain(std::iter::repeat(0));
                return padded.take(64).map(Scalar::from).collect();
            }
        };
        floats.map(|value| writer::float(value, dtype)).into()
    }
}

/// Replaces each call of the C library whose result depends on that library by one of our functions.
pub(crate) fn adopt(program: &mut Program) {
    let nests = program.kernels.iter_mut().flat_map(|kernel| &mut kernel.nests);
    let host = [&mut program.check, &mut program.run];
    for Function { body, variables, .. } in nests.map(|nest| &mut nest.function).chain(host) {
        let mut replace = |expr: &mut Expr| {
            let maths = match *expr {
                Expr::Unary(op, _) if formula(op).is_some() => Maths::Unary(op),
                Expr::Binary(BinaryOp::Power, _) if expr.is_library_call(variables) => Maths::Power,
                _ => return,
            };
            let own = expr.ty(variables);
            let working = if maths.has_float32_form() { own } else { own.of(Dtype::Float64) };
            let convert = |value: Expr, to| match value.ty(variables) == to {
                true => value,
                false => value.cast(to),
            };
            let operands = expr.operands().map(|operand| convert(operand.clone(), working));
            *expr = convert(Intrinsic::Maths(maths).of(operands), own);
        };
        body.iter_mut().for_each(|stmt| stmt.rewrite(&mut replace));
    }
}
