"""A kernel's time on the device after a trip through SPIR-V and back, over its source's time."""

import statistics

import numpy as np
from harness import options

import cllab
from cllab import spirv

ROUNDS = 31
TARGET = 1.15
SOURCE = """
kernel void add(global const float *restrict a, global const float *restrict b,
                global float *restrict c) {
    size_t i = get_global_id(0);
    c[i] = a[i] + b[i];
}

kernel void reduce(global const float *restrict x, global float *restrict sums, int n) {
    local float partial[256];
    int me = get_local_id(0);
    float sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += x[i];
    partial[me] = sum;
    for (int reach = 128; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < reach) partial[me] += partial[me + reach];
    }
    if (me == 0) sums[get_group_id(0)] = partial[0];
}

kernel void product(global const float *restrict a, global const float *restrict b,
                    global float *restrict c, int n) {
    local float left[16][16], right[16][16];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int tile = 0; tile < n; tile += 16) {
        left[y][x] = a[row * n + tile + x];
        right[y][x] = b[(tile + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
"""


def workloads(count, side):
    """For each kernel: its range, its group, its arguments, its output and numpy's answer."""
    random = np.random.default_rng(0)
    x, y = random.integers(0, 4, (2, count), np.uint8).astype(np.float32)
    a, b = random.integers(0, 4, (2, side, side), np.uint8).astype(np.float32)
    on_device, groups = cllab.array(x), count // 2**14
    added, sums, c = (cllab.zeros(shape, np.float32) for shape in (count, groups, (side, side)))
    group_sums = x.reshape(-1, groups, 256).sum(axis=(0, 2))
    return {
        "add": ((count,), 256, (on_device, cllab.array(y), added), added, x + y),
        "reduce": ((256 * groups,), 256, (on_device, sums, count), sums, group_sums),
        "product": ((side, side), (16, 16), (cllab.array(a), cllab.array(b), c, side), c, a @ b),
    }


def main():
    device = cllab.use(options(__doc__).parse_args().device)
    programs = {"source": cllab.compile(SOURCE)}
    for level in ("-O2", "-O0"):
        programs[level] = cllab.compile(
            spirv.from_source(SOURCE, options=level), route="translated"
        )
    print(f"{device.name}: medians of {ROUNDS} alternating runs; the target is {TARGET} or less")
    sizes = (2**26, 2048) if device.kind == "gpu" else (2**22, 256)
    for name, (items, group, arguments, output, answer) in workloads(*sizes).items():
        launches = {key: p.kernels[name].over(*items, local=group) for key, p in programs.items()}
        for launch in launches.values():
            output[:] = 0
            launch(*arguments)
            np.testing.assert_array_equal(output.numpy(), answer)
        rounds = [
            [launch(*arguments).seconds for launch in launches.values()] for _ in range(ROUNDS)
        ]
        source, optimised, plain = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"{name:8} source {source * 1e3:7.3f} ms   translated from -O2 "
            f"{optimised / source:.2f}×   from -O0 {plain / source:.2f}×"
        )


if __name__ == "__main__":
    main()
