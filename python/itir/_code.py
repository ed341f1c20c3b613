"""The code that a program or a stencil has become."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from itir import _native


@dataclasses.dataclass(frozen=True)
class Code:
    """One compiled variant.

    Attributes:
        tier: What runs at its next call: ``"jit"``, ``"cpp"`` or ``"cuda"``.
        itir: Its program as typed ITIR text.
        explanation: What it stores and recomputes in which loops, as ``itir explain`` says.
        lir: The low-level IR of its tier.
        cpp: Its C++ or CUDA, whether or not that has been built.
    """

    tier: str
    itir: str = dataclasses.field(repr=False)
    explanation: str = dataclasses.field(repr=False)
    lir: str = dataclasses.field(repr=False)
    cpp: str = dataclasses.field(repr=False)


def code(program: Any) -> list[Code]:
    """The variants that have been compiled for a program so far, in the order of their making.

    It takes a program or an operator of ``gt4py.next`` and a stencil of ``gt4py.cartesian`` that
    have one of our backends, and what :func:`itir.load` gives.
    """
    return [Code(*listing) for kernel in _kernels(program) for listing in kernel.listings()]


def _kernels(program: Any) -> Iterable[_native.Kernel]:
    if hasattr(program, "_itir_kernels_"):
        return list(program._itir_kernels_())
    if type(program).__module__.startswith("gt4py.next."):
        from itir.gt4py._backend import kernels_of

        return kernels_of(program)
    raise TypeError(f"itir.code takes a program that itir runs, not a {type(program).__name__}")
