"""The C library's two handles for factorizations, and what their users share."""

import ctypes
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import fields
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._binding import _c, _codes
from .._binding._c import lib
from .._binding._codes import Op
from .._binding._errors import check, last_error
from .._operands import _dense
from .._operands._arrays import DType, Kind, as_array, dtype_from
from .._runtime._device import Handle
from .._stored._storage import Storage
from ._iterative import solve_dtype
from ._settings import count


def factorization_dtype(of_matrix: DType, given: Any) -> DType:
    dtype = solve_dtype(of_matrix) if given is None else dtype_from(given)
    if solve_dtype(dtype) != dtype:
        raise TypeError(f"dtype is {dtype}, but must be float32, float64, complex64 or complex128")
    return dtype


def check_holds(dtype: DType, of_matrix: DType) -> None:
    """Refuses values that a factorization of this dtype would change."""
    if of_matrix.kind == "c" and dtype.kind != "c":
        raise TypeError(f"A is complex, but the factorization's dtype is {dtype}")
    if of_matrix.kind in "fc" and np.finfo(solve_dtype(of_matrix)).bits > np.finfo(dtype).bits:
        raise TypeError(
            f"the factorization's dtype {dtype} would round A, which is {of_matrix}; "
            "for narrower factors, use mixed_precision"
        )


def largest_figures(of: type, sources: list[Any]) -> dict[str, Any]:
    """For each numeric field of a dataclass, the largest that any of the C structs has."""
    names = [item.name for item in fields(of) if item.type in (int, float)]
    return {name: max(getattr(source, name) for source in sources) for name in names}


def _permutation(given: Any, length: int) -> NDArray[np.int64]:
    """The C library checks its elements, but cannot know how many there are."""
    array, kind = as_array(given, "ordering")
    if kind.dtype(array).kind not in "iu" and length:
        raise TypeError(f"ordering must be a name or hold integers, not {kind.dtype(array)}")
    if tuple(array.shape) != (length,):
        raise ValueError(f"ordering has shape {tuple(array.shape)}, but must have {length} items")
    return np.array(kind.to_numpy(array), np.int64)


def set_shared_options(
    options: Any, columns: int, ordering: Any, max_refinements: int | None, memory_limit: int | None
) -> None:
    """To the C library zero means the default, and a negative number means zero."""
    if max_refinements is not None and max_refinements < 0:
        raise ValueError(f"max_refinements is {max_refinements}, but must be 0 or more")
    options.max_refinements = (
        -1 if max_refinements == 0 else count("max_refinements", max_refinements)
    )
    options.memory_limit = count("memory_limit", memory_limit)
    set_ordering(options, columns, ordering)


def set_ordering(options: Any, columns: int, ordering: Any) -> None:
    if isinstance(ordering, str):
        options.ordering = _codes.ORDERINGS.code(ordering)
    else:
        options.kept_alive = _permutation(ordering, columns)
        options.permutation = _dense.pointer_to(options.kept_alive)


def qr_options(
    columns: int,
    ordering: Any,
    flags: int,
    tolerance: float | None,
    max_refinements: int | None,
    memory_limit: int | None,
) -> _c.QrOptions:
    if tolerance is not None and not 0 <= tolerance < 0.5:
        raise ValueError(f"tolerance is {tolerance}, but must be at least 0 and below 0.5")
    options = _c.QrOptions(
        flags=flags, tolerance=0 if tolerance is None else float(tolerance) or -1
    )
    set_shared_options(options, columns, ordering, max_refinements, memory_limit)
    return options


class Uncopyable:
    """A shallow copy would share its factors, which a refactorization of either then changes."""

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a factorization cannot be copied or pickled; copy or pickle the matrix, and factorize "
            "it again"
        )


