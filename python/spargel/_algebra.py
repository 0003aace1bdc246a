"""The operators of the sparse array classes."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _arithmetic, _export, _product, _spmm
from ._arrays import NUMPY, DType, as_array, is_sparse, like_original
from ._c import Op
from ._elements import Elements
from ._storage import Storage
from ._vector import Vector
from ._view import View, from_storage


def _scalar_in(x: Any) -> Any:
    """A Python or NumPy number, or None."""
    if isinstance(x, int | float | complex | np.number | np.bool_):
        return x
    if getattr(x, "ndim", None) != 0 or getattr(x, "requires_grad", False):
        return None
    array, kind = as_array(x, "the scalar")
    return kind.to_numpy(array)[()]


def _pair(A: View, B: View, operation: Callable[[Storage, Storage, DType], Storage]) -> Any:
    """CSC is computed as the CSR of its transpose."""
    dtype, flip = np.result_type(A.dtype, B.dtype), A.format == "csc"
    left, right = A._operand(dtype, transposed=flip), B._operand(dtype, transposed=flip)
    return from_storage(operation(left, right, dtype), transposed=flip)


def _matmul(A: View, B: View) -> Any:
    if A.shape[1] != B.shape[0]:
        raise ValueError(f"dimension mismatch: cannot multiply {A.shape} by {B.shape}")
    if A.format == "csc":
        return _pair(A, B, lambda left, right, dtype: _arithmetic.matmul(right, left, dtype))
    return _pair(A, B, _arithmetic.matmul)


class Algebra(Elements):
    def sum(self, axis: Any = None, dtype: Any = None, out: NDArray[Any] | None = None) -> Any:
        """A NumPy array, or a scalar if `axis` is None."""
        axis = None if axis in ((0, 1), (1, 0)) else axis
        if axis is not None and operator.index(axis) not in (-2, -1, 0, 1):
            raise ValueError(f"axis is {axis}, but must be None, 0, 1, -1 or -2")
        down = axis in (0, -2)
        usual = np.zeros(0, self.dtype).sum().dtype
        ones = np.ones(
            self.shape[not down], np.result_type(usual, usual if dtype is None else dtype)
        )
        storage, op = self._storage, self._op(transposed=down)
        if self.dtype.kind == "b" and not storage.is_sorted:  # a repeated True counts once
            storage, op = self._operand(self.dtype), Op.TRANSPOSE if down else Op.NONE
        sums = _product.multiply(storage, op, ones, NUMPY)
        return sums[:, None].sum(None if axis is None else 1, dtype, out)

    def _op(self, *, transposed: bool, conjugated: bool = False) -> Op:
        if transposed != self._transposed:
            return Op.CONJUGATE_TRANSPOSE if conjugated else Op.TRANSPOSE
        return Op.CONJUGATE if conjugated else Op.NONE

    def _times(self, other: Any, op: Op, *, from_left: bool = False) -> Any:
        if is_sparse(other):
            return self._times_sparse(other, op, from_left=from_left)
        x, kind = as_array(other, "the dense operand")
        if x.ndim == 1 and not kind.is_differentiated(x):
            y = _product.multiply(self._storage, op, x, kind)
        else:
            y = _spmm.product(self._storage, op, x, kind, from_left=from_left)
        return y if x is other else like_original(y, other)

    def _times_sparse(self, other: Any, op: Op, *, from_left: bool) -> Any:
        left = from_storage(self._storage, transposed=False)
        left = left.T if op in (Op.TRANSPOSE, Op.CONJUGATE_TRANSPOSE) else left
        left = left.conj(copy=False) if op in (Op.CONJUGATE, Op.CONJUGATE_TRANSPOSE) else left
        if other.ndim == 1:
            return Vector(_matmul(left, self._nearby(other.reshape((1, -1))).T).T)
        other = self._nearby(other)
        return _matmul(other, self) if from_left else _matmul(left, other)

    def __matmul__(self, other: Any) -> Any:
        return self._times(other, Op.TRANSPOSE if self._transposed else Op.NONE)

    def __rmatmul__(self, other: Any) -> Any:
        return self._times(other, self._op(transposed=True), from_left=True)

    def dot(self, other: Any) -> Any:
        return self * other if _scalar_in(other) is not None else self @ other

    # These four make it an operator for scipy.sparse.linalg.
    matvec = matmat = __matmul__

    def rmatvec(self, x: Any) -> Any:
        """The conjugate transpose times x."""
        return self._times(x, self._op(transposed=True, conjugated=True))

    rmatmat = rmatvec

    def _scale(self, factor: Any) -> Self:
        _arithmetic.scale(self._storage, complex(factor))
        return self

    def multiply(self, other: Any) -> Any:
        """Element by element, with a scalar or an array that broadcasts. The result is sparse."""
        factor = _scalar_in(other)
        if factor is not None:
            return self.astype(np.result_type(self.dtype, factor))._scale(factor)
        if getattr(other, "requires_grad", False):
            raise NotImplementedError(
                "a product by elements records no gradient; detach the other factor, or multiply "
                "the values that spargel.torch.matmul takes"
            )
        other = other if is_sparse(other) else as_array(other, "the other factor")[0]
        other = other.reshape((1, -1)) if other.ndim == 1 else other
        if other.ndim > 2:
            raise ValueError(f"the other factor has {other.ndim} dimensions, but may have only 2")
        shape = np.broadcast_shapes(self.shape, tuple(other.shape))
        if tuple(other.shape) == shape == self.shape:
            factors = self._nearby(other) if is_sparse(other) else self._sampled(other)
            return _pair(self, factors, _arithmetic.multiply_elements)
        if shape == self.shape:
            return self._scaled_by(other.toarray() if is_sparse(other) else other)
        rows, cols = (np.arange(size) % own for size, own in zip(shape, self.shape, strict=True))
        return from_storage(self._storage, transposed=self._transposed)[
            np.ix_(rows, cols)
        ].multiply(other)

    def _sampled(self, dense: Any) -> Any:
        """On this matrix's pattern, zeros included: they turn its infinities into NaNs."""
        rows, cols, _ = self._entries()
        kind = as_array(dense, "the other factor")[1]
        points = tuple(kind.from_numpy(index.astype(np.int64), dense) for index in (rows, cols))
        return self._from_entries(rows, cols, kind.to_numpy(dense[points]))

    def _scaled_by(self, factors: Any) -> Self:
        """By a dense row or column."""
        factors, kind = as_array(factors, "the other factor")
        if tuple(factors.shape) == (1, 1):
            result: Self = self.multiply(kind.to_numpy(factors)[0, 0])
            return result
        result = self.astype(np.result_type(self.dtype, kind.dtype(factors)))
        by_rows = (factors.shape[1] == 1) != self._transposed
        _arithmetic.scale_lines(result._storage, factors.reshape(-1), kind, by_rows=by_rows)
        return result

    def __mul__(self, other: Any) -> Any:
        return self.multiply(other)

    def __rmul__(self, other: Any) -> Any:
        """The older classes of SciPy and CuPy mean a matrix product by it."""
        is_older = is_sparse(other) and type(other).__name__.endswith("_matrix")
        return self.__rmatmul__(other) if is_older else self.multiply(other)

    def __imul__(self, other: Any) -> Self:
        factor = _scalar_in(other)
        if factor is None:
            return NotImplemented
        if not np.can_cast(np.result_type(self.dtype, factor), self.dtype, "same_kind"):
            raise TypeError(f"a matrix of {self.dtype} cannot hold its product with {factor!r}")
        return self._scale(factor)

    def __truediv__(self, other: Any) -> Any:
        divisor = _scalar_in(other)
        if divisor is None:
            dense = not is_sparse(other)
            return self.multiply(1 / as_array(other, "the divisor")[0]) if dense else NotImplemented
        precise = np.result_type(divisor, np.float64).type(divisor)
        return self.astype(np.result_type(self.dtype, divisor, 1.0))._scale(1 / precise)

    def __itruediv__(self, other: Any) -> Self:
        divisor = _scalar_in(other)
        return NotImplemented if divisor is None else self.__imul__(1 / divisor)

    def __neg__(self) -> Self:
        if self.dtype.kind == "b":
            raise TypeError("a boolean matrix cannot be negated")
        return self.copy()._scale(-1)

    def _plus(self, other: Any, alpha: int, beta: int) -> Any:
        if is_sparse(other):
            if tuple(other.shape) != self.shape:
                raise ValueError(f"inconsistent shapes: {self.shape} and {tuple(other.shape)}")
            return _pair(self, self._nearby(other), partial(_arithmetic.add, alpha, beta))
        if (number := _scalar_in(other)) is not None:
            if number != 0:
                raise NotImplementedError("adding a scalar other than 0 would fill a sparse array")
            return self.copy() if alpha > 0 else -self
        x, kind = as_array(other, "the dense operand")
        dense = _export.to_dense(self._storage)
        dense = kind.from_numpy(dense.T if self._transposed else dense, x)
        return dense + x if alpha == beta else dense - x if alpha > 0 else x - dense

    def __add__(self, other: Any) -> Any:
        return self._plus(other, 1, 1)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return self._plus(other, 1, -1)

    def __rsub__(self, other: Any) -> Any:
        return self._plus(other, -1, 1)
