"""Kernels that many tests share, built once a worker."""

import numpy as np

import cllab

SOURCE = r"""
kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }
kernel void add(global const int *a, global const int *b, global int *c) {
    size_t i = get_global_id(0);
    c[i] = a[i] + b[i];
}
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
kernel void assign(global float *from, global float *to) {
    size_t i = get_global_id(0);
    to[i] = from[i];
}
kernel void both(global float *x, global float *y) {
    size_t i = get_global_id(0);
    x[i] += 1;
    y[i] *= 2;
}
kernel void maybe(global float *x, int write, global float *y) {
    size_t i = get_global_id(0);
    y[i] = x[i];
    if (write) x[i] = -1;
}
kernel void poke(global float *x, long at) { x[at] = 1; }
kernel void scalars(int i, uint u, float f, global float *out) {
    out[0] = i; out[1] = u; out[2] = f;
}
kernel void histogram(global const int *data, global int *bins) {
    atomic_inc(&bins[data[get_global_id(0)]]);
}
kernel void ids(global int *out) {
    size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1),
           z = get_global_id(2) - get_global_offset(2);
    out[(z * get_global_size(1) + y) * get_global_size(0) + x] =
        get_global_id(0) + 100 * get_global_id(1) + 10000 * get_global_id(2);
}
kernel void plane(global int *out, int width) {
    int x = get_global_id(0), y = get_global_id(1);
    out[y * width + x] = x + 100 * y;
}
kernel void reverse(global float *x, local float *tile) {
    size_t i = get_local_id(0);
    tile[i] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = tile[get_local_size(0) - 1 - i];
}
kernel void lookup(constant float *table, global float *out) { out[0] = table[1]; }
kernel void spin(volatile global int *flag) { while (flag[0] == 0) flag[1]++; }
kernel void greet(int n) { if (get_global_id(0) == 0) printf("hello %d <b>\n", n); }
"""

FAR = 1 << 36  # an index that no device has memory behind


def build():
    return cllab.compile(SOURCE)


def floats(count=8):
    return np.arange(count, dtype=np.float32)


def crash(kernels):
    """Ends the worker, and returns the error."""
    try:
        kernels.poke.over(1)(floats(), FAR)
    except cllab.KernelFault as fault:
        return fault
    raise AssertionError("the wild write went unnoticed")
