"""The methods that work on each element, for arrays of one dimension or two."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._operands._arrays import NotAnArrayError
from ._numpy import NumPyFunctions


def binary_operator(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Leaves the operation to the other operand if that is neither an array nor a number."""

    def operator(self: Any, other: Any) -> Any:
        try:
            return method(self, other)
        except NotAnArrayError:
            return NotImplemented

    return operator


def _function(name: str) -> Callable[[Any], Any]:
    def method(self: "Elementwise") -> Any:
        return self._map(name)

    method.__name__, method.__doc__ = name, f"Applies numpy.{name} to each element."
    return method


def _comparison(name: str) -> Callable[[Any, Any], Any]:
    return binary_operator(lambda self, other: self._combine(name, other))


class Elementwise(NumPyFunctions):
    def _map(self, name: str, *scalars: Any) -> Any:
        """Applies NumPy's function of this name to the stored values."""
        raise NotImplementedError

    def _combine(self, name: str, other: Any) -> Any:
        """Applies NumPy's comparison, minimum or maximum of this name."""
        raise NotImplementedError

    arcsin, arcsinh = _function("arcsin"), _function("arcsinh")
    arctan, arctanh = _function("arctan"), _function("arctanh")
    sin, sinh, tan, tanh = _function("sin"), _function("sinh"), _function("tan"), _function("tanh")
    deg2rad, rad2deg = _function("deg2rad"), _function("rad2deg")
    ceil, floor = _function("ceil"), _function("floor")
    rint, trunc = _function("rint"), _function("trunc")
    expm1, log1p = _function("expm1"), _function("log1p")
    sign, sqrt = _function("sign"), _function("sqrt")
    __abs__, __pos__ = _function("absolute"), _function("positive")
    real, imag = property(_function("real")), property(_function("imag"))

    __eq__, __ne__ = _comparison("equal"), _comparison("not_equal")
    __lt__, __le__ = _comparison("less"), _comparison("less_equal")
    __gt__, __ge__ = _comparison("greater"), _comparison("greater_equal")
    __hash__ = None  # type: ignore[assignment]

    def __neg__(self: Any) -> Any:
        if self.dtype.kind == "b":
            raise TypeError("a boolean matrix cannot be negated")
        return self._map("negative")

    def __round__(self, ndigits: int = 0) -> Any:
        return self._map("round", ndigits)

    def conjugate(self: Any, copy: bool = True) -> Any:
        if self.dtype.kind == "c":
            return self._map("conjugate")
        return self.astype(self.dtype, copy=copy)

    conj = conjugate

    def power(self: Any, n: Any, dtype: Any = None) -> Any:
        """Raises each stored value to a power. The other elements stay zero, even if n < 0."""
        n = n[()] if isinstance(n, np.ndarray) else n
        if not np.isscalar(n) or n == 0:
            raise NotImplementedError("only a scalar power other than 0 leaves an array sparse")
        return (self if dtype is None else self.astype(dtype, copy=False))._map("power", n)

    def __pow__(self, n: Any) -> Any:
        return self.power(n)

    def __floordiv__(self, divisor: Any) -> Any:
        return self._map("floor_divide", divisor) if np.isscalar(divisor) else NotImplemented

    def __mod__(self, divisor: Any) -> Any:
        return self._map("remainder", divisor) if np.isscalar(divisor) else NotImplemented

    def clip(self: Any, min: Any = None, max: Any = None) -> Any:
        """Limits the elements to a range. Either limit may be None, and both must be scalars."""
        if np.ndim(min) or np.ndim(max):
            raise TypeError("the limits must be scalars; use maximum and minimum for arrays")
        if min is not None and max is not None and min <= 0 <= max:
            return self._map("clip", min, max)
        raised = self.copy() if min is None else self.maximum(min)
        return raised if max is None else raised.minimum(max)

    def maximum(self, other: Any) -> Any:
        """The greater of each two elements. The result is dense if the other operand is."""
        return self._combine("maximum", other)

    def minimum(self, other: Any) -> Any:
        """The lesser of each two elements. The result is dense if the other operand is."""
        return self._combine("minimum", other)
