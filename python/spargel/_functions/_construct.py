"""Identities, diagonals, Kronecker products and random matrices. The arguments are SciPy's.

Each function that has no sparse operand also takes `device`, as the classes do.
"""

import operator
import warnings
from collections.abc import Callable
from math import gcd, prod
from typing import Any

import numpy as np

from .._classes._matrix import Sparse
from .._classes._vector import Vector
from .._classes._view import from_storage
from .._operands import _dtypes
from .._operands._arrays import NUMPY, DType, Kind, as_array
from .._operations import _constructors, _structure
from .._runtime._device import Device, open_device
from .._stored import _build
from .._stored._storage import Storage
from ._kinds import is_any_array
from ._stack import built_as, on_one_device

_INEXACT: Any = object()  # the default dtype of diags, which is not that of None


def _finished(storage: Storage, format: str | None, *, matrix: bool) -> Sparse:
    result: Sparse = from_storage(storage, matrix=matrix).asformat(format)
    return result


def _device(device: object) -> Device:
    return open_device("cpu" if device is None else device)


# ---- Diagonals ----


def _diagonal_length(shape: tuple[int, int], k: int) -> int:
    return min(shape[0] + min(k, 0), shape[1] - max(k, 0))


def _checked_length(shape: tuple[int, int], k: int) -> int:
    length = _diagonal_length(shape, k)
    if length < 0:
        raise ValueError(f"Offset {k} is out of bounds for the shape {shape}")
    return length


def eye_array(
    m: int,
    n: int | None = None,
    *,
    k: int = 0,
    dtype: Any = float,
    format: str | None = None,
    device: object = None,
) -> Sparse:
    """Ones on diagonal k. CSR by default."""
    shape, k = _build.checked_shape((int(m), int(m if n is None else n))), operator.index(k)
    _checked_length(shape, k)
    made = _constructors.identity(
        _device(device), shape, k, built_as(format), _dtypes.checked(dtype)
    )
    return _finished(made, format, matrix=False)


def eye(
    m: int,
    n: int | None = None,
    k: int = 0,
    dtype: Any = float,
    format: str | None = None,
    *,
    device: object = None,
) -> Sparse:
    """Like eye_array, but a matrix."""
    result: Sparse = eye_array(m, n, k=k, dtype=dtype, format=format, device=device)._as_family(
        True
    )
    return result


def identity(
    n: int, dtype: Any = "d", format: str | None = None, *, device: object = None
) -> Sparse:
    """The identity, as a matrix. CSR by default."""
    return eye(n, dtype=dtype, format=format, device=device)


def _listed_diagonals(diagonals: Any, offsets: Any) -> list[tuple[int, Any, Kind]]:
    if np.ndim(offsets) == 0:
        diagonals, offsets = [diagonals], [offsets]
    arrays = [as_array(diagonal, "a diagonal") for diagonal in diagonals]
    are_vectors = all(x.shape[:-1] in ((), (1,)) for x, _ in arrays)  # numpy.matrix has only rows
    if len(arrays) != len(offsets) or not are_vectors:
        raise ValueError("there must be one offset for each diagonal, and each must be a vector")
    pairs = zip(offsets, arrays, strict=True)
    return [(operator.index(k), x.reshape(-1), kind) for k, (x, kind) in pairs]


def _type_of_diagonals(dtypes: list[DType], asked: Any) -> DType:
    if asked is not None and asked is not _INEXACT:
        return _dtypes.checked(asked)
    common = _dtypes.checked(np.result_type(*dtypes) if dtypes else float)
    if asked is None:
        return common
    inexact = np.result_type(common, *(float for own in dtypes if _dtypes.is_whole(own)))
    if inexact != common:
        warnings.warn(
            f"the diagonals are {common}, but the output has been cast to {inexact}, as by SciPy, "
            "whose default is to change; pass dtype=None to keep their type, or name a dtype",
            FutureWarning,
            stacklevel=4,
        )
    return inexact


