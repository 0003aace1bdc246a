"""The operators of the sparse array classes."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._binding import _c
from .._binding._codes import Op
from .._operands import _dtypes
from .._operands._arrays import NUMPY, DType, as_array, is_sparse, like_original
from .._operations import _arithmetic, _products, _spmv
from .._stored import _build, _export
from .._stored._storage import Storage
from ._elements import Elements
from ._vector import Vector
from ._view import View

# By whether the stored matrix is transposed, and whether it is conjugated.
_OPS: dict[tuple[bool, bool], Op] = {
    (False, False): _c.OP_NONE,
    (False, True): _c.OP_CONJUGATE,
    (True, False): _c.OP_TRANSPOSE,
    (True, True): _c.OP_CONJUGATE_TRANSPOSE,
}


def _scalar_in(x: Any) -> Any:
    """Returns x as a Python or NumPy number, or None if it is not a scalar."""
    if isinstance(x, int | float | complex | np.number | np.bool_):
        return x
    if getattr(x, "ndim", None) != 0 or getattr(x, "requires_grad", False):
        return None
    array, kind = as_array(x, "the scalar")
    return kind.to_numpy(array)[()]


def _pair(A: View, B: View, operation: Callable[[Storage, Storage, DType], Storage]) -> Any:
    """Applies an operation on CSR matrices. For CSC, it works on the transposes."""
    dtype, flip = np.result_type(A.dtype, B.dtype), A.format == "csc"
    left, right = A._operand(dtype, transposed=flip), B._operand(dtype, transposed=flip)
    return A._new(operation(left, right, dtype), transposed=flip)


def _matmul(A: View, B: View) -> Any:
    if A.shape[1] != B.shape[0]:
        raise ValueError(f"dimension mismatch: cannot multiply {A.shape} by {B.shape}")
    if A.format == "csc":
        return _pair(A, B, lambda left, right, dtype: _arithmetic.matmul(right, left, dtype))
    return _pair(A, B, _arithmetic.matmul)


def _product_type(dtype: DType, multiplier: Any) -> DType:
    """Returns NumPy's type for the product. Like NumPy, it refuses an integer that does not fit."""
    found: DType = np.result_type(dtype, multiplier)
    if found.kind in "iu" and isinstance(multiplier, int):
        found.type(multiplier)
    return found


def _as_divisor(number: Any, dtype: DType) -> NDArray[Any]:
    """Rounds it to the quotient's type as NumPy does, unless it would become zero or infinite."""
    precise = np.full((1, 1), number, np.promote_types(dtype, np.float64))
    with np.errstate(over="ignore", under="ignore"):
        rounded = precise.astype(dtype)
    return rounded if rounded.all() and np.isfinite(rounded).all() else precise


def _as_operand(other: Any, name: str) -> Any:
    if getattr(other, "requires_grad", False):
        raise NotImplementedError(
            f"arithmetic by elements records no gradient; detach {name}, or work on the values "
            "that spargel.torch.matmul takes"
        )
    other = other if is_sparse(other) else as_array(other, name)[0]
    if other.ndim > 2:
        raise ValueError(f"{name} has {other.ndim} dimensions, but may have only 2")
    return other.reshape((1, -1)) if other.ndim == 1 else other


