"""SciPy's .npz files: a zip archive of a matrix's arrays, its format and its shape."""

import io
import os
from ctypes import c_void_p
from typing import Any

import numpy as np

from .._binding._c import lib
from .._binding._errors import check
from .._classes._view import CLASSES, MATRIX_CLASSES
from .._operands._arrays import is_sparse
from .._runtime._device import Context, open_device
from ._io import PathOrFile, c_path, is_path


class _NewFile(io.RawIOBase):
    """A stream to one of the library's files, which replaces an old one only when committed."""

    def __init__(self, context: Context, path: bytes) -> None:
        self._handle = c_void_p()
        check(lib.spargel_file_create(context.handle, path, self._handle))

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        piece = bytes(data)
        check(lib.spargel_file_append(self._handle, piece, len(piece)))
        return len(piece)

    def commit(self) -> None:
        check(lib.spargel_file_commit(self._handle))

    def close(self) -> None:
        lib.spargel_file_destroy(self._handle)
        self._handle = c_void_p()
        super().close()


def _arrays_of(matrix: Any) -> dict[str, Any]:
    if not is_sparse(matrix):
        raise TypeError(f"matrix must be sparse, not {type(matrix).__name__}; see numpy.save")
    is_array = not any(base.__name__ == "spmatrix" for base in type(matrix).__mro__)
    format = getattr(matrix, "format", None)
    format = format if format in CLASSES else "csr"
    ours = CLASSES[format](matrix) if not hasattr(matrix, "to_scipy") else matrix
    if format != "coo":
        offsets = ours.indptr if ours.ndim == 2 else np.array([0, ours.nnz])
        arrays = {"indices": ours.indices, "indptr": offsets}
    elif ours.ndim == 1:
        arrays = {"coords": ours.coords}
    else:
        arrays = {"row": ours.row, "col": ours.col}
    data = ours.data.astype(np.float32) if ours.dtype == np.float16 else ours.data  # for SciPy
    arrays |= {"format": format.encode(), "shape": ours.shape, "data": data}
    return arrays | {"_is_array": True} if is_array else arrays


def save_npz(file: PathOrFile, matrix: Any, compressed: bool = True) -> None:
    """Saves a sparse matrix with its format and type, as scipy.sparse.save_npz does.

    A name that does not end in .npz gets that suffix. An old file is replaced only when the new one
    is complete. SciPy has no float16, so that is saved as float32.
    """
    arrays = _arrays_of(matrix)
    save: Any = np.savez_compressed if compressed else np.savez
    if not is_path(file):
        save(file, **arrays)
        return
    path = c_path(file)
    path = path if path.endswith(b".npz") else path + b".npz"
    with open_device("cpu").spare_context() as context, _NewFile(context, path) as stream:
        save(stream, **arrays)
        stream.commit()


def _from_diagonals(data: Any, offsets: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """DIA keeps element (j - offsets[k], j) in data[k, j]. Its zeros are padding."""
    which, cols = np.nonzero(data[:, : shape[1]])
    rows = cols - offsets.astype(np.int64)[which]
    inside = (rows >= 0) & (rows < shape[0])
    return data[which[inside], cols[inside]], (rows[inside], cols[inside])


def _arguments(format: str, saved: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    if format == "dia":
        return _from_diagonals(saved["data"], saved["offsets"], shape)
    if format != "coo":
        return saved["data"], saved["indices"], saved["indptr"]
    coords = saved["coords"] if "coords" in saved else (saved["row"], saved["col"])
    return saved["data"], tuple(coords)


def load_npz(file: PathOrFile, *, device: object = "cpu") -> Any:
    """Loads what this or SciPy's save_npz saved, as an array or a matrix, whichever it was.

    SciPy's DIA format becomes CSR.
    """
    name = os.fsdecode(file) if is_path(file) else "the file"
    saved = np.load(file, allow_pickle=False)
    if isinstance(saved, np.ndarray):
        raise ValueError(f"{name} holds a dense array, not a sparse one; use numpy.load")
    with saved:
        if "format" not in saved:
            raise ValueError(f"{name} does not contain a sparse array or matrix")
        format = os.fsdecode(saved["format"].item())
        if format not in (*CLASSES, "dia"):
            raise ValueError(f"{name} has the unknown format {format!r}")
        try:
            shape = tuple(saved["shape"].tolist())
            arguments = _arguments(format, saved, shape)
        except KeyError as error:
            raise ValueError(f"{name} is incomplete: {error.args[0]}") from None
        classes = CLASSES if saved.get("_is_array") else MATRIX_CLASSES
    return classes["csr" if format == "dia" else format](arguments, shape, device=device)
