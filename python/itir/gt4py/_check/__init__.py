"""Checks modules of GT4Py, by importing them and typing what its frontends make of them."""

import contextlib
import functools
import linecache
import sys
import types
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gt4py.next.ffront.decorator import FieldOperator, Program

from itir import _native
from itir.gt4py._check import modules, refusals, syntax
from itir.gt4py._check.lowered import Lower, Lowered
from itir.gt4py._check.stencils import Stencils
from itir.gt4py._text import module_of

# A function as it is written, and what makes a module of it.
Subject = tuple[types.FunctionType, Lower]


def check(targets: Sequence[str], externals: Mapping[str, Any], *, all_nodes: bool) -> int:
    """Prints types to standard output and errors to standard error. Returns the exit status."""
    # GT4Py's frontend recurses once for each statement.
    sys.setrecursionlimit(100_000)
    warnings.filterwarnings("ignore", "Python is not running in optimized mode")
    checker = _Checker(Stencils(externals), all_nodes)
    # What the modules print is no part of the report.
    with contextlib.redirect_stdout(sys.stderr), checker.stencils.recorded():
        for target in targets:
            checker.target(target)
    print(checker.summary(), file=sys.stderr)
    return checker.status


class _Checker:
    def __init__(self, stencils: Stencils, all_nodes: bool) -> None:
        self.stencils = stencils
        self.status = 0
        self._all_nodes = all_nodes
        self._results = sys.stdout
        self._files: set[Path] = set()
        self._definitions = 0
        # Each program that calls an operator meets that operator's errors again.
        self._reported: dict[str, str] = {}

    def target(self, target: str) -> None:
        try:
            files = modules.files(target)
        except modules.NotFound as missing:
            return self._report("error", f"error[E0108]: {missing}", status=2)
        except (Exception, SystemExit) as error:
            return self._report("error", refusals.render(error, None))
        if not files:
            self._report("error", f"error[E0109]: {target} has no module with GT4Py code")
        for path in files:
            if path.resolve() not in self._files:
                self._files.add(path.resolve())
                self._file(path)

    def summary(self) -> str:
        severities = list(self._reported.values())
        counts = {"module": len(self._files), "definition": self._definitions}
        counts |= {word: severities.count(word) for word in ("error", "warning")}
        return ", ".join(f"{count} {word}{'s' * (count != 1)}" for word, count in counts.items())

    def _file(self, path: Path) -> None:
        try:
            with modules.imported(path) as module:
                subjects = [*_entries(module), *self.stencils.of(module)]
                for function, lower in sorted(subjects, key=lambda one: syntax.head(one[0])):
                    self._subject(path, function, lower)
        except (Exception, SystemExit) as error:
            self._report("error", refusals.render(error, None))

    def _subject(self, path: Path, function: types.FunctionType, lower: Lower) -> None:
        self._definitions += 1
        try:
            lowered = lower()
            rows, diagnostics = _native.check(lowered.module, self._all_nodes, lowered.skipped)
        except Exception as error:
            return self._report(*refusals.judge(error, function))
        for text in lowered.warnings:
            self._report("warning", text)
        for severity, text in diagnostics:
            self._report(severity, text)
        if any(severity == "error" for severity, _ in diagnostics):
            return
        signature = next(spelled for kind, spelled, _ in rows if kind == "program")
        lines = [f"{path}:{syntax.head(function)[1]}: {function.__name__} :: {signature}"]
        if self._all_nodes:
            lines += (f"{path}:{row}" for row in _expressions(function, rows))
        print(*lines, sep="\n", file=self._results, flush=True)

    def _report(self, severity: str, text: str, status: int = 1) -> None:
        if text not in self._reported:
            self._reported[text] = severity
            print(text, end="\n\n", file=sys.stderr)
        self.status = max(self.status, status if severity == "error" else 0)


def _entries(module: types.ModuleType) -> Iterator[Subject]:
    """The programs and operators of `gt4py.next` that a module defines itself."""
    entries = [one for one in vars(module).values() if isinstance(one, Program | FieldOperator)]
    defined: dict[Any, Program | FieldOperator] = {entry.definition: entry for entry in entries}
    for function, entry in defined.items():
        if function.__globals__ is vars(module):
            yield function, functools.partial(_lower, entry)


def _lower(entry: Program | FieldOperator) -> Lowered:
    # The offset provider of a call declares the offsets (W0204). An operator's only output is its
    # result, whatever its parameters are called (W0201).
    skipped = ["W0204"] if isinstance(entry, Program) else ["W0201", "W0204"]
    return Lowered(module_of(entry, {}), skipped)


def _expressions(
    function: types.FunctionType, rows: Sequence[tuple[str, str, syntax.Place | None]]
) -> Iterator[str]:
    """The types in a function's text. Where several nodes share a place, the outermost counts."""
    file, root = function.__code__.co_filename, syntax.definition(function)
    lines = range(root.lineno, (root.end_lineno or 0) + 1) if root else range(0)
    pieces: dict[tuple[int, int, int, int], str] = {}
    for kind, spelled, place in rows:
        if place and place[0] == file and place[1] in lines:
            is_value = kind not in ("program", "definition", "statement", "lambda")
            pieces.setdefault(place[1:], spelled if is_value else "")
    for (line, column, end_line, end_column), spelled in sorted(pieces.items()):
        text = linecache.getline(file, line).rstrip()
        quoted = (
            text[column - 1 : end_column - 1] if line == end_line else f"{text[column - 1 :]} …"
        )
        if spelled:
            yield f"{line}:{column}:   {quoted} :: {spelled}"
