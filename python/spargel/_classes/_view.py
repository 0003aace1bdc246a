"""What every part of a sparse array's class builds on: a storage, perhaps seen transposed."""

from types import GenericAlias
from typing import Any, ClassVar, Self

import numpy as np

from .._binding import _c
from .._operands import _dtypes
from .._operands._arrays import DType, Kind
from .._runtime._device import open_device
from .._stored import _build
from .._stored._build import Shape
from .._stored._storage import Storage
from ._numpy import NumPyFunctions

CLASSES: dict[str, Any] = {}  # the array classes, by format
MATRIX_CLASSES: dict[str, Any] = {}
_MIRRORED = {"csr": "csc", "csc": "csr", "coo": "coo"}


def left_to_scipy(format: str) -> NotImplementedError:
    """The error for a request for LIL, DOK or DIA."""
    return NotImplementedError(
        f"Spargel has no {format.upper()} format. Build the matrix with scipy.sparse."
        f"{format}_array and pass that to spargel.csr_array; to_scipy() goes the other way"
    )


def from_storage(storage: Storage, *, transposed: bool = False, matrix: bool = False) -> Any:
    classes = MATRIX_CLASSES if matrix else CLASSES
    result = object.__new__(classes[_MIRRORED[storage.format] if transposed else storage.format])
    result._storage, result._transposed = storage, transposed
    return result


def move(views: list["View"], storage: Storage) -> None:
    for view in views:
        view._storage = storage
        storage.views[id(view)] = view


