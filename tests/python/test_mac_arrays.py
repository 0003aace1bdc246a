"""MLX's arrays, and PyTorch's MPS tensors, of which there is only a mock."""

import numpy as np
import pytest
import scipy.sparse as sp
import spargel
from kinds import assert_close, laplacian, values
from spargel import linalg

N = 12
MATRIX = laplacian(N, np.float32) + sp.eye_array(N, dtype="f")
DENSE = MATRIX.toarray()
RNG = np.random.default_rng(0)
OPERANDS = {"x": values(RNG, N, "f"), "X": values(RNG, (N, 3), "f"), "D": values(RNG, (N, N), "f")}

# Each line gives an array of the operands' kind. NumPy's operands give the expected result.
LINES = [
    "A @ x",
    "A.T @ X",
    "A @ X[:, :1]",
    "A @ X[:, :0]",
    "A @ D.T",
    "A.astype(np.complex64) @ x",
    "A.astype(np.int8) @ x",
    "spargel.csr_matrix(A) * x",
    "A + D",
    "A - x",
    "spargel.matmul(X.T, A)",
    "spargel.matmul(A, X, values=D.reshape(-1)[: A.nnz])",
    "spargel.sddmm_values(A, X, X.T)",
    "linalg.cg(A, x)[0]",
    "linalg.gmres(A, x, x0=x)[0]",
    "linalg.minres(A, x)[0]",
    "linalg.lsmr(A, x)[0]",
    "linalg.cg(A, x, M=lambda r: r / 3)[0]",
    "linalg.solve(A, X).x",
    "linalg.Solver(A).solve(x).x",
    "linalg.spsolve(A, x)",
    "linalg.factorize(A).solve(X)",
    "linalg.lstsq(A, x)",
    "linalg.spsolve_triangular(A, x)",
]
# These give a sparse array.
SPARSE_LINES = [
    "spargel.csr_array(D)",
    "spargel.coo_array((x, (index, index)))",
    "A[index][:, index]",
    "A[x > 0]",
    "A.multiply(D)",
    "A * x[0]",
    "A / (x * x + 1)",
]


def evaluate(line, backend, convert):
    names = {name: convert(x) for name, x in OPERANDS.items()}
    names["index"] = convert(np.arange(N)[::-1].copy())
    A = spargel.csr_array(MATRIX, device=backend)
    return eval(line, {"np": np, "spargel": spargel, "linalg": linalg, "A": A, **names})


# ---- MLX ----


@pytest.fixture
def mx():
    return pytest.importorskip("mlx.core")


@pytest.mark.parametrize("line", LINES)
def test_mlx_arrays_give_mlx_arrays(backend, mx, line):
    found = evaluate(line, backend, mx.array)
    assert isinstance(found, mx.array)
    assert_close(np.array(found), evaluate(line, backend, np.array))


@pytest.mark.parametrize("line", SPARSE_LINES)
def test_mlx_arrays_make_sparse_ones(backend, mx, line):
    expected = evaluate(line, backend, np.array)
    assert_close(evaluate(line, backend, mx.array).toarray(), expected.toarray())


def test_mlx_results_are_never_rounded(mx):
    A, x = spargel.csr_array([[1 + 1e-12]]), mx.ones(1)
    assert (A @ x).dtype == mx.float64
    assert (A @ x).item() == 1 + 1e-12
    assert (A.astype("f") @ x.astype(mx.bfloat16)).dtype == mx.float32
    with pytest.raises(TypeError, match="complex64"):
        (A * 1j) @ x


def test_mlx_arrays_are_never_written_to(mx):
    data = mx.ones(2)
    A = spargel.csr_array((data, [0, 1], [0, 1, 2]), copy=False)
    A *= 2
    assert (data.tolist(), A.sum()) == ([1, 1], 4)


