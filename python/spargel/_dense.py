"""Dense objects of the C library, around or from the caller's arrays."""

from collections.abc import Iterator
from typing import Any

from . import _c
from ._arrays import NUMPY, DType, Kind
from ._c import lib
from ._device import Context, Device, Handle

_REMEMBERED_VECTORS = 64


def describe(dtype: DType, rows: int, cols: int, address: int | None) -> _c.DenseDesc:
    return _c.DenseDesc(
        type=_c.TYPES[dtype], order=_c.ROW_MAJOR, rows=rows, cols=cols, values=address
    )


def wrap(context: Context, address: int, dtype: DType, rows: int, cols: int = 1) -> Handle:
    return context.make("dense", lib.spargel_dense_wrap, describe(dtype, rows, cols, address))


def vector_at(context: Context, address: int, dtype: DType, length: int) -> Handle:
    """wrap, but remembered, since allocators give out the same addresses again. Hold the lock."""
    key = (address, dtype, length)
    vector = context.vectors.get(key)
    if vector is None:
        if len(context.vectors) == _REMEMBERED_VECTORS:
            context.vectors.clear()
        vector = context.vectors[key] = wrap(context, address, dtype, length)
    return vector


def reachable(x: Any, kind: Kind, device: Device) -> tuple[Any, Kind]:
    """x itself if it is on this CUDA device, and otherwise as a NumPy array."""
    index = kind.cuda_index(x)
    if index is not None and index == device.cuda_index:
        return x, kind
    return kind.to_numpy(x), NUMPY


def follow(context: Context, device: Device, kind: Kind) -> None:
    """Orders the context's next work after that of a reachable array's library. Hold its lock."""
    if kind is not NUMPY and device.cuda_index is not None:
        context.follow(kind.stream(device.cuda_index))


class Operand:
    """A packed, reachable array as a dense object: itself if the device can use it, or a copy."""

    def __init__(
        self, context: Context, device: Device, x: Any, kind: Kind, *, is_read: bool = True
    ) -> None:
        self.array, self.context = x, context
        self.address = kind.address(x)
        self.is_copy = kind is NUMPY and not device.is_host
        shape = (kind.dtype(x), x.shape[0], x.shape[1] if x.ndim == 2 else 1)
        desc = describe(*shape, self.address if is_read or not self.is_copy else None)
        create = lib.spargel_dense_create if self.is_copy else lib.spargel_dense_wrap
        self._as_parameter_ = context.make("dense", create, desc)

    def rows(self) -> Iterator[Handle]:
        """Each row of a two-dimensional array, as a vector."""
        desc = _c.DenseDesc()
        _c.check(lib.spargel_dense_describe(self, desc))
        dtype = _c.DTYPES[desc.type]
        for row in range(desc.rows):
            address = (desc.values or 0) + row * desc.cols * dtype.itemsize
            yield wrap(self.context, address, dtype, desc.cols)

    def fetch(self) -> Any:
        """The array, with what the library has written."""
        if self.is_copy:
            self.context.call(lib.spargel_dense_download, self, self.address)
        return self.array
