import gt4py.next as gtx
import numpy as np
import pytest

import itir.gt4py

Cell, J = gtx.Dimension("Cell"), gtx.Dimension("J")
Side = gtx.Dimension("Side", gtx.DimensionKind.LOCAL)
K = gtx.Dimension("K", gtx.DimensionKind.VERTICAL)


def allocate(sizes, dtype=np.float64, **options):
    return gtx.zeros(sizes, dtype, allocator=itir.gt4py.cpu, **options).ndarray


@pytest.mark.parametrize(
    ("sizes", "dtype", "strides"),
    [
        ({Cell: 5, K: 81}, np.float64, (704, 8)),
        ({Cell: 5, K: 80}, np.float32, (320, 4)),
        ({Cell: 5, K: 3}, np.float64, (24, 8)),
        ({Cell: 5, J: 2, K: 63}, np.bool_, (128, 64, 1)),
        ({Cell: 5, Side: 3, K: 8}, np.int32, (96, 32, 4)),
        ({Cell: 5, Side: 3}, np.float64, (8, 40)),
        ({Cell: 5, Side: 15}, np.int32, (60, 4)),
        ({}, np.float64, ()),
    ],
)
def test_layout(sizes, dtype, strides):
    array = allocate(sizes, dtype)
    assert (array.strides, array.ctypes.data % 64) == (strides, 0)


def test_an_empty_field():
    assert allocate({Cell: 0, K: 4}).shape == (0, 4)


def test_the_index_asked_for_is_aligned():
    index = [gtx.common.NamedIndex(K, 0)]
    array = allocate({Cell: 4, K: (-3, 77)}, aligned_index=index)
    assert [array[row, 3:].ctypes.data % 64 for row in range(4)] == [0] * 4


def test_large_arrays_fall_into_different_cache_sets():
    arrays = [allocate({Cell: 4096, K: 64}) for _ in range(8)]
    assert len({array.ctypes.data % 4096 for array in arrays}) == 8
    assert {array.ctypes.data % 64 for array in arrays} == {0}
