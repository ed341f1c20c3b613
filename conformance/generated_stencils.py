"""Runs random stencils, and compares the results with those of a peer.

    python conformance/generated_stencils.py language|cartesian [--seeds 0 1000] [--interpret]
        [--overlap] [--checked]

`language` compares the stencil language with statement-by-statement execution on NumPy arrays.
`cartesian` compares ``backend="itir"`` with that too, and with GT4Py's ``numpy`` backend, or with
its ``debug`` backend where ``numpy`` lacks a feature. The known faults of ``debug`` are repaired
first, so that any difference is a failure.
"""

import argparse
import collections
import contextlib
import importlib
import numbers
import os
import runpy
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import itir
from statements import Machine
from stencil_generator import DATA_ARGUMENTS, DATA_OUTPUTS, SHAPES, Generator

HALO = 9
OUTPUTS = ["x", "y", "p", *DATA_OUTPUTS]
IMPORTS = "import numpy as np\nfrom gt4py.cartesian.gtscript import *\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frontend", choices=["language", "cartesian"])
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 100], metavar=("START", "STOP"))
    parser.add_argument("--interpret", action="store_true", help="use the reference interpreter")
    parser.add_argument("--overlap", action="store_true", help="let arguments share memory")
    parser.add_argument("--checked", action="store_true", help="run in checked mode")
    options = parser.parse_args()
    switches = options.interpret, options.overlap, options.checked
    compare = language if options.frontend == "language" else cartesian
    outcomes = collections.Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GT_CACHE_ROOT"] = scratch
        for seed in range(*options.seeds):
            try:
                outcomes[compare(seed, Path(scratch), *switches)] += 1
            except (AssertionError, itir.Error) as error:
                outcomes["failed"] += 1
                print(f"Seed {seed}: {error}", flush=True)
    print(dict(outcomes))
    return min(outcomes["failed"], 1)


def arguments(
    seed: int, overlap: bool, gtscript: bool = False
) -> tuple[tuple[int, ...], dict[str, Any]]:
    """A domain, and arguments with a halo around it. Two seeds in three have `I` contiguous."""
    random = np.random.default_rng(seed)
    domain = tuple(int(size) for size in random.integers([3, 3, 4], [20, 5, 7]))
    shape = [size + 2 * HALO for size in domain]
    shapes = dict.fromkeys("abxy", shape) | {"w": shape[2:], "p": shape[:2]}
    shapes |= {name: [*shape, *SHAPES[name]] for name in DATA_ARGUMENTS if gtscript}
    values: dict[str, Any] = {n: random.integers(-4, 5, s).astype(float) for n, s in shapes.items()}
    values["n"] = random.integers(-1, 2, shape, dtype=np.int32)
    levels = np.arange(shape[2], dtype=np.int32) - HALO
    values["m"] = random.integers(0, domain[2], shape, dtype=np.int32) - levels
    if seed % 3:
        values = {name: np.asfortranarray(array) for name, array in values.items()}
    if overlap:
        values |= views(random, shape, "F" if seed % 3 else "C", gtscript and seed % 4 < 2)
    return domain, values | {"s": np.float64(seed % 3), "z": np.int32(seed % 2)}


def views(
    random: np.random.Generator, shape: list[int], order: Any, has_data: bool
) -> dict[str, Any]:
    """An output and some other arguments in one array: alike, shifted, or as a plane or column.
    With `has_data` the array has a data dimension, and a plain field is one of its components."""
    sizes = [*(size + 1 for size in shape), 3 if has_data else 1]
    memory = random.integers(-4, 5, sizes).astype(float, order=order)
    shifts = [(0, 0, 0)] * 3 + [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1)]

    def view(name: str) -> Any:
        shift = shifts[random.integers(len(shifts))]
        field = memory[*(slice(by, by + size) for by, size in zip(shift, shape, strict=True))]
        if name in SHAPES:
            return field
        field = field[..., -1]
        return {"p": field[..., HALO + 1], "w": field[HALO + 1, HALO + 1]}.get(name, field)

    others = random.choice(list("axxyfff" if has_data else "aabbyypw"), random.integers(1, 4))
    return {name: view(name) for name in ["d" if has_data else "x", *others]}


def check(source: str, found: dict[str, Any], expected: dict[str, Any]) -> str:
    for name in (name for name in OUTPUTS if name in found):
        wrong = np.argwhere(found[name] != expected[name])[:, :3] - HALO
        assert not len(wrong), f"`{name}` differs at {len(wrong)} points from {wrong[0]}\n{source}"
    return "agreed"


