"""The sparse array classes."""

import operator
import warnings
from importlib import import_module
from math import gcd
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from . import _build, _dtypes, _export, _product
from ._arrays import NUMPY, DType, as_array, is_sparse, like_original
from ._build import Parts, Shape
from ._c import Op
from ._device import Device, open_device
from ._storage import Storage

_MIRRORED = {"csr": "csc", "csc": "csr", "coo": "coo"}


class sparray:
    """A two-dimensional sparse array on a device. The base of the four formats."""

    format: ClassVar[str]
    ndim = 2
    __array_ufunc__ = None  # so that NumPy and CuPy leave `x @ A` and `c * A` to this class

    _storage: Storage
    _transposed: bool  # this is the transpose of the storage, in the mirrored format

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

    # ---- Facts ----

    @property
    def shape(self) -> Shape:
        rows, cols = self._storage.shape
        return (cols, rows) if self._transposed else (rows, cols)

    @property
    def nnz(self) -> int:
        """The values stored, zeros and repeated entries included."""
        return self._storage.entries

    @property
    def size(self) -> int:
        return self.nnz

    @property
    def dtype(self) -> DType:
        return self._storage.dtype

    @property
    def device(self) -> str:
        return self._storage.device.info.id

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
        """
        return self._storage.lend_values().reshape(self._data_shape())

    @data.setter
    def data(self, values: Any) -> None:
        values, kind = as_array(values, "data")
        if tuple(values.shape) != self._data_shape():
            raise ValueError(
                f"data must have shape {self._data_shape()}, not {tuple(values.shape)}"
            )
        if not np.can_cast(kind.dtype(values), self.dtype, "same_kind"):
            raise TypeError(
                f"{kind.dtype(values)} values do not fit a {self.dtype} matrix; use astype"
            )
        self._storage.set_values(values, kind)

    def _data_shape(self) -> tuple[int, ...]:
        block = self._storage.block
        return (self.nnz // block**2, block, block) if self.format == "bsr" else (self.nnz,)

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

    def _over(self, storage: Storage) -> Self:
        """The same view of another storage in the same format."""
        result = object.__new__(type(self))
        result._storage, result._transposed = storage, self._transposed
        return result

    def _converted(self, format: str, block: int = 0) -> Storage:
        return self._storage.convert(format, Op.TRANSPOSE if self._transposed else Op.NONE, block)

    def _as(self, format: str, block: int = 0, *, copy: bool = False) -> Any:
        if format == self.format and block in (0, self._storage.block):
            return self.copy() if copy else self
        if format == "bsr":
            block = block or 1
            _build.block_counts(self.shape, (block, block))
        return from_storage(self._converted(format, block))

    def asformat(self, format: str | None, copy: bool = False) -> "sparray":
        if format is not None and format not in CLASSES:
            raise ValueError(f"format is {format!r}, but must be one of {', '.join(CLASSES)}")
        result: sparray = self._as(format or self.format, copy=copy)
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

    def copy(self) -> Self:
        return self._over(self._storage.copy())

    def to(self, device: object) -> Self:
        """This matrix on a device: itself if it is there already."""
        target = open_device(device)
        if target is self._storage.device:
            return self
        return self._over(_build.from_parts(_build.parts_of(self._storage), target))

    def astype(self, dtype: Any, casting: Any = "unsafe", copy: bool = True) -> Self:
        dtype = _dtypes.checked(dtype)
        if not np.can_cast(self.dtype, dtype, casting):
            raise TypeError(f"cannot cast {self.dtype} to {dtype} by the rule {casting!r}")
        if dtype == self.dtype:
            return self.copy() if copy else self
        return self._over(_build.cast(self._storage, dtype))

    def toarray(self, order: Any = None, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """As a NumPy array."""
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
        """In the same format. SciPy has no float16, so that becomes float32."""
        return _export.to_scipy(self._parts())

    def to_torch(self) -> Any:
        """A sparse tensor in the same layout: on the same CUDA device, or else on the CPU."""
        ready = self._storage.is_sorted and not self._transposed
        return _export.to_torch(self._storage if ready else self._converted(self.format))

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = (self.format, _export.as_arguments(self._parts()), self.shape, self.device)
        return _unpickle, arguments

    # ---- Algebra ----

    def transpose(self, axes: Any = None, copy: bool = False) -> "sparray":
        """Shares the values, unless the format is BSR."""
        if axes is not None and tuple(axes) != (1, 0):
            raise ValueError("a sparse array can only swap its two axes")
        if self.format == "bsr":
            return from_storage(self._storage.convert("bsr", Op.TRANSPOSE))
        result = object.__new__(CLASSES[_MIRRORED[self.format]])
        result._storage, result._transposed = self._storage, not self._transposed
        return result.copy() if copy else result

    @property
    def T(self) -> "sparray":
        return self.transpose()

    def conj(self, copy: bool = True) -> Self:
        if self.dtype.kind != "c":
            return self.copy() if copy else self
        return self._over(self._storage.convert(self._storage.format, Op.CONJUGATE))

    conjugate = conj

    def diagonal(self, k: int = 0) -> NDArray[Any]:
        """As a NumPy array. k > 0 is above the main diagonal."""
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
        return self.diagonal(offset).sum()

    def sum(self, axis: Any = None, dtype: Any = None, out: NDArray[Any] | None = None) -> Any:
        """A NumPy array, or a scalar if `axis` is None."""
        axis = None if axis in ((0, 1), (1, 0)) else axis
        if axis is not None and operator.index(axis) not in (-2, -1, 0, 1):
            raise ValueError(f"axis is {axis}, but must be None, 0, 1, -1 or -2")
        down = axis in (0, -2)
        usual = np.zeros(0, self.dtype).sum().dtype
        ones = np.ones(
            self.shape[not down], np.result_type(usual, usual if dtype is None else dtype)
        )
        sums = _product.multiply(self._storage, self._op(transposed=down), ones, NUMPY)
        return sums[:, None].sum(None if axis is None else 1, dtype, out)

    def _op(self, *, transposed: bool, conjugated: bool = False) -> Op:
        if transposed != self._transposed:
            return Op.CONJUGATE_TRANSPOSE if conjugated else Op.TRANSPOSE
        return Op.CONJUGATE if conjugated else Op.NONE

    def _times(self, other: Any, op: Op, *, from_left: bool = False) -> Any:
        if is_sparse(other):
            raise NotImplementedError("Spargel cannot yet multiply two sparse matrices")
        x, kind = as_array(other, "the dense operand")
        flip = from_left and x.ndim == 2
        if kind.is_differentiated(x):
            y = import_module("spargel.torch")._multiply(self._storage, op, x.T if flip else x)
        else:
            y = _product.multiply(self._storage, op, x.T if flip else x, kind)
        y = y.T if flip else y
        return y if x is other else like_original(y, other)

    def __matmul__(self, other: Any) -> Any:
        return self._times(other, Op.TRANSPOSE if self._transposed else Op.NONE)

    def __rmatmul__(self, other: Any) -> Any:
        return self._times(other, self._op(transposed=True), from_left=True)

    def dot(self, other: Any) -> Any:
        return self * other if _scalar_in(other) is not None else self @ other

    # These four make it an operator for scipy.sparse.linalg.
    matvec = matmat = __matmul__

    def rmatvec(self, x: Any) -> Any:
        """The conjugate transpose times x."""
        return self._times(x, self._op(transposed=True, conjugated=True))

    rmatmat = rmatvec

    def _scale(self, factor: Any) -> Self:
        if _dtypes.is_whole(self.dtype):
            largest = _dtypes.largest_size(self._storage.values())
            _dtypes.check_exact(largest * abs(int(factor)), "a product")
        self._storage.scale(complex(factor))
        return self

    def __mul__(self, other: Any) -> Self:
        factor = _scalar_in(other)
        if factor is None:
            return NotImplemented
        return self.astype(np.result_type(self.dtype, factor))._scale(factor)

    __rmul__ = __mul__

    def __imul__(self, other: Any) -> Self:
        factor = _scalar_in(other)
        if factor is None:
            return NotImplemented
        if not np.can_cast(np.result_type(self.dtype, factor), self.dtype, "same_kind"):
            raise TypeError(f"a {self.dtype} matrix cannot hold its product with {factor!r}")
        return self._scale(factor)

    def __truediv__(self, other: Any) -> Self:
        divisor = _scalar_in(other)
        if divisor is None:
            return NotImplemented
        precise = np.result_type(divisor, np.float64).type(divisor)
        return self.astype(np.result_type(self.dtype, divisor, 1.0))._scale(1 / precise)

    def __itruediv__(self, other: Any) -> Self:
        divisor = _scalar_in(other)
        return NotImplemented if divisor is None else self.__imul__(1 / divisor)

    def __neg__(self) -> Self:
        if self.dtype.kind == "b":
            raise TypeError("a boolean matrix cannot be negated")
        return self.copy()._scale(-1)

    # ---- Plans ----

    @property
    def packing(self) -> bool | None:
        """Whether products use a packed copy. With None, they do once that is likely to pay."""
        return self._storage.packing

    @packing.setter
    def packing(self, choice: bool | None) -> None:
        self._storage.set_packing(None if choice is None else bool(choice))

    @property
    def plans(self) -> list[str]:
        """How each kind of product so far is computed, in words."""
        with self._storage.device.context.lock:
            return [str(plan) for plan in self._storage.plans.values()]


class _Compressed(sparray):
    @property
    def indptr(self) -> NDArray[Any]:
        return self._index_array(0)

    @property
    def indices(self) -> NDArray[Any]:
        return self._index_array(1)


class csr_array(_Compressed):
    """Compressed sparse rows."""

    format = "csr"


class csc_array(_Compressed):
    """Compressed sparse columns."""

    format = "csc"


class bsr_array(_Compressed):
    """Compressed sparse rows of square blocks. Oblong ones are cut into equal squares."""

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


class coo_array(sparray):
    """Coordinates and values, in any order. Repeated entries count as their sum."""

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


CLASSES: dict[str, type[sparray]] = {
    kind.format: kind for kind in (csr_array, csc_array, coo_array, bsr_array)
}


def from_storage(storage: Storage) -> sparray:
    result = object.__new__(CLASSES[storage.format])
    result._storage, result._transposed = storage, False
    return result


def _square_block(blocksize: Any, shape: Shape) -> int:
    """0 for None."""
    if blocksize is None:
        return 0
    blocksize = _build.checked_shape(blocksize, "blocksize")
    _build.block_counts(shape, blocksize)
    return gcd(*blocksize)


def _scalar_in(x: Any) -> Any:
    """A Python or NumPy number, or None."""
    if isinstance(x, int | float | complex | np.number | np.bool_):
        return x
    if getattr(x, "ndim", None) != 0 or getattr(x, "requires_grad", False):
        return None
    array, kind = as_array(x, "the scalar")
    return kind.to_numpy(array)[()]


def _read(
    format: str, given: Any, shape: Shape | None, device: Device | None, dtype: DType | None
) -> sparray:
    """A new matrix, in whichever format is nearest to the input."""
    if isinstance(given, sparray):
        moved = given.to(device.info if device else given.device)
        return moved.astype(moved.dtype if dtype is None else dtype, copy=moved is given)
    if is_sparse(given):
        return from_storage(_build.from_parts(_build.foreign_parts(given), device, dtype))
    if not isinstance(given, tuple):
        return from_storage(_build.from_dense(given, device, dtype))
    if all(np.isscalar(item) for item in given):
        return from_storage(_build.empty(_build.checked_shape(given), device, dtype))
    return from_storage(_build.from_parts(_build.tuple_parts(format, given, shape), device, dtype))


def _unpickle(format: str, arrays: tuple[Any, ...], shape: Shape, device: str) -> sparray:
    """Stored pickles name spargel._unpickle and pass these arguments, so neither may change."""
    try:
        open_device(device)
    except RuntimeError as error:
        warnings.warn(f"the matrix is loaded on the CPU, since {error}", stacklevel=2)
        device = "cpu"
    return CLASSES[format](arrays, shape, device=device)


_unpickle.__module__ = "spargel"
