"""Times one program on several backends, and compares what they write."""

import dataclasses
import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from icon_check import Arrays, differing
from report import OURS, Result, Timing
from settings import Settings


@dataclasses.dataclass(frozen=True)
class Entrant:
    """A program with its arguments, on one backend. `compile` returns the function to time."""

    arrays: Arrays
    compile: Callable[[], Callable[[], None]]


def contest(
    name: str, enter: Callable[[str], Entrant], peers: Sequence[str], settings: Settings
) -> Result:
    """Ours goes first, so it alone pays for what GT4Py's frontend keeps for later backends."""
    timing, ours, size = _measure(enter(OURS), settings.repeats)
    if not ours:
        sys.exit(f"{name} changes none of its arguments")
    timings, wrong = {OURS: timing}, {}
    for peer in () if settings.alone else peers:
        print(f"{name}: {peer}", file=sys.stderr, flush=True)
        timing, theirs, _ = _measure(enter(peer), settings.repeats)
        cold = _first_seen(settings.builds / "cold.json", f"{name} {peer}", timing.compile)
        timings[peer] = Timing(cold, timing.run)
        if ours.keys() != theirs.keys():
            wrong[peer] = ", ".join(sorted(ours.keys() ^ theirs.keys()))
        elif fields := differing(ours, theirs, settings.tolerance):
            wrong[peer] = fields
    result = Result(name, size, timings, wrong)
    print(result, file=sys.stderr, flush=True)
    return result


def _measure(entrant: Entrant, repeats: int) -> tuple[Timing, Arrays, int]:
    """The times, the arrays that a call changes as it leaves them, and the bytes of all arrays."""
    arrays = entrant.arrays
    before = {name: array.copy("K") for name, array in arrays.items()}
    start = time.perf_counter()
    call = entrant.compile()
    call()
    first_result = time.perf_counter() - start
    changed = [name for name in arrays if not np.array_equal(arrays[name], before[name])]

    seconds = []
    for _ in range(repeats):
        for name in changed:  # a field that is updated in place would soon overflow
            np.copyto(arrays[name], before[name])
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    timing = Timing(first_result, statistics.median(seconds))
    return timing, {name: arrays[name] for name in changed}, sum(a.nbytes for a in arrays.values())


def _first_seen(path: Path, key: str, seconds: float) -> float:
    """The compile time of the run that filled the cache, which is this one if none is recorded."""
    record: dict[str, float] = json.loads(path.read_text()) if path.exists() else {}
    if key not in record:
        record[key] = seconds
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(record, indent=1))
        draft.replace(path)
    return record[key]
