"""spargel.torch, against finite differences and dense PyTorch."""

import numpy as np
import pytest
import scipy.sparse as sp
import spargel
from kinds import ours, values
from spargel import linalg

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.usefixtures("double_precision")

REAL, COMPLEX = np.float64, np.complex128


def system(format, dtype, cols=4):
    rng = np.random.default_rng(2)
    dense = values(rng, (4, cols), dtype) * (rng.random((4, cols)) < 0.5) + 5 * np.eye(4, cols)
    return (
        sp.bsr_array(dense, blocksize=(2, 2))
        if format == "bsr"
        else sp.csr_array(dense).asformat(format)
    )


def leaf(array, backend):
    return torch.tensor(
        np.array(array), requires_grad=True, device="cuda" if backend == "cuda" else "cpu"
    )


def solve(A, b, data=None):
    return spargel.torch.solve(A, b, data, rtol=1e-13)


@pytest.mark.parametrize("function", [spargel.torch.matmul, solve], ids=["matmul", "solve"])
@pytest.mark.parametrize(
    ("format", "of_A", "of_x", "width", "transposed"),
    [
        ("csr", REAL, REAL, (), False),
        ("csc", COMPLEX, COMPLEX, (2,), True),
        ("coo", REAL, COMPLEX, (), True),
        ("bsr", COMPLEX, REAL, (), False),
    ],
)
def test_gradients_match_finite_differences(
    device, function, format, of_A, of_x, width, transposed
):
    backend, fast = device["backend"], device["emulated"]
    A = ours(system(format, of_A, 4 if function is solve else 6), backend)
    A = A.T if transposed else A
    x = values(np.random.default_rng(3), (A.shape[1], *width), of_x)
    inputs = leaf(x, backend), leaf(A.data, backend)
    torch.manual_seed(0)
    assert torch.autograd.gradcheck(lambda x, data: function(A, x, data), inputs, fast_mode=fast)
    assert torch.autograd.gradgradcheck(
        lambda x, data: function(A, x, data), inputs, fast_mode=True
    )


def check_twice(function, *inputs):
    torch.manual_seed(0)
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize(
    ("format", "of_A", "of_x", "own", "batch", "from_left"),
    [
        ("csr", REAL, REAL, (), (2, 3), False),
        ("csr", COMPLEX, COMPLEX, (), (2,), True),
        ("csc", COMPLEX, REAL, (2,), (), True),
        ("coo", REAL, COMPLEX, (3, 1), (1, 2), False),
        ("bsr", COMPLEX, COMPLEX, (1, 2), (3, 2), False),
    ],
)
def test_gradients_of_batches(backend, format, of_A, of_x, own, batch, from_left):
    A, rng = ours(system(format, of_A, 6), backend), np.random.default_rng(3)
    x = values(rng, (*batch, 3, 4) if from_left else (*batch, 6, 3), of_x)
    data = values(rng, (*own, *A.data.shape), of_A)

    def product(x, data):
        return spargel.torch.matmul(*((x, A) if from_left else (A, x)), data)

    check_twice(product, leaf(x, backend), leaf(data, backend))


@pytest.mark.parametrize(
    ("format", "of_X", "of_Y", "batch"),
    [("csr", REAL, REAL, ()), ("csc", COMPLEX, COMPLEX, (2,)), ("bsr", REAL, COMPLEX, (2, 1))],
)
def test_gradients_of_sampled_products(backend, format, of_X, of_Y, batch):
    A, rng = ours(system(format, REAL, 6), backend).T, np.random.default_rng(3)
    X, Y = values(rng, (*batch, 6, 3), of_X), values(rng, (3, 4), of_Y)
    check_twice(lambda X, Y: spargel.torch.sddmm(A, X, Y), leaf(X, backend), leaf(Y, backend))


def test_a_pruned_layer_in_half_precision_has_dense_pytorchs_gradients(backend):
    rng = np.random.default_rng(1)
    W = spargel.prune_two_of_four(rng.integers(1, 5, (16, 32)).astype("e"), device=backend)
    given = rng.integers(-2, 3, (2, 8, 32))
    x, data = leaf(given.astype("e"), backend), leaf(W.data, backend)
    y = spargel.torch.matmul(x, W.T, data, algorithm="two-of-four", dtype=torch.float32)
    assert y.dtype == torch.float32
    y.relu().sum().backward()
    dense_x, dense = leaf(given.astype("f"), "cpu"), leaf(W.toarray().astype("f"), "cpu")
    (dense_x @ dense.T).relu().sum().backward()
    assert torch.equal(x.grad.cpu(), dense_x.grad.half())
    assert torch.equal(data.grad.cpu(), dense.grad[dense != 0].half())


def test_gradients_with_the_default_tolerance(backend):
    A = ours(system("csr", REAL), backend)
    inputs = leaf(np.arange(4.0), backend), leaf(A.data, backend)
    assert torch.autograd.gradcheck(lambda b, data: spargel.torch.solve(A, b, data), inputs)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("format", ["coo", "csr"])
