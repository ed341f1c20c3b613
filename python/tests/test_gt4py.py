"""The backends as a user of GT4Py meets them."""

import dataclasses
import inspect
import pathlib
from typing import NamedTuple

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import config, int32, neighbor_sum
from gt4py.next.experimental import concat_where
from gt4py.next.instrumentation import metrics
from gt4py.next.iterator import builtins, ir, runtime
from gt4py.next.iterator.ir_utils import ir_makers
from gt4py.next.type_system import type_translation

import generated_operators
import itir.gt4py
from itir.gt4py._transcribe import transcribe

Cell, Edge = gtx.Dimension("Cell"), gtx.Dimension("Edge")
Level = gtx.Dimension("Level", gtx.DimensionKind.VERTICAL)
E2CDim = gtx.Dimension("E2C", gtx.DimensionKind.LOCAL)
C2EDim = gtx.Dimension("C2E", gtx.DimensionKind.LOCAL)
E2C = gtx.FieldOffset("E2C", source=Cell, target=(Edge, E2CDim))
Cells = gtx.Field[gtx.Dims[Cell], float]
Edges = gtx.Field[gtx.Dims[Edge], float]
Column = gtx.Field[gtx.Dims[Level], float]

PROVIDER = {
    "C2E": gtx.as_connectivity([Cell, C2EDim], Edge, np.zeros((3, 3), np.int32)),
    "E2C": gtx.as_connectivity([Edge, E2CDim], Cell, np.array([[0, 1], [2, -1]], np.int32)),
}


@pytest.fixture
def backend(backend_name):
    return getattr(itir.gt4py, backend_name)


def column(values, start=0):
    return gtx.as_field({Level: (start, start + len(values))}, np.array(values, float))


@gtx.field_operator
def slope(q: Column, scale: float) -> Column:
    return scale * (q(Level + 1) - q)


@gtx.program
def slopes(q: Column, scale: float, out: Column, start: int32, stop: int32):
    slope(q, scale, out=out, domain={Level: (start, stop)})


@gtx.scan_operator(axis=Level, forward=False, init=0.0)
def from_below(total: float, q: float) -> float:
    return total + q


class Wind(NamedTuple):
    u: Column
    v: Column


@gtx.field_operator
def turn(wind: Wind) -> Wind:
    return Wind(u=concat_where(Level < 1, 0.0, from_below(wind.v)), v=-wind.u)


@gtx.program
def turned(wind: Wind, out: Wind):
    turn(wind, out=out)


@gtx.field_operator
def weighted(q: Cells, weights: gtx.Field[gtx.Dims[Edge, E2CDim], float]) -> Edges:
    return neighbor_sum(q(E2C) * weights, axis=E2CDim)


@gtx.field_operator
def second(q: Cells) -> Edges:
    return q(E2C[1])


@gtx.program
def seconds(q: Cells, out: Edges):
    second(q, out=out)


def test_run_time_bounds_and_negative_origins(backend):
    out = column([9, 9, 9], -1)
    slopes.with_backend(backend)(column([0, 1, 4, 9], -2), 2.0, out, -1, 1)
    assert out.ndarray.tolist() == [6, 10, 9]


def test_static_arguments_and_domains(backend):
    program = slopes.with_backend(backend).with_compilation_options(
        static_params=("start", "stop"), static_domains=True
    )
    out = column([9, 9])
    program(column([1, 2, 4]), 1.0, out, 1, 2)
    assert out.ndarray.tolist() == [9, 2]


def test_named_collections_and_a_scan_in_place(backend):
    wind = Wind(column([1, 2, 3]), column([4, 5, 6]))
    turned.with_backend(backend)(wind, wind)
    assert [field.ndarray.tolist() for field in wind] == [[0, 11, 6], [-1, -2, -3]]


def test_a_direct_call_on_a_mesh_with_a_missing_neighbour(backend):
    q = gtx.as_field([Cell], np.array([1.0, 2.0, 4.0]), allocator=backend)
    weights = gtx.as_field([Edge, E2CDim], np.array([[1.0, 10.0], [3.0, np.nan]]))
    out = gtx.zeros({Edge: 2}, allocator=backend)
    weighted.with_backend(backend)(q, weights, out=out, offset_provider=PROVIDER)
    assert out.ndarray.tolist() == [21, 12]


