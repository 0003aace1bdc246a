"""How a matrix applies a function to its elements, alone or with those of another operand."""

import operator
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._binding import _c
from .._binding._warnings import SparseEfficiencyWarning
from .._operands._arrays import DType, Kind, as_array, is_sparse, like_original
from .._operations import _maps, _structure
from .._stored import _build, _export
from .._stored._storage import Storage
from ._elementwise import Elementwise
from ._view import View

_COMPARISONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}
_SCALARS = (int, float, complex, np.number, np.bool_)


def scalar_in(x: Any) -> Any:
    """Returns x as a Python or NumPy number, or None if it is not a scalar."""
    if isinstance(x, _SCALARS):
        return x
    if getattr(x, "ndim", None) != 0 or getattr(x, "requires_grad", False):
        return None
    array, kind = as_array(x, "the scalar")
    return kind.to_numpy(array)[()]


def _callers_level() -> int:
    """The `stacklevel` of the first frame outside this package, for a warning."""
    level = 1
    while sys._getframe(level).f_globals.get("__name__", "").startswith("spargel."):
        level += 1
    return level


def pair(A: View, B: View, operation: Callable[[Storage, Storage, DType], Storage]) -> Any:
    """Applies an operation on CSR matrices. For CSC, it works on the transposes.

    If an operand would need hypersparse offsets, both are COO, and so is a hypersparse result.
    """
    dtype, flip = np.promote_types(A.dtype, B.dtype), A.format == "csc"
    own = "csc" if flip else "csr"
    lines = max(0 if A.format == own else A.shape[flip], 0 if B.format == own else B.shape[flip])
    if lines and _structure.is_hypersparse(lines, A.nnz + B.nnz):
        left, right = (X._operand(dtype, transposed=flip, format="coo") for X in (A, B))
        result = operation(left, right, dtype)
        is_tall = _structure.is_hypersparse(result.shape[0], result.entries)
        return A._new(result if is_tall else result.convert("csr"), transposed=flip)
    left, right = A._operand(dtype, transposed=flip), B._operand(dtype, transposed=flip)
    return A._new(operation(left, right, dtype), transposed=flip)


class Elements(View, Elementwise):
    def _map(self, name: str, *scalars: Any) -> Any:
        return self._over(_maps.apply(name, self._storage, *scalars))

    def _without_zeros(self, storage: Storage) -> Any:
        return self._over(_structure.drop_zeros(storage, storage.format))

    def _check_shape(self, other: Any) -> None:
        if tuple(other.shape) != self.shape:
            raise ValueError(f"inconsistent shapes: {self.shape} and {tuple(other.shape)}")

    def _combine(self, name: str, other: Any) -> Any:
        if is_sparse(other):
            return self._combine_sparse(name, other)
        number = scalar_in(other)
        if number is None:
            x, kind = as_array(other, "the other operand")
            dense = self._dense_like(x, kind)
            function = _COMPARISONS.get(name) or getattr(type(dense), name, getattr(np, name))
            return self._dense_result(function(dense, x), other)
        if name in _COMPARISONS:
            if _COMPARISONS[name](np.float64(0) if isinstance(number, complex) else 0, number):
                return self._filled(name, number)
            return self._over(_maps.compare(name, self._storage, number))
        if getattr(np, name)(0.0, number):
            return self._filled(name, number)
        return self._over(_maps.apply(name, self._storage, number, flags=_c.DROP_ZEROS))

    def _combine_sparse(self, name: str, other: Any) -> Any:
        if tuple(other.shape) != self.shape and name in ("equal", "not_equal"):
            return name == "not_equal"
        self._check_shape(other)
        other = self._nearby(other)
        if name in ("equal", "less_equal", "greater_equal"):
            return self._filled(name, other._dense())
        return pair(self, other, partial(_maps.pair, name))

    def _filled(self, name: str, other: Any) -> Any:
        """The result has an entry for nearly every element, so it is made from a dense array."""
        if name in _COMPARISONS:
            message = "Comparing a sparse matrix so that its zeros pass is inefficient; "
            message += "use the opposite comparison"
        else:
            sign = "positive" if name == "maximum" else "negative"
            message = f"Taking {name} with a {sign} number results in a dense matrix"
        warnings.warn(message, SparseEfficiencyWarning, stacklevel=_callers_level())
        dense = getattr(np, name)(self._dense(), other)
        result = self._new(_build.from_dense(dense, self._storage.device, None))
        return result._as("csc" if self.format == "csc" else "csr")

    def _dense(self) -> NDArray[Any]:
        dense = _export.to_dense(self._storage)
        return dense.T if self._transposed else dense

    def _dense_like(self, x: Any, kind: Kind) -> Any:
        """This matrix as a dense array of x's kind, and where x is."""
        dense = _export.to_dense_like(self._storage, x, kind)
        return dense.T if self._transposed else dense

    def _dense_result(self, result: Any, other: Any) -> Any:
        """The result of working by elements with a dense operand, as the caller gets it."""
        is_matrix = self._is_matrix and isinstance(other, np.ndarray | list) and result.ndim == 2
        return result.view(np.matrix) if is_matrix else like_original(result, other)

    def _nonzero_entries(self) -> Storage:
        is_ready = self._storage.is_sorted and not self._transposed
        return _structure.drop_zeros(self._storage if is_ready else self._converted("coo"), "coo")

    def nonzero(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The rows and columns of the elements that are not zero, row by row."""
        entries = self._nonzero_entries()
        rows, cols = (x.astype(entries.shown_index_dtype, copy=False) for x in entries.indices())
        return rows, cols

    def __bool__(self) -> bool:
        if self.shape != (1, 1):
            raise ValueError("the truth value of an array with more than one element is ambiguous")
        return bool(self._dense())
