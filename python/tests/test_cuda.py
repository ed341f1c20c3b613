"""The cuda backend without a GPU: on the emulator, with nvcc alone, and with neither."""

import importlib.util
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EMULATOR = ROOT / "tests" / "cuda"
PREPARE = f"""
import itir
itir.load({str(ROOT / "examples" / "diffusion.itir")!r}, backend="cuda").diffusion._kernel.prepare()
"""


@pytest.fixture
def emulate(start_python):
    def run(*arguments):
        path = os.pathsep.join([str(EMULATOR), os.environ.get("PYTHONPATH", "")])
        process = start_python(*arguments, NVCC=EMULATOR / "nvcc", PYTHONPATH=path)
        output = process.communicate()[0]
        assert process.returncode == 0, output
        return output

    return run


def test_cupy_arrays(emulate):
    assert "9 passed" in emulate("-m", "pytest", "-q", Path(__file__).with_name("on_gpu.py"))


@pytest.mark.skipif(not importlib.util.find_spec("icon4py"), reason="needs ICON4Py")
def test_icon_programs(emulate):
    names = ["apply_diffusion_to_theta_and_exner", "solve_tridiagonal_matrix_for_w_forward_sweep"]
    assert "2 agree" in emulate("-O", ROOT / "conformance" / "icon_cuda.py", "--only", *names)


def test_without_nvcc(start_python):
    output = start_python("-c", PREPARE, NVCC="", PATH="").communicate()[0]
    assert "error[E0505]: the cuda backend needs nvcc" in output


def test_without_a_gpu(start_python):
    process = start_python("-c", PREPARE, NVCC=EMULATOR / "nvcc", CUDA_VISIBLE_DEVICES="")
    assert "error[E0506]: the cuda backend finds no GPU" in process.communicate()[0]
