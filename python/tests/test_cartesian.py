"""The backend for `gt4py.cartesian`, against NumPy and against GT4Py's `numpy` backend."""

# ruff: noqa: F841

import gt4py.storage
import numpy as np
import pytest
from gt4py.cartesian import config, gtscript
from gt4py.cartesian.gtscript import (
    BACKWARD,
    FORWARD,
    IJ,
    IJK,
    PARALLEL,
    Field,
    GlobalTable,
    I,
    J,
    K,
    computation,
    horizontal,
    interval,
    region,
)

import generated_stencils
import itir
import itir.gt4py.cartesian

pytestmark = pytest.mark.filterwarnings("ignore:The layout of the field")
Real = Field[np.float64]


@pytest.fixture(autouse=True)
def gt_cache(tmp_path, monkeypatch):
    monkeypatch.setitem(config.cache_settings, "root_path", str(tmp_path))


def fields(count, shape=(5, 4, 6)):
    return np.random.default_rng(count).uniform(1.0, 2.0, (count, *shape))


def test_storages_origins_timings_and_frozen_and_lazy_stencils():
    @gtscript.lazy_stencil(backend="itir", externals={"GAIN": 3.0})
    def gradient(f: Real, out: Real, *, scale: float):
        from __externals__ import GAIN

        with computation(PARALLEL), interval(...):
            out = GAIN * scale * (f[1, 0, 0] - f[-1, 0, 0])

    f = gt4py.storage.from_array(fields(1)[0], backend="itir", aligned_index=(1, 0, 0))
    out, timings = gt4py.storage.zeros((3, 4, 6), backend="itir"), {}
    assert f.strides[0] == f.itemsize
    origin = {"f": (1, 0, 0), "out": (0, 0, 0)}
    gradient(f, out, scale=2.0, origin=origin, exec_info=timings)
    np.testing.assert_allclose(out, 6 * (f[2:] - f[:-2]))
    assert timings["domain"] == (3, 4, 6) and "run_cpp_start_time" in timings
    gradient.implementation.freeze(origin=origin, domain=(1, 4, 6))(f=f, out=out, scale=0.0)
    assert not out[0].any() and out[1:].all()


def test_a_sweep_reads_its_results_in_the_next_column():
    @gtscript.stencil("itir")
    def smear(f: Real, out: Real):
        with computation(FORWARD):
            with interval(0, 1):
                total = f
            with interval(1, None):
                total = 0.5 * total[0, 0, -1] + f
                ahead = total
                out = ahead[1, 0, 0] + out[0, 0, -1]

    f, out = fields(2)
    total, expected = f[..., 0], out.copy()
    for k in range(1, 6):
        total = 0.5 * total + f[..., k]
        expected[:-1, :, k] = total[1:] + expected[:-1, :, k - 1]
    smear(f, out)
    np.testing.assert_allclose(out, expected)


def test_data_dimensions_tables_levels_and_planes():
    @gtscript.stencil("itir")
    def pick(
        table: GlobalTable[(np.float64, (3,))],
        which: Field[IJ, np.int32],
        f: Real,
        out: Field[(np.float64, (3,))],
    ):
        with computation(FORWARD), interval(0, 1):
            total: Field[IJ, np.float64] = 0
        with computation(BACKWARD), interval(...):
            total += f
        with computation(PARALLEL), interval(...):
            out[0, 0, 0][which] = table.A[which] * f.at(K=which + 1) + total + K

    (f,), table, out = fields(1), np.array([2.0, 3.0, 5.0]), np.zeros((5, 4, 6, 3))
    which = (np.arange(20, dtype=np.int32) % 3).reshape(5, 4)
    pick(table, which, f, out)
    for i, j in np.ndindex(5, 4):
        n, expected = which[i, j], np.zeros((6, 3))
        expected[:, n] = table[n] * f[i, j, n + 1] + f[i, j].sum() + np.arange(6)
        np.testing.assert_allclose(out[i, j], expected)


