"""Seeded, ill-conditioned regression problems, with their minimizers in exact arithmetic."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

norm = np.linalg.norm


def _observed(rng, signal):
    return signal / signal.std() + 10 ** rng.uniform(-2, 0) * rng.standard_normal(len(signal))


def polynomial(rng, rows, dtype):
    t = np.linspace(rng.choice([-1, 0, 1]), 2, rows) * 10 ** rng.uniform(-1, 1)
    terms = rng.integers(3, 13 if dtype == np.float64 else 7)
    return np.vander(t, terms), _observed(rng, np.sin(rng.uniform(2, 9) * t / t[-1]))


def years(rng, rows, dtype):
    t = np.arange(rows) % rng.integers(8, 60)
    terms = rng.integers(2, 5 if dtype == np.float64 else 4)
    signal = np.polyval(rng.standard_normal(terms), (t - t.mean()) / t.std())
    return np.vander(2000.0 + t, terms), _observed(rng, signal)


def timestamps(rng, rows, dtype):
    t = rng.random(rows)
    span = 10 ** rng.uniform(-3 if dtype == np.float64 else 3.5, 7)
    others = rng.standard_normal((rows, rng.integers(0, 4)))
    return np.c_[np.ones(rows), 1.7e9 + span * t, others], _observed(rng, t) + others.sum(axis=1)


def collinear(rng, rows, dtype):
    """One singular value lies behind a gap, and the columns may be in any units."""
    cols = rng.integers(2, 12)
    left, right = (np.linalg.qr(rng.standard_normal((n, cols)))[0] for n in (rows, cols))
    least = 10 ** rng.uniform(*((-13.5, -6) if dtype == np.float64 else (-6, -3)))
    units = 2.0 ** rng.integers(0, rng.choice([1, 30]), cols)
    A = left * np.r_[rng.uniform(0.3, 1, cols - 1), least] @ right * units
    return A, left @ rng.standard_normal(cols) + 10 ** rng.uniform(-2, 0) * rng.standard_normal(
        rows
    )


def weighted(rng, rows, dtype):
    A, b = rng.standard_normal((rows, rng.integers(2, 12))), rng.standard_normal(rows)
    heavy = rng.random(rows) if rng.random() < 0.5 else np.arange(rows) < rng.integers(1, 4)
    weights = 10 ** (rng.uniform(1, 14 if dtype == np.float64 else 7) * heavy)
    return A * weights[:, None], b * weights


def tied(rng, rows, dtype):
    """A heavy row asks for two unknowns to be equal, or to differ by 1."""
    A, b = rng.standard_normal((rows, rng.integers(3, 12))), rng.standard_normal(rows)
    b = A @ rng.standard_normal(A.shape[1]) + 10 ** rng.uniform(-3, 0) * b
    weight = 10.0 ** rng.integers(3, 22 if dtype == np.float64 else 14)
    A[0], b[0] = 0, weight * (rng.random() < 0.25)
    A[0, rng.choice(A.shape[1], 2, replace=False)] = weight, -weight
    return A, b


FAMILIES = [polynomial, years, timestamps, collinear, weighted, tied]


def _exact(array):
    return np.frompyfunc(Fraction, 1, 1)(array.astype(float))


def _minimizer(A, b):
    """Solves the normal equations in fractions."""
    M = A.T @ np.c_[A, b]
    for j in range(len(M)):
        M[j] /= M[j, j]
        for i in set(range(len(M))) - {j}:
            M[i] -= M[i, j] * M[j]
    return M[:, -1]


class Regression(NamedTuple):
    A: np.ndarray
    b: np.ndarray
    by_rows: bool  # its rows are weighted, so the residual's norm says little of the light ones

    def is_solved_by(self, x):
        A, b = _exact(self.A), _exact(self.b)
        best = _minimizer(A, b)
        if self.by_rows:
            return norm(x - best.astype(float)) <= 5e-3 * norm(best.astype(float))
        found, least = (norm((b - A @ v).astype(float)) for v in (_exact(x), best))
        return found <= 1.001 * least


def regression(family, dtype, seed):
    rng = np.random.default_rng(seed)
    A, b = family(rng, rng.choice([20, 40, 100]), dtype)
    return Regression(A.astype(dtype), b.astype(dtype), family in (weighted, tied))
