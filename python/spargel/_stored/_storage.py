"""A matrix of the C library. A Python matrix and its transpose share one."""

import weakref
from collections.abc import Callable
from ctypes import c_void_p
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._binding import _c, _codes
from .._binding._c import lib
from .._binding._codes import Op
from .._binding._errors import check
from .._operands import _dense, _dtypes
from .._operands._arrays import NUMPY, DType, Kind
from .._runtime._device import Device, Handle
from .._runtime._lifetimes import Graph
from ._lease import Lease, array_at


def _after_lease(owner: "weakref.ref[Storage]", lease: object) -> None:
    """A graph's replay calls no operation that would look for changes, so they are taken in now."""
    storage = owner()
    if storage and storage.graphs:
        storage.device.context.discard(lambda _: storage.refresh(), 0)


class Storage:
    """Hold the context's lock from `refresh` until the work on the values is queued."""

    def __init__(self, device: Device, handle: Handle, dtype: DType | None = None) -> None:
        self.device, self.handle = device, handle
        self.desc = desc = _c.MatrixDesc()
        check(lib.spargel_matrix_describe(handle, desc))
        self.format = _codes.FORMATS.name(desc.format)
        self.shape: tuple[int, int] = (desc.rows, desc.cols)
        self.entries: int = desc.entries
        self.batch: int = desc.batch or 1  # more only in a working copy
        self.block: int = desc.block_size or 1
        blocks = (self.entries // self.block**2, self.block, self.block)
        self.data_shape: tuple[int, ...] = blocks if self.format == "bsr" else (self.entries,)
        self.is_sorted = bool(desc.flags & _c.SORTED)
        self.index_dtype: DType = _codes.DTYPES[desc.index_type]
        self.stored_dtype: DType = _codes.DTYPES[desc.value_type]
        self.dtype = self.stored_dtype if dtype is None else dtype
        self.shown_index_dtype = self.index_dtype  # wider, if the caller's indices were
        self.stamp = 0  # it moves whenever the values may have changed
        self._version = 0
        self._is_watched = False  # something has depended on `version`
        self.packing = False
        self.plans: dict[object, Any] = {}  # for _spmv.py
        self.recent_plans: dict[object, Any] = {}  # for _spmm.py and _sddmm.py
        self.cache: dict[object, Any] = {}  # of what follows from the pattern
        self._derived: dict[object, Any] = {}  # of what follows from the values
        self._lease: Lease | None = None
        self.index_arrays: list[NDArray[Any]] = []  # see show_indices
        # The CUDA graphs that use it, each with what to call when the values change.
        self.graphs: weakref.WeakKeyDictionary[Graph, set[Callable[[Storage], None]]] = (
            weakref.WeakKeyDictionary()
        )
        self._origin: tuple[weakref.ref[Storage], Callable[[Storage], Storage]] | None = None

    @cached_property  # since it is slow to make, and most storages never need it
    def views(self) -> "weakref.WeakValueDictionary[int, Any]":
        """The arrays that have shared it, oldest first. One that never has may be missing."""
        return weakref.WeakValueDictionary()

    # ---- Values ----

    def lend_values(self) -> NDArray[Any]:
        """The values as an array that the caller may write to."""
        with self.device.context.lock:
            lease = self._lease = self._lease or self._new_lease()
            array = lease.lent()
            return lease.lend(self._on_drop()) if array is None else array

    def _on_drop(self) -> Callable[[Any], None] | None:
        return None if self.device.cuda_index is None else partial(_after_lease, weakref.ref(self))

    def _new_lease(self) -> Lease:
        if self.device.is_host and self.dtype == self.stored_dtype and self.entries:
            values = array_at(self.desc.values, self.data_shape, self.dtype, self._owners())
            lease = Lease(values, is_direct=True)
        else:
            lease = Lease(self._read_values().reshape(self.data_shape), is_direct=False)
        if self._is_watched or not lease.is_direct:
            lease.last_seen = lease.values.copy()
        return lease

    def _owners(self) -> object:
        """What keeps the C library's arrays alive."""
        return self.handle, self.cache.get("arrays")

    def note_callers(self, values: NDArray[Any]) -> None:
        """The matrix wraps these values, which the caller may change at any time."""
        values = values.reshape(-1)[: self.entries].reshape(self.data_shape)
        self._lease = Lease(values, is_direct=True, is_callers=True)

    def has_lent(self, values: Any) -> bool:
        return self._lease is not None and self._lease.is_all_of(values)

    def is_exposed(self) -> bool:
        """Whether the caller holds the very memory of the values."""
        return self._lease is not None and self._lease.is_direct and self._lease.is_held()

    def unshared(self, x: Any) -> Any:
        """Returns x, or a copy if a write to the matrix could change it."""
        lease = self._lease
        overlaps = lease and isinstance(x, np.ndarray) and np.may_share_memory(x, lease.values)
        return x.copy() if overlaps else x

    def split_off(self) -> "Storage":
        """A copy, to which lent values belong from now on. They must not be exposed."""
        copy = self.copy()
        lease, self._lease = self._lease, None
        if lease and (array := lease.lent()) is not None:
            copy._lease, lease.lent = lease, weakref.ref(array, copy._on_drop())
        return copy

    def revoke_lease(self) -> None:
        """Makes lent values read-only, so that no write to them is lost. Hold the lock."""
        array = self._lease.lent() if self._lease else None
        self._look_for_changes()
        self._lease = None
        if array is not None:
            array.flags.writeable = False

    def refresh(self) -> None:
        """Takes in what has been written to lent values, for the last time once they are gone."""
        if self._lease is None:
            return
        with self.device.context.lock:
            lease = self._lease
            if lease and not lease.is_direct:
                self._look_for_changes()
            elif lease and lease.was_held:  # the library sees the writes; only plans need telling
                lease.was_held = lease.is_held()
                self.stamp += 1

    def _look_for_changes(self) -> None:
        """Compares lent values with those last seen. Hold the lock."""
        lease = self._lease
        if lease is None:
            return
        is_held = lease.is_held()
        if lease.has_changed():
            seen = lease.values.copy()
            if not lease.is_direct:
                self._upload(seen, NUMPY)
            lease.last_seen = seen
            self._note_change()
        elif lease.last_seen is None and is_held:
            lease.last_seen = lease.values.copy()
        if lease.is_direct:
            self.stamp += 1
        if not is_held:
            self._lease = None

    @property
    def version(self) -> int:
        """Counts the changes of the values. Unlike `stamp`, it may cost a pass over them."""
        with self.device.context.lock:
            self._is_watched = True
            self._look_for_changes()
            return self._version

    def set_values(self, values: Any, kind: Kind) -> None:
        """Values lent before are left behind, unless they are these very ones or are exposed."""
        with self.device.context.lock:
            lease = self._lease if self.has_lent(values) else None
            if not (lease and lease.is_direct):
                self._upload(*_dense.reachable(values, kind, self.device))
            if lease and not lease.is_direct:
                lease.last_seen = lease.values.copy()
            elif not self.is_exposed():
                self._lease = None
            self._note_change()

    def wrap_around(self) -> None:
        """Brings whole numbers that the C library has computed back into their type's range.

        Unless the matrix is new, `note_written` must follow.
        """
        with self.device.context.lock:
            wrapped = self.wrapped_to(self.dtype)
            self.device.context.call(
                lib.spargel_matrix_upload_values, self.handle, wrapped.desc.values
            )

    def note_written(self) -> None:
        """Copies values that the C library has changed into the lent ones. Hold the lock."""
        lease = self._lease
        if lease and not lease.is_direct:
            lease.values[...] = lease.last_seen = self._read_values().reshape(self.data_shape)
        self._note_change()

    def _upload(self, values: Any, kind: Kind) -> None:
        context = self.device.context
        values = _dtypes.to_stored(values, kind, self.dtype)
        _dense.follow(context, self.device, kind)
        context.call(lib.spargel_matrix_upload_values, self.handle, kind.address(values))

    def _note_change(self) -> None:
        self._version += 1
        self.stamp += 1
        self._derived.clear()
        if self.graphs:
            for update in set().union(*self.graphs.values()):
                update(self)
            self.device.context.call(lib.spargel_synchronize)  # a replay may be on any stream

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
        """Returns make(), which is cached until the values change."""
        with self.device.context.lock:
            self._is_watched = True
            self._look_for_changes()
            if key not in self._derived:
                self._derived[key] = make()
            return self._derived[key]

    def set_packing(self, choice: bool) -> None:
        with self.device.context.lock:
            if choice != self.packing:
                self.packing = choice
                self.plans.clear()
                self.recent_plans.clear()
                self._derived.clear()

    # ---- Whole numbers ----

    def largest(self) -> int:
        """The largest absolute value that is stored, up to 2**64. A NaN counts as that."""
        found: int = self.derived("largest", self._find_largest)
        return found

    def _find_largest(self) -> int:
        context = self.device.context
        desc = _dense.describe(self.stored_dtype, _dense.Layout(self.entries), self.desc.values)
        values = context.make("dense", lib.spargel_dense_wrap, desc)
        size = _dense.Operand(context, self.device, np.empty(1), NUMPY, is_read=False)
        context.call(lib.spargel_dense_reduce, _c.REDUCE_MAX_ABS, _c.WHOLE, values, size, None)
        return int(min(2.0**64, size.fetch()[0]))

    def sums_are_small(self) -> bool:
        """Whether a quick bound shows that every sum of values is exact."""
        by_type = 256**self.dtype.itemsize * self.entries
        return by_type < _dtypes.LARGEST_EXACT or (
            self.largest() * self.entries < _dtypes.LARGEST_EXACT
        )

    def magnitudes(self) -> "Storage":
        """The absolute values, as floating-point numbers."""
        self.refresh()
        return self.mapped("abs", self.stored_dtype)

    def wrapped_to(self, dtype: DType) -> "Storage":
        """Casts the values to whole numbers as NumPy does. Complex ones must become booleans."""
        if dtype.kind == "b":
            return self.mapped("not_equal", dtype, 0)
        name = "wrap_signed" if dtype.kind == "i" else "wrap_unsigned"
        result = self.mapped(name, dtype, 8 * dtype.itemsize)
        if dtype.itemsize == 8:
            _dtypes.check_exact(result.largest(), "a value")
        return result

    def has_repeats(self) -> bool:
        """Whether some element is stored more than once."""
        if not self.is_sorted and "has repeats" not in self.cache:
            merged = self.convert(self.format, dtype=self.stored_dtype)
            self.cache["has repeats"] = merged.entries < self.entries
        return bool(self.cache.get("has repeats"))

    def repeats_may_wrap(self) -> bool:
        """Whether repeated entries can have another sum in the matrix's type than in the C library.

        Two True values make one, and the sum of narrow integers wraps around.
        """
        return self.dtype.kind in "biu" and self.dtype.itemsize < 8 and self.has_repeats()

    def as_elements(self) -> "Storage":
        """This matrix, or a copy with such repeated entries summed in its own type."""
        return self.convert(self.format) if self.repeats_may_wrap() else self

    def check_repeats(self) -> None:
        """Raises OverflowError if a sum of repeated whole numbers might not be exact."""
        if _dtypes.is_whole(self.dtype) and not self.is_sorted and not self.sums_are_small():
            largest = self.derived(
                "repeats", lambda: self.magnitudes().convert(self.format).largest()
            )
            _dtypes.check_exact(largest, "a sum of repeated entries")

    # ---- CUDA graphs. Hold the lock. ----

    def on_change(self, graph: Graph, update: Callable[["Storage"], None]) -> None:
        """Calls update(self) after each change of the values, as long as the graph can run."""
        self.graphs.setdefault(graph, set()).add(update)

    def note_captured(self, graph: Graph) -> None:
        graph.keep(self)
        if self._origin and (original := self._origin[0]()):
            original.on_change(graph, self._remake)

    def _remake(self, original: "Storage") -> None:
        """Takes the original's new values, into the memory that a graph reads."""
        assert self._origin
        fresh = self._origin[1](original)
        self.device.context.call(lib.spargel_matrix_upload_values, self.handle, fresh.desc.values)
        self._note_change()

    # ---- Indices ----

    def download(self, *addresses: int | None) -> None:
        """Copies the offsets, row indices, column indices and values to those addresses given."""
        with self.device.context.lock:
            self.refresh()
            self.device.context.call(lib.spargel_matrix_download, self.handle, *addresses)

    def index_lengths(self) -> list[int | None]:
        """Returns the lengths of the offsets, row indices and column indices, or None if absent."""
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
        addresses = (None if array is None else array.ctypes.data for array in arrays)
        self.device.context.call(lib.spargel_matrix_download, self.handle, *addresses, None)
        return [array for array in arrays if array is not None]

    def show_indices(self) -> list[NDArray[Any]]:
        """Sets `index_arrays` to those two, read-only. On the CPU they are the library's own."""
        if self.device.is_host and self.entries and self.shown_index_dtype == self.index_dtype:
            addresses = (self.desc.offsets, self.desc.row_indices, self.desc.column_indices)
            arrays = [
                array_at(address, (length,), self.index_dtype, self._owners(), read_only=True)
                for address, length in zip(addresses, self.index_lengths(), strict=True)
                if length is not None
            ]
        else:
            arrays = [each.astype(self.shown_index_dtype, copy=False) for each in self.indices()]
            for array in arrays:
                array.flags.writeable = False
        self.index_arrays = arrays
        return arrays

    def widen_shown_indices(self) -> None:
        """A script that gave 64-bit indices counts on them, as in `A.row * n + A.col`."""
        self.shown_index_dtype = np.dtype(np.int64)

    def with_indices_like(self, other: "Storage") -> "Storage":
        """Makes this new matrix show 64-bit indices if the other does, as SciPy's arrays do."""
        if other.shown_index_dtype is not other.index_dtype:
            self.shown_index_dtype = other.shown_index_dtype
        return self

    # ---- New matrices ----

    def convert(
        self, format: str, op: Op = _c.OP_NONE, block: int = 0, dtype: DType | None = None
    ) -> "Storage":
        """Returns a sorted copy with repeats summed.

        A new type must be floating, and complex if this one is.
        """
        dtype = self.dtype if dtype is None else dtype
        options = _c.ConvertOptions(
            format=_codes.FORMATS.code(format),
            value_type=_codes.TYPES[_dtypes.stored(dtype)],
            op=op,
            block_size=block,
        )
        if _dtypes.is_whole(dtype):
            self.check_repeats()
        result = self.make(lib.spargel_convert, self.handle, options, dtype=dtype, has_plan=True)
        result.packing = self.packing
        if _dtypes.is_whole(dtype) and not self.is_sorted:
            result.wrap_around()
        return result

    def copy(self) -> "Storage":
        """Returns a copy with the entries in the same order. It may share the index arrays.

        It waits, since this matrix may belong to another context, and be destroyed next.
        """
        with self.device.context.lock:
            self.refresh()
            result = self.mapped("copy", self.dtype)
            self.device.context.call(lib.spargel_synchronize)
        return result

    def mapped(self, function: str, dtype: DType, *operands: float) -> "Storage":
        """A function of each value as it is stored. Lent values are not looked at."""
        options = _c.ConvertOptions(
            value_type=_codes.TYPES[_dtypes.stored(dtype)], flags=_c.AS_STORED | _c.NO_FINAL_WAIT
        )
        scalars = (_c.Scalar * len(operands))(*((operand,) for operand in operands))
        arguments = (_codes.FUNCTIONS.code(function), self.handle, len(scalars), scalars, options)
        handle = self.device.context.make("matrix", lib.spargel_map, *arguments)
        result = Storage(self.device, handle, dtype).with_indices_like(self)
        result.packing = self.packing
        return result

    def in_other_type(self, key: object, make: Callable[["Storage"], "Storage"]) -> "Storage":
        """make(self), kept for products until the values change. `make` must not refer to self."""
        found: Storage = self.derived(key, lambda: make(self))
        found._origin = (weakref.ref(self), make)
        found.set_packing(self.packing)
        return found

    def for_vectors(self, dtype: DType) -> "Storage":
        """This matrix as the C library needs it for vectors of a type that is at least as wide."""
        fits = self.dtype.kind == dtype.kind or self.stored_dtype == dtype
        if fits and not self.repeats_may_wrap():
            return self
        return self.in_other_type(
            dtype, lambda own: own.as_elements().convert(own.format, dtype=dtype)
        )

    def mirrored(self) -> "Storage":
        """Sorted CSC as its transpose's CSR, or the reverse. It shares the arrays, for reading."""
        desc = _c.MatrixDesc.from_buffer_copy(self.desc)
        other = "csr" if self.format == "csc" else "csc"
        desc.format, desc.flags = _codes.FORMATS.code(other), _c.SORTED | _c.UNCHECKED
        desc.rows, desc.cols = desc.cols, desc.rows
        desc.row_indices, desc.column_indices = desc.column_indices, desc.row_indices
        self.refresh()
        return self._sharing(desc, self.dtype)

    def _sharing(
        self, desc: _c.MatrixDesc, dtype: DType, values: Handle | None = None
    ) -> "Storage":
        handle = self.device.context.make("matrix", lib.spargel_matrix_wrap, desc)
        result = Storage(self.device, handle, dtype).with_indices_like(self)
        result.cache["arrays"] = (self._owners(), values)
        return result

    def pattern_desc(self, stored: DType, batch: int, address: int | None) -> _c.MatrixDesc:
        """Describes a batch with this pattern, whose values are at an address on the device."""
        desc = _c.MatrixDesc.from_buffer_copy(self.desc)
        desc.flags |= _c.UNCHECKED
        desc.value_type, desc.values = _codes.TYPES[stored], address
        desc.batch, desc.value_stride = batch, 0
        return desc

    def sibling(
        self, dtype: DType, batch: int = 1, stored: NDArray[Any] | None = None
    ) -> "Storage":
        """A batch that shares this pattern. Its own values are zeros, or those `stored`."""
        held = _dtypes.stored(dtype) if stored is None else stored.dtype
        source = None if stored is None else stored.ctypes.data
        desc = _dense.describe(held, _dense.Layout(batch * self.entries), source)
        values = self.device.context.make("dense", lib.spargel_dense_create, desc)
        check(lib.spargel_dense_describe(values, desc))
        return self._sharing(self.pattern_desc(held, batch, desc.values), dtype, values)

    def working_copy(self, dtype: DType, batch: int = 1) -> "Storage":
        """A sibling that keeps its plans, for anyone's values. Hold the lock while it is in use."""
        key = ("working copy", dtype, batch > 1)
        if key not in self.cache or self.cache[key].batch != batch:
            self.cache[key] = self.sibling(dtype, batch)
        copy: Storage = self.cache[key]
        copy.set_packing(self.packing)
        return copy

    def make(
        self, function: Any, *arguments: Any, dtype: DType | None = None, has_plan: bool = False
    ) -> "Storage":
        """Calls a function that makes a matrix, once this one's values are up to date."""
        context, made = self.device.context, c_void_p()
        with context.lock:
            self.refresh()
            context.call(function, *arguments, made, *([None] if has_plan else []))
            handle = Handle(context, "matrix", made)
        result = Storage(self.device, handle, self.dtype if dtype is None else dtype)
        return result.with_indices_like(self)
