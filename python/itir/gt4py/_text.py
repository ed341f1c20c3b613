"""A program or an operator as a module of its own, outside any call."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gt4py._core.definitions import dtype
from gt4py.next import common
from gt4py.next.ffront import past_to_itir, transform_utils
from gt4py.next.ffront import type_specifications as frontend_types
from gt4py.next.ffront.decorator import FieldOperator, Program
from gt4py.next.ffront.fbuiltins import FieldOffset
from gt4py.next.ffront.gtcallable import GTCallable
from gt4py.next.iterator import ir
from gt4py.next.iterator.ir_utils import ir_makers as im
from gt4py.next.type_system import type_specifications as ts

from itir import _native
from itir.gt4py._transcribe import transcribe

# The length of a connectivity that the text writes as `[_]`.
OPEN = 0
COLLECTIONS = (ts.TupleType, ts.NamedCollectionType)


def to_text(
    program: Program | FieldOperator, offset_provider: Mapping[str, Any] | None = None
) -> str:
    """A program, field operator or scan operator as ITIR text, with the types of its parameters.

    An operator becomes a program that writes its result to a last parameter, ``out``.

    The offset provider may hold neighbour tables or their types. A connectivity that it lacks is
    declared without the length of its rows, which is enough to check the text but not to run it.
    """
    if not isinstance(program, Program | FieldOperator):
        raise TypeError(f"to_text takes a program or an operator, not a {type(program).__name__}")
    return module_of(program, offset_provider or {}).to_text()


def module_of(entry: Program | FieldOperator, offset_provider: Mapping[str, Any]) -> _native.Module:
    """The module that `to_text` prints, with its places in the Python files."""
    stage = entry.past_stage if isinstance(entry, Program) else entry.foast_stage
    closure = transform_utils._get_closure_vars_recursively(stage.closure_vars)
    axis = past_to_itir._column_axis({**closure, entry.__name__: entry})
    program = entry.gtir if isinstance(entry, Program) else _program_of(entry, closure)
    offsets = {tag: _type_of(one) for tag, one in closure.items() if isinstance(one, FieldOffset)}
    offsets |= _sparse_offsets(entry, program, offsets)
    provided = common.offset_provider_to_type(offset_provider)
    return transcribe(program, (), {**offsets, **provided}, axis)


def _sparse_offsets(
    entry: Program | FieldOperator, program: ir.Program, known: Mapping[str, Any]
) -> dict[str, Any]:
    """The module's offsets for those local dimensions of the parameters that `known` lacks.

    `neighbor_sum(weights, axis=C2EDim)` needs the connectivity, but does not name it.
    """
    wanted = {dim for parameter in program.params for dim in _dimensions(parameter.type)}
    wanted -= {dim for one in known.values() for dim in getattr(one, "domain", ())}
    definition: Any = entry.definition
    found = {}
    for one in definition.__globals__.values():
        if isinstance(one, FieldOffset) and len(one.target) == 2 and one.target[-1] in wanted:
            wanted.remove(one.target[-1])
            found[str(one.value)] = _type_of(one)
    return found


def _dimensions(spec: Any) -> list[common.Dimension]:
    if isinstance(spec, COLLECTIONS):
        return [dim for member in spec.types for dim in _dimensions(member)]
    return list(spec.dims) if isinstance(spec, ts.FieldType) else []


def _type_of(offset: FieldOffset) -> Any:
    """What an offset provider would say of an offset, as far as its definition tells."""
    if len(offset.target) == 1:
        return offset.source
    return common.NeighborConnectivityType(
        domain=offset.target,
        codomain=offset.source,
        skip_value=None,
        dtype=dtype(np.int32),
        max_neighbors=OPEN,
    )


def _program_of(operator: FieldOperator, closure: Mapping[str, Any]) -> ir.Program:
    """A program that writes the operator's body to all of its last parameter."""
    node, own = operator.foast_stage.foast_node, operator.__gt_gtir__()
    written = node.definition
    types: list[Any] = [*(parameter.type for parameter in written.params), written.type.returns]  # type: ignore[union-attr]
    if isinstance(node.type, frontend_types.ScanOperatorType):
        # Its first parameter is the carry, and the others are levels of columns.
        types = [_as_field(one, [node.type.axis]) for one in types[1:]]
    types[-1] = _as_field(types[-1], [])

    called = {
        name: one.__gt_gtir__() for name, one in closure.items() if isinstance(one, GTCallable)
    }
    names = [str(parameter.id) for parameter in own.params]
    candidates = ("out" + "_" * count for count in itertools.count())
    out = next(name for name in candidates if name not in names and name not in called)
    places = [*(one.location for one in written.params[-len(names) :] if names), node.location]
    return ir.Program(
        id=own.id,
        function_definitions=[
            ir.FunctionDefinition(id=name, params=one.params, expr=one.expr, location=one.location)
            for name, one in called.items()
        ],
        params=[
            ir.Sym(id=name, type=spec, location=place)
            for name, spec, place in zip([*names, out], types, places, strict=True)
        ],
        declarations=[],
        body=[ir.SetAt(expr=own.expr, domain=_domain(im.ref(out), types[-1]), target=im.ref(out))],
        location=node.location,
    )


def _as_field(spec: Any, dims: list[common.Dimension]) -> Any:
    """The type with a field over `dims` in the place of each scalar."""
    if isinstance(spec, COLLECTIONS):
        return ts.TupleType(types=[_as_field(member, dims) for member in spec.types])
    return ts.FieldType(dims=dims, dtype=spec) if isinstance(spec, ts.ScalarType) else spec


def _domain(target: ir.Expr, spec: Any) -> ir.Expr:
    """The whole domain of a field, or a tuple of them for a tuple."""
    if isinstance(spec, COLLECTIONS):
        members = (_domain(im.tuple_get(at, target), one) for at, one in enumerate(spec.types))
        return im.make_tuple(*members)  # type: ignore[no-untyped-call,no-any-return]
    ranges = []
    call: Callable[[str], Callable[..., ir.Expr]] = im.call
    for dim in spec.dims:
        if dim.kind != common.DimensionKind.LOCAL:
            axis = ir.AxisLiteral(value=dim.value, kind=dim.kind)
            bounds = call("get_domain_range")(target, axis)
            ranges.append(call("named_range")(axis, *(im.tuple_get(at, bounds) for at in (0, 1))))
    return call("cartesian_domain")(*ranges)
