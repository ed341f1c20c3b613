"""A periodic triangle mesh of any size, numbered so that neighbours are close in memory."""

import itertools

import numpy as np

import mesh

NAMES = (
    *("C2V", "C2E", "E2V", "E2C", "V2E", "V2C"),
    *("C2E2C", "C2E2CO", "E2C2E", "E2C2EO", "E2C2V", "V2E2V", "C2E2C2E", "C2E2C2E2C"),
)
# The programs read these only in sums. At any other gap the peers would read outside their arrays.
WITH_GAPS = ("V2E", "V2C", "C2E2CO", "E2C2E", "E2C2EO")


def tables(nx: int, ny: int, *, missing: bool) -> dict[str, mesh.Table]:
    """The tables for `nx` by `ny` vertices, each of which owns two cells and three edges.

    With `missing`, one row in 17 lacks its last neighbour, in the tables that may have gaps.
    """
    points = sorted(itertools.product(range(nx), range(ny)), key=_morton)
    number = {point: vertex for vertex, point in enumerate(points)}
    c2v: mesh.Rows = []
    e2v: mesh.Rows = []
    for (i, j), own in number.items():
        x, y, xy = (number[(i + di) % nx, (j + dj) % ny] for di, dj in [(1, 0), (0, 1), (1, 1)])
        c2v += [[own, x, xy], [own, xy, y]]
        e2v += [[own, x], [own, y], [own, xy]]
    edges = {frozenset(ends): edge for edge, ends in enumerate(e2v)}
    c2e = [[edges[frozenset(side)] for side in [(a, b), (b, c), (c, a)]] for a, b, c in c2v]
    rows = {"C2V": c2v, "C2E": c2e, "E2V": e2v} | mesh.derive(c2v, c2e, e2v)
    result = {name: np.array(rows[name], np.int32) for name in NAMES}
    for name in WITH_GAPS if missing else ():
        result[name][::17, -1] = mesh.MISSING
    return result


def _morton(point: tuple[int, ...]) -> int:
    """The place on a space-filling curve: binary digits, read in base four, interleave."""
    return sum(int(f"{coordinate:b}", 4) << axis for axis, coordinate in enumerate(point))
