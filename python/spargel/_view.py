"""What every part of a sparse array's class builds on: a storage, perhaps seen transposed."""

from typing import Any, ClassVar, Self

import numpy as np

from . import _build, _dtypes
from ._arrays import DType
from ._build import Shape
from ._c import Op
from ._device import open_device
from ._storage import Storage

CLASSES: dict[str, Any] = {}  # by format
_MIRRORED = {"csr": "csc", "csc": "csr", "coo": "coo"}


def from_storage(storage: Storage, *, transposed: bool = False) -> Any:
    result = object.__new__(CLASSES[_MIRRORED[storage.format] if transposed else storage.format])
    result._storage, result._transposed = storage, transposed
    return result


class View:
    format: ClassVar[str]
    ndim = 2
    __array_ufunc__ = None  # so that NumPy and CuPy leave `x @ A` and `c * A` to this class

    _storage: Storage
    _transposed: bool  # this is the transpose of the storage, in the mirrored format

    def __init_subclass__(cls) -> None:
        if "format" in vars(cls):
            CLASSES.setdefault(cls.format, cls)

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

    def _converted(self, format: str, block: int = 0) -> Storage:
        return self._storage.convert(format, Op.TRANSPOSE if self._transposed else Op.NONE, block)

    def _as(self, format: str, block: int = 0, *, copy: bool = False) -> Any:
        if format == self.format and block in (0, self._storage.block):
            return self.copy() if copy else self
        if format == "bsr":
            block = block or 1
            _build.block_counts(self.shape, (block, block))
        return from_storage(self._converted(format, block))

    def _replace(self, storage: Storage) -> None:
        """For a new pattern. Transposes and `data` from before stay with the old one."""
        storage.packing = self._storage.packing
        self._storage = storage

    def _nearby(self, other: Any) -> Any:
        """Another library's matrix, or a dense one, as ours on this device."""
        if not isinstance(other, View):
            return CLASSES["csr"](other, device=self.device)
        if other.device != self.device:
            raise ValueError(
                f"one matrix is on {self.device} and the other on {other.device}; use .to(device)"
            )
        return other

    def _operand(self, dtype: DType, *, transposed: bool = False) -> Storage:
        """This matrix or its transpose as sorted CSR, for reading only, in a type for `dtype`."""
        storage, flips = self._storage, transposed != self._transposed
        dtype = self.dtype if _dtypes.is_whole(dtype) else dtype
        ready = storage.is_sorted and storage.stored_dtype == _dtypes.stored(dtype)
        if ready and storage.format == ("csc" if flips else "csr"):
            return storage.mirrored() if flips else storage
        if _dtypes.is_whole(self.dtype) and dtype != self.dtype and not storage.is_sorted:
            storage = storage.convert("csr")  # whose sums wrap around in their own type
        return storage.convert("csr", Op.TRANSPOSE if flips else Op.NONE, dtype=dtype)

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

    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        """Shares the values, unless the format is BSR."""
        if axes is not None and tuple(axes) != (1, 0):
            raise ValueError("a sparse array can only swap its two axes")
        if self.format == "bsr":
            return from_storage(self._storage.convert("bsr", Op.TRANSPOSE))
        result = from_storage(self._storage, transposed=not self._transposed)
        return result.copy() if copy else result

    @property
    def T(self) -> Any:
        return self.transpose()
