"""The reductions of the sparse array classes, and their diagonals.

A dense result is a NumPy array or scalar. With `like`, it is an array of that array's library and
on its device, so that a result on a GPU can stay there.
"""

import operator
from functools import cache
from math import prod
from typing import Any

import numpy as np
from numpy.exceptions import AxisError
from numpy.typing import NDArray

from .._binding import _c
from .._operands import _dtypes
from .._operands._arrays import DType, as_array
from .._operations import _sums
from .._stored import _build
from ._vector import Vector
from ._view import View, from_storage

_INTP = np.dtype(np.intp)


def single_axis(axis: Any) -> int | None:
    """Returns 0 or 1, or None for both axes."""
    if axis is None or (type(axis) is int and 0 <= axis <= 1):
        return axis
    try:
        axes = [
            operator.index(each) for each in (axis if isinstance(axis, tuple | list) else [axis])
        ]
    except TypeError:
        raise TypeError(f"axis must be an integer or a tuple of them, not {axis!r}") from None
    if not all(-2 <= each < 2 for each in axes):
        raise AxisError(f"axis out of range: it is {axis}, but a matrix has two dimensions")
    if not axes or len({each % 2 for each in axes}) < len(axes):
        raise ValueError(f"axis is {axis}, but must name at least one axis, and none twice")
    return axes[0] % 2 if len(axes) == 1 else None


@cache
def _sum_type(dtype: DType) -> DType:
    found: DType = np.zeros(0, dtype).sum().dtype
    return found


def _shaped(result: Any, axis: int | None, like: Any = None, out: Any = None) -> Any:
    """Turns a vector of results into what the method returns."""
    if axis is None:
        result = result[0] if like is None else result.reshape(())
    if out is None:
        return result
    if tuple(out.shape) != tuple(result.shape):
        raise ValueError(
            f"the output parameter has the wrong dimensions: out has shape {tuple(out.shape)}, "
            f"but the result has shape {tuple(result.shape)}"
        )
    target, kind = as_array(out, "out")
    kind.assign(target, result)
    return out


def _flags(*, explicit: bool, skips_nan: bool = False) -> int:
    return (_c.STORED_ONLY if explicit else 0) | (_c.SKIP_NAN if skips_nan else 0)


