"""Lines of SciPy scripts give the same results, of the same classes, with Spargel's imports."""

import inspect
import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
import spargel
from kinds import FORMATS, assert_close

FAMILIES = ["array", "matrix"]
DENSE = np.float32([[0.5, 0, -0.75, 0], [0, 0, 0, 0], [0.25, -0.5, 0, 0.125], [0, 0.75, 0, 0.5]])
OTHER = np.float32([[0.5, 1, 0, 0], [0, -2, 0, 0], [3, 0, 0, 0.125], [0, -1, 0, 4]])
FUNCTIONS = "arcsin arcsinh arctan arctanh deg2rad expm1 log1p rad2deg rint sin sinh tan tanh"

LINES = [
    *(
        f"A.{name}()"
        for name in f"{FUNCTIONS} ceil floor trunc sign conjugate copy transpose".split()
    ),
    *(f"np.{name}(A)" for name in FUNCTIONS.split()),
    *("np.sqrt(abs(A))", "np.abs(A)", "np.negative(A)", "round(A, 1)", "np.conj(A * 1j)"),
    *("A.power(2)", "A.power(-1)", "abs(A).power(-0.5)", "A.power(3, np.float64)"),
    *("(A * (1 + 2j)).real", "(A * (1 + 2j)).imag", "-A", "A + 0", "0 - A"),
    *(
        "A * B",
        "A * D",
        "D * A",
        "A * x",
        "x * A",
        "A * 2",
        "np.float32(2) * A",
        "A ** 2",
        "A ** 3",
    ),
    *("A @ B", "A @ D", "D @ A", "A @ x", "x @ A", "A @ M", "M @ A", "A.dot(x)", "A.T @ B.T"),
    *("A + B", "A - B", "A + D", "D - A", "A - x", "M + A", "A / B", "A / (D + 5)", "A / (x + 9)"),
    *("A.multiply(B)", "A.multiply(D)", "A.multiply(x)", "A.multiply(x[:, None])"),
    *("A.multiply(make(D[:1]))", "make(D[:1]).multiply(make(D[:, :1]))"),
    *("A.maximum(B)", "A.minimum(B)", "A.maximum(0)", "A.minimum(0.25)", "A.maximum(D)"),
    *("A.maximum(0.25)", "A.minimum(-1)", "A.maximum(0).nnz"),
    *(f"A {op} {y}" for op in ("==", "!=", "<", "<=", ">", ">=") for y in ("B", "D", 0, 0.5)),
    *("D < A", "np.float32(0.25) < A", "(A > 0).nnz", "(A != B).nnz", "A == make(D[:2])"),
    *("A == None", "A.nonzero()", "A.todense()", "A.asformat('dense')", "A.getformat()"),
    *(f"A.{name}({axis})" for name in ("sum", "mean", "max", "min") for axis in ("", 0, 1, -1)),
    *("A.argmax(0)", "A.argmin(1)", "A.nanmax(axis=0)", "np.max(A)", "np.sum(A, axis=1)"),
    *("A.count_nonzero()", "A.diagonal(1)", "A.trace()", "A.reshape(2, 8)", "A.tocsc().getnnz(0)"),
    *("A.getrow(-1)", "A.getcol(1)", "A.getH()", "A.getnnz()", "A.tocsr().getnnz(axis=-1)"),
    *("A.get_shape()", "A.astype('h').asfptype()", "A.maxprint", "str(A.tocsr()).split('>')[1]"),
    *("A.tocsr()[2]", "A.tocsc()[:, 1]", "A.tocsr()[[0, 2], [2, 1]]", "list(A.tocsr())[3]"),
    *("sum([A, B, A])", "pickle.loads(pickle.dumps(A))", "isinstance(A, lib.sparray)"),
    *("isinstance(A, lib.spmatrix)", "lib.csr_matrix(A)", "lib.coo_array(A)", "lib.csr_matrix(x)"),
]

VECTOR_LINES = [
    *("v", "v.tocsr()", "v.tocoo().format", "v.format", "v.tocsr().indptr", "v.tocsr().indices"),
    *("v.max()", "v.argmin()", "v.count_nonzero()", "v.sum()", "np.sin(v)", "v.sign()", "v ** 2"),
    *(
        "v > 0",
        "v + v",
        "v * x",
        "v.maximum(0)",
        "v @ x",
        "x @ v",
        "v.reshape(2, 2)",
        "v.T",
        "isinstance(v, lib.sparray)",
        "isinstance(v, lib.coo_array)",
        "isinstance(v, lib.csr_array)",
    ),
    *("make((4,), dtype='f')", "make((x, ([3, 1, 0, 1],)), shape=(6,))", "make([0, 1, 2])"),
    *("make(v.tocoo())", "pickle.loads(pickle.dumps(v)).format", "str(v).split('>')[1]"),
]


