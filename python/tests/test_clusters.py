"""What a whole model asks of a backend: to be selected, and to build each kernel once."""

import dataclasses
import importlib.util
import pathlib
import subprocess
import sys

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import int32, neighbor_sum
from gt4py.next.custom_layout_allocators import StandardCPUFieldBufferAllocator
from gt4py.next.experimental import concat_where

import itir.gt4py

Cell = gtx.Dimension("Cell")
Level = gtx.Dimension("Level", gtx.DimensionKind.VERTICAL)
Side = gtx.Dimension("Around", gtx.DimensionKind.LOCAL)
Around = gtx.FieldOffset("Around", source=Cell, target=(Cell, Side))
Slab = gtx.Field[gtx.Dims[Cell, Level], float]
CPU = itir.gt4py.cpu


@gtx.field_operator
def nudged(a: Slab, area: float, order: float, rim: int32, top: int32) -> Slab:
    return concat_where((Cell >= rim) & (Level >= top), area * a**order, a)


@gtx.program
def nudge(
    a: Slab, b: Slab, area: float, order: float, rim: int32, top: int32, cells: int32, spare: int32
):
    nudged(a, area, order, rim, top, out=b, domain={Cell: (0, cells), Level: (0, 4)})


def test_static_arguments_of_the_mesh_are_not_compiled_in():
    def compiled(cells, order=2.0, top=1):
        values = {
            "area": cells / 4,
            "order": order,
            "rim": cells // 2,
            "top": top,
            "cells": cells,
            "spare": cells,
        }
        program = nudge.with_backend(CPU).compile(
            offset_provider={}, **{k: [v] for k, v in values.items()}
        )
        a, b = (gtx.full({Cell: cells, Level: 4}, 3.0, allocator=CPU) for _ in "ab")
        program(a, b, **values)
        wanted = np.full((cells, 4), 3.0)
        wanted[cells // 2 :, top:] = cells / 4 * 3**order
        assert (b.ndarray == wanted).all()
        return itir.code(program)[0].cpp

    assert compiled(6) == compiled(11)
    assert "own_pow" not in compiled(6)
    assert len({compiled(6), compiled(6, top=2), compiled(6, order=3.0)}) == 3


@gtx.field_operator
def gathered(a: Slab, b: Slab) -> Slab:
    return neighbor_sum(a(Around), axis=Side) + b


@pytest.mark.parametrize("allocator", [CPU.allocator, StandardCPUFieldBufferAllocator()])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_calls_run_what_was_compiled_ahead(allocator, dtype, monkeypatch):
    monkeypatch.setenv("ITIR_TIER", "cpp" if dtype is np.int64 else "jit")
    backend = dataclasses.replace(CPU, allocator=allocator)
    table = gtx.as_connectivity([Cell, Side], Cell, np.ones((5, 2), dtype), allocator=backend)
    ahead = gathered.with_backend(backend).compile(offset_provider={"Around": table})
    a, b, out = (gtx.ones({Cell: 5, Level: 3}, allocator=backend) for _ in range(3))
    for result in (out, b, gtx.ones({Cell: 5, Level: (2, 3)}, allocator=backend)):
        wanted = b.ndarray[0, 0] + 2
        ahead(a, b, out=result, offset_provider={"Around": table})
        assert (result.ndarray == wanted).all()
    assert len(itir.code(ahead)) == 1
    # An output that is read at other points does need other code.
    ahead(a, b, out=a, offset_provider={"Around": table})
    assert (a.ndarray == 5).all() and len(itir.code(ahead)) == 2


def test_backends_and_allocators_have_what_gt4pys_have():
    assert itir.gt4py.make_backend(device=gtx.DeviceType.CUDA).name == "itir_cuda"
    assert CPU.allocator.device_type == gtx.DeviceType.CPU
    with pytest.raises(ValueError, match="does not run on"):
        itir.gt4py.make_backend(backend="cuda", device=gtx.DeviceType.CPU)
    index = [gtx.common.NamedIndex(Cell, 4), gtx.common.NamedIndex(Level, 1)]
    field = gtx.zeros({Cell: (1, 9), Level: 11}, allocator=CPU, aligned_index=index)
    assert field.ndarray[3:, 1:].ctypes.data % 64 == 0
    with pytest.raises(ValueError, match="outside"):
        gtx.zeros({Cell: 4, Level: 11}, allocator=CPU, aligned_index=index)


STENCIL = """import os, pathlib, warnings
import itir.gt4py.cartesian, numpy
from gt4py.cartesian.gtscript import *
warnings.simplefilter("error", RuntimeWarning)
def count(a: Field[numpy.float64]):
    with computation(PARALLEL), interval(...):
        while a > 0.0:
            a = a + 1.0
def report(**options):
    try:
        built = stencil("itir", count, while_limit=3, oir_pipeline=None, **options)
        built(numpy.ones((2, 2, 2), order="F"))
    except (itir.Error, ValueError) as error:
        print(error.span.line if isinstance(error, itir.Error) else "not cached")
"""


def test_gt4pys_cache_hides_nothing(start_python, tmp_path):
    def run(steps, blank_lines=0, **variables):
        (tmp_path / "model.py").write_text("\n" * blank_lines + STENCIL + steps)
        places = {"GT_CACHE_ROOT": tmp_path, "ITIR_CACHE_DIR": tmp_path / "itir"}
        return (
            start_python(tmp_path / "model.py", **places | variables)
            .communicate()[0]
            .split("\n")[:-1]
        )

    empty = "[info.write_bytes(b'') for info in pathlib.Path(__file__).parent.rglob('*.cacheinfo')]"
    forced = "os.environ['ITIR_TIER'] = 'cpp'; report(raise_if_not_cached=True)"
    assert run(f"report(); {empty}; report(); {forced}", ITIR_TIER="jit") == [
        "7",
        "7",
        "not cached",
    ]
    assert run("report()", blank_lines=20, ITIR_TIER="jit", PATH="") == ["27"]


def test_the_wheel_has_the_commands():
    folder, example = pathlib.Path(sys.executable).parent, "examples/diffusion.itir"
    assert subprocess.run([folder / "itir-check", example]).returncode == 0
    assert subprocess.run([folder / "itir", "explain", "absent.itir"]).returncode == 2


@pytest.mark.skipif(not importlib.util.find_spec("icon4py"), reason="ICON4Py is not installed")
def test_icon4py_finds_us_by_name():
    from icon4py.model.common import model_backends, model_options

    importlib.import_module("itir.icon4py")
    backend = model_options.customize_backend(None, model_backends.BACKENDS["itir_cpu"])
    assert backend is CPU and model_backends.is_cpu_backend(backend)
