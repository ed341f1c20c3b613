"""What the cuda backend needs of Python's packages."""

import functools
import importlib
import importlib.util
import pathlib
from typing import Any

from itir import _native


@functools.cache
def offer_nvrtc() -> None:
    """Points the compiler at the NVRTC of NVIDIA's package, if that is installed. It loads nothing."""
    package = importlib.util.find_spec("nvidia")
    for folder in (package and package.submodule_search_locations) or ():
        for library in sorted(pathlib.Path(folder).glob("*/lib/libnvrtc.so.*")):
            _native.offer_nvrtc(library)


def cupy() -> Any:
    return importlib.import_module("cupy")


def wait() -> None:
    """Lets the GPU finish CuPy's current stream."""
    cupy().cuda.get_current_stream().synchronize()
