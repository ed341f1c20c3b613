"""As much of CuPy as GT4Py's fields and our tests use, on the memory of the emulated GPU."""

import contextvars
import ctypes
import itertools
import math
import subprocess
import sys
import types
import weakref
from pathlib import Path

import numpy as np

_path = subprocess.check_output([Path(__file__).parents[1] / "nvcc"], text=True).strip()
_runtime = ctypes.CDLL(_path)
dtype = np.dtype
# GT4Py reaches CuPy through this wrapper, which would want all of it.
sys.modules["array_api_compat.cupy"] = sys.modules[__name__]


class Stream:
    _handles = itertools.count(16)

    def __init__(self, non_blocking=False, ptr=None):
        self.ptr = ptr or next(self._handles)

    def __enter__(self):
        self._token = _current.set(self)
        return self

    def __exit__(self, *exception):
        _current.reset(self._token)

    def synchronize(self):
        _runtime.cudaStreamSynchronize(ctypes.c_void_p(self.ptr))


_legacy = Stream(ptr=1)
_current = contextvars.ContextVar("stream", default=_legacy)


class ndarray:
    """No NumPy array, so that only `__cuda_array_interface__` leads to its memory."""

    def __init__(self, data):
        self._data = data
        self.shape, self.strides, self.ndim = data.shape, data.strides, data.ndim
        self.dtype, self.nbytes = data.dtype, data.nbytes

    @property
    def __cuda_array_interface__(self):
        return self._data.__array_interface__ | {"stream": _current.get().ptr}

    def __getitem__(self, index):
        return ndarray(self._data[index if self.ndim else ...])

    def __setitem__(self, index, value):
        _current.get().synchronize()
        self._data[index] = value.get() if isinstance(value, ndarray) else value

    def view(self, dtype):
        return ndarray(self._data.view(dtype))

    def copy(self):
        return asarray(self.get())

    def get(self):
        _current.get().synchronize()
        return self._data.copy()


def empty(shape, dtype=float, order="C"):
    size, address = math.prod(shape) * np.dtype(dtype).itemsize, ctypes.c_void_p()
    if _runtime.cudaMallocManaged(ctypes.byref(address), ctypes.c_size_t(size)):
        raise MemoryError
    memory = (ctypes.c_char * size).from_address(address.value)
    weakref.finalize(memory, _runtime.cudaFree, address)
    return ndarray(np.ndarray(shape, dtype, memory, order=order))


def asarray(data, dtype=None, order="C", *, device=None):
    if isinstance(data, ndarray):
        return data
    data = np.asarray(data, dtype)
    array = empty(data.shape, data.dtype, order)
    array[...] = data
    return array


def copyto(target, source):
    target[...] = source


def asnumpy(array):
    return array.get() if isinstance(array, ndarray) else np.asarray(array)


def byte_bounds(array):
    return np.lib.array_utils.byte_bounds(array._data)


def _as_strided(array, shape, strides):
    return ndarray(np.lib.stride_tricks.as_strided(array._data, shape, strides))


lib = types.SimpleNamespace(stride_tricks=types.SimpleNamespace(as_strided=_as_strided))
cuda = types.SimpleNamespace(
    Device=lambda number: types.SimpleNamespace(compute_capability="90"),
    Stream=Stream,
    get_current_stream=_current.get,
    runtime=types.SimpleNamespace(is_hip=False),
    set_allocator=lambda allocator: None,
)
