"""Runs ICON4Py's programs on our backends and on GT4Py's, and compares the results.

    python conformance/icon.py [--only NAME...] [--precision double|mixed] [--work DIR] [--again]

Each program runs on a mesh with missing neighbours and on one without: in our interpreter, compiled
with run-time arguments, compiled with static ones, and in GT4Py's embedded backend or, where that
fails or differs, in gtfn. A run that is interrupted goes on where it stopped.
"""

import argparse
import collections
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

PRECISIONS = ("double", "mixed")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="programs (default: all)")
    parser.add_argument("--precision", choices=PRECISIONS, help="(default: both)")
    parser.add_argument("--work", type=Path, default=Path("out/icon"), help="results and caches")
    parser.add_argument("--again", action="store_true", help="also rerun what has passed")
    parser.add_argument("--no-gtfn", action="store_true", help="build nothing new with gtfn")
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
    import icon_check
    import icon_programs

    places = icon_programs.places()
    names = options.only or list(places)
    if unknown := [name for name in names if name not in places]:
        parser.error(f"ICON4Py has no program {', '.join(unknown)}")
    log = work / f"{options.precision}.jsonl"
    lines = log.read_text().splitlines() if log.exists() else []
    verdicts = {row["program"]: row for row in map(json.loads, lines)}
    settled = {icon_check.COUNTS, icon_check.IDLE}
    if options.no_gtfn:
        settled.add(icon_check.NO_PEER)
    for name in names:
        if options.again or verdicts.get(name, {}).get("verdict") not in settled:
            program = icon_programs.load(places[name])
            verdict, detail = icon_check.check(program, work, gtfn=not options.no_gtfn)
            verdicts[name] = {"program": name, "verdict": verdict, "detail": detail}
            with log.open("a") as file:
                print(json.dumps(verdicts[name]), file=file)
            print(f"{name}: {verdict}: {detail}", flush=True)

    print(f"\nIn {options.precision} precision, of {len(names)} programs:")
    rows = [verdicts[name] for name in names]
    counted = collections.Counter(r["detail"] for r in rows if r["verdict"] == icon_check.COUNTS)
    print(f"{counted.total()} count: {dict(counted)}")
    for row in rows:
        if row["verdict"] != icon_check.COUNTS:
            print(f"{row['program']}: {row['verdict']}: {row['detail'].splitlines()[0]}")
    return any(row["verdict"] == icon_check.FAILS for row in rows)


if __name__ == "__main__":
    sys.exit(main())
