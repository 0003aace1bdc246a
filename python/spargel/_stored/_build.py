"""Turns whatever a constructor is given into a matrix of the C library."""

import operator
import sys
import warnings
from ctypes import c_void_p
from dataclasses import dataclass, replace
from math import gcd
from typing import Any

import numpy as np

from .._binding import _c, _codes
from .._binding._c import lib
from .._binding._errors import IndexOutOfRangeError
from .._operands import _dense, _dtypes
from .._operands._arrays import DType, Kind, as_array, is_torch
from .._runtime._device import Device, Handle, open_device
from ._storage import Storage

Shape = tuple[int, int]

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)
_INDEX_NAMES = {"coo": ("row", "col")}


@dataclass(frozen=True)
class Parts:
    """A format's arrays, each of any kind. `indices` is indptr and indices, or row and col."""

    format: str
    data: Any
    indices: tuple[Any, Any]
    shape: Shape | None


def checked_shape(shape: Any, name: str = "shape") -> Shape:
    try:
        sizes = tuple(operator.index(size) for size in shape)
    except TypeError as error:
        raise TypeError(f"{name} must be two integers, not {shape!r}: {error}") from None
    if len(sizes) != 2 or not all(0 <= size <= _codes.LARGEST_SIZE for size in sizes):
        raise ValueError(f"{name} must be two sizes from 0 to 2**56, not {sizes}")
    return sizes[0], sizes[1]


def home_of(x: Any, kind: Kind) -> Device:
    index = kind.cuda_index(x)
    return open_device("cpu" if index is None else f"cuda:{index}")


def _torch_parts(tensor: Any) -> Parts:
    torch = sys.modules["torch"]
    if tensor.ndim != 2 or tensor.dense_dim() != 0:
        raise ValueError(f"a sparse tensor must be one matrix, but has shape {tuple(tensor.shape)}")
    tensor, shape = tensor.detach(), checked_shape(tensor.shape)
    if tensor.layout == torch.sparse_coo:
        return Parts("coo", tensor._values(), tuple(tensor._indices()), shape)
    if tensor.layout == torch.sparse_bsc:
        return _torch_parts(tensor.to_sparse_coo())
    if tensor.layout == torch.sparse_csc:
        return Parts("csc", tensor.values(), (tensor.ccol_indices(), tensor.row_indices()), shape)
    format = "bsr" if tensor.layout == torch.sparse_bsr else "csr"
    return Parts(format, tensor.values(), (tensor.crow_indices(), tensor.col_indices()), shape)


def has_int64_indices(parts: Parts) -> bool:
    """A list counts as NumPy would convert it."""
    return any("int64" in str(getattr(x, "dtype", "int64")) for x in parts.indices)


def foreign_parts(matrix: Any) -> Parts:
    """Returns the arrays of a sparse object of SciPy, CuPy or PyTorch."""
    if is_torch(matrix):
        return _torch_parts(matrix)
    shape = checked_shape(matrix.shape)
    if matrix.format in ("csr", "csc", "bsr"):
        return Parts(matrix.format, matrix.data, (matrix.indptr, matrix.indices), shape)
    matrix = matrix.tocoo()
    return Parts("coo", matrix.data, (matrix.row, matrix.col), shape)


def tuple_parts(format: str, items: tuple[Any, ...], shape: Shape | None) -> Parts:
    if len(items) == 3 and format != "coo":
        return Parts(format, items[0], (items[2], items[1]), shape)
    if len(items) == 2 and hasattr(items[1], "__len__") and len(items[1]) == 2:
        return Parts("coo", items[0], (items[1][0], items[1][1]), shape)
    forms = "" if format == "coo" else ", (data, indices, indptr)"
    raise ValueError(f"{format}_array takes the tuples (M, N){forms} and (data, (row, col)) only")


@dataclass(frozen=True)
class _Indices:
    array: Any
    kind: Kind
    lowest: int
    highest: int


def _read_indices(given: Any, name: str) -> _Indices:
    array, kind = as_array(given, name)
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {tuple(array.shape)}")
    if len(array) == 0:
        return _Indices(array, kind, 0, -1)
    letter = kind.dtype(array).kind  # floats come from np.loadtxt, for one
    if letter not in "iu" and not (
        letter == "f" and (abs(array) < 2**53).all() and (array % 1 == 0).all()
    ):
        raise TypeError(f"{name} must hold integers, but has other {kind.dtype(array)} values")
    return _Indices(array, kind, int(array.min()), int(array.max()))


