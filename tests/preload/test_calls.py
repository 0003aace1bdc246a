"""The preload library's calls on a GPU, against NumPy and SciPy. Where cuSPARSE's manual leaves
room for doubt, cuSPARSE itself takes the same test. test_forwarding.py runs most of these on a mock
GPU too."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_float, c_int64, c_size_t, c_void_p

import mock_gpu
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from cusparse_calls import (
    GUARD_BYTES,
    PLAIN,
    TRANSPOSE,
    TYPES,
    Descriptor,
    Library,
    Refused,
    address,
    applied,
    numbers,
    random_matrix,
)
from numpy.testing import assert_allclose, assert_array_equal

ON_GPU = not mock_gpu.FOLDER
on_gpu = pytest.mark.skipif(not ON_GPU, reason="the mock does not compute, check or capture")
on_mock = pytest.mark.skipif(ON_GPU, reason="only the mock shows this")
CUSPARSE, CHECK = (pytest.param(name, marks=on_gpu) for name in ("cusparse", "check"))


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    made = {"cusparse": Library()}
    for name, settings in {"default": "", "all": "all", "check": "check,all"}.items():
        made[name] = Library(tmp_path_factory.mktemp(name), settings)
    return made


@pytest.fixture
def rng():
    return np.random.default_rng(30)


def any_layout(rng, formats):
    format = rng.choice(formats)
    base = 0 if format == "sell" else int(rng.integers(2))
    return {"format": format, "index": (np.int32, np.int64)[rng.integers(2)], "base": base}


def any_op(rng, dtype):
    return int(rng.integers(3 if dtype in "FD" else 2))


def any_order(rng):
    return {"by_rows": bool(rng.integers(2)), "gap": int(rng.integers(3))}


class Product:
    """SpMV, SpMM or SDDMM, with its buffer."""

    def __init__(self, library, name, ops, operands, type, scalars=(2, -3), on_device=False):
        self.library, self.name, self.operands = library, name, operands
        alpha, beta = library.scalars(type, *scalars, on_device=on_device)
        self.held = library.held
        self.arguments = [
            library.handle,
            *ops,
            alpha,
            *operands[:2],
            beta,
            operands[2],
            TYPES[type],
            0,
        ]
        self.buffer = library.buffer(f"{name}_bufferSize", *self.arguments)

    def preprocess(self):
        getattr(self.library, f"{self.name}_preprocess")(*self.arguments, address(self.buffer))

    def run(self):
        getattr(self.library, self.name)(*self.arguments, address(self.buffer))

    def finish(self, preprocess=False):
        if preprocess:
            self.preprocess()
        self.run()
        assert (self.buffer.get()[-GUARD_BYTES:] == 0xA5).all()


def spmv(library, rng, dtype="f", op=PLAIN, shape=(60, 44), on_device=False, **layout):
    """Returns the product and the result that it should give, as the next two do."""
    A = random_matrix(rng, *shape, dtype)
    x, y = (numbers(rng, (length,), dtype) for length in applied(A, op).shape[::-1])
    operands = library.sparse(A, **layout), library.vector(x), library.vector(y)
    product = Product(library, "SpMV", [op], operands, dtype, on_device=on_device)
    return product, 2 * (applied(A, op) @ x) - 3 * y


def spmm(library, rng, dtype="f", op=PLAIN, shape=(60, 44), on_device=False, width=0, **layout):
    A = random_matrix(rng, *shape, dtype)
    op_B = any_op(rng, "f" if width == 1 else dtype)  # cuSPARSE does not conjugate a single row
    width = width or int(rng.integers(2, 40))
    B, C = (numbers(rng, (rows, width), dtype) for rows in applied(A, op).shape[::-1])
    dense = [library.dense(each, **any_order(rng)) for each in (applied(B, op_B), C)]
    operands = library.sparse(A, **layout), *dense
    product = Product(library, "SpMM", [op, op_B], operands, dtype, on_device=on_device)
    return product, 2 * (applied(A, op) @ B) - 3 * C


def sddmm(library, rng, dtype="f", op=PLAIN, shape=(60, 44), on_device=False, **layout):
    C, op_B, depth = (
        random_matrix(rng, *shape, dtype),
        int(rng.integers(2)),
        int(rng.integers(32, 40) if shape[0] > 1000 else rng.integers(1, 40)),
    )
    A, B = numbers(rng, (shape[0], depth), dtype), numbers(rng, (depth, shape[1]), dtype)
    dense = [library.dense(applied(*each), **any_order(rng)) for each in ((A, op), (B, op_B))]
    output = library.sparse(C, **layout)
    output.get = output.values.get
    product = Product(library, "SDDMM", [op, op_B], (*dense, output), dtype, on_device=on_device)
    return product, 2 * (A @ B)[C.nonzero()] - 3 * C.data


FORMATS = {
    spmv: ["csr", "csc", "coo", "sell", "bsr", "bsc"],
    spmm: ["csr", "csc", "coo", "bsr", "bsc"],
    sddmm: ["csr"],
}


def try_product(library, make, seed):
    """Returns the status of a random product, whose result it checks."""
    rng = np.random.default_rng(seed)
    dtype, layout = rng.choice(list("fdFD")), any_layout(rng, FORMATS[make])
    op = any_op(rng, "f" if make is sddmm else dtype) if layout["format"][0] == "c" else PLAIN
    try:
        product, expected = make(library, rng, dtype, op, on_device=seed % 3 == 0, **layout)
        product.finish(preprocess=seed % 2)
    except Refused as refusal:
        return refusal.args[0]
    assert_array_equal(product.operands[2].get(), expected, f"{seed} {dtype} {op} {layout}")
    library.DestroySpMat(product.operands[2 if make is sddmm else 0])
    return 0


@pytest.mark.parametrize("make", [spmv, spmm, sddmm])
def test_every_layout_gives_the_product_and_cusparses_status(libraries, make):
    accepted, names = 0, libraries if ON_GPU else ["all"]
    for seed in range(48):
        statuses = {name: try_product(libraries[name], make, seed) for name in names}
        assert len(set(statuses.values())) == 1, (seed, statuses)
        if statuses["all"] == 0:
            accepted += 1
            assert libraries["all"].outcome.startswith("taken"), (seed, libraries["all"].outcome)
            assert "DIFFERED" not in libraries["check"].outcome
    assert accepted >= 24


@pytest.mark.parametrize("make", [spmv, spmm, sddmm])
def test_csr_needs_no_memory_but_the_buffer(libraries, rng, make):
    for dtype, index in itertools.product("fdFD", (np.int32, np.int64)):
        shape = (2000, 1500) if dtype == "f" else (60, 44)
        product, expected = make(libraries["all"], rng, dtype, shape=shape, index=index)
        product.finish()
        assert libraries["all"].outcome == "taken"
        assert_array_equal(product.operands[2].get(), expected)


@on_gpu
@pytest.mark.parametrize("make", [spmv, spmm])
@pytest.mark.parametrize("spare", [3, 5000, 3_000_000])
def test_entries_past_the_last_row_are_ignored(libraries, rng, make, spare):
    """CuPy gives the length of its arrays, which may have room to spare."""
    product, expected = make(libraries["all"], rng, shape=(2000, 2000), spare=spare)
    product.finish()
    assert libraries["all"].outcome.startswith("taken")
    assert_array_equal(product.operands[2].get(), expected)


@pytest.mark.parametrize("make", [spmv, spmm, sddmm])
def test_by_default_a_large_product_is_taken_and_a_small_one_is_not(libraries, rng, make):
    """A product that would wait would be passed on."""
    library = libraries["default"]
    for shape, outcome in [((2400, 2400), "taken"), ((60, 44), "passed on: cuSPARSE is quicker")]:
        product, expected = make(
            library, rng, shape=shape, **({"width": 8} if make is spmm else {})
        )
        product.finish()
        assert library.outcome.removesuffix(" at so small a product") == outcome
        if ON_GPU or outcome == "taken":
            assert_array_equal(product.operands[2].get(), expected)


def test_a_single_column_is_right_in_every_layout(libraries, rng):
    for turn in range(24):
        dtype, layout = "fD"[turn % 2], any_layout(rng, ["csr", "coo"])
        product, expected = spmm(
            libraries["all"], rng, dtype, any_op(rng, dtype), width=1, **layout
        )
        product.finish(preprocess=turn % 3 == 0)
        assert libraries["all"].outcome.startswith("taken")
        assert_array_equal(product.operands[2].get(), expected)


@pytest.mark.parametrize(("stored", "result", "arithmetic"), ["eef", "eff", "bii", "bff"])
def test_narrow_types_are_summed_in_the_compute_type(libraries, rng, stored, result, arithmetic):
    library = libraries["all"]
    A, B, C = (
        random_matrix(rng, 64, 32, "f"),
        numbers(rng, (32, 16), stored),
        numbers(rng, (64, 16), result),
    )
    expected, matrix = 2 * (A @ B.astype("f")) - 3 * C, library.sparse(A, dtype=stored)
    for name, ops, operands in [
        ("SpMM", [PLAIN, PLAIN], (matrix, library.dense(B), library.dense(C))),
        ("SpMV", [PLAIN], (matrix, library.vector(B[:, 0]), library.vector(C[:, 0]))),
    ]:
        Product(library, name, ops, operands, arithmetic).finish()
        assert library.outcome == "taken"
        assert_array_equal(operands[2].get(), expected if name == "SpMM" else expected[:, 0])


def test_blocked_ell_is_taken_in_either_order(libraries, rng):
    library, pattern = libraries["all"], np.kron([[1, 0, 1], [0, 1, 1]], np.ones((16, 16), "f"))
    A = scipy.sparse.csr_array((numbers(rng, (32, 48), "f") * pattern).astype("f"))
    B, C = numbers(rng, (48, 32), "e"), numbers(rng, (32, 32), "e")
    for by_rows in (True, False):
        dense = [library.dense(each, by_rows) for each in (B, C)]
        operands = library.sparse(A, "ell", dtype="e", block=16), *dense
        Product(library, "SpMM", [PLAIN, PLAIN], operands, "f").finish()
        assert library.outcome.startswith("taken")
        assert_array_equal(operands[2].get(), 2 * (A @ B.astype("f")) - 3 * C)


@pytest.mark.parametrize(
    ("name", "shared"),
    [pytest.param("cusparse", shared, marks=on_gpu) for shared in ("offsets", "A")]
    + [("all", shared) for shared in ("nothing", "offsets", "A", "B")],
)
def test_batches_share_what_has_no_stride(libraries, rng, name, shared):
    """cuSPARSE 12.6 gets the other two wrong, in which the offsets have a stride."""
    library, first = libraries[name], random_matrix(rng, 30, 20, "f")
    rows = np.arange(30) if shared == "offsets" else rng.permutation(30)
    items = [
        first,
        first if shared == "A" else -first[rows][:, rng.permutation(20)].sorted_indices(),
    ]
    B, C = numbers(rng, (2, 20, 8), "f"), numbers(rng, (2, 30, 8), "f")
    A, operands = library.sparse(first), [library.dense(B), library.dense(C)]
    arrays = [
        library.upload(np.concatenate([getattr(each, part) for each in items]), dtype)
        for part, dtype in (("indptr", "i"), ("indices", "i"), ("data", "f"))
    ]
    library.CsrSetPointers(A, *map(address, arrays))
    strides = {"A": (0, 0), "offsets": (0, first.nnz)}.get(shared, (31, first.nnz))
    library.CsrSetStridedBatch(A, 2, *map(c_int64, strides))
    if shared == "B":
        library.DnMatSetStridedBatch(operands[0], 2, c_int64(0))
        B[1] = B[0]
    Product(library, "SpMM", [PLAIN, PLAIN], (A, *operands), "f").finish()
    assert_array_equal(operands[1].get(), [2 * (items[i] @ B[i]) - 3 * C[i] for i in range(2)])
    assert name != "all" or library.outcome.startswith("taken")


@pytest.mark.parametrize(
    ("make", "format"), [*itertools.product([spmv, spmm], ["csr", "csc", "coo"]), (spmv, "bsr")]
)
def test_a_prepared_product_follows_new_values_and_new_arrays(libraries, rng, make, format):
    library = libraries["all"]
    product, first = make(library, rng, format=format)
    A, _, output = product.operands
    start = output.get()
    part = first + 3 * start
    product.finish(preprocess=True)
    A.values.set(2 * A.values.get())
    product.finish()
    assert_array_equal(output.get(), second := 2 * part - 3 * first)
    other = library.upload(-A.values.get())
    library.SpMatSetValues(A, address(other))
    product.finish()
    assert library.outcome == "taken"
    assert_array_equal(output.get(), -2 * part - 3 * second)


def test_other_indices_or_another_buffer_leave_the_plan_behind(libraries, rng):
    library, A = libraries["default"], random_matrix(rng, 40, 40, "f")
    x, flipped = numbers(rng, (40,), "f"), A[::-1]
    operands = library.sparse(A, "coo"), library.vector(x), library.vector(x)
    product = Product(library, "SpMV", [PLAIN], operands, "f", (1, 0))
    product.finish(preprocess=True)
    other, active = library.sparse(flipped, "coo"), product.buffer
    library.CooSetPointers(operands[0], *map(address, (other.offsets, other.indices, other.values)))
    for product.buffer in (active, library.upload(active.get())):
        product.finish()
        assert library.outcome.startswith("passed on")
        if ON_GPU:
            assert_array_equal(operands[2].get(), flipped @ x)


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_new_arrays_at_the_old_addresses_leave_the_plan_behind(libraries, rng, format):
    library, A, x = libraries["all"], random_matrix(rng, 40, 40, "f"), numbers(rng, (40,), "f")
    op, matrix = TRANSPOSE if format == "csr" else PLAIN, library.sparse(A, format)
    operands = matrix, library.vector(x), library.vector(x)
    product = Product(library, "SpMV", [op], operands, "f", (1, 0))
    product.finish(preprocess=True)
    other, parts = library.sparse(A[::-1], format), ("offsets", "indices", "values")
    for part in parts:
        getattr(matrix, part).set(getattr(other, part).get())
    arrays = [address(getattr(matrix, part)) for part in parts]
    getattr(library, f"{format.title()}SetPointers")(matrix, *arrays)
    product.finish()
    assert_array_equal(operands[2].get(), applied(A[::-1], op) @ x)


def test_a_descriptor_does_not_inherit_the_plan_of_one_that_had_its_address(libraries, rng):
    library, x = libraries["all"], numbers(rng, (40,), "f")
    A = random_matrix(rng, 40, 40, "f").tocoo()
    matrix = library.sparse(A, "coo")
    operands = matrix, library.vector(x), library.vector(x)
    product = Product(library, "SpMV", [PLAIN], operands, "f", (1, 0))
    product.finish(preprocess=True)
    library.DestroySpMat(matrix)
    matrix.indices.set(39 - A.col)
    arrays = map(address, (matrix.offsets, matrix.indices, matrix.values))
    library.CreateCoo(matrix.place, *map(c_int64, (40, 40, A.nnz)), *arrays, 2, 0, TYPES["f"])
    product.finish()
    assert_array_equal(operands[2].get(), A @ x[::-1])


@on_mock
def test_padding_that_counts_from_1_is_left_to_cusparse(libraries, rng):
    library, A = libraries["all"], scipy.sparse.csr_array(numbers(rng, (4, 4), "f"))
    vectors = [library.vector(np.ones(4, "f")) for _ in range(2)]
    Product(library, "SpMV", [PLAIN], (library.sparse(A, "sell", base=1), *vectors), "f").finish()
    assert library.outcome == "passed on: a format with padding counts from 1"


def test_one_plan_serves_two_streams_in_turn(libraries, rng):
    """The first row is long, so the products share the plan's room for its partial sums."""
    library, A = libraries["default"], random_matrix(rng, 50, 40000, "f")
    xs, matrix = numbers(rng, (8, 40000), "f"), library.sparse(A)
    vectors = [(library.vector(x), library.vector(np.zeros(50, "f"))) for x in xs]
    product = Product(library, "SpMV", [PLAIN], (matrix, *vectors[0]), "f", (1, 0))
    product.finish(preprocess=True)
    streams = [library.cupy.cuda.Stream(non_blocking=True) for _ in range(2)]
    waits = 0 if ON_GPU else mock_gpu.variable("stream_waits").value
    library.cupy.cuda.runtime.deviceSynchronize()
    for turn, (product.arguments[4], product.arguments[6]) in enumerate(vectors):
        library.SetStream(library.handle, c_void_p(streams[turn // 2 % 2].ptr))
        product.run()
    library.SetStream(library.handle, None)
    library.cupy.cuda.runtime.deviceSynchronize()
    assert library.outcome == "taken"
    assert_array_equal([y.get() for _, y in vectors], xs @ A.T)
    assert ON_GPU or mock_gpu.variable("stream_waits").value == waits + 4


def test_a_buffer_that_was_sized_by_cusparse_alone_is_not_overrun(libraries, rng):
    """Even though the size for an equal matrix has been asked for."""
    product, expected = spmv(libraries["cusparse"], rng, shape=(1001, 903))
    twin = libraries["all"].sparse(random_matrix(np.random.default_rng(30), 1001, 903, "f"))
    Product(libraries["all"], "SpMV", [PLAIN], (twin, *product.operands[1:]), "f")
    product.library = libraries["all"]
    product.finish()
    assert libraries["all"].outcome.startswith("taken")
    assert (product.buffer.get() == 0xA5).all()
    assert_array_equal(product.operands[2].get(), expected)


@on_gpu
def test_bad_arguments_get_cusparses_status(libraries, rng):
    def status(library, place, value):
        product, _ = spmv(library, np.random.default_rng(1))
        product.arguments[place] = value(library)
        with pytest.raises(Refused) as refusal:
            product.run()
        return refusal.value.args[0]

    faults = [(place, lambda library: None) for place in (0, 2, 3, 4, 5, 6)]
    faults += [(1, lambda library: 9), (7, lambda library: TYPES["D"]), (8, lambda library: 99)]
    faults += [(4, lambda library: library.vector(np.ones(3, "f")))]
    for fault in faults:
        assert status(libraries["all"], *fault) == status(libraries["cusparse"], *fault)


def capture(library, work):
    """Returns a graph of the work, and its stream."""
    stream = library.cupy.cuda.Stream(non_blocking=True)
    library.cupy.cuda.runtime.deviceSynchronize()
    library.SetStream(library.handle, c_void_p(stream.ptr))
    stream.begin_capture(library.cupy.cuda.runtime.streamCaptureModeGlobal)
    try:
        work()
    finally:
        graph = stream.end_capture()
        library.SetStream(library.handle, None)
    return graph, stream


@on_gpu
@pytest.mark.parametrize(
    ("make", "format"), [(spmv, "csr"), (spmm, "csr"), (sddmm, "csr"), (spmv, "coo"), (spmm, "coo")]
)
def test_a_graph_outlives_the_descriptor_that_it_was_captured_from(libraries, rng, make, format):
    library = libraries["all"]
    product, expected = make(library, rng, on_device=True, format=format)
    product.preprocess()
    before = product.operands[2].get()
    graph, stream = capture(library, product.run)
    assert library.outcome == "taken"
    assert_array_equal(product.operands[2].get(), before)
    library.DestroySpMat(product.operands[2 if make is sddmm else 0])
    spmv(library, rng, format="coo")[0].finish(preprocess=True)  # it would take freed memory
    graph.launch(stream)
    stream.synchronize()
    assert_array_equal(product.operands[2].get(), expected)


@on_gpu
def test_a_first_call_and_one_that_would_wait_do_not_spoil_a_capture(libraries, rng, tmp_path):
    fresh = Library(tmp_path, "all")
    for format in ("csr", "coo"):
        product, expected = spmv(libraries["cusparse"], rng, format=format)
        product.library, product.arguments[0] = fresh, fresh.handle
        graph, stream = capture(fresh, product.run)
        graph.launch(stream)
        stream.synchronize()
        assert_array_equal(product.operands[2].get(), expected)


def test_threads_with_short_lived_streams_get_their_own_products(libraries, tmp_path):
    shared = libraries["all"]

    def work(seed):
        library, rng = Library(), np.random.default_rng(seed)
        library.libraries = shared.libraries
        for turn in range(6):
            product, expected = (spmv, spmm)[turn % 2](library, rng, shape=(300, 200))
            stream = library.cupy.cuda.Stream()
            library.SetStream(library.handle, c_void_p(stream.ptr))
            product.finish(preprocess=turn % 3 == 0)
            library.SetStream(library.handle, None)
            del stream
            library.DestroySpMat(product.operands[0])
            assert library.outcome == "taken"
            assert_array_equal(product.operands[2].get(), expected)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


class Solve:
    """An analysed SpSV, if b is a vector, or SpSM."""

    def __init__(self, library, A, b, x, ops, type, alpha=1, on_device=False):
        self.library, self.name = library, "SpSV" if len(ops) == 1 else "SpSM"
        self.descriptor, self.operands = library.created(self.name), (A, b, x)
        scalar = library.scalars(type, alpha, on_device=on_device)
        self.held = library.held
        self.arguments = [library.handle, *ops, *scalar, A, b, x, TYPES[type], 0, self.descriptor]
        self.buffer = library.buffer(f"{self.name}_bufferSize", *self.arguments)
        self.step("analysis", *self.arguments, address(self.buffer))

    def step(self, name, *arguments):
        getattr(self.library, f"{self.name}_{name}")(*arguments)

    def run(self):
        self.step("solve", *self.arguments)

    def result(self):
        self.run()
        return self.operands[2].get()

    def update(self, values, part):
        self.new_values = self.library.upload(values)
        self.step(
            "updateMatrix", self.library.handle, self.descriptor, address(self.new_values), part
        )


def dominant(rng, rows, dtype):
    off = random_matrix(rng, rows, rows, dtype).toarray() / 32
    np.fill_diagonal(off, 4 * numbers(rng, (rows,), dtype))
    return scipy.sparse.csr_array(off)


def substituted(A, b, op=PLAIN, upper=False, unit=False):
    return scipy.linalg.solve_triangular(A.toarray(), b, op, not upper, unit)


def try_solve(library, seed):
    rng = np.random.default_rng(seed)
    dtype, of_vectors = rng.choice(list("fdFD")), seed % 2 == 0
    A, op, alpha = dominant(rng, 40, dtype), any_op(rng, dtype), rng.choice([1, -2])
    upper, unit, in_place, op_B = (int(each) for each in rng.integers(2, size=4))
    b = numbers(rng, (40,) if of_vectors else (40, 5), dtype)
    matrix = library.triangle(A, upper, unit, **any_layout(rng, ["csr", "coo"]))
    op_B = PLAIN if in_place else op_B
    given, x = (
        library.vector(each) if of_vectors else library.dense(each, **any_order(rng))
        for each in (applied(b, op_B), np.zeros_like(b))
    )
    ops = [op] if of_vectors else [op, op_B]
    solve = Solve(
        library, matrix, given, given if in_place else x, ops, dtype, alpha, seed % 3 == 0
    )
    assert_allclose(
        solve.result(), substituted(A, alpha * b, op, upper, unit), 1e-4, 1e-4, err_msg=seed
    )
    solve.step("destroyDescr", solve.descriptor)


def test_triangular_solves_take_every_layout(libraries):
    for seed in range(40):
        try_solve(libraries["default"], seed)
        assert libraries["default"].outcome == "taken"
    for seed in range(8 if ON_GPU else 0):
        try_solve(libraries["check"], seed)
        assert libraries["check"].outcome == "compared: agreed"


@pytest.mark.parametrize("name", [CUSPARSE, "default"])
@pytest.mark.parametrize("format", ["csr", "coo"])
@pytest.mark.parametrize("op", [PLAIN, TRANSPOSE])
@pytest.mark.parametrize("columns", [(), (3,)])
def test_a_solve_sees_new_values_only_through_an_update(libraries, rng, name, format, op, columns):
    library, A, b = libraries[name], dominant(rng, 30, "d"), numbers(rng, (30, *columns), "d")
    matrix, make = (
        library.triangle(A, 0, 0, format=format),
        library.dense if columns else library.vector,
    )
    solve = Solve(library, matrix, make(b), make(0 * b), [op] + [PLAIN] * len(columns), "d")
    matrix.values.set(3 * A.data)
    assert_allclose(solve.result(), substituted(A, b, op))
    solve.update(-2 * A.data, 0)
    assert_allclose(solve.result(), substituted(A := -2 * A, b, op))
    A.setdiag(diagonal := np.arange(1.0, 31))
    solve.update(diagonal, 1)
    assert_allclose(solve.result(), substituted(A, b, op))


@on_gpu
def test_an_update_and_a_solve_can_be_captured(libraries, rng):
    library, A, b = libraries["default"], dominant(rng, 30, "d"), numbers(rng, (30,), "d")
    solve = Solve(
        library, library.triangle(A, 0, 0), library.vector(b), library.vector(b), [PLAIN], "d", 3
    )
    values = library.upload(2 * A.data)

    def work():
        solve.step("updateMatrix", library.handle, solve.descriptor, address(values), 0)
        solve.run()

    graph, stream = capture(library, work)
    solve.step("destroyDescr", solve.descriptor)
    try_solve(library, 0)
    graph.launch(stream)
    stream.synchronize()
    assert_allclose(solve.operands[2].get(), substituted(2 * A, 3 * b))


def on_new_thread(work):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()


def test_an_update_or_a_solve_may_be_a_threads_first_cuda_call(libraries, rng):
    library, A, b = libraries["default"], dominant(rng, 30, "d"), numbers(rng, (30,), "d")
    vectors = library.vector(b), library.vector(b)
    solve = Solve(library, library.triangle(A, 0, 0), *vectors, [PLAIN], "d")
    values = library.upload(2 * A.data)
    arguments = library.handle, solve.descriptor, address(values), 0
    on_new_thread(lambda: solve.step("updateMatrix", *arguments))
    on_new_thread(solve.run)
    assert_allclose(vectors[1].get(), substituted(2 * A, b))


def test_a_buffers_size_may_be_a_threads_first_cuda_call(libraries, rng):
    library, size = libraries["all"], c_size_t()
    dense = [library.dense(numbers(rng, (500, 20), "f"), by_rows=False) for _ in range(2)]
    operands = library.sparse(random_matrix(rng, 500, 500, "f")), *dense
    product = Product(library, "SpMM", [PLAIN, PLAIN], operands, "f")
    on_new_thread(lambda: library.SpMM_bufferSize(*product.arguments, byref(size)))
    assert size.value >= len(product.buffer.get()) - GUARD_BYTES


def test_a_zero_on_the_diagonal_is_left_to_cusparse(libraries, rng):
    A, b, results = dominant(rng, 10, "d"), numbers(rng, (10,), "d"), []
    A[9, 9] = 0
    for library in (libraries["cusparse"], libraries["default"]):
        vectors = library.vector(b), library.vector(b)
        results.append(Solve(library, library.triangle(A, 0, 0), *vectors, [PLAIN], "d").result())
    assert library.outcome == "passed on: the analysis was cuSPARSE's"
    assert_array_equal(*results)


def spgemm(
    library,
    A,
    B,
    shape,
    type,
    algorithm=0,
    on_device=False,
    before_computing=None,
    start=lambda step: step(),
):
    """Returns the descriptor of 2 A B, its arrays, and the number of its terms. `start` runs each
    of the last two steps."""
    C, descriptor, held = Descriptor(), library.created("SpGEMM"), []
    offsets = library.upload(np.zeros(shape[0] + 1, A.offsets.dtype))
    types = [2 if offsets.dtype == np.int32 else 3] * 2 + [0, TYPES[type]]
    library.CreateCsr(C.place, *map(c_int64, (*shape, 0)), address(offsets), None, None, *types)
    alpha, beta = library.scalars(type, 2, 0, on_device=on_device)
    arguments = [
        library.handle,
        PLAIN,
        PLAIN,
        alpha,
        A,
        B,
        beta,
        C,
        TYPES[type],
        algorithm,
        descriptor,
    ]
    size, other, terms, sizes = c_size_t(), c_size_t(), c_int64(), [c_int64() for _ in range(3)]

    def buffer(size):
        held.append(library.cupy.empty(size.value + 1, np.uint8))
        return address(held[-1])

    library.SpGEMM_workEstimation(*arguments, byref(size), None)
    library.SpGEMM_workEstimation(*arguments, byref(size), buffer(size))
    library.SpGEMM_getNumProducts(descriptor, byref(terms))
    if algorithm >= 4:
        estimate = [*arguments, c_float(0.5), byref(other)]
        library.SpGEMM_estimateMemory(*estimate, None, None)
        library.SpGEMM_estimateMemory(*estimate, buffer(other), byref(size))
    else:
        library.SpGEMM_compute(*arguments, byref(size), None)
    if before_computing:
        before_computing()
    room = buffer(size)
    start(lambda: library.SpGEMM_compute(*arguments, byref(size), room))
    library.SpMatGetSize(C, *map(byref, sizes))
    C.arrays = [offsets] + [
        library.cupy.empty(sizes[2].value, each) for each in (offsets.dtype, type)
    ]
    library.CsrSetPointers(C, *map(address, C.arrays))
    start(lambda: library.SpGEMM_copy(*arguments))
    library.SpGEMM_destroyDescr(descriptor)
    return (
        C,
        scipy.sparse.csr_array(tuple(each.get() for each in C.arrays[::-1]), shape),
        terms.value,
    )


@pytest.mark.parametrize("name", ["default", CHECK])
@pytest.mark.parametrize(("dtype", "algorithm"), [("f", 0), ("d", 3), ("F", 4), ("D", 5)])
def test_a_sparse_product_is_a_matrix_that_cusparse_can_use(libraries, rng, name, dtype, algorithm):
    library, A, B = (
        libraries[name],
        random_matrix(rng, 50, 40, dtype),
        random_matrix(rng, 40, 30, dtype),
    )
    left, right = library.sparse(A), library.sparse(B)
    C, found, terms = spgemm(
        library,
        left,
        right,
        (50, 30),
        dtype,
        algorithm,
        dtype == "d",
        lambda: left.values.set(3 * A.data),
    )
    assert library.outcome == ("taken" if name == "default" else "compared: agreed")
    assert found.has_canonical_format
    assert found.nnz == (abs(A) @ abs(B)).nnz
    assert_array_equal(found.toarray(), 6 * (A @ B).toarray())
    theirs, x = libraries["cusparse" if ON_GPU else "all"], numbers(rng, (30,), dtype)
    operands = C, theirs.vector(x), theirs.vector(np.zeros(50, dtype))
    Product(theirs, "SpMV", [PLAIN], operands, dtype, (1, 0)).finish()
    assert_array_equal(operands[2].get(), found @ x)
    assert terms == np.diff(B.indptr)[A.indices].sum() or not ON_GPU


def test_a_sparse_product_follows_new_arrays(libraries, rng):
    library, A = libraries["default"], random_matrix(rng, 50, 50, "d")
    matrix, other = library.sparse(A), library.sparse(-A)
    arrays = [address(each) for each in (other.offsets, other.indices, other.values)]
    operands = matrix, library.sparse(A), A.shape, "d"
    _, found, _ = spgemm(
        library, *operands, 0, False, lambda: library.CsrSetPointers(matrix, *arrays)
    )
    assert library.outcome == "taken"
    assert_array_equal(found.toarray(), -2 * (A @ A).toarray())


def test_a_step_of_a_sparse_product_may_be_a_threads_first_cuda_call(libraries, rng):
    library, A = libraries["default"], random_matrix(rng, 50, 50, "d")
    matrix = library.sparse(A)
    _, found, _ = spgemm(library, matrix, matrix, A.shape, "d", start=on_new_thread)
    assert_array_equal(found.toarray(), 2 * (A @ A).toarray())


def test_a_sparse_product_may_have_no_entries(libraries):
    library, A = libraries["default"], scipy.sparse.csr_array(np.float32([[0, 1], [0, 0]]))
    matrix = library.sparse(A)
    _, found, _ = spgemm(library, matrix, matrix, A.shape, "f")
    assert library.outcome == "taken"
    assert found.indptr.tolist() == [0, 0, 0]


@on_gpu
def test_a_sparse_product_with_too_many_entries_for_its_indices_is_refused(libraries):
    """CuPy's way of asking gets an empty matrix from cuSPARSE, and no error."""
    library, column = libraries["default"], scipy.sparse.csr_array(np.ones((50000, 1), "f"))
    with pytest.raises(Refused) as refusal:
        spgemm(library, library.sparse(column), library.sparse(column.T), (50000, 50000), "f")
    assert refusal.value.args == (11,)
    assert "cannot hold 2500000000" in library.outcome


@pytest.fixture
def short_memory(libraries):
    runtime = libraries["default"].cupy.cuda.runtime
    if ON_GPU:
        free, total = runtime.memGetInfo()
        hoard = runtime.malloc(max(free - total // 2, 0) + total // 32)
        yield
        runtime.free(hoard)
    else:
        mock_gpu.variable("free_percent").value = 10
        yield
        mock_gpu.variable("free_percent").value = 100


def test_a_sparse_product_is_right_where_memory_is_short(libraries, rng, short_memory):
    library, A = libraries["default"], random_matrix(rng, 50, 50, "d")
    matrix = library.sparse(A)
    _, found, _ = spgemm(
        library, matrix, matrix, A.shape, "d", 0, False, lambda: matrix.values.set(3 * A.data)
    )
    assert library.outcome == "taken"
    assert_array_equal(found.toarray(), 18 * (A @ A).toarray())


@pytest.mark.parametrize("name", [CUSPARSE, "all"])
@pytest.mark.parametrize("by", ["Row", "Column"])
@pytest.mark.parametrize("base", [0, 1])
def test_a_sort_orders_by_both_indices_and_moves_the_permutation(libraries, rng, name, by, base):
    library, count = libraries[name], 3000
    lists = [*(rng.integers(base, size + base, count) for size in (50, 70)), rng.permutation(count)]
    order = np.lexsort(lists[1::-1] if by == "Row" else lists[:2])
    arrays = [library.upload(each, "i") for each in lists]
    arguments = [library.handle, 50, 70, count, *map(address, arrays)]
    buffer = library.buffer("Xcoosort_bufferSizeExt", *arguments[:-1])
    getattr(library, f"XcoosortBy{by}")(*arguments, address(buffer))
    assert name == "cusparse" or library.outcome == "taken"
    for array, given in zip(arrays, lists, strict=True):
        assert_array_equal(array.get(), given[order])


@on_gpu
def test_the_checking_mode_notices_a_difference_and_keeps_cusparses_result(libraries, rng):
    """In f32, the sum of a long row that nearly cancels depends on its order."""
    half = rng.uniform(1, 2, 5000).astype("f")
    A = scipy.sparse.csr_array(
        np.concatenate([half, -rng.permutation(half), np.float32([1e-3])])[None]
    )
    results = []
    for library in (libraries["cusparse"], libraries["check"]):
        operands = (
            library.sparse(A),
            library.vector(np.ones(A.nnz, "f")),
            library.vector(np.ones(1, "f")),
        )
        product = Product(library, "SpMV", [PLAIN], operands, "f", (1, 0))
        product.arguments[-1] = 3  # cuSPARSE's repeatable algorithm
        product.buffer = library.buffer("SpMV_bufferSize", *product.arguments)
        product.finish()
        results.append(operands[2].get())
    assert library.outcome == "compared: DIFFERED"
    assert_array_equal(*results)


@on_mock
@pytest.mark.parametrize("make", [spmv, spmm, sddmm])
def test_the_checking_mode_gives_cusparse_the_output_as_it_was(libraries, rng, make):
    product, _ = make(libraries["check"], rng)
    before = product.operands[2].get()
    product.finish()
    assert libraries["check"].outcome == "compared: DIFFERED"
    assert_array_equal(product.operands[2].get(), before)
