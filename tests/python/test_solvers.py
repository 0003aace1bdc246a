"""GMRES, MINRES, LSMR, triangular solves, operators and the solver object, against SciPy."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as scipys
import spargel
from hypothesis import given, settings
from hypothesis import strategies as st
from kinds import FLOATING, FORMATS, LIBRARIES, laplacian, library, on_host, ours, seeds, values
from spargel import linalg

B = np.cos(np.arange(30))
GENERAL = (laplacian(30) + sp.diags_array([np.arange(30.0), np.ones(29)], offsets=[0, 1])).tocsr()


def assert_solves(matrix, b, x, tolerance=1e-8):
    assert np.linalg.norm(b - matrix @ on_host(x)) <= 1.01 * tolerance * np.linalg.norm(b)


@pytest.mark.usefixtures("double_precision")
@pytest.mark.parametrize("callback_type", ["x", "pr_norm", "legacy"])
def test_gmres_counts_and_calls_back_as_scipys_does(backend, callback_type):
    def run(module, A):
        seen = []
        x, info = module.gmres(
            A, B, restart=4, maxiter=3, callback=lambda x: seen.append(np.array(x)),
            callback_type=callback_type,
        )  # fmt: skip
        return x, info, seen

    found, expected = run(linalg, ours(GENERAL, backend)), run(scipys, GENERAL)
    for mine, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-11)


@pytest.mark.parametrize("as_operator", [False, True])
def test_minres_takes_a_shift_and_checks_symmetry(backend, as_operator, capsys):
    wrap = scipys.aslinearoperator if as_operator else lambda matrix: ours(matrix, backend)
    x, info = linalg.minres(wrap(laplacian(30)), B, shift=1.5, rtol=1e-8, show=True, check=True)
    assert info == 0
    assert_solves(laplacian(30) - 1.5 * sp.eye_array(30), B, x)
    assert "minres: solved" in capsys.readouterr().out
    with pytest.raises(ValueError, match="A is not Hermitian"):
        linalg.minres(wrap(GENERAL), B, check=True)


@pytest.mark.parametrize(
    ("columns", "options", "reason"),
    [
        (12, {}, 2),
        (30, {"maxiter": 200}, 1),
        (12, {"damp": 2, "x0": np.ones(12), "maxiter": 50}, 2),
        (12, {"maxiter": 2}, 7),
    ],
)
def test_lsmr_returns_what_scipys_does(backend, columns, options, reason):
    matrix, options = GENERAL[:, :columns], {"maxiter": 50, **options}
    expected = scipys.lsmr(matrix, B, atol=1e-9, btol=1e-9, **options)
    for A in (ours(matrix, backend), scipys.aslinearoperator(matrix)):
        x, istop, _, normr, normar, norma, conda, normx = linalg.lsmr(
            A, B, atol=1e-9, btol=1e-9, **options
        )
        assert istop == expected[1] == reason
        np.testing.assert_allclose(x, expected[0], atol=1e-6)
        np.testing.assert_allclose(
            [normr, normar, normx], np.take(expected[1:], [2, 3, 6]), 1e-5, 1e-5
        )
        assert 0.5 < norma / np.linalg.norm(matrix.toarray(), 2) < 1.1
        assert 1 <= conda <= np.linalg.cond(matrix.toarray())
    assert linalg.lsmr(ours(matrix, backend), 0 * B)[1] == 0


@settings(max_examples=15)
@given(
    st.sampled_from(FORMATS),
    st.sampled_from(FLOATING),
    st.sampled_from([(9,), (9, 1), (9, 4), (9, 0)]),
    st.tuples(*[st.booleans()] * 3),
    seeds,
)
def test_spsolve_triangular_agrees_with_lapack(device, format, dtype, shape, flags, rng):
    lower, unit, flip = flags
    dtype = dtype if device["double_precision"] else np.complex64
    dense = values(rng, (9, 9), dtype) * (rng.random((9, 9)) < 0.4) + 3 * np.eye(9, dtype=dtype)
    matrix, b = sp.csr_array(dense).asformat(format), values(rng, shape, np.float32)
    A = ours(matrix.T, device["backend"]).T if flip else ours(matrix, device["backend"])
    x = linalg.spsolve_triangular(A, b, lower, unit_diagonal=unit)
    expected = scipy.linalg.solve_triangular(dense, b, lower=lower, unit_diagonal=unit)
    assert (x.dtype, x.shape) == (dtype, shape)
    np.testing.assert_allclose(x, expected, atol=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", LIBRARIES)
def test_spsolve_triangular_follows_the_values(backend, name):
    A, b = (
        spargel.csr_array(np.float32([[2, 0], [1, 4]]), device=backend),
        library(name)(np.float32([2, 9])),
    )
    x = linalg.spsolve_triangular(A, b)
    assert (type(x), on_host(x).tolist()) == (type(b), [1, 2])
    A.data[2] = 0
    for _ in range(2):
        with pytest.raises(np.linalg.LinAlgError, match="row 1"):
            linalg.spsolve_triangular(A, b)
    A.data[2] = 8
    assert on_host(linalg.spsolve_triangular(A, b)).tolist() == [1, 1]


class Doubling:
    """An operator that is no library's."""

    shape, dtype = (30, 30), np.float64

    def __init__(self):
        self.kinds = set()

    def matvec(self, x):
        self.kinds.add((type(x), str(x.device)))
        return 2 * x


