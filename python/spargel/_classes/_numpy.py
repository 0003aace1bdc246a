"""What NumPy's functions do with a sparse array: the right thing, or raise TypeError.

Left alone, they would take it for a single object, and np.dot would multiply element by element.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._operands._arrays import is_sparse

# These only read attributes of their argument, index it, or call its method of the same name.
_BY_ATTRIBUTE = {np.shape, np.ndim, np.size, np.iscomplexobj, np.isrealobj}
_BY_ATTRIBUTE |= {np.result_type, np.can_cast, np.common_type, np.real, np.imag, np.flip}
_BY_ATTRIBUTE |= {np.diag_indices_from, np.tril_indices_from, np.triu_indices_from}
_BY_ATTRIBUTE |= {np.sum, np.mean, np.nonzero, np.transpose, np.reshape}
_SAVING = {np.save, np.savez, np.savez_compressed}

# These have a method, whose first arguments are the same.
_WITH_METHOD = (np.max, np.min, np.nanmax, np.nanmin, np.argmax, np.argmin, np.count_nonzero)
_METHODS: dict[Any, str] = {each: each.__name__ for each in (*_WITH_METHOD, np.trace, np.diagonal)}
_METHODS |= {np.amax: "max", np.amin: "min"}

# The ufuncs of one operand that take zero to zero.
_KEEP_ZERO = {"absolute", "negative", "positive", "conjugate", "sign", "square", "sqrt"}
_KEEP_ZERO |= {"ceil", "floor", "rint", "trunc", "expm1", "log1p", "deg2rad", "rad2deg"}
_KEEP_ZERO |= {"sin", "sinh", "tan", "tanh", "arcsin", "arcsinh", "arctan", "arctanh"}
_KEEP_ZERO |= {"isnan", "isinf"}
_SYNONYMS = {"radians": "deg2rad", "degrees": "rad2deg"}

# The methods for a ufunc of two operands, if the sparse one is the first and if it is the second.
_OPERATORS = {
    "add": ("__add__", "__radd__"),
    "subtract": ("__sub__", "__rsub__"),
    "multiply": ("__mul__", "__mul__"),
    "matmul": ("__matmul__", "__rmatmul__"),
    "divide": ("__truediv__", ""),
    "floor_divide": ("__floordiv__", ""),
    "remainder": ("__mod__", ""),
    "power": ("power", ""),
    "maximum": ("maximum", "maximum"),
    "minimum": ("minimum", "minimum"),
    "equal": ("__eq__", "__eq__"),
    "not_equal": ("__ne__", "__ne__"),
    "less": ("__lt__", "__gt__"),
    "less_equal": ("__le__", "__ge__"),
    "greater": ("__gt__", "__lt__"),
    "greater_equal": ("__ge__", "__le__"),
}


def _of_elements(A: Any, name: str) -> Any:
    name = _SYNONYMS.get(name, name)
    if name not in _KEEP_ZERO:
        raise TypeError(
            f"numpy.{name} does not take a sparse array; apply it to toarray(), or to data for "
            "the stored values alone"
        )
    return A._map(name)


class _Unconverted:
    """Stands in a NumPy array for a sparse one, and refuses to be computed with.

    NumPy applies a ufunc to an object by calling its method of that name, which is passed on.
    """

    def __init__(self, A: Any) -> None:
        self._A = A

    def __repr__(self) -> str:
        return "<a sparse array; use toarray()>"

    def __getattr__(self, name: str) -> Callable[[], Any]:
        if name.startswith("_") or not isinstance(getattr(np, name, None), np.ufunc):
            raise AttributeError(name)
        return partial(_of_elements, self._A, name)

    def __abs__(self) -> Any:
        return abs(self._A)

    def __neg__(self) -> Any:
        return -self._A

    def _refuse(self, *others: object) -> NoReturn:
        raise TypeError("NumPy cannot compute with a sparse array; use its operators, or toarray()")

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __pow__ = _refuse
    __bool__ = __float__ = __int__ = __complex__ = __eq__ = __ne__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __hash__ = None  # type: ignore[assignment]


def _dot(a: Any, b: Any, out: Any = None) -> Any:
    """With more dimensions, np.dot differs from a matrix product."""
    dimensions = np.ndim(a), np.ndim(b)
    if out is not None or max(dimensions) > 2:
        return NotImplemented
    return a * b if 0 in dimensions else a @ b


def _round(a: Any, decimals: int = 0, out: Any = None) -> Any:
    return round(a, decimals) if out is None else NotImplemented


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    limits = min if a_min is None else a_min, max if a_max is None else a_max
    return (
        a.clip(*limits) if isinstance(a, NumPyFunctions) and hasattr(a, "clip") else NotImplemented
    )


_WRITTEN_HERE: dict[Any, Callable[..., Any]] = {np.dot: _dot, np.round: _round, np.around: _round}
_WRITTEN_HERE[np.clip] = _clip
_WRITTEN_HERE[np.argwhere] = lambda a: np.transpose(a.nonzero())


def _boxed(x: Any) -> Any:
    """Puts a sparse array into a NumPy array of one object, which NumPy saves as a pickle."""
    if not isinstance(x, NumPyFunctions):
        return x
    box = np.empty((), object)
    box[()] = x
    return box


def _ufunc(A: Any, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **rest: Any) -> Any:
    """NumPy's operators come here too, so `out` is how `D += A` works for a dense D."""
    if method != "__call__" or rest or (out and not isinstance(out[0], np.ndarray)):
        return NotImplemented
    position = [each is A for each in inputs].index(True)
    if ufunc.nin == 1:
        result = _of_elements(A, ufunc.__name__)
    elif name := _OPERATORS.get(ufunc.__name__, ("", ""))[position]:
        result = getattr(A, name)(inputs[1 - position])
    else:
        return NotImplemented
    if out is None or result is NotImplemented:
        return result
    np.copyto(out[0], result.toarray() if is_sparse(result) else result)
    return out[0]


class _Ufuncs:
    """`__array_ufunc__`, which NumPy looks up on the class and CuPy on the instance.

    CuPy gets None, which makes it leave `x @ A` and `c * A` to this package. A matrix class has no
    such attribute, since it could not tell np.multiply(x, A) from x * A, which is the matrix
    product. NumPy then goes by `__array_priority__`.
    """

    def __get__(self, instance: object, owner: Any) -> Any:
        if instance is not None:
            return None
        if owner._is_matrix:
            raise AttributeError("__array_ufunc__")
        return _ufunc


class NumPyFunctions:
    _is_matrix: ClassVar[bool] = False  # it is of the family for which * is the matrix product
    __array_ufunc__ = _Ufuncs()
    __array_priority__ = 100.0

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function in _WRITTEN_HERE:
            return _WRITTEN_HERE[function](*args, **kwargs)
        if function in (np.inner, np.kron) and 0 in map(np.ndim, args):
            return _dot(*args)
        if function in _SAVING:
            return function(*map(_boxed, args), **{name: _boxed(x) for name, x in kwargs.items()})
        if function in _BY_ATTRIBUTE:
            return function._implementation(*args, **kwargs)
        if args and args[0] is self and hasattr(self, _METHODS.get(function, "")):
            return getattr(self, _METHODS[function])(*args[1:], **kwargs)
        return NotImplemented

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """It cannot raise: SciPy leaves `S @ A` to this class only if it gets an object."""
        return np.array(_Unconverted(self), dtype)
