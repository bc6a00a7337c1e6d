"""Each hint is followed: a real mistake gets it from the driver, and its cure gives the answer."""

import re
import warnings
from dataclasses import dataclass, replace

import numpy as np
import pytest

import cllab
from cllab.analysis.source.hints import advised
from cllab.api.program import builds_of
from cllab.model.diagnostic import Diagnostic
from tests.analysis.samples import INFO

PARAMETERS = "global float *x, global int *n, global long *l, global double *d"
DTYPES = (np.float32, np.int32, np.int64, np.float64)
HEAD = f"kernel void k({PARAMETERS})"
INCLUDE = "#include <cllab.h>\n"


@dataclass
class Mistake:
    """`«wrong»«right»` marks each edit. Cured, one work-item turns x[0] from 2 into 4."""

    text: str
    hint: str
    legal_somewhere: bool = False
    block: str = ""  # the kernel's body, where it can share a kernel with others


def edited(text, *, cured):
    return re.sub("«(.*?)»«(.*?)»", r"\2" if cured else r"\1", text, flags=re.DOTALL)


def inside(body, hint, before="", **more):
    shares = edited(before, cured=True) in ("", INCLUDE) and "local" not in body
    return Mistake(f"{before}\n{HEAD} {{\n{body}\n}}", hint, block=body * shares, **more)


def outside(before, hint, body="x[0] = 4;", **more):
    return replace(inside(body, hint, before, **more), block="")


def header(text, hint, body="x[0] = 4;"):
    return Mistake(f"{text} {{\n{body}\n}}", hint)


def with_include(body, hint):
    return inside(body, f"#include <cllab.h> and write .*{hint}", f"«»«{INCLUDE}»")


def renamed(wrong, right, body, **more):
    text = body.replace("@", f"«{wrong}»«{right}»")
    return inside(text, rf"[Ww]rite {re.escape(right)}", **more)


