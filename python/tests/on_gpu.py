"""The cuda backend on CuPy arrays. `test_cuda.py` runs this file on the emulator.

It has a build worker, as GT4Py has by default, and that sees no GPU.
"""

import ctypes
import os
import subprocess
import sys
import types

import cupy
import gt4py.next as gtx
import gt4py.storage
import numpy as np
import pytest
from gt4py.cartesian import config, gtscript
from gt4py.cartesian.gtscript import FORWARD, computation, interval
from gt4py.next import neighbor_sum
from gt4py.next.instrumentation import metrics

import itir
import itir.gt4py
import itir.gt4py.cartesian

Cell = gtx.Dimension("Cell")
K = gtx.Dimension("K", gtx.DimensionKind.VERTICAL)
C2CDim = gtx.Dimension("C2C", gtx.DimensionKind.LOCAL)
C2C = gtx.FieldOffset("C2C", source=Cell, target=(Cell, C2CDim))
Field = gtx.Field[gtx.Dims[Cell, K], gtx.float64]
CUDA = itir.gt4py.cuda

VALUES = np.random.default_rng(1).random((300, 11))
RING = (np.arange(300, dtype=np.int32)[:, None] + np.int32([-7, 1])) % 300


@gtx.scan_operator(axis=K, forward=True, init=0.0)
def running_sum(total: float, x: float) -> float:
    return total + x


@gtx.field_operator(backend=CUDA)
def gather_and_sum(p: Field, scale: float) -> Field:
    return scale * running_sum(neighbor_sum(p(C2C), axis=C2CDim))


def call(p, out, table=RING):
    ring = gtx.as_connectivity([Cell, C2CDim], Cell, table, allocator=CUDA)
    gather_and_sum(p, 2.0, out=out, offset_provider={"C2C": ring})


def field(values):
    return gtx.as_field([Cell, K], values, allocator=CUDA)


@pytest.fixture
def shift(tmp_path):
    path = tmp_path / "shift.itir"
    path.write_text("""shift_up(p: Field[[Cell, K], float64], out: Field[[Cell, K], float64]) {
        out @ c⟨ Cellₕ: [0, 150[, Kᵥ: [0, 10[ ⟩ ← as_fieldop(λ(p) → ·⟪Kₒ, 1ₒ⟫(p))(p);
    }""")
    return itir.load(path, backend="cuda").shift_up


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_fields_stay_on_the_gpu(in_place, dtype):
    p = field(VALUES)
    out = p if in_place else field(np.zeros_like(VALUES))
    call(p, out, RING.astype(dtype))
    assert np.allclose(out.asnumpy(), 2 * VALUES[RING].sum(1).cumsum(1), rtol=1e-14)


def test_a_bad_table_is_refused_before_anything_is_written():
    table, out = RING.copy(), field(np.ones_like(VALUES))
    table[270, 1] = 300
    with pytest.raises(itir.Error, match="neighbour 1 in row 270 of `C2C` is 300"):
        call(field(VALUES), out, table)
    assert (out.asnumpy() == 1).all()


def test_metrics_record_a_sample(monkeypatch):
    monkeypatch.setattr(gtx.config, "COLLECT_METRICS_LEVEL", metrics.PERFORMANCE)
    call(field(VALUES), field(VALUES))
    sources = metrics.sources.values()
    assert any(source.metrics[metrics.COMPUTE_METRIC].samples for source in sources)
    metrics.sources.clear()


@pytest.mark.parametrize("rows", [slice(150), slice(None, None, -2)])
def test_work_goes_into_the_current_stream(shift, rows):
    with cupy.cuda.Stream(non_blocking=True):
        p, out = cupy.asarray(VALUES)[rows], cupy.asarray(np.zeros((150, 10)))
        shift(p, out)
        assert (out.get() == VALUES[rows, 1:]).all()


