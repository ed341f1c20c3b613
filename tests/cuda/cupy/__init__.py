"""As much of CuPy as GT4Py's fields and our tests use, on the memory of the emulated GPU."""

import contextvars
import ctypes
import functools
import itertools
import math
import operator
import subprocess
import sys
import types
import weakref
from pathlib import Path

import numpy as np

_path = subprocess.check_output([Path(__file__).parents[1] / "nvcc"], text=True).strip()
_runtime = ctypes.CDLL(_path)
dtype, float64 = np.dtype, np.float64
FROM_NUMPY = ("all", "allclose", "arange", "array", "array_equal", "full", "ones", "zeros_like")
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


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    """No NumPy array, so that only `__cuda_array_interface__` leads to its memory."""

    __class_getitem__ = classmethod(types.GenericAlias)

    def __init__(self, data):
        self._data = data
        self.shape, self.strides, self.ndim = data.shape, data.strides, data.ndim
        self.dtype, self.nbytes, self.size = data.dtype, data.nbytes, data.size

    @property
    def __cuda_array_interface__(self):
        return self._data.__array_interface__ | {"stream": _current.get().ptr}

    def __getitem__(self, index):
        part = self._data[_on_host(index) if self.ndim else ...]
        is_view = isinstance(part, np.ndarray) and np.may_share_memory(part, self._data)
        return ndarray(part) if is_view else _computed(operator.getitem, self, index)

    def __setitem__(self, index, value):
        _current.get().synchronize()
        self._data[_on_host(index)] = _on_host(value)

    def __array_ufunc__(self, function, method, *operands, **options):
        return _computed(getattr(function, method), *operands, **options)

    def __array_function__(self, function, _, operands, options):
        return _computed(function, *operands, **options)

    def __getattr__(self, name):
        if name not in ("all", "any", "astype", "copy", "fill", "item", "max", "min", "sum"):
            raise AttributeError(name)
        return functools.partial(_computed, getattr(np.ndarray, name), self)

    def __len__(self):
        return len(self._data)

    def __bool__(self):
        return bool(self.get())

    def view(self, dtype):
        return ndarray(self._data.view(dtype))

    def transpose(self, *axes):
        return ndarray(self._data.transpose(*axes))

    def get(self):
        _current.get().synchronize()
        return self._data.copy()


def _on_host(value):
    if isinstance(value, tuple):
        return tuple(map(_on_host, value))
    return value._data if isinstance(value, ndarray) else value


def _computed(function, *operands, **options):
    """NumPy does the arithmetic, once the stream has caught up."""
    _current.get().synchronize()
    result = function(*_on_host(operands), **{n: _on_host(v) for n, v in options.items()})
    if "out" in options:
        return options["out"][0]
    return asarray(result) if isinstance(result, np.ndarray) else result


def __getattr__(name):
    if name not in FROM_NUMPY:
        raise AttributeError(name)
    return functools.partial(_computed, getattr(np, name))


def zeros(shape, dtype=float, order="C"):
    return asarray(np.zeros(shape, dtype), order=order)


def counts():
    """The launches, the waits, the bytes that threads have touched, and those copied, so far."""
    return np.array((ctypes.c_uint64 * 4).in_dll(_runtime, "emulator_counts"), int)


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
    if interface := getattr(data, "__cuda_array_interface__", None):
        return ndarray(np.asarray(types.SimpleNamespace(__array_interface__=interface, base=data)))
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


random = types.SimpleNamespace(randn=functools.partial(_computed, np.random.randn))
testing = types.SimpleNamespace(
    assert_array_equal=functools.partial(_computed, np.testing.assert_array_equal)
)
lib = types.SimpleNamespace(stride_tricks=types.SimpleNamespace(as_strided=_as_strided))
cuda = types.SimpleNamespace(
    Device=lambda number=0: types.SimpleNamespace(compute_capability="90"),
    Stream=Stream,
    get_current_stream=_current.get,
    runtime=types.SimpleNamespace(is_hip=False, deviceSynchronize=_legacy.synchronize),
    set_allocator=lambda allocator: None,
)
