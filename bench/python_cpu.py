"""Whole solves by CG on the CPU, beside SciPy's, on a million unknowns.

usage: python bench/python_cpu.py [RESULTS.json]
"""

import json
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import scipy.sparse.linalg
import spargel


def seconds(cg: Any, A: Any, b: Any) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        x, info = cg(A, b, rtol=1e-8)
        times.append(time.perf_counter() - start)
        assert info == 0
        assert np.linalg.norm(b - A @ x) <= 1.01e-8 * np.linalg.norm(b)
    return median(times)


def solve_row(name: str) -> dict[str, Any]:
    A = spargel.mmread(name, device="cpu")
    b = A @ np.ones(A.shape[0])
    ours = seconds(spargel.linalg.cg, A, b)
    theirs = seconds(scipy.sparse.linalg.cg, A.to_scipy(), b)
    return {
        "benchmark": "cg",
        "matrix": name,
        "s": ours,
        "scipy_s": theirs,
        "vs_scipy": theirs / ours,
    }


def main() -> None:
    rows = [solve_row(name) for name in ("gallery:poisson2d:1000", "gallery:poisson3d:100")]
    print(*rows, sep="\n")
    for path in sys.argv[1:]:
        Path(path).write_text(json.dumps({"results": rows}, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
