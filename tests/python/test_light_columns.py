"""Columns of noise and real columns in small units, and the size of the solutions they lead to."""

import numpy as np
import pytest
import scipy.linalg
import spargel
from least_squares import norm
from spargel import linalg


def cancelled_designs(rng, rows, dtype):
    """Each has one or two last columns that would be zero in exact arithmetic."""
    X = rng.standard_normal((rows, 12)).astype(dtype)
    constant = np.c_[X, np.full((rows, 2), [0.1, 0.7], dtype)]
    yield constant - constant.mean(axis=0), 2
    u, v = X[:, 0], X[:, 1]
    yield np.c_[X, (u + v) - u - v], 1
    yield np.c_[X * (rng.random(X.shape) < 0.1), (u / 3 + v) * 3 - u - 3 * v], 1


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("rows", [60, 1001, 9])
def test_columns_that_cancellation_has_left_count_as_zero(backend, rows, dtype):
    rng = np.random.default_rng(8)
    for dense, noisy in cancelled_designs(rng, rows, dtype):
        assert dense[:, -noisy:].any()
        b = (3 + rng.standard_normal(rows)).astype(dtype)
        best, _, rank, _ = np.linalg.lstsq(dense[:, :-noisy].astype(float), b, rcond=1e-6)
        factors = linalg.qr(spargel.csr_array(dense, device=backend))
        assert factors.rank == rank
        assert norm(factors.solve(b) - np.r_[best, np.zeros(noisy)]) <= 1e-4 * norm(best)


@pytest.mark.parametrize(
    ("dtype", "size"), [(np.float64, 1e-17), (np.complex128, 1e-30), (np.float32, 1e-8)]
)
def test_a_faint_column_is_kept_only_if_b_bears_it_out(backend, dtype, size):
    rng = np.random.default_rng(9)
    for rows in 12, 50, 400:
        even, units = rng.standard_normal((rows, 6)).astype(dtype), np.r_[1, 1, size, 1, 1, 1]
        A = spargel.csr_array((even * units).astype(dtype), device=backend)
        factors, error = linalg.qr(A), 0.01 * rng.standard_normal(rows)
        b = (even.sum(axis=1) + error).astype(dtype)
        assert np.allclose(factors.solve(b) * units, np.linalg.lstsq(even, b)[0], rtol=1e-4)
        for unrelated in (b - even[:, 2], even @ (units == 1).astype(dtype)):
            result = factors.try_solve(unrelated)
            assert "A's column 2, which is as small as" in result.message or result.x[2] == 0
            assert abs(linalg.lstsq(A, unrelated, scale=False)[2]) < 1e-6
            assert linalg.qr(A, tolerance=1e-5).try_solve(unrelated).converged


@pytest.mark.parametrize(
    ("dtype", "size"),
    [
        (np.float64, 2.0**-40),
        (np.float64, 2.0**-60),
        (np.complex128, 2.0**-90),
        (np.float32, 2.0**-30),
    ],
)
def test_exact_values_in_tiny_units_are_not_taken_for_noise(backend, dtype, size):
    rng, units = np.random.default_rng(12), np.r_[1, 1, size, 1, 1, 1]
    for rows in 6, 15, 200:
        counts = np.arange(rows)
        for column in counts % 2, counts, 20 + counts % 5:
            even = rng.standard_normal((rows, 6)).astype(dtype)
            even[:, 0], even[:, 2] = 1, column
            if rows > 6:
                even[:, 5] = even[:, 4]
            dense, b = (even * units).astype(dtype), even.sum(axis=1) + 0.01 * rng.random(rows)
            b = np.c_[b, even[:, 1], b].astype(dtype)
            best = np.linalg.lstsq(even, b, rcond=1e-6)[0]
            for matrix, trans in (dense, "N"), (dense.T, "T"):
                if rows == 6 and trans == "T":
                    continue  # a square matrix is factorized as it stands
                factors = linalg.qr(spargel.csr_array(matrix, device=backend))
                x = factors.solve(b, trans)
                assert norm(units[:, None] * x - best) <= 1e-4 * norm(best)
                np.testing.assert_array_equal(factors.solve(b, trans), x)
                factors.refactorize(2 * matrix)
                assert norm(2 * units[:, None] * factors.solve(b, trans) - best) <= 1e-4 * norm(
                    best
                )


def test_a_column_or_row_that_the_svd_keeps_is_real_whatever_its_bits(backend):
    rng, units = np.random.default_rng(13), np.r_[2.0**-40, 1, 1, 1]
    even, b = np.c_[np.ones(30), rng.standard_normal((30, 3))], rng.standard_normal(30)
    A = spargel.csr_array(even * units, device=backend)
    assert np.allclose(linalg.lstsq(A, b) * units, np.linalg.lstsq(even, b)[0])
    assert np.allclose(linalg.lstsq(A.T, b[:4] * units), np.linalg.lstsq(even.T, b[:4])[0])


def test_damping_sees_every_column_as_it_is(backend):
    rng, size = np.random.default_rng(14), 2.0**-60
    even = np.c_[np.ones(30), rng.standard_normal((30, 2))]
    b, units = even.sum(axis=1), np.r_[size, 1, 1]
    x = linalg.lstsq(spargel.csr_array(even * units, device=backend), b, damping=size)
    assert np.allclose(x * units, np.linalg.solve(even.T @ even + np.diag([1, 0, 0]), even.T @ b))


def test_ordinary_columns_beside_huge_ones_are_not_taken_for_noise(backend):
    rng = np.random.default_rng(10)
    even = np.c_[np.ones(80), rng.random(80), rng.integers(0, 2, 80), rng.random(80)]
    b, units = rng.standard_normal(80), np.array([1, 1.7e18, 1, 0.01])
    x = linalg.lstsq(spargel.csr_array(even * units, device=backend), b)
    assert np.allclose(x * units, np.linalg.lstsq(even, b)[0], rtol=1e-10, atol=0)


def test_small_exact_coefficients_beside_a_penalty_are_not_taken_for_noise(backend):
    dense = (2 * np.eye(9) - np.eye(9, k=1) - np.eye(9, k=-1)) / 2**14
    dense[0, 0] = dense[-1, -1] = 1e20
    x = linalg.lstsq(spargel.csr_array(dense, device=backend), 1e20 * np.eye(9)[-1])
    assert np.allclose(x, np.linspace(0, 1, 9))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_basic_solution_is_moderate_or_fails(dtype):
    """The columns at the ends of a blur are light, but look like a good basis once scaled."""
    rng, verdicts = np.random.default_rng(11), set()
    for width, reach in (2, 4), (3, 7), (3, 9), (5, 9):
        kernel = np.exp(-((np.arange(-reach * width, reach * width + 1) / width) ** 2) / 2)
        dense = scipy.linalg.convolution_matrix(kernel, 200, "valid").astype(dtype)
        x = rng.standard_normal(200).astype(dtype)
        result = linalg.qr(dense, basic=True).try_solve(dense @ x)
        verdicts.add(result.converged)
        if result.converged:
            assert norm(result.x) <= 2**16 * norm(x)
        else:
            assert "turn scaling off" in result.message
            assert norm(linalg.lstsq(dense, dense @ x, basic=True, scale=False)) <= 2**16 * norm(x)
    assert verdicts == {False, True}
