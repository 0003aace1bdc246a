"""The sparse array classes."""

import warnings
from dataclasses import replace
from math import gcd
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._operands import _dtypes
from .._operands._arrays import DType, as_array, is_sparse, is_torch
from .._runtime._device import Device, open_device
from .._stored import _build, _export
from .._stored._build import Shape
from ._algebra import Algebra
from ._entries import Entries, index_property
from ._reductions import Reductions
from ._shapes import Shapes, SortedIndices
from ._vector import Vector, as_row
from ._view import CLASSES, MATRIX_CLASSES, from_storage, left_to_scipy


class Sparse(Algebra, Shapes, Entries, Reductions):
    """What the array classes and the matrix classes share."""

    def __init__(
        self,
        arg1: Any,
        shape: Shape | None = None,
        dtype: Any = None,
        copy: bool | None = None,
        *,
        device: object = None,
        maxprint: int | None = None,
    ) -> None:
        """Takes what SciPy's constructor does, and the arrays of CuPy, PyTorch and MLX.

        It copies its input, but with `copy=False` it shares the values where it can.
        `device` is "cpu", "cuda", "vulkan" or "auto"; by default, it is where the input lives.
        """
        self._construct(arg1, shape, dtype, copy, device, maxprint, block=0)

    def _construct(
        self, arg1: Any, shape: Any, dtype: Any, copy: Any, device: Any, maxprint: Any, block: int
    ) -> None:
        shape = None if shape is None else _build.checked_shape(shape)
        dtype = None if dtype is None else _dtypes.checked(dtype)
        device = None if device is None else open_device(device)
        copy = copy is None or bool(copy)
        source = _read(type(self), arg1, shape, device, dtype, copy=copy)
        if shape not in (None, source.shape):
            raise ValueError(f"inconsistent shapes: {shape} is asked for, but {source.shape} given")
        found = source._as(self.format, block)
        if copy:
            self._storage, self._transposed = found._storage, found._transposed
        else:
            self._share(found)
        if self.format == "coo" and (not copy or (isinstance(arg1, tuple) and self.nnz)):
            self.has_canonical_format = False  # as in SciPy, until sum_duplicates is called
        if maxprint is not None:
            self.maxprint = maxprint

    # ---- Other forms ----

    def asformat(self, format: str | None, copy: bool = False) -> Any:
        if format in ("lil", "dok", "dia"):
            raise left_to_scipy(format)
        if format in ("array", "dense"):
            return self.toarray() if format == "array" else self.todense()
        if format is not None and format not in CLASSES:
            raise ValueError(f"format is {format!r}, but must be one of {', '.join(CLASSES)}")
        return self._as(format or self.format, copy=copy)

    def tolil(self, copy: bool = False) -> NoReturn:
        raise left_to_scipy("lil")

    def todok(self, copy: bool = False) -> NoReturn:
        raise left_to_scipy("dok")

    def todia(self, copy: bool = False) -> NoReturn:
        raise left_to_scipy("dia")

    def tocsr(self, copy: bool = False) -> "Csr":
        result: Csr = self._as("csr", copy=copy)
        return result

    def tocsc(self, copy: bool = False) -> "Csc":
        result: Csc = self._as("csc", copy=copy)
        return result

    def tocoo(self, copy: bool = False) -> "Coo":
        result: Coo = self._as("coo", copy=copy)
        return result

    def tobsr(self, blocksize: Shape | None = None, copy: bool = False) -> "Bsr":
        result: Bsr = self._as("bsr", _square_block(blocksize, self.shape), copy=copy)
        return result

    def toarray(self, order: Any = None, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Returns the matrix as a dense NumPy array."""
        dense = np.asarray(self._dense(), order=order or "C")
        if out is None:
            return dense
        if out.shape != dense.shape or out.dtype != dense.dtype:
            raise ValueError("out must have the matrix's shape and dtype")
        out[...] = dense
        return out

    def todense(self, order: Any = None, out: NDArray[Any] | None = None) -> NDArray[Any]:
        return self.toarray(order, out)

    def to_scipy(self) -> Any:
        """Returns SciPy's class of the same name. SciPy has no float16, so it gets float32."""
        return _export.to_scipy(self._parts(), "matrix" if self._is_matrix else "array")

    def to_torch(self) -> Any:
        """A sparse tensor in the same layout: on the same CUDA device, or else on the CPU."""
        ready = self._storage.is_sorted and not self._transposed
        return _export.to_torch(self._storage if ready else self._converted(self.format))

    def __reduce__(self) -> tuple[Any, ...]:
        parts, shown = self._parts(), self._storage.shown_index_dtype
        first, second = (each.astype(shown, copy=False) for each in parts.indices)
        arrays = _export.as_arguments(replace(parts, indices=(first, second)))
        arguments = (self.format, arrays, self.shape, self.device, *[True] * self._is_matrix)
        return _unpickle, arguments, (None, {"packing": True}) if self.packing else None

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


class _Compressed(SortedIndices, Sparse):
    indptr = index_property(0, "indptr")
    indices = index_property(1, "indices")

    def check_format(self, full_check: bool = True) -> None:
        """Finds nothing, since the indices are checked whenever they are given."""

    def prune(self) -> None:
        """Has nothing to do, since the arrays never have unused elements."""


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
        copy: bool | None = None,
        blocksize: Shape | None = None,
        *,
        device: object = None,
        maxprint: int | None = None,
    ) -> None:
        block = _square_block(blocksize, (0, 0))
        self._construct(arg1, shape, dtype, copy, device, maxprint, block)
        _square_block(blocksize, self.shape)

    @property
    def blocksize(self) -> Shape:
        return self._storage.block, self._storage.block


