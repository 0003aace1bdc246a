"""The spargel command, judged by SciPy."""

import gzip
import os
import pty
import resource
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from conftest import BUILD, report, spargel
from scipy.io import mmwrite

IDENTITY = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n2 2 1\n"


def mmread(path):
    return scipy.io.mmread(path, spmatrix=False)


def random_matrix(rows, cols, dtype=float):
    rng = np.random.default_rng(1)
    return sp.random_array((rows, cols), density=0.2, dtype=dtype, rng=rng).tocsr()


def relative_residual(matrix, b, x):
    return np.linalg.norm(b - matrix @ x.ravel()) / np.linalg.norm(b)


@pytest.mark.parametrize("matrix_type", [float, complex])
@pytest.mark.parametrize("b_type", [float, complex])
def test_solve_writes_the_solution(backend, matrix_type, b_type):
    matrix = random_matrix(40, 40, matrix_type) + 9 * sp.eye_array(40)
    b = np.arange(40) * (1 + 2j if b_type is complex else 1.5)
    mmwrite("A.mtx", matrix)
    mmwrite("b.mtx", b[:, None])
    result = report("solve", "A.mtx", "b.mtx", "-o", "x.mtx", "--backend", backend)
    residual = relative_residual(matrix, b, mmread("x.mtx"))
    assert residual <= 1e-8
    assert result["relative_residual"] == pytest.approx(residual, rel=1e-3)
    assert (result["status"], result["method"], result["backend"]) == ("ok", "bicgstab", backend)
    assert report("solve", "A.mtx", "b.mtx", "--x0", "x.mtx")["iterations"] == 0


@pytest.mark.parametrize("dtype", ["f32", "f64", "cf32", "cf64", "f16", "cbf16"])
def test_solve_without_b_finds_ones_and_says_so(backend, dtype):
    done = spargel("solve", "gallery:poisson2d:9", "--dtype", dtype, "--backend", backend, "-o-")
    Path("x.mtx").write_text(done.stdout)
    assert np.allclose(mmread("x.mtx"), 1, atol=1e-4)
    for words in ("b = A*1", dtype, backend, "cg", "iterations", "residual", "time", "solved"):
        assert words in done.stderr


@pytest.mark.parametrize("options", ["--rtol 1e-3", "--rtol 1e-2 --dtype cf32", "--method qr"])
def test_solve_without_b_reports_the_error_of_x(backend, options):
    words = ["solve", "gallery:convection2d:9", "--backend", backend, *options.split()]
    error = report(*words, "-o", "x.mtx")["error"]
    assert error == pytest.approx(abs(mmread("x.mtx") - 1).max(), rel=1e-3, abs=1e-15)
    assert f"error       {error:.2e}" in spargel(*words).stdout
    assert "error" not in report(*words[:2], "x.mtx", *words[2:])


@pytest.mark.parametrize(
    ("method", "precond", "options"),
    [
        ("gmres", "ilu0", "--restart 4 --multicolor"),
        ("minres", "block-jacobi", "--block-size 3"),
        ("cg", "ic0", ""),
        ("bicgstab", "chebyshev", "--degree 2"),
        ("lsmr", "none", ""),
    ],
)
def test_solve_takes_each_method_and_preconditioner(backend, method, precond, options):
    words = f"solve gallery:poisson2d:6 -o x.mtx --method {method} --precond {precond} {options}"
    result = report(*words.split(), "--backend", backend)
    assert (result["method"], result["precond"]) == (method, precond)
    assert result["restarts"] > 0 or method != "gmres"
    assert np.allclose(mmread("x.mtx"), 1, atol=1e-6)


@pytest.mark.parametrize(("shape", "damping"), [((30, 8), 0), ((8, 30), 0), ((12, 12), 0.5)])
def test_solve_finds_least_squares_solutions(backend, shape, damping):
    matrix, b = random_matrix(*shape) + sp.eye_array(*shape), np.cos(np.arange(shape[0]))
    mmwrite("A.mtx", matrix)
    mmwrite("b.mtx", b[:, None])
    words = ("solve", "A.mtx", "b.mtx", "-o", "x.mtx", "--damping", damping, "--backend", backend)
    assert "normal equations" in spargel(*words).stdout
    stacked = np.vstack([matrix.toarray(), damping * np.eye(shape[1])])
    expected = np.linalg.lstsq(stacked, np.pad(b, (0, shape[1])))[0]
    assert np.allclose(mmread("x.mtx").ravel(), expected, atol=1e-6)
    assert report("solve", "A.mtx", "--damping", damping)["method"] == "lsmr"


