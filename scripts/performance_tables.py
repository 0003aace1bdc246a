"""What each table in docs/results shows, and its rows from the JSON there."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "docs/results"

Row = dict[str, Any]


@dataclass
class Table:
    results: str  # a file in docs/results, or a pattern for several
    benchmark: str
    columns: dict[str, str]  # headings by key; those that begin with "vs_" are summarized
    group: str = ".*"  # a pattern that the group of a row must match
    complete: Callable[[list[Row]], None] | None = None  # adds what follows from the rows
    peer: str = ""  # its name, with the JSON's members for its versions in braces


SPARSE_PEER = "cuSPARSE {cusparse}"
KRYLOV_PEER = "cuSPARSE {cusparse} with cuBLAS"
QR_PEER = "SuiteSparseQR {suitesparse} on 16 cores"
DIRECT_PEER = "cuDSS {cudss}"
SCIPY = "SciPy {scipy}"
CUPY = "CuPy {cupy}"

CASE = {"matrix": "Matrix", "type": "Type"}
CUSPARSE = {
    "cusparse_csr_us": "cuSPARSE CSR",
    "cusparse_sell_us": "cuSPARSE sliced ELL",
    "cusparse_op_us": "cusparseSpMVOp",
}
OPTIONAL = {"cusparse_op_us", "op_us"}  # columns that are left out where no row has a value
PACKED = {**CASE, "us": "Packed", "in_place_us": "In place"}
HINTED = {"vs_fastest": "Ratio", "hinted": "With a hint", "vs_fastest_hinted": "Its ratio"}
COSTS = {
    "copy_share": "Share of copy bandwidth",
    "transposed_us": "Transposed, µs",
    "memory_ratio": "Memory / CSR",
    "plan_products": "Planning",
    "update_products": "Updating",
    "repaid_after": "Repaid after",
}
IN_PLACE = {
    "chosen": "Algorithm",
    "us": "Spargel",
    "alg1_us": "ALG1",
    "alg2_us": "ALG2",
    "op_us": "cusparseSpMVOp",
    "vs_alg2": "Ratio to ALG2",
    "vs_fastest": "Ratio to the faster",
    "copy_share": "Share of copy bandwidth",
    "transposed_us": "Transposed",
    "alg1_transposed_us": "ALG1 transposed",
    "vs_transposed": "Ratio",
}
FORMATS = {
    "format": "Format",
    "convert_ms": "From CSR, ms",
    "us": "Spargel",
    "cusparse_us": "cuSPARSE",
    "vs_cusparse": "Ratio",
}
ASSEMBLY = {
    "ms": "Spargel",
    "cusparse_ms": "cuSPARSE",
    "vs_cusparse": "Ratio",
    "refill_ms": "Refill",
}
SOLVE = {
    "method": "Method",
    "precond": "Preconditioner",
    "status": "Status",
    "iterations": "Iterations",
    "residual": "True residual",
    "ms": "Time, ms",
}
VULKAN = {
    **PACKED,
    "plan_ms": "Planning, ms",
    "cuda_us": "Packed on CUDA",
    "cusparse_csr_us": "cuSPARSE CSR",
    "vs_cusparse_csr": "Ratio",
}
METHOD = {"method": "Method", "precond": "Preconditioner"}
ITERATION = {
    "matrix": "Matrix",
    **METHOD,
    "us": "Spargel",
    "cusparse_csr_us": "Peer with CSR",
    "vs_cusparse_csr": "Ratio",
    "cusparse_ell_us": "Peer with sliced ELL",
    "vs_cusparse": "Ratio to the faster",
}
VULKAN_CG = {
    **METHOD,
    "us": "Vulkan",
    "cuda_us": "CUDA",
    "over_cuda": "Vulkan / CUDA",
}
PRECOND = {
    "matrix": "Matrix",
    **METHOD,
    "status": "Status",
    "iterations": "Iterations",
    "setup_ms": "Set-up, ms",
    "ms": "Solve, ms",
}
TRISOLVE = {
    "matrix": "Matrix",
    "factor": "Factor",
    "levels": "Levels",
    "plan_ms": "Analysis, ms",
    "us": "Spargel",
}
READER = {
    "millions": "Entries, millions",
    "mb": "File, MB",
    "ms": "Spargel, ms",
    "scipy_ms": "SciPy",
    "vs_scipy": "Ratio",
    "peak_mb": "Peak, MB",
    "scipy_peak_mb": "SciPy's",
}
FILES = {"entries": "Entries", "mb": "MB", "write_s": "Write, s", "read_s": "Read, s"}
INDEX = {
    "matrix": "Matrix",
    **{
        f"{name.lower()}_ms": name
        for name in (
            "Select",
            "Replay",
            "Permute",
            "Tril",
            "Get",
            "Set",
            "Hstack",
            "Add",
            "Times",
            "Scale",
        )
    },
}
EXTRACT = {
    "matrix": "Matrix",
    "output": "Output",
    "sets": "Sets",
    "mb": "MB",
    "ms": "ms",
    "us_a_set": "µs a set",
    "us_a_set_with_plan": "With planning",
    "to_host_ms": "To the host, ms",
}
SPGEMM = {
    "matrix": "Matrix",
    "ms": "Spargel",
    "repeat_ms": "Repeat",
    "workspace_mb": "Workspace, MB",
    "matrices_mb": "A, B and C, MB",
}
PRODUCT = {
    "us": "Spargel",
    "floor_us": "Floor",
    "peer_us": "cuSPARSE",
    "peer": "Its algorithm",
    "vs_peer": "Ratio",
}
PLAN = {"plan_us": "Planning", "plan_mb": "Plan, MB"}
SPMM = {**CASE, "columns": "Columns", **PRODUCT, **PLAN, "workspace_mb": "Of that, workspace"}
WEIGHTS = {**CASE, **PRODUCT, "peer_us": "Peer", **PLAN}
ALONE = {**CASE, "columns": "Columns", "us": "Spargel", "floor_us": "Floor"}
BLOCKS = {
    "columns": "Columns",
    "us": "Spargel",
    "tflops": "TFLOP/s",
    "peer_us": "cuSPARSE",
    "peer": "Its algorithm, and orders of B/C",
    "vs_peer": "Ratio",
}
TWO_OF_FOUR = {
    **CASE,
    "us": "Spargel",
    "peer_us": "Dense cuBLAS",
    "vs_peer": "Ratio",
    "cusparselt_us": "cuSPARSELt",
    "vs_cusparselt": "Ratio",
    **PLAN,
}
FROM_PYTHON = {"us": "Spargel", "peer_us": "cuSPARSE", "vs_peer": "Ratio"}
QR_CASE = {"matrix": "Matrix", "ordering": "Ordering"}
QR_STAGES = {
    "analysis_ms": "Analysis",
    "numeric_ms": "Numeric",
    "solve_ms": "Solve",
    "whole_ms": "Whole",
}
QR_RATIOS = {
    **QR_CASE,
    "numeric_ms": "Numeric",
    "spqr_numeric_ms": "SuiteSparseQR's",
    "vs_spqr_numeric": "Ratio",
    "whole_ms": "Whole",
    "spqr_whole_ms": "SuiteSparseQR's",
    "vs_spqr_whole": "Ratio",
}
QR_ON_CPU = {
    **QR_RATIOS,
    "r_thousands": "Entries in R, thousands",
    "spqr_r_thousands": "SuiteSparseQR's",
    "vs_spqr_r_thousands": "Ratio",
    "error": "Error",
}
QR_SIZES = {"r_thousands": "Entries in R, thousands", "gflop": "Gflop", "peak_mb": "Peak, MB"}
QR_SPEED = {"refactor_ms": "Refactorization", "gflop_per_s": "Gflop/s"}
QR_REFINED = {"factors": "Factors", "refinements": "Refinements", "error": "Error"}
DIRECT_CASE = {"matrix": "Matrix", "kind": "Kind"}
DIRECT_RATIOS = {
    **DIRECT_CASE,
    "refactor_ms": "Refactorization",
    "cudss_refactor_ms": "cuDSS's",
    "vs_refactor": "Ratio",
    "sweeps_ms": "Sweeps",
    "cudss_sweeps_ms": "cuDSS's",
    "vs_sweeps": "Ratio",
    "whole_ms": "Whole",
    "cudss_whole_ms": "cuDSS's",
    "vs_whole": "Ratio",
}
DIRECT_REAL = {
    **DIRECT_CASE,
    "pivoting": "Pivoting",
    **DIRECT_RATIOS,
    "residual": "Residual",
    "cudss_residual": "cuDSS's",
}
DIRECT_STAGES = {
    **DIRECT_CASE,
    "ordering": "Ordering",
    "analysis_ms": "Analysis",
    "first_ms": "First factorization",
    "solve_ms": "Solve",
    "residual": "Residual",
    "millions": "Entries, millions",
    "tflop_per_s": "Tflop/s",
    "peak_mb": "Peak, MB",
}
DIRECT_BATCH = {
    "matrix": "Matrix",
    "copies": "Copies",
    "refactor_ms": "Refactorization",
    "solve_ms": "Solve",
    "singly_refactor_ms": "Refactorizations, one at a time",
    "singly_solve_ms": "Solves, one at a time",
    "vs_singly_refactor": "Ratio, refactorization",
    "vs_singly": "Ratio, both",
}
ORDERING_FILL = {
    "matrix": "Matrix",
    "vs_metis_entries": "Dissection: entries",
    "vs_metis_flops": "Flops",
    "auto": "`auto` takes",
    "vs_metis_entries_auto": "Its entries",
    "vs_metis_flops_auto": "Its flops",
}
ORDERING_TIMES = {
    "matrix": "Matrix",
    "metis_ms": "METIS",
    "amd_ms": "AMD",
    "ms": "One thread",
    "vs_metis_time": "Ratio",
    "cpu_ms": "16 threads",
    "vs_metis_on_cpu": "Ratio",
    "cuda_ms": "CUDA",
    "vs_metis_on_cuda": "Ratio",
}
ORDERING_REAL = {**ORDERING_FILL, "ms": "Dissection", "metis_ms": "METIS", "vs_metis_time": "Ratio"}
MULTIGRID = {
    "matrix": "Matrix",
    "iterations": "Iterations",
    "levels": "Levels",
    "complexity": "Operator complexity",
    "whole_ms": "Whole",
    "setup_ms": "A solver's set-up",
    "solve_ms": "Its solve",
    "update_ms": "Its update",
    "eight_over_one": "Eight columns over one",
    "peak_over_csr": "Peak over CSR",
}
DIRECT_VULKAN = {
    **DIRECT_CASE,
    "factors": "Factors",
    "sweeps_ms": "Sweeps",
    "refactor_ms": "Refactorization",
    "cuda_refactor_ms": "CUDA's",
    "over_cuda": "Over CUDA's",
}
DIRECT_CPU = {
    **DIRECT_CASE,
    "peer": "Peer",
    "refactor_ms": "Refactorization",
    "peer_refactor_ms": "The peer's",
    "vs_peer_refactor": "Ratio",
    "sweeps_ms": "Sweeps",
    "peer_sweeps_ms": "The peer's",
    "vs_peer_sweeps": "Ratio",
}


def files_of(name: str) -> list[Path]:
    paths = sorted(RESULTS.glob(f"{name}.json"))
    if not paths:
        raise FileNotFoundError(f"{RESULTS / name}.json")
    return paths


def read(name: str) -> list[Row]:
    """Each row also gets its file's other members, such as the versions of the peers."""
    files = [json.loads(path.read_text(encoding="utf-8")) for path in files_of(name)]
    return [{**file, **row} for file in files for row in file.pop("results")]


