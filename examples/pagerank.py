"""Ranks the pages of a random web with three communities, and finds those from spectral features.

Swap the import for the one in its comment to run it with SciPy.
"""

import numpy as np
import spargel as sparse  # from scipy import sparse

PAGES, LINKS, COMMUNITIES, DAMPING = 3000, 36_000, 3, 0.85

# Most links stay within a community, and go to its first pages. The last pages link to nothing.
random = np.random.default_rng(0)
source = random.integers(PAGES - 100, size=LINKS)
community = np.where(random.random(LINKS) < 0.9, source, random.integers(PAGES, size=LINKS))
popularity = (PAGES // COMMUNITIES * random.random(LINKS) ** 2).astype(int)
target = COMMUNITIES * popularity + community % COMMUNITIES

A = sparse.csr_array((np.ones(LINKS), (source, target)), shape=(PAGES, PAGES))
A = (A > 0).astype(float)  # a repeated link counts once
A.setdiag(0)
A.eliminate_zeros()
print("links:", A.nnz)
print("mutual links:", A.multiply(A.T).count_nonzero())

# PageRank by the power method. From a page with no links, the surfer goes anywhere.
out_degree = A.sum(axis=1)
P = sparse.diags_array(1 / np.maximum(out_degree, 1)) @ A
rank, change = np.full(PAGES, 1 / PAGES), 1.0
while change > 1e-12:
    followed = DAMPING * (rank @ P)
    followed += (1 - followed.sum()) / PAGES
    rank, change = followed, abs(followed - rank).sum()
print("best pages:", *np.argsort(-rank)[:5])
print("best rank:", rank.max())

# The same from a linear system.
system = sparse.eye_array(PAGES) - DAMPING * P.T
solution, info = sparse.linalg.gmres(system, np.ones(PAGES), rtol=1e-10)
print("GMRES agrees:", info == 0 and np.allclose(solution / solution.sum(), rank))

# The normalized Laplacian of the undirected graph. Its eigenvalues lie from 0 to 2.
W = A.maximum(A.T)
scale = 1 / np.sqrt(np.maximum(W.sum(axis=0), 1))
laplacian = sparse.eye_array(PAGES) - W.multiply(scale[:, None]).multiply(scale).tocsr()
print("triangles:", (W @ W).multiply(W).sum() / 6)

# Subspace iteration with 2 I - L finds the eigenvectors of L's smallest eigenvalues.
shifted = 2 * sparse.eye_array(PAGES) - laplacian
basis = random.standard_normal((PAGES, 2 * COMMUNITIES))
for _ in range(100):
    basis = np.linalg.qr(shifted @ basis)[0]
values, rotation = np.linalg.eigh(basis.T @ (laplacian @ basis))
print("smallest eigenvalues:", *values[:COMMUNITIES])

# Each page joins whichever of the first three pages has the most similar features.
features = basis @ rotation[:, :COMMUNITIES]
found = (features @ features[:COMMUNITIES].T).argmax(axis=1)
print("share in the right community:", np.mean(found == np.arange(PAGES) % COMMUNITIES))
