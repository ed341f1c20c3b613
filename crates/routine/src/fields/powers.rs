//! Powers of integers whose exponent is known only at run time.
//!
//! `10**n` is typed as an integer, although its value is 0.001 for `n = -3`. Such a power is
//! *fractional*, and so is integer arithmetic on it, such as `3 * 10**n + 1`. Where a fractional
//! value is converted to a float or compared, it is computed in `float64` instead. Where it stays
//! an integer, a negative exponent is an error at run time.

use itir::limits::deep;
use itir::{BinaryOp, Dtype, Scalar, Span, UnaryOp};

use super::{Field, FieldId, Fields};

/// Below this magnitude, a `float64` power is close enough to round to the exact integer.
const EXACT: f64 = (1_u64 << 48) as f64;

impl Fields {
    /// `base ** exponent`, for two integers.
    pub(crate) fn integer_power(
        &mut self,
        base: FieldId,
        exponent: FieldId,
        span: Option<Span>,
    ) -> FieldId {
        let value = |id| if let Field::Const(value) = self[id] { value.as_integer() } else { None };
        if matches!((value(base), value(exponent)), (Some(1 | -1), _) | (_, Some(0..))) {
            return self.binary(BinaryOp::Power, base, exponent);
        }
        self.pointwise(Field::IntegerPower(base, exponent, span), self.facts(base).dtype)
    }

    /// Whether a new integer node is fractional.
    pub(super) fn is_fractional(&self, field: &Field) -> bool {
        use BinaryOp::{Maximum, Minimum, Minus, Multiplies, Plus, Power};
        let of = |operand| self.facts(operand).is_fractional;
        match *field {
            Field::IntegerPower(..) => true,
            Field::Unary(UnaryOp::Neg | UnaryOp::Abs, a)
            | Field::Binary(Power, a, _)
            | Field::Cast(_, a)
            | Field::Shift(a, _) => of(a),
            Field::Binary(Plus | Minus | Multiplies | Minimum | Maximum, a, b)
            | Field::Select(_, a, b) => of(a) || of(b),
            _ => false,
        }
    }

    /// The same integer, no longer fractional: `a | a` has the value of `a` and no float version.
    pub(super) fn truncated(&mut self, a: FieldId) -> FieldId {
        if self.facts(a).is_fractional { self.binary(BinaryOp::Or, a, a) } else { a }
    }

    /// The value of an integer in `float64`, with the fractions that its powers may have.
    pub(super) fn as_float(&mut self, id: FieldId) -> FieldId {
        if !self.facts(id).is_fractional {
            return self.cast(Dtype::Float64, id);
        } else if let Some(&known) = self.floats.get(&id) {
            return known;
        }
        let float = deep(|| match self[id] {
            Field::IntegerPower(base, exponent, _)
            | Field::Binary(BinaryOp::Power, base, exponent) => self.float_power(base, exponent),
            Field::Unary(op, a) => {
                let a = self.as_float(a);
                self.unary(op, a)
            }
            Field::Binary(op, a, b) => {
                let (a, b) = (self.as_float(a), self.as_float(b));
                self.binary(op, a, b)
            }
            Field::Select(condition, a, b) => {
                let (a, b) = (self.as_float(a), self.as_float(b));
                self.select(condition, a, b)
            }
            Field::Shift(a, offset) => {
                let a = self.as_float(a);
                self.shift(a, offset)
            }
            Field::Cast(_, a) => self.as_float(a),
            ref other => unreachable!("{other:?} is never fractional"),
        });
        self.floats.insert(id, float);
        float
    }

    /// A vector `pow` may be off in its last bit, so a power that is a whole number is rounded.
    fn float_power(&mut self, base: FieldId, exponent: FieldId) -> FieldId {
        let float = self.as_float(base);
        let power = self.binary(BinaryOp::Power, float, exponent);
        if self.facts(base).is_fractional {
            return power;
        }
        let zero = self.constant(Scalar::zero(self.facts(exponent).dtype));
        let is_negative = self.binary(BinaryOp::Less, exponent, zero);
        let whole = self.unary(UnaryOp::Round, power);
        self.select(is_negative, power, whole)
    }

    /// A comparison, if an operand is fractional. Large numbers are still compared as integers,
    /// since a float would lose their last digits.
    pub(super) fn compare_fractions(
        &mut self,
        op: BinaryOp,
        a: FieldId,
        b: FieldId,
    ) -> Option<FieldId> {
        let fractional = [a, b].into_iter().find(|&one| self.facts(one).is_fractional)?;
        let [x, y, size] = [a, b, fractional].map(|one| self.as_float(one));
        let (size, exact) = (self.unary(UnaryOp::Abs, size), self.constant(EXACT));
        let is_small = self.binary(BinaryOp::Less, size, exact);
        let of_floats = self.binary(op, x, y);
        let of_integers = self.pointwise(Field::Binary(op, a, b), Dtype::Bool);
        Some(self.select(is_small, of_floats, of_integers))
    }
}
