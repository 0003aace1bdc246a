"""The operators of the sparse array classes."""

from functools import partial
from typing import Any, Self

import numpy as np

from .._binding import _c
from .._binding._codes import Op
from .._operands._arrays import (
    NUMPY,
    DType,
    Kind,
    NotAnArrayError,
    as_array,
    is_sparse,
    like_original,
)
from .._operations import _arithmetic, _constructors, _maps, _products, _spmv, _structure
from .._stored import _build
from .._stored._storage import Storage
from ._elements import Elements, pair, scalar_in
from ._elementwise import binary_operator
from ._vector import Vector
from ._view import View, from_storage

# By whether the stored matrix is transposed, and whether it is conjugated.
_OPS: dict[tuple[bool, bool], Op] = {
    (False, False): _c.OP_NONE,
    (False, True): _c.OP_CONJUGATE,
    (True, False): _c.OP_TRANSPOSE,
    (True, True): _c.OP_CONJUGATE_TRANSPOSE,
}


def _matmul(A: View, B: View) -> Any:
    if A.shape[1] != B.shape[0]:
        raise ValueError(f"dimension mismatch: cannot multiply {A.shape} by {B.shape}")
    if A.format == "csc":
        return pair(A, B, lambda left, right, dtype: _arithmetic.matmul(right, left, dtype))
    return pair(A, B, _arithmetic.matmul)


def _may_be_dense(line: Any, full: Any) -> bool:
    """Whether the line's zeros cost no more than the matrix does, and meet no NaN or infinity."""
    is_short = max(line.shape) <= full.nnz and full.format in ("csr", "csc")
    return bool(is_short and full._storage.largest() < 2**64)


def _sampled(line: Any, full: Any) -> Any:
    """Broadcasts a row, a column or an element, but only to the places where `full` has entries."""
    rows, cols = full._converted("coo").indices()
    height, width = line.shape
    values = line._as_family(False)[rows * (height > 1), cols * (width > 1)]
    kept = values != 0
    parts = _build.Parts("coo", values[kept], (rows[kept], cols[kept]), full.shape)
    return from_storage(_build.from_parts(parts, full._storage.device))


def _outer_product(column: Any, row: Any) -> Any:
    dtype = np.result_type(column.dtype, row.dtype)
    made = _constructors.kron(column._rows_or_coo(dtype), row._rows_or_coo(dtype), "coo", dtype)
    is_tall = _structure.is_hypersparse(made.shape[0], made.entries)
    return from_storage(_structure.drop_zeros(made, "coo" if is_tall else "csr"))


def _multiply_sparse(A: Any, B: Any, shape: tuple[int, ...]) -> Any:
    """The product by elements, at the cost of the entries even if an operand broadcasts."""
    if A.shape == B.shape:
        return pair(A, B, _arithmetic.multiply_elements)
    if shape not in (A.shape, B.shape):
        return _outer_product(A, B) if A.shape[1] == 1 else _outer_product(B, A)
    full, line = (A, B) if A.shape == shape else (B, A)
    if _may_be_dense(line, full):
        return full._without_zeros(full._with_dense("multiply", line._dense(), NUMPY))
    return pair(full, _sampled(line, full), _arithmetic.multiply_elements)


def _is_older(x: Any) -> bool:
    """Whether x is of a sparse matrix class, for which * is the matrix product."""
    return type(x).__name__.endswith("_matrix") and is_sparse(x)


def _product_type(dtype: DType, multiplier: Any) -> DType:
    """Returns NumPy's type for the product. Like NumPy, it refuses an integer that does not fit."""
    found: DType = np.result_type(dtype, multiplier)
    if found.kind in "iu" and isinstance(multiplier, int):
        found.type(multiplier)
    return found