def test_a_scalar_stands_for_a_field_without_dimensions(backend):
    @gtx.field_operator
    def scaled(q: Column, factor: gtx.Field[gtx.Dims[()], float]) -> Column:
        return q * factor

    @gtx.program(backend=backend)
    def program(q: Column, factor: gtx.Field[gtx.Dims[()], float]):
        scaled(q, factor, out=q)

    q = column([1, 2])
    program(q, 3.0)
    program(q, gtx.as_field([], np.array(5.0)))
    assert q.ndarray.tolist() == [15, 30]


def test_a_fencil_with_lift(backend):
    up = gtx.common.CartesianConnectivity(Level)

    @runtime.fundef
    def step(q):
        return builtins.deref(builtins.shift(up, 1)(q)) - builtins.deref(q)

    @runtime.fundef
    def twice(q):
        return step(builtins.lift(step)(q))

    out = column([0, 0])
    twice[{Level: range(2)}](column([1, 2, 4, 8]), out=out, offset_provider={}, backend=backend)
    assert out.ndarray.tolist() == [1, 2]


def test_only_checked_mode_reports_a_read_at_a_missing_neighbour(backend_name):
    def run(checked):
        backend = itir.gt4py.make_backend(backend=backend_name, checked=checked)
        q, out = gtx.as_field([Cell], np.ones(3)), gtx.full({Edge: 2}, 9.0)
        seconds.with_backend(backend)(q, out, offset_provider=PROVIDER)
        return out.ndarray.tolist()

    assert run(checked=False) == [1, 0]
    with pytest.raises(itir.Error, match=r"E0405.*`q` is read at"):
        run(checked=True)


@pytest.mark.parametrize("temporaries", ["none", "all", ["slope"]])
def test_temporary_policies(temporaries):
    @gtx.field_operator(backend=itir.gt4py.make_backend(temporaries=temporaries, strict_fp=True))
    def curvature(q: Column) -> Column:
        return slope(slope(q, 1.0), 2.0)

    out = column([0, 0])
    curvature(column([1, 2, 4, 8]), out=out)
    assert out.ndarray.tolist() == [2, 4]


def test_a_short_input_is_refused_before_anything_is_written(backend):
    out = column([9, 9])
    with pytest.raises(itir.Error, match=r"(?s)E0403.*`q`.*test_gt4py\.py:"):
        slopes.with_backend(backend)(column([1, 2]), 1.0, out, 0, 2)
    assert out.ndarray.tolist() == [9, 9]


def test_an_error_points_at_the_python_line():
    with pytest.raises(itir.Error) as caught:
        seconds.with_backend(itir.gt4py.interpreter)(gtx.zeros({Cell: 3}), gtx.zeros({Edge: 2}))
    line = inspect.getsourcelines(second.definition_stage.definition)[1] + 2
    assert f"test_gt4py.py:{line}:5" in str(caught.value)
    assert "return q(E2C[1])" in str(caught.value)
    assert "E2C" in str(caught.value).splitlines()[0]


@gtx.field_operator
def sparse_second(q: Cells, weights: gtx.Field[gtx.Dims[Edge, E2CDim], float]) -> Edges:
    return q(E2C[1]) * weights[E2CDim(1)]


@gtx.field_operator
def sparse_sum(q: Cells, weights: gtx.Field[gtx.Dims[Edge, E2CDim], float]) -> Edges:
    return neighbor_sum(weights, axis=E2CDim)


@pytest.mark.parametrize("operator", [sparse_second, sparse_sum, weighted])
def test_a_table_that_is_left_out_is_refused(backend, operator):
    q, weights = gtx.zeros({Cell: 3}), gtx.zeros({Edge: 2, E2CDim: 2})
    with pytest.raises(itir.Error, match=r"E0218.*`E2C`"):
        operator.with_backend(backend)(q, weights, out=gtx.zeros({Edge: 2}), offset_provider={})


@pytest.mark.parametrize("seed", range(8))
def test_generated_programs_agree_with_the_embedded_backend(seed, tmp_path):
    assert generated_operators.compare(seed, tmp_path, interpret=seed >= 3) == "agreed"


def test_dimensions_are_checked_where_gt4py_does_not():
    """Under `python -O`, GT4Py hands any arguments to a loaded program."""
    loaded = []

    def executor(compilable):
        loaded.append(itir.gt4py.interpreter.executor(compilable))
        return loaded[0]

    spy = dataclasses.replace(itir.gt4py.interpreter, executor=executor)
    slopes.with_backend(spy).compile(offset_provider={})
    with pytest.raises(itir.Error, match=r"`q` must be .* \[Level\], but is a field over \[Cell\]"):
        loaded[0].load()(gtx.zeros({Cell: 3}), 1.0, column([0]), 0, 1, offset_provider={})


