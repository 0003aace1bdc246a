"""Functions of elements, casts and pairs of matrices, against NumPy and SciPy."""

import operator
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
import spargel
from hypothesis import given
from hypothesis import strategies as st
from kinds import FLOATING, WHOLE, assert_close, library, matrices, ours, seeds, values
from spargel._stored._storage import Storage

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

EXACT = ["absolute", "negative", "conjugate", "sign", "rint", "floor", "ceil", "trunc", "sqrt"]
EXACT += ["square", "isnan", "isinf"]
ROUNDED = ["expm1", "log1p", "sin", "tan", "arcsin", "arctan", "sinh", "tanh", "arcsinh"]
ROUNDED += ["arctanh", "deg2rad", "rad2deg"]
EDGES = np.array([0, 0.5, 1, 1.5, 2.5, 30, 1e-40, 1e30, np.inf, np.nan])
EDGES = np.concatenate([EDGES, -EDGES])
INTEGERS = [np.int8, np.uint8, np.int16, np.uint32, np.int64]


def as_row(data, backend):
    return spargel.csr_array((data, np.arange(len(data)), [0, len(data)]), device=backend)


def assert_same(found, expected, ulps=0):
    """In type and value, with the signs of zeros."""
    assert found.dtype == expected.dtype
    if expected.dtype.kind != "f":
        assert np.array_equal(found, expected, equal_nan=True)
        return
    limits = np.finfo(expected.dtype)
    np.testing.assert_allclose(found, expected, ulps * limits.eps, ulps * limits.smallest_subnormal)
    assert np.array_equal(np.signbit(found[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize("name", EXACT + ROUNDED)
def test_real_functions_agree_with_numpy_at_the_edges(backend, name):
    function = getattr(np, name)
    for dtype in (np.float16, np.float32, np.float64):
        data = EDGES.astype(dtype)
        assert_same(function(as_row(data, backend)).data, function(data), 6 * (name in ROUNDED))


@pytest.mark.parametrize("name", ["sqrt", "sign", "absolute", "arcsin", "arctanh"])
def test_complex_functions_take_numpys_side_of_a_branch_cut(backend, name):
    data = np.empty((len(EDGES), len(EDGES)), complex)
    data.real, data.imag = EDGES[:, None], EDGES
    data = data[np.isfinite(data) & (abs(data) != 1)]
    function = getattr(np, name)
    np.testing.assert_allclose(function(as_row(data, backend)).data, function(data), 1e-14)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize(
    "line", ["abs(x)", "-x", "x * 3", "x // 7", "x // 0", "x % 7", "x % 0", "x / 4", "x > 100.5"]
)
def test_integers_wrap_around_as_numpys_do(backend, dtype, line):
    limits = np.iinfo(dtype)
    data = np.clip([-(2**40), -100, -1, 0, 1, 100, 2**40], limits.min, limits.max).astype(dtype)
    found = eval(line, {"x": as_row(data, backend)})
    assert_same(found.toarray()[0], eval(line, {"x": data}))


def test_powers_of_integers_are_exact_or_refused(backend):
    data = np.array([-7, 3, 100], np.int8)
    assert_same((as_row(data, backend) ** 5).data, data**5)
    assert (as_row(np.array([3]), backend) ** 33).data[0] == 3**33
    with pytest.raises(OverflowError, match=r"2\*\*53"):
        as_row(np.array([3]), backend) ** 34
    with pytest.raises(ValueError, match="negative integer powers"):
        as_row(data, backend) ** -1
    with pytest.raises(OverflowError):
        as_row(data, backend) * 1000


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.complex64])
def test_a_python_number_is_first_rounded_to_the_matrixs_type(backend, dtype):
    data = (np.arange(1, 40) / 10).astype(dtype)
    A = as_row(data, backend)
    assert_same((A == 0.1).toarray()[0], data == 0.1)
    assert_same((np.float64(0.1) == A).toarray()[0], data == np.float64(0.1))
    assert_same((A * 0.1).data, data * 0.1)
    assert_same((A * np.float64(0.1)).data, data * np.float64(0.1))
    A *= 0.1
    assert_same(A.data, data * 0.1)


@pytest.mark.parametrize("line", ["x.clip(-1, 2)", "x ** 2", "x ** 3.0", "x // 0.3", "x % -0.3"])
def test_functions_with_scalars_agree_with_numpy_at_the_edges(backend, line):
    found = eval(line, {"x": as_row(EDGES, backend)})
    assert_same(found.data, eval(line, {"x": EDGES}), 4 * ("3.0" in line))


@pytest.mark.parametrize("decimals", [-1, 0, 1, 3])
def test_rounding_to_decimals(backend, decimals):
    for dtype in (np.float32, np.float64, np.int32):
        data = (np.arange(-400, 400) * 0.05).astype(dtype)
        assert_same(round(as_row(data, backend), decimals).data, np.round(data, decimals))


@given(matrices(), st.sampled_from([*FLOATING, *WHOLE, np.float16]))
def test_casts_agree_with_numpy(backend, matrix, dtype):
    matrix = abs(matrix) if np.dtype(dtype).kind == "u" else matrix
    matrix = matrix * 7 if matrix.dtype.kind in "fc" else matrix
    with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
        found, expected = ours(matrix, backend).astype(dtype), matrix.toarray().astype(dtype)
    assert found.format == matrix.format
    assert_close(found.toarray(), expected, matrix.dtype)


@pytest.mark.parametrize("value", [np.nan, np.inf, 2.0**64, -(2.0**53)])
def test_a_cast_to_int64_refuses_what_it_cannot_keep(backend, value):
    with pytest.raises(OverflowError, match=r"2\*\*53"):
        as_row(np.array([1, value]), backend).astype(np.int64)


@given(matrices(), seeds, st.sampled_from(["maximum", "minimum", "__lt__", "__gt__", "__ne__"]))
def test_pairs_agree_with_numpy_and_store_no_zeros(backend, matrix, rng, name):
    matrix = matrix.tocsr()
    other = values(rng, matrix.shape, matrix.dtype) * (rng.random(matrix.shape) < 0.4)
    found = getattr(ours(matrix, backend), name)(spargel.csc_array(other, device=backend))
    expected = getattr(operator if "_" in name else np, name)(matrix.toarray(), other)
    assert_close(found.toarray(), expected)
    assert found.nnz == np.count_nonzero(expected)


@given(matrices(), seeds, st.sampled_from([np.float32, np.int16, np.complex128]), st.integers(0, 2))
def test_rows_and_columns_are_scaled(backend, matrix, rng, dtype, kept):
    shape = [(matrix.shape[0], 1), (1, matrix.shape[1]), matrix.shape][kept]
    scales = values(rng, shape, dtype)
    found = ours(matrix, backend).T.multiply(scales.T)
    assert_close(found.toarray().T, matrix.toarray() * scales, matrix.dtype)


@pytest.mark.parametrize("name", ["cupy", "torch-cuda"])
def test_scales_on_a_gpu_are_used_where_they_are(name):
    convert, device = library(name), "cuda"
    matrix = sp.random_array((3000, 70), density=0.2, format="csr", rng=0)
    scales = np.arange(3000.0)[:, None]
    found = ours(matrix, device).multiply(convert(scales))
    assert np.array_equal(found.toarray(), matrix.toarray() * scales)


def test_linear_functions_keep_the_order_of_entries_and_others_sum_repeats(backend):
    data, places = np.array([3.0, -5, 1 + 2j]), ([1, 1, 0], [0, 0, 1])
    A = spargel.coo_array((data, places), device=backend)
    for function in (lambda x: x * 2, lambda x: x / 2, np.negative, np.conjugate, np.real):
        assert np.array_equal(function(A).data, function(data))
    assert np.array_equal(abs(A).data, [abs(1 + 2j), 2])


def test_a_result_has_its_own_values_and_outlives_its_operand(backend):
    A = spargel.csr_array([[1.0, -2], [0, 3]], device=backend)
    B = abs(A)
    A.data[:] = 7
    B *= 2
    assert A.toarray().tolist() == [[7, 7], [0, 7]]
    del A
    assert B.toarray().tolist() == [[2, 4], [0, 6]]


def test_a_hypersparse_matrix_costs_its_entries(backend):
    n = 2**31 - 1
    A = spargel.coo_array(([-1.0, 2, -3], ([n - 1, 5, 5], [0, 7, 7])), (n, n), device=backend)
    assert (abs(A).sum(), (A < 0).nnz, (A * 2).astype(int).sum()) == (2, 2, -4)


@pytest.mark.parametrize("dtype", [np.float64, np.int64, np.uint8])
def test_no_values_go_through_the_host(backend, dtype, monkeypatch):
    A = spargel.csr_array(np.array([[1, 2], [0, 3]], dtype), device=backend)
    for name in ("_read_values", "_upload", "download", "indices"):
        monkeypatch.delattr(Storage, name)
    results = [abs(A), A > 1, A * 2, A / 2, -A, A**2, A + A.T, A - A, A.maximum(A.T), A != A.T]
    results += [A.multiply(np.ones((2, 1), dtype)), A.astype(np.int8), A.astype(bool), A.real]
    assert [result.nnz for result in results] == [3, 2, 3, 3, 3, 3, 4, 0, 4, 2, 3, 3, 3, 3]


def test_an_integer_that_wraps_around_to_zero_is_not_stored(backend):
    A = spargel.csr_array(np.uint8([[128, 0], [0, 3]]), device=backend)
    assert ((A + A).data.tolist(), (A * A).data.tolist()) == ([6], [9])