class Algebra(Elements):
    def _op(self, *, transposed: bool, conjugated: bool = False) -> Op:
        return _OPS[transposed != self._transposed, conjugated]

    def _times(self, other: Any, op: Op, *, from_left: bool = False) -> Any:
        if is_sparse(other):
            return self._times_sparse(other, op, from_left=from_left)
        x, kind = as_array(other, "the dense operand")
        if x.ndim == 1 and not kind.is_differentiated(x):
            y = _spmv.multiply(self._storage, op, x, kind)
        else:
            y = _products.multiply(self._storage, op, x, kind, from_left=from_left)
        return y if x is other else like_original(y, other)

    def _times_sparse(self, other: Any, op: Op, *, from_left: bool) -> Any:
        left = self._new(self._storage)
        left = left.T if op in (_c.OP_TRANSPOSE, _c.OP_CONJUGATE_TRANSPOSE) else left
        left = left.conj(copy=False) if op in (_c.OP_CONJUGATE, _c.OP_CONJUGATE_TRANSPOSE) else left
        if other.ndim == 1:
            return Vector(_matmul(left, self._nearby(other.reshape((1, -1))).T).T)
        other = self._nearby(other)
        return _matmul(other, self) if from_left else _matmul(left, other)

    def __matmul__(self, other: Any) -> Any:
        return self._times(other, _c.OP_TRANSPOSE if self._transposed else _c.OP_NONE)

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

    def _scale(self, multiplier: Any) -> Self:
        _arithmetic.scale(self._storage, complex(multiplier))
        return self

    def multiply(self, other: Any) -> Any:
        """Multiplies each element by a scalar or an array that broadcasts. The result is sparse."""
        multiplier = _scalar_in(other)
        if multiplier is not None:
            return self.astype(_product_type(self.dtype, multiplier))._scale(multiplier)
        other = _as_operand(other, "the other operand")
        shape = np.broadcast_shapes(self.shape, tuple(other.shape))
        if tuple(other.shape) == shape == self.shape:
            operand = self._nearby(other) if is_sparse(other) else self._sampled(other)
            return _pair(self, operand, _arithmetic.multiply_elements)
        if shape == self.shape:
            return self._scaled_by(other.toarray() if is_sparse(other) else other)
        return self._broadcast(shape).multiply(other)

    def _broadcast(self, shape: tuple[int, ...]) -> Any:
        rows, cols = (np.arange(size) % own for size, own in zip(shape, self.shape, strict=True))
        return self._new(self._storage, transposed=self._transposed)[np.ix_(rows, cols)]

    def _sampled(self, dense: Any) -> Any:
        """Takes a dense matrix at this one's entries. Its zeros stay, since 0 * inf is NaN."""
        rows, cols, _ = self._entries()
        kind = as_array(dense, "the other operand")[1]
        points = tuple(kind.from_numpy(index.astype(np.int64), dense) for index in (rows, cols))
        return self._from_entries(rows, cols, kind.to_numpy(dense[points]))

    def _scaled_by(self, multipliers: Any) -> Self:
        """Returns this matrix times a dense row or column, element by element."""
        multipliers, kind = as_array(multipliers, "the other operand")
        if tuple(multipliers.shape) == (1, 1):
            result: Self = self.multiply(kind.to_numpy(multipliers)[0, 0])
            return result
        result = self.astype(np.result_type(self.dtype, kind.dtype(multipliers)))
        by_rows = (multipliers.shape[1] == 1) != self._transposed
        _arithmetic.scale_lines(result._storage, multipliers.reshape(-1), kind, by_rows=by_rows)
        return result

    def __mul__(self, other: Any) -> Any:
        return self.multiply(other)

    def __rmul__(self, other: Any) -> Any:
        """For the older matrix classes of SciPy and CuPy, * is the matrix product."""
        is_older = is_sparse(other) and type(other).__name__.endswith("_matrix")
        return self.__rmatmul__(other) if is_older else self.multiply(other)

    def __imul__(self, other: Any) -> Self:
        multiplier = _scalar_in(other)
        if multiplier is None:
            return NotImplemented
        if not np.can_cast(_product_type(self.dtype, multiplier), self.dtype, "same_kind"):
            raise TypeError(f"a matrix of {self.dtype} cannot hold its product with {multiplier!r}")
        return self._scale(multiplier)

    def __truediv__(self, other: Any) -> Any:
        """Divides the values that are stored. Other elements stay zero, whatever the divisor."""
        if is_sparse(other):
            return NotImplemented
        divisor = _scalar_in(other)
        if divisor is not None:
            return self.astype(np.result_type(self.dtype, divisor, 1.0)).__itruediv__(divisor)
        divisors, kind = as_array(_as_operand(other, "the divisor"), "the divisor")
        shape = np.broadcast_shapes(self.shape, tuple(divisors.shape))
        if shape != self.shape:
            return self._broadcast(shape) / divisors
        dtype = _dtypes.checked(np.result_type(self.dtype, kind.dtype(divisors), 1.0))
        result = _build.cast(self._storage, dtype)  # which sums repeated entries
        _arithmetic.divide(result, divisors.T if self._transposed else divisors, kind)
        return self._over(result)

    def __itruediv__(self, other: Any) -> Self:
        divisor = _scalar_in(other)
        if divisor is None:
            return NotImplemented
        dtype = np.result_type(self.dtype, divisor, 1.0)
        if not np.can_cast(dtype, self.dtype, "same_kind"):
            raise TypeError(f"a matrix of {self.dtype} cannot hold its quotient by {divisor!r}")
        _arithmetic.divide(self._storage, _as_divisor(divisor, dtype), NUMPY)
        return self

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
        result = dense + x if alpha == beta else dense - x if alpha > 0 else x - dense
        return like_original(result, other)

    def __add__(self, other: Any) -> Any:
        return self._plus(other, 1, 1)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return self._plus(other, 1, -1)

    def __rsub__(self, other: Any) -> Any:
        return self._plus(other, -1, 1)