def test_mixed_precision_is_reported(backend):
    words = ("solve", "gallery:poisson2d:9", "--mixed-precision", "--rtol", 1e-13, "-o", "x.mtx")
    result = report(*words, "--backend", backend)
    assert (result["refined"], result["iteration_dtype"]) == (True, "f32")
    assert np.allclose(mmread("x.mtx"), 1, rtol=1e-11, atol=0)


def test_the_history_has_scipys_residuals(backend):
    matrix = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(80, 80))
    b, guess = matrix @ np.ones(80), np.linspace(0, 3, 80)
    mmwrite("x0.mtx", guess[:, None])
    expected = [relative_residual(matrix, b, guess)]

    def note(x):
        expected.append(relative_residual(matrix, b, x))

    sp.linalg.cg(matrix, b, guess, maxiter=35, callback=note)
    words = ("solve", "gallery:poisson1d:80", "--x0", "x0.mtx", "--backend", backend)
    spargel(*words, "--maxiter", 35, "--history", "h.csv", status=1)
    table = np.genfromtxt("h.csv", delimiter=",", names=True)
    assert table["iteration"].tolist() == list(range(36))
    assert np.allclose(table["relative_residual"], expected, rtol=1e-3, atol=0)

    spargel(*words, "--maxiter", 35, "--history", "h.SVG", status=1)
    points = ElementTree.parse("h.SVG").find("{*}polyline").get("points").split()
    heights = [float(point.split(",")[1]) for point in points]
    assert np.corrcoef(heights, np.log(expected))[0, 1] < -0.999


def test_solve_takes_a_plain_list_from_a_pipe():
    spargel("solve", "gallery:identity:3", "-", "-o", "x.mtx", input="1 2 3\n")
    assert mmread("x.mtx").ravel().tolist() == [1, 2, 3]


def test_solve_exits_with_1_when_not_converged(backend):
    words = ("solve", "gallery:poisson2d:30", "--maxiter", 5, "--backend", backend, "-o", "x.mtx")
    result = report(*words, status=1)
    assert (result["status"], result["converged"]) == ("iteration_limit", False)
    assert result["iterations"] == 5
    assert "not a solution" in spargel(*words, status=1).stdout


@pytest.mark.parametrize("name", ["bcsstk13", "1138_bus", "sherman5", "young1c", "qc324"])
@pytest.mark.usefixtures("double_precision")
def test_solve_real_systems_with_the_defaults(backend, matrices, name):
    path = matrices / f"{name}.mtx.gz"
    spargel("solve", path, "-o", "x.mtx", "--backend", backend)
    matrix = mmread(path).tocsr()
    assert relative_residual(matrix, matrix @ np.ones(matrix.shape[1]), mmread("x.mtx")) <= 1e-8


def test_solve_shows_progress_on_a_terminal_and_stops_at_ctrl_c():
    terminal, theirs = pty.openpty()
    words = [BUILD / "spargel", "solve", "gallery:poisson1d:1000000", "-o", "x.mtx"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=theirs, text=True) as process:
        os.close(theirs)
        try:
            assert b"iteration" in os.read(terminal, 100)
            process.send_signal(signal.SIGINT)
            assert "cancelled" in process.communicate(timeout=60)[0]
        finally:
            process.kill()  # or a failure would wait for it, while it waits for the terminal
    os.close(terminal)
    assert process.returncode == 1
    assert not Path("x.mtx").exists()
    assert spargel("solve", "gallery:poisson1d:100").stderr == ""


@pytest.mark.parametrize("op", ["none", "transpose", "conjugate-transpose"])
@pytest.mark.parametrize("sparse_operand", [False, True])
@pytest.mark.usefixtures("double_precision")
def test_multiply(backend, op, sparse_operand):
    matrix = random_matrix(7, 5, complex)
    applied = {"none": matrix, "transpose": matrix.T, "conjugate-transpose": matrix.T.conj()}[op]
    operand = random_matrix(applied.shape[1], 4)
    mmwrite("A.mtx", matrix)
    mmwrite("B.mtx", operand if sparse_operand else operand.toarray())
    spargel("multiply", "A.mtx", "B.mtx", "-o", "C.mtx.gz", "--op", op, "--backend", backend)
    product = mmread("C.mtx.gz")
    assert sp.issparse(product) == sparse_operand
    assert np.allclose(sp.coo_array(product).toarray(), (applied @ operand).toarray(), rtol=1e-14)


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [(float, complex, "--format bsr:2"), (complex, float, "--op conjugate-transpose")],
)
@pytest.mark.parametrize("sparse_operand", [False, True])
@pytest.mark.usefixtures("double_precision")
def test_multiply_takes_a_dense_first_operand(backend, first, second, options, sparse_operand):
    dense, operand = random_matrix(6, 7, first).toarray(), random_matrix(7, 5, second)
    mmwrite("A.mtx", dense.conj().T if "--op" in options else dense)
    mmwrite("B.mtx", operand if sparse_operand else operand.toarray())
    spargel("multiply", "A.mtx", "B.mtx", "-o", "C.mtx", "--backend", backend, *options.split())
    assert np.allclose(mmread("C.mtx"), dense @ operand, rtol=1e-14)


