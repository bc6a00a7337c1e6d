import re

import pytest

import cllab
from cllab.ipython.editor.cell_source import CellSource
from cllab.ipython.editor.vocabulary import c_words

CELL = """%%clkernel --live
typedef struct { float mass; } Body;
float twice(float v,
            int n) { return 2 * v; }  // radiator
kernel void disc(global Body *at, float radius) {
    """
ASSEMBLY = "%%clspirv\n%value = OpLoad %float %pointer ; %vat\n"


def source(text):
    """The cursor is at the bar, or else at the end."""
    return CellSource.at(text.replace("|", ""), (text + "|").index("|"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CELL + "rad", ["radius", "radians"]),
        (CELL + "5 %rad|iu + 1", ["radius", "radians"]),
        (CELL + "get_global_", ["get_global_id", "get_global_offset", "get_global_size"]),
        (CELL + "barrier(CLK_L", ["CLK_LOCAL_MEM_FENCE"]),
        (CELL + "at[0].ma", ["mass"]),
        (CELL + "// rad", []),
        (CELL + 'printf("rad|");', []),
        (CELL.replace("\n", "\r\n") + "twi", ["twice"]),
        ("%%clprofile\n" + CELL + "twi", ["twice"]),
        ("%%cudakernel\nblock", ["blockDim", "blockIdx"]),
        ("%%cudakernel\nget_glo", []),
        (ASSEMBLY + "OpStore %va", ["%value"]),
        (ASSEMBLY + "OpFMu", ["OpFMul"]),
        (ASSEMBLY + "OpDecorate %x BuiltIn GlobalInv", ["GlobalInvocationId"]),
    ],
)
def test_completions(text, expected):
    assert list(source(text).completions()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CELL + "clamp", "T clamp(T x, T low, T high)"),
        (CELL + "cl|amp(", "T clamp(T x, T low, T high)"),
        (CELL + "clamp(sin(1.f), (radius + ", "T clamp(T x, T low, T high)"),
        (CELL + "clamp(sin(rad|ius), 0, 1)", "F sin(F radians)"),
        (CELL + "convert_uchar4_sat(", "uchar4 convert_uchar4_sat(T x)"),
        (CELL + "twice(", "float twice(float v, int n)"),
        (CELL + "sin(1.f); if (radius", ""),
        ("%%cudakernel\natomicAdd(", "T atomicAdd(T *p, T value)"),
        (ASSEMBLY + "%x = OpLoad ", "%result = OpLoad IdResultType IdRef MemoryAccess?"),
        (ASSEMBLY + "OpStore %p %value", "%value = OpLoad %float %pointer"),
    ],
)
def test_help(text, expected):
    assert source(text).help().partition("\n")[0] == expected


def test_python_and_the_magics_line_are_left_to_ipython():
    assert source("rad") is source("%%clkernel --liv|\n") is source("%%time\nrad") is None


def test_every_declaration_is_one_that_the_driver_has(device):
    """Each is called with arguments of its declared types, which also have to give its result."""
    calls = []
    for name, word in c_words("opencl").items():
        is_optional = "Not every device" in word.description or "double" in name
        if not word.declaration or is_optional or re.match("printf|convert_|as_", name):
            continue
        declaration = re.sub(
            r"\bI\b", "int", re.sub(r"\b[FT](\d*)\b", r"float\1", word.declaration)
        )
        params = re.search(r"\((.*)\)", declaration)[1]
        names = ", ".join(re.findall(r"(\w+)(?:,|$)", params))
        head, result = declaration.replace(f"{name}(", f"my_{name}("), declaration.split()[0]
        calls.append(f"{head} {{ {'return' * (result != 'void')} {name}({names}); }}")
    assert len(calls) > 150
    program = cllab.compile("\n".join(["#include <cllab.h>", *calls, "kernel void k() {}"]))
    assert list(program.kernels) == ["k"]


def test_a_jupyter_kernel_answers_until_the_extension_is_unloaded(jupyter):
    def ask(kind, code):
        return getattr(jupyter.client, kind)(code, len(code), reply=True, timeout=120)["content"]

    assert ask("complete", CELL + "rad")["matches"] == ["radius", "radians"]
    assert ask("complete", CELL + "zi")["matches"] == []
    assert "All of them have to reach it" in " ".join(
        ask("inspect", CELL + "barrier(")["data"]["text/plain"].split()
    )
    assert ask("inspect", "zip")["found"]
    jupyter.run("%unload_ext cllab")
    assert not ask("inspect", CELL + "barrier(")["found"]
    jupyter.run("%load_ext cllab")


def test_every_cuda_declaration_builds(device):
    calls = []
    for name, word in c_words("cuda").items():
        if "(" in word.declaration and name != "printf":
            declared = re.sub(r" = \w+", "", word.declaration).partition("(")[2][:-1]
            names = re.findall(r"(\w+)(?:,|$)", declared)
            values = [{"p": "p", "mask": "0xffffffff", "width": "32"}.get(n, "1") for n in names]
            calls.append(f"{name}({', '.join(values)});")
    assert len(calls) > 50
    body = "\n".join(calls)
    program = cllab.compile(f"__global__ void k(int *p) {{\n{body}\n}}", language="cuda")
    assert list(program.kernels) == ["k"]
