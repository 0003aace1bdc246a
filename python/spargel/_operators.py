"""The matrix or operator of a system, from whatever a caller gives as one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _build
from ._arrays import DType, as_array, is_sparse
from ._matrix import csr_array, sparray
from ._storage import Storage


@dataclass(frozen=True)
class Operator:
    """A linear map in Python. Its functions get and give vectors of b's kind."""

    name: str  # for messages
    shape: tuple[int, int]
    dtype: DType
    forward: Callable[[Any], Any]
    adjoint: Callable[[Any], Any] | None = None
    needs_numpy: bool = False  # whatever b is

    def shifted(self, factor: float, shift: float) -> "Operator":
        """factor * self + shift * I"""

        def forward(x: Any) -> Any:
            return factor * self.forward(x).reshape(x.shape) + shift * x

        return replace(self, forward=forward, adjoint=None)


System = Storage | Operator


def is_operator(A: Any) -> bool:
    return hasattr(A, "matvec") and not is_sparse(A)


def _from_linear_operator(name: str, A: Any) -> Operator:
    dtype = np.dtype(getattr(A, "dtype", None) or np.float32)
    is_scipys = any(base.__module__.startswith("scipy.") for base in type(A).__mro__)
    rows, cols = A.shape
    adjoint = getattr(A, "rmatvec", None)
    return Operator(name, (int(rows), int(cols)), dtype, A.matvec, adjoint, is_scipys)


def as_matrix(A: Any, b: Any) -> sparray:
    """Another library's matrix is copied: to b's GPU if it has one, or else within its own."""
    if isinstance(A, sparray):
        return A
    home = None if b is None else _build.home_of(*as_array(b, "b"))
    return csr_array(A, device=None if home is None or home.is_host else home.info)


def as_system(A: Any, b: Any) -> System:
    if is_operator(A):
        return _from_linear_operator("A", A)
    matrix = as_matrix(A, b)
    if not matrix._transposed:
        return matrix._storage
    upright: Storage = matrix._storage.derived("transpose", lambda: matrix._converted("csr"))
    return upright


def as_preconditioner(name: str, M: Any, A: System) -> str | Operator:
    """A name, a function, an operator, or a matrix that is near A's inverse."""
    if M is None or isinstance(M, str):
        return M or "none"
    if is_operator(M):
        found = _from_linear_operator(name, M)
    elif callable(M) and not is_sparse(M):
        found = Operator(name, A.shape, A.dtype, M)
    else:
        device = A.device.info if isinstance(A, Storage) else None
        matrix = M if isinstance(M, sparray) else csr_array(M, device=device)
        found = Operator(name, matrix.shape, matrix.dtype, matrix.__matmul__)
    if found.shape != A.shape:
        raise ValueError(f"{name} has shape {found.shape}, but A has shape {A.shape}")
    return found
