"""Splits a periodic domain over MPI ranks, and exchanges the halos that the program reports.

    pip install . mpi4py mpich
    mpiexec -n 4 python examples/mpi/transport.py

Rank 0 then runs the whole domain alone. The exit status is 0 if the results have the same bits.
"""

import sys
from pathlib import Path

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import itir

Array = NDArray[np.float64]
SHAPE, STEPS = (45, 38, 11), 20

# Strict mode rounds alike wherever a point lies in a block or a vector.
step = itir.load(Path(__file__).with_suffix(".itir"), strict_fp=True).step

# For each input and axis, how many points it needs before and after those that are written.
WIDTHS = {
    field: [(max(-halos[axis].low, 0), max(halos[axis].high, 0)) for axis in "IJK"]
    for field, halos in step.halos().items()
}


def main() -> int:
    world = MPI.COMM_WORLD
    grid = world.Create_cart(MPI.Compute_dims(world.size, 2), periods=[True, True])
    random = np.random.default_rng(0)
    tracer, wind = random.uniform(0.0, 1.0, SHAPE), random.uniform(0.1, 0.4, SHAPE)

    own = share(grid, grid.rank)
    start = [own[0].start, own[1].start, 0]
    parts = grid.gather(distributed(grid, tracer[own].copy(), wind[own], start))
    if parts is None:
        return 0
    result = np.empty(SHAPE)
    for rank, part in enumerate(parts):
        result[share(grid, rank)] = part
    same = result.tobytes() == alone(tracer, wind).tobytes()
    print(f"halos: {WIDTHS}")
    print(f"{grid.size} ranks and one rank {'agree bit for bit' if same else 'DIFFER'}")
    return not same


def share(grid: MPI.Cartcomm, rank: int) -> tuple[slice, ...]:
    """The points along I and J that a rank owns."""
    axes = zip(SHAPE[:2], grid.Get_coords(rank), grid.dims, strict=True)
    return tuple(slice(size * n // count, size * (n + 1) // count) for size, n, count in axes)


def distributed(grid: MPI.Cartcomm, tracer: Array, wind: Array, start: list[int]) -> Array:
    """Advances one rank's points. Fields keep their global indices, from `start` on."""

    def with_halo(name: str, values: Array) -> itir.Field:
        padded = np.pad(values, WIDTHS[name], constant_values=np.nan)
        exchange(grid, padded, WIDTHS[name])
        origin = [first - before for first, (before, _) in zip(start, WIDTHS[name], strict=True)]
        return itir.Field(padded, origin)

    steady_wind = with_halo("wind", wind)
    for _ in range(STEPS):
        step(with_halo("tracer", tracer), steady_wind, itir.Field(tracer, start))
    return tracer


def exchange(grid: MPI.Cartcomm, padded: Array, widths: list[tuple[int, int]]) -> None:
    """Fills the halo. The slabs along J include the halo along I, which brings the corners."""
    for axis, (before, after) in enumerate(widths[:2]):
        rows = np.moveaxis(padded, axis, 0)
        end = len(rows) - after
        lower, upper = grid.Shift(axis, 1)
        rows[:before] = grid.sendrecv(rows[end - before : end], dest=upper, source=lower)
        rows[end:] = grid.sendrecv(rows[before : before + after], dest=lower, source=upper)


def alone(tracer: Array, wind: Array) -> Array:
    """The same steps without MPI, and with a generous halo that owes nothing to the report."""

    def wrapped(values: Array) -> itir.Field:
        return itir.Field(np.pad(values, 4, mode="wrap"), [-4, -4, -4])

    for _ in range(STEPS):
        step(wrapped(tracer), wrapped(wind), tracer)
    return tracer


if __name__ == "__main__":
    sys.exit(main())
