"""Fields and symmetries, NumPy's and SciPy's own files, and the formats that are refused."""

import gzip
import io
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
import spargel

SQUARE = sp.random_array((120, 120), density=0.05, rng=np.random.default_rng(0)).toarray()
COMPLEX = SQUARE * (1 + 2j) + SQUARE[::-1] * 1j
WITH_SYMMETRY = {
    "general": SQUARE,
    "symmetric": SQUARE + SQUARE.T,
    "skew-symmetric": SQUARE - SQUARE.T,
    "hermitian": COMPLEX + COMPLEX.conj().T,
}


def dense(a):
    return a if isinstance(a, np.ndarray) else a.toarray()


def assert_both_read(expected, name="A.mtx"):
    assert np.array_equal(dense(spargel.mmread(name)), expected)
    assert np.array_equal(dense(scipy.io.mmread(name, spmatrix=False)), expected)
    assert spargel.mminfo(name) == scipy.io.mminfo(name)


@pytest.mark.parametrize("symmetry", WITH_SYMMETRY)
def test_a_files_symmetry_is_kept(backend, symmetry):
    full = WITH_SYMMETRY[symmetry]
    scipy.io.mmwrite("in.mtx", sp.coo_array(full), symmetry=symmetry)
    spargel.mmwrite("A.mtx", spargel.mmread("in.mtx", device=backend))
    assert scipy.io.mminfo("A.mtx") == scipy.io.mminfo("in.mtx")
    assert_both_read(full)


@pytest.mark.parametrize("symmetry", WITH_SYMMETRY)
@pytest.mark.parametrize("form", [np.ascontiguousarray, np.asfortranarray, sp.csc_array])
def test_a_symmetry_can_be_asked_for(form, symmetry):
    full = WITH_SYMMETRY[symmetry]
    for given in (full, full if symmetry == "general" else np.tril(full)):
        spargel.mmwrite("A.mtx", form(given), symmetry=symmetry)
        assert scipy.io.mminfo("A.mtx")[5] == symmetry
        assert_both_read(full)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize(
    ("values", "options", "error", "cause"),
    [
        ([[1, 2], [3, 4]], {"symmetry": "symmetric"}, ValueError, "not symmetric in row"),
        ([[1, 2], [0, 4]], {"symmetry": "symmetric"}, ValueError, "only its lower triangle"),
        ([[1, 2], [-2, 0]], {"symmetry": "skew-symmetric"}, ValueError, "row 0 and column 0"),
        ([[1j, 0], [0, 1]], {"symmetry": "hermitian"}, ValueError, "not hermitian"),
        ([[1, 2]], {"symmetry": "symmetric"}, ValueError, "1 x 2 matrix cannot"),
        ([[1, 2.5]], {"field": "integer"}, TypeError, "row 0 and column 1"),
        ([[1, -2]], {"field": "unsigned-integer"}, TypeError, "cannot be unsigned"),
        ([[1, 2j]], {"field": "real"}, TypeError, "cannot be real"),
        ([[1, 2]], {"field": "double"}, ValueError, "must be one of real"),
        ([[1, 2]], {"precision": 0}, ValueError, "at least 1"),
    ],
)
def test_an_option_that_would_lose_values_is_refused(form, values, options, error, cause):
    Path("A.mtx").write_text("old")
    with pytest.raises(error, match=cause):
        spargel.mmwrite("A.mtx", form(np.array(values)), **options)
    assert Path("A.mtx").read_text() == "old"


def test_the_automatic_symmetry_loses_no_bit_and_no_stored_zero():
    lone_zero = sp.csr_array(([1.0, 0], [0, 1], [0, 2, 2]), (2, 2))
    for a in (lone_zero, np.array([[1, 0.0], [-0.0, 1]]), np.array([[1, 0.3], [0.1 + 0.2, 1]])):
        spargel.mmwrite("A.mtx", a)
        assert scipy.io.mminfo("A.mtx")[5] == "general"


@pytest.mark.parametrize("field", ["real", "complex", "integer", "unsigned-integer", "pattern"])
def test_a_field_can_be_asked_for(field):
    counts = np.ceil(9 * SQUARE)
    spargel.mmwrite("A.mtx", spargel.csr_array(counts), field=field)
    assert scipy.io.mminfo("A.mtx")[4] == field
    assert_both_read(counts != 0 if field == "pattern" else counts)


def test_a_pattern_has_the_symmetry_of_the_values_unless_asked():
    for symmetry, written in [("AUTO", "general"), ("symmetric", "symmetric")]:
        spargel.mmwrite("A.mtx", sp.csr_array([[0, 2], [-2, 0]]), "", "pattern", None, symmetry)
        assert scipy.io.mminfo("A.mtx")[5] == written
        assert_both_read([[0, 1], [1, 0]])