def test_arrays_elsewhere_are_refused(shift):
    p = cupy.asarray(VALUES)
    with pytest.raises(itir.Error, match=r"`out`.* is on the host"):
        shift(p, VALUES)

    def posing(**changes):
        interface = cupy.asarray(VALUES).__cuda_array_interface__ | changes
        return types.SimpleNamespace(__cuda_array_interface__=interface)

    with pytest.raises(itir.Error, match=r"`out`.* another stream"):
        shift(p, posing(stream=2))
    with pytest.raises(itir.Error, match="`out` is read-only"):
        shift(p, posing(data=(4096, True)))
    with pytest.raises(itir.Error, match="`out` is not in the memory of the current GPU"):
        shift(p, posing(data=(4096, False)))


counted = pytest.mark.skipif(not hasattr(cupy, "counts"), reason="only the emulator counts")


def costs(call):
    """The launches and the waits of a call, the bytes that threads touch, and those copied."""
    cupy.cuda.get_current_stream().synchronize()
    before = cupy.counts()
    call()
    launches, waits, _, copied = cupy.counts() - before
    cupy.cuda.get_current_stream().synchronize()
    return launches, waits, (cupy.counts() - before)[2], copied


@counted
@pytest.mark.parametrize("unused", [0, 300], ids=["proven by ranges", "proven row by row"])
def test_a_later_call_neither_waits_nor_looks_at_its_tables(unused):
    table = RING.copy()
    table[100:200] = unused
    rings = [gtx.as_connectivity([Cell, C2CDim], Cell, it, allocator=CUDA) for it in (table, table)]
    p, out = field(VALUES), field(VALUES)

    def call(ring):
        return costs(lambda: there_and_back(p, out, offset_provider={"C2C": ring}))

    assert call(rings[0])[1] > 0
    assert np.delete(call(rings[0]), 2).tolist() == [1, 0, 0]
    assert call(rings[1])[1] > 0
    assert call(rings[0])[1] == 0


@gtx.field_operator
def two_steps(p: Field) -> Field:
    return p(C2C[1])(C2C[0])


@gtx.program(backend=CUDA)
def there_and_back(p: Field, out: Field):
    two_steps(p, out=out, domain={Cell: (0, 8), K: (0, 11)})


@counted
def test_a_scan_stores_only_its_output():
    ring = {"C2C": gtx.as_connectivity([Cell, C2CDim], Cell, RING, allocator=CUDA)}
    p, out = field(VALUES), field(VALUES)
    gather_and_sum(p, 2.0, out=out, offset_provider=ring)
    found = costs(lambda: gather_and_sum(p, 2.0, out=out, offset_provider=ring))
    assert found == (1, 0, RING.nbytes + 3 * VALUES.nbytes, 0)


def as_field(table):
    return gtx.common._field(table, domain=gtx.domain({Cell: 3, C2CDim: 1}))


def as_new_connectivity(table):
    return gtx.common._connectivity(table, Cell, domain=gtx.domain({Cell: 3, C2CDim: 1}))


@pytest.mark.parametrize("wrap", [cupy.asarray, as_field, as_new_connectivity])
def test_other_tables_may_change_between_calls(tmp_path, wrap):
    (tmp_path / "p.itir").write_text("""connectivity Next: Cell -> Cell [C2C: 1];
    follow(p: Field[[Cell], float64], out: Field[[Cell], float64]) {
        out @ u⟨ Cellₕ: [0, 3[ ⟩ ← as_fieldop(λ(p) → ·⟪Nextₒ, 0ₒ⟫(p))(p);
    }""")
    follow = itir.load(tmp_path / "p.itir", backend="cuda").follow
    p, out, table = cupy.zeros(3), cupy.zeros(3), cupy.zeros((3, 1), np.int32)
    first = wrap(table)
    follow(p, out, Next=first)
    table[1] = 3
    with pytest.raises(itir.Error, match="E0404"):
        follow(p, out, Next=wrap(table) if wrap is as_new_connectivity else first)


