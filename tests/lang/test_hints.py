import pytest

import cllab
from cllab.lang.hints import hint_for
from cllab.model.diagnostic import Diagnostic
from tests.lang.samples import INFO

MISTAKES = {
    "__global__ void a() {}": "__global__ is CUDA. In OpenCL write kernel, and global before",
    "kernel void b() { int i = threadIdx.y; }": "is CUDA. In OpenCL write get_local_id(1).",
    "kernel void d(float *x) {}": "write global before its type",
    "kernel void e(int n) { float x[n]; }": "The size must be a constant",
    "kernel void f() { int x = WIDTH; }": "-D WIDTH=...",
    "kernel void g() { uint8_t x; }": "Write uchar",
    "kernel int h() { return 1; }": "A kernel returns nothing.",
    "kernel void j(float a, global float *x) { x[0] = a * x; }": "no arithmetic on whole arrays",
    "kernel void k(global int *x) { x[i] = 0; }": "write int i = get_global_id(0);",
    "kernel void l(global int *x) { x[0] = len(x); }": "An array does not know its length.",
    "kernel void m(global int *x) { x[0] = x[0] ** 2; }": "C has no ** for powers.",
    "kernel void n(global int *x) { atomic_add(x[0], 1); }": "It takes the address",
    "kernel void o(int2 at) { float2 place = at; }": "Use convert_float4(v) or its like.",
}


def test_real_mistakes_get_their_hints(device):
    with pytest.raises(cllab.BuildError) as caught:
        cllab.compile("\n".join(MISTAKES))
    for line, hint in enumerate(MISTAKES.values(), 1):
        assert hint in " ".join(d.hint for d in caught.value.diagnostics if d.line == line)


def test_a_host_header_gets_its_hint(device):
    with pytest.raises(cllab.BuildError, match="Delete this line: kernels cannot use stdio"):
        cllab.compile("#include <stdio.h>\nkernel void k() {}")


@pytest.mark.parametrize(
    ("message", "hint"),
    [
        (
            "no matching function for call to 'atom_add'",  # NVIDIA's name for atomic_add
            "It takes the address of a global or local integer, as in atomic_inc(&count[0]).",
        ),
        (
            "use of undeclared identifier '__syncthreads'",
            "__syncthreads is CUDA. In OpenCL write barrier(CLK_LOCAL_MEM_FENCE).",
        ),
        (
            "use of type 'double' requires cl_khr_fp64 support",
            "Toy has no double precision. Use float, and constants such as 0.5f.",
        ),
        (
            "use of undeclared identifier 'sqrtf'",
            "Write sqrt: in OpenCL C one name serves every floating-point type.",
        ),
        (
            "'a.h' file not found",
            "Name the folder that holds a.h with -I or include=, "
            "or make it in a cell with %%clkernel --header a.h.",
        ),
        (
            "left operand of comma operator has no effect",
            "C has no tuples. Write a[y * width + x] for a[y, x], and (int2)(x, y) for (x, y).",
        ),
        ("expected ';' after expression", ""),
    ],
)
def test_whole_hints(message, hint):
    assert hint_for(Diagnostic("error", message), INFO) == hint
