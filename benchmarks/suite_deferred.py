"""Chains of calls inside `itir.deferred()`, beside the same calls one by one."""

import contextlib
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gt4py.next as gtx
import gt4py.storage
import numpy as np
from gt4py.cartesian import gtscript

import chains
import itir
import itir.gt4py
import itir.gt4py.cartesian
import torus
from machine import Machine
from report import Section, number, table
from settings import Settings

# The calls of a chain, and its arrays.
Chain = tuple[list[Callable[[], Any]], list[Any]]
CPU = itir.gt4py.cpu


def _gtscript(steps: Sequence[Any], rounds: int, domain: Sequence[int], fields: int = 3) -> Chain:
    """With three fields the stencils take turns on two of them. With more, no calls share any."""
    shape, origin = (domain[0] + 2, domain[1] + 2, domain[2]), (1, 1, 0)
    arrays: list[Any] = [
        gt4py.storage.from_array(_random(shape), backend="itir", aligned_index=origin)
        for _ in range(fields)
    ]
    stencils = [gtscript.stencil("itir", step, rebuild=True) for step in steps]  # type: ignore[no-untyped-call]
    calls: list[Callable[[], Any]] = []
    for turn, stencil in enumerate(stencils * rounds):
        own = arrays[3 * turn % fields :][:3][:: -1 if turn % 2 else 1]
        calls.append(partial(stencil, *own, origin=origin, domain=tuple(domain)))
    return calls, arrays


def _box(settings: Settings) -> Chain:
    sizes = dict(zip([chains.I, chains.J, chains.K], settings.domain, strict=True))
    inside = {dim: (0, size) if dim == chains.K else (1, size - 1) for dim, size in sizes.items()}
    a, b, rate = (_field(sizes) for _ in range(3))
    spread = partial(chains.spread.with_backend(CPU), domain=inside, offset_provider={})
    calls: list[Any] = [partial(spread, a, rate, out=b), partial(spread, b, rate, out=a)]
    return calls * 10, [a.ndarray, b.ndarray]


def _mesh(settings: Settings) -> Chain:
    found: Any = torus.tables(2 * settings.mesh[0], 2 * settings.mesh[1], missing=False)
    tables = {
        name: gtx.as_connectivity(offset.target, offset.source, found[name], allocator=CPU)
        for name, offset in {"C2E": chains.C2E, "E2C": chains.E2C}.items()
    }
    cells = _field({chains.Cell: len(found["C2E"]), chains.K: 80})
    rate, flux = (_field({chains.Edge: len(found["E2C"]), chains.K: 80}) for _ in range(2))
    calls: list[Any] = [
        partial(chains.gradient.with_backend(CPU), cells, rate, out=flux, offset_provider=tables),
        partial(chains.converge.with_backend(CPU), cells, flux, out=cells, offset_provider=tables),
    ]
    return calls * 10, [cells.ndarray, flux.ndarray]


PROGRAMS: dict[str, Callable[[Settings], Chain]] = {
    "planes": lambda it: _gtscript([chains.diffuse, chains.relax], 5, it.domain),
    "many_planes": lambda it: _gtscript([chains.diffuse, chains.relax], 25, it.domain),
    "columns": lambda it: _gtscript([chains.drain, chains.relax], 10, it.domain),
    "next_box": _box,
    "next_mesh": _mesh,
    "unrelated": lambda it: _gtscript([chains.diffuse], 6, it.domain, fields=18),
    "small": lambda it: _gtscript([chains.diffuse, chains.relax], 25, (16, 16, 16)),
}


def run(names: Sequence[str], settings: Settings, host: Machine) -> Section:
    rows, agrees = [], True
    for name in names:
        with contextlib.chdir(settings.builds):
            calls, arrays = PROGRAMS[name](settings)
        start = [array.copy("K") for array in arrays]
        timed = partial(_time, calls, list(zip(arrays, start, strict=True)))
        timed(contextlib.nullcontext())
        expected = [array.tobytes() for array in arrays]
        with itir.profile() as profile:
            first = timed(itir.deferred())
        agrees &= [array.tobytes() for array in arrays] == expected
        rounds = [
            (timed(contextlib.nullcontext()), timed(itir.deferred()))
            for _ in range(settings.repeats)
        ]
        plain, queued = map(statistics.median, zip(*rounds, strict=True))
        tiles = ", ".join(dict.fromkeys(group.tiles or "none" for group in profile.groups))
        figures = map(number, (1e3 * plain, 1e3 * queued, 1e3 * first, plain / queued))
        rows.append([f"`{name}`", str(len(calls)), tiles, *figures])
    header = [
        "Chain",
        "Calls",
        "Tiles",
        "One by one, ms",
        "Deferred, ms",
        "The first time, ms",
        "Gain",
    ]
    verdict = "No bit differs." if agrees else "**Some bits differ.**"
    return Section(f"{table(header, rows)}\n\n{verdict}", agrees=agrees)


def _time(calls: Sequence[Callable[[], Any]], starts: Sequence[Any], block: Any) -> float:
    for array, values in starts:
        np.copyto(array, values)
    start = time.perf_counter()
    with block:
        for call in calls:
            call()
    return time.perf_counter() - start


def _field(sizes: dict[Any, int]) -> Any:
    return gtx.as_field(list(sizes), _random(list(sizes.values())), allocator=CPU)


def _random(shape: Sequence[int]) -> Any:
    return np.random.default_rng(1).uniform(0.05, 0.2, shape)
