"""Runs random programs of `gt4py.next`, and compares the results with the embedded backend's.

    python conformance/generated_operators.py [--seeds 0 100] [--interpret]

They read scans at run-time offsets and neighbours far beyond all arguments, and half of them get
arguments that share memory. The temporary policies and checked mode take turns.
"""

import argparse
import collections
import os
import runpy
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

os.environ.setdefault("GT4PY_BUILD_JOBS", "0")

import gt4py.next as gtx
import numpy as np

import itir.gt4py
from operator_generator import CELLS, FIELDS, HALO, LEVELS, Generator

VARIANTS: list[dict[str, Any]] = [
    {},
    {"temporaries": "all"},
    {},
    {"checked": True},
    {"temporaries": "none"},
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 100], metavar=("START", "STOP"))
    parser.add_argument("--interpret", action="store_true", help="use the reference interpreter")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    outcomes = collections.Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(*options.seeds):
            try:
                outcomes[compare(seed, Path(scratch), options.interpret)] += 1
            except (AssertionError, itir.Error) as error:
                outcomes["failed"] += 1
                print(f"Seed {seed}: {error}", flush=True)
    print(dict(outcomes))
    return min(outcomes["failed"], 1)


def compare(seed: int, scratch: Path, interpret: bool) -> str:
    source, path = Generator(seed).source(), scratch / f"operators_{seed}.py"
    path.write_text(source)
    module = runpy.run_path(str(path))
    try:
        expected = run(module, seed, None)
    except (IndexError, ValueError):
        return "skipped: the embedded backend fails"
    options = VARIANTS[seed % len(VARIANTS)]
    backend = itir.gt4py.make_backend(backend="interpreter" if interpret else "cpu", **options)
    wrong = np.argwhere(~np.isclose(run(module, seed, backend), expected, rtol=1e-12, atol=1e-12))
    assert not len(wrong), f"{len(wrong)} elements differ from {wrong[0]} with {options}\n{source}"
    return "agreed"


def run(module: dict[str, Any], seed: int, backend: Any) -> Any:
    """The memory of the floating-point fields after a call."""
    cell, level, vertex, slot = (module[name] for name in ("Cell", "K", "Vertex", "Slot"))
    random = np.random.default_rng(seed)
    domain = gtx.domain({cell: CELLS, level: (LEVELS[0] - HALO, LEVELS[1] + HALO)})
    cells, levels = domain.shape

    memory = random.normal(size=(len(FIELDS), cells + 1, levels + 1))
    if seed % 3 == 0:
        memory = np.ascontiguousarray(memory.swapaxes(1, 2)).swapaxes(1, 2)
    arguments = {}
    for index, name in enumerate(FIELDS):
        # With an odd seed, fields may be one array, or views of it that are a point apart.
        array, (i, k) = (
            random.integers(index + 1) if seed % 2 else index,
            random.integers(2, size=2),
        )
        arguments[name] = gtx.common._field(memory[array, i:, k:][:cells, :levels], domain=domain)
    arguments["m"] = gtx.as_field(domain, random.random(domain.shape) < 0.7)  # type: ignore[arg-type]
    for name in "hg":
        hops = random.integers(*LEVELS, domain.shape) - np.array(domain[level].unit_range)
        arguments[name] = gtx.as_field(domain, hops.astype(np.int32))
    arguments["v"] = gtx.as_field([vertex], random.normal(size=3))  # type: ignore[arg-type]

    corners: Any = random.choice(np.array([0, 1, 2, 3, 50, 99], np.int32), (cells, 3))
    provider = {"C2V": gtx.as_connectivity([cell, slot], vertex, corners)}
    module["model"].with_backend(backend)(**arguments, offset_provider=provider)
    return memory


if __name__ == "__main__":
    sys.exit(main())
