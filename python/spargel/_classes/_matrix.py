"""The sparse array classes."""

import operator
import warnings
from math import gcd
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._binding import _c
from .._operands import _dtypes
from .._operands._arrays import DType, as_array, is_sparse, is_torch
from .._operations import _structure
from .._runtime._device import Device, open_device
from .._stored import _build, _export
from .._stored._build import Parts, Shape
from ._algebra import Algebra
from ._indexing import Indexing
from ._view import CLASSES, from_storage, left_to_scipy


class Sparse(Algebra, Indexing):
    """What the array classes and the matrix classes share."""

    def __init__(
        self,
        arg1: Any,
        shape: Shape | None = None,
        dtype: Any = None,
        copy: bool = False,
        *,
        device: object = None,
        maxprint: int | None = None,
    ) -> None:
        """Takes what SciPy's constructor does, and CuPy's and PyTorch's arrays. It always copies.

        `device` is "cpu", "cuda", "vulkan" or "auto"; by default, it is where the input lives.
        """
        self._construct(arg1, shape, dtype, device, block=0)

    def _construct(self, arg1: Any, shape: Any, dtype: Any, device: object, block: int) -> None:
        shape = None if shape is None else _build.checked_shape(shape)
        dtype = None if dtype is None else _dtypes.checked(dtype)
        source = _read(
            self.format, arg1, shape, None if device is None else open_device(device), dtype
        )
        if shape not in (None, source.shape):
            raise ValueError(f"shape is {shape}, but the input has shape {source.shape}")
        found = source._as(self.format, block)
        self._storage, self._transposed = found._storage, found._transposed

    def __repr__(self) -> str:
        blocks = f" in {self._storage.block}x{self._storage.block} blocks" * (self.format == "bsr")
        return (
            f"<spargel.{self.format}_array of shape {self.shape} with {self.nnz} stored "
            f"{self.dtype} values{blocks}, on {self.device} ({self._storage.device.info.name})>"
        )

    # ---- Arrays ----

    @property
    def data(self) -> NDArray[Any]:
        """The values, as a NumPy array. Writing to it changes the matrix.

        While it or any view of it lives, every operation first looks through it for changes.
        Assigning to it copies the values, and widens the matrix's type to hold them.
        """
        return self._storage.lend_values()

    @data.setter
    def data(self, values: Any) -> None:
        values, kind = as_array(values, "data")
        if tuple(values.shape) != self._storage.data_shape:
            raise ValueError(
                f"data must have shape {self._storage.data_shape}, not {tuple(values.shape)}"
            )
        self._assign_values(values, kind)

    def _index_array(self, which: int) -> NDArray[Any]:
        array = self._storage.indices()[which ^ (self._transposed and self.format == "coo")]
        array.flags.writeable = False  # it is a copy, and the pattern cannot change
        return array

    def _parts(self) -> Parts:
        parts = _build.parts_of(self._storage)
        mirrored = self._transposed and self.format == "coo"
        indices = (parts.indices[1], parts.indices[0]) if mirrored else parts.indices
        return Parts(self.format, parts.data, indices, self.shape)

    # ---- Other forms ----

    def asformat(self, format: str | None, copy: bool = False) -> "Sparse":
        if format in ("lil", "dok", "dia"):
            raise left_to_scipy(format)
        if format is not None and format not in CLASSES:
            raise ValueError(f"format is {format!r}, but must be one of {', '.join(CLASSES)}")
        result: Sparse = self._as(format or self.format, copy=copy)
        return result

    def tocsr(self, copy: bool = False) -> "csr_array":
        result: csr_array = self._as("csr", copy=copy)
        return result

    def tocsc(self, copy: bool = False) -> "csc_array":
        result: csc_array = self._as("csc", copy=copy)
        return result

    def tocoo(self, copy: bool = False) -> "coo_array":
        result: coo_array = self._as("coo", copy=copy)
        return result

    def tobsr(self, blocksize: Shape | None = None, copy: bool = False) -> "bsr_array":
        result: bsr_array = self._as("bsr", _square_block(blocksize, self.shape), copy=copy)
        return result

    def toarray(self, order: Any = None, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Returns the matrix as a dense NumPy array."""
        dense = _export.to_dense(self._storage)
        dense = np.asarray(dense.T if self._transposed else dense, order=order or "C")
        if out is None:
            return dense
        if out.shape != dense.shape or out.dtype != dense.dtype:
            raise ValueError("out must have the matrix's shape and dtype")
        out[...] = dense
        return out

    def todense(self, order: Any = None, out: NDArray[Any] | None = None) -> NDArray[Any]:
        return self.toarray(order, out)

    def to_scipy(self) -> Any:
        """Returns a SciPy array in the same format. SciPy has no float16, so it gets float32."""
        return _export.to_scipy(self._parts())

    def to_torch(self) -> Any:
        """A sparse tensor in the same layout: on the same CUDA device, or else on the CPU."""
        ready = self._storage.is_sorted and not self._transposed
        return _export.to_torch(self._storage if ready else self._converted(self.format))

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = (self.format, _export.as_arguments(self._parts()), self.shape, self.device)
        return _unpickle, arguments, (None, {"packing": True}) if self.packing else None

    def eliminate_zeros(self) -> None:
        """Removes the stored zeros in place. Repeated entries are summed first."""
        with self._storage.device.context.lock:
            old = self._storage
            kept = _structure.drop_zeros(old if old.is_sorted else old.convert("csr"), old.format)
            if kept.entries < old.entries:
                self._replace(kept)

    def conj(self, copy: bool = True) -> Self:
        if self.dtype.kind != "c":
            return self.copy() if copy else self
        return self._over(self._storage.convert(self._storage.format, _c.OP_CONJUGATE))

    conjugate = conj

    def diagonal(self, k: int = 0) -> NDArray[Any]:
        """Returns diagonal k as a NumPy array. k > 0 is above the main diagonal."""
        k = operator.index(k)
        if k == 0:
            return _export.diagonal(self._storage)
        rows, cols = self.shape
        if not -rows < k < cols:
            return np.empty(0, self.dtype)
        # The main diagonal, once zero rows or columns are put in front.
        entries = self.tocoo()._parts()
        row, col = (indices.astype(np.int64) for indices in entries.indices)
        down, right = max(k, 0), max(-k, 0)
        shifted = Parts("coo", entries.data, (row + down, col + right), (rows + down, cols + right))
        return _export.diagonal(_build.from_parts(shifted, self._storage.device))[abs(k) :]

    def trace(self, offset: int = 0) -> Any:
        diagonal = self.diagonal(offset)
        if self.dtype.kind in "iu" and abs(diagonal.sum(dtype=float)) >= 2**62:
            raise OverflowError("the trace may not fit in 64 bits; convert to a floating type")
        return diagonal.sum()

    # ---- Plans ----

    @property
    def packing(self) -> bool:
        """Whether products use a packed copy. That is often faster, but sums in another order."""
        return self._storage.packing

    @packing.setter
    def packing(self, choice: bool) -> None:
        self._storage.set_packing(bool(choice))

    @property
    def plans(self) -> list[str]:
        """How each kind of product so far is computed, in words."""
        storage = self._storage
        with storage.device.context.lock:
            return [str(plan) for plan in (*storage.plans.values(), *storage.recent_plans.values())]


class _Compressed(Sparse):
    @property
    def indptr(self) -> NDArray[Any]:
        return self._index_array(0)

    @property
    def indices(self) -> NDArray[Any]:
        return self._index_array(1)


class Csr(_Compressed):
    format = "csr"


class Csc(_Compressed):
    format = "csc"


class Bsr(_Compressed):
    format = "bsr"

    def __init__(
        self,
        arg1: Any,
        shape: Shape | None = None,
        dtype: Any = None,
        copy: bool = False,
        blocksize: Shape | None = None,
        *,
        device: object = None,
        maxprint: int | None = None,
    ) -> None:
        self._construct(arg1, shape, dtype, device, _square_block(blocksize, (0, 0)))
        _square_block(blocksize, self.shape)

    @property
    def blocksize(self) -> Shape:
        return self._storage.block, self._storage.block


class Coo(Sparse):
    format = "coo"

    @property
    def row(self) -> NDArray[Any]:
        return self._index_array(0)

    @property
    def col(self) -> NDArray[Any]:
        return self._index_array(1)

    @property
    def coords(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return self.row, self.col


class sparray(Sparse):
    """A two-dimensional sparse array on a device. The base of the four formats."""


class csr_array(Csr, sparray):
    """Compressed sparse rows."""


class csc_array(Csc, sparray):
    """Compressed sparse columns."""


class bsr_array(Bsr, sparray):
    """Compressed sparse rows of square blocks. Oblong ones are cut into equal squares."""


class coo_array(Coo, sparray):
    """Coordinates and values, in any order. Repeated entries count as their sum."""


def _square_block(blocksize: Any, shape: Shape) -> int:
    """Returns the size of the largest squares that tile such a block, or 0 for None."""
    if blocksize is None:
        return 0
    blocksize = _build.checked_shape(blocksize, "blocksize")
    _build.block_counts(shape, blocksize)
    return gcd(*blocksize)


def _read(
    format: str, given: Any, shape: Shape | None, device: Device | None, dtype: DType | None
) -> Any:
    """A new matrix, in whichever format is nearest to the input."""
    if isinstance(given, Sparse):
        moved = given.to(device.info if device else given.device)
        return moved.astype(moved.dtype if dtype is None else dtype, copy=moved is given)
    if is_sparse(given):
        return from_storage(_build.from_parts(_build.foreign_parts(given), device, dtype))
    if not isinstance(given, tuple):
        return from_storage(_build.from_dense(given, device, dtype))
    if all(np.isscalar(item) for item in given):
        return from_storage(_build.empty(_build.checked_shape(given), device, dtype))
    return from_storage(_build.from_parts(_build.tuple_parts(format, given, shape), device, dtype))


def as_matrix(A: Any, b: Any) -> Sparse:
    """Copies another library's matrix to b's GPU, or else to its own device. Ours is not copied."""
    if isinstance(A, Sparse):
        return A
    if callable(A) or (hasattr(A, "solve") and not is_torch(A)):  # a tensor has such a method
        raise TypeError(
            f"{type(A).__name__} is not a matrix; an iterative solver also takes a LinearOperator"
        )
    home = None if b is None else _build.home_of(*as_array(b, "b"))
    return csr_array(A, device=None if home is None or home.is_host else home.info)


def _unpickle(format: str, arrays: tuple[Any, ...], shape: Shape, device: str) -> Sparse:
    """Stored pickles name spargel._unpickle and pass these arguments, so neither may change."""
    try:
        open_device(device)
    except RuntimeError as error:
        warnings.warn(f"the matrix is loaded on the CPU, since {error}", stacklevel=2)
        device = "cpu"
    matrix: Sparse = CLASSES[format](arrays, shape, device=device)
    return matrix
