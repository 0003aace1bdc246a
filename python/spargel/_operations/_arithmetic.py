"""Sparse arithmetic on storages. As in SciPy, results store no zeros."""

import cmath
from functools import cache
from typing import Any

import numpy as np

from .._binding import _c, _codes
from .._binding._c import lib
from .._operands import _dense, _dtypes
from .._operands._arrays import NUMPY, DType
from .._stored._storage import Storage
from . import _spmv, _structure


@cache
def _options(dtype: DType, format: str = "csr") -> _c.ConvertOptions:
    return _c.ConvertOptions(
        format=_codes.FORMATS.code(format),
        value_type=_codes.TYPES[_dtypes.stored(dtype)],
        flags=_c.DROP_ZEROS,
    )


def pair_options(A: Storage, B: Storage, dtype: DType) -> _c.ConvertOptions:
    """The result of two COO matrices is COO, and so needs no offsets. Any other is CSR."""
    return _options(dtype, "coo" if A.format == B.format == "coo" else "csr")


def rounded(number: Any, dtype: DType) -> complex:
    """Rounds a scalar to a type as NumPy does, unless it would become zero or infinite."""
    precise = complex(number)
    if dtype.char not in "efF":
        return precise
    with np.errstate(over="ignore", under="ignore"):
        found = complex(dtype.type(number))
    return found if found and cmath.isfinite(found) else precise


def _may_wrap(dtype: DType, bound: int, *, negative: bool = False) -> bool:
    """Whether whole numbers with absolute values up to `bound` may leave the type's range."""
    _dtypes.check_exact(bound, "a result")
    return bound > (1 if dtype.kind == "b" else np.iinfo(dtype).max) or (
        negative and dtype.kind != "i"
    )


def _wrapped(result: Storage, may_wrap: bool) -> Storage:
    """An integer may wrap around to zero, and is then dropped as well."""
    if not may_wrap:
        return result
    wrapped = result.wrapped_to(result.dtype)
    return wrapped if wrapped.dtype.kind == "b" else _structure.drop_zeros(wrapped, wrapped.format)


def add(alpha: int, beta: int, A: Storage, B: Storage, dtype: DType) -> Storage:
    """Returns alpha * A + beta * B, where the coefficients are 1 or -1."""
    may_wrap = _dtypes.is_whole(dtype) and _may_wrap(
        dtype, A.largest() + B.largest(), negative=alpha != beta
    )
    B.refresh()
    terms = (_c.Scalar(alpha), A.handle, _c.Scalar(beta), B.handle)
    return _wrapped(
        A.make(lib.spargel_add, *terms, pair_options(A, B, dtype), dtype=dtype), may_wrap
    )


def multiply_elements(A: Storage, B: Storage, dtype: DType) -> Storage:
    may_wrap = _dtypes.is_whole(dtype) and _may_wrap(dtype, A.largest() * B.largest())
    B.refresh()
    arguments = (A.handle, B.handle, pair_options(A, B, dtype))
    return _wrapped(A.make(lib.spargel_multiply_elements, *arguments, dtype=dtype), may_wrap)


def _largest_in_product(A: Storage, B: Storage) -> int:
    """A bound for whole numbers. COO may have too many rows to sum each."""
    if A.format == "coo":
        return A.largest() * B.largest() * min(A.entries, B.entries)
    return _spmv.largest_sum(A, _c.OP_NONE, B.largest())


def matmul(A: Storage, B: Storage, dtype: DType) -> Storage:
    may_wrap = _dtypes.is_whole(dtype) and _may_wrap(dtype, _largest_in_product(A, B))
    B.refresh()
    arguments = (A.handle, B.handle, pair_options(A, B, dtype))
    return _wrapped(A.make(lib.spargel_spgemm, *arguments, dtype=dtype, has_plan=True), may_wrap)


def scale(A: Storage, multiplier: complex) -> None:
    """Multiplies A in place. Values that were lent as `data` change too."""
    context = A.device.context
    with context.lock:
        may_wrap = _dtypes.is_whole(A.dtype) and _may_wrap(
            A.dtype, A.largest() * abs(int(multiplier.real)), negative=multiplier.real < 0
        )
        alpha = _c.Scalar(multiplier.real, multiplier.imag)
        A.refresh()
        context.call(lib.spargel_scale, alpha, None, A.handle, None)
        if may_wrap:
            A.wrap_around()
        A.note_written()


def divide(A: Storage, divisor: complex) -> None:
    """Divides a floating or complex A in place. Values that were lent as `data` change too."""
    device, context = A.device, A.device.context
    array = np.full((1, 1), divisor if divisor.imag else divisor.real)
    with context.lock:
        A.refresh()
        context.call(lib.spargel_divide, A.handle, _dense.Operand(context, device, array, NUMPY))
        A.note_written()
