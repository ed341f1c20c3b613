"""Calls a stencil's kernel, with the arguments that GT4Py has checked."""

import functools
import pickle
import time
from collections.abc import Mapping, Sequence
from typing import Any

from gt4py.storage.cartesian import utils

from itir import _cuda, _native
from itir._error import Error
from itir._options import Options
from itir.gt4py.cartesian._routine import Routine

Origins = Mapping[str, Sequence[int]]


class Runner:
    """A stencil's program, which compiles when it is first needed."""

    def __init__(self, routine: bytes, options: tuple[Any, ...], waits: bool = False) -> None:
        self._routine: Routine = pickle.loads(routine)
        self._options, self._waits = options, waits
        self._is_on_gpu = options[0] == "cuda"

    def check(self, fields: dict[str, Any]) -> None:
        """Refuses what GT4Py's conversion to arrays would silently change."""
        _native.refuse_masks(fields)
        if self._is_on_gpu:
            _cuda.refuse_host_arrays(fields)

    def _as_array(self, value: Any) -> Any:
        array = _cuda.on_device(value) if self._is_on_gpu else None
        return utils.asarray(value, device="cpu") if array is None else array

    @functools.cached_property
    def kernel(self) -> _native.Kernel:
        kernel = self._routine.kernel(Options(*self._options))
        kernel.expect(None)
        return kernel

    def run(
        self,
        values: tuple[Any, ...],
        names: tuple[str, ...],
        origins: Origins,
        exec_info: dict[str, Any] | None,
    ) -> None:
        """The values are the arguments of these names, and then the sizes of the domain."""
        try:
            seconds = self.kernel.call_at(values, names, origins, self._as_array)
        except Error as error:
            # GT4Py checks only the first call of each shape, and its callers expect its exception.
            if error.code == "E0402":
                raise TypeError(str(error)) from None
            raise
        if self._waits:
            _cuda.wait()
        if exec_info is not None:
            exec_info["run_cpp_end_time"] = time.perf_counter()
            exec_info["run_cpp_start_time"] = exec_info["run_cpp_end_time"] - seconds
