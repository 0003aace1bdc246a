"""SciPy's older classes, for which * is the matrix product and every result has two dimensions."""

import operator
from typing import Any

import numpy as np

from .._operations._keys import Key
from ._algebra import _scalar_in
from ._matrix import Bsr, Coo, Csc, Csr, Sparse
from ._vector import Vector


class spmatrix(Sparse):
    """A sparse matrix on a device. The base of the four formats."""

    _is_matrix = True

    def __mul__(self, other: Any) -> Any:
        return self @ other if _scalar_in(other) is None else self.multiply(other)

    def __rmul__(self, other: Any) -> Any:
        return self.__rmatmul__(other) if _scalar_in(other) is None else self.multiply(other)

    def __pow__(self, n: Any) -> Any:
        n = operator.index(n)
        if n == 1:
            return self.copy()
        half = self ** (n // 2)
        return half @ half @ self if n % 2 else half @ half

    def _read(self, key: Key) -> Any:
        part = super()._read(key)
        if isinstance(part, Vector):
            part = part.reshape((-1, 1) if key.dropped[1] else (1, -1))
        if isinstance(part, Sparse):
            return part._as_family(True)
        return part.reshape(1, -1).view(np.matrix) if isinstance(part, np.ndarray) else part


class csr_matrix(Csr, spmatrix):
    """Compressed sparse rows."""


class csc_matrix(Csc, spmatrix):
    """Compressed sparse columns."""


class bsr_matrix(Bsr, spmatrix):
    """Compressed sparse rows of square blocks. Oblong ones are cut into equal squares."""


class coo_matrix(Coo, spmatrix):
    """Coordinates and values, in any order. Repeated entries count as their sum."""
