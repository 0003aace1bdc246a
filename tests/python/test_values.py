"""`data`, sums, quotients, large integers and NumPy's functions, against SciPy and NumPy."""

import math
import operator

import numpy as np
import pytest
import scipy.sparse as sp
import spargel
from hypothesis import given
from hypothesis import strategies as st
from kinds import FLOATING, LIBRARIES, WHOLE, assert_close, library, matrices, ours, seeds, values

DENSE = np.array([[1, 2, 0], [0, 3, 4], [5, 0, 6]], np.float32)
axes = st.sampled_from([None, 0, 1, -1, -2, (0, 1), (-1, 0), (1,)])


@pytest.fixture
def A(backend):
    return spargel.csr_array(DENSE, device=backend)


# ---- data ----

STEPS = [
    "A.data = new",
    "T.data = new",
    "A.T.data = new",
    "A.data = A.data * 2",
    "T.data = T.data[::-1].copy()",
    "A.data *= 2",
    "T.data += 1",
    "A.T.data[:] = new",
    "held = A.data",
    "held = T.data[:]",
    "held *= 3",
    "A *= 2",
    "T /= 2",
    "T = A.T",
    "A = T.T",
]


@given(st.sampled_from(["csr", "csc", "coo"]), st.lists(st.sampled_from(STEPS), min_size=8))
def test_values_are_shared_just_as_in_scipy(backend, format, steps):
    matrix = sp.csr_array(DENSE).asformat(format)
    worlds = [{"A": A, "T": A.T, "held": np.ones(6)} for A in (ours(matrix, backend), matrix)]
    for turn, step in enumerate(steps[:20]):
        for names in worlds:
            exec(step, {"new": np.arange(turn, turn + 6, dtype="f")}, names)
        found, expected = worlds
        assert np.array_equal(found["held"], expected["held"])
        for name in "AT":
            assert np.array_equal(found[name].toarray(), expected[name].toarray())


def test_assigning_values_keeps_the_plans_of_a_matrix_that_has_a_transpose(A):
    transpose = A.T
    A @ DENSE[0]
    A.data = np.ones(6, "f")
    assert (len(A.plans), transpose.sum()) == (1, DENSE.sum())


@pytest.mark.parametrize("format", ["csr", "coo", "bsr"])
@pytest.mark.parametrize(
    ("own", "value", "expected"),
    [
        ("?", np.int8(5), "b"),
        ("b", np.uint8(200), "h"),
        ("i", np.int64(10**12), "q"),
        ("Q", np.int64(-1), "q"),
        ("q", 0.5, "d"),
        ("e", np.float32(1e9), "f"),
        ("f", 1e300, "d"),
        ("d", np.complex64(1j), "D"),
        ("d", np.float32(2), "d"),
    ],
)
def test_assigned_values_are_never_narrowed(backend, format, own, value, expected):
    A = spargel.csr_array(DENSE.astype(own), device=backend).asformat(format)
    A.data = np.full(A.data.shape, value)
    assert A.dtype == expected
    assert np.array_equal(A.toarray(), np.where(DENSE, value, 0))


def test_a_refused_assignment_changes_nothing(A):
    data, transpose = A.data, A.T
    with pytest.raises(OverflowError):
        A.data = np.full(6, 2**53 + 1)
    data *= 2
    assert np.array_equal(A.toarray(), 2 * DENSE)
    assert np.array_equal(transpose.toarray(), 2 * DENSE.T)


@given(matrices([np.float32]))
def test_data_stays_live_if_no_zero_is_eliminated(backend, matrix):
    matrix.sum_duplicates()
    A = ours(matrix, backend)
    data = A.data
    A.eliminate_zeros()
    data *= 2
    assert_close(A.toarray(), 2 * matrix.toarray())