def test_a_sparse_tensor_gets_the_gradient_at_its_entries(backend, format):
    matrix = system(format, REAL)
    b, dense = leaf(np.arange(4.0), backend), leaf(matrix.toarray(), backend)
    A = ours(matrix, backend).to_torch().requires_grad_()
    spargel.torch.matmul(A, solve(A, b) ** 2).sum().backward()
    (dense @ torch.linalg.solve(dense, b.detach()) ** 2).sum().backward()
    matrix.data[:] = 1
    assert np.allclose(A.grad.to_dense().cpu(), dense.grad.cpu().numpy() * matrix.toarray())


def test_the_operator_keeps_the_gradient_of_x(backend):
    A = ours(system("csr", COMPLEX, 6), backend)
    assert torch.autograd.gradcheck(
        lambda x: (A @ x) @ A, leaf(np.arange(6) * 1j, backend), fast_mode=True
    )


def test_a_wrong_gradient_is_an_error(backend):
    A, x = ours(system("csr", REAL), backend), leaf(np.ones(4), backend)
    y = A @ x
    A *= 2
    with pytest.raises(RuntimeError, match="changed since"):
        y.sum().backward()
    with pytest.raises(np.linalg.LinAlgError, match="iteration limit"):
        spargel.torch.solve(A, x, maxiter=1)
    with pytest.raises(ValueError, match="like A"):
        spargel.torch.matmul(A, x, x)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        A @ torch.autograd.forward_ad.make_dual(x.detach(), x.detach())


def test_a_small_gradient_survives_an_absolute_tolerance(backend):
    matrix, b = system("csr", REAL), leaf(np.ones(4), backend)
    (1e-9 * spargel.torch.solve(ours(matrix, backend), b, rtol=0, atol=1e-6).sum()).backward()
    assert np.allclose(1e9 * b.grad.cpu().numpy(), np.linalg.solve(matrix.toarray().T, np.ones(4)))


def test_a_batch_of_no_items_has_a_gradient_of_zeros(backend):
    A = ours(system("csr", REAL), backend)
    x, data = leaf(np.ones((0, 4, 2)), backend), leaf(A.data, backend)
    spargel.matmul(A, x, values=data).sum().backward()
    assert (x.grad.shape, data.grad.count_nonzero()) == (x.shape, 0)


def test_a_product_can_be_changed_in_place(backend):
    matrix, x = system("csr", REAL), leaf(np.ones((4, 2)), backend)
    (ours(matrix, backend) @ x).mul_(3).sum().backward()
    assert np.allclose(x.grad.cpu(), 3 * matrix.sum(0)[:, None])


@pytest.mark.parametrize(
    ("cols", "format", "of_A", "of_b", "width", "transposed"),
    [
        (4, "csr", REAL, REAL, (), False),
        (4, "bsr", COMPLEX, REAL, (2,), False),
        (2, "csc", REAL, REAL, (2,), False),
        (6, "csr", COMPLEX, COMPLEX, (), True),
        (6, "coo", REAL, COMPLEX, (), False),
        (2, "csr", COMPLEX, COMPLEX, (2,), True),
    ],
)
def test_gradients_of_direct_solves_match_finite_differences(
    backend, cols, format, of_A, of_b, width, transposed
):
    A = ours(system(format, of_A, cols), backend)
    A = A.T if transposed else A
    function = spargel.torch.spsolve if cols == 4 else spargel.torch.lstsq
    b = values(np.random.default_rng(3), (A.shape[0], *width), of_b)
    inputs = leaf(b, backend), leaf(A.data, backend)
    x = function(A, *inputs).numpy(force=True)
    assert np.allclose(x, np.linalg.lstsq(A.toarray(), b)[0], rtol=0, atol=1e-13)
    check_twice(lambda b, data: function(A, b, data), *inputs)


def test_the_backward_pass_of_lstsq_uses_the_factors_of_the_forward_one(backend):
    matrix, b = system("csr", REAL, 2), leaf(np.ones(4), backend)
    A = ours(matrix, backend)
    x = spargel.torch.lstsq(A, b)
    A *= 2
    x.sum().backward()
    assert np.allclose(b.grad.cpu(), np.linalg.pinv(matrix.toarray()).sum(0))


def test_direct_solves_refuse_what_has_no_gradient(backend):
    A, b = ours(system("csr", REAL, 6), backend), leaf(np.ones(4), backend)
    with pytest.raises(np.linalg.LinAlgError, match=r"rank deficient .* 0 of 4"):
        spargel.torch.lstsq(A, b, leaf(0 * A.data, backend))
    with pytest.raises(ValueError, match="basic"):
        spargel.torch.lstsq(A, b, basic=True)
    with pytest.raises(ValueError, match="damping"):
        spargel.torch.lstsq(A, b, damping=0.5)
    with pytest.raises(ValueError, match="square"):
        spargel.torch.spsolve(A, b)


def test_a_sparse_result_does_not_silently_drop_a_gradient():
    A, X = spargel.csr_array(np.eye(2)), torch.ones(2, 2, requires_grad=True)
    with pytest.raises(NotImplementedError, match="sddmm_values"):
        spargel.sddmm(A, X.detach(), X)
    with torch.no_grad():
        assert spargel.sddmm(A, X, X).trace() == 4