def everyday(peer: str) -> dict[str, str]:
    return {"operation": "Operation", "ms": "Spargel", "peer_ms": peer, "vs_peer": "Ratio"}


def add_transposed(rows: list[Row]) -> None:
    for row in rows:
        row["vs_transposed"] = row["alg1_transposed_us"] / row["transposed_us"]


def add_ratios(rows: list[Row]) -> None:
    for row in rows:
        row["vs_peer"] = row["peer_us"] / row["us"]
        if "in_place_us" in row:
            row["vs_peer_in_place"] = row["peer_us"] / row["in_place_us"]


def keep_dense_tiles(rows: list[Row]) -> None:
    """Only a run in which dense cuBLAS competed has a fair peer for dense tiles."""
    rows[:] = [row for row in rows if row["plan"].startswith("packed")]
    if not any(row["peer"].startswith("cuBLAS") for row in rows):
        for row in rows:
            row.update(peer=None, peer_us=None, vs_peer=None)


def add_cusparselt(rows: list[Row]) -> None:
    theirs = {(row["matrix"], row["type"]): row for row in read("h100-cusparselt")}
    for row in rows:
        other = theirs[row["matrix"], row["type"]]
        time = other["cusparselt_us"]
        row.update(cusparselt_us=time, vs_cusparselt=time / row["us"], pytorch=other["pytorch"])