def names_for(library, name, **options):
    def make(*arguments, **more):
        return getattr(library, name)(*arguments, **options, **more)

    names = {"np": np, "pickle": pickle, "lib": library, "make": make, "M": np.asmatrix(OTHER)}
    return {**names, "A": make(DENSE), "B": make(OTHER), "D": OTHER, "x": OTHER[3] - 0.5}


def assert_alike(found, expected, line):
    assert spargel.issparse(found) == sp.issparse(expected), line
    if sp.issparse(expected):
        assert isinstance(found, spargel.spmatrix) == sp.isspmatrix(expected), line
        found, expected = found.toarray(), expected.toarray()
    assert isinstance(found, np.matrix) == isinstance(expected, np.matrix), line
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype.kind) == (expected.shape, expected.dtype.kind), line
    if expected.dtype.kind == "U":
        assert found == expected, line
    else:
        np.testing.assert_allclose(found, expected, 1e-6, 1e-7, err_msg=line)


def compare(lines, ours, theirs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for line in lines:
            is_for_matrices = ".get" in line or "asfptype" in line
            if sp.isspmatrix(theirs["A"]) or not is_for_matrices:
                assert_alike(eval(line, ours), eval(line, theirs), line)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("format", FORMATS)
def test_lines_give_scipys_results(backend, format, family):
    name = f"{format}_{family}"
    compare(LINES, names_for(spargel, name, device=backend), names_for(sp, name))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("name", ["csr_array", "coo_array"])
def test_vectors_give_scipys_results(backend, name):
    ours, theirs = names_for(spargel, name, device=backend), names_for(sp, name)
    for names in ours, theirs:
        names["v"] = names["make"](DENSE[2])
    compare(VECTOR_LINES, ours, theirs)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("format", FORMATS)
def test_the_classes_have_scipys_public_names_and_arguments(format, family):
    ours, theirs = (getattr(each, f"{format}_{family}")(DENSE) for each in (spargel, sp))
    for name in dir(theirs):
        if name.startswith("_") or name == "tensordot":
            continue
        found, expected = getattr(ours, name), getattr(theirs, name)
        if inspect.ismethod(expected):
            asked = inspect.signature(expected).parameters.values()
            named = [each.name for each in asked if each.kind == each.POSITIONAL_OR_KEYWORD]
            taken = inspect.signature(found).parameters
            assert name == "resize" or named == list(taken)[: len(named)], name


def test_the_matrix_transpose_is_the_transpose():
    A = spargel.csr_array(DENSE)
    for found in (A.mT, spargel.matrix_transpose(A)):
        assert np.array_equal(found.toarray(), np.transpose(DENSE))


def test_matrix_powers_are_repeated_products(backend):
    dense = np.array([[1, 1], [1, 0]])
    for n in range(9):
        found = spargel.csc_matrix(dense, device=backend) ** n
        assert type(found) is spargel.csc_matrix
        assert_close(found.toarray(), np.linalg.matrix_power(dense, n))
    for n in (-1, 0.5, 1j):
        with pytest.raises(ValueError, match="whole number"):
            spargel.csr_matrix(dense) ** n
    with pytest.raises(TypeError, match="square"):
        spargel.csr_matrix(dense[:1]) ** 2


@pytest.mark.parametrize("left", FAMILIES)
@pytest.mark.parametrize("right", FAMILIES)
def test_the_left_operand_decides_what_a_star_means(left, right):
    expected = DENSE @ OTHER if left == "matrix" else DENSE * OTHER
    for first, second in ((spargel, spargel), (sp, spargel), (spargel, sp)):
        product = getattr(first, f"csr_{left}")(DENSE) * getattr(second, f"csr_{right}")(OTHER)
        assert_close(product.toarray(), expected)


def test_a_matrix_can_be_given_a_shape_and_an_output(backend):
    A = spargel.csr_matrix(DENSE, device=backend)
    out = np.empty((4, 1))
    assert A.sum(1, out=out) is out
    assert_close(out, DENSE.sum(1, float, keepdims=True))
    A.shape = (2, 8)
    assert A.format == "csr"
    assert_close(A.toarray(), DENSE.reshape(2, 8))
    assert type(A.to_scipy()) is sp.csr_matrix


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"np.{name}(A)"
            for name in ("floor", "sign", "square", "isnan", "isinf", "radians", "positive")
        ),
        *(f"np.{name}(A, B)" for name in ("add", "subtract", "multiply", "matmul", "maximum")),
        *(f"np.{name}(D, A)" for name in ("subtract", "multiply", "matmul", "minimum", "less")),
        *(
            "np.power(A, 2)",
            "A // 0.3",
            "np.remainder(A, 0.3)",
            "np.divide(A, 4)",
            "np.greater(A, 0)",
            "np.greater(0, A)",
        ),
        *("np.round(A, 1)", "np.clip(A, -0.5, 0.25)", "np.clip(A, None, 0)", "np.argmax(A, 1)"),
        *("np.count_nonzero(A)", "np.trace(A)", "np.diagonal(A, 1)", "np.nanmin(A)"),
        *("D.copy().__iadd__(A)", "D.copy().__imul__(A)", "np.sin(A, out=D.copy())"),
    ],
)
def test_numpys_functions_mean_what_they_do_for_dense_arrays(backend, line):
    A, B = (spargel.csr_array(each, device=backend) for each in (DENSE, OTHER))
    found = eval(line, {"np": np, "A": A, "B": B, "D": OTHER})
    expected = eval(line, {"np": np, "A": DENSE, "B": OTHER, "D": OTHER})
    assert_close(found.toarray() if spargel.issparse(found) else found, expected)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "line",
    ["np.exp(A)", "np.cos(A)", "np.add.outer(D, A)", "np.hypot(A, A)", "D / A", "np.sin(D, out=A)"],
)
def test_ufuncs_that_would_be_wrong_refuse(family, line):
    with pytest.raises((TypeError, AttributeError)):
        eval(line, {"np": np, "A": getattr(spargel, f"csr_{family}")(DENSE), "D": OTHER})


