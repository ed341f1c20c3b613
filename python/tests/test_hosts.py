"""What a call survives in the process around it."""

import os
import pathlib
import platform
import signal
import textwrap
import time

import pytest

pytestmark = pytest.mark.usefixtures("in_cpp")

ROOT = pathlib.Path(__file__).parents[2]
HEAD = f"""
import os, signal, numpy as np, itir
diffuse = itir.load({str(ROOT / "examples/diffusion.itir")!r}).diffusion
def diffused():
    heat = np.arange(40_000.0).reshape(200, 200) % 7 / 3
    diffuse(heat, 0.2, 3)
    return heat
"""


@pytest.fixture
def start(start_python):
    return lambda code, **more: start_python(
        "-c", HEAD + textwrap.dedent(code), OMP_NUM_THREADS=3, **more
    )


def succeeds(process):
    try:
        output = process.communicate(timeout=120)[0]
    finally:
        process.kill()
    assert process.returncode == 0, output


def wrapper(folder, lines):
    """A compiler that runs some lines of shell first."""
    (path := folder / "cxx").write_text(f'#!/bin/sh\n{lines}\nexec g++ "$@"\n')
    path.chmod(0o755)
    return path


def test_a_forked_child_computes_as_its_parent_on_threads_of_its_own(start, each_tier):
    code = """
        due = diffused()
        if (child := os.fork()) == 0:
            is_right = (diffused() == due).all() and len(os.listdir("/proc/self/task")) == 3
            os._exit(0 if is_right else 1)
        assert os.waitpid(child, 0)[1] == 0
    """
    succeeds(start(code))


def test_the_number_of_threads_can_be_set(start):
    code = """
        before = len(os.listdir("/proc/self/task"))
        itir.set_threads(1)
        alone = diffused()
        assert len(os.listdir("/proc/self/task")) == before
        itir.set_threads(4)
        assert (diffused() == alone).all() and len(os.listdir("/proc/self/task")) == before + 3
    """
    succeeds(start(code))


def test_a_call_runs_without_room_for_a_thread(start):
    code = """
        import resource
        diffuse(np.ones((4, 4)), 0.2, 1)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        threads = os.listdir("/proc/self/task")
        resource.setrlimit(resource.RLIMIT_AS, (used + (6 << 20), resource.RLIM_INFINITY))
        alone = diffused()
        assert os.listdir("/proc/self/task") == threads
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        assert (diffused() == alone).all()
    """
    succeeds(start(code))


def test_the_hosts_rounding_and_traps_change_nothing_and_stay(start, each_tier):
    upward = {"x86_64": 0x800, "aarch64": 0x400000}[platform.machine()]
    code = f"""
        import ctypes
        libm, start, due = ctypes.CDLL("libm.so.6"), diffused(), diffused()
        found = start.copy()
        diffuse(due, 0.2, 3)
        libm.fesetround({upward})
        diffuse(found, 0.2, 3)
        assert libm.fegetround() == {upward} and (found == due).all()
        found[::2] = np.inf
        libm.feenableexcept(1)  # invalid operations, such as inf - inf
        diffuse(found, 0.2, 1)
        libm.fedisableexcept(1)
        assert np.isnan(found).any()
    """
    succeeds(start(code))


def test_a_host_may_ignore_its_children(start, tmp_path):
    succeeds(
        start("signal.signal(signal.SIGCHLD, signal.SIG_IGN); diffused()", ITIR_CACHE_DIR=tmp_path)
    )


def test_a_signal_ends_a_long_call(start, each_tier):
    code = """
        heat = diffused()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for steps in [10**6, 2**31 - 1]:  # the second is still being checked
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            try:
                diffuse(heat, 0.2, steps)
                raise SystemExit("it ran to its end")
            except KeyboardInterrupt:
                diffused()
    """
    succeeds(start(code))


COUNT = """
@stencil(while_limit=2_000_000_000)
def count(limit):
    n = 0.0
    while n < limit:
        n = sqrt(n * n) + 1.0
    return n
"""


@pytest.mark.parametrize("rows", [":", "-3:"], ids=["on every thread", "on the last thread"])
def test_a_signal_ends_a_long_while(start, each_tier, tmp_path, rows):
    (file := tmp_path / "count.py").write_text(COUNT)
    code = f"""
        count, limit = itir.load({str(file)!r}).count, np.zeros((30, 64, 64))
        count(limit)
        limit[{rows}] = 1e9
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            count(limit)
            raise SystemExit("it ran to its end")
        except KeyboardInterrupt:
            assert (count(np.ones_like(limit)) == 1).all()
    """
    succeeds(start(code))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_compiler_outlives_its_build(start, tmp_path, number):
    os.mkfifo(pipe := tmp_path / "pipe")
    compiler = wrapper(tmp_path, f"sleep 1000 > '{pipe}'")
    process = start(
        "signal.signal(signal.SIGINT, signal.default_int_handler); diffused()", CXX=compiler
    )
    with pipe.open() as alive:
        time.sleep(0.1)
        process.send_signal(number)
        assert alive.read() == ""
    assert ("KeyboardInterrupt" in process.communicate()[0]) == (number == signal.SIGINT)


def test_a_compiler_needs_neither_openmp_nor_a_native_target(start, tmp_path):
    refusal = (
        'for word; do case $word in -fopenmp|-march=native) echo "no $word" >&2; exit 1; esac; done'
    )
    succeeds(start("diffused()", CXX=wrapper(tmp_path, refusal)))


@pytest.mark.parametrize("launcher", ["", "nice -n 5", "env -u HOME"])
def test_the_options_in_cxx_win(start, tmp_path, launcher):
    compiler = wrapper(tmp_path, f"echo \"$@\" > '{tmp_path}/words'")
    succeeds(start("diffused()", CXX=f"{launcher} {compiler} -O1 -mcpu=generic -Wno-deprecated"))
    words = (tmp_path / "words").read_text().split()
    assert "-march=native" not in words and words.index("-O1") > words.index("-O2")
