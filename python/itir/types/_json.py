"""Types to and from the JSON of docs/json.md."""

import json
from typing import Any

from itir import _native
from itir.types import _classes as t

_OF_DIMS = {"axis": t.Axis, "range": t.Range, "domain": t.Domain}


def text(shown: t.Type | t.Scheme) -> str:
    if isinstance(shown, t.Scheme):
        return _native.Analysis.print_scheme(json.dumps(write(shown)))
    return _native.Analysis.print_type(json.dumps(write(shown)))


def read_type(data: Any) -> t.Type:
    if isinstance(data, str):
        return {"unknown": t.Unknown(), "elided": t.Elided()}[data]
    [(kind, it)] = data.items()
    match kind:
        case "variable":
            return read_variable(it)
        case "scalar":
            return t.Scalar(it)
        case "tuple":
            return _tuple(it)
        case "list":
            return t.List(read_type(it["element"]), _neighbors(it["neighbors"]))
        case "array":
            return t.Array(it["rank"], read_type(it["element"]))
        case "column":
            return t.Column(read_type(it))
        case "field":
            return t.Field(_dims(it["dims"]), read_type(it["element"]))
        case "iterator":
            ends = _location(it["position"]), _location(it["defined"])
            return t.Iterator(*ends, read_type(it["element"]), _known_or_open(it["size"]))
        case "function":
            parameters = _tuple(it["parameters"])
            return t.Function(parameters.members, read_type(it["result"]), parameters.rest)
        case "offset":
            ends = _location(it["source"]), _location(it["target"])
            return t.Offset(*ends, it["neighbors"] and _neighbors(it["neighbors"]))
        case "dtype":
            return t.Dtype(read_type(it))
    of_dims: t.Type = _OF_DIMS[kind](_dims(it))
    return of_dims


def read_variable(data: Any) -> t.Variable:
    return t.Variable(data["id"], data["class"])


def read_scheme(data: Any) -> t.Scheme:
    variables = tuple(map(read_variable, data["variables"]))
    return t.Scheme(
        variables, read_type(data["type"]), tuple(map(_constraint, data["constraints"]))
    )


def read_value(data: Any) -> t.Value:
    [(kind, it)] = data.items()
    match kind:
        case "type":
            return read_type(it)
        case "location":
            return _location(it)
        case "dims":
            return _dims(it)
        case "row":
            return t.Row(
                tuple(map(read_value, it["members"])), it["rest"] and read_value(it["rest"])
            )
    size_or_length: t.Value = _known_or_open(it)
    return size_or_length


def _constraint(data: Any) -> t.Constraint:
    match data:
        case {"on": [dims, location]}:
            return t.On(_dims(dims), location)
        case {"without": [dims, dimension]}:
            return t.Without(_dims(dims), dimension)
        case {"within": [dims, limit]}:
            return t.Within(_dims(dims), _dims(limit))
        case {"call": [result, builtin, operands]}:
            return t.Call(read_type(result), builtin, _tuple(operands))
        case {"field_operator": [dims, operands]}:
            return t.FieldOperator(_dims(dims), _tuple(operands))
    return t.Equal(*map(read_value, data["equal"]))


def _known_or_open(data: Any) -> Any:
    return read_variable(data) if isinstance(data, dict) else data


def _tuple(data: Any) -> t.Tuple:
    return t.Tuple(tuple(map(read_type, data["members"])), data["rest"] and read_type(data["rest"]))


def _neighbors(data: Any) -> t.Neighbors:
    return t.Neighbors(_known_or_open(data["length"]), data["skip"], data["local"])


def _location(data: Any) -> t.Location:
    return t.Location(_known_or_open(data["mesh"]), _moves(data))


def _dims(data: Any) -> t.Dims:
    sets = (
        t.OpenDims(read_variable(s["variable"]), s["off_mesh"], _moves(s)) for s in data["open"]
    )
    return t.Dims(tuple(data["known"]), tuple(sets))


def _moves(owner: Any) -> tuple[t.Move, ...]:
    return tuple(t.Move(**move) for move in owner["moves"])


def write(it: Any) -> Any:
    """The JSON of a type, a scheme or any of their parts."""
    match it:
        case t.Variable():
            return {"variable": _part(it)}
        case t.Scalar(dtype):
            return {"scalar": dtype}
        case t.Tuple(members, rest):
            return {"tuple": _row(members, rest)}
        case t.Function(parameters, result, rest):
            return {"function": {"parameters": _row(parameters, rest), "result": write(result)}}
        case t.Column(inner) | t.Dtype(inner):
            return {_key(it): write(inner)}
        case t.Axis(dims) | t.Range(dims) | t.Domain(dims):
            return {_key(it): _part(dims)}
        case t.Unknown() | t.Elided():
            return _key(it)
        case t.Type():
            fields = {n: write(v) if n == "element" else _part(v) for n, v in vars(it).items()}
            return {_key(it): fields}
        case t.Scheme(variables, body, constraints):
            conditions = list(map(write, constraints))
            return {"variables": _part(variables), "type": write(body), "constraints": conditions}
        case t.Call(result, builtin, operands):
            return {"call": [write(result), builtin, write(operands)["tuple"]]}
        case t.FieldOperator(dims, operands):
            return {"field_operator": [_part(dims), write(operands)["tuple"]]}
        case t.Equal(left, right):
            return {"equal": [_value(left), _value(right)]}
        case t.Constraint():
            return {_key(it): _part(tuple(vars(it).values()))}
    raise TypeError(f"expected a type of itir.types, found {it!r}")


def _value(value: t.Value) -> Any:
    match value:
        case t.Row(members, rest):
            inner = None if rest is None else _value(rest)
            return {"row": {"members": list(map(_value, members)), "rest": inner}}
        case str() | t.Variable(kind="size"):
            return {"size": _part(value)}
        case int() | t.Variable(kind="length"):
            return {"length": _part(value)}
        case t.Type():
            return {"type": write(value)}
    return {_key(value): _part(value)}


def _part(it: Any) -> Any:
    """What is no type, so that a variable in it has no tag."""
    match it:
        case t.Variable(number, kind):
            return {"id": number, "class": kind}
        case tuple() | list():
            return list(map(_part, it))
        case str() | int() | None:
            return it
    return {name: _part(value) for name, value in vars(it).items()}


def _row(members: tuple[t.Type, ...], rest: t.Type | None) -> Any:
    return {"members": list(map(write, members)), "rest": rest and write(rest)}


def _key(it: object) -> str:
    return type(it).__name__.lower()
