"""`program.source` builds as it is, and computes what the program does."""

import numpy as np
import pytest

import cllab
from cllab.analysis.source.joining import Clash, joined


def result(program, dtype=np.float32):
    x = np.zeros(1, dtype)
    program.k.over(1)(x)
    return x[0]


def test_it_has_the_defines_and_includes_and_leaves_the_drivers_macros_open(device, tmp_path):
    (tmp_path / "naïve.h").write_text("#define HALF 0.5f  // é\n", encoding="utf-8")
    text = """#include "naïve.h"
    #ifdef cl_no_such_extension
    #error another device
    #endif
    kernel void k(global float *x) { x[0] = HALF + TENTH + N; }"""
    program = cllab.compile(text, defines={"TENTH": 0.1}, options="-D N=2", include=tmp_path)
    source = program.source
    (tmp_path / "naïve.h").unlink()
    assert "#ifdef cl_no_such_extension" in source and "// é" in source
    assert result(cllab.compile(source)) == result(program) == np.float32(2.6)
    assert program.k.program.source == source


def test_a_kernel_named_source_keeps_the_attribute(device):
    program = cllab.compile("kernel void source(global int *x) { x[0] = 1; }")
    assert program.source is program.kernels["source"]


def test_libraries_join_it_with_their_own_macros(device):
    header = """#include <cllab.h>
    typedef struct { float a, b; } Pair;
    static inline float total(Pair p) { return p.a + p.b; }
    float scaled(Pair p);"""
    cllab.header("joined.h", header)
    library = """#include "joined.h"
    float scaled(Pair p) { const int FACTOR = 3; return total(p) * FACTOR; }"""
    text = """#include "joined.h"
    kernel void k(global float *x) { atomic_add_float(x, scaled((Pair){1, 2}) + BASE); }"""
    cllab.library("joined", library, defines={"OWN": 1})
    program = cllab.compile(text, defines={"BASE": 100}, link="joined")
    assert result(cllab.compile(program.source)) == result(program) == 109


def test_units_that_read_one_text_differently_are_refused(device):
    shared = "static int own(void) { return N; }\n"
    cllab.library("clashing", shared + "int other(void) { return own(); }", defines={"N": 1})
    text = shared + "int other(void); kernel void k(global int *x) { x[0] = own() + other(); }"
    program = cllab.compile(text, defines={"N": 20}, link="clashing")
    assert result(program, np.int32) == 21
    with pytest.raises(cllab.BuildError, match=r"cannot be one text: .*own.*export"):
        _ = program.source


def test_a_macro_ends_with_its_unit_and_static_variables_stay_apart():
    text = joined(["#define N 1\nint a(void) { return N; }\n", "int b(int N) { return N; }\n"])
    assert text.index("return N") < text.index("#undef N") < text.index("int b")
    with pytest.raises(Clash, match="static variables"):
        joined(["static global int count;\n"] * 2)
    assert joined(["static constant int table[] = {1, 2};\n"] * 2).count("table") == 1


OVERLOAD = "static int __attribute__((overloadable)) g({} v) {{ return {}; }}\n"


@pytest.mark.parametrize(
    ("head", "library", "options", "cause"),
    [
        ("#pragma pack(1)\n", "return sizeof(struct { char c; int i; }) / 8;", "", r"pack\(1\)"),
        ('_Pragma("pack(1)")\n', "return sizeof(struct { char c; int i; }) / 8;", "", "pack"),
        (OVERLOAD.format("int", 2), "return g(0);", "", "overloads of g"),
        ("", "return __FAST_RELAXED_MATH__;", "-cl-fast-relaxed-math", "different options"),
    ],
)
def test_one_text_that_would_mean_something_else_is_refused(device, head, library, options, cause):
    own = OVERLOAD.format("float", 1) * ("g(" in library)
    cllab.library("apart", f"{own}int one(void) {{ {library} }}", options=options)
    text = head + "int one(void); kernel void k(global int *x) { x[0] = one(); }"
    program = cllab.compile(text, link="apart")
    assert result(program, np.int32) == 1
    with pytest.raises(cllab.BuildError, match=f"cannot be one text: .*{cause}"):
        _ = program.source


def test_a_header_may_pack_its_structs_and_have_overloads():
    header = "#pragma pack(push, 1)\nstruct S { int i; };\n#pragma pack(pop)\n"
    header += OVERLOAD.format("int", 1) + OVERLOAD.format("float", 2)
    assert joined([header] * 2).count(" g(") == 2


@pytest.mark.filterwarnings("error::cllab.Notice")
def test_line_numbers_survive_in_it(device):
    text = """#include <cllab.h>
    #define HERE __LINE__
    kernel void k(global int *x) { assert(x[0] == 0); x[0] = 10 * HERE + __LINE__; }"""
    program = cllab.compile(text)
    assert result(cllab.compile(program.source), np.int32) == result(program, np.int32) == 33


def test_for_spirv_it_is_the_translation(device):
    program = cllab.load(cllab.course_file("solutions/square_plus.spvasm"))
    [(name, kernel)] = program.kernels.items()
    ours, theirs = np.random.default_rng(0).random((1, len(kernel.params), 8), "f4").repeat(2, 0)
    before = ours.copy()
    kernel.over(8)(*ours)
    cllab.compile(program.source).kernels[name].over(8)(*theirs)
    assert (ours == theirs).all() and (ours != before).any()
