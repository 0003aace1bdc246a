"""The solvers, against SciPy's and against the true residual."""

import inspect
import os
import runpy
import signal
import threading
import time

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
import spargel
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from kinds import FLOATING, FORMATS, LIBRARIES, laplacian, library, on_host, ours, seeds, values
from spargel.linalg import bicgstab, cg, solve


def residual(matrix, b, x):
    return np.linalg.norm(b - matrix.astype(complex) @ on_host(x)) / np.linalg.norm(b)


@pytest.mark.parametrize(
    "name", ["cg", "bicgstab", "gmres", "minres", "lsmr", "spsolve_triangular"]
)
def test_the_signatures_are_scipys(name):
    def outline(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert outline(getattr(spargel.linalg, name)) == outline(getattr(scipy.sparse.linalg, name))


@pytest.mark.parametrize("solver", [cg, bicgstab])
@settings(max_examples=10)
@given(
    st.sampled_from(FORMATS), *[st.sampled_from([*FLOATING, np.int32])] * 2, st.booleans(), seeds
)
def test_solvers_reach_the_tolerance_in_every_type(backend, solver, format, of_A, of_b, flip, rng):
    part = values(rng, (12, 12), of_A) * (rng.random((12, 12)) < 0.3)
    dense = part + part.conj().T * (solver is cg)
    dense = (dense + np.diag(abs(dense).sum(1) + abs(dense).sum(0) + 1)).astype(of_A)
    matrix, b = sp.csr_array(dense).asformat(format), values(rng, 12, of_b) + 1
    A = ours(matrix.T, backend).T if flip else ours(matrix, backend)
    x, info = solver(A, b[:, None] if flip else b)
    assert (info, x.shape) == (0, (12,))
    assert x.dtype == np.result_type(of_A, of_b, np.float32)
    assert residual(matrix, b, x) <= 1e-5


@pytest.mark.parametrize("name", LIBRARIES)
def test_x_is_of_bs_kind_and_the_inputs_are_intact(backend, name):
    matrix, array = laplacian(20), library(name)
    b, guess, iterates = array(np.ones(40))[::2], array(np.ones(20)), []
    for A, x0 in (
        (ours(matrix, backend), guess),
        (ours(matrix, backend), np.ones(20)),
        (ours(matrix, backend), "Mb"),
        (matrix, None),
    ):
        x, info = cg(A, b, x0, rtol=1e-10, callback=iterates.append)
        assert (info, type(x), x.device, type(iterates[0])) == (0, type(b), b.device, type(b))
        assert residual(matrix, np.ones(20), x) <= 1e-10
    assert (on_host(b) == 1).all()
    assert (on_host(guess) == 1).all()


@pytest.mark.usefixtures("double_precision")
@pytest.mark.parametrize("jacobi", [False, True])
@pytest.mark.parametrize("name", ["cg", "bicgstab"])
def test_the_callback_sees_scipys_iterates(backend, name, jacobi):
    matrix = (laplacian(40) + sp.diags_array(np.arange(40.0))).tocsr()
    b, M = np.cos(np.arange(40)), sp.diags_array(1 / matrix.diagonal()) if jacobi else None

    def run(module, A):
        seen = []
        x, info = getattr(module, name)(
            A, b, b / 2, rtol=0, maxiter=5, M=M, callback=lambda x: seen.append(x.copy())
        )
        return [*seen, x], info

    found, expected = run(spargel.linalg, ours(matrix, backend)), run(scipy.sparse.linalg, matrix)
    assert found[1] == expected[1] == 5
    np.testing.assert_allclose(found[0], expected[0], atol=1e-11)


def test_cg_takes_a_negative_definite_matrix_but_not_an_indefinite_one(backend):
    x, info = cg(ours(-laplacian(20), backend), np.ones(20, np.uint8))
    assert info == 0
    assert residual(-laplacian(20), np.ones(20), x) <= 1e-5
    assert cg(spargel.csr_array([[1.0, 0], [0, -2]], device=backend), [1, 0.5])[1] < 0


def test_solve_reports_how_it_went(backend):
    matrix, b = laplacian(100), np.cos(np.arange(100))
    result = solve(ours(matrix, backend), b)
    assert (result.status, result.converged, result.message) == ("ok", True, "")
    assert (result.method, result.precond) == ("cg", "jacobi")
    assert result.relative_residual == pytest.approx(residual(matrix, b, result.x), abs=1e-13)
    assert result.relative_residual <= 1e-8
    assert len(result.history) == result.iterations + 1
    assert result.history[0] == pytest.approx(np.linalg.norm(b))

    short = solve(ours(matrix, backend), b, maxiter=37)
    assert (short.status, short.converged, short.iterations) == ("iteration_limit", False, 37)
    assert "iteration limit" in short.message
    assert result.history[37] == pytest.approx(short.residual, rel=1e-3)


@pytest.mark.parametrize("format", ["csr", "coo"])
@pytest.mark.parametrize("method", ["auto", "cg", "gmres", "lsmr"])
def test_huge_repeated_entries_that_cancel_are_solved_as_their_sum(backend, format, method):
    data, columns = np.array([1e16, -1e16, 2, 1, 1, 3]), [0, 0, 0, 1, 0, 1]
    if format == "csr":
        A = spargel.csr_array((data, columns, [0, 4, 6]), shape=(2, 2), device=backend)
    else:
        A = spargel.coo_array((data, ([0, 0, 0, 0, 1, 1], columns)), device=backend)
    np.testing.assert_allclose(solve(A, [1.0, 2], method=method).x, [0.2, 0.6], rtol=1e-7)
    solver = spargel.linalg.Solver(A, method=method)
    A.data[:] = 2 * A.data
    np.testing.assert_allclose(solver.solve([1.0, 2]).x, [0.1, 0.3], rtol=1e-7)
    largest = spargel.linalg.eigsh(A, 1)[0]
    np.testing.assert_allclose(largest, [5 + np.sqrt(5)], rtol=1e-5)


def test_a_guess_that_dwarfs_b_is_named_as_the_cause(backend):
    with pytest.raises(ValueError, match="initial guess"):
        solve(ours(laplacian(2), backend), np.array([1e-300, 2e-300]), x0=np.full(2, 1e10))


def test_mixed_precision(backend):
    matrix, b = laplacian(30), np.cos(np.arange(30))
    result = solve(ours(matrix, backend), b, rtol=1e-12, mixed_precision=True)
    assert (result.iteration_dtype, result.x.dtype) == (np.float32, np.float64)
    assert residual(matrix, b, result.x) <= 1.01e-12


def test_an_exception_in_the_callback_ends_the_solve(backend):
    A = ours(laplacian(50), backend)
    with pytest.raises(ZeroDivisionError):
        cg(A, np.ones(50), callback=lambda x: (A.to("cpu") @ x, 1 / 0))
    assert cg(A, np.ones(50))[1] == 0


@pytest.fixture
def ctrl_c():
    """A shell starts background jobs with SIGINT ignored, and Python then leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c")
def test_other_threads_run_during_a_solve_and_ctrl_c_stops_it(device):
    n = 20_000 if device["emulated"] else 2_000_000  # so that the solve would take seconds
    A, small = (
        spargel.mmread(f"gallery:poisson1d:{size}", device=device["backend"]) for size in (n, 3)
    )
    products = []

    def interrupt():
        time.sleep(0.2)
        products.append(small.astype("f") @ np.ones(3, "f"))
        os.kill(os.getpid(), signal.SIGINT)

    thread = threading.Thread(target=interrupt)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        cg(A, np.ones(n), rtol=0, maxiter=30_000)
    thread.join()
    assert products[0].tolist() == [1, 0, 1]


def test_a_scipy_script_needs_only_its_imports_and_a_device(capsys, tmp_path):
    example = ROOT / "examples/poisson.py"
    runpy.run_path(str(example))
    lines = [line.split("  # ")[-1] for line in example.read_text().splitlines()]
    (tmp_path / "original.py").write_text("\n".join(lines).replace(', device="auto"', ""))
    assert "spargel" not in (tmp_path / "original.py").read_text()
    runpy.run_path("original.py")
    first, second = capsys.readouterr().out.splitlines()
    assert first == second
    assert first.startswith("info 0")
