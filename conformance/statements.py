"""Runs a generated stencil one statement after another, on whole NumPy arrays.

The arrays have a wide halo, and whatever is read from beyond it is NaN.
"""

import ast
import dataclasses
import functools
import operator
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Gt: operator.gt,
    ast.Lt: operator.lt,
}
Array = Any
Offset = tuple[Any, Any, Any]


@dataclasses.dataclass
class Variable:
    values: Array
    # The points that assignments may change: for an argument, the columns of the domain.
    writable: Array = True
    # The array that was passed, which may share memory with others.
    array: Array = None
    has_levels: bool = True
    # What other points see of it during a `while`.
    frozen: Array = None


@dataclasses.dataclass
class Frame:
    names: dict[str, Any]
    # The points at which each statement runs, for the caller's variables and for its own.
    outer: Array
    own: set[str]
    result: Array = np.nan
    running: Array = True


def is_same(a: Array, b: Array) -> bool:
    return bool(a.__array_interface__ == b.__array_interface__)


def overlap(a: Variable, b: Variable) -> bool:
    arrays = [variable.array for variable in (a, b) if variable.array is not None]
    return a is not b and len(arrays) == 2 and np.may_share_memory(arrays[0], arrays[1])


class Machine:
    """With `levels` it runs GTScript. They are the first and last level of each argument, and a
    read beyond them, or beyond the domain in a temporary, takes the nearest one."""

    def __init__(
        self,
        source: str,
        domain: tuple[int, ...],
        halo: int,
        levels: dict[str, tuple[int, int]] | None = None,
    ) -> None:
        module = ast.parse(source)
        self.functions = {f.name: f for f in module.body if isinstance(f, ast.FunctionDef)}
        self.domain, self.halo = domain, halo
        self.index = np.meshgrid(*(np.arange(-halo, n + halo) for n in domain), indexing="ij")
        self.levels = levels
        #: The data dimensions of fields. Each component is a variable, such as `d(0, 1)`.
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.level: int | None = None
        self.arguments: list[Variable] = []

    def run(self, arguments: dict[str, Any]) -> None:
        """Calls the function `model`. Its arrays of lower rank are `w` and `p`."""
        columns = self.between(0, 0, None, closed=True) & self.between(1, 0, None, closed=True)
        names: dict[str, Variable] = {}
        plain = {name: value for name, value in arguments.items() if np.ndim(value) <= 3}
        for name in (name for name in arguments if name not in plain):
            shape = self.shapes[name] = arguments[name].shape[3:]
            plain |= {f"{name}{at}": arguments[name][..., *at] for at in np.ndindex(shape)}
        for name, value in plain.items():
            array = value[..., None] if name == "p" else np.asarray(value)
            same = (v for v in names.values() if array.ndim and is_same(v.array, array))
            own = Variable(self.everywhere(array), columns, array, has_levels=name != "p")
            names[name] = next(same, own)
        self.arguments = list(names.values())
        self.block(self.functions["model"].body, Frame(names, True, set()), True)

    def everywhere(self, value: Any) -> Array:
        return np.broadcast_to(value, self.index[0].shape).astype(float)

    def between(self, axis: int, start: int | None, stop: int | None, closed: bool) -> Array:
        size, index = self.domain[axis], self.index[axis]
        after = True if start is None else index >= start + size * (start < 0)
        if stop is None:
            return after & (index < size if closed else True)
        return after & (index < stop + size * (stop < 0))

    def block(self, body: list[ast.stmt], frame: Frame, mask: Array) -> None:
        for statement in body:
            self.statement(statement, frame, mask)

    def statement(self, node: Any, frame: Frame, mask: Array) -> None:
        match node:
            case ast.Assign(targets=[target], value=value):
                self.assign(target, self.value(value, frame, mask), frame, mask)
            case ast.AnnAssign(ast.Name(name), annotation, value):
                shape = ast.literal_eval(cast(Any, annotation).slice.elts[1].elts[1])
                self.shapes[name], values = shape, self.everywhere(self.value(value, frame, mask))
                frame.names |= {f"{name}{at}": Variable(values) for at in np.ndindex(shape)}
            case ast.AugAssign(target=target, op=op, value=value):
                new = self.value(ast.BinOp(target, op, value), frame, mask)
                self.assign(target, new, frame, mask)
            case ast.If():
                holds = self.value(node.test, frame, mask)
                self.block(node.body, frame, mask & holds)
                self.block(node.orelse, frame, mask & np.logical_not(holds))
            case ast.While():
                self.loop(node, frame, mask)
            case ast.Return():
                returns = mask & frame.running
                frame.result = np.where(returns, self.value(node.value, frame, mask), frame.result)
                frame.running = frame.running & np.logical_not(returns)
            case ast.With(items=[ast.withitem(ast.Call(args=[ast.Name(order)])), *interval]):
                self.computation(order, [node] if interval else node.body, frame)
            case ast.With(items=[item]):
                self.block(node.body, frame, mask & self.region(item.context_expr))

    def computation(self, order: str, sections: list[Any], frame: Frame) -> None:
        for section in sections:
            bounds = [ast.literal_eval(bound) for bound in section.items[-1].context_expr.args]
            start, stop = (0, None) if bounds == [...] else bounds
            if order == "PARALLEL":
                self.block(section.body, frame, self.between(2, start or None, stop, closed=False))
                continue
            for level in range(self.domain[2])[start:stop][:: 1 if order == "FORWARD" else -1]:
                self.level = level
                self.block(section.body, frame, self.index[2] == self.level)
            self.level = None

    def region(self, node: Any) -> Array:
        if isinstance(node, ast.BinOp):
            return self.region(node.left) | self.region(node.right)
        if isinstance(node, ast.Call):
            return self.gtscript_region(node.args[0])
        inside = True
        for axis, side in enumerate(node.slice.elts):
            if isinstance(side, ast.Slice):
                start, stop = (ast.literal_eval(end or "None") for end in (side.lower, side.upper))
                inside = inside & self.between(axis, start, stop, closed=False)
            else:
                inside = inside & (self.index[axis] == ast.literal_eval(side) % self.domain[axis])
        return inside

    def gtscript_region(self, node: Any) -> Array:
        ends = {"I": (0, self.domain[0] - 1), "J": (0, self.domain[1] - 1), "region": np.s_}
        inside = True
        for index, side in zip(self.index, eval(ast.unparse(node), ends), strict=False):
            start, stop = (side.start, side.stop) if isinstance(side, slice) else (side, side + 1)
            inside = inside & (start is None or index >= start) & (stop is None or index < stop)
        return inside

    def components(self, node: Any, frame: Frame) -> Iterator[tuple[ast.Subscript, Array]]:
        """For an access with data indices, each component's access and the points that mean it."""
        name, indices = node.value.value.id, getattr(node.slice, "elts", [node.slice])
        shape = self.shapes[name]
        wanted = [
            self.value(index, frame, True) % n for index, n in zip(indices, shape, strict=True)
        ]
        for at in np.ndindex(shape):
            points = functools.reduce(operator.and_, map(np.equal, wanted, at))
            if np.any(points):
                yield ast.Subscript(ast.Name(f"{name}{at}"), node.value.slice), points

    def loop(self, node: ast.While, frame: Frame, mask: Array) -> None:
        moves = any(
            isinstance(inner, ast.Subscript) and isinstance(inner.ctx, ast.Store)
            for inner in ast.walk(node)
        )
        names = [n for n in ast.walk(node) if isinstance(n, ast.Name) and n.id in frame.names]
        in_lockstep = moves or any(
            overlap(frame.names[target.id], frame.names[other.id])
            for target in names
            for other in names
            if isinstance(target.ctx, ast.Store)
        )
        thawed = [v for v in frame.names.values() if v.frozen is None and not in_lockstep]
        for variable in thawed:
            variable.frozen = variable.values
        while np.any(mask := mask & self.value(node.test, frame, mask)):
            self.block(node.body, frame, mask)
        for variable in thawed:
            variable.frozen = None

    def assign(self, target: Any, value: Array, frame: Frame, mask: Array) -> None:
        if isinstance(target, ast.Subscript) and isinstance(target.value, ast.Subscript):
            for component, points in self.components(target, frame):
                self.assign(component, value, frame, mask & points)
            return
        name = target.id if isinstance(target, ast.Name) else target.value.id
        if name not in frame.names:
            frame.own.add(name)
        variable = frame.names.setdefault(name, Variable(self.everywhere(0)))
        if name not in frame.own:
            mask = mask & frame.outer & frame.running & variable.writable
        if variable.array is not None:
            mask = mask & self.between(2, 0, None, closed=True)
        mask, value = np.broadcast_to(mask, variable.values.shape), self.everywhere(value)
        changed = variable.values.copy() if variable.array is None else variable.array
        if variable.has_levels:
            distance = 0 if isinstance(target, ast.Name) else self.offset(target, frame)[2]
            i, j, k = np.nonzero(mask)
            changed[i, j, k + self.everywhere(distance)[mask].astype(int)] = value[mask]
        else:
            plane = np.s_[:, :, self.halo + (self.level or 0), None]
            np.copyto(changed, value[plane], where=mask[plane])
        variable.values = self.everywhere(changed)
        for other in self.arguments:
            if overlap(variable, other):
                other.values = self.everywhere(other.array)

    def offset(self, node: ast.Subscript, frame: Frame) -> Offset:
        if isinstance(node.slice, ast.Tuple):
            i, j, k = (self.value(index, frame, True) for index in node.slice.elts)
            return i, j, k
        offset: Offset = frame.names[ast.unparse(node.slice)]
        return offset

    def value(self, node: Any, frame: Frame, mask: Array) -> Array:
        def of(operand: ast.expr) -> Array:
            return self.value(operand, frame, mask)

        match node:
            case ast.Name():
                return frame.names[node.id].values
            case ast.Subscript(value=ast.Name(name)):
                i, j, k = self.offset(node, frame)
                if self.levels is not None:
                    ends = self.levels.get(name.partition("(")[0], (0, self.domain[2] - 1))
                    k = np.clip(self.index[2] + k, *ends) - self.index[2]
                return self.read(frame.names[name], (i, j, k))
            case ast.Subscript():
                accesses, points = zip(*self.components(node, frame), strict=True)
                return np.select(points, list(map(of, accesses)), np.nan)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return OPERATORS[type(op)](of(left), of(right))
            case ast.IfExp():
                return np.where(of(node.test), of(node.body), of(node.orelse))
            case ast.Call(func=ast.Name("min")):
                return np.minimum(*map(of, node.args))
            case ast.Call(func=ast.Name(name), args=[field, other, offset]):
                axis, _, distance = ast.unparse(offset).replace(" ", "", 1).partition(" ")
                by = int(axis[1:] + distance or 0)
                names = {
                    "q": frame.names[ast.unparse(field)],
                    "r": Variable(self.everywhere(of(other))),
                    "d": tuple(by * (axis[0] == own) for own in "IJK"),
                }
                callee = Frame(names, mask, set())
                self.block(self.functions[name].body, callee, True)
                return callee.result
        return ast.literal_eval(node)

    def read(self, variable: Variable, offset: Offset) -> Array:
        seen = variable.values if variable.frozen is None else variable.frozen
        for axis, by in enumerate(offset):
            if np.any(by):
                at = self.index[axis] + self.halo + by
                inside = (at >= 0) & (at < seen.shape[axis])
                moved = np.take_along_axis(seen, np.where(inside, at, 0).astype(int), axis)
                seen = np.where(inside, moved, np.nan)
        return np.where(
            (offset[0] == 0) & (offset[1] == 0) & (offset[2] == 0), variable.values, seen
        )
