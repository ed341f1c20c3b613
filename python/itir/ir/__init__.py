"""ITIR as trees of Python objects, for frontends to build, read and rewrite.

Nodes are immutable and work with ``match``. They compare by identity, because
:class:`itir.Analysis` gives each its own type. ``str`` of a module, a program, a definition, a
statement or an expression is its text.
"""

from itir.ir._nodes import (
    Axis,
    Call,
    CartesianOffset,
    Connectivity,
    Definition,
    Expr,
    For,
    If,
    Infinity,
    Lambda,
    Literal,
    Module,
    Node,
    Offset,
    OffsetIndex,
    Program,
    Ref,
    SetAt,
    Statement,
    Symbol,
    Temporary,
    While,
)
from itir.ir._tools import call, fresh, let, parts, rewrite, walk

__all__ = [
    "Axis",
    "Call",
    "CartesianOffset",
    "Connectivity",
    "Definition",
    "Expr",
    "For",
    "If",
    "Infinity",
    "Lambda",
    "Literal",
    "Module",
    "Node",
    "Offset",
    "OffsetIndex",
    "Program",
    "Ref",
    "SetAt",
    "Statement",
    "Symbol",
    "Temporary",
    "While",
    "call",
    "fresh",
    "let",
    "parts",
    "rewrite",
    "walk",
]
