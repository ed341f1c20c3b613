"""Inference, the passes and the compiler, for frontends."""

import collections
import functools
import json
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from itir import _native, ir, types
from itir._diagnostic import Diagnostic, diagnostics
from itir._error import Error
from itir._load import programs
from itir._options import BackendName, Options, Temporaries
from itir.ir._json import Reader, Tables, Writer
from itir.types._json import read_scheme, read_type, read_value, read_variable


def infer(source: str | ir.Module | ir.Expr, *, name: str = "<text>") -> "Analysis":
    """Types every node of ITIR text, of a module or of an expression.

    ``name`` is what errors call the text. If it ends in ``.json``, the text is ITIR's JSON.

    Raises:
        itir.Error: With all independent errors, if there are any.
    """
    analysis = analyse(source, name=name)
    analysis._native.refuse_errors()
    return analysis


def analyse(source: str | ir.Module | ir.Expr, *, name: str = "<text>") -> "Analysis":
    """As :func:`infer`, but collects type errors in :attr:`Analysis.errors` and types the rest.

    Raises:
        itir.Error: If the text does not parse, or the module is malformed or too large.
    """
    if isinstance(source, str):
        return Analysis(_native.Analysis.of_text(name, source))
    writer = Writer(ir.Module(expression=source) if isinstance(source, ir.Expr) else source)
    return Analysis(_native.Analysis.of_json(writer.json), writer)


class Analysis:
    """A module with its types, as :func:`infer`, :func:`analyse` and each pass give it.

    Its methods take the nodes of :attr:`module`. The passes and :meth:`compile` raise
    :class:`itir.Error` if it has errors.
    """

    __module__ = "itir"

    def __init__(self, native: _native.Analysis, written: Tables | None = None) -> None:
        self._native = native
        self._written = written

    @property
    def module(self) -> ir.Module:
        """The tree that it was given, or else that of its text."""
        return self._tables.module

    @functools.cached_property
    def errors(self) -> tuple[Diagnostic, ...]:
        """Its independent errors of names and types, in the order of their places."""
        return diagnostics(self._native.errors())

    def check(self) -> tuple[Diagnostic, ...]:
        """What ``itir-check`` says: :attr:`errors`, or else warnings and what cannot compile."""
        return diagnostics(self._native.check())

    @functools.cached_property
    def schemes(self) -> dict[str, types.Scheme]:
        """The scheme of each of the module's definitions and programs, by name."""
        named = [(d.symbol.name, d.symbol) for d in self.module.definitions]
        items: list[tuple[str, Any]] = [*named, *((p.name, p) for p in self.module.programs)]
        return {name: self.scheme_of(item) for name, item in items}

    def type_of(self, node: ir.Expr | ir.Symbol) -> types.Type:
        """The type of a node. That of a reference to a generic function is its type at this use."""
        data = self._ask(self._native.type_of, node)
        return types.Unknown() if data is None else read_type(data)

    def scheme_of(self, node: ir.Expr | ir.Symbol | ir.Program) -> types.Scheme:
        """The scheme of a program, of the bare expression, or of a definition's or let's symbol.

        Any other node has one without generic variables.
        """
        if isinstance(node, ir.Program):
            if node not in self.module.programs:
                raise ValueError(f"this program `{node.name}` is not in the analysed module")
            data = json.loads(self._native.program_scheme(node.name))
        else:
            data = self._ask(self._native.scheme_of, node)
        return types.Scheme((), types.Unknown()) if data is None else read_scheme(data)

    def instance_of(self, reference: ir.Ref) -> dict[types.Variable, types.Value]:
        """What a reference sets the variables of its symbol's scheme to."""
        pairs = self._ask(self._native.instance_of, reference)
        return {read_variable(variable): read_value(value) for variable, value in pairs}

    def symbol_of(self, reference: ir.Ref) -> ir.Symbol | None:
        """The symbol that a reference means; ``None`` for a builtin or an unknown name."""
        index = self._ask(self._native.symbol_of, reference)
        return None if index is None else self._tables.symbols[index]

    def inline(self) -> "Analysis":
        """Inlines functions and lifts. It works on any module, and what is generic stays so."""
        return Analysis(self._native.inline())

    def specialise(self) -> "Analysis":
        """Declares a complete type for each parameter of the programs that need one to run."""
        return Analysis(self._native.specialise())

    def to_program(self) -> "Analysis":
        """Makes a bare stencil or field operator into a program ``main`` that writes ``out``."""
        return Analysis(self._native.to_program())

    def fuse(self) -> "Analysis":
        """Inlines as the compiler does, so that each statement has one stencil."""
        return Analysis(self._native.fuse())

    def extract_temporaries(self, policy: Temporaries = "auto") -> "Analysis":
        """As :meth:`fuse`, and the functions that ``policy`` chooses go into temporaries."""
        options = Options("cpu", False, False, policy)
        return Analysis(self._native.extract_temporaries(options.native()))

    def compile(
        self,
        *,
        backend: BackendName = "cpu",
        checked: bool = False,
        strict_fp: bool = False,
        find_nans: bool = False,
        temporaries: Temporaries = "auto",
    ) -> SimpleNamespace:
        """Its programs as attributes, as :func:`itir.load` gives those of a file.

        Raises:
            itir.Error: If it has no program. :meth:`to_program` makes one of a bare stencil.
        """
        module = self._native.module()
        if not module.programs():
            report = "error[E0219]: there is no program to compile"
            hint = "`to_program()` makes one of a bare stencil or field operator"
            raise Error(f"{report}\n  = help: {hint}", "E0219")
        return programs(module, Options(backend, checked, strict_fp, temporaries, find_nans))

    def __str__(self) -> str:
        """The report of ``itir-check``."""
        return self._native.report()

    @functools.cached_property
    def _tables(self) -> Tables:
        return self._written or Reader(self._native.json())

    @functools.cached_property
    def _indices(self) -> dict[ir.Node, list[int]]:
        """Expressions count from 0, and symbols go on after them."""
        indices = collections.defaultdict(list)
        for index, node in enumerate([*self._tables.exprs, *self._tables.symbols]):
            indices[node].append(index)
        return dict(indices)

    def _ask(self, question: Callable[[int], str], node: ir.Node) -> Any:
        if node not in self._indices:
            raise ValueError(f"this {type(node).__name__} is not a node of the analysed module")
        answer, *others = {question(index) for index in self._indices[node]}
        if others:
            raise ValueError(
                f"this {type(node).__name__} is used in several places, which have different "
                "answers; build a node for each use"
            )
        return json.loads(answer)
