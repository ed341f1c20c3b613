"""Holds the stencil language's checker to its compiler, on random stencils with careless edits.

    python conformance/mutated_stencils.py [--seeds 0 1000]

What checks must compile: with its annotations for those types, and without them for some arguments.
What compiles must also check without annotations, since those arguments mend it.
"""

import argparse
import collections
import itertools
import random
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import itir
from stencil_generator import HEADER, Generator

FIELD, INTEGERS = np.zeros((1, 1, 1)), np.zeros((1, 1, 1), np.int32)
DECLARED: dict[str, Any] = dict.fromkeys("abxy", FIELD)
DECLARED |= {
    "n": INTEGERS,
    "w": np.zeros(1),
    "p": np.zeros((1, 1)),
    "s": 1.0,
    "m": INTEGERS,
    "z": np.int32(0),
}
ARGUMENTS = [FIELD, INTEGERS, FIELD > 0, np.zeros((1, 1)), np.zeros(1), 1.0, 1, True]
ARGUMENTS += [np.zeros((1, 1), np.int32), np.zeros((1, 1), bool), np.zeros(1, np.int32)]

# Each edit replaces one match of its pattern.
EDITS = {
    r"\b[abnwxypstuv]\b": [*"abnwxypstuv", "K", "2.5", "(a, b)", "(a > 0)", "a.u", "int8(a)"],
    r"\[[^][]*, [^][]*\]": ["[1, 0]", "[0, 0, 0, 1]", "[I + n]", "[K + a]", "[K + 1]", "[J - 1]"],
    r" [-+>] ": [" ^ ", " and ", " < ", " // ", ", "],
    r"PARALLEL|FORWARD|BACKWARD": ["PARALLEL", "FORWARD", "BACKWARD"],
    r"interval\(.*\)": ["interval(0, 1)", "interval(2, -2)", "interval(...)"],
    r"\breturn .*": ["pass", "return h, q"],
    r"\b[tuvxy] = .*": ["pass"],
    r" = ": ["[I + 1] = ", "[K - 1] = ", ": int32 = ", ", h = "],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 100], metavar=("START", "STOP"))
    outcomes = collections.Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(*parser.parse_args().seeds):
            try:
                outcomes[judge(seed, Path(scratch))] += 1
            except AssertionError as error:
                outcomes["failed"] += 1
                print(f"Seed {seed}: {error}", flush=True)
    print(dict(outcomes))
    return min(outcomes["failed"], 1)


def mutant(seed: int) -> list[str]:
    """The text before the model's header, and the text after it."""
    choice = random.Random(seed).choice
    source: str = Generator(seed, gtscript=False).source().replace(HEADER, "§")
    pattern = choice([pattern for pattern in EDITS if re.search(pattern, source)])
    start, end = choice(list(re.finditer(pattern, source))).span()
    return f"{source[:start]}{choice(EDITS[pattern])}{source[end:]}".split("§")


def judge(seed: int, scratch: Path) -> str:
    parts, path = mutant(seed), scratch / "mutant.py"
    source = f"@stencil\n{HEADER}".join(parts)
    annotated = checked(source, path)
    bare = checked(f"@stencil\ndef model({', '.join(DECLARED)}):".join(parts), path)
    if not isinstance(annotated, itir.Error):
        error = refusal(annotated, DECLARED)
        assert error is None, f"this checks, and does not compile:\n{error}\n{source}"
        assert not isinstance(bare, itir.Error), f"without annotations:\n{bare}\n{source}"
        return "compiles, and checks without annotations"
    if isinstance(bare, itir.Error):
        if bare.code != "E0600":
            # A library is only made of what checks, so the annotations stand in for a call.
            for header in map(header_for, itertools.islice(candidates(), 1, None, 7 + seed % 5)):
                other = checked(header.join(parts), path)
                assert isinstance(other, itir.Error), f"{header} mends:\n{bare}\n{source}"
        return "refused, also without annotations"
    is_mended = any(refusal(bare, arguments) is None for arguments in candidates(pairs=True))
    assert is_mended, f"without annotations this checks, and never compiles:\n{annotated}\n{source}"
    return "refused, and other arguments mend it"


def checked(source: str, path: Path) -> Any:
    """The model, or the checker's error."""
    path.write_text(source)
    try:
        return itir.load(path).model
    except itir.Error as error:
        return error


def refusal(model: Any, arguments: dict[str, Any]) -> itir.Error | None:
    """Takes the model through inlining, which is as far as it gets without a C++ compiler."""
    try:
        model._for(arguments)
    except itir.Error as error:
        return error
    return None


def candidates(pairs: bool = False) -> Iterator[dict[str, Any]]:
    """The declared arguments, with none, one or two of them changed; or all of one kind."""
    yield DECLARED
    yield from (DECLARED | dict.fromkeys("abxy", argument) for argument in ARGUMENTS)
    yield from (dict.fromkeys(DECLARED, argument) for argument in ARGUMENTS)
    changes = list(itertools.product(DECLARED, ARGUMENTS))
    for count in range(1, 2 + pairs):
        yield from (DECLARED | dict(some) for some in itertools.combinations(changes, count))


def header_for(arguments: dict[str, Any]) -> str:
    def annotation(value: Any) -> str:
        axes, dtype = ["", "K", "IJ", "IJK"][np.ndim(value)], np.asarray(value).dtype
        return f"Field[{axes}, {dtype}]" if axes else str(dtype)

    parameters = (f"{name}: {annotation(value)}" for name, value in arguments.items())
    return f"@stencil\ndef model({', '.join(parameters)}):"


if __name__ == "__main__":
    sys.exit(main())