class View(NumPyFunctions):
    __slots__ = ("_storage", "_transposed")

    format: ClassVar[str]
    ndim = 2

    _storage: Storage
    _transposed: bool  # this is the transpose of the storage, in the mirrored format

    __class_getitem__: Any = classmethod(GenericAlias)  # for annotations

    def __init_subclass__(cls) -> None:
        if cls.__name__.endswith(("_array", "_matrix")) and hasattr(cls, "format"):
            (MATRIX_CLASSES if cls._is_matrix else CLASSES).setdefault(cls.format, cls)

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

    def _over(self, storage: Storage) -> Self:
        """The same view of another storage in the same format."""
        result = object.__new__(type(self))
        result._storage, result._transposed = storage, self._transposed
        return result

    def _new(self, storage: Storage, *, transposed: bool = False) -> Any:
        """Any storage as an array or a matrix, whichever this is."""
        return from_storage(storage, transposed=transposed, matrix=self._is_matrix)

    def _as_family(self, matrix: bool) -> Any:
        """The same storage as a matrix or an array. It is for results, and for reading."""
        if matrix == self._is_matrix:
            return self
        return from_storage(self._storage, transposed=self._transposed, matrix=matrix)

    def _converted(self, format: str, block: int = 0) -> Storage:
        return self._storage.convert(
            format, _c.OP_TRANSPOSE if self._transposed else _c.OP_NONE, block
        )

    def _as(self, format: str, block: int = 0, *, copy: bool = False) -> Any:
        if format == self.format and block in (0, self._storage.block):
            return self.copy() if copy else self
        if format == "bsr":
            block = block or 1
            _build.block_counts(self.shape, (block, block))
        return self._new(self._converted(format, block))

    def _share(self, other: "View") -> None:
        """Makes this new array another name for the values of one in its format."""
        self._transposed = other._transposed
        with other._storage.device.context.lock:
            move([other, self], other._storage)

    def _sharers(self) -> list["View"]:
        """The arrays that have this storage, oldest first."""
        storage = self._storage
        move([self], storage)
        return [view for view in storage.views.values() if view._storage is storage]

    def _replace(self, storage: Storage) -> None:
        """Moves this array to a storage with a new pattern. Hold the lock.

        If it has grown or has another shape, transposes and `data` from before stay with the old
        one, as in SciPy. Otherwise SciPy works in place, so transposes come along, and that `data`
        refuses writes.
        """
        old = self._storage
        storage.packing = old.packing
        if storage.entries > old.entries or storage.shape != old.shape:
            self._storage = storage
            return
        old.revoke_lease()
        move(self._sharers(), storage)

    def _assign_values(self, values: Any, kind: Kind) -> None:
        """Gives them to this array alone, unless they are those that it has lent.

        The oldest of the arrays that share a storage keeps it, and so its plans and graphs, unless
        the caller still holds its memory.
        """
        storage, given = self._storage, kind.dtype(values)
        dtype = _dtypes.holding(self.dtype, given)
        _dtypes.check_values(values, given)
        with storage.device.context.lock:
            oldest, *others = self._sharers()
            if not storage.has_lent(values):
                if oldest is not self or dtype != self.dtype or storage.is_exposed():
                    storage = storage.sibling(dtype).copy()
                    storage.packing = self._storage.packing
                elif others:
                    move(others, storage.split_off())
            storage.set_values(values, kind)
            self._storage = storage

    def _nearby(self, other: Any) -> Any:
        """Another library's matrix, or a dense one, as ours on this device."""
        if not isinstance(other, View):
            if getattr(other, "ndim", 2) != 2:
                raise ValueError(f"a matrix must have two dimensions, not shape {other.shape}")
            is_coo = getattr(other, "format", None) == "coo"  # offsets might dwarf its entries
            return CLASSES["coo" if is_coo else "csr"](other, device=self.device)
        if other.device != self.device:
            raise ValueError(
                f"one matrix is on {self.device} and the other on {other.device}; use .to(device)"
            )
        return other

    def _broadcast(self: Any, shape: tuple[int, ...]) -> Any:
        """Repeats this single row, column or element until it has a shape."""
        rows, cols = (
            slice(None) if size == own else np.zeros(size, np.int32)
            for size, own in zip(shape, self.shape, strict=True)
        )
        is_element = not isinstance(rows, slice) and not isinstance(cols, slice)
        return self[rows][:, cols] if is_element else self[rows, cols]

    def _operand(self, dtype: DType, *, transposed: bool = False, format: str = "csr") -> Storage:
        """This matrix or its transpose as sorted CSR or COO, to be read, in a type for `dtype`."""
        storage, flips = self._storage, transposed != self._transposed
        dtype = self.dtype if _dtypes.is_whole(dtype) else dtype
        ready = storage.is_sorted and storage.stored_dtype == _dtypes.stored(dtype)
        if ready and not flips and storage.format == format:
            return storage
        if ready and flips and (storage.format, format) == ("csc", "csr"):
            return storage.mirrored()
        if _dtypes.is_whole(self.dtype) and dtype != self.dtype and not storage.is_sorted:
            storage = storage.convert(format)  # whose sums wrap around in their own type
        return storage.convert(format, _c.OP_TRANSPOSE if flips else _c.OP_NONE, dtype=dtype)

    def _rows_or_coo(self, dtype: DType, *, transposed: bool = False) -> Storage:
        """Like _operand, but COO stays COO, since offsets might dwarf its entries."""
        format = "coo" if self.format == "coo" else "csr"
        return self._operand(dtype, transposed=transposed, format=format)

    def copy(self) -> Self:
        return self._over(self._storage.copy())

    def to(self, device: object) -> Self:
        """This matrix on a device: itself if it is there already."""
        target = open_device(device)
        if target is self._storage.device:
            return self
        moved = _build.from_parts(_build.parts_of(self._storage), target)
        moved.with_indices_like(self._storage)
        moved.packing = self._storage.packing
        return self._over(moved)

    def astype(self, dtype: Any, casting: Any = "unsafe", copy: bool = True) -> Self:
        dtype = _dtypes.checked(dtype)
        if not np.can_cast(self.dtype, dtype, casting):
            raise TypeError(f"cannot cast {self.dtype} to {dtype} by the rule {casting!r}")
        if dtype == self.dtype:
            return self.copy() if copy else self
        return self._over(_build.cast(self._storage, dtype))

    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        """Shares the values, unless the format is BSR."""
        if axes is not None and not np.array_equal(axes, (1, 0)):
            raise ValueError("a sparse array can only swap its two axes")
        if self.format == "bsr":
            return self._new(self._storage.convert("bsr", _c.OP_TRANSPOSE))
        result = self._new(self._storage, transposed=not self._transposed)
        if copy:
            return result.copy()
        with self._storage.device.context.lock:
            move([self, result], self._storage)
        return result

    @property
    def T(self) -> Any:
        return self.transpose()

    mT = T