def test_metrics_get_a_compute_sample(backend, monkeypatch):
    monkeypatch.setattr(config, "COLLECT_METRICS_LEVEL", metrics.PERFORMANCE)
    program = slopes.with_backend(backend)
    program(column([1, 2]), 1.0, column([0]), 0, 1)
    [source] = [s for s in metrics.sources.values() if s.metadata.get("backend") == backend.name]
    assert len(source.metrics[metrics.COMPUTE_METRIC].samples) == 1


AHEAD = """
import os, pathlib, gt4py.next as gtx, itir.gt4py
from test_gt4py import column, slopes
entries = lambda: len(list(pathlib.Path(os.environ["ITIR_CACHE_DIR"]).glob("*/*")))
program = slopes.with_backend(itir.gt4py.cpu).compile(offset_provider={}, stop=[1, 2])
gtx.wait_for_compilation()
built, out = entries(), column([0, 0])
program(column([1, 2, 4]), 1.0, out, 0, 2, enable_jit=False)
print(built, entries(), *out.ndarray)
"""


@pytest.mark.parametrize(("mode", "tier"), [("thread", "auto"), ("process", "cpp")])
def test_compiling_ahead_in_a_pool(start_python, tmp_path, monkeypatch, mode, tier):
    monkeypatch.chdir(pathlib.Path(__file__).parent)
    pool = {"GT4PY_BUILD_JOBS": 2, "GT4PY_BUILD_JOBS_MODE": mode, "ITIR_TIER": tier}
    process = start_python("-W", "ignore:Python is", "-c", AHEAD, ITIR_CACHE_DIR=tmp_path, **pool)
    assert process.communicate()[0] == "2 2 1.0 2.0\n"


def test_text_declares_only_what_is_used_and_runs(tmp_path):
    text = itir.gt4py.to_text(seconds, PROVIDER)
    assert "connectivity E2C: Edge -> Cell [2, skip];" in text
    assert "C2E" not in text
    path = tmp_path / "turned.itir"
    path.write_text(itir.gt4py.to_text(turned), encoding="utf-8")
    out = (np.zeros(2), np.zeros(2))
    itir.load(path, backend="interpreter").turned((np.ones(2), np.ones(2)), out)
    assert [array.tolist() for array in out] == [[0, 1], [-1, -1]]


def test_operators_as_text_run(tmp_path):
    path = tmp_path / "operators.itir"

    def program(operator, provider=None):
        path.write_text(itir.gt4py.to_text(operator, provider), encoding="utf-8")
        return getattr(itir.load(path, backend="interpreter"), operator.__name__)

    q, out = np.array([1.0, 2.0, 4.0]), np.zeros((3, 3))
    program(from_below)(q, out=out[0])
    program(turn)((q, q), (out[1], out[2]))
    assert out.tolist() == [[7, 6, 4], [0, 6, 4], [-1, -2, -4]]

    arguments, table = (q, np.ones((1, 2)), out[0, :1]), np.array([[0, 2]], np.int32)
    program(weighted, PROVIDER)(*arguments, E2C=table)
    assert out[0, 0] == 5
    without_provider = program(weighted)
    assert "connectivity E2C: Edge -> Cell [_];" in path.read_text(encoding="utf-8")
    with pytest.raises(itir.Error, match=r"E0218.*`E2C` needs its number of neighbours"):
        without_provider(*arguments, E2C=table)


def test_nesting_beyond_pythons_recursion_limit():
    """GT4Py could not validate such a program, so the deep part goes in afterwards."""
    program = ir.Program(id="deep", function_definitions=[], params=[], declarations=[], body=[])
    value = ir_makers.literal_from_value(0.0)
    for _ in range(10_000):
        value = ir.FunCall(
            fun=ir.SymRef(id="plus"), args=[value, ir_makers.literal("1", "float64")]
        )
    program.params.append(ir.Sym(id="out"))
    program.body.append(
        ir.SetAt(
            expr=value, domain=ir_makers.call("cartesian_domain")(), target=ir.SymRef(id="out")
        )
    )
    out = gtx.as_field([], np.array(0.0))
    module = transcribe(program, [type_translation.from_value(out)], {}, None)
    module.kernel(None, itir._native.Options("interpreter", False, False, "auto", False), {}).call(
        (out,), {}
    )
    assert out.ndarray == 10_000
