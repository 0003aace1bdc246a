"""One call of the C library's solver."""

import ctypes
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from types import GeneratorType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _c, _dense, _device, _dtypes
from ._arrays import NUMPY, DType, Kind, as_array
from ._c import Status, lib
from ._storage import Storage

_SECONDS_BETWEEN_SIGNAL_CHECKS = 0.05
_LONGEST_HISTORY = 10**7
_METHOD_NAMES = {code: name for name, code in _c.METHODS.items()}
_PRECOND_NAMES = {code: name for name, code in _c.PRECONDS.items()}


@dataclass(frozen=True)
class SolveResult:
    """How a solve ended. `x` is a usable iterate even if it did not converge."""

    x: Any = field(repr=False)
    status: str  # "ok", "iteration_limit", "stagnation", "breakdown" or "not_positive_definite"
    message: str  # why it did not converge, or ""
    iterations: int
    restarts: int
    residual: float  # |b - A x|, recomputed in double precision
    relative_residual: float
    method: str
    precond: str
    iteration_dtype: DType  # narrower than x's in mixed precision
    history: NDArray[np.float64] = field(
        repr=False
    )  # |b - A x| at first, then an estimate an iteration

    @property
    def converged(self) -> bool:
        return self.status == "ok"


@dataclass(frozen=True)
class Settings:
    method: str = "auto"
    precond: str = "auto"
    rtol: float = 0  # with atol, 0 is the C library's default
    atol: float = 0
    maxiter: int = 0
    mixed_precision: bool = False
    callback: Callable[[Any], object] | None = None
    keep_history: bool = False


# An exception cannot cross the C library, and ctypes would print and drop it. A signal's, such as
# KeyboardInterrupt, can come before a function's first line. A generator resumes inside its `try`.
_resume = _c.Progress(GeneratorType.send)


def _watch(
    show: Callable[[], object] | None, raised: list[BaseException]
) -> Generator[int, Any, None]:
    shown = 0
    try:
        while True:
            so_far = yield 0
            _device.stop_if_exiting()
            if show and so_far.contents.iterations > shown:
                shown = so_far.contents.iterations
                show()
    except GeneratorExit:
        raise
    except BaseException as error:
        raised.append(error)
    while True:
        yield 1


def _code(names: dict[str, int], what: str, name: str) -> int:
    if name not in names:
        raise ValueError(f"{what} is {name!r}, but must be one of {', '.join(names)}")
    return names[name]


def _options(settings: Settings, *, has_guess: bool) -> _c.SolveOptions:
    shows = settings.callback is not None
    return _c.SolveOptions(
        method=_code(_c.METHODS, "method", settings.method),
        precond=_code(_c.PRECONDS, "precond", settings.precond),
        rtol=settings.rtol,
        atol=settings.atol,
        max_iterations=min(settings.maxiter, _c.LARGEST_SIZE),
        flags=_c.INITIAL_GUESS * has_guess
        | _c.SHOW_ITERATES * shows
        | _c.MIXED_PRECISION * bool(settings.mixed_precision),
        progress=_resume,
        progress_interval=0 if shows else _SECONDS_BETWEEN_SIGNAL_CHECKS,
    )


def as_vector(given: Any, name: str, length: int) -> tuple[Any, Kind]:
    x, kind = as_array(given, name)
    if tuple(x.shape) not in ((length,), (length, 1)):
        raise ValueError(f"{name} has shape {tuple(x.shape)}, but the matrix has {length} rows")
    return x.reshape(length), kind


def _first_iterate(A: Storage, x0: Any, b: Any, kind: Kind, dtype: DType) -> Any:
    """Of b's kind, and never x0's own memory."""
    x = kind.empty((A.shape[0],), dtype, b)
    if x0 is not None:
        guess, its_kind = as_vector(x0, "x0", A.shape[0])
        if its_kind.dtype(guess).kind == "c" and dtype.kind != "c":
            raise TypeError("x0 is complex, but the system is real")
        guess, its_kind = _dense.reachable(guess, its_kind, A.device)
        if its_kind is not kind:
            guess = kind.from_numpy(np.array(its_kind.to_numpy(guess), dtype), b)
        x[:] = guess.detach() if getattr(guess, "requires_grad", False) else guess
    return x


def _run(
    A: Storage,
    b: Any,
    x: Any,
    kind: Kind,
    options: _c.SolveOptions,
    show: Callable[[Any], object] | None,
) -> tuple[Status, str, _c.SolveResult]:
    """b and x are packed and reachable."""
    result = _c.SolveResult()
    raised: list[BaseException] = []
    with A.device.spare_context() as context, context.lock:
        _dense.follow(context, A.device, kind)
        b_vector = _dense.Operand(context, A.device, b, kind)
        is_read = bool(options.flags & _c.INITIAL_GUESS)
        x_vector = _dense.Operand(context, A.device, x, kind, is_read=is_read)
        watcher = _watch((lambda: show(x_vector.fetch())) if show else None, raised)
        next(watcher)
        options.progress_data = ctypes.py_object(watcher)
        status = lib.spargel_solve(context.handle, A.handle, b_vector, x_vector, options, result)
        message = _c.last_error() if status else ""
        watcher.close()
        if raised:
            raise raised.pop()
        if status < Status.ITERATION_LIMIT or status == Status.NOT_FINITE:
            _c.check(status)
        x_vector.fetch()
    return Status(status), message, result


def solve(A: Storage, b: Any, x0: Any, settings: Settings) -> SolveResult:
    """x is a vector of b's kind, and is where b is."""
    if A.shape[0] != A.shape[1]:
        raise ValueError(f"the matrix must be square, but has shape {A.shape}")
    b, kind = as_vector(b, "b", A.shape[0])
    dtype = _dtypes.checked(np.result_type(A.dtype, kind.dtype(b)))
    dtype = np.result_type(_dtypes.stored(dtype), np.float32)
    near, near_kind = _dense.reachable(b, kind, A.device)
    near = near_kind.packed(near, dtype)
    x = _first_iterate(A, x0, near, near_kind, dtype)

    def of_bs_kind(vector: Any) -> Any:
        return vector if near_kind is kind else kind.from_numpy(vector, b)

    options = _options(settings, has_guess=x0 is not None)
    limit = settings.maxiter or max(10 * A.shape[0], 10000)
    history = np.empty(min(limit, _LONGEST_HISTORY) + 1 if settings.keep_history else 0)
    options.history, options.history_capacity = NUMPY.address(history), len(history)
    callback = settings.callback
    A.refresh()
    status, message, found = _run(
        A.for_vectors(dtype),
        near,
        x,
        near_kind,
        options,
        (lambda iterate: callback(of_bs_kind(iterate))) if callback is not None else None,
    )
    return SolveResult(
        x=of_bs_kind(x),
        status=status.name.lower(),
        message=message,
        iterations=found.iterations,
        restarts=found.restarts,
        residual=found.residual,
        relative_residual=found.relative_residual,
        method=_METHOD_NAMES[found.method],
        precond=_PRECOND_NAMES[found.precond],
        iteration_dtype=_c.DTYPES[found.iteration_type],
        history=history[: found.iterations + 1].copy(),
    )
