"""Copies GT4Py's typed statement tree into the tuples that the extension builds a routine from."""

import ast
from collections.abc import Iterable, Sequence
from typing import Any

from gt4py.cartesian.gtc import common, gtir

from itir.gt4py.cartesian._powers import is_fraction, is_reciprocal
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
SYNTAX: dict[type, tuple[type[ast.stmt], ...]] = {
    gtir.ParAssignStmt: (ast.Assign, ast.AugAssign, ast.AnnAssign),
    gtir.FieldIfStmt: (ast.If,),
    gtir.ScalarIfStmt: (ast.If,),
    gtir.While: (ast.While,),
}
WHOLE_COLUMN = ((False, 0), (True, 0))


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
        (source.path, source.text, source.place),
        computations(stencil.vertical_loops, source),
        while_limit,
    )


def dtype(node: Any) -> str:
    return str(node.dtype.name.lower())


def declaration(node: gtir.Decl) -> Declaration:
    if not isinstance(node, gtir.FieldDecl):
        return str(node.name), dtype(node), None, []
    axes = "".join(axis for axis, present in zip("IJK", node.dimensions, strict=True) if present)
    return str(node.name), dtype(node), axes, [int(length) for length in node.data_dims]


def computations(loops: Iterable[gtir.VerticalLoop], source: Source) -> Node:
    """GT4Py has a loop for each interval. Those that continue each other are one computation."""
    nodes: list[tuple[Node, Place]] = []
    for number, loop in enumerate(loops):
        place = source.find(loop, ast.With) or source.place
        order, (bounds, interval, body) = (
            loop.loop_order.value,
            section(loop, number, source, place),
        )
        nodes += bounds
        last = nodes[-1][0] if nodes else (None,)
        near, far = (1, 0) if order == "backward" else (0, 1)
        if last[0] == order and last[1][-1][0][far] == interval[near]:
            last[1].append((interval, body))
        elif interval[0] < interval[1]:
            nodes.append(((order, [(interval, body)]), source.place))
    return tuple(nodes)


def section(loop: gtir.VerticalLoop, number: int, source: Source, place: Place) -> Node:
    """What runs before an interval, the interval, and its statements.

    A bound that only running can tell is read once, before the interval, and becomes a condition.
    """
    before, ends, body = [], list(WHOLE_COLUMN), block(loop.body, source, place)
    for end, test in enumerate(("greater_equal", "less")):
        limit = (loop.interval.start, loop.interval.end)[end]
        if isinstance(limit, common.RuntimeAxisBound):
            level: Node = ("name", f"bound.{2 * number + end}", [])  # no name in Python has a dot
            before.append((("assign", level, ("cast", "int64", [expression(limit.offset)])), place))
            body = [(("if", ("apply", test, [("position", "K", []), level]), body, []), place)]
        else:
            ends[end] = bound(limit)
    return before, tuple(ends), body


def bound(node: Any) -> Any:
    return node and (node.level == common.LevelMarker.END, int(node.offset))


def block(body: Iterable[gtir.Stmt], source: Source, outer: Place) -> list[Node]:
    """Statements with their places. Those of an inlined function get that of the block."""
    places = [(node, source.find(node, *SYNTAX.get(type(node), ())) or outer) for node in body]
    return [(statement(node, source, place), place) for node, place in places]


def statement(node: gtir.Stmt, source: Source, place: Place) -> Node:
    def inner(body: Iterable[gtir.Stmt]) -> list[Node]:
        return block(body, source, place)

    match node:
        case gtir.ParAssignStmt(left=left, right=right) if is_fraction(right, as_float=False):
            # GT4Py declares `t` in `t = 10**-3` as an integer. Without a cast that is an error.
            return "assign", expression(left), expression(right)
        case gtir.ParAssignStmt(left=left, right=right):
            return "assign", expression(left), ("cast", dtype(left), [expression(right)])
        case gtir.FieldIfStmt() | gtir.ScalarIfStmt():
            otherwise = node.false_branch.body if node.false_branch else []
            return "if", expression(node.cond), inner(node.true_branch.body), inner(otherwise)
        case gtir.While():
            return "while", expression(node.cond), inner(node.body)
        case gtir.HorizontalRestriction():
            ranges = [(bound(side.start), bound(side.end)) for side in node.mask.intervals]
            return "region", *ranges, inner(node.body)
    raise NotImplementedError(f"the itir backend does not know GT4Py's {type(node).__name__}")


def expression(node: Any, as_float: bool = False) -> Node:
    """`as_float` says that the value, which GT4Py may take for an integer, becomes a float."""

    def apply(operation: str, *operands: Any) -> Node:
        nodes = [expression(operand, as_float) for operand in operands]
        return "apply", BUILTINS.get(operation, operation), nodes

    def cast(to: str, operand: Any) -> Node:
        return "cast", to, [expression(operand, to.startswith("float"))]

    match node:
        case int():
            return "int64", str(node), []
        case gtir.Literal(value=common.BuiltInLiteral() as word):
            return dtype(node), word.value, []
        case gtir.Literal():
            return dtype(node), node.value, []
        case gtir.ScalarAccess() | common.ScalarAccess():
            return "name", str(node.name), []
        case gtir.FieldAccess() | common.FieldAccess():
            return access(node)
        case gtir.IteratorAccess():
            return "cast", dtype(node), [("position", node.name.value, [])]
        case gtir.Cast() if node.dtype.isinteger() and is_fraction(node.expr, as_float):
            return expression(node.expr, as_float)
        case gtir.Cast():
            return cast(dtype(node), node.expr)
        case gtir.UnaryOp(op=common.UnaryOperator.POS):
            return expression(node.expr, as_float)
        case gtir.UnaryOp():
            return apply("not_" if node.op == common.UnaryOperator.NOT else "neg", node.expr)
        case gtir.BinaryOp():
            return apply(node.op.value, node.left, node.right)
        case gtir.TernaryOp():
            branches = [expression(one, as_float) for one in (node.true_expr, node.false_expr)]
            return "select", "", [expression(node.cond), *branches]
        case gtir.NativeFuncCall() if node.func.value in CASTS:
            return cast(node.func.value, *node.args)
        case gtir.NativeFuncCall(args=[base, exponent]) if is_reciprocal(node, as_float):
            return "apply", "power", [cast("float64", base), expression(exponent)]
        case gtir.NativeFuncCall():
            return apply(node.func.value, *node.args)
    raise NotImplementedError(f"the itir backend does not know GT4Py's {type(node).__name__}")


def expressions(*nodes: Any) -> list[Node]:
    return [expression(node) for node in nodes]


def access(node: Any) -> Node:
    field: Node = ("name", str(node.name), [])
    match node.offset:
        case common.AbsoluteKIndex(k=level):
            field = ("level", "", [field, expression(level)])
        case common.VariableKOffset(k=distance):
            field = ("index", "", [field, *expressions(0, 0, distance)])
        case common.CartesianOffset(i=i, j=j, k=k) if i or j or k:
            field = ("index", "", [field, *expressions(i, j, k)])
    return ("element", "", [field, *expressions(*node.data_index)]) if node.data_index else field
