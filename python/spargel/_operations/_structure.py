"""Selection, assignment and concatenation, on storages."""

from ctypes import c_void_p
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._binding import _c, _codes
from .._binding._c import lib
from .._operands import _dense, _dtypes
from .._operands._arrays import NUMPY, DType, Kind
from .._runtime._device import Handle
from .._stored._storage import Storage
from ._keys import Axis, listed

Axes = tuple[Axis, Axis]


def is_hypersparse(lines: int, entries: int) -> bool:
    """Whether a result is COO in place of a format with offsets. Files are read by this rule."""
    return lines > max(2**26, 16 * entries)


def searchable(A: Storage) -> Storage:
    """A itself if the C library can index it as it is; or else a sorted copy that it keeps."""
    if A.is_sorted and A.format != "bsr":
        return A
    format = "csr" if A.format == "bsr" else A.format
    found: Storage = A.derived("sorted", lambda: A.convert(format))
    return found


def _indices(A: Storage, axes: Axes) -> tuple[Any, Any]:
    """Returns the C library's two indices. Hold the lock until they are used."""
    for axis in axes:
        if axis.kind is not NUMPY:
            _dense.follow(A.device.context, A.device, axis.kind)
    return axes[0].index, axes[1].index


@cache
def _options(format: str, flags: int = 0) -> _c.ConvertOptions:
    return _c.ConvertOptions(format=_codes.FORMATS.code(format), flags=flags)


def select(A: Storage, axes: Axes) -> Storage:
    with A.device.context.lock:
        # A library frees an array in the order of its own stream, and the work follows only one.
        first, second = axes[0].kind, axes[1].kind
        mixed = first is not NUMPY and second is not NUMPY and type(first) is not type(second)
        options = _options(A.format, 0 if mixed else _c.NO_FINAL_WAIT)
        return A.make(lib.spargel_select, A.handle, *_indices(A, axes), options, has_plan=True)


def occupied_lines(A: Storage, axis: int) -> tuple[Storage, NDArray[Any]] | None:
    """If A is hypersparse for a reduction's axis: just its lines with entries, and which."""
    if not is_hypersparse(A.shape[1 - axis], A.entries) or A.format == ("csc", "csr")[axis]:
        return None
    A = searchable(A) if A.format == "coo" else A.convert("coo")
    lines = np.unique(A.indices()[1 - axis])
    axes = (Axis(None, A.shape[axis]), listed(lines, NUMPY, A.device))
    return select(A, (axes[1], axes[0]) if axis else axes), lines


def band(A: Storage, lowest: int, highest: int) -> Storage:
    edges = (
        max(-_codes.LARGEST_SIZE, min(edge, _codes.LARGEST_SIZE)) for edge in (lowest, highest)
    )
    return A.make(lib.spargel_select_band, A.handle, *edges, _options(A.format), has_plan=True)


def drop_zeros(A: Storage, format: str) -> Storage:
    if format in ("csr", "csc"):  # for which a map has a filter of its own
        arguments = (A.handle, 0, None, _options(format, _c.DROP_ZEROS))
        return A.make(lib.spargel_map, _c.FUNCTION_COPY, *arguments)
    block = A.desc.block_size if format == "bsr" else 0
    options = _c.ConvertOptions(format=_codes.FORMATS.code(format), block_size=block)
    return A.make(lib.spargel_drop_small, A.handle, 0, options)


def sort_indices(A: Storage) -> Storage | None:
    """Returns a copy with its entries in order and its repeats kept, or None if A is so already."""
    if A.is_sorted or "is in order" in A.cache:
        return None
    context, made = A.device.context, c_void_p()
    with context.lock:
        A.refresh()
        context.call(lib.spargel_sort_indices, A.handle, made)
        result = Storage(A.device, Handle(context, "matrix", made), A.dtype) if made.value else None
    (result or A).cache["is in order"] = True
    return result


def get_points(A: Storage, axes: Axes) -> Any:
    """Returns the elements at the points, on the device if the indices are there."""
    device, context = A.device, A.device.context
    like = axes[1] if axes[0].kind is NUMPY else axes[0]
    array = like.kind.empty((len(like),), A.stored_dtype, like.array)
    with context.lock:
        A.refresh()
        indices = _indices(A, axes)
        values = _dense.Operand(context, device, array, like.kind, is_read=False)
        context.call(lib.spargel_get_points, A.handle, *indices, values)
        return _dtypes.from_stored(values.fetch(), like.kind, A.dtype)


def _update(A: Storage, function: Any, axes: Axes, values: Any) -> Storage:
    """Writes the values. Returns A, or a new matrix if entries were added. Hold the lock."""
    context, made = A.device.context, c_void_p()
    A.refresh()
    context.call(
        function, A.handle, *_indices(A, axes), values, _options(A.format, _c.IN_PLACE), made
    )
    result = Storage(A.device, Handle(context, "matrix", made), A.dtype) if made.value else A
    if function is lib.spargel_add_points and _dtypes.is_whole(A.dtype):
        result.wrap_around()
    result.note_written()
    return result


def write_dense(A: Storage, function: Any, axes: Axes, values: Any, kind: Kind) -> Storage:
    """Writes dense values with one of the C library's functions that take a dense object."""
    device, context = A.device, A.device.context
    values, kind = _dense.reachable(values, kind, device)
    values = A.unshared(_dtypes.to_stored(values, kind, A.dtype))
    with context.lock:
        if function is lib.spargel_add_points and _dtypes.is_whole(A.dtype):
            added = int(abs(values).sum()) * (len(axes[0]) if len(values) == 1 else 1)
            _dtypes.check_exact(_dtypes.largest_size(A.values()) + added, "a sum")
        _dense.follow(context, device, kind)
        return _update(A, function, axes, _dense.Operand(context, device, values, kind))


def write_sparse(A: Storage, axes: Axes, values: Storage) -> Storage:
    values.refresh()
    with A.device.context.lock:
        return _update(A, lib.spargel_assign, axes, values.handle)


def join(
    blocks: list[Storage | None], grid: tuple[int, int] | None, format: str, dtype: DType
) -> Storage:
    """Joins the blocks in a grid, or along the diagonal if there is no grid."""
    present = [block for block in blocks if block]
    for block in present:
        block.refresh()
    pointers = [block.handle._as_parameter_ if block else c_void_p() for block in blocks]
    handles = (c_void_p * len(blocks))(*pointers)
    value_type = _codes.TYPES[_dtypes.stored(dtype)]
    options = _c.ConvertOptions(format=_codes.FORMATS.code(format), value_type=value_type)
    function = lib.spargel_concatenate if grid else lib.spargel_block_diagonal
    return present[0].make(function, *(grid or (len(blocks),)), handles, options, dtype=dtype)
