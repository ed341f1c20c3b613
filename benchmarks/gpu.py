"""Checks the cuda backend, and measures it beside GT4Py's backends for a GPU.

    pip install '.[cuda13]' -r conformance/requirements.txt
    python benchmarks/gpu.py [--only NAME...] [--alone] [--mesh NX NY] [--domain I J K]

The programs are those of `run.py icon gtscript`. Each first runs on a few points under
compute-sanitizer, where it must agree with the cpu backend. The peers need nvcc.
"""

import argparse
import importlib
import os
import subprocess
import sys
import warnings

from settings import ROOT, Settings

SANITIZER = [
    "compute-sanitizer",
    "--error-exitcode=1",
    "--report-api-errors=no",
    "--launch-timeout=0",
]


def main() -> int:
    parser = _parser()
    options = vars(parser.parse_args())
    step = options.pop("step")
    settings = Settings(**options, gpu=True)
    if __debug__:  # GT4Py's assertions would slow the peers down
        os.execv(sys.executable, [sys.executable, "-O", *sys.argv])

    warnings.simplefilter("ignore")
    sys.path.append(str(ROOT / "conformance"))
    os.environ |= settings.environment()
    # GT4Py and ICON4Py read the environment when they are loaded.
    suite = importlib.import_module("suite_gpu")
    if unknown := [name for name in settings.only if name not in suite.PROGRAMS]:
        parser.error(f"there is no program {unknown[0]}")
    names = settings.only or suite.PROGRAMS
    if step == "check":
        return not all([suite.agrees_with_the_cpu(name, settings) for name in names])
    check = [*SANITIZER, sys.executable, "-O", *sys.argv, "--step", "check"]
    if step != "time" and subprocess.call(check) != 0:
        sys.exit("the run under compute-sanitizer has failed")
    section = suite.run(names, settings)
    print(f"\n{section.text}")
    return not section.agrees


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("--only", nargs="+", metavar="NAME", help="programs (default: all)")
    add("--alone", action="store_true", help="leave out the peers")
    add("--mesh", nargs=2, type=int, default=(512, 320), metavar=("NX", "NY"), help="vertices")
    add("--domain", nargs=3, type=int, default=(512, 512, 80), metavar=("I", "J", "K"))
    add("--float32", action="store_true", help="single precision")
    add("--step", choices=["check", "time"], default=None, help="only this, without the sanitizer")
    return parser


if __name__ == "__main__":
    sys.exit(main())
