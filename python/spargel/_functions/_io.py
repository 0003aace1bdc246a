"""Matrix Market files."""

import operator
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_void_p
from typing import IO, Any, TypeGuard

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

Path = str | bytes | os.PathLike[Any]
PathOrFile = Path | IO[Any]

_FIELDS = {
    "real": _c.FIELD_REAL,
    "complex": _c.FIELD_COMPLEX,
    "integer": _c.FIELD_INTEGER,
    "unsigned-integer": _c.FIELD_UNSIGNED_INTEGER,
    "pattern": _c.FIELD_PATTERN,
}
_SYMMETRIES = {
    "auto": _c.FILE_AUTO_SYMMETRY,
    "general": _c.FILE_GENERAL,
    "symmetric": _c.FILE_SYMMETRIC,
    "skew-symmetric": _c.FILE_SKEW,
    "hermitian": _c.FILE_HERMITIAN,
}


def is_path(given: Any) -> TypeGuard[Path]:
    return isinstance(given, str | bytes | os.PathLike)


def c_path(path: Any) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("the path has a null character")
    return encoded


def _path_of(file: IO[Any]) -> bytes:
    """A temporary file with no name leaves nothing behind if the process is killed."""
    return b"/dev/fd/%d" % file.fileno()


@contextmanager
def _path_to_read(source: Any) -> Iterator[bytes]:
    if is_path(source):
        path = c_path(source)
        if not path.startswith(b"gallery:"):
            os.stat(source)  # for the exact kind of OSError
        yield path
        return
    with tempfile.TemporaryFile() as copy:
        while piece := source.read(1 << 20):
            copy.write(piece.encode() if isinstance(piece, str) else piece)
        copy.seek(0)
        yield _path_of(copy)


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
    gives a csr_array on the device, or a csr_matrix with `spmatrix`; a hypersparse one gives COO.
    An array file, a .npy file, a plain list or a table gives a two-dimensional NumPy array. The
    default type is float64, or complex128 for a complex file.
    """
    dtype = None if dtype is None else _dtypes.checked(dtype)
    options = _c.ReadOptions(value_type=0 if dtype is None else _codes.TYPES[_dtypes.stored(dtype)])
    target = open_device(device)
    context, matrix, dense = target.context, c_void_p(), c_void_p()
    with _path_to_read(source) as path:
        context.call(lib.spargel_read, path, options, matrix, dense)
    result: Any = (
        _download(context, Handle(context, "dense", dense))
        if dense
        else from_storage(Storage(target, Handle(context, "matrix", matrix)), matrix=spmatrix)
    )
    if dtype is not None and dtype.kind in "iu":
        _check_whole(result if dense else result.data, dtype, os.fsdecode(path))
    return result if dtype is None else result.astype(dtype, copy=False)


def _name_of(code: int, codes: dict[str, int]) -> str:
    return next(name for name in codes if codes[name] == code)


def mminfo(source: PathOrFile) -> tuple[int, int, int, str, str, str]:
    """Returns a file's rows, columns, entries, format, field and symmetry, as scipy.io.mminfo."""
    info = _c.FileInfo()
    with _path_to_read(source) as path:
        open_device("cpu").context.call(lib.spargel_read_info, path, info)
    field, symmetry = _name_of(info.field, _FIELDS), _name_of(info.symmetry, _SYMMETRIES)
    layout = "array" if info.is_array else "coordinate"
    return info.rows, info.cols, info.entries, layout, field, symmetry


def _code_of(name: str, given: Any, codes: dict[str, int]) -> int:
    if str(given).lower() not in codes:
        raise ValueError(f"{name} is {given!r}, but must be one of {', '.join(codes)}")
    return codes[str(given).lower()]


def _write_options(comment: Any, field: Any, precision: Any, symmetry: Any) -> _c.WriteOptions:
    text = comment.encode() if isinstance(comment, str) else comment or b""
    if b"\0" in text:
        raise ValueError("the comment has a null character")
    if precision is not None and operator.index(precision) < 1:
        raise ValueError(f"precision is {precision}, but must be at least 1")
    return _c.WriteOptions(
        field=0 if field is None else _code_of("field", field, _FIELDS),
        symmetry=_code_of("symmetry", symmetry or "auto", _SYMMETRIES),
        digits=precision or 0,
        comment=text,
    )


def _settle_field(options: _c.WriteOptions, dtype: np.dtype[Any]) -> None:
    """The library holds most whole numbers in a floating type, so it cannot tell their field."""
    if not options.field and _dtypes.is_whole(dtype):
        options.field = _c.FIELD_UNSIGNED_INTEGER if dtype.kind == "u" else _c.FIELD_INTEGER


def _write(path: bytes, a: Any, options: _c.WriteOptions) -> None:
    if is_sparse(a):
        a = a.reshape((-1, 1)) if a.ndim == 1 else a
        matrix = a if isinstance(a, Sparse) else coo_array(a)
        storage = matrix._storage
        # The C library would sum repeated booleans and integers as floating-point numbers.
        if matrix._transposed or (matrix.dtype.kind in "biu" and not storage.is_sorted):
            storage = matrix._converted("coo")
        _settle_field(options, matrix.dtype)
        with storage.device.context.lock:
            storage.refresh()
            storage.device.context.call(lib.spargel_write, storage.handle, None, path, options)
        return
    array, kind = as_array(a, "a")
    if array.ndim not in (1, 2):
        raise ValueError(f"a must be a vector or a matrix, but has shape {tuple(array.shape)}")
    dtype = _dtypes.checked(kind.dtype(array))
    _settle_field(options, dtype)
    array = _dtypes.to_stored(kind.to_numpy(array), NUMPY, dtype)
    host = _build.home_of(array, NUMPY)
    dense = _dense.Operand(host.context, host, array, NUMPY)
    host.context.call(lib.spargel_write, None, dense, path, options)


def mmwrite(
    target: PathOrFile,
    a: Any,
    comment: str | None = None,
    field: str | None = None,
    precision: int | None = None,
    symmetry: str | None = "AUTO",
) -> None:
    """Writes a sparse or dense matrix, or a vector. By default, it reads back bit for bit.

    - field: "real", "complex", "integer", "unsigned-integer" or "pattern"; by default, a's own
    - precision: the number of significant digits
    - symmetry: "general", "symmetric", "skew-symmetric" or "hermitian"; by default, a's own. The
      matrix must have it, or be the lower triangle of one that does.

    A name that ends in .gz, .bz2, .xz, .zst, .lz4 or .lz is compressed, and one with no extension
    gets .mtx. An old file is replaced only when the new one is complete.
    """
    options = _write_options(comment, field, precision, symmetry)
    if isinstance(target, str | bytes | os.PathLike):
        path = c_path(target)
        named = os.path.splitext(path)[1] or (os.path.exists(path) and not os.path.isfile(path))
        _write(path if named else path + b".mtx", a, options)
        return
    is_text = hasattr(target, "encoding")
    with tempfile.TemporaryFile(
        "w+" if is_text else "w+b", encoding="utf-8" if is_text else None
    ) as copy:
        _write(_path_of(copy), a, options)
        copy.seek(0)
        shutil.copyfileobj(copy, target)