def _entry_count(format: str, first: _Indices, second: _Indices, stored: int, lines: int) -> int:
    """The C library checks the arrays' contents, but cannot see their lengths."""
    if len(second.array) != stored or (format == "coo" and len(first.array) != stored):
        raise ValueError("the data and index arrays must have the same length")
    if format == "coo":
        return stored
    if len(first.array) != lines + 1:
        raise ValueError(f"indptr has {len(first.array)} elements, but must have {lines + 1}")
    count = int(first.array[-1])
    if not 0 <= count <= stored:
        raise ValueError(f"indptr ends with {count}, but there are {stored} indices")
    return count


def _shape_from(format: str, first: _Indices, second: _Indices, block: int) -> Shape:
    if second.highest < 0:
        raise ValueError("the shape cannot be inferred from these indices; pass shape=")
    lines = first.highest + 1 if format == "coo" else len(first.array) - 1
    shape = (lines * block, (second.highest + 1) * block)
    return checked_shape(shape[::-1] if format == "csc" else shape)


def _index_type(first: _Indices, second: _Indices, shape: Shape, count: int) -> DType:
    """Indices that would not survive a cast are out of range, so they are refused here."""
    dtype = _INT32 if max(*shape, count) < 2**31 else _INT64
    for index in (first.lowest, first.highest, second.lowest, second.highest):
        if abs(index) > np.iinfo(dtype).max:
            raise IndexOutOfRangeError(f"index {index} lies outside a matrix of shape {shape}")
    return dtype


def _with_square_blocks(parts: Parts, device: Device, dtype: DType) -> Storage:
    """Lists the entries of oblong blocks, which then fill square ones exactly."""
    data = _host_array(parts.data, "data")
    count, height, width = data.shape
    if height == 0 or width == 0:
        raise ValueError(f"a block must have entries, but data has shape {data.shape}")
    shape = parts.shape and block_counts(parts.shape, (height, width))
    pattern = from_parts(Parts("csr", np.arange(count), parts.indices, shape), open_device("cpu"))
    offsets, columns = (array.astype(np.int64) for array in pattern.indices())
    rows = np.repeat(np.arange(pattern.shape[0]), np.diff(offsets))
    block, i, j = np.indices((len(columns), height, width)).reshape(3, -1)
    indices = (rows[block] * height + i, columns[block] * width + j)
    shape = checked_shape((pattern.shape[0] * height, pattern.shape[1] * width))
    entries = from_parts(Parts("coo", data[block, i, j], indices, shape), device, dtype)
    return entries.convert("bsr", block=gcd(height, width))


def _host_array(given: Any, name: str) -> Any:
    array, kind = as_array(given, name)
    return kind.to_numpy(array)


def block_counts(shape: Shape, blocksize: Shape) -> Shape:
    if not all(blocksize) or shape[0] % blocksize[0] or shape[1] % blocksize[1]:
        raise ValueError(f"the shape {shape} must be a multiple of the block size {blocksize}")
    return shape[0] // blocksize[0], shape[1] // blocksize[1]


def _create(device: Device, desc: _c.MatrixDesc, arrays: dict[str, tuple[Any, Kind]]) -> Handle:
    """Puts the addresses of packed, reachable arrays into the fields that they are named for."""
    context = device.context
    with context.lock:
        for field, (array, kind) in arrays.items():
            _dense.follow(context, device, kind)
            setattr(desc, field, kind.address(array))
        return context.make("matrix", lib.spargel_matrix_create, desc)


def _around_values(
    device: Device, desc: _c.MatrixDesc, arrays: dict[str, tuple[Any, Kind]]
) -> Storage:
    """Uses the caller's values on the CPU. The indices are copied, since they must not change."""
    own = {name: x if name == "values" else x.copy() for name, (x, _) in arrays.items()}
    for field, array in own.items():
        setattr(desc, field, array.ctypes.data)
    storage = Storage(device, device.context.make("matrix", lib.spargel_matrix_wrap, desc))
    storage.cache["arrays"] = own
    if not storage.is_sorted and storage.format != "coo":
        return storage.copy()  # SciPy sorts such arrays in place, even when it only reads them
    storage.note_callers(own["values"])
    return storage


