"""A small sweep that the tests vary."""

import numpy as np

import cllab

# Every MODE but 0 goes wrong in a way of its own.
SOURCE = """
kernel void twice(global const float *x, global float *y, int steps) {
    size_t i = get_global_id(0);
    float value = x[i], waste = value;
    for (int step = 0; step < steps; step++) waste = waste * 0.5f + 1;
#if MODE == 1
    value += i == 5;
#elif MODE == 2
    mistake;
#elif MODE == 3
    y[1L << 36] = 0;
#elif MODE == 4
    while (((volatile global float *)y)[0] != -1) ((volatile global float *)y)[1]++;
#elif MODE == 5
    y[i + 1] = 0;
#elif MODE == 6
    return;
#endif
    y[i] = waste < 0 ? waste : 2 * value;
}
"""
X = np.arange(1, 9, dtype=np.float32)


def tune(source=SOURCE, args=None, **settings):
    settings = {"over": 8, "defines": {"MODE": 0}, "expect": {"y": 2 * X}, **settings}
    return cllab.tune(source, args or (X, np.zeros_like(X), 1), **settings)


def column(sweep, key, value="status"):
    return {row[key]: row[value] for row in sweep.results}
