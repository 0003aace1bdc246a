"""A[...] and A[...] = values, with SciPy's meaning."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from .._binding._c import lib
from .._binding._errors import IndexOutOfRangeError
from .._operands._arrays import NUMPY, Kind, as_array, is_sparse
from .._operations import _keys, _structure
from .._operations._keys import Key
from .._stored._build import Shape
from .._stored._storage import Storage
from ._vector import Vector
from ._view import View


def _fitted(given: tuple[int, ...], key: Key) -> Shape:
    """The two-dimensional shape in which values of this shape broadcast over the key's region."""
    region = (len(key.rows), len(key.cols))
    if [size for size in given if size != 1] == [size for size in region if size != 1]:
        return region
    *outer, rows, cols = (1, 1, *given, *([1] if key.dropped[1] and len(given) == 1 else []))
    if any(size != 1 for size in outer) or rows not in (1, region[0]) or cols not in (1, region[1]):
        raise ValueError(f"values of shape {given} do not fit a selection of shape {region}")
    return rows, cols


def _for_points(values: Any, kind: Kind, points: tuple[int, ...]) -> tuple[Any, Kind]:
    """Flattens the values, so that there is one for each point or one for all of them."""
    sizes = [size for size in values.shape if size != 1]
    if not sizes or sizes == [size for size in points if size != 1]:
        return values.reshape(-1), kind
    try:
        return np.broadcast_to(kind.to_numpy(values), points).reshape(-1), NUMPY
    except ValueError:
        raise ValueError(
            f"values of shape {tuple(values.shape)} do not fit points of shape {points}"
        ) from None


@contextmanager
def _swapping_axis_names() -> Iterator[None]:
    """The C library gets the rows of a transpose as columns."""
    try:
        yield
    except IndexOutOfRangeError as error:
        name, space, rest = str(error).partition(" ")
        other = {"rows": "cols", "cols": "rows"}.get(name, name)
        raise IndexOutOfRangeError(other + space + rest) from None


class Indexing(View):
    def __getitem__(self, given: Any) -> Any:
        key = _keys.parse(given, self.shape, self._storage.device)
        if self._transposed:
            with _swapping_axis_names():
                part = self._read(key)
        else:
            part = self._read(key)
        return part if key.new_axes == (0, 0) else self._with_new_axes(part, *key.new_axes)

    def _with_new_axes(self, part: Any, before: int, after: int) -> Any:
        shape = (1,) * before + (-1,) * (part.ndim > 0) + (1,) * after
        if not is_sparse(part):
            part = self._nearby(part.reshape(1, -1))._as_family(self._is_matrix)
        if len(shape) == 1:
            return part if self._is_matrix else Vector(part)
        return part.reshape(shape)

    def _part(self, storage: Storage) -> Any:
        """A selection from the storage, seen as this array sees that. COO stays in row order."""
        part = self._new(storage, transposed=self._transposed)
        return (
            part
            if not self._transposed or part.format != "coo"
            else self._new(part._converted("coo"))
        )

    def _read(self, key: Key) -> Any:
        A, axes = _structure.searchable(self._storage), key.axes(transposed=self._transposed)
        if all(key.dropped):
            return _structure.get_points(A, axes)[0]
        if key.points is not None:
            values = _structure.get_points(A, axes).reshape(key.points)
            if len(key.points) == 2:
                return self._nearby(values)._as_family(self._is_matrix)
            if self._is_matrix and isinstance(values, np.ndarray):
                return values.reshape(1, -1).view(np.matrix)
            return values
        part = self._part(_structure.select(A, axes))
        if any(key.dropped) and not self._is_matrix:
            return Vector(part.T if key.dropped[1] else part)
        return part

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(self.shape[0]))

    def __setitem__(self, given: Any, values: Any) -> None:
        key = _keys.parse(given, self.shape, self._storage.device)
        if key.points is not None:
            dense = (
                self._nearby(values).toarray() if is_sparse(values) and values.ndim == 2 else values
            )
            self._write_points(
                lib.spargel_set_points, key, dense.toarray() if is_sparse(dense) else dense
            )
        elif is_sparse(values):
            self._write_sparse(key, values)
        else:
            values, kind = self._dense_values(values)
            values = values.reshape(_fitted(tuple(values.shape), key))
            self._write_dense(
                lib.spargel_assign_dense, key, values.T if self._transposed else values, kind
            )

    def add_at(self, rows: Any, cols: Any, values: Any) -> None:
        """Adds values[k] at (rows[k], cols[k]). Unlike `+=`, it counts every repeat."""
        lists = tuple([index] if np.isscalar(index) else index for index in (rows, cols))
        key = _keys.parse(lists, self.shape, self._storage.device)
        if key.points is None or len(key.points) != 1:
            raise IndexError("rows and cols must be one-dimensional arrays of indices")
        self._write_points(lib.spargel_add_points, key, values)

    def _dense_values(self, values: Any) -> tuple[Any, Kind]:
        """NumPy refuses Python's numbers where the type cannot hold them."""
        plain = isinstance(values, int | float | complex | list | tuple)
        x, kind = as_array(np.asarray(values, self.dtype) if plain else values, "the values")
        if self.dtype.kind in "iu" and kind.dtype(x).kind == "f" and bool((x != x).any()):
            raise ValueError("cannot convert float NaN to integer")
        return x, kind

    def _write_points(self, function: Any, key: Key, values: Any) -> None:
        self._write_dense(
            function, key, *_for_points(*self._dense_values(values), key.points or ())
        )

    def _write_dense(self, function: Any, key: Key, values: Any, kind: Kind) -> None:
        axes = key.axes(transposed=self._transposed)
        self._write(_structure.write_dense, function, axes, values, kind)

    def _write_sparse(self, key: Key, values: Any) -> None:
        shape, region = _fitted(tuple(values.shape), key), (len(key.rows), len(key.cols))
        values = self._nearby(values.reshape((1, -1)) if values.ndim == 1 else values)
        values = values if values.shape == shape else values.T
        values = values if shape == region else values._broadcast(region)
        source = values.astype(self.dtype, copy=False)._rows_or_coo(
            self.dtype, transposed=self._transposed
        )
        axes = key.axes(transposed=self._transposed)
        self._write(_structure.write_sparse, axes, source)

    def _write(self, write: Callable[..., Storage], *arguments: Any) -> None:
        with self._storage.device.context.lock, self._naming_axes():
            A = self._storage
            if not A.is_sorted and A.dtype.kind in "biu":  # their sums wrap around first
                A = A.convert(A.format)
            written = write(A, *arguments)
            if written is not self._storage:
                self._replace(written)

    def _naming_axes(self) -> AbstractContextManager[None]:
        return _swapping_axis_names() if self._transposed else nullcontext()
