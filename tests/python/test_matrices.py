"""Making, converting and inspecting matrices, against SciPy."""

import copy
import io
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
import spargel
from hypothesis import given
from hypothesis import strategies as st
from kinds import FLOATING, FORMATS, LIBRARIES, WHOLE, assert_close, library, matrices, ours

formats = st.sampled_from(FORMATS)


def assert_same(found, expected, precision=None):
    assert (found.format, found.shape, found.dtype) == (
        expected.format,
        expected.shape,
        expected.dtype,
    )
    assert_close(found.toarray(), expected.toarray(), precision)
    assert_close(found.to_scipy().toarray(), expected.toarray(), precision)


def arguments_of(matrix):
    if matrix.format == "coo":
        return matrix.data, (matrix.row, matrix.col)
    return matrix.data, matrix.indices, matrix.indptr


@given(matrices(), formats)
def test_constructors_take_what_scipys_take(backend, matrix, format):
    theirs, make = getattr(sp, f"{format}_array"), getattr(spargel, f"{format}_array")
    inputs = [matrix, matrix.toarray(), arguments_of(matrix.tocoo()), matrix.shape]
    inputs += [arguments_of(matrix)] * (format == matrix.format)
    inputs += [matrix.todok(), matrix.toarray().tolist(), sp.csc_matrix(matrix)] * all(matrix.shape)
    for given_input in inputs:
        found = make(given_input, shape=matrix.shape, device=backend)
        assert found.device == backend
        assert_same(found, theirs(given_input, shape=matrix.shape))
    assert_same(make(ours(matrix, backend)), theirs(matrix))


@given(matrices())
def test_the_arrays_are_kept_as_given(backend, matrix):
    assert ours(matrix, backend).nnz == matrix.nnz
    np.testing.assert_equal(arguments_of(ours(matrix, backend)), arguments_of(matrix))
    if matrix.format != "bsr":
        np.testing.assert_equal(arguments_of(ours(matrix, backend).T), arguments_of(matrix.T))


def test_the_shape_and_type_are_inferred_as_in_scipy(backend):
    for format, arguments in [
        ("coo", ([1, 2], ([0, 3], [5, 1]))),
        ("csr", ([1.5, 2, 9], [4, 0, 1], [0, 1, 1, 2])),
        ("csc", ([True], [2], [0, 0, 1])),
        ("bsr", (np.ones((2, 2, 2)), [0, 2], [0, 2])),
        ("bsr", (np.arange(48).reshape(2, 4, 6), [1, 0], [0, 1, 2])),
    ]:
        name = f"{format}_array"
        assert_same(getattr(spargel, name)(arguments, device=backend), getattr(sp, name)(arguments))
    assert spargel.coo_array(([7], ([1.0], [2.0])), device=backend).toarray()[1, 2] == 7
    assert spargel.bsr_array(np.eye(12), blocksize=(4, 6), device=backend).blocksize == (2, 2)


@pytest.mark.parametrize("name", LIBRARIES)
@given(matrices(FLOATING))
def test_arrays_of_other_libraries_stay_where_they_live(name, matrix):
    array = library(name)
    home = "cuda" if name in ("cupy", "torch-cuda") else "cpu"
    entries = matrix.tocoo()
    for given_input in (
        array(matrix.toarray()),
        (array(entries.data), array(np.array(entries.coords))),
    ):
        found = spargel.csr_array(given_input, shape=matrix.shape)
        assert found.device == home
        assert_same(found, matrix.tocsr())


@given(matrices([*FLOATING, np.int64]), st.booleans())
def test_pytorch_tensors_go_both_ways(backend, matrix, transposed):
    torch = pytest.importorskip("torch")
    found, matrix = (
        (ours(matrix, backend).T, matrix.T) if transposed else (ours(matrix, backend), matrix)
    )
    tensor = found.to_torch()
    assert tensor.layout == getattr(torch, f"sparse_{matrix.format}")
    assert tensor.device.type == ("cuda" if backend == "cuda" else "cpu")
    if all(matrix.shape):
        assert_close(tensor.cpu().to_dense().numpy(), matrix.toarray())
    back = type(found)(tensor)
    assert back.device == tensor.device.type
    assert_same(back, matrix)


@given(matrices(FLOATING, ["csr", "csc", "coo"]))
def test_cupy_matrices_stay_on_the_gpu(matrix):
    theirs = getattr(pytest.importorskip("cupyx.scipy.sparse"), f"{matrix.format}_matrix")
    found = spargel.csc_array(theirs(matrix))
    assert found.device == "cuda"
    assert_same(found, matrix.tocsc())


@given(matrices(), formats, st.booleans())
def test_conversions(backend, matrix, format, transposed):
    found, matrix = (
        (ours(matrix, backend).T, matrix.T) if transposed else (ours(matrix, backend), matrix)
    )
    assert_same(found, matrix)
    assert_same(getattr(found, f"to{format}")(), matrix.asformat(format))
    assert_same(found.conj(), matrix.conj())
    assert_same(found.to("cpu").to(backend), matrix)
    assert_same(copy.deepcopy(found), matrix)
    loaded = pickle.loads(pickle.dumps(found))
    assert loaded.device == backend
    assert_same(loaded, matrix)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@given(matrices(), st.sampled_from([*FLOATING, np.bool_, np.int16, np.int64]))
