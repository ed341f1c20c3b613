"""Compares our types with those of GT4Py's inference on ICON4Py's programs, and times both.

    python conformance/icon_types.py [NAME...]

GT4Py gives an operator's nodes the types of one call, and we give them generic ones. So for the
comparison each call is replaced by a copy of the operator's body, and we also type the call
itself beside that copy. This tests every node, and every scheme, at every instantiation.
"""

import argparse
import collections
import re
import sys
import time
from collections.abc import Iterable, Mapping
from typing import Any

from gt4py.next import common
from gt4py.next.iterator import ir
from gt4py.next.iterator.type_system import inference
from gt4py.next.iterator.type_system import type_specifications as it_ts
from gt4py.next.type_system import type_specifications as ts

import checker
import icon_programs
from itir.gt4py._transcribe import transcribe

# The last parameter of a copied body names the operator that it came from.
COPY_OF = "__copy_of_"
# Our times are by the clock and so short that one interruption would outweigh them.
ROUNDS = 3
VARIABLE = "T[₀-₉]+"
KINDS = [common.DimensionKind[kind] for kind in ("HORIZONTAL", "LOCAL", "VERTICAL")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all programs")
    checker.add_option(parser)
    options = parser.parse_args()
    offsets = common.offset_provider_to_type(icon_programs.offset_provider(missing=True))
    places = icon_programs.places()
    counts: collections.Counter[str] = collections.Counter()
    texts, printed, their_seconds = {}, {}, {}

    for name in options.names or places:
        program = icon_programs.load(places[name]).gtir
        texts[name] = transcribe(program, (), offsets, None).to_text()
        printed[name] = str(program)
        start = time.process_time()
        if their_inference(program, offsets) is not None:
            their_seconds[name] = time.process_time() - start
        if (typed := their_inference(with_copies(program), offsets)) is None:
            print(f"{name}: GT4Py cannot type its copies")
            counts["programs not compared"] += 1
        else:
            counts += compare(name, typed, offsets, options)

    verdicts = checker.check(options.itir_check, [*texts.values()])
    refused = [name for name, verdict in zip(texts, verdicts, strict=True) if not verdict["ok"]]
    print(f"of {len(texts)} programs we type {len(texts) - len(refused)}", *refused)
    print(f"GT4Py types {len(their_seconds)}")
    reread = zip(
        texts, verdicts, checker.check(options.itir_check, [*printed.values()]), strict=True
    )
    misread = [name for name, ours, its in reread if not its["ok"] or its["size"] != ours["size"]]
    print(f"as GT4Py prints them, we read and type {len(texts) - len(misread)}", *misread)
    for what, count in sorted(counts.items()):
        print(f"{count:9} {what}")

    timed = [texts[name] for name in their_seconds]
    rounds = [checker.check(options.itir_check, timed) for _ in range(ROUNDS)]
    ours = sum(min(v["seconds"]["infer"] for v in runs) for runs in zip(*rounds, strict=True))
    theirs = sum(their_seconds.values())
    print(f"inference: GT4Py {theirs:.2f} s, itir {ours:.4f} s, {theirs / ours:.0f} times as fast")
    sys.exit(1 if refused or misread or counts["nodes differ"] else 0)


def their_inference(program: ir.Program, offsets: Any) -> ir.Program | None:
    try:
        typed: ir.Program = inference.infer(program, offset_provider_type=offsets)
    except AssertionError:
        return None
    return typed


def with_copies(program: ir.Program) -> ir.Program:
    """The program with a let around a copy of the body in the place of each operator's call."""
    definitions = {str(definition.id): definition for definition in program.function_definitions}

    def copy(node: ir.Expr, hidden: frozenset[str]) -> ir.Expr:
        if isinstance(node, ir.Lambda):
            body = copy(node.expr, hidden | {parameter.id for parameter in node.params})
            return ir.Lambda(params=[ir.Sym(id=p.id) for p in node.params], expr=body)
        if not isinstance(node, ir.FunCall):
            return ir.SymRef(id=node.id) if isinstance(node, ir.SymRef) else node
        arguments = [copy(argument, hidden) for argument in node.args]
        if isinstance(node.fun, ir.SymRef) and node.fun.id in definitions.keys() - hidden:
            called = definitions[node.fun.id]
            parameters = [*called.params, ir.Sym(id=COPY_OF + called.id)]
            body = copy(ir.Lambda(params=parameters, expr=called.expr), frozenset())
            return ir.FunCall(fun=body, args=[*arguments, call("make_tuple")])
        return ir.FunCall(fun=copy(node.fun, hidden), args=arguments)

    def statement(s: Any) -> ir.SetAt:
        return ir.SetAt(target=s.target, domain=s.domain, expr=copy(s.expr, frozenset()))

    return with_body(program, map(statement, program.body))


def with_body(program: ir.Program, body: Iterable[ir.Stmt]) -> ir.Program:
    return ir.Program(
        id=program.id,
        function_definitions=program.function_definitions,
        params=program.params,
        declarations=[],
        body=list(body),
    )


def call(name: str, *arguments: ir.Expr) -> ir.FunCall:
    return ir.FunCall(fun=ir.SymRef(id=name), args=list(arguments))


def compare(
    name: str, typed: ir.Program, offsets: Any, options: argparse.Namespace
) -> collections.Counter[str]:
    """Counts the nodes of `typed` by how our type compares."""
    # GT4Py's type for each row that we will print, in preorder.
    expected: list[Any] = [parameter.type for parameter in typed.params]
    added = object()

    def visit(node: ir.Expr) -> ir.Expr:
        expected.append(node.type)
        if isinstance(node, ir.FunCall):
            return ir.FunCall(fun=visit(node.fun), args=[visit(a) for a in node.args])
        if not isinstance(node, ir.Lambda):
            return node
        expected.extend(parameter.type for parameter in node.params)
        if not node.params or not node.params[-1].id.startswith(COPY_OF):
            return ir.Lambda(params=node.params, expr=visit(node.expr))
        # The body becomes `{body, operator(parameters…)}[0]`.
        expected.extend([added] * 5)
        body = visit(node.expr)
        operands = [ir.SymRef(id=parameter.id) for parameter in node.params[:-1]]
        expected.extend([node.expr.type, added, *[added] * len(operands)])
        both = call("make_tuple", body, call(node.params[-1].id.removeprefix(COPY_OF), *operands))
        first = ir.Literal(value="0", type=ts.ScalarType(kind=ts.ScalarKind.INT32))
        return ir.Lambda(params=node.params, expr=call("tuple_get", first, both))

    def statement(s: Any) -> ir.SetAt:
        expected.append(s.target.type)
        return ir.SetAt(target=visit(s.target), domain=visit(s.domain), expr=visit(s.expr))

    text = transcribe(with_body(typed, map(statement, typed.body)), (), offsets, None).to_text()
    [verdict] = checker.check(options.itir_check, [text], "--all-nodes")
    if not verdict["ok"]:
        print(f"{name}: {verdict['diagnostics'][0]['message']}")
        return collections.Counter({"nodes differ": len(expected)})
    rows = verdict["nodes"]
    rows = rows[[row["kind"] for row in rows].index("program") + 1 :]
    mesh = {end for ends in re.findall(r"connectivity \w+: (\w+) -> (\w+)", text) for end in ends}
    counts: collections.Counter[str] = collections.Counter()
    for row, theirs in zip(rows, expected, strict=True):
        if theirs is added:
            continue
        if theirs is None or isinstance(theirs, ts.DeferredType):
            counts["nodes have no type in GT4Py"] += 1
        elif isinstance(theirs, ts.FunctionType):
            counts["nodes are functions, compared through their operands and results"] += 1
        elif re.fullmatch(pattern(theirs, mesh, offsets), row["type"]):
            counts["nodes agree"] += 1
        elif re.fullmatch(pattern(theirs, set(), offsets), row["type"]):
            counts["iterators agree, and ours may stand on any location"] += 1
        else:
            print(f"{name}: {row['label']} is {row['type']}, but {theirs} in GT4Py")
            counts["nodes differ"] += 1
    return counts


def pattern(spec: Any, mesh: set[str], offsets: Mapping[str, Any]) -> str:
    """Matches our spelling of a GT4Py type, whatever we know beyond it."""

    def inner(spec: Any) -> str:
        return pattern(spec, mesh, offsets)

    def names(dims: Iterable[common.Dimension]) -> str:
        ordered = sorted(dims, key=lambda dim: (KINDS.index(dim.kind), dim.value))
        return rf"\[{', '.join(dim.value for dim in ordered)}\]"

    def location(dims: Iterable[common.Dimension], otherwise: str) -> str:
        return next((dim.value for dim in dims if dim.value in mesh), otherwise)

    match spec:
        case ts.ScalarType():
            return f"{spec}ᶜ?"
        case ts.TupleType() | ts.NamedCollectionType():
            return rf"\({', '.join(map(inner, spec.types))},?\)"
        case ts.FieldType(dtype=ts.ListType(offset_type=None) as constant):
            # A constant list takes the neighbours of the lists that it meets.
            dims = "(, )?".join(rf"(\w+2\w+)?(, )?{dim.value}" for dim in spec.dims)
            return rf"Field\[\[{dims}(, )?(\w+2\w+)?\], {inner(constant.element_type)}\]"
        case ts.FieldType(dtype=ts.ListType(offset_type=common.Dimension() as local) as sparse):
            dims = names([*spec.dims, local])
            return rf"Field\[{dims}, {inner(sparse.element_type)}\]"
        case ts.FieldType():
            return rf"Field\[{names(spec.dims)}, {inner(spec.dtype)}\]"
        case ts.ListType(offset_type=None):
            return rf"\[{inner(spec.element_type)}(; \d+(, skip)?)?\]"
        case ts.ListType(offset_type=common.Dimension(value=tag)):
            table = offsets[tag]
            skip = ", skip" if table.has_skip_values else ""
            return rf"\[{inner(spec.element_type)}; {table.max_neighbors}{skip}\]"
        case it_ts.IteratorType():
            current = location(
                [] if spec.position_dims == "unknown" else spec.position_dims, VARIABLE
            )
            defined = location(spec.defined_dims, r"[^,]+")
            return rf"It\[{current}, {defined}, {inner(spec.element_type)}[⁰¹²³⁴-⁹ˢᶜ]*\]"
        case ts.DomainType():
            return "Domain" + names(spec.dims)
        case ts.DimensionType():
            return "Axis" + names([spec.dim])
        case it_ts.NamedRangeType():
            return "Range" + names([spec.dim])
        case it_ts.OffsetLiteralType(value=ts.ScalarType() as index):
            return inner(index)
        case it_ts.OffsetLiteralType(value=str(tag)) if tag in offsets:
            return rf"Offset\[{offsets[tag].domain[0].value} → {offsets[tag].codomain.value};.*"
        case it_ts.OffsetLiteralType() | it_ts.CartesianOffsetType():
            return r"Offset\[([^;]+) → \1\]"
    raise TypeError(f"no spelling for {spec}")


if __name__ == "__main__":
    main()
