"""A stencil as plain data, which GT4Py's generated module can hold."""

import dataclasses
from typing import Any

from itir import _native
from itir._options import Options
from itir.gt4py.cartesian._source import Place

Node = tuple[Any, ...]
# A name, a dtype, the axes of a field, and the lengths of its data dimensions.
Declaration = tuple[str, str, str | None, list[int]]


@dataclasses.dataclass(frozen=True)
class Routine:
    name: str
    parameters: list[Declaration]
    temporaries: list[Declaration]
    source: tuple[list[tuple[str, str]], Place]
    body: Node
    while_limit: int | None

    def module(self) -> _native.Module:
        """Its program, which takes the parameters and then the sizes of the domain."""
        return self._library().module(self.name)

    def warnings(self) -> list[str]:
        """The reports of what is almost surely a mistake in it."""
        return self._library().warnings()

    def kernel(self, options: Options) -> _native.Kernel:
        return self._library().specialise(self.name, [], options.native())[1]

    def _library(self) -> _native.Library:
        body = (self.source, self.body)
        return _native.cartesian_library(
            self.name, self.parameters, self.temporaries, body, self.while_limit
        )