def language(
    seed: int, scratch: Path, interpret: bool, overlap: bool = False, checked: bool = False
) -> str:
    source, (domain, values) = Generator(seed, gtscript=False).source(), arguments(seed, overlap)
    path = scratch / f"language_{seed}.py"
    path.write_text(source)
    try:
        model = itir.load(
            path, backend="interpreter" if interpret else "cpu", checked=checked
        ).model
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


def cartesian(
    seed: int, scratch: Path, interpret: bool, overlap: bool = False, checked: bool = False
) -> str:
    from gt4py.cartesian import definitions

    gtscript: Any = importlib.import_module("gt4py.cartesian.gtscript")
    importlib.import_module("itir.gt4py.cartesian")
    generator, path = Generator(seed, gtscript=True), scratch / f"cartesian_{seed}.py"
    source = generator.source()
    path.write_text(IMPORTS + source)
    model = runpy.run_path(str(path))["model"]

    def build(backend: str, **options: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return gtscript.stencil(backend, model, format_source=False, **options)

    def run(stencil: Any) -> dict[str, Any]:
        domain, values = arguments(seed, overlap, gtscript=True)
        with warnings.catch_warnings(action="ignore"):
            stencil(**within_extents(values, stencil, domain))
        return values

    failures = IndexError, TypeError, ValueError, definitions.GTSyntaxError
    try:
        ours = build("itir", interpret=interpret, checked=checked)
    except failures as error:
        if isinstance(error, itir.Error):
            raise
        return "skipped: GT4Py refuses it"
    domain, expected = arguments(seed, overlap, gtscript=True)
    halos = {name: halo(info, 2) for name, info in ours.field_info.items()}
    levels = {name: (-before, domain[2] - 1 + after) for name, (before, after) in halos.items()}
    Machine(source, domain, HALO, levels).run(expected)
    try:
        found = run(ours)
    except itir.Error as error:
        if not (checked and error.code == "E0405" and generator.may_leave):
            raise
        return "reported: a run-time offset leads outside its array"
    outcome = check(source, found, expected)

    peer = "numpy" if generator.suits_numpy else "debug"
    if peer == "debug" and overlap:
        return f"{outcome}, and debug finishes a column before the next, which overlaps can show"
    try:
        with repaired_debug_backend():
            theirs = run(build(peer))
    except failures:
        return f"{outcome}, and {peer} fails"
    return f"{check(f'(from {peer}){source}', found, theirs)}, also with {peer}"


@contextlib.contextmanager
def repaired_debug_backend() -> Iterator[None]:
    """Removes two differences between GT4Py's ``debug`` backend and its ``numpy`` backend.

    It prints a conditional without parentheses, so `(a if c else b) + d` adds `d` to `b` alone. And
    where a run-time offset leaves its array, it counts from the other end or raises an error, where
    ``numpy`` takes the nearest level.
    """
    printer = importlib.import_module("gt4py.cartesian.gtc.debug.debug_codegen").DebugCodeGen
    field = importlib.import_module("gt4py.cartesian.utils").Field
    conditional, place = printer.visit_TernaryOp, field.shim_key

    def in_parentheses(*arguments: Any, **options: Any) -> str:
        return f"({conditional(*arguments, **options)})"

    def at_nearest_level(self: Any, key: Any) -> tuple[Any, ...]:
        i, j, k, *data = place(self, key)
        if isinstance(k, numbers.Integral):
            k = np.clip(int(k), 0, self.field_view.shape[2] - 1)
        return i, j, k, *data

    with (
        mock.patch.object(printer, "visit_TernaryOp", in_parentheses),
        mock.patch.object(field, "shim_key", at_nearest_level),
    ):
        yield


def halo(info: Any, axis: int) -> tuple[int, int]:
    """A negative extent may overlook the reads in a run-time offset, so the domain always stays."""
    before, after = info.boundary[axis]
    return max(0, before), max(0, after)


def within_extents(values: dict[str, Any], stencil: Any, domain: tuple[int, ...]) -> dict[str, Any]:
    """The arguments of a call, with each array cut to the extent that GT4Py reports."""
    views, origins = dict(values), {}
    for name, info in stencil.field_info.items():
        axes = map("IJK".index, info.axes)
        sides = [(*halo(info, axis), domain[axis]) for axis in axes]
        views[name] = values[name][*(slice(HALO - a, HALO + n + b) for a, b, n in sides)]
        origins[name] = tuple(before for before, _, _ in sides) + (0,) * len(info.data_dims)
    return views | {"domain": domain, "origin": origins}


if __name__ == "__main__":
    sys.exit(main())
