"""Measures the error of each maths function against mpmath, in units in the last place.

python conformance/ulps.py [SAMPLES]
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath
import numpy as np
from numpy.typing import NDArray

import itir

Floats = NDArray[Any]


class Function(NamedTuple):
    exact: Callable[..., Any]
    # Where its arguments usually lie. They are also drawn from all floats.
    usual: tuple[float, float]
    # The stated errors in float64 and float32, where the result is a normal number.
    bounds: tuple[float, float]


def _erfc(x: Any) -> Any:
    return mpmath.erfc(max(min(x, 30), -30))


def _exp_like(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Keeps mpmath from computing the digits of a result that no float can hold."""
    return lambda x: function(max(min(x, 1000.5), -1000.5))


def _gamma(x: Any) -> Any:
    if x < 0 and x == int(x):
        return mpmath.nan
    return mpmath.gamma(min(x, 200))


FUNCTIONS = {
    "exp": Function(_exp_like(mpmath.exp), (-750, 750), (0.6, 0.6)),
    "log": Function(mpmath.log, (0.5, 2), (0.6, 0.6)),
    "power": Function(lambda x, y: mpmath.exp(y * mpmath.log(x)), (0.5, 2), (1, 1)),
    "log10": Function(mpmath.log10, (0.5, 2), (0.6, 0.51)),
    "cbrt": Function(lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)), (-8, 8), (0.6, 0.51)),
    "sin": Function(mpmath.sin, (-100, 100), (1, 0.51)),
    "cos": Function(mpmath.cos, (-100, 100), (1, 0.51)),
    "tan": Function(mpmath.tan, (-100, 100), (1, 0.51)),
    "arcsin": Function(mpmath.asin, (-1, 1), (1.5, 0.51)),
    "arccos": Function(mpmath.acos, (-1, 1), (1.5, 0.51)),
    "arctan": Function(mpmath.atan, (-4, 4), (1.5, 0.51)),
    "sinh": Function(_exp_like(mpmath.sinh), (-720, 720), (1.5, 0.51)),
    "cosh": Function(_exp_like(mpmath.cosh), (-720, 720), (1.5, 0.51)),
    "tanh": Function(_exp_like(mpmath.tanh), (-4, 4), (1.5, 0.51)),
    "arcsinh": Function(mpmath.asinh, (-4, 4), (2, 0.51)),
    "arccosh": Function(mpmath.acosh, (1, 3), (2, 0.51)),
    "arctanh": Function(mpmath.atanh, (-1, 1), (2, 0.51)),
    "erf": Function(_exp_like(mpmath.erf), (-6, 6), (2, 0.51)),
    "erfc": Function(_erfc, (-3, 28), (4, 0.51)),
    "gamma": Function(_gamma, (-180, 180), (2, 0.51)),
}


def samples(name: str, dtype: Any, count: int) -> list[Floats]:
    """An array for each argument, of numbers that are usual, near 0, near ±1, and of any size."""
    random, info, part = np.random.default_rng(0), np.finfo(dtype), count // 4
    signs = random.choice([-1.0, 1.0], part)
    exponents = random.uniform(info.minexp - info.nmant, info.maxexp - 0.01, part)
    x = np.concatenate(
        [
            random.uniform(*FUNCTIONS[name].usual, part),
            signs * 2 ** random.uniform(-8, 4, part),
            signs + random.uniform(-1, 1, part) * 2 ** random.uniform(-info.nmant, 0, part),
            signs * 2**exponents,
        ]
    ).astype(dtype)
    if name != "power":
        return [x]
    # Half of the results are of any size, which is where the error of the logarithm shows.
    x = np.abs(x[np.abs(x) != 1])
    sizes = random.uniform(info.minexp - info.nmant, info.maxexp, len(x))
    y = np.where(random.random(len(x)) < 0.5, sizes / np.log2(x), random.uniform(-4, 4, len(x)))
    return [x, y.astype(dtype)]


def compiled(
    names: list[str], arguments: list[list[Floats]], strict_fp: bool = False
) -> list[Floats]:
    """The results of one program that applies each function to its arguments."""
    parameters, statements, values, results = [], [], [], []
    for n, (name, arrays) in enumerate(zip(names, arguments, strict=True)):
        own = [f"{letter}{n}" for letter in "rxy"[: len(arrays) + 1]]
        parameters += [f"{field}: Field[[K], {arrays[0].dtype}]" for field in own]
        inputs, reads = ", ".join(own[1:]), ", ".join(f"·{field}" for field in own[1:])
        stencil = f"(⇑(λ({inputs}) → {name}({reads})))({inputs})"
        statements.append(f"r{n} @ c⟨ K: [0, {len(arrays[0])}[ ⟩ ← {stencil};")
        results.append(np.empty_like(arrays[0]))
        values += [results[-1], *arrays]
    text = f"maths({', '.join(parameters)}) {{ {' '.join(statements)} }}"
    itir.infer(text).specialise().compile(strict_fp=strict_fp).maths(*values)
    return results


def errors(name: str, arguments: list[Floats], results: Floats) -> tuple[float, float]:
    """The largest error among normal results, and among subnormal ones."""
    info, worst = np.finfo(results.dtype), [0.0, 0.0]
    with mpmath.workprec(90):
        limit = mpmath.ldexp(1, info.maxexp)
        for found, *values in zip(results.tolist(), *(a.tolist() for a in arguments), strict=True):
            exact = FUNCTIONS[name].exact(*map(mpmath.mpf, values))
            if mpmath.isnan(exact) or mpmath.im(exact) != 0:
                error, is_subnormal = 0.0 if np.isnan(found) else np.inf, False
            else:
                exact = max(min(mpmath.re(exact), limit), -limit)
                got = limit * np.sign(found) if np.isinf(found) else mpmath.mpf(found)
                is_subnormal = abs(exact) < float(info.tiny)
                exponent = info.minexp if is_subnormal else mpmath.frexp(exact)[1] - 1
                error = float(mpmath.ldexp(abs(got - exact), info.nmant - exponent))
            worst[is_subnormal] = max(worst[is_subnormal], np.inf if np.isnan(error) else error)
    return worst[0], worst[1]


def measure(dtype: Any, count: int) -> dict[str, tuple[float, float]]:
    names = list(FUNCTIONS)
    arguments = [samples(name, dtype, count) for name in names]
    found = zip(names, arguments, compiled(names, arguments), strict=True)
    return {name: errors(name, given, results) for name, given, results in found}


def main() -> int:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    double, single = measure(np.float64, count), measure(np.float32, count)
    print("| Function | `float64` | subnormal | `float32` | subnormal |\n|---|--:|--:|--:|--:|")
    for name in FUNCTIONS:
        print(f"| `{name}` |", *(f"{error:.2f} |" for error in double[name] + single[name]))
    return any(
        double[name][0] > function.bounds[0] or single[name][0] > function.bounds[1]
        for name, function in FUNCTIONS.items()
    )


if __name__ == "__main__":
    sys.exit(main())
