"""Runs random stencils, and compares the results with those of a peer.

    python conformance/generated_stencils.py language|cartesian [--seeds 0 1000] [--interpret]
        [--overlap]

`language` compares the stencil language with statement-by-statement execution on NumPy arrays, and
`cartesian` compares ``backend="itir"`` with GT4Py's ``numpy`` and ``debug`` backends.
"""

import argparse
import collections
import importlib
import os
import runpy
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import itir
from statements import Machine
from stencil_generator import Generator

HALO = 9
IMPORTS = "import numpy as np\nfrom gt4py.cartesian.gtscript import *\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frontend", choices=["language", "cartesian"])
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 100], metavar=("START", "STOP"))
    parser.add_argument("--interpret", action="store_true", help="use the reference interpreter")
    parser.add_argument("--overlap", action="store_true", help="let arguments share memory")
    options = parser.parse_args()
    compare = language if options.frontend == "language" else cartesian
    outcomes = collections.Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GT_CACHE_ROOT"] = scratch
        for seed in range(*options.seeds):
            try:
                outcomes[compare(seed, Path(scratch), options.interpret, options.overlap)] += 1
            except (AssertionError, itir.Error) as error:
                outcomes["failed"] += 1
                print(f"Seed {seed}: {error}", flush=True)
    print(dict(outcomes))
    return min(outcomes["failed"], 1)


def arguments(seed: int, overlap: bool) -> tuple[tuple[int, ...], dict[str, Any]]:
    """A domain, and arguments with a halo around it. Two seeds in three have `I` contiguous."""
    random = np.random.default_rng(seed)
    domain = tuple(int(size) for size in random.integers([3, 3, 4], [20, 5, 7]))
    shape = [size + 2 * HALO for size in domain]
    shapes = dict.fromkeys("abxy", shape) | {"w": shape[2:], "p": shape[:2]}
    values: dict[str, Any] = {n: random.integers(-4, 5, s).astype(float) for n, s in shapes.items()}
    values["n"] = random.integers(-1, 2, shape, dtype=np.int32)
    if seed % 3:
        values = {name: np.asfortranarray(array) for name, array in values.items()}
    if overlap:
        values |= views(random, shape, "F" if seed % 3 else "C")
    return domain, values | {"s": np.float64(seed % 3)}


def views(random: np.random.Generator, shape: list[int], order: Any) -> dict[str, Any]:
    """An output and some other arguments in one array: alike, shifted, or as a plane or column."""
    memory = random.integers(-4, 5, [size + 1 for size in shape]).astype(float, order=order)
    shifts = [(0, 0, 0)] * 3 + [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1)]

    def view(name: str) -> Any:
        shift = shifts[random.integers(len(shifts))]
        field = memory[*(slice(by, by + size) for by, size in zip(shift, shape, strict=True))]
        return {"p": field[..., HALO + 1], "w": field[HALO + 1, HALO + 1]}.get(name, field)

    others = random.choice(list("aabbyypw"), random.integers(1, 4))
    return {name: view(name) for name in ["x", *others]}


def check(source: str, found: dict[str, Any], expected: dict[str, Any]) -> str:
    for name in "xyp":
        wrong = np.argwhere(found[name] != expected[name]) - HALO
        assert not len(wrong), f"`{name}` differs at {len(wrong)} points from {wrong[0]}\n{source}"
    return "agreed"


def language(seed: int, scratch: Path, interpret: bool, overlap: bool = False) -> str:
    source, (domain, values) = Generator(seed, gtscript=False).source(), arguments(seed, overlap)
    path = scratch / f"language_{seed}.py"
    path.write_text(source)
    try:
        model = itir.load(path, backend="interpreter" if interpret else "cpu").model
    except itir.Error as error:
        if "wider halo with every level" not in str(error):
            raise
        return "refused: its halo has no end"
    _, expected = arguments(seed, overlap)
    Machine(source, domain, HALO).run(expected)
    if any(np.isnan(array).any() for array in expected.values()):
        return "skipped: it reads beyond the halo"
    try:
        model(**values, domain=domain, origin=(HALO,) * 3)
    except itir.Error as error:
        if not (overlap and error.code == "E0610" and "that overlap" in str(error)):
            raise
        return "refused: a function with levels of its own assigns an array that overlaps"
    return check(source, values, expected)


def cartesian(seed: int, scratch: Path, interpret: bool, overlap: bool = False) -> str:
    from gt4py.cartesian import definitions

    gtscript: Any = importlib.import_module("gt4py.cartesian.gtscript")
    importlib.import_module("itir.gt4py.cartesian")
    source, path = Generator(seed, gtscript=True).source(), scratch / f"cartesian_{seed}.py"
    path.write_text(IMPORTS + source)
    model = runpy.run_path(str(path))["model"]

    def run(backend: str, **options: Any) -> dict[str, Any]:
        stencil = gtscript.stencil(backend, model, format_source=False, **options)
        domain, values = arguments(seed, overlap)
        stencil(**within_extents(values, stencil, domain))
        return values

    with warnings.catch_warnings(action="ignore"):
        try:
            expected, pointwise = run("numpy"), run("debug")
        except (IndexError, TypeError, ValueError, definitions.GTSyntaxError):
            return "skipped: GT4Py refuses it, or fails"
        outcome = check(source, run("itir", interpret=interpret), expected)
    # The debug backend finishes a column before it starts the next, which overlaps can show.
    is_unanimous = all(np.array_equal(expected[name], pointwise[name]) for name in "xyp")
    return outcome if is_unanimous else f"{outcome} with numpy, from which debug differs"


def within_extents(values: dict[str, Any], stencil: Any, domain: tuple[int, ...]) -> dict[str, Any]:
    """The arguments of a call, with each array cut to the extent that GT4Py reports."""
    views, origins = dict(values), {}
    for name, info in stencil.field_info.items():
        # A negative extent may overlook the reads in a run-time offset, so the domain always stays.
        axes = map("IJK".index, info.axes)
        sides = [(*(max(0, side) for side in info.boundary[axis]), domain[axis]) for axis in axes]
        views[name] = values[name][*(slice(HALO - a, HALO + n + b) for a, b, n in sides)]
        origins[name] = tuple(before for before, _, _ in sides)
    return views | {"domain": domain, "origin": origins}


if __name__ == "__main__":
    sys.exit(main())
