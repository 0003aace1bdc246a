"""What each table of docs/performance.md shows, and its rows from the JSON in docs/results."""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parent.parent / "docs"

Row = dict[str, Any]


@dataclass
class Table:
    results: str  # a file in docs/results, or a pattern for several
    benchmark: str
    columns: dict[str, str]  # headings by key; those that begin with "vs_" are summarized
    chart: str = ""  # the title of a chart of "vs_fastest"
    group: str = ".*"  # a pattern that the group of a row must match
    cusparselt: str = ""  # a file with cuSPARSELt's times for the same cases
    complete: Callable[[list[Row]], None] | None = None  # adds what other files hold


CASE = {"matrix": "Matrix", "type": "Type"}
CUSPARSE = {"cusparse_csr_us": "cuSPARSE CSR", "cusparse_sell_us": "cuSPARSE sliced ELL"}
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
    "vs_alg2": "Ratio to ALG2",
    "vs_fastest": "Ratio to the faster",
    "copy_share": "Share of copy bandwidth",
    "transposed_us": "Transposed",
    "alg1_transposed_us": "ALG1 transposed",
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
WEIGHTS = {**CASE, **PRODUCT, **PLAN}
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
QR_SIZES = {"r_thousands": "Entries in R, thousands", "gflop": "Gflop", "peak_mb": "Peak, MB"}
QR_SPEED = {"refactor_ms": "Refactorization", "gflop_per_s": "Gflop/s"}
QR_REFINED = {"factors": "Factors", "refinements": "Refinements", "error": "Error"}


def read(name: str) -> list[Row]:
    paths = sorted((DOCS / "results").glob(f"{name}.json"))
    if not paths:
        print(f"{DOCS / 'results' / name}.json is missing", file=sys.stderr)
    files = [json.loads(path.read_text()) for path in paths]
    return [{"threads": file.get("threads"), **row} for file in files for row in file["results"]]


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
    for key in ("numeric_ms", "whole_ms", "r_thousands"):
        add_least(rows, theirs, "spqr", key, *alike)
    add_least(rows, [row for row in theirs if row["ordering"] == "metis"], "metis", "whole_ms")


def add_spqr_and_cuda(rows: list[Row]) -> None:
    add_spqr(rows)
    add_least(rows, read("qr-cuda"), "cuda", "whole_ms")


def add_spargel(rows: list[Row]) -> None:
    add_least(rows, read("qr-cuda"), "spargel", "whole_ms")
    for row in rows:
        row["ratio"] = row["spargel_whole_ms"] and row["whole_ms"] / row["spargel_whole_ms"]


def by_operation(rows: list[Row]) -> None:
    order = list(dict.fromkeys(row["operation"] for row in rows))
    rows.sort(key=lambda row: order.index(row["operation"]))
    add_millions(rows)


def add_millions(rows: list[Row]) -> None:
    for row in rows:
        row["millions"] = row["entries"] / 1e6


def qr(results: str, columns: dict[str, str], complete: Callable[[list[Row]], None]) -> Table:
    return Table(results, "qr", columns, complete=complete)


def products(benchmark: str, columns: dict[str, str], group: str) -> Table:
    return Table("h100-products", benchmark, columns, group=group)


