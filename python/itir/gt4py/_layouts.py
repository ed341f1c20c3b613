"""Foresees how the arrays of a program's calls will lie in memory."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import gt4py.next as gtx
from gt4py.next.embedded.nd_array_field import NdArrayField
from gt4py.next.type_system import type_specifications as ts

# An array's contiguous axis, and whether its elements have 64 bits, by its name in the signature.
Layouts = dict[str, tuple[int, bool]]


def foresee(
    program: Any, types: Any, offset_provider: Mapping[str, Any], allocator: Any
) -> Layouts:
    """Fields lie as the allocator lays them out, and neighbour tables as those that are at hand."""
    layouts = {}
    for parameter, given in zip(program.params, types, strict=False):
        for name, spec in _fields(str(parameter.id), parameter.type or given):
            element = getattr(spec.dtype, "element_type", spec.dtype)
            layouts[name] = _allocated(allocator, tuple(spec.dims), str(element))
    for name, table in offset_provider.items():
        # GT4Py 1.2.6 hands over a copy, which has lost the table's layout.
        if type(table).__name__ == "_CompileTimeConnectivity":
            layouts[name] = _allocated(allocator, table.domain.dims, table.ndarray.dtype.name)
        elif isinstance(table, NdArrayField):
            layouts[name] = _layout(table.ndarray)
    return {name: layout for name, layout in layouts.items() if layout is not None}


def _fields(name: str, spec: Any) -> Iterator[tuple[str, ts.FieldType]]:
    if isinstance(spec, ts.TupleType | ts.NamedCollectionType):
        for index, member in enumerate(spec.types):
            yield from _fields(f"{name}.{index}", member)
    elif isinstance(spec, ts.FieldType) and isinstance(spec.dtype, ts.ScalarType):
        yield name, spec


@functools.cache
def _allocated(
    allocator: Any, dims: tuple[gtx.Dimension, ...], dtype: str
) -> tuple[int, bool] | None:
    try:
        return _layout(gtx.empty(dict.fromkeys(dims, 2), dtype, allocator=allocator).ndarray)
    except (TypeError, ValueError):  # GT4Py allocates no such field, so a call brings its own
        return None


def _layout(array: Any) -> tuple[int, bool] | None:
    size = array.dtype.itemsize
    units = [axis for axis, stride in enumerate(array.strides) if stride == size]
    return (units[-1], size == 8) if units else None
