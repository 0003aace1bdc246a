"""The rules that the sources and the shared library keep."""

import re
import sys

import pytest
from conftest import BUILD, ROOT, run

LAYERS = ["core", "backend", "dense", "matrix", "index", "multiply", "operator", "symbolic"]
LAYERS += ["direct", "precond", "krylov", "solve", "eigen", "io"]
BACK_ENDS = {"cpu": None, "cuda": r"cuda|cub/|mma", "vulkan": r"vulkan/"}  # and their APIs' headers
# The header of each family of kernels, and the names of its files in the back ends.
FAMILIES = {
    "structure": "structure|expr.*|gather|sort",
    "selection": "selection",
    "maps": "maps.*",
    "reduction": "reduction.*",
    "compressed": "compressed",
    "sums": "sums",
    "dissection": "dissection",
    "extraction": "extract",
    "pass": "pass.*",
    "multivector": "multivector.*",
    "spmv": "spmv.*|csr|blocks|in_place|product|lines",
    "packed": "packed.*|stencil|lines|spmv_kernels",
    "spmm": "spmm.*|sddmm|restage",
    "spgemm": "spgemm.*",
    "elimination": "elimination.*",
    "coarsening": "coarsening.*",
    "qr_fronts": "qr_.*",
    "ldu_fronts": "ldu_.*|host_product.*",
    "resident": "resident",
    "recording": "queue",
    "outbox": "outbox|extract",
    "interop": "queue|context",
}
# The families on whose types or code another family, or one file, builds.
BUILDS_ON = {
    "maps": {"selection", "structure"},
    "packed": {"spmv"},
    "sums": {"reduction"},
    "multivector": {"pass"},
    "resident": {"spmv", "pass"},
    "cpu/compressed": {"structure"},
    "cuda/compressed": {"structure"},
    "cuda/spmm_blas": {"maps", "selection"},
    "vulkan/spmm": {"spmv"},
    "cpu/spmv": {"packed"},
    "cpu/spmv_transposed": {"packed"},
    "cpu/lines": {"pass"},
}
HEADERS = "".join(path.read_text() for path in sorted((ROOT / "include").glob("*.h")))
CODE = re.sub(r"/\*.*?\*/", "", HEADERS, flags=re.DOTALL)
DECLARATION = r"(/\*(?:(?!\*/).)*\*/\n)?SPARGEL_API [\w *]+?(spargel_\w+)\("
COMMENTS = {name: comment for comment, name in re.findall(DECLARATION, HEADERS, re.DOTALL)}
# These never touch a device.
NAMES = r"spargel_(version|last_error|type_size|\w+_name)"


def includes(*folders):
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*")):
            if path.suffix in (".c", ".h", ".inc", ".cu", ".cuh", ".cpp"):
                for mark, name in re.findall(r'#include ([<"])(.*?)[>"]', path.read_text()):
                    yield path.relative_to(ROOT), name, mark == '"'


def test_a_layer_includes_only_the_layers_below_it():
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} == set(LAYERS)
    for path, name, _ in includes("src"):
        layer = name.split("/")[0]
        assert layer not in LAYERS[LAYERS.index(path.parts[1]) + 1 :], f"{path} includes {name}"
        assert ".." not in name, f"{path} includes {name}"


def test_only_a_back_end_includes_its_own_headers_and_those_of_its_api():
    for path, name, quoted in includes("src", "include", "cli"):
        for back_end, api in BACK_ENDS.items():
            own = name.startswith(f"backend/{back_end}/") if quoted else api and re.match(api, name)
            assert not own or path.parts[1:3] == ("backend", back_end), f"{path} includes {name}"


def reached_from(path, seen):
    """Adds `path` and all that it includes, however indirectly, to `seen`."""
    if path.exists() and path not in seen:
        seen.add(path)
        for name in re.findall(r'#(?:include|define LOOPS) "(.*?)"', path.read_text()):
            reached_from(ROOT / "src" / name, seen)
    return seen


def test_a_familys_header_reaches_only_the_kernels_of_that_family():
    """So a change to one family rebuilds no other, which for CUDA would take minutes."""
    folder = ROOT / "src/backend"
    hub = folder / "backend.h"
    named = set(re.findall(r"_ops \*\w+; +/\* (\w+)\.h \*/", hub.read_text()))
    assert named == FAMILIES.keys()
    headers = {folder / f"{family}.h": family for family in FAMILIES}
    assert not headers.keys() & reached_from(hub, set())
    for back_end in BACK_ENDS:
        for path in sorted((folder / back_end).rglob("*")):
            if path.suffix in (".c", ".cu"):
                name = f"{back_end}/{path.stem}"
                own = {key for key, files in FAMILIES.items() if re.fullmatch(files, path.stem)}
                allowed = own.union(*(BUILDS_ON.get(key, ()) for key in {name, *own}))
                reached = reached_from(path, set())
                strangers = {headers[h] for h in reached & headers.keys()} - allowed
                assert not strangers, f"{path.relative_to(ROOT)} includes {sorted(strangers)}"
                assert path.stem == "table" or hub not in reached, f"{name} includes backend.h"


