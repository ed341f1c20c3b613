"""The default tier, as whole processes meet it: what runs, when C++ is built, and what is left."""

import os
import pathlib
import signal
import time

import pytest

PROGRAMS = pathlib.Path(__file__).with_name("programs.itir")

PRELUDE = f"""
import logging, os, pathlib, sys, time, numpy, itir
logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
advance, root = itir.load({str(PROGRAMS)!r}).advance, pathlib.Path(os.environ["ROOT"])
p, out = numpy.arange(3.0), numpy.zeros(2)

def call():
    out[:] = 0
    advance(p, 2.0, out)
    assert out.tolist() == [2, 4]

def call_until(name):
    while not list(root.glob(name)):
        call()
"""

COMPILE_AHEAD = """
import gt4py.next as gtx, itir.gt4py
K = gtx.Dimension("K", gtx.DimensionKind.VERTICAL)

@gtx.field_operator
def twice(a: gtx.Field[gtx.Dims[K], float]) -> gtx.Field[gtx.Dims[K], float]:
    return 2.0 * a

if __name__ == "__main__":
    ahead = twice.with_backend(itir.gt4py.cpu).compile(offset_provider={})
    a = gtx.ones({K: 4}, allocator=itir.gt4py.cpu)
"""

# Notes its process, and at its end its niceness. While the file `hold` exists, it does not get on.
COMPILER = """#!/bin/sh
echo $$ >> "$ROOT/noted" && cp "$ROOT/noted" "$ROOT/builds"
while [ -e "$ROOT/hold" ]; do sleep 0.05; done
[ -e "$ROOT/fail" ] && echo "no licence" >&2 && exit 1
c++ "$@" && nice >> "$ROOT/niceness"
"""


class Site:
    def __init__(self, root, start_python):
        self.root, self.start_python, self.started = root, start_python, 0
        (root / "cxx").write_text(COMPILER)
        (root / "cxx").chmod(0o755)
        (root / "tmp").mkdir()

    def start(self, script, **variables):
        self.started += 1
        path = self.root / f"script{self.started}.py"
        path.write_text(PRELUDE + script)
        places = {"ITIR_CACHE_DIR": "cache", "TMPDIR": "tmp", "CXX": "cxx", "ROOT": "."}
        own = {name: self.root / place for name, place in places.items()} | {"ITIR_TIER": ""}
        return self.start_python(path, **own | variables)

    def run(self, script, **variables):
        process = self.start(script, **variables)
        output = process.communicate(timeout=120)[0]
        assert process.returncode == 0, output
        return output

    def tiers(self, script, **variables):
        lines = self.run(script, **variables).splitlines()
        return [line.split()[1].rstrip(",") for line in lines if line.startswith(("advance", "__"))]

    def builds(self):
        return [line for path in self.root.glob("noted") for line in path.read_text().splitlines()]

    def libraries(self):
        return list(self.root.glob("cache/*/*.so"))

    def nothing_is_left(self):
        def is_running(process):
            status = pathlib.Path(f"/proc/{process}/stat")
            return status.exists() and " Z " not in status.read_text()

        [compiler] = self.builds()
        return eventually(lambda: not is_running(compiler) and not list(self.root.glob("tmp/*")))


def eventually(holds):
    return any(holds() or time.sleep(0.05) for _ in range(1200))


@pytest.fixture
def site(tmp_path, start_python):
    return Site(tmp_path, start_python)


def test_a_short_call_starts_no_compiler(site):
    assert site.tiers("call(); time.sleep(0.3)") == ["jit"]
    assert site.builds() == []


def test_a_hot_kernel_is_built_at_low_priority_and_swapped_in(site):
    script = "call_until('cache/*/*.so'); itir.finish_builds(); call()"
    assert site.tiers(script) == ["jit", "cpp"]
    assert int((site.root / "niceness").read_text()) == min(os.nice(0) + 10, 19)
    assert "cpp, from the cache" in site.run("call()")


def test_finish_builds_leaves_cpp_for_what_has_run(site):
    assert site.tiers("call(); del advance; itir.finish_builds()") == ["jit", "cpp"]
    assert site.tiers("call()") == ["cpp"]