class Coo(Sparse):
    format = "coo"

    row = index_property(0, "row")
    col = index_property(1, "col")

    @property
    def coords(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return self.row, self.col

    @coords.setter
    def coords(self, indices: tuple[Any, Any]) -> None:
        row, col = indices
        self._assign_indices("coords", {0: row, 1: col})


class _ArrayType(type):
    def __instancecheck__(cls, x: object) -> bool:
        """A Vector counts as an array of its format, as SciPy's arrays of one dimension are."""
        if isinstance(x, Vector):
            return issubclass(CLASSES[x.format], cls)
        return super().__instancecheck__(x)


class sparray(Sparse, metaclass=_ArrayType):
    """A two-dimensional sparse array on a device. The base of the four formats."""

    def __new__(cls, arg1: Any = None, shape: Any = None, *rest: Any, **options: Any) -> Any:
        """CSR and COO make a Vector of an input with one dimension."""
        row = as_row(arg1, shape) if cls in (csr_array, coo_array) else None
        return (
            super().__new__(cls) if row is None else Vector(cls(*row, *rest, **options), cls.format)
        )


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
    cls: type[Sparse],
    given: Any,
    shape: Shape | None,
    device: Device | None,
    dtype: DType | None,
    *,
    copy: bool,
) -> Any:
    """A matrix in whichever format is nearest to the input. It is new, if `copy` is true."""
    if cls._is_matrix and not isinstance(given, tuple):
        row = as_row([given] if np.isscalar(given) else given, None)
        given = row[0] if row else given
    elif np.isscalar(given):
        raise ValueError(
            "Spargel's and scipy sparse array classes do not support instantiation from a scalar; "
            "pass a shape or a list"
        )
    if isinstance(given, Sparse):
        moved = given.to(device.info if device else given.device)
        must_copy = copy and moved is given and given.format == cls.format
        return moved.astype(moved.dtype if dtype is None else dtype, copy=must_copy)
    if is_sparse(given):
        parts = _build.foreign_parts(given)
    elif not isinstance(given, tuple):
        return from_storage(_build.from_dense(given, device, dtype))
    elif all(np.isscalar(item) for item in given):
        return from_storage(_build.empty(_build.checked_shape(given), device, dtype))
    else:
        parts = _build.tuple_parts(cls.format, given, shape)
    storage = _build.from_parts(parts, device, dtype, copy=copy)
    if _build.has_int64_indices(parts) and not cls._is_matrix:
        storage.widen_shown_indices()
    return from_storage(storage)


def as_matrix(A: Any, b: Any) -> Sparse:
    """Copies another library's matrix to b's GPU, or else to its own device. Ours is not copied."""
    if isinstance(A, Sparse):
        return A
    if callable(A) or (hasattr(A, "solve") and not is_torch(A)):  # a tensor has such a method
        raise TypeError(
            f"{type(A).__name__} is not a matrix; an iterative solver also takes a LinearOperator"
        )
    home = None if b is None else _build.home_of(*as_array(b, "b"))
    device = None if home is None or home.is_host else home
    matrix: Sparse = _read(csr_array, A, None, device, None, copy=True).tocsr()
    return matrix


def _unpickle(
    format: str, arrays: tuple[Any, ...], shape: Shape, device: str, is_matrix: bool = False
) -> Sparse:
    """Stored pickles name spargel._unpickle and pass these arguments, so neither may change."""
    try:
        open_device(device)
    except RuntimeError as error:
        warnings.warn(f"the matrix is loaded on the CPU, since {error}", stacklevel=2)
        device = "cpu"
    matrix: Sparse = (MATRIX_CLASSES if is_matrix else CLASSES)[format](
        arrays, shape, device=device
    )
    return matrix
