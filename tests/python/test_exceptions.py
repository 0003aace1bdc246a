"""Bad input raises what a SciPy user expects, and never ends the interpreter."""

import contextlib
import io
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import spargel
from hypothesis import given, settings
from hypothesis import strategies as st
from kinds import FORMATS

CASES = [
    ("csr(([1], [5], [0, 1]), shape=(1, 2))", IndexError, r"column_indices\[0\] is 5"),
    ("coo(([1], ([-1], [0])), shape=(1, 2))", ValueError, r"row_indices\[0\] is -1"),
    ("coo(([1], ([2**32], [0])), shape=(1, 2))", IndexError, "4294967296"),
    ("csr(([1, 1], [0, 0], [0, 2, 1, 2]), shape=(3, 2))", ValueError, "offsets"),
    ("csr(([1], [0], [0, 7]), shape=(1, 2))", ValueError, "ends with 7"),
    ("csr(([1], [0], [0, 1]), shape=(9, 2))", ValueError, "must have 10"),
    ("coo(([1, 2], ([0], [0])))", ValueError, "same length"),
    ("coo(([1], ([0.5], [0])))", TypeError, "integers"),
    ("coo(([], ([], [])))", ValueError, "shape="),
    ("csr((-1, 2))", ValueError, "shape"),
    ("csr((2**70, 2))", ValueError, "shape"),
    ("csr((1.5, 2))", TypeError, "integers"),
    ("csr([[[1, 2]]])", ValueError, "two dimensions"),
    ("csr([['a']])", TypeError, "numbers"),
    ("csr(None)", TypeError, "numbers"),
    ("csr(np.eye(2), shape=(3, 3))", ValueError, "shape"),
    ("csr(np.eye(2), dtype=object)", TypeError, "no type"),
    ("spargel.csr_array(A, device='gpu')", ValueError, "'cuda'"),
    ("A.to('cpu:3')", RuntimeError, "no cpu device 3"),
    ("A.tobsr((3, 3))", ValueError, "multiple"),
    ("A.tobsr((0, 0))", ValueError, "multiple"),
    ("A @ np.ones(3)", ValueError, "dimension mismatch"),
    ("A @ 2", ValueError, "dimension mismatch"),
    ("np.ones((2, 3)) @ A", ValueError, "dimension mismatch"),
    ("A @ np.ones((2, 3, 2))", ValueError, r"dimension mismatch.*\(2, 3, 2\)"),
    ("spargel.matmul(A, A)", TypeError, "one sparse and one dense"),
    ("spargel.matmul(A, X, algorithm='fast')", ValueError, "two-of-four"),
    ("spargel.matmul(A, X, dtype='e')", TypeError, "cannot hold a float32"),
    ("spargel.matmul(A, X, out=X[0])", ValueError, "out has shape"),
    ("spargel.matmul(A, X, out=X.tolist())", TypeError, "out must be"),
    ("spargel.matmul(A, X, out=np.broadcast_to(X, (2, 2)))", ValueError, "read-only"),
    ("spargel.matmul(A, X, out=X.copy(), dtype='d')", TypeError, "out has dtype"),
    ("spargel.matmul(A, X, values=X)", ValueError, "like A.data"),
    ("spargel.matmul(A, [X] * 2, values=[A.data] * 3)", ValueError, "do not broadcast"),
    ("spargel.matmul(A, [1, 1], values=[[1, 2, 3]] * 2)", TypeError, "floating"),
    ("spargel.sddmm(X, X, X)", TypeError, "sparse matrix"),
    ("spargel.sddmm(A, X[:1], X)", ValueError, "pattern's shape"),
    ("spargel.sddmm(A, [X], X)", ValueError, "sddmm_values"),
    ("spargel.sddmm(A, [[2**40]] * 2, [[2**40] * 2])", OverflowError, "2..53"),
    ("spargel.sddmm_values(A.to_scipy(), X, X)", TypeError, "Spargel matrix"),
    ("spargel.prune_two_of_four(X[0])", ValueError, "two dimensions"),
    ("spargel.prune_two_of_four(A)", TypeError, "dense"),
    ("A + 1", NotImplementedError, "would fill"),
    ("A * np.ones(3)", ValueError, "broadcast"),
    ("A.sum(2)", ValueError, "axis"),
    ("setattr(A, 'data', np.ones(1))", ValueError, "shape"),
    ("setattr(A, 'data', np.full(3, 2**53))", OverflowError, "not exact"),
    ("coo((2**20, 2**24)).toarray()", MemoryError, "llocate|memory"),
    ("spargel.csr_array((2**50, 1))", MemoryError, "memory"),
    ("cg(csr((2, 3)), [1, 1])", ValueError, "square"),
    ("cg(A, [1, 1, 1])", ValueError, "b has shape"),
    ("cg(A, [1, 1], [1])", ValueError, "x0 has shape"),
    ("cg(A, [1, np.nan])", ValueError, "b has a NaN or an infinity at position 1"),
    ("cg(A, [1, 1], rtol=-1)", ValueError, "rtol"),
    ("cg(A, [1, 1], maxiter=0)", ValueError, "maxiter"),
    ("cg(A, [1, 1], M=np.eye(3))", ValueError, "M has shape"),
    ("cg(sp.linalg.aslinearoperator(A), [1, 1], M='ic0')", ValueError, "needs a matrix"),
    ("solve(A, [1, 1], method='lu')", ValueError, "bicgstab"),
    ("solve(A, [1, 1], precond='jacobi')", np.linalg.LinAlgError, "row 1"),
    ("spargel.mmread('absent.mtx')", FileNotFoundError, "absent"),
    ("spargel.mmread('bad.mtx')", ValueError, "bad.mtx, line 3"),
    ("spargel.mmread('bad.mtx\\0x')", ValueError, "null"),
    ("spargel.mmwrite('absent/A.mtx', A)", OSError, "absent"),
]


