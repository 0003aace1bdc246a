"""cuSPARSE's calls from Python, with or without the preload library in front of them."""

import ctypes
import os
import shutil
from ctypes import byref, c_int, c_int64, c_size_t, c_void_p

import mock_gpu
import numpy as np
import pytest
import scipy.sparse
from conftest import BUILD

PRELOAD = BUILD / "libspargel_preload.so"
TYPES = {"f": 0, "d": 1, "e": 2, "b": 3, "F": 4, "D": 5, "i": 10}
PLAIN, TRANSPOSE, CONJUGATE = 0, 1, 2
GUARD_BYTES = 4096


def replacement(preload, name):
    """The preload library's call, or None. It has no default version, so dlsym would not do."""
    find = ctypes.CDLL(None).dlvsym
    find.restype = c_void_p
    found = find(c_void_p(preload._handle), name.encode(), b"libcusparse.so.12")
    return found and preload._FuncPtr(found)


def open_cupy():
    if mock_gpu.FOLDER:
        return mock_gpu.open_cupy()
    cupy = pytest.importorskip("cupy")
    if not cupy.cuda.is_available() or not PRELOAD.exists():
        pytest.skip("there is no CUDA device, or no preload library")
    pytest.importorskip("cupyx.cusparse")
    return cupy


def applied(array, op):
    return array if op == PLAIN else array.T if op == TRANSPOSE else array.conj().T


def address(array):
    return c_void_p(array.data.ptr)


class Refused(Exception):
    """A call's status, if it is not success."""


class Descriptor:
    """One of cuSPARSE's, with the arrays that it points to."""

    def __init__(self, **arrays):
        self._as_parameter_ = c_void_p()
        self.place = byref(self._as_parameter_)
        self.__dict__.update(arrays)


class Library:
    """With `settings`, a copy of the preload library of its own comes before cuSPARSE."""

    def __init__(self, folder=None, settings=None):
        self.cupy = open_cupy()
        self.libraries = [ctypes.CDLL("libcusparse.so.12")]
        if settings is not None:
            ctypes.CDLL(str(BUILD / "libspargel.so.0"))
            os.environ["SPARGEL_PRELOAD"] = settings
            self.libraries.insert(0, ctypes.CDLL(shutil.copy(PRELOAD, folder)))
            del os.environ["SPARGEL_PRELOAD"]
            self.libraries[0].spargel_preload_outcome.restype = ctypes.c_char_p
        self.handle, self.held = c_void_p(), []
        self.cupy.cuda.runtime.free(0)  # which gives the thread a context
        self.Create(byref(self.handle))

    def __getattr__(self, name):
        function = replacement(self.libraries[0], f"cusparse{name}")
        function = function or self.libraries[-1][f"cusparse{name}"]

        def call(*arguments):
            if status := function(*arguments):
                raise Refused(status)

        return call

    @property
    def outcome(self):
        return self.libraries[0].spargel_preload_outcome().decode()

    def upload(self, array, dtype=None):
        return self.cupy.asarray(np.ascontiguousarray(array, dtype))

    def scalars(self, dtype, *values, on_device=False):
        self.SetPointerMode(self.handle, int(on_device))
        arrays = [np.array([value], dtype) for value in values]
        self.held = [self.upload(each) if on_device else each for each in arrays]
        return [address(each) if on_device else c_void_p(each.ctypes.data) for each in self.held]

    def buffer(self, name, *arguments):
        """Junk of the size that the call `name` asks for, and then guard bytes."""
        size = c_size_t()
        getattr(self, name)(*arguments, byref(size))
        return self.upload(np.full(size.value + GUARD_BYTES, 0xA5, np.uint8))

    def vector(self, array):
        made = Descriptor(values=self.upload(array))
        self.CreateDnVec(
            made.place, c_int64(len(array)), address(made.values), TYPES[array.dtype.char]
        )
        made.get = made.values.get
        return made

    def dense(self, array, by_rows=True, gap=0):
        """A third dimension, which comes first, is a batch."""
        lines = array if by_rows else array.swapaxes(-1, -2)
        length = lines.shape[-1]
        padded = np.concatenate([lines, np.full((*lines.shape[:-1], gap), 77, array.dtype)], -1)
        made = Descriptor(values=self.upload(padded))
        sizes = map(c_int64, (*array.shape[-2:], length + gap))
        self.CreateDnMat(
            made.place, *sizes, address(made.values), TYPES[array.dtype.char], 1 + by_rows
        )
        if array.ndim == 3:
            self.DnMatSetStridedBatch(made, len(array), c_int64(padded[0].size))

        def get():
            found = made.values.get()
            assert (found[..., length:] == 77).all()
            return found[..., :length] if by_rows else found[..., :length].swapaxes(-1, -2)

        made.get = get
        return made

    def sparse(self, A, format="csr", index=np.int32, base=0, dtype=None, block=2, spare=0):
        """`A` is SciPy's. The format "bsc" is BSR with column-major blocks. CSR may claim `spare`
        entries more than its rows hold, whose columns lie far outside it."""
        dtype = np.dtype(dtype or A.dtype)
        offsets, indices, values, sizes, extra = arrays_of(A, format, block)
        if spare:
            indices, values = (np.append(each, [1 << 30] * spare) for each in (indices, values))
            sizes = (*A.shape, A.nnz + spare)
        made = Descriptor(
            offsets=self.upload(offsets + base, index),
            indices=self.upload(indices + base, index),
            values=self.upload(values, dtype),
        )
        pointers = [address(each) for each in (made.offsets, made.indices, made.values)]
        types = [2 if index == np.int32 else 3] * 2 + [base, TYPES[dtype.char]]
        name = {"bsc": "Bsr", "sell": "SlicedEll", "ell": "BlockedEll"}.get(format, format.title())
        getattr(self, f"Create{name}")(
            made.place,
            *map(c_int64, sizes),
            *pointers[format == "ell" :],
            *types[format in ("coo", "ell") :],
            *extra,
        )
        return made

    def triangle(self, A, upper, unit, **layout):
        made = self.sparse(A, **layout)
        for attribute, value in enumerate((upper, unit)):
            self.SpMatSetAttribute(made, attribute, byref(c_int(value)), c_size_t(4))
        return made

    def created(self, operation):
        made = Descriptor()
        getattr(self, f"{operation}_createDescr")(made.place)
        return made


