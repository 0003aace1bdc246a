"""The sparse QR factorization, and least squares by it."""

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .._binding import _c, _codes
from .._binding._c import lib
from .._classes._matrix import Sparse, as_matrix, csr_array
from .._classes._view import from_storage
from .._operands._arrays import DType
from .._runtime._device import new_lock
from .._stored._storage import Storage
from ._factorization import (
    Factors,
    Uncopyable,
    check_holds,
    factorization_dtype,
    largest_figures,
    qr_options,
)
from ._iterative import as_columns, solve_dtype
from ._no_gradient import not_differentiable
from ._right_hand_sides import RightHandSides, in_precision_of


@dataclass(frozen=True)
class QRInfo:
    """What a factorization is and what it took. B is the matrix that was factorized."""

    shape: tuple[int, int]  # of B
    adjoint: bool  # B is A^H
    rows_scaled: bool  # see QR.row_scale
    ordering: str
    factor_dtype: DType  # single precision where that was asked for and is enough
    rank: int
    tolerance: float
    singletons: int
    fronts: int
    r_entries: int  # explicit zeros included
    q_entries: int  # in the Householder vectors
    flops: float
    peak_bytes: int  # on the device, beside A
    # A stored pickle may lack the rest, and then shows these defaults.
    factor_backend: str = ""  # "cpu" if the factors need a precision that the device lacks
    rank_in_doubt: bool = False
    dense_rows: int = 0  # of B, split off so that they do not fill R


@dataclass(frozen=True)
class QRResult:
    """A solution and its accuracy. With several right-hand sides, each figure is the largest."""

    x: Any = field(repr=False)
    message: str  # why x is not to be trusted, or ""
    refinements: int
    residual: float  # |b - A x|, in double precision
    relative_residual: float
    normal_residual: float  # |A^H (b - A x)|
    a_norm: float  # an estimate from below of A's 2-norm
    backward_error: float

    @property
    def converged(self) -> bool:
        """Whether x is a least-squares solution, whatever its residual."""
        return not self.message


class QR(Uncopyable):
    """B[:, perm] = Q R, where B is A; or A^H, if A is wide. Make one with `qr`.

    It keeps the values that A had, until `refactorize`. Threads may share it, and take turns.
    """

    def __init__(self, source: Any, matrix: Sparse, dtype: DType, options: _c.QrOptions) -> None:
        self.shape: tuple[int, int] = matrix.shape
        self.dtype = dtype
        self._source, self._options, self._lock = source, options, new_lock()
        self._start(self._snapshot(matrix))

    def _snapshot(self, matrix: Sparse) -> Storage:
        check_holds(self.dtype, matrix.dtype)
        return matrix._operand(self.dtype).copy()

    def _start(self, A: Storage) -> None:
        self._factors = Factors(A, self.dtype, self._options)
        self._A = A
        self._wider: Factors | None = None  # for a b in double precision, if dtype is single

    def __repr__(self) -> str:
        return (
            f"<spargel.linalg.QR of a {self.dtype} matrix of shape {self.shape} and rank "
            f"{self.rank}, on {self._A.device.info.id}>"
        )

    def refactorize(self, A: Any = None) -> None:
        """Factorizes the values that the matrix has now, or another matrix of the same shape.

        The analysis is done again only if the pattern differs. After a failure, call it again.
        """
        source, device = self._source if A is None else A, self._A.device
        matrix = as_matrix(source, None).to(device.info)
        if matrix.shape != self.shape:
            raise ValueError(f"A has shape {matrix.shape}, but must have shape {self.shape}")
        new = self._snapshot(matrix)
        with self._lock:
            self._source, self._wider = source, None
            if all(map(np.array_equal, new.indices(), self._A.indices())):
                upload = lib.spargel_matrix_upload_values
                device.context.call(upload, self._A.handle, new.desc.values)
                self._factors.call(lib.spargel_qr_factorize)
            else:
                self._start(new)

    # ---- The factors ----

    @property
    def info(self) -> QRInfo:
        found = self._factors.describe()
        return QRInfo(
            shape=(found.rows, found.cols),
            adjoint=bool(found.adjoint),
            rows_scaled=bool(found.rows_scaled),
            ordering=_codes.ORDERINGS.name(found.ordering),
            factor_dtype=_codes.DTYPES[found.factor_type],
            factor_backend=_codes.BACKENDS.name(found.factor_backend),
            rank_in_doubt=bool(found.rank_in_doubt),
            **largest_figures(QRInfo, [found]),
        )

    @property
    def rank(self) -> int:
        return self.info.rank

    @property
    def R(self) -> csr_array:
        """Upper trapezoidal, with `rank` rows. It is put together anew at each use."""
        return cast("csr_array", from_storage(self._factors.triangle()))

    @property
    def perm(self) -> NDArray[np.int64]:
        """The order of B's columns. The dependent ones come last."""
        return self._factors.host_array(lib.spargel_qr_permutation, self.info.shape[1], np.int64)

    @property
    def row_scale(self) -> NDArray[np.float64]:
        """All ones, unless B shows its rank only with its rows multiplied by these."""
        return self._factors.host_array(lib.spargel_qr_row_scale, self.info.shape[0], np.float64)

    # ---- Their use ----

    def _factors_for(self, dtype: DType) -> Factors:
        if dtype == self.dtype:
            return self._factors
        self._wider = self._wider or Factors(self._A, dtype, self._options)
        return self._wider

    def _apply(
        self, original: Any, shape: tuple[int, int], trans: str, *, solves: bool
    ) -> tuple[Any, str, list[_c.QrResult]]:
        """b has the shape's first number of rows, and x its second."""
        op = _codes.TRANSPOSES.code(trans)
        as_columns(original, "b", shape[0])
        sides = RightHandSides(original, self.dtype, self._A.device)
        with self._lock:
            # Q goes with R and perm, so it is never that of other factors.
            factors = self._factors_for(
                in_precision_of(self.dtype, sides.dtype) if solves else self.dtype
            )
            columns = sides.columns(factors.dtype)
            results = (_c.QrResult * max(columns.shape[1], 1))(_c.QrResult())
            call = (lib.spargel_qr_solve, results) if solves else (lib.spargel_qr_apply_q,)
            x, message = factors.apply(call[0], op, columns, sides.kind, shape[1], *call[1:])
        return sides.solution(x), message, sides.reports(results, ("residual", "normal_residual"))

    @not_differentiable
    def try_solve(self, b: Any, trans: str = "N") -> QRResult:
        """As `solve`, but with the residuals, and with no exception if x is inaccurate."""
        shape = self.shape if trans == "N" else self.shape[::-1]
        x, message, results = self._apply(b, shape, trans, solves=True)
        return QRResult(x=x, message=message, **largest_figures(QRResult, results))

    def solve(self, b: Any, trans: str = "N") -> Any:
        """x that minimizes |b - op(A) x|, for a vector or each column of a matrix b.

        `trans` is "N" for A, "T" for its transpose, or "H" for its adjoint. Among many such x, it
        is the shortest; or with the basic option and "N", one that is zero at dependent columns.
        If x cannot be made accurate, this raises numpy.linalg.LinAlgError.
        """
        result = self.try_solve(b, trans)
        if not result.converged:
            raise np.linalg.LinAlgError(result.message)
        return result.x

    @not_differentiable
    def apply_q(self, b: Any, trans: str = "N") -> Any:
        """Q b, or Q^T b or Q^H b, to the precision of the factors. Q is square, with B's rows."""
        if self._options.flags & _c.QR_DISCARD_Q:
            raise ValueError("Q was not kept: this factorization has keep_q=False")
        rows = self.info.shape[0]
        return self._apply(b, (rows, rows), trans, solves=False)[0]


