import pickle

import numpy as np
import pytest

import cllab
from cllab.analysis.signatures.kernels import read
from cllab.analysis.source.files import MAX_SOURCE_SIZE, SourceFile, read_file
from cllab.analysis.source.flattening import flatten
from cllab.analysis.source.options import parse_options
from cllab.model.errors import BuildError
from tests.analysis.samples import cell


def origin_of(source, text):
    return source.locate(source.text.split("\n").index(text) + 1)[:2]


def types_in(source):
    reading = read(source.text, (), {}, 64)
    assert reading.problem == ""
    return set(reading.dtypes)


def test_a_lone_cell_keeps_its_line_numbers():
    source = pickle.loads(pickle.dumps(cell("a\nb")))
    assert source.text == "\na\nb\n"
    assert [source.locate(line) for line in (1, 3, 9)] == [("", 2, "a"), ("", 3, "b"), ("", 3, "b")]


def test_lines_map_through_defines_includes_and_line_directives():
    source = cell(
        '#line 90 "x"\n#include "a.h" /* two\nlines */\nafter',
        {"a.h": "#pragma once\ninside"},
        {"N": "1", "M": "2"},
    )
    assert origin_of(source, "#define M 2") == ("defines", 2)
    assert origin_of(source, "inside") == ("a.h", 3)
    assert origin_of(source, "after") == ("", 5)
    assert source.headers == {"a.h"}
    assert "#line" not in source.text


def test_search_order(tmp_path, monkeypatch):
    for folder, names in {"own é": "a", "named": "abc", "current": "abcd"}.items():
        (tmp_path / folder).mkdir()
        for name in names:
            (tmp_path / folder / name).write_text(f"{name} from {folder}", "utf-16")
    monkeypatch.chdir(tmp_path / "current")
    main = SourceFile("m", "".join(f'#include "{x}"\n' for x in "abcde"), 1, tmp_path / "own é")
    cells = {name: SourceFile("", f"{name} from cell") for name in "ab"}
    source = flatten([main], [tmp_path / "named"], cells, {})
    assert source.text == 'a from own é\nb from cell\nc from named\nd from current\n#include "e"\n'
    assert [path.name for path in source.files] == ["a", "c", "d"]


def test_an_include_in_a_comment_is_not_one():
    text = '// #include "a"\n/*\n#include "a"\n*/\n'
    assert cell(text, {"a": "no"}).text == "\n" + text


@pytest.mark.parametrize("guard", ["#pragma once\n{}", "#ifndef G\n#define G\n{}\n#endif"])
def test_a_header_first_met_in_a_dead_branch_is_included_once(guard):
    header = guard.format('#include "a"\nstruct S { int x; };')
    text = '#if 0\n#include "a"\n#endif\n#include "a"\n#include "a"'
    assert types_in(cell(text, {"a": header})) == {"S"}


def test_guarded_headers_that_all_include_each_other_appear_once():
    includes = "".join(f'#include "h{n}"\n' for n in range(30))
    headers = {
        f"h{n}": f"#ifndef H{n}\n#define H{n}\n{includes}int v{n};\n#endif" for n in range(30)
    }
    assert cell(includes, headers).text.count("int v") == 30


def test_a_header_returns_once_its_guard_is_undefined():
    header = "#ifndef G\n#define G\ntypedef int T;\n#endif"
    text = '#define T A\n#include "a"\n#undef G\n#undef T\n#define T B\n#include "a"'
    assert types_in(cell(text, {"a": header})) == {"A", "B"}


def test_an_endless_cycle_becomes_an_error_line():
    assert "#error a includes itself" in cell('#include "a"', {"a": '#include "a"'}).text


@pytest.mark.parametrize(
    "text",
    [
        "#include H",
        '#ifndef H\n#define H "other.h"\n#endif\n#include H',
        "#define S(x) #x\n#define Q(x) S(x)\n#define D d\n#include Q(D/a.h)",
        '#if __has_include("d/a.h")\n#include <d\\a.h>\n#endif',
    ],
)
def test_computed_includes(text):
    assert types_in(cell(text, {"d/a.h": "typedef int T;"}, {"H": '"d/a.h"'})) == {"T"}


def test_a_python_float_keeps_its_precision_in_double_code():
    defines = dict(parse_options("", {"A": 0.1, "B": np.float32(0.1)}).defines)
    assert cell("float x;", defines=defines).text.startswith("#define A 0.1f\n#define B 0.1f\n")
    assert cell("double x;", defines=defines).text.startswith("#define A 0.1\n#define B 0.1f\n")


@pytest.mark.parametrize(
    ("text", "headers", "message"),
    [
        ("(" * 300, {}, "line 2: error: brackets are nested deeper than the limit of 256"),
        ("a\n/* b", {}, r"line 3: error: unterminated /\* comment"),
        (" " * (MAX_SOURCE_SIZE + 1), {}, "larger than the limit of 16 MiB"),
        ('#include "0"', {f"{n}": f'#include "{n + 1}"' for n in range(200)}, "100 deep"),
        ('#include "0"', {f"{n}": f'#include "{n + 1}"\n' * 2 for n in range(40)}, "10,000 in all"),
    ],
    ids=["nesting", "comment", "size", "depth", "count"],
)
def test_refusals(text, headers, message):
    with pytest.raises(BuildError, match=message):
        cell(text, headers)


def test_branches_that_open_the_same_block_are_not_nesting():
    text = "#if A\n{\n#else\n{\n#endif\n}\n" * 300
    assert cell(text).text == "\n" + text


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "k.o").write_bytes(b"\x7fELF\0\0\0\0\1\2\3\4")
    for path, message in {
        tmp_path / "no.cl": "There is no file {}.",
        tmp_path: "{} is not a file. Name the .cl file itself.",
        tmp_path / "k.o": "{} is a binary file, not source text.",
    }.items():
        with pytest.raises(BuildError) as caught:
            read_file(path)
        assert str(caught.value) == message.format(path)


def test_a_windows_file_builds_and_sees_its_header_edited(device, tmp_path):
    folder = tmp_path / "mes données"
    folder.mkdir()
    text = "#include “v.h” // é\r\nkernel\u00a0void k(global int *a) { a[0] = \u2212V; }\r\n"
    (folder / "k.cl").write_bytes(text.encode("utf-16"))
    out = np.zeros(1, np.int32)
    for value in (3, 4):
        (folder / "v.h").write_bytes(f"#define V {value} // é".encode("latin-1"))
        cllab.load(folder / "k.cl").k.over(1)(out)
        assert out[0] == -value
