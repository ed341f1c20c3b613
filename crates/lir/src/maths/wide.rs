//! Numbers with about twice the digits of a float, each the sum of two.

use std::ops::{Add, Mul, Neg};

use super::writer::{Operand, Value};

/// The sum of a float and a much smaller one.
#[derive(Clone, Copy)]
pub(super) struct Wide<'w> {
    pub(super) high: Value<'w>,
    pub(super) low: Value<'w>,
}

impl<'w> Wide<'w> {
    /// A constant, for the function that `like` is in.
    pub(super) fn constant(like: Value<'w>, [high, low]: [f64; 2]) -> Self {
        Wide { high: like.like(high), low: like.like(low) }
    }

    /// The exact sum.
    pub(super) fn sum(a: Value<'w>, b: impl Operand) -> Self {
        let high = a + b;
        let from_a = high - b;
        Wide { high, low: (a - from_a) - ((high - from_a) - b) }
    }

    /// The same in half the operations, where `a` is zero or no smaller than `b`.
    pub(super) fn ordered_sum(a: Value<'w>, b: Value<'w>) -> Self {
        let high = a + b;
        Wide { high, low: (a - high) + b }
    }

    /// The exact product.
    pub(super) fn product(a: Value<'w>, b: impl Operand) -> Self {
        let high = a * b;
        Wide { high, low: a.mul_add(b, -high) }
    }

    /// This times a float.
    pub(super) fn scaled(self, factor: Value<'w>) -> Self {
        let Wide { high, low } = Wide::product(self.high, factor);
        Wide { high, low: self.low.mul_add(factor, low) }
    }

    /// This plus a float that is as small as its low part.
    pub(super) fn nudged(self, by: Value<'w>) -> Self {
        Wide { low: self.low + by, ..self }
    }

    /// The same number, with a low part below the last bit of the high one.
    pub(super) fn normalised(self) -> Self {
        Wide::ordered_sum(self.high, self.low)
    }

    pub(super) fn rounded(self) -> Value<'w> {
        self.high + self.low
    }

    pub(super) fn unless(self, condition: Value<'w>, Wide { high, low }: Self) -> Self {
        Wide { high: self.high.unless(condition, high), low: self.low.unless(condition, low) }
    }
}

impl<'w> From<Value<'w>> for Wide<'w> {
    fn from(high: Value<'w>) -> Self {
        Wide { high, low: high.like(0.0) }
    }
}

impl Add for Wide<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Wide::sum(self.high, other.high).nudged(self.low + other.low).normalised()
    }
}

impl Mul for Wide<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let Wide { high, low } = self.scaled(other.high);
        Wide { high, low: self.high.mul_add(other.low, low) }
    }
}

impl Neg for Wide<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Wide { high: -self.high, low: -self.low }
    }
}
