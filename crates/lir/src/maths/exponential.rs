//! Exponentials, logarithms and powers. Their tables have 16 entries, which AVX-512 holds in registers.

use itir::Dtype;

use super::Table;
use super::constants::{INVERSE_LOG_10, LOG_2, THIRD};
use super::wide::Wide;
use super::writer::{Value, inverse_factorial, rounded_pair};

pub(super) fn exp(x: Value<'_>) -> Value<'_> {
    exponential(x, None, 0)
}

/// exp(x) / 2 for a positive `x`, also where exp(x) itself would overflow.
pub(super) fn half_exp(x: Value<'_>) -> Value<'_> {
    exponential(x, None, 1)
}

pub(super) fn exp_of_wide(x: Wide<'_>) -> Value<'_> {
    exponential(x.high, Some(x.low), 0)
}

/// With x = (16 e + j) ln(2) / 16 + r, exp(x) is 2^e 2^(j/16) exp(r), and a short series gives exp(r).
fn exponential<'w>(x: Value<'w>, low: Option<Value<'w>>, halvings: u64) -> Value<'w> {
    let fraction = x.fraction_bits();
    // Adding this rounds to a whole number, and leaves that number in the low bits.
    let rounder = (3_u64 << (fraction - 1)) as f64;
    let shifted = x.mul_add(16.0 / LOG_2[0], rounder - 16.0 * halvings as f64);
    let (steps, count) = (shifted - (rounder - 16.0 * halvings as f64), shifted.reinterpret());
    let [step, rest] = rounded_pair(LOG_2, x.dtype()).map(|part| -part / 16.0);
    let r = match low {
        None => steps.mul_add(rest, steps.mul_add(step, x)),
        Some(low) => steps.mul_add(rest, low) + steps.mul_add(step, x),
    };
    let series = r.polynomial((2..=x.by_width(4, 7)).map(inverse_factorial));
    let root = count.look_up(Table::Roots);
    let mantissa =
        root.mul_add(r + (r * r).mul_add(series, count.look_up(Table::RootErrors)), root);
    let exponent = count >> 4;
    let usual = (mantissa.reinterpret() + (exponent << fraction)).reinterpret();
    usual.unless_rarely(!x.abs().lt(x.by_width(87.0, 708.0)), || {
        // 2^e may not be a float, but two factors of about 2^(e/2) are.
        let half = count >> 5;
        let [a, b] = [half, exponent - half].map(|it| (it + x.exponent_bias()) << fraction);
        (mantissa * a.reinterpret() * b.reinterpret())
            .unless(x.gt(x.by_width(90.0, 711.0)), f64::INFINITY)
            .unless(x.lt(x.by_width(-104.0, -746.0)), 0.0)
    })
}

/// A logarithm in two parts. The first is so short that its sum with a multiple of ln 2's is exact.
pub(super) fn coarse_and_fine([high, low]: [f64; 2], dtype: Dtype) -> [f64; 2] {
    let scale = (1_u64 << if dtype == Dtype::Float32 { 16 } else { 42 }) as f64;
    let coarse = (high * scale).round() / scale;
    [coarse, (high - coarse) + low]
}

/// With |x| = 2^e m and r = m c - 1, where the table's c is about 1/m, ln |x| is e ln 2 - ln c + ln(1 + r).
struct Reduced<'w> {
    /// e ln 2 - ln c + r
    linear: Wide<'w>,
    /// It is exact, and less than 1/29.
    r: Value<'w>,
    /// Whether x is anything but a positive normal number.
    is_unusual: Value<'w>,
}

fn reduce(x: Value<'_>) -> Reduced<'_> {
    let (fraction, bias, bits) = (x.fraction_bits(), x.exponent_bias(), x.reinterpret());
    let is_unusual = !(bits - (1 << fraction)).lt((2 * bias) << fraction);
    // A subnormal number gets a whole mantissa, and an exponent below the least.
    let bits = bits.unless_rarely(is_unusual, || {
        let size = x.abs();
        let scaled = (size * (1_u64 << fraction) as f64).reinterpret() - (fraction << fraction);
        size.reinterpret().unless(size.reinterpret().lt(1 << fraction), scaled)
    });
    // m starts 9.5 rows below 1, so that 1 is in the middle of a row. The 64 keeps e positive.
    let below_one = 19 << (fraction - 5);
    let moved = bits + ((64 << fraction) + below_one);
    let e = (moved >> fraction).to_float_minus((bias + 64) as f64);
    let m = ((moved & ((1 << fraction) - 1)) + ((bias << fraction) - below_one)).reinterpret();
    let row = moved >> (fraction - 4);
    let r = m.mul_add(row.look_up(Table::Inverses), -1.0);
    let [coarse, fine] = coarse_and_fine(LOG_2, x.dtype());
    let linear = Wide::ordered_sum(e.mul_add(coarse, row.look_up(Table::CoarseLogs)), r);
    Reduced { linear: linear.nudged(e.mul_add(fine, row.look_up(Table::FineLogs))), r, is_unusual }
}

/// The coefficient of rⁿ in ln(1 + r).
fn log_coefficient(n: u32) -> f64 {
    (if n.is_multiple_of(2) { -1.0 } else { 1.0 }) / f64::from(n)
}

impl<'w> Reduced<'w> {
    /// The logarithm with ten more bits than a float, which a large exponent would bring into view.
    fn wide_log(&self) -> Wide<'w> {
        let Reduced { linear, r, .. } = *self;
        let square = Wide::product(r * -0.5, r);
        let series = r.polynomial((3..=r.by_width(7, 13)).map(|n| -2.0 * log_coefficient(n)));
        let rest = (square.high * r).mul_add(series, linear.low + square.low);
        Wide::ordered_sum(linear.high, square.high).nudged(rest).normalised()
    }

    /// Corrects a logarithm of `x` where that is zero, negative or not finite.
    fn mend(&self, log: Value<'w>, x: Value<'w>) -> Value<'w> {
        log.unless_rarely(self.is_unusual, || {
            (log.unless(!x.lt(f64::INFINITY), x).unless(x.lt(0.0), f64::NAN))
                .unless(x.eq(0.0), f64::NEG_INFINITY)
        })
    }
}

pub(super) fn log(x: Value<'_>) -> Value<'_> {
    log_with(x, None)
}

/// ln x, plus a small `term` before it is rounded.
pub(super) fn log_with<'w>(x: Value<'w>, term: Option<Value<'w>>) -> Value<'w> {
    let reduced @ Reduced { linear, r, .. } = reduce(x);
    let linear = term.map_or(linear, |term| linear.nudged(term));
    let series = r.polynomial((2..=x.by_width(6, 11)).map(log_coefficient));
    reduced.mend(linear.high + (r * r).mul_add(series, linear.low), x)
}

/// ln |x|, where that is finite.
pub(super) fn log_of_wide(x: Wide<'_>) -> Wide<'_> {
    reduce(x.high).wide_log().nudged(x.low / x.high)
}

pub(super) fn log10(x: Value<'_>) -> Value<'_> {
    let reduced = reduce(x);
    reduced.mend((reduced.wide_log() * Wide::constant(x, INVERSE_LOG_10)).rounded(), x)
}

pub(super) fn cbrt(x: Value<'_>) -> Value<'_> {
    let size = x.abs();
    let root = exp_of_wide(reduce(size).wide_log() * Wide::constant(x, THIRD));
    root.unless(size.eq(0.0) | !size.lt(f64::INFINITY), size).times_sign_of(x)
}

/// exp(y ln x), with the special cases of C's `pow`.
pub(super) fn power<'w>(x: Value<'w>, y: Value<'w>) -> Value<'w> {
    let reduced = reduce(x);
    let usual = exp_of_wide(reduced.wide_log().scaled(y));
    usual.unless_rarely(reduced.is_unusual | usual.is_nan(), || {
        let (size, half) = (x.abs(), y * 0.5);
        let is_whole = y.round().eq(y);
        let is_odd = is_whole & !half.round().eq(half);
        let extreme = x.like(0.0).unless(y.lt(0.0) ^ size.gt(1.0), f64::INFINITY);
        let result = usual.unless(size.eq(0.0) | size.eq(f64::INFINITY), extreme);
        (result.unless(is_odd, result.times_sign_of(x)))
            .unless(x.lt(0.0) & x.gt(f64::NEG_INFINITY) & !is_whole, f64::NAN)
            .unless(x.is_nan() | y.is_nan(), f64::NAN)
            .unless(y.eq(0.0) | x.eq(1.0) | (size.eq(1.0) & y.abs().eq(f64::INFINITY)), 1.0)
    })
}
