"""Linear maps that are known only by their products, with SciPy's interface.

An operator passes arrays through as they come, so its functions may be written for NumPy, CuPy or
PyTorch.
"""

import numbers
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._operands._arrays import as_array, dtype_from, is_sparse
from .._stored._build import checked_shape

Product = Callable[[Any], Any]


def _dense(x: Any, name: str) -> Any:
    return np.asarray(x) if isinstance(x, np.matrix) else as_array(x, name)[0]


def _is_scalar(x: Any) -> bool:
    return isinstance(x, numbers.Number | np.bool_)


def _by_columns(product: Product, X: Any, rows: int) -> Any:
    X, kind = as_array(X.toarray() if is_sparse(X) else X, "X")
    if X.shape[1] == 0:
        return kind.empty((rows, 0), kind.dtype(X), X)
    columns = [product(X[:, j]) for j in range(X.shape[1])]
    first, kind = as_array(columns[0], "the product")
    Y = kind.empty((rows, len(columns)), np.result_type(*map(kind.dtype, columns)), first)
    for j, column in enumerate(columns):
        Y[:, j] = column
    return Y


def _times_vector(product: Product, x: Any, rows: int, cols: int) -> Any:
    x = _dense(x, "x")
    if tuple(x.shape) not in ((cols,), (cols, 1)):
        raise ValueError(f"dimension mismatch: x has shape {tuple(x.shape)}, not ({cols},)")
    y = _dense(product(x), "the product")
    if np.prod(y.shape) != rows:
        raise ValueError(f"the operator gave shape {tuple(y.shape)}, but must give ({rows},)")
    return y.reshape(rows, *x.shape[1:])


def _times_matrix(product: Product, X: Any, cols: int) -> Any:
    X = X if is_sparse(X) else _dense(X, "X")
    if X.ndim != 2 or X.shape[0] != cols:
        raise ValueError(f"dimension mismatch: X has shape {tuple(X.shape)}, not ({cols}, k)")
    return product(X)


