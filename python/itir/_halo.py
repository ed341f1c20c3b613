"""How far a program reads, for callers that split a domain."""

from typing import NamedTuple

from itir import _native


class Halo(NamedTuple):
    """How far from the points that a statement writes a field is read, along one dimension.

    Attributes:
        low: The least offset: -1 for a centred difference.
        high: The greatest offset: 1 for a centred difference.
        hops: The most neighbour tables that a read goes through, one after the other.
        dynamic: Whether run-time offsets add to these.
    """

    low: int
    high: int
    hops: int
    dynamic: bool


def halos(module: _native.Module, entry: str) -> dict[str, dict[str, Halo]]:
    return {
        field: {dimension: Halo(*members) for dimension, members in dimensions.items()}
        for field, dimensions in _native.halos(module, entry).items()
    }
