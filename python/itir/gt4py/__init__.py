"""Backends for ``gt4py.next``: ``program.with_backend(itir.gt4py.cpu)``."""

from itir.gt4py._backend import make_backend
from itir.gt4py._transcribe import to_text

__all__ = ["cpu", "interpreter", "make_backend", "to_text"]

cpu = make_backend()
"""Compiles to C++ with OpenMP."""

interpreter = make_backend(backend="interpreter")
"""The reference interpreter, which is slow and needs no compiler."""