class LinearOperator:
    """A linear map, as scipy.sparse.linalg.LinearOperator. Every iterative solver takes one.

    LinearOperator(shape, matvec, rmatvec=None, matmat=None, dtype=None, rmatmat=None) makes one
    from functions. Without a `dtype`, it finds one by calling `matvec` on NumPy zeros.

    A subclass defines `_matvec` or `_matmat`; and, for the adjoint, `_rmatvec`, `_rmatmat` or
    `_adjoint`. Operators can be added, multiplied, scaled, transposed and raised to powers.
    """

    dtype: Any
    shape: tuple[int, int]
    ndim = 2
    __array_ufunc__ = None  # so that NumPy leaves x @ A to __rmatmul__

    def __new__(cls, *args: Any, **keywords: Any) -> Any:
        return super().__new__(_FromFunctions if cls is LinearOperator else cls)

    if TYPE_CHECKING:  # A call of the class takes the arguments of _FromFunctions instead.

        def __init__(self, *args: Any, **keywords: Any) -> None: ...

    else:

        def __init__(self, dtype: Any, shape: Any) -> None:
            self.dtype = None if dtype is None else dtype_from(dtype)
            self.shape = checked_shape(shape)

    def __repr__(self) -> str:
        return f"<{self.shape[0]}x{self.shape[1]} LinearOperator with dtype={self.dtype}>"

    # ---- What a subclass may define ----

    def _defines(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(LinearOperator, name)

    def _matvec(self, x: Any) -> Any:
        if not self._defines("_matmat"):
            raise NotImplementedError("a LinearOperator must define _matvec or _matmat")
        return self.matmat(x.reshape(-1, 1))

    def _matmat(self, X: Any) -> Any:
        return _by_columns(self.matvec, X, self.shape[0])

    def _rmatvec(self, x: Any) -> Any:
        if self._defines("_adjoint"):
            return self.H.matvec(x)
        if not self._defines("_rmatmat"):
            raise NotImplementedError("rmatvec is not defined")
        return self.rmatmat(x.reshape(-1, 1))

    def _rmatmat(self, X: Any) -> Any:
        if self._defines("_adjoint"):
            return self.H.matmat(X)
        return _by_columns(self.rmatvec, X, self.shape[1])

    def _adjoint(self) -> "LinearOperator":
        return _combined(self.shape[::-1], self.dtype, self._adjoint_times, self._times)

    def _transpose(self) -> "LinearOperator":
        return _combined(
            self.shape[::-1],
            self.dtype,
            lambda x: self._adjoint_times(x.conj()).conj(),
            lambda x: self._times(x.conj()).conj(),
        )

    # ---- Products ----

    def matvec(self, x: Any) -> Any:
        """A x, for a vector or one column."""
        return _times_vector(self._matvec, x, *self.shape)

    def rmatvec(self, x: Any) -> Any:
        """A^H x, for a vector or one column."""
        return _times_vector(self._rmatvec, x, *self.shape[::-1])

    def matmat(self, X: Any) -> Any:
        """A X"""
        return _times_matrix(self._matmat, X, self.shape[1])

    def rmatmat(self, X: Any) -> Any:
        """A^H X"""
        return _times_matrix(self._rmatmat, X, self.shape[0])

    def _times(self, x: Any) -> Any:
        return self.matvec(x) if _is_vector(x) else self.matmat(x)

    def _adjoint_times(self, x: Any) -> Any:
        return self.rmatvec(x) if _is_vector(x) else self.rmatmat(x)

    def dot(self, x: Any) -> Any:
        """The product with an array; or, with another operator or a scalar, a new operator."""
        if _is_scalar(x):
            return _combined(
                self.shape,
                _common_type(self.dtype, x),
                lambda v: x * self._times(v),
                lambda v: x.conjugate() * self._adjoint_times(v),
            )
        if hasattr(x, "matvec") and not is_sparse(x):
            return _product(self, aslinearoperator(x))
        return self._times(x if is_sparse(x) else _dense(x, "x"))

    def __call__(self, x: Any) -> Any:
        return self @ x

    def __mul__(self, x: Any) -> Any:
        return self.dot(x)

    def __rmul__(self, x: Any) -> Any:
        if _is_scalar(x):
            return self.dot(x)
        x = x if is_sparse(x) else _dense(x, "x")
        return self.T.dot(x) if x.ndim == 1 else self.T.dot(x.T).T

    def __matmul__(self, x: Any) -> Any:
        return self * _not_scalar(x)

    def __rmatmul__(self, x: Any) -> Any:
        return self.__rmul__(_not_scalar(x))

    # ---- New operators ----

    def adjoint(self) -> "LinearOperator":
        return self._adjoint()

    def transpose(self) -> "LinearOperator":
        return self._transpose()

    H = property(adjoint)
    T = property(transpose)

    def __add__(self, other: Any) -> "LinearOperator":
        if not hasattr(other, "matvec"):
            return NotImplemented
        B = aslinearoperator(other)
        if B.shape != self.shape:
            raise ValueError(f"cannot add operators of shapes {self.shape} and {B.shape}")
        return _combined(
            self.shape,
            _common_type(self.dtype, B.dtype),
            lambda x: self._times(x) + B._times(x),
            lambda x: self._adjoint_times(x) + B._adjoint_times(x),
        )

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> "LinearOperator":
        return self.__add__(-other)

    def __truediv__(self, divisor: Any) -> Any:
        return self * (1 / divisor) if _is_scalar(divisor) else NotImplemented

    def __pow__(self, n: Any) -> "LinearOperator":
        if self.shape[0] != self.shape[1] or not isinstance(n, numbers.Integral) or n < 0:
            raise ValueError("only a square operator has powers, and only of 0, 1, 2, ...")

        def repeated(product: Product, x: Any) -> Any:
            x = x * 1  # a copy, also for a power of 0
            for _ in range(n):
                x = product(x)
            return x

        products = (partial(repeated, self._times), partial(repeated, self._adjoint_times))
        return _combined(self.shape, self.dtype, *products)


class _FromFunctions(LinearOperator):
    def __init__(
        self,
        shape: Any,
        matvec: Product | None,
        rmatvec: Product | None = None,
        matmat: Product | None = None,
        dtype: Any = None,
        rmatmat: Product | None = None,
    ) -> None:
        super().__init__(dtype, shape)
        if matvec is None and matmat is None:
            raise TypeError("a LinearOperator needs matvec or matmat")
        self._forward = (matvec, matmat)
        self._backward = (rmatvec, rmatmat)
        if dtype is None:
            y, kind = as_array(self.matvec(np.zeros(self.shape[1], np.int8)), "the product")
            self.dtype = kind.dtype(y)

    def _matvec(self, x: Any) -> Any:
        return _call_on_vector(*self._forward, x)

    def _rmatvec(self, x: Any) -> Any:
        return _call_on_vector(*self._backward, x)

    def _matmat(self, X: Any) -> Any:
        return self._forward[1](X) if self._forward[1] else super()._matmat(X)

    def _rmatmat(self, X: Any) -> Any:
        return self._backward[1](X) if self._backward[1] else super()._rmatmat(X)


class MatrixOperator(LinearOperator):
    """The products with a sparse or dense matrix, which is not copied."""

    def __init__(self, A: Any, dtype: Any) -> None:
        super().__init__(dtype, tuple(A.shape))
        self.A = A

    def _matmat(self, X: Any) -> Any:
        return self.A @ X

    def _rmatmat(self, X: Any) -> Any:
        return (self.A.T @ X.conj()).conj()

    def _matvec(self, x: Any) -> Any:
        return self._matmat(x)

    def _rmatvec(self, x: Any) -> Any:
        return self._rmatmat(x)


def _call_on_vector(for_vector: Product | None, for_matrix: Product | None, x: Any) -> Any:
    if for_vector:
        return for_vector(x)
    if for_matrix:
        return for_matrix(x.reshape(-1, 1))
    raise NotImplementedError("rmatvec is not defined")


def _is_vector(x: Any) -> bool:
    return not is_sparse(x) and tuple(x.shape[1:]) in ((), (1,))


def _not_scalar(x: Any) -> Any:
    if _is_scalar(x):
        raise ValueError("Scalar operands are not allowed, use '*' instead")
    return x


def _common_type(*types: Any) -> Any:
    """An operator without a type takes that of its operand, as the narrowest type does."""
    return np.result_type(*(np.int8 if one is None else one for one in types))


def _combined(shape: Any, dtype: Any, forward: Product, adjoint: Product) -> LinearOperator:
    """An operator whose two functions take vectors and matrices alike."""
    return _FromFunctions(shape, forward, adjoint, forward, _common_type(dtype), adjoint)


def _product(A: LinearOperator, B: LinearOperator) -> LinearOperator:
    if A.shape[1] != B.shape[0]:
        raise ValueError(f"cannot multiply operators of shapes {A.shape} and {B.shape}")
    return _combined(
        (A.shape[0], B.shape[1]),
        _common_type(A.dtype, B.dtype),
        lambda x: A._times(B._times(x)),
        lambda x: B._adjoint_times(A._adjoint_times(x)),
    )


def aslinearoperator(A: Any) -> LinearOperator:
    """Returns a matrix, or anything with `shape` and `matvec`, as a LinearOperator."""
    if isinstance(A, LinearOperator):
        return A
    if is_sparse(A):
        return MatrixOperator(A.reshape((1, -1)) if A.ndim == 1 else A, A.dtype)
    if hasattr(A, "shape") and hasattr(A, "matvec"):
        names = ("rmatvec", "matmat", "dtype", "rmatmat")
        return _FromFunctions(A.shape, A.matvec, *(getattr(A, name, None) for name in names))
    if not hasattr(A, "shape"):
        raise TypeError(f"{type(A).__name__} is neither a matrix nor an operator")
    array = _dense(A, "A")
    if array.ndim > 2:
        raise ValueError(f"A has shape {tuple(array.shape)}, but must be a matrix")
    return MatrixOperator(array if array.ndim == 2 else array.reshape(1, -1), array.dtype)


def unwrapped(A: Any) -> Any:
    """The sparse matrix behind an operator, which the library multiplies with no call back."""
    return A.A if isinstance(A, MatrixOperator) and is_sparse(A.A) else A
