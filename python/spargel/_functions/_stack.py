"""Joining matrices, and taking their triangles and entries. The arguments are SciPy's."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._binding import _codes
from .._classes._matrix import Sparse, coo_array, csr_array
from .._classes._view import from_storage
from .._operands._arrays import is_sparse
from .._operations import _structure
from ._kinds import is_any_array, issparse, isspmatrix


def as_two_dimensional(given: Any, device: object = None) -> Sparse:
    """Returns a Spargel matrix. Ours stay on their device, and a vector becomes a row."""
    if getattr(given, "ndim", 2) < 2:
        given = given.reshape((1, -1))
    elif not hasattr(given, "ndim"):
        given = np.atleast_2d(given)
    if isinstance(given, Sparse):
        return given
    is_coo = getattr(given, "format", None) == "coo"
    result: Sparse = (coo_array if is_coo else csr_array)(given, device=device)
    return result


def on_one_device(operands: list[Any]) -> list[Sparse]:
    """Each as a Spargel matrix: where the first of ours is, or else where the first lives."""
    device = next((operand.device for operand in operands if issparse(operand)), None)
    matrices: list[Sparse] = []
    for operand in operands:
        matrices.append(as_two_dimensional(operand, device))
        device = device or matrices[0].device
    return [matrices[0]._nearby(matrix) for matrix in matrices]


def built_as(format: str | None) -> str:
    """The format in which the C library makes a result that is wanted in this one."""
    return format if format in ("csc", "coo") else "csr"


def _are_matrices(operands: list[Any]) -> bool:
    """Whether the result is a matrix: only one of ours among the operands makes it so."""
    return any(map(isspmatrix, operands)) and not any(map(is_any_array, operands))


def _join(
    blocks: list[Any], grid: tuple[int, int] | None, format: str | None, dtype: Any
) -> Sparse:
    present = on_one_device([block for block in blocks if block is not None])
    if not present:
        raise ValueError("there must be at least one block that is not None")
    common = np.result_type(*{matrix.dtype for matrix in present})
    formats = {matrix.format for matrix in present}
    shared = built_as(next(iter(formats)) if len(formats) == 1 else None)
    tallest, entries = max(A.shape[0] for A in present), sum(A.nnz for A in present)
    if len(formats) > 1 and _structure.is_hypersparse(tallest, entries):
        shared = "coo"
    if shared == "csc":
        storages = (A._operand(common, transposed=True).mirrored() for A in present)
    elif shared == "coo":
        storages = (A._operand(common, format="coo") for A in present)
    else:
        storages = (A._rows_or_coo(common) for A in present)
    operands = [None if block is None else next(storages) for block in blocks]
    joined = _structure.join(operands, grid, built_as(format or shared), common)
    typed = from_storage(joined).astype(common if dtype is None else dtype, copy=False)
    result: Sparse = typed.asformat(format)
    return result


def _grid_of(blocks: Iterable[Iterable[Any]]) -> tuple[list[Any], tuple[int, int]]:
    """The blocks row by row, and the shape of their grid."""
    rows = list(blocks)
    if any(is_sparse(row) or not isinstance(row, Iterable) for row in rows):
        raise ValueError("blocks must be two-dimensional: a list of lists of blocks")
    grid = [list(row) for row in rows]
    if len({len(row) for row in grid}) > 1:
        raise ValueError("every row of blocks must have the same length")
    return [block for row in grid for block in row], (len(grid), len(grid[0]) if grid else 0)


def block_array(
    blocks: Iterable[Iterable[Any]], *, format: str | None = None, dtype: Any = None
) -> Sparse:
    """From rows of blocks, where None stands for zeros. CSR by default; CSC or COO if all are."""
    return _join(*_grid_of(blocks), format, dtype)


def bmat(blocks: Iterable[Iterable[Any]], format: str | None = None, dtype: Any = None) -> Sparse:
    """Like block_array, but a matrix unless some block is a sparse array."""
    flat, grid = _grid_of(blocks)
    result: Sparse = _join(flat, grid, format, dtype)._as_family(not any(map(is_any_array, flat)))
    return result


def _stack(
    blocks: list[Any], grid: tuple[int, int] | None, format: str | None, dtype: Any
) -> Sparse:
    result: Sparse = _join(blocks, grid, format, dtype)._as_family(_are_matrices(blocks))
    return result


def hstack(blocks: Iterable[Any], format: str | None = None, dtype: Any = None) -> Sparse:
    return _stack(*_grid_of([list(blocks)]), format, dtype)


def vstack(blocks: Iterable[Any], format: str | None = None, dtype: Any = None) -> Sparse:
    return _stack(*_grid_of([block] for block in blocks), format, dtype)


def block_diag(mats: Iterable[Any], format: str | None = None, dtype: Any = None) -> Sparse:
    return _stack(list(mats), None, format, dtype)


def _band(given: Any, lowest: int, highest: int, format: str | None) -> Sparse:
    A = as_two_dimensional(given)
    edges = (-highest, -lowest) if A._transposed else (lowest, highest)
    part = A._part(_structure.band(_structure.searchable(A._storage), *edges))
    result: Sparse = part.asformat(format)
    return result


def tril(A: Any, k: int = 0, format: str | None = None) -> Sparse:
    """The entries on and below diagonal k. By default in A's format, but CSR for BSR."""
    return _band(A, -_codes.LARGEST_SIZE, operator.index(k), format)


def triu(A: Any, k: int = 0, format: str | None = None) -> Sparse:
    """The entries on and above diagonal k. By default in A's format, but CSR for BSR."""
    return _band(A, operator.index(k), _codes.LARGEST_SIZE, format)


def find(A: Any) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The rows, columns and values of the elements that are not zero, row by row."""
    entries = as_two_dimensional(A)._nonzero_entries()
    rows, cols = entries.indices()
    return rows, cols, entries.values()
