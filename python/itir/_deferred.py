"""Queues calls, and runs them together."""

import contextlib
import os
from collections.abc import Iterator

from itir._native import Queue


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Queues this thread's calls on the CPU during its ``with`` block, and runs them tile by tile.

    **Other code must not read or write their arrays** until the block has ended, or until
    :func:`flush`. The results have the bits of the same calls one by one.
    """
    outer = Queue.current()
    queue = outer or Queue.open()
    try:
        yield
    finally:
        if not outer:
            queue.close()
        queue.flush("the block ended")


def flush() -> None:
    """Runs the calls that this thread has queued. Outside :func:`deferred` it does nothing."""
    flush_because("a flush")


def flush_because(reason: str) -> None:
    if queue := Queue.current():
        queue.flush(reason)


def _close() -> None:
    if queue := Queue.current():
        queue.close()


# A child, such as a worker of a pool, may never come to the end of the block.
os.register_at_fork(before=lambda: flush_because("a fork"), after_in_child=_close)