def _diags(
    diagonals: Any, offsets: Any, shape: Any, format: str | None, dtype: Any, device: object
) -> Storage:
    given = _listed_diagonals(diagonals, offsets)
    if shape is None and not given:
        raise ValueError("without diagonals, the shape cannot be inferred; pass shape=")
    shape = _build.checked_shape(
        (len(given[0][1]) + abs(given[0][0]),) * 2 if shape is None else shape
    )
    dtype = _type_of_diagonals([kind.dtype(x) for _, x, kind in given], dtype)
    fitted = []
    for k, x, kind in given:
        length = _checked_length(shape, k)
        if len(x) < length and len(x) != 1:
            raise ValueError(
                f"diagonal {k} has {len(x)} values, but needs {length} for the shape {shape}"
            )
        fitted.append((k, x[:length], kind))
    home = _build.home_of(*given[0][1:]) if device is None and given else _device(device)
    return _constructors.from_diagonals(home, shape, fitted, built_as(format), dtype)


def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: Any = None,
    format: str | None = None,
    dtype: Any = _INEXACT,
    device: object = None,
) -> Sparse:
    """From a vector or a number for each offset. CSR by default, and zeros are not stored."""
    return _finished(_diags(diagonals, offsets, shape, format, dtype, device), format, matrix=False)


def diags(
    diagonals: Any,
    offsets: Any = 0,
    shape: Any = None,
    format: str | None = None,
    dtype: Any = _INEXACT,
    *,
    device: object = None,
) -> Sparse:
    """Like diags_array, but a matrix."""
    return _finished(_diags(diagonals, offsets, shape, format, dtype, device), format, matrix=True)


def spdiags(
    data: Any,
    diags: Any,
    m: Any = None,
    n: int | None = None,
    format: str | None = None,
    *,
    device: object = None,
) -> Sparse:
    """A matrix in which data[d, j] is the element of diagonal diags[d] in column j."""
    table, kind = as_array(data, "data")
    table, offsets = table.reshape(1, -1) if table.ndim < 2 else table, np.atleast_1d(diags)
    if table.ndim != 2 or offsets.shape != (len(table),):
        raise ValueError("data must have a row for each of the offsets in diags")
    width = table.shape[1]
    shape = _build.checked_shape((width, width) if m is None else m if n is None else (m, n))
    rows = []
    for k, row in zip(map(operator.index, offsets), table, strict=True):
        length = max(_diagonal_length(shape, k), 0)
        part = row[max(k, 0) :][:length]
        if len(part) < length:
            rows.append((k, np.pad(kind.to_numpy(part), (0, length - len(part))), NUMPY))
        else:
            rows.append((k, part, kind))
    home = _build.home_of(table, kind) if device is None else _device(device)
    dtype = _dtypes.checked(kind.dtype(table))
    made = _constructors.from_diagonals(home, shape, rows, built_as(format), dtype)
    return _finished(made, format, matrix=True)


# ---- Kronecker products ----


def kron(A: Any, B: Any, format: str | None = None) -> Any:
    """The Kronecker product. By default COO, or BSR if B is at least half full."""
    is_matrix = not (is_any_array(A) or is_any_array(B))
    left, right = on_one_device([A, B])
    dtype = np.result_type(left.dtype, right.dtype)
    operands = left._rows_or_coo(dtype), right._rows_or_coo(dtype)
    if not is_matrix and all(np.ndim(x) == 1 for x in (A, B)):
        return Vector(from_storage(_constructors.kron(*operands, "coo", dtype))).asformat(format)
    makes_blocks = 2 * right.nnz >= prod(right.shape) > 0
    if format is None:
        is_tall = _structure.is_hypersparse(left.shape[0], left.nnz)
        format = "bsr" if makes_blocks and left.nnz and not is_tall else "coo"
    made = _constructors.kron(*operands, built_as(format), dtype)
    if format == "bsr" and makes_blocks:
        made = made.convert("bsr", block=gcd(*right.shape))
    return _finished(made, format, matrix=is_matrix)