def test_mlx_gets_no_gradient_of_zero(mx):
    A, x = spargel.csr_array(MATRIX), mx.ones(N)
    for transformation in (mx.grad, mx.compile):
        with pytest.raises(NotImplementedError, match="traced"):
            transformation(lambda x: (A @ x).sum())(x)
    assert mx.grad(lambda scale: (scale * (A @ x)).sum())(mx.array(1.0)).item() == DENSE.sum()


def test_a_custom_function_carries_an_mlx_gradient(mx):
    A = spargel.csr_array(np.triu(DENSE))
    product = mx.custom_function(lambda x: mx.array(A @ np.array(x)))
    product.vjp(lambda x, cotangent, y: mx.array(A.T @ np.array(cotangent)))
    found = mx.grad(lambda x: product(x).sum())(mx.ones(N))
    assert_close(np.array(found), np.triu(DENSE).sum(0))


# ---- MPS ----


@pytest.fixture
def on_mps(monkeypatch):
    """Makes tensors that act like MPS's: no address, no double precision, no mixing with others."""
    torch = pytest.importorskip("torch")
    from torch.utils._pytree import tree_leaves, tree_map

    mps, Tensor = torch.device("mps", 0), torch.Tensor

    def plain(x):
        with torch._C.DisableTorchFunction():
            return x.as_subclass(Tensor) if isinstance(x, Mock) else x

    def mocked(x):
        if not isinstance(x, Tensor):
            return x
        assert x.dtype not in (torch.float64, torch.complex128), "MPS has no double precision"
        return x.as_subclass(Mock)

    class Mock(Tensor):
        device, is_mps, is_cpu = mps, True, False

        def numpy(self, *, force=False):
            assert force, "an MPS tensor is not on the host"
            return plain(self).numpy(force=True).copy()

        def cpu(self):
            return plain(self).clone()

        def data_ptr(self):
            pytest.fail("the address of an MPS tensor is not one of the host's")

        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, Tensor)]
            assert all(isinstance(x, Mock) or x.ndim == 0 for x in tensors), "two devices"
            args, kwargs = tree_map(plain, (args, kwargs or {}))
            return tree_map(mocked, function(*args, **kwargs))

    def to(x, *args, to=Tensor.to, **kwargs):
        if args == (mps,):
            return mocked(plain(x).clone())
        result = to(plain(x), *args, **kwargs)
        return mocked(result) if isinstance(x, Mock) else result

    def to_dlpack(x, to_dlpack=torch.to_dlpack):
        return x.data_ptr() if isinstance(x, Mock) else to_dlpack(x)

    monkeypatch.setattr(Tensor, "to", to)
    monkeypatch.setattr(torch, "to_dlpack", to_dlpack)
    return lambda x: torch.tensor(x).to(mps)


@pytest.mark.parametrize("line", [*LINES, "x @ A", "D - A"])
def test_mps_tensors_give_mps_tensors(backend, on_mps, line):
    found = evaluate(line, backend, on_mps)
    assert found.device.type == "mps"
    assert_close(found.numpy(force=True), evaluate(line, backend, np.array))


@pytest.mark.parametrize("line", SPARSE_LINES)
def test_mps_tensors_make_sparse_arrays(backend, on_mps, line):
    expected = evaluate(line, backend, np.array)
    assert_close(evaluate(line, backend, on_mps).toarray(), expected.toarray())


def test_an_mps_tensor_receives_a_product(backend, on_mps):
    A, x = spargel.csr_array(MATRIX, device=backend), on_mps(OPERANDS["x"])
    out = on_mps(np.zeros(N, "f"))
    assert spargel.matmul(A, x, out=out) is out
    assert_close(out.numpy(force=True), DENSE @ OPERANDS["x"])


def test_a_result_in_double_precision_names_the_remedy_for_mps(on_mps):
    with pytest.raises(TypeError, match=r"A.astype\(np.float32\)"):
        spargel.csr_array(DENSE.astype("d")) @ on_mps(OPERANDS["x"])
