"""Computes the tables and fitted polynomials of the maths functions. It needs mpmath.

python crates/lir/constants.py | rustfmt > crates/lir/src/maths/constants.rs
"""

from collections.abc import Callable, Iterable
from typing import Any

from mpmath import mp, mpf

mp.prec = 1400


def parts(value: Any, count: int = 2) -> list[float]:
    """Doubles that add up to a value, the largest first."""
    return [] if count == 0 else [float(value), *parts(value - float(value), count - 1)]


def show(name: str, comment: str, values: Iterable[Any], kind: str = "f64") -> None:
    listed = list(values)
    print(f"\n/// {comment}\npub(super) const {name}: [{kind}; {len(listed)}] = {listed};")


def fit(name: str, comment: str, function: Callable[[Any], Any], ends: list[Any], n: int) -> None:
    with mp.workprec(200):
        coefficients, error = mp.chebyfit(function, ends, n, error=True)
    comment = f"{comment}, within {float(error):.0e}."
    show(name, comment, map(float, reversed(coefficients)))


def odd_tail(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The P with f(x) = x + x³ P(x²)."""

    def tail(square: Any) -> Any:
        x = mp.sqrt(max(square, mpf(2) ** -100))
        return (function(x) - x) / x**3

    return tail


def inverse(row: int) -> Any:
    """A short number c for which m c - 1 is small and exact, for each m in the row's interval."""
    if row == 9:
        return mpf(1)
    step, ulp = (mpf(1) / 32, mpf(2) ** -53) if row < 9 else (mpf(1) / 16, mpf(2) ** -52)
    ends = [1 + (row - 9 + side) * step for side in (-0.5, 0.5)]
    choices = []
    for unit in (mpf(2) ** -bits for bits in range(3, 8)):
        near = mp.nint(2 / sum(ends) / unit) * unit
        largest = max(abs(m * near - 1) for m in ends)
        if largest <= 2**53 * ulp * unit:
            choices.append((largest, near))
    assert min(choices)[0] < 0.04
    return min(choices)[1]


def scaled_erfc(t: Any) -> Any:
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


def erf_tail(square: Any) -> Any:
    x = mp.sqrt(max(square, mpf(2) ** -100))
    return mp.erf(x) / x - 1


print(
    "//! Constants that `constants.py` has computed. A pair is a sum, the larger term first, and a"
)
print("//! polynomial starts with its constant term.\n\n#![allow(clippy::approx_constant)]")
show("LOG_2", "ln 2", parts(mp.ln2))
show("INVERSE_LOG_10", "1 / ln 10", parts(1 / mp.ln10))
show("THIRD", "1 / 3", parts(mpf(1) / 3))
show("HALF_PI", "π / 2, in three terms.", parts(mp.pi / 2, 3))
show("LOG_ROOT_TWO_PI", "ln √(2π)", parts(mp.log(2 * mp.pi) / 2))
PAIR = "[f64; 2]"
show("ROOTS_OF_TWO", "2^(j / 16)", (parts(2 ** (mpf(j) / 16)) for j in range(16)), PAIR)
INVERSES = [inverse(row) for row in range(16)]
show(
    "INVERSES",
    "About 1 / m, for each sixteenth of the floats m from 45/64 on.",
    map(float, INVERSES),
)
show("LOGARITHMS", "-ln of each of `INVERSES`.", (parts(-mp.log(c)) for c in INVERSES), PAIR)
show(
    "TWO_OVER_PI",
    "64 bits of 2 / π from each 32nd on, starting 64 bits before the binary point.",
    (int(2 / mp.pi * 2 ** (32 * n)) % 2**64 for n in range(39)),
    "u64",
)
fit("ARCSIN", "(arcsin x - x) / x³ in x², up to x = 1/2", odd_tail(mp.asin), [0, 0.25], 13)
fit("ARCTAN", "(arctan x - x) / x³ in x², up to x = 1/2", odd_tail(mp.atan), [0, 0.25], 13)
fit("TANH", "(tanh x - x) / x³ in x², up to x = 3/4", odd_tail(mp.tanh), [0, 0.5625], 13)
fit("ERF", "erf(x) / x - 1 in x², up to x = 1", erf_tail, [0, 1], 13)
fit(
    "ERFC",
    "(1 + 2x) exp(x²) erfc x in (x - 3) / (x + 3), for x from 1/2 to 28",
    scaled_erfc,
    [-mpf(5) / 7, mpf(25) / 31],
    22,
)
