"""A matrix of the C library. A Python matrix and its transpose share one."""

import weakref
from ctypes import c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _c, _dense, _dtypes
from ._arrays import NUMPY, DType, Kind
from ._c import lib
from ._device import Device, Handle

_FORMAT_NAMES = {code: name for name, code in _c.FORMATS.items()}


class _Lease:
    """The base of every array that a caller gets from `data`: it lives as long as any does."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values
        self.__array_interface__ = values.__array_interface__


def _is_all_of(view: NDArray[Any], whole: NDArray[Any]) -> bool:
    return view.flags.c_contiguous and (view.ctypes.data, view.dtype) == (
        whole.ctypes.data,
        whole.dtype,
    )


class Storage:
    """Hold the context's lock from `refresh` until the work on the values is queued."""

    def __init__(self, device: Device, handle: Handle, dtype: DType | None = None) -> None:
        self.device, self.handle = device, handle
        self.desc = desc = _c.MatrixDesc()
        _c.check(lib.spargel_matrix_describe(handle, desc))
        self.format = _FORMAT_NAMES[desc.format]
        self.shape: tuple[int, int] = (desc.rows, desc.cols)
        self.entries: int = desc.entries
        self.block: int = desc.block_size or 1
        self.is_sorted = bool(desc.flags & _c.SORTED)
        self.index_dtype: DType = _c.DTYPES[desc.index_type]
        self.stored_dtype: DType = _c.DTYPES[desc.value_type]
        self.dtype = self.stored_dtype if dtype is None else dtype
        self.version = 0  # counts changes of the values
        self.packing: bool | None = None
        self.plans: dict[object, Any] = {}  # for _product.py
        self.cache: dict[object, Any] = {}  # of what follows from the pattern
        self._derived: dict[object, Any] = {}  # of what follows from the values
        self._lent: NDArray[Any] | None = None
        self._last_seen: NDArray[np.uint8] = np.empty(0, np.uint8)  # the bytes of the lent values
        self._lease: weakref.ref[_Lease] | None = None

    # ---- Values ----

    def lend_values(self) -> NDArray[Any]:
        """The values as an array that the caller may write to."""
        with self.device.context.lock:
            lease = self._lease() if self._lease else None
            if lease is None:
                self._lent = self.values()
                self._last_seen = self._lent.copy().view(np.uint8)
                lease = _Lease(self._lent)
                self._lease = weakref.ref(lease)
        return np.asarray(lease)

    def refresh(self) -> None:
        """Takes in what has been written to lent values, for the last time once they are gone."""
        if self._lent is None:
            return
        with self.device.context.lock:
            lent, ended = self._lent, self._lease is None or self._lease() is None
            if lent is not None and not np.array_equal(lent.view(np.uint8), self._last_seen):
                seen = lent.copy()
                self._upload(seen, NUMPY)
                self._last_seen = seen.view(np.uint8)
            if ended:
                self._end_lease()

    def set_values(self, values: Any, kind: Kind) -> None:
        """Values lent before are left behind, unless they are these very ones."""
        with self.device.context.lock:
            self._upload(*_dense.reachable(values, kind, self.device))
            lent = self._lent
            if lent is not None and kind is NUMPY and _is_all_of(values, lent):
                self._last_seen = lent.copy().view(np.uint8)
            else:
                self._end_lease()

    def _end_lease(self) -> None:
        self._lent = self._lease = None
        self._last_seen = np.empty(0, np.uint8)

    def _upload(self, values: Any, kind: Kind) -> None:
        context = self.device.context
        values = _dtypes.to_stored(values, kind, self.dtype)
        _dense.follow(context, self.device, kind)
        context.call(lib.spargel_matrix_upload_values, self.handle, kind.address(values))
        self._note_change()

    def _note_change(self) -> None:
        self.version += 1
        self._derived.clear()

    def values(self) -> NDArray[Any]:
        with self.device.context.lock:
            self.refresh()
            return self._read_values()

    def _read_values(self) -> NDArray[Any]:
        values = np.empty(self.entries, self.stored_dtype)
        addresses = (None, None, None, values.ctypes.data)
        self.device.context.call(lib.spargel_matrix_download, self.handle, *addresses)
        return np.asarray(_dtypes.from_stored(values, NUMPY, self.dtype))

    def derived(self, key: object, make: Any) -> Any:
        """make(), kept until the values change."""
        with self.device.context.lock:
            self.refresh()
            if key not in self._derived:
                self._derived[key] = make()
            return self._derived[key]

    def set_packing(self, choice: bool | None) -> None:
        with self.device.context.lock:
            if choice != self.packing:
                self.packing = choice
                self.plans.clear()
                self._derived.clear()

    # ---- Indices ----

    def download(self, *addresses: int | None) -> None:
        """Offsets, row indices, column indices and values."""
        with self.device.context.lock:
            self.refresh()
            self.device.context.call(lib.spargel_matrix_download, self.handle, *addresses)

    def index_lengths(self) -> list[int | None]:
        """Of the offsets, row indices and column indices; None where the format has none."""
        lines = self.shape[self.format == "csc"] // self.block
        count = self.entries // self.block**2
        return [
            None if self.format == "coo" else lines + 1,
            count if self.format in ("coo", "csc") else None,
            None if self.format == "csc" else count,
        ]

    def indices(self) -> list[NDArray[Any]]:
        """The format's two index arrays, in the order above."""
        arrays = [
            None if n is None else np.empty(n, self.index_dtype) for n in self.index_lengths()
        ]
        self.download(*(None if array is None else array.ctypes.data for array in arrays), None)
        return [array for array in arrays if array is not None]

    # ---- New matrices ----

    def convert(
        self, format: str, op: _c.Op = _c.Op.NONE, block: int = 0, dtype: DType | None = None
    ) -> "Storage":
        """Sorted, with repeats summed. A new type must be floating, and complex if this one is."""
        dtype = self.dtype if dtype is None else dtype
        options = _c.ConvertOptions(
            format=_c.FORMATS[format],
            value_type=_c.TYPES[_dtypes.stored(dtype)],
            op=op,
            block_size=block,
        )
        context, made = self.device.context, c_void_p()
        with context.lock:
            self.refresh()
            context.call(lib.spargel_convert, self.handle, options, made, None)
            result = Storage(self.device, Handle(context, "matrix", made), dtype)
        if _dtypes.is_whole(dtype) and not self.is_sorted:  # so that the sums wrap around
            result.set_values(result.values(), NUMPY)
        return result

    def copy(self) -> "Storage":
        """With the entries in the same order."""
        with self.device.context.lock:
            self.refresh()
            made = self.device.context.make("matrix", lib.spargel_matrix_create, self.desc)
        return Storage(self.device, made, self.dtype)

    def for_vectors(self, dtype: DType) -> "Storage":
        """This matrix as the C library needs it for vectors of a type that is at least as wide."""
        fits = self.dtype.kind == dtype.kind or self.stored_dtype == dtype
        if fits:
            return self
        found: Storage = self.derived(dtype, lambda: self.convert(self.format, dtype=dtype))
        found.set_packing(self.packing)
        return found

    def scale(self, factor: complex) -> None:
        """In place, and so in lent values too."""
        with self.device.context.lock:
            self.refresh()
            if factor != 0:
                self._apply_beta(factor)
            if factor == 0 or self._lent is not None or _dtypes.is_whole(self.dtype):
                values = np.empty(self.entries, self.dtype) if self._lent is None else self._lent
                values[...] = self._read_values()  # whole numbers wrap around on the way
                if factor == 0:  # a beta of 0 would lose the NaNs
                    values *= self.dtype.type(0)
                self.set_values(values, NUMPY)

    def _apply_beta(self, beta: complex) -> None:
        """A product with a matrix of no columns applies beta to y, which here is the values."""
        context = self.device.context
        nothing = _c.MatrixDesc(
            format=_c.FORMATS["blocked-ell"],  # the one that takes no memory for its rows
            value_type=self.desc.value_type,
            index_type=self.desc.index_type,
            rows=self.entries,
            block_size=1,
        )
        context.call(
            lib.spargel_spmv,
            _c.Op.NONE,
            _c.Scalar(0),
            context.make("matrix", lib.spargel_matrix_create, nothing),
            _dense.wrap(context, 0, self.stored_dtype, 0),
            _c.Scalar(beta.real, beta.imag),
            _dense.wrap(context, self.desc.values, self.stored_dtype, self.entries),
        )
        context.call(lib.spargel_synchronize)
        self._note_change()
