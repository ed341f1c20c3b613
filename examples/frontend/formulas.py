"""A small frontend: a formula in Python's syntax becomes a compiled stencil.

In a formula, a name is a column of values, and ``t[1]`` is its next level. The frontend builds ITIR
with the formula's own places, reads its types, runs a pass of its own and compiles the result.

    python examples/frontend/formulas.py
"""

import ast

import numpy as np

import itir
from itir import ir, types

OPERATORS = {ast.Add: "plus", ast.Sub: "minus", ast.Mult: "multiplies", ast.Div: "divides"}


def place(node: ast.expr) -> itir.Span:
    end = node.end_lineno or node.lineno, (node.end_col_offset or 0) + 1
    return itir.Span("formula", node.lineno, node.col_offset + 1, *end)


def translate(node: ast.expr) -> ir.Expr:
    span = place(node)
    match node:
        case ast.Constant(int() | float() as value):
            return ir.Literal(repr(value), span=span)
        case ast.Name(name):
            return ir.call("deref", ir.Ref(name, span=span), span=span)
        case ast.Subscript(ast.Name(name), levels):
            shift = ir.call("shift", ir.CartesianOffset("K", "K"), ast.literal_eval(levels))
            return ir.call("deref", ir.call(shift, ir.Ref(name, span=span)), span=span)
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            return ir.call(OPERATORS[type(operator)], translate(left), translate(right), span=span)
    raise SyntaxError(f"a formula cannot have `{ast.unparse(node)}`")


def stencil(formula: str, **dtypes: str) -> itir.Analysis:
    parameters = [ir.Symbol(name, f"It[_, _, {dtype}]") for name, dtype in dtypes.items()]
    body = translate(ast.parse(formula, mode="eval").body)
    return itir.infer(
        ir.Module(expression=ir.Lambda(parameters, body), sources={"formula": formula})
    )


def multiply_by_reciprocals(typed: itir.Analysis) -> itir.Analysis:
    """Turns `x / 4` into `x * 0.25`, which is only right if the division is one of floats."""

    def rule(old: ir.Node, new: ir.Node) -> ir.Node:
        match old, new:
            case ir.Call() as division, ir.Call(ir.Ref("divides"), [x, ir.Literal("2" | "4" as n)]):
                match typed.type_of(division):
                    case types.Scalar("float32" | "float64"):
                        return ir.call("multiplies", x, 1 / int(n))
        return new

    return itir.infer(ir.rewrite(typed.module, rule))


def main() -> None:
    formula = "(t[-1] + 2 * t + t[1]) / 4"
    for dtype, has_division, due in [("float32", False, [2.5, 4.5]), ("int32", True, [2, 4])]:
        typed = multiply_by_reciprocals(stencil(formula, t=dtype))
        print(typed.module.expression, "::", typed, end="")
        assert ("/" in str(typed.module)) == has_division

        smooth = typed.to_program().specialise().compile().main
        t, out = np.array([1, 2, 5, 6], dtype), np.zeros(4, dtype)
        smooth(t, out, K_start=1, K_stop=3)
        print(out)
        assert out[1:3].tolist() == due

    try:
        stencil("t + count[1]", t="float32", count="int32")
    except itir.Error as error:
        print(error)
        assert error.span == itir.Span("formula", 1, 5, 1, 13)
    else:
        raise AssertionError("the formula mixes dtypes")


if __name__ == "__main__":
    main()