def arrays_of(A, format, block):
    """The three arrays, and the arguments of the format's constructor before and after them."""
    if format == "coo":
        A = A.tocoo()
        return A.row, A.col, A.data, (*A.shape, A.nnz), ()
    if format in ("csr", "csc"):
        A = A.asformat(format)
        return A.indptr, A.indices, A.data, (*A.shape, A.nnz), ()
    if format == "sell":
        return sliced_arrays(A.tocsr(), block)
    A = A.tobsr((block, block))
    A.sort_indices()
    if format == "ell":  # of a matrix whose block rows are equally long
        rows = A.shape[0] // block
        values = A.data.reshape(rows, -1, block, block).transpose(0, 2, 1, 3)
        return A.indptr, A.indices, values, (*A.shape, block, A.nnz // A.shape[0]), ()
    sizes = (A.shape[0] // block, A.shape[1] // block, len(A.indices), block, block)
    values = A.data if format == "bsr" else A.data.transpose(0, 2, 1)
    return A.indptr, A.indices, values, sizes, (2 if format == "bsr" else 1,)


def sliced_arrays(A, height):
    lengths = np.diff(A.indptr)
    offsets = np.append(0, np.cumsum(height * lengths.reshape(-1, height).max(1)))
    indices, values = np.full(offsets[-1], -1), np.zeros(offsets[-1], A.dtype)
    rows = np.repeat(np.arange(A.shape[0]), lengths)
    places = offsets[rows // height] + rows % height + height * (np.arange(A.nnz) - A.indptr[rows])
    indices[places], values[places] = A.indices, A.data
    return offsets, indices, values, (*A.shape, A.nnz, len(values), height), ()


def numbers(rng, shape, dtype):
    """Small integers, so that every sum is exact in any order."""
    parts = rng.integers(1, 4, (2, *shape)) * rng.choice([-1, 1], (2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def random_matrix(rng, rows, cols, dtype, density=0.1):
    """Its first row is full."""
    mask = rng.random((rows, cols)) < density
    mask[0] = True
    return scipy.sparse.csr_array(numbers(rng, (rows, cols), dtype) * mask)