class _OwnFactors:
    """The factors of a matrix that nobody else changes, for vectors of one type.

    It has a context to itself for as long as it lives, so it holds up no other thread.
    """

    batch_shape: tuple[int, ...] = ()

    def __init__(self, kind: str, A: Storage, dtype: DType, options: Any) -> None:
        self.device, self.dtype = A.device, dtype
        borrowed = ExitStack()
        self.context = borrowed.enter_context(self.device.spare_context())
        weakref.finalize(self, borrowed.close)
        options.type = _codes.TYPES[dtype]
        create = getattr(lib, f"spargel_{kind}_create")
        self.handle = self.context.make(kind, create, A.handle, options)

    def call(self, function: Callable[..., int], *arguments: Any) -> None:
        with self.context.lock:
            check(function(self.handle, *arguments))

    def _adopted(self, *made: ctypes.c_void_p) -> list[Storage]:
        """Returns copies of new matrices on the device's own context, where all others are."""
        handles = [Handle(self.context, "matrix", each) for each in made]
        return [Storage(self.device, handle).copy() for handle in handles]

    def _operand(self, x: Any, kind: Kind, *, is_read: bool) -> _dense.Operand:
        layout = _dense.Layout(x.shape[1], x.shape[2], batch=len(x)) if x.ndim == 3 else None
        return _dense.Operand(self.context, self.device, x, kind, layout, is_read=is_read)

    def apply(
        self, function: Callable[..., int], op: Op, b: Any, kind: Kind, rows: int, *others: Any
    ) -> tuple[Any, str]:
        """Applies `function` to a reachable matrix b. Returns x, and why it fails or ""."""
        b = kind.packed(b, self.dtype)
        x = kind.empty((*self.batch_shape, rows, b.shape[-1]), self.dtype, b)
        with self.context.lock:
            _dense.follow(self.context, self.device, kind)
            given = self._operand(b, kind, is_read=True)
            found = self._operand(x, kind, is_read=False)
            status = function(self.handle, op, given, found, *others)
            if status not in (_c.STAGNATION, _c.SINGULAR):
                check(status)
            message = last_error() if status else ""
            return found.fetch(), message


class Factors(_OwnFactors):
    """A spargel_qr."""

    def __init__(self, A: Storage, dtype: DType, options: _c.QrOptions) -> None:
        super().__init__("qr", A, dtype, options)

    def describe(self) -> _c.QrInfo:
        info = _c.QrInfo()
        self.call(lib.spargel_qr_describe, info)
        return info

    def host_array(self, function: Callable[..., int], length: int, dtype: Any) -> NDArray[Any]:
        array = np.empty(length, dtype)
        self.call(function, _dense.pointer_to(array))
        return array

    def triangle(self) -> Storage:
        made = ctypes.c_void_p()
        self.call(lib.spargel_qr_r, made)
        return self._adopted(made)[0]


class DirectFactors(_OwnFactors):
    """A spargel_factor."""

    def __init__(
        self, A: Storage, batch_shape: tuple[int, ...], dtype: DType, options: _c.FactorOptions
    ) -> None:
        super().__init__("factor", A, dtype, options)
        self.batch_shape = batch_shape

    def describe(self, item: int) -> _c.FactorInfo:
        info = _c.FactorInfo()
        self.call(lib.spargel_factor_describe, item, info)
        return info

    def inertia(self, item: int) -> list[int]:
        counts = [ctypes.c_int64() for _ in range(3)]
        self.call(lib.spargel_factor_inertia, item, *counts)
        return [found.value for found in counts]

    def determinant(self, item: int) -> _c.Determinant:
        found = _c.Determinant()
        self.call(lib.spargel_factor_determinant, item, found)
        return found

    def export(self, item: int) -> tuple[NDArray[np.int64], list[Storage]]:
        """Returns the orders of the rows and of the columns, and L, D and U."""
        orders = np.empty((2, self.describe(item).rows), np.int64)
        made = [ctypes.c_void_p() for _ in range(3)]
        self.call(lib.spargel_factor_export, item, *map(_dense.pointer_to, orders), *made)
        return orders, self._adopted(*made)