def add_qr_sizes(rows: list[Row]) -> None:
    for row in rows:
        row.update(
            r_thousands=row["r_entries"] / 1e3,
            gflop=row["flops"] / 1e9,
            peak_mb=row["peak_bytes"] / 1e6,
        )


def add_least(rows: list[Row], theirs: list[Row], peer: str, key: str, *alike: str) -> None:
    """Sets each row against the peer's least `key` on that matrix, among runs that are `alike`."""

    def case(row: Row) -> list[str]:
        return [row["matrix"].removesuffix(".mtx.gz"), *(row[name] for name in alike)]

    for row in rows:
        least = min((other[key] for other in theirs if case(other) == case(row)), default=None)
        row[f"{peer}_{key}"] = least
        row[f"vs_{peer}_{key.removesuffix('_ms')}"] = least and least / row[key]


def add_spqr(rows: list[Row], *alike: str) -> None:
    theirs = read("qr-spqr*")
    add_qr_sizes(rows + theirs)
    for row in rows:
        row["suitesparse"] = theirs[0]["suitesparse"]
    for key in ("numeric_ms", "whole_ms", "r_thousands"):
        add_least(rows, theirs, "spqr", key, *alike)
    add_least(rows, [row for row in theirs if row["ordering"] == "metis"], "metis", "whole_ms")


