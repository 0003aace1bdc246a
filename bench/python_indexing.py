"""Slicing beside CuPy's on CUDA, or dense extraction beside SciPy's on one CPU thread.

usage: python bench/python_indexing.py slice [RESULTS.json]
       OMP_NUM_THREADS=1 python bench/python_indexing.py extract [RESULTS.json]

spargel-bench, which generates the matrices, must be on the PATH.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import scipy.sparse
import spargel

Row = dict[str, Any]


def suite_matrix(name: str, *options: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        command = ["spargel-bench", "dump", name, *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        with Path(folder, f"{name}.raw").open("rb") as file:
            rows, cols, entries = np.fromfile(file, np.int64, 3)
            indptr, indices = (np.fromfile(file, np.int32, count) for count in (rows + 1, entries))
            return scipy.sparse.csr_array((np.fromfile(file), indices, indptr), (rows, cols))


def seconds(work: Callable[[], object], wait: Callable[[], object], samples: int) -> float:
    times = []
    for _ in range(samples + 1):
        wait()
        start = time.perf_counter()
        work()
        wait()
        times.append(time.perf_counter() - start)
    return median(times[1:])


def slice_row(name: str, host: Any) -> Row:
    """A[I][:, I], for a sorted random quarter I that is on the device."""
    cupy = import_module("cupy")
    n = host.shape[0]
    quarter = np.sort(np.random.default_rng(0).choice(n, n // 4, replace=False))
    taken = cupy.asarray(quarter, np.int32)
    ours = spargel.csr_array(host, device="cuda")
    theirs = import_module("cupyx.scipy.sparse").csr_matrix(host)
    assert (ours[taken][:, taken].to_scipy() != theirs[taken][:, taken].get()).nnz == 0
    wait = cupy.cuda.runtime.deviceSynchronize
    own = seconds(lambda: ours[taken][:, taken], wait, 51)
    peer = seconds(lambda: theirs[taken][:, taken], wait, 51)
    return {
        "benchmark": "slice",
        "matrix": name,
        "type": str(host.dtype),
        "ms": 1e3 * own,
        "cupy_ms": 1e3 * peer,
        "vs_cupy": peer / own,
    }


def slice_rows() -> list[Row]:
    rows = []
    for name in ("mesh", "elastic", "rmat", "uniform"):
        host = suite_matrix(name)
        rows += [slice_row(name, host.astype(dtype)) for dtype in (np.float32, np.float64)]
    return rows


def extract_rows() -> list[Row]:
    """1000 evenly spaced sets of hoods in f32. Both keep every block."""
    host = suite_matrix("hoods").astype(np.float32)
    sets = [host.indices[host.indptr[row] : host.indptr[row + 1]] for row in range(0, 100_000, 100)]
    A = spargel.csr_array(host, device="cpu")

    def by_scipy() -> list[Any]:
        return [host[each][:, each].toarray() for each in sets]

    assert all(map(np.array_equal, spargel.extract(A, sets), by_scipy()))
    own = seconds(lambda: spargel.extract(A, sets), bool, 7) / len(sets)
    peer = seconds(by_scipy, bool, 7) / len(sets)
    row = {"us_a_set": 1e6 * own, "scipy_us_a_set": 1e6 * peer, "vs_scipy": peer / own}
    return [{"benchmark": "extract", "matrix": "hoods", **row}]


def main() -> None:
    rows = {"slice": slice_rows, "extract": extract_rows}[sys.argv[1]]()
    print(*rows, sep="\n")
    peer = "cupy" if sys.argv[1] == "slice" else "scipy"
    versions = {peer: import_module(peer).__version__}
    for path in sys.argv[2:]:
        text = json.dumps({**versions, "results": rows}, indent=1)
        Path(path).write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
