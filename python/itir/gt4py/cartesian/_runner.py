"""Calls a stencil's kernels, with the arguments that GT4Py has checked."""

import pickle
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from gt4py.storage.cartesian import utils

from itir import _native
from itir._error import Error
from itir._options import Options
from itir.gt4py.cartesian._routine import Routine

Origins = Mapping[str, Sequence[int]]
# Parameters whose argument is that of an earlier one, each with that one.
Twins = tuple[tuple[str, str], ...]


class Runner:
    """A stencil's programs, which compile when they are first needed."""

    def __init__(self, routine: bytes, options: tuple[Any, ...], written: Collection[str]) -> None:
        self._routine: Routine = pickle.loads(routine)
        self._options = options
        self._written = set(written)
        self._kernels: dict[Twins, _native.Kernel] = {}

    def kernel(self, twins: Twins) -> _native.Kernel:
        if twins not in self._kernels:
            routine = self._routine.merged(dict(twins)) if twins else self._routine
            self._kernels[twins] = routine.module().kernel(None, Options(*self._options).native())
        return self._kernels[twins]

    def __call__(
        self, domain: Sequence[int], origins: Origins, exec_info: dict[str, Any] | None, *given: Any
    ) -> None:
        values, arrays = {}, {}
        for (name, _, axes, _), value in zip(self._routine.parameters, given, strict=True):
            if axes is not None:
                arrays[name] = utils.asarray(value, device="cpu")
                value = placed(arrays[name], origins[name])
            values[name] = value
        twins = self._twins(arrays, origins)
        for name, _ in twins:
            del values[name]
        try:
            seconds = self.kernel(twins).call((*values.values(), *domain), {})
        except Error as error:
            # GT4Py checks only the first call of each shape, and its callers expect its exception.
            if error.code == "E0402":
                raise TypeError(str(error)) from None
            raise
        if exec_info is not None:
            exec_info["run_cpp_end_time"] = time.perf_counter()
            exec_info["run_cpp_start_time"] = exec_info["run_cpp_end_time"] - seconds

    def _twins(self, arrays: Mapping[str, Any], origins: Origins) -> Twins:
        """A write must be seen through every name of its array, so those become one parameter."""
        if len({id(owner(array)) for array in arrays.values()}) == len(arrays):
            return ()
        groups: dict[Any, list[str]] = {}
        for name, dtype, axes, _ in self._routine.parameters:
            if (array := arrays.get(name)) is not None:
                elements = (array.ctypes.data, array.shape, array.strides, tuple(origins[name]))
                groups.setdefault((dtype, axes, elements), []).append(name)
        changed = (names for names in groups.values() if self._written.intersection(names))
        return tuple((name, first) for first, *others in changed for name in others)


def placed(array: Any, origin: Sequence[int]) -> _native.Field:
    # An origin may leave out the data dimensions.
    starts = [-index for index in origin] + [0] * array.ndim
    return _native.Field(array, starts[: array.ndim])


def owner(array: Any) -> Any:
    """What holds an array's memory, which is quicker to find than its address."""
    while getattr(array, "base", None) is not None:
        array = array.base
    return array
