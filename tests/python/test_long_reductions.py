"""Reductions of lines that are long enough for vector loops, and for several threads."""

from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp
from kinds import ours

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])
LENGTHS = [0, 1, 31, 63, 64, 65, 95, 96, 97, 1023, 1024, 1025, 2049, 3000]


def rows_of(lengths, dtype, width=3000):
    """Small whole numbers, so that sums are exact and many values are equal or zero."""
    rng = np.random.default_rng(1)
    columns = np.concatenate([np.sort(rng.choice(width, n, replace=False)) for n in lengths])
    values = rng.integers(-200, 200, len(columns)).astype(dtype)
    return sp.csr_array((values, columns, np.cumsum([0, *lengths])), (len(lengths), width))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_long_lines_agree_with_numpy(backend, dtype, axis):
    S = rows_of(LENGTHS * 3, dtype)
    A, D = ours(S, backend), S.toarray()
    np.testing.assert_array_equal(A.sum(axis), D.sum(axis))
    np.testing.assert_array_equal(A.count_nonzero(axis), np.count_nonzero(D, axis))
    for name in ("min", "max", "argmin", "argmax"):
        found = getattr(A, name)(axis)
        found = found.toarray() if hasattr(found, "toarray") else found
        np.testing.assert_array_equal(found, getattr(D, name)(axis))


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf, 1000, -1000])
def test_an_extreme_is_found_at_every_place_of_a_line(backend, dtype, special):
    D = np.random.default_rng(2).uniform(1, 2, (77, 77)).astype(dtype)
    np.fill_diagonal(D, special)
    A = ours(sp.csr_array(D), backend)
    for name in ("min", "max", "nanmin", "nanmax"):
        np.testing.assert_array_equal(getattr(A, name)(1).toarray(), getattr(np, name)(D, 1))
    np.testing.assert_array_equal(A.argmax(1), D.argmax(1))


def test_one_stored_zero_among_many_short_rows_is_not_counted(backend, dtype):
    S = rows_of([3, 0, 7] * 400, dtype, width=20)
    S.data[:] = 1
    S.data[[0, 2000, -1]] = 0, -0.0, np.nan
    np.testing.assert_array_equal(
        ours(S, backend).count_nonzero(1), np.count_nonzero(S.toarray(), 1)
    )


def test_a_column_whose_entries_are_neighbours_is_summed(backend, dtype):
    D = np.zeros((500, 3), dtype)
    D[:, 1] = np.arange(1, 501)
    np.testing.assert_array_equal(ours(sp.csr_array(D), backend).sum(0), D.sum(0))


@pytest.mark.parametrize("k", [0, 1, 64, 1500])
@pytest.mark.parametrize("axis", [None, 1])
def test_topk_of_long_lines_is_that_of_a_stable_sort(backend, dtype, axis, k):
    S = rows_of(LENGTHS * 3, dtype)
    expected, bounds = S.copy(), S.indptr if axis else [0, S.nnz]
    for first, end in pairwise(bounds):
        expected.data[first + np.argsort(-S.data[first:end], kind="stable")[k:]] = 0
    np.testing.assert_array_equal(ours(S, backend).topk(k, axis).toarray(), expected.toarray())
