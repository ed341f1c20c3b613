"""The build cache and the compiler, as separate processes meet them."""

import os
import pathlib
import signal
import tempfile

import pytest

pytestmark = pytest.mark.usefixtures("in_cpp")

PROGRAMS = pathlib.Path(__file__).with_name("programs.itir")

# The user changes after the imports, since root can write to a read-only folder.
CALL = """
import os, sys, numpy, itir
advance = itir.load(sys.argv[1]).advance
if os.geteuid() == 0:
    os.setuid(65534)
out, os.environ["HOST"] = numpy.zeros(2), str(os.getpid())
try:
    advance(numpy.arange(3.0), 2.0, out)
    print(*out)
except itir.Error as error:
    print(error)
"""
RIGHT = "2.0 4.0\n"

# Logs each build. A fault that the test asks for strikes after the real compiler has written.
COMPILER = """#!/bin/sh
echo >> "$(dirname "$0")/builds"
{real} "$@" || exit
case "$FAULT" in
    kill) kill -KILL $HOST ;;
    full) prlimit --pid $HOST --fsize=1000 ;;
    fail) echo "no space left on device" >&2; exit 1 ;;
esac
"""


class Site:
    def __init__(self, root, start_python):
        self.root, self.start_python = root, start_python
        self.compiler = root / "logging c++"
        self.compiler.write_text(COMPILER.format(real=os.environ.get("CXX", "c++")))
        self.compiler.chmod(0o755)
        (root / "tmp").mkdir()
        for folder in (root, root / "tmp"):
            folder.chmod(0o777)

    def start(self, programs=PROGRAMS, **variables):
        places = {"ITIR_CACHE_DIR": self.root / "cache", "TMPDIR": self.root / "tmp"}
        return self.start_python(
            "-c", CALL, programs, **{"CXX": self.compiler} | places | variables
        )

    def call(self, programs=PROGRAMS, **variables):
        return self.start(programs, **variables).communicate()[0]

    def builds(self):
        return len((self.root / "builds").read_text())

    def entries(self):
        return sorted(self.root.glob("cache/*/*"))


@pytest.fixture
def site(start_python):
    # Not `tmp_path`, which another user cannot enter.
    with tempfile.TemporaryDirectory() as root:
        yield Site(pathlib.Path(root), start_python)


def test_sixteen_cold_processes_build_once(site):
    processes = [site.start() for _ in range(16)]
    assert [process.communicate()[0] for process in processes] == [RIGHT] * 16
    assert site.builds() == 1
    assert len(site.entries()) == 1
    assert list(site.root.glob("tmp/*")) == []


def test_a_killed_build_neither_blocks_nor_spoils_the_next(site):
    assert site.start(FAULT="kill").wait() == -signal.SIGKILL
    assert [site.call(), site.call()] == [RIGHT, RIGHT]
    assert site.builds() == 2


def test_a_truncated_entry_is_built_again(site):
    site.call()
    [entry] = site.entries()
    os.truncate(entry, entry.stat().st_size // 2)
    assert site.call() == RIGHT
    assert site.builds() == 2


def test_a_cache_that_fills_up_keeps_no_part_of_an_entry(site):
    assert site.call(FAULT="full") == RIGHT
    assert site.entries() == []


def test_a_read_only_cache_serves_what_it_has_and_builds_the_rest(site):
    site.call()
    [entry] = site.entries()
    entry.chmod(0o400)
    entry.parent.chmod(0o500)
    assert (site.call(), site.builds()) == (RIGHT, 1)
    assert (site.call(CXX=f"'{site.compiler}' -DOTHER"), site.builds()) == (RIGHT, 2)
    assert site.entries() == [entry]


def test_a_failing_compiler_is_quoted(site):
    report = site.call(FAULT="fail")
    assert "E0501" in report
    assert "no space left on device" in report
    assert site.entries() == []


@pytest.mark.parametrize("variables", [{"CXX": "no-such-c++"}, {"CXX": "", "PATH": ""}])
def test_without_a_compiler_the_error_names_the_jit(site, variables):
    report = site.call(**variables)
    assert "E0500" in report
    assert "ITIR_TIER=jit" in report


def test_a_large_program_is_built_in_shares_and_then_found(site):
    steps = "".join(f"out @ c⟨ K: [0, 2[ ⟩ ← (⇑step)(out, {n}.0);" for n in range(30))
    path = site.root / "long.itir"
    path.write_text(
        "step = λ(x, n) → log(exp(·x) * exp(·n));"
        f"advance(p: Field[[K], float64], dt: float64, out: Field[[K], float64]) {{ {steps} }}",
        encoding="utf-8",
    )
    for _ in range(2):
        assert [*map(float, site.call(path).split())] == pytest.approx([435, 435])
        # Two compilers and a linker.
        assert site.builds() == (3 if len(os.sched_getaffinity(0)) > 1 else 1)
