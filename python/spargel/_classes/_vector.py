"""A one-dimensional sparse array: what an integer index leaves of a matrix."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

from .._operands._arrays import DType, as_array, is_sparse
from ._elementwise import Elementwise, binary_operator
from ._entries import listing, summary
from ._view import left_to_scipy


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


def _reduction(name: str) -> Callable[..., Any]:
    def method(self: "Vector", axis: Any = None, *arguments: Any, **options: Any) -> Any:
        normalize_axis_tuple(0 if axis is None else axis, 1)
        return getattr(self._row, name)(None, *arguments, **options)

    method.__name__, method.__doc__ = name, f"Like a matrix's `{name}`, over all the elements."
    return method


def _in_place(name: str) -> Callable[["Vector"], None]:
    def method(self: "Vector") -> None:
        getattr(self._row, name)()

    method.__name__, method.__doc__ = name, f"Like a matrix's `{name}`."
    return method


def _operator(name: str) -> Callable[[Any, Any], Any]:
    return binary_operator(lambda self, other: self._through(getattr(self._row, name), other))


class Vector(Elementwise):
    """Like SciPy's one-dimensional arrays. It holds a matrix of one row, and defers to that."""

    format = "coo"
    ndim = 1
    maxprint = 50

    def __init__(self, row: Any, format: str = "coo") -> None:
        self._row, self.format = row._as_family(False), format

    def _like(self, row: Any) -> "Vector":
        return Vector(row, self.format)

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
        row = self._row
        if row.format != "csc":
            return np.asarray(row.col if row.format == "coo" else row.indices)
        if "columns" not in row._storage.cache:
            row._storage.cache["columns"] = row.tocoo().col
        return np.asarray(row._storage.cache["columns"])

    col = indices

    @property
    def indptr(self) -> NDArray[Any]:
        return np.array([0, self.nnz], self.indices.dtype)

    @property
    def coords(self) -> tuple[NDArray[Any]]:
        return (self.indices,)

    def transpose(self, axes: Any = None, copy: bool = False) -> "Vector":
        return self.copy() if copy else self

    T = property(transpose)

    def __repr__(self) -> str:
        return summary(self, family="array")

    def __str__(self) -> str:
        return listing(self, self.coords, self.data)

    def copy(self) -> "Vector":
        return self._like(self._row.copy())

    def to(self, device: object) -> "Vector":
        return self._like(self._row.to(device))

    def asformat(self, format: str | None, copy: bool = False) -> "Vector":
        if format in ("lil", "dok", "dia"):
            raise left_to_scipy(format)
        if format not in (None, "coo", "csr"):
            raise ValueError(f"format is {format!r}, but a sparse vector has only coo and csr")
        if format in (None, self.format):
            return self.copy() if copy else self
        return Vector(self._row.asformat(format, copy=True), format)

    def tocoo(self, copy: bool = False) -> "Vector":
        return self.asformat("coo", copy)

    def tocsr(self, copy: bool = False) -> "Vector":
        return self.asformat("csr", copy)

    def astype(self, dtype: Any, casting: Any = "unsafe", copy: bool = True) -> "Vector":
        row = self._row.astype(dtype, casting, copy)
        return self if row is self._row else self._like(row)

    def reshape(self, *shape: Any, order: str = "C", copy: bool = False) -> Any:
        shape = tuple(shape[0]) if len(shape) == 1 and not np.isscalar(shape[0]) else shape
        if shape in ((-1,), self.shape):
            return self.copy() if copy else self
        column = self._row.transpose(copy=copy)
        if shape in ((-1, 1), (*self.shape, 1)):
            return column
        row = column.T  # which may share the values, but is another array
        return row if shape in ((1, -1), (1, *self.shape)) else row.reshape(shape, order=order)

    def toarray(self) -> NDArray[Any]:
        return np.asarray(self._row.toarray()[0])

    todense = toarray

    def to_scipy(self) -> Any:
        entries = self._row.to_scipy().tocoo()
        made = import_module("scipy.sparse").coo_array((entries.data, (entries.col,)), self.shape)
        return made.asformat(self.format)

    sum, mean, count_nonzero = _reduction("sum"), _reduction("mean"), _reduction("count_nonzero")
    min, nanmin, argmin = _reduction("min"), _reduction("nanmin"), _reduction("argmin")
    max, nanmax, argmax = _reduction("max"), _reduction("nanmax"), _reduction("argmax")
    eliminate_zeros, sum_duplicates = _in_place("eliminate_zeros"), _in_place("sum_duplicates")

    def nonzero(self) -> tuple[NDArray[Any]]:
        return (self._row.nonzero()[1],)

    def __getitem__(self, key: Any) -> Any:
        return self._row[(0, *key) if isinstance(key, tuple) else (0, key)]

    def __setitem__(self, key: Any, values: Any) -> None:
        self._row[(0, *key) if isinstance(key, tuple) else (0, key)] = values

    def _through(self, method: Callable[[Any], Any], other: Any) -> Any:
        """The result is a vector again unless the other operand is a matrix."""
        flat = getattr(other, "ndim", None) == 1 and is_sparse(other)
        result = method(other.reshape((1, -1)) if flat else other)
        if (
            not hasattr(result, "ndim")
            or (other.ndim if hasattr(other, "ndim") else np.ndim(other)) > 1
        ):
            return result
        return self._like(result) if is_sparse(result) else result[0]

    def _map(self, name: str, *scalars: Any) -> "Vector":
        return self._like(self._row._map(name, *scalars))

    def _combine(self, name: str, other: Any) -> Any:
        return self._through(partial(self._row._combine, name), other)

    def multiply(self, other: Any) -> Any:
        return self._through(self._row.multiply, other)

    __mul__ = __rmul__ = _operator("multiply")
    __add__ = __radd__ = _operator("__add__")
    __sub__, __rsub__ = _operator("__sub__"), _operator("__rsub__")
    __truediv__ = _operator("__truediv__")

    def __imul__(self, other: Any) -> Any:
        return NotImplemented if self._row.__imul__(other) is NotImplemented else self

    def __itruediv__(self, other: Any) -> Any:
        return NotImplemented if self._row.__itruediv__(other) is NotImplemented else self

    def __bool__(self) -> bool:
        return bool(self._row)

    def __matmul__(self, other: Any) -> Any:
        product = self._row @ other
        return product[..., 0, :] if product.ndim > 2 else product[0]

    def dot(self, other: Any) -> Any:
        return self * other if np.isscalar(other) else self @ other

    def __rmatmul__(self, other: Any) -> Any:
        if getattr(other, "ndim", 1) > 2:
            return (other @ self._row.T)[..., 0]
        return self @ (other.T if getattr(other, "ndim", 1) == 2 else other)
