"""Types of :mod:`itir.types` as the annotations of ITIR text, which can say less."""

from itir import types


def annotation(it: str | types.Type | None, name: str) -> str | None:
    """The annotation of the symbol ``name``. What a type leaves open becomes ``_``."""
    return _text(it, name) if isinstance(it, types.Type) else it


def _text(it: types.Type, name: str) -> str:
    match it:
        case types.Scalar(dtype):
            return dtype
        case types.Variable() | types.Unknown() | types.Elided():
            return "_"
        case types.Tuple(members, None):
            return f"tuple[{', '.join(_text(member, name) for member in members)}]"
        case types.Tuple():
            return "_"
        case types.List(element, types.Neighbors(local=local)):
            return f"List[{_text(element, name)}{f', `{local}`' if local else ''}]"
        case types.Array(rank, element):
            return f"Array[{rank}, {_text(element, name)}]"
        case types.Field(types.Dims(known, open_sets), element):
            # The annotation of a sparse field has the local dimension, and not the list.
            if (
                isinstance(element, types.List)
                and not open_sets
                and element.neighbors.local in known
            ):
                element = element.element
            dims = "_" if open_sets else f"[{', '.join(f'`{dim}`' for dim in known)}]"
            return f"Field[{dims}, {_text(element, name)}]"
        case types.Iterator(position, defined, element):
            return f"It[{_location(position)}, {_location(defined)}, {_text(element, name)}]"
    raise TypeError(f"`{name}` cannot be annotated with a {type(it).__name__}; leave it out")


def _location(it: types.Location) -> str:
    return f"`{it.mesh}`" if isinstance(it.mesh, str) and not it.moves else "_"
