"""The routines of a file in the stencil language as functions on arrays."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from itir import _cuda, _deferred, _native
from itir._error import Error
from itir._options import Options

Origin = Sequence[int] | Mapping[str, Sequence[int]]


class Stencil:
    """A stencil, a fencil or a function. It is compiled for the dtypes and ranks of each call.

    ``stencil(a, b)`` runs on the largest domain that leaves room for the halos, and
    ``stencil[nx, ny, nz](a, b)`` on the given one. Results and `OutField`s that the call does not
    pass are allocated, and all are returned. A vector is a dict of arrays.

    Keyword Args:
        out: The array or the dict for the result, or a tuple of them.
        domain: The three sizes of the domain.
        origin: The indices of the domain's first point in all arrays, or a dict of them by name.
    """

    def __init__(
        self, library: _native.Library, name: str, parameters: Sequence[str], options: Options
    ) -> None:
        self._library = library
        self._name = name
        self._parameters = parameters
        self._options = options
        self._specialised = functools.cache(self._specialise)
        self._kernels: list[_native.Kernel] = []

    def _itir_kernels_(self) -> list[_native.Kernel]:
        return self._kernels

    def __getitem__(self, domain: Sequence[int]) -> Callable[..., Any]:
        return lambda *args, **kwargs: self._call(args, kwargs, domain)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(args, kwargs, self._option(kwargs, "domain"))

    def __repr__(self) -> str:
        return f"<itir stencil {self._name}({', '.join(self._parameters)})>"

    def _call(self, args: Sequence[Any], kwargs: dict[str, Any], domain: Any) -> Any:
        out, origin = self._option(kwargs, "out"), self._option(kwargs, "origin")
        given = self._bind(args, kwargs)
        if out is not None:
            given |= self._outputs(given, out)
        pure, kernel = self._for(given)
        values = self._values(pure, flattened(given))

        origins = self._origins(values, origin)
        arrays = [v.array if isinstance(v, _native.Field) else v for v in values.values()]
        shapes = [interface["shape"] if (interface := array_interface(a)) else None for a in arrays]
        try:
            sizes, places, lengths = pure.place(shapes, origins, domain)
        except (TypeError, OverflowError) as error:
            raise self._refusal("needs 32-bit integers for three sizes or an origin") from error
        arguments, outputs = [], {}
        for (name, dtype, _, is_output), value, place, shape in zip(
            pure.arguments(), arrays, places, lengths, strict=True
        ):
            if value is None:
                value = self._zeros(shape, dtype)
            if is_output:
                outputs[name] = value
            if place and array_interface(value):
                value = _native.Field(value, [-i for i in place])
            elif array_interface(value):
                value = value[()] if isinstance(value, np.ndarray) else value.item()
            arguments.append(value)
        kernel.call((*arguments, *sizes), {})
        if outputs:
            _deferred.flush_because(f"`{self._name}` returns arrays")
        results = tuple(grouped(outputs).values())
        return results if len(results) > 1 else next(iter(results), None)

    def _zeros(self, shape: Any, dtype: str) -> Any:
        if self._options.backend == "cuda":
            return _cuda.cupy().zeros(shape, dtype, order="F")
        return np.zeros(shape, dtype)

    def _for(self, given: Mapping[str, Any]) -> tuple[_native.Specialised, _native.Kernel]:
        return self._specialised(*(describe(given.get(name)) for name in self._parameters))

    def _specialise(self, *types: Any) -> tuple[_native.Specialised, _native.Kernel]:
        pure, kernel = self._library.specialise(self._name, types, self._options.native())
        self._kernels.append(kernel)
        return pure, kernel

    def _option(self, kwargs: dict[str, Any], name: str) -> Any:
        """Takes an option from the call, unless a parameter has its name."""
        return None if name in self._parameters else kwargs.pop(name, None)

    def _bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        if len(args) > len(self._parameters):
            raise self._refusal(f"takes {len(self._parameters)} arguments, but got {len(args)}")
        given = dict(zip(self._parameters, args, strict=False))
        for name in kwargs:
            if name in given:
                raise self._refusal(f"got the argument `{name}` twice")
            if name not in self._parameters:
                raise self._refusal(f"has no parameter `{name}`")
        return given | dict(kwargs)

    def _outputs(self, given: Mapping[str, Any], out: Any) -> dict[str, Any]:
        """What `out` holds, by the names of the outputs that the call leaves out."""
        outs = out if isinstance(out, tuple | list) else [out]
        arguments = self._for(given)[0].arguments()
        outputs = grouped({name: None for name, *_, is_output in arguments if is_output})
        names = [name for name in outputs if given.get(name) is None]
        if len(outs) != len(names):
            raise self._refusal(f"has {len(names)} outputs for `out`, but got {len(outs)}")
        return dict(zip(names, outs, strict=True))

    def _values(self, pure: _native.Specialised, given: dict[str, Any]) -> dict[str, Any]:
        """The value of each argument, or `None` for an output to allocate."""
        values = {}
        for name, _, default, is_output in pure.arguments():
            values[name] = given.pop(name, default)
            if values[name] is None and not is_output:
                raise self._refusal(f"needs the argument `{name}`")
        for name in given:
            raise self._refusal(f"takes no array or number for `{name}`")
        return values

    def _origins(self, values: Mapping[str, Any], origin: Origin | None) -> list[Any]:
        by_name = origin if isinstance(origin, Mapping) else {"_all_": origin}
        for name in by_name.keys() - {"_all_", *values, *self._parameters}:
            raise self._refusal(f"has no parameter `{name}` to give an origin")
        return [
            [-index for index in value.start]
            if isinstance(value, _native.Field)
            else by_name.get(name, by_name.get(name.partition(".")[0], by_name.get("_all_")))
            for name, value in values.items()
        ]

    def _refusal(self, fact: str) -> Error:
        return Error(f"error[E0401]: `{self._name}` {fact}", "E0401")


def array_interface(value: Any) -> Any:
    """The description of an array on the host or on a GPU, or else `None`."""
    if isinstance(value, np.ndarray):
        return {"shape": value.shape, "typestr": value.dtype}
    return getattr(value, "__cuda_array_interface__", None)


def describe(value: Any) -> tuple[str, int, tuple[str, ...]] | None:
    """An argument's dtype, its rank, and its components if it is a vector."""
    if isinstance(value, _native.Field):
        return describe(value.array)
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.name, value.ndim, ()
    if interface := array_interface(value):
        return np.dtype(interface["typestr"]).name, len(interface["shape"]), ()
    if isinstance(value, bool | int | float):
        return next(t.__name__ for t in (bool, int, float) if isinstance(value, t)), 0, ()
    if isinstance(value, Mapping) and (first := describe(next(iter(value.values()), None))):
        return first[0], first[1], tuple(map(str, value))
    return None


def grouped(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, with the components of each vector in a dict."""
    values: dict[str, Any] = {}
    for name, value in flat.items():
        vector, _, component = name.partition(".")
        values[vector] = values.get(vector, {}) | {component: value} if component else value
    return values


def flattened(given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, with vectors split by component."""
    flat = {}
    for name, value in given.items():
        if isinstance(value, Mapping):
            flat.update({f"{name}.{component}": array for component, array in value.items()})
        elif value is not None:
            flat[name] = value
    return flat
