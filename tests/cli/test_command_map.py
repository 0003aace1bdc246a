"""spargel map, against NumPy."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from conftest import spargel

D = np.array([[1.0, 0, -4], [0, 0.25, 9]])
E = np.array([[2.0, -1, 0], [0, 0, 3]])


@pytest.fixture(autouse=True)
def matrix_files(in_empty_directory):
    scipy.io.mmwrite("A.mtx", sp.coo_array(D))
    scipy.io.mmwrite("B.mtx", sp.coo_array(E))
    scipy.io.mmwrite("row.mtx", E[:1])
    np.savetxt("column.txt", [2, -3])


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("abs", abs(D)),
        ("EXP", np.exp(D) * (D != 0)),
        ("power:2", D**2),
        ("greater:-1e-3", (D > 0) * 1),
        ("clip:-1,2", D.clip(-1, 2)),
        ("multiply:1-2j", D * (1 - 2j)),
        ("multiply:3j", D * 3j),
        ("sqrt --dtype cf64", np.sqrt(D + 0j)),
        ("minimum B.mtx", np.minimum(D, E)),
        ("multiply column.txt", D * [[2], [-3]]),
        ("multiply row.mtx", D * E[:1]),
    ],
)
def test_each_form_of_a_call(backend, words, expected):
    spargel("map", "A.mtx", *words.split(), "-o", "C.mtx", "--backend", backend)
    found = scipy.io.mmread("C.mtx", spmatrix=False)
    np.testing.assert_allclose(found.toarray(), expected, 1e-15)
    assert found.nnz == np.count_nonzero(expected)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "needs a function"),
        ("cube", "must be one of copy, negative"),
        ("power", "takes one operand"),
        ("power:", "must be like"),
        ("power:two", "must be like"),
        ("power:0,5", "takes one operand"),
        ("clip:1,2,3", "must be like"),
        ("abs B.mtx", "takes no operand"),
        ("power:2 B.mtx", "not both"),
        ("floor --dtype cf32", "not defined for complex"),
        ("maximum gallery:identity:5", "but B is 5 x 5"),
    ],
)
def test_mistakes_are_named(words, message):
    assert message in spargel("map", "A.mtx", *words.split(), "-o", "C.mtx", status=2).stderr
