"""A matrix as another library's object."""

import sys
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._binding._c import lib
from .._operands import _dense, _dtypes
from .._operands._arrays import NUMPY, DType, Kind, as_array
from ._build import Parts
from ._storage import Storage


def filled(storage: Storage, function: Any, shape: tuple[int, ...], dtype: DType) -> NDArray[Any]:
    """A new NumPy array that function(context, matrix, dense) sets."""
    device = storage.device
    array = np.empty(shape, _dtypes.stored(dtype))
    with device.context.lock:
        storage.refresh()
        result = _dense.Operand(device.context, device, array, NUMPY, is_read=False)
        device.context.call(function, storage.handle, result)
        return np.asarray(_dtypes.from_stored(result.fetch(), NUMPY, dtype))


def to_dense(storage: Storage) -> NDArray[Any]:
    storage.check_repeats()
    return filled(storage, lib.spargel_to_dense, storage.shape, storage.dtype)


def to_dense_like(storage: Storage, x: Any, kind: Kind) -> Any:
    """The matrix as an array of x's kind. On x's own CUDA device, it stays off the host."""
    device, index = storage.device, kind.cuda_index(x)
    if index is None or index != device.cuda_index:
        return kind.from_numpy(to_dense(storage), x)
    storage.check_repeats()
    array = kind.empty(storage.shape, storage.stored_dtype, x)
    with device.context.lock:
        storage.refresh()
        _dense.follow(device.context, device, kind)
        result = _dense.Operand(device.context, device, array, kind, is_read=False)
        device.context.call(lib.spargel_to_dense, storage.handle, result)
    return _dtypes.from_stored(array, kind, storage.dtype)


def diagonal(storage: Storage) -> NDArray[Any]:
    storage.check_repeats()
    return filled(storage, lib.spargel_matrix_diagonal, (min(storage.shape),), storage.dtype)


def as_arguments(parts: Parts) -> tuple[Any, ...]:
    """The tuple that SciPy's constructors, and ours, take."""
    first, second = parts.indices
    return (parts.data, (first, second)) if parts.format == "coo" else (parts.data, second, first)


def to_scipy(parts: Parts, family: str = "array") -> Any:
    make = getattr(import_module("scipy.sparse"), f"{parts.format}_{family}")
    data, *rest = as_arguments(parts)
    return make((data.astype(np.float32) if data.dtype == np.float16 else data, *rest), parts.shape)


def torch_arrays(storage: Storage) -> list[Any]:
    """The two index arrays and the values, on the matrix's own device if PyTorch has that."""
    torch = import_module("torch")
    index = storage.device.cuda_index
    like, kind = as_array(torch.empty(0, device="cpu" if index is None else f"cuda:{index}"), "")
    arrays = [
        None if length is None else kind.empty((length,), storage.index_dtype, like)
        for length in storage.index_lengths()
    ]
    arrays.append(kind.empty((storage.entries,), storage.stored_dtype, like))
    with storage.device.context.lock:
        _dense.follow(storage.device.context, storage.device, kind)
        storage.download(*(None if array is None else kind.address(array) for array in arrays))
    first, second, values = (array for array in arrays if array is not None)
    return [first, second, _dtypes.from_stored(values, kind, storage.dtype)]


def to_torch(storage: Storage) -> Any:
    """Returns a sparse tensor. `storage` must be sorted, as PyTorch's compressed layouts are."""
    first, second, values = torch_arrays(storage)
    torch = sys.modules["torch"]
    if storage.format == "coo":
        indices = torch.stack([first, second]).long()
        return torch.sparse_coo_tensor(
            indices, values, storage.shape, is_coalesced=True, check_invariants=False
        )
    if storage.format == "bsr":
        values = values.reshape(-1, storage.block, storage.block)
    layout = getattr(torch, f"sparse_{storage.format}")
    return torch.sparse_compressed_tensor(
        first, second, values, storage.shape, layout=layout, check_invariants=False
    )
