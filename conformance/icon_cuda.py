"""Runs ICON4Py's programs on `itir.gt4py.cuda`, and compares the results with the interpreter's.

    python -O conformance/icon_cuda.py [--only NAME...] [--work DIR]

Each program runs with run-time arguments on a mesh with missing neighbours, and with static ones
on a complete mesh. It needs CuPy and a GPU, or the emulator: see `docs/cuda.md`.
"""

import argparse
import os
import sys
import warnings
from pathlib import Path
from typing import Any, cast

os.environ.setdefault("GT4PY_BUILD_JOBS", "0")

import icon_check
import icon_programs
import itir.gt4py
from icon_subject import Subject


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="programs (default: all)")
    parser.add_argument("--work", type=Path, default=Path("out/icon"), help="for what is kept")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    places = icon_programs.places()
    names = options.only or list(places)
    if unknown := [name for name in names if name not in places]:
        parser.error(f"ICON4Py has no program {', '.join(unknown)}")
    failures = 0
    for name in names:
        fault = check(Subject(places[name], options.work))
        failures += bool(fault)
        print(f"{name}: {fault or 'agrees'}", flush=True)
    print(f"{len(names) - failures} agree, {failures} fail")
    return failures > 0


def check(subject: Subject) -> str:
    """What is wrong, if anything."""
    backends = itir.gt4py.interpreter, itir.gt4py.cuda
    for missing, where in icon_check.MESHES.items():
        try:
            wanted, got = (subject.run(b, missing, static=not missing) for b in backends)
        except itir.Error as error:
            return str(error)
        fetched = {name: cast(Any, data).get() for name, data in got.items()}
        if wrong := icon_check.differing(fetched, wanted, subject.tolerance):
            return f"{wrong} {where}: the GPU differs from the interpreter"
    return ""


if __name__ == "__main__":
    sys.exit(main())
