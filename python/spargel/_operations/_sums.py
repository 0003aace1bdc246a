"""Reductions of a matrix, and its diagonals.

An axis is NumPy's, of the storage. A dense result has one dimension, and is a NumPy array unless
`like` gives an array of another library or device.
"""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._binding import _c, _codes
from .._binding._c import lib
from .._binding._errors import check
from .._operands import _dense, _dtypes
from .._operands._arrays import NUMPY, DType, Kind, as_array, like_original
from .._runtime._device import Handle
from .._stored import _build, _plans
from .._stored._storage import Storage
from . import _structure

_AXES = {None: _c.WHOLE, 0: _c.EACH_COLUMN, 1: _c.EACH_ROW}
_NORMS = {
    0: _c.REDUCE_COUNT,
    1: _c.REDUCE_NORM_1,
    2: _c.REDUCE_NORM_2,
    inf: _c.REDUCE_MAX_ABS,
    -inf: _c.REDUCE_MIN_ABS,
}

Writer = Callable[[Any], None]  # it fills in a dense object of the C library


def _count_along(A: Storage, axis: int | None) -> int:
    return 1 if axis is None else A.shape[1 - axis]


def moved_to(like: Any, result: NDArray[Any]) -> Any:
    """Returns a result from the host as an array of the library and device of `like`."""
    if like is None:
        return result
    near, kind = as_array(like, "like")
    return like_original(kind.from_numpy(result, near), like)


def _delivered(A: Storage, like: Any, compute: Callable[[Kind, Any], Any]) -> Any:
    """Returns compute(kind, like) where `like` is: directly if the device can write there."""
    if like is None:
        return compute(NUMPY, None)
    near, kind = as_array(like, "like")
    index = kind.cuda_index(near)
    if index is not None and index == A.device.cuda_index:
        return like_original(compute(kind, near), like)
    return moved_to(like, compute(NUMPY, None))


def _written(A: Storage, write: Writer, length: int, dtype: DType, kind: Kind, like: Any) -> Any:
    device, stored = A.device, _dtypes.stored(dtype)
    context, array = device.context, kind.empty((length,), stored, like)
    with context.lock:
        A.refresh()
        if _dense.needs_copy(device, kind):
            copy = _dense.Operand(context, device, array, kind, is_read=False)
            write(copy)
            copy.fetch()
        else:
            _dense.follow(context, device, kind)
            _plans.capture(A, kind, array)
            write(_dense.wrapped_at(context, kind.new_address(array), stored, length))
    return array if dtype == stored else _dtypes.from_stored(array, kind, dtype)


def _vector(A: Storage, write: Writer, length: int, dtype: DType, like: Any = None) -> Any:
    return _delivered(A, like, partial(_written, A, write, length, dtype))


def _on_device(A: Storage, write: Writer, length: int, dtype: DType) -> Handle:
    """Returns a dense row of the C library, for a result on the way to another."""
    context = A.device.context
    desc = _dense.describe(_dtypes.stored(dtype), _dense.Layout(1, length), None)
    with context.lock:
        A.refresh()
        row = context.make("dense", lib.spargel_dense_create, desc)
        write(row)
    return row


def _reducer(A: Storage, reduction: int, axis: int | None, flags: int = 0) -> Writer:
    call, options = A.device.context.call, _c.ReduceOptions(flags=flags) if flags else None
    return lambda out: call(lib.spargel_reduce, reduction, _AXES[axis], A.handle, out, options)


def _number_from(A: Storage, reduction: int, row: Handle, dtype: DType) -> Any:
    """Reduces a row that `_on_device` has made."""
    call = partial(A.device.context.call, lib.spargel_dense_reduce, reduction, _c.WHOLE, row)
    return _vector(A, lambda out: call(out, None), 1, dtype)[0]


def _as_elements(A: Storage) -> Storage:
    """Returns a matrix whose repeated entries the C library sums as NumPy would."""
    if A.is_sorted or not _dtypes.is_whole(A.dtype):
        return A
    A.check_repeats()
    return A.as_elements()


def reduced(
    A: Storage, reduction: int, axis: int | None, dtype: DType, flags: int = 0, like: Any = None
) -> Any:
    A = _as_elements(A)
    return _vector(A, _reducer(A, reduction, axis, flags), _count_along(A, axis), dtype, like)


def sparse_extremes(A: Storage, reduction: int, axis: int, flags: int) -> Storage:
    """Returns a COO matrix of one row, without zeros."""
    if occupied := _structure.occupied_lines(A, axis):
        found = sparse_extremes(occupied[0], reduction, axis, flags)
        rows, places = found.indices()
        parts = _build.Parts(
            "coo", found.values(), (rows, occupied[1][places]), (1, A.shape[1 - axis])
        )
        return _build.from_parts(parts, A.device)
    A = _as_elements(A)
    row = _on_device(A, _reducer(A, reduction, axis, flags), _count_along(A, axis), A.dtype)
    return A.make(lib.spargel_from_dense, row, _c.ConvertOptions(format=_codes.FORMATS.code("coo")))


def places(A: Storage, reduction: int, axis: int | None, flags: int, like: Any = None) -> Any:
    """Returns where the extremes are, as spargel_arg_reduce does. As in SciPy, "nowhere" is 0."""
    A = _as_elements(A)
    context, options = A.device.context, _c.ReduceOptions(flags=flags)

    def compute(kind: Kind, near: Any) -> Any:
        found = kind.empty((2 if axis is None else _count_along(A, axis),), np.dtype("i8"), near)
        with context.lock:
            A.refresh()
            _dense.follow(context, A.device, kind)
            address = kind.new_address(found)
            context.call(lib.spargel_arg_reduce, reduction, _AXES[axis], A.handle, address, options)
        return found.clip(0) if flags & _c.STORED_ONLY else found

    return _delivered(A, like, compute)


