"""Powers such as `10**-3`, which GT4Py takes for integers although their values are fractions."""

from typing import Any

from gt4py.cartesian.gtc import common, gtir


def is_reciprocal(node: Any, as_float: bool) -> bool:
    """Whether it is a power of integers that is computed in floats.

    That is so if its exponent is negative, or if it may be and the result becomes a float anyway.
    """
    match node:
        case gtir.NativeFuncCall(func=common.NativeFunction.POW) if node.dtype.isinteger():
            exponent = constant(node.args[1])
            return as_float if exponent is None else exponent < 0
    return False


def is_fraction(node: Any, as_float: bool) -> bool:
    """Whether it is an expression of integer type that passes on the value of such a power."""
    match node:
        case _ if not node.dtype.isinteger():
            return False
        case gtir.Cast() | gtir.UnaryOp():
            operands = [node.expr]
        case gtir.BinaryOp():
            operands = [node.left, node.right]
        case gtir.TernaryOp():
            operands = [node.true_expr, node.false_expr]
        case gtir.NativeFuncCall() if not node.func.value.startswith("int"):
            operands = node.args
        case _:
            return False
    return is_reciprocal(node, as_float) or any(is_fraction(one, as_float) for one in operands)


def constant(node: Any) -> int | None:
    match node:
        case gtir.Literal(value=str(digits)):
            return int(digits)
        case gtir.UnaryOp(op=common.UnaryOperator.NEG) if value := constant(node.expr):
            return -value
    return None
