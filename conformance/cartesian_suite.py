"""Runs GT4Py's own cartesian integration tests, unedited, on one of our backends.

    python conformance/cartesian_suite.py CHECKOUT [--backend itir:cuda] [PYTEST OPTIONS]

CHECKOUT is GT4Py's repository at the version that is installed. Most tests take every registered
backend. Those that name their backends run on ours too, unless they expect it to lack a feature.
"""

import argparse
import importlib
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import pytest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--backend", choices=["itir", "itir:cuda"], default="itir")
    options, others = parser.parse_known_args()
    tests = options.checkout.resolve() / "tests" / "cartesian_tests" / "integration_tests"
    if not tests.is_dir():
        parser.error(f"{tests} is not a folder")
    sys.dont_write_bytecode = True
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(GT_CACHE_ROOT=scratch, HYPOTHESIS_STORAGE_DIRECTORY=scratch)
        importlib.import_module("itir.gt4py.cartesian")
        arguments = [str(tests), "-q", "-p", "no:cacheprovider", "--disable-warnings", *others]
        return pytest.main(arguments, plugins=[Plugin(options.backend)])


class Plugin:
    """Runs on our backend whatever runs on GT4Py's ``debug``, which has every feature."""

    def __init__(self, backend: str) -> None:
        self.backend = backend

    @pytest.hookimpl(tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        for mark in metafunc.definition.iter_markers("parametrize"):
            if mark.args[0] == "backend":
                names = [getattr(case, "values", [case])[0] for case in mark.args[1]]
                # A list that has only `itir` of our backends is that of all backends for a CPU.
                if "debug" in names and "itir" not in names:
                    mark.args[1].append(self.backend)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        own = re.compile(rf"\[.*{self.backend}(?!:)")
        items[:] = [item for item in items if own.search(item.name)]


if __name__ == "__main__":
    sys.exit(main())
