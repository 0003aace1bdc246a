"""Tests of what kind of sparse object something is, and of what its indices need."""

from typing import Any

import numpy as np

from .._classes._matrix import Sparse
from .._classes._spmatrix import spmatrix
from .._classes._vector import Vector
from .._operands._arrays import is_sparse


def _is_any_matrix(x: object) -> bool:
    """SciPy's and CuPy's matrix classes have a base of the same name as ours."""
    return any(base.__name__ == "spmatrix" for base in type(x).__mro__)


def is_any_array(x: object) -> bool:
    """Whether x is any library's sparse array, for which * is elementwise."""
    return is_sparse(x) and not _is_any_matrix(x)


def issparse(x: object) -> bool:
    """Whether x is one of Spargel's sparse arrays or matrices."""
    return isinstance(x, Sparse | Vector)


def isspmatrix(x: object) -> bool:
    """Whether x is one of Spargel's matrices, for which * is the matrix product."""
    return isinstance(x, spmatrix)


def isspmatrix_bsr(x: object) -> bool:
    return isinstance(x, spmatrix) and x.format == "bsr"


def isspmatrix_coo(x: object) -> bool:
    return isinstance(x, spmatrix) and x.format == "coo"


def isspmatrix_csc(x: object) -> bool:
    return isinstance(x, spmatrix) and x.format == "csc"


def isspmatrix_csr(x: object) -> bool:
    return isinstance(x, spmatrix) and x.format == "csr"


def isspmatrix_dia(x: Any) -> bool:
    """Whether x is SciPy's dia_matrix, since Spargel has none."""
    return _is_any_matrix(x) and x.format == "dia"


def isspmatrix_dok(x: Any) -> bool:
    """Whether x is SciPy's dok_matrix, since Spargel has none."""
    return _is_any_matrix(x) and x.format == "dok"


def isspmatrix_lil(x: Any) -> bool:
    """Whether x is SciPy's lil_matrix, since Spargel has none."""
    return _is_any_matrix(x) and x.format == "lil"


def _fits(indices: Any, dtype: Any) -> bool:
    limits = np.iinfo(dtype)
    return indices.size == 0 or bool(limits.min <= indices.min() and indices.max() <= limits.max)


def get_index_dtype(
    arrays: Any = (), maxval: float | None = None, check_contents: bool = False
) -> type[np.signedinteger[Any]]:
    """int32 if it holds `maxval` and the arrays' types, or if asked, their values; else int64."""
    listed = [arrays] if isinstance(arrays, np.ndarray) else map(np.asarray, arrays)
    narrow = all(
        np.can_cast(x.dtype, np.int32)
        or (check_contents and (x.dtype.kind in "iu" or x.size == 0) and _fits(x, np.int32))
        for x in listed
    )
    return np.int32 if narrow and (maxval is None or maxval < 2**31) else np.int64


def safely_cast_index_arrays(A: Any, idx_dtype: Any = np.int32, msg: str = "") -> tuple[Any, ...]:
    """A's coords, or its indices and indptr, in a type that must hold them."""
    arrays = A.coords if A.format == "coo" else (A.indices, A.indptr)
    if not all(_fits(x, idx_dtype) for x in arrays):
        raise ValueError(f"the indices have values too large for {msg or np.dtype(idx_dtype)}")
    return tuple(x.astype(idx_dtype, copy=False) for x in arrays)
