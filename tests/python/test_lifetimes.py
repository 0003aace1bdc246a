"""What CUDA graphs and queued kernels use stays alive, and no longer than they need it.

The first tests run on the CPU, beside a stand-in for CUDA. The others need a GPU.
"""

import gc
import time
import weakref
from contextlib import contextmanager

import numpy as np
import pytest
import scipy.sparse as sp
import spargel
from kinds import Lender, assert_close, laplacian, library, on_host, ours, values
from spargel._binding._c import lib
from spargel._operands import _arrays
from spargel._operations import _sddmm, _spmm, _spmv
from spargel._runtime import _lifetimes
from spargel._runtime._device import open_device
from spargel._solvers import _triangular
from spargel._stored import _plans

N = 600
MATRIX = sp.csr_array(laplacian(N, "f") + sp.eye_array(N, k=-7, dtype="f"))

# A product, and the same by SciPy. X is N x 4.
PRODUCTS = {
    "vector": (lambda A, X: A @ X[:, 0], lambda S, X: S @ X[:, 0]),
    "transpose": (lambda A, X: A.T @ X[:, 0], lambda S, X: S.T @ X[:, 0]),
    "matrix": (lambda A, X: A @ X, lambda S, X: S @ X),
    "from the left": (lambda A, X: X.T @ A, lambda S, X: X.T @ S),
    "sampled": (
        lambda A, X: spargel.sddmm_values(A, X, X.T),
        lambda S, X: (X @ X.T)[S.nonzero()],
    ),
    "triangle": (
        spargel.linalg.spsolve_triangular,
        lambda S, X: np.linalg.solve(np.tril(S.toarray()), X),
    ),
}


def operand(dtype, seed=1):
    return values(np.random.default_rng(seed), (N, 4), dtype)


def assert_near(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * abs(expected).max())


def disturb(A, array):
    """Pushes every plan out of A's caches."""
    for width in range(5, 16):
        A @ array(np.ones((N, width), "f"))
    spargel.linalg.spsolve_triangular(A, array(np.ones((N, 9), "f")))
    A.packing = not A.packing


class FakeCuda:
    """Stands for the C library, and records the runs of plans in a capture as CUDA would."""

    def __init__(self):
        self.capture_id, self.captures, self.ended = 0, 0, set()
        self.runs, self.plans = [], []

    def __getattr__(self, name):
        if not (self.capture_id and name.endswith(("_run", "_update_values"))):
            return getattr(lib, name)

        def record(plan, *arguments):  # of the plan only its address, which keeps nothing alive
            self.runs.append((getattr(lib, name), plan._as_parameter_.value, arguments))
            return 0

        return record

    def spargel_cuda_capture_id(self, context, found):
        found.value = self.capture_id
        return 0

    def spargel_cuda_watch_create(self, context, watch):
        watch.value = self.capture_id
        return 0

    def spargel_cuda_watch_ended(self, watch):
        return watch.value in self.ended

    def spargel_cuda_watch_destroy(self, watch):
        self.ended.remove(watch.value)

    @contextmanager
    def capture(self):
        self.capture_id = self.captures = self.captures + 1
        yield
        self.plans += [
            weakref.ref(each)
            for each in gc.get_objects()
            if type(each) is _plans.Plan and each.is_captured
        ]
        self.capture_id = 0

    def replay(self):
        assert self.plans
        assert all(plan() for plan in self.plans)
        for function, plan, arguments in self.runs:
            assert function(plan, *arguments) == 0

    def destroy(self):
        self.runs.clear()
        self.ended.update(range(1, self.captures + 1))


@pytest.fixture
def cuda(monkeypatch):
    fake, context = FakeCuda(), open_device("cpu").context
    for module in (_lifetimes, _plans, _spmv, _spmm, _sddmm, _triangular):
        monkeypatch.setattr(module, "lib", fake)
    monkeypatch.setattr(context, "graphs", _lifetimes.Graphs(context.handle, 0))
    context.graphs.can_capture = True
    return fake


