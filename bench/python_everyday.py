"""Nine everyday operations on mesh in f64, beside CuPy's on CUDA or SciPy's on one CPU thread.

usage: python bench/python_everyday.py cuda [--scale S] [RESULTS.json]
       OMP_NUM_THREADS=1 python bench/python_everyday.py cpu [--scale S] [RESULTS.json]

spargel-bench, which generates the matrix, must be on the PATH. An operation that fails, or whose
result differs from the peer's, gets a row with its error and no times.
"""

import argparse
import json
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import scipy.sparse
import spargel
from python_indexing import Row, suite_matrix

MOST_SAMPLES, FEWEST_SAMPLES, SECONDS_A_CASE = 31, 5, 0.3

Operation = Callable[[Any, Any], Any]  # of a matrix, and a dense column on its device


@dataclass
class Case:
    name: str
    operation: Operation
    own: Operation | None = None  # if Spargel's call is not the peer's
    benchmark: str = "everyday"
    on_a_copy: bool = False  # each call gets a new matrix, which has no plans yet


@dataclass
class Platform:
    peer: str  # the name of its module
    matrix: Callable[[Any], Any]  # these two take SciPy's and NumPy's arrays to the peer
    dense: Callable[[Any], Any]
    to_host: Callable[[Any], Any]
    clock: Callable[[], float]


def open_cuda() -> Platform:
    cupy = import_module("cupy")

    def clock() -> float:
        cupy.cuda.runtime.deviceSynchronize()
        return time.perf_counter()

    matrix = import_module("cupyx.scipy.sparse").csr_matrix
    return Platform("cupy", matrix, cupy.asarray, cupy.asnumpy, clock)


def open_cpu() -> Platform:
    return Platform("scipy", scipy.sparse.csr_array, np.asarray, np.asarray, time.process_time)


def cases(device: str) -> list[Case]:
    """With `like`, a dense result stays on the device, as CuPy's does."""

    def diagonal(A: Any, d: Any) -> Any:
        return A.diagonal(like=d)

    everywhere = [
        Case("abs(A)", lambda A, d: abs(A)),
        Case("A > 1", lambda A, d: A > 1),
        Case("A.sum(1)", lambda A, d: A.sum(1), lambda A, d: A.sum(1, like=d)),
        Case("A.diagonal()", lambda A, d: A.diagonal(), diagonal),
        Case("A.multiply(column)", lambda A, d: A.multiply(d)),
        Case("A * 2", lambda A, d: A * 2),
        Case("A.tocsc()", lambda A, d: A.tocsc()),
        Case("A + A.T", lambda A, d: A + A.T),
        Case("A[1:5, :]", lambda A, d: A[1:5, :]),
        Case("A.diagonal(), first call", lambda A, d: A.diagonal(), diagonal, "variant", True),
    ]
    to_numpy = [
        Case("A.sum(1) to NumPy", lambda A, d: A.sum(1).get(), lambda A, d: A.sum(1), "variant"),
        Case(
            "A.diagonal() to NumPy",
            lambda A, d: A.diagonal().get(),
            lambda A, d: A.diagonal(),
            "variant",
        ),
    ]
    return everywhere + (to_numpy if device == "cuda" else [])


def as_vector(platform: Platform, result: Any) -> Any:
    """A sparse result is multiplied by a random vector, so that it need not cross to the host."""
    if hasattr(result, "nnz"):
        probe = platform.dense(np.random.default_rng(1).uniform(1, 2, result.shape[1]))
        result = (result if result.dtype == np.float64 else result.astype(np.float64)) @ probe
    return platform.to_host(result).ravel()


def check_agreement(platform: Platform, ours: Any, theirs: Any) -> None:
    assert ours.dtype == theirs.dtype, f"{ours.dtype} and {theirs.dtype}"
    if hasattr(theirs, "nnz"):
        assert ours.shape == theirs.shape
        assert ours.nnz <= theirs.nnz, f"{ours.nnz} and {theirs.nnz} entries"
    else:
        assert type(ours) is type(theirs), f"{type(ours)} and {type(theirs)}"
    found, wanted = as_vector(platform, ours), as_vector(platform, theirs)
    assert found.shape == wanted.shape
    assert abs(found - wanted).max() <= 1e-12 * abs(wanted).max()


def seconds(platform: Platform, operation: Operation, A: Any, d: Any, *, on_a_copy: bool) -> float:
    """The time includes that of freeing the result."""
    times: list[float] = []
    while len(times) < FEWEST_SAMPLES or (
        len(times) < MOST_SAMPLES and sum(times) < SECONDS_A_CASE
    ):
        operand = A.copy() if on_a_copy else A
        start = platform.clock()
        operation(operand, d)
        times.append(platform.clock() - start)
    return median(times)


def result_row(platform: Platform, case: Case, ours: Any, theirs: Any, d: Any) -> Row:
    own_operation = case.own or case.operation
    row = {"benchmark": case.benchmark, "operation": case.name}
    try:
        check_agreement(platform, own_operation(ours, d), case.operation(theirs, d))
        own = seconds(platform, own_operation, ours, d, on_a_copy=case.on_a_copy)
        peer = seconds(platform, case.operation, theirs, d, on_a_copy=False)
        return {**row, "ms": 1e3 * own, "peer_ms": 1e3 * peer, "vs_peer": peer / own}
    except Exception as error:
        traceback.print_exc()
        return {**row, "ms": None, "peer_ms": None, "vs_peer": None, "error": repr(error)}


def compile_peer(platform: Platform, device: str) -> None:
    """CuPy compiles each kernel on first use. A failure here is reported by the case's own row."""
    A, d = platform.matrix(scipy.sparse.csr_array(2 * np.eye(8))), platform.dense(np.ones((8, 1)))
    for case in cases(device):
        with suppress(Exception):
            as_vector(platform, case.operation(A, d))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("--scale", default="1", help="multiplies the number of rows")
    parser.add_argument("results", nargs="?", type=Path)
    given = parser.parse_intermixed_args()
    with ThreadPoolExecutor() as pool:
        generated = pool.submit(suite_matrix, "mesh", "--backend", "cpu", "--scale", given.scale)
        platform = open_cuda() if given.device == "cuda" else open_cpu()
        compile_peer(platform, given.device)
    host = generated.result()
    ours, theirs = spargel.csr_array(host, device=given.device), platform.matrix(host)
    d = platform.dense(np.random.default_rng(0).uniform(1, 2, (host.shape[0], 1)))
    versions = {platform.peer: import_module(platform.peer).__version__}
    rows = []
    for case in cases(given.device):
        rows.append(result_row(platform, case, ours, theirs, d))
        print(rows[-1], flush=True)
        if given.results:
            text = json.dumps({**versions, "entries": host.nnz, "results": rows}, indent=1)
            given.results.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
