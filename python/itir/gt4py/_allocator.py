"""The allocator of the backends."""

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from gt4py._core.definitions import Device, DeviceType, DType
from gt4py.next.common import DimensionKind, Domain, NamedIndex
from gt4py.storage.allocators import BufferLayoutMap, TensorBuffer

from itir import _memory


@dataclasses.dataclass(frozen=True)
class Allocator:
    """Makes the last dimension that is not local contiguous: the levels, if there are any.

    What has the dimensions and dtype of a neighbour table is row-major instead.
    """

    device_type: ClassVar[DeviceType] = DeviceType.CPU

    @property
    def __gt_device_type__(self) -> DeviceType:
        return self.device_type

    def __gt_allocate__(
        self,
        domain: Domain[Any],
        dtype: DType[Any],
        device_id: int = 0,
        aligned_index: Sequence[NamedIndex] | None = None,
    ) -> TensorBuffer[Any, Any]:
        kinds = [dim.kind for dim in domain.dims]
        order = list(range(len(kinds)))
        is_table = kinds[1:] == [DimensionKind.LOCAL] and dtype.scalar_type in (np.int32, np.int64)
        spatial = [axis for axis in order if kinds[axis] != DimensionKind.LOCAL]
        if spatial and not is_table:
            order.append(order.pop(spatial[-1]))
        given = {index.dim: int(index.value) for index in aligned_index or ()}
        aligned = tuple(
            given.get(dim, indices.start) - indices.start
            for dim, indices in zip(domain.dims, domain.ranges, strict=True)
        )
        for dim, indices in zip(domain.dims, domain.ranges, strict=True):
            if dim in given and given[dim] not in indices:
                raise ValueError(f"the aligned index {given[dim]} is outside {dim} = {indices}")
        array: Any = _memory.empty(
            domain.shape, dtype.scalar_type, order, aligned, pad=not is_table
        )
        return TensorBuffer(
            buffer=array,
            memory_address=array.ctypes.data,
            device=Device(DeviceType.CPU, device_id),
            dtype=dtype,
            shape=array.shape,
            strides=array.strides,
            layout_map=BufferLayoutMap(np.argsort(order).tolist()),
            byte_offset=0,
            byte_alignment=_memory.LINE,
            aligned_index=aligned,
            ndarray=array,
        )
