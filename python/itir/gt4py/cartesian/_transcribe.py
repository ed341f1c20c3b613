"""Copies GT4Py's typed statement tree into the tuples that the extension builds a routine from."""

from collections.abc import Iterable, Sequence
from typing import Any

from gt4py.cartesian.gtc import common, gtir

from itir.gt4py.cartesian._routine import Declaration, Node, Routine
from itir.gt4py.cartesian._source import Place, Source

# Every other native function has ITIR's name already.
BUILTINS = {
    "+": "plus",
    "-": "minus",
    "*": "multiplies",
    "/": "divides",
    ">": "greater",
    "<": "less",
    ">=": "greater_equal",
    "<=": "less_equal",
    "==": "eq",
    "!=": "not_eq",
    "and": "and_",
    "or": "or_",
    "min": "minimum",
    "max": "maximum",
    "pow": "power",
    "round_away_from_zero": "round_away",
}
CASTS = ("int32", "int64", "float32", "float64")


def transcribe(
    stencil: gtir.Stencil, source: Source, parameters: Sequence[gtir.Decl], while_limit: int | None
) -> Routine:
    """The routine of a stencil, with some of its parameters."""
    passed = {parameter.name for parameter in parameters}
    declared = [*stencil.params, *(t for loop in stencil.vertical_loops for t in loop.temporaries)]
    temporaries = {node.name: node for node in declared if node.name not in passed}
    return Routine(
        str(stencil.name),
        [declaration(parameter) for parameter in parameters],
        [declaration(temporary) for temporary in temporaries.values()],
        (source.texts, source.place),
        tuple(interval(loop, source) for loop in stencil.vertical_loops),
        while_limit,
    )


def dtype(node: Any) -> str:
    """The name of a node's dtype. It names no dtype of ITIR where GT4Py has inferred none."""
    return str(node.dtype.name.lower()) if node.dtype else ""


def declaration(node: gtir.Decl) -> Declaration:
    if not isinstance(node, gtir.FieldDecl):
        return str(node.name), dtype(node), None, []
    axes = "".join(axis for axis, present in zip("IJK", node.dimensions, strict=True) if present)
    return str(node.name), dtype(node), axes, [int(length) for length in node.data_dims]


def interval(loop: gtir.VerticalLoop, source: Source) -> Node:
    place = source.find(loop) or source.place
    bounds = [bound(loop.interval.start), bound(loop.interval.end)]
    return loop.loop_order.value, bounds, block(loop.body, source, place), place


def bound(node: Any) -> Any:
    """An expression, or a pair of whether it counts from the end and how far, or `None`."""
    if isinstance(node, common.RuntimeAxisBound):
        return expression(node.offset)
    return node and (node.level == common.LevelMarker.END, int(node.offset))


def block(body: Iterable[gtir.Stmt], source: Source, outer: Place) -> list[Node]:
    """Statements with their places. One that cannot be told from another gets that of the block."""
    places = [(node, source.find(node) or outer) for node in body]
    return [(statement(node, source, place), place) for node, place in places]


def statement(node: gtir.Stmt, source: Source, place: Place) -> Node:
    def inner(body: Iterable[gtir.Stmt]) -> list[Node]:
        return block(body, source, place)

    match node:
        case gtir.ParAssignStmt():
            return "assign", expression(node.left), expression(node.right)
        case gtir.FieldIfStmt() | gtir.ScalarIfStmt():
            otherwise = node.false_branch.body if node.false_branch else []
            return "if", expression(node.cond), inner(node.true_branch.body), inner(otherwise)
        case gtir.While():
            return "while", expression(node.cond), inner(node.body)
        case gtir.HorizontalRestriction():
            ranges = [(bound(side.start), bound(side.end)) for side in node.mask.intervals]
            return "region", *ranges, inner(node.body)
    raise NotImplementedError(f"the itir backend does not know GT4Py's {type(node).__name__}")


def expression(node: Any) -> Node:
    """A word for the operation, its name or text, the dtype of the result, and the operands."""

    def typed(word: str, text: str, *operands: Any) -> Node:
        return word, text, dtype(node), [expression(operand) for operand in operands]

    match node:
        case int():
            return "literal", str(node), "int64", []
        case gtir.Literal(value=common.BuiltInLiteral() as word):
            return typed("literal", word.value)
        case gtir.Literal(value=str(text)):
            return typed("literal", text)
        case gtir.ScalarAccess() | common.ScalarAccess():
            return typed("name", str(node.name))
        case gtir.FieldAccess() | common.FieldAccess():
            return access(node)
        case gtir.IteratorAccess():
            return "cast", dtype(node), dtype(node), [("position", node.name.value, "int32", [])]
        case gtir.Cast():
            return typed("promote", dtype(node), node.expr)
        case gtir.UnaryOp(op=common.UnaryOperator.POS):
            return typed("positive", "", node.expr)
        case gtir.UnaryOp():
            return typed(
                "apply", "not_" if node.op == common.UnaryOperator.NOT else "neg", node.expr
            )
        case gtir.BinaryOp():
            return typed("apply", builtin(node.op.value), node.left, node.right)
        case gtir.TernaryOp():
            return typed("select", "", node.cond, node.true_expr, node.false_expr)
        case gtir.NativeFuncCall() if node.func.value in CASTS:
            return typed("cast", node.func.value, *node.args)
        case gtir.NativeFuncCall():
            return typed("apply", builtin(node.func.value), *node.args)
    raise NotImplementedError(f"the itir backend does not know GT4Py's {type(node).__name__}")


def builtin(name: str) -> str:
    return BUILTINS.get(name, name)


def access(node: Any) -> Node:
    def indexed(word: str, field: Node, *indices: Any) -> Node:
        return word, "", dtype(node), [field, *map(expression, indices)]

    field: Node = ("name", str(node.name), dtype(node), [])
    match node.offset:
        case common.AbsoluteKIndex(k=level):
            field = indexed("level", field, level)
        case common.VariableKOffset(k=distance):
            field = indexed("index", field, 0, 0, distance)
        case common.CartesianOffset(i=i, j=j, k=k) if i or j or k:
            field = indexed("index", field, i, j, k)
    return indexed("element", field, *node.data_index) if node.data_index else field
