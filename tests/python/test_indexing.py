"""Indexing, assignment, stacking and sparse arithmetic, against SciPy and NumPy."""

import operator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
import spargel
from hypothesis import given, settings
from hypothesis import strategies as st
from kinds import FLOATING, FORMATS, LIBRARIES, WHOLE, library, on_host, ours, seeds

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")


def whole_numbers(rng, shape, dtype, density=0.4):
    """Small, so that every sum and product is exact."""
    dense = rng.integers(-3, 4, shape) * (rng.random(shape) < density)
    if np.dtype(dtype).kind == "c":
        dense = dense * rng.choice([1, 1j, 1 - 1j], shape)
    return (abs(dense) if np.dtype(dtype).kind == "u" else dense).astype(dtype)


def pair(rng, shape, dtype, device):
    """Ours in any format, perhaps as a transpose, and SciPy's."""
    theirs = sp.csr_array(whole_numbers(rng, shape, dtype))
    format = rng.choice(FORMATS)
    if rng.random() < 0.3:
        return ours(theirs.T.asformat(format), device).T, theirs
    return ours(theirs.asformat(format), device), theirs


def a_slice(rng, n):
    ends = [None if rng.random() < 0.5 else int(rng.integers(-n - 2, n + 3)) for _ in range(2)]
    return slice(*ends, [None, 1, 2, -1, -3][rng.integers(5)])


def a_list(rng, n, count=None, repeats=True):
    if not repeats:
        return rng.permutation(n)[: rng.integers(n + 1) if count is None else count]
    indices = rng.integers(-n, n, rng.integers(1, 2 * n) if count is None else count)
    return indices.astype(rng.choice([np.int8, np.int32, np.int64]))


def a_region(rng, shape, repeats=True):
    """A key that leaves two dimensions."""
    lists = [a_list(rng, n, repeats=repeats) for n in shape]
    slices = [a_slice(rng, n) for n in shape]
    masks = [rng.random(n) < 0.6 for n in shape]
    keys = [
        tuple(slices),
        slices[0],
        lists[0],
        masks[0],
        np.ix_(*lists),
        (lists[0][:, None], lists[1]),
        (lists[0].tolist() or slices[0], slices[1]),
        (slices[0], lists[1]),
        (..., masks[1]),
    ]
    return keys[rng.integers(len(keys))]


def assert_same(found, expected):
    assert spargel.issparse(found) == sp.issparse(expected)
    if sp.issparse(expected):
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        found, expected = found.toarray(), expected.toarray()
    np.testing.assert_array_equal(found, expected, strict=True)


def read(rng, A, S, device):
    i, j = (int(rng.integers(-n, n)) for n in S.shape)
    points = tuple(a_list(rng, n, 5) for n in S.shape)
    mask = rng.random(S.shape) < 0.5
    mask[0, 0] = True
    for key in [(i, j), i, (slice(None), j), (i, points[1]), (a_slice(rng, 5), j), points, mask]:
        assert_same(A[key], S[key])
    key = a_region(rng, S.shape)
    # SciPy refuses some valid keys, such as empty lists, and takes a list with a stepped
    # slice of one column as points.
    return A[key], sp.csr_array(S.toarray()[key])


def write(rng, A, S, device):
    """NumPy is the judge, since SciPy refuses some shapes that broadcast."""
    key, dense = a_region(rng, S.shape, repeats=False), S.toarray()
    shape = dense[key].shape
    values = whole_numbers(rng, [n if rng.random() < 0.8 else 1 for n in shape], S.dtype, 0.7)
    choice = rng.integers(5)
    if choice == 0:
        values = A[key] = whole_numbers(rng, 1, S.dtype, 0.7)[0]
    elif choice == 1:
        key = (slice(None), int(rng.integers(S.shape[1])))
        values = A[key] = whole_numbers(rng, S.shape[0], S.dtype)
    else:
        A[key] = [values, sp.coo_array(values), ours(sp.csc_array(values), device)][choice - 2]
    dense[key] = values
    return A, sp.csr_array(dense)


def write_points(rng, A, S, device):
    key, values = tuple(a_list(rng, n, 9) for n in S.shape), whole_numbers(rng, 9, S.dtype, 0.9)
    dense = S.toarray()
    if rng.random() < 0.5:
        A[key] = dense[key] = values
    else:
        A.add_at(*key, values)
        np.add.at(dense, key, values)
    return A, sp.csr_array(dense)


