"""Backends for ``gt4py.next``: ``program.with_backend(itir.gt4py.cpu)``."""

from itir.gt4py._backend import make_backend
from itir.gt4py._text import to_text

__all__ = ["cpu", "cuda", "interpreter", "make_backend", "to_text"]

cpu = make_backend()
"""Runs on all cores: at once through the JIT, and then as C++."""

cuda = make_backend(backend="cuda")
"""Compiles to CUDA C++, and runs on CuPy arrays in the current stream. It is experimental."""

interpreter = make_backend(backend="interpreter")
"""The reference interpreter, which is slow and needs no compiler."""
