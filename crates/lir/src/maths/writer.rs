//! Writes LIR from Rust's own operators, so that a maths function reads as its formula.
//!
//! Each operation defines a variable. A literal takes the type of the value beside it.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use itir::{BinaryOp, Dtype, Scalar, UnaryOp};

use super::{Definition, Table};
use crate::{Expr, Function, Hint, Intrinsic, Stmt, Type, VarId};

pub(super) struct Writer {
    /// The type of the parameters. All values are vectors if it is one.
    ty: Type,
    /// Its body is the block that is being written.
    function: RefCell<Function>,
    parameters: RefCell<Vec<VarId>>,
}

/// A float, a condition, or an unsigned integer as wide as the floats.
#[derive(Clone, Copy)]
pub(super) struct Value<'w> {
    writer: &'w Writer,
    variable: VarId,
}

/// A value or a literal.
pub(super) trait Operand: Copy {
    fn beside(self, other: Value<'_>) -> Expr;
}

impl Operand for Value<'_> {
    fn beside(self, _: Value<'_>) -> Expr {
        self.variable.into()
    }
}

impl Operand for f64 {
    fn beside(self, other: Value<'_>) -> Expr {
        other.writer.constant(float(self, other.dtype()))
    }
}

impl Operand for u64 {
    fn beside(self, other: Value<'_>) -> Expr {
        other.writer.constant(Scalar::from_bits(other.dtype(), self))
    }
}

pub(super) fn float(value: f64, dtype: Dtype) -> Scalar {
    if dtype == Dtype::Float32 { (value as f32).into() } else { value.into() }
}

/// A sum of two doubles as the nearest float of a dtype, and the rest.
pub(super) fn rounded_pair([high, low]: [f64; 2], dtype: Dtype) -> [f64; 2] {
    let rounded = float(high, dtype).as_float().unwrap_or(high);
    [rounded, (high - rounded) + low]
}

impl Writer {
    pub(super) fn new(ty: Type) -> Writer {
        Writer { ty, function: RefCell::default(), parameters: RefCell::default() }
    }

    pub(super) fn parameter(&self, name: &str) -> Value<'_> {
        let variable = self.function.borrow_mut().variable(name, self.ty);
        self.parameters.borrow_mut().push(variable);
        Value { writer: self, variable }
    }

    pub(super) fn finish(&self, result: Value<'_>) -> Definition {
        let (function, parameters) = (self.function.take(), self.parameters.take());
        Definition { function, parameters, result: result.variable }
    }

    fn constant(&self, value: Scalar) -> Expr {
        let value = Expr::Const(value);
        if self.ty.is_vector() { Intrinsic::Splat.of([value]) } else { value }
    }

    fn define(&self, value: Expr) -> Value<'_> {
        self.define_as(value, Stmt::Let)
    }

    fn define_as(&self, value: Expr, statement: fn(VarId, Expr) -> Stmt) -> Value<'_> {
        let mut function = self.function.borrow_mut();
        let ty = value.ty(&function.variables);
        let variable = function.variable("", ty);
        function.body.push(statement(variable, value));
        Value { writer: self, variable }
    }
}

impl<'w> Value<'w> {
    fn ty(self) -> Type {
        self.writer.function.borrow()[self.variable].ty
    }

    pub(super) fn dtype(self) -> Dtype {
        self.ty().dtype().expect("all values are scalars or vectors")
    }

    /// The first in a function of `float32`, and the second in one of `float64`.
    pub(super) fn by_width<T>(self, single: T, double: T) -> T {
        if self.dtype().bytes() == 4 { single } else { double }
    }

    /// The bits of a mantissa after its leading one.
    pub(super) fn fraction_bits(self) -> u64 {
        self.by_width(23, 52)
    }

    pub(super) fn exponent_bias(self) -> u64 {
        self.by_width(127, 1023)
    }

    /// A literal as a value of this one's type.
    pub(super) fn like(self, literal: impl Operand) -> Self {
        self.writer.define(literal.beside(self))
    }

    fn unary(self, op: UnaryOp) -> Self {
        self.writer.define(Expr::Unary(op, Expr::from(self.variable).into()))
    }

    fn binary(self, op: BinaryOp, other: impl Operand) -> Self {
        self.writer.define(Expr::from(self.variable).binary(op, other.beside(self)))
    }

    fn call(self, intrinsic: Intrinsic, others: impl IntoIterator<Item = Expr>) -> Self {
        self.writer.define(intrinsic.of([self.variable.into()].into_iter().chain(others)))
    }

    pub(super) fn abs(self) -> Self {
        self.unary(UnaryOp::Abs)
    }

    pub(super) fn sqrt(self) -> Self {
        self.unary(UnaryOp::Sqrt)
    }

    /// The nearest whole number, or the even one of two.
    pub(super) fn round(self) -> Self {
        self.unary(UnaryOp::Round)
    }

    pub(super) fn is_nan(self) -> Self {
        self.unary(UnaryOp::IsNan)
    }

    pub(super) fn lt(self, other: impl Operand) -> Self {
        self.binary(BinaryOp::Less, other)
    }

    pub(super) fn gt(self, other: impl Operand) -> Self {
        self.binary(BinaryOp::Greater, other)
    }

