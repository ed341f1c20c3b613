"""Finds a function in the file that defines it."""

import ast
import functools
import linecache
import types

# A file, then a line and a column for the start and for the end. Columns count bytes, from 1.
Place = tuple[str, int, int, int, int]


def definition(function: types.FunctionType) -> ast.FunctionDef | None:
    code = function.__code__
    return _definitions(code.co_filename).get(code.co_firstlineno)


def head(function: types.FunctionType) -> Place:
    """The line of its `def`."""
    code, found = function.__code__, definition(function)
    return line(code.co_filename, found.lineno if found else code.co_firstlineno)


def line(path: str, number: int) -> Place:
    text = linecache.getline(path, number).rstrip().encode()
    return path, number, len(text) - len(text.lstrip()) + 1, number, len(text) + 1


@functools.lru_cache(maxsize=1)
def _definitions(path: str) -> dict[int, ast.FunctionDef]:
    """By the line of the first decorator, or else of the `def`, as code objects tell it."""
    nodes = ast.walk(ast.parse("".join(linecache.getlines(path))))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    return {
        min([node.lineno, *(it.lineno for it in node.decorator_list)]): node for node in functions
    }