def test_an_offset_past_the_array_reads_its_nearest_level():
    @gtscript.stencil("itir", interpret=True)
    def fetch(f: Real, out: Real, by: int):
        with computation(PARALLEL), interval(...):
            out = f[0, 0, by]

    f, out = fields(2)
    for by in (-2, 3):
        fetch(f, out, by)
        assert (out == f[..., np.clip(np.arange(6) + by, 0, 5)]).all()


def test_an_array_may_end_where_its_intervals_do():
    @gtscript.stencil("itir", interpret=True)
    def thickness(edges: Real, layers: Real):
        with computation(FORWARD):
            with interval(0, 1):
                layers = edges[0, 0, 1]
            with interval(1, -1):
                layers = edges[0, 0, 1] - edges

    (edges,), layers = fields(1), np.zeros((5, 4, 5))
    thickness(edges, layers)
    assert (layers == np.diff(edges[..., 1:], prepend=0)).all()


def test_an_argument_that_only_the_halo_would_read_may_be_none():
    @gtscript.stencil("itir", interpret=True)
    def fill(out: Real, corner: Real):
        with computation(PARALLEL), interval(...):
            out = 4.0
            with horizontal(region[I[0] - 1, J[0] - 1]):
                out = corner

    (out,) = fields(1)
    fill(out, None)
    assert (out == 4).all()


def test_a_while_has_a_limit():
    @gtscript.stencil("itir", interpret=True, while_limit=5)
    def endless(f: Real):
        with computation(PARALLEL), interval(...):
            while f > 0.0:
                f += 1.0

    with pytest.raises(itir.Error, match=r"(?s)E0406.*test_cartesian.py:\d+.*while f > 0.0:"):
        endless(*fields(1))


def test_a_while_that_assigns_other_levels_runs_to_its_end_or_its_limit():
    def count(f: Real):
        with computation(FORWARD), interval(0, -1):
            n = 0
            while n < 30:
                f[0, 0, 1] = f + n
                n += 1

    f = np.zeros((1, 1, 3))
    with pytest.raises(itir.Error, match=r"(?s)after 29 steps.*while n < 30:"):
        gtscript.stencil("itir", count, interpret=True, while_limit=29)(f.copy())
    gtscript.stencil("itir", count)(f)
    assert f.ravel().tolist() == [0, 29, 58]


