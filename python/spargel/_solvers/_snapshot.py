"""The private copy of a matrix that a factorization reads."""

import weakref
from math import prod
from typing import Any

import numpy as np

from .._binding._c import lib
from .._classes._matrix import Sparse
from .._operands._arrays import DType, Kind, as_array, is_torch
from .._stored import _build
from .._stored._storage import Storage
from ._factorization import check_holds


def checked_values(matrix: Sparse, given: Any) -> tuple[Any, Kind, tuple[int, ...]]:
    """Returns values that take the place of `matrix.data`, their kind, and () or (batch,)."""
    values, kind = as_array(given, "values")
    shape, one = tuple(values.shape), matrix._storage.data_shape
    batch = shape[: len(shape) - len(one)]
    if shape not in (one, batch[:1] + one) or batch == (0,):
        raise ValueError(
            f"values has shape {shape}, but must have A.data's shape {one}, or be a stack of one "
            "or more such arrays"
        )
    return values.detach() if is_torch(values) else values, kind, batch


def _in_own_order(matrix: Sparse) -> Storage:
    """The matrix with its entries in the order of `matrix.data`."""
    storage = matrix._storage
    return _build.from_parts(matrix._parts(), storage.device) if matrix._transposed else storage


def _same_pattern(one: Storage, other: Storage) -> bool:
    alike = (one.format, one.block) == (other.format, other.block)
    return alike and all(map(np.array_equal, one.indices(), other.indices()))


def _origin_of(matrix: Sparse, values: Any) -> tuple[object, ...]:
    """A storage's pattern never changes, so equal origins have one pattern, in one order."""
    return weakref.ref(matrix._storage), matrix._transposed, values is None


class Snapshot:
    """A matrix as sorted CSR; or its own pattern with `values`, which may be those of a batch."""

    def __init__(self, matrix: Sparse, values: Any, dtype: DType) -> None:
        self._origin = _origin_of(matrix, values)
        self.batch_shape: tuple[int, ...] = ()
        if values is None:
            check_holds(dtype, matrix.dtype)
            self.storage = matrix._operand(dtype).copy()
            self.storage.dtype = dtype  # whole numbers may be stored in it already
        else:
            self.batch_shape = checked_values(matrix, values)[2]
            self.storage = _in_own_order(matrix).sibling(dtype, prod(self.batch_shape))
            self.update(matrix, values)

    def _take_values(self, matrix: Sparse, given: Any, *, is_known: bool) -> bool:
        values, kind, batch = checked_values(matrix, given)
        check_holds(self.storage.dtype, kind.dtype(values))
        fits = batch == self.batch_shape and (
            is_known or _same_pattern(_in_own_order(matrix), self.storage)
        )
        if fits:
            self.storage.set_values(values, kind)
        return fits

    def _take_matrix(self, matrix: Sparse, *, is_known: bool) -> bool:
        check_holds(self.storage.dtype, matrix.dtype)
        context = self.storage.device.context
        with context.lock:
            new = matrix._operand(self.storage.dtype)
            fits = is_known or (not self.batch_shape and _same_pattern(new, self.storage))
            if fits:
                new.refresh()
                context.call(lib.spargel_matrix_upload_values, self.storage.handle, new.desc.values)
        return fits

    def update(self, matrix: Sparse, values: Any) -> bool:
        """Takes the new values, unless they have another pattern. Returns whether it did."""
        origin = _origin_of(matrix, values)
        if values is None:
            fits = self._take_matrix(matrix, is_known=origin == self._origin)
        else:
            fits = self._take_values(matrix, values, is_known=origin == self._origin)
        if fits:
            self._origin = origin
        return fits
