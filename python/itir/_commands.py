"""The commands ``itir`` and ``itir-check``, for those who install the wheel."""

import signal
import sys

from itir import _cuda, _native


def itir() -> int:
    _cuda.offer_nvrtc()
    return _run("itir")


def itir_check() -> int:
    return _run("itir-check")


def _run(name: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would wait for the command
    return _native.command([name, *sys.argv[1:]])