def test_more_operands_than_a_launch_takes(tmp_path):
    names = [f"a{number}" for number in range(300)]
    parameters = ", ".join(f"{name}: Field[[I, K], float64]" for name in [*names, "out"])
    all_of = ", ".join(names)
    (tmp_path / "p.itir").write_text(f"""total({parameters}) {{
        out @ c⟨ Iₕ: [0, 2[, Kᵥ: [0, 2[ ⟩ ← (⇑(λ({all_of}) → ·{" + ·".join(names)}))({all_of});
    }}""")
    terms, out = cupy.asarray(np.arange(1200.0).reshape(300, 2, 2)), cupy.zeros((2, 2))
    itir.load(tmp_path / "p.itir", backend="cuda").total(*(terms[n] for n in range(300)), out)
    assert (out.get() == terms.get().sum(0)).all()


def test_the_stencil_language(tmp_path):
    source = "@stencil\ndef slope(a: Field[float64]):\n    return a - a[I - 1]\n"
    (tmp_path / "s.py").write_text(source)
    slope, values = itir.load(tmp_path / "s.py", backend="cuda").slope, VALUES.reshape(30, 10, 11)
    result = slope(itir.Field(cupy.asarray(values), (-1, 0, 0)))
    assert (result.get() == np.diff(values, axis=0)).all()


def scatter(a: gtscript.Field[np.float64], far: gtscript.Field[np.int32]):
    with computation(FORWARD), interval(0, -2):
        a[0, 0, far] = a[0, 0, far] + 0.5 * a


def test_gtscript_stores_at_computed_levels(tmp_path, monkeypatch):
    monkeypatch.setitem(config.cache_settings, "root_path", str(tmp_path))
    values = VALUES.reshape(30, 10, 11)
    results = []
    for backend in ("itir", "itir:cuda"):
        a = gt4py.storage.from_array(values, backend=backend)
        far = gt4py.storage.from_array(3 * values, np.int32, backend=backend)
        gtscript.stencil(backend, scatter)(a, far)
        results.append(cupy.asnumpy(a))
    assert isinstance(a, cupy.ndarray)
    assert a.strides[0] == 8
    assert (results[0] == results[1]).all()
    assert (results[0] != values).any()
    with pytest.raises(itir.Error, match="`a` is on the host"):
        gtscript.stencil("itir:cuda", scatter)(values.copy(), far)


def test_an_emitted_file(tmp_path):
    (tmp_path / "p.itir").write_text("""connectivity Next: Cell -> Cell [1];
    follow(p: Field[[Cell], float64]) {
        p @ u⟨ Cellₕ: [0, 3[ ⟩ ← as_fieldop(λ(p) → ·⟪Nextₒ, 0ₒ⟫(p))(p);
    }""")
    emit = "from itir._commands import itir; raise SystemExit(itir())"
    arguments = ["compile", "p.itir", "--emit", "cuda", "-o", "p.cu"]
    subprocess.run([sys.executable, "-c", emit, *arguments], cwd=tmp_path, check=True)
    build = ["-std=c++17", "-arch=sm_90", "-shared", "-Xcompiler=-fPIC", "p.cu", "-o", "p.so"]
    subprocess.run([os.environ.get("NVCC", "nvcc"), *build], cwd=tmp_path, check=True)
    p, table = cupy.asarray([1.0, 2.0, 3.0]), cupy.asarray(np.int32([[2], [0], [1]]))
    axes = np.int64([0, 3, 1, 0, 1, 1])
    firsts = [array.__cuda_array_interface__["data"][0] for array in (p, table)]
    given = np.int64([[first, axes.ctypes.data] for first in firsts])
    entry = ctypes.CDLL(str(tmp_path / "p.so")).itir_follow_cuda
    assert entry(given.ctypes, None, ctypes.c_size_t(0), None) == 0
    assert p.get().tolist() == [3, 1, 2]
