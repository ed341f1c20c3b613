"""What a definition of either dialect becomes, to be checked."""

import dataclasses
from collections.abc import Callable, Sequence

from itir import _native


@dataclasses.dataclass(frozen=True)
class Lowered:
    """A definition as ITIR.

    Attributes:
        skipped: The codes of the warnings about ITIR that say nothing about its Python.
        warnings: The reports of the warnings that were found before it became ITIR.
    """

    module: _native.Module
    skipped: Sequence[str]
    warnings: Sequence[str] = ()


Lower = Callable[[], Lowered]