def _as_operand(other: Any, name: str) -> tuple[Any, Kind]:
    """Returns a dense or sparse operand with two dimensions, and its kind if it is dense."""
    if getattr(other, "requires_grad", False):
        raise NotImplementedError(
            f"arithmetic by elements records no gradient; detach {name}, or work on the values "
            "that spargel.torch.matmul takes"
        )
    other, kind = (other, NUMPY) if is_sparse(other) else as_array(other, name)
    if other.ndim > 2:
        raise ValueError(f"{name} has {other.ndim} dimensions, but may have only 2")
    return other.reshape((1, -1)) if other.ndim == 1 else other, kind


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
        if x is other:
            return y
        is_matrix = self._is_matrix and isinstance(other, np.matrix)
        return y.view(np.matrix) if is_matrix else like_original(y, other)

    def _times_sparse(self, other: Any, op: Op, *, from_left: bool) -> Any:
        left = self._new(self._storage)
        left = left.T if op in (_c.OP_TRANSPOSE, _c.OP_CONJUGATE_TRANSPOSE) else left
        left = left.conj(copy=False) if op in (_c.OP_CONJUGATE, _c.OP_CONJUGATE_TRANSPOSE) else left
        if other.ndim == 1:
            return Vector(_matmul(left, self._nearby(other.reshape((1, -1))).T).T)
        if from_left:
            return self._from_left(_matmul(self._nearby(other), self), other)
        return _matmul(left, self._nearby(other))

    def __matmul__(self, other: Any) -> Any:
        try:  # as binary_operator does, without the cost of its call
            return self._times(other, _c.OP_TRANSPOSE if self._transposed else _c.OP_NONE)
        except NotAnArrayError:
            return NotImplemented

    @binary_operator
    def __rmatmul__(self, other: Any) -> Any:
        return self._times(other, self._op(transposed=True), from_left=True)

    def dot(self, other: Any) -> Any:
        return self * other if scalar_in(other) is not None else self @ other

    # These four make it an operator for scipy.sparse.linalg.
    def matvec(self, x: Any) -> Any:
        return self @ x

    matmat = matvec

    def rmatvec(self, x: Any) -> Any:
        """The conjugate transpose times x."""
        return self._times(x, self._op(transposed=True, conjugated=True))

    rmatmat = rmatvec

    def multiply(self, other: Any) -> Any:
        """Multiplies each element by a scalar or an array that broadcasts. The result is sparse."""
        multiplier = scalar_in(other)
        if multiplier is not None:
            return self._map("multiply", multiplier)
        other, kind = _as_operand(other, "the other operand")
        shape = self._common_shape(other)
        if is_sparse(other):
            product = _multiply_sparse(self, self._nearby(other), shape)
            return product._as_family(self._is_matrix)
        if shape != self.shape:
            return self._broadcast(shape).multiply(other)
        product = self._with_dense("multiply", other, kind)
        is_whole = tuple(other.shape) == shape
        return self._without_zeros(product) if is_whole else self._over(product)

    def _common_shape(self, other: Any) -> tuple[int, ...]:
        own, its = self.shape, tuple(other.shape)
        if any(a != b and a != 1 and b != 1 for a, b in zip(own, its, strict=True)):
            raise ValueError(f"inconsistent shapes: {own} and {its} do not broadcast")
        return tuple(b if a == 1 else a for a, b in zip(own, its, strict=True))

    def _with_dense(self, name: str, x: Any, kind: Kind) -> Storage:
        return _maps.with_dense(name, self._storage, x.T if self._transposed else x, kind)

    @binary_operator
    def __mul__(self, other: Any) -> Any:
        return self.multiply(other)

    @binary_operator
    def __rmul__(self, other: Any) -> Any:
        """For the older matrix classes of SciPy and CuPy, * is the matrix product."""
        if _is_older(other):
            return self.__rmatmul__(other)
        return self._from_left(self.multiply(other), other)

    def _from_left(self, result: Any, left: Any) -> Any:
        """The result with another library's operand on the left: an array, if either is one."""
        if not is_sparse(left) or not isinstance(result, View):
            return result
        return result._as_family(self._is_matrix and _is_older(left))

    def __imul__(self, other: Any) -> Self:
        multiplier = scalar_in(other)
        if multiplier is None:
            return NotImplemented
        dtype = _product_type(self.dtype, multiplier)
        if not np.can_cast(dtype, self.dtype, "same_kind"):
            raise TypeError(f"a matrix of {self.dtype} cannot hold its product with {multiplier!r}")
        _arithmetic.scale(self._storage, _arithmetic.rounded(multiplier, dtype))
        return self

    @binary_operator
    def __truediv__(self, other: Any) -> Any:
        """Divides the stored values by a scalar or a dense array; other elements stay zero.

        As in SciPy, the quotient of two sparse arrays is dense, since 0 / 0 is NaN.
        """
        divisor = scalar_in(other)
        if divisor is not None:
            return self._map("divide", divisor)
        if is_sparse(other):
            self._check_shape(other)
            with np.errstate(divide="ignore", invalid="ignore"):
                quotient = self._dense() / self._nearby(other)._dense()
            return self._dense_result(quotient, quotient)
        divisors, kind = _as_operand(other, "the divisor")
        shape = self._common_shape(divisors)
        if shape != self.shape:
            return self._broadcast(shape) / divisors
        return self._over(self._with_dense("divide", divisors, kind))

    def __itruediv__(self, other: Any) -> Self:
        divisor = scalar_in(other)
        if divisor is None:
            return NotImplemented
        dtype = np.result_type(self.dtype, divisor, 1.0)
        if not np.can_cast(dtype, self.dtype, "same_kind"):
            raise TypeError(f"a matrix of {self.dtype} cannot hold its quotient by {divisor!r}")
        _arithmetic.divide(self._storage, _arithmetic.rounded(divisor, dtype))
        return self

    def _plus(self, other: Any, alpha: int, beta: int) -> Any:
        if is_sparse(other):
            self._check_shape(other)
            return pair(self, self._nearby(other), partial(_arithmetic.add, alpha, beta))
        if (number := scalar_in(other)) is not None:
            if number != 0:
                raise NotImplementedError("adding a scalar other than 0 would fill a sparse array")
            return self.copy() if alpha > 0 else -self
        x, kind = as_array(other, "the dense operand")
        dense = self._dense_like(x, kind)
        result = dense + x if alpha == beta else dense - x if alpha > 0 else x - dense
        return self._dense_result(result, other)

    @binary_operator
    def __add__(self, other: Any) -> Any:
        return self._plus(other, 1, 1)

    __radd__ = __add__

    @binary_operator
    def __sub__(self, other: Any) -> Any:
        return self._plus(other, 1, -1)

    @binary_operator
    def __rsub__(self, other: Any) -> Any:
        return self._plus(other, -1, 1)
