"""Runs ICON4Py's programs on our backends and on GT4Py's, and compares the results.

    python conformance/icon.py [--only NAME...] [--precision double|mixed] [--work DIR]
                               [--backend cpu|interpreter] [--peers [embedded] [gtfn]]

Each program runs on a mesh with missing neighbours and on one without: in our interpreter, compiled
with run-time arguments, compiled with static ones, and in GT4Py's embedded backend or, where that
fails or differs, in gtfn. GT4Py's part is kept in DIR, so a second run is much quicker.
"""

import argparse
import collections
import gc
import os
import subprocess
import sys
import warnings
from pathlib import Path

PRECISIONS = ("double", "mixed")
PEERS = ("embedded", "gtfn")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="programs (default: all)")
    parser.add_argument("--precision", choices=PRECISIONS, help="(default: both)")
    parser.add_argument("--work", type=Path, default=Path("out/icon"), help="for what is kept")
    parser.add_argument("--backend", choices=["cpu", "interpreter"], default="cpu")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="tried in turn")
    options = parser.parse_args()
    if options.precision is None:  # ICON4Py fixes its precision when it is imported
        runs = [[sys.executable, "-O", *sys.argv, "--precision", each] for each in PRECISIONS]
        return max([abs(subprocess.call(run)) for run in runs])

    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    os.environ |= {
        "FLOAT_PRECISION": options.precision,
        "GT4PY_BUILD_CACHE_DIR": str(work),
        "GT4PY_BUILD_CACHE_LIFETIME": "persistent",
        "GT4PY_BUILD_JOBS": "0",
        # Meshes this small need no optimised code. Assertions would stop it at missing neighbours.
        "GT4PY_CMAKE_BUILD_TYPE": "debug",
        "CXXFLAGS": "-DNDEBUG",
    }
    warnings.simplefilter("ignore")
    gc.set_threshold(200_000)  # GT4Py builds large trees, and few cycles
    import icon_check
    import icon_programs
    from icon_subject import Subject

    places = icon_programs.places()
    names = options.only or list(places)
    if unknown := [name for name in names if name not in places]:
        parser.error(f"ICON4Py has no program {', '.join(unknown)}")
    verdicts = {}
    for name in names:
        subject = Subject(places[name], work)
        verdicts[name] = icon_check.check(subject, options.backend, options.peers)
        print(name, *verdicts[name], sep=": ", flush=True)

    print(f"\nIn {options.precision} precision, of {len(names)} programs:")
    peers = [detail for verdict, detail in verdicts.values() if verdict == icon_check.COUNTS]
    print(f"{len(peers)} count: {dict(collections.Counter(peers))}")
    for name, (verdict, detail) in verdicts.items():
        if verdict != icon_check.COUNTS:
            print(name, verdict, detail.partition("\n")[0], sep=": ")
    return any(verdict == icon_check.FAILS for verdict, _ in verdicts.values())


if __name__ == "__main__":
    sys.exit(main())
