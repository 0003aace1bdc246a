"""Solves -div(grad u) = f on a square with linear triangles, and then lets heat diffuse.

Swap the import for the one in its comment to run it with SciPy.
"""

from typing import Any

import numpy as np
import spargel as sparse  # from scipy import sparse


def mesh(cells: int) -> tuple[Any, Any]:
    """Returns the nodes' coordinates, and each triangle's three nodes."""
    side = np.linspace(0, 1, cells + 1)
    points = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
    node = np.arange(len(points)).reshape(cells + 1, cells + 1)
    a, b, c, d = (
        part.ravel() for part in (node[:-1, :-1], node[:-1, 1:], node[1:, 1:], node[1:, :-1])
    )
    return points, np.concatenate([np.stack([a, b, c], axis=1), np.stack([a, c, d], axis=1)])


def assemble(points: Any, triangles: Any) -> tuple[Any, Any]:
    """Returns the stiffness and mass matrices. Converting to CSR sums the elements' shares."""
    corners = points[triangles]
    edges = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)
    areas = abs(np.linalg.det(edges[:, :2]))[:, None, None] / 2
    stiffness = edges @ edges.transpose(0, 2, 1) / (4 * areas)
    mass = areas * (np.ones((3, 3)) + np.eye(3)) / 12
    places = (np.repeat(triangles, 3, axis=1).ravel(), np.tile(triangles, 3).ravel())
    shape = (len(points), len(points))
    K, M = (sparse.coo_array((local.ravel(), places), shape=shape) for local in (stiffness, mass))
    return K.tocsr(), M.tocsr()


points, triangles = mesh(48)
K, M = assemble(points, triangles)
K.eliminate_zeros()
print("entries of K:", K.nnz)
print("Frobenius norm of K:", sparse.linalg.norm(K))
print("K is symmetric:", abs(K - K.T).max() < 1e-12)
print("area:", M.sum())

# The exact solution is sin(pi x) sin(pi y) + x, which is not zero on the boundary.
x, y = points.T
bump = np.sin(np.pi * x) * np.sin(np.pi * y)
exact, load = bump + x, M @ (2 * np.pi**2 * bump)
on_boundary = ((points == 0) | (points == 1)).any(axis=1)
free, fixed = np.flatnonzero(~on_boundary), np.flatnonzero(on_boundary)

# Eliminate the boundary's unknowns, and solve directly.
u = np.where(on_boundary, exact, 0)
A = K[free][:, free]
b = load[free] - K[free][:, fixed] @ u[fixed]
u[free] = sparse.linalg.spsolve(A.tocsc(), b)
print("error in the L2 norm:", np.sqrt((u - exact) @ (M @ (u - exact))))

# The same by conjugate gradients, with Jacobi's preconditioner.
diagonal = A.diagonal()
jacobi = sparse.linalg.LinearOperator(A.shape, matvec=lambda r: r / diagonal, dtype=float)
iterate, info = sparse.linalg.cg(A, b, rtol=1e-10, M=jacobi)
print("conjugate gradients agree:", info == 0 and np.allclose(iterate, u[free]))

# The same with Lagrange multipliers, which are the fluxes through the boundary.
C = sparse.eye_array(len(points), format="csr")[fixed]
saddle = sparse.block_array([[K, C.T], [C, None]], format="csc")
both = sparse.linalg.spsolve(saddle, np.concatenate([load, exact[fixed]]))
print("multipliers agree:", np.allclose(both[: len(points)], u))
print("flux through the boundary:", both[len(points) :].sum())

# Crank-Nicolson steps with a lumped mass and an insulated boundary. One factorization serves all.
step = 1e-3
lumped = sparse.diags_array(M.sum(axis=1))
solve = sparse.linalg.factorized((lumped + step / 2 * K).tocsc())
explicit = lumped - step / 2 * K
for _ in range(50):
    u = solve(explicit @ u)
print("total heat:", (lumped @ u).sum())
print("highest temperature:", u.max())
