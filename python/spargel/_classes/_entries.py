"""The stored entries of a sparse array: `data`, the index arrays, and their text."""

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from .._operands._arrays import as_array
from .._operations import _structure
from .._stored import _build
from .._stored._build import Parts
from ._view import View, move

_FORMAT_NAMES = {
    "csr": "Compressed Sparse Row",
    "csc": "Compressed Sparse Column",
    "coo": "COOrdinate",
    "bsr": "Block Sparse Row",
}
_TO_RESIZE = "to change the number of entries, make a new matrix from the new arrays"


def summary(A: Any, *, family: str, detail: str = "") -> str:
    """SciPy's repr, and the device unless that is the CPU."""
    place = "" if A.device == "cpu" else f", on {A.device}"
    return (
        f"<{_FORMAT_NAMES[A.format]} sparse {family} of dtype '{A.dtype}'\n"
        f"\twith {A.nnz} stored elements {detail}and shape {A.shape}{place}>"
    )


def listing(A: Any, coords: tuple[NDArray[Any], ...], values: NDArray[Any]) -> str:
    """The repr and a line for each entry, or only for the first and last few."""
    count, most = len(values), A.maxprint

    def lines(start: int, stop: int) -> list[str]:
        places = zip(*(each[start:stop].tolist() for each in coords), strict=True)
        return [f"  {at}\t{value}" for at, value in zip(places, values[start:stop], strict=True)]

    if count <= most:
        body = lines(0, count)
    else:
        body = [*lines(0, most // 2), "  :\t:", *lines(count - (most + 1) // 2, count)]
    return "\n".join([repr(A), "  Coords\tValues", *body]) if count else repr(A)


def index_property(which: int, name: str) -> Any:
    """The first or the second index array of a format."""

    def get(self: "Entries") -> NDArray[Any]:
        storage = self._storage
        arrays = storage.index_arrays or storage.show_indices()
        return arrays[which ^ (self._transposed and storage.format == "coo")]

    def put(self: "Entries", indices: Any) -> None:
        self._assign_indices(name, {which: indices})

    return property(get, put, doc="A read-only NumPy array. Assigning one rebuilds the matrix.")


class Entries(View):
    maxprint = 50  # the most entries that str() lists

    def __repr__(self) -> str:
        block = self._storage.block
        detail = f"(blocksize={block}x{block}) " * (self.format == "bsr")
        return summary(self, family="matrix" if self._is_matrix else "array", detail=detail)

    def __str__(self) -> str:
        entries = self._as("coo")._parts()
        return listing(self, entries.indices, entries.data)

    @property
    def data(self) -> NDArray[Any]:
        """The values, as a NumPy array. Writing to it changes the matrix.

        Assigning to it copies the values, and widens the matrix's type to hold them.
        """
        return self._storage.lend_values()

    @data.setter
    def data(self, values: Any) -> None:
        values, kind = as_array(values, "data")
        if tuple(values.shape) != self._storage.data_shape:
            raise ValueError(
                f"data must have shape {self._storage.data_shape}, not {tuple(values.shape)}; "
                + _TO_RESIZE
            )
        self._assign_values(values, kind)

    def _parts(self) -> Parts:
        parts = _build.parts_of(self._storage)
        mirrored = self._transposed and self.format == "coo"
        indices = (parts.indices[1], parts.indices[0]) if mirrored else parts.indices
        return Parts(self.format, parts.data, indices, self.shape)

    def _assign_indices(self, name: str, given: dict[int, Any]) -> None:
        """Transposes keep the old entries, and a `data` from before refuses writes."""
        old = self._storage
        arrays = {which: as_array(each, name)[0] for which, each in given.items()}
        with old.device.context.lock:
            parts = self._parts()
            for which, array in arrays.items():
                if tuple(array.shape) != (shape := parts.indices[which].shape):
                    raise ValueError(
                        f"{name} must have shape {shape}, not {tuple(array.shape)}; {_TO_RESIZE}"
                    )
            first, second = (arrays.get(which, parts.indices[which]) for which in (0, 1))
            parts = replace(parts, indices=(first, second))
            new = _build.from_parts(parts, old.device)
            new.packing = old.packing
            if _build.has_int64_indices(parts):
                new.widen_shown_indices()
            old.revoke_lease()
            if others := [view for view in self._sharers() if view is not self]:
                move(others, old.copy())
            self._storage, self._transposed = new, False

    def eliminate_zeros(self) -> None:
        """Removes the stored zeros in place. Repeated entries are summed first."""
        with self._storage.device.context.lock:
            old = self._storage
            merged = old if old.is_sorted else old.convert(old.format, block=old.desc.block_size)
            kept = _structure.drop_zeros(merged, old.format)
            if kept.entries < old.entries:
                self._replace(kept)
