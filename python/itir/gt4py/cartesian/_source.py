"""Finds the statements of GT4Py's tree in the file that defines the stencil."""

import ast
import inspect
from typing import Any

Place = tuple[tuple[int, int], tuple[int, int]] | None


class Source:
    """A definition. GT4Py counts lines from its `def`, and columns from its indentation."""

    def __init__(self, definition: Any) -> None:
        self.path, self.text = "", ""
        self.place: Place = None
        self._statements: dict[tuple[int, int], tuple[ast.stmt, Place]] = {}
        try:
            lines, first = inspect.getsourcelines(definition)
            self.path = inspect.getfile(definition)
            # The lines before it are left blank, as each cached stencil holds this text.
            self.text = "\n" * (first - 1) + "".join(lines)
            indented = lines[0][0].isspace()
            tree = ast.parse("if True:" + self.text if indented else self.text)
        except (OSError, TypeError, SyntaxError):
            return
        root = next((node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)), None)
        if root is None:
            return

        def place(node: ast.stmt) -> Place:
            line = lines[node.lineno - first].rstrip()
            start = len(line.encode()[: node.col_offset].decode())
            return (node.lineno, start + 1), (node.lineno, len(line) + 1)

        self.place = place(root)
        for node in ast.walk(root):
            if isinstance(node, ast.stmt):
                key = node.lineno - root.lineno + 1, node.col_offset - root.col_offset + 1
                self._statements[key] = node, place(node)

    def find(self, node: Any, *kinds: type[ast.stmt]) -> Place:
        """`None` for a statement of an inlined function, whose lines count from another `def`."""
        key = (node.loc.line, node.loc.column) if node.loc else (0, 0)
        statement, place = self._statements.get(key, (None, None))
        return place if isinstance(statement, kinds) else None
