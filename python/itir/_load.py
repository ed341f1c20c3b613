"""A file's programs as functions on NumPy arrays."""

import functools
import os
import types
from typing import Any

from itir import _native
from itir._error import Error
from itir._halo import Halo, halos
from itir._options import BackendName, Options, Temporaries
from itir._stencil import Stencil


def load(
    path: str | os.PathLike[str],
    *,
    backend: BackendName = "cpu",
    checked: bool = False,
    strict_fp: bool = False,
    find_nans: bool = False,
    temporaries: Temporaries = "auto",
) -> types.SimpleNamespace:
    """Reads and types a file. Its programs are attributes, and each compiles at its first call.

    A ``.py`` file is in the stencil language, and is never executed. Its stencils, fencils and
    functions are the attributes.

    The options are those of :func:`itir.gt4py.make_backend`.

    Raises:
        itir.Error: If the file cannot be read, or has an error.
    """
    options = Options(backend, checked, strict_fp, temporaries, find_nans)
    if os.path.splitext(path)[1].lower() == ".py":
        library = _native.Library.read(path)
        stencils = {n: Stencil(library, n, names, options) for n, names in library.routines()}
        return types.SimpleNamespace(**stencils)
    return programs(_native.Module.read(path), options)


def programs(module: _native.Module, options: Options) -> types.SimpleNamespace:
    return types.SimpleNamespace(**{n: Program(module, n, options) for n in module.programs()})


class Program:
    """A program of a file. It takes its parameters by position or name, and tables by name.

    A field is a NumPy array with an axis for each dimension, or an :class:`itir.Field` if its
    indices do not start at zero. Outputs are written in place.
    """

    def __init__(self, module: _native.Module, name: str, options: Options) -> None:
        self._module = module
        self._name = name
        self._options = options

    @functools.cached_property
    def _kernel(self) -> _native.Kernel:
        return self._module.kernel(self._name, self._options.native(), {})

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        names = self._kernel.parameters[len(args) :]
        for name in names:
            if name not in kwargs:
                raise self._refusal(f"needs the argument `{name}`")
        values = (*args, *map(kwargs.pop, names))
        for name in kwargs:
            if name in self._kernel.parameters:
                raise self._refusal(f"got the argument `{name}` twice")
            if name not in self._module.tables():
                raise self._refusal(f"has no parameter or neighbour table `{name}`")
        self._kernel.call(values, kwargs)

    def _itir_kernels_(self) -> list[_native.Kernel]:
        return [self._kernel]

    def halos(self) -> dict[str, dict[str, Halo]]:
        """How far it reads each input, by field and dimension. Nothing is compiled for this."""
        return halos(self._module, self._name)

    def __repr__(self) -> str:
        return f"<itir program {self._name}>"

    def _refusal(self, fact: str) -> Error:
        return Error(f"error[E0401]: `{self._name}` {fact}", "E0401")
