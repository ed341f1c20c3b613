"""From a GT4Py program to a module, exactly as GT4Py's frontend made it."""

from collections.abc import Mapping, Sequence
from typing import Any

from gt4py.next import common
from gt4py.next.ffront import past_to_itir, transform_utils
from gt4py.next.ffront.decorator import Program
from gt4py.next.iterator import ir
from gt4py.next.type_system import type_specifications as ts

from itir import _native


def to_text(program: Program, offset_provider: Mapping[str, Any] | None = None) -> str:
    """The program as ITIR text, with its parameters' types and the connectivities that it uses.

    The offset provider may hold neighbour tables or their types.
    """
    if not isinstance(program, Program):
        raise TypeError(f"to_text takes a `@gtx.program`, not a {type(program).__name__}")
    closure = transform_utils._get_closure_vars_recursively(program.past_stage.closure_vars)
    axis = past_to_itir._column_axis(closure)
    return transcribe(program.gtir, (), offset_provider, axis).to_text()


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