def combine(rng, A, S, device):
    B, T = pair(rng, S.shape, S.dtype, device)
    operation = rng.choice([operator.add, operator.sub, operator.mul])
    found, expected = operation(A, B), operation(S, T)
    assert found.nnz == expected.nnz or S.dtype.kind in "iu"  # whose zeros may come from wrapping
    return found, sp.csr_array(expected)


def scale(rng, A, S, device):
    multipliers = whole_numbers(
        rng, [(S.shape[0], 1), S.shape[1], S.shape][rng.integers(3)], S.dtype, 1
    )
    return A.multiply(multipliers), sp.csr_array(S.toarray() * multipliers)


def multiply(rng, A, S, device):
    B, T = pair(rng, (S.shape[1], rng.integers(1, 9)), S.dtype, device)
    return (A @ B, S @ T) if rng.random() < 0.7 else (B.T @ A.T, sp.csr_array(T.T @ S.T))


def stack(rng, A, S, device):
    B, T = pair(rng, S.shape, S.dtype, device)
    name, arrange = [
        ("hstack", lambda a, b: [a, b]),
        ("vstack", lambda a, b: [b, a, T]),
        ("block_diag", lambda a, b: [a, b]),
        ("block_array", lambda a, b: [[a, None], [b, a]]),
    ][rng.integers(4)]
    return getattr(spargel, name)(arrange(A, B)), sp.csr_array(getattr(sp, name)(arrange(S, T)))


def triangle(rng, A, S, device):
    name, k = rng.choice(["tril", "triu"]), int(rng.integers(-2, 3))
    return getattr(spargel, name)(A, k), sp.csr_array(getattr(sp, name)(S, k))


def blocks(rng, A, S, device):
    rows, cols = ([a_list(rng, n, rng.integers(40)) for _ in range(3)] for n in S.shape)
    for found, i, j in zip(spargel.extract(A, rows, cols), rows, cols, strict=True):
        assert_same(found, S.toarray()[np.ix_(i, j)])
    return A, S


STEPS = [read, write, write_points, combine, scale, multiply, stack, triangle, blocks]


@settings(max_examples=60)
@given(seeds, st.sampled_from(FLOATING + WHOLE))
def test_random_programs_agree_with_scipy(device, rng, dtype):
    if not device["double_precision"]:
        dtype = np.complex64 if np.dtype(dtype).kind == "c" else np.float32
    A, S = pair(rng, tuple(rng.integers(1, 9, 2)), dtype, device["backend"])
    for _ in range(8):
        if not 0 < min(S.shape) <= max(S.shape) < 50 or abs(S.toarray()).max() > 20000:
            A, S = pair(rng, tuple(rng.integers(1, 9, 2)), dtype, device["backend"])
        A, S = rng.choice(STEPS)(rng, A, S, device["backend"])
        assert_same(A, S)


@pytest.fixture
def A(backend):
    return spargel.csr_array(np.array([[1, 0, 2], [0, 3, 0]], np.float32), device=backend)


def test_a_write_to_stored_entries_reaches_data_transposes_and_products(A):
    data, transpose, x = A.data, A.T, np.ones(3, np.float32)
    A.packing = True
    assert list(A @ x) == [3, 3]
    A[0, :] = [5, 0, 0]
    assert (A.nnz, list(data), transpose[0, 0], list(A @ x)) == (3, [5, 0, 3], 5, [5, 3])
    data[2] = 4
    A[1, 0] = 7
    assert (A.nnz, list(A @ x), A.packing) == (4, [5, 11], True)
    A.eliminate_zeros()
    assert A.nnz == 3


def test_a_solver_follows_an_assignment(backend):
    A = spargel.csr_array(np.diag(np.float32([2, 4])), device=backend)
    solver = spargel.linalg.Solver(A, method="gmres")
    for key, value, expected in [((0, 0), 1, [4, 1]), ((0, 1), 2, [2, 1])]:
        A[key] = value
        np.testing.assert_allclose(solver.solve(np.float32([4, 4])).x, expected, 1e-4)


