"""Joining matrices, and their triangles. The arguments are SciPy's."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._binding import _codes
from .._classes._matrix import Sparse, csr_array
from .._classes._vector import Vector
from .._classes._view import from_storage
from .._operands._arrays import DType, is_sparse
from .._operations import _structure
from .._stored._storage import Storage


def as_two_dimensional(given: Any, device: object = None) -> Sparse:
    """Returns a Spargel matrix. Ours stay on their device, and a vector becomes a row."""
    if getattr(given, "ndim", 2) < 2:
        given = given.reshape((1, -1))
    elif not hasattr(given, "ndim"):
        given = np.atleast_2d(given)
    return given if isinstance(given, Sparse) else csr_array(given, device=device)


def _operand(A: Sparse, dtype: DType, by_columns: bool) -> Storage:
    return A._operand(dtype, transposed=True).mirrored() if by_columns else A._operand(dtype)


def _join(
    blocks: list[Any], grid: tuple[int, int] | None, format: str | None, dtype: Any
) -> Sparse:
    device = next((block.device for block in blocks if isinstance(block, Sparse | Vector)), None)
    matrices: list[Sparse | None] = []
    for block in blocks:
        matrices.append(None if block is None else as_two_dimensional(block, device))
        device = device or getattr(matrices[-1], "device", None)
    present = [matrix for matrix in matrices if matrix is not None]
    if not present:
        raise ValueError("there must be at least one block that is not None")
    present = [present[0]._nearby(matrix) for matrix in present]
    common = np.result_type(*{matrix.dtype for matrix in present})
    by_columns = all(matrix.format == "csc" for matrix in present)
    operands = [None if A is None else _operand(A, common, by_columns) for A in matrices]
    result: Sparse = from_storage(_structure.join(operands, grid, common))
    return result.astype(common if dtype is None else dtype, copy=False).asformat(format)


def block_array(
    blocks: Iterable[Iterable[Any]], *, format: str | None = None, dtype: Any = None
) -> Sparse:
    """From rows of blocks, where None stands for zeros. CSR by default, or CSC if all are."""
    rows = list(blocks)
    if any(is_sparse(row) or not isinstance(row, Iterable) for row in rows):
        raise ValueError("blocks must be two-dimensional: a list of lists of blocks")
    grid = [list(row) for row in rows]
    if len({len(row) for row in grid}) > 1:
        raise ValueError("every row of blocks must have the same length")
    flat = [block for row in grid for block in row]
    return _join(flat, (len(grid), len(grid[0]) if grid else 0), format, dtype)


def hstack(blocks: Iterable[Any], format: str | None = None, dtype: Any = None) -> Sparse:
    return block_array([list(blocks)], format=format, dtype=dtype)


def vstack(blocks: Iterable[Any], format: str | None = None, dtype: Any = None) -> Sparse:
    return block_array([[block] for block in blocks], format=format, dtype=dtype)


def block_diag(mats: Iterable[Any], format: str | None = None, dtype: Any = None) -> Sparse:
    return _join(list(mats), None, format, dtype)


def _band(given: Any, lowest: int, highest: int, format: str | None) -> Sparse:
    A = as_two_dimensional(given)
    edges = (-highest, -lowest) if A._transposed else (lowest, highest)
    part = _structure.band(_structure.searchable(A._storage), *edges)
    result: Sparse = from_storage(part, transposed=A._transposed)
    return result.asformat(format or ("coo" if A.format == "coo" else None))


def tril(A: Any, k: int = 0, format: str | None = None) -> Sparse:
    """The entries on and below diagonal k. By default in A's format, but CSR for BSR."""
    return _band(A, -_codes.LARGEST_SIZE, operator.index(k), format)


def triu(A: Any, k: int = 0, format: str | None = None) -> Sparse:
    """The entries on and above diagonal k. By default in A's format, but CSR for BSR."""
    return _band(A, operator.index(k), _codes.LARGEST_SIZE, format)
