"""`python -m itir check`, on modules as modellers write them."""

import pathlib
import re
import subprocess
import sys
import textwrap

import pytest

GRID = """
import gt4py.next as gtx

print("this module is noisy")
K = gtx.Dimension("K", gtx.DimensionKind.VERTICAL)
Cell, Edge = gtx.Dimension("Cell"), gtx.Dimension("Edge")
Slot = gtx.Dimension("C2E", gtx.DimensionKind.LOCAL)
C2E = gtx.FieldOffset("C2E", source=Edge, target=(Cell, Slot))
Cells, Edges = gtx.Field[gtx.Dims[Cell], float], gtx.Field[gtx.Dims[Edge], float]
Weights = gtx.Field[gtx.Dims[Cell, Slot], float]
"""
AVERAGE = """
import gt4py.next as gtx
from gt4py.next import neighbor_sum

from .grid import *

@gtx.field_operator
def _average(e: Edges, w: Weights) -> Cells:
    return neighbor_sum(e(C2E) * w, axis=Slot)

@gtx.program
def average(a: Edges, w: Weights, out: Cells):
    _average(a, w, out=out)

@gtx.scan_operator(axis=K, forward=True, init=0.0)
def running(total: float, out: float) -> float:
    return total + out
"""
STENCILS = """
import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import FORWARD, PARALLEL, Field, computation, interval

@gtscript.stencil(backend="gt:gpu", externals={"N": 2}, dtypes={"real": np.float32})
def scaled(x: Field["real"], y: Field["real"]):
    from __externals__ import N
    with computation(PARALLEL), interval(...):
        y = x[1, 0, 0] * N

@gtscript.stencil(backend="numpy")
def misspelt(x: Field[float], y: Field[float]):
    with computation(PARALLEL), interval(...):
        y = x + 1
        y = zz

@gtscript.lazy_stencil(backend="numpy")
def lazy(x: Field[float]):
    with computation(PARALLEL), interval(...):
        x = 1

def plain(x: Field[float]):
    from __externals__ import M
    with computation(PARALLEL), interval(...):
        x = M
"""


