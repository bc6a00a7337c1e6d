import pytest

import cllab
from cllab.tools.bench import sampling

SOURCE = r"""
kernel void churn(global float *x, int steps) {
    float value = x[get_global_id(0)];
    for (int i = 0; i < steps; i++) value = value * 0.5f + 1;
    x[get_global_id(0)] = value;
}
kernel void fill(global float *x) { x[get_global_id(0)] = 1; }
// Crashes if it ever meets its own output.
kernel void once(global long *x) { x[x[0] << 36] = 1; }
kernel void both(global long *x, global const long *y) { x[y[0] << 36] = 1; }
kernel void greet(int n) { printf("hello %d\n", n); }
kernel void paint(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, at) + 1);
}
"""


@pytest.fixture
def program(device, monkeypatch):
    monkeypatch.setattr(sampling, "_USUAL_SECONDS", 0.1)
    return cllab.compile(SOURCE)
