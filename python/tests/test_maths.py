"""The accuracy of the default mode's functions."""

import decimal

import numpy as np

import itir


def compiled(function, values):
    text = f"p(x: Field[[K], float64], n) {{ x @ c⟨ K: [0, n[ ⟩ ← (⇑(λ(x) → {function}(·x)))(x); }}"
    result = np.array(values, float)
    itir.infer(text).specialise().compile().p(result, len(result))
    return result


def worst_ulps(function, values):
    def ulps(found, x):
        exactly = decimal.Decimal.exp if function == "exp" else decimal.Decimal.ln
        exact = exactly(decimal.Decimal(x), decimal.Context(prec=40))
        return abs(decimal.Decimal(found) - exact) / decimal.Decimal(np.spacing(abs(float(exact))))

    return max(map(ulps, compiled(function, values), values))


def test_exp_is_almost_correctly_rounded():
    random = np.random.default_rng(0)
    x = np.concatenate([random.uniform(-end, end, 5000) for end in (1e-3, 1, 30, 708)])
    assert worst_ulps("exp", x) < 0.53
    assert worst_ulps("exp", random.uniform(-745, -708, 1000)) <= 1


def test_log_is_almost_correctly_rounded():
    random = np.random.default_rng(0)
    x = np.exp(np.concatenate([random.uniform(-end, end, 5000) for end in (1e-9, 0.03, 1, 708)]))
    assert worst_ulps("log", np.concatenate([x, x[x < 1] * 1e-10, [5e-324, 1.79e308]])) < 0.53


def test_special_values():
    x = [0.0, -0.0, 1, -1, 1e-300, np.inf, -np.inf, np.nan, 1e300, -1e300, 709.78, 709.79, -745.1]
    for function in [np.exp, np.log]:
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(compiled(function.__name__, x), function(x), rtol=3e-16)
