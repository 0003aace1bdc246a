"""Matrix Market files."""

import os
import shutil
import tempfile
from ctypes import c_void_p
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .._binding import _c, _codes
from .._binding._c import lib
from .._binding._errors import check
from .._classes._matrix import Sparse, coo_array
from .._classes._view import from_storage
from .._operands import _dense, _dtypes
from .._operands._arrays import NUMPY, as_array, is_sparse
from .._runtime._device import Context, Handle, open_device
from .._stored import _build
from .._stored._storage import Storage

PathOrFile = str | bytes | os.PathLike[Any] | IO[Any]


def _c_path(path: Any) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("the path has a null character")
    return encoded


def _path_of(file: IO[Any]) -> bytes:
    """A temporary file with no name leaves nothing behind if the process is killed."""
    return b"/dev/fd/%d" % file.fileno()


def _download(context: Context, dense: Handle) -> NDArray[Any]:
    desc = _c.DenseDesc()
    check(lib.spargel_dense_describe(dense, desc))
    array = np.empty((desc.rows, desc.cols), _codes.DTYPES[desc.type], order="F")
    context.call(lib.spargel_dense_download, dense, array.ctypes.data)
    return array


def _check_whole(values: NDArray[Any], dtype: np.dtype[Any], name: str) -> None:
    limits = np.iinfo(dtype)
    wrong = values[(values != np.floor(values)) | (values < limits.min) | (values > limits.max)]
    if wrong.size:
        raise ValueError(f"{name} has the value {wrong[0]}, which {dtype} cannot hold")
    _dtypes.check_exact(_dtypes.largest_size(values), f"a value in {name}")


def mmread(
    source: PathOrFile, *, dtype: Any = None, device: object = "cpu", spmatrix: bool = False
) -> Any:
    """Reads a file, or generates a problem such as "gallery:poisson3d:100".

    The file may be compressed, or be an archive from the SuiteSparse Collection. A coordinate file
    gives a csr_array on the device; an array file, a plain list or a table gives a two-dimensional
    NumPy array. The default type is float64, or complex128 for a complex file.
    """
    if spmatrix:
        raise NotImplementedError(
            "there are no matrix classes, whose * would mean @; use the array"
        )
    if not isinstance(source, str | bytes | os.PathLike):
        with tempfile.TemporaryFile() as copy:
            while piece := source.read(1 << 20):
                copy.write(piece.encode() if isinstance(piece, str) else piece)
            copy.seek(0)
            return mmread(_path_of(copy), dtype=dtype, device=device)
    path = _c_path(source)
    if not path.startswith(b"gallery:"):
        os.stat(source)  # for the exact kind of OSError
    dtype = None if dtype is None else _dtypes.checked(dtype)
    options = _c.ReadOptions(value_type=0 if dtype is None else _codes.TYPES[_dtypes.stored(dtype)])
    target = open_device(device)
    context, matrix, dense = target.context, c_void_p(), c_void_p()
    context.call(lib.spargel_read, path, options, matrix, dense)
    result: Any = (
        _download(context, Handle(context, "dense", dense))
        if dense
        else from_storage(Storage(target, Handle(context, "matrix", matrix)))
    )
    if dtype is not None and dtype.kind in "iu":
        _check_whole(result if dense else result.data, dtype, os.fsdecode(path))
    return result if dtype is None else result.astype(dtype, copy=False)


def _write_options(dtype: np.dtype[Any]) -> _c.WriteOptions:
    return _c.WriteOptions(field=_c.FIELD_INTEGER if _dtypes.is_whole(dtype) else 0)


def _write(path: bytes, a: Any) -> None:
    if is_sparse(a):
        a = a.reshape((-1, 1)) if a.ndim == 1 else a
        matrix = a if isinstance(a, Sparse) else coo_array(a)
        storage = matrix._storage
        # The C library would sum repeated booleans and integers as floating-point numbers.
        if matrix._transposed or (matrix.dtype.kind in "biu" and not storage.is_sorted):
            storage = matrix._converted("csr")
        with storage.device.context.lock:
            storage.refresh()
            options = _write_options(matrix.dtype)
            storage.device.context.call(lib.spargel_write, storage.handle, None, path, options)
        return
    array, kind = as_array(a, "a")
    if array.ndim not in (1, 2):
        raise ValueError(f"a must be a vector or a matrix, but has shape {tuple(array.shape)}")
    dtype = _dtypes.checked(kind.dtype(array))
    array = _dtypes.to_stored(kind.to_numpy(array), NUMPY, dtype)
    host = _build.home_of(array, NUMPY)
    dense = _dense.Operand(host.context, host, array, NUMPY)
    host.context.call(lib.spargel_write, None, dense, path, _write_options(dtype))


def mmwrite(target: PathOrFile, a: Any) -> None:
    """Writes a sparse or dense matrix, or a vector, so that it reads back bit for bit.

    A name that ends in .gz, .bz2, .xz, .zst, .lz4 or .lz is compressed, and one with no extension
    gets .mtx. An old file is replaced only when the new one is complete.
    """
    if isinstance(target, str | bytes | os.PathLike):
        path = _c_path(target)
        named = os.path.splitext(path)[1] or (os.path.exists(path) and not os.path.isfile(path))
        _write(path if named else path + b".mtx", a)
        return
    with tempfile.TemporaryFile("w+" if hasattr(target, "encoding") else "w+b") as copy:
        _write(_path_of(copy), a)
        copy.seek(0)
        shutil.copyfileobj(copy, target)
