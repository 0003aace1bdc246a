"""The public orderings, against SciPy and a dense Cholesky factorization."""

import numpy as np
import pytest
import scipy.sparse as sp
from kinds import FORMATS, ours
from scipy.sparse import csgraph
from spargel import linalg

NAMES = ["auto", "amd", "colamd", "dissection", "metis", "rcm", "natural"]


def shuffled_grid(*sides):
    paths = [sp.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(n, n)) for n in sides]
    grid = paths[0]
    for path in paths[1:]:
        grid = sp.kronsum(grid, path)
    labels = np.random.default_rng(1).permutation(grid.shape[0])
    return sp.csr_array(grid)[labels][:, labels]


def bandwidth(A, order):
    entries = sp.coo_array(sp.csr_array(A)[order][:, order])
    return abs(entries.row - entries.col).max(initial=0)


def factor_lengths(pattern, order):
    """Nothing cancels in the factor of an M-matrix."""
    links = (pattern.toarray() != 0)[order][:, order] * 1.0
    np.fill_diagonal(links, 0)
    return np.count_nonzero(np.linalg.cholesky(np.diag(links.sum(1) + 1) - links), axis=0)


def check(found, pattern):
    assert sorted(found.permutation) == list(range(pattern.shape[0]))
    lengths = factor_lengths(pattern, found.permutation)
    assert (found.entries, found.flops) == (lengths.sum(), (lengths**2).sum())
    assert found.bandwidth == bandwidth(pattern, found.permutation)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("shape", "by_columns"), [((60, 60), False), ((60, 60), True), ((90, 40), False)]
)
def test_an_ordering_predicts_the_factor_of_its_pattern(backend, name, shape, by_columns):
    A = sp.random_array(shape, density=0.04, format="csr", rng=2)
    found = linalg.find_ordering(ours(A, backend), name, by_columns=by_columns)
    assert found.ordering == name or (name == "auto" and found.ordering in NAMES[1:4])
    assert found.by_columns == (by_columns or shape[0] != shape[1] or name == "colamd")
    check(found, A.T @ A if found.by_columns else A + A.T)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_and_a_transpose_give_the_same_order(backend, format):
    A = sp.random_array((50, 30), density=0.1, format="csr", rng=3)
    stored = ours(A.T.asformat(format), backend).T
    expected = linalg.find_ordering(sp.csr_array(A.T.asformat(format).T), "amd").permutation
    assert np.array_equal(linalg.find_ordering(stored, "amd").permutation, expected)


def test_a_given_order_is_judged_as_it_is_and_a_found_one_can_be_factorized():
    A = shuffled_grid(9, 8) + 5 * sp.eye_array(72)
    backwards = np.arange(72)[::-1]
    judged = linalg.find_ordering(A, backwards)
    assert judged.ordering == "given"
    assert np.array_equal(judged.permutation, backwards)
    check(judged, A)
    found = linalg.find_ordering(A)
    assert linalg.factorize(A, ordering=found.permutation).info.entries == found.entries
    assert found.entries < 0.75 * judged.entries


@pytest.mark.parametrize("sides", [(500,), (40, 15), (9, 8, 12)])
def test_reverse_cuthill_mckee_gives_a_band_as_narrow_as_scipys(backend, sides):
    A = sp.block_diag([shuffled_grid(*sides), sp.eye_array(3), shuffled_grid(4, 5)], "csr")
    theirs = csgraph.reverse_cuthill_mckee(A, symmetric_mode=True)
    for graph, symmetric in [(A, True), (sp.tril(A, format="csr"), False)]:
        order = linalg.reverse_cuthill_mckee(ours(graph, backend), symmetric_mode=symmetric)
        assert order.dtype == theirs.dtype
        assert sorted(order) == list(range(A.shape[0]))
        assert bandwidth(A, order) <= bandwidth(A, theirs) + 1


def test_reversing_leaves_a_tree_without_fill():
    children = np.arange(1, 200)
    parents = np.random.default_rng(4).integers(0, children)
    tree = sp.coo_array((np.ones(199, bool), (children, parents)), shape=(200, 200))
    assert linalg.find_ordering(tree, "rcm").entries == 399


@pytest.mark.parametrize("dtype", [np.int64, np.uint64, np.longdouble, np.clongdouble])
def test_values_that_spargel_cannot_hold_are_not_read(dtype):
    pattern = shuffled_grid(6, 5)
    A = pattern.astype(dtype) * 2**60
    check(linalg.find_ordering(A.toarray()), pattern)
    A.data[::2] = 0  # stored zeros count
    check(linalg.find_ordering(A), pattern)
    assert bandwidth(pattern, linalg.reverse_cuthill_mckee(A)) <= 6


def test_bad_arguments_are_named():
    A = sp.eye_array(3, 4, format="csr")
    with pytest.raises(ValueError, match="must be square"):
        linalg.reverse_cuthill_mckee(A)
    with pytest.raises(ValueError, match="ordering is 'best'"):
        linalg.find_ordering(A, "best")
    with pytest.raises(ValueError, match="must have 4 items"):
        linalg.find_ordering(A, [0, 1, 2])
    with pytest.raises(ValueError, match="repeats column 1"):
        linalg.find_ordering(A, [0, 1, 1, 2])
    assert linalg.find_ordering(sp.csr_array((0, 0))).permutation.shape == (0,)
