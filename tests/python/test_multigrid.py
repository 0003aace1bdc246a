"""Multigrid from Python, on systems that are assembled here and judged by SciPy."""

import itertools

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
import scipy.sparse.linalg
import spargel
from kinds import LIBRARIES, laplacian, library, on_host, ours
from scipy.sparse import csgraph
from spargel import linalg


def poisson(side):
    return sp.csr_array(sp.kronsum(laplacian(side), laplacian(side)))


def upwind(side):
    return sp.diags_array([-1.0, 1.0], offsets=[-1, 0], shape=(side, side))


def in_random_units(A):
    units = sp.diags_array(10 ** np.random.default_rng(5).uniform(-1.5, 1.5, A.shape[0]))
    return sp.csr_array(units @ A @ units)


def with_held_edge(side, multiplier):
    """Rows of the identity hold one edge, and their columns stay in the other rows."""
    free = np.arange(side * side) % side > 0
    held = sp.diags_array(1.0 * ~free)
    return sp.csr_array(sp.diags_array(multiplier * free) @ poisson(side) + held)


def mesh(side, dimensions):
    """The points of a shaken grid, their simplices, and those's volumes and hat gradients."""
    grid = np.indices((side,) * dimensions, float).reshape(dimensions, -1).T
    cells = np.flatnonzero((grid < side - 1).all(axis=1))
    strides = side ** np.arange(dimensions)
    paths = [np.cumsum([0, *order]) for order in itertools.permutations(strides)]
    simplices = (cells[:, None, None] + np.array(paths)).reshape(-1, dimensions + 1)
    points = grid + np.random.default_rng(1).uniform(-0.15, 0.15, grid.shape)
    corners = np.concatenate([np.ones((*simplices.shape, 1)), points[simplices]], axis=2)
    return points, simplices, abs(np.linalg.det(corners)), np.linalg.inv(corners)[:, 1:]


def assembled(unknowns, blocks, free):
    rows, columns = np.broadcast_arrays(unknowns[:, :, None], unknowns[:, None, :])
    A = sp.csr_array((blocks.ravel(), (rows.ravel(), columns.ravel())))
    return sp.csr_array(A[free][:, free])


def tetrahedra(side):
    points, simplices, volumes, gradients = mesh(side, 3)
    blocks = np.einsum("e,eki,ekj->eij", volumes, gradients, gradients)
    return assembled(simplices, blocks, points[:, 0] > 0.5)


def quadratic_triangles(side):
    points, simplices, areas, gradients = mesh(side, 2)
    pairs = [(0, 1), (1, 2), (0, 2)]
    edges, numbers = np.unique(
        np.sort(simplices[:, pairs]).reshape(-1, 2), axis=0, return_inverse=True
    )
    unknowns = np.hstack([simplices, len(points) + numbers.reshape(-1, 3)])
    blocks = 0
    for at in (1 - np.eye(3)) / 2:  # the edges' midpoints integrate quadratics exactly
        slopes = [(4 * at[i] - 1) * gradients[..., i] for i in range(3)]
        slopes += [4 * (at[i] * gradients[..., j] + at[j] * gradients[..., i]) for i, j in pairs]
        blocks = blocks + np.einsum("e,iek,jek->eij", areas, slopes, slopes)
    return assembled(unknowns, blocks, np.vstack([points, points[edges].mean(axis=1)])[:, 0] > 0.3)


def elasticity(side, dimensions):
    """The stiffness of a body that is clamped at one face, and its free nodes."""
    points, simplices, volumes, g = mesh(side, dimensions)
    blocks = (
        1.5 * np.einsum("e,eai,ebj->eiajb", volumes, g, g)
        + np.einsum("e,ebi,eaj->eiajb", volumes, g, g)
        + np.einsum("e,eki,ekj,ab->eiajb", volumes, g, g, np.eye(dimensions))
    )
    unknowns = (dimensions * simplices[:, :, None] + np.arange(dimensions)).reshape(len(g), -1)
    free = points[:, 0] > 0.5
    return assembled(unknowns, blocks, np.repeat(free, dimensions)), points[free]


def graph_with_hubs(vertices):
    """Some of its vertices are alone, and some in pairs."""
    rng = np.random.default_rng(2)
    ends = (vertices * rng.random((2, 3 * vertices)) ** 3).astype(int)
    graph = sp.csr_array((np.ones(ends.shape[1]), tuple(ends)), (vertices, vertices))
    return sp.block_diag([graph, sp.kron(sp.eye_array(300), [[0, 1], [0, 0]])])


