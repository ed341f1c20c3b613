"""The programs of the ICON4Py and GTScript suites on a GPU, beside GT4Py's backends for one."""

import contextlib
import dataclasses
import functools
import importlib
import math
import statistics
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import suite_gtscript
import suite_icon
import torus
from contest import Entrant, Runner
from icon_check import differing
from report import OURS, Section, number, table
from settings import Settings

cupy: Any = importlib.import_module("cupy")

PROGRAMS = (*suite_icon.PROGRAMS, *suite_gtscript.PROGRAMS)
# GT4Py's two families of backends, by their names in `gt4py.next` and in GTScript.
PEERS = {"GridTools": ("gtfn", "gt:gpu"), "DaCe": ("DaCe", "dace:gpu")}
# More than one block of threads along each horizontal axis.
SMALL: dict[str, Any] = {"mesh": (17, 16), "domain": (70, 9, 20)}
COPIED_BYTES = 1 << 30

_tables = functools.cache(functools.partial(torus.tables, missing=False))


def enter(name: str, settings: Settings, backend: str, xp: Any = np) -> Entrant:
    """`xp` is the module that draws the values."""
    in_next, in_gtscript = PEERS.get(backend, (OURS, "itir:cuda" if settings.gpu else OURS))
    if name in suite_icon.PROGRAMS:
        return suite_icon.enter(name, _tables(*settings.mesh), settings, in_next, xp)
    return suite_gtscript.enter(name, settings, in_gtscript, xp)


def agrees_with_the_cpu(name: str, settings: Settings) -> bool:
    cupy.cuda.set_allocator(None)  # CuPy's pool would hide the ends of arrays from the sanitizer
    results = []
    for gpu in (True, False):
        entrant = enter(name, dataclasses.replace(settings, **SMALL, gpu=gpu), OURS)
        if not Runner(entrant).changed:
            sys.exit(f"{name} changes none of its arguments")
        results.append({field: cupy.asnumpy(array) for field, array in entrant.arrays.items()})
    wrong = differing(results[0], results[1], settings.tolerance)
    print(f"{name} {f'differs in {wrong} from' if wrong else 'agrees with'} the CPU", flush=True)
    return not wrong


def run(names: Sequence[str], settings: Settings) -> Section:
    source, target = cupy.empty((2, COPIED_BYTES), np.uint8)
    copy = functools.partial(cupy.copyto, target, source)
    seconds = statistics.median(_seconds(copy, after=copy) for _ in range(settings.repeats))
    bandwidth = 2 * COPIED_BYTES / seconds
    peers = [] if settings.alone else list(PEERS)
    rows, faults = [], []
    for name in names:
        # The peers write into the current folder, and would read a pyproject.toml there.
        with contextlib.chdir(settings.builds):
            size, times, wrong = _contest(name, peers, settings, copy)
        cupy.get_default_memory_pool().free_all_blocks()
        ours = times[OURS]
        row = [f"`{name}`", f"{size / 1e6:,.0f}", f"{size / ours / bandwidth:.0%}"]
        row += [number(1e3 * times.get(backend, math.nan)) for backend in (OURS, *peers)]
        best = min((times[peer] for peer in peers if peer in times), default=math.nan)
        rows.append(row + [f"**{number(best / ours)}**"] * bool(peers))
        faults += wrong
        print(*rows[-1], *wrong, file=sys.stderr, flush=True)
    header = ["Program", "MB", "Share of a copy", *(f"{it}, ms" for it in (OURS, *peers))]
    device = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    verdict = " ".join([f"{device}. A copy moves {bandwidth / 1e9:,.0f} GB/s.", *faults])
    text = f"{table(header + ['Gain'] * bool(peers), rows)}\n\n{verdict}"
    return Section(text, agrees=not faults)


def _contest(
    name: str, peers: Sequence[str], settings: Settings, copy: Callable[[], None]
) -> tuple[int, dict[str, float], list[str]]:
    """The bytes that a program must move, the seconds of each backend, and what differs."""
    ours = _Runner(enter(name, settings, OURS, cupy))
    runners, wrong = {OURS: ours}, []
    for peer in peers:
        try:
            runners[peer] = _Runner(enter(name, settings, peer, cupy))
        except Exception as error:
            print(f"{peer} fails on {name}: {error}", file=sys.stderr)
            continue
        if fields := differing(runners[peer].arrays, ours.arrays, settings.tolerance):
            wrong.append(f"**`{name}` differs from {peer} in {fields}.**")
    size = ours.traffic()
    rounds = [{it: runners[it].time_after(copy) for it in runners} for _ in range(settings.repeats)]
    return size, {it: statistics.median(times[it] for times in rounds) for it in runners}, wrong


class _Runner(Runner):
    """A runner whose arrays are on the GPU."""

    def __init__(self, entrant: Entrant) -> None:
        super().__init__(entrant)
        self.arrays = entrant.arrays

    def time_after(self, copy: Callable[[], None]) -> float:
        self.restore()
        return _seconds(self._call, after=copy)

    def traffic(self) -> int:
        """The bytes that the first call has changed, and those of each field that matters to them.

        A field matters if another order of its columns gives other results.
        """
        changed = {name: self.arrays[name] != old for name, old in self._before.items()}
        results = {name: self.arrays[name].copy("K") for name in changed}
        size = sum(int(changed[name].sum()) * results[name].dtype.itemsize for name in changed)
        for name, array in self.arrays.items():
            self.restore()
            array[...] = np.roll(array, 1, axis=0)
            self._call()
            if any(((self.arrays[it] != results[it]) & changed[it]).any() for it in changed):
                size += array.nbytes
            if name not in changed:
                array[...] = np.roll(array, -1, axis=0)
        return size


def _seconds(work: Callable[[], None], after: Callable[[], None]) -> float:
    """As the GPU sees it. The copy before it empties the cache, and hides the host's part."""
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    after()
    start.record()
    work()
    end.record()
    end.synchronize()
    return float(cupy.cuda.get_elapsed_time(start, end)) / 1e3
