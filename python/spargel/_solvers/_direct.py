"""Factorizations of the kind that suits a matrix: Cholesky, LDL^T, LU or QR."""

import operator
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._binding import _c, _codes
from .._binding._c import lib
from .._classes._matrix import Sparse, as_matrix, csr_array
from .._classes._view import from_storage
from .._operands._arrays import DType, as_array
from .._runtime._device import new_lock
from ._factorization import (
    DirectFactors,
    Uncopyable,
    factorization_dtype,
    largest_figures,
    set_shared_options,
)
from ._iterative import Inverse, as_columns
from ._no_gradient import not_differentiable
from ._operators import Operator
from ._right_hand_sides import RightHandSides, in_precision_of
from ._snapshot import Snapshot, checked_values


@dataclass(frozen=True)
class FactorizationInfo:
    """What the factors of one matrix are, and what they took."""

    kind: str  # "cholesky", "ldl", "lu" or "qr"
    ordering: str
    pivoting: str  # "diagonal", "matching", "threshold" or "strict"; "auto" for QR
    factor_dtype: DType  # single precision where that was asked for and is enough
    factor_backend: str  # "cpu" if the factors need a precision that the device lacks
    singular: bool
    rank: int  # -1 if it is short, and no solve has counted it yet
    perturbed_pivots: int
    delayed_pivots: int
    pivot_pairs: int  # the 2 x 2 pivots
    escalations: int  # how often stronger factors have replaced inaccurate ones
    growth: float  # the largest multiplier
    fronts: int
    entries: int  # of L; for LU, with those of U above its diagonal; for QR, of R
    stored_entries: int  # with the zeros that fronts hold, and for QR with Q's entries
    flops: float
    peak_bytes: int  # on the device, beside A; for the whole batch


@dataclass(frozen=True)
class FactorizationResult:
    """A solution and its accuracy. With several columns or matrices, each figure is the largest."""

    x: Any = field(repr=False)
    message: str  # why x is not a solution, or ""
    refinements: int
    residual: float  # |b - A x|, in double precision
    relative_residual: float
    backward_error: float

    @property
    def converged(self) -> bool:
        return not self.message


class Inertia(NamedTuple):
    """The numbers of eigenvalues of each sign. For a batch, each is an array."""

    positive: Any
    negative: Any
    zero: Any


class LDU(NamedTuple):
    """A[rows][:, columns] = L @ D @ U. L and U are triangular, with ones on the diagonal."""

    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    L: csr_array
    D: csr_array  # diagonal, but for the 2 x 2 pivots of "ldl"
    U: csr_array


def _matrix_for(A: Any, values: Any) -> Sparse:
    if values is not None and not isinstance(A, Sparse):
        raise TypeError(f"with values, A must be a Spargel matrix, not {type(A).__name__}")
    return as_matrix(A, None)


