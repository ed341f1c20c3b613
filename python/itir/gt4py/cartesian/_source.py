"""Finds the statements of GT4Py's tree in the files that define a stencil and its functions."""

import ast
import collections
import inspect
from typing import Any

from gt4py.cartesian.gtc import gtir

# The index of a definition, and two pairs of a line and a column.
Place = tuple[int, tuple[int, int], tuple[int, int]] | None

_SYNTAX: dict[type, tuple[type[ast.stmt], ...]] = {
    gtir.VerticalLoop: (ast.With,),
    gtir.ParAssignStmt: (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return),
    gtir.FieldIfStmt: (ast.If,),
    gtir.ScalarIfStmt: (ast.If,),
    gtir.While: (ast.While,),
}


def texts(definition: Any) -> list[tuple[str, str]]:
    """The path and the text of a stencil, and then of each function that it may call."""
    externals = getattr(definition, "_gtscript_", {}).get("externals", {})
    functions = [value for _, value in sorted(externals.items()) if hasattr(value, "_gtscript_")]
    return list(dict.fromkeys(map(_text, [definition, *functions])))


def _text(function: Any) -> tuple[str, str]:
    try:
        lines, first = inspect.getsourcelines(function)
        # The lines before it are left blank, as each cached stencil holds this text.
        return inspect.getfile(function), "\n" * (first - 1) + "".join(lines)
    except (OSError, TypeError):
        return "", ""


class Source:
    """GT4Py counts lines from a `def` and columns from its indentation, and does not say whose."""

    def __init__(self, definition: Any) -> None:
        self.texts = texts(definition)
        self._statements = collections.defaultdict[tuple[int, int], list[tuple[ast.stmt, Place]]](
            list
        )
        self.place, *_ = [self._read(index, text) for index, (_, text) in enumerate(self.texts)]

    def _read(self, index: int, text: str) -> Place:
        """Notes the statements of a definition, and returns its own place."""
        lines = text.split("\n")
        try:
            tree = ast.parse("if True:" + text if text.lstrip("\n")[:1].isspace() else text)
        except SyntaxError:
            return None
        root = next((node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)), None)
        if root is None:
            return None

        def place(node: ast.stmt) -> Place:
            line = lines[node.lineno - 1].rstrip()
            start = len(line.encode()[: node.col_offset].decode())
            return index, (node.lineno, start + 1), (node.lineno, len(line) + 1)

        # The lines of a function count from its decorator.
        first = (root.decorator_list[0] if index and root.decorator_list else root).lineno
        for node in ast.walk(root):
            if isinstance(node, ast.stmt):
                key = node.lineno - first + 1, node.col_offset - root.col_offset + 1
                self._statements[key].append((node, place(node)))
        return place(root)

    def find(self, node: Any) -> Place:
        """`None` unless just one statement of that kind and with that target stands there."""
        key = (node.loc.line, node.loc.column) if node.loc else (0, 0)
        kinds = _SYNTAX.get(type(node), ())
        found = [it for it in self._statements.get(key, ()) if isinstance(it[0], kinds)]
        if isinstance(node, gtir.ParAssignStmt):
            # A function returns into a variable of its caller, which may have any name.
            named = [it for it in found if _assigns(it[0], node.left.name)]
            found = named or [it for it in found if isinstance(it[0], ast.Return)]
        return found[0][1] if len(found) == 1 else None


def _assigns(statement: ast.stmt, name: str) -> bool:
    """Inlining appends `__` and more to the name of a function's variable."""
    target = getattr(statement, "targets", [getattr(statement, "target", None)])[0]
    names = [it.id for it in ast.walk(target) if isinstance(it, ast.Name)] if target else []
    return any(name == own or name.startswith(f"{own}__") for own in names)
