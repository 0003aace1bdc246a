"""`data` and the index arrays: free to take again, never stale, and shared on request."""

import gc
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import spargel
from hypothesis import given
from hypothesis import strategies as st
from kinds import assert_close, laplacian, ours
from spargel import linalg
from spargel._binding._c import lib

DENSE = np.float32([[4, 1, 0], [2, 5, 3], [0, 1, 6]])


@pytest.mark.parametrize("dtype", ["f", "i"])
def test_a_loop_over_rows_copies_each_array_at_most_once(backend, dtype, monkeypatch):
    matrix = laplacian(50, dtype)
    A, downloads, download = ours(matrix, backend), [], lib.spargel_matrix_download
    monkeypatch.setattr(
        lib, "spargel_matrix_download", lambda *given: downloads.append(1) or download(*given)
    )
    for M in (A, matrix):
        for i in range(50):
            entries = slice(M.indptr[i], M.indptr[i + 1])
            M.data[entries] *= M.indices[entries].sum()
    assert len(downloads) <= 2
    assert_close(A.toarray(), matrix.toarray())


STEPS = [
    "A.data[turn % 7] = turn + 9",
    "A.data[A.indptr[1] : A.indptr[2]] += 1",
    "A.data = A.data + 1",
    "held = A.data",
    "held = A.data[1:]",
    "held = np.ones(1)",
    "held[0] += 1",
    "A[1, 1] = turn + 20",
    "A *= 2",
    "seen = A @ x",
    "seen = A.T @ x",
    "seen = A @ (1j * x)",
    "seen = A @ DENSE",
    "seen = A.sum(0)",
    "seen = A.data.copy()",
    "seen = solve(x)",
]


@pytest.mark.parametrize("packing", [False, True])
@given(st.sampled_from("fi"), st.lists(st.sampled_from(STEPS), min_size=12, max_size=20))
def test_every_reader_sees_every_write(backend, packing, dtype, steps):
    matrix = sp.csr_array(DENSE.astype(dtype))
    A = ours(matrix, backend)
    A.packing = packing
    solver = linalg.Solver(A, method="gmres", precond="jacobi")
    found = {"A": A, "solve": lambda x: solver.solve(x).x}
    expected = {"A": matrix, "solve": lambda x: np.linalg.solve(matrix.toarray(), x)}
    for names in found, expected:
        names.update(held=np.ones(1), seen=0, x=DENSE[1], DENSE=DENSE, np=np)
    for turn, step in enumerate(steps):
        if dtype == "i" and ("solve" in step or "@" in step):
            step = "seen = A @ np.arange(3)" if A._storage.device.info.double_precision else "pass"
        for names in found, expected:
            exec(step, {"turn": turn}, names)
        np.testing.assert_allclose(found["seen"], expected["seen"], 1e-2, 1e-3)
        assert np.array_equal(found["held"], expected["held"])
    assert np.array_equal(A.toarray(), matrix.toarray())


def test_looking_at_data_is_no_change(backend):
    A = spargel.csr_array(DENSE, device=backend)
    before = A._storage.version
    held = A.data
    A @ DENSE[0]
    assert A._storage.version == before
    held[0] = 7
    assert A._storage.version != before


def test_the_arrays_outlive_their_matrix(backend):
    matrix = laplacian(50_000, "f")
    A = abs(ours(matrix, backend))
    arrays = A.data[1:], A.indices, A.indptr
    del A
    gc.collect()
    ours(2 * matrix[::-1], backend)
    np.testing.assert_equal(arrays, (abs(matrix.data[1:]), matrix.indices, matrix.indptr))


def test_a_matrix_can_be_written_from_its_own_data(backend):
    A, matrix = spargel.csr_array(DENSE, device=backend), sp.csr_array(DENSE)
    rows, cols = (each[::-1] for each in matrix.nonzero())
    for write in ("M[rows, cols] = data", "M.setdiag(data[:3])", "M[1] = data[1:4]"):
        exec(write, {"M": A, "rows": rows, "cols": cols, "data": A.data})
        exec(write, {"M": matrix, "rows": rows, "cols": cols, "data": matrix.data.copy()})
        assert_close(A.toarray(), matrix.toarray())


def test_index_arrays_refuse_writes_but_can_be_assigned(backend):
    A = spargel.csr_array(DENSE, device=backend)
    transpose, data = A.T, A.data
    with pytest.raises(ValueError, match="read-only"):
        A.indices[0] = 2
    A.indices = 2 - A.indices
    assert_close(A.toarray(), DENSE[:, ::-1])
    assert_close(transpose.toarray(), DENSE.T)
    with pytest.raises(ValueError, match="read-only"):
        data[0] = 0
    B = spargel.coo_array(DENSE, device=backend).T
    B.row = 2 - B.row
    assert_close(B.toarray(), DENSE.T[::-1])
    for bad in ((B.col, B.row + 1), (B.row, B.col[1:])):
        with pytest.raises(ValueError, match=r"index|shape|is \d"):
            B.coords = bad
    assert_close(B.toarray(), DENSE.T[::-1])


@pytest.mark.parametrize("name", ["coo_array", "csr_array", "coo_matrix"])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_indices_are_as_wide_as_scipys(backend, name, dtype):
    given = (np.float32([1]), (np.array([99_999], dtype), np.array([5], dtype)))
    A, matrix = getattr(spargel, name)(given, device=backend), getattr(sp, name)(given)
    for line in ("M.tocoo().row", "(2 * M).tocsc().indices", "M.copy().T.nonzero()[1]"):
        for M in (A, pickle.loads(pickle.dumps(A))):
            assert_close(eval(line, {"M": M}), eval(line, {"M": matrix}))


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr"])
def test_copy_false_shares_the_callers_values_on_the_cpu(format):
    matrix = sp.csr_array(DENSE).asformat(format)
    make, x = getattr(spargel, f"{format}_array"), DENSE[1]
    A, copied = make(matrix, copy=False), make(matrix)
    solver = linalg.Solver(A, precond="jacobi")
    for _ in range(2):
        matrix.data *= 2
        assert_close(A @ (1j * x), matrix @ (1j * x))
        assert np.allclose(matrix @ solver.solve(x).x, x, 1e-3)
    A *= 2
    assert_close(matrix.toarray(), 8 * DENSE)
    A.data = A.data / 8
    assert_close(matrix.toarray(), 8 * DENSE)
    assert_close(A.toarray(), copied.toarray())


def test_copy_false_copies_what_it_cannot_share_safely():
    data, indices = np.float32([1, 2]), np.int32([1, 0])
    unsorted = spargel.csr_array((data, indices, [0, 2]), copy=False)
    shared = spargel.csr_array((data, indices, [0, 1, 2]), copy=False)
    data[:], indices[:] = data[::-1], 10**6  # as if SciPy had sorted them, and worse
    assert unsorted.toarray().tolist() == [[2, 1]]
    assert shared.toarray().tolist() == [[0, 2], [1, 0]]


def test_copy_false_shares_another_of_spargels_arrays(backend):
    A = spargel.csr_array(DENSE, device=backend)
    shared, copied = spargel.csr_matrix(A, copy=False), spargel.csr_array(A)
    shared.data[0] = 0
    A.eliminate_zeros()
    assert (shared.nnz, A[0, 0], copied[0, 0]) == (6, 0, 4)
