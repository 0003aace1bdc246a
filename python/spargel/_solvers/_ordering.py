"""Orders of a matrix's rows and columns, for the caller's own solvers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._binding import _c, _codes
from .._binding._c import lib
from .._classes._matrix import Sparse, as_matrix, csr_array
from .._operands._dense import pointer_to
from ._factorization import set_ordering


@dataclass(frozen=True)
class Ordering:
    """An order of the columns, and what it makes of the pattern that was ordered."""

    permutation: NDArray[np.int64] = field(repr=False)  # the columns in their new order
    ordering: str  # the one that was used
    by_columns: bool  # the pattern is that of A^H A, and not of A + A^T
    bandwidth: int
    entries: int  # of its Cholesky factor, with the diagonal
    flops: float  # the sum of the squares of the lengths of that factor's columns


def _pattern_of(A: Any) -> Sparse:
    """The values are not read, so even those that Spargel cannot hold are no error."""
    dtype = None if isinstance(A, Sparse) or callable(A) else getattr(A, "dtype", None)
    is_wide = isinstance(dtype, np.dtype) and dtype.char in "lLqQgG"
    return as_matrix(csr_array(A, dtype=bool) if is_wide else A, None)


def _order(
    matrix: Sparse, ordering: Any, flags: int, info: _c.OrderingInfo | None
) -> NDArray[np.int64]:
    options = _c.OrderingOptions(flags=flags)
    set_ordering(options, matrix.shape[1], ordering)
    permutation = np.empty(matrix.shape[1], np.int64)
    A = matrix._operand(matrix.dtype).copy()  # another thread may write to the matrix meanwhile
    with A.device.spare_context() as context:
        context.call(lib.spargel_find_ordering, A.handle, options, pointer_to(permutation), info)
    return permutation


def find_ordering(A: Any, ordering: Any = "auto", *, by_columns: bool = False) -> Ordering:
    """Orders A's rows and columns alike, so that the factors of `A[p][:, p]` stay sparse.

    - ordering: "auto", "amd", "colamd", "dissection", "metis", "rcm" or "natural"; or a
      permutation, to predict its cost
    - by_columns: order the columns alone, as suits QR. This is implied if A is not square, and
      by "colamd".
    """
    info = _c.OrderingInfo()
    permutation = _order(_pattern_of(A), ordering, _c.COLUMNS_ALONE * bool(by_columns), info)
    name = _codes.ORDERINGS.name(info.ordering)
    return Ordering(
        permutation, name, bool(info.by_columns), info.bandwidth, info.entries, info.flops
    )


def reverse_cuthill_mckee(graph: Any, symmetric_mode: bool = False) -> NDArray[np.int32]:
    """Returns an order p that gives `graph[p][:, p]` a narrow band, as SciPy's function does.

    The pattern is always that of A + A^T, so `symmetric_mode` changes nothing.
    """
    matrix = _pattern_of(graph)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"graph has shape {matrix.shape}, but must be square")
    return _order(matrix, "rcm", 0, None).astype(np.int32)
