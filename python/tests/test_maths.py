"""The accuracy of the default mode's functions, and that their bits depend on nothing else."""

import itertools
import math

import numpy as np
import pytest

import ulps

DTYPES = [np.float64, np.float32]
NAMES = list(ulps.FUNCTIONS)
SPECIAL = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    1,
    -1,
    2,
    -2,
    3,
    -3,
    2.5,
    -2.5,
    1e30,
    -1e30,
    np.inf,
    -np.inf,
    np.nan,
]


def specials(name, dtype):
    info = np.finfo(dtype)
    values = [*SPECIAL, info.max, -info.max, info.smallest_subnormal, -info.smallest_subnormal]
    rows = itertools.product(values, repeat=2 if name == "power" else 1)
    return list(np.array(list(rows), dtype).T.copy())


@pytest.mark.parametrize("dtype", DTYPES)
def test_errors_are_as_stated(dtype):
    for name, (normal, subnormal) in ulps.measure(dtype, 400).items():
        bound = ulps.FUNCTIONS[name].bounds[dtype is np.float32]
        assert normal <= bound and subnormal <= max(bound, 1), name


@pytest.mark.parametrize("dtype", DTYPES)
def test_special_values_are_the_c_librarys(dtype):
    arguments = [specials(name, dtype) for name in NAMES]
    ours, theirs = (ulps.compiled(NAMES, arguments, strict_fp=strict) for strict in (False, True))
    for name, found, wanted in zip(NAMES, ours, theirs, strict=True):
        eps, least = np.finfo(dtype).eps, np.finfo(dtype).smallest_subnormal
        np.testing.assert_allclose(found, wanted, rtol=4 * eps, atol=least, err_msg=name)
        numbers = ~np.isnan(wanted)
        assert (np.signbit(found) == np.signbit(wanted))[numbers].all(), name


def test_results_that_a_float_can_hold_are_exact():
    whole = np.arange(1.0, 21)
    names = ["gamma", "cbrt", "log10", "power"]
    found = ulps.compiled(names, [[whole], [whole**3], [10**whole], [whole, whole // 2]])
    assert found[0].tolist() == [math.factorial(n) for n in range(20)]
    assert found[1].tolist() == found[2].tolist() == whole.tolist()
    assert found[3].tolist() == [n ** (n // 2) for n in range(1, 21)]


@pytest.mark.parametrize(
    ("bits", "dtype"), [(512, np.float64), (512, np.float32), (256, np.float32), (128, np.float64)]
)
def test_vectors_of_any_width_give_the_jits_bits(bits, dtype, monkeypatch):
    arguments = [
        [
            np.concatenate(pair)
            for pair in zip(ulps.samples(name, dtype, 4000), specials(name, dtype), strict=True)
        ]
        for name in NAMES
    ]
    monkeypatch.setenv("ITIR_TIER", "jit")
    scalar = ulps.compiled(NAMES, arguments)
    monkeypatch.setenv("ITIR_TIER", "cpp")
    monkeypatch.setenv("ITIR_VECTOR_BITS", str(bits))
    if bits == 256:  # not even this option changes a bit
        monkeypatch.setenv("CXX", "c++ -ffast-math")
    for name, found, wanted in zip(NAMES, ulps.compiled(NAMES, arguments), scalar, strict=True):
        found[np.isnan(found)] = wanted[np.isnan(wanted)] = np.nan
        assert found.tobytes() == wanted.tobytes(), name