def add_spqr_of_same_ordering(rows: list[Row]) -> None:
    add_spqr(rows, "ordering")


def add_spqr_and_cuda(rows: list[Row]) -> None:
    add_spqr(rows)
    add_least(rows, read("qr-cuda"), "cuda", "whole_ms")


def add_spargel(rows: list[Row]) -> None:
    add_least(rows, read("qr-cuda"), "spargel", "whole_ms")
    for row in rows:
        row["ratio"] = row["spargel_whole_ms"] and row["whole_ms"] / row["spargel_whole_ms"]


def add_direct_sizes(rows: list[Row]) -> None:
    """A run without cuDSS has no columns for it."""
    add_millions(rows)
    for row in rows:
        row.update({key: row.get(key) for key in DIRECT_REAL}, peak_mb=row["peak_bytes"] / 1e6)


def add_direct_on_cuda(rows: list[Row]) -> None:
    add_least(rows, read("direct-cuda"), "cuda", "refactor_ms")
    for row in rows:
        row["over_cuda"] = row["vs_cuda_refactor"] and 1 / row["vs_cuda_refactor"]


def add_direct_on_cpu(rows: list[Row]) -> None:
    theirs = read("direct-cpu-*")
    for key in ("refactor_ms", "sweeps_ms"):
        add_least(rows, theirs, "peer", key)
    peers = {row["matrix"]: row for row in theirs}
    for row in rows:
        peer = peers[row["matrix"]]
        name = peer["benchmark"].removeprefix("direct-")
        row["peer"] = f"{name.upper()} {peer[name]}"


def add_parallel_orderings(rows: list[Row]) -> None:
    for backend in ("cpu", "cuda"):
        add_least(rows, read(f"ordering-{backend}"), backend, "ms")
        for row in rows:
            row[f"vs_metis_on_{backend}"] = row["metis_ms"] / row[f"{backend}_ms"]


def by_operation(rows: list[Row]) -> None:
    order = list(dict.fromkeys(row["operation"] for row in rows))
    rows.sort(key=lambda row: order.index(row["operation"]))
    add_millions(rows)


def add_millions(rows: list[Row]) -> None:
    for row in rows:
        row["millions"] = row["entries"] / 1e6


def qr(results: str, columns: dict[str, str], complete: Callable[[list[Row]], None]) -> Table:
    return Table(results, "qr", columns, complete=complete, peer=QR_PEER)


def direct(results: str, columns: dict[str, str]) -> Table:
    return Table(results, "direct", columns, complete=add_direct_sizes, peer=DIRECT_PEER)


def products(benchmark: str, columns: dict[str, str], group: str) -> Table:
    return Table("h100-products", benchmark, columns, group=group, peer=SPARSE_PEER)


def packed(results: str, columns: dict[str, str]) -> Table:
    return Table(results, "packed", {**PACKED, **CUSPARSE, **columns}, peer=SPARSE_PEER)


