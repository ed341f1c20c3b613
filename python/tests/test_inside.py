"""What shows a user the inside of a run: the code, the log, the profile, NaNs and bad reads."""

import json
import logging
import pathlib
import re

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.cartesian.gtscript import (
    FORWARD,
    PARALLEL,
    Field,
    computation,
    function,
    interval,
    sqrt,
    stencil,
)
from gt4py.next import log, where

import itir.gt4py.cartesian

Cell = gtx.Dimension("Cell")
Level = gtx.Dimension("Level", gtx.DimensionKind.VERTICAL)
Slab = gtx.Field[gtx.Dims[Cell, Level], float]
Volume = Field[np.float64]
CPU, WATCHING = itir.gt4py.cpu, itir.gt4py.make_backend(find_nans=True)
LINES = pathlib.Path(__file__).read_text().splitlines()


def slab(values):
    return gtx.as_field([Cell, Level], np.array(values, float), allocator=CPU)


def failure(call, *args, **kwargs):
    """The error of a call, and the line that it points at first."""
    with pytest.raises(itir.Error) as raised:
        call(*args, **kwargs)
    return raised.value, LINES[raised.value.span.line - 1].strip()


@gtx.field_operator
def ratio(a: Slab, b: Slab) -> Slab:
    return a / b


@gtx.field_operator
def damped(a: Slab, b: Slab) -> Slab:
    share = ratio(a, b)
    return 2.0 * share(Level + 1) + where(a > 0.0, log(a), 0.0)


@gtx.scan_operator(axis=Level, forward=True, init=1.0)
def compound(total: float, rate: float) -> float:
    return total * rate


@gtx.field_operator
def compounded(rate: Slab) -> Slab:
    return compound(rate) - 1.0


def relax(heat: Volume, weight: Volume):
    with computation(PARALLEL), interval(...):
        if weight > 0.0:
            heat = log(heat) * weight


def spread(source: Volume, out: Volume):
    with computation(FORWARD):
        with interval(0, 1):
            flux = 1.0 / source
        with interval(1, None):
            flux = flux[0, 0, -1] + out[0, 0, -1]
            out = flux


def test_a_nan_is_traced_to_its_operation_line_point_and_operands(each_tier):
    a, b, out = (
        slab([[1, -2, 3], [4, 5, 6.5]]),
        slab([[1, 1, 1], [1, 1, 0]]),
        slab(np.zeros((2, 2))),
    )
    error, line = failure(damped.with_backend(WATCHING), a, b, out=out)
    assert error.diagnostics[0].message == (
        "a NaN or an infinity reaches `out` at Cell = 1, Level = 1: "
        "`divides` of 6.5 and 0.0 makes it at Cell = 1, Level = 2"
    )
    assert (error.code, line) == ("E0413", "return a / b")


def test_values_that_are_not_selected_or_not_read_do_not_count():
    a, b, out = slab([[-1, -2, 3]]), slab([[np.nan, 1, 1]]), slab(np.zeros((1, 2)))
    damped.with_backend(WATCHING)(a, b, out=out)
    assert out.ndarray.tolist() == [[-4, 6]]


def test_an_input_that_holds_a_nan_is_named():
    a, b, out = slab([[1, 2, 3]]), slab([[1, 1, np.nan]]), slab(np.zeros((1, 2)))
    error, _ = failure(damped.with_backend(WATCHING), a, b, out=out)
    assert "`b` holds it at Cell = 0, Level = 2" in str(error)


def test_an_overflow_is_traced_back_along_a_scan():
    rate, out = slab([[2, 1e200, 1e200, 2]]), gtx.zeros({Cell: 1, Level: 4}, allocator=CPU)
    error, line = failure(compounded.with_backend(WATCHING), rate, out=out)
    assert "`multiplies` of 2e200 and 1e200 makes it at Cell = 0, Level = 2" in str(error)
    assert line == "return total * rate"


def test_an_update_in_place_is_traced_from_the_old_values(monkeypatch):
    monkeypatch.setenv("ITIR_FIND_NANS", "1")
    watched = stencil("itir", relax, rebuild=True)
    heat, weight = np.array([[[np.nan, 0.5, 1.0]]]), np.array([[[0.0, 1.0, 1.0]]])
    watched(heat, weight)  # an element that is left as it was is not stored
    error, line = failure(watched, heat, weight)
    assert "`log` of -0.6931471805599453 makes it at I = 0, J = 0, K = 1" in str(error)
    assert line == "heat = log(heat) * weight"
    np.testing.assert_array_equal(heat, [[[np.nan, np.nan, -np.inf]]])


