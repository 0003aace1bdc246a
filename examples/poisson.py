"""Solves a Poisson problem. Only the imports and the device differ from a script for SciPy."""

import numpy as np
from spargel import coo_array  # from scipy.sparse import coo_array
from spargel.linalg import cg  # from scipy.sparse.linalg import cg

side = 100
point = np.arange(side * side).reshape(side, side)
first = np.concatenate([point[:-1].ravel(), point[:, :-1].ravel()])
second = np.concatenate([point[1:].ravel(), point[:, 1:].ravel()])
rows = np.concatenate([point.ravel(), first, second])
cols = np.concatenate([point.ravel(), second, first])
values = np.where(rows == cols, 4, -1)

A = coo_array((values, (rows, cols)), device="auto").tocsr()
b = np.ones(A.shape[0])
x, info = cg(A, b, rtol=1e-8)
print(f"info {info}, largest value {x.max():.2f}")