SOLVES = {
    "cg": lambda A, b: linalg.cg(A, b, rtol=1e-10)[0],
    "bicgstab": lambda A, b: linalg.bicgstab(A, b=b, rtol=1e-10, M="jacobi")[0],
    "gmres": lambda A, b: linalg.gmres(A=A, b=b, rtol=1e-10)[0],
    "minres": lambda A, b: linalg.minres(A, b, rtol=1e-10)[0],
    "lsmr": lambda A, b: linalg.lsmr(A, b, btol=1e-10, maxiter=50)[0],
    "solve": lambda A, b: linalg.solve(A, b).x,
    "spsolve": linalg.spsolve,
    "lstsq": linalg.lstsq,
}
REFUSED = {
    "triangular": linalg.spsolve_triangular,
    "solver": lambda A, b: linalg.Solver(A).solve(b).x,
    "qr": lambda A, b: linalg.qr(A).solve(b),
    "q": lambda A, b: linalg.qr(A).apply_q(b),
    "factorize": lambda A, b: linalg.factorize(A).solve(b),
    "splu": lambda A, b: linalg.splu(A).solve(b),
    "damped": lambda A, b: linalg.lsmr(A, b, damp=1)[0],
    "shifted": lambda A, b: linalg.minres(A, b, shift=0.5)[0],
    "unfinished": lambda A, b: linalg.cg(A, b, maxiter=1)[0],
    "basic": lambda A, b: linalg.lstsq(A, b, basic=True),
}
DEFINITE = np.array([[4.0, 1, 0], [1, 3, -1], [0, -1, 5]])


def sparse_leaf(dense, layout=torch.sparse_coo):
    return torch.tensor(dense).to_sparse(layout=layout).requires_grad_()


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
@pytest.mark.parametrize("name", [*SOLVES, "matmul", "matmul from the left"])
def test_a_sparse_tensor_gets_its_gradient_outside_spargel_torch(name, layout):
    function, reference = {
        "matmul": (spargel.matmul, torch.matmul),
        "matmul from the left": (lambda A, x: spargel.matmul(x, A), lambda A, x: x @ A),
    }.get(name) or (SOLVES[name], torch.linalg.solve)
    A, dense = sparse_leaf(DEFINITE, layout), leaf(DEFINITE, "cpu")
    b, same = (leaf(np.array([1.0, -2, 4]), "cpu") for _ in range(2))
    function(A, b).pow(3).sum().backward()
    reference(dense, same).pow(3).sum().backward()
    assert torch.allclose(b.grad, same.grad)
    assert torch.allclose(A.grad.to_dense(), dense.grad * (dense != 0))
    with torch.no_grad():
        assert not function(A, b).requires_grad


def test_a_guess_that_chooses_among_solutions_gets_no_gradient_of_the_shortest():
    b = leaf(np.array([1.0, -2]), "cpu")
    x = linalg.lsmr(sparse_leaf(DEFINITE[:2]), b, x0=torch.ones(3).double())[0]
    with pytest.raises(NotImplementedError, match="a wide system with x0"):
        x.sum().backward()


def test_a_right_hand_side_that_was_computed_from_the_matrix_counts_once():
    A = sparse_leaf(DEFINITE)
    linalg.spsolve(A, spargel.matmul(A, torch.tensor([1.0, 2, 3]).double())).sum().backward()
    assert abs(A.grad.to_dense()).max() < 1e-12


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array, spargel.csr_array])
def test_linalg_is_differentiable_twice_in_b(convert):
    tall, b = convert(DEFINITE[:, :2]), leaf(np.arange(3.0), "cpu")
    assert torch.autograd.gradcheck(lambda b: linalg.solve(tall, b).x, b, atol=1e-4)
    assert torch.autograd.gradgradcheck(lambda b: linalg.lstsq(tall, b) ** 2, b)


def test_linalg_notices_a_matrix_that_changed_before_the_backward_pass():
    A = spargel.csr_array(DEFINITE)
    x = linalg.spsolve(A, leaf(np.ones(3), "cpu"))
    A.data[0] = 9
    with pytest.raises(RuntimeError, match="changed since"):
        x.sum().backward()


@pytest.mark.parametrize("variable", ["A", "b"])
@pytest.mark.parametrize("name", REFUSED)
def test_a_solve_without_a_gradient_works_until_one_is_asked_for(name, variable):
    A = sparse_leaf(DEFINITE).requires_grad_(variable == "A")
    b = leaf(np.array([1.0, -2, 4]), "cpu").requires_grad_(variable == "b")
    x = REFUSED[name](A, b)
    assert torch.equal(x, REFUSED[name](A.detach(), b.detach()))
    with pytest.raises(NotImplementedError, match="has no gradient for"):
        x.sum().backward()


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_product_with_a_layout_that_has_no_gradient_works_until_one_is_asked_for():
    y = spargel.matmul(sparse_leaf(DEFINITE, torch.sparse_csc), torch.ones(3).double())
    assert y.tolist() == DEFINITE.sum(axis=1).tolist()
    with pytest.raises(NotImplementedError, match="use COO or CSR"):
        y.sum().backward()
