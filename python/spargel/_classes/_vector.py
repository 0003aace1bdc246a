"""A one-dimensional sparse array: what an integer index leaves of a matrix."""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

from .._operands._arrays import DType, as_array, is_sparse
from ._numpy import NumPyFunctions


def as_row(given: Any, shape: Any) -> tuple[Any, Any] | None:
    """A constructor's first two arguments for one row, if these describe one dimension."""
    is_flat = shape is not None and np.shape(shape) == (1,)
    row_shape = (1, *shape) if is_flat else shape
    if not isinstance(given, tuple):
        is_list = isinstance(given, list | range) and (not given or np.ndim(given[0]) == 0)
        if not is_list and getattr(given, "ndim", None) != 1:
            return None
        flat = given if is_sparse(given) else as_array(given, "the array")[0]
        return flat.reshape((1, flat.shape[0])), row_shape
    if len(given) == 1 and np.isscalar(given[0]):
        return (1, *given), row_shape
    if len(given) == 2 and hasattr(given[1], "__len__") and len(given[1]) == 1:
        return (given[0], (np.zeros(len(given[1][0]), np.int32), given[1][0])), row_shape
    return (given, row_shape) if is_flat and len(given) == 3 else None


class Vector(NumPyFunctions):
    """Like SciPy's one-dimensional coo_array. It holds a matrix of one row, and defers to that."""

    format = "coo"
    ndim = 1

    def __init__(self, row: Any) -> None:
        self._row = row

    @property
    def shape(self) -> tuple[int]:
        return (self._row.shape[1],)

    @property
    def nnz(self) -> int:
        return int(self._row.nnz)

    size = nnz

    @property
    def dtype(self) -> DType:
        dtype: DType = self._row.dtype
        return dtype

    @property
    def device(self) -> str:
        return str(self._row.device)

    @property
    def data(self) -> NDArray[Any]:
        return np.asarray(self._row.data)

    @data.setter
    def data(self, values: Any) -> None:
        self._row.data = values

    @property
    def indices(self) -> NDArray[Any]:
        return np.asarray(self._row.tocoo().col)

    col = indices

    @property
    def coords(self) -> tuple[NDArray[Any]]:
        return (self.indices,)

    @property
    def T(self) -> "Vector":
        return self

    def __repr__(self) -> str:
        return (
            f"<spargel.Vector of shape {self.shape} with {self.nnz} stored {self.dtype} values, "
            f"on {self.device}>"
        )

    def copy(self) -> "Vector":
        return Vector(self._row.copy())

    def tocoo(self, copy: bool = False) -> "Vector":
        return self.copy() if copy else self

    def astype(self, dtype: Any) -> "Vector":
        return Vector(self._row.astype(dtype))

    def reshape(self, *shape: Any) -> Any:
        """Returns the vector as a matrix of one row or one column."""
        shape = tuple(shape[0]) if len(shape) == 1 and not np.isscalar(shape[0]) else shape
        if shape in ((1, -1), (1, *self.shape)):
            return self._row.T.T  # which shares the values, but is another array
        if shape in ((-1, 1), (*self.shape, 1)):
            return self._row.T
        raise ValueError(f"a sparse vector can only become one row or one column, not {shape}")

    def toarray(self) -> NDArray[Any]:
        return np.asarray(self._row.toarray()[0])

    todense = toarray

    def to_scipy(self) -> Any:
        entries = self._row.to_scipy().tocoo()
        return import_module("scipy.sparse").coo_array((entries.data, (entries.col,)), self.shape)

    def sum(self, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
        normalize_axis_tuple(0 if axis is None else axis, 1)
        return self._row.sum(None, dtype, out)

    def mean(self, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
        normalize_axis_tuple(0 if axis is None else axis, 1)
        return self._row.mean(None, dtype, out)

    def nonzero(self) -> tuple[NDArray[Any]]:
        return (self._row.nonzero()[1],)

    @property
    def real(self) -> "Vector":
        return Vector(self._row.real)

    @property
    def imag(self) -> "Vector":
        return Vector(self._row.imag)

    def conj(self) -> "Vector":
        return Vector(self._row.conj())

    def __getitem__(self, key: Any) -> Any:
        return self._row[(0, *key) if isinstance(key, tuple) else (0, key)]

    def __setitem__(self, key: Any, values: Any) -> None:
        self._row[(0, *key) if isinstance(key, tuple) else (0, key)] = values

    def _through(self, operator: str, other: Any) -> Any:
        """The result is a vector again unless the other operand is a matrix."""
        flat = getattr(other, "ndim", None) == 1 and is_sparse(other)
        result = getattr(self._row, operator)(other.reshape((1, -1)) if flat else other)
        if (
            result is NotImplemented
            or (other.ndim if hasattr(other, "ndim") else np.ndim(other)) > 1
        ):
            return result
        return Vector(result) if is_sparse(result) else result[0]

    def multiply(self, other: Any) -> Any:
        return self._through("multiply", other)

    def __mul__(self, other: Any) -> Any:
        return self.multiply(other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return self._through("__truediv__", other)

    def __imul__(self, other: Any) -> Any:
        return NotImplemented if self._row.__imul__(other) is NotImplemented else self

    def __itruediv__(self, other: Any) -> Any:
        return NotImplemented if self._row.__itruediv__(other) is NotImplemented else self

    def __add__(self, other: Any) -> Any:
        return self._through("__add__", other)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return self._through("__sub__", other)

    def __rsub__(self, other: Any) -> Any:
        return self._through("__rsub__", other)

    def power(self, n: Any) -> "Vector":
        return Vector(self._row.power(n))

    __pow__ = power

    def __neg__(self) -> "Vector":
        return Vector(-self._row)

    def __abs__(self) -> "Vector":
        return Vector(abs(self._row))

    def __bool__(self) -> bool:
        return bool(self._row)

    __hash__ = None  # type: ignore[assignment]

    def __eq__(self, other: object) -> Any:
        return self._through("__eq__", other)

    def __ne__(self, other: object) -> Any:
        return self._through("__ne__", other)

    def __lt__(self, other: Any) -> Any:
        return self._through("__lt__", other)

    def __le__(self, other: Any) -> Any:
        return self._through("__le__", other)

    def __gt__(self, other: Any) -> Any:
        return self._through("__gt__", other)

    def __ge__(self, other: Any) -> Any:
        return self._through("__ge__", other)

    def __matmul__(self, other: Any) -> Any:
        product = self._row @ other
        return product[..., 0, :] if product.ndim > 2 else product[0]

    def dot(self, other: Any) -> Any:
        return self * other if np.isscalar(other) else self @ other

    def __rmatmul__(self, other: Any) -> Any:
        if getattr(other, "ndim", 1) > 2:
            return (other @ self._row.T)[..., 0]
        return self @ (other.T if getattr(other, "ndim", 1) == 2 else other)
