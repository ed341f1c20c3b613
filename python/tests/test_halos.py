import subprocess
import sys
from pathlib import Path

import pytest

import itir

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_halos_add_up_through_stencils():
    halos = itir.load(EXAMPLES / "mpi" / "transport.itir").step.halos()
    offsets = {name: [tuple(halos[name][axis][:2]) for axis in "IJK"] for name in halos}
    assert offsets == {"tracer": [(-2, 2), (-2, 2), (0, 0)], "wind": [(-1, 0), (0, 0), (0, 0)]}


def test_halos_count_neighbour_tables():
    halos = itir.load(EXAMPLES / "divergence.itir").divergence.halos()
    assert halos["density"]["Vertex"] == itir.Halo(low=0, high=0, hops=2, dynamic=False)
    assert (halos["velocity"]["Edge"].hops, halos["area"]["Vertex"].hops) == (1, 0)
    assert "out" not in halos


def test_four_ranks_equal_one(monkeypatch):
    mpiexec = Path(sys.executable).with_name("mpiexec")
    if not mpiexec.exists():
        pytest.skip("needs the packages mpich and mpi4py")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    command = [mpiexec, "-n", "4", sys.executable, EXAMPLES / "mpi" / "transport.py"]
    output = subprocess.check_output(command, text=True, timeout=300)
    assert "4 ranks and one rank agree bit for bit" in output
