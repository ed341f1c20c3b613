"""Importing this registers ``backend="itir"`` with ``gt4py.cartesian`` and ``gt4py.storage``."""

import importlib
import os
import sys

try:
    importlib.import_module("gt4py.cartesian")
except FileNotFoundError:
    # On import it asks the C++ compiler for its version. Any program that has one will do.
    with importlib.import_module("unittest.mock").patch.dict(os.environ, CXX=sys.executable):
        importlib.import_module("gt4py.cartesian")

from itir.gt4py.cartesian._backend import Backend

__all__ = ["Backend"]
