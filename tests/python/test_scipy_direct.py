"""spsolve, splu and factorized, against SciPy's."""

import inspect

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
import spargel
from kinds import assert_close, ours
from spargel import linalg
from spargel._solvers import _scipy_direct
from square_systems import KINDS, N, graph_laplacian, matrix, solution, vectors


@pytest.mark.parametrize("name", ["spsolve", "splu", "factorized"])
def test_the_signatures_begin_as_scipys(name):
    def outline(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.kind, p.default) for p in found if p.kind != p.VAR_KEYWORD]

    assert outline(linalg) == outline(scipy.sparse.linalg)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"permc_spec": "MMD_AT_PLUS_A", "use_umfpack": False},
        {"permc_spec": "natural"},
        {"kind": "lu", "pivoting": "threshold"},
        {"kind": "qr"},
        {"ordering": "colamd", "max_refinements": 5},
        {"ordering": range(N), "mixed_precision": True},
        {"keep_q": False, "scale": False, "basic": True, "tolerance": 1e-9},
    ],
    ids=str,
)
def test_spsolve_takes_scipys_keywords_and_those_of_each_factorization(backend, options):
    A, b = matrix("saddle"), vectors(N)
    assert_close(linalg.spsolve(ours(A, backend), b, **options), sp.linalg.spsolve(A, b))


@pytest.mark.parametrize("options", [{}, {"kind": "lu"}, {"kind": "qr"}, {"scale": False}], ids=str)
def test_spsolve_refuses_a_singular_matrix_even_if_there_are_solutions(backend, options):
    A = graph_laplacian()
    for b in (vectors(N), A @ vectors(N), np.zeros(N)):
        with pytest.raises(np.linalg.LinAlgError, match="singular"):
            linalg.spsolve(ours(A, backend), b, **options)


def test_a_tolerance_decides_what_is_singular():
    A = np.array([[1, 1], [1, 1.001]])
    assert np.allclose(linalg.spsolve(A, A[0]), [1, 0])
    with pytest.raises(np.linalg.LinAlgError, match="rank 1 of 2"):
        linalg.spsolve(A, A[0], tolerance=0.01)


def sparse_columns(width, dtype=float):
    return sp.random_array((N, width), density=0.3, dtype=dtype, rng=np.random.default_rng(2))


@pytest.mark.parametrize(("format", "kind"), [("csr", sp.coo_array), ("csc", sp.csr_matrix)])
def test_a_sparse_b_gives_scipys_sparse_x(backend, monkeypatch, format, kind):
    monkeypatch.setattr(_scipy_direct, "_DENSE_ELEMENTS", 2 * N)
    A = sp.block_diag([matrix("shuffled"), [[2.0]]], format)
    B = kind(sp.vstack([sparse_columns(5, complex), np.zeros((1, 5))]))
    X, expected = linalg.spsolve(ours(A, backend), B), sp.linalg.spsolve(A, sp.csc_array(B))
    assert (X.format, sp.isspmatrix(X), X.nnz) == (format, sp.isspmatrix(B), expected.nnz)
    assert_close(X.toarray(), expected.toarray())


def test_a_sparse_x_is_of_the_library_of_b(backend):
    A, B = matrix("definite"), sparse_columns(2)
    X = linalg.spsolve(ours(A, backend), ours(B, backend))
    assert (type(X), X.device) == (spargel.csr_array, backend)
    assert_close(X.toarray(), solution(A, B.toarray()))
    assert linalg.spsolve(A, ours(B, backend)[:, :0]).shape == (N, 0)
    torch = pytest.importorskip("torch")
    X = linalg.spsolve(ours(A, backend), torch.tensor(B.toarray()).to_sparse())
    assert_close(X.to_dense().numpy(), solution(A, B.toarray()))


def test_one_sparse_column_gives_a_dense_vector():
    A, B = matrix("general"), sparse_columns(1).tocsc()
    for b in (B, sp.coo_array(B.toarray()[:, 0]), spargel.csr_array(B)[:, 0]):
        assert_close(linalg.spsolve(A, b), sp.linalg.spsolve(A, B))