@pytest.mark.parametrize("name", PRODUCTS)
@pytest.mark.parametrize("dtype", ["f", "F"])
@pytest.mark.parametrize("packing", [False, True])
def test_a_capture_keeps_its_plans_current_and_alive_until_it_ends(cuda, name, dtype, packing):
    (product, reference), A, X = PRODUCTS[name], ours(MATRIX, "cpu"), operand(dtype)
    A.packing = packing
    product(A, X)
    with cuda.capture():
        result = product(A, X)
    disturb(A, np.array)
    for change in ("A.data = A.data * 2", "A *= 2", "A.data[:] *= 2", "A /= 0.5"):
        exec(change, {"A": A})
    cuda.replay()
    assert_near(result, reference(16 * MATRIX, X))
    A[0, N - 1] = 1
    del A
    result[...] = 0
    cuda.replay()
    assert_near(result, reference(16 * MATRIX, X))
    cuda.destroy()
    spargel.csr_array(MATRIX)
    assert not any(plan() for plan in cuda.plans)
    assert not cuda.ended


def test_an_update_that_went_into_a_graph_is_not_taken_as_done(cuda):
    A, x = ours(MATRIX, "cpu"), operand("f")[:, 0].copy()
    A.packing = True
    A @ x
    A *= 2
    with cuda.capture():
        result = A @ x
    assert_close(A @ x, 2 * MATRIX @ x)
    cuda.replay()
    assert_close(result, 2 * MATRIX @ x)


def test_nothing_is_freed_during_a_capture_and_products_alone_free_later(cuda):
    A, x, context = ours(MATRIX, "cpu"), np.ones(N, "f"), open_device("cpu").context
    other = A.copy()
    A @ x
    with cuda.capture():
        del other
        result = weakref.ref(A @ x)
        A @ x
        assert context._garbage
    assert len(context.graphs.live) == 1
    A @ x
    assert result() is not None
    cuda.destroy()
    A @ x
    assert result() is None
    assert not context._garbage


class Borrowed(np.ndarray):
    """As CuPy's view of a third library's memory."""


class Borrower(_arrays.Kind):
    def __init__(self):
        self.queue = []  # "work", and each event's list, which is empty until that has finished

    def cuda_index(self, x):
        return 0

    def to_numpy(self, x):
        self.queue.append("work")
        return np.array(x)

    def record_event(self, index):
        self.queue.append(event := [])
        return lambda: bool(event)


@pytest.mark.parametrize(
    "line",
    [
        "A @ lend(X[:, 0])",
        "lend(X.T) @ A",
        "spargel.matmul(A, lend(X))",
        "spargel.sddmm(A, lend(X), lend(X.T))",
        "spargel.sddmm_values(A, lend(X), lend(X.T))",
        "spargel.linalg.spsolve_triangular(A, lend(X))",
        "A[lend(np.arange(3))]",
    ],
)
def test_a_borrowed_array_is_given_back_only_after_the_work_on_it(cuda, monkeypatch, line):
    borrower, borrowed = Borrower(), []

    def borrow(x):
        borrowed.append(weakref.ref(view := x.array.view(Borrowed)))
        return view

    monkeypatch.setattr(_arrays, "_from_dlpack", borrow)
    monkeypatch.setitem(_arrays._kinds, Borrowed, borrower)
    A = ours(MATRIX, "cpu")
    eval(line, {"A": A, "X": operand("f"), "lend": Lender, "np": np, "spargel": spargel})
    A.copy()
    events = borrower.queue[-line.count("lend") :]
    assert "work" in borrower.queue
    assert "work" not in events
    assert sum(each() is not None for each in borrowed) >= len(events)
    for event in borrower.queue:
        if event != "work":
            event.append("finished")
    A.copy()
    assert all(each() is None for each in borrowed)


# ---- On a GPU ----


class Captured:
    """work() as a graph of PyTorch or CuPy, after one ordinary run."""

    def __init__(self, name, work):
        if name == "cupy":
            cupy = pytest.importorskip("cupy")
            self.wait, stream = cupy.cuda.Device().synchronize, cupy.cuda.Stream(non_blocking=True)
            self.wait()
            with stream:
                work()
                self.wait()
                stream.begin_capture()
                self.result = work()
                self.launch = stream.end_capture().launch
        else:
            torch = pytest.importorskip("torch")
            self.wait, graph = torch.cuda.synchronize, torch.cuda.CUDAGraph()
            work()
            self.wait()
            with torch.cuda.graph(graph):
                self.result = work()
            self.launch = graph.replay

    def replay(self):
        self.wait()
        self.launch()
        self.wait()
        return on_host(self.result)


