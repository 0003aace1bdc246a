"""The library's statuses as exceptions."""

import numpy as np

from . import _c
from ._c import lib


class IndexOutOfRangeError(IndexError, ValueError):
    """An index lies outside the matrix. SciPy's constructors raise ValueError for this."""


class SingularMatrixError(np.linalg.LinAlgError, RuntimeError):
    """A matrix is singular. SciPy's splu raises RuntimeError for this."""


_EXCEPTIONS: dict[int, type[Exception]] = {
    _c.INVALID_ARGUMENT: ValueError,
    _c.INDEX_OUT_OF_RANGE: IndexOutOfRangeError,
    _c.TYPE_MISMATCH: TypeError,
    _c.OVERFLOW: OverflowError,
    _c.OUT_OF_MEMORY: MemoryError,
    _c.UNSUPPORTED: NotImplementedError,
    _c.IO_ERROR: OSError,
    _c.BAD_FILE: ValueError,
    _c.ZERO_PIVOT: np.linalg.LinAlgError,
    _c.NOT_POSITIVE_DEFINITE: np.linalg.LinAlgError,
    _c.SINGULAR: np.linalg.LinAlgError,
    _c.NOT_FINITE: ValueError,
}


def last_error() -> str:
    """This thread's message, without the names of C's structs."""
    message: str = lib.spargel_last_error().decode(errors="replace")
    return message.replace("options->", "").replace("desc->", "")


def check(status: int) -> None:
    if status:
        raise _EXCEPTIONS.get(status, RuntimeError)(last_error())