def test_a_comment_and_a_precision():
    stream = io.StringIO()
    spargel.mmwrite(stream, [np.pi, 2e-5 / 3], "é\r\n1 2\r3", precision=3)
    assert stream.getvalue().splitlines()[1:] == ["%é", "%1 2", "%3", "2 1", "3.14", "6.67e-06"]


def test_information_needs_only_the_header():
    text = b"%%MatrixMarket matrix coordinate pattern symmetric\n% note\n7 7 1000000000000\n?"
    found = spargel.mminfo(io.BytesIO(gzip.compress(text)))
    assert found == (7, 7, 10**12, "coordinate", "pattern", "symmetric")
    assert spargel.mminfo(io.StringIO("1 2 3\n4 5 6.5")) == (2, 3, 6, "array", "real", "general")
    assert spargel.mminfo("gallery:poisson1d:5") == (5, 5, 13, "coordinate", "real", "general")


def test_a_matrix_class_can_be_asked_for():
    A = spargel.mmread("gallery:poisson1d:3", spmatrix=True)
    assert isinstance(A, spargel.csr_matrix)
    assert (A * np.ones(3)).tolist() == [1, 0, 1]


def test_a_hypersparse_file_costs_its_entries():
    n = 2**45
    Path("A.mtx").write_text(f"%%MatrixMarket coordinate symmetric\n{n} {n} 2\n{n} 1 5\n{n} 1 2")
    A = spargel.mmread("A.mtx")
    assert (A.format, A.row.tolist(), A.data.tolist()) == ("coo", [0, n - 1], [7, 7])
    spargel.mmwrite("B.mtx", A.T)
    assert Path("B.mtx").read_text().splitlines()[1:] == [f"{n} {n} 1", f"{n} 1 7"]


# ---- Numbers and their order ----


def test_decimal_numbers_are_rounded_as_python_rounds_them():
    rng = np.random.default_rng(1)
    words = ["2.2250738585072011e-308", "4.9e-324", "2.4e-324", "1e-999", "-0.0", "+.5e+1", "7."]
    words += ["1.7976931348623157e308", "9007199254740993", "0." + "0" * 400 + "1e400", "-inf"]
    for length in rng.integers(1, 40, 3000):
        digits = "".join(map(str, rng.integers(10, size=length)))
        words.append(
            f"{rng.choice(['', '-', '+'])}{digits[0]}.{digits[1:]}e{rng.integers(-330, 308)}"
        )
    expected = np.array([float(word) for word in words]).tobytes()
    for start, end in [(f"%%MatrixMarket array\n{len(words)} 1\n", e) for e in ("\n", " %\n")]:
        assert spargel.mmread(io.StringIO(start + end.join(words))).tobytes() == expected


@pytest.mark.parametrize("order", ["rows", "columns", "none"])
@pytest.mark.parametrize("shape", [(3000, 3000), (250, 400), (20, 2000), (200_000, 3)])
def test_entries_in_any_order_and_spelling_are_sorted_and_summed(shape, order):
    rng = np.random.default_rng(2)
    row, col, value = (rng.integers(size, size=70_000) for size in (*shape, 100))
    keys = {"rows": row, "columns": col, "none": value}[order]
    row, col, value = (array[np.argsort(keys, kind="stable")] for array in (row, col, value))
    forms = ["{} {} {}\n"] * 20 + ["  {}\t{}  {}. \r\n", "{} {} {}D0\r", "\n{}.0 {} {} % note\n"]
    lines = map(str.format, rng.choice(forms, len(row)), row + 1, col + 1, value)
    text = f"%%MatrixMarket coordinate\n{shape[0]} {shape[1]} {len(row)}\n" + "".join(lines)
    found = spargel.mmread(io.BytesIO(text.encode()))
    expected = sp.csr_array((value, (row, col)), shape)
    for name in ("indptr", "indices", "data"):
        assert np.array_equal(getattr(found, name), getattr(expected, name))


# ---- NumPy's files ----


def npy(array, **options):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, **options)
    return stream.getvalue()


@pytest.mark.parametrize(
    "dtype",
    [
        "?",
        "i1",
        ">i2",
        "i4",
        ">i8",
        "u1",
        "u2",
        ">u4",
        "u8",
        "f2",
        ">f4",
        "f8",
        ">f8",
        "c8",
        ">c16",
    ],
)
def test_numpys_arrays_are_read(dtype):
    numbers = np.random.default_rng(3).uniform(0 if "u" in dtype else -100, 100, (1500, 7))
    table = (numbers + 1j * numbers[::-1] if "c" in dtype else numbers).astype(dtype)
    for array in (table, table.T, table[:, 0], table[:0], table[:1], table[0, 0, ...]):
        for data in (npy(array), gzip.compress(npy(array, version=(2, 0)), 1)):
            found = spargel.mmread(io.BytesIO(data))
            assert np.array_equal(found, array if array.ndim == 2 else array.reshape(-1, 1))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16", "i8"])
