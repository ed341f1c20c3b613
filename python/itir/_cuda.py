"""What the cuda backend needs of Python's packages."""

import functools
import importlib
import importlib.util
import pathlib
from collections.abc import Mapping
from typing import Any

from itir import _native
from itir._error import Error


@functools.cache
def offer_nvrtc() -> None:
    """Names the NVRTC of NVIDIA's package, if that is installed, without loading it."""
    package = importlib.util.find_spec("nvidia")
    folders = map(pathlib.Path, (package and package.submodule_search_locations) or ())
    libraries = [library for folder in folders for library in folder.glob("*/lib/libnvrtc.so.*")]
    if libraries:
        # The oldest makes code for the most drivers.
        _native.offer_nvrtc(min(libraries, key=lambda library: library.name))


def cupy() -> Any:
    return importlib.import_module("cupy")


def wait() -> None:
    """Lets the GPU finish CuPy's current stream."""
    cupy().cuda.get_current_stream().synchronize()


def on_device(value: Any) -> Any:
    """An array on the GPU, or the one that a field or an xarray wraps, or else `None`."""
    arrays = (value, getattr(value, "ndarray", None), getattr(value, "data", None))
    return next((it for it in arrays if hasattr(it, "__cuda_array_interface__")), None)


def refuse_host_arrays(fields: Mapping[str, Any]) -> None:
    """GT4Py would pass on a copy, and an output would be lost."""
    for name, value in fields.items():
        if value is not None and on_device(value) is None:
            fact = f"`{name}` is on the host, and the cuda backend needs it on the GPU"
            raise Error(f"error[E0402]: {fact}", "E0402")