@pytest.mark.parametrize("change", ["A.data[0] = 0; A.eliminate_zeros()", "A[0, 1] = 7"])
def test_no_write_is_lost_when_entries_move(backend, change):
    A = spargel.csr_array((np.float32([1, 2, 3]), [1, 0, 1], [0, 2, 3]), device=backend)
    data, transpose = A.data, A.T
    exec(change)
    with pytest.raises(ValueError, match="read-only"):
        data *= 2
    A.data *= 2
    assert np.array_equal(transpose.toarray(), A.toarray().T)
    assert A[1, 1] == 6


def test_a_vector_changes_in_place_and_its_row_is_another_array(A):
    vector = A[0]
    data, row = vector.data, vector.reshape(1, -1)
    vector *= 6
    vector /= 2
    row.data = np.zeros(2, "f")
    assert list(data) == list(vector.data) == [3, 6]


# ---- Sums ----


@pytest.mark.filterwarnings("ignore:Casting complex")
@given(matrices(), axes, st.sampled_from([None, None, bool, np.int8, np.int64, *FLOATING]))
def test_sums_cast_and_then_add_as_numpys_do(backend, matrix, axis, dtype):
    matrix = matrix * matrix.dtype.type(3)
    A, dense = ours(matrix, backend), matrix.toarray()
    for found, expected in ((A, dense), (A.T, dense.T)):
        assert_close(found.sum(axis, dtype), expected.sum(axis, dtype), matrix.dtype)
        if dense.size and dtype in (None, *FLOATING):
            assert_close(found.mean(axis, dtype), expected.mean(axis, dtype), matrix.dtype)


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("dtype", [np.float16, *FLOATING])
def test_long_sums_are_accurate(backend, format, dtype):
    n, value = 300_000, dtype(0.1)
    A = spargel.csr_array((np.full(n, value), np.arange(n), [0, n]), device=backend)
    A, exact = A.asformat(format), math.fsum([float(value.real)] * n)
    slack = np.finfo(dtype).eps * (64 if np.finfo(dtype).bits == 64 else 1)
    for found in (A.sum(), A.sum(1)[0], A.T.sum(0)[0], A[0].sum(), complex(A.mean()) * n):
        assert abs(complex(found) - exact) <= slack * exact


@pytest.mark.parametrize("format", ["csr", "coo"])
@pytest.mark.parametrize("value", [0.1, 0.1 - 0.3j])
def test_long_sums_of_columns_are_accurate(backend, format, value):
    """A plain loop would be wrong by over 10000 times the precision."""
    n = 300_000
    A = ours(sp.csr_array(np.full((n, 2), value)).asformat(format), backend)
    for found in (A.sum(0), A.T.sum(1)):
        assert np.allclose(found, n * value, 64 * np.finfo(float).eps, 0)


def test_a_sum_goes_into_out(A):
    out = np.empty(3)
    assert A.sum(0, out=out) is out
    assert list(out) == list(DENSE.sum(0))
    with pytest.raises(ValueError, match="out has shape"):
        A.sum(out=out)


# ---- Quotients ----


@given(matrices([np.float32, np.float64, *WHOLE], ["csr", "csc"]), seeds)
def test_real_quotients_have_numpys_bits(backend, matrix, rng):
    A, dense, (rows, cols) = ours(matrix, backend), matrix.toarray(), matrix.shape
    divisors = [49, 0.1, np.float32(3), np.float64(1e-3), np.int16(7)]
    for shape in ((cols,), (rows, 1), (1, 1), (rows, cols)):
        divisors += [rng.uniform(1, 9, shape).astype(dtype) for dtype in "efdb"]
    for divisor in divisors:
        for found, expected in ((A, dense), (A.T.T, dense), (A.tocoo(), dense)):
            result = (found / divisor).toarray()
            assert result.dtype == (expected / divisor).dtype
            assert np.array_equal(result, expected / divisor)


