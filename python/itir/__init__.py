"""A compiler for GT4Py's Iterator IR.

:func:`load` runs files on NumPy arrays, and :mod:`itir.gt4py` has the backends for GT4Py.
"""

from itir._error import Error
from itir._halo import Halo
from itir._load import load
from itir._native import Field

__all__ = ["Error", "Field", "Halo", "load"]
