"""Tables, integers, compression and archives."""

import bz2
import gzip
import io
import json
import lzma
import os
import pprint
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
import spargel

BANNER = "%%MatrixMarket matrix"
MODULES = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
MARKS = {".zst": b"\x28\xb5\x2f\xfd", ".lz4": b"\x04\x22\x4d\x18", ".lz": b"LZIP"}
MATRIX = sp.random_array((9, 7), density=0.2, rng=np.random.default_rng(0))


def read(text, **options):
    return spargel.mmread(io.StringIO(text), **options)


def market(matrix, **options):
    stream = io.BytesIO()
    scipy.io.mmwrite(stream, matrix, **options)
    return stream.getvalue()


def saved(table, **options):
    stream = io.StringIO()
    np.savetxt(stream, table, **options)
    return stream.getvalue()


def labelled(table, corner="", label="{}", first=0, delimiter=","):
    """As pandas saves a frame, or with quoted labels from 1 as R does."""
    headings = [f'"V{j}"' if corner else str(j) for j in range(table.shape[1])]
    rows = [[label.format(i), *map(str, row)] for i, row in enumerate(table.tolist(), first)]
    return "".join(delimiter.join(row) + "\n" for row in [[corner, *headings], *rows])


SAVERS = {
    "blanks": saved,
    "commas": lambda table: saved(table, delimiter=",", newline="\r\n", header="x, y [m]"),
    "semicolons": lambda table: saved(table, delimiter=";"),
    "tabs": lambda table: saved(table, delimiter="\t", fmt="%.17g"),
    "json": lambda table: json.dumps(table.tolist()),
    "matlab": lambda table: "[" + saved(table, newline="; ")[:-2] + "]",
    "pandas": labelled,
    "pandas with tabs": lambda table: labelled(table, delimiter="\t"),
    "r": lambda table: labelled(table, '""', '"{}"', 1),
}


@pytest.mark.parametrize("saver", SAVERS)
def test_a_table_keeps_its_shape(saver):
    rng = np.random.default_rng(1)
    for shape in [(2, 2), (5, 1), (3, 2), (2, 7), (4, 3), (4000, 3)]:
        table = rng.standard_normal(shape) * 10.0 ** rng.integers(-3, 5, shape)
        assert np.array_equal(read(SAVERS[saver](table)), table)


def test_tables_of_integers_are_not_taken_for_something_else():
    rng = np.random.default_rng(2)
    tables = [rng.integers(0, 9, (rng.integers(9, 60), 3)) for _ in range(50)]
    tables += [np.full((rows, 3), value) for rows in (2, 3, 30) for value in (0, 1, 2, 100)]
    for table in tables:
        assert np.array_equal(read(saved(table, fmt="%d")), table)
        assert np.array_equal(read(labelled(table)), table)


def test_one_line_or_one_bracketed_list_is_a_column():
    vector = np.arange(101.0) / 4
    for text in (saved([vector]), str(vector), json.dumps(vector.tolist(), indent=1)):
        assert np.array_equal(read(text), vector[:, None])


def test_a_wrapped_list_is_a_column_even_if_its_lines_have_one_length():
    rng = np.random.default_rng(8)
    for length in range(1, 80):
        digits = rng.integers(0, 10, length)
        ragged = rng.integers(-999, 999, length) / 2.0 ** rng.integers(0, 7, length)
        for vector in (np.arange(length) + 0.5, digits, digits * 1001, ragged, digits * 1e20):
            texts = [str(vector), str(vector[None, :]), np.array2string(vector, separator=", ")]
            texts += [pprint.pformat(vector.tolist(), compact=True, width=40)]
            for text in texts:
                found = read(text)
                assert found.shape == (length, 1), text
                np.testing.assert_allclose(found[:, 0], vector, rtol=1e-8)


@pytest.mark.parametrize("indent", ["", " ", "     "])
def test_a_matrix_typed_for_matlab_in_one_pair_of_brackets_is_a_table(indent):
    for columns in (2, 3, 8, 13, 15, 30):
        table = np.arange(3 * columns).reshape(3, columns) + 10.5
        rows = [" ".join(map(str, row)) for row in table.tolist()]
        assert np.array_equal(read("[" + f"\n{indent}".join(rows) + "]\n"), table)


def test_a_list_whose_bracket_is_never_closed_is_truncated():
    for text in ("[1, 2, 3", str(np.arange(100.0))[:200], "[1 2\n 3 4\n"):
        with pytest.raises(ValueError, match="line 1: the file is truncated"):
            read(text)