class Reductions(View):
    def _stored_axis(self, axis: int | None) -> int | None:
        return None if axis is None else axis ^ self._transposed

    def _extent(self, axis: int | None) -> int:
        return prod(self.shape) if axis is None else self.shape[axis]

    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None, *, like: Any = None) -> Any:
        """Sums in double precision, after a cast of the elements to `dtype`."""
        axis, like = single_axis(axis), like if out is None else out
        if dtype is not None:
            dtype = _dtypes.checked(dtype)
        elif out is None:
            dtype = _sum_type(self.dtype)
        else:
            target, kind = as_array(out, "out")
            dtype = _dtypes.checked(np.result_type(_sum_type(self.dtype), kind.dtype(target)))
        sums = _sums.along(self._storage, self._stored_axis(axis), dtype, like)
        return _shaped(sums, axis, like, out)

    def mean(
        self, axis: Any = None, dtype: Any = None, out: Any = None, *, like: Any = None
    ) -> Any:
        """Averages the elements, zeros included."""
        axis, like, A = single_axis(axis), like if out is None else out, self._storage
        dtype = _dtypes.checked(np.result_type(self.dtype, 1.0) if dtype is None else dtype)
        if _dtypes.is_whole(dtype):  # NumPy divides a sum of that type, and truncates
            sums = _sums.along(A, self._stored_axis(axis), dtype)
            means = _sums.moved_to(like, (sums / float(self._extent(axis))).astype(dtype))
        else:
            if self.dtype.kind == "c" and dtype.kind != "c":
                A = _build.cast(A, _dtypes.FLOAT64)
            means = _sums.reduced(A, _c.REDUCE_MEAN, self._stored_axis(axis), dtype, like=like)
        return _shaped(means, axis, like, out)

    def count_nonzero(self, axis: Any = None, *, like: Any = None) -> Any:
        """Counts the elements that are not zero, unlike `nnz`, which counts what is stored."""
        axis = single_axis(axis)
        counts = _sums.reduced(
            self._storage, _c.REDUCE_COUNT, self._stored_axis(axis), _INTP, 0, like
        )
        return _shaped(counts, axis, like)

    def _stored_counts(self, axis: int) -> NDArray[Any]:
        return _sums.stored_counts(self._storage, axis ^ self._transposed)

    # ---- Extremes ----

    def _axis_for_extreme(self, name: str, axis: Any, out: Any) -> int | None:
        if out is not None:
            raise ValueError(f"{name} of a sparse array does not support an 'out' parameter")
        found = single_axis(axis)
        if self._extent(found) == 0:
            raise ValueError(f"Cannot apply {name} along a zero-size dimension of {self.shape}")
        return found

    def _extreme(self, name: str, axis: Any, out: Any, explicit: bool, like: Any) -> Any:
        axis = self._axis_for_extreme(name, axis, out)
        own, flags = self._stored_axis(axis), _flags(explicit=explicit, skips_nan="nan" in name)
        reduction = _c.REDUCE_MIN if "min" in name else _c.REDUCE_MAX
        if own is not None and like is None:
            return Vector(from_storage(_sums.sparse_extremes(self._storage, reduction, own, flags)))
        found = _sums.reduced(self._storage, reduction, own, self.dtype, flags, like)
        return _shaped(found, axis, like)

    def max(
        self, axis: Any = None, out: None = None, *, explicit: bool = False, like: Any = None
    ) -> Any:
        """Returns the greatest element, or with `explicit` the greatest stored one.

        Along an axis the result is a sparse vector, unless `like` asks for a dense one.
        """
        return self._extreme("max", axis, out, explicit, like)

    def min(
        self, axis: Any = None, out: None = None, *, explicit: bool = False, like: Any = None
    ) -> Any:
        """Returns the least element, as `max` does the greatest."""
        return self._extreme("min", axis, out, explicit, like)

    def nanmax(
        self, axis: Any = None, out: None = None, *, explicit: bool = False, like: Any = None
    ) -> Any:
        """Does what `max` does, but gives NaN only where there is no number."""
        return self._extreme("nanmax", axis, out, explicit, like)

    def nanmin(
        self, axis: Any = None, out: None = None, *, explicit: bool = False, like: Any = None
    ) -> Any:
        """Does what `min` does, but gives NaN only where there is no number."""
        return self._extreme("nanmin", axis, out, explicit, like)

    def _place(self, name: str, axis: Any, out: Any, explicit: bool, like: Any) -> Any:
        axis, flags = self._axis_for_extreme(name, axis, out), _flags(explicit=explicit)
        reduction = _c.REDUCE_MIN if "min" in name else _c.REDUCE_MAX
        if axis is not None:
            return _sums.places(self._storage, reduction, axis ^ self._transposed, flags, like)
        if explicit and self.nnz == 0:
            raise ValueError(f"Cannot apply {name} with explicit=True to a matrix without entries")
        A = self._converted("coo") if self._transposed else self._storage  # for the order of ties
        row, column = _sums.places(A, reduction, None, flags).tolist()
        flat = row * self.shape[1] + column
        return flat if like is None else _sums.moved_to(like, np.array(flat, np.int64))

    def argmax(
        self, axis: Any = None, out: None = None, *, explicit: bool = False, like: Any = None
    ) -> Any:
        """Returns the index of the first greatest element, or with `explicit` of a stored one.

        Without an axis, it is an index into the flattened matrix.
        """
        return self._place("argmax", axis, out, explicit, like)

    def argmin(
        self, axis: Any = None, out: None = None, *, explicit: bool = False, like: Any = None
    ) -> Any:
        """Returns the index of the first least element, as `argmax` does that of the greatest."""
        return self._place("argmin", axis, out, explicit, like)

    # ---- New matrices ----

    def topk(self, k: int, axis: Any = 1, *, largest: bool = True, absolute: bool = False) -> Any:
        """Returns a matrix with only the k largest stored entries along an axis, or the k smallest.

        With `absolute`, their absolute values are compared. Of equal entries the first are kept.
        """
        axis, k = single_axis(axis), operator.index(k)
        if k < 0:
            raise ValueError(f"k is {k}, but must not be negative")
        extremes = (
            (_c.REDUCE_MIN_ABS, _c.REDUCE_MAX_ABS) if absolute else (_c.REDUCE_MIN, _c.REDUCE_MAX)
        )
        reduction = extremes[bool(largest)]
        if axis is None and self._transposed:  # for the order of ties
            return self._new(_sums.top_k(self._converted(self.format), reduction, None, k))
        kept = _sums.top_k(self._storage, reduction, self._stored_axis(axis), k)
        return self._new(kept, transposed=self._transposed)

    def softmax(self, axis: Any = 1) -> Any:
        """Returns the softmax of the stored entries along an axis. The other elements stay zero."""
        return self._over(_sums.softmax(self._storage, self._stored_axis(single_axis(axis))))

    # ---- Diagonals ----

    def diagonal(self, k: int = 0, *, like: Any = None) -> Any:
        """Returns diagonal k. If k is positive, it is above the main diagonal."""
        k = operator.index(k)
        return _sums.diagonal(self._storage, -k if self._transposed else k, like)

    def trace(self, offset: int = 0) -> Any:
        """Returns the sum of a diagonal."""
        offset = operator.index(offset)
        return _sums.trace(self._storage, -offset if self._transposed else offset)
