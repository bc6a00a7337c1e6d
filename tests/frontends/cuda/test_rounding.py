"""The `_rn` intrinsics give the nearest number, and no compiler may fuse two of them."""

import numpy as np
import pytest

import cllab

pytestmark = pytest.mark.usefixtures("device")

SOURCE = """__global__ void k(const T *x, T *y) {
    int i = threadIdx.x;
    T a = x[i], b = x[64 + i], c = x[128 + i], d = x[192 + i];
    y[i] = SUB(MUL(a, b), MUL(c, d));
    y[64 + i] = MUL(a, c) + d;
    y[128 + i] = ADD(b * d, a);
    for (int turn = 0; turn < 3; turn++) a = ADD(MUL(a, a), c);
    y[192 + i] = a;
}"""


@pytest.mark.parametrize(("real", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_a_launch_and_the_debugger_round_as_numpy_does(real, dtype):
    defines = {name: f"__{real[0]}{name.lower()}_rn" for name in ("ADD", "SUB", "MUL")}
    program = cllab.compile(SOURCE, language="cuda", defines={"T": real, **defines})
    launch = program.k.over(groups=1, local=64)
    a, b, c, d = x = np.random.default_rng(0).normal(size=(4, 64)).astype(dtype)
    last = a
    for _ in range(3):
        last = last * last + c
    expected = np.stack([a * b - c * d, a * c + d, b * d + a, last])
    y = np.zeros_like(x)
    np.testing.assert_array_equal(launch.debug(x, y).results["y"], expected)
    assert launch.check(x, y).ok
    launch(x, y)
    np.testing.assert_array_equal(y, expected)


def test_the_reciprocal_square_root_is_the_nearest_float():
    source = """__global__ void k(float *x) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        x[i] = __frsqrt_rn(x[i]);
    }"""
    x = np.arange(127 << 23, 129 << 23, dtype=np.uint32).view(np.float32)  # all from 1 to 4
    edges = np.float32([0, -0.0, -1, np.inf, np.nan, 3e38, 2e-38, 7])
    x = np.concatenate([x, np.resize(edges, 64)])
    with np.errstate(all="ignore"):
        expected = (1 / np.sqrt(x.astype(np.float64))).astype(np.float32)
    cllab.compile(source, language="cuda").k.over(x.size, local=64)(x)
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize(
    "call", ["__frsqrt_rn(x[0])", "__logf(x[0])", "__fdividef(1, x[0])", "__fmul_rn(x[1], x[1])"]
)
def test_a_finding_names_the_intrinsic_as_written(call):
    program = cllab.compile(f"__global__ void k(float *x) {{ x[0] = {call}; }}", language="cuda")
    report = program.k.over(groups=1, local=1).check(np.float32([0, 1e30]))
    assert f"arithmetic: {call.split('(')[0]}(" in str(report)
