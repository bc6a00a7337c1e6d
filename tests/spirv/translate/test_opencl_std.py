"""The OpenCL.std instructions that touch memory: printf, and vector and half loads and stores."""

from functools import cache

import numpy as np
import pytest

import cllab
from cllab import spirv
from tests.spirv.translate.assembling import one_kernel
from tests.spirv.translate.cases import ROUNDINGS, rounded
from tests.spirv.translate.running import routes

PRINTING = r"""
kernel void say(global int *x, float y) {
    printf("%d %u %ld %.2f %s|\"q\" \\ 100%% é\n", x[0], x[0], -5L, y, "text");
    printf("%v2hld\n", (int2)(1, -2));
}
"""
# Each row of `halves` is written by one form of store, and read back by the matching load.
MOVING = """
kernel void move(global const float *x, global ushort *bits, global float *back) {
    global half *halves = (global half *)bits;
    prefetch(x, 4);
    vstore_half(x[0], 0, halves);
    vstore_half_rtz(x[1], 1, halves);
    vstore_half2(vload2(1, x), 1, halves);
    vstore_half4_rtp(vload4(1, x), 1, halves);
    vstorea_half4(vload4(2, x), 2, halves);
    vstorea_half4_rtn(vload4(3, x), 3, halves);
    back[0] = vload_half(1, halves);
    vstore3(vload_half3(1, halves), 1, back);
    vstore4(vloada_half4(3, halves), 2, back);
}
"""


@cache
def compiled(source, level):
    return spirv.from_source(source, options=level)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_printf_keeps_its_format_and_strings(device, level):
    program = cllab.compile(compiled(PRINTING, level), route="translated")
    run = program.say.over(1)(np.array([-1], np.int32), 2.5)
    assert run.output == '-1 4294967295 -5 2.50 text|"q" \\ 100% é\n1,-2\n'


def test_a_format_cannot_form_a_trigraph_or_end_its_literal(device):
    text = b'??/"\x01' + b"7\n\0"
    codes = "\n".join(f"%b{at} = OpConstant %u8 {code}" for at, code in enumerate(text))
    printing = one_kernel(
        """%start = OpInBoundsAccessChain %letter %format %c0
        %printed = OpExtInst %u32 %std printf %start""",
        declarations=f"""{codes}
        %Text = OpTypeArray %u8 %c{len(text)}
        %letters = OpTypePointer UniformConstant %Text
        %letter = OpTypePointer UniformConstant %u8
        %text = OpConstantComposite %Text {" ".join(f"%b{at}" for at in range(len(text)))}
        %format = OpVariable %letters UniformConstant %text""",
    )
    run = cllab.compile(printing, route="translated").k.over(1)(np.zeros(1, np.uint32))
    assert run.output == text[:-1].decode()


def test_half_loads_and_stores_round_as_asked(device):
    x = np.random.default_rng(1).uniform(-9, 9, 16).astype(np.float32)
    modes = ["RTE", "RTZ", "RTE", "RTE", *["RTP"] * 4, *["RTE"] * 4, *["RTN"] * 4]
    assert set(modes) == set(ROUNDINGS)
    halves = [rounded(float(v), np.dtype(np.float16), m) for v, m in zip(x, modes, strict=True)]
    for route in routes(device):
        bits, back = np.zeros(16, np.uint16), np.zeros(12, np.float32)
        cllab.compile(compiled(MOVING, "-O2"), route=route).move.over(1)(x, bits, back)
        assert bits.view(np.float16).tolist() == halves
        assert back.tolist() == [halves[1], 0, 0, *halves[3:6], 0, 0, *halves[12:]]
