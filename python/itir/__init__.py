"""A compiler for GT4Py's Iterator IR.

:func:`load` runs files on NumPy arrays, and :mod:`itir.gt4py` has the backends for GT4Py.
Frontends build trees with :mod:`itir.ir`, and get their :mod:`itir.types` from :func:`infer`.
"""

from itir import ir, types
from itir._analysis import Analysis, analyse, infer
from itir._builds import finish_builds
from itir._code import Code, code
from itir._deferred import deferred, flush
from itir._diagnostic import Diagnostic, Label, Span
from itir._error import Error
from itir._halo import Halo
from itir._load import load
from itir._native import Field, set_threads
from itir._profile import Profile, profile

__all__ = [
    "Analysis",
    "Code",
    "Diagnostic",
    "Error",
    "Field",
    "Halo",
    "Label",
    "Profile",
    "Span",
    "analyse",
    "code",
    "deferred",
    "finish_builds",
    "flush",
    "infer",
    "ir",
    "load",
    "profile",
    "set_threads",
    "types",
]
