"""The constructors, and the methods that change a shape or an order, judged by SciPy's."""

import numpy as np
import pytest
import scipy.sparse as sp
import spargel
from hypothesis import given
from hypothesis import strategies as st
from kinds import FLOATING, FORMATS, LIBRARIES, WHOLE, assert_close, library, matrices, ours, seeds
from kinds import values as random_values

dtypes = st.sampled_from(FLOATING + WHOLE)
formats = st.sampled_from([None, *FORMATS])
sizes = st.integers(0, 9)


def assert_like(found, expected, format=None):
    """In family, type and value, and in format where one is named."""
    assert spargel.isspmatrix(found) == sp.isspmatrix(expected)
    assert format in (None, found.format)
    assert_close(found.toarray(), expected.toarray())


def test_every_name_of_scipy_sparse_is_there():
    names = {name for name in sp.__all__ if callable(getattr(sp, name))}
    assert len(names) > 50
    assert names - set(spargel.__all__) == set()


@given(sizes, sizes, seeds, dtypes, formats)
def test_identities(backend, m, n, rng, dtype, format):
    k = int(rng.integers(-m, n + 1))
    options = {"dtype": dtype, "format": format}
    for name, arguments in [("eye_array", {"n": n, "k": k}), ("eye", {"k": 0}), ("identity", {})]:
        found = getattr(spargel, name)(m, **arguments, **options, device=backend)
        assert found.device.startswith(backend)
        assert_like(found, getattr(sp, name)(m, **arguments, **options), format or "csr")


@given(sizes, sizes, seeds, dtypes, formats)
def test_diagonals_may_be_numbers_or_too_long(backend, m, n, rng, dtype, format):
    offsets = rng.permutation(np.arange(-m, n + 1))[: rng.integers(1, 5)]
    diagonals = [random_values(rng, rng.choice([1, 9]), dtype) for _ in offsets]
    options = {"offsets": offsets, "shape": (m, n), "dtype": None}
    for name in ("diags_array", "diags"):
        found = getattr(spargel, name)(diagonals, **options, format=format, device=backend)
        expected = getattr(sp, name)(diagonals, **options)
        assert_like(found, expected, format or "csr")
        assert found.nnz == expected.count_nonzero()


@given(sizes, sizes, sizes, seeds, dtypes)
def test_spdiags_aligns_its_rows_with_the_columns(backend, m, n, width, rng, dtype):
    offsets = rng.permutation(np.arange(-11, 12))[:6]
    data = random_values(rng, (6, width), dtype)
    assert_like(
        spargel.spdiags(data, offsets, m, n, device=backend), sp.spdiags(data, offsets, m, n)
    )
    assert_like(spargel.spdiags(data, offsets, device=backend), sp.spdiags(data, offsets))


@pytest.mark.parametrize("name", LIBRARIES)
def test_diagonals_of_any_library_stay_where_they_are(name):
    array, x = library(name), np.float32([1, 2, 3])
    A = spargel.diags_array([array(x), array(x[::2])], offsets=[0, -1])
    assert A.device.startswith("cuda" if name in ("cupy", "torch-cuda") else "cpu")
    A.setdiag(array(4 * x), 1)
    assert_close(A.toarray(), np.float32([[1, 4, 0], [1, 2, 8], [0, 3, 3]]))


def test_whole_diagonals_become_floating_unless_a_dtype_is_named():
    with pytest.warns(FutureWarning, match="dtype=None") as caught:
        assert spargel.diags([1, 2]).dtype == np.float64
    assert caught[0].filename == __file__
    assert spargel.diags([1, 2], dtype=None).dtype == np.int64
    assert spargel.diags_array([2.9], shape=(1, 1), dtype=np.int8).toarray().tolist() == [[2]]


@given(matrices(), matrices(), formats, st.booleans())
def test_kronecker_products(backend, S, T, format, flip):
    A, B = ours(S, backend), ours(T, backend)
    A, S = (A.T, S.T) if flip else (A, S)
    found = spargel.kron(A, B, format)
    assert format in (None, found.format)
    assert isinstance(found, spargel.sparray)
    narrow = np.float32 if {S.dtype.char, T.dtype.char} & set("fF") else None
    assert_close(found.toarray(), np.kron(S.toarray(), T.toarray()), narrow)


@given(seeds, dtypes, formats)
def test_kronecker_sums(backend, rng, dtype, format):
    X, Y = (random_values(rng, (n, n), dtype) * (rng.random((n, n)) < 0.4) for n in (3, 4))
    found = spargel.kronsum(spargel.csc_array(X, device=backend), sp.coo_matrix(Y), format)
    expected = np.kron(np.eye(4, dtype=dtype), X) + np.kron(Y, np.eye(3, dtype=dtype))
    assert_like(found, sp.csr_array(expected), format or "csr")


