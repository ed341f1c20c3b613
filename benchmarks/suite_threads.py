"""Our run time on one thread and on all, for the programs of the other suites."""

import functools
import statistics
from collections.abc import Sequence

import itir
import suite_gtscript
import suite_icon
import torus
from contest import Entrant, Runner
from machine import Machine, measure
from report import OURS, Section, number, table
from settings import Settings

PROGRAMS = (*suite_icon.PROGRAMS, *suite_gtscript.PROGRAMS)


def run(names: Sequence[str], settings: Settings, host: Machine) -> Section:
    counts = (1, settings.threads)
    rows = []
    for name in names:
        if name in suite_gtscript.PROGRAMS or suite_icon.loads(name, settings):
            time = functools.partial(_time, Runner(_enter(name, settings)))
            rounds = [[*map(time, counts)] for _ in range(settings.repeats)]
            one, many = map(statistics.median, zip(*rounds, strict=True))
            rows.append([f"`{name}`", *map(number, (1e3 * one, 1e3 * many, one / many))])
    triad = host.bytes_per_second / measure(1).bytes_per_second
    header = ["Program", "One thread, ms", f"{settings.threads} threads, ms", "Gain"]
    return Section(f"{table(header, rows)}\n\nThe triad's gain is {number(triad)}.")


def _enter(name: str, settings: Settings) -> Entrant:
    if name in suite_gtscript.PROGRAMS:
        return suite_gtscript.enter(name, settings, OURS)
    tables = torus.tables(*settings.mesh, missing=settings.missing)
    return suite_icon.enter(name, tables, settings, OURS)


def _time(runner: Runner, threads: int) -> float:
    itir.set_threads(threads)
    return runner.time()
