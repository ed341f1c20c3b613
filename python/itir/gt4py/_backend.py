"""The steps that GT4Py takes through a backend: transform, execute, load, call."""

import contextlib
import dataclasses
import functools
import threading
import time
from collections.abc import Mapping
from typing import Any

from gt4py._core.definitions import DeviceType
from gt4py.next.backend import Backend
from gt4py.next.custom_layout_allocators import StandardGPUFieldBufferAllocator
from gt4py.next.instrumentation import metrics

from itir import _cuda, _native
from itir._error import Error
from itir._options import BackendName, Options, Temporaries
from itir.gt4py import _ahead
from itir.gt4py._allocator import Allocator
from itir.gt4py._frontend import FRONTEND, Frontend, Lowered
from itir.gt4py._layouts import Layouts
from itir.gt4py._transcribe import transcribe

_DEVICES: dict[DeviceType, BackendName] = {DeviceType.CPU: "cpu", DeviceType.CUDA: "cuda"}


def make_backend(
    *,
    backend: BackendName | None = None,
    device: DeviceType | None = None,
    checked: bool = False,
    strict_fp: bool = False,
    find_nans: bool = False,
    temporaries: Temporaries = "auto",
) -> Backend[Any]:
    """A backend for ``gt4py.next``, which is also an allocator.

    Args:
        backend: ``"cpu"``, which is the default, ``"cuda"`` or ``"interpreter"``.
        device: Chooses between the first two, as it does in GT4Py's own factories.
        checked: Report a read outside an array or at a missing neighbour that reaches an output.
        strict_fp: Give the interpreter's floats bit for bit.
        find_nans: Report the first NaN or infinity that reaches an output, and what made it.
        temporaries: The intermediate fields to store: ``"auto"``, ``"none"``, ``"all"``, or the
            results of the field operators in a list of names.
    """
    name = backend or _DEVICES.get(device or DeviceType.CPU)
    own = DeviceType.CUDA if name == "cuda" else DeviceType.CPU
    if name is None or device not in (None, own):
        raise ValueError(f"the backend {name or 'cpu'!r} does not run on {device!r}")
    options = Options(name, checked, strict_fp, temporaries, find_nans)
    allocator: Any = StandardGPUFieldBufferAllocator() if name == "cuda" else Allocator()
    return _Backend(f"itir_{name}", _Executor(options), allocator, FRONTEND)


@dataclasses.dataclass(frozen=True)
class _Backend(Backend[Any]):
    def __post_init__(self) -> None:
        """A copy with another allocator compiles ahead for that one."""
        if isinstance(self.transforms, Frontend):
            object.__setattr__(
                self, "transforms", dataclasses.replace(self.transforms, allocator=self.allocator)
            )


@dataclasses.dataclass(frozen=True)
class _Executor:
    options: Options

    def __call__(self, inp: Any) -> "_Artifact":
        types = inp.args
        module = transcribe(inp.data, types.args, types.offset_provider, types.column_axis)
        if self.options.backend == "interpreter":
            module.require_tables()
        known, layouts = (inp.known, inp.layouts) if isinstance(inp, Lowered) else ({}, {})
        artifact = _Artifact(module, self.options, known, layouts)
        artifact.kernel.prepare("cache")
        # What GT4Py's threads make is loaded only at its first call.
        if threading.current_thread() is not threading.main_thread():
            _ahead.order(artifact.kernel)
        return artifact


@dataclasses.dataclass(frozen=True)
class _Artifact:
    """A program as plain data. What a worker process has built for it lies in the build cache."""

    module: _native.Module
    options: Options
    known: dict[str, str]
    layouts: Layouts

    @functools.cached_property
    def kernel(self) -> _native.Kernel:
        kernel = self.module.kernel(None, self.options.native(), self.known)
        kernel.expect(self.layouts)
        return kernel

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.module, self.options, self.known, self.layouts)

    def load(self) -> "_Program":
        self.kernel.prepare("load")
        _ahead.order(self.kernel)
        return _Program(self.kernel, self.options)


def _arrive(*members: Any) -> _Artifact:
    """Unpickles an artifact. An error waits for `load`, since here it would break the pool."""
    artifact = _Artifact(*members)
    with contextlib.suppress(Error):
        _ahead.order(artifact.kernel)
    return artifact


class _Program:
    def __init__(self, kernel: _native.Kernel, options: Options) -> None:
        self.kernel, self._options = kernel, options

    def __call__(self, *args: Any, offset_provider: Mapping[str, Any], out: Any = None) -> None:
        _ahead.note_call()
        values = args if out is None else (*args, out)
        if metrics.is_level_enabled(metrics.PERFORMANCE) and metrics.is_current_source_key_set():
            self._wait()
            seconds = self.kernel.call(values, offset_provider) + self._wait()
            metrics.add_sample_to_current_source(metrics.COMPUTE_METRIC, seconds)
        else:
            self.kernel.call(values, offset_provider)

    def _wait(self) -> float:
        """Lets the GPU, if any, finish the current stream. Returns the seconds that it took."""
        if self._options.backend != "cuda":
            return 0.0
        start = time.perf_counter()
        _cuda.wait()
        return time.perf_counter() - start


def kernels_of(program: Any) -> list[_native.Kernel]:
    """The kernels of a program or an operator, one for each set of static arguments."""
    backend = getattr(program, "backend", None)
    if not isinstance(getattr(backend, "executor", None), _Executor):
        raise TypeError("itir.code takes a program or an operator that has one of itir's backends")
    pool = program._compiled_programs
    for key in list(pool._compilation_jobs):
        pool._finish_compilation_job(key)
    return [compiled.kernel for compiled in pool.compiled_programs.values()]
