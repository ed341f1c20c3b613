"""The steps that GT4Py takes through a backend: execute, load, call."""

import dataclasses
import importlib
import time
from collections.abc import Mapping
from typing import Any

from gt4py.next.backend import Backend
from gt4py.next.custom_layout_allocators import StandardGPUFieldBufferAllocator
from gt4py.next.instrumentation import metrics

from itir import _native
from itir._options import BackendName, Options, Temporaries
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
        backend: ``"cpu"`` compiles to C++, ``"cuda"`` for a GPU, and ``"interpreter"`` not at all.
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

    def __call__(self, inp: Any) -> "_Program":
        types = inp.args
        module = transcribe(inp.data, types.args, types.offset_provider, types.column_axis)
        if self.options.backend == "interpreter":
            module.require_tables()
        return _Program(module, self.options)


class _Program:
    """A compiled program, which is its own artifact.

    A worker process pickles it as its module. The parent then finds the kernel in the build cache.
    """

    def __init__(self, module: _native.Module, options: Options) -> None:
        self._origin = (module, options)
        self._kernel = module.kernel(None, options.native())
        self._kernel.prepare()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Program, self._origin

    def load(self) -> "_Program":
        return self

    def __call__(self, *args: Any, offset_provider: Mapping[str, Any], out: Any = None) -> None:
        values = args if out is None else (*args, out)
        if metrics.is_level_enabled(metrics.PERFORMANCE) and metrics.is_current_source_key_set():
            self._wait()
            seconds = self._kernel.call(values, offset_provider) + self._wait()
            metrics.add_sample_to_current_source(metrics.COMPUTE_METRIC, seconds)
        else:
            self._kernel.call(values, offset_provider)

    def _wait(self) -> float:
        """Lets the GPU, if any, finish the current stream. Returns the seconds that it took."""
        if self._origin[1].backend != "cuda":
            return 0.0
        start = time.perf_counter()
        importlib.import_module("cupy").cuda.get_current_stream().synchronize()
        return time.perf_counter() - start