def test_numpys_multiply_is_never_taken_for_a_matrix_product():
    with pytest.raises(TypeError):
        np.multiply(OTHER, spargel.csr_matrix(DENSE))


@pytest.mark.parametrize("family", FAMILIES)
def test_cupys_operators_leave_the_work_to_spargel(backend, family):
    cupy = pytest.importorskip("cupy")
    A, D = getattr(spargel, f"csr_{family}")(DENSE, device=backend), cupy.asarray(OTHER)
    for line in ("D @ A", "D + A", "D - A", "A > D", "A.maximum(D)"):
        expected = eval(
            line.replace("A.maximum(", "np.maximum(A, "), {"np": np, "A": DENSE, "D": OTHER}
        )
        assert_close(eval(line, {"A": A, "D": D}).get(), expected)


def test_a_result_that_fills_the_array_warns_at_the_callers_line():
    A = spargel.csr_array(DENSE)
    for line in (lambda: A == A, lambda: A < 1, lambda: A[0].maximum(1)):
        with pytest.warns(spargel.SparseEfficiencyWarning) as caught:
            line()
        assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize("family", FAMILIES)
def test_an_unknown_operand_gets_its_turn(family):
    class Other:
        __radd__ = __rsub__ = __rmul__ = __rmatmul__ = __rtruediv__ = __gt__ = lambda *_: "mine"

    names = {"A": getattr(spargel, f"csr_{family}")(DENSE), "other": Other()}
    assert {eval(f"A {op} other", names) for op in ("+", "-", "*", "@", "/", "<")} == {"mine"}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("format", ["lil", "dok", "dia"])
def test_the_other_formats_are_taken_but_left_to_scipy(backend, format, family):
    A = spargel.csr_array(getattr(sp, f"{format}_{family}")(DENSE), device=backend)
    assert_close(A.toarray(), DENSE)
    assert_close((A + getattr(sp, f"{format}_{family}")(OTHER)).toarray(), DENSE + OTHER)
    for line in (f"A.to{format}()", "A.asformat(format)", f"spargel.{format}_{family}((2, 2))"):
        with pytest.raises(NotImplementedError, match=f"scipy.sparse.{format}_array"):
            eval(line, {"A": A, "format": format, "spargel": spargel})
