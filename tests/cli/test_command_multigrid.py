"""spargel solve --precond amg, judged by SciPy."""

import numpy as np
import pytest
import scipy.io
from conftest import report, spargel

SIDE = 7
SOLVE = ("solve", "A.mtx", "B.mtx", "-o", "X.mtx", "--precond", "amg")


@pytest.fixture
def body():
    """Writes an elastic cube, three loads, its nodes and its rigid motions."""
    spargel("convert", f"gallery:elasticity3d:{SIDE}", "-o", "A.mtx")
    A = scipy.io.mmread("A.mtx", spmatrix=False)
    B = np.random.default_rng(1).standard_normal((A.shape[0], 3))
    scipy.io.mmwrite("B.mtx", B)
    points = np.indices((SIDE,) * 3, float).reshape(3, -1).T
    np.savetxt("nodes.txt", points)
    shifts = [np.tile(axis, len(points)) for axis in np.eye(3)]
    turns = [np.cross(axis, points).ravel() for axis in np.eye(3)]
    scipy.io.mmwrite("modes.mtx", np.column_stack(shifts + turns))
    return A, B


@pytest.mark.parametrize("option", [("--coordinates", "nodes.txt"), ("--near-null", "modes.mtx")])
def test_elasticity_is_solved_and_its_levels_are_reported(backend, body, option):
    A, B = body
    result = report(*SOLVE, *option, "--block-size", 3, "--backend", backend)
    residuals = np.linalg.norm(B - A @ scipy.io.mmread("X.mtx"), axis=0)
    assert np.all(residuals <= 1e-8 * np.linalg.norm(B, axis=0))
    assert (result["method"], result["precond"], result["near_null_vectors"]) == ("cg", "amg", 6)
    assert result["levels"][0] == {"rows": A.shape[0], "entries": A.nnz}
    entries = sum(level["entries"] for level in result["levels"])
    assert np.isclose(result["operator_complexity"], entries / A.nnz)


def test_the_text_report_lists_the_levels():
    assert (
        "levels      900, " in spargel("solve", "gallery:poisson2d:30", "--precond", "amg").stdout
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*SOLVE[:5], "--near-null", "modes.mtx"), "--near-null needs --precond amg"),
        ((*SOLVE, "--near-null", "modes.mtx", "--coordinates", "nodes.txt"), "does not go with"),
        ((*SOLVE, "--near-null", "nodes.txt"), "nodes.txt is 343 x 3"),
        ((*SOLVE, "--coordinates", "modes.mtx"), "must have 2 or 3 columns"),
        ((*SOLVE, "--near-null", "modes.mtx", "-o", "modes.mtx"), "is an input"),
    ],
)
def test_mistakes_are_named(body, words, message):
    assert message in spargel(*words, status=2).stderr
