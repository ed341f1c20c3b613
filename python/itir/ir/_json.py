"""Trees to and from the JSON of docs/json.md, in which they cross to the compiler."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from types import UnionType
from typing import Any, TypeVar, cast, get_args

from itir import _native
from itir._diagnostic import Span
from itir._error import Error
from itir.ir import _nodes as ir
from itir.ir._annotation import annotation
from itir.ir._tools import parts, walk

N = TypeVar("N", bound=ir.Node)


class Tables:
    """A module with the node at each index of its JSON. A shared node has several indices."""

    module: ir.Module

    def __init__(self) -> None:
        self.exprs: list[ir.Expr] = []
        self.symbols: list[ir.Symbol] = []


def text(module: ir.Module) -> str:
    return _native.Analysis.print(Writer(module).json)


class Writer(Tables):
    """Numbers the nodes of a tree, and writes it."""

    def __init__(self, module: ir.Module) -> None:
        super().__init__()
        nodes = list(walk(_checked(module, ir.Module)))
        for node in nodes:
            _check_members(node)
        _refuse_blow_up(nodes)
        self.module = module
        self._sources = {name: index for index, name in enumerate(module.sources)}
        self._rows: dict[str, list[Any]] = {
            "nodes": [],
            "spans": [],
            "symbols": [],
            "statements": [],
        }
        document = {
            "itir": 1,
            "dimensions": [{"name": n, "kind": kind} for n, kind in module.dimensions.items()],
            "offsets": [_offset(tag, meaning) for tag, meaning in module.offsets.items()],
            "definitions": self._definitions(module.definitions),
            "programs": [self._program(program) for program in module.programs],
            "expression": None if module.expression is None else self._expr(module.expression),
            "sources": [{"name": n, "text": module.sources.get(n)} for n in self._sources],
        }
        self.json = json.dumps(document | self._rows, ensure_ascii=False)

    def _program(self, program: ir.Program) -> dict[str, Any]:
        return {
            "name": _checked(program, ir.Program).name,
            "definitions": self._definitions(program.definitions),
            "parameters": [self._symbol(symbol) for symbol in program.parameters],
            "temporaries": [
                {
                    "symbol": self._symbol(t.symbol),
                    "domain": self._expr(t.domain),
                    "element": annotation(t.element, t.symbol.name),
                }
                for t in (_checked(each, ir.Temporary) for each in program.temporaries)
            ],
            "body": self._block(program.body),
            "column_axis": program.column_axis,
            "span": self._span(program),
        }

    def _definitions(self, definitions: Sequence[ir.Definition]) -> list[dict[str, int]]:
        checked = (_checked(each, ir.Definition) for each in definitions)
        return [{"symbol": self._symbol(d.symbol), "value": self._expr(d.value)} for d in checked]

    def _block(self, statements: Sequence[ir.Statement]) -> list[int]:
        return [self._add("statements", self._statement(each)) for each in statements]

    def _statement(self, statement: ir.Statement) -> dict[str, Any]:
        row: dict[str, Any] = {"span": self._span(_checked(statement, ir.Statement))}
        for name, value in vars(statement).items():
            match name:
                case "then" | "otherwise" | "body":
                    row[name] = self._block(value)
                case "counter":
                    row[name] = self._symbol(value)
                case "forward":
                    row[name] = value
                case _ if name != "span":
                    row[name] = self._expr(value)
        return {next(key for key, kind in _STATEMENTS.items() if isinstance(statement, kind)): row}

    def _symbol(self, symbol: ir.Symbol) -> int:
        self.symbols.append(_checked(symbol, ir.Symbol))
        declared = annotation(symbol.annotation, symbol.name)
        row = {"name": symbol.name, "type": declared, "span": self._span(symbol)}
        return self._add("symbols", row)

    def _expr(self, root: ir.Expr) -> int:
        operands: list[int] = []
        stack = [(root, False)]
        while stack:
            expr, is_ready = stack.pop()
            match expr:
                case ir.Call(function, arguments) if not is_ready:
                    stack += [(expr, True), *((it, False) for it in [function, *arguments][::-1])]
                case ir.Lambda(_, body) if not is_ready:
                    stack += [(expr, True), (body, False)]
                case _:
                    operands.append(self._add("nodes", self._node(expr, operands)))
                    self._add("spans", self._span(expr))
                    self.exprs.append(expr)
        return operands.pop()

    def _node(self, expr: ir.Expr, operands: list[int]) -> Any:
        """Takes the indices of its operands from the end of ``operands``."""
        match expr:
            case ir.Ref(name):
                return {"ref": name}
            case ir.Call(_, arguments):
                function, *others = [operands.pop() for _ in range(len(arguments) + 1)][::-1]
                return {"call": [function, others]}
            case ir.Lambda(parameters):
                return {"lambda": [[self._symbol(each) for each in parameters], operands.pop()]}
            case ir.Literal(text, dtype):
                return {"literal": text} if dtype is None else {"typed": [dtype, text]}
            case ir.Infinity(negative):
                return "negative_infinity" if negative else "infinity"
            case ir.Axis(name):
                return {"axis": name}
            case ir.Offset(tag):
                return {"offset": tag}
            case ir.OffsetIndex(index):
                return {"offset_index": index}
            case ir.CartesianOffset(source, target):
                return {"cartesian_offset": [source, target]}
        raise TypeError(f"expected an itir.ir.Expr, found {expr!r}")

    def _span(self, node: ir.Node) -> list[int] | None:
        if (span := node.span) is None:
            return None
        source = self._sources.setdefault(span.source, len(self._sources))
        return [source, span.line, span.column, span.end_line, span.end_column]

    def _add(self, table: str, row: Any) -> int:
        self._rows[table].append(row)
        return len(self._rows[table]) - 1


class Reader(Tables):
    """Makes the tree of what the compiler wrote."""

    def __init__(self, text: str) -> None:
        super().__init__()
        document = json.loads(text)
        self._sources = [source["name"] for source in document["sources"]]
        for row in document["symbols"]:
            self.symbols.append(ir.Symbol(row["name"], row.get("type"), span=self._span(row)))
        spans = document["spans"] or [None] * len(document["nodes"])
        for row, span in zip(document["nodes"], spans, strict=True):
            self.exprs.append(self._expr(row, self._span({"span": span})))
        self._statements: list[ir.Statement] = []
        for row in document["statements"]:
            self._statements.append(self._statement(*row.popitem()))
        self.module = ir.Module(
            definitions=self._definitions(document),
            programs=tuple(map(self._program, document["programs"])),
            expression=self.exprs[document["expression"]] if "expression" in document else None,
            dimensions={row["name"]: row["kind"] for row in document["dimensions"]},
            offsets=dict(map(_meaning, document["offsets"])),
            sources={row["name"]: row["text"] for row in document["sources"] if "text" in row},
        )

    def _program(self, row: dict[str, Any]) -> ir.Program:
        return ir.Program(
            row["name"],
            tuple(self.symbols[index] for index in row["parameters"]),
            tuple(self._statements[index] for index in row["body"]),
            self._definitions(row),
            tuple(
                ir.Temporary(self.symbols[t["symbol"]], self.exprs[t["domain"]], t["element"])
                for t in row["temporaries"]
            ),
            row.get("column_axis"),
            span=self._span(row),
        )

    def _definitions(self, owner: dict[str, Any]) -> tuple[ir.Definition, ...]:
        rows = owner["definitions"]
        return tuple(ir.Definition(self.symbols[d["symbol"]], self.exprs[d["value"]]) for d in rows)

    def _statement(self, kind: str, row: dict[str, Any]) -> ir.Statement:
        members: dict[str, Any] = {"span": self._span(row)}
        for name, value in row.items():
            match name:
                case "then" | "otherwise" | "body":
                    members[name] = tuple(self._statements[index] for index in value)
                case "counter":
                    members[name] = self.symbols[value]
                case "forward":
                    members[name] = value
                case _ if name != "span":
                    members[name] = self.exprs[value]
        return _STATEMENTS[kind](**members)

    def _expr(self, row: Any, span: Span | None) -> ir.Expr:
        match row:
            case {"ref": name}:
                return ir.Ref(name, span=span)
            case {"call": [function, arguments]}:
                operands = tuple(self.exprs[index] for index in arguments)
                return ir.Call(self.exprs[function], operands, span=span)
            case {"lambda": [symbols, body]}:
                parameters = tuple(self.symbols[index] for index in symbols)
                return ir.Lambda(parameters, self.exprs[body], span=span)
            case {"literal": text}:
                return ir.Literal(text, span=span)
            case {"typed": [dtype, text]}:
                return ir.Literal(text, dtype, span=span)
            case {"axis": name}:
                return ir.Axis(name, span=span)
            case {"offset": tag}:
                return ir.Offset(tag, span=span)
            case {"offset_index": index}:
                return ir.OffsetIndex(index, span=span)
            case {"cartesian_offset": [source, target]}:
                return ir.CartesianOffset(source, target, span=span)
        return ir.Infinity({"infinity": False, "negative_infinity": True}[row], span=span)

    def _span(self, row: dict[str, Any]) -> Span | None:
        span = row.get("span")
        return None if span is None else Span(self._sources[span[0]], *span[1:])


_STATEMENTS: dict[str, type[ir.Statement]] = {
    "set_at": ir.SetAt,
    "if": ir.If,
    "for": ir.For,
    "while": ir.While,
}


def _offset(tag: str, meaning: ir.Connectivity | str) -> dict[str, Any]:
    if isinstance(meaning, str):
        return {"along": {"tag": tag, "dimension": meaning}}
    stated = {"tag": tag, "local": meaning.local or tag, "length": meaning.length or 0}
    return {"connectivity": vars(meaning) | stated}


def _meaning(row: dict[str, Any]) -> tuple[str, ir.Connectivity | str]:
    kind, members = row.popitem()
    tag = members.pop("tag")
    if kind == "along":
        return tag, members["dimension"]
    return tag, ir.Connectivity(**members | {"length": members["length"] or None})


def _checked(node: N, kind: type[ir.Node]) -> N:
    if not isinstance(node, kind):
        raise TypeError(f"expected an itir.ir.{kind.__name__}, found {node!r}")
    return node


def _check_members(node: ir.Node) -> None:
    """Refuses a name, a text or a number of the wrong class, as in ``Literal(1.5)``."""
    for name, kind in _plain_members(cast(type, type(node))):
        if not isinstance(value := getattr(node, name), kind):
            classes = (one.__name__ for one in get_args(kind) or [kind] if one is not type(None))
            raise TypeError(
                f"the {name} of {node!r} must be a {' or a '.join(classes)}, "
                f"not a {type(value).__name__}"
            )


@functools.cache
def _plain_members(kind: type) -> list[tuple[str, Any]]:
    """The members of a class of nodes that hold no other nodes, with their classes."""
    members = ((field.name, field.type) for field in dataclasses.fields(kind))
    return [(n, it) for n, it in members if it in (str, int, bool) or _is_text_union(it)]


def _is_text_union(kind: Any) -> bool:
    return isinstance(kind, UnionType) and str in get_args(kind)


def _refuse_blow_up(nodes: Sequence[ir.Node]) -> None:
    """Each use of a shared node is written out, so a few objects can stand for too many nodes."""
    sizes: dict[ir.Node, int] = {}
    for node in nodes:
        sizes[node] = isinstance(node, ir.Expr) + sum(sizes[part] for part in parts(node))
        if sizes[node] > _native.MOST_NODES:
            report = f"error[E0110]: the module has more than {_native.MOST_NODES} nodes"
            hint = "each use of a node is a copy; bind one that is used twice with `ir.let`"
            raise Error(f"{report}\n  = help: {hint}", "E0110")
