"""Runs random chains of calls one by one and deferred, which must give the same bits.

    python conformance/generated_chains.py --seeds START STOP

The arrays of a chain are views of a few buffers. Some are shifted, reversed or transposed, and
any two may share memory.
"""

import argparse
import collections
import functools
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import itir

Array = NDArray[np.float64]
Chain = list[Callable[[], None]]
BUFFERS, SIDE, LEVELS, CELLS = 5, 96, 40, 6000
KINDS = {
    "planes": ["blend", "blend", "smooth", "smooth", "staged", "corners"],
    "columns": ["blend", "slope", "sweep"],
    "mixed": ["blend", "smooth", "staged", "corners", "slope", "sweep", "fetch"],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 100), metavar=("START", "STOP"))
    tiled, failures = collections.Counter[str | None](), 0
    for seed in range(*parser.parse_args().seeds):
        agrees, groups = run(seed)
        tiled += groups
        if not agrees:
            failures += 1
            print(f"seed {seed} differs", flush=True)
    print(f"{failures} chains differ; the calls by their tiles: {dict(tiled)}")
    return failures > 0


def run(seed: int) -> tuple[bool, collections.Counter[str | None]]:
    """Whether a chain agrees, and how many of its calls had each kind of tile."""
    choices = random.Random(seed)
    before = np.random.default_rng(seed).uniform(-1, 1, (BUFFERS, SIDE * SIDE * LEVELS))
    memory = before.copy()
    chain = on_a_mesh(choices, memory) if seed % 4 == 3 else on_a_grid(choices, memory)
    itir.set_threads(choices.choice([1, 2, 3]))
    for call in chain:
        call()
    expected = memory.tobytes()
    memory[...] = before
    with itir.profile() as profile, itir.deferred():
        for call in chain:
            call()
    tiled = collections.Counter[str | None]()
    for group in profile.groups:
        tiled[group.tiles] += group.runs * len(group.calls)
    return memory.tobytes() == expected, tiled


@functools.cache
def programs() -> Any:
    return itir.load(Path(__file__).with_name("chains.itir"))


def on_a_grid(choices: random.Random, memory: Array) -> Chain:
    names, order = KINDS[choices.choice(list(KINDS))], choices.choice("CF")
    oddness = choices.choice([0, 0.03, 0.3])

    def field() -> itir.Field:
        is_odd = choices.random() < oddness
        view = memory[choices.randrange(BUFFERS)].reshape(SIDE, SIDE, LEVELS, order=order)
        views = [view[::-1], view[:, :, ::-1], view.swapaxes(0, 1), view[1:, 2:], view[:, :, 1:]]
        starts = [-choices.choice([1, 2]) if is_odd else -1 for _ in range(3)]
        return itir.Field(choices.choice([view, *views]) if is_odd else view, starts)

    def call() -> Callable[[], None]:
        sizes = [size - choices.choice([5, 5, 6, size // 2]) for size in (SIDE, SIDE, LEVELS)]
        program = getattr(programs(), choices.choice(names))
        return functools.partial(program, field(), field(), field(), *sizes)

    return [call() for _ in range(choices.randint(2, 30))]


def on_a_mesh(choices: random.Random, memory: Array) -> Chain:
    counts = {"Cell": CELLS, "Edge": CELLS * 3 // 2}
    spread, numbers = choices.choice([2, 40, 400]), np.random.default_rng(choices.randrange(99))

    def table(source: str, target: str, slots: int) -> NDArray[Any]:
        near = np.arange(counts[source])[:, None] * counts[target] // counts[source]
        entries = (near + numbers.integers(-spread, spread, (counts[source], slots))) % counts[
            target
        ]
        return entries.astype(choices.choice([np.int32, np.int64]))

    tables = {"C2E": table("Cell", "Edge", 3), "E2C": table("Edge", "Cell", 2)}
    tables["E2C"][::97, 1] = -1
    ways = {"gradient": ("Cell", "Edge"), "divergence": ("Edge", "Cell"), "across": ("Cell",) * 2}
    # Most chains keep cells and edges in buffers of their own.
    homes = {"Cell": [0, 1, 2], "Edge": choices.choice([[3, 4], [3, 4], [2, 3]])}

    def field(location: str) -> Array:
        rows: Array = memory[choices.choice(homes[location])].reshape(-1, LEVELS)
        return rows[: counts[location]]

    def call() -> Callable[[], None]:
        name, (source, target) = choices.choice(list(ways.items()))
        arguments = field(source), field(target), counts[target] - choices.choice([0, 7]), LEVELS
        return functools.partial(getattr(programs(), name), *arguments, **tables)

    return [call() for _ in range(choices.randint(2, 20))]


if __name__ == "__main__":
    sys.exit(main())
