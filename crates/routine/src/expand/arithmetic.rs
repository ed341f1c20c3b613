//! Literals, conversions and arithmetic, with the promotion of operands.

use itir::{BinaryOp, Class, Dtype, Scalar, Span, UnaryOp};

use super::guesses::Constraint;
use super::value::{Point, Value, as_point};
use super::{Checked, Expander, error};
use crate::flat::Formula;
use crate::types::{class, is_identity, kind, operand, promote};
use crate::{Axes, Conventions};

impl Expander<'_> {
    pub(super) fn constant(&mut self, value: Scalar) -> Point {
        Point::new(self.formula(Formula::Const(value)), value.dtype(), Axes::default())
    }

    /// A literal in the default type of its kind, or in 64 bits if it does not fit that.
    pub(super) fn literal(&mut self, value: Scalar) -> Point {
        let dtype = self.default_dtype(if value.dtype().is_float() { "float" } else { "int" });
        let constant = self.constant(narrowed(value, dtype).unwrap_or(value));
        Point { strong: None, literal: Some(value), ..constant }
    }

    pub(super) fn convert(&mut self, a: Point, to: Dtype) -> Point {
        if let Some(value) = a.literal.and_then(|value| narrowed(value, to)) {
            return self.constant(value);
        }
        let formula =
            if a.dtype == to { a.formula } else { self.formula(Formula::Cast(to, a.formula)) };
        Point::new(formula, to, a.axes)
    }

    /// The value of an integer that is known now.
    pub(super) fn integer(&self, point: Point) -> Option<i128> {
        match self.flat[point.formula] {
            Formula::Const(value) => value.as_integer(),
            _ => None,
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, a: Point, span: Option<Span>) -> Checked<Point> {
        let negated = match (op, a.literal) {
            (UnaryOp::Neg, Some(Scalar::Int64(value))) => value.checked_neg().map(Scalar::from),
            (UnaryOp::Neg, Some(Scalar::Float64(value))) => Some((-value).into()),
            _ => None,
        };
        if let Some(value) = negated {
            return Ok(self.literal(value));
        }
        if is_identity(op, a.dtype) {
            return Ok(self.truncated(a));
        }
        let (dtype, strong) = self.meet(op.class(), &[a], span)?;
        let operand = self.convert(a, dtype);
        let formula = self.formula(Formula::Unary(op, operand.formula));
        let result = Point { formula, strong, open: a.open, ..operand };
        Ok(if op.is_predicate() { Point::new(result.formula, Dtype::Bool, a.axes) } else { result })
    }

    /// Marks an integer as rounded, so that no fraction from a negative power passes through it.
    pub(super) fn truncated(&mut self, a: Point) -> Point {
        if !self.has_integer_power || !a.dtype.is_integer() || self.integer(a).is_some() {
            return a;
        }
        Point { formula: self.formula(Formula::Unary(UnaryOp::Trunc, a.formula)), ..a }
    }

    /// A binary operation on two numbers, or on an offset and an integer.
    pub(super) fn combine(
        &mut self,
        op: BinaryOp,
        a: Value,
        b: Value,
        span: Option<Span>,
    ) -> Checked<Value> {
        match (op, &a, &b) {
            (BinaryOp::Plus | BinaryOp::Minus, Value::Offset(_), Value::Unknown)
            | (BinaryOp::Plus, Value::Unknown, Value::Offset(_)) => Ok(Value::Unknown),
            (BinaryOp::Plus | BinaryOp::Minus, &Value::Offset(offset), &Value::Point(by))
            | (BinaryOp::Plus, &Value::Point(by), &Value::Offset(offset)) => {
                self.moved(offset, op, by, span).map(Value::Offset)
            }
            _ => match (as_point(&a, span)?, as_point(&b, span)?) {
                (Some(a), Some(b)) => self.binary(op, a, b, span).map(Value::Point),
                _ => Ok(Value::Unknown),
            },
        }
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        a: Point,
        b: Point,
        span: Option<Span>,
    ) -> Checked<Point> {
        if let (Some(Scalar::Int64(a)), Some(Scalar::Int64(b))) = (a.literal, b.literal)
            && let Some(value) = folded(op, a, b, span)?
        {
            return Ok(self.literal(value));
        }
        let open = a.open | b.open;
        let is_reciprocal = op == BinaryOp::Power && matches!(b.literal, Some(Scalar::Int64(..0)));
        let a = match is_reciprocal && a.dtype.is_integer() {
            true => self.convert(a, self.default_dtype("float")),
            false => a,
        };
        let op = match (op, promote(a.dtype, b.dtype)) {
            (BinaryOp::Minimum, Dtype::Bool) => BinaryOp::And,
            (BinaryOp::Maximum, Dtype::Bool) => BinaryOp::Or,
            _ => op,
        };
        let (dtype, strong) = self.meet(class(op), &[a, b], span)?;
        let keeps_exponent = op == BinaryOp::Power && b.dtype.is_integer();
        let (a, b) =
            (self.convert(a, dtype), if keeps_exponent { b } else { self.convert(b, dtype) });
        // GTScript's `and` and `or` ignore a fault in an operand that does not matter.
        let is_lazy = dtype == Dtype::Bool
            && self.flat.checked
            && self.flat.conventions == Conventions::Gtscript;
        let may_be_fraction =
            keeps_exponent && dtype.is_integer() && self.integer(b).is_none_or(|by| by < 0);
        self.has_integer_power |= may_be_fraction;
        let formula = self.formula(match op {
            _ if may_be_fraction => Formula::IntegerPower(a.formula, b.formula, span),
            BinaryOp::And if is_lazy => Formula::Select(a.formula, b.formula, a.formula),
            BinaryOp::Or if is_lazy => Formula::Select(a.formula, a.formula, b.formula),
            _ => Formula::Binary(op, a.formula, b.formula),
        });
        let result = |dtype| Point::new(formula, dtype, a.axes | b.axes);
        Ok(if op.is_predicate() {
            result(Dtype::Bool)
        } else {
            Point { strong, open, ..result(dtype) }
        })
    }

    /// The dtype in which an operation computes on these operands, and the [strong](Point::strong)
    /// dtype of its result.
    pub(super) fn meet(
        &mut self,
        class: Class,
        operands: &[Point],
        span: Option<Span>,
    ) -> Checked<(Dtype, Option<Dtype>)> {
        let promoted = operands.iter().map(|operand| operand.dtype).fold(Dtype::Bool, promote);
        let strong = operands.iter().filter_map(|operand| operand.strong).reduce(promote);
        match operand(class, promoted) {
            Some(dtype) if dtype != promoted && strong.is_none() => {
                Ok((self.default_dtype("float"), None))
            }
            Some(dtype) => Ok((
                dtype,
                strong.map(|strong| if kind(strong) == kind(dtype) { strong } else { dtype }),
            )),
            None => {
                let (wanted, widest) = match class {
                    Class::Bool => ("a bool", Dtype::Bool),
                    Class::Logical => ("bools or integers", Dtype::Int64),
                    _ => ("numbers", Dtype::Float64),
                };
                operands
                    .iter()
                    .for_each(|&operand| self.constrain(operand, Constraint::AtMost(widest)));
                Err(error("E0605", span, format!("this operation takes {wanted}, not {promoted}")))
            }
        }
    }
}

/// Folds an operation on two integer literals with Python's semantics; `None` leaves it to run
/// time.
fn folded(op: BinaryOp, a: i64, b: i64, span: Option<Span>) -> Checked<Option<Scalar>> {
    let exact = match op {
        BinaryOp::Plus => a.checked_add(b),
        BinaryOp::Minus => a.checked_sub(b),
        BinaryOp::Multiplies => a.checked_mul(b),
        BinaryOp::Power if b < 0 => return Ok(Some((a as f64).powf(b as f64).into())),
        BinaryOp::Power => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
        _ => return Ok(None),
    };
    exact.map(|value| Some(value.into())).ok_or_else(|| {
        error("E0604", span, "this number does not fit in int64")
            .with_help("make it a float, as in `10.0**20`")
    })
}

/// A literal's value in a type of its own kind or a higher one, if it fits.
pub(super) fn narrowed(value: Scalar, to: Dtype) -> Option<Scalar> {
    match (value, to) {
        (Scalar::Float64(value), Dtype::Float32) => Some((value as f32).into()),
        _ => Scalar::parse(&value.to_string(), to),
    }
}