@pytest.mark.parametrize(("structure", "dtype"), list(zip(KINDS, "DddDfD", strict=True)))
def test_splu_keeps_scipys_conventions(backend, structure, dtype):
    A, b = matrix(structure, dtype).tocsc(), vectors(N, 2, dtype=dtype)
    lu, scipys = linalg.splu(ours(A, backend)), sp.linalg.splu(A)
    for trans in "NTH":
        assert_close(lu.solve(b, trans=trans), scipys.solve(b, trans=trans))
    for found in (lu, scipys):
        L, U = found.L.toarray(), found.U.toarray()
        Pr = sp.csc_array((np.ones(N, dtype), (found.perm_r, np.arange(N))))
        Pc = sp.csc_array((np.ones(N, dtype), (np.arange(N), found.perm_c)))
        assert_close(L @ U, (Pr @ A @ Pc).toarray(), lu.factorization.info.factor_dtype)
        assert np.array_equal(np.triu(L), np.eye(N))
        assert not np.tril(U, -1).any()
        assert (found.shape, found.L.format, found.U.format) == ((N, N), "csc", "csc")
        assert found.perm_r.dtype == found.perm_c.dtype == np.int32


@pytest.mark.parametrize("seed", range(5))
def test_the_factors_that_splu_shows_are_as_accurate_as_scipys(seed):
    rng = np.random.default_rng(seed)
    A = sp.csc_array(rng.standard_normal((60, 60)) * (rng.random((60, 60)) < 0.3), dtype=np.float32)

    def error(lu):
        product = lu.L.toarray().astype(float) @ lu.U.toarray()
        return abs(product[lu.perm_r][:, lu.perm_c] - A.toarray()).max()

    assert error(linalg.splu(A)) < 8 * error(sp.linalg.splu(A))


@pytest.mark.parametrize("structure", ["definite", "general"])
def test_nnz_counts_both_factors(structure):
    dense = matrix(structure).toarray() + 0.01
    assert linalg.splu(dense).nnz == sp.linalg.splu(sp.csc_array(dense)).nnz == N * (N + 1)


def test_splu_gives_a_cholesky_factor_by_scipys_recipe():
    A = sp.csc_array(matrix("definite").toarray() + 0.01)
    lu = linalg.splu(A, "NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True})
    assert lu.perm_r.tolist() == lu.perm_c.tolist() == list(range(N))
    assert_close(lu.L.toarray() * np.sqrt(lu.U.diagonal()), np.linalg.cholesky(A.toarray()))


def test_factorized_is_a_function_that_scipy_can_use(backend):
    A = matrix("definite")
    inverse = sp.linalg.LinearOperator(A.shape, linalg.factorized(ours(A, backend)))
    smallest = sp.linalg.eigsh(A, 1, sigma=0, OPinv=inverse, v0=vectors(N))[0]
    assert smallest == pytest.approx(np.linalg.eigvalsh(A.toarray())[0])


@pytest.mark.parametrize(
    ("code", "error", "cause"),
    [
        ("linalg.splu(graph_laplacian())", RuntimeError, "singular"),
        ("linalg.factorized(graph_laplacian())", np.linalg.LinAlgError, "singular"),
        ("linalg.splu(A[:, :5])", ValueError, "must be square"),
        ("linalg.splu(A, options={'ColPerm': 'BEST'})", ValueError, "MMD_AT_PLUS_A"),
        ("linalg.spsolve(A, A[1:])", ValueError, "must have 12 rows"),
        ("linalg.spsolve(A, b, kind='lu', basic=True)", ValueError, "basic is an option of QR"),
        ("linalg.spsolve(A, b, damping=1)", TypeError, "use lstsq"),
        ("linalg.spsolve(A, b, values=A.data)", TypeError, "values"),
    ],
)
def test_mistakes_are_named(code, error, cause):
    with pytest.raises(error, match=cause):
        eval(code, globals(), {"A": matrix("general"), "b": vectors(N)})
