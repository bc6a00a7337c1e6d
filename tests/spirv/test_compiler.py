import numpy as np

from cllab import BuildError, spirv
from tests.spirv.refusals import refusal


def test_an_error_is_on_the_users_line():
    assert refusal(spirv.from_source, "kernel void k() {\n  nope = 1;\n}", kind=BuildError) == (
        "The source could not be compiled to SPIR-V.\n"
        "line 2: error: use of undeclared identifier 'nope'\n"
        "    2 |   nope = 1;\n"
        "      |   ^"
    )


def test_defines_includes_and_32_bit_addresses(tmp_path):
    (tmp_path / "box.h").write_text("typedef struct { size_t n; T x; } Box;")
    source = '#include "box.h"\nkernel void k(global Box *b) {}'
    module = spirv.from_source(source, defines={"T": "float"}, include=[tmp_path], options="-m32")
    assert module._index.addressing == "Physical32"
    assert module.kernels["k"][0].dtype == np.dtype([("n", "i4"), ("x", "f4")])


def test_only_compiler_options_reach_clang():
    assert refusal(spirv.from_source, "", options="-o out.spv", kind=BuildError) == (
        "-o is not an option for compiling to SPIR-V. Those are -D, -I, -O0 to -O3, -w, -W..., "
        "-m32 and OpenCL's -cl-... options."
    )