def qr(
    A: Any,
    *,
    ordering: Any = "auto",
    tolerance: float | None = None,
    damping: float = 0.0,
    basic: bool = False,
    keep_q: bool = True,
    scale: bool = True,
    mixed_precision: bool = False,
    max_refinements: int | None = None,
    memory_limit: int | None = None,
    dtype: Any = None,
) -> QR:
    """The sparse QR factorization of a matrix of any shape and rank, on the matrix's device.

    - ordering: a name, as for `find_ordering`, or a permutation of B's columns
    - tolerance: a column is dependent if the others leave at most about this share of it
    - damping: solves minimize |b - A x|^2 + damping^2 |x|^2, and B has damping * I below it
    - basic: where many x are best, give one that is zero at dependent columns, not the shortest
    - keep_q: without Q the factors are smaller, but solves need a better condition
    - scale: equilibrate, so that bad scaling is not taken for lost rank
    - mixed_precision: factorize in single precision if that is enough, and refine to double
    - max_refinements (30), for each solve
    - memory_limit: in bytes; a factorization that needs more raises MemoryError before it starts
    - dtype: of the factorization, by default A's. A more precise b costs a second one.
    """
    flags = (
        _c.QR_BASIC * bool(basic)
        | _c.QR_DISCARD_Q * (not keep_q)
        | _c.QR_NO_SCALING * (not scale)
        | _c.MIXED_PRECISION * bool(mixed_precision)
    )
    if not 0 <= damping < np.inf:
        raise ValueError(f"damping is {damping}, but must be finite and not negative")
    matrix = as_matrix(A, None)
    dtype = factorization_dtype(matrix.dtype, dtype)
    columns = matrix.shape[1] if basic else min(matrix.shape)
    options = qr_options(columns, ordering, flags, tolerance, max_refinements, memory_limit)
    options.damping = damping
    return QR(A, matrix, dtype, options)


def factors_for(A: Any, b: Any, options: dict[str, Any]) -> QR:
    """Factorizes A in the precision that b calls for, once the shapes have been checked."""
    matrix = as_matrix(A, b)
    b, kind = as_columns(b, "b", matrix.shape[0])
    dtype = in_precision_of(matrix.dtype, solve_dtype(matrix.dtype, kind.dtype(b)))
    return qr(matrix, **{"dtype": dtype, **options})


def require_full_rank(factors: QR, consequence: str) -> None:
    info, (rows, cols) = factors.info, factors.shape
    if info.rank < min(rows, cols):
        raise np.linalg.LinAlgError(
            f"A is {'singular' if rows == cols else 'rank deficient'} in {factors.dtype}, with "
            f"rank {info.rank} of {min(rows, cols)}, at a tolerance of {info.tolerance:.1e}, "
            f"so {consequence}"
        )


def lstsq(A: Any, b: Any, **options: Any) -> Any:
    """x that minimizes |b - A x|, for a vector or each column of a matrix b. See `qr` for options.

    Of many such x it is the shortest, as that of numpy.linalg.lstsq is. With `damping`, it
    minimizes |b - A x|^2 + damping^2 |x|^2.
    """
    return factors_for(A, b, options).solve(b)
