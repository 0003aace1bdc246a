"""The iterative solvers with SciPy's signatures.

A may be any matrix, or a LinearOperator. M may be the name of a preconditioner, a LinearOperator, a
function, a matrix or a factorization. "Converged" always means that the true residual meets the
tolerance.
"""

from collections.abc import Callable
from dataclasses import replace
from inspect import unwrap
from typing import Any

import numpy as np

from .._binding import _codes
from .._classes._matrix import as_matrix, coo_array, csr_array
from .._operands._arrays import NUMPY, as_array, copy_of, like_original
from .._stored import _export
from .._stored._storage import Storage
from . import _iterative
from ._gradients import by_iterations, differentiable
from ._iterative import SolveResult
from ._linear_operator import unwrapped
from ._operators import (
    Operator,
    System,
    as_preconditioner,
    as_system,
    is_operator,
    product_with,
)
from ._settings import Observer, Settings, checked_settings, count, nonzero, showing

Callback = Callable[[Any], object] | None

_INFO = {"ok": 0, "not_positive_definite": -1, "breakdown": -10}


def _as_vector(b: Any, name: str, length: int) -> Any:
    vector = _iterative.as_columns(b, name, length)[0]
    if vector.ndim != 1:
        raise ValueError(f"{name} has shape {tuple(vector.shape)}, but must be a vector")
    return vector


def _on_host(x: Any) -> Any:
    x, kind = as_array(x, "x")
    return kind.to_numpy(x)


def _is_jacobi(M: Any, A: Storage) -> bool:
    """Whether a matrix is the inverse of A's diagonal, to single precision."""
    if getattr(M, "nnz", None) != A.shape[0]:
        return False
    diagonal = csr_array(M, device="cpu").astype(np.complex128).diagonal()
    return np.allclose(diagonal * _export.diagonal(A), 1, 1e-6, 0)


def _preconditioner(M: Any, A: System, b: Any) -> str | Operator:
    found = as_preconditioner("M", M, A, b)
    return "jacobi" if isinstance(A, Storage) and _is_jacobi(M, A) else found


def _preconditioned(b: Any, A: System, precond: str | Operator) -> Any:
    """Returns the guess for x0="Mb". Built-in preconditioners other than Jacobi give None."""
    if isinstance(precond, Operator):
        return precond.forward(copy_of(_on_host(b) if precond.needs_numpy else b))
    if precond == "jacobi" and isinstance(A, Storage):
        return _on_host(b) / _export.diagonal(A)
    return b if precond == "none" else None


def _negated(A: System) -> System:
    if isinstance(A, Operator):
        return A.shifted(-1, 0)
    negated = A.convert(A.format, dtype=A.stored_dtype)
    negated.set_values(-negated.values(), NUMPY)  # the device may have no f64 to do it in
    return negated


def _failed_at_once(result: SolveResult) -> bool:
    return (result.method, result.status, result.iterations) == ("cg", "not_positive_definite", 0)


def _with_other_signs(
    A: System, b: Any, x0: Any, settings: Settings, first: SolveResult
) -> SolveResult:
    """SciPy's CG also takes a negative definite A, such as a second difference, or such an M."""
    kind = as_array(b, "b")[1]
    negated = (_negated(A), -kind.packed(b, kind.dtype(first.x)))
    attempts = [(*negated, settings)]
    if isinstance(settings.precond, Operator):
        flipped = replace(settings, precond=settings.precond.shifted(-1, 0))
        attempts += [(*negated, flipped), (A, b, flipped)]
    for system, right, options in attempts:
        result = _iterative.solve(system, right, x0, options)
        if not _failed_at_once(result):
            return result
    return first


def _run(A: System, b: Any, x0: Any, M: Any, settings: Settings) -> SolveResult:
    vector = _as_vector(b, "b", A.shape[0])
    settings = replace(settings, precond=_preconditioner(M, A, vector))
    if isinstance(x0, str) and x0 == "Mb":
        x0 = _preconditioned(vector, A, settings.precond)
    result = _iterative.solve(A, vector, x0, settings)
    if _failed_at_once(result):
        result = _with_other_signs(A, vector, x0, settings, result)
    return replace(result, x=like_original(result.x, b))


def _with_info(result: SolveResult) -> tuple[Any, int]:
    return result.x, _INFO.get(result.status, max(result.iterations, 1))


def _limit(maxiter: int | None, default: int) -> int:
    return max(default, 1) if maxiter is None else maxiter


