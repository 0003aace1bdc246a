"""A matrix's values on the host, while a caller may have them as `data`."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._operands._arrays import DType


class _Memory:
    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__, self.owner = interface, owner


def array_at(
    address: int, shape: tuple[int, ...], dtype: DType, owner: object, *, read_only: bool = False
) -> NDArray[Any]:
    """An array over host memory. It keeps the memory's owner alive."""
    interface = {"version": 3, "data": (address, read_only), "shape": shape, "typestr": dtype.str}
    return np.asarray(_Memory(interface, owner))


class _Base:
    """An array over it is the base of all that array's views, and so lives as long as any."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.__array_struct__ = values.__array_struct__


def _bits(values: NDArray[Any]) -> NDArray[Any]:
    return values.reshape(-1).view(f"u{min(values.itemsize, 8)}")


class Lease:
    """Lends the same values again and again, and knows whether the caller still has them.

    If it is direct, they are the memory that the C library uses. Otherwise they are a copy.
    """

    def __init__(self, values: NDArray[Any], *, is_direct: bool, is_callers: bool = False) -> None:
        self.values, self.is_direct = values, is_direct
        self.is_callers = is_callers  # the caller gave the memory, and so always has it
        self.was_held = True  # at some time since the matrix last looked
        self.last_seen: NDArray[Any] | None = None
        self.lent: Callable[[], NDArray[Any] | None] = lambda: None
        self._base = _Base(values)

    def lend(self, on_drop: Callable[[Any], None] | None) -> NDArray[Any]:
        array = np.asarray(self._base)
        self.lent, self.was_held = weakref.ref(array, on_drop), True
        return array

    def is_held(self) -> bool:
        return self.is_callers or self.lent() is not None

    def has_changed(self) -> bool:
        seen = self.last_seen
        return seen is not None and not np.array_equal(_bits(self.values), _bits(seen))

    def is_all_of(self, given: Any) -> bool:
        """Whether `given` is these very values, in order."""
        if not isinstance(given, np.ndarray) or not given.flags.c_contiguous:
            return False
        return (given.ctypes.data, given.dtype) == (self.values.ctypes.data, self.values.dtype)
