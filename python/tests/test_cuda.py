"""The cuda backend without a GPU: on the emulator, with nvcc alone, and with neither."""

import importlib.util
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EMULATOR = ROOT / "tests" / "cuda"
PREPARE = f"""
import itir
programs = itir.load({str(ROOT / "examples" / "diffusion.itir")!r}, backend="cuda")
programs.diffusion._kernel.prepare("code")
"""


@pytest.fixture
def emulate(start_python):
    def run(*arguments):
        paths = {
            name: os.pathsep.join([str(EMULATOR), os.environ.get(name, "")])
            for name in ("PATH", "PYTHONPATH")
        }
        # Some plugins would ask the stand-in for CuPy more than it knows.
        process = start_python(*arguments, NVCC="", PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, **paths)
        output = process.communicate()[0]
        assert process.returncode == 0, output
        return output

    return run


def test_cupy_arrays(emulate):
    assert "9 passed" in emulate(
        "-m", "pytest", "--noconftest", Path(__file__).with_name("on_gpu.py")
    )


@pytest.mark.skipif(not importlib.util.find_spec("icon4py"), reason="needs ICON4Py")
def test_the_command_for_a_gpu(emulate):
    name = "calculate_nabla2_and_smag_coefficients_for_vn"
    output = emulate("-O", ROOT / "benchmarks" / "gpu.py", "--only", name, "--mesh", 4, 4)
    assert f"| `{name}` | agree |" in output


def test_without_nvcc(start_python):
    output = start_python("-c", PREPARE, NVCC="", PATH="").communicate()[0]
    assert "error[E0505]: the cuda backend needs nvcc" in output


def test_without_a_gpu(start_python):
    process = start_python("-c", PREPARE, NVCC=EMULATOR / "nvcc", CUDA_VISIBLE_DEVICES="")
    assert "error[E0506]: the cuda backend finds no GPU" in process.communicate()[0]