def laplacian_of(graph):
    return sp.csr_array(csgraph.laplacian(sp.csr_array(graph + graph.T, dtype=float)))


def right_hand_sides(A, *columns):
    return A @ np.random.default_rng(3).standard_normal((A.shape[0], *columns))


def residuals(A, b, x):
    return np.linalg.norm(b - A @ x, axis=0) / np.linalg.norm(b, axis=0)


def assert_quickly_solved(A, device, most, **options):
    b = right_hand_sides(A)
    result = linalg.solve(ours(A, device["backend"]), b, precond="amg", **options)
    assert (result.converged, result.precond) == (True, "amg"), result.message
    assert residuals(A, b, result.x) <= 1e-8
    assert result.iterations <= (most if device["double_precision"] else 2 * most)
    return result


@pytest.mark.parametrize(
    "make",
    [
        lambda: tetrahedra(14),
        lambda: quadratic_triangles(30),
        lambda: laplacian_of(graph_with_hubs(3000)),
        lambda: -poisson(40),
        lambda: in_random_units(poisson(40)),
        lambda: sp.csr_array(poisson(50) + 4 * sp.kronsum(upwind(50), upwind(50) / 2)),
    ],
    ids=["tetrahedra", "quadratic", "hubs", "negative", "units", "convection"],
)
def test_the_defaults_serve_meshes_and_graphs(device, make):
    assert_quickly_solved(make(), device, 40)


@pytest.mark.parametrize(
    "name", ["Dubcova1", "hard/apache1", "hard/rail_79841_neg", "facebook_combined", "email-Enron"]
)
def test_the_defaults_serve_real_systems(device, matrices, name):
    if device["emulated"] and name != "facebook_combined":
        pytest.skip("it takes long on a software device")
    A = sp.csr_array(scipy.io.mmread(matrices / f"{name}.mtx.gz", spmatrix=False))
    assert_quickly_solved(A if A.diagonal().all() else laplacian_of(A), device, 40)


@pytest.mark.parametrize("multiplier", [1e-6, 1e6, 1e11])
def test_boundary_rows_may_be_on_any_scale(device, multiplier):
    assert_quickly_solved(with_held_edge(40, multiplier), device, 20)


def test_rows_on_wild_scales_are_refused_and_the_advice_works(device):
    scales = 10 ** np.random.default_rng(7).uniform(-4, 4, 1600)
    A = sp.csr_array(sp.diags_array(scales) @ poisson(40))
    with pytest.raises(ValueError, match="divide each row by its diagonal"):
        linalg.solve(ours(A, device["backend"]), np.ones(1600), precond="amg")
    assert_quickly_solved(sp.csr_array(sp.diags_array(1 / A.diagonal()) @ A), device, 20)


def test_the_defaults_serve_a_real_system_with_strong_convection(device, matrices):
    if device["emulated"]:
        pytest.skip("it takes long on a software device")
    A = sp.csr_array(scipy.io.mmread(matrices / "epb3.mtx.gz", spmatrix=False))
    assert_quickly_solved(A, device, 100)


@pytest.mark.parametrize(("side", "dimensions"), [(30, 2), (9, 3)])
def test_rigid_body_modes_serve_elasticity(device, side, dimensions):
    A, points = elasticity(side, dimensions)
    modes = linalg.rigid_body_modes(points)
    far = np.repeat(points[:, 0] > 1.5, dimensions)  # from the clamp, where they cause no force
    assert np.linalg.matrix_rank(modes) == modes.shape[1] == 3 * (dimensions - 1)
    assert abs(A @ modes)[far].max() < 1e-10
    found = assert_quickly_solved(A, device, 50, near_null=modes, block_size=dimensions)
    assert found.iterations < assert_quickly_solved(A, device, 300).iterations