    pub(super) fn eq(self, other: impl Operand) -> Self {
        self.binary(BinaryOp::Eq, other)
    }

    /// `self × factor + term`, rounded once.
    pub(super) fn mul_add(self, factor: impl Operand, term: impl Operand) -> Self {
        self.call(Intrinsic::MultiplyAdd, [factor.beside(self), term.beside(self)])
    }

    /// The bits of a float, or the float of some bits.
    pub(super) fn reinterpret(self) -> Self {
        self.call(Intrinsic::Reinterpret, [])
    }

    /// The entry of a table that this one's low bits name.
    pub(super) fn look_up(self, table: Table) -> Self {
        let floats = self.by_width(Dtype::Float32, Dtype::Float64);
        let dtype = if table == Table::TwoOverPi { Dtype::UInt64 } else { floats };
        self.call(Intrinsic::LookUp(table, dtype), [])
    }

    /// An integer that fits a mantissa as a float, less `offset`. AVX2 cannot convert 64 bits.
    pub(super) fn to_float_minus(self, offset: f64) -> Self {
        let (fraction, bias) = (self.fraction_bits(), self.exponent_bias());
        (self | ((bias + fraction) << fraction)).reinterpret()
            - ((1_u64 << fraction) as f64 + offset)
    }

    /// This, negated where the sign bit of `other` is set.
    pub(super) fn times_sign_of(self, other: Self) -> Self {
        (self.reinterpret() ^ (other.reinterpret() & self.by_width(1 << 31, 1 << 63))).reinterpret()
    }

    /// `other` where a condition holds, and elsewhere this.
    pub(super) fn unless(self, condition: Self, other: impl Operand) -> Self {
        let condition = Expr::from(condition.variable);
        self.writer.define(condition.select(other.beside(self), self.variable.into()))
    }

    /// As [`unless`](Self::unless), but `other` is computed only if some lane needs it.
    pub(super) fn unless_rarely(self, condition: Self, other: impl FnOnce() -> Self) -> Self {
        Self::all_unless_rarely([self], condition, || [other()])[0]
    }

    /// The same for several values.
    pub(super) fn all_unless_rarely<const N: usize>(
        usual: [Self; N],
        condition: Self,
        others: impl FnOnce() -> [Self; N],
    ) -> [Self; N] {
        let function = &condition.writer.function;
        let declare = |variable, value| Stmt::Declare(variable, Some(value));
        let results = usual.map(|value| value.writer.define_as(value.variable.into(), declare));
        let outer = std::mem::take(&mut function.borrow_mut().body);
        for (result, other) in results.iter().zip(others()) {
            let chosen = result.unless(condition, other).variable;
            function.borrow_mut().body.push(Stmt::Overwrite(result.variable.into(), chosen.into()));
        }
        let rare = std::mem::replace(&mut function.borrow_mut().body, outer);
        let test = Expr::from(condition.variable);
        let test = if condition.ty().is_vector() { Intrinsic::Any.of([test]) } else { test };
        function.borrow_mut().body.push(Stmt::If(test, Hint::Rare, rare));
        results
    }

    /// A polynomial in this, with the constant term first. Estrin's scheme keeps the chain of
    /// dependent operations short.
    pub(super) fn polynomial(self, coefficients: impl IntoIterator<Item = f64>) -> Self {
        let mut terms = Vec::from_iter(coefficients.into_iter().map(|it| self.like(it)));
        let mut power = self;
        loop {
            let join = |pair: &[Self]| pair.get(1).map_or(pair[0], |it| it.mul_add(power, pair[0]));
            terms = terms.chunks(2).map(join).collect();
            match terms[..] {
                [sum] => return sum,
                _ => power = power * power,
            }
        }
    }

    /// `x + x³ P(x²)`, the form of an odd function's series.
    pub(super) fn odd_series(self, coefficients: impl IntoIterator<Item = f64>) -> Self {
        let square = self * self;
        (self * square).mul_add(square.polynomial(coefficients), self)
    }
}

/// 1 / n!
pub(super) fn inverse_factorial(n: u32) -> f64 {
    1.0 / (1..=n).map(f64::from).product::<f64>()
}

macro_rules! operators {
    ($($name:ident::$method:ident($a:ident, $b:ident) = $body:expr;)*) => {$(
        impl<T: Operand> $name<T> for Value<'_> {
            type Output = Self;

            fn $method(self, $b: T) -> Self {
                let $a = self;
                $body
            }
        }
    )*};
}

operators! {
    Add::add(a, b) = a.binary(BinaryOp::Plus, b);
    Sub::sub(a, b) = a.binary(BinaryOp::Minus, b);
    Mul::mul(a, b) = a.binary(BinaryOp::Multiplies, b);
    Div::div(a, b) = a.binary(BinaryOp::Divides, b);
    BitAnd::bitand(a, b) = a.binary(BinaryOp::And, b);
    BitOr::bitor(a, b) = a.binary(BinaryOp::Or, b);
    BitXor::bitxor(a, b) = a.binary(BinaryOp::Xor, b);
    Shl::shl(a, b) = a.call(Intrinsic::ShiftLeft, [b.beside(a)]);
    Shr::shr(a, b) = a.call(Intrinsic::ShiftRight, [b.beside(a)]);
}

impl Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Neg)
    }
}

impl Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}
