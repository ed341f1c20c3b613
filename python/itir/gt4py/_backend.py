"""The steps that GT4Py takes through a backend: execute, load, call."""

import contextlib
import dataclasses
import functools
import importlib
import multiprocessing
import time
from collections.abc import Mapping
from typing import Any

from gt4py.next.backend import Backend
from gt4py.next.custom_layout_allocators import StandardGPUFieldBufferAllocator
from gt4py.next.instrumentation import metrics

from itir import _native
from itir._error import Error
from itir._options import BackendName, Options, Temporaries
from itir.gt4py import _ahead
from itir.gt4py._allocator import Allocator
from itir.gt4py._frontend import FRONTEND
from itir.gt4py._transcribe import transcribe


def make_backend(
    *,
    backend: BackendName = "cpu",
    checked: bool = False,
    strict_fp: bool = False,
    temporaries: Temporaries = "auto",
) -> Backend[Any]:
    """A backend for ``gt4py.next``, which is also an allocator.

    Args:
        backend: ``"cpu"`` or ``"cuda"`` to compile for it, or ``"interpreter"``.
        checked: Report a read outside an array or at a missing neighbour that reaches an output.
        strict_fp: Give the interpreter's floats bit for bit.
        temporaries: The intermediate fields to store: ``"auto"``, ``"none"``, ``"all"``, or the
            results of the field operators in a list of names.
    """
    options = Options(backend, checked, strict_fp, temporaries)
    allocator: Any = StandardGPUFieldBufferAllocator() if backend == "cuda" else Allocator()
    return Backend(f"itir_{backend}", _Executor(options), allocator, FRONTEND)


@dataclasses.dataclass(frozen=True)
class _Executor:
    options: Options

    def __call__(self, inp: Any) -> "_Artifact":
        types = inp.args
        module = transcribe(inp.data, types.args, types.offset_provider, types.column_axis)
        if self.options.backend == "interpreter":
            module.require_tables()
        artifact = _Artifact(module, self.options)
        artifact.kernel.prepare("cache")
        if multiprocessing.parent_process() is None:
            _ahead.order(artifact.kernel)
        return artifact


@dataclasses.dataclass(frozen=True)
class _Artifact:
    """A program as plain data. What a worker process has built for it lies in the build cache."""

    module: _native.Module
    options: Options

    @functools.cached_property
    def kernel(self) -> _native.Kernel:
        return self.module.kernel(None, self.options.native())

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.module, self.options)

    def load(self) -> "_Program":
        self.kernel.prepare("load")
        return _Program(self.kernel, self.options)


def _arrive(module: _native.Module, options: Options) -> _Artifact:
    """Unpickles an artifact. An error waits for `load`, since here it would break the pool."""
    artifact = _Artifact(module, options)
    with contextlib.suppress(Error):
        _ahead.order(artifact.kernel)
    return artifact


class _Program:
    def __init__(self, kernel: _native.Kernel, options: Options) -> None:
        self._kernel, self._options = kernel, options

    def __call__(self, *args: Any, offset_provider: Mapping[str, Any], out: Any = None) -> None:
        _ahead.BUILDS.is_idle = False
        values = args if out is None else (*args, out)
        if metrics.is_level_enabled(metrics.PERFORMANCE) and metrics.is_current_source_key_set():
            self._wait()
            seconds = self._kernel.call(values, offset_provider) + self._wait()
            metrics.add_sample_to_current_source(metrics.COMPUTE_METRIC, seconds)
        else:
            self._kernel.call(values, offset_provider)

    def _wait(self) -> float:
        """Lets the GPU, if any, finish the current stream. Returns the seconds that it took."""
        if self._options.backend != "cuda":
            return 0.0
        start = time.perf_counter()
        importlib.import_module("cupy").cuda.get_current_stream().synchronize()
        return time.perf_counter() - start