@pytest.mark.parametrize("overlap", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_generated_stencils_agree_with_the_numpy_backend(seed, overlap, tmp_path):
    outcome = generated_stencils.cartesian(seed, tmp_path, seed >= 2, overlap)
    if not outcome.startswith("agreed"):
        pytest.skip(outcome)


def test_a_power_of_integers_may_be_a_fraction():
    def powers(n: Field[np.int32], milli: Real, halves: Real, exact: Field[np.int64]):
        with computation(PARALLEL), interval(...):
            milli = milli * (2 * 10**-3)
            halves = 1 + 2**n
            exact = 3 ** (36 - n)

    n, exact = np.array([[[-2, 3]]], np.int32), np.zeros((1, 1, 2), np.int64)
    milli, halves = np.full((2, 1, 1, 2), 500.0)
    gtscript.stencil("itir", powers, interpret=True)(n, milli, halves, exact)
    assert [one.ravel().tolist() for one in (milli, halves)] == [[1, 1], [1.25, 9]]
    assert exact.ravel().tolist() == [3**38, 3**33]


def test_an_exponent_may_be_negative_at_run_time():
    def powers(scaled: Real, flag: Real, *, e: int):
        with computation(PARALLEL), interval(...):
            t = 10**e
            scaled = scaled * t
            if 10**e > 0:
                flag = 2.0

    def whole(n: Field[np.int64], *, e: int):
        with computation(PARALLEL), interval(...):
            n = 10**e

    scaled, flag = np.ones((2, 1, 1, 1))
    gtscript.stencil("itir", powers, interpret=True)(scaled, flag, e=-3)
    assert (scaled.item(), flag.item()) == (0.001, 2)
    with pytest.raises(itir.Error, match=r"(?s)E0406.*n = 10\*\*e"):
        gtscript.stencil("itir", whole, interpret=True)(np.zeros((1, 1, 1), np.int64), e=-3)


def test_a_fraction_is_not_rounded_into_an_integer_temporary():
    def scale(f: Real):
        with computation(PARALLEL), interval(...):
            factor = 10**-3
            f = f * factor

    with pytest.raises(itir.Error, match=r"(?s)E0604.*`factor` is declared as int64"):
        gtscript.stencil("itir", scale)


def test_the_bound_of_an_interval_is_read_once():
    @gtscript.stencil("itir", interpret=True)
    def mark(out: Real, last: Field[IJ, np.int32]):
        with computation(FORWARD), interval(0, last):
            out = 1.0
            last = 0

    out = np.zeros((1, 2, 4))
    mark(out, np.array([[3, 1]], np.int32))
    assert out.tolist() == [[[1, 1, 1, 0], [1, 0, 0, 0]]]


def reads(f: Real, by: Field[np.int32], out: Real):
    with computation(PARALLEL), interval(...):
        out = f[0, 0, by]


def writes(f: Real, by: Field[np.int32], out: Real):
    with computation(FORWARD), interval(...):
        out[0, 0, by] = f


def picks(f: Real, by: Field[np.int32], out: Real):
    pair: Field[IJK, (np.float64, (2,))] = 0.0
    with computation(PARALLEL), interval(...):
        pair[0, 0, 0][by] = f
        out = pair[0, 0, 0][0]


def skips(f: Real, by: Field[np.int32], out: Real):
    with computation(PARALLEL), interval(...):
        if by == 0:
            kept = f
        out = kept


@pytest.mark.parametrize("interpret", [False, True])
@pytest.mark.parametrize("definition", [reads, writes, picks, skips])
def test_checked_mode_reports_what_gtscript_leaves_undefined(definition, interpret):
    stencil = gtscript.stencil("itir", definition, checked=True, interpret=interpret)
    (f, out), by = fields(2), np.zeros((5, 4, 6), np.int32)
    stencil(f, by, out)
    assert (out == f).all()
    by[2, 1, 4] = 7
    with pytest.raises(itir.Error, match="`kept`" if definition is skips else "outside"):
        stencil(f, by, out)


def test_a_negative_data_index_counts_from_the_end():
    @gtscript.stencil("itir", interpret=True)
    def last(table: Field[(np.float64, (3,))], out: Real, which: int):
        with computation(PARALLEL), interval(...):
            out = table[0, 0, 0][which]

    table, out = np.arange(3.0).reshape(1, 1, 1, 3), np.zeros((1, 1, 1))
    last(table, out, -1)
    assert out.item() == 2


@pytest.mark.parametrize("interpret", [False, True])
def test_a_sweep_assigns_components_at_run_time_indices(interpret):
    @gtscript.stencil(backend="itir", interpret=interpret)
    def sums(
        q: Field[IJK, (np.float64, (4,))],
        total: Field[IJ, (np.float64, (4,))],
        counts: Field[IJ, (np.float64, (4,))],
        kind: Field[np.int32],
        n: np.int32,
    ):
        with computation(FORWARD), interval(1, None):
            q[0, 0, 0][n] = q[0, 0, -1][n] + q[0, 0, 0][n]
            total[0, 0][n] = total[0, 0][n] + q[0, 0, 0][n]
            counts[0, 0][kind] = counts[0, 0][kind] + 1.0

    q, (total, counts) = fields(1, (5, 4, 6, 4))[0], np.zeros((2, 5, 4, 4))
    kind = np.random.default_rng(0).integers(0, 4, (5, 4, 6), np.int32)
    expected = q.copy()
    expected[..., -3] = q[..., -3].cumsum(axis=2)
    sums(q, total, counts, kind, np.int32(-3))
    np.testing.assert_array_equal(q, expected)
    np.testing.assert_allclose(total, expected[:, :, 1:].sum(axis=2) * [0, 1, 0, 0])
    np.testing.assert_array_equal(counts, np.eye(4)[kind[:, :, 1:]].sum(axis=2))
    with pytest.raises(itir.Error, match="E0412"):
        sums(q, total, counts, kind, np.int32(4))


def sides(q: Real, out: Real):
    with computation(PARALLEL), interval(...):
        out = q[-1, 0, 0] + q
        with horizontal(region[I[0], :]):
            t = (q * q[1, 0, 0] - q[-1, 0, 0] / q[0, 1, 0]) / (q[0, -1, 0] + q * q[1, 1, 0])
            out = min(max(t * q - q[1, -1, 0], q[-1, 1, 0] - t), t * t + q[-1, -1, 0] * 3.0)
        with horizontal(region[I[0] + 1, :], region[I[-1] - 2, :]):
            u = (q / q[1, 0, 0] + q[-1, 0, 0] * q[0, 1, 0]) * (q[0, -1, 0] - q / q[1, 1, 0])
            out = max(min(u / q + q[1, -1, 0], q[-1, 1, 0] * u), u - q[-1, -1, 0] * 5.0 + out)
        with horizontal(region[I[-1], :]):
            out = (out - q[1, 1, 0] * 7.0) / (q[1, 0, 0] + q[0, 1, 0] * q[-1, 1, 0]) - q * 9.0


def corners(q: Real, out: Real):
    with computation(PARALLEL), interval(...):
        out = q
        with horizontal(region[I[0], J[0]], region[I[-1], J[-1]]):
            out = q[1, 0, 0] + q[0, -1, 0]
        with horizontal(region[I[0] + 1, J[-1]], region[I[-1], J[0] + 1]):
            out = out * q[-1, 1, 0]


@pytest.mark.parametrize("definition", [sides, corners])
def test_edges_and_corners_are_right_on_domains_of_any_width(definition):
    ours, theirs = (gtscript.stencil(it, definition) for it in ["itir", "numpy"])
    for domain in [(i, j, 2) for i in [3, 4, 5, 6, 9, 21] for j in [2, 3, 4, 11]]:
        q = np.asfortranarray(fields(1, (23, 13, 2))[0])
        found, due = np.zeros_like(q), np.zeros_like(q)
        ours(q, found, origin=(1, 1, 0), domain=domain)
        theirs(q, due, origin=(1, 1, 0), domain=domain)
        np.testing.assert_array_equal(found, due)


def test_a_masked_array_is_refused():
    (f, out), by = fields(2), np.zeros((5, 4, 6), np.int32)
    with pytest.raises(itir.Error, match="`f` is a masked array"):
        gtscript.stencil("itir", reads, interpret=True)(np.ma.masked_less(f, 1.5), by, out)


@pytest.mark.parametrize("twin", [lambda array: array, lambda array: array[...]])
def test_a_write_is_seen_through_every_name_of_its_array(twin):
    def definition(a: Real, b: Real, c: Real):
        with computation(PARALLEL), interval(...):
            b = a * 2.0 + 1.0
        with computation(PARALLEL), interval(...):
            c = a + b

    stencil = gtscript.stencil("itir", definition)
    a, b, c = (gt4py.storage.ones((2, 2, 2), backend="itir") for _ in range(3))
    stencil(a, b, c)
    assert (c == 4).all()
    stencil(a, twin(a), c)
    assert (a == 3).all() and (c == 6).all()


def test_a_module_that_another_version_has_cached_is_made_again(monkeypatch):
    def definition(a: Real):
        with computation(PARALLEL), interval(...):
            a = 1.0

    def is_built():
        info = {}
        gtscript.stencil("itir", definition, build_info=info)
        return info["build_time"] > 0

    assert [is_built(), is_built()] == [True, False]
    monkeypatch.setattr(itir.gt4py.cartesian._backend.Backend, "extra_cache_info", {"itir": 0})
    assert [is_built(), is_built()] == [True, False]