class Factorization(Uncopyable):
    """The factors of a matrix, or of a batch with one pattern. Make one with `factorize`.

    It keeps the values that A had, until `refactorize`. Threads may share it, and take turns.
    """

    def __init__(
        self, source: tuple[Any, Any], snapshot: Snapshot, options: _c.FactorOptions
    ) -> None:
        self.shape: tuple[int, int] = snapshot.storage.shape
        self.dtype: DType = snapshot.storage.dtype
        self._source, self._options, self._lock = source, options, new_lock()
        self._start(snapshot)

    def _start(self, snapshot: Snapshot) -> None:
        self._factors = DirectFactors(
            snapshot.storage, snapshot.batch_shape, self.dtype, self._options
        )
        self._snapshot = snapshot
        self._wider: DirectFactors | None = None  # for a b in double precision, if dtype is single

    def __repr__(self) -> str:
        batch = "".join(f" in a batch of {size}" for size in self.batch_shape)
        return (
            f"<spargel.linalg.Factorization ({self.kind}) of a {self.dtype} matrix of shape "
            f"{self.shape}{batch}, on {self._factors.device.info.id}>"
        )

    def refactorize(self, A: Any = None, *, values: Any = None) -> None:
        """Factorizes the values that the matrix has now; or new `values`; or another matrix.

        The pivots are kept while they are good, and the analysis unless the pattern differs. After
        a failure, call it again.
        """
        if A is None:
            A, values = self._source[0], self._source[1] if values is None else values
        matrix = _matrix_for(A, values).to(self._factors.device.info)
        if matrix.shape != self.shape:
            raise ValueError(f"A has shape {matrix.shape}, but must have shape {self.shape}")
        with self._lock:
            if self._snapshot.update(matrix, values):
                self._source, self._wider = (A, values), None
                self._factors.call(lib.spargel_factor_refactorize)
            else:
                self._start(Snapshot(matrix, values, self.dtype))
                self._source = (A, values)

    # ---- The factors ----

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """() for one matrix, and (n,) for a batch of n."""
        return self._snapshot.batch_shape

    def _items(self) -> range:
        return range(prod(self.batch_shape))

    def _item(self, given: int) -> int:
        items = self._items()
        if not -len(items) <= operator.index(given) < len(items):
            raise IndexError(f"item is {given}, but the batch has {len(items)}")
        return items[given]

    def describe(self, item: int = 0) -> FactorizationInfo:
        """Describes the factors of one matrix of a batch. A solve may replace them."""
        found = self._factors.describe(self._item(item))
        return FactorizationInfo(
            kind=_codes.FACTOR_KINDS.name(found.kind),
            ordering=_codes.ORDERINGS.name(found.ordering),
            pivoting=_codes.PIVOTINGS.name(found.pivoting),
            factor_dtype=_codes.DTYPES[found.factor_type],
            factor_backend=_codes.BACKENDS.name(found.factor_backend),
            singular=bool(found.singular),
            **largest_figures(FactorizationInfo, [found]),
        )

    @property
    def info(self) -> FactorizationInfo:
        return self.describe()

    @property
    def kind(self) -> str:
        """One of "cholesky", "ldl", "lu" and "qr". For a batch, it is the first matrix's."""
        return self.info.kind

    @property
    def inertia(self) -> Inertia:
        """The numbers of positive, negative and zero eigenvalues of a Hermitian matrix."""
        with self._lock:
            counts = [self._factors.inertia(item) for item in self._items()]
        return Inertia(*(np.array(counts).T if self.batch_shape else counts[0]))

    def slogdet(self) -> tuple[Any, Any]:
        """The determinant's sign and the logarithm of its size, as numpy.linalg.slogdet.

        The logarithm is always in double precision.
        """
        with self._lock:
            found = [self._factors.determinant(item) for item in self._items()]
        signs = np.array([complex(each.sign_re, each.sign_im) for each in found])
        signs = signs if self.dtype.kind == "c" else signs.real
        logarithms = np.array([each.log_magnitude for each in found])
        return (signs, logarithms) if self.batch_shape else (signs[0], logarithms[0])

    def factors(self, item: int = 0) -> LDU:
        """Copies out the permutations and factors of a square matrix, or of one of a batch."""
        (rows, columns), matrices = self._factors.export(self._item(item))
        return LDU(rows, columns, *map(from_storage, matrices))

    # ---- Their use ----

    def _right_hand_sides(self, b: Any, trans: str) -> tuple[RightHandSides, int]:
        """Also returns the number of rows of x."""
        rows, cols = self.shape if trans == "N" else self.shape[::-1]
        array = as_array(b, "b")[0]
        shape = tuple(array.shape)
        if not self.batch_shape:
            as_columns(array, "b", rows)
        elif shape != (rows,) and shape[:-1] not in ((rows,), (*self.batch_shape, rows)):
            raise ValueError(
                f"b has shape {shape}, but must have shape ({self.batch_shape[0]}, {rows}, k); or "
                f"({rows},) or ({rows}, k), if the matrices share it"
            )
        return RightHandSides(b, self.dtype, self._factors.device), cols

    def _factors_for(self, of_x: DType) -> DirectFactors:
        dtype = in_precision_of(self.dtype, of_x)
        if dtype == self.dtype:
            return self._factors
        A = self._snapshot.storage
        self._wider = self._wider or DirectFactors(A, self.batch_shape, dtype, self._options)
        return self._wider

    def _solve(self, b: Any, trans: str, *, reports: bool) -> tuple[Any, str, list[Any]]:
        op = _codes.TRANSPOSES.code(trans)
        with self._lock:
            sides, rows = self._right_hand_sides(b, trans)
            factors = self._factors_for(sides.dtype)
            columns = sides.columns(factors.dtype)
            count = max(prod(self.batch_shape) * columns.shape[-1], 1)
            results = (_c.FactorResult * count)(_c.FactorResult()) if reports else None
            x, message = factors.apply(
                lib.spargel_factor_solve, op, columns, sides.kind, rows, results
            )
        return sides.solution(x), message, sides.reports(results, ("residual",)) if reports else []

    @not_differentiable
    def solve(self, b: Any, trans: str = "N") -> Any:
        """x with op(A) x = b, for a vector or each column of a matrix b; for QR, by least squares.

        `trans` is "N" for A, "T" for its transpose, or "H" for its adjoint. For a batch, b is a
        stack of matrices or is shared, as in numpy.linalg.solve. If A is singular, or x cannot be
        made accurate, this raises numpy.linalg.LinAlgError.
        """
        x, message, _ = self._solve(b, trans, reports=False)
        if message:
            raise np.linalg.LinAlgError(message)
        return x

    @not_differentiable
    def try_solve(self, b: Any, trans: str = "N") -> FactorizationResult:
        """As `solve`, but with the residuals, and with no exception if x is not a solution."""
        x, message, results = self._solve(b, trans, reports=True)
        return FactorizationResult(x, message, **largest_figures(FactorizationResult, results))

    @not_differentiable
    def substitute(self, b: Any, trans: str = "N") -> Any:
        """As `solve`, but with no refinement and no check, so x may be far from the solution."""
        op = _codes.TRANSPOSES.code(trans)
        with self._lock:
            sides, rows = self._right_hand_sides(b, trans)
            columns = sides.columns(self.dtype)
            x, _ = self._factors.apply(lib.spargel_factor_substitute, op, columns, sides.kind, rows)
        return sides.solution(x)

    def _as_preconditioner(self, name: str) -> Operator:
        if self.batch_shape:
            raise ValueError(f"{name} is the factorization of a batch, but must be of one matrix")
        return Operator(name, self.shape[::-1], self.dtype, Inverse(self))


