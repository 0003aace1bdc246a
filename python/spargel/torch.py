"""Products and solves that PyTorch can differentiate, in the dense operand and the matrix's values.

A is a Spargel matrix or a sparse tensor. A COO or CSR tensor gets its own gradient. For a Spargel
matrix, pass `values`: a tensor that takes the place of `A.data`. That is faster: A keeps its plans.
"""

from typing import Any, cast

from torch import Tensor

from ._functions import _matmul
from ._operands._arrays import is_sparse
from ._pickles import publish
from ._solvers._differentiable import (
    check_dense,
    checked_matrix,
    checked_operands,
    has_oblong_blocks,
    lstsq,
    solve,
    spsolve,
)

__all__ = ["lstsq", "matmul", "sddmm", "solve", "spsolve"]


def matmul(A: Any, x: Any, values: Tensor | None = None, **options: Any) -> Tensor:
    """A @ x, as spargel.matmul and with its options. The sparse one may come second."""
    from_left = is_sparse(x) and not is_sparse(A)
    matrix, values = checked_operands(x, A, values) if from_left else checked_operands(A, x, values)
    operands = (A, matrix) if from_left else (matrix, x)
    return cast("Tensor", _matmul.matmul(*operands, values=values, **options))


def sddmm(A: Any, X: Tensor, Y: Tensor, **options: Any) -> Tensor:
    """X @ Y at A's entries, as spargel.sddmm_values and with its options."""
    check_dense(X, "X")
    check_dense(Y, "Y")
    if has_oblong_blocks(A):
        raise NotImplementedError("a pattern's blocks must be square")
    return cast("Tensor", _matmul.sddmm_values(checked_matrix(A), X, Y, **options))


publish(__name__, __all__)
