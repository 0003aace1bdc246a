"""What stands between the brackets of A[...], as the C library's indices."""

import operator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from .._binding import _c, _codes
from .._binding._errors import IndexOutOfRangeError
from .._operands import _dense
from .._operands._arrays import NUMPY, Kind, as_array, is_sparse
from .._runtime._device import Device
from .._stored._build import Shape

_BOOL, _INT32, _INT64 = np.dtype(bool), np.dtype(np.int32), np.dtype(np.int64)
_ALL = slice(None)
_TOO_MANY_DIMENSIONS = "the index would give more than two dimensions; >2D is not supported"


@dataclass(slots=True)
class Axis:
    index: _c.Index | None  # None is all
    count: int | None  # None for a mask, whose count is rarely needed
    array: Any = None  # what `index` points to
    kind: Kind = NUMPY

    def __len__(self) -> int:
        return int(self.array.sum()) if self.count is None else self.count


@dataclass(slots=True)
class Key:
    rows: Axis
    cols: Axis
    dropped: tuple[bool, bool] = (False, False)  # an integer leaves no dimension
    points: tuple[int, ...] | None = None  # their shape, if rows and columns go in pairs
    new_axes: tuple[int, int] = (0, 0)  # how many None puts before the others, and after them

    def axes(self, *, transposed: bool) -> tuple[Axis, Axis]:
        return (self.cols, self.rows) if transposed else (self.rows, self.cols)


def integers(x: Any, kind: Kind, name: str) -> Any:
    """Returns x packed, in a type that the C library takes as indices."""
    dtype = kind.dtype(x)
    if dtype in (_INT32, _INT64):
        return kind.packed(x, dtype)
    if dtype.kind not in "iu" and 0 not in x.shape:
        raise IndexError(f"{name} must hold integers, not {dtype} values")
    packed = kind.packed(x, _INT32 if np.can_cast(dtype, _INT32) else _INT64)
    if dtype == np.uint64 and 0 not in x.shape and packed.min() < 0:
        raise IndexOutOfRangeError(f"{name} has an index of 2**63 or more")
    return packed


def listed(x: Any, kind: Kind, device: Device) -> Axis:
    x, kind = _dense.reachable(x if x.ndim == 1 else x.reshape(-1), kind, device)
    if kind.dtype(x) == _BOOL:
        x = kind.packed(x, _BOOL)
        return Axis(_c.Index(kind=_c.MASK, count=len(x), data=kind.address(x)), None, x, kind)
    x = integers(x, kind, "an index array")
    index = _c.Index(
        kind=_c.LIST,
        type=_codes.TYPES[kind.dtype(x)],
        count=len(x),
        data=kind.address(x),
        flags=_c.FROM_END,
    )
    return Axis(index, len(x), x, kind)


@lru_cache(maxsize=256)  # a struct takes long to make, and nothing changes one
def span(start: int, count: int, step: int = 1) -> Axis:
    return Axis(_c.Index(kind=_c.RANGE, count=count, start=start, step=step), count)


def _sliced(item: slice, extent: int) -> Axis:
    start, stop, step = item.indices(extent)
    count = len(range(start, stop, step))
    if count == extent and step == 1:
        return Axis(None, extent)
    return span(start, count, step if count > 1 else 1)


def _axis(item: Any, extent: int, device: Device) -> Axis:
    if isinstance(item, tuple):
        if item[1].dtype(item[0]) == _BOOL:
            _check_mask(item[0], (extent,))
        return listed(item[0], item[1], device)
    return span(item, 1) if isinstance(item, int) else _sliced(item, extent)


def _item(given: Any, extent: int) -> Any:
    """A slice, an integer from 0, or an array and its kind."""
    if isinstance(given, slice):
        return given
    if type(given) is not int:
        try:
            x, kind = as_array(given.toarray() if is_sparse(given) else given, "an index")
        except TypeError as error:
            raise IndexError(f"Index dimensions take integers, slices or arrays: {error}") from None
        if x.ndim > 0:
            return x, kind
        if kind.dtype(x).kind not in "iu":
            raise IndexError(f"an index must be an integer, a slice or an array, not {given!r}")
        given = operator.index(kind.to_numpy(x))
    if not -extent <= given < extent:
        raise IndexOutOfRangeError(f"index ({given}) out of range for a size of {extent}")
    return given % extent


def _check_mask(mask: Any, shape: tuple[int, ...]) -> None:
    if tuple(mask.shape) != shape:
        raise IndexError(f"the bool index array has shape {tuple(mask.shape)} instead of {shape}")


def _where(mask: Any, shape: Shape) -> tuple[Any, Any]:
    """The rows and columns at which a whole matrix of booleans is true, row by row."""
    _check_mask(mask, shape)
    if is_sparse(mask):
        entries = mask.tocoo(copy=True)
        entries.sum_duplicates()
        rows, cols, true = (_on_host(x) for x in (entries.row, entries.col, entries.data))
        order = np.lexsort((cols[true], rows[true]))
        return rows[true][order], cols[true][order]
    rows, cols = np.nonzero(_on_host(mask))
    return rows, cols


