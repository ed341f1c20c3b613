"""Importing this registers the backends ``itir`` and ``itir:cuda`` with GT4Py and its storage."""

from itir._compiler import import_anyway

import_anyway("gt4py.cartesian")

from itir.gt4py.cartesian._backend import Backend  # noqa: E402

__all__ = ["Backend"]
