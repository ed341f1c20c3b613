"""The cuda backend on CuPy arrays. `test_cuda.py` runs this file on the emulator."""

import types

import cupy
import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import neighbor_sum
from gt4py.next.instrumentation import metrics

import itir
import itir.gt4py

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
