"""The classes of types, of their parts and of schemes."""

from dataclasses import dataclass
from typing import Literal, TypeAlias


@dataclass(frozen=True)
class Type:
    """The type of an expression or a symbol."""

    def __str__(self) -> str:
        from itir.types._json import text

        return text(self)


@dataclass(frozen=True)
class Variable(Type):
    """Something that the users of a generic function decide. Its id is unique in its module.

    Its ``kind`` is a class of types (``"any"``, ``"data"``, ``"scalar"``, ``"logical"``,
    ``"number"``, ``"integer"``, ``"float"``), or ``"location"``, ``"size"``, ``"dims"`` or
    ``"length"``.
    """

    id: int
    kind: str


@dataclass(frozen=True)
class Move:
    """A staggered shift from ``source`` to ``target``, or without a source an absolute one."""

    source: str | None
    target: str


@dataclass(frozen=True)
class Location:
    """A kind of element of the mesh, such as ``"Edge"``, and the moves that led here."""

    mesh: str | Variable
    moves: tuple[Move, ...] = ()


@dataclass(frozen=True)
class OpenDims:
    """An unknown set of dimensions, perhaps without its mesh location, with ``moves`` undone."""

    variable: Variable
    off_mesh: bool = False
    moves: tuple[Move, ...] = ()


@dataclass(frozen=True)
class Dims:
    """The ``known`` dimensions, and those of the ``open`` sets."""

    known: tuple[str, ...]
    open: tuple[OpenDims, ...] = ()


@dataclass(frozen=True)
class Neighbors:
    """How many elements a list has, whether some may be missing, and what counts them."""

    length: int | Variable
    skip: bool
    local: str | None


Size: TypeAlias = Literal["uniform", "scalar", "column"] | Variable


@dataclass(frozen=True)
class Scalar(Type):
    """A value of a dtype such as ``"float64"``."""

    dtype: str


@dataclass(frozen=True)
class Tuple(Type):
    """A tuple. If it has a ``rest``, any number of members like that may follow."""

    members: tuple[Type, ...]
    rest: Type | None = None


@dataclass(frozen=True)
class List(Type):
    """A list."""

    element: Type
    neighbors: Neighbors


@dataclass(frozen=True)
class Array(Type):
    """An array of scalars, which takes ``rank`` indices."""

    rank: int
    element: Type


@dataclass(frozen=True)
class Column(Type):
    """A scan's result, which has one element for each level."""

    element: Type


@dataclass(frozen=True)
class Field(Type):
    """A field. A sparse one has its local dimension among its own, and lists as elements."""

    dims: Dims
    element: Type


@dataclass(frozen=True)
class Iterator(Type):
    """An iterator that stands at ``position``, over a field that is ``defined`` on a location."""

    position: Location
    defined: Location
    element: Type
    size: Size


@dataclass(frozen=True)
class Function(Type):
    """A function. If it has a ``rest``, any number of parameters like that may follow."""

    parameters: tuple[Type, ...]
    result: Type
    rest: Type | None = None


@dataclass(frozen=True)
class Axis(Type):
    """The type of a dimension's name."""

    dims: Dims


@dataclass(frozen=True)
class Range(Type):
    """The type of a range of indices."""

    dims: Dims


@dataclass(frozen=True)
class Domain(Type):
    """The type of a domain."""

    dims: Dims


@dataclass(frozen=True)
class Offset(Type):
    """The type of what a shift goes by. One that is known to be cartesian has no neighbours."""

    source: Location
    target: Location
    neighbors: Neighbors | None


@dataclass(frozen=True)
class Dtype(Type):
    """The type of a dtype's name, as ``cast_`` takes it."""

    named: Type


@dataclass(frozen=True)
class Unknown(Type):
    """The type of something that has an error."""


@dataclass(frozen=True)
class Elided(Type):
    """The rest of a type of over 2,000 terms or 40 levels."""


@dataclass(frozen=True)
class Row:
    """The values of a variable in a ``rest``: one for each further member or parameter."""

    members: tuple["Value", ...]
    rest: "Value | None" = None


Value: TypeAlias = Type | Location | Size | Dims | int | Row
"""What a use of a scheme sets a variable to. An integer is a length."""


@dataclass(frozen=True)
class Constraint:
    """A condition on the variables of a scheme."""


@dataclass(frozen=True)
class On(Constraint):
    """The set has no other mesh location than this."""

    dims: Dims
    location: str


@dataclass(frozen=True)
class Without(Constraint):
    """The set lacks this dimension."""

    dims: Dims
    dimension: str


@dataclass(frozen=True)
class Within(Constraint):
    """The first set is part of the second."""

    dims: Dims
    limit: Dims


@dataclass(frozen=True)
class Call(Constraint):
    """The result of a builtin whose operands are not known yet."""

    result: Type
    builtin: str
    operands: Tuple


@dataclass(frozen=True)
class FieldOperator(Constraint):
    """The dimensions that a stencil gives on these operands, once it is known."""

    dims: Dims
    operands: Tuple


@dataclass(frozen=True)
class Equal(Constraint):
    """An equation that cannot be solved yet."""

    left: Value
    right: Value


@dataclass(frozen=True)
class Scheme:
    """The type of a definition, a let or a program, with the variables that each use decides."""

    variables: tuple[Variable, ...]
    type: Type
    constraints: tuple[Constraint, ...] = ()

    def __str__(self) -> str:
        from itir.types._json import text

        return text(self)
