import numpy as np

import cllab
from cllab import BuildError, spirv
from tests.refusals import refusal

SIZES = [("char", 1), ("short", 2), ("int", 4), ("long", 8)]


def test_an_error_is_on_the_users_line():
    assert refusal(BuildError, spirv.from_source, "kernel void k() {\n  nope = 1;\n}") == (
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
    assert refusal(BuildError, spirv.from_source, "", options="-o out.spv") == (
        "-o is not an option for compiling to SPIR-V. Those are -D, -I, -O0 to -O3, -w, -W..., "
        "-m32 and OpenCL's -cl-... options."
    )


def test_conversions_between_integers_keep_their_signs(device):
    types = {f"{u}{name}": np.dtype(f"{u or 'i'}{size}") for name, size in SIZES for u in ("", "u")}
    pairs = [(source, target) for source in types for target in types]
    rows = "".join(
        f"out[{row}] = (long4)(convert_{target}(({source})x[0]),"
        f" convert_{target}_sat(({source})x[0]),"
        f" convert_long2(convert_{target}2_sat(({source}2)(x[0], x[1]))));\n"
        for row, (source, target) in enumerate(pairs)
    )
    x, out = np.array([-70_000_000_003, 200]), np.zeros((len(pairs), 4), np.int64)
    module = spirv.from_source(f"kernel void k(global long *x, global long4 *out) {{ {rows} }}")
    cllab.compile(module).k.over(1)(x, out)
    for (source, target), row in zip(pairs, out, strict=True):
        given, limits = x.astype(types[source]), np.iinfo(types[target])
        clamped = [min(max(int(value), limits.min), limits.max) for value in given]
        wrapped = int(given.astype(types[target])[0])
        assert row.view(np.uint64).tolist() == [v % 2**64 for v in (wrapped, clamped[0], *clamped)]
