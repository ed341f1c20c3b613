"""Builds, walks and rewrites trees. Nothing here recurses, so trees may be of any depth."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

from itir._diagnostic import Span
from itir.ir._nodes import Call, Expr, Lambda, Literal, Node, Ref, Symbol

N = TypeVar("N", bound=Node)
Operand = Expr | str | bool | int | float


def call(function: Operand, *arguments: Operand, span: Span | None = None) -> Call:
    """A call. A string stands for a reference, and a number for a literal without a dtype."""
    return Call(_expr(function), tuple(map(_expr, arguments)), span=span)


def let(symbol: Symbol | str, value: Operand, body: Operand, span: Span | None = None) -> Call:
    """``let symbol = value in body``"""
    symbol = Symbol(symbol) if isinstance(symbol, str) else symbol
    return call(Lambda((symbol,), _expr(body), span=span), value, span=span)


def fresh(root: Node, stem: str) -> str:
    """A name that nothing in ``root`` binds or uses, so that binding it there captures nothing."""
    taken = {node.name for node in walk(root) if isinstance(node, Symbol | Ref)}
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(1)))
    return next(name for name in names if name not in taken)


def parts(node: Node) -> list[Node]:
    """The nodes directly in ``node``."""
    return [part for value in _branches(node).values() for part in _nodes(value)]


def walk(root: Node) -> Iterator[Node]:
    """``root`` and all the nodes in it, each once and after its parts."""
    seen: set[Node] = set()
    stack = [(root, False)]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((part, False) for part in reversed(parts(node)))


def rewrite(root: N, rule: Callable[[Node, Node], Node | Sequence[Node]]) -> N:
    """A tree with each node replaced by ``rule(old, new)``, from the leaves up.

    ``old`` is the original node, whose type an :class:`itir.Analysis` knows, and ``new`` is the
    same with its parts rewritten. A rule returns ``new`` to keep it. For a member of a sequence,
    such as a statement, it may return a list of any length. A result without a span gets that of
    ``old``.
    """
    done: dict[Node, Sequence[Node]] = {}
    for old in walk(root):
        changes = {}
        for name, value in _branches(old).items():
            results = tuple(result for part in _nodes(value) for result in done[part])
            if results != tuple(_nodes(value)):
                changes[name] = _only(value, results) if isinstance(value, Node) else results
        new = dataclasses.replace(old, **cast(Any, changes)) if changes else old
        done[old] = [_placed(result, old.span) for result in _nodes(rule(old, new))]
    return cast(N, _only(root, done[root]))


def _expr(operand: Operand) -> Expr:
    if isinstance(operand, Expr):
        return operand
    return Ref(operand) if isinstance(operand, str) else Literal(str(operand))


def _branches(node: Node) -> dict[str, Node | Sequence[Node]]:
    return {name: it for name, it in vars(node).items() if isinstance(it, Node | list | tuple)}


def _nodes(value: Node | Sequence[Node]) -> Sequence[Node]:
    nodes = value if isinstance(value, list | tuple) else [value]
    for node in nodes:
        if not isinstance(node, Node):
            raise TypeError(f"expected a node of itir.ir, found {node!r}")
    return cast(Sequence[Node], nodes)


def _only(old: Node, results: Sequence[Node]) -> Node:
    if len(results) != 1:
        raise ValueError(f"this {type(old).__name__} must become one node, not {len(results)}")
    return results[0]


def _placed(node: Node, span: Span | None) -> Node:
    return dataclasses.replace(node, span=span) if span and not node.span else node