def factorize(
    A: Any,
    kind: str = "auto",
    *,
    ordering: Any = "auto",
    pivoting: str = "auto",
    values: Any = None,
    mixed_precision: bool = False,
    max_refinements: int | None = None,
    memory_limit: int | None = None,
    dtype: Any = None,
) -> Factorization:
    """Factorizes a matrix on its device, for solves, the inertia and the determinant.

    - kind: "cholesky", "ldl", "lu" or "qr"; "auto" takes the first of those that suits A
    - ordering: a name, as for `find_ordering`, or a permutation of the columns
    - pivoting: "diagonal", "matching", "threshold" or "strict" to begin with; it may escalate
    - values: in the place of A.data; a stack of such arrays makes a batch with A's pattern
    - mixed_precision: factorize in single precision if that is enough, and refine to double
    - max_refinements (60), for each solve
    - memory_limit: in bytes; a factorization that needs more raises MemoryError before it starts
    - dtype: of the factorization, by default A's. A more precise b costs a second one.

    A singular A is no error until a solve; `info.singular` tells.
    """
    matrix = _matrix_for(A, values)
    of_values = matrix.dtype
    if values is not None:
        array, its_kind, _ = checked_values(matrix, values)
        of_values = its_kind.dtype(array)
    options = _c.FactorOptions(
        kind=_codes.FACTOR_KINDS.code(kind),
        pivoting=_codes.PIVOTINGS.code(pivoting),
        flags=_c.MIXED_PRECISION * bool(mixed_precision),
    )
    set_shared_options(options, min(matrix.shape), ordering, max_refinements, memory_limit)
    snapshot = Snapshot(matrix, values, factorization_dtype(of_values, dtype))
    return Factorization((A, values), snapshot, options)
