"""Changing a sparse array's shape, a diagonal, or the order of its entries."""

import operator
import weakref
from math import gcd, prod
from typing import Any, Self

from .._binding._c import lib
from .._operations import _constructors, _keys, _structure
from .._stored import _build
from ._indexing import Indexing
from ._vector import Vector


def _sizes(arguments: tuple[Any, ...]) -> tuple[int, ...]:
    """The sizes in f(2, 3), f((2, 3)) or f(6)."""
    if not arguments:
        raise TypeError("the shape is missing")
    listed = len(arguments) == 1 and hasattr(arguments[0], "__iter__")
    return tuple(map(operator.index, arguments[0] if listed else arguments))


def _completed(sizes: tuple[int, ...], count: int) -> tuple[int, ...]:
    """Replaces a negative size with the one that gives `count` elements."""
    known = [size for size in sizes if size >= 0]
    if len(sizes) - len(known) > 1:
        raise ValueError("can only specify one unknown dimension")
    shape = tuple(size if size >= 0 else count // max(prod(known), 1) for size in sizes)
    if prod(shape) != count:
        raise ValueError(f"cannot reshape array of size {count} into shape {sizes}")
    return shape


class Shapes(Indexing):
    def reshape(self, *shape: Any, order: str = "C", copy: bool = False) -> Any:
        """The elements in another shape, as COO. One size may be -1. "F" goes by columns."""
        sizes = _completed(_sizes(shape), prod(self.shape))
        if order not in ("C", "F"):
            raise ValueError(f"order is {order!r}, but must be 'C' or 'F'")
        if len(sizes) == 1 and not self._is_matrix:
            return Vector(self.reshape((1, *sizes), order=order).tocoo(copy=copy))
        wanted = _build.checked_shape(sizes)
        if wanted == self.shape:
            return self.copy() if copy else self
        storage, by_rows = self._storage, order == "C"
        return self._new(
            _constructors.reshape(storage, wanted, by_rows=by_rows, transposed=self._transposed)
        )

    def resize(self, *shape: Any) -> None:
        """Cuts the array off, or extends it with zeros, in place."""
        rows, cols = wanted = _build.checked_shape(_sizes(shape))
        with self._storage.device.context.lock:
            if wanted != self.shape:
                stored = (cols, rows) if self._transposed else wanted
                block = gcd(self._storage.block, rows, cols)
                self._replace(_constructors.resize(self._storage, stored, block))

    def setdiag(self, values: Any, k: int = 0) -> None:
        """Sets diagonal k to a number, or as much of it as a sequence has values for."""
        k, (rows, cols) = operator.index(k), self.shape
        if k != 0 and not -rows < k < cols:
            raise ValueError(f"k is {k}, which exceeds the dimensions {self.shape}")
        values, kind = self._dense_values(values)
        row, col = max(-k, 0), max(k, 0)
        length = min(rows - row, cols - col, *values.shape[:1])
        values = values[:length].reshape(-1) if values.ndim else values.reshape(1)
        if length > 0:
            key = _keys.Key(_keys.span(row, length), _keys.span(col, length))
            self._write_dense(lib.spargel_set_points, key, values, kind)

    def _claims(self) -> dict[str, bool]:
        """What has been assigned to this array's flags since its pattern last changed.

        As in SciPy, a claim decides whether the flag's method acts. No other result relies on it.
        """
        claims: dict[str, bool]
        storage, claims = vars(self).get("_claimed", (None, {}))
        if storage is None or storage() is not self._storage:
            claims = {}
            vars(self)["_claimed"] = weakref.ref(self._storage), claims
        return claims

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are in order and none repeats."""
        found = self._storage.is_sorted and not (self._transposed and self.format == "coo")
        return self._claims().get("canonical", found)

    @has_canonical_format.setter
    def has_canonical_format(self, claim: bool) -> None:
        self._claims()["canonical"] = bool(claim)

    def sum_duplicates(self) -> None:
        """Sorts the entries and sums those that repeat, in place."""
        with self._storage.device.context.lock:
            if self.has_canonical_format:
                return
            self._claims().clear()
            if self._transposed and self.format == "coo":
                self._storage, self._transposed = self._converted("coo"), False
            elif not self._storage.is_sorted:
                self._replace(self._storage.convert(self._storage.format))


class SortedIndices(Shapes):
    """For the formats that have `indices` and `indptr`."""

    @property
    def has_sorted_indices(self) -> bool:
        """Whether each line's indices are in order."""
        claim = self._claims().get("sorted")
        return _structure.sort_indices(self._storage) is None if claim is None else claim

    @has_sorted_indices.setter
    def has_sorted_indices(self, claim: bool) -> None:
        self._claims()["sorted"] = bool(claim)

    def sort_indices(self) -> None:
        """Sorts the entries in place, and leaves those that repeat apart."""
        with self._storage.device.context.lock:
            if self._claims().get("sorted"):
                return
            self._claims().pop("sorted", None)
            if (ordered := _structure.sort_indices(self._storage)) is not None:
                self._replace(ordered)

    def sorted_indices(self) -> Self:
        """A copy with sorted entries."""
        return self._over(_structure.sort_indices(self._storage) or self._storage.copy())