def _by_method(
    method: str,
    A: Any,
    b: Any,
    x0: Any,
    rtol: float,
    atol: float,
    maxiter: int | None,
    M: Any,
    callback: Callback,
) -> tuple[Any, int]:
    system = as_system(A, b)
    limit = _limit(maxiter, 10 * system.shape[0])
    settings = checked_settings(rtol, atol, limit, method=method, observer=showing(callback))
    return _with_info(_run(system, b, x0, M, settings))


@differentiable(by_iterations)
def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> tuple[Any, int]:
    """Conjugate gradients, as scipy.sparse.linalg.cg. Returns x and `info`.

    `info` is 0 if the true residual meets the tolerance; the number of iterations if it does not;
    and negative after a breakdown, or if A is not definite.
    """
    return _by_method("cg", A, b, x0, rtol, atol, maxiter, M, callback)


@differentiable(by_iterations)
def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> tuple[Any, int]:
    """BiCGSTAB, as scipy.sparse.linalg.bicgstab. Returns x and `info`, as `cg` does."""
    return _by_method("bicgstab", A, b, x0, rtol, atol, maxiter, M, callback)


def _gmres_observer(callback: Callback, of_x: bool, restart: int) -> Observer | None:
    if callback is None:
        return None
    if of_x:
        return lambda so_far, iterate: so_far.iterations % restart or callback(iterate())
    return lambda so_far, _: callback(so_far.relative_residual)


@differentiable(by_iterations)
def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    callback_type: str | None = None,
) -> tuple[Any, int]:
    """Restarted GMRES, as scipy.sparse.linalg.gmres. Returns x and `info`, which is 0 or maxiter.

    M is applied on the right, and may differ from call to call. A restart comes after at most 1000
    iterations.
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"callback_type is {callback_type!r}, but must be x, pr_norm or legacy")
    system = as_system(A, b)
    length = max(min(count("restart", restart) or 20, system.shape[0]), 1)
    cycles = count("maxiter", _limit(maxiter, 10 * system.shape[0]))
    counts_iterations = callback is not None and callback_type in (None, "legacy")
    limit = cycles if counts_iterations else cycles * length
    length = min(length, _codes.LONGEST_RESTART)
    observer = _gmres_observer(callback, callback_type == "x", length)
    settings = checked_settings(
        rtol, atol, limit, method="gmres", restart=length, observer=observer
    )
    result = _run(system, b, x0, M, settings)
    if callback is not None and callback_type == "x" and result.iterations % length:
        callback(result.x)
    return result.x, 0 if result.converged else cycles


def _shifted(A: Any, b: Any, shift: float) -> System:
    """A - shift * I"""
    A = unwrapped(A)
    A = A if is_operator(A) else as_matrix(A, b)
    system = as_system(A, b)
    if not shift or system.shape[0] != system.shape[1]:
        return system
    if isinstance(system, Operator):
        return system.shifted(1, -shift)
    entries, diagonal = A.tocoo(), np.arange(system.shape[0])
    b, kind = as_array(b, "b")
    values = np.full(len(diagonal), -shift, _iterative.solve_dtype(system.dtype, kind.dtype(b)))
    indices = [np.concatenate([index, diagonal]) for index in entries.coords]
    parts = (np.concatenate([entries.data, values]), tuple(indices))
    shifted: Storage = coo_array(parts, system.shape, device=system.device.info).tocsr()._storage
    return shifted


def _check_hermitian(name: str, A: Any, b: Any) -> None:
    """SciPy's test: (A x) . (A x) = x . A A x"""
    multiply = product_with(A, b)
    once = multiply(copy_of(b))
    x, once, twice = (_on_host(vector).ravel() for vector in (b, once, multiply(copy_of(once))))
    squared = np.vdot(once, once)
    slack = np.finfo(_iterative.solve_dtype(once.dtype)).eps ** (1 / 3)
    if abs(squared - np.vdot(x, twice)) > slack * abs(squared):
        raise ValueError(f"{name} is not Hermitian")


def _print_outcome(result: SolveResult) -> None:
    print(f"{result.method}: {result.message or 'solved'}")
    print(f"{result.iterations} iterations, relative residual {result.relative_residual:.2e}")