def in_a_field(side, flux):
    """A Hermitian Laplacian whose couplings turn by `flux` around each cell."""
    A = sp.coo_array(poisson(side))
    turns = flux * (A.row // side) * (A.col % side - A.row % side)
    return sp.csr_array((A.data * np.exp(1j * turns), (A.row, A.col)))


def test_complex_systems_are_solved(device):
    rng = np.random.default_rng(6)
    phases = np.exp(2j * np.pi * rng.random(1600))
    gauged = sp.csr_array(sp.diags_array(phases) @ poisson(40) @ sp.diags_array(phases.conj()))
    damped = sp.csr_array(poisson(40) + 0.01j * sp.eye_array(1600))
    assert assert_quickly_solved(in_a_field(40, 1e-3), device, 20).method == "cg"
    assert_quickly_solved(gauged, device, 20, near_null=phases)
    assert_quickly_solved(damped, device, 20, near_null=np.ones(1600))


@pytest.mark.parametrize("dtype", [np.float32, np.complex64, np.complex128])
def test_the_cycle_is_a_hermitian_map_of_complex_columns(backend, dtype):
    A = in_a_field(24, 1e-2).astype(dtype) if np.dtype(dtype).kind == "c" else poisson(24)
    B = right_hand_sides(A, 6).reshape(-1, 3, 2) @ [1, 1j]
    solver = linalg.Solver(ours(A.astype(dtype), backend), precond="amg")
    assert residuals(A, B, solver.solve(B).x).max() <= 1e-8
    info, M = solver.multigrid_info(), solver.preconditioner()
    assert (info.block_size, info.levels[0].rows, info.levels[0].entries) == (1, 576, A.nnz)
    X = M @ B
    assert np.linalg.norm(M @ (1j * B[:, 1]) - 1j * X[:, 1]) <= 1e-4 * np.linalg.norm(X[:, 1])
    gram = B.conj().T @ X
    assert np.linalg.norm(gram - gram.conj().T) <= 1e-4 * np.linalg.norm(gram)


def test_real_modes_serve_a_complex_load(backend):
    A, points = elasticity(16, 2)
    b = right_hand_sides(A, 2) @ [1, 1j]
    modes = linalg.rigid_body_modes(points)
    result = linalg.solve(ours(A, backend), b, precond="amg", near_null=modes)
    assert residuals(A, b, result.x) <= 1e-8
    assert result.iterations <= 60


@pytest.mark.parametrize("name", LIBRARIES)
def test_other_libraries_arrays_go_in_and_come_out(backend, name):
    convert = library(name)
    A, points = elasticity(16, 2)
    modes = linalg.rigid_body_modes(convert(points))
    assert type(modes) is type(convert(points))
    solver = linalg.Solver(ours(A, backend), precond="amg", near_null=modes)
    modes[:] = 0  # the solver has its own
    B = right_hand_sides(A, 5)
    X = solver.solve(convert(B)).x
    assert type(X) is type(modes)
    assert residuals(A, B, on_host(X)).max() <= 1e-8
    M = solver.preconditioner()
    block, column = M @ convert(B), M @ convert(B[:, 3])
    assert type(block) is type(column) is type(modes)
    assert np.linalg.norm(on_host(block)[:, 3] - on_host(column)) < 1e-4 * np.linalg.norm(
        on_host(column)
    )


def test_it_preconditions_scipys_solvers_and_follows_new_values(backend):
    A = poisson(40)
    matrix, b, steps = ours(A, backend), right_hand_sides(A), []
    M = linalg.Solver(matrix, precond="amg").preconditioner()
    x, info = scipy.sparse.linalg.cg(A, b, M=M, rtol=1e-8, callback=steps.append)
    assert (info, M.shape, M.dtype) == (0, A.shape, A.dtype)
    assert len(steps) <= 20
    assert residuals(A, b, x) <= 2e-8
    start = np.random.default_rng(4).standard_normal((A.shape[0], 3))
    lowest = scipy.sparse.linalg.lobpcg(A, start, M=M, largest=False, tol=1e-6, maxiter=60)[0]
    assert np.isclose(lowest.min(), 4 - 4 * np.cos(np.pi / 41))
    before = M @ b
    matrix *= 4
    assert np.linalg.norm(4 * (M @ b) - before) <= 1e-5 * np.linalg.norm(before)


def test_its_operator_is_linear_to_rounding(device):
    A = poisson(40)
    u, v = right_hand_sides(A, 2).T
    M = linalg.Solver(ours(A, device["backend"]), precond="amg").preconditioner()
    error = np.linalg.norm(M @ (u + v) - M @ u - M @ v) / np.linalg.norm(M @ u)
    assert error <= (1e-13 if device["double_precision"] else 1e-4)


def test_it_preconditions_cupys_solvers():
    cupy = pytest.importorskip("cupy")
    sparse = pytest.importorskip("cupyx.scipy.sparse")
    solvers = pytest.importorskip("cupyx.scipy.sparse.linalg")
    A = poisson(40)
    theirs, b, steps = sparse.csr_matrix(sp.csr_matrix(A)), right_hand_sides(A), []
    M = linalg.Solver(theirs, precond="amg").preconditioner()
    x, info = solvers.cg(theirs, cupy.asarray(b), M=M, callback=steps.append)
    assert info == 0
    assert len(steps) <= 15
    assert residuals(A, b, x.get()) <= 2e-5


def test_a_solver_describes_its_levels(backend):
    A = poisson(50)
    info = linalg.Solver(ours(A, backend), precond="amg").multigrid_info()
    rows, entries = zip(*((level.rows, level.entries) for level in info.levels), strict=True)
    assert (rows[0], entries[0], info.block_size, info.dtype) == (2500, A.nnz, 1, np.float32)
    assert len(rows) > 1
    assert all(coarse < fine for fine, coarse in itertools.pairwise(rows))
    assert np.isclose(info.operator_complexity, sum(entries) / A.nnz)
    assert np.isclose(info.grid_complexity, sum(rows) / 2500)
    assert info.nbytes > 4 * sum(entries)
    assert str(info).splitlines()[1].split() == ["0", "2500", str(A.nnz)]


def test_a_callback_sees_the_columns_in_turn():
    A, seen = poisson(20), []
    B = right_hand_sides(A, 2)
    result = linalg.solve(A, B, precond="amg", callback=lambda X: seen.append(X[:, 1].any()))
    assert residuals(A, B, result.x).max() <= 1e-8
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (False, True)


def test_mistakes_are_named():
    A, b = spargel.csr_array(poisson(6), device="cpu"), np.ones(36)
    with pytest.raises(ValueError, match="near_null has shape"):
        linalg.solve(A, b, precond="amg", near_null=np.ones((3, 36)))
    with pytest.raises(TypeError, match="near_null is complex"):
        linalg.solve(A, b, precond="amg", near_null=1j * b)
    with pytest.raises(ValueError, match="near_null goes with no preconditioner but"):
        linalg.solve(A, b, near_null=b)
    with pytest.raises(ValueError, match="row 0 has a zero on the diagonal"):
        linalg.solve(1j * A, b, precond="amg")
    with pytest.raises(ValueError, match="not multigrid"):
        linalg.Solver(A).multigrid_info()
    with pytest.raises(ValueError, match="2 or 3 columns"):
        linalg.rigid_body_modes(np.ones((3, 10)))


@pytest.mark.parametrize("seed", range(12))
def test_cg_in_single_precision_solves_a_singular_laplacian(backend, seed):
    rng = np.random.default_rng(seed)
    weights = sp.diags_array([10 ** rng.uniform(-0.5, 0.5, 599)], offsets=[1], shape=(600, 600))
    A = sp.csr_array(csgraph.laplacian(weights + weights.T))
    b = A @ rng.standard_normal(600)
    result = linalg.solve(ours(A, backend), b, method="cg", precond="amg", mixed_precision=True)
    assert result.converged
    assert np.linalg.norm(b - A @ result.x) <= 1e-8 * np.linalg.norm(b)


@pytest.mark.parametrize(("precond", "most"), [("jacobi", 35), ("amg", 20)])
def test_a_singular_laplacian_with_a_hub_takes_few_iterations_for_any_b(backend, precond, most):
    rng, n = np.random.default_rng(0), 4000
    ends = np.c_[rng.integers(n, size=(2, n)), [np.arange(n), np.zeros(n, int)]]
    weights = sp.coo_array((np.ones(2 * n), tuple(ends)), shape=(n, n))
    A = sp.csr_array(csgraph.laplacian(weights + weights.T))
    B = A @ rng.random((n, 8))
    for b in [*B.T, B]:
        result = linalg.solve(ours(A, backend), b, precond=precond)
        assert np.all(result.converged)
        assert np.max(result.iterations) <= most
        assert np.linalg.norm(b - A @ result.x) <= 1e-8 * np.linalg.norm(b)
