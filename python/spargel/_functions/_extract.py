"""Many dense submatrices at once."""

import ctypes
import operator
from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from .._binding import _c, _codes
from .._binding._c import lib
from .._binding._errors import check
from .._classes._matrix import Sparse
from .._operands import _dense, _dtypes
from .._operands._arrays import NUMPY, DType, Kind, as_array, is_sparse
from .._operations import _keys
from .._stored._storage import Storage
from ._stack import as_two_dimensional

_MASK_TYPES: dict[int, DType] = {
    _c.OUTPUT_BYTES: np.dtype(bool),
    _c.OUTPUT_BITS: np.dtype(np.uint64),
}


class Blocks(Sequence[Any]):
    """Dense arrays, each a view of one flat array.

    Block k is `data[offsets[k] : offsets[k + 1]]` in the shape `shapes[k]`, and belongs to set
    `first + k`.
    """

    def __init__(self, data: Any, shapes: NDArray[np.int64], first: int = 0) -> None:
        self.data, self.shapes, self.first = data, shapes, first
        self.offsets = np.concatenate([[0], np.cumsum(shapes[:, 0] * shapes[:, 1])])

    def __len__(self) -> int:
        return len(self.shapes)

    @overload
    def __getitem__(self, k: int) -> Any: ...
    @overload
    def __getitem__(self, k: slice) -> list[Any]: ...
    def __getitem__(self, k: int | slice) -> Any:
        if isinstance(k, slice):
            return [self[each] for each in range(len(self))[k]]
        if not -len(self) <= k < len(self):
            raise IndexError(f"there is no block {k}; there are {len(self)}")
        k %= len(self)
        first, end = self.offsets[k : k + 2].tolist()
        return self.data[first:end].reshape(self.shapes[k].tolist())

    def __repr__(self) -> str:
        return (
            f"<{len(self)} dense blocks of {self.data.dtype}, {self.offsets[-1]} elements in all>"
        )


def _one_set(given: Any, name: str) -> NDArray[Any]:
    x, kind = as_array(sorted(given) if isinstance(given, set | frozenset) else given, name)
    if x.ndim != 1:
        raise ValueError(
            f"each of {name} must be one-dimensional, but one has shape {tuple(x.shape)}"
        )
    return np.asarray(_keys.integers(kind.to_numpy(x), NUMPY, name))


def _flattened(given: Any, name: str) -> tuple[Any, Kind, Any]:
    """All the indices, their kind, and the size of each set."""
    if getattr(given, "ndim", None) == 2:
        x, kind = as_array(given, name)
        return x.reshape(-1), kind, np.full(x.shape[0], x.shape[1])
    sets = [_one_set(each, name) for each in given]
    return np.concatenate([np.empty(0, np.int32), *sets]), NUMPY, [len(each) for each in sets]


def _sets(given: Any, name: str, A: Sparse) -> tuple[_c.Sets, Any]:
    """Returns the C library's sets, and the arrays that must outlive them. Hold the lock."""
    device = A._storage.device
    if is_sparse(given):
        pattern = A._nearby(as_two_dimensional(given, A.device))
        rows = pattern._rows_or_coo(pattern.dtype)
        return _c.Sets(pattern=rows.handle._as_parameter_), rows
    indices, kind, sizes = _flattened(given, name)
    indices, kind = _dense.reachable(indices, kind, device)
    indices = _keys.integers(indices, kind, name)
    indices = indices if len(indices) < 2**31 else kind.packed(indices, np.dtype(np.int64))
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(kind.dtype(indices))
    _dense.follow(device.context, device, kind)
    sets = _c.Sets(
        count=len(sizes),
        offsets=offsets.ctypes.data,
        indices=kind.address(indices),
        type=_codes.TYPES[offsets.dtype],
        flags=_c.FROM_END,
    )
    return sets, (offsets, indices)


def _options(A: Sparse, threshold: Any, compare: str, packed: bool) -> _c.ExtractOptions:
    comparison = _codes.COMPARISONS.code(compare)
    if threshold is None:
        if compare != ">":
            raise ValueError("compare needs a threshold")
        return _c.ExtractOptions(output=_c.OUTPUT_BITS if packed else _c.OUTPUT_VALUES)
    if A.dtype.kind == "f":  # NumPy compares a Python number in the array's own precision
        with np.errstate(over="ignore"):
            threshold = np.asarray(threshold, np.result_type(A.dtype, threshold)).item()
    return _c.ExtractOptions(
        output=_c.OUTPUT_BITS if packed else _c.OUTPUT_BYTES,
        comparison=comparison,
        threshold=float(threshold),
    )


