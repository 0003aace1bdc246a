"""The direct solvers with SciPy's signatures."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._binding._errors import SingularMatrixError
from .._classes._matrix import Sparse, as_matrix, csc_array
from .._classes._view import from_storage
from .._functions._stack import as_two_dimensional, hstack
from .._operands._arrays import is_sparse, is_torch
from .._operations._products import needs_gradient
from . import _qr
from ._direct import LDU, Factorization, factorize
from ._iterative import as_columns, solve_dtype
from ._measures import is_sptriangular
from ._operators import Operator
from ._right_hand_sides import in_precision_of

# SuperLU's orderings of A^T A would suit its row pivoting, but not an analysis of A + A^T.
_ORDERINGS = {"NATURAL": "natural", "MMD_AT_PLUS_A": "amd", "MMD_ATA": "auto", "COLAMD": "auto"}
_ONLY_FOR_QR = {"tolerance", "basic", "keep_q", "scale"}
_DENSE_ELEMENTS = 2**22  # of a sparse b at a time


def _ordering(permc_spec: str | None) -> str:
    name = "COLAMD" if permc_spec is None else str(permc_spec).upper()
    if name not in _ORDERINGS:
        choices = ", ".join(_ORDERINGS)
        raise ValueError(f"permc_spec is {permc_spec!r}, but must be one of {choices}")
    return _ORDERINGS[name]


def _square_matrix(A: Any, b: Any) -> Sparse:
    matrix = as_matrix(A, b)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"A must be square, but has shape {matrix.shape}; use lstsq")
    return matrix


def invertible_factors(A: Any, b: Any, given: dict[str, Any]) -> _qr.QR | Factorization:
    """Factorizes a square A in the precision that b calls for. If A is singular, either this or
    each solve raises LinAlgError. `given` has the keywords of spsolve."""
    options = {**given}
    options.pop("use_umfpack", None)
    options.setdefault("ordering", _ordering(options.pop("permc_spec", None)))
    kind, for_qr = options.pop("kind", "auto"), sorted(_ONLY_FOR_QR & options.keys())
    matrix = _square_matrix(A, b)
    for name, other in {"damping": "lstsq", "values": "factorize"}.items():
        if name in options:
            raise TypeError(f"spsolve takes no {name}; use {other}")
    if for_qr and kind not in ("auto", "qr"):
        raise ValueError(f"{for_qr[0]} is an option of QR, but kind is {kind!r}")
    if for_qr or kind == "qr":
        factors = _qr.factors_for(matrix, b, options)
        _qr.require_full_rank(
            factors, "there is no unique solution; lstsq gives a least-squares one"
        )
        return factors
    b, its_kind = as_columns(b, "b", matrix.shape[0])
    dtype = in_precision_of(matrix.dtype, solve_dtype(matrix.dtype, its_kind.dtype(b)))
    return factorize(matrix, kind, **{"dtype": dtype, **options})


def _like_sparse(x: Sparse, b: Any) -> Any:
    """Returns x in b's library if that is SciPy or PyTorch, and otherwise as Spargel's."""
    if is_torch(b):
        return x.to_torch().to(b.device)
    if type(b).__module__.startswith("scipy."):
        return type(b.asformat(x.format))(x.to_scipy())
    return x


def _solve_sparse(A: Any, b: Any, options: dict[str, Any]) -> Any:
    """Only a few columns of b and x are dense at a time."""
    matrix = _square_matrix(A, None)
    columns = as_matrix(as_two_dimensional(b).T if b.ndim == 1 else b, None).to("cpu").tocsc()
    rows, width = columns.shape
    if rows != matrix.shape[0]:
        raise ValueError(f"b has shape {tuple(b.shape)}, but must have {matrix.shape[0]} rows")
    factors = invertible_factors(matrix, np.empty((rows, 0), columns.dtype), options)
    if width == 1:
        return factors.solve(columns.toarray()[:, 0])
    step = max(_DENSE_ELEMENTS // max(rows, 1), 1)
    parts = [
        csc_array(factors.solve(columns[:, start : start + step].toarray()), device="cpu")
        for start in range(0, max(width, 1), step)
    ]
    x = hstack(parts, format="csr" if getattr(A, "format", None) == "csr" else "csc")
    return _like_sparse(x.to(matrix.device), b)


def spsolve(
    A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True, **options: Any
) -> Any:
    """x with A x = b for a square A, as scipy.sparse.linalg.spsolve. b may have several columns.

    If b is sparse and has several columns, x is sparse too. `use_umfpack` has no effect. The other
    options are those of `factorize`; one that only `qr` has, such as `tolerance`, chooses QR.
    It raises numpy.linalg.LinAlgError if it finds A singular.
    """
    options = {"permc_spec": permc_spec, **options}
    if is_sparse(b):
        return _solve_sparse(A, b, options)
    return invertible_factors(A, b, options).solve(b)


def _inverse_of(permutation: NDArray[np.int64]) -> NDArray[np.int32]:
    return np.argsort(permutation).astype(np.int32)


def _in_given_order(parts: LDU) -> LDU:
    """The analysis moves independent columns past each other, even in the natural ordering. That
    changes no value, so it can be undone unless pivoting has tied them together."""
    order = np.argsort(parts.columns)
    L, D, U = (factor[order][:, order] for factor in (parts.L, parts.D, parts.U))
    L.eliminate_zeros()
    U.eliminate_zeros()
    if not (is_sptriangular(L)[0] and is_sptriangular(U)[1]):
        return parts
    return LDU(parts.rows[order], parts.columns[order], L, D, U)


class SuperLU:
    """Pr @ A @ Pc = L @ U, as scipy.sparse.linalg.SuperLU. Make one with `splu`.

    Its solves use `factorization`, which is of the kind that suits A.
    """

    def __init__(self, factorization: Factorization, options: dict[str, Any]) -> None:
        self.factorization, self.shape = factorization, factorization.shape
        self._options = options

    def solve(self, rhs: Any, trans: str = "N") -> Any:
        return self.factorization.solve(rhs, trans)

    def _as_preconditioner(self, name: str) -> Operator:
        return self.factorization._as_preconditioner(name)

    @cached_property
    def _parts(self) -> LDU:
        """They are copied out together and once, since a later solve may replace the factors."""
        parts = self.factorization.factors()
        info, options = self.factorization.info, self._options
        # No refinement follows factors that are copied out, so they need pivots like SuperLU's.
        is_loose = options["pivoting"] == "auto" and info.kind != "cholesky" and info.growth > 2
        if is_loose or info.pivot_pairs:  # with pairs, D @ U is not triangular
            A = from_storage(self.factorization._snapshot.storage)
            parts = factorize(A, "lu", **{**options, "pivoting": "strict"}).factors()
        return _in_given_order(parts) if self._options["ordering"] == "natural" else parts

    @cached_property
    def L(self) -> csc_array:
        lower: csc_array = self._parts.L._as("csc")
        return lower

    @cached_property
    def U(self) -> csc_array:
        D, U = self._parts.D, self._parts.U
        product = D.to("cpu") @ U.to("cpu")  # the device may lack f64
        upper: csc_array = csc_array(product, device=U.device)
        return upper

    @cached_property
    def perm_r(self) -> NDArray[np.int32]:
        """Row i of A is row perm_r[i] of L @ U."""
        return _inverse_of(self._parts.rows)

    @cached_property
    def perm_c(self) -> NDArray[np.int32]:
        """Column j of A is column perm_c[j] of L @ U."""
        return _inverse_of(self._parts.columns)

    @property
    def nnz(self) -> int:
        """The entries of L and U, as the analysis counts them: some may be zero."""
        info = self.factorization.info
        if info.kind == "qr":  # its entries are those of R
            return self.L.nnz + self.U.nnz
        return info.entries + self.shape[0] if info.kind == "lu" else 2 * info.entries


def splu(
    A: Any,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: dict[str, Any] | None = None,
) -> SuperLU:
    """Factorizes a square matrix, as scipy.sparse.linalg.splu.

    A `diag_pivot_thresh` of 0 begins with pivots on the diagonal. `options` may have that as
    DiagPivotThresh, and `permc_spec` as ColPerm. SuperLU's other settings have no effect. If A is
    singular, this raises an error that is both a RuntimeError and a numpy.linalg.LinAlgError.
    """
    given = {"ColPerm": permc_spec, "DiagPivotThresh": diag_pivot_thresh, **(options or {})}
    choices: dict[str, Any] = {
        "ordering": _ordering(given["ColPerm"]),
        "pivoting": "diagonal" if given["DiagPivotThresh"] == 0 else "auto",
    }
    matrix = _square_matrix(A, None)
    factorization = factorize(A if needs_gradient(A) else matrix, **choices)
    if factorization.info.singular:
        raise SingularMatrixError(f"A is singular in {factorization.dtype}")
    return SuperLU(factorization, choices)


def factorized(A: Any) -> Callable[..., Any]:
    """Returns a function that solves with A, as scipy.sparse.linalg.factorized."""
    return splu(A).solve