@pytest.mark.parametrize("odd", [1, 2, 4999, 11111, 19999])
def test_a_row_of_another_length_is_found_in_any_part_of_a_file(odd):
    lines = ["1.5 2.5 3.5 4.5\n"] * 20000
    lines[odd] = "1.5 2.5\n"
    with pytest.raises(ValueError, match=f"line {odd + 2}: this row has 2 values, but .* have 4"):
        read("# note\n" + "".join(lines))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1.5,,3.5\n", "line 1: a cell is empty"),
        ("1\t\t3\n", "line 1: a cell is empty"),
        ("1.5,2.5\n,3.5\n", "line 2: a cell is empty"),
        (",2020,2021\n0,1.5,2.5\n", "line 1: .* headings over labelled rows"),
        ("1;2\n;4\n", "line 2: a cell is empty"),
        ('1.5\n""\n3\n', "line 2: a cell is empty"),
        (",0\n0,1.5\n1,\n", "line 3: a cell is empty"),
        (",0\n0,1.5\n1,2,5\n", "line 3: .* no heading"),
        (",b\n0,1.5\n7,2.5\n", 'line 3: .* label is "7" where 1 is due'),
        (",b\n", "headings, but no rows"),
        (";0\n0;1,5\n", "line 2: .* decimal comma"),
        (",5\n1,25\n2,5\n", "line 1: .* decimal comma"),
        ("0,1\n1.5,2.5\n", "line 1: .* headings that pandas writes"),
        ("0,1.5\n1,2.5\n2,3.5\n", "line 1: .* labels that pandas writes"),
        ("0\t1.5\t4.0\r\n1\t2.5\t5.0\r\n2\t3.5\t6.0\r\n", "labels that pandas writes"),
        ("0,7\n1,8\n2,9", "labels that pandas writes"),
        ("x y\n1 2\n", "line 1: .* has headings"),
        ("1,234,567\n12,000,000.5\n", "grouped digits"),
        (json.dumps([[1, 2], [3, 4]], indent=2), "each row of a table on one line"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize("text", ["0.0,1.5 1,2.5 2,3.5", "0,1.5 1,2.5 3,3.5", "0,1,2 1,0,1 2,1,0"])
def test_a_first_column_that_cannot_be_labels_is_data(text):
    lines = text.split()
    assert np.array_equal(read("\n".join(lines)), np.loadtxt(lines, delimiter=","))


def test_a_counting_column_before_a_comma_and_a_space_is_data():
    assert read("0, 1.5\n1, 2.5\n2, 3.5\n").tolist() == [[0, 1.5], [1, 2.5], [2, 3.5]]


def test_two_columns_are_not_guessed_to_be_complex_or_real():
    with pytest.raises(ValueError, match="parts of a complex number"):
        read("1 2\n3 4\n", dtype=complex)


@pytest.mark.parametrize("field", ["pattern", "real", "complex"])
def test_a_file_that_has_lost_its_banner_is_named(field):
    rng = np.random.default_rng(3)
    for size in (3, 10, 40):
        matrix = sp.random_array((size, size + 1), density=0.3, rng=rng)
        lines = market(matrix * (1j if field == "complex" else 1), field=field).splitlines(True)
        for end in (None, -5) if size > 10 else (None,):
            with pytest.raises(ValueError, match=f"lost its banner.* coordinate {field} general"):
                spargel.mmread(io.BytesIO(b"".join(lines[1:end])))
    with pytest.raises(ValueError, match=r"lost its banner.* array real general"):
        read("3 1\n1.5\n2.5\n3.5\n")


@pytest.mark.parametrize("start", [f"{BANNER} coordinate integer\n1 1 1\n1 1 ", ""])
def test_an_integer_is_exact_or_refused(start):
    rng = np.random.default_rng(4)
    for bits in range(50, 90):
        exact = int(rng.integers(2**49, 2**50)) << (bits - 50)
        for value in (exact, exact + 1, -exact - 2):
            if int(float(value)) == value:
                assert int(read(f"{start}{value}\n").sum()) == value
            else:
                with pytest.raises(OverflowError, match=f"{value} is beyond"):
                    read(f"{start}{value}\n")


def test_the_field_decides_whether_a_large_number_may_be_rounded():
    for text in ("9007199254740993.0", "9.007199254740993e15", "1e30"):
        with pytest.raises(OverflowError, match='say "real"'):
            read(f"{BANNER} array integer\n1 1\n{text}\n")
        assert read(f"{BANNER} array real\n1 1\n{text}\n") == read(text) == float(text)
    assert read(f"{BANNER} array integer\n2 1\n1e18\n0.900719925474099400e16\n").tolist() == [
        [10**18],
        [2**53 + 2],
    ]


def test_repeated_integers_add_up_exactly_or_are_refused():
    start = f"{BANNER} coordinate integer\n2 2 3\n2 2 {2**52}\n1 1 {2**53}\n2 2 "
    assert read(f"{start}{2**52 - 1}\n")[1, 1] == 2**53 - 1
    with pytest.raises(OverflowError, match=r"entries at \(2, 2\)"):
        read(f"{start}{2**52 + 1}\n")


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "uint32", "int64", "uint64"])
def test_integers_are_written_as_integers(backend, dtype):
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    low, high = max(low, 1 - 2**53), min(high, 2**53 - 1)
    dense = np.random.default_rng(5).integers(low, high, (5, 4), dtype, endpoint=True)
    dense[0, :2] = low, high
    for a in (dense, sp.csr_array(dense), spargel.csr_array(dense.T, device=backend).T):
        spargel.mmwrite("A.mtx", a)
        assert (
            scipy.io.mminfo("A.mtx")[4] == "unsigned-" * (np.dtype(dtype).kind == "u") + "integer"
        )
        ours = spargel.mmread("A.mtx", dtype=dtype)
        assert ours.dtype == dtype
        for found in (ours, scipy.io.mmread("A.mtx", spmatrix=False)):
            assert (found if a is dense else found.toarray()).tolist() == dense.tolist()


