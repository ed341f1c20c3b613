"""Lets GT4Py's ``compile()`` end in C++, although the first call does not wait for that."""

import atexit
import sys
from typing import Any

from gt4py.next.otf import compiled_program

from itir import _native


class _Builds:
    """Stands among the futures that ``gt4py.next.wait_for_compilation()`` waits for."""

    def __init__(self) -> None:
        self.is_idle = True

    def exception(self) -> None:
        _native.finish_builds()


BUILDS = _Builds()


def order(kernel: _native.Kernel) -> None:
    kernel.prepare("order")
    waited_for: Any = compiled_program._ongoing_compilations
    waited_for[BUILDS] = "itir"


@atexit.register
def _finish_if_idle() -> None:
    """A script that compiles and calls nothing is there to fill the cache."""
    if (
        BUILDS.is_idle
        and BUILDS in compiled_program._ongoing_compilations
        and not hasattr(sys, "last_value")
    ):
        _native.finish_builds()
