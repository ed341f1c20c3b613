"""Reports what Python and GT4Py raise in the form of our own errors, at the line of the cause."""

import ast
import itertools
import re
import traceback
import types

from gt4py.eve import SourceLocation
from gt4py.next.errors import DSLError

import itir
from itir import _native
from itir.gt4py._check import syntax
from itir.gt4py._check.stencils import Skipped

# GTScript's own account of a place, which is relative to a definition.
RELATIVE_PLACE = re.compile(r" in '[^']*' \(line: \d+, col: \d+\)")


def judge(error: Exception, function: types.FunctionType) -> tuple[str, str]:
    """The severity and the report of what was raised for a definition."""
    if not isinstance(error, Skipped):
        return "error", render(error, function)
    reason, hint = error.args
    message = f"`{function.__name__}` is not checked, since {reason}"
    return "warning", _native.render("W0120", message, [(syntax.head(function), "")], hint)


def render(error: BaseException, function: types.FunctionType | None) -> str:
    """The report of an exception from a definition, or else from importing a module."""
    if isinstance(error, itir.Error):
        return str(error)
    if isinstance(error, DSLError):
        places = [(error.location, error.label or ""), *error.related]
        labels = [(_place(at), remark) for at, remark in places if at and at.filename]
        hint = " ".join([*error.notes, *error.hints]) or None
        return _native.render("E0122", error.message, labels or _labels(error, function), hint)
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        place = syntax.line(error.filename, error.lineno)
        return _native.render("E0600", f"this is not Python: {error.msg}", [(place, "")], None)
    # A failed assertion may have no words but its code.
    cause = str(error) or f"at `{traceback.extract_tb(error.__traceback__)[-1].line}`"
    text = RELATIVE_PLACE.sub("", f"{type(error).__name__}: {cause}")
    message, _, details = text.strip().partition("\n")
    return _native.render("E0122", message, _labels(error, function), details or None)


def _place(at: SourceLocation) -> syntax.Place:
    return str(at.filename), at.line, at.column, at.end_line or at.line, at.end_column or at.column


def _labels(
    error: BaseException, function: types.FunctionType | None
) -> list[tuple[syntax.Place, str]]:
    if function:
        return [(_within(function, error) or syntax.head(function), "")]
    # The statement that failed, and then those that imported its module.
    frames = [one for one in traceback.extract_tb(error.__traceback__) if one.name == "<module>"]
    places = [syntax.line(frame.filename, frame.lineno or 1) for frame in reversed(frames)]
    return [(place, "imported here" if index else "") for index, place in enumerate(places)]


def _within(function: types.FunctionType, error: BaseException) -> syntax.Place | None:
    """The node that an error of GTScript means.

    Some of its passes count lines from the `def` and others from the first decorator, so this takes
    the count that leads to the start of a node.
    """
    at, root = getattr(error, "loc", None), syntax.definition(function)
    if at is None or root is None or at.scope not in (root.name, "<source>"):
        return None
    nodes = [node for node in ast.walk(root) if isinstance(node, ast.stmt | ast.expr)]
    named = [node for node in nodes if getattr(node, "id", 0) == getattr(error, "name", None)]
    firsts = root.lineno, function.__code__.co_firstlineno
    for candidates, first in itertools.product((named, nodes), firsts):
        start = first + at.line - 1, root.col_offset + at.column - 1
        for node in candidates:
            if (node.lineno, node.col_offset) == start:
                end = node.end_lineno or node.lineno, (node.end_col_offset or 0) + 1
                return function.__code__.co_filename, node.lineno, node.col_offset + 1, *end
    return None