def test_a_script_that_is_run_again_and_again_ends_up_with_cpp(site):
    assert [site.tiers("call()") for _ in range(5)] == [["jit"]] * 3 + [["cpp"]] * 2
    assert len(site.builds()) == 1


@pytest.mark.parametrize("end", ["sys.exit()", "os._exit(0)"])
def test_exit_neither_waits_for_a_build_nor_leaves_it(site, end):
    (site.root / "hold").touch()
    site.run(f"call_until('builds'); {end}")
    assert site.nothing_is_left()


def test_ctrl_c_ends_the_wait_for_builds(site):
    # A shell starts its background jobs with this signal ignored.
    handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    (site.root / "hold").touch()
    process = site.start(f"{handler}; call(); itir.finish_builds()")
    assert eventually(site.builds)
    os.killpg(process.pid, signal.SIGINT)
    assert "KeyboardInterrupt" in process.communicate(timeout=120)[0]
    assert site.nothing_is_left()


def test_a_forked_child_keeps_no_build_of_its_parent_and_makes_its_own(site):
    (site.root / "hold").touch()
    child = "call_until('go'); call_until('cache/*/*.so'); itir.finish_builds(); call()"
    process = site.start(
        f"call_until('builds')\nif os.fork() == 0:\n"
        f"    while not (root / 'go').exists(): time.sleep(0.05)\n    {child}"
    )
    assert process.wait(timeout=120) == 0
    assert site.nothing_is_left()
    (site.root / "hold").unlink()
    (site.root / "go").touch()
    assert "advance: cpp, built" in process.communicate(timeout=120)[0]


@pytest.mark.parametrize(
    ("variables", "words"), [({}, "no licence"), ({"CXX": "", "PATH": ""}, "no C++ compiler")]
)
def test_a_failing_or_missing_compiler_costs_one_warning(site, variables, words):
    (site.root / "fail").touch()
    script = "call(); advance(p[::-1], 2.0, out); itir.finish_builds(); call()"
    output = site.run(script, PYTHONWARNINGS="error", **variables)
    assert output.count("JIT's slower code") == output.count(words) == 1


def test_a_tier_can_be_forced(site):
    assert site.tiers("call(); itir.finish_builds()", ITIR_TIER="jit") == ["jit"]
    assert site.tiers("call()", ITIR_TIER="cpp") == ["cpp"]
    assert site.tiers("call()", ITIR_TIER="jit") == ["jit"]
    assert "`ITIR_TIER` is `fast`" in site.start("call()", ITIR_TIER="fast").communicate()[0]


def test_of_ranks_that_start_cold_together_one_builds(site):
    ranks = [site.start("call()", ITIR_TIER="cpp") for _ in range(3)]
    logs = sorted(rank.communicate(timeout=120)[0].split(" in ")[0].strip() for rank in ranks)
    assert logs == ["advance: cpp, built", *["advance: cpp, from the cache"] * 2]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86 has several levels")
def test_a_node_without_a_compiler_uses_what_an_older_one_has_built(site):
    assert site.tiers("call()", ITIR_TIER="cpp", ITIR_ARCH="x86-64", CXX="") == ["cpp"]
    assert site.run("call()", PATH="", CXX="").strip() == "advance: cpp, from the cache"


@pytest.mark.parametrize(
    ("jobs", "ending"),
    [(1, ""), (0, "ahead(a, out=a, offset_provider={}); gtx.wait_for_compilation()")],
)
def test_compile_ahead_ends_in_cpp(site, jobs, ending):
    site.run(f"{COMPILE_AHEAD}    {ending}", GT4PY_BUILD_JOBS=jobs)
    assert len(site.libraries()) == len(site.builds()) == 1


def test_finish_builds_waits_for_gt4pys_workers(site):
    script = f"{COMPILE_AHEAD}    itir.finish_builds(); ahead(a, out=a, offset_provider={{}})"
    assert site.tiers(script, GT4PY_BUILD_JOBS=1) == ["cpp"]


def test_a_call_after_compile_waits_for_no_compiler(site):
    (site.root / "hold").touch()
    assert site.tiers(f"{COMPILE_AHEAD}    ahead(a, out=a, offset_provider={{}})") == ["jit"]
