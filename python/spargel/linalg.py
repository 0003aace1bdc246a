"""Iterative solvers. They release the GIL, and Ctrl-C stops them."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from . import _build, _export, _solve
from ._arrays import NUMPY, as_array, is_sparse, like_original
from ._matrix import csr_array, sparray
from ._solve import Settings, SolveResult
from ._storage import Storage

__all__ = ["SolveResult", "bicgstab", "cg", "solve"]

_INFO = {"ok": 0, "not_positive_definite": -1, "breakdown": -10}
_ELSEWHERE = "scipy.sparse.linalg's solvers take that, with a Spargel matrix as A"


def _system(A: Any, b: Any) -> Storage:
    """Another library's matrix is copied: to b's GPU if it has one, or else within its own."""
    if not isinstance(A, sparray):
        if hasattr(A, "matvec") and not is_sparse(A):
            raise TypeError(f"A must be a matrix, not an operator; {_ELSEWHERE}")
        home = _build.home_of(*as_array(b, "b"))
        A = csr_array(A, device=None if home.is_host else home.info)
    matrix: sparray = A
    if not matrix._transposed:
        return matrix._storage
    upright: Storage = matrix._storage.derived("transpose", lambda: matrix._converted("csr"))
    return upright


def _settings(rtol: float | None, atol: float, maxiter: int | None, **others: Any) -> Settings:
    for name, value in (("rtol", rtol or 0), ("atol", atol)):
        if not 0 <= value < math.inf:
            raise ValueError(f"{name} is {value}, but must be finite and not negative")
    if maxiter is not None and operator.index(maxiter) < 1:
        raise ValueError(f"maxiter is {maxiter}, but must be 1 or more")
    # To the C library, two zeros mean the default.
    rtol = 0 if rtol is None else rtol if rtol or atol else math.ulp(0)
    return Settings(rtol=float(rtol), atol=float(atol), maxiter=int(maxiter or 0), **others)


def solve(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    method: str = "auto",
    precond: str = "auto",
    rtol: float | None = None,
    atol: float = 0.0,
    maxiter: int | None = None,
    mixed_precision: bool = False,
    callback: Callable[[Any], object] | None = None,
) -> SolveResult:
    """Solves A x = b until the true residual is at most max(rtol * |b|, atol).

    `method` is "cg", "bicgstab" or "auto", and `precond` is "none", "jacobi" or "auto". If neither
    tolerance is given, rtol is 1e-8, or 1e-5 in single precision. A solve that does not converge
    raises nothing: look at the result's `converged` and `message`. `mixed_precision` iterates in
    single precision and refines to double, as a device without double precision always does.
    """
    settings = _settings(
        rtol,
        atol,
        maxiter,
        method=method,
        precond=precond,
        mixed_precision=mixed_precision,
        callback=callback,
        keep_history=True,
    )
    result = _solve.solve(_system(A, b), b, x0, settings)
    return replace(result, x=like_original(result.x, b))


def _precond_for(M: Any, A: Storage) -> str:
    """A matrix counts as Jacobi's if it is the inverse of A's diagonal, to single precision."""
    if M is None or isinstance(M, str):
        return M or "none"
    if is_sparse(M) or not hasattr(M, "matvec"):
        matrix = csr_array(M, device="cpu").astype(np.complex128)
        if matrix.shape != A.shape:
            raise ValueError(f"M has shape {matrix.shape}, but A has shape {A.shape}")
        product = matrix.diagonal() * _export.diagonal(A)
        if np.count_nonzero(matrix.data) == A.shape[0] and np.allclose(product, 1, 1e-6, 0):
            return "jacobi"
    raise NotImplementedError(
        f"M can only be None, 'jacobi' or the inverse of A's diagonal; {_ELSEWHERE}"
    )


def _like_scipy(
    method: str,
    A: Any,
    b: Any,
    x0: Any,
    M: Any,
    callback: Any,
    rtol: float,
    atol: float,
    maxiter: int | None,
) -> tuple[Any, int]:
    system = _system(A, b)
    limit = max(10 * system.shape[0], 1) if maxiter is None else maxiter
    settings = _settings(
        rtol, atol, limit, method=method, precond=_precond_for(M, system), callback=callback
    )
    if isinstance(x0, str) and x0 == "Mb":
        vector, kind = _solve.as_vector(b, "b", system.shape[0])
        x0 = (
            vector
            if settings.precond == "none"
            else kind.to_numpy(vector) / _export.diagonal(system)
        )
    result = _solve.solve(system, b, x0, settings)
    if result.status == "not_positive_definite" and result.iterations == 0:
        # SciPy's CG also solves negative definite systems, such as a second difference.
        vector, kind = as_array(b, "b")
        negated = system.convert(system.format, dtype=system.stored_dtype)
        negated.set_values(-negated.values(), NUMPY)  # the device may have no f64 to do it in
        result = _solve.solve(negated, -kind.packed(vector, kind.dtype(result.x)), x0, settings)
    return like_original(result.x, b), _INFO.get(result.status, max(result.iterations, 1))


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], object] | None = None,
) -> tuple[Any, int]:
    """Conjugate gradients, as scipy.sparse.linalg.cg. Returns x and `info`.

    `info` is 0 if the true residual meets the tolerance; the number of iterations if it does not;
    and negative after a breakdown, or if A is not definite.
    """
    return _like_scipy("cg", A, b, x0, M, callback, rtol, atol, maxiter)


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], object] | None = None,
) -> tuple[Any, int]:
    """BiCGSTAB, as scipy.sparse.linalg.bicgstab. Returns x and `info`, as `cg` does."""
    return _like_scipy("bicgstab", A, b, x0, M, callback, rtol, atol, maxiter)
