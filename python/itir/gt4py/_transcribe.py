"""From a GT4Py program to a module, exactly as GT4Py's frontend made it."""

from collections.abc import Mapping, Sequence
from typing import Any

from gt4py.next import common
from gt4py.next.iterator import ir
from gt4py.next.type_system import type_specifications as ts

from itir import _native


def transcribe(
    program: ir.Program,
    argument_types: Sequence[ts.TypeSpec],
    offset_provider: Mapping[str, Any] | None,
    column_axis: common.Dimension | None,
) -> _native.Module:
    """The module of a program. A parameter that declares no type takes that of its argument."""
    given = dict(enumerate(argument_types))
    types = [parameter.type or given.get(i) for i, parameter in enumerate(program.params)]
    offsets = common.offset_provider_to_type(offset_provider or {})
    return _native.Module.from_gt4py(program, types, offsets, column_axis)
