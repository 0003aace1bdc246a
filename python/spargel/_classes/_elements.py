"""Comparisons and functions of single elements. The values pass through NumPy."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .._operands import _dtypes
from .._operands._arrays import as_array, is_sparse
from .._stored import _build
from ._view import CLASSES, View


class Elements(View):
    def _entries(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Rows, columns and values, in order and without repeats."""
        storage = self._converted("coo")
        rows, cols = storage.indices()
        return rows, cols, storage.values()

    def _from_entries(self, rows: Any, cols: Any, values: Any) -> Any:
        made = CLASSES["coo"]((values, (rows, cols)), self.shape, device=self.device)
        return made._as_family(self._is_matrix).asformat(
            "csr" if self.format == "bsr" else self.format
        )

    def nonzero(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The rows and columns of the elements that are not zero, row by row."""
        rows, cols, values = self._entries()
        return rows[values != 0], cols[values != 0]

    def __bool__(self) -> bool:
        if self.shape != (1, 1):
            raise ValueError("the truth value of an array with more than one element is ambiguous")
        return len(self.nonzero()[0]) > 0

    def __abs__(self) -> Any:
        rows, cols, values = self._entries()
        return self._from_entries(rows, cols, abs(values))

    @property
    def real(self) -> Any:
        """A new matrix of the real parts."""
        return self._with_parts(np.real)

    @property
    def imag(self) -> Any:
        """A new matrix of the imaginary parts."""
        return self._with_parts(np.imag)

    def _with_parts(self, part: Callable[[Any], Any]) -> Any:
        whole = _build.parts_of(self._storage)
        parts = replace(whole, data=part(whole.data))
        return self._over(_build.from_parts(parts, self._storage.device))

    def power(self, n: Any) -> Any:
        """Raises each element to a positive power."""
        if not np.isscalar(n) or not np.real(n) > 0:
            raise NotImplementedError("only a positive scalar power leaves an array sparse")
        rows, cols, values = self._entries()
        powers = values**n
        if powers.dtype.kind in "iu" and powers.dtype.itemsize == 8:  # which may have wrapped
            exponent = min(int(cast("int", n)), 53)
            _dtypes.check_exact(_dtypes.largest_size(values) ** exponent, "a power")
        return self._from_entries(rows, cols, powers)

    __pow__ = power

    def _compare(self, other: Any, test: Callable[[Any, Any], Any]) -> Any:
        if not is_sparse(other):
            try:
                x, kind = as_array(other, "the other operand")
            except TypeError:
                return NotImplemented
            if x.ndim > 0:
                return test(CLASSES["csr"].toarray(self), kind.to_numpy(x))
            other = other if np.isscalar(other) else kind.to_numpy(x)[()]
        if test(0, 0 if is_sparse(other) else other):
            raise NotImplementedError(
                "this comparison holds for zeros, so it would fill the array; use its opposite"
            )
        rows, cols, values = self._entries()
        if is_sparse(other):
            this: Any = self
            other = self._nearby(other)
            rows, cols = (this.astype(bool) + other.astype(bool)).nonzero()
            values, other = this[rows, cols], other[rows, cols]
        holds = test(values, other)
        return self._from_entries(rows[holds], cols[holds], holds[holds])

    __hash__ = None  # type: ignore[assignment]

    def __eq__(self, other: object) -> Any:
        return self._compare(other, operator.eq)

    def __ne__(self, other: object) -> Any:
        return self._compare(other, operator.ne)

    def __lt__(self, other: Any) -> Any:
        return self._compare(other, operator.lt)

    def __le__(self, other: Any) -> Any:
        return self._compare(other, operator.le)

    def __gt__(self, other: Any) -> Any:
        return self._compare(other, operator.gt)

    def __ge__(self, other: Any) -> Any:
        return self._compare(other, operator.ge)
