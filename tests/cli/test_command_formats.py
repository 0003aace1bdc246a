"""NumPy's files, the options of a written file, and the formats that the command refuses."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from conftest import report, spargel

CPU = ["--backend", "cpu"]
A = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(9, 9))
GALLERY = "gallery:poisson1d:9"


@pytest.mark.parametrize("shape", [(9,), (9, 1), (1, 9), (9, 3)])
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16", "i8"])
def test_vectors_come_from_numpy_and_go_back(shape, dtype):
    b = np.random.default_rng(0).integers(-9, 9, shape).astype(dtype)
    np.save("b.npy", b)
    expected = b.reshape(9, -1).squeeze()
    spargel("solve", GALLERY, "b.npy", "-o", "x.npy", *CPU)
    spargel("multiply", GALLERY, "x.npy", "-o", "y.npy", *CPU)
    for found in (A @ np.load("x.npy"), np.load("y.npy")):
        assert found.shape == expected.shape
        assert np.allclose(found, expected)


def test_dense_files_are_converted():
    table = np.array([[1, -0.0, 3], [4, 5, 6.5]])
    np.savetxt("a.csv", table, delimiter=", ")
    spargel("convert", "a.csv", "-o", "a.npy", *CPU)
    assert np.load("a.npy").tobytes() == table.tobytes()
    spargel("convert", "a.npy", "-o", "t.npy", "--op", "transpose", *CPU)
    assert np.array_equal(np.load("t.npy"), table.T)
    spargel("convert", "a.npy", "-o", "a.mtx", *CPU)
    assert np.array_equal(scipy.io.mmread("a.mtx").toarray(), table)
    spargel("convert", "a.mtx", "-o", "b.npy", "--to", "array", *CPU)
    assert np.array_equal(np.load("b.npy"), table)


@pytest.mark.parametrize(
    "words",
    [
        ["convert", GALLERY, "-o", "A.npy"],
        ["solve", GALLERY, "-o", "x.npz"],
        ["solve", GALLERY, "--history", "h.npy"],
        ["reduce", GALLERY, "--by", "argmax", "-o", "i.npy"],
        ["order", GALLERY, "-o", "p.npy.gz"],
    ],
)
def test_a_numpy_name_gets_no_other_contents(words):
    assert "its name says a format" in spargel(*words, *CPU, status=2).stderr
    assert not Path(words[-1]).exists()


@pytest.mark.parametrize(
    ("matrix", "field"), [(A / 3, "real"), (A, "integer"), (1.0 * (A != 0), "pattern")]
)
def test_the_shortest_banner_can_be_asked_for(matrix, field):
    scipy.io.mmwrite("A.mtx", matrix, symmetry="general")
    spargel("convert", "A.mtx", "-o", "B.mtx", "--field", "auto", "--symmetry", "auto", *CPU)
    assert scipy.io.mminfo("B.mtx") == (9, 9, 17, "coordinate", field, "symmetric")
    assert np.array_equal(scipy.io.mmread("B.mtx").toarray(), matrix.toarray())
    said = report("info", "B.mtx", *CPU)
    assert (said["file_field"], said["file_symmetry"], said["entries"]) == (field, "symmetric", 25)


def test_digits_and_a_comment():
    words = ["convert", "-", "-o", "-", "--to", "array", "--digits", 2, "--comment", "thirds"]
    said = spargel(*words, *CPU, input="0.3333 0.6667").stdout
    assert said.splitlines()[1:] == ["%thirds", "2 1", "0.33", "0.67"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("# Directed graph\n# From\tTo\n0\t1\n0\t2\n7\t1\n", "an edge list"),
        ("source,target,weight\r\n1,2,0.5\r\n2,3,1.5\r\n3,1,2\r\n4,1,2\r\n", "an edge list"),
        ("1.5 2 3\n4 5 6\n", "a table"),
        ("1,2,3\n4,5,6\n7,8,9\n", "a table"),
        ("1\n2\n3\n", "a plain list"),
        ("3 3 2\n1 1 0.5\n3 2 1\n", "lost its banner"),
    ],
)
def test_a_refusal_names_what_the_file_is(text, name):
    for words in (["solve", "-"], ["convert", "-", "-o", "A.mtx"]):
        assert name in spargel(*words, *CPU, input=text, status=2).stderr


@pytest.mark.parametrize("title", ["A title", " ", "1SYMMETRIC STIFFNESS MATRIX", "% 1 2"])
def test_harwell_boeing_is_named(title):
    scipy.io.hb_write("A.rua", A.tocsc())
    Path("A.rua").write_text(title + "\n" + Path("A.rua").read_text().split("\n", 1)[1])
    for words in (["info", "A.rua"], ["solve", GALLERY, "A.rua"]):
        assert "Harwell-Boeing" in spargel(*words, *CPU, status=2).stderr
