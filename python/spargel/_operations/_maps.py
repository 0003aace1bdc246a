"""Functions of a storage's values. Their names, and the types of their results, are NumPy's."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._binding import _c, _codes
from .._binding._c import lib
from .._operands import _dense, _dtypes
from .._operands._arrays import DType, Kind
from .._stored._storage import Storage
from . import _arithmetic

_OTHER_NAMES = {"absolute": "abs", "positive": "copy"}
# The functions that are others with a constant operand.
_WITH_CONSTANT: dict[str, tuple[str, float]] = {
    "square": ("power", 2),
    "deg2rad": ("multiply", np.pi / 180),
    "rad2deg": ("multiply", 180 / np.pi),
}
# As in SciPy, these leave the entries in their order, and repeated ones apart.
_LINEAR = {"copy", "negative", "conjugate", "real", "imag", "multiply", "divide"}
# These can take a whole number out of its type's range, or give a zero a sign.
_WRAPPING = {"negative", "abs", "add", "subtract", "multiply", "floor_divide", "remainder"}
_WRAPPING |= {"power", "round"}
_PYTHON_NUMBERS = (int, float, complex)


class _Types(NamedTuple):
    operand: DType  # what NumPy casts an operand to
    result: DType
    wraps: bool


@cache
def _types(name: str, own: DType, *operands: Any) -> _Types:
    """Each operand is a dtype, or the class of a Python number. NumPy raises if it has no loop."""
    if name in ("real", "imag", "round"):
        operand, result = _dtypes.FLOAT64, getattr(np, name)(np.zeros(1, own)).dtype
    elif name == "clip":
        operand = result = np.result_type(
            own, *(x() if x in _PYTHON_NUMBERS else x for x in operands)
        )
    else:
        *_, operand, result = getattr(np, name).resolve_dtypes((own, *operands, None))
    name = _WITH_CONSTANT[name][0] if name in _WITH_CONSTANT else _OTHER_NAMES.get(name, name)
    return _Types(operand, _dtypes.checked(result), _dtypes.is_whole(result) and name in _WRAPPING)


def _type_of(scalar: Any) -> Any:
    return type(scalar) if type(scalar) in _PYTHON_NUMBERS else np.asarray(scalar).dtype


def _as_operand(scalar: Any, types: _Types) -> complex:
    """Like NumPy, it refuses an integer that the result's type cannot hold."""
    if types.result.kind in "iu" and types.operand.kind in "iu":
        types.operand.type(scalar)
    return _arithmetic.rounded(scalar, types.operand)


@cache
def _options(format: str, block: int, dtype: DType, flags: int) -> _c.ConvertOptions:
    return _c.ConvertOptions(
        format=0 if flags & _c.AS_STORED else _codes.FORMATS.code(format),
        block_size=0 if flags & _c.AS_STORED else block,
        value_type=_codes.TYPES[_dtypes.stored(dtype)],
        flags=flags | _c.NO_FINAL_WAIT,
    )


def _prepared(A: Storage, dtype: DType, flags: int, is_linear: bool) -> tuple[Storage, Any]:
    """Returns A, with repeated entries summed in its own type if need be, and the options."""
    if not A.is_sorted:
        if is_linear and (dtype == A.dtype or not _dtypes.is_whole(A.dtype)):
            flags |= _c.AS_STORED
        else:
            A = A.convert(A.format)
    return A, _options(A.format, A.desc.block_size, dtype, flags)


def _check_exact(name: str, A: Storage, size: int) -> None:
    """For a function of whole numbers, whose operand is at most this in size."""

    def bound(largest: int) -> int:
        if name == "power":
            return int(largest ** min(size, 53))
        return largest * size if name == "multiply" else largest + size

    if bound(256**A.dtype.itemsize) >= _dtypes.LARGEST_EXACT:
        _dtypes.check_exact(bound(A.largest()), "a power" if name == "power" else "a result")


def _finished(A: Storage, result: Storage, types: _Types) -> Storage:
    result = result.wrapped_to(types.result) if types.wraps else result
    result.packing = A.packing
    return result


def apply(name: str, A: Storage, *scalars: Any, flags: int = 0) -> Storage:
    """Applies a function to the entries of A. The result has A's format."""
    types = _types(name, A.dtype, *map(_type_of, scalars))
    name = _OTHER_NAMES.get(name, name)
    is_linear = name in _LINEAR and not flags
    if name in _WITH_CONSTANT:
        name, constant = _WITH_CONSTANT[name]
        scalars = (constant,)
    A, options = _prepared(A, types.result, flags, is_linear)
    if types.wraps and name == "power" and scalars[0] < 0:
        raise ValueError("Integers to negative integer powers are not allowed.")
    numbers = [_as_operand(scalar, types) for scalar in scalars]
    if types.wraps and name in ("add", "subtract", "multiply", "power"):
        _check_exact(name, A, abs(int(scalars[0])))
    if name == "round" and _dtypes.is_whole(A.dtype):
        numbers = [min(number.real, 0) for number in numbers]
    operands = (_c.Scalar * len(numbers))(*((x.real, x.imag) for x in numbers)) if numbers else None
    arguments = (_codes.FUNCTIONS.code(name), A.handle, len(numbers), operands, options)
    return _finished(A, A.make(lib.spargel_map, *arguments, dtype=types.result), types)


def compare(name: str, A: Storage, scalar: Any) -> Storage:
    """Returns True at the entries for which a comparison holds, and stores no others."""
    return apply(name, A, scalar, flags=_c.DROP_ZEROS)


def with_dense(name: str, A: Storage, x: Any, kind: Kind) -> Storage:
    """Applies a function to the entries of A and of a two-dimensional array that broadcasts."""
    device, context = A.device, A.device.context
    own = _dtypes.checked(kind.dtype(x))
    types = _types(name, A.dtype, own)
    A, options = _prepared(A, types.result, 0, name == "multiply")
    x, kind = _dense.reachable(x, kind, device)
    if types.wraps:
        _check_exact(name, A, _dtypes.largest_size(x))
    x = kind.packed(x, _dtypes.stored(own))
    with context.lock:
        _dense.follow(context, device, kind)
        operand = _dense.Operand(context, device, x, kind, _dense.Layout(*x.shape))
        arguments = (_codes.FUNCTIONS.code(name), A.handle, operand, options)
        result = A.make(lib.spargel_map_with_dense, *arguments, dtype=types.result)
    return _finished(A, result, types)


def pair(name: str, A: Storage, B: Storage, dtype: DType) -> Storage:
    """Returns the minimum, the maximum or a comparison of A and B, whose common type is `dtype`."""
    dtype = _types(name, dtype, dtype).result
    B.refresh()
    arguments = (A.handle, B.handle, _arithmetic.pair_options(A, B, dtype))
    return A.make(lib.spargel_map_pair, _codes.FUNCTIONS.code(name), *arguments, dtype=dtype)