def test_a_kronecker_product_of_vectors_is_a_vector():
    row = spargel.csr_array([[1.0, 0, 2]])[0]
    assert_close(spargel.kron(row, [3, 4]).toarray(), np.kron([1.0, 0, 2], [3, 4]))
    assert spargel.expand_dims(row, axis=-1).toarray().tolist() == [[1], [0], [2]]


@pytest.mark.parametrize("dtype", [np.float16, *FLOATING, *WHOLE])
def test_a_seed_gives_one_random_array_on_every_device_and_in_every_format(backend, dtype):
    options = {"density": 0.3, "dtype": dtype}
    A = spargel.random_array((20, 30), **options, rng=5, device=backend, format="csc")
    B = spargel.random(20, 30, **options, random_state=np.random.default_rng(5))
    assert (A.nnz, A.dtype, A.format, B.format) == (180, dtype, "csc", "coo")
    assert np.array_equal(A.toarray(), B.toarray())
    assert spargel.isspmatrix_coo(B)
    assert not np.array_equal(A.toarray(), spargel.rand(20, 30, **options, rng=6).toarray())
    assert len(set(A.data)) > 50 or dtype is np.bool_


def test_random_arrays_follow_numpys_state_and_a_sampler():
    drawn = []
    for _ in range(2):
        np.random.seed(3)
        drawn += [spargel.rand(9, 9, 0.5).toarray().tolist() for _ in range(2)]
    assert drawn[:2] == drawn[2:]
    assert drawn[0] != drawn[1]
    assert list(spargel.random(3, 4, 0.25, data_rvs=np.arange).data) == [0, 1, 2]
    assert spargel.random_array((50,), density=0.1).shape == (50,)
    assert spargel.random_array((2**40, 2**40), density=2.0**-75).nnz == 32


@given(matrices(), seeds, st.sampled_from("CF"), st.booleans())
def test_reshape(backend, S, rng, order, flip):
    A, S = (ours(S, backend).T, S.T) if flip else (ours(S, backend), S)
    count = S.shape[0] * S.shape[1]
    rows = rng.choice([n for n in range(1, count + 2) if count % n == 0])
    for shape in [(rows, -1), (count,)]:
        found = A.reshape(shape, order=order)
        assert_close(found.toarray(), S.toarray().reshape(shape, order=order))


@given(matrices(), sizes, sizes, st.booleans())
def test_resize_is_in_place_and_leaves_a_transpose_alone(backend, S, m, n, flip):
    A, S = (ours(S, backend).T, S.T) if flip else (ours(S, backend), S)
    earlier = A.T
    A.resize(m, n)
    assert A.format == S.format
    assert_close(A.toarray(), np.pad(S.toarray(), ((0, m), (0, n)))[:m, :n])
    assert_close(earlier.toarray(), S.toarray().T)


@given(matrices(), seeds, st.booleans())
def test_setdiag(backend, S, rng, flip):
    A, S = (ours(S, backend).T, S.T) if flip else (ours(S, backend), S)
    expected = sp.lil_array(S) if all(S.shape) else None
    for length in (None, 1, 3, 30) if expected is not None else ():
        k = int(rng.integers(1 - S.shape[0], S.shape[1]))
        values = random_values(rng, length or 1, S.dtype)
        for each in (A, expected):
            each.setdiag(values if length else values[0], k)
        assert_like(A, expected, S.format)


def test_a_diagonal_may_be_set_from_the_arrays_own_values(backend):
    A = spargel.diags_array([1.0, 2, 3], device=backend)
    A.setdiag(A.data[::-1])
    assert list(A.diagonal()) == [3, 2, 1]


@pytest.mark.parametrize("format", ["csr", "csc", "bsr"])
def test_sorting_keeps_repeats_and_summing_merges_them(backend, format):
    data = np.arange(1.0, 21).reshape(5, 2, 2) if format == "bsr" else np.arange(1.0, 6)
    arrays = (data, [2, 0, 2, 1, 0], [0, 3, 3, 5])
    S = getattr(sp, f"{format}_array")(arrays, copy=True)
    A = getattr(spargel, f"{format}_array")(arrays, device=backend)
    assert list(A.sorted_indices().indices) == [0, 2, 2, 0, 1]
    for step in ("copy", "sort_indices", "sum_duplicates"):
        for each in (A, S):
            getattr(each, step)()
        for name in ("has_sorted_indices", "has_canonical_format", "indptr", "indices", "data"):
            assert np.array_equal(getattr(A, name), getattr(S, name)), (step, name)


