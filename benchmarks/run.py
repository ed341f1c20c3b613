"""Measures our backends beside GT4Py's, and prints the tables of docs/performance.md.

    pip install . -r conformance/requirements.txt
    python benchmarks/run.py [icon] [gtscript] [deferred] [overheads] [threads] [--publish]

The peers need most of an hour to compile ICON4Py's programs. Their builds stay in the cache folder,
with the times that they took. Ours are always cold.
"""

import argparse
import importlib
import os
import sys
import tempfile
import warnings

import machine
import report
from settings import ROOT, Settings

SUITES = ("icon", "gtscript", "deferred", "overheads", "threads")


def main() -> int:
    parser = _parser()
    options = vars(parser.parse_args())
    suites, publish = options.pop("suites") or SUITES, options.pop("publish")
    if unknown := [suite for suite in suites if suite not in SUITES]:
        parser.error(f"there is no suite {unknown[0]}")
    settings = Settings(**options)
    if min(*settings.mesh, *settings.domain) < 4 or min(settings.repeats, settings.threads) < 1:
        parser.error("sizes must be at least 4, and counts at least 1")
    if __debug__:  # GT4Py's assertions would slow the peers down
        os.execv(sys.executable, [sys.executable, "-O", *sys.argv])

    warnings.simplefilter("ignore")
    sys.path.append(str(ROOT / "conformance"))
    with tempfile.TemporaryDirectory() as cold_cache:
        os.environ |= settings.environment() | {"ITIR_CACHE_DIR": cold_cache, "ITIR_TIER": "cpp"}
        # GT4Py, ICON4Py and OpenMP read the environment when they are loaded.
        modules = {suite: importlib.import_module(f"suite_{suite}") for suite in suites}
        known = {name for module in modules.values() for name in module.PROGRAMS}
        if unknown := [name for name in settings.only if name not in known]:
            parser.error(f"there is no program {unknown[0]} in these suites")
        host = machine.measure(settings.threads)
        agree = True
        for suite, module in modules.items():
            if names := [n for n in module.PROGRAMS if not settings.only or n in settings.only]:
                section: report.Section = module.run(names, settings, host)
                print(f"\n{section.text}\n\n{host}\n", flush=True)
                agree &= section.agrees
                if publish:
                    report.publish(section, " ".join([suite, *settings.flags()]), host)
    return not agree


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("suites", nargs="*", default=[], metavar="SUITE", help="(default: all)")
    add("--only", nargs="+", metavar="NAME", help="programs (default: all)")
    add("--alone", action="store_true", help="leave out the peers")
    add("--peer-layout", action="store_true", help="run ours on arrays laid out as gtfn's")
    add("--mesh", nargs=2, type=int, metavar=("NX", "NY"), help="vertices (default: 128 80)")
    add("--domain", nargs=3, type=int, metavar=("I", "J", "K"), help="(default: 256 256 80)")
    add("--float32", action="store_true", help="single precision")
    add("--missing", action="store_true", help="tables with missing neighbours")
    add("--run-time-bounds", action="store_true", help="compile in the flags, but no integer")
    add("--threads", type=int, help="(default: one for each processor)")
    add("--repeats", type=int, help="calls to take the median of (default: 11)")
    add(
        "--cache",
        type=os.path.abspath,
        metavar="DIR",
        help="the peers' builds (default: out/benchmarks)",
    )
    add("--publish", action="store_true", default=False, help="write into docs/performance.md")
    return parser


if __name__ == "__main__":
    sys.exit(main())
