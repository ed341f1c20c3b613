"""Allocates arrays in the layout on which kernels run fastest."""

import contextlib
import itertools
import mmap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

LINE = 64
_HUGE_PAGE = 2 << 20
_large_arrays = itertools.count()


def empty(
    shape: Sequence[int],
    dtype: DTypeLike,
    order: Sequence[int],
    aligned: Sequence[int],
    *,
    pad: bool = True,
) -> NDArray[Any]:
    """An array whose axes lie in memory in this `order`, the contiguous one last.

    The element at the index `aligned` starts a cache line. With `pad` so does the same element of
    every row, if that adds at most an eighth to the rows.
    """
    size = np.dtype(dtype).itemsize
    strides = [0] * len(shape)
    span = size
    for axis in reversed(order):
        strides[axis] = span
        span *= shape[axis]
        if pad and axis == order[-1] and 8 * (-span % LINE) <= span:
            span += -span % LINE
    skipped = -sum(index * stride for index, stride in zip(aligned, strides, strict=True)) % LINE
    return np.ndarray(shape, dtype, _lines(skipped + span), skipped, strides)


def _lines(size: int) -> NDArray[np.uint8]:
    """At least `size` bytes, from the start of a cache line."""
    if size < _HUGE_PAGE:
        memory = np.empty(size + LINE, np.uint8)
        return memory[-memory.ctypes.data % LINE :]
    # Huge pages are aligned alike, so the elements at one index of all arrays would compete for
    # one set of each cache. An odd number of lines between their starts spreads them over all.
    stagger = next(_large_arrays) * 37 * LINE % (128 << 10)
    pages = mmap.mmap(-1, size + stagger + 2 * _HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(AttributeError, OSError):  # a system without transparent huge pages
        pages.madvise(mmap.MADV_HUGEPAGE)
    memory = np.frombuffer(pages, np.uint8)
    return memory[-memory.ctypes.data % _HUGE_PAGE + stagger :]