def test_an_integer_that_cannot_be_written_exactly_is_refused():
    for a in (np.array([2**53 + 1]), sp.csr_array([[2**62 + 1]])):
        with pytest.raises(OverflowError):
            spargel.mmwrite("large.mtx", a)
    assert not Path("large.mtx").exists()


@pytest.mark.parametrize("suffix", [*MODULES, *MARKS, ".BZ2"])
def test_a_file_is_compressed_as_its_name_says(suffix):
    matrix = spargel.mmread("gallery:poisson2d:70") / 7
    spargel.mmwrite("A.mtx", matrix)
    spargel.mmwrite(f"A.mtx{suffix}", matrix)
    packed = Path(f"A.mtx{suffix}").read_bytes()
    if suffix in MARKS:
        assert packed.startswith(MARKS[suffix])
    else:
        assert MODULES[suffix.lower()].decompress(packed) == Path("A.mtx").read_bytes()
    assert (spargel.mmread(io.BytesIO(packed)).to_scipy() != matrix.to_scipy()).nnz == 0


@pytest.mark.parametrize("name", ["A.zip", "A.tar.gz", "A.tgz", "A.mtx.Z", "A.7z", "A.npz"])
def test_the_name_of_another_format_gets_no_text(name):
    with pytest.raises(NotImplementedError, match="does not write"):
        spargel.mmwrite(name, MATRIX)
    assert not Path(name).exists()


def archive(kind, members):
    stream = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, data in members.items():
                zipped.writestr(name, data)
        return stream.getvalue()
    with tarfile.open(fileobj=stream, mode=f"w:{kind}") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size, member.type = len(data), tarfile.DIRTYPE if not data else tarfile.REGTYPE
            tar.addfile(member, io.BytesIO(data))
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["", "gz", "bz2", "xz", "zip"])
def test_the_matrix_is_found_in_an_archive(kind):
    text, b, rng = market(MATRIX), market(np.ones((9, 1))), np.random.default_rng(6)
    collection = {"m/": b"", "m/m.mtx": text, "m/m_b.mtx": b, "m/m_x.mtx": b"?", "m/._m.mtx": b"\0"}
    download = {"readme.html": b"<html>", "license": b"free", "graph.MTX": text, "é.txt": b"1"}
    for members in [collection] * 6 + [download] * 3 + [{"matrix.txt": text}]:
        shuffled = {str(name): members[name] for name in rng.permutation(list(members))}
        found = spargel.mmread(io.BytesIO(archive(kind, shuffled)))
        assert np.array_equal(found.toarray(), MATRIX.toarray())
    for members, cause in [
        ({"a.mtx": text, "b.mtx": b}, "several matrices, such as a.mtx and b.mtx"),
        ({"data.bin": b"?", "indices.bin": b"?"}, "no .mtx file"),
        ({"data.npy": b"?", "indices.npy": b"?"}, "NumPy archive .* load_npz"),
        ({"m/m_b.mtx": b, "m/m.mtx": text[:-30]}, r"\(m/m.mtx\), line \d+: .*truncated"),
        ({"m/": b""}, "no files"),
    ]:
        with pytest.raises(ValueError, match=cause):
            spargel.mmread(io.BytesIO(archive(kind, members)))


