"""The cuda backend without a GPU: on the emulator, with NVRTC alone, and with neither."""

import importlib.util
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EMULATOR = ROOT / "tests" / "cuda"
EXAMPLE = ROOT / "examples" / "diffusion.itir"
PREPARE = """
import sys, itir
for path in sys.argv[1:]:
    for program in vars(itir.load(path, backend="cuda")).values():
        program._kernel.prepare("code")
"""


@pytest.fixture
def emulate(start_python):
    def run(*arguments):
        paths = {
            name: os.pathsep.join([str(EMULATOR), os.environ.get(name, "")])
            for name in ("PATH", "PYTHONPATH")
        }
        # Some plugins would ask the stand-in for CuPy more than it knows.
        paths["GT4PY_BUILD_JOBS"] = 1
        process = start_python(*arguments, NVCC="nvcc", PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, **paths)
        output = process.communicate()[0]
        assert process.returncode == 0, output
        return output

    return run


def test_cupy_arrays(emulate):
    output = emulate("-m", "pytest", "--noconftest", Path(__file__).with_name("on_gpu.py"))
    assert "19 passed" in output


@pytest.mark.skipif(not importlib.util.find_spec("icon4py"), reason="needs ICON4Py")
def test_the_command_for_a_gpu(emulate):
    name = "calculate_nabla2_and_smag_coefficients_for_vn"
    output = emulate("-O", ROOT / "benchmarks" / "gpu.py", "--step", "check", "--only", name)
    assert f"{name} agrees with the CPU" in output


@pytest.mark.skipif(not importlib.util.find_spec("nvidia"), reason="needs NVRTC")
@pytest.mark.parametrize("checked", [0, 1])
def test_nvrtc_needs_no_other_compiler_and_no_gpu(start_python, tmp_path, checked):
    files = ["arrays", "casts", "floats", "scans", "while", "lists"][checked::2]
    paths = [ROOT / "tests" / "files" / f"{name}.itir" for name in files]
    settings = {"NVCC": "", "PATH": "", "CUDAARCHS": "90;80", "ITIR_CHECKED": checked}
    process = start_python("-c", PREPARE, *paths, ITIR_CACHE_DIR=tmp_path, **settings)
    assert process.communicate()[0] == ""
    # 190 is the number of CUDA's machine in ELF.
    assert {path.read_bytes()[18] for path in tmp_path.rglob("*.so")} == {190}


def test_without_a_compiler(start_python):
    hidden = "import sys; sys.modules['nvidia'] = None"
    process = start_python("-c", hidden + PREPARE, EXAMPLE, NVCC="", PATH="", CUDAARCHS=90)
    assert "error[E0505]: the cuda backend needs NVRTC or nvcc" in process.communicate()[0]


def test_without_a_gpu(start_python):
    process = start_python("-c", PREPARE, EXAMPLE, CUDAARCHS="", CUDA_VISIBLE_DEVICES="")
    assert "error[E0506]: the cuda backend finds no GPU" in process.communicate()[0]