@pytest.mark.parametrize("types", ["ddd", "ddD"])
@pytest.mark.usefixtures("double_precision")
def test_sddmm(backend, types):
    pattern = random_matrix(7, 5, types[0])
    X, Y = (random_matrix(n, 9, t).toarray() + 1 for n, t in zip((7, 5), types[1:], strict=True))
    for name, matrix in {"P": pattern, "X": X, "Y": Y, "Yt": Y.T}.items():
        mmwrite(f"{name}.mtx", matrix)
    words, mask = ("-o", "C.mtx", "--backend", backend), pattern.toarray() != 0
    spargel("sddmm", "P.mtx", "X.mtx", "Yt.mtx", *words)
    assert mmread("C.mtx").nnz == pattern.nnz
    assert np.allclose(mmread("C.mtx").toarray(), X @ Y.T * mask, rtol=1e-14)
    options = ("--op", "conjugate-transpose", "--alpha", 2, "--beta", -1, "--format", "coo")
    spargel("sddmm", "P.mtx", "X.mtx", "Y.mtx", *words, *options)
    assert np.allclose(mmread("C.mtx").toarray(), 2 * X @ Y.conj().T * mask - pattern, rtol=1e-14)


def test_sddmm_of_bytes_is_in_32_bits():
    Path("X.txt").write_text("100\n100\n")
    words = ("X.txt", "X.txt", "--op", "transpose", "--dtype", "i8", "-o", "C.mtx")
    spargel("sddmm", "gallery:poisson1d:2", *words, "--backend", "cpu")
    assert mmread("C.mtx").toarray().tolist() == [[10000, 10000], [10000, 10000]]


def test_prune(backend):
    dense = np.array([[1.0, -4, 2, 3, 9], [0, 5, 0, 0, 0]])
    expected = [[0, -4, 0, 3, 9], [0, 5, 0, 0, 0]]
    words = ("prune", "A.mtx", "-o", "B.mtx", "--backend", backend)
    mmwrite("A.mtx", dense)
    assert report(*words, "--dtype", "f16")["output_cols"] == 5
    assert (mmread("B.mtx").nnz, mmread("B.mtx").toarray().tolist()) == (6, expected)
    mmwrite("A.mtx", sp.coo_array(dense))
    spargel(*words, "--to", "array")
    assert mmread("B.mtx").tolist() == expected


@pytest.mark.parametrize("layout", ["csc", "coo", "bsr:3", "sliced-ell", "blocked-ell:2"])
@pytest.mark.usefixtures("double_precision")
def test_every_format_solves_multiplies_and_converts(backend, layout):
    matrix = (random_matrix(20, 20) + 9 * sp.eye_array(20)).tocsr()
    mmwrite("A.mtx", matrix)
    options = ("--format", layout, "--backend", backend, "-o", "out.mtx")
    spargel("solve", "A.mtx", *options)
    assert np.allclose(mmread("out.mtx"), 1, atol=1e-6)
    spargel("multiply", "A.mtx", "gallery:ones:20", *options)
    assert np.allclose(mmread("out.mtx").ravel(), matrix.sum(axis=1), rtol=1e-14)
    spargel("convert", "A.mtx", *options)
    assert (mmread("out.mtx") != matrix).nnz == 0


def test_convert_transposes_drops_rounds_and_fills(backend):
    matrix = random_matrix(9, 6, complex)
    mmwrite("A.mtx", matrix)
    words = ("convert", "A.mtx", "-o", "B.mtx", "--backend", backend)
    assert report(*words, "--op", "conjugate-transpose", "--drop", 0.7)["output_rows"] == 6
    assert (mmread("B.mtx") != matrix.multiply(abs(matrix) > 0.7).T.conj()).nnz == 0
    spargel(*words, "--dtype", "cf16", "--to", "array")
    rounded = matrix.toarray().real.astype(np.float16)
    assert (mmread("B.mtx").real.astype(np.float32) == rounded).all()


