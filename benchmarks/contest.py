"""Times one program on several backends, and compares what they write."""

import dataclasses
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from icon_check import Arrays, differing
from report import FAILED, JIT, OURS, TIERS, Result, Timing
from settings import Settings


@dataclasses.dataclass(frozen=True)
class Entrant:
    """A program with its arguments, on one backend. `compile` returns the function to time."""

    arrays: Arrays
    compile: Callable[[], Callable[[], None]]


def contest(
    name: str, enter: Callable[[str], Entrant], peers: Sequence[str], settings: Settings
) -> Result:
    """The JIT compiles first, so it alone pays for what GT4Py's frontend keeps for later backends.

    The backends then take turns, so that a busy spell of the machine slows them all.
    """
    runners, timings, wrong = {}, dict.fromkeys(TIERS, FAILED), {}
    for label, tier in TIERS.items():
        os.environ["ITIR_TIER"] = tier
        runners[label] = Runner(enter(OURS))
    ours = runners[OURS]
    if not ours.changed:
        sys.exit(f"{name} changes none of its arguments")
    for field, array in ours.changed.items():
        if not np.array_equal(array, runners[JIT].changed.get(field, ()), equal_nan=True):
            wrong[JIT] = field
    for peer in () if settings.alone else peers:
        print(f"{name}: {peer}", file=sys.stderr, flush=True)
        timings[peer] = FAILED
        try:
            theirs = runners[peer] = Runner(enter(peer))
        except Exception as error:
            print(f"{peer} fails: {error}", file=sys.stderr)
            continue
        theirs.cold = _first_seen(settings.builds / "cold.json", f"{name} {peer}", theirs.cold)
        if ours.changed.keys() != theirs.changed.keys():
            wrong[peer] = ", ".join(sorted(ours.changed.keys() ^ theirs.changed.keys()))
        elif fields := differing(ours.changed, theirs.changed, settings.tolerance):
            wrong[peer] = fields

    rounds = [[runner.time() for runner in runners.values()] for _ in range(settings.repeats)]
    for (backend, runner), seconds in zip(runners.items(), zip(*rounds, strict=True), strict=True):
        timings[backend] = Timing(runner.cold, statistics.median(seconds))
    result = Result(name, ours.argument_bytes, timings, wrong)
    print(result, file=sys.stderr, flush=True)
    return result


class Runner:
    """An entrant after its first call, which took `cold` seconds and `changed` some arrays."""

    def __init__(self, entrant: Entrant) -> None:
        arrays = entrant.arrays
        before = {name: array.copy("K") for name, array in arrays.items()}
        start = time.perf_counter()
        self._call = entrant.compile()
        self._call()
        self.cold = time.perf_counter() - start
        self.changed = {n: a for n, a in arrays.items() if not np.array_equal(a, before[n])}
        self.argument_bytes = sum(array.nbytes for array in arrays.values())
        self._before = {name: before[name] for name in self.changed}

    def restore(self) -> None:
        """Undoes the calls so far, as a field that is updated in place would overflow."""
        for name, array in self.changed.items():
            np.copyto(array, self._before[name])

    def time(self) -> float:
        self.restore()
        time.sleep(0.05)  # the last backend's threads spin for a while, and would hold a core
        start = time.perf_counter()
        self._call()
        return time.perf_counter() - start


def _first_seen(path: Path, key: str, seconds: float) -> float:
    """The compile time of the run that filled the cache, which is this one if none is recorded."""
    record: dict[str, float] = json.loads(path.read_text()) if path.exists() else {}
    if key not in record:
        record[key] = seconds
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(record, indent=1))
        draft.replace(path)
    return record[key]
