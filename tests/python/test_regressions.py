"""LSMR on ill-conditioned regressions: it gives the least residual, or says that it has not."""

import numpy as np
import pytest
import spargel
from regressions import FAMILIES, norm, regression
from scipy.sparse.linalg import aslinearoperator
from spargel import linalg


def outcomes(A, b):
    """Yields x, and whether it is claimed to be the solution, for each way to call LSMR."""
    result = linalg.solve(A, b, maxiter=200)
    yield result.x, result.converged
    for options in {}, {"conlim": 0, "maxiter": 200}:
        x, reason = linalg.lsmr(A, b, **options)[:2]
        yield x, reason <= 2


def times_the_least(dense, b, x):
    dense = dense.astype(np.promote_types(dense.dtype, float))
    even = dense / norm(dense, axis=0)
    return norm(b - dense @ x) / norm(b - even @ np.linalg.lstsq(even, b, rcond=1e-15)[0])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("family", FAMILIES)
def test_seeded_fits_are_right_or_say_that_they_failed(device, family, dtype):
    for seed in [2] if device["emulated"] else range(12):
        given = regression(family, dtype, seed)
        for x, solved in outcomes(spargel.csr_array(given.A, device=device["backend"]), given.b):
            assert not solved or given.is_solved_by(x), seed


def behind_a_gap(rng, least, dtype):
    """A fiftieth of the residual's square lies along the smallest singular value."""
    left, right = (np.linalg.qr(rng.standard_normal((n, n)))[0] for n in (40, 6))
    phase = 0.6 + 0.8j if np.dtype(dtype).kind == "c" else 1
    dense = left[:, :6] * np.r_[np.ones(5), least] @ right * phase
    return dense.astype(dtype), (left[:, :7] @ np.r_[np.ones(5), 0.15, 1]).astype(dtype)


GAPS = [(np.float64, 2e-13), (np.complex128, 2e-13), (np.float32, 2e-6), (np.complex64, 2e-6)]


@pytest.mark.parametrize(("dtype", "least"), GAPS)
def test_a_singular_value_near_the_precision_is_found(backend, dtype, least):
    dense, b = behind_a_gap(np.random.default_rng(0), least, dtype)
    systems = [spargel.csr_array(dense, device=backend)]
    for A in systems + [aslinearoperator(dense)] * (backend == "cpu"):
        result = linalg.solve(A, b, maxiter=200)
        assert result.converged or backend != "cpu", result.message
        assert not result.converged or times_the_least(dense, b, result.x) < 1.001


@pytest.mark.parametrize("scale", [1e-250, 1, 1e250])
@pytest.mark.parametrize("mixed_precision", [False, True])
def test_that_direction_is_found_at_any_scale(scale, mixed_precision):
    dense, b = behind_a_gap(np.random.default_rng(1), 1e-13, np.float64)
    A = spargel.csr_array(dense * scale, device="cpu")
    result = linalg.solve(A, b * scale, mixed_precision=mixed_precision)
    assert result.converged, result.message
    assert times_the_least(dense, b, result.x) < 1.001
    assert result.residual / scale == pytest.approx(norm(b - dense @ result.x), rel=1e-3)


def test_a_limit_on_the_condition_keeps_x_short_and_is_reported(backend):
    dense, b = behind_a_gap(np.random.default_rng(2), 2e-13, np.float64)
    x, reason = linalg.lsmr(spargel.csr_array(dense, device=backend), b, maxiter=200)[:2]
    assert reason == 3 or (reason > 3 and backend != "cpu")
    assert reason > 3 or np.allclose(x, np.linalg.lstsq(dense, b, rcond=1e-10)[0], atol=1e-4)


def test_timestamps_and_years_in_single_precision(backend):
    rng, solved = np.random.default_rng(3), []
    t = np.linspace(0, 1, 400)
    designs = [(np.c_[t**0, 1.7e9 + span * t], t) for span in (1.5e3, 4e3, 1e4)]
    designs += [(np.vander(2000 + np.round(span * t), 3), (2 * t - 1) ** 2) for span in (10, 20)]
    for design, signal in designs:
        dense, b = design.astype("f"), (signal + 20 + rng.standard_normal(400)).astype("f")
        for x, claimed in outcomes(spargel.csr_array(dense, device=backend), b):
            assert not claimed or times_the_least(dense, b, x) < 1.001
            solved.append(claimed)
    assert any(solved)


@pytest.mark.parametrize("weight", [1e10, 1e12, 1e14])
def test_a_heavy_tie_gives_the_constrained_fit_or_a_failure(device, weight):
    rng = np.random.default_rng(4)
    for _ in range(1 if device["emulated"] else 12):
        light = rng.standard_normal((20, 5))
        b = light @ rng.standard_normal(5) + 30 * rng.standard_normal(20)
        merged = np.linalg.lstsq(np.c_[light[:, 0] + light[:, 1], light[:, 2:]], b)[0]
        A = spargel.csr_array(np.r_[light, [[weight, -weight, 0, 0, 0]]], device=device["backend"])
        for x, solved in outcomes(A, np.r_[b, 0]):
            assert not solved or norm(x - np.r_[merged[0], merged]) < 2e-3 * norm(merged)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_columns_that_are_dependent_but_for_rounding_keep_the_shortest_minimizer(backend, dtype):
    rng = np.random.default_rng(5)
    celsius = rng.uniform(-10, 35, 60).astype(dtype)
    left, right = (rng.standard_normal(shape).astype(dtype) for shape in [(60, 8), (8, 12)])
    heavy = left[:, :2] @ right[:2, :3] * dtype([1e3, 1, 1])
    for dense in np.c_[celsius**0, celsius, 1.8 * celsius + 32], left @ right, heavy:
        b = rng.standard_normal(60).astype(dtype)
        result = linalg.solve(spargel.csr_array(dense, device=backend), b, maxiter=200)
        shortest = np.linalg.lstsq(dense, b, rcond=1e-6)[0]
        assert result.converged or result.iteration_dtype != dtype, result.message
        assert not result.converged or norm(result.x - shortest) < 1e-3 * norm(shortest)
