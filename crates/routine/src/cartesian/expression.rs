//! GT4Py's typed expressions, and the one case in which their types are wrong.
//!
//! GT4Py types a power of integers as an integer, although `10**-3` is 0.001. Such a *fractional
//! power* is computed in `float64` here, and the integer casts that GT4Py has inserted around it
//! are dropped. An exponent that is known only at run time is left to `fields::powers`.

use itir::limits::deep;
use itir::{BinaryOp, Dtype, Name, Scalar, Span, UnaryOp};

use crate::{Axis, Expr, Stmt};

/// An expression with the dtype that GT4Py has inferred for it.
#[derive(Debug)]
pub struct Expression {
    /// What it does with its operands.
    operation: Operation,
    /// It is `None` where GT4Py infers no dtype, as in the bound of an interval.
    dtype: Option<Dtype>,
    operands: Vec<Expression>,
}

/// What an [`Expression`] does with its operands.
#[derive(Debug)]
pub enum Operation {
    /// A constant.
    Literal(Scalar),
    /// A parameter or a temporary.
    Name(Name),
    /// The index of each point along an axis, as an `int32`.
    Position(Axis),
    /// A conversion that GT4Py has inserted to promote an operand.
    Promote(Dtype),
    /// A conversion that the stencil asks for.
    Cast(Dtype),
    /// `+a`
    Positive,
    /// An operation on one value.
    Unary(UnaryOp),
    /// An operation on two values.
    Binary(BinaryOp),
    /// A condition, the value where it holds, and the value elsewhere.
    Select,
    /// A field, and an offset for each axis.
    Index,
    /// A field, and an absolute level.
    Level,
    /// A field, and an index for each data dimension.
    Element,
}

impl Expression {
    /// Applies an operation. Returns `None` if it takes another number of operands.
    pub fn new(
        operation: Operation,
        dtype: Option<Dtype>,
        operands: Vec<Expression>,
    ) -> Option<Expression> {
        use Operation::*;
        let fits = match operation {
            Literal(_) | Name(_) | Position(_) => operands.is_empty(),
            Promote(_) | Cast(_) | Positive | Unary(_) => operands.len() == 1,
            Binary(_) | Level => operands.len() == 2,
            Select => operands.len() == 3,
            Index | Element => !operands.is_empty(),
        };
        fits.then_some(Expression { operation, dtype, operands })
    }

    /// The same value in a routine.
    pub fn to_expr(&self) -> Expr {
        self.translate(None)
    }

    /// `self = value`, which converts the value to the dtype of the target.
    ///
    /// GT4Py declares `t` in `t = 10**-3` as an integer. A fractional value is not converted, so
    /// that the routine reports the mismatch instead of rounding to zero.
    pub fn assign(&self, value: &Expression, span: Option<Span>) -> Stmt {
        let converted = match self.dtype {
            Some(dtype) if !value.is_fractional() => value.translate(span).cast(dtype),
            _ => value.translate(span),
        };
        Stmt::assign(self.to_expr().at(span), converted)
    }

    /// `span` is the place of the statement, which a power needs for its error at run time.
    fn translate(&self, span: Option<Span>) -> Expr {
        let operand = |index: usize| deep(|| self.operands[index].translate(span));
        let indices = || (1..self.operands.len()).map(operand);
        match self.operation {
            Operation::Literal(value) => value.into(),
            Operation::Name(ref name) => Expr::name(name),
            Operation::Position(axis) => Expr::position(axis),
            Operation::Promote(to) if to.is_integer() && self.is_fractional() => operand(0),
            // Unlike a promotion, this cast lets no fraction of a power through.
            Operation::Cast(to) if to.is_integer() => {
                Expr::unary(UnaryOp::Trunc, operand(0).cast(to))
            }
            Operation::Promote(to) | Operation::Cast(to) => operand(0).cast(to),
            Operation::Positive => operand(0),
            Operation::Unary(op) => Expr::unary(op, operand(0)),
            Operation::Binary(op) if self.is_fractional_power() => {
                Expr::binary(op, operand(0).cast(Dtype::Float64), operand(1))
            }
            Operation::Binary(op @ BinaryOp::Power) => {
                Expr::binary(op, operand(0), operand(1)).at(span)
            }
            Operation::Binary(op) => Expr::binary(op, operand(0), operand(1)),
            Operation::Select => Expr::select(operand(0), operand(1), operand(2)),
            Operation::Index => operand(0).index(indices()),
            Operation::Level => operand(0).level(operand(1)),
            Operation::Element => operand(0).element(indices()),
        }
    }

    /// Whether GT4Py types this as an integer, although it passes on a fractional power's value.
    fn is_fractional(&self) -> bool {
        let sources = match self.operation {
            _ if !self.is_integer() => return false,
            Operation::Promote(_)
            | Operation::Positive
            | Operation::Unary(_)
            | Operation::Binary(_) => &self.operands[..],
            Operation::Select => &self.operands[1..],
            _ => return false,
        };
        self.is_fractional_power() || sources.iter().any(|source| deep(|| source.is_fractional()))
    }

    /// Whether this is a power of integers whose exponent is a negative constant.
    fn is_fractional_power(&self) -> bool {
        matches!(self.operation, Operation::Binary(BinaryOp::Power))
            && self.is_integer()
            && self.operands[1].constant().is_some_and(|exponent| exponent < 0)
    }

    /// The value of an integer literal, or of the negation of one.
    fn constant(&self) -> Option<i128> {
        match self.operation {
            Operation::Literal(value) => value.as_integer(),
            Operation::Unary(UnaryOp::Neg) => deep(|| self.operands[0].constant()).map(|n| -n),
            _ => None,
        }
    }

    fn is_integer(&self) -> bool {
        self.dtype.is_some_and(Dtype::is_integer)
    }
}

impl Drop for Expression {
    fn drop(&mut self) {
        deep(|| self.operands.clear());
    }
}
