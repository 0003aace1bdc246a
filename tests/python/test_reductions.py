"""Reductions, diagonals, top k and softmax, against SciPy's and NumPy's."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.special
import spargel
from hypothesis import given
from hypothesis import strategies as st
from kinds import FLOATING, LIBRARIES, assert_close, library, matrices, on_host, ours

axes = st.sampled_from([None, 0, 1, -1, (0, 1)])
REAL = [np.float32, np.float64, np.int32]


def either_way(matrix, backend, transposed):
    """Our matrix and SciPy's without repeats. A transpose shares its storage."""
    A, canonical = ours(matrix, backend), matrix.copy()
    canonical.sum_duplicates()
    return (A.T, canonical.T) if transposed else (A, canonical)


def dense(result):
    return result.toarray() if hasattr(result, "toarray") else result


def has_elements(matrix, axis):
    return all(matrix.shape[each] for each in np.atleast_1d((0, 1) if axis is None else axis))


@given(matrices(), st.booleans(), axes)
def test_sums_means_and_counts(backend, matrix, transposed, axis):
    A, S = either_way(matrix, backend, transposed)
    D = S.toarray()
    assert_close(A.sum(axis), D.sum(axis))
    assert_close(A.count_nonzero(axis), np.count_nonzero(D, axis))
    if has_elements(D, axis):
        assert_close(A.mean(axis), D.mean(axis))


@given(matrices(), st.booleans(), axes, st.booleans())
def test_extremes_are_those_of_scipy(backend, matrix, transposed, axis, explicit):
    A, S = either_way(matrix, backend, transposed)
    for name in ("min", "max", "nanmin", "nanmax"):
        if not has_elements(S, axis):
            with pytest.raises(ValueError, match="zero-size"):
                getattr(A, name)(axis)
            continue
        found, expected = (getattr(M, name)(axis, explicit=explicit) for M in (A, S))
        assert_close(dense(found), dense(expected))
        assert getattr(found, "nnz", None) == getattr(expected, "nnz", None)


@given(matrices(), st.booleans(), st.sampled_from([None, 0, 1]))
def test_places_of_extremes_are_those_of_numpy(backend, matrix, transposed, axis):
    A, S = either_way(matrix, backend, transposed)
    if has_elements(S, axis):
        assert_close(A.argmax(axis), S.toarray().argmax(axis))
        assert_close(A.argmin(axis), S.toarray().argmin(axis))
    if has_elements(S, axis) and axis is not None:
        assert_close(A.argmin(axis, explicit=True), S.argmin(axis, explicit=True))


def test_nans_win_unless_they_are_skipped(backend):
    D = np.array([[1, np.nan, 0], [np.nan, np.nan, np.nan], [-1, -2, np.nan]])
    A = spargel.csr_array(D, device=backend)
    np.testing.assert_array_equal(A.max(1).toarray(), [np.nan] * 3)
    np.testing.assert_array_equal(A.nanmax(1).toarray(), [1, np.nan, -1])
    np.testing.assert_array_equal(A.nanmin(1, explicit=True).toarray(), [1, np.nan, -2])
    np.testing.assert_array_equal(A.argmin(1), D.argmin(1))
    assert (A.nanmin(), A.argmax(), A.count_nonzero()) == (-2, 1, 8)


def test_repeated_whole_numbers_are_summed_in_their_own_type_first(backend):
    where = ([0, 0, 0], [1, 1, 0])
    small = spargel.coo_array((np.int8([100, 100, 3]), where), device=backend)
    assert (small.max(), small.min(), small.argmax(), small.sum()) == (3, -56, 0, -53)
    assert small.topk(1).toarray().tolist() == [[3, 0]]
    flags = spargel.coo_array(([True, True, True], where), device=backend)
    assert (flags.sum(), flags.mean(), flags.count_nonzero()) == (2, 1, 2)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u8", "f4", "c16"])
def test_a_sum_or_a_mean_in_another_type_is_numpys(backend, dtype):
    D = np.array([[200, -4, 0], [-7, 2, 0]])
    A = spargel.csr_array(D, device=backend)
    assert_close(A.sum(1, dtype), D.sum(1, dtype))
    assert_close(A.mean(0, dtype), D.mean(0, dtype))


@given(matrices(), st.booleans(), st.integers(-9, 9))
def test_diagonals_and_traces(backend, matrix, transposed, k):
    A, S = either_way(matrix, backend, transposed)
    for offset in (k, k, 0):  # the second call finds the first one's plan
        assert_close(A.diagonal(offset), S.toarray().diagonal(offset))
    assert_close(A.trace(k), S.toarray().trace(k))
    assert A.diagonal(10**30).shape == (0,)


