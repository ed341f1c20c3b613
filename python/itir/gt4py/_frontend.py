"""GT4Py's own frontend, without three caches whose keys cost more than the steps that they save."""

import dataclasses
import weakref
from typing import Any

from gt4py.next.backend import DEFAULT_TRANSFORMS
from gt4py.next.ffront import past_process_args, past_to_itir
from gt4py.next.ffront.past_passes import linters

_lint = linters.adapted_linter_factory(cached=False)
_linted: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def _lint_once(inp: Any) -> Any:
    """GT4Py lints a program when it gets its backend, and again for each variant."""
    if id(inp.data) not in _linted:
        _lint(inp)
        _linted[id(inp.data)] = inp.data
    return inp


FRONTEND = dataclasses.replace(
    DEFAULT_TRANSFORMS,
    past_lint=_lint_once,
    field_view_prog_args_transform=past_process_args.transform_program_args_factory(cached=False),
    past_to_itir=past_to_itir.past_to_gtir_factory(cached=False),
)