def test_every_parallel_loop_asks_how_many_threads_it_may_have():
    """Any other would hang in a forked process, or end one that cannot start a thread."""
    for path in (ROOT / "src").rglob("*.*"):
        text = path.read_text()
        assert text.count("omp parallel") <= text.count("spg_team_size("), path


def test_programs_include_nothing_internal():
    for path, name, _ in includes("cli", "preload", "examples", "bench", "petsc", "include"):
        assert not re.match(rf"(.*src/)?({'|'.join(LAYERS)})/", name), f"{path} includes {name}"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads ELF")
def test_the_library_exports_the_headers_functions_alone_under_a_versioned_soname():
    library = BUILD / "libspargel.so"
    exported = run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split()
    assert sorted(exported) == sorted(COMMENTS)
    assert "soname: [libspargel.so.0]" in run("readelf", "-d", library).stdout


def test_no_sized_struct_ends_in_padding_where_an_appended_field_could_hide():
    ends = re.findall(r"struct (\w+) \{\s*size_t size;[^}]*?(\w+);\s*\}", CODE)
    assert len(ends) == CODE.count("size_t size;")
    checks = "".join(
        f"_Static_assert(offsetof({name}, {last}) + sizeof(({name} *)0)->{last}"
        f' == sizeof({name}), "{name}");\n'
        for name, last in ends
    )
    headers = [f"-include{path}" for path in (ROOT / "include").glob("*.h")]
    run("cc", "-fsyntax-only", *headers, "-xc", "-", input=checks)


def flag_enums():
    """Every enum that has a member written as a shift, and the bit of each of its members."""
    enums = {}
    for name, body in re.findall(r"typedef enum (\w+) \{(.*?)\}", CODE, re.DOTALL):
        if "<<" in body or name.endswith("_flag"):
            members = [re.fullmatch(r"(\w+) = 1 << (\d+)", m.strip()) for m in body.split(",")]
            assert all(members), f"{name} has a member that is not written as 1 << bit"
            enums[name] = {member[1]: int(member[2]) for member in members}
    return enums


def accepted_flags(enums):
    """For each struct with flags, those that the comment on that field names."""
    bits = {flag: bit for members in enums.values() for flag, bit in members.items()}
    field = r"(/\*(?:(?!\*/).)*\*/\n)? *uint64_t flags;( */\*.*?\*/)?"
    accepted = {}
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\n\}", HEADERS, re.DOTALL):
        if found := re.search(field, body, re.DOTALL):
            accepted[name] = flags = {}
            for word in re.findall(r"\w+", found[2] or found[1] or ""):
                flags |= {word: bits[word]} if word in bits else enums.get(word, {})
    return accepted


def test_no_two_flags_of_one_struct_share_a_bit():
    """A new flag needs only a bit that no other flag of its struct has, and an enum has bits 0 to
    30. Flags of different structs may share one."""
    enums = flag_enums()
    accepted = accepted_flags(enums)
    assert sum(map(len, enums.values())) == CODE.count("<<")
    assert len(accepted) == CODE.count(" flags;")
    for name, flags in (enums | accepted).items():
        assert flags, f"the comment on the flags of {name} names none"
        assert len(set(flags.values())) == len(flags), f"{name} has two flags with one bit"
        assert max(flags.values()) <= 30, name
    in_use = {flag for flags in accepted.values() for flag in flags}
    for name, flags in enums.items():
        assert not name.endswith("_flag") or flags.keys() <= in_use, f"no struct takes {name}"


def test_every_public_function_has_a_comment_that_says_whether_it_waits():
    assert len(COMMENTS) > 90
    for name, comment in COMMENTS.items():
        assert comment, name
        assert re.fullmatch(NAMES, name) or "wait" in comment.lower(), name


def test_every_public_function_that_does_work_is_held_to_the_contract():
    """Those left out allocate nothing; or are of one back end, whose own tests have them."""
    called = set(re.findall(r"(spargel_\w+)\(", (ROOT / "tests/support/operations.c").read_text()))
    idle = r"spargel_(\w+_(destroy|describe)|(cuda|vulkan)_\w+"
    idle += "|synchronize|plan_set_workspace|offer_lapack)"
    assert not [
        name for name in COMMENTS.keys() - called if not re.fullmatch(f"{NAMES}|{idle}", name)
    ]


def test_no_c_source_counts_on_long_double():
    """On Apple Silicon it is only double, so a test that needs more would fail there alone."""
    functions = "fabs|fmax|fmin|sqrt|hypot|pow|exp2?|log2?|ldexp|cabs|cexp|conj|creal|cimag"
    wide = re.compile(rf"long double|LDBL_|\b({functions})l\(|(\.\d*|\d[ep][-+]?\d+)L\b")
    for folder in ("src", "cli", "tests"):
        for path in sorted((ROOT / folder).rglob("*")):
            if path.suffix in (".c", ".h", ".inc"):
                code = re.sub(r'/\*.*?\*/|"(\\.|[^"\\\n])*"', "", path.read_text(), flags=re.DOTALL)
                assert not wide.search(code), f"{path} has {wide.search(code)[0]}"
