"""Waits for the C++ that is built behind the JIT's code."""

from collections.abc import Callable

from itir import _native

# Each waits until a frontend's own pending compilations have reached us.
FRONTENDS: list[Callable[[], object]] = []


def finish_builds() -> None:
    """Builds the C++ of every kernel that has run or has been compiled ahead, and waits for it."""
    for wait in FRONTENDS:
        wait()
    _native.finish_builds()