def from_python(benchmark: str, columns: dict[str, str]) -> Table:
    return Table("h100-from-python", benchmark, columns, complete=add_ratios, peer=SPARSE_PEER)


TABLES = {
    "spmm": products("spmm", SPMM, "row-major, auto"),
    "spmm-column": products("spmm", SPMM, "column-major, auto"),
    "weights": products("spmm", WEIGHTS, "(pruned|DLMC).*, auto"),
    "dense-tiles": Table(
        "h100-products",
        "spmm",
        WEIGHTS,
        group="(pruned|DLMC).*, packed",
        complete=keep_dense_tiles,
        peer="the faster of cuSPARSE {cusparse} and dense cuBLAS {cublas}",
    ),
    "blocks": products("blocks", {**CASE, **BLOCKS}, "Blocked-ELL, f16, row.*"),
    "blocks-column": products("blocks", {**CASE, **BLOCKS}, "Blocked-ELL, f16, column.*"),
    "blocks-types": products(
        "blocks", {**CASE, "order": "Order", **BLOCKS}, "Blocked-ELL, (?!f16).*"
    ),
    "blocks-bsr": products("blocks", {**CASE, "order": "Order", **BLOCKS}, "BSR.*"),
    "sddmm": products("sddmm", {**CASE, "columns": "Inner size", **PRODUCT}, "CSR.*"),
    "sddmm-bsr": products("sddmm", {**CASE, "columns": "Inner size", **PRODUCT}, "BSR.*"),
    "spmm-vulkan": Table("h100-vulkan-products", "spmm", ALONE),
    "sddmm-vulkan": Table("h100-vulkan-products", "sddmm", {**ALONE, "columns": "Inner size"}),
    "spmm-cpu": Table("h100-cpu-products", "spmm", ALONE),
    "two-of-four": Table(
        "h100-products",
        "two-of-four",
        TWO_OF_FOUR,
        complete=add_cusparselt,
        peer="dense cuBLAS {cublas}, and the cuSPARSELt of PyTorch {pytorch}",
    ),
    "python-spmv": from_python(
        "spmv",
        {
            **PACKED,
            "peer_us": "cuSPARSE",
            "vs_peer": "Ratio, packed",
            "vs_peer_in_place": "Ratio, in place",
        },
    ),
    "python-spmm": from_python("spmm", {**CASE, "columns": "Columns", **FROM_PYTHON}),
    "python-spgemm": from_python("spgemm", {**CASE, **FROM_PYTHON}),
    "slice": Table(
        "h100-slice",
        "slice",
        {**CASE, "ms": "Spargel", "cupy_ms": "CuPy", "vs_cupy": "Ratio"},
        peer=CUPY,
    ),
    "everyday": Table("h100-everyday", "everyday", everyday("CuPy"), peer=CUPY),
    "everyday-variants": Table("h100-everyday", "variant", everyday("CuPy"), peer=CUPY),
    "cpu-everyday": Table("cpu-everyday", "everyday", everyday("SciPy"), peer=SCIPY),
    "cpu-everyday-variants": Table("cpu-everyday", "variant", everyday("SciPy"), peer=SCIPY),
    "index": Table("h100-index", "index", INDEX),
    "extract": Table("h100-extract", "extract", EXTRACT),
    "spgemm": Table(
        "h100-spgemm",
        "spgemm",
        {
            **SPGEMM,
            "cusparse_best_ms": "cuSPARSE's fastest",
            "cusparse_workspace_mb": "Its default's workspace, MB",
            "vs_cusparse": "Ratio",
        },
        peer=SPARSE_PEER,
    ),
    "galerkin": Table(
        "h100-galerkin",
        "galerkin",
        {
            "matrix": "Matrix",
            "product": "Product",
            **SPGEMM,
            "cusparse_best_ms": "cuSPARSE's fastest",
            "vs_cusparse": "Ratio",
        },
        peer=SPARSE_PEER,
    ),
    "vulkan-index": Table("h100-vulkan-index", "index", INDEX),
    "vulkan-extract": Table("h100-vulkan-extract", "extract", EXTRACT),
    "vulkan-spgemm": Table("h100-vulkan-index", "spgemm", SPGEMM),
    "cpu-extract": Table(
        "cpu-extract",
        "extract",
        {"matrix": "Matrix", "us_a_set": "Spargel", "scipy_us_a_set": "SciPy", "vs_scipy": "Ratio"},
        peer=SCIPY,
    ),
    "packed": packed("h100-packed", HINTED),
    "costs": Table("h100-packed", "packed", {**CASE, **COSTS}),
    "others": packed("h100-others", HINTED),
    "types": packed("h100-types", {}),
    "real": packed("h100-real", HINTED),
    "in-place": Table(
        "h100-in-place", "spmv", {**CASE, **IN_PLACE}, complete=add_transposed, peer=SPARSE_PEER
    ),
    "formats": Table("h100-formats", "formats", {**CASE, **FORMATS}, peer=SPARSE_PEER),
    "assembly": Table(
        "h100-in-place", "assembly", {"matrix": "Matrix", **ASSEMBLY}, peer=SPARSE_PEER
    ),
    "iteration": Table("h100-iteration", "iteration", ITERATION, peer=KRYLOV_PEER),
    "unsymmetric": Table("h100-unsymmetric", "iteration", ITERATION, peer=KRYLOV_PEER),
    "solve": Table(
        "h100-solve",
        "solve",
        {
            "matrix": "Matrix",
            **SOLVE,
            "cusparse_iterations": "Peer's iterations",
            "cusparse_ms": "ms",
            "vs_cusparse": "Ratio",
        },
        peer=KRYLOV_PEER,
    ),
    "other-solves": Table("h100-other-solves", "solve", {"matrix": "Matrix", **SOLVE}),
    "precond": Table("h100-precond", "precond", PRECOND),
    "trisolve": Table(
        "h100-trisolve",
        "trisolve",
        {**TRISOLVE, "cusparse_us": "cuSPARSE", "vs_cusparse": "Ratio"},
        peer=SPARSE_PEER,
    ),
    "vulkan-trisolve": Table("h100-vulkan-trisolve", "trisolve", TRISOLVE),
    "qr": qr("qr-cuda", {**QR_RATIOS, "vs_metis_whole": "Ratio to its whole with METIS"}, add_spqr),
    "qr-stages": Table(
        "qr-cuda",
        "qr",
        {**QR_CASE, **QR_STAGES, **QR_SPEED, **QR_SIZES, "error": "Error"},
        complete=add_qr_sizes,
    ),
    "qr-small": qr("qr-small", {**QR_RATIOS, "rank": "Rank", "error": "Error"}, add_spqr),
    "qr-cusolver": Table(
        "qr-cusolver",
        "qr-cusolver",
        {
            **QR_CASE,
            "whole_ms": "cuSOLVER",
            "error": "Its error",
            "spargel_whole_ms": "Spargel",
            "ratio": "Ratio",
        },
        complete=add_spargel,
        peer="cuSOLVER",
    ),
    "qr-vulkan": qr(
        "qr-vulkan",
        {
            **QR_CASE,
            **QR_STAGES,
            "error": "Error",
            "cuda_whole_ms": "Whole on CUDA",
            "spqr_whole_ms": "SuiteSparseQR's",
            "vs_spqr_whole": "Ratio",
        },
        add_spqr_and_cuda,
    ),
    "qr-apple": Table("qr-apple", "qr", {**QR_CASE, **QR_STAGES, **QR_REFINED}),
    "qr-cpu": qr("qr-cpu", QR_ON_CPU, add_spqr_of_same_ordering),
    "qr-cpu-small": qr("qr-cpu-small", QR_ON_CPU, add_spqr_of_same_ordering),
    "qr-spqr": Table(
        "qr-spqr*",
        "qr-spqr",
        {**QR_CASE, "threads": "Threads", **QR_STAGES, **QR_SIZES, "error": "Error"},
        complete=add_qr_sizes,
    ),
    "direct": direct("direct-cuda", DIRECT_RATIOS),
    "direct-stages": Table("direct-cuda", "direct", DIRECT_STAGES, complete=add_direct_sizes),
    "direct-real": direct("direct-real", DIRECT_REAL),
    "direct-batch": Table("direct-batch", "direct-batch", DIRECT_BATCH, peer="one at a time"),
    "ordering-times": Table(
        "ordering-serial", "ordering", ORDERING_TIMES, complete=add_parallel_orderings, peer="METIS"
    ),
    "ordering-fill": Table("ordering-serial", "ordering", ORDERING_FILL, peer="METIS"),
    "ordering-real": Table("ordering-real", "ordering", ORDERING_REAL, peer="METIS"),
    "multigrid-real": Table("h100-multigrid-real", "multigrid", MULTIGRID),
    "direct-vulkan": Table("direct-vulkan", "direct", DIRECT_VULKAN, complete=add_direct_on_cuda),
    "direct-cpu": Table(
        "direct-cpu",
        "direct",
        DIRECT_CPU,
        complete=add_direct_on_cpu,
        peer="CHOLMOD, MUMPS or UMFPACK",
    ),
    "mixed": Table(
        "h100-mixed",
        "mixed",
        {
            "matrix": "Matrix",
            "plain_iterations": "Iterations in f64",
            "plain_ms": "ms",
            "iterations": "Iterations, mixed",
            "ms": "ms",
            "vs_plain": "Ratio",
        },
        peer="the same solve in f64",
    ),
    "vulkan": Table("h100-vulkan", "vulkan", VULKAN, peer=SPARSE_PEER),
    "vulkan-cg": Table("h100-vulkan-cg", "iteration", {**CASE, **VULKAN_CG}),
    "vulkan-formats": Table(
        "h100-vulkan-formats",
        "formats",
        {**CASE, "format": "Format", "convert_ms": "From CSR, ms", "us": "SpMV"},
    ),
    "vulkan-assembly": Table(
        "h100-vulkan-formats",
        "assembly",
        {"matrix": "Matrix", "ms": "Assembly, ms", "refill_ms": "Refill, ms"},
    ),
    "refined": Table("h100-refined", "solve", {"matrix": "Matrix", **SOLVE}),
    "python-calls": Table(
        "h100-python",
        "call",
        {"arrays": "Arrays", "us": "Spargel", "own_us": "Its own"},
        peer="CuPy {cupy} and PyTorch {pytorch}",
    ),
    "python-cg": Table(
        "h100-python",
        "cg",
        {"unknowns": "Unknowns", "ms": "Spargel", "cupy_ms": "CuPy", "vs_cupy": "Ratio"},
        peer=CUPY,
    ),
    "files": Table("h100-files", "files", {"matrix": "Matrix", **FILES}),
    "reader": Table("h100-reader", "reader", READER, complete=add_millions, peer=SCIPY),
    "cpu-reader": Table("cpu-reader", "reader", READER, complete=add_millions, peer=SCIPY),
    "scale": Table(
        "h100-scale",
        "scale",
        {
            "operation": "Operation",
            "millions": "Entries, millions",
            "ms": "ms",
            "ps_an_entry": "ps an entry",
            "peak_mb": "Peak, MB",
            "bytes_an_entry": "Bytes an entry",
        },
        complete=by_operation,
    ),
}