def test_a_nan_is_followed_through_a_declared_temporary():
    text = """p(a: Field[[K], float32], out: Field[[K], float32]) {
      t = temporary(domain=c⟨ K: [0, 3[ ⟩, dtype=float32);
      t @ c⟨ K: [0, 3[ ⟩ ← (⇑(λ(a) → sqrt(·a)))(a);
      out @ c⟨ K: [0, 2[ ⟩ ← (⇑(λ(t) → ·⟪Kₒ, 1ₒ⟫(t)))(t);
    }"""
    p, out = itir.infer(text).compile(find_nans=True).p, np.zeros(2, np.float32)
    p(np.array([-1, 4, 9], np.float32), out)
    with pytest.raises(itir.Error, match=r"`out` at K = 1: `sqrt` of -2\.0 makes it at K = 2"):
        p(np.array([-1, 4, -2], np.float32), out)


@pytest.mark.parametrize(
    ("formula", "number"),
    [("arccos(·a)", 1 + 2**-52), ("1.0 / ·a", 1e-320), ("·a × 2.0", -1.7976931348623157e308)]
    + [("log(·a)", -(0.1**power)) for power in range(-300, 300, 97)],
)
def test_an_operand_is_given_exactly(formula, number):
    text = f"p(a: Field[[K], float64]) {{ a @ c⟨ K: [0, 1[ ⟩ ← (⇑(λ(a) → {formula}))(a); }}"
    with pytest.raises(itir.Error, match=re.escape(f" {number!r} ".replace("e+", "e"))):
        itir.infer(text).compile(find_nans=True).p(np.array([number]))


