"""The C library's constructors, on storages. A format here is CSR, CSC or COO."""

from ctypes import c_void_p
from typing import Any

import numpy as np

from .._binding import _c, _codes
from .._binding._c import lib
from .._operands import _dense, _dtypes
from .._operands._arrays import DType, Kind
from .._runtime._device import Device
from .._stored._build import Shape
from .._stored._storage import Storage


def _options(format: str, dtype: DType, **fields: int) -> _c.ConvertOptions:
    value_type = _codes.TYPES[_dtypes.stored(dtype)]
    return _c.ConvertOptions(format=_codes.FORMATS.code(format), value_type=value_type, **fields)


def _make(device: Device, dtype: DType, function: Any, *arguments: Any) -> Storage:
    with device.context.lock:
        return Storage(device, device.context.make("matrix", function, *arguments), dtype)


def identity(device: Device, shape: Shape, k: int, format: str, dtype: DType) -> Storage:
    return _make(device, dtype, lib.spargel_identity, *shape, k, _options(format, dtype))


def from_diagonals(
    device: Device, shape: Shape, diagonals: list[tuple[int, Any, Kind]], format: str, dtype: DType
) -> Storage:
    """Each diagonal is its k, a vector of its length or of one value, and that vector's kind."""
    context, vectors = device.context, []
    offsets = np.array([k for k, _, _ in diagonals], np.int64)
    with context.lock:
        for _, given, given_kind in diagonals:
            values, kind = _dense.reachable(given, given_kind, device)
            values = _dtypes.to_stored(values, kind, dtype)
            _dense.follow(context, device, kind)
            vectors.append(_dense.Operand(context, device, values, kind))
        handles = (c_void_p * len(vectors))(*(x._as_parameter_._as_parameter_ for x in vectors))
        arguments = (*shape, len(vectors), _dense.pointer_to(offsets), handles)
        options = _options(format, dtype, flags=_c.DROP_ZEROS)
        return _make(device, dtype, lib.spargel_from_diagonals, *arguments, options)


def random(
    device: Device, shape: Shape, entries: int, seed: int, format: str, dtype: DType
) -> Storage:
    return _make(device, dtype, lib.spargel_random, *shape, entries, seed, _options(format, dtype))


def _of_both(function: Any, A: Storage, B: Storage, dtype: DType, options: Any) -> Storage:
    B.refresh()
    result = A.make(function, A.handle, B.handle, options, dtype=dtype)
    if _dtypes.is_whole(dtype):
        result.wrap_around()
    return result


def kron(A: Storage, B: Storage, format: str, dtype: DType) -> Storage:
    if _dtypes.is_whole(dtype):
        _dtypes.check_exact(A.largest() * B.largest(), "a product")
    return _of_both(lib.spargel_kron, A, B, dtype, _options(format, dtype))


def kron_sum(A: Storage, B: Storage, format: str, dtype: DType) -> Storage:
    if _dtypes.is_whole(dtype):
        _dtypes.check_exact(A.largest() + B.largest(), "a sum")
    options = _options(format, dtype, flags=_c.DROP_ZEROS)
    return _of_both(lib.spargel_kron_sum, A, B, dtype, options)


def _summed(A: Storage) -> Storage:
    """Repeated whole numbers are summed in their own type, where they may wrap around."""
    return A.convert(A.format) if _dtypes.is_whole(A.dtype) and not A.is_sorted else A


def reshape(A: Storage, shape: Shape, *, by_rows: bool, transposed: bool) -> Storage:
    """Returns A, or its transpose, in another shape as COO."""
    A, order = _summed(A), _c.ROW_MAJOR if by_rows != transposed else _c.COLUMN_MAJOR
    options = _options("coo", A.dtype, op=_c.OP_TRANSPOSE if transposed else _c.OP_NONE)
    shape = (shape[1], shape[0]) if transposed else shape
    return A.make(lib.spargel_reshape, A.handle, *shape, order, options)


def resize(A: Storage, shape: Shape, block: int) -> Storage:
    """Returns A in its own format. BSR gets blocks of this size."""
    A = _summed(A)
    options = _options(A.format, A.dtype, block_size=block if A.format == "bsr" else 0)
    return A.make(lib.spargel_resize, A.handle, *shape, options)
