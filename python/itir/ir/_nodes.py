"""The classes of nodes."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from itir._diagnostic import Span
from itir.types import Type


@dataclass(frozen=True, eq=False)
class Node:
    """Any part of a module. Each takes its place in a source as the keyword ``span``."""

    span: Span | None = field(default=None, kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class Symbol(Node):
    """A place where a name is bound.

    Its annotation is text, such as ``"Field[[K], float64]"``, or a type of :mod:`itir.types`.
    """

    name: str
    annotation: str | Type | None = None


@dataclass(frozen=True, eq=False)
class Expr(Node):
    """An expression."""

    def __str__(self) -> str:
        return str(Module(expression=self)).rstrip()


@dataclass(frozen=True, eq=False)
class Literal(Expr):
    """``1``, ``True`` or, with a dtype, ``float32(4.5)``. Without one, its use decides its type."""

    text: str
    dtype: str | None = None


@dataclass(frozen=True, eq=False)
class Infinity(Expr):
    """The bound of a range without end, or without start."""

    negative: bool = False


@dataclass(frozen=True, eq=False)
class Axis(Expr):
    """A dimension."""

    name: str


@dataclass(frozen=True, eq=False)
class Offset(Expr):
    """The tag of a connectivity or of a cartesian offset, or a dimension to move along."""

    tag: str


@dataclass(frozen=True, eq=False)
class OffsetIndex(Expr):
    """A distance or a neighbour's number."""

    index: int


@dataclass(frozen=True, eq=False)
class CartesianOffset(Expr):
    """A translation, which goes to a staggered dimension if the two differ."""

    source: str
    target: str


@dataclass(frozen=True, eq=False)
class Ref(Expr):
    """The innermost symbol with this name, or else the builtin."""

    name: str


@dataclass(frozen=True, eq=False)
class Lambda(Expr):
    """A function."""

    parameters: Sequence[Symbol]
    body: Expr


@dataclass(frozen=True, eq=False)
class Call(Expr):
    """A call. Operators are calls of builtins, and a ``let`` is a call of a lambda."""

    function: Expr
    arguments: Sequence[Expr]


@dataclass(frozen=True, eq=False)
class Statement(Node):
    """A statement."""

    def __str__(self) -> str:
        text = str(Program("p", (), (self,)))
        return textwrap.dedent(text[text.index("{") + 1 : text.rindex("}")]).strip()


@dataclass(frozen=True, eq=False)
class SetAt(Statement):
    """Writes a field, or a tuple of them, on a domain."""

    target: Expr
    domain: Expr
    value: Expr


@dataclass(frozen=True, eq=False)
class If(Statement):
    """Runs one of two blocks, by a scalar condition."""

    condition: Expr
    then: Sequence[Statement]
    otherwise: Sequence[Statement] = ()


@dataclass(frozen=True, eq=False)
class For(Statement):
    """Runs a block for each integer from ``start`` up to, but without, ``stop``."""

    counter: Symbol
    start: Expr
    stop: Expr
    body: Sequence[Statement]
    forward: bool = True


@dataclass(frozen=True, eq=False)
class While(Statement):
    """Runs a block until all of the temporary ``running`` is false, at most ``limit`` times."""

    running: Expr
    limit: Expr
    body: Sequence[Statement]


@dataclass(frozen=True, eq=False)
class Definition(Node):
    """A named value of a module or a program, usually a function."""

    symbol: Symbol
    value: Expr

    def __str__(self) -> str:
        return str(Module(definitions=(self,))).rstrip()


@dataclass(frozen=True, eq=False)
class Temporary(Node):
    """A field that starts as zeros and lives for one call. ``element`` is a type or its text."""

    symbol: Symbol
    domain: Expr
    element: str | Type


@dataclass(frozen=True, eq=False)
class Program(Node):
    """An entry point. Its scans run along ``column_axis``, by default the vertical dimension."""

    name: str
    parameters: Sequence[Symbol]
    body: Sequence[Statement]
    definitions: Sequence[Definition] = ()
    temporaries: Sequence[Temporary] = ()
    column_axis: str | None = None

    def __str__(self) -> str:
        return str(Module(programs=(self,))).rstrip()


@dataclass(frozen=True)
class Connectivity:
    """A neighbour table: each row is a ``source`` element and lists ``length`` of ``target``.

    ``skip`` says that neighbours may be missing. ``local`` is the dimension that counts them, by
    default the table's tag. With a length of ``None``, a program has types but cannot run.
    """

    source: str
    target: str
    length: int | None
    skip: bool = False
    local: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Module(Node):
    """Declarations and definitions, then some programs or one expression.

    Attributes:
        dimensions: The kind of each declared one: ``"horizontal"``, ``"vertical"`` or ``"local"``.
        offsets: For each tag its table, or the dimension that it moves along.
        sources: The text of the files that spans name, for errors to quote. Any may be left out.
    """

    definitions: Sequence[Definition] = ()
    programs: Sequence[Program] = ()
    expression: Expr | None = None
    dimensions: Mapping[str, str] = field(default_factory=dict)
    offsets: Mapping[str, Connectivity | str] = field(default_factory=dict)
    sources: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        from itir.ir._json import text

        return text(self)