def drain(left: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        while left > 0.0:
            out = out / (left - 3.0)
            left = left - 1.0


def fill(left: Volume, out: Volume):
    with computation(FORWARD), interval(1, None):
        if left > 0.0:
            out = out[0, 0, -1] / (left - 3.0)


@pytest.mark.parametrize("definition", [drain, fill])
def test_a_nan_that_a_loop_leaves_alone_does_not_count(definition):
    watched, out = stencil("itir", definition, find_nans=True), np.array([[[1, 1, np.nan]]])
    watched(np.array([[[0.0, 1.0, 0.0]]]), out)
    error, _ = failure(watched, np.array([[[0.0, 3.0, 0.0]]]), out)
    assert "and 0.0 makes it" in str(error)


def scatter(left: Volume, out: Volume):
    with computation(FORWARD), interval(0, 1):
        step = 1
        while step < 3:
            out[0, 0, step] = 1.0 / left[0, 0, step]
            step += 1


def test_a_nan_at_any_index_of_a_store_at_run_time():
    watched, out = stencil("itir", scatter, find_nans=True), np.array([[[np.nan, 1, 1, np.nan]]])
    watched(np.ones((1, 1, 4)), out)
    error, _ = failure(watched, np.array([[[1.0, 1.0, 0.0, 1.0]]]), out)
    assert "K = 2: `divides` of 1.0 and 0.0" in str(error)


@function
def inverse(x):
    size = abs(x)
    return 1.0 / size


@function
def root(x):
    unit = sqrt(x)
    unit += 1.0
    return 2.0 * unit


def nested(a: Volume, out: Volume):
    with computation(PARALLEL), interval(...):
        out = inverse(a) + root(a)  # noqa: F841


@pytest.mark.parametrize(("value", "line"), [(0.0, "return 1.0 / size"), (-1.0, "unit = sqrt(x)")])
def test_a_nan_is_traced_into_a_function_and_a_margin_is_ignored(value, line, monkeypatch):
    monkeypatch.setenv("ITIR_NAN_MARGIN", "1")
    watched, a = stencil("itir", nested, find_nans=True, rebuild=True), np.full((4, 3, 2), value)
    a[1:-1, 1:-1] = 1
    watched(a, np.zeros_like(a), origin=(1, 0, 0))
    a[1, 1, 0] = value
    error, found = failure(watched, a, np.zeros_like(a), origin=(1, 0, 0))
    assert "at I = 0, J = 1, K = 0" in str(error) and found == line


def test_a_nan_is_traced_through_a_sweep():
    source, out = np.ones((2, 1, 3), order="F"), np.zeros((2, 1, 3), order="F")
    source[1, 0, 0] = 0
    _, line = failure(stencil("itir", spread, find_nans=True), source, out)
    assert line == "flux = 1.0 / source"


@gtx.field_operator
def wide(x: Slab) -> Slab:
    return x(Level + 3) - x(Level - 1)


@gtx.field_operator
def outer(x: Slab) -> Slab:
    return x(Level + 1) + wide(x)


@pytest.mark.parametrize(("levels", "shift"), [((1, 7), "x(Level + 3)"), ((0, 3), "x(Level - 1)")])
def test_a_bad_read_points_at_its_shift(levels, shift, each_tier):
    out = gtx.zeros({Cell: 2, Level: levels}, allocator=CPU)
    error, _ = failure(outer.with_backend(CPU), slab(np.ones((2, 8))), out=out)
    span = error.span
    assert LINES[span.line - 1][span.column - 1 :].startswith(shift)
    assert "through `outer` → `wide`" in str(error)


def test_the_code_of_each_variant_can_be_read():
    operator, a = ratio.with_backend(CPU), slab(np.ones((2, 3)))
    for b in (a, gtx.ones({Cell: 2, Level: 3})):
        operator(a, b, out=slab(np.ones((2, 3))))
    first, second = itir.code(operator)
    assert "Field[[Cell, Level], float64]" in first.itir and itir.infer(first.itir)
    assert "@b: float64[Cell, Level contiguous]" in first.lir
    assert "@b: float64[Cell contiguous, Level]" in second.lir
    assert re.search(r"itir_\w*ratio_nest_0_0", first.cpp) and "out" in first.explanation
    [code] = itir.code(stencil("itir", relax))
    assert "log" in code.itir
    with pytest.raises(TypeError, match="one of itir's backends"):
        itir.code(ratio)


def test_the_log_says_what_is_built_and_why(caplog, monkeypatch):
    monkeypatch.setenv("ITIR_TIER", "jit")
    caplog.set_level(logging.INFO, "itir")
    operator, a = damped.with_backend(CPU), slab(np.ones((2, 3)))
    for b in (a, a, gtx.ones({Cell: 2, Level: 3})):
        operator(a, b, out=slab(np.ones((2, 2))))
    reasons = [re.sub(r".*damped: jit, compiled in \S+ ", "", line) for line in caplog.messages]
    assert reasons == ["for a first call", "for arrays that lie otherwise in memory"]


def test_a_profile_counts_calls_and_bytes_and_writes_a_trace(tmp_path, each_tier):
    operator, a = ratio.with_backend(CPU), slab(np.ones((10, 8)))
    out = gtx.zeros({Cell: (2, 7), Level: (3, 6)}, allocator=CPU)
    operator(a, a, out=out)
    with itir.profile(trace=tmp_path / "trace.json") as profile:
        for _ in range(3):
            operator(a, a, out=out)
    operator(a, a, out=out)
    [program] = profile.programs
    [loop] = program.loops
    assert program.tier == itir.code(operator)[0].tier
    assert (program.calls, loop.calls, loop.bytes) == (3, 3, 3 * 3 * 5 * 3 * 8)
    assert 0 < loop.seconds <= program.seconds
    assert re.fullmatch(r"out \(test_inside.py:\d+\)", loop.name) and loop.name in str(profile)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["cat"] for event in events] == ["program", "loop"] * 3


def test_variables_set_options_and_start_a_profile(start_python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = """if True:
        import itir, numpy
        text = "p(a: Field[[K], int64]) { a @ c⟨ K: [0, 2[ ⟩ ← (⇑(λ(a) → ·⟪Kₒ, ·a⟫(a)))(a); }"
        p = itir.infer(text).compile().p
        p(numpy.array([0, 0]))
        p(numpy.array([0, 5]))"""
    output = start_python("-c", script, ITIR_CHECKED=1, ITIR_PROFILE=1, ITIR_LOG=1).communicate()[0]
    assert all(words in output for words in ["E0405", "itir: p: ", "Memory bandwidth"])
    assert len(list(tmp_path.glob("itir-profile-*.json"))) == 1
    assert start_python("-c", script, ITIR_CHECKED=0).wait() == 0