def test_integers_multiply_exactly_or_are_refused(backend, device):
    words = ("multiply", "gallery:poisson1d:3", "-", "-o-", "--dtype", "i8", "--backend", backend)
    if not device["integer_values"]:
        assert "no 8-bit values" in spargel(*words, input="1 0 1", status=2).stderr
        return
    assert spargel(*words, input="16777217 0 1").stdout.split()[-3:] == [
        "33554434",
        "-16777218",
        "2",
    ]
    assert "does not fit" in spargel(*words, input="1.5 0 1", status=2).stderr


def test_info_describes_the_plan(backend):
    words = ("info", "gallery:poisson2d:64", "--plan", "--dtype", "f32", "--backend", backend)
    info = report(*words)
    assert "on diagonals" in info["plan"]
    assert info["plan"] in spargel(*words).stdout
    assert info["plan_bytes"] < info["csr_bytes"]


def test_info_agrees_with_scipy_on_every_real_matrix(matrices):
    paths = sorted(matrices.glob("*.mtx.gz"))
    assert paths
    for path in paths:
        matrix, info = mmread(path).tocsr(), report("info", path, "--backend", "cpu")
        lengths = np.diff(matrix.indptr)
        assert (info["rows"], info["cols"], info["entries"]) == (*matrix.shape, matrix.nnz)
        assert (info["shortest_row"], info["longest_row"]) == (lengths.min(), lengths.max())
        assert info["empty_rows"] == (lengths == 0).sum()
        is_square = matrix.shape[0] == matrix.shape[1]
        mirrors = [matrix.T, -matrix.T, matrix.T.conj()] if is_square else []
        has_symmetry = any((matrix != mirror).nnz == 0 for mirror in mirrors)
        assert (info["symmetry"] != "general") == has_symmetry


def test_info_draws_the_pattern(backend):
    mmwrite("A.mtx", sp.coo_array(([1.0, -1.0], ([0, 2], [2, 0])), shape=(3, 3)))
    text = spargel("info", "A.mtx", "--backend", backend).stdout
    assert "skew-symmetric" in text
    assert text.endswith("+---+\n|  #|\n|   |\n|#  |\n+---+\n")
    spargel("info", "A.mtx", "--svg", "spy.svg", "--backend", backend)
    cells = ElementTree.parse("spy.svg").findall("{*}rect[@x]")
    assert [(cell.get("y"), cell.get("x")) for cell in cells] == [("0", "2"), ("2", "0")]


def test_file_names_stay_text():
    name = 'a"<b>&\\\n\x1b[31mé' + os.fsdecode(b"\xff") + ".mtx"
    Path(name).write_text(IDENTITY)
    assert report("info", name, "--svg", "spy.svg")["matrix"] == name.replace("\udcff", "?")
    assert ElementTree.parse("spy.svg").find("{*}title").text.startswith('a"<b>&')
    assert "\x1b" not in spargel("solve", name, "--history", "plot.svg").stdout
    assert 'a"<b>&' in ElementTree.parse("plot.svg").find("{*}text").text


