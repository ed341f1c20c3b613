"""Importing this registers ``backend="itir"`` with ``gt4py.cartesian`` and ``gt4py.storage``."""

from itir.gt4py.cartesian._backend import Backend

__all__ = ["Backend"]