def is_measured(name: str) -> bool:
    return any(RESULTS.glob(f"{TABLES[name].results}.json"))


def load(name: str) -> list[Row]:
    table = TABLES[name]
    rows = [
        row
        for row in read(table.results)
        if row["benchmark"] == table.benchmark and re.fullmatch(table.group, row.get("group", ""))
    ]
    if not rows:
        raise ValueError(f"{table.results}.json has no rows for the table {name}")
    if table.complete:
        table.complete(rows)
    return rows


def with_versions(peer: str, row: Row) -> str:
    """A version that the JSON does not name is left out."""
    return re.sub(r" {(\w+)}", lambda key: f" {row[key[1]]}" if key[1] in row else "", peer)


@dataclass
class Ratios:
    """One column of ratios, from one table or several."""

    cases: list[tuple[float, Row]]  # in rising order
    peer: str
    cusparse: tuple[int, ...]  # the oldest version of it among the cases; () without cuSPARSE

    @property
    def values(self) -> list[float]:
        return [ratio for ratio, _ in self.cases]


def ratios(key: str, names: list[str], peer: str = "") -> Ratios:
    cases, peers, versions = [], [], []
    for name in names:
        template, rows = peer or TABLES[name].peer, load(name)
        cases += [(row[key], row) for row in rows if row[key] is not None]
        peers.append(with_versions(template, rows[0]))
        if "{cusparse}" in template:
            versions.append(tuple(map(int, rows[0]["cusparse"].split("."))))
    cases.sort(key=lambda case: case[0])
    return Ratios(cases, " or ".join(dict.fromkeys(peers)), min(versions, default=()))