def test_a_false_claim_of_order_skips_the_sort_but_spoils_no_result(backend):
    A = spargel.csr_array(([1.0, 2, 4], [1, 0, 1], [0, 3]), device=backend)
    A.has_sorted_indices = A.has_canonical_format = True
    A.sort_indices()
    A.sum_duplicates()
    assert (list(A.indices), A[0, 1], (A + A).nnz) == ([1, 0, 1], 5, 2)
    A.has_canonical_format = False
    A.sum_duplicates()
    assert (list(A.data), A.has_canonical_format) == ([2, 5], True)


@given(matrices(formats=["coo"]), st.booleans())
def test_canonical_coo_is_in_the_order_of_rows_as_find_is(backend, S, flip):
    A, S = (ours(S, backend).T, S.T) if flip else (ours(S, backend), S)
    for found, expected in zip(spargel.find(A), sp.find(S), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    A.sum_duplicates()
    S = S.tocsr().tocoo()
    assert A.has_canonical_format
    assert np.array_equal(A.coords, S.coords)
    assert_close(A.data, S.data)


def test_a_result_is_a_matrix_or_an_array_as_its_operands_are():
    dense = np.eye(2)
    array, matrix = spargel.coo_array(dense), spargel.coo_matrix(dense)
    for operands, joined, multiplied in [
        ([matrix, matrix], True, True),
        ([matrix, dense], True, True),
        ([matrix, array], False, False),
        ([matrix, sp.csr_array(dense)], False, False),
        ([sp.csr_matrix(dense), dense], False, True),
    ]:
        for join in (spargel.hstack, spargel.vstack, spargel.block_diag):
            assert spargel.isspmatrix(join(operands)) == joined
        for result in (
            spargel.kron(*operands),
            spargel.kronsum(*operands),
            spargel.bmat([operands]),
        ):
            assert spargel.isspmatrix(result) == multiplied
        assert not spargel.isspmatrix(spargel.block_array([operands]))
    assert spargel.isspmatrix_coo(spargel.tril(matrix))
    assert not spargel.isspmatrix_csr(matrix)
    assert spargel.isspmatrix_lil(sp.lil_matrix(dense))
    assert not spargel.isspmatrix_lil(matrix)


@pytest.mark.parametrize(
    "key",
    [
        *[(None, 1, 2), (1, None, 2, None), (None, 1), (1, None), (1, slice(None), None)],
        *[(None, ..., 2), (..., None, 2), (None, [0, 1], 2), (1, None, [2, 0]), ([1], [2], None)],
    ],
    ids=str,
)
def test_none_adds_an_axis_as_in_numpy(backend, key):
    dense = np.arange(6.0).reshape(2, 3)
    assert_close(spargel.csr_array(dense, device=backend)[key].toarray(), dense[key])


def test_index_types_are_chosen_and_checked_as_by_scipy():
    wide = np.int64([1, 2])
    for arguments in [(), (wide,), (wide, None, True), ([wide << 40], 1, True), ((), 2**31)]:
        assert spargel.get_index_dtype(*arguments) is sp.get_index_dtype(*arguments)
    A = spargel.csr_array(([1.0], ([0], [300])))
    assert [x.dtype for x in spargel.safely_cast_index_arrays(A, np.int16)] == [np.int16] * 2
    with pytest.raises(ValueError, match="too large for my solver"):
        spargel.safely_cast_index_arrays(A, np.int8, "my solver")


@pytest.mark.parametrize(
    ("statement", "error", "words"),
    [
        ("eye(2, format='dia')", NotImplementedError, "no DIA format"),
        ("kron(A, A, 'lil')", NotImplementedError, "no LIL format"),
        ("eye(2, k=3)", ValueError, "out of bounds"),
        ("eye(-1)", ValueError, "shape"),
        ("diags([[1.0], [2.0]], [0, 0])", ValueError, "more than once"),
        ("diags([[1.0, 2.0]], [0], (3, 3))", ValueError, "has 2 values, but needs 3"),
        ("diags([[1.0]], [0, 1])", ValueError, "one offset for each"),
        ("spdiags([[1.0]], [0, 1])", ValueError, "a row for each"),
        ("kronsum(A, A)", ValueError, "must be square"),
        ("kron([[2**30]], [[2**30]])", OverflowError, "2\\*\\*53"),
        ("rand(2, 2, 1.5)", ValueError, "density is 1.5"),
        ("random(2, 2, 1, data_rvs=lambda n: [1.0])", ValueError, "sampler gave"),
        ("A.reshape(4, -1)", ValueError, "cannot reshape"),
        ("A.reshape(1, 2, 3)", ValueError, "two sizes"),
        ("A.reshape(3, 2, order='K')", ValueError, "order is 'K'"),
        ("A.resize(2, -1)", ValueError, "two sizes"),
        ("A.setdiag(1, 3)", ValueError, "exceeds"),
        ("A[None]", IndexError, "more than two dimensions"),
        ("matrix_transpose(A[0])", ValueError, "2-dimensional"),
        ("swapaxes(A, 0, 2)", ValueError, "Invalid axis"),
        ("permute_dims(A, (1, 1))", ValueError, "duplicate"),
        ("expand_dims(A)", NotImplementedError, "two dimensions"),
    ],
)
def test_a_mistake_is_named(statement, error, words):
    A = spargel.csr_array(np.ones((2, 3)))
    with pytest.raises(error, match=words):
        exec(statement, {**vars(spargel), "A": A})
    assert A.toarray().tolist() == [[1] * 3] * 2


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_a_hypersparse_array_never_gets_offsets(backend, dtype, flip):
    """On the CPU and CUDA, they would take terabytes."""
    n = 2**29 if backend == "vulkan" else 2**40
    last = n - 1
    places = ([last, 0, 5, 5], [3, last, 7, 7])
    A = spargel.coo_array((dtype([3, 1, 1, 1]), places[:: 1 - 2 * flip]), (n, n), device=backend)
    A = A.T if flip else A

    def listed(B):
        assert B.format == "coo"
        return [tuple(entry) for entry in np.transpose(spargel.find(B)).astype(np.int64).tolist()]

    entries = [(0, last, 1), (5, 7, 2), (last, 3, 3)]
    assert (A[5, 7], list(A[[last, 1], [3, 1]]), list(A[:, 3].coords[0])) == (2, [3, 0], [last])
    assert listed(A[:10, :10]) == [(5, 7, 2)]
    assert listed(A[::-1, [7, 3]]) == [(0, 1, 3), (last - 5, 0, 2)]
    assert listed(spargel.triu(A)) == entries[:2]
    assert listed(spargel.vstack([A, A])) == entries + [(i + n, j, x) for i, j, x in entries]
    assert listed(spargel.kron(A, [[0], [2]])) == [(2 * i + 1, j, 2 * x) for i, j, x in entries]
    assert listed(A + A) == listed(2 * A) == [(i, j, 2 * x) for i, j, x in entries]
    assert listed(A.multiply(A)) == [(i, j, x * x) for i, j, x in entries]
    assert listed(A @ A) == [(0, 3, 3)]
    assert listed(abs(A) != A) == listed(A - A) == []
    assert (A.sum(), A.max(), A.count_nonzero(), listed(A > 2)) == (6, 3, 3, [(last, 3, 1)])
    assert listed(spargel.block_diag([A, [[4]]])) == [*entries, (n, n, 4)]
    assert (A.trace(), A.trace(2), spargel.linalg.norm(A, 1), spargel.linalg.norm(A, -1)) == (
        0,
        2,
        3,
        0,
    )
    assert listed(A.max(0).reshape(1, -1)) == [(0, 3, 3), (0, 7, 2), (0, last, 1)]
    assert listed(A.softmax(0)) == [(i, j, 1) for i, j, _ in entries]
    assert listed(spargel.vstack([A, 2 * A]).topk(1, 0)) == [
        (i + n, j, 2 * x) for i, j, x in entries
    ]
    assert listed(spargel.hstack([A[:, :4].tocsc(), A[:, :0]])) == entries[2:]
    assert list(A[A > 1]) == [2, 3]
    wide = A[:10].tocsr()
    assert (wide @ wide.T).format == "csr"
    assert listed((wide @ wide.T).tocoo()) == [(0, 0, 1), (5, 5, 4)]
    assert spargel.extract(A, [[5, 7]])[0].tolist() == [[0, 2], [0, 0]]
    A[5, :] = 0
    A[9, 9] = 4
    A.eliminate_zeros()
    A.resize(n, 10)
    assert (A.nnz, listed(A)) == (2, [(9, 9, 4), (last, 3, 3)])


def test_a_diagonal_may_be_a_row_of_numpys_matrix():
    A = spargel.csr_matrix([[1.0, 2], [0, 4]])
    assert spargel.diags(A.sum(1).flatten(), [0]).toarray().tolist() == [[3, 0], [0, 4]]
    assert spargel.diags(A.sum(0), 0, shape=(2, 2)).toarray().tolist() == [[1, 0], [0, 6]]


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
@pytest.mark.parametrize("shapes", [((300, 20), (90, 9)), ((3, 900), (40, 30))])
def test_a_kronecker_product_for_several_threads_has_its_empty_rows(backend, shapes, format):
    S, T = (sp.random_array(shape, density=0.1, dtype=np.float32, rng=2) for shape in shapes)
    found = spargel.kron(spargel.coo_array(S, device=backend), T, format).to_scipy()
    expected = sp.kron(S, T, format)
    assert found.nnz == expected.nnz
    assert (found != expected).nnz == 0
