"""Each exercise of the course that uses no images can be answered in CUDA C.

Grading takes a second for each, so only a few are graded unless CLLAB_ALL_EXERCISES is set.
"""

import os
import re

import pytest

import cllab
from cllab.analysis.cuda.compiler import translate
from tests.course import SOLUTIONS

RESPELLINGS = {
    r"\bkernel void": "__global__ void",
    r"(?m)^int (?=\w+\()": "__device__ int ",
    r"\bglobal ": "",
    r"\blocal (?=int|float)": "__shared__ ",
    r"get_global_id\(@\)": "(blockIdx.@ * blockDim.@ + threadIdx.@)",
    r"get_global_size\(@\)": "(gridDim.@ * blockDim.@)",
    r"get_local_id\(@\)": "threadIdx.@",
    r"get_local_size\(@\)": "blockDim.@",
    r"get_group_id\(@\)": "blockIdx.@",
    r"barrier\(\w+\)": "__syncthreads()",
    r"atomic_inc\((.*)\);": r"atomicAdd(\1, 1);",
    r"atomic_add": "atomicAdd",
    r": 0, sum = 0;": ": float2(), sum = {};",
}
# CUDA has none of these.
HELPERS = """
__device__ int clamp(int v, int low, int high) { return max(low, min(v, high)); }
__device__ float dot(float2 a, float2 b) { return a.x * b.x + a.y * b.y; }
__device__ float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
__device__ float2 operator*(float2 a, float s) { return {a.x * s, a.y * s}; }
__device__ float2 operator/(float2 a, float s) { return {a.x / s, a.y / s}; }
__device__ void operator+=(float2 &a, float2 b) { a.x += b.x; a.y += b.y; }
"""
NAMES = [name for name, text in SOLUTIONS.items() if "kernel void" in text and "image" not in text]
GRADED = ["backwards", "digit_counts", "nearest_post", "row_sums", "tiled_gravity"]


def in_cuda(text):
    for pattern, replacement in RESPELLINGS.items():
        for axis, letter in enumerate("xyz"):
            text = re.sub(pattern.replace("@", str(axis)), replacement.replace("@", letter), text)
    return text


def test_every_solution_is_lowered():
    translation = translate(HELPERS + "".join(in_cuda(SOLUTIONS[name]) for name in NAMES))
    assert len(translation.kernels) == len(NAMES) > 30


@pytest.mark.parametrize("name", NAMES if os.environ.get("CLLAB_ALL_EXERCISES") else GRADED)
def test_the_solution_passes_in_cuda(device, name):
    cllab.grade(name, cllab.compile(HELPERS + in_cuda(SOLUTIONS[name]), language="cuda")).require()


def test_a_report_advises_in_cudas_words(device):
    source = "__global__ void k(const int *x, int *y) { y[threadIdx.x] = x[threadIdx.x] + 10; }"
    report = repr(cllab.grade("add_ten", cllab.compile(source, language="cuda")))
    assert "8 threads" in report
    assert "whole range is blockIdx.x * blockDim.x + threadIdx.x" in report
    mistyped = cllab.compile(source.replace("const int", "const float"), language="cuda")
    assert 'declare it "const int *x"' in repr(cllab.grade("add_ten", mistyped))
