"""Least squares with a few dense rows, which are split off, against the SVD."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import spargel
from least_squares import norm
from spargel import linalg

N = 560  # near the fewest columns for which splitting pays


def band(rng, values, rows=N):
    diagonals = [value * rng.uniform(0.9, 1.1, N) for value in values]
    return sp.dia_array((diagonals, range(len(values))), shape=(rows, N)).toarray()


def sound(rng):
    return np.r_[band(rng, [4, -1, 1]), band(rng, [1, 1], N // 4)]


def dummies(rng):
    """An intercept and every level of two factors, of which one is nested in the other."""
    levels = np.arange(N + 100) % (N - 6)
    return np.c_[np.ones(N + 100), np.eye(N - 6)[levels], np.eye(5)[levels % 5]]


def hidden_null_vectors(rng):
    """Two chains, none of whose pivots is small."""
    half = band(rng, [1, -2])[: N // 2, : N // 2]
    return scipy.linalg.block_diag(half, half)


def nearly_singular(rng):
    """Only the dense rows make it well conditioned."""
    steps = np.diff(np.eye(N), axis=0)
    steps = np.r_[steps, steps[::2] + np.roll(steps, 7, axis=0)[::2]]
    return steps + 10 ** rng.uniform(-13, -7) * np.eye(*steps.shape)


def empty_columns(rng):
    return sound(rng) * (rng.random(N) < 0.9)


FAMILIES = [sound, dummies, hidden_null_vectors, nearly_singular, empty_columns]


def with_dense_rows(family, count, rng, dtype=np.float64):
    dense = rng.uniform(0.2, 1, (count, N)) * rng.choice([-1, 1, 1], (count, N))
    dense[2:3] = dense[:1]  # a third row adds nothing to the rank
    A = np.r_[family(rng), dense * 10 ** rng.uniform(-1, 1, (count, 1))]
    if np.dtype(dtype).kind == "c":
        A = A * np.exp(2j * np.pi * rng.random(N)) * np.exp(2j * np.pi * rng.random((len(A), 1)))
    return A[rng.permutation(len(A))].astype(dtype)


def pseudo_inverse(A):
    wide = A.astype(np.result_type(A, float))
    return scipy.linalg.pinv(wide, rtol=10 * np.finfo(A.dtype).eps, return_rank=True)


def assert_near(x, expected, allowed=1e-9):
    assert norm(x - expected) <= allowed * norm(expected)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128, np.float32])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_rank_and_the_shortest_solutions_are_those_of_the_svd(device, family, dtype):
    rng = np.random.default_rng(FAMILIES.index(family))
    dense = with_dense_rows(
        family, {np.float64: 4, np.complex128: 2, np.float32: 2}[dtype], rng, dtype
    )
    inverse, rank = pseudo_inverse(dense)
    factors = linalg.qr(spargel.csr_array(dense, device=device["backend"]))
    assert factors.info.dense_rows > 0
    assert factors.info.r_entries < 20 * N
    assert factors.rank == rank
    b, c = (rng.standard_normal((length, 2)).astype(dtype) for length in dense.shape)
    allowed = 1e-4 if dtype == np.float32 else 1e-9
    assert_near(factors.solve(b), inverse @ b, allowed)
    assert_near(factors.solve(c, "H"), inverse.conj().T @ c, allowed)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_option_and_a_wide_matrix_with_dense_columns(family):
    rng = np.random.default_rng(10 + FAMILIES.index(family))
    dense = with_dense_rows(family, 3, rng)
    inverse, rank = pseudo_inverse(dense)
    b, c = (rng.standard_normal(length) for length in dense.shape)
    wide = linalg.qr(dense.T)
    assert (wide.info.dense_rows, wide.rank) == (3, rank)
    assert_near(wide.solve(c), inverse.T @ c)
    for options in (
        {"keep_q": False},
        {"mixed_precision": True},
        {"scale": False},
        {"tolerance": 1e-13},
        {"ordering": "metis"},
        {"ordering": "natural"},
    ):
        assert_near(linalg.lstsq(dense, b, **options), inverse @ b)
    basic = linalg.lstsq(dense, b, basic=True)
    assert np.count_nonzero(basic) <= rank
    assert_near(dense @ basic, dense @ inverse @ b)


@pytest.mark.parametrize("weight", [1e-6, 1e4, 1e8])
def test_a_dense_constraint_holds_at_any_weight(backend, weight):
    """The row only picks one of the minimizers, so its weight changes nothing."""
    rng = np.random.default_rng(20)
    design = np.c_[np.ones(2 * N), np.tile(np.eye(N), (2, 1))]
    A = spargel.csr_array(np.r_[design, weight * (np.arange(N + 1) > 0)[None]], device=backend)
    b = rng.standard_normal(2 * N)
    means = b.reshape(2, N).mean(axis=0)
    factors = linalg.qr(A)
    assert (factors.info.dense_rows, factors.rank) == (1, N + 1)
    assert_near(factors.solve(np.r_[b, 0]), np.r_[means.mean(), means - means.mean()], 1e-7)


@pytest.mark.parametrize("family", [sound, dummies])
def test_q_r_and_the_permutation_are_those_of_the_whole_matrix(backend, family):
    rng = np.random.default_rng(21)
    dense = with_dense_rows(family, 2, rng)
    A, b = spargel.csr_array(dense, device=backend), rng.standard_normal(len(dense))
    factors = linalg.qr(A, basic=True)
    for scale in 1, 3:
        x, R, perm = factors.solve(b), factors.R.toarray(), factors.perm
        assert factors.info.dense_rows == 2
        assert R.shape == (factors.rank, N)
        assert not np.tril(R, -1).any()
        some = rng.standard_normal((N, 3))
        product = factors.apply_q(np.r_[R @ some, np.zeros((len(dense) - len(R), 3))])
        assert_near(product, scale * dense[:, perm] @ some, 1e-4)
        assert not x[perm[factors.rank :]].any()
        np.testing.assert_array_equal(factors.solve(b), x)
        factors.refactorize(3 * dense)


@pytest.mark.parametrize(("dtype", "order"), [(np.float32, 2), (np.float64, 4), (np.float64, 5)])
@pytest.mark.parametrize("spare", [2, 20])
def test_ill_conditioned_sparse_rows_cost_no_accuracy_where_a_residual_is_left(
    backend, dtype, order, spare
):
    rng = np.random.default_rng(23)
    for _ in range(2):
        long = rng.standard_normal((order + spare, N))
        long[-1] = 2 * long[0]
        dense = np.r_[np.diff(np.eye(N), order, axis=0), long].astype(dtype)
        b = rng.standard_normal(len(dense)).astype(dtype)
        Q, R = np.linalg.qr(dense.astype(float))
        x = linalg.lstsq(spargel.csr_array(dense, device=backend), b)
        assert_near(x, np.linalg.solve(R, Q.T @ b), 1e-6 + 1e-16 * np.linalg.cond(R))


def test_memory_grows_with_the_entries_and_r_is_refused_if_it_does_not_fit(backend):
    rng, n = np.random.default_rng(22), 20_000
    steps = sp.diags_array([1.0, -1], offsets=[0, 1], shape=(n - 1, n))
    S = sp.vstack([steps, steps, rng.uniform(1, 2, (3, n)) / n]).tocsr()
    x = rng.standard_normal(n)
    factors = linalg.qr(spargel.csr_array(S, device=backend), memory_limit=50_000_000)
    assert_near(factors.solve(S @ x), x)
    with pytest.raises(MemoryError):
        _ = factors.R
    assert_near(factors.solve(S @ x), x)