@pytest.mark.parametrize("name", LIBRARIES)
@given(matrices(FLOATING), st.sampled_from(FLOATING), seeds)
def test_divisors_of_any_kind_broadcast(backend, name, matrix, dtype, rng):
    A, dense = ours(matrix, backend).T, matrix.toarray().T
    rows, cols = (3 if size == 1 else size for size in dense.shape)
    for shape in ((cols,), (rows, 1), (rows, cols)):
        divisors = values(rng, shape, dtype) + 2
        assert_close((A / library(name)(divisors)).toarray(), dense / divisors, matrix.dtype)


@pytest.mark.parametrize(
    ("dtype", "number"),
    [
        *(("d", number) for number in (49.0, 5e-324, 1.7e308)),
        *(("f", number) for number in (1e-45, 0.1)),
        *(("D", number) for number in (41.0, 1e-310j, 1e300 + 1e300j)),
        ("e", 6e-8),
    ],
)
def test_a_number_over_itself_is_one(backend, dtype, number):
    dense = np.full((1, 1), number, dtype)
    A = spargel.csr_array(dense, device=backend)
    quotients = [A / number, A / dense, A / dense[0], operator.itruediv(A.copy(), number)]
    assert [each.toarray().item() for each in quotients] == [1] * 4
    assert (A[0] / number).toarray().item() == 1


def test_division_by_zero_reaches_only_what_is_stored(A):
    for quotient in (A / 0, A / np.zeros(3), operator.itruediv(A.copy(), 0)):
        assert np.array_equal(quotient.toarray(), np.where(DENSE, np.inf, 0))
    assert (A.astype("e") / 1e5)[2, 2] == np.float16(6e-5)
    with pytest.raises(TypeError, match="cannot hold"):
        operator.itruediv(A.astype(int), 2)


# ---- Large integers ----

NEAR = 2**53 - 1


@pytest.mark.parametrize(
    "line",
    [
        "repeats.toarray()",
        "repeats.diagonal()",
        "repeats.tocsr()",
        "repeats[0, 0]",
        "repeats.astype(float)",
        "repeats.sum()",
        "spargel.mmwrite('A.mtx', repeats)",
        "row.sum()",
        "row.sum(1)",
        "row[0].sum()",
        "row.T.sum(0)",
        "make([[2**32]]) ** 2",
        "make([[2**32]]) * 2**32",
        "make(np.int8([[1]])) * 1000",
        "make(np.uint8([[1]])).__imul__(-1)",
        "make(NEAR * np.eye(1100, dtype=int)).trace()",
    ],
)
def test_an_integer_that_would_be_rounded_or_wrapped_is_refused(backend, line):
    def make(given):
        return spargel.coo_array(given, device=backend)

    names = {"np": np, "spargel": spargel, "make": make, "NEAR": NEAR, "row": make([[NEAR, 2, -5]])}
    names["repeats"] = make(([NEAR, 2, -5], ([0, 0, 0], [0, 0, 0])))
    with pytest.raises(OverflowError):
        eval(line, names)


def test_large_integers_that_fit_are_exact(backend):
    A = spargel.coo_array(([NEAR - 2, 1, -NEAR], ([0, 0, 1], [0, 0, 1])), device=backend)
    assert A.toarray().tolist() == [[NEAR - 1, 0], [0, -NEAR]]
    assert (A.sum(0).tolist(), A.trace()) == ([NEAR - 1, -NEAR], -1)
    assert spargel.csr_array(np.full((9, 9), 2**31 - 1, "i"), device=backend).sum() == 81 * (
        2**31 - 1
    )


def test_a_cast_keeps_the_elements_of_a_matrix_with_repeats(backend):
    A = spargel.coo_array(([True, True], ([0, 0], [0, 0])), device=backend)
    assert A.astype("f")[0, 0] == (A / 1)[0, 0] == (A * 1.0)[0, 0] == 1


# ---- NumPy's functions ----


