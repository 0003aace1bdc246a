"""Small square matrices of each kind of factorization, and right-hand sides for them."""

import numpy as np
import scipy.sparse as sp
from kinds import values

N = 12
# The kind of factorization that suits each structure.
KINDS = {
    "definite": "cholesky",
    "indefinite": "ldl",
    "saddle": "ldl",
    "symmetric": "ldl",
    "general": "lu",
    "shuffled": "lu",
}


def matrix(structure, dtype=float, seed=3):
    """All are well conditioned. "saddle" needs 2 x 2 pivots, and "shuffled" needs other rows."""
    rng = np.random.default_rng(seed)
    part = values(rng, (N, N), dtype) * (np.random.default_rng(1).random((N, N)) < 0.25)
    signs, strong = np.diag(np.resize([6, -6, 6], N)), part + 4 * np.eye(N)
    corner = np.kron([[0, 1], [0, 0]], strong[: N // 2, : N // 2])
    dense = {
        "definite": strong + strong.conj().T,
        "indefinite": part + part.conj().T + signs,
        "saddle": corner + corner.conj().T,
        "symmetric": part + part.T + signs,
        "general": strong,
        "shuffled": np.roll(strong, 5, axis=0),
    }[structure]
    return sp.csr_array(dense.astype(dtype))


def vectors(*shape, dtype=float):
    return values(np.random.default_rng(8), shape, dtype)


def solution(A, b):
    """LAPACK's in double precision, in the type that NumPy would give."""
    dense = A.toarray() if hasattr(A, "toarray") else A
    dtype = np.result_type(dense, b, "f")
    return np.linalg.solve(dense.astype(np.result_type(dtype, "d")), b).astype(dtype)


def graph_laplacian(n=N):
    """Of a path, so its rank is n - 1."""
    difference = sp.eye_array(n - 1, n) - sp.eye_array(n - 1, n, k=1)
    return sp.csr_array(difference.T @ difference)
