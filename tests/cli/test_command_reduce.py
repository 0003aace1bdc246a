"""spargel reduce, against NumPy."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
import scipy.special
from conftest import report, spargel

D = np.array([[1.0, 0, -4, 2], [0, 0, 0, 0], [3, 7, 0.5, 5]])
AXES = {"matrix": None, "row": 1, "column": 0}
REDUCTIONS = {
    "sum": np.sum,
    "mean": np.mean,
    "count": np.count_nonzero,
    "norm1": lambda x, axis: abs(x).sum(axis),
    "norm2": lambda x, axis: np.sqrt((abs(x) ** 2).sum(axis)),
    "min": np.min,
    "max": np.max,
    "min-abs": lambda x, axis: abs(x).min(axis),
    "max-abs": lambda x, axis: abs(x).max(axis),
}


@pytest.fixture(autouse=True)
def matrix_files(in_empty_directory):
    scipy.io.mmwrite("A.mtx", sp.coo_array(D))
    scipy.io.mmwrite("Z.mtx", sp.coo_array(D + 1j * D[::-1]))


def result_of(*words):
    spargel("reduce", *words, "-o", "out.mtx")
    found = scipy.io.mmread("out.mtx", spmatrix=False)
    return found.toarray() if sp.issparse(found) else found.ravel()


@pytest.mark.parametrize(("name", "per"), list(zip(REDUCTIONS, [*AXES] * 3, strict=True)))
def test_each_reduction(name, per):
    for path, dense in (("A.mtx", D), ("Z.mtx", D + 1j * D[::-1])):
        found = result_of(path, "--by", name, "--per", per, "--backend", "cpu")
        np.testing.assert_allclose(found, np.ravel(REDUCTIONS[name](dense, AXES[per])), 1e-14)


def test_places_top_k_and_softmax(backend):
    rows = ("A.mtx", "--per", "row", "--backend", backend)
    assert spargel("reduce", *rows, "--by", "argmin", "-o", "-").stdout == "2\n0\n2\n"
    assert report("reduce", *rows, "--by", "argmax", "--stored-only", "-o", "i")["status"] == "ok"
    assert Path("i").read_text() == "3\n-1\n1\n"
    largest = result_of(*rows, "--by", "max-abs", "--top", "1")
    assert largest.tolist() == [[0, 0, -4, 0], [0, 0, 0, 0], [0, 7, 0, 0]]
    np.testing.assert_allclose(result_of(*rows, "--by", "softmax")[2], scipy.special.softmax(D[2]))


def test_the_defaults_and_misuses():
    assert result_of("A.mtx").tolist() == [D.sum()]
    assert spargel("reduce", "A.mtx", "--by", "argmax", "-o", "-").stdout == "2 1\n"
    for words, message in [
        (["--top", "2"], "--top needs --by min"),
        (["--by", "median"], "must be one of sum, mean"),
        (["--per", "line"], "must be one of matrix, row, column"),
    ]:
        assert message in spargel("reduce", "A.mtx", "-o", "-", *words, status=2).stderr