@differentiable(by_iterations)
def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    show: bool = False,
    check: bool = False,
) -> tuple[Any, int]:
    """MINRES for (A - shift * I) x = b, as scipy.sparse.linalg.minres. Returns x and `info`.

    It stops at |b - A x| <= rtol * |b|, which is stricter than SciPy's test.
    """
    system = _shifted(A, b, shift)
    for name, given in (("A", A), ("M", M)):
        if check and given is not None and not isinstance(given, str):
            _check_hermitian(name, given, _as_vector(b, "b", system.shape[0]))
    limit = _limit(maxiter, 5 * system.shape[0])
    settings = checked_settings(rtol, 0, limit, method="minres", observer=showing(callback))
    result = _run(system, b, x0, M, settings)
    if show:
        _print_outcome(result)
    return _with_info(result)


def _norm(x: Any) -> float:
    """Returns the 2-norm, without overflow in the squares."""
    return float(np.hypot.reduce(abs(_on_host(x)), dtype=np.float64, initial=0))


def _reason_to_stop(result: SolveResult, consistent: float, conlim: float) -> int:
    """SciPy's istop. `consistent` is the residual at which A x = b counts as solved.

    Only the library's verdict gives 0, 1 or 2. SciPy's tests also pass for a huge x, for an x that
    is wrong in A's light rows or columns, and where the norms underflow.
    """
    if result.converged:
        return 0 if result.iterations == 0 else 1 if result.residual <= consistent else 2
    if 0 < conlim <= result.condition:
        return 3
    if result.status != "stagnation":
        return 7
    nearer_solved = result.relative_residual * result.a_norm * result.residual
    return 4 if nearer_solved <= result.normal_residual else 5


@differentiable(by_iterations)
def lsmr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    maxiter: int | None = None,
    show: bool = False,
    x0: Any = None,
) -> tuple[Any, int, int, float, float, float, float, float]:
    """Least squares, as scipy.sparse.linalg.lsmr.

    Returns x, istop, itn, normr, normar, norma, conda and normx. norma estimates A's 2-norm from
    below, where SciPy's is nearer the Frobenius norm, so the tests for stopping are stricter. A
    consistent system goes on until |b - A x| <= btol * |b|, whatever atol is. Any other goes on
    to atol squared, to meet small singular values, so maxiter's default is twice SciPy's.
    """
    b = np.reshape(b, 1) if np.isscalar(b) else b
    system = as_system(A, b)
    vector = right = _as_vector(b, "b", system.shape[0])
    settings = checked_settings(
        btol,
        0,
        _limit(maxiter, 2 * min(system.shape)),
        method="lsmr",
        damping=abs(damp),
        normal_rtol=nonzero(atol),
        condition_limit=conlim,
    )
    centre = None
    if damp and x0 is not None:  # SciPy damps x - x0
        guess = np.array(_on_host(_as_vector(x0, "x0", system.shape[1])))
        centre, x0 = as_array(vector, "b")[1].from_numpy(guess, vector), None
        right = vector - product_with(A, b)(copy_of(centre))
    result = _iterative.solve(system, right, x0, settings)
    x = result.x if centre is None else result.x + centre
    if show:
        _print_outcome(result)
    x_norm = _norm(x)
    consistent = btol * result.b_norm + atol * result.a_norm * x_norm
    reason = _reason_to_stop(result, consistent, conlim)
    figures = (result.residual, result.normal_residual, result.a_norm, max(result.condition, 1))
    return (like_original(x, b), reason, result.iterations, *figures, x_norm)


@differentiable(by_iterations)
def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: Any = None,
) -> tuple[Any, int, int, float, float, float, float, float, float, Any]:
    """Least squares, with the arguments and results of scipy.sparse.linalg.lsqr.

    Returns x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm and var, which is zeros. The
    method is that of `lsmr`. It searches the same subspaces as LSQR and has the same solution, but
    its iterates differ, so a run that `iter_lim` cuts short does not give SciPy's x.
    """
    if calc_var:
        raise NotImplementedError("lsqr does not estimate variances; calc_var must be False")
    A = A if is_operator(A) else as_matrix(A, b)
    limit = _limit(iter_lim, 4 * A.shape[1])
    x, reason, iterations, damped, normal, a_norm, condition, x_norm = unwrap(lsmr)(
        A, b, damp, atol, btol, conlim, limit, show, x0
    )
    plain = damped
    if damp:  # taking the damping's share from that norm could cancel every digit
        image = product_with(A, b)(copy_of(as_array(x, "x")[0]))
        plain = _norm(_on_host(b).ravel() - _on_host(image).ravel())
    figures = (plain, damped, a_norm, condition, normal, x_norm)
    return (x, reason, iterations, *figures, np.zeros(A.shape[1]))
