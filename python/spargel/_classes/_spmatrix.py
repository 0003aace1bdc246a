"""SciPy's older classes, for which * is the matrix product and every result has two dimensions."""

import operator
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._operands._arrays import is_sparse
from .._stored._build import Shape
from ._elements import scalar_in
from ._elementwise import binary_operator
from ._matrix import Bsr, Coo, Csc, Csr, Sparse
from ._reductions import single_axis
from ._vector import Vector


def _upright(result: Any, axis: Any) -> Any:
    """Makes a row or a column of what an array's reduction gives along one axis."""
    if np.ndim(result) == 0:
        return result
    shape = (-1, 1) if np.ravel(axis)[0] % 2 else (1, -1)
    if isinstance(result, Vector):
        return result.reshape(shape)._as_family(True).tocoo()
    result = result.reshape(shape)
    return result.view(np.matrix) if isinstance(result, np.ndarray) else result


def _into(out: NDArray[Any], result: Any) -> NDArray[Any]:
    if out.shape != (shape := np.shape(result) or (1, 1)):
        raise ValueError(f"the output parameter has the wrong dimensions: {out.shape}, not {shape}")
    out[...] = result
    return out


def _extreme(name: str) -> Callable[..., Any]:
    def method(self: Sparse, axis: Any = None, out: Any = None, **options: Any) -> Any:
        return _upright(getattr(Sparse, name)(self, axis, out, **options), axis)

    method.__name__, method.__doc__ = name, f"Like an array's `{name}`, in two dimensions."
    return method


def _total(name: str) -> Callable[..., Any]:
    def method(
        self: Sparse, axis: Any = None, dtype: Any = None, out: Any = None, **options: Any
    ) -> Any:
        if out is not None and dtype is None:
            dtype = np.result_type(getattr(np.ones(1, self.dtype), name)(), out.dtype)
        result = _upright(getattr(Sparse, name)(self, axis, dtype, **options), axis)
        return result if out is None else _into(out, result)

    method.__name__, method.__doc__ = name, f"Like an array's `{name}`, but gives numpy.matrix."
    return method


class spmatrix(Sparse):
    """A sparse matrix on a device. The base of the four formats."""

    _is_matrix = True

    @binary_operator
    def __mul__(self, other: Any) -> Any:
        return self.__matmul__(other) if scalar_in(other) is None else self.multiply(other)

    @binary_operator
    def __rmul__(self, other: Any) -> Any:
        """Another library's sparse operand on the left decides what * means."""
        if scalar_in(other) is not None or is_sparse(other):
            return Sparse.__rmul__(self, other)
        return self.__rmatmul__(other)

    def __pow__(self, n: Any) -> Any:
        rows, cols = self.shape
        if rows != cols:
            raise TypeError(f"only a square matrix has powers, but the shape is {self.shape}")
        if np.ndim(n) or np.iscomplexobj(n) or not (n >= 0 and n % 1 == 0):
            raise ValueError(f"the exponent is {n}, but must be a whole number; see power()")
        if n == 0:
            entries = (np.ones(rows, self.dtype), (np.arange(rows), np.arange(rows)))
            return csr_matrix(entries, self.shape, device=self.device).asformat(self.format)
        if n == 1:
            return self.copy()
        half = self if n < 4 else self ** (n // 2)
        return half @ half @ self if n % 2 else half @ half

    def todense(self, order: Any = None, out: NDArray[Any] | None = None) -> NDArray[Any]:
        return self.toarray(order, out).view(np.matrix)

    sum, mean = _total("sum"), _total("mean")
    min, nanmin, argmin = _extreme("min"), _extreme("nanmin"), _extreme("argmin")
    max, nanmax, argmax = _extreme("max"), _extreme("nanmax"), _extreme("argmax")

    # ---- What the array classes lack ----

    def get_shape(self) -> Shape:
        rows, cols = self._storage.shape
        return (cols, rows) if self._transposed else (rows, cols)

    def set_shape(self, shape: Shape) -> None:
        """Reshapes the matrix in place."""
        reshaped = self.reshape(shape).asformat(self.format)
        self._storage, self._transposed = reshaped._storage, reshaped._transposed

    shape = property(get_shape, set_shape)

    def asfptype(self) -> Self:
        """This matrix if it is of a floating type, and otherwise a copy in one that holds it."""
        return self.astype(np.promote_types(self.dtype, np.float32), copy=False)

    def getformat(self) -> str:
        return self.format

    def getmaxprint(self) -> int:
        return self.maxprint

    def getnnz(self, axis: int | None = None) -> Any:
        """The number of stored values: in all, in each column (0) or in each row (1)."""
        axis = single_axis(axis)
        return self.nnz if axis is None else self._stored_counts(axis)

    def getH(self) -> Any:
        """The conjugate transpose, as a copy."""
        return self.conjugate().transpose()

    def getrow(self, i: int) -> Any:
        return self[[operator.index(i)]].tocsr()

    def getcol(self, j: int) -> Any:
        return self[:, [operator.index(j)]].asformat("csc" if self.format == "csc" else "csr")


class csr_matrix(Csr, spmatrix):
    """Compressed sparse rows."""


class csc_matrix(Csc, spmatrix):
    """Compressed sparse columns."""


class bsr_matrix(Bsr, spmatrix):
    """Compressed sparse rows of square blocks. Oblong ones are cut into equal squares."""


class coo_matrix(Coo, spmatrix):
    """Coordinates and values, in any order. Repeated entries count as their sum."""