def from_parts(
    parts: Parts, device: Device | None, dtype: DType | None = None, *, copy: bool = True
) -> Storage:
    """Copies the arrays, in the same format and order. By default, the device is the data's.

    Without `copy`, a matrix on the CPU shares values that it can use as they are.
    """
    format = parts.format
    data, kind = as_array(parts.data, "data")
    device = device or home_of(data, kind)
    dtype = _dtypes.checked(kind.dtype(data)) if dtype is None else dtype
    if data.ndim != (3 if format == "bsr" else 1):
        raise ValueError(f"the data of {format} cannot have shape {tuple(data.shape)}")
    if format == "bsr" and data.shape[1] != data.shape[2]:
        return _with_square_blocks(replace(parts, data=data), device, dtype)
    block = data.shape[1] if format == "bsr" else 1
    names = _INDEX_NAMES.get(format, ("indptr", "indices"))
    first, second = map(_read_indices, parts.indices, names)
    shape = parts.shape or _shape_from(format, first, second, block)
    lines = block_counts(shape, (block, block))[format == "csc"]
    count = _entry_count(format, first, second, len(data), lines)
    index_type = _index_type(first, second, shape, count)

    data, kind = _dense.reachable(data, kind, device)
    values = _dtypes.to_stored(data, kind, dtype)
    arrays = {"values": (values, kind)}
    fields = (
        "row_indices" if format == "coo" else "offsets",
        "row_indices" if format == "csc" else "column_indices",
    )
    for field, indices in zip(fields, (first, second), strict=True):
        array, kind = _dense.reachable(indices.array, indices.kind, device)
        arrays[field] = (kind.packed(array, index_type), kind)
    desc = _c.MatrixDesc(
        format=_codes.FORMATS.code(format),
        value_type=_codes.TYPES[_dtypes.stored(dtype)],
        index_type=_codes.TYPES[index_type],
        rows=shape[0],
        cols=shape[1],
        entries=count * block * block,
        block_size=block if format == "bsr" else 0,
    )
    is_usable = device.is_host and np.may_share_memory(values, data) and data.flags.writeable
    if is_usable and count and not copy:
        return _around_values(device, desc, arrays)
    return Storage(device, _create(device, desc, arrays), dtype)


def from_dense(
    given: Any, device: Device | None, dtype: DType | None, function: Any = lib.spargel_from_dense
) -> Storage:
    """Converts a dense matrix to CSR. `function` chooses which elements become entries."""
    array, kind = as_array(given, "the matrix")
    if array.ndim != 2:
        raise ValueError(f"a dense matrix must have two dimensions, not shape {tuple(array.shape)}")
    device = device or home_of(array, kind)
    dtype = _dtypes.checked(kind.dtype(array)) if dtype is None else dtype
    array, kind = _dense.reachable(array, kind, device)
    array = _dtypes.to_stored(array, kind, dtype)
    context, made = device.context, c_void_p()
    with context.lock:
        _dense.follow(context, device, kind)
        context.call(function, _dense.Operand(context, device, array, kind), None, made)
        return Storage(device, Handle(context, "matrix", made), dtype)


def empty(shape: Shape, device: Device | None, dtype: DType | None) -> Storage:
    nothing = np.empty(0, np.int32)
    return from_parts(Parts("coo", np.empty(0), (nothing, nothing), shape), device, dtype)


def parts_of(storage: Storage) -> Parts:
    """Downloads the matrix's arrays into NumPy arrays."""
    first, second = storage.indices()
    blocks = (-1, storage.block, storage.block) if storage.format == "bsr" else (-1,)
    return Parts(storage.format, storage.values().reshape(blocks), (first, second), storage.shape)


def cast(storage: Storage, dtype: DType) -> Storage:
    """Converts the elements as NumPy does, once repeated entries are summed in their own type."""
    drops_imaginary = storage.dtype.kind == "c" and dtype.kind not in "cb"
    if not storage.is_sorted:
        if not (_dtypes.is_whole(storage.dtype) or _dtypes.is_whole(dtype) or drops_imaginary):
            return storage.convert(storage.format, dtype=dtype)
        storage = storage.convert(storage.format)
    storage.refresh()
    if drops_imaginary:
        message = "Casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=3)
    if not _dtypes.is_whole(dtype):
        return storage.mapped("real" if drops_imaginary else "copy", dtype)
    if drops_imaginary:
        storage = storage.mapped("real", _dtypes.FLOAT64)
    if dtype.itemsize == 8 and not _dtypes.is_whole(storage.dtype):
        _dtypes.check_exact(storage.largest(), "a value")
    return storage.wrapped_to(dtype)