def test_a_diagonal_follows_changes_of_values_and_pattern(backend):
    A = spargel.csr_array([[1.0, 2], [3, 0]], device=backend)
    assert A.diagonal().tolist() == [1, 0]
    A.data[0] = 5
    assert A.diagonal().tolist() == [5, 0]
    A[1, 1] = 7
    assert A.diagonal().tolist() == [5, 7]


@given(matrices(REAL, ["csr", "csc", "coo"]), st.booleans(), st.integers(0, 3), st.booleans())
def test_topk_keeps_the_first_of_the_largest(backend, matrix, transposed, k, largest):
    A, S = either_way(matrix, backend, transposed)
    entries = S.tocsr().tocoo()
    order = np.argsort(-entries.data if largest else entries.data, kind="stable")
    for axis, lines in ((1, entries.row), (0, entries.col), (None, 0 * entries.row)):
        kept = np.array([i for line in set(lines) for i in order[lines[order] == line][:k]], int)
        expected = np.zeros(S.shape, S.dtype)
        expected[entries.row[kept], entries.col[kept]] = entries.data[kept]
        found = A.topk(k, axis, largest=largest)
        assert (found.format, found.nnz) == (A.format, len(kept))
        assert_close(found.toarray(), expected)


def test_topk_of_complex_values_compares_their_sizes(backend):
    A = spargel.csr_matrix([[1, -3j, 2]], device=backend)
    assert isinstance(A.topk(1, absolute=True), spargel.csr_matrix)
    assert A.topk(2, absolute=True).toarray().tolist() == [[0, -3j, 2]]
    with pytest.raises(TypeError, match="absolute"):
        A.topk(1)
    with pytest.raises(ValueError, match="k is -1"):
        A.topk(-1)


@pytest.mark.filterwarnings("ignore:invalid value")
@given(matrices(REAL), st.booleans(), st.sampled_from([None, 0, 1]))
def test_softmax_is_that_of_a_dense_matrix_with_a_mask(backend, matrix, transposed, axis):
    A, S = either_way(matrix, backend, transposed)
    pattern = S.copy()
    pattern.data[...] = 1
    stored = pattern.toarray() > 0
    if stored.size:
        expected = scipy.special.softmax(np.where(stored, S.toarray(), -np.inf), axis)
        assert_close(A.softmax(axis).toarray(), np.where(stored, expected, 0))
        assert_close(A.toarray(), S.toarray())


@pytest.mark.parametrize("name", LIBRARIES)
@pytest.mark.parametrize("dtype", [FLOATING[1], np.int32])
def test_like_and_out_choose_where_a_result_lives(backend, name, dtype):
    make, D = library(name), np.array([[1, 0, -4], [0, 0, 0], [2, 7, 0]], dtype)
    A, like = spargel.csr_array(D, device=backend), make(np.zeros(1))
    calls = [(method, axis) for method in ("sum", "mean", "max", "argmin") for axis in (None, 0, 1)]
    for method, argument in [*calls, ("diagonal", 0), ("diagonal", 5)]:
        found = getattr(A, method)(argument, like=like)
        assert (type(found), str(found.device)) == (type(like), str(like.device))
        assert_close(on_host(found), getattr(D, method)(argument))
    assert on_host(A.count_nonzero(1, like=like)).tolist() == [2, 0, 2]
    assert on_host(A.argmax(1, explicit=True, like=like)).tolist() == [0, 0, 1]
    out = make(np.zeros(3))
    assert A.sum(1, out=out) is out
    assert on_host(out).tolist() == [-3, 0, 9]


def test_a_whole_hypersparse_matrix_costs_only_its_entries():
    side = 2**40
    A = spargel.coo_array(([2.0, -3.0], ([side - 1, 4], [side - 1, 5])), (side, side), device="cpu")
    assert (A.sum(), A.min(), A.count_nonzero(), A.argmax()) == (-1, -3, 2, side * side - 1)
    assert A.topk(1, None).data.tolist() == [2]


def test_bad_axes_and_outputs_are_named():
    A = spargel.csr_array(sp.eye_array(3), device="cpu")
    for axis, error, words in [
        (2, ValueError, "out of range"),
        (1.5, TypeError, "must be an integer"),
        ((), ValueError, "at least one"),
        ((0, -2), ValueError, "twice"),
    ]:
        for method in (A.sum, A.max, A.argmin, A.count_nonzero, A.softmax):
            with pytest.raises(error, match=words):
                method(axis)
    with pytest.raises(ValueError, match="out has shape"):
        A.mean(1, out=np.zeros(2))
    with pytest.raises(ValueError, match="'out'"):
        A.max(out=np.zeros(()))
    with pytest.raises(ValueError, match="without entries"):
        spargel.csr_array((2, 2)).argmax(explicit=True)
