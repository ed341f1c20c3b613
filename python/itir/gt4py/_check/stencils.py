"""Finds the stencils of `gt4py.cartesian` in a module, and builds none of them."""

import ast
import builtins
import contextlib
import copy
import functools
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from unittest import mock

from gt4py.cartesian import gtscript, loader
from gt4py.cartesian.lazy_stencil import LazyStencil
from gt4py.cartesian.stencil_builder import StencilBuilder

from itir.gt4py._check import syntax
from itir.gt4py._check.lowered import Lower, Lowered
from itir.gt4py.cartesian import Backend
from itir.gt4py.cartesian._source import Source
from itir.gt4py.cartesian._transcribe import transcribe


class Skipped(Exception):
    """A definition cannot be checked on its own. The arguments are the reason and a hint."""


class Stencils:
    """Takes the place of GT4Py's loader, which would compile each stencil at its decorator."""

    def __init__(self, externals: Mapping[str, Any]) -> None:
        self._externals = dict(externals)
        # A definition has an entry for each time that it was decorated.
        self._decorated: dict[types.FunctionType, list[Lower]] = {}

    @contextlib.contextmanager
    def recorded(self) -> Iterator[None]:
        with mock.patch.object(loader, "gtscript_loader", self._record):
            yield

    def of(self, module: types.ModuleType) -> Iterator[tuple[types.FunctionType, Lower]]:
        """Its stencils, and its plain definitions, which a factory elsewhere makes stencils of."""
        members = list(vars(module).values())
        for member in members:
            if type(member) is LazyStencil:
                builder = member.builder
                given = builder.options, builder.externals, builder.dtypes
                self._record(builder._definition, "", *given)
        plain = dict.fromkeys(one for one in members if isinstance(one, types.FunctionType))
        for function in self._decorated | plain:
            if function.__globals__ is not vars(module):
                continue
            if function in self._decorated:
                yield from ((function, lower) for lower in self._decorated[function])
            elif (tree := syntax.definition(function)) and _has_computation(tree):
                yield function, functools.partial(self._lower_plain, function, tree)

    def _record(
        self, function: Any, backend: str, build_options: Any, externals: Any, dtypes: Any
    ) -> Any:
        """Runs GT4Py's frontend now, since its decorator puts the dtypes in only for this call."""
        options = copy.copy(build_options)
        options.name = options.name or function.__name__

        def builder(backend: str) -> StencilBuilder:
            plain = StencilBuilder(function, backend=backend, options=options)
            return plain.with_externals(externals).with_dtypes(dtypes)

        outcome: Lowered | Exception
        try:
            outcome = _lower(builder(Backend.name))
        except Exception as error:
            outcome = error
        self._decorated.setdefault(function, []).append(functools.partial(_unwrap, outcome))
        return _Unbuilt(function, lambda: builder(backend).build()())

    def _lower_plain(self, function: types.FunctionType, tree: ast.FunctionDef) -> Lowered:
        imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
        externals = (node for node in imports if str(node.module).endswith("__externals__"))
        names = [alias.name for node in externals for alias in node.names]
        if missing := [name for name in names if name not in self._externals]:
            raise Skipped("its externals have no values", _hint(missing, tree))
        if dtypes := _named_dtypes(function, tree):
            reason = f"only the call that builds it gives the dtype {', '.join(map(repr, dtypes))}"
            raise Skipped(reason, "it is checked in a module that builds it with `dtypes=…`")
        gtscript.stencil(Backend.name, function, externals=self._externals)  # type: ignore[no-untyped-call]
        return self._decorated.pop(function)[0]()


class _Unbuilt:
    """A stencil that is built only if its module goes on to use it."""

    def __init__(self, definition: types.FunctionType, build: Callable[[], Any]) -> None:
        self.definition_func = definition
        self._built = functools.cache(build)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._built()(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._built(), name)


def _lower(builder: StencilBuilder) -> Lowered:
    stencil, limit = builder.gtir, builder.options.backend_opts.get("while_limit")
    routine = transcribe(stencil, Source(builder.definition), stencil.params, limit)
    # The routine's own warnings cover missing effects, in the terms of GTScript.
    return Lowered(routine.module(), ["W0201", "W0202"], routine.warnings())


def _hint(missing: list[str], tree: ast.AST) -> str:
    """How to get a definition checked that lacks these externals."""
    calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    called = {function.id for function in calls if isinstance(function, ast.Name)}
    if function := next((name for name in missing if name in called), None):
        return (
            f"`{function}` is a function, which --external cannot give; the definition is checked "
            "in a module that builds it with `externals=…`"
        )
    return "pass " + " ".join(f"--external {name}=VALUE" for name in missing)


def _named_dtypes(function: types.FunctionType, tree: ast.FunctionDef) -> list[str]:
    """The names in quotes that stand for dtypes, such as that in `Field["real"]`."""
    annotations = [*function.__annotations__.values()]
    names = [getattr(one, "dtype", None) for one in annotations]
    # With postponed annotations every one is a string, so only the text tells what was quoted.
    names += (node.value for node in ast.walk(tree.args) if isinstance(node, ast.Constant))
    known = vars(builtins) | function.__globals__
    quoted = (name for name in names if isinstance(name, str) and name.isidentifier())
    return sorted({name for name in quoted if name not in known})


def _unwrap(outcome: Lowered | Exception) -> Lowered:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _has_computation(block: ast.AST) -> bool:
    """Whether a function has a `with computation(…)` of its own, and not in a nested function."""
    if isinstance(block, ast.With):
        return any("computation(" in ast.unparse(item) for item in block.items)
    inner = (one for one in ast.iter_child_nodes(block) if isinstance(one, ast.With | ast.If))
    return any(map(_has_computation, inner))