MISTAKES = [
    inside("int2 v = 8; x[0] = («v»«convert_float2(v)» * 0.5f).x;", "convert_float2"),
    inside("x[«get_global_id»«get_global_id(0)»] = 4;", r"as in get_global_id\(0\)"),
    inside("x[get_group_id(«»«0»)] = 4;", r"as in get_group_id\(0\)"),
    inside("x[«get_block_id»«get_group_id»(0)] = 4;", "Write get_group_id"),
    inside("barrier(«»«CLK_LOCAL_MEM_FENCE»); x[0] = 4;", r"as in barrier\(CLK_LOCAL"),
    inside("«shared»«local» float t[1]; t[0] = 4; x[0] = t[0];", "Write local"),
    inside("«__shared__»«local» float u[1]; u[0] = 4; x[0] = u[0];", "In OpenCL C, write local"),
    # Atomics
    with_include("«atomic_add»«atomic_add_float»(&x[0], 2.0f);", "atomic_add_float"),
    with_include("«atomic_sub»«atomic_sub_double»(d, -2.0); x[0] = d[0];", "atomic_sub_double"),
    with_include("«atomic_inc(x)»«atomic_add_float(x, 1)»; x[0]++;", "atomic_add_float"),
    inside("atomic_add_float(x, 2);", "Add #include <cllab.h>", f"«»«{INCLUDE}»"),
    inside("atomic_add_float(«»«&»x[0], 2);", r"as in &sum\[0\]", INCLUDE),
    inside("atomic_add_«float»«double»(d, 2); x[0] = d[0];", "write atomic_add_double", INCLUDE),
    inside("atomic_add(«»«&»n[0], 2); x[0] = n[0];", r"as in &count\[0\]"),
    inside("«atomic_add»«atom_add»(l, 2L); x[0] = l[0];", "write atom_add", legal_somewhere=True),
    inside("«atomic_add»«atom_add»(l, 2); x[0] = l[0];", "write atom_add", legal_somewhere=True),
    inside(
        "atomic_cmpxchg(«x, 2.0f, 4.0f»«(global uint *)x, as_uint(2.0f), as_uint(4.0f)»);",
        "as_uint",
    ),
    renamed("atomic_fetch_add", "atomic_add", "@(n, 2); x[0] = n[0];"),
    # C and C++
    renamed("sqrtf", "sqrt", "x[0] = round(@(8 * x[0]));"),
    renamed("abs", "fabs", "x[0] = @(-2 * x[0]);"),
    renamed("uint8_t", "uchar", "@ v = 255; v += 5; x[0] = v;"),
    renamed("cl_float", "float", "@ v = 4; x[0] = v;"),
    inside(
        "«memset(n, 0, 4);»«for (int j = 0; j < 1; j++) n[j] = 0;» x[0] = 4 + n[0];", "the loop"
    ),
    inside("x[0] = 4 + 0 * «rand()»«n[0]»;", "Pass an array of them"),
    inside("x[0] = «std::»«»fabs(-4.0f);", "Delete std::"),
    outside("«using namespace std;»«»", "any using line"),
    outside("«template <typename T> T»«int» f() { return 4; }", "for one type", "x[0] = f();"),
    outside("«class»«struct» A { int a; };", "Write a struct"),
    outside("«#include <stdio.h>»«»", "Delete this line: kernels cannot use stdio.h"),
    header(f'«extern "C"»«» {HEAD}', 'delete extern "C"'),
    Mistake(f'«R"(»«»\n{HEAD} {{ x[0] = 4; }}\n«)"»«»', "quotes belong to the host"),
    Mistake(f'«"""»«»\n{HEAD} {{ x[0] = 4; }}\n«"""»«»', "quotes belong to the host"),
    # Python
    renamed("True", "true", "x[0] = 4 * @;"),
    inside("x[0] = 4 * «len(x)»«get_global_size(0)»;", r"use get_global_size\(0\)"),
    inside("«»«int i = get_global_id(0);» x[i] = 4;", r"int i = get_global_id\(0\);"),
    inside("x[0] = round(«PI»«M_PI_F» + 1);", "M_PI_F"),
    inside('«print(x[0])»«printf("%f\\n", x[0])»; x[0] = 4;', "%f for a float"),
    inside("x[0] = x[0] «** 2»«* x[0]»;", r"Write x \* x"),
    inside("«#»«//» twice\nx[0] = 4;", "Comments start with //"),
    inside("x[0] = 2 * «x»«x[0]»;", "Work on one element"),
    inside("float2 v = «»«(float2)»(4, 1); x[0] = v.x;", r"\(float2\)\(x, y\)"),
    # Types
    inside("x[0] = max(x[0], «4»«4.0f»);", "2.0f for 2"),
    inside("x[0] = 4 + min(n[0], «»«(int)»get_global_id(0));", r"\(int\)get_global_id"),
    inside("float2 v = x[0]; v = v * 2.0«»«f»; x[0] = v.x;", "with an f", legal_somewhere=True),
    inside("x[«»«(int)»(x[0] - 2)] = 4;", "Cast the index"),
    inside("x[0«][»« * 1 + »0] = 4;", r"a\[y \* width \+ x\]"),
    inside("x[0] = 2 + «x[0] % 3»«fmod(x[0], 3.0f)»;", "fmod"),
    renamed("", "convert_float2", "int2 a = 4; float2 b = @(a); x[0] = b.y;"),
    renamed("(uchar2)", "convert_uchar2", "int2 a = 4; uchar2 b = @(a); x[0] = b.y;"),
    outside(
        "float f(float2 v) { return v.x; }",
        "convert_float2",
        "int2 a = 4; x[0] = f(«»«convert_float2»(a));",
    ),
    inside("float4 a = 4; float3 b = a«»«.xyz»; x[0] = b.z;", r"v\.xyz"),
    inside("float2 v = «float2»«(float2)»(1, 4); x[0] = v.y;", "type in brackets"),
    # Declarations
    header(HEAD.replace("global int", "«»«global» int"), "write global before its type"),
    header(HEAD.replace("*x", "«*»«»*x"), "An array is a flat pointer", "*x = 4;"),
    header(f"kernel «int»«void» k({PARAMETERS})", "A kernel returns nothing"),
    header(f"«kernal»«kernel» void k({PARAMETERS})", "Write kernel"),
    header(HEAD.replace("global int", "«Global»«global» int"), "Write global"),
    header(HEAD.replace("float", "«const»«» float"), "global with no const"),
    outside("kernel void other(«size_t»«ulong» count) {}", "Use int, uint or ulong"),
    inside("float t[«n[0]»«2»]; t[1] = 4; x[0] = t[1];", "The size must be a constant"),
    inside("«local»«global» float *p = x; *p = 4;", "address space of what it points to"),
    outside(
        "void f(«global»«private» float *p) { *p = 4; }",
        "private for a function's own",
        "float t; f(&t); x[0] = t;",
    ),
    header(
        f"«»«kernel» void k({PARAMETERS})", "put kernel before it", "local int t; t = 4; *x = t;"
    ),
    outside("«»«constant» float c = 4;", "Write constant", "x[0] = c;", legal_somewhere=True),
    inside("«if (n[0]) { local int t;»«local int t; if (n[0]) {» t = 4; x[0] = t; }", "to the top"),
    inside(
        "local int t« = 4»«; t = 4; barrier(CLK_LOCAL_MEM_FENCE)»; x[0] = t;", "work-items assign"
    ),
    outside("«»«#define WIDTH 4»", "#define WIDTH", "x[0] = WIDTH;"),
    inside("x[0] = «fаbs»«fabs»(-4.0f);", "CYRILLIC SMALL LETTER A"),
    outside("int f(void)«;»« { return 4; }»", "Define it in this program", "x[0] = f();"),
    outside(
        "int f(int m) { «return m < 2 ? 1 : f(m - 1) + f(m - 2) + 2;»"
        "«int a = 1, b = 1; while (m-- > 1) { int c = a + b + 2; a = b; b = c; } return b;» }",
        "Write a loop",
        "x[0] = f(n[0]);",
        legal_somewhere=True,
    ),
]


def diagnostics(source, **how):
    try:
        with warnings.catch_warnings(action="ignore", category=cllab.Notice):
            return builds_of(cllab.compile(source, **how)).latest.diagnostics
    except cllab.BuildError as error:
        assert error.diagnostics, error
        return error.diagnostics


