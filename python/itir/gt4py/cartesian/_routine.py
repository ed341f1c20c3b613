"""A stencil as plain data, which GT4Py's generated module can hold."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from itir import _native
from itir.gt4py.cartesian._source import Place

Node = tuple[Any, ...]
# A name, a dtype, the axes of a field, and the lengths of its data dimensions.
Declaration = tuple[str, str, str | None, list[int]]


@dataclasses.dataclass(frozen=True)
class Routine:
    name: str
    parameters: list[Declaration]
    temporaries: list[Declaration]
    source: tuple[str, str, Place]
    body: Node
    while_limit: int | None

    def module(self) -> _native.Module:
        """Its program, which takes the parameters and then the sizes of the domain."""
        body = (self.source, self.body)
        return _native.purify_cartesian(
            self.name, self.parameters, self.temporaries, body, self.while_limit
        )

    def merged(self, twins: Mapping[str, str]) -> "Routine":
        """The same without some parameters, whose twins take their places."""

        def renamed(node: Any) -> Any:
            match node:
                case ("name", str(name), []):
                    return "name", twins.get(name, name), []
                case tuple() | list():
                    return type(node)(map(renamed, node))
            return node

        kept = [parameter for parameter in self.parameters if parameter[0] not in twins]
        return dataclasses.replace(self, parameters=kept, body=renamed(self.body))
