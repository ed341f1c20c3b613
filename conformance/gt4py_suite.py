"""Runs GT4Py's own integration tests, unedited, on one of our backends.

    python conformance/gt4py_suite.py CHECKOUT [--backend NAME] [PYTEST OPTIONS]

CHECKOUT is GT4Py's repository at the version that is installed. The backend `nothing` runs no
program, which shows how many tests cannot tell. The status is 0 if only cases fail that gtfn is
expected to fail too.
"""

import argparse
import collections
import dataclasses
import os
import sys
from pathlib import Path
from typing import Any

import pytest

# Tests get their backend from these fixtures. All but the first also say whether to check results.
FIXTURES = ("exec_alloc_descriptor", "program_processor", "program_processor_no_transforms")
FIXTURE_MODULES = ("next_tests.integration_tests.cases_utils", "next_tests.unit_tests.conftest")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    backends = ["cpu", "cuda", "interpreter", "nothing"]
    parser.add_argument("--backend", choices=backends, default="cpu")
    options, others = parser.parse_known_args()
    tests = options.checkout / "tests" / "next_tests" / "integration_tests"
    if not tests.is_dir():
        parser.error(f"{tests} is not a folder")
    # A pool of workers costs more than our builds; the tests that are about pools make their own.
    os.environ.setdefault("GT4PY_BUILD_JOBS", "0")
    sys.dont_write_bytecode = True
    arguments = [str(tests), "-q", "-p", "no:cacheprovider", "--disable-warnings", *others]
    plugin = Plugin(options.backend)
    status = pytest.main(arguments, plugins=[plugin])
    return 0 if status == pytest.ExitCode.TESTS_FAILED and not plugin.behind_gtfn else status


@dataclasses.dataclass(eq=False)
class Plugin:
    """Puts one backend in the place of GT4Py's, and counts the outcomes."""

    backend: str
    tests: set[str] = dataclasses.field(default_factory=set)
    hard_for_gtfn: set[str] = dataclasses.field(default_factory=set)
    behind_gtfn: bool = True

    def load(self) -> Any:
        """What GT4Py's fixtures ask of their parameter."""
        import itir.gt4py

        if self.backend == "nothing":
            return dataclasses.replace(itir.gt4py.cpu, executor=Nothing())
        return getattr(itir.gt4py, self.backend)

    @pytest.hookimpl(tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        for name in FIXTURES:
            fixtures = metafunc._arg2fixturedefs.get(name)
            # A few modules redefine a fixture to test one backend in particular.
            if fixtures and fixtures[-1].func.__module__ in FIXTURE_MODULES:
                # The tests of ITIR itself put their arrays on the host.
                if self.backend == "cuda" and name != FIXTURES[0]:
                    continue
                value = self if name == FIXTURES[0] else (self, True)
                mark = pytest.mark.parametrize(name, [value], indirect=True, ids=[self.backend])
                metafunc.definition.add_marker(mark)
                self.tests.add(metafunc.definition.nodeid)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        from next_tests import definitions

        peers = definitions.ProgramBackendId
        gtfn = definitions.BACKEND_SKIP_TEST_MATRIX[
            peers.GTFN_GPU if self.backend == "cuda" else peers.GTFN_CPU
        ]
        items[:] = [item for item in items if item.nodeid.partition("[")[0] in self.tests]
        self.hard_for_gtfn = {
            item.nodeid for item in items for mark, _, _ in gtfn if item.get_closest_marker(mark)
        }

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        counts = {False: collections.Counter[str](), True: collections.Counter[str]()}
        for outcome in ("passed", "failed", "error", "skipped", "xfailed"):
            for report in terminalreporter.stats.get(outcome, []):
                counts[report.nodeid in self.hard_for_gtfn][outcome] += 1
        self.behind_gtfn = counts[False]["failed"] + counts[False]["error"] > 0
        terminalreporter.line(f"Cases that gtfn runs: {dict(counts[False])}")
        terminalreporter.line(f"Cases that gtfn is expected to fail: {dict(counts[True])}")


class Nothing:
    """An executor, its artifact and its program in one."""

    def __call__(self, *args: Any, **kwargs: Any) -> "Nothing":
        return self

    def load(self) -> "Nothing":
        return self


if __name__ == "__main__":
    sys.exit(main())
