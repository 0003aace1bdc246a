"""Dense arrays of NumPy, CuPy, PyTorch, MLX and DLPack libraries, behind one small interface.

No library is imported here: an array of one can exist only if its user has imported it.
"""

import sys
from collections.abc import Callable
from copy import copy
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._runtime import _lifetimes
from . import _dlpack, _mlx

DType = np.dtype[Any]
Stream = tuple[int, Any]  # its address, and an object that keeps it alive


class NotAnArrayError(TypeError):
    """An operator that gets this leaves the operation to its other operand."""


class Kind:
    """NumPy's arrays, and the base of the other kinds."""

    reserves_for_graphs = False  # its allocator keeps what a capture frees for that graph
    loans: tuple["_Loan", ...] = ()

    def with_loans(self, *loans: "_Loan") -> "Kind":
        """The kind of borrowed arrays. Keep it until all work on them is queued."""
        if not loans:
            return self
        kind = copy(self)
        kind.loans += loans
        return kind

    def cuda_index(self, x: Any) -> int | None:
        return None

    def is_differentiated(self, x: Any) -> bool:
        return False

    def dtype(self, x: Any) -> DType:
        dtype: DType = x.dtype
        return dtype

    def to_numpy(self, x: Any) -> NDArray[Any]:
        return np.asarray(x)

    def from_numpy(self, x: NDArray[Any], like: Any) -> Any:
        return x

    def packed(self, x: Any, dtype: DType) -> Any:
        """x itself if it has this type and is in C order without gaps, and otherwise a copy."""
        x = np.asarray(x, dtype, order="C")
        return x if x.flags.aligned else x.copy()

    def steps(self, x: Any) -> tuple[int, ...]:
        """The strides, in elements."""
        return tuple(stride // x.itemsize for stride in x.strides)

    def holds(self, x: Any, dtype: DType) -> bool:
        """Whether x's memory is its very values in this type, a whole number of them apart."""
        whole = all(stride % x.itemsize == 0 for stride in x.strides)
        return bool(x.dtype == dtype and whole and getattr(x.flags, "aligned", True))

    def broadcast(self, x: Any, shape: tuple[int, ...]) -> Any:
        return np.broadcast_to(x, shape)

    def assign(self, x: Any, values: Any) -> None:
        x[...] = values

    def note_written(self, x: Any) -> None:
        """Tells x's library that the C library has written to x."""

    def empty(self, shape: tuple[int, ...], dtype: DType, like: Any) -> Any:
        return np.empty(shape, dtype)

    def address(self, x: Any) -> int:
        return int(x.ctypes.data)

    def new_address(self, x: Any) -> int:
        """Returns the address more quickly, for an array that `empty` has just made."""
        return self.address(x)

    def stream(self, index: int) -> Stream:
        raise NotImplementedError

    def record_event(self, index: int) -> Callable[[], bool]:
        """Gives a test of whether the current stream has finished its work so far."""
        raise NotImplementedError


class _Loan:
    """A third library's array on a GPU. Its owner reuses the memory as soon as it gets it back,
    whatever is queued on the borrower's stream, so the array outlives the loan by that work."""

    def __init__(self, array: Any, kind: Kind, index: int) -> None:
        self.array, self.kind, self.index = array, kind, index

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing():
            _lifetimes.keep_until(self.index, self.kind.record_event(self.index), self.array)


class _CuPy(Kind):
    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def cuda_index(self, x: Any) -> int:
        return int(x.data.device_id)

    def to_numpy(self, x: Any) -> NDArray[Any]:
        return np.asarray(x.get())

    def from_numpy(self, x: NDArray[Any], like: Any) -> Any:
        with like.device:
            return self.cupy.asarray(x)

    def packed(self, x: Any, dtype: DType) -> Any:
        if x.dtype == dtype and x.flags.c_contiguous:
            return x
        with x.device:
            return x.astype(dtype, order="C")

    def broadcast(self, x: Any, shape: tuple[int, ...]) -> Any:
        return self.cupy.broadcast_to(x, shape)

    def assign(self, x: Any, values: Any) -> None:
        with x.device:
            x[...] = values

    def empty(self, shape: tuple[int, ...], dtype: DType, like: Any) -> Any:
        if like.data.device_id == self.cupy.cuda.runtime.getDevice():
            return self.cupy.ndarray(shape, dtype)
        with like.device:
            return self.cupy.ndarray(shape, dtype)

    def address(self, x: Any) -> int:
        return _dlpack.address_in(x.__dlpack__(stream=-1))  # our work goes on its stream

    def new_address(self, x: Any) -> int:
        return int(x.data.ptr)

    def stream(self, index: int) -> Stream:
        stream = self.cupy.cuda.get_current_stream(index)
        return stream.ptr, stream

    def record_event(self, index: int) -> Callable[[], bool]:
        with self.cupy.cuda.Device(index):
            event = self.cupy.cuda.Event(disable_timing=True)
            event.record(self.cupy.cuda.get_current_stream())
        return lambda: bool(event.done)


class _Torch(Kind):
    reserves_for_graphs = True

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.theirs = {
            np.dtype(code): getattr(torch, np.dtype(code).name) for code in "?bhiqBHIQefdFD"
        }
        self.ours = {theirs: ours for ours, theirs in self.theirs.items()}
        self.ours[torch.bfloat16] = np.dtype(np.float32)  # which holds every value of it

    def cuda_index(self, x: Any) -> int | None:
        return int(x.get_device()) if x.is_cuda else None

    def is_differentiated(self, x: Any) -> bool:
        return x.requires_grad or self.torch.autograd.forward_ad.unpack_dual(x).tangent is not None

    def dtype(self, x: Any) -> DType:
        if x.dtype not in self.ours:
            raise TypeError(f"Spargel has no type for {x.dtype}")
        return self.ours[x.dtype]

    def to_numpy(self, x: Any) -> NDArray[Any]:
        return np.asarray(x.to(self.theirs[self.dtype(x)]).numpy(force=True))

    def from_numpy(self, x: NDArray[Any], like: Any) -> Any:
        if like.is_mps and x.dtype.char in "dD":
            raise TypeError(
                f"the result is {x.dtype}, which an MPS tensor cannot hold; convert the matrix "
                "with A.astype(np.float32), or np.complex64"
            )
        return self.torch.from_numpy(x).to(like.device)

    def packed(self, x: Any, dtype: DType) -> Any:
        if x.dtype != self.theirs[dtype] or not x.is_contiguous():
            x = x.to(self.theirs[dtype]).contiguous()
        return x.resolve_conj().resolve_neg() if x.is_conj() or x.is_neg() else x

    def steps(self, x: Any) -> tuple[int, ...]:
        return tuple(x.stride())

    def holds(self, x: Any, dtype: DType) -> bool:
        return x.dtype == self.theirs[dtype] and not x.is_conj() and not x.is_neg()

    def broadcast(self, x: Any, shape: tuple[int, ...]) -> Any:
        return x.expand(shape)

    def note_written(self, x: Any) -> None:
        self.torch.autograd.graph.increment_version(x)  # for graphs that saved its old values

    def empty(self, shape: tuple[int, ...], dtype: DType, like: Any) -> Any:
        return like.new_empty(shape, dtype=self.theirs[dtype])

    def address(self, x: Any) -> int:
        return _dlpack.address_in(self.torch.to_dlpack(x))

    def new_address(self, x: Any) -> int:
        return int(x.data_ptr())

    def stream(self, index: int) -> Stream:
        # What Triton calls, since the public way is slow. PyTorch never destroys a stream.
        return self.torch._C._cuda_getCurrentRawStream(index), None

    def record_event(self, index: int) -> Callable[[], bool]:
        event = self.torch.cuda.current_stream(index).record_event()
        return lambda: bool(event.query())


NUMPY = Kind()
_kinds: dict[type, Kind] = {np.ndarray: NUMPY}


def _known_kind(x: object) -> Kind | None:
    for module, array, kind in (("cupy", "ndarray", _CuPy), ("torch", "Tensor", _Torch)):
        library = sys.modules.get(module)
        if library and isinstance(x, getattr(library, array)):
            return _kinds.setdefault(type(x), kind(library))
    return None


def is_torch(x: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def is_sparse(x: Any) -> bool:
    """Whether x is a sparse object of SciPy, CuPy, PyTorch or Spargel."""
    if is_torch(x):
        return bool(x.layout != sys.modules["torch"].strided)
    return hasattr(x, "tocoo") and hasattr(x, "nnz")


def _from_dlpack(x: Any) -> Any:
    if x.__dlpack_device__()[0] != _dlpack.CUDA:
        return np.from_dlpack(x)
    for name in ("cupy", "torch"):
        if find_spec(name):
            return import_module(name).from_dlpack(x)
    raise TypeError(f"a {type(x).__name__} on a GPU needs CuPy or PyTorch to hold the result")


def as_array(x: Any, name: str) -> tuple[Any, Kind]:
    """An array of numbers that shares x's memory where it can, and its kind."""
    kind = _kinds.get(type(x)) or _known_kind(x)
    if kind is None:
        if isinstance(x, np.ma.MaskedArray):
            raise TypeError(f"{name} is a masked array; fill it first")
        if is_sparse(x):
            raise TypeError(f"{name} is sparse, but must be dense; use toarray()")
        if _mlx.is_array(x):
            return _mlx.to_numpy(x, name), NUMPY
        foreign = hasattr(x, "__dlpack__") and not isinstance(x, np.ndarray)
        x, kind = as_array(_from_dlpack(x) if foreign else np.asarray(x), name)
        index = kind.cuda_index(x)
        return x, kind if index is None else kind.with_loans(_Loan(x, kind, index))
    dtype = kind.dtype(x)
    if dtype.kind not in "biufc":
        error = NotAnArrayError if dtype.kind == "O" and x.ndim == 0 else TypeError
        raise error(f"{name} must hold numbers, but its dtype is {dtype}")
    return x, kind


def dtype_from(given: Any) -> DType:
    """Returns the NumPy type for anything that np.dtype takes, or for one of PyTorch's types."""
    is_torchs = type(given).__module__ == "torch"
    return np.dtype(str(given).removeprefix("torch.") if is_torchs else given)


def copy_of(x: Any) -> Any:
    return x.clone() if is_torch(x) else x.copy()


def like_original(result: Any, original: Any) -> Any:
    """Hands a result back to a library whose array as_array has turned into another's."""
    if type(original) in _kinds or isinstance(original, np.ndarray | np.generic):
        return result
    if _mlx.is_array(original):
        return _mlx.from_numpy(np.asarray(result))
    namespace = getattr(original, "__array_namespace__", None)
    return namespace().from_dlpack(result) if namespace else result