def test_concatenated_streams_are_one_file():
    for module in MODULES.values():
        packed = module.compress(b"1\n2\n") + module.compress(b"3\n")
        assert spargel.mmread(io.BytesIO(packed)).tolist() == [[1], [2], [3]]


def compressed(kind, text):
    """Python has no module for some kinds, so those go through the library's own file writer."""
    if kind in MODULES:
        return MODULES[kind].compress(text)
    spargel.mmwrite(f"part{kind}", np.array([text.split()], dtype=int).T)
    return Path(f"part{kind}").read_bytes()


@pytest.mark.parametrize("kind", [*MODULES, *MARKS])
def test_a_later_stream_that_is_cut_short_or_damaged_is_an_error(kind):
    first, later = compressed(kind, b"1\n2\n"), compressed(kind, b"3\n")
    endings = [later[:length] for length in range(1, len(later))]
    endings += [bytes([later[0] ^ 1]) + later[1:], b"?" * 5, bytes(300_000) + b"?"]
    for ending in endings:
        with pytest.raises(ValueError, match=r"truncated|damaged"):
            spargel.mmread(io.BytesIO(first + ending))


@pytest.mark.parametrize("kind", [*MODULES, *MARKS])
def test_padding_after_compressed_data_is_ignored(kind):
    values = np.random.default_rng(9).integers(0, 10**9, (50_000, 1))
    packed = compressed(kind, saved(values, fmt="%d").encode())
    paddings = {".zst": [], ".xz": [bytes(4), bytes(300_000)]}  # their decoders allow no other
    for padding in [b"", *paddings.get(kind, [b"\n", b"\r\n", bytes(3), bytes(300_000)])]:
        assert np.array_equal(spargel.mmread(io.BytesIO(packed + padding)), values)


@pytest.mark.parametrize("kind", [*MODULES, *MARKS, "gz", "bz2", "xz", "zip"])
def test_truncated_or_damaged_data_never_gives_another_result(kind):
    """A plain list states no length, and any digit would do in it, so only checksums can tell."""
    values = np.random.default_rng(7).integers(10**8, 10**9, (12, 1))
    text = saved(values, fmt="%d").encode()
    if kind in MARKS:
        spargel.mmwrite(f"b{kind}", values)
        packed = Path(f"b{kind}").read_bytes()
    elif kind in MODULES:
        packed = MODULES[kind].compress(text)
    else:
        packed = archive(kind, {"b.txt": text})
    cuts = [packed[:length] for length in range(len(packed))]
    flips = [packed[:k] + bytes([packed[k] ^ 1]) + packed[k + 1 :] for k in range(len(packed))]
    has_checksum = kind != ".zst" or packed[4] & 4
    for data in cuts + (flips if has_checksum else []):
        try:
            found = spargel.mmread(io.BytesIO(data))
        except ValueError:
            continue
        assert np.array_equal(found, values)
        assert len(data) == len(packed) or kind == "zip"  # whose end only lists the members again


def test_the_checksum_beyond_the_end_of_a_tar_archive_is_verified():
    tar = archive("", {"m/m.mtx": market(MATRIX)}) + bytes(1 << 20)
    for module in MODULES.values():
        with pytest.raises(ValueError, match="truncated"):
            spargel.mmread(io.BytesIO(module.compress(tar)[:-3]))


def test_file_objects_need_no_named_temporary_file(tmp_path, monkeypatch):
    class Watched(io.BytesIO):
        def read(self, size):
            assert os.listdir(empty) == []
            return super().read(size)

        def write(self, data):
            assert os.listdir(empty) == []
            return super().write(data)

    (empty := tmp_path / "empty").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(empty))
    spargel.mmwrite(stream := Watched(), MATRIX)
    stream.seek(0)
    assert np.array_equal(spargel.mmread(stream).toarray(), MATRIX.toarray())
