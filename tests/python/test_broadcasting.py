"""Sparse rows, columns and elements that broadcast, and operands from SciPy."""

import itertools
import operator

import numpy as np
import pytest
import scipy.sparse as sp
import spargel

HUGE = 2**45  # no array of this length can be allocated
SHAPES = [(5, 4), (1, 4), (5, 1), (1, 1)]


def half_full(rng, shape, choices):
    return np.where(rng.random(shape) < 0.6, rng.choice(choices, shape), 0)


def entries_of(A):
    entries = A.tocoo()
    places = zip(entries.row.tolist(), entries.col.tolist(), strict=True)
    return dict(zip(places, entries.data.tolist(), strict=True))


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
@pytest.mark.parametrize("choices", [np.int8([1, -2, 16]), np.float32([2, np.nan, np.inf])])
def test_a_product_by_elements_has_entries_only_where_both_operands_do(backend, format, choices):
    rng = np.random.default_rng(1)
    for shapes in itertools.product(SHAPES, SHAPES):
        X, Y = (half_full(rng, shape, choices) for shape in shapes)
        with np.errstate(invalid="ignore"):
            expected = np.where((X != 0) & (Y != 0), X * Y, 0)
        A, B = (spargel.coo_array(x, device=backend).asformat(format) for x in (X, Y))
        product = A.multiply(B)
        np.testing.assert_array_equal(product.toarray(), expected, strict=True)
        assert product.nnz == np.count_nonzero(expected)


def test_a_broadcast_product_is_of_the_first_operands_family():
    row, square = spargel.csr_matrix([[1, 2]]), spargel.csr_array([[1, 0], [3, 4]])
    assert spargel.isspmatrix(row.multiply(square))
    assert spargel.isspmatrix(row.multiply(row.T))
    assert not spargel.isspmatrix(square.multiply(row))


def hypersparse():
    places = ([5, 5, 9], [7, HUGE - 1, 7])
    return spargel.coo_array((np.float32([2, 3, 4]), places), (HUGE, HUGE))


def test_broadcasting_a_hypersparse_line_costs_its_entries():
    A, last = hypersparse(), HUGE - 1
    row, column = A[[5]], A[:, [7]]
    by_row = {(5, 7): 4, (5, last): 9, (9, 7): 8}
    assert entries_of(A.multiply(row)) == entries_of(A[5].multiply(A)) == by_row
    assert entries_of(column.multiply(A)) == {(5, 7): 4, (5, last): 6, (9, 7): 16}
    assert entries_of(row.multiply(column)) == by_row | {(5, last): 6, (9, last): 12}
    assert A[:1, :1].multiply(A).nnz == 0
    A[[0, 1]] = row
    A[:, [2, 3]] = column
    assert (A.nnz, A[1, last], A[9, 3]) == (11, 3, 4)


def test_scipys_hypersparse_operand_gets_no_offsets():
    A = hypersparse()
    S = A.to_scipy()
    assert entries_of(A + S) == entries_of(2 * A)
    assert entries_of(A.multiply(S)) == entries_of(A**2)
    assert entries_of(S.T @ A) == entries_of(A.T @ A)


@pytest.mark.parametrize("left", ["csr_matrix", "coo_matrix", "csr_array"])
@pytest.mark.parametrize("operation", [operator.matmul, operator.mul])
def test_a_product_with_scipy_on_the_left_keeps_the_meaning_of_a_star(left, operation):
    D = np.array([[1.0, 2], [0, 3]])
    S = getattr(sp, left)(D)
    found, expected = (operation(S, library.csr_matrix(D)) for library in (spargel, sp))
    assert np.array_equal((found * found).toarray(), (expected * expected).toarray())