def kronsum(A: Any, B: Any, format: str | None = None) -> Sparse:
    """kron(I, A) + kron(B, I), for square A and B. CSR by default."""
    is_matrix = not (is_any_array(A) or is_any_array(B))
    if not is_matrix and any(np.ndim(x) != 2 for x in (A, B)):
        raise ValueError("kronsum requires 2D inputs")
    left, right = on_one_device([A, B])
    dtype = np.result_type(left.dtype, right.dtype)
    operands = left._rows_or_coo(dtype), right._rows_or_coo(dtype)
    made = _constructors.kron_sum(*operands, built_as(format), dtype)
    return _finished(made, format, matrix=is_matrix)


# ---- Random matrices ----


def _random_bytes(rng: Any, random_state: Any) -> Callable[[int], bytes]:
    """Without a generator or a seed, np.random.seed decides, as in SciPy."""
    if rng is not None and random_state is not None:
        raise TypeError("give rng or random_state, which is its older name, but not both")
    rng = random_state if rng is None else rng
    if rng is None or rng is np.random:
        return np.random.bytes
    return rng.bytes if isinstance(rng, np.random.RandomState) else np.random.default_rng(rng).bytes


def _random_integers(draw: Callable[[int], bytes], count: int, dtype: DType) -> Any:
    """Any values of the type, or for 64 bits, any of 53 bits."""
    values = np.frombuffer(draw(count * dtype.itemsize), dtype, count)
    return values >> 11 if dtype.itemsize == 8 else values


def random_array(
    shape: Any,
    *,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: Any = None,
    rng: Any = None,
    data_sampler: Callable[..., Any] | None = None,
    random_state: Any = None,
    device: object = None,
) -> Any:
    """Random entries. A seed gives the same on every device, but not what it gives in SciPy."""
    if not 0 <= density <= 1:
        raise ValueError(f"density is {density}, but must be from 0 to 1")
    flat = len(shape) == 1
    shape, dtype = _build.checked_shape((1, *shape) if flat else shape), _dtypes.checked(dtype)
    count, draw = min(round(density * prod(shape)), prod(shape)), _random_bytes(rng, random_state)
    seed = int.from_bytes(draw(8), "little")
    made = _constructors.random(_device(device), shape, int(count), seed, "coo", dtype)
    if data_sampler is not None:
        values, kind = as_array(data_sampler(size=made.entries), "what the sampler gives")
        if tuple(values.shape) != (count,):
            raise ValueError(f"the sampler gave the shape {tuple(values.shape)}, not ({count},)")
        made.set_values(values, kind)
    elif dtype.kind in "iu":
        made.set_values(_random_integers(draw, made.entries, dtype), NUMPY)
    elif dtype.kind == "b":
        made.set_values(np.ones(made.entries, bool), NUMPY)
    return (Vector(from_storage(made)) if flat else from_storage(made)).asformat(format)


def random(
    m: int,
    n: int | None,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: Any = None,
    rng: Any = None,
    data_rvs: Callable[[int], Any] | None = None,
    *,
    random_state: Any = None,
    device: object = None,
) -> Sparse:
    """Like random_array, but a matrix. `data_rvs` is called with the number of values."""
    result: Sparse = random_array(
        (int(m), int(m if n is None else n)),
        density=density,
        format=format,
        dtype=dtype,
        rng=rng,
        data_sampler=None if data_rvs is None else lambda size: data_rvs(size),
        random_state=random_state,
        device=device,
    )._as_family(True)
    return result


def rand(
    m: int,
    n: int | None,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: Any = None,
    rng: Any = None,
    *,
    random_state: Any = None,
    device: object = None,
) -> Sparse:
    """A random matrix with uniform values."""
    return random(m, n, density, format, dtype, rng, random_state=random_state, device=device)