def is_soon_freed(reference):
    """CUDA reports the end of a graph from a thread of its own."""
    for _ in range(1000):
        spargel.csr_array(MATRIX[:2], device="cuda")
        if reference() is None:
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize("name", ["torch-cuda", "cupy"])
@pytest.mark.parametrize("product", PRODUCTS)
@pytest.mark.parametrize(("dtype", "packing"), [("f", False), ("f", True), ("F", True)])
def test_a_graph_outlives_its_matrix_and_harms_no_other(name, product, dtype, packing):
    array, (product, reference) = library(name), PRODUCTS[product]
    matrices, X = [ours(MATRIX, "cuda")], array(operand(dtype))
    matrices[0].packing = packing
    graph = Captured(name, lambda: product(matrices[0], X))
    assert_near(graph.replay(), reference(MATRIX, operand(dtype)))
    disturb(matrices[0], array)
    matrices[0].data[:] *= 2
    assert_near(graph.replay(), reference(2 * MATRIX, operand(dtype)))
    matrices.clear()
    others = [ours(MATRIX, "cuda") for _ in range(20)]
    arrays = [array(np.ones((N, width), dtype)) for width in (1, 1, 4, 4)]
    X[...] = array(operand(dtype, 2))
    assert_near(graph.replay(), reference(2 * MATRIX, operand(dtype, 2)))
    assert all((on_host(each) == 1).all() for each in arrays)
    assert all((each.to_scipy() != MATRIX).nnz == 0 for each in others)


@pytest.mark.parametrize("name", ["torch-cuda", "cupy"])
def test_a_matrix_is_freed_after_its_graph(name):
    X, matrices = library(name)(operand("f")), [ours(MATRIX, "cuda")]
    storage = weakref.ref(matrices[0]._storage)
    graph = Captured(name, lambda: matrices[0] @ X)
    matrices.clear()
    graph.replay()
    spargel.csr_array(MATRIX, device="cuda")
    assert storage() is not None
    wait = graph.wait
    del graph
    gc.collect()
    wait()
    assert is_soon_freed(storage)


def test_a_graph_of_a_backward_pass_outlives_its_matrix():
    array, torch = library("torch-cuda"), pytest.importorskip("torch")
    matrices, X = [ours(MATRIX, "cuda")], array(operand("f"))

    def gradient():
        leaf = X.detach().requires_grad_()
        return torch.autograd.grad(spargel.torch.matmul(matrices[0], leaf), leaf, X)[0]

    graph = Captured("torch-cuda", gradient)
    matrices.clear()
    others = [ours(MATRIX, "cuda") for _ in range(20)]
    assert_near(graph.replay(), MATRIX.T @ operand("f"))
    assert all((each.to_scipy() != MATRIX).nnz == 0 for each in others)


def test_a_product_by_cublas_can_be_captured():
    rng = np.random.default_rng(0)
    S = sp.random_array((512, 2048), density=0.6, format="csr", dtype="f", rng=rng)
    host = rng.random((2048, 256), "f")
    X, A = library("torch-cuda")(host), ours(S, "cuda")
    graph = Captured("torch-cuda", lambda: spargel.matmul(A, X, allow_dense_tiles=True))
    X *= 2
    assert_near(graph.replay(), S @ (2 * host))


def test_a_matrix_may_be_deleted_during_a_capture():
    X, A = library("torch-cuda")(operand("f")), ours(MATRIX, "cuda")
    doomed = [A.copy(), A.copy()]
    graph = Captured("torch-cuda", lambda: (A @ X, doomed.pop())[0])
    assert_near(graph.replay(), MATRIX @ operand("f"))


def test_a_third_librarys_temporary_lasts_until_it_is_read():
    """PyTorch lends, and at once reuses what it gets back, while CuPy's stream is far behind."""
    array, cupy = library("torch-cuda"), pytest.importorskip("cupy")
    torch, n = pytest.importorskip("torch"), 1 << 22
    A, x = spargel.mmread(f"gallery:poisson1d:{n}", device="cuda"), array(np.ones(n))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        busy = cupy.ones(8 * n)
        A @ Lender(x)
        for _ in range(300):
            busy *= 1
        y = A @ Lender(x * 3)
        overwriters = [torch.zeros_like(x) for _ in range(3)]
        stream.synchronize()
        assert (float(y.sum()), len(overwriters)) == (6, 3)