def test_astype(backend, matrix, dtype):
    summed = matrix.tocsr().asformat(matrix.format)
    assert_same(ours(matrix, backend).astype(dtype), summed.astype(dtype), matrix.dtype)


@given(matrices(), st.integers(-8, 8))
def test_diagonal(backend, matrix, k):
    assert_close(ours(matrix, backend).diagonal(k), matrix.toarray().diagonal(k))
    assert_close(ours(matrix, backend).T.diagonal(k), matrix.toarray().T.diagonal(k))


@pytest.mark.usefixtures("double_precision")
@given(matrices(), st.sampled_from([None, 0, 1, -1, -2]))
def test_sum(backend, matrix, axis):
    assert_close(ours(matrix, backend).sum(axis), matrix.toarray().sum(axis))
    assert_close(ours(matrix, backend).T.sum(axis), matrix.toarray().T.sum(axis))


@pytest.mark.usefixtures("double_precision")
@given(matrices(), st.sampled_from([3, 0, -0.25, 2 - 1j, np.float32(1.5), np.int16(700)]))
def test_scalar_multiples(backend, matrix, multiplier):
    found, dense = ours(matrix, backend), matrix.toarray()
    assert_close((found * multiplier).toarray(), dense * multiplier, matrix.dtype)
    assert_close((multiplier * found.T).toarray(), multiplier * dense.T, matrix.dtype)
    if multiplier:
        assert_close((found / multiplier).toarray(), dense / multiplier, matrix.dtype)
    if matrix.dtype != bool:
        assert_close((-found).toarray(), -dense)
    assert_close(found.toarray(), dense)


@pytest.mark.usefixtures("double_precision")
def test_whole_numbers_sum_as_in_scipy_or_are_refused(backend):
    for dtype in WHOLE:
        arguments = (np.array([100, 100], dtype), ([0, 0], [0, 0]))
        assert_same(spargel.csr_array(arguments, device=backend), sp.csr_array(arguments))
    with pytest.raises(OverflowError, match="not exact"):
        spargel.csr_array([[2**53 + 1]], device=backend)
    with pytest.raises(OverflowError, match="not exact"):
        spargel.csr_array([[2**30]], device=backend) @ np.array([2**30])
    wide = spargel.csr_array(10**7 * np.eye(200, dtype=int), device=backend)
    assert (wide @ np.full(200, 10**7) == 10**14).all()


def test_the_repr_says_what_and_where(backend):
    text = repr(spargel.bsr_array(np.eye(4, dtype="f"), blocksize=(2, 2), device=backend))
    for words in ("Block", "(4, 4)", "8 stored", "float32", "2x2", backend.removeprefix("cpu")):
        assert words in text


def test_devices_lists_what_can_be_named():
    found = spargel.devices()
    assert found[0].id == "cpu"
    for device in found:
        assert spargel.csr_array((1, 1), device=device).device == device.id


@given(matrices([np.float64, np.complex128]), st.sampled_from(["A.mtx", "A.mtx.gz"]))
def test_files_pass_between_spargel_and_scipy(backend, matrix, name):
    spargel.mmwrite(name, ours(matrix, backend).T)
    assert_same(spargel.mmread(Path(name), device=backend), matrix.T.tocsr())
    if matrix.nnz:
        assert_close(scipy.io.mmread(name, spmatrix=False).toarray(), matrix.T.toarray())
        scipy.io.mmwrite("B.mtx", matrix)
        assert_same(spargel.mmread("B.mtx", device=backend), matrix.tocsr())


def test_a_sparse_vector_has_powers_and_is_written_as_a_column():
    spargel.mmwrite("v.mtx", spargel.csr_array([[0.0, 3, -2]])[0] ** 2)
    assert scipy.io.mmread("v.mtx", spmatrix=False).toarray().tolist() == [[0], [9], [4]]


def test_dense_files_and_file_objects():
    dense = np.arange(6.0).reshape(2, 3)
    spargel.mmwrite("dense", dense[:, ::-1])
    assert_close(spargel.mmread("dense.mtx", dtype="f"), dense[:, ::-1].astype("f"))
    for stream in (io.BytesIO(), io.StringIO()):
        spargel.mmwrite(stream, sp.csr_array(dense))
        stream.seek(0)
        assert_close(spargel.mmread(stream).toarray(), dense)


@pytest.mark.parametrize("value", [2**53 + 1, 2**63 - 1, -(2**53) - 1])
@pytest.mark.parametrize(
    "start", ["array integer general\n1 1\n", "coordinate integer general\n1 1 1\n1 1"]
)
def test_integers_that_a_file_cannot_give_exactly_are_refused(start, value):
    with pytest.raises(OverflowError, match=r"2\*\*53"):
        spargel.mmread(io.StringIO(f"%%MatrixMarket matrix {start} {value}\n"), dtype="int64")


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_repeated_true_is_summed_once(axis):
    A = spargel.coo_array(([True, True, True], ([0, 0, 1], [2, 2, 2])))
    for matrix in (A, A.T):
        assert np.array_equal(matrix.sum(axis), matrix.toarray().sum(axis))
