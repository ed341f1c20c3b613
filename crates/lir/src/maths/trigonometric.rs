//! The circular functions and their inverses, for `float64`.

use std::array;

use super::Table;
use super::constants::{ARCSIN, ARCTAN, HALF_PI};
use super::wide::Wide;
use super::writer::{Value, inverse_factorial};

/// Adding this rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f64 = (3_u64 << 51) as f64;
const LIMB: u64 = u32::MAX as u64;

pub(super) fn sin(x: Value<'_>) -> Value<'_> {
    let (quadrant, r) = reduce(x.abs());
    in_quadrant(quadrant, r).times_sign_of(x)
}

pub(super) fn cos(x: Value<'_>) -> Value<'_> {
    let (quadrant, r) = reduce(x.abs());
    in_quadrant(quadrant + 1, r)
}

pub(super) fn tan(x: Value<'_>) -> Value<'_> {
    let (quadrant, r) = reduce(x.abs());
    let ([sine, cosine], is_odd) = (sine_and_cosine(r), (quadrant & 1).eq(1));
    let (above, below) = (sine.unless(is_odd, -cosine), cosine.unless(is_odd, sine).normalised());
    let quotient = above.rounded() / below.high;
    let rest =
        (-quotient).mul_add(below.high, above.high) + (-quotient).mul_add(below.low, above.low);
    (quotient + rest / below.high).times_sign_of(x)
}

/// sin(πx), without the error of rounding that product.
pub(super) fn sin_pi(x: Value<'_>) -> Value<'_> {
    let halves = (x * 2.0).round();
    let r = Wide::constant(x, [HALF_PI[0], HALF_PI[1]]).scaled(x.mul_add(2.0, -halves));
    let quadrant = (halves * 0.25).round().mul_add(-4.0, halves) + ROUNDER;
    in_quadrant(quadrant.reinterpret(), r)
}

/// sin(quadrant × π/2 + r). Only the two low bits of `quadrant` count.
fn in_quadrant<'w>(quadrant: Value<'w>, r: Wide<'w>) -> Value<'w> {
    let [sine, cosine] = sine_and_cosine(r).map(Wide::rounded);
    sine.unless((quadrant & 1).eq(1), cosine).times_sign_of((quadrant << 62).reinterpret())
}

/// Taylor's series, for an angle of at most about π/4.
fn sine_and_cosine(Wide { high: r, low }: Wide<'_>) -> [Wide<'_>; 2] {
    let term = |n: u32| inverse_factorial(n) * if n % 4 < 2 { 1.0 } else { -1.0 };
    let (square, parabola) = (r * r, Wide::product(r * -0.5, r));
    let one_less = Wide::ordered_sum(r.like(1.0), parabola.high);
    let odd = square.polynomial((5..=17).step_by(2).map(term)).mul_add(square, term(3));
    let even = square.polynomial((4..=16).step_by(2).map(term));
    [
        Wide { high: r, low: (square * r).mul_add(odd, low * one_less.high) },
        one_less.nudged((square * square).mul_add(even, (-r).mul_add(low, parabola.low))),
    ]
}

/// Splits an angle that is not negative into quarter turns and a rest.
fn reduce(x: Value<'_>) -> (Value<'_>, Wide<'_>) {
    let shifted = x.mul_add(1.0 / HALF_PI[0], ROUNDER);
    let (quadrant, turns) = (shifted.reinterpret(), shifted - ROUNDER);
    let second = Wide::product(turns, -HALF_PI[1]);
    let r = Wide::sum(turns.mul_add(-HALF_PI[0], x), second.high);
    let r = r.nudged(turns.mul_add(-HALF_PI[2], second.low));
    // Three doubles of π/2 are too few for an angle beyond this.
    let is_huge = x.gt(f64::from(1 << 30)) & x.lt(f64::INFINITY);
    let [quadrant, high, low] =
        Value::all_unless_rarely([quadrant, r.high, r.low], is_huge, || {
            let (quadrant, r) = reduce_huge(x);
            [quadrant, r.high, r.low]
        });
    (quadrant, Wide { high, low })
}

/// Payne and Hanek's reduction, which multiplies the mantissa by the 192 bits of 2/π that matter at
/// this exponent. Earlier bits add whole turns. Numbers are limbs of 32 bits, the lowest first.
fn reduce_huge(x: Value<'_>) -> (Value<'_>, Wide<'_>) {
    let bits = x.reinterpret();
    // The mantissa's unit is 2^E with E = exponent - 1075. The bits start at the one that is then
    // worth two quarter turns, which is bit E + 62 of the table.
    let first = (bits >> 52) - 1013;
    let (row, shift) = (first >> 5, first & 31);
    let window: [_; 6] =
        array::from_fn(|n| ((row + (5 - n as u64)).look_up(Table::TwoOverPi) << shift) >> 32);
    let (low, high) = (bits & LIMB, ((bits >> 32) & ((1 << 20) - 1)) | (1 << 20));
    let mut carry = bits.like(0);
    let limbs: [_; 6] = array::from_fn(|n| {
        let product = low * window[n];
        let sum = (product & LIMB) + carry;
        let sum = if n == 0 { sum } else { sum + high * window[n - 1] };
        carry = (sum >> 32) + (product >> 32);
        sum & LIMB
    });
    // The top limb has 30 bits after the point. Adding a half rounds to the nearest quarter turn.
    let (top, mut unit) = (limbs[5] + (1 << 29), 1.0 / f64::from(1 << 30));
    let mut rest = Wide::from((top & ((1 << 30) - 1)).to_float_minus(f64::from(1 << 29)) * unit);
    for limb in limbs[1..5].iter().rev() {
        unit /= (LIMB + 1) as f64;
        rest = rest + Wide::from(limb.to_float_minus(0.0) * unit);
    }
    (top >> 30, rest * Wide::constant(x, [HALF_PI[0], HALF_PI[1]]))
}

/// Whether |x| is over 1/2, and the arcsine of |x| or else of √((1 - |x|) / 2).
fn small_arcsine(x: Value<'_>) -> (Value<'_>, Wide<'_>) {
    let (size, is_large) = (x.abs(), x.abs().gt(0.5));
    let square = (x * x).unless(is_large, size.mul_add(-0.5, 0.5));
    let sine = size.unless(is_large, square.sqrt());
    (is_large, Wide { high: sine, low: sine * square * square.polynomial(ARCSIN) })
}

/// `halves` × π/2 + `factor` × `angle`, for small whole numbers.
fn from_right_angles<'w>(halves: Value<'w>, factor: Value<'w>, angle: Wide<'w>) -> Value<'w> {
    let sum = Wide::ordered_sum(halves * HALF_PI[0], factor * angle.high);
    sum.nudged(factor.mul_add(angle.low, halves * HALF_PI[1])).rounded()
}

pub(super) fn arcsin(x: Value<'_>) -> Value<'_> {
    let (is_large, angle) = small_arcsine(x);
    let large = from_right_angles(x.like(1.0), x.like(-2.0), angle);
    angle.rounded().unless(is_large, large).times_sign_of(x)
}

pub(super) fn arccos(x: Value<'_>) -> Value<'_> {
    let (is_large, angle) = small_arcsine(x);
    let halves = x.like(1.0).unless(x.gt(0.5), 0.0).unless(x.lt(-0.5), 2.0);
    from_right_angles(halves, x.like(-1.0).unless(is_large, 2.0).times_sign_of(x), angle)
}

/// From 1/2 to 2 it is π/4 + arctan((x - 1) / (x + 1)), and beyond that π/2 - arctan(1 / x).
pub(super) fn arctan(x: Value<'_>) -> Value<'_> {
    let size = x.abs();
    let (is_middling, is_large) = (size.gt(0.5), size.gt(2.0));
    let above = size.unless(is_middling, size - 1.0).unless(is_large, -1.0);
    let t = above / x.like(1.0).unless(is_middling, size + 1.0).unless(is_large, size);
    let angle = Wide { high: t, low: t * (t * t) * (t * t).polynomial(ARCTAN) };
    let halves = x.like(0.0).unless(is_middling, 0.5).unless(is_large, 1.0);
    from_right_angles(halves, x.like(1.0), angle).times_sign_of(x)
}