@pytest.mark.parametrize(
    ("statement", "error", "words"),
    [
        ("A[2]", IndexError, r"index \(2\) out of range for a size of 2"),
        ("A[:, [0, 1, -4]]", IndexError, "index -4 at position 2"),
        ("A.T[[9]]", IndexError, "rows has the index 9"),
        ("A[np.uint64([2**64 - 1])]", IndexError, "2\\*\\*63"),
        ("A[[0, 1], [0, 1, 2]]", IndexError, "do not broadcast"),
        ("A[[True]]", IndexError, r"shape \(1,\) instead of \(2,\)"),
        ("A[np.ones((3, 3), bool)]", IndexError, "bool index array has shape"),
        ("A[0.5]", IndexError, "must be an integer"),
        ("A[[0.5]]", IndexError, "must hold integers"),
        ("A['row']", IndexError, "must hold numbers"),
        ("A[0, 0, 0]", IndexError, "at most two"),
        ("A[[[0]], :]", IndexError, "more than two dimensions"),
        ("A[[0, 2], [0, 0]] = 9", IndexError, "index 2 at position 1"),
        ("A[0] = [1, 2]", ValueError, "do not fit"),
        ("A[:, :2] = A", ValueError, "do not fit"),
        ("A[0, 0] = 1j", TypeError, "complex"),
        ("A + A.T", ValueError, "inconsistent shapes"),
        ("A @ A", ValueError, "dimension mismatch"),
        ("spargel.hstack([A, A.T])", ValueError, "has 3 rows, but its neighbours have 2"),
        ("spargel.block_array([A, A])", ValueError, "two-dimensional"),
        ("spargel.extract(A, [[0], [1, 2]])", IndexError, "element 1 of set 1"),
        ("spargel.extract(A, [0, 1])", ValueError, "one-dimensional"),
        ("spargel.extract(A, [[0]], threshold=1, compare='=')", ValueError, "compare is"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(A, statement, error, words):
    with pytest.raises(error, match=words):
        exec(statement, {"A": A, "np": np, "spargel": spargel})
    assert A.toarray().tolist() == [[1, 0, 2], [0, 3, 0]]


def test_a_row_is_a_one_dimensional_array(A):
    dense = A.toarray()
    row, x = A[0], np.float32([1, 2, 3])
    assert (row.shape, row.nnz, list(row.indices), list(row.data)) == ((3,), 2, [0, 2], [1, 2])
    assert (row[-1], row.sum(), row @ x, x @ row, row @ A[1]) == (2, 3, 7, 7, 0)
    assert_same((2 * row - A[1]).toarray(), 2 * dense[0] - dense[1])
    assert_same(row.to_scipy().toarray(), dense[0])
    assert_same((A @ row).toarray(), dense @ dense[0])
    assert_same((A[:, 2] @ A).toarray(), dense[:, 2] @ dense)
    assert_same(spargel.vstack(list(A)).toarray(), dense)
    A[1] = row
    A[:, 1] = A[:, 2]
    assert A.toarray().tolist() == [[1, 2, 2], [1, 2, 2]]


def test_other_operands_mix_as_in_scipy(A):
    S, dense = A.to_scipy(), A.toarray()
    assert_same(A + dense, S + dense)
    assert_same(dense - A, dense - S)
    assert_same(sum([A, S, A]), 3 * S)
    assert_same(A @ S.T, S @ S.T)
    assert_same(A[:, :1].multiply(A[:1]), sp.csr_array(dense[:, :1] * dense[:1]))
    assert_same(A / np.float32([[2], [4]]), sp.csr_array(dense / np.float32([[2], [4]])))
    assert_same(A[S > 1], S[S > 1])
    assert_same(spargel.hstack([A, np.ones((2, 1))]), sp.hstack([S, np.ones((2, 1))]))
    assert (A - A).nnz == 0


def test_integer_products_wrap_around_or_are_refused(backend, double_precision):
    S = sp.csr_array(np.full((2, 2), 100, np.int8))
    assert_same(ours(S, backend) @ ours(S, backend), S @ S)
    large = ours(S.astype(np.int64) * 2**25, backend)
    with pytest.raises(OverflowError, match="2\\*\\*53"):
        large @ large


@pytest.mark.parametrize("name", LIBRARIES)
def test_indices_and_values_may_be_any_librarys(A, name):
    make, dense = library(name), A.toarray()
    cols, mask = np.array([2, -3, 2]), np.array([True, False])
    assert_same(A[make(mask)][:, make(cols)].toarray(), dense[mask][:, cols])
    assert_same(on_host(A[make([0, 1, 1]), make(cols)]), dense[[0, 1, 1], cols])
    A[:, make([1])] = dense[:, [1]] = np.float32([[8], [9]])
    A[1] = make(dense[0])
    dense[1] = dense[0]
    found = spargel.extract(A, make([[1, 0]]), make([cols]), 1.5, like=make(0))
    assert type(found[0]) is type(make([0]))
    assert_same(on_host(found[0]), dense[np.ix_([1, 0], cols)] > 1.5)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int32])
def test_neighbourhoods_as_values_booleans_and_bits(backend, dtype):
    rng = np.random.default_rng(1)
    weights = rng.integers(1, 6, (150, 150)) / (1 if dtype == np.int32 else 10)
    dense = (weights * (rng.random((150, 150)) < rng.random((150, 1)))).astype(dtype)
    A = spargel.csc_array(dense, device=backend)
    hoods = [dense[np.ix_(*[np.flatnonzero(row)] * 2)] for row in dense]
    for found, expected in zip(spargel.extract(A, A), hoods, strict=True):
        assert_same(found, expected)
    threshold = 3 if dtype == np.int32 else 0.3  # which is not a binary fraction
    tests = {">": np.greater, ">=": np.greater_equal, "<": np.less, "<=": np.less_equal}
    for compare, test in (tests | {"!=": np.not_equal}).items():
        flags = spargel.extract(A, A[:20], threshold=threshold, compare=compare)
        for found, expected in zip(flags, hoods[:20], strict=True):
            assert_same(found, test(expected, threshold))
    batches = list(
        spargel.extract_batches(A, A, threshold=threshold, packed=True, batch_bytes=9000)
    )
    assert len(batches) > 3
    assert [batch.first for batch in batches[1:]] == list(np.cumsum([len(b) for b in batches[:-1]]))
    for words, expected in zip((words for batch in batches for words in batch), hoods, strict=True):
        bits = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")
        assert words.shape == (len(expected), -(-len(expected) // 64))
        assert np.array_equal(bits[:, : len(expected)], expected > threshold)
        assert not bits[:, len(expected) :].any()


@pytest.mark.parametrize("format", FORMATS)
def test_comparisons_and_functions_of_elements(backend, double_precision, format):
    S = sp.csr_array([[np.inf, 0, -2], [np.nan, 3, 0]])
    T = sp.csr_array([[np.inf, 1, 0], [0, 4, 0]])
    A, B = ours(S.asformat(format), backend), ours(T, backend)
    for found, expected in [
        (A != B, S != T),
        (A < B, S < T),
        (A > 2, S > 2),
        (A == 3, S == 3),
        (A[0] != 0, S[0] != 0),
        (abs(A), abs(S)),
        (A**2, S**2),
        (operator.eq(A, T.toarray()), S.toarray() == T.toarray()),
    ]:
        assert_same(found, expected)
    assert np.array_equal(A.nonzero(), S.nonzero())
    assert np.isnan(A.multiply(np.zeros((2, 3))).toarray()[:, 0]).all()
    assert_same(sp.csr_matrix(T[:, 1:]) * B[:, 1:], T[:, 1:] @ T[:, 1:])
    with pytest.warns(spargel.SparseEfficiencyWarning):
        operator.eq(A, B)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(A)


def test_threads_lose_no_writes(backend):
    A = spargel.csr_array((60, 60), dtype=np.float32, device=backend)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: A.__setitem__((i, i), i + 1), range(60)))
    assert list(A.diagonal()) == list(range(1, 61))


def test_batches_refuse_to_mix_old_and_new_values(A):
    batches = spargel.extract_batches(A, [[0]] * 3, batch_bytes=4)
    next(batches)
    A[0, 0] = 9
    with pytest.raises(RuntimeError, match="changed"):
        next(batches)


def test_vast_sides_cost_only_their_entries():
    n = 2**40
    row = spargel.csr_array(([1.0, 2], [0, n - 2], [0, 2]), (1, n))
    assert (list(row[:, ::-1].indices), row[0].sum()) == ([1, n - 1], 3)
    assert list(spargel.hstack([row.T, 2 * row.T]).data) == [1, 2, 2, 4]
    row[0, :] = row[:, ::-1]
    assert list(row.data) == [0, 2, 0, 1]
    row[0, :] = 0
    assert not row.data.any()
