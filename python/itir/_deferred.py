"""Queues calls, and runs them together."""

import contextlib
from collections.abc import Iterator

from itir import _native


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Queues this thread's calls on the CPU during its ``with`` block, and runs them tile by tile.

    **Other code must not read or write their arrays** until the block has ended, or until
    :func:`flush`. The results have the bits of the same calls one by one.
    """
    _native.begin_deferring()
    try:
        yield
    finally:
        _native.end_deferring()


def flush() -> None:
    """Runs the calls that this thread has queued. Outside :func:`deferred` it does nothing."""
    _native.flush("a flush")