@pytest.mark.parametrize("name", LIBRARIES)
def test_operators_get_arrays_of_bs_kind(backend, name):
    b, operator = library(name)(B), Doubling()
    x, info = linalg.cg(operator, b)
    assert (info, type(x)) == (0, type(b))
    np.testing.assert_allclose(on_host(x), B / 2)
    x, info = linalg.gmres(ours(GENERAL, backend), b, M=operator, rtol=1e-8)
    assert_solves(GENERAL, B, x)
    assert operator.kinds == {(type(b), str(b.device))}
    assert_solves(GENERAL, B, linalg.solve(scipys.aslinearoperator(GENERAL), b).x)


def test_m_is_a_name_an_operator_a_function_or_a_matrix(backend):
    A, inverse = ours(GENERAL, backend), np.linalg.inv(GENERAL.toarray())
    factors = scipys.splu(GENERAL.tocsc())
    operator = scipys.LinearOperator(GENERAL.shape, factors.solve)
    for M in (
        "ilu0",
        operator,
        factors.solve,
        np.float32(inverse),
        sp.csr_array(np.float32(inverse)),
    ):
        for solver in (linalg.bicgstab, linalg.gmres):
            x, info = solver(A, B, M=M, maxiter=2)
            assert info == 0
            assert_solves(GENERAL, B, x, 1e-5)
    assert linalg.solve(A, B, precond=operator).precond == "callback"


@pytest.mark.parametrize(
    ("matvec", "error", "words"),
    [
        (lambda x: 1 / 0, ZeroDivisionError, "division"),
        (lambda x: x[1:], ValueError, r"M gave shape \(29,\)"),
        (lambda x: 1j * x, TypeError, "complex"),
    ],
)
def test_a_faulty_preconditioner_raises(backend, matvec, error, words):
    with pytest.raises(error, match=words):
        linalg.cg(ours(laplacian(30), backend), B, M=matvec)


def test_a_solver_follows_a_sum_that_is_assigned_to_its_matrix():
    A = spargel.csr_array(np.eye(2))
    solver = linalg.Solver(A)
    assert np.allclose(solver.solve(np.ones(2)).x, 1)
    A[:, :] = A + spargel.csr_array([[1.0, 2], [0, 3]])
    assert np.allclose(solver.solve(np.ones(2)).x, [0.25, 0.25])


def test_a_solver_takes_new_right_hand_sides_and_new_values(backend):
    A = ours(laplacian(30), backend)
    solver = linalg.Solver(A, precond="ic0")
    result = solver.solve(B, rtol=1e-4)
    assert (result.method, result.precond, result.iterations) == ("cg", "ic0", 1)
    job, columns = solver._job, np.stack([B, B**2, 0 * B], 1)
    A.data[:] = (laplacian(30) + sp.eye_array(30)).data
    result = solver.solve(columns)
    assert result.converged
    assert solver._job is job
    assert_solves(laplacian(30) + sp.eye_array(30), columns, result.x)
    assert solver.solve(columns, result.x).iterations == 0
    assert_solves(laplacian(30) + sp.eye_array(30), 1j * B, solver.solve(1j * B).x)
    with pytest.raises(ValueError, match="is running"):
        solver.solve(1j * B, callback=lambda _: solver.solve(1j * B))


def test_x_has_as_many_columns_as_b(backend):
    for shape in ((30,), (30, 1), (30, 0)):
        assert linalg.solve(ours(GENERAL, backend), np.ones(shape)).x.shape == shape


def test_a_function_may_change_its_argument_and_have_either_sign(backend):
    def third(x):
        x /= -3
        return x

    b, iterates = B.copy(), []
    for matrix in (laplacian(30), -laplacian(30)):
        x, info = linalg.cg(ours(matrix, backend), b, "Mb", M=third, callback=iterates.append)
        assert info == 0
        assert_solves(matrix, B, x, 1e-5)
    assert not np.allclose(iterates[0], iterates[1])
    x = linalg.minres(scipys.LinearOperator((30, 30), third, dtype=float), b, shift=0.1)[0]
    np.testing.assert_allclose(x, B / (-1 / 3 - 0.1))


def test_a_callback_may_wait_for_a_solve_on_another_thread():
    with ThreadPoolExecutor(1) as pool:

        def precond(x):
            return pool.submit(linalg.solve, ours(GENERAL, "cpu"), x).result(30).x

        assert linalg.solve(scipys.aslinearoperator(GENERAL), B, precond=precond).converged


@pytest.mark.parametrize(("scale", "b"), [(1, np.float16(100 * B)), (1e200, B)])
def test_lsmr_claims_nothing_when_norms_overflow(scale, b):
    assert linalg.lsmr(scale * GENERAL, b, maxiter=1)[1] == 7


def test_a_solve_lets_go_of_its_arguments(backend):
    b, operator = np.ones(30), Doubling()
    references = [weakref.ref(b), weakref.ref(operator)]
    gc.disable()
    try:
        linalg.solve(ours(GENERAL, backend), b, precond=operator)
        del b, operator
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()
