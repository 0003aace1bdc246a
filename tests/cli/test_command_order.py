"""spargel order, judged by the matrix that its output gives."""

import numpy as np
import pytest
import scipy.sparse as sp
from conftest import report, spargel
from scipy.io import mmwrite
from scipy.sparse.linalg import splu
from test_command import mmread


@pytest.mark.parametrize("name", ["amd", "dissection", "rcm"])
def test_slice_applies_the_order_and_the_report_describes_the_result(backend, name):
    problem = "gallery:poisson2d:12"
    found = report("order", problem, "--ordering", name, "-o", "p.txt", "--backend", backend)
    assert sorted(np.loadtxt("p.txt", int)) == list(range(144))
    spargel("slice", problem, "--rows", "@p.txt", "--cols", "@p.txt", "-o", "B.mtx")
    B = sp.coo_array(mmread("B.mtx"))
    assert (found["ordering"], found["by_columns"], found["output"]) == (name, False, "p.txt")
    assert found["bandwidth"] == abs(B.row - B.col).max()
    lengths = np.count_nonzero(splu(B.tocsc(), "NATURAL", 0).L.toarray(), axis=0)
    assert (found["factor_entries"], found["flops"]) == (lengths.sum(), (lengths**2).sum())


def test_columns_are_ordered_alone_on_request_or_if_a_is_not_square():
    mmwrite("A.mtx", sp.random_array((30, 10), density=0.2, rng=1))
    assert sorted(map(int, spargel("order", "A.mtx", "-o", "-").stdout.split())) == list(range(10))
    assert report("order", "A.mtx")["by_columns"]
    assert "of A^H A" in spargel("order", "gallery:poisson2d:4", "--by-columns").stdout
    assert "of A + A^T" in spargel("order", "gallery:poisson2d:4").stdout