def _by_rows(A: Sparse) -> Storage:
    """A's own storage, or a conversion that A keeps."""
    if A._storage.is_sorted and A.format == "csr":
        return A._operand(A.dtype)
    found: Storage = A._storage.derived(("rows", A._transposed), lambda: A._rows_or_coo(A.dtype))
    return found


class _Extraction:
    def __init__(self, A: Sparse, row_sets: Any, col_sets: Any, options: _c.ExtractOptions) -> None:
        self.storage = storage = _by_rows(A)
        self.context, self.output = storage.device.context, options.output
        self.dtype = _MASK_TYPES.get(options.output, storage.stored_dtype)
        self.all = _c.BlockBatch()
        with self.context.lock:
            storage.refresh()
            self.source, self.version = A._storage, A._storage.version
            rows, _held = _sets(row_sets, "row_sets", A)
            cols, _also = (None, None) if col_sets is None else _sets(col_sets, "col_sets", A)
            self.plan = self.context.make(
                "plan", lib.spargel_extract_plan, storage.handle, rows, cols, options
            )
        check(lib.spargel_extract_layout(self.plan, self.all))

    def length(self, batch: _c.BlockBatch) -> int:
        return int(batch.bytes // self.dtype.itemsize)

    def blocks(self, batch: _c.BlockBatch, data: Any, kind: Kind) -> Blocks:
        rows, cols = (
            np.ctypeslib.as_array(sizes, (batch.count,)) for sizes in (batch.rows, batch.cols)
        )
        if self.output == _c.OUTPUT_VALUES:
            data = _dtypes.from_stored(data, kind, self.storage.dtype)
        widths = (cols + 63) // 64 if self.output == _c.OUTPUT_BITS else cols
        return Blocks(data, np.stack([rows, widths], axis=1), batch.first)

    def batches(self) -> Iterator[_c.BlockBatch]:
        batch = _c.BlockBatch()
        while batch.first + batch.count < self.all.count:
            with self.context.lock:
                if self.source.version != self.version:
                    raise RuntimeError("the matrix's values changed during the extraction")
                check(lib.spargel_extract_batch(self.plan, batch.first + batch.count, batch))
            yield batch

    def run_into(self, data: Any, kind: Kind) -> None:
        device, address = self.storage.device, kind.address(data)
        if kind is NUMPY and not device.is_host:
            for batch in self.batches():
                ctypes.memmove(address + batch.offsets[0], batch.data, batch.bytes)
            return
        with self.context.lock:
            _dense.follow(self.context, device, kind)
            check(lib.spargel_extract_run(self.plan, address, self.all.bytes))


def extract(
    A: Any,
    row_sets: Any,
    col_sets: Any = None,
    threshold: Any = None,
    *,
    compare: str = ">",
    packed: bool = False,
    like: Any = None,
) -> Blocks:
    """The dense block A[np.ix_(I, J)] for each set I and its J; by default, J is I.

    Sets are a sequence of index arrays, the rows of a two-dimensional one, or a sparse matrix that
    gives the columns stored in each of its rows. With a threshold, the blocks are booleans, for
    `block > threshold` or another comparison. With `packed`, they are bits: column j is bit j % 64
    of the uint64 at [i, j // 64]. The blocks are NumPy arrays, or of the kind and device of `like`.
    """
    A = as_two_dimensional(A)
    job = _Extraction(A, row_sets, col_sets, _options(A, threshold, compare, packed))
    like, kind = as_array(np.empty(0) if like is None else like, "like")
    index = kind.cuda_index(like)
    near = kind if index is not None and index == job.storage.device.cuda_index else NUMPY
    data = near.empty((job.length(job.all),), job.dtype, like)
    job.run_into(data, near)
    return job.blocks(job.all, data if near is kind else kind.from_numpy(data, like), kind)


def extract_batches(
    A: Any,
    row_sets: Any,
    col_sets: Any = None,
    threshold: Any = None,
    *,
    compare: str = ">",
    packed: bool = False,
    batch_bytes: int = 32 << 20,
) -> Iterator[Blocks]:
    """`extract`, a batch at a time and as NumPy arrays. A GPU computes the next one meanwhile."""
    A = as_two_dimensional(A)
    options = _options(A, threshold, compare, packed)
    options.batch_bytes = min(operator.index(batch_bytes), _codes.LARGEST_SIZE)
    if batch_bytes < 1:
        raise ValueError(f"batch_bytes is {batch_bytes}, but must be at least 1")
    job = _Extraction(A, row_sets, col_sets, options)

    def copied(batch: _c.BlockBatch) -> Blocks:
        data = np.empty(job.length(batch), job.dtype)
        ctypes.memmove(data.ctypes.data, batch.data, batch.bytes)
        return job.blocks(batch, data, NUMPY)

    return map(copied, job.batches())