@pytest.mark.parametrize(("line", "exception", "words"), CASES, ids=[case[0] for case in CASES])
def test_bad_input_is_named(backend, line, exception, words):
    Path("bad.mtx").write_text("%%MatrixMarket matrix coordinate real general\n1 1 1\n2 1 1\n")
    names = {"np": np, "sp": sp, "spargel": spargel, **vars(spargel.linalg)}
    for format in ("csr", "coo"):
        make = getattr(spargel, f"{format}_array")
        names[format] = lambda *given, make=make, **more: make(*given, device=backend, **more)
    names["A"] = names["csr"](np.array([[1, 2], [3, 0]], np.float32))
    names["X"] = np.ones((2, 2), np.float32)
    with pytest.raises(exception, match=words):
        eval(line, names)


indices = st.lists(st.integers(-2, 5) | st.sampled_from([2**31 - 1, 2**32, -(2**40)]), max_size=5)


@settings(max_examples=300)
@given(
    st.sampled_from(FORMATS),
    st.integers(0, 5),
    indices,
    indices,
    st.tuples(*[st.integers(0, 4)] * 2),
)
def test_arbitrary_arrays_are_refused_or_give_scipys_matrix(backend, format, count, a, b, shape):
    data = np.arange(1, count + 1, dtype="f").reshape((-1, 1, 1) if format == "bsr" else -1)
    arguments = (data, (a, b)) if format == "coo" else (data, a, [0, *b])
    with contextlib.suppress(ValueError):
        found = getattr(spargel, f"{format}_array")(arguments, shape, device=backend).toarray()
        assert np.array_equal(found, getattr(sp, f"{format}_array")(arguments, shape).toarray())


def test_a_sparse_right_hand_side_is_refused_by_name():
    A = spargel.csr_array(np.eye(2))
    with pytest.raises(TypeError, match=r"b is sparse.*toarray"):
        spargel.linalg.solve(A, A)


@pytest.mark.parametrize("shape", [(), (2, 2)])
def test_a_product_by_elements_does_not_drop_a_gradient(shape):
    torch = pytest.importorskip("torch")
    with pytest.raises(NotImplementedError, match="gradient"):
        spargel.csr_array(np.eye(2)) * torch.ones(shape, requires_grad=True)


@pytest.mark.parametrize("value", ["1.5", "nan", "300"])
@pytest.mark.parametrize(
    "start", ["coordinate real general\n1 1 1\n1 1", "array real general\n1 1\n"]
)
def test_a_file_is_not_rounded_to_integers(start, value):
    with pytest.raises(ValueError, match=f"the value {value}.*int8"):
        spargel.mmread(io.StringIO(f"%%MatrixMarket matrix {start} {value}\n"), dtype="int8")
