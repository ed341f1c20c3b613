"""The accuracy of the default mode's functions."""

import decimal

import numpy as np

import itir

EXP = "p(x: Field[[K], float64], n) { x @ c⟨ K: [0, n[ ⟩ ← (⇑(λ(x) → exp(·x)))(x); }"


def exp(values):
    result = np.array(values, float)
    itir.infer(EXP).specialise().compile().p(result, len(result))
    return result


def ulps(found, x):
    exact = decimal.Decimal(x).exp(decimal.Context(prec=40))
    return float(abs(decimal.Decimal(found) - exact) / decimal.Decimal(np.spacing(float(exact))))


def test_exp_is_almost_correctly_rounded():
    random = np.random.default_rng(0)
    x = np.concatenate([random.uniform(-end, end, 5000) for end in (1e-3, 1, 30, 708)])
    assert max(map(ulps, exp(x), x)) < 0.53
    subnormal = random.uniform(-745, -708, 1000)
    assert max(map(ulps, exp(subnormal), subnormal)) <= 1


def test_exp_of_special_values():
    x = [0.0, -0.0, 1e-300, np.inf, -np.inf, np.nan, 1e300, -1e300, 709.78, 709.79, -745.1, -745.2]
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(exp(x), np.exp(x), rtol=3e-16, atol=0)
