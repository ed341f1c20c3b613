//! The hyperbolic functions, the error function and the gamma function, for `float64`.

use super::constants::{ERF, ERFC, HALF_PI, LOG_2, LOG_ROOT_TWO_PI, TANH};
use super::exponential::{exp, exp_of_wide, half_exp, log_of_wide, log_with};
use super::trigonometric::sin_pi;
use super::wide::Wide;
use super::writer::{Value, inverse_factorial};

/// Beyond this, x² ± 1 rounds to x².
const LARGE: f64 = (1 << 28) as f64;

pub(super) fn sinh(x: Value<'_>) -> Value<'_> {
    let (size, half) = (x.abs(), half_exp(x.abs()));
    let small = size.odd_series((3..=19).step_by(2).map(inverse_factorial));
    (half - x.like(0.25) / half).unless(size.lt(1.0), small).times_sign_of(x)
}

pub(super) fn cosh(x: Value<'_>) -> Value<'_> {
    let half = half_exp(x.abs());
    half + x.like(0.25) / half
}

pub(super) fn tanh(x: Value<'_>) -> Value<'_> {
    let size = x.abs();
    let large = x.like(-2.0) / (exp(size.unless(size.gt(20.0), 20.0) * 2.0) + 1.0) + 1.0;
    large.unless(size.lt(0.75), size.odd_series(TANH)).times_sign_of(x)
}

/// ln(1 + u), or ln 2x where `x` is [`LARGE`].
fn log_of_one_plus<'w>(u: Value<'w>, x: Value<'w>) -> Value<'w> {
    let (sum, is_large) = (Wide::sum(u, 1.0), x.gt(LARGE));
    let term = (sum.low / sum.high).unless(is_large, LOG_2[0]);
    log_with(sum.high.unless(is_large, x), Some(term))
}

pub(super) fn arcsinh(x: Value<'_>) -> Value<'_> {
    let size = x.abs();
    log_of_one_plus(size + x * x / (x.mul_add(x, 1.0).sqrt() + 1.0), size).times_sign_of(x)
}

pub(super) fn arccosh(x: Value<'_>) -> Value<'_> {
    let t = x - 1.0;
    log_of_one_plus(t + t.mul_add(t, t + t).sqrt(), x).unless(x.lt(1.0), f64::NAN)
}

pub(super) fn arctanh(x: Value<'_>) -> Value<'_> {
    let (size, twice) = (x.abs(), x.abs() * 2.0);
    let log = log_of_one_plus(twice.mul_add(size / (-size + 1.0), twice), size);
    (log * 0.5).unless(size.eq(1.0), f64::INFINITY).unless(size.gt(1.0), f64::NAN).times_sign_of(x)
}

/// erf x, up to |x| = 1.
fn small_erf(x: Value<'_>) -> Value<'_> {
    x.mul_add(led_polynomial(x * x, &ERF), x)
}

/// erfc x, from x = 1/2 on. Beyond 28 it is zero.
fn large_erfc(x: Value<'_>) -> Value<'_> {
    let x = x.unless(x.gt(28.0), 28.0);
    let factor = led_polynomial((x - 3.0) / (x + 3.0), &ERFC) / x.mul_add(2.0, 1.0);
    exp_of_wide(Wide::product(-x, x)) * factor
}

/// A polynomial whose constant term is added last, so that only one rounding is of full size.
fn led_polynomial<'w>(x: Value<'w>, coefficients: &[f64]) -> Value<'w> {
    x.mul_add(x.polynomial(coefficients[1..].iter().copied()), coefficients[0])
}

pub(super) fn erf(x: Value<'_>) -> Value<'_> {
    let size = x.abs();
    (-large_erfc(size) + 1.0).unless(size.lt(1.0), small_erf(size)).times_sign_of(x)
}

pub(super) fn erfc(x: Value<'_>) -> Value<'_> {
    let tail = large_erfc(x.abs());
    tail.unless(x.lt(0.0), -tail + 2.0).unless(x.abs().lt(0.5), -small_erf(x) + 1.0)
}

/// The terms of Stirling's series: B₂ₙ / (2n (2n - 1)), with Bernoulli's numbers.
const STIRLING: [f64; 8] = [
    1.0 / 12.0,
    -1.0 / 360.0,
    1.0 / 1260.0,
    -1.0 / 1680.0,
    1.0 / 1188.0,
    -691.0 / 360_360.0,
    1.0 / 156.0,
    -3617.0 / 122_400.0,
];

/// Rounds only once for a positive `x`, so that a factorial which fits a float is exact.
pub(super) fn gamma(x: Value<'_>) -> Value<'_> {
    // Beyond 200 the result is infinite or zero.
    let size = x.abs().unless(x.abs().gt(200.0), 200.0);
    // The series needs z ≥ 12, and Γ(x) = Γ(x + 12) / (x (x + 1) … (x + 11)).
    let (is_small, is_negative) = (size.lt(12.0), x.lt(0.0));
    let z = Wide::from(size).unless(is_small, Wide::sum(size, 12.0));
    let first = Wide::sum(size, 1.0);
    let product = (2..12).fold(first, |product, n| product * Wide::sum(size, f64::from(n)));
    let log_size = log_of_wide(size.into());
    let divisor = Wide::from(x.like(0.0)).unless(is_small, log_of_wide(product) + log_size);
    let inverse = x.like(1.0) / z.high;
    let series = inverse * led_polynomial(inverse * inverse, &STIRLING);
    let log = (z + x.like(-0.5).into()) * log_of_wide(z) + -z + -divisor;
    let log = log + Wide::constant(x, LOG_ROOT_TWO_PI) + series.into();
    // Γ(-x) = -π / (x sin(πx) Γ(x))
    let sine = sin_pi(x.abs());
    let ratio = log_of_wide(Wide::constant(x, [2.0 * HALF_PI[0], 2.0 * HALF_PI[1]]));
    let reflected = ratio + -(log + log_size + log_of_wide(sine.into()));
    let result = exp_of_wide(log.unless(is_negative, reflected));
    (result.unless(is_negative, result.times_sign_of(-sine)))
        .unless(size.lt(1.0 / (1_u64 << 60) as f64), x.like(1.0) / x)
        .unless(x.is_nan() | (is_negative & x.round().eq(x)), f64::NAN)
}