def test_a_dense_array_is_written_for_numpy(dtype):
    table = (1000 * (COMPLEX if "c" in dtype else SQUARE)[:, :50]).astype(dtype)
    for array in (table, table.T, table[:, 3], table[:0]):
        spargel.mmwrite("x.npy", array)
        spargel.mmwrite("x.npy.gz", array)
        unpacked = gzip.decompress(Path("x.npy.gz").read_bytes())
        for found in (np.load("x.npy"), np.load(io.BytesIO(unpacked))):
            assert found.dtype == dtype
            assert np.array_equal(found, array)
    with pytest.raises(NotImplementedError, match="only dense"):
        spargel.mmwrite("A.npy", sp.eye_array(2))


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        (npy(np.ones(9))[:-1], ValueError, "truncated"),
        (npy(np.ones(9))[:30], ValueError, "truncated"),
        (npy(np.ones(9)) * 2, ValueError, "more follows"),
        (npy(np.ones(9)).replace(b"(9,", b"(?,"), ValueError, "damaged"),
        (npy(np.ones((2, 2, 2))), ValueError, "more than two dimensions"),
        (npy(np.array([None])), ValueError, "Python objects"),
        (npy(np.zeros(2, "f8,i4")), ValueError, "records"),
        (npy(np.array(["a"])), ValueError, "type <U1"),
        (npy(np.array([-(2**53) - 1])), OverflowError, "-9007199254740993"),
        (npy(np.array([2**64 - 1])), OverflowError, "18446744073709551615"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_numpy_file_is_refused(data, error, cause):
    Path("x.npy").write_bytes(data)
    with pytest.raises(error, match=f"x.npy: .*{cause}"):
        spargel.mmread("x.npy")


# ---- SciPy's archives ----


@pytest.mark.parametrize("dtype", ["bool", "int16", "int64", "float32", "complex128"])
@pytest.mark.parametrize("family", ["array", "matrix"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr"])
def test_archives_go_both_ways(backend, format, family, dtype):
    name, full = f"{format}_{family}", (100 * SQUARE[:6, :40]).astype(dtype)
    sp.save_npz("theirs.npz", getattr(sp, name)(full))
    ours = spargel.load_npz("theirs.npz", device=backend)
    spargel.save_npz("ours", ours, compressed=family == "array")
    for found in (ours, sp.load_npz("ours.npz")):
        assert (type(found).__name__, found.dtype) == (name, dtype)
        assert np.array_equal(found.toarray(), full)
    assert ours.device.startswith(backend)


def test_archives_of_other_formats_and_of_vectors():
    bands = sp.dia_array((np.arange(1.0, 19).reshape(3, 6), [-2, 0, 3]), (4, 5))
    for given in (bands, sp.coo_array([0, 1.5, 0]), sp.csr_array([0, 1.5, 0])):
        sp.save_npz("theirs.npz", given)
        ours = spargel.load_npz("theirs.npz")
        assert np.array_equal(ours.toarray(), given.toarray())
        for source in (given, ours):
            spargel.save_npz(stream := io.BytesIO(), source)
            assert np.array_equal(
                sp.load_npz(io.BytesIO(stream.getvalue())).toarray(), given.toarray()
            )


def test_a_failed_save_leaves_the_old_archive(monkeypatch):
    def interrupted(stream, *_, **__):
        stream.write(b"half")
        raise KeyboardInterrupt

    Path("A.npz").write_text("old")
    monkeypatch.setattr(np, "savez_compressed", interrupted)
    with pytest.raises(KeyboardInterrupt):
        spargel.save_npz("A.npz", sp.eye_array(2))
    assert (os.listdir(), Path("A.npz").read_text()) == (["A.npz"], "old")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": [1]}, "does not contain a sparse"),
        ({"format": b"ell"}, "unknown format 'ell'"),
        ({"format": b"csr", "shape": (1, 1), "data": [1]}, "incomplete: indices"),
        ({"format": b"coo", "shape": (1, 1), "data": [1], "row": [0], "col": [1]}, "outside"),
        ({"format": b"coo", "shape": (1, 1), "data": [None], "row": [0], "col": [0]}, "pickle"),
    ],
)
def test_a_bad_archive_is_refused(arrays, cause):
    np.savez("A.npz", **arrays)
    with pytest.raises(ValueError, match=cause):
        spargel.load_npz("A.npz")
