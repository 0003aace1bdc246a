"""The QR factorization, lstsq and spsolve, against LAPACK."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
import spargel
from conftest import ROOT
from kinds import LIBRARIES, assert_close, library, on_host, ours, values
from spargel import linalg

TALL, SQUARE, WIDE = (14, 8), (10, 10), (8, 14)


def matrix(shape, dtype=float):
    """Of full rank, and well conditioned."""
    rng = np.random.default_rng(5)
    dense = values(rng, shape, dtype) * (rng.random(shape) < 0.3) + 4 * np.eye(*shape)
    return sp.csr_array(dense.astype(dtype))


def vectors(*shape, dtype=float):
    return values(np.random.default_rng(6), shape, dtype)


def assert_least_squares(x, A, b, precision=None):
    expected = np.linalg.lstsq(A.toarray().astype(np.result_type(A.dtype, b.dtype, "f")), b)[0]
    assert_close(on_host(x), expected, precision)


@pytest.mark.parametrize(
    ("shape", "format", "of_A", "of_b", "width"),
    [
        (TALL, "csr", "d", "d", ()),
        (TALL, "coo", "F", "f", (3,)),
        (SQUARE, "bsr", "f", "D", (1,)),
        (SQUARE, "csc", "b", "f", ()),
        (WIDE, "csc", "D", "d", (2,)),
        (WIDE, "csr", "d", "F", ()),
    ],
)
def test_lstsq_is_lapacks_in_the_promoted_type(backend, shape, format, of_A, of_b, width):
    A, b = matrix(shape, of_A), vectors(shape[0], *width, dtype=of_b)
    assert_least_squares(linalg.lstsq(ours(A.asformat(format), backend), b), A, b)


@pytest.mark.parametrize("shape", [TALL, SQUARE, WIDE])
def test_one_factorization_solves_with_the_transpose_and_the_adjoint(backend, shape):
    A = matrix(shape, complex)
    factors = linalg.qr(ours(A.T, backend).T)
    for trans, applied in {"N": A, "T": A.T, "H": A.T.conj()}.items():
        b = vectors(applied.shape[0], 2, dtype=complex)
        assert_least_squares(factors.solve(b, trans), applied, b)


@pytest.mark.parametrize(("shape", "dtype"), [(TALL, float), (WIDE, complex)])
def test_the_factors_multiply_to_the_matrix(backend, shape, dtype):
    A = matrix(shape, dtype)
    factors = linalg.qr(ours(A, backend))
    info, R = factors.info, factors.R
    B = A.toarray().conj().T if shape is WIDE else A.toarray()
    assert (info.shape, info.adjoint, factors.rank) == (B.shape, shape is WIDE, 8)
    assert (R.device, R.shape) == (backend, (8, 8))
    assert not np.tril(R.toarray(), -1).any()
    assert R.nnz <= info.r_entries
    padded, ordered = np.pad(R.toarray(), [(0, 6), (0, 0)]), B[:, factors.perm]
    assert_close(factors.apply_q(padded), ordered, info.factor_dtype)
    assert_close(factors.apply_q(1j * ordered, "H"), 1j * padded, info.factor_dtype)
    assert factors.row_scale.tolist() == [1] * 14


@pytest.mark.parametrize("name", LIBRARIES)
def test_x_is_of_the_kind_of_b(backend, name):
    A, make = matrix(SQUARE), library(name)
    for b in (vectors(10), vectors(10, 2, dtype=complex)):
        x = linalg.spsolve(ours(A, backend), make(b))
        assert (type(x), str(x.device)) == (type(make(b)), str(make(b).device))
        assert_least_squares(x, A, b)


def test_a_more_precise_b_gets_a_more_precise_x(backend):
    A, b = matrix(TALL, "f"), vectors(14)
    factors = linalg.qr(ours(A, backend))
    assert factors.solve(b.astype("f")).dtype == factors.dtype == np.float32
    assert_least_squares(factors.solve(b), A, b)


def test_dependent_columns_are_found_and_left_out(backend):
    dense, b = matrix(SQUARE).toarray(), vectors(10)
    dense[:, 7] = dense[:, 2] - dense[:, 4]
    A = spargel.csr_array(dense, device=backend)
    factors = linalg.qr(A)
    result, best = factors.try_solve(b), np.linalg.lstsq(dense, b)[0]
    assert (factors.rank, factors.R.shape) == (9, (9, 10))
    assert linalg.lstsq(A, b, basic=True)[factors.perm[-1]] == 0
    assert result.converged
    assert result.residual == pytest.approx(np.linalg.norm(b - dense @ best))
    assert_close(result.x, best)
    with pytest.raises(np.linalg.LinAlgError, match=r"singular .* rank 9 of 10"):
        linalg.spsolve(A, b)


def test_badly_scaled_rows_are_not_taken_for_lost_rank(backend):
    dense, x = np.array([[1e20, 2e20], [3, 4]]), np.array([1.0, -2])
    factors = linalg.qr(spargel.csr_array(dense, device=backend))
    assert (factors.rank, factors.info.rows_scaled) == (2, True)
    assert_close(factors.solve(dense @ x), x)
    scaled = factors.row_scale[:, None] * dense[:, factors.perm]
    assert_close(factors.apply_q(factors.R.toarray()), scaled, factors.info.factor_dtype)


def test_the_factors_keep_their_values_until_refactorized(backend):
    S, b = matrix(TALL), vectors(14)
    A = ours(S, backend)
    factors = linalg.qr(A)
    A.data[:] = vectors(A.nnz) + S.data
    assert_least_squares(factors.solve(b), S, b)
    factors.refactorize()
    assert_least_squares(factors.solve(b), A, b)
    with pytest.raises(ValueError, match="NaN"):
        factors.refactorize(S * np.nan)
    for other in (2 * S, S[::-1]):
        factors.refactorize(other)
        assert_least_squares(factors.solve(b), other, b)
    with pytest.raises(TypeError, match="would round A"):
        linalg.qr(A.astype(np.float32)).refactorize(A)


def test_the_options_reach_the_library():
    A, b = matrix(WIDE), vectors(8)
    for name in ("amd", "colamd", "metis", "natural"):
        assert linalg.qr(A, ordering=name).info.ordering == name
    assert linalg.qr(A, ordering=np.arange(8)[::-1]).info.ordering == "given"
    assert np.count_nonzero(linalg.lstsq(A, b, basic=True, ordering=range(14))) == 8
    assert_least_squares(linalg.lstsq(A, b, keep_q=False), A, b)
    assert linalg.qr(A, keep_q=False).info.q_entries == 0
    assert linalg.qr(A.astype("f"), dtype=np.complex64).solve(b.astype("f")).dtype == np.complex64
    tiny, close = np.array([[1, 1e-20], [1, -1e-20], [1, 0]]), [[1, 1], [1, 1.001], [1, 1]]
    assert [linalg.qr(tiny, scale=scale).rank for scale in (True, False)] == [2, 1]
    assert [linalg.qr(close, tolerance=tolerance).rank for tolerance in (0, 0.01)] == [2, 1]


def test_single_precision_factors_need_refinement():
    A, b = matrix(SQUARE), vectors(10)
    assert_least_squares(linalg.spsolve(A, b, mixed_precision=True), A, b)
    factors = linalg.qr(A, mixed_precision=True, max_refinements=0)
    result = factors.try_solve(b)
    assert (factors.info.factor_dtype, result.refinements, result.converged) == ("f", 0, False)
    assert 1e-10 < result.relative_residual < 1e-5
    with pytest.raises(np.linalg.LinAlgError, match=re.escape(result.message)):
        factors.solve(b)


@pytest.mark.parametrize(("shape", "width"), [((0, 0), 1), ((0, 3), 2), ((3, 0), 2), ((3, 2), 0)])
def test_empty_systems(backend, shape, width):
    factors = linalg.qr(spargel.csr_array(shape, device=backend))
    assert (factors.rank, factors.R.nnz) == (0, 0)
    assert_close(factors.solve(np.ones((shape[0], width))), np.zeros((shape[1], width)))


def test_threads_share_factors_that_outlive_their_matrix(backend):
    S, b = matrix(TALL), vectors(14, 4)
    factors = linalg.qr(ours(S, backend))
    with ThreadPoolExecutor(2) as pool:
        assert_least_squares(np.stack(list(pool.map(factors.solve, b.T)), 1), S, b)


@pytest.mark.parametrize(
    ("code", "error", "cause"),
    [
        ("linalg.spsolve(A, b)", ValueError, "must be square"),
        ("linalg.lstsq(A, b[1:])", ValueError, "must have 14 rows"),
        ("linalg.lstsq(A, b * np.nan)", ValueError, "NaN"),
        ("linalg.lstsq(sp.linalg.aslinearoperator(A), b)", TypeError, "not a matrix"),
        ("linalg.qr(A).solve(b, 'H')", ValueError, "must have 8 rows"),
        ("linalg.qr(A).solve(b, 'C')", ValueError, "one of N, T, H"),
        ("linalg.qr(A).refactorize(A.T)", ValueError, "must have shape"),
        ("linalg.qr(A).refactorize(1j * A)", TypeError, "A is complex"),
        ("linalg.qr(A, keep_q=False).apply_q(b)", ValueError, "Q"),
        ("linalg.qr(A, ordering='best')", ValueError, "colamd"),
        ("linalg.qr(A, ordering=[0, 1])", ValueError, "8 items"),
        ("linalg.qr(A, ordering=[0] * 8)", ValueError, "permutation"),
        ("linalg.qr(A, ordering=b[:8])", TypeError, "integers"),
        ("linalg.qr(A, tolerance=-1)", ValueError, "tolerance"),
        ("linalg.qr(A, dtype=int)", TypeError, "float32"),
        ("linalg.qr(A, memory_limit=1)", MemoryError, "bytes"),
    ],
)
def test_mistakes_are_named(code, error, cause):
    with pytest.raises(error, match=cause):
        eval(code, globals(), {"A": matrix(TALL), "b": vectors(14)})


@pytest.mark.usefixtures("double_precision")
def test_lp_e226_has_lapacks_shortest_solution(backend, matrices):
    S = scipy.io.mmread(matrices / "lp_e226.mtx.gz", spmatrix=False)
    b = vectors(S.shape[0])
    x = linalg.lstsq(ours(S, backend), b)
    np.testing.assert_allclose(x, np.linalg.lstsq(S.toarray(), b)[0], rtol=0, atol=1e-9)


def test_the_manuals_examples_run_and_are_current():
    page = (ROOT / "docs/qr.md").read_text()
    assert (ROOT / "examples/least_squares.c").read_text() in page
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert isinstance(names["F"], linalg.QR)


def test_residuals_of_a_complex_b_are_those_of_its_whole_columns():
    b = np.array([1 + 1e-9j, 1 - 1e-9j])
    result = spargel.linalg.qr(spargel.csr_array(np.ones((2, 1)))).try_solve(b)
    assert result.residual == pytest.approx(2**0.5 * 1e-9, rel=1e-5)
    assert result.relative_residual == pytest.approx(1e-9, rel=1e-5)


def test_a_dtype_that_would_round_the_matrix_is_refused():
    with pytest.raises(TypeError, match="use mixed_precision"):
        spargel.linalg.qr(spargel.csr_array(np.eye(2)), dtype=np.float32)
