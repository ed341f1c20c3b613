"""Lets GT4Py's ``compile()`` end in C++, although the first call does not wait for that."""

import atexit
import concurrent.futures
import sys
from typing import Any

from gt4py.next.otf import compiled_program

from itir import _builds, _native

# The futures that `gt4py.next.wait_for_compilation()` waits for. It removes each afterwards.
_PENDING: Any = compiled_program._ongoing_compilations


class _Builds:
    """Stands among those futures for all of our C++."""

    has_called = False

    def exception(self) -> None:
        _builds.finish_builds()


_BUILDS = _Builds()


def order(kernel: _native.Kernel) -> None:
    kernel.prepare("order")
    _PENDING[_BUILDS] = "itir"


def note_call() -> None:
    _BUILDS.has_called = True
    _PENDING[_BUILDS] = "itir"


_builds.FRONTENDS.append(lambda: concurrent.futures.wait(set(_PENDING.copy()) - {_BUILDS}))


@atexit.register
def _finish_if_idle() -> None:
    """A script that compiles and calls nothing is there to fill the cache."""
    if _BUILDS in _PENDING and not _BUILDS.has_called and not hasattr(sys, "last_value"):
        _native.finish_builds()