def test_numpys_dot_is_the_matrix_product(A):
    x, S = DENSE[0], sp.csr_array(DENSE)
    pairs = [(A, DENSE), (S, DENSE), (DENSE, DENSE), (A[1], DENSE[1]), (x, x), (2, 2)]
    for sparse, dense in pairs[0], pairs[3]:
        for other, plain in pairs:
            for found, expected in (
                (np.dot(sparse, other), np.dot(dense, plain)),
                (np.dot(other, sparse), np.dot(plain, dense)),
            ):
                assert np.array_equal(
                    found.toarray() if spargel.issparse(found) else found, expected
                )


def test_numpys_functions_that_only_ask_the_array_agree(A):
    for function in (np.shape, np.ndim, np.sum, np.mean, np.nonzero, np.result_type, np.isrealobj):
        assert np.array_equal(function(A), function(DENSE))
        assert np.array_equal(function(A[0]), function(DENSE[0]))
    assert np.array_equal(np.sum(A, axis=1), DENSE.sum(1))
    assert np.array_equal(np.transpose(A).toarray(), DENSE.T)
    assert np.array([[A, None], [None, A]], object)[1, 1] is A


@pytest.mark.parametrize(
    "line",
    [
        *(f"np.{name}(A)" for name in ("any", "prod", "std", "cumsum")),
        *(f"np.{name}(A)" for name in ("copy", "ravel", "sort", "zeros_like", "linalg.norm")),
        *(f"np.{name}(A, A)" for name in ("inner", "outer", "vdot", "kron", "array_equal")),
        "np.dot(A, np.ones((3, 3, 3)))",
        "np.linalg.multi_dot([A, A])",
        "np.einsum(',', A, A)",
        "np.hstack([A, A])",
        "np.where(A, 1, 0)",
        "np.asarray(A, float)",
        "np.asarray(A) * 2",
        "x.dot(A)",
    ],
)
def test_numpys_other_functions_refuse(line):
    matrix = spargel.csr_array(DENSE)
    for A in matrix, matrix[0]:
        if A.ndim == 2 or "np.dot" not in line:
            with pytest.raises(TypeError):
                eval(line, {"np": np, "A": A, "x": DENSE[0]})


@given(matrices())
def test_real_and_imaginary_parts_are_scipys(backend, matrix):
    A = ours(matrix, backend)
    for part in (np.real, np.imag):
        for found, expected in ((part(A), part(matrix)), (part(A.T), part(matrix.T))):
            assert (found.format, found.device) == (expected.format, backend)
            assert_close(found.toarray(), expected.toarray())


@pytest.mark.parametrize(
    "line",
    [
        *(f"np.{name}(A)" for name in ("real", "imag", "flip", "argwhere")),
        *(f"np.{name}_indices_from(M)" for name in ("diag", "tril", "triu")),
        *("np.flip(A, 0)", "np.inner(A, 2)", "np.kron(2, A)"),
    ],
)
def test_numpys_functions_that_need_no_dense_array_agree(line):
    dense = DENSE + 2j * np.triu(DENSE)
    matrix = spargel.csr_array(dense)
    for A, D in ((matrix, dense), (matrix[0], dense[0])):
        found = eval(line, {"np": np, "A": A, "M": matrix})
        found = found.toarray() if spargel.issparse(found) else found
        assert np.array_equal(found, eval(line, {"np": np, "A": D, "M": dense}))


def test_numpy_saves_a_sparse_array_as_an_object(A):
    np.save("one.npy", A)
    np.save("list.npy", [A, A.T])
    np.save("dict.npy", {"A": A})
    loaded = [np.load(f"{name}.npy", allow_pickle=True) for name in ("one", "list", "dict")]
    found = [loaded[0].item(), loaded[1][0], loaded[2].item()["A"]]
    for save in (np.savez, np.savez_compressed):
        save("all.npz", A[1], A=A, dense=DENSE)
        with np.load("all.npz", allow_pickle=True) as saved:
            assert np.array_equal(saved["arr_0"].item().toarray(), DENSE[1])
            assert np.array_equal(saved["dense"], DENSE)
            found.append(saved["A"].item())
    assert all(np.array_equal(matrix.toarray(), DENSE) for matrix in found)
