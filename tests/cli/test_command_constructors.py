"""spargel kron, kronsum, reshape, resize and random, judged by NumPy and SciPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from conftest import report, spargel
from scipy.io import mmwrite
from test_command import mmread


def written(*words):
    spargel(*words, "-o", "out.mtx")
    return sp.coo_array(mmread("out.mtx")).toarray()


def test_products_sums_and_shapes(backend):
    A, B = np.array([[1.0, 0], [3, 4]]), np.array([[0, 2j, 0], [5, 0, 0], [0, 1, 6]])
    mmwrite("A.mtx", sp.coo_array(A))
    mmwrite("B.mtx", sp.coo_array(B))
    for words, expected in [
        ("kron A.mtx B.mtx", np.kron(A, B)),
        ("kronsum A.mtx B.mtx --to array", sp.kronsum(A, B).toarray()),
        ("reshape A.mtx 1 4", A.reshape(1, 4)),
        ("reshape A.mtx 1 4 --by-columns", A.reshape(1, 4, order="F")),
        ("resize A.mtx 3 1", [[1], [3], [0]]),
    ]:
        assert np.array_equal(written(*words.split(), "--backend", backend), expected)


def test_a_seed_fixes_a_random_matrix(backend):
    A = written("random", 20, 30, "1e2", "--seed", 4, "--backend", backend)
    assert A.shape == (20, 30)
    assert np.count_nonzero(A) == 100
    assert 0.9 < A.max() < 1
    assert np.array_equal(A, written("random", 20, 30, 100, "--seed", 4, "--backend", "cpu"))
    assert not np.array_equal(A, written("random", 20, 30, 100))
    found = report("random", "1e12", 5, 3, "-o", "R.mtx", "--backend", "cpu", "--dtype", "f32")
    assert (found["output_rows"], found["entries"], found["dtype"]) == (10**12, 3, "f32")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("random 2 3", "random needs ENTRIES"),
        ("random 2 3 7", "only 2 x 3"),
        ("random 2 3 0.5", "ENTRIES is '0.5'"),
        ("resize gallery:identity:2 3x3", "ROWS is '3x3'"),
        ("reshape gallery:identity:2 3 1", "4 elements"),
        ("kronsum gallery:identity:2 gallery:ones:2", "must be square"),
        ("kron gallery:identity:2", "two inputs"),
    ],
)
def test_a_mistake_is_named(words, message):
    assert message in spargel(*words.split(), "-o", "out.mtx", status=2).stderr
