"""Products of a sparse matrix and dense ones with all their options, and 2:4 sparsity."""

import sys
from ctypes import c_int64
from typing import Any

from .._binding._c import lib
from .._classes._matrix import Sparse, as_matrix, csr_array
from .._classes._view import from_storage
from .._operands._arrays import Kind, as_array, is_sparse, is_torch, like_original
from .._operations import _products, _sddmm, _spmm
from .._runtime._device import open_device
from .._stored import _build


def matmul(
    A: Any,
    B: Any,
    *,
    values: Any = None,
    out: Any = None,
    dtype: Any = None,
    algorithm: str = "auto",
    allow_dense_tiles: bool = False,
    allow_tf32: bool = False,
) -> Any:
    """A @ B, where one is sparse and the other is dense, with any leading axes.

    `values` takes the place of the sparse one's `data`, and may have leading axes too. `dtype` may
    be wider than NumPy's promoted type. `algorithm` is "auto", "lane-group", "balanced", "tiled",
    "packed" or "two-of-four".
    """
    from_left = is_sparse(B)
    if is_sparse(A) == from_left:
        raise TypeError("matmul takes one sparse and one dense operand; use @ for others")
    sparse, dense = (B, A) if from_left else (A, B)
    options = _spmm.checked_options(dtype, algorithm, allow_dense_tiles, allow_tf32)
    x, kind = as_array(dense, "the dense operand")
    if values is not None:
        matrix = _own(sparse, "with values=, the matrix")
    elif is_torch(x) and _products.needs_gradient(sparse):
        matrix, values = _with_own_values(sparse)
    else:
        matrix = as_matrix(sparse, x)
    op = matrix._op(transposed=from_left)
    y = _products.multiply(
        matrix._storage, op, x, kind, from_left=from_left, options=options, values=values, out=out
    )
    return y if x is dense or out is not None else like_original(y, dense)


def _with_own_values(tensor: Any) -> tuple[Sparse, Any]:
    """Returns a sparse tensor as a matrix, and the values that lead its gradient back to it."""
    torch = sys.modules["torch"]
    tensor = tensor.coalesce() if tensor.layout == torch.sparse_coo else tensor
    if tensor.layout in (torch.sparse_coo, torch.sparse_csr):
        return from_storage(_build.from_parts(_build.foreign_parts(tensor), None)), tensor.values()
    matrix, values = _with_own_values(tensor.detach().to_sparse_coo())
    message = f"PyTorch cannot carry a gradient back to {tensor.layout}; use COO or CSR"
    return matrix, _products.with_gradient(values, (tensor,), _products.refusal(message))


def _own(matrix: Any, name: str) -> Sparse:
    """Refuses another library's matrix, since converting it could reorder the entries."""
    if not isinstance(matrix, Sparse):
        raise TypeError(f"{name} must be a Spargel matrix, not {type(matrix).__name__}")
    return matrix


def _sampled(pattern: Sparse, X: Any, Y: Any) -> tuple[Any, Any, Kind]:
    """The operands of the product that is sampled on the pattern's storage."""
    (X, kind), (Y, other) = as_array(X, "X"), as_array(Y, "Y")
    if type(kind) is not type(other):
        raise TypeError(f"X is a {type(X).__name__}, but Y is a {type(Y).__name__}")
    _sddmm.checked_batch(pattern.shape, X, Y)
    kind = kind.with_loans(*other.loans)
    return (Y.swapaxes(-1, -2), X.swapaxes(-1, -2), kind) if pattern._transposed else (X, Y, kind)


def sddmm(pattern: Any, X: Any, Y: Any, *, dtype: Any = None, allow_tf32: bool = False) -> Any:
    """X @ Y at the pattern's entries, as a sparse array in its format. Its values are not used."""
    if not is_sparse(pattern):
        raise TypeError(f"the pattern must be a sparse matrix, not {type(pattern).__name__}")
    pattern = as_matrix(pattern, X)
    X, Y, kind = _sampled(pattern, X, Y)
    if X.ndim > 2 or Y.ndim > 2:
        raise ValueError("a sparse array is one matrix; for a batch, use sddmm_values")
    if _products.needs_gradient(X) or _products.needs_gradient(Y):
        raise NotImplementedError(
            "a sparse array cannot carry a gradient; use sddmm_values, or detach X and Y"
        )
    storage = pattern._storage
    if not storage.is_sorted:  # a repeated entry would count twice
        if "unique" not in storage.cache:
            storage.cache["unique"] = storage.convert(storage.format)
        storage = storage.cache["unique"]
    options = _spmm.checked_options(dtype, "auto", False, allow_tf32)
    return pattern._over(_sddmm.as_matrix(storage, X, Y, kind, options))


def sddmm_values(
    pattern: Sparse, X: Any, Y: Any, *, dtype: Any = None, allow_tf32: bool = False
) -> Any:
    """X @ Y at the pattern's entries, as a dense array like its `data`, after any leading axes."""
    storage = _own(pattern, "the pattern")._storage
    left, right, kind = _sampled(pattern, X, Y)
    options = _spmm.checked_options(dtype, "auto", False, allow_tf32)
    values = _products.sample(storage, left, right, kind, options)
    return like_original(values.reshape((*values.shape[:-1], *storage.data_shape)), X)


def prune_two_of_four(dense: Any, *, device: object = None) -> csr_array:
    """Keeps the two elements of largest absolute value in each four columns of a row."""
    if is_sparse(dense):
        raise TypeError("prune_two_of_four takes a dense matrix; use toarray()")
    target = None if device is None else open_device(device)
    result: csr_array = from_storage(
        _build.from_dense(dense, target, None, lib.spargel_prune_two_of_four)
    )
    return result


def is_two_of_four(A: Any) -> bool:
    """Whether no row stores more than two entries in a group of four columns. Zeros count."""
    matrix, row, column = as_matrix(A, None), c_int64(), c_int64()
    storage, op = matrix._storage, matrix._op(transposed=False)
    storage.device.context.call(lib.spargel_check_two_of_four, storage.handle, op, row, column)
    return row.value < 0