TABLES = {
    "spmm": products("spmm", SPMM, "row-major, auto"),
    "spmm-column": products("spmm", SPMM, "column-major, auto"),
    "pruned": products("spmm", WEIGHTS, "pruned.*, packed"),
    "pruned-in-place": products("spmm", WEIGHTS, "pruned.*, auto"),
    "dlmc": products("spmm", WEIGHTS, "DLMC.*, packed"),
    "dlmc-in-place": products("spmm", WEIGHTS, "DLMC.*, auto"),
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
    "two-of-four": Table("h100-products", "two-of-four", TWO_OF_FOUR, cusparselt="h100-cusparselt"),
    "slice": Table(
        "h100-slice", "slice", {**CASE, "ms": "Spargel", "cupy_ms": "CuPy", "vs_cupy": "Ratio"}
    ),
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
    ),
    "vulkan-index": Table("h100-vulkan-index", "index", INDEX),
    "vulkan-extract": Table("h100-vulkan-extract", "extract", EXTRACT),
    "vulkan-spgemm": Table("h100-vulkan-index", "spgemm", SPGEMM),
    "cpu-extract": Table(
        "cpu-extract",
        "extract",
        {"matrix": "Matrix", "us_a_set": "Spargel", "scipy_us_a_set": "SciPy", "vs_scipy": "Ratio"},
    ),
    "packed": Table(
        "h100-packed",
        "packed",
        {**PACKED, **CUSPARSE, **HINTED},
        "Packed SpMV on an H100: speed over cuSPARSE's fastest",
    ),
    "costs": Table("h100-packed", "packed", {**CASE, **COSTS}),
    "others": Table("h100-others", "packed", {**PACKED, **CUSPARSE, **HINTED}),
    "types": Table("h100-types", "packed", {**PACKED, **CUSPARSE}),
    "real": Table("h100-real", "packed", {**PACKED, **CUSPARSE, **HINTED}),
    "in-place": Table("h100-in-place", "spmv", {**CASE, **IN_PLACE}),
    "formats": Table("h100-formats", "formats", {**CASE, **FORMATS}),
    "assembly": Table("h100-in-place", "assembly", {"matrix": "Matrix", **ASSEMBLY}),
    "iteration": Table("h100-iteration", "iteration", ITERATION),
    "unsymmetric": Table("h100-unsymmetric", "iteration", ITERATION),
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
    ),
    "other-solves": Table("h100-other-solves", "solve", {"matrix": "Matrix", **SOLVE}),
    "precond": Table("h100-precond", "precond", PRECOND),
    "trisolve": Table(
        "h100-trisolve",
        "trisolve",
        {**TRISOLVE, "cusparse_us": "cuSPARSE", "vs_cusparse": "Ratio"},
    ),
    "vulkan-trisolve": Table("h100-vulkan-trisolve", "trisolve", TRISOLVE),
    "qr": qr("qr-cuda", {**QR_RATIOS, "vs_metis_whole": "Ratio to its whole with METIS"}, add_spqr),
    "qr-stages": qr(
        "qr-cuda",
        {**QR_CASE, **QR_STAGES, **QR_SPEED, **QR_SIZES, "error": "Error"},
        add_qr_sizes,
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
    "qr-cpu": qr(
        "qr-cpu*",
        {
            **QR_RATIOS,
            "r_thousands": "Entries in R, thousands",
            "spqr_r_thousands": "SuiteSparseQR's",
            "vs_spqr_r_thousands": "Ratio",
            "error": "Error",
        },
        lambda rows: add_spqr(rows, "ordering"),
    ),
    "qr-spqr": Table(
        "qr-spqr*",
        "qr-spqr",
        {**QR_CASE, "threads": "Threads", **QR_STAGES, **QR_SIZES, "error": "Error"},
        complete=add_qr_sizes,
    ),
    "cpu-iteration": Table(
        "cpu-iteration",
        "iteration",
        {"matrix": "Matrix", **METHOD, "us": "Spargel", "eigen_us": "Eigen", "vs_eigen": "Ratio"},
    ),
    "cpu-scipy": Table(
        "cpu-python",
        "cg",
        {"matrix": "Matrix", "s": "Spargel", "scipy_s": "SciPy", "vs_scipy": "Ratio"},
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
    ),
    "vulkan": Table("h100-vulkan", "vulkan", VULKAN),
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
        "h100-python", "call", {"arrays": "Arrays", "us": "Spargel", "own_us": "Its own"}
    ),
    "python-cg": Table(
        "h100-python",
        "cg",
        {"unknowns": "Unknowns", "ms": "Spargel", "cupy_ms": "CuPy", "vs_cupy": "Ratio"},
    ),
    "files": Table("h100-files", "files", {"matrix": "Matrix", **FILES}),
    "reader": Table("h100-reader", "reader", READER, complete=add_millions),
    "cpu-reader": Table("cpu-reader", "reader", READER, complete=add_millions),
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
    "cpu": Table(
        "cpu-packed",
        "packed",
        {**PACKED, "mkl_us": "MKL", "eigen_us": "Eigen", "vs_fastest": "Ratio", **COSTS},
        "Packed SpMV on two CPU cores: speed over the faster of MKL and Eigen",
    ),
}


# The README's chart: a label, the key of a ratio to cuSPARSE, and the tables that hold its cases.
OVERVIEW = [
    ("SpMV, packed plan", "vs_fastest", ["packed"]),
    ("SpMV in place", "vs_fastest", ["in-place"]),
    ("SpMV of small matrices, with a hint", "vs_fastest_hinted", ["real"]),
    ("SpMV through Vulkan, packed", "vs_cusparse_csr", ["vulkan"]),
    ("SpMM, row-major", "vs_peer", ["spmm"]),
    ("SpMM, column-major", "vs_peer", ["spmm-column"]),
    ("SpMM of pruned weights", "vs_peer", ["pruned", "dlmc"]),
    ("SpMM of Blocked-ELL, f16", "vs_peer", ["blocks", "blocks-column"]),
    ("SDDMM of CSR", "vs_peer", ["sddmm"]),
    ("Sparse times sparse", "vs_cusparse", ["spgemm"]),
    ("Assembly", "vs_cusparse", ["assembly"]),
    ("An iteration of CG or BiCGSTAB", "vs_cusparse", ["iteration", "unsymmetric"]),
    ("Triangular solves", "vs_cusparse", ["trisolve"]),
]


def add_cusparselt(rows: list[Row], theirs: list[Row]) -> None:
    times = {(row["matrix"], row["type"]): row["cusparselt_us"] for row in theirs}
    for row in rows:
        time = times.get((row["matrix"], row["type"]))
        row.update(cusparselt_us=time, vs_cusparselt=time and time / row["us"])


def load(table: Table) -> list[Row]:
    rows = [
        row
        for row in read(table.results)
        if row["benchmark"] == table.benchmark and re.fullmatch(table.group, row.get("group", ""))
    ]
    if table.cusparselt:
        add_cusparselt(rows, read(table.cusparselt))
    if table.complete and rows:
        table.complete(rows)
    return rows