def _on_host(x: Any) -> Any:
    x, kind = as_array(x, "an index")
    return kind.to_numpy(x)


def _is_whole_mask(item: Any) -> bool:
    if isinstance(item, list) and item and isinstance(item[0], list):
        item = np.asarray(item)
    return getattr(item, "ndim", 0) == 2 and str(item.dtype).endswith("bool")


def _two_items(key: Any, shape: Shape) -> tuple[Any, Any]:
    items = key if isinstance(key, tuple) else (key,)
    if len(items) == 2 and items[0] is not Ellipsis and items[1] is not Ellipsis:
        return items[0], items[1]
    ellipses = [place for place, item in enumerate(items) if item is Ellipsis]
    if len(ellipses) > 1:
        raise IndexError("an index can only have a single ellipsis")
    given = [item for item in items if item is not Ellipsis]
    if len(given) > 2:
        raise IndexError("Too many indices: a sparse array takes at most two")
    if len(given) == 1 and _is_whole_mask(given[0]):
        return _where(given[0] if hasattr(given[0], "shape") else np.asarray(given[0]), shape)
    place = ellipses[0] if ellipses else len(given)
    given[place:place] = [_ALL] * (2 - len(given))
    return given[0], given[1]


def _as_indices(item: Any, extent: int) -> tuple[Any, Kind]:
    if isinstance(item, int):
        return np.array(item), NUMPY
    x, kind = item
    if kind.dtype(x) != _BOOL:
        return x, kind
    _check_mask(x, (extent,))
    return np.flatnonzero(kind.to_numpy(x)), NUMPY


def _pairs(items: list[Any], shape: Shape, device: Device) -> Key:
    arrays = [_as_indices(item, extent) for item, extent in zip(items, shape, strict=True)]
    down, across = (tuple(x.shape) for x, _ in arrays)
    if len(down) == 2 and down[1] == 1 and across[:-1] in ((), (1,)) and across:  # as from np.ix_
        return Key(listed(*arrays[0], device), listed(*arrays[1], device))
    try:
        points = np.broadcast_shapes(down, across)
    except ValueError:
        raise IndexError(
            f"shape mismatch: index arrays of shapes {down} and {across} do not broadcast"
        ) from None
    if len(points) > 2:
        raise IndexError(_TOO_MANY_DIMENSIONS)
    if down != across:
        arrays = [(np.broadcast_to(kind.to_numpy(x), points), NUMPY) for x, kind in arrays]
    return Key(listed(*arrays[0], device), listed(*arrays[1], device), points=points)


def _with_new_axes(items: tuple[Any, ...], shape: Shape, device: Device) -> Key:
    """Parses a key that has None. It may add to at most one other dimension."""
    others = tuple(item for item in items if item is not None)
    key, added = parse(others, shape, device), len(items) - len(others)
    if added + (2 - sum(key.dropped) if key.points is None else len(key.points)) > 2:
        raise IndexError(_TOO_MANY_DIMENSIONS)
    # A list's dimension stands where the first index does; a slice's stands where the slice does.
    sliced = key.points is None and key.rows.array is None and key.cols.array is None
    gives_dimension = [
        isinstance(item, slice) or (item is Ellipsis and len(others) < 3) if sliced else True
        for item in others
    ]
    first = next((x for x, gives in zip(others, gives_dimension, strict=True) if gives), _ALL)
    place = next((place for place, item in enumerate(items) if item is first), len(items))
    before = sum(item is None for item in items[:place])
    key.new_axes = (before, added - before)
    return key


def parse(key: Any, shape: Shape, device: Device) -> Key:
    rows, cols = key if type(key) is tuple and len(key) == 2 else (key, _ALL)
    if type(rows) is slice and type(cols) is slice:  # so little work that parsing would dominate
        return Key(_sliced(rows, shape[0]), _sliced(cols, shape[1]))
    if type(rows) is int and type(cols) is int:
        return Key(span(_item(rows, shape[0]), 1), span(_item(cols, shape[1]), 1), (True, True))
    if key is None or (isinstance(key, tuple) and any(item is None for item in key)):
        return _with_new_axes((None,) if key is None else key, shape, device)
    items = [_item(*pair) for pair in zip(_two_items(key, shape), shape, strict=True)]
    dimensions = [item[0].ndim for item in items if isinstance(item, tuple)]
    if len(dimensions) == 2 or (dimensions and dimensions[0] > 1):
        if any(isinstance(item, slice) for item in items):
            raise IndexError(_TOO_MANY_DIMENSIONS)
        return _pairs(items, shape, device)
    dropped = (isinstance(items[0], int), isinstance(items[1], int))
    return Key(_axis(items[0], shape[0], device), _axis(items[1], shape[1], device), dropped)
