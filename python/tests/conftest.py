import os
import subprocess
import sys

import pytest

# Builds happen in the calling thread, except in the tests that are about pools.
os.environ.setdefault("GT4PY_BUILD_JOBS", "0")
# Tests that are about C++ or about tiers say so. `ITIR_TIER=cpp pytest` compiles all as C++.
os.environ.setdefault("ITIR_TIER", "jit")


@pytest.fixture(scope="session", autouse=True)
def cold_cache(tmp_path_factory):
    os.environ["ITIR_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def in_cpp(monkeypatch):
    monkeypatch.setenv("ITIR_TIER", "cpp")


@pytest.fixture(params=["jit", "cpp"])
def each_tier(request, monkeypatch, in_cpp):
    monkeypatch.setenv("ITIR_TIER", request.param)


@pytest.fixture(params=["interpreter", "cpu"])
def backend_name(request):
    return request.param


@pytest.fixture
def start_python(pytestconfig):
    """Starts Python on these arguments, with some environment variables changed."""
    folders = [*map(str, pytestconfig.getini("pythonpath")), os.environ.get("PYTHONPATH")]
    path = {"PYTHONPATH": os.pathsep.join(filter(None, folders))}

    def start(*arguments, **variables):
        return subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env=os.environ | path | {name: str(value) for name, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    return start