# ---- Sums and norms ----


def _extreme_line(A: Storage, reduction: int, axis: int | None, extreme: int) -> float:
    if axis is not None and (occupied := _structure.occupied_lines(A, axis)):
        A, lines = occupied
        if extreme == _c.REDUCE_MIN or len(lines) == 0:  # an empty line's sum
            return 0.0
    row = _on_device(A, _reducer(A, reduction, axis), _count_along(A, axis), _dtypes.FLOAT64)
    return float(_number_from(A, extreme, row, _dtypes.FLOAT64))


def largest(A: Storage, axis: int | None) -> int:
    """Returns the largest sum of absolute values along an axis, for a matrix of whole numbers.

    Repeated entries count apart, since they may be summed in any order.
    """

    def find() -> int:
        if A.is_sorted:
            return int(_extreme_line(A, _c.REDUCE_NORM_1, axis, _c.REDUCE_MAX))
        return int(_extreme_line(A.magnitudes(), _c.REDUCE_SUM, axis, _c.REDUCE_MAX))

    found: int = A.derived(("largest sum", axis), find)
    return found


def along(A: Storage, axis: int | None, dtype: DType, like: Any = None) -> Any:
    """Returns the sums. As in NumPy, the elements are cast to `dtype` before they are added."""
    # A negative integer is too large to store as uint64, but it may as well wrap in the sum.
    if (
        dtype != A.dtype
        and not np.can_cast(A.dtype, dtype)
        and not (A.dtype.kind == "i" and dtype == np.uint64)
    ):
        A = _build.cast(A, dtype)
    if _dtypes.is_whole(dtype):
        A = _as_elements(A)
        if not A.sums_are_small():
            _dtypes.check_exact(largest(A, axis), "a sum")
    return reduced(A, _c.REDUCE_SUM, axis, dtype, like=like)


def stored_counts(A: Storage, axis: int) -> NDArray[Any]:
    """Returns the number of values in each line, zeros and repeated entries included."""
    if A.format == ("csc", "csr")[axis]:
        offsets = np.empty(A.shape[1 - axis] + 1, A.index_dtype)
        A.download(offsets.ctypes.data, None, None, None)
        return np.diff(offsets)
    ones = A.sibling(np.dtype(np.float32), stored=np.ones(A.entries, np.float32))
    return np.asarray(reduced(ones, _c.REDUCE_SUM, axis, A.index_dtype))


def vector_norms(A: Storage, axis: int | None, order: float) -> NDArray[Any]:
    """Returns the norm of each line, or of all the elements, in float64."""
    return np.asarray(reduced(A, _NORMS[order], axis, _dtypes.FLOAT64))


def extreme_line_norm(A: Storage, axis: int, *, least: bool) -> float:
    """Returns the greatest or the least of the lines' 1-norms."""
    extreme = _c.REDUCE_MIN if least else _c.REDUCE_MAX
    return _extreme_line(_as_elements(A), _c.REDUCE_NORM_1, axis, extreme)


# ---- Diagonals ----


def _diagonal_writer(A: Storage, k: int) -> tuple[Writer, int]:
    """Also returns the diagonal's length. The matrix keeps the plan for its latest diagonal."""
    rows, cols = A.shape
    k, context = max(-rows, min(k, cols)), A.device.context
    A.check_repeats()

    def write(out: Any) -> None:
        planned, plan = A.cache.get("diagonal", (None, None))
        if planned != k:
            plan = context.make("plan", lib.spargel_diagonal_plan, A.handle, k)
            A.cache["diagonal"] = (k, plan)
        if graph := _plans.capture(A, NUMPY):
            graph.keep(plan)
        check(lib.spargel_diagonal_run(plan, out))

    return write, min(rows + min(k, 0), cols - max(k, 0))


def diagonal(A: Storage, k: int, like: Any = None) -> Any:
    return _vector(A, *_diagonal_writer(A, k), A.dtype, like)


def trace(A: Storage, k: int) -> Any:
    if _structure.is_hypersparse(min(A.shape), A.entries):
        return along(
            _structure.band(_structure.searchable(A), k, k), None, np.zeros(0, A.dtype).sum().dtype
        )[0]
    if not _dtypes.is_whole(A.dtype):
        row = _on_device(A, *_diagonal_writer(A, k), A.dtype)
        return _number_from(A, _c.REDUCE_SUM, row, A.dtype)
    elements = diagonal(A, k)  # NumPy sums them exactly, even past 2**53
    if abs(elements.sum(dtype=float)) >= 2**62:
        raise OverflowError("the trace may not fit in 64 bits; convert to a floating type")
    return elements.sum()


# ---- New matrices ----


def top_k(A: Storage, reduction: int, axis: int | None, k: int) -> Storage:
    """The result has A's format, except that blocks become CSR."""
    A = _as_elements(A)
    options = _c.ConvertOptions(format=_codes.FORMATS.code(A.format.replace("bsr", "csr")))
    return A.make(lib.spargel_top_k, reduction, _AXES[axis], A.handle, min(k, A.entries), options)


def softmax(A: Storage, axis: int | None) -> Storage:
    result = _as_elements(A).convert(A.format, dtype=_dtypes.stored(A.dtype))
    result.device.context.call(lib.spargel_softmax, _AXES[axis], result.handle)
    result.device.context.call(lib.spargel_synchronize)  # a solver may read it on another context
    return result