def hints(source, **how):
    return "\n".join(each.hint for each in diagnostics(source, **how))


def answer(source, *more, **how):
    with warnings.catch_warnings(action="error", category=cllab.Notice):
        kernel = cllab.compile(source, **how).k
    arrays = [np.full(1, 2, dtype) for dtype in DTYPES]
    kernel.over(1, local=1)(*arrays, *more)
    return arrays[0][0]


def body(text, parameter=""):
    return f"kernel void k({PARAMETERS}{parameter}) {{\n{text}\n}}"


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake.hint)
def test_the_cure_works(device, mistake):
    found = diagnostics(edited(mistake.text, cured=False))
    if found or not mistake.legal_somewhere:
        assert re.search(mistake.hint, "\n".join(each.hint for each in found)), found
    if not mistake.block:
        assert answer(edited(mistake.text, cured=True)) == 4


def test_the_cures_within_a_body_work(device):
    """All in one kernel, since PoCL takes a while over each."""
    blocks = [edited(each.block, cured=True) for each in MISTAKES if each.block]
    text = "".join(f"{{\n{block}\n}}\nx++, n++, l++, d++;\n" for block in blocks)
    arrays = [np.full(len(blocks), 2, dtype) for dtype in DTYPES]
    cllab.compile(INCLUDE + body(text)).k.over(1, local=1)(*arrays)
    assert [block for block, x in zip(blocks, arrays[0], strict=True) if x != 4] == []


def test_scratch_space_is_a_local_parameter(device):
    use = "t[0] = 4; x[0] = t[0];"
    assert "cllab.local(count)" in hints(body(f"float *t = malloc(4);\n{use}"))
    assert answer(body(use, ", local float *t"), cllab.local(1)) == 4


@pytest.mark.parametrize(
    "text",
    [
        "x[0] = 2 * work_group_reduce_add(x[0]);",
        "atomic_fetch_add_explicit((global atomic_int *)n, 2, memory_order_relaxed,"
        " memory_scope_work_group);\nx[0] = n[0];",
    ],
)
def test_a_newer_built_in_names_a_standard_that_has_it(device, text):
    flag = re.search(r'options="(.*?)"', hints(body(text), options="-cl-std=CL1.2"))[1]
    assert answer(body(text), options=flag) == 4


def test_a_missing_header_is_found_each_way(device, tmp_path):
    source = '#include "std_four.h"\n' + body("x[0] = FOUR;")
    hint = hints(source)
    assert "include=" in hint and 'cllab.header("std_four.h", text)' in hint
    (tmp_path / "std_four.h").write_text("#define FOUR 4")
    assert answer(source, include=[tmp_path]) == 4
    cllab.header("std_four.h", "#define FOUR 4")
    assert answer(source) == 4


def test_the_flags_that_hints_name_work_in_a_cell(shell, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/two.h").write_text("#define TWO 2")
    source = """#include "two.h"
        kernel void k(global float *x) { x[0] = work_group_reduce_add(TWO * WIDTH); }"""
    flags = "-o -cl-std=CL1.2"
    cures = {r"(-I) after": " parts", r"(-D WIDTH=)\.\.\.": "2", r"(-o \S+) in a cell": ""}
    for pattern, value in cures.items():
        advice = str(shell.attempt(f"%%clkernel {flags}\n{source}").error)
        flags += f" {re.search(pattern, advice)[1]}{value}"
    shell.run(f"%%clkernel {flags.removeprefix('-o -cl-std=CL1.2')} --over 1\n{source}")
    assert shell.ns["x"].tolist() == [4]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [("x[0] = fabss(1.0f);", "fabs"), ("uint8_t v;", "uchar"), ("atomicAdd(x, 1);", "CUDA")],
)
def test_an_unknown_name_is_one_error_with_no_false_guess(device, text, wanted):
    (error,) = (each for each in diagnostics(body(text)) if each.severity == "error")
    assert re.search(rf"\b{wanted}\b", f"{error.message} {error.hint}")
    assert not (error.hint and "did you mean" in error.message)


def test_a_second_mistake_on_the_line_is_kept(device):
    assert "fabs" in hints(body("x[0] = missing; x[1] = abs(x[1]);"))


@pytest.mark.parametrize(
    ("message", "hint"),
    [
        ("no matching function for call to 'atom_add'", "write atomic_add_float"),
        ("implicit declaration of function 'atomicAdd' is invalid in OpenCL", "%%cudakernel"),
        ("call to unavailable function 'atomic_add_float': it needs", "write atomic_add_double"),
        ("use of type 'double' requires cl_khr_fp64 support", "Toy has no double precision"),
        ("use of undeclared identifier 'atomic_add_double'", "Toy has no double precision"),
        ("implicit declaration of function 'sub_group_reduce_add'", "Toy has no sub-group"),
    ],
)
def test_the_wording_of_other_drivers(message, hint):
    info = replace(INFO, extensions=(), c_features=())
    assert hint in advised(Diagnostic("error", message), info).hint
