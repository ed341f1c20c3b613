"""Small triangle meshes with ICON's neighbour tables, with and without missing neighbours."""

import functools
import itertools
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.int32]
Rows = list[list[int]]
MISSING = -1


@functools.cache
def tables(*, missing: bool) -> dict[str, Table]:
    """The tables of a torus by name. Only with `missing` are some of their entries -1.

    Then a few elements count as absent, as beyond the rim of a limited area, in all tables but
    those that define cells and edges. The last element of each location is a ghost: no other has it
    as a neighbour, so only a reader that takes -1 for an index meets it.
    """
    c2v = _triangles(5, 4)
    sides = [[frozenset((row[i], row[i - 1])) for i in range(3)] for row in c2v]
    edges = sorted({side for row in sides for side in row}, key=sorted)
    e2v = [sorted(edge) for edge in edges]
    c2e = [[edges.index(side) for side in row] for row in sides]
    defining = {"C2V": c2v, "C2E": c2e, "E2V": e2v}
    derived = derive(c2v, c2e, e2v)
    result = {}
    for name, rows in (defining | derived).items():
        table = np.array(rows, np.int32)
        ghost = np.full_like(table[:1], table.max() + 1)
        if missing and name in derived:
            table[table % 17 == 3] = MISSING
        result[name] = np.concatenate([table, ghost])
    return result


def derive(c2v: Rows, c2e: Rows, e2v: Rows) -> dict[str, Rows]:
    """The tables that follow from those that define cells and edges."""
    e2c, v2e, v2c = _inverse(c2e), _inverse(e2v), _inverse(c2v)
    c2e2c, e2c2e = _beyond(c2e, e2c), _beyond(e2c, c2e)
    c2e2co = [[cell, *row] for cell, row in enumerate(c2e2c)]
    return {
        "E2C": e2c,
        "V2E": v2e,
        "V2C": v2c,
        "V2E2V": _beyond(v2e, e2v),
        "C2E2C": c2e2c,
        "C2E2CO": c2e2co,
        "E2C2E": e2c2e,
        "E2C2EO": [[edge, *row] for edge, row in enumerate(e2c2e)],
        "E2C2V": [_distinct([*v, *_via(c, c2v)]) for v, c in zip(e2v, e2c, strict=True)],
        "C2E2C2E": [_distinct(_via(row, c2e)) for row in c2e2c],
        "C2E2C2E2C": _beyond(c2e2co, c2e2c),
    }


def _triangles(nx: int, ny: int) -> Rows:
    """The vertices of two triangles in each square of a periodic lattice."""
    halves = [[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]]
    return [
        [(i + di) % nx * ny + (j + dj) % ny for di, dj in half]
        for i, j, half in itertools.product(range(nx), range(ny), halves)
    ]


def _inverse(table: Rows) -> Rows:
    sources: Rows = [[] for _ in range(max(map(max, table)) + 1)]
    for source, row in enumerate(table):
        for target in row:
            sources[target].append(source)
    return sources


def _beyond(first: Rows, second: Rows) -> Rows:
    """What two steps reach from each element, apart from the element itself."""
    return [[x for x in _distinct(_via(row, second)) if x != own] for own, row in enumerate(first)]


def _via(row: list[int], table: Rows) -> list[int]:
    return [target for middle in row for target in table[middle]]


def _distinct(values: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(values))