@pytest.fixture
def check(tmp_path):
    """Checks these targets in a folder with these files. Gives the status and both outputs."""

    def run(files, *arguments):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        command = [sys.executable, "-m", "itir", "check", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        return done.returncode, done.stdout, done.stderr

    return run


def heads(report):
    return [line.partition(" :: ")[0] for line in report.splitlines()]


def test_a_package_by_name_and_by_path(check):
    files = {"model/__init__.py": "", "model/grid.py": GRID, "model/average.py": AVERAGE}
    files["model/setup.py"] = "raise SystemExit('this must not run')"
    status, report, remarks = check(files, "model/", "model.average", "--all-nodes")
    assert status == 0, remarks
    assert remarks.endswith("1 module, 3 definitions, 0 errors, 0 warnings\n")
    assert "noisy" not in report
    for line in [
        "11: average :: program(a: Field[[Edge], float64], w: Field[[Cell, C2E], float64], out: ",
        "8:25:   e(C2E) :: Field[[Cell, C2E], float64]\n",
        "15: running :: program(out: Field[[K], float64], out_: Field[[K], float64])\n",
    ]:
        assert f"model/average.py:{line}" in report


def test_errors_are_at_their_lines_and_hide_no_other_module(check):
    inline = AVERAGE.replace("from .grid", "from grid")
    files = {
        "a/grid.py": GRID,
        "a/ill-typed.py": inline.replace("* w,", "* w + 1,"),
        "b/grid.py": GRID.replace('"Cell"', '"Zone"'),
        "b/types.py": inline,
        "c/lacking.py": "import no_such_package\n@gtx.program\ndef f(): ...",
        "c/unfinished.py": "@gtx.program\ndef f(:",
    }
    status, report, remarks = check(files, "a", "b", "c")
    assert status == 1
    assert heads(report) == [
        f"b/types.py:{n}" for n in ("7: _average", "11: average", "15: running")
    ]
    assert "Zone" in report
    found = re.findall(r"error\[(\w+)].*\n.*--> .*/(.*:\d+):", remarks)
    assert found == [
        ("E0122", "ill-typed.py:8"),
        ("E0122", "lacking.py:1"),
        ("E0600", "unfinished.py:2"),
    ]
    assert check({}, "absent.module")[0] == 2


def test_stencils_are_checked_one_by_one_and_never_built(check, tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", "false")
    monkeypatch.delenv("GT_CACHE_ROOT", raising=False)
    status, report, remarks = check({"fv.py": STENCILS}, "fv.py")
    assert (status, heads(report)) == (1, ["fv.py:6: scaled", "fv.py:18: lazy"])
    assert "x: Field[[I, J, K], float32]" in report
    assert "fv.py:15:13" in remarks and "'zz'" in remarks and "--external M=VALUE" in remarks

    status, report, _ = check({"fv.py": STENCILS.replace("zz", "x")}, "fv", "--external", "M=1.5")
    assert (status, len(heads(report))) == (0, 4)
    assert not list(tmp_path.glob(".gt_cache*/**/*.py"))


def test_definitions_that_cannot_stand_alone_are_skipped(check):
    source = STENCILS.partition("@gtscript")[0] + textwrap.dedent("""
        def typed(x: Field["real"]):
            with computation(PARALLEL), interval(...):
                x = 1

        def calling(x: Field[float]):
            from __externals__ import flux
            with computation(PARALLEL), interval(...):
                x = flux(x)
    """)
    status, _, remarks = check({"fv.py": source}, "fv.py")
    assert (status, re.findall(r"warning\[(\w+)]", remarks)) == (0, ["W0120", "W0120"])
    assert "dtype 'real'" in remarks and "`flux` is a function" in remarks


def test_gtscript_gets_the_warnings_of_routines(check):
    source = STENCILS.partition("@gtscript")[0] + textwrap.dedent("""
        def ahead(x: Field[float], y: Field[float]):
            with computation(FORWARD), interval(0, -1):
                t = x
                y = t[0, 0, 1]

        def idle(x: Field[float]):
            with computation(PARALLEL), interval(...):
                t = x
    """)
    status, _, remarks = check({"fv.py": source}, "fv.py")
    assert (status, re.findall(r"warning\[(\w+)]", remarks)) == (0, ["W0603", "W0602"]), remarks
    assert "←" not in remarks and "`return" not in remarks


def test_operators_get_no_warnings_that_only_their_itir_deserves(check):
    source = GRID + textwrap.dedent("""
        from gt4py.next import neighbor_sum

        @gtx.field_operator
        def total(w: Weights, flux_out: Cells) -> Cells:
            return neighbor_sum(w, axis=Slot)
    """)
    _, report, remarks = check({"model.py": source}, "model.py")
    assert "total :: " in report and remarks.endswith(" 0 errors, 0 warnings\n"), remarks


def test_the_manual_shows_what_is_printed(check):
    page = (pathlib.Path(__file__).parents[2] / "docs" / "gt4py.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    shown = re.search(r"\$ python -m itir check slope.py\n(.*?)```", page, re.DOTALL)[1]
    _, report, remarks = check({"slope.py": example}, "slope.py")
    # The packages that GT4Py imports may print warnings before the summary.
    assert [*report.splitlines(), remarks.splitlines()[-1]] == shown.splitlines()


def test_stencil_modules_of_icon4py(check):
    pytest.importorskip("icon4py")
    status, report, remarks = check({}, "icon4py.model.atmosphere.diffusion.stencils")
    assert status == 0 and remarks.endswith(" 0 errors, 0 warnings\n"), remarks
    assert ": apply_diffusion_to_vn :: program(" in report
