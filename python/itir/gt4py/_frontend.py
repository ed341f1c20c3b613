"""GT4Py's own frontend, which leaves us the static arguments and the layouts.

It lacks three caches whose keys cost more than the steps that they save.
"""

import dataclasses
import weakref
from typing import Any

import numpy as np
from gt4py.next.backend import Transforms
from gt4py.next.ffront import past_process_args, past_to_itir
from gt4py.next.ffront.past_passes import linters
from gt4py.next.otf.arguments import StaticArg

from itir.gt4py._layouts import Layouts, foresee

_lint = linters.adapted_linter_factory(cached=False)
_linted: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def _lint_once(inp: Any) -> Any:
    """GT4Py lints a program when it gets its backend, and again for each variant."""
    if id(inp.data) not in _linted:
        _lint(inp)
        _linted[id(inp.data)] = inp.data
    return inp


@dataclasses.dataclass(frozen=True)
class Lowered:
    """A program for the executor. `known` has the text of each scalar that is static."""

    data: Any
    args: Any
    known: dict[str, str]
    layouts: Layouts


@dataclasses.dataclass(frozen=True)
class Frontend(Transforms[Any, Any]):
    """Runs in the process that will make the calls."""

    allocator: Any = None

    def __call__(self, inp: Any) -> Any:
        program, known = _without_statics(inp)
        lowered = super().__call__(program)
        args = lowered.args
        layouts = foresee(lowered.data, args.args, inp.args.offset_provider or {}, self.allocator)
        return Lowered(lowered.data, args, known, layouts)


def _without_statics(inp: Any) -> tuple[Any, dict[str, str]]:
    """GT4Py would write static scalars and domains into the program, and so tie it to one mesh."""
    if not (contexts := getattr(inp.args, "argument_descriptor_contexts", None)):
        return inp, {}
    known, rest = {}, dict(contexts.get(StaticArg, {}))
    for name, static in rest.items():
        if isinstance(static, StaticArg) and np.isscalar(static.value):
            known[name], rest[name] = repr(np.asarray(static.value).item()), None
    tuples = {name: static for name, static in rest.items() if isinstance(static, StaticArg)}
    contexts = {StaticArg: tuples} if tuples else {}
    args = dataclasses.replace(inp.args, argument_descriptor_contexts=contexts)
    return dataclasses.replace(inp, args=args), known


FRONTEND = Frontend(
    past_lint=_lint_once,
    field_view_prog_args_transform=past_process_args.transform_program_args_factory(cached=False),
    past_to_itir=past_to_itir.past_to_gtir_factory(cached=False),
)