def test_devices():
    devices = report("devices")["devices"]
    assert devices[0]["backend"] == "cpu"
    assert sum(device["auto"] for device in devices) == 1
    assert "cuda" in spargel("devices").stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "usage"),
        ("frobnicate", "not a command"),
        ("solve", "needs a matrix"),
        ("solve A.mtx b c", "'c' is one input too many"),
        ("solve A.mtx --wat", "--wat"),
        ("solve A.mtx --method newton", "auto, cg, bicgstab"),
        ("solve A.mtx --rtol 0,1", "--rtol is '0,1'"),
        ("solve A.mtx --rtol 0", "above 0"),
        ("solve A.mtx --maxiter -3", "--maxiter"),
        ("solve A.mtx --dtype f8", "f32, f64"),
        ("solve A.mtx --backend cpu --device 5", "no cpu device 5"),
        ("solve A.mtx --device cuda", "--backend cuda"),
        ("solve absent.mtx", "absent.mtx: No such file"),
        ("solve A.mtx gallery:ones:3", "gallery:ones:3 is 3 x 1"),
        ("solve gallery:ones:3 --method cg", "square"),
        ("solve gallery:ones:3 --precond jacobi", "LSMR takes no preconditioner"),
        ("solve A.mtx --restart 5", "--restart needs --method gmres"),
        ("solve A.mtx --precond block-jacobi --block-size 33", "from 1 to 32"),
        ("solve A.mtx --multicolor", "ilu0 or ic0"),
        ("solve A.mtx --method qr --x0 A.mtx", "--x0 is for the iterative methods"),
        ("solve A.mtx --method qr --degree 1", "--degree is for the iterative methods"),
        ("solve A.mtx --method cg --ordering metis", "--ordering needs --method qr"),
        ("solve A.mtx --maxiter 5 --rank-tol 0", "--rank-tol needs --method qr"),
        ("solve A.mtx --rank-tol 0.7", "--rank-tol is '0.7', but must be below 0.5"),
        ("solve A.mtx --basic", "--basic needs --method qr"),
        ("solve A.mtx --ordering best", "auto, colamd, metis, natural, amd"),
        ("solve A.mtx nan.txt --method qr -o x.mtx", "NaN"),
        ("solve swap.mtx --precond ilu0", "zero pivot in row 0"),
        ("solve A.mtx nan.txt", "NaN"),
        ("solve swap.mtx --precond jacobi", "row 0"),
        ("solve A.mtx -o absent/x.mtx", "cannot write"),
        ("solve A.mtx -o ./A.mtx", "is an input"),
        ("solve A.mtx -o --json", "where an output's name should"),
        ("solve A.mtx --history A.mtx", "is an input"),
        ("solve A.mtx --history x -o x", "same file"),
        ("solve A.mtx --history absent/h.csv", "cannot write"),
        ("info A.mtx --rtol 1", "does not apply"),
        ("info nan.txt", "nan.txt, line 1"),
        ("multiply A.mtx A.mtx", "-o"),
        ("convert A.mtx -o B.mtx --format bsr", "needs a block size"),
        ("convert A.mtx -o B.mtx --drop -1", "--drop"),
        ("solve A.mtx --dtype i8", "floating"),
        ("multiply A.mtx gallery:ones:3 -o C.mtx", "2 columns"),
        ("multiply nan.txt A.mtx -o C.mtx", "1 columns, but A.mtx has 2 rows"),
        ("sddmm A.mtx A.mtx -o C.mtx", "three inputs"),
        ("sddmm A.mtx A.mtx gallery:ones:3 -o C.mtx", "2 columns, but gallery:ones:3 has 3 rows"),
        ("sddmm A.mtx A.mtx gallery:ones:2 -o C.mtx", "the product is 2 x 1"),
        ("sddmm A.mtx A.mtx swap.mtx -o swap.mtx", "is an input"),
        ("prune A.mtx", "needs -o"),
        ("prune nan.txt -o B.mtx", "has one column"),
    ],
)
def test_bad_input_exits_with_2_and_loses_nothing(line, cause):
    Path("A.mtx").write_text(IDENTITY)
    Path("swap.mtx").write_text(IDENTITY.replace("1 1 1\n2 2 1", "1 2 1\n2 1 1"))
    Path("nan.txt").write_text("1 nan\n")
    assert cause in spargel(*line.split(), status=2).stderr
    assert sorted(os.listdir()) == ["A.mtx", "nan.txt", "swap.mtx"]
    assert Path("A.mtx").read_text() == IDENTITY


def test_an_output_does_not_replace_the_file_behind_standard_input():
    Path("A.mtx").write_text(IDENTITY)
    with Path("A.mtx").open() as source:
        assert "is an input" in spargel("solve", "-", "-o", "A.mtx", stdin=source, status=2).stderr
    assert Path("A.mtx").read_text() == IDENTITY


def test_ones_are_not_promised_when_the_rows_sum_to_zero():
    scipy.io.mmwrite("A.mtx", sp.coo_array([[1.0, -1], [-1, 1]]))
    assert "b = A*1, which is zero" in spargel("solve", "A.mtx").stdout


def test_errors_are_reported_as_json_too():
    assert report("solve", "absent.mtx", status=2)["status"] == "io_error"


@pytest.mark.parametrize("command", ["info", "solve"])
@pytest.mark.parametrize(
    "claim",
    [
        "coordinate real general\n1000000000000 1000000000000 1\n1 1 1\n",
        "coordinate real general\n1000000000000 2 1\n1 1 1\n",
        "coordinate real general\n2 2 1000000000000\n1 1 1\n",
        "coordinate pattern symmetric\n2000000 2000000 1000000000000\n1 1\n",
        "array real general\n1000000 1000000\n1\n",
    ],
)
def test_a_vast_claim_is_refused_in_little_memory_and_time(command, claim):
    """The limit on time is of the processor's, which a busy machine does not use up."""

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (1, 1))

    text = f"%%MatrixMarket matrix {claim}".encode()
    for name, data in {"A.mtx": text, "A.mtx.gz": gzip.compress(text)}.items():
        Path(name).write_bytes(data)
        said = spargel(command, name, "--backend", "cpu", preexec_fn=limit, status=2).stderr
        assert f"{name}, line 2: " in said
