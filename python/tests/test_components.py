"""Loops over components, which the compiler may move around its loops over points."""

import gt4py.storage
import numpy as np
import pytest
from gt4py.cartesian import config, gtscript
from gt4py.cartesian.gtscript import IJK, PARALLEL, Field, computation, interval

import itir
import itir.gt4py.cartesian

Five = Field[IJK, (np.float64, (5,))]
Real = Field[np.float64]


def scale(a: Five, b: Five, c: Real, count: int):
    with computation(PARALLEL), interval(...):
        m = 0
        while m < count:
            b[0, 0, 0][m] = c * a[0, 0, 0][m]
            m += 1


def clip(a: Five, b: Five, c: Real, count: int):
    with computation(PARALLEL), interval(...):
        m = 0
        while m < count:
            if a[0, 0, 0][m] > c:
                b[0, 0, 0][m] = c
            m += 1


def by_the_first(a: Five, b: Five, c: Real, count: int):
    with computation(PARALLEL), interval(...):
        first = b[0, 0, 0][0]
        m = 0
        while m < count:
            b[0, 0, 0][m] = first + a[0, 0, 0][m]
            m += 1


def accumulate(a: Five, b: Five, c: Real, count: int):
    with computation(PARALLEL), interval(...):
        m = 0
        while m < count:
            c += a[0, 0, 0][m]
            b[0, 0, 0][m] = c
            m += 1


def there_and_back(a: Five, b: Five, c: Real, count: int):
    with computation(PARALLEL), interval(...):
        m = 1
        while m < count:
            b[0, 0, 0][m] = b[0, 0, 0][m - 1] + a[0, 0, 0][m]
            m += 1
        while m > 1:
            m -= 1
            a[0, 0, 0][m - 1] = b[0, 0, 0][m] - a[0, 0, 0][m]
        c = a[0, 0, 0][0] + m  # noqa: F841


def as_numpy(name, a, b, c, count):
    first = b[..., 0].copy()
    for m in range(count):
        if name == "scale":
            b[..., m] = c * a[..., m]
        elif name == "clip":
            b[..., m] = np.where(a[..., m] > c, c, b[..., m])
        elif name == "by_the_first":
            b[..., m] = first + a[..., m]
        elif name == "accumulate":
            c += a[..., m]
            b[..., m] = c
        elif m > 0:
            b[..., m] = b[..., m - 1] + a[..., m]
    if name == "there_and_back":
        for m in range(count - 1, 0, -1):
            a[..., m - 1] = b[..., m] - a[..., m]
        c[...] = a[..., 0] + 1


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setitem(config.cache_settings, "root_path", str(tmp_path))


def fields(shape):
    random = np.random.default_rng(0)
    values = [random.random(shape + own) for own in [(5,), (5,), ()]]
    return [gt4py.storage.from_array(v, (v.dtype, v.shape[3:]), backend="itir") for v in values]


@pytest.mark.parametrize("definition", [scale, clip, by_the_first, accumulate, there_and_back])
def test_values(definition, each_tier):
    stencil = gtscript.stencil("itir", definition)
    # The arrays are large enough to be written past the cache, and a row ends within a cache line.
    for count, domain in [(0, (3, 2, 2)), (4, (61, 70, 30)), (5, (64, 70, 30))]:
        got, wanted = fields((64, 70, 30)), fields((64, 70, 30))
        stencil(*got, count, domain=domain)
        as_numpy(definition.__name__, *(it[tuple(map(slice, domain))] for it in wanted), count)
        assert all(map(np.array_equal, got, wanted))


def test_a_store_past_the_last_component(each_tier):
    a, b, c = fields((64, 70, 30))
    with pytest.raises(itir.Error, match="E0412"):
        gtscript.stencil("itir", scale)(a, b, c, 7)
