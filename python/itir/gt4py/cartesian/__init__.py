"""Importing this registers ``backend="itir"`` with ``gt4py.cartesian`` and ``gt4py.storage``."""

from itir._compiler import import_anyway

import_anyway("gt4py.cartesian")

from itir.gt4py.cartesian._backend import Backend  # noqa: E402

__all__ = ["Backend"]
