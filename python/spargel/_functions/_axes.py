"""SciPy's functions of axes, for the one or two that a sparse array here can have."""

from numbers import Integral
from typing import Any


def _is_axis(axis: object, ndim: int) -> bool:
    return isinstance(axis, Integral) and -ndim <= int(axis) < ndim


def _checked(axis: Any, ndim: int) -> int:
    if not _is_axis(axis, ndim):
        raise ValueError(f"Invalid axis {axis!r}: it must be an integer from {-ndim} to {ndim - 1}")
    return int(axis) % ndim


def permute_dims(A: Any, axes: Any = None, copy: bool = False) -> Any:
    """A with its axes in this order, which by default is the reverse. A transpose is COO."""
    axes = tuple(reversed(range(A.ndim))) if axes is None else axes
    if len(axes) != A.ndim:
        raise ValueError(f"Incorrect number of axes: {len(axes)}, but the array has {A.ndim}")
    if not isinstance(axes, tuple | list) or not all(isinstance(x, Integral) for x in axes):
        raise TypeError(f"axis must be an integer/tuple of integers, not {axes!r}")
    if not all(_is_axis(axis, A.ndim) for axis in axes):
        raise ValueError(f"axis out of range in {axes!r}, for {A.ndim} dimensions")
    order = [axis % A.ndim for axis in axes]
    if len(set(order)) < A.ndim:
        raise ValueError(f"duplicate value in axis list {axes!r}")
    if order == sorted(order):
        return A.copy() if copy else A
    return A.tocoo().transpose(copy=copy)


def swapaxes(A: Any, axis1: int, axis2: int) -> Any:
    """A copy of A with two axes exchanged."""
    same = _checked(axis1, A.ndim) == _checked(axis2, A.ndim)
    return A.copy() if same else permute_dims(A, copy=True)


def matrix_transpose(A: Any, /) -> Any:
    """The transpose of A, which must have two axes."""
    if A.ndim < 2:
        raise ValueError(f"A has {A.ndim} axis, but must be at least 2-dimensional")
    return A.T


def expand_dims(A: Any, /, *, axis: int = 0) -> Any:
    """A copy of a vector as one row or one column, in COO."""
    place = _checked(axis, A.ndim + 1)
    if A.ndim > 1:
        raise NotImplementedError("Spargel's arrays have at most two dimensions")
    return A.reshape((-1, 1) if place else (1, -1)).tocoo(copy=True)
