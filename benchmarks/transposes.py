"""Naive, tiled and padded transposes: what the trace predicts, and what the device takes."""

import statistics

import numpy as np

import cllab

SOURCE = """\
kernel void naive(global const float *a, global float *b, int n) {
    int x = get_global_id(0), y = get_group_id(1) * 32 + get_local_id(1);
    for (int j = 0; j < 32; j += 8)
        b[x * n + y + j] = a[(y + j) * n + x];
}

kernel void tiled(global const float *a, global float *b, int n) {
    local float tile[32][32 + PAD];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * 32, top = get_group_id(1) * 32;
    for (int j = y; j < y + 32; j += 8)
        tile[j][x] = a[(top + j) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = y; j < y + 32; j += 8)
        b[(left + j) * n + top + x] = tile[x][j];
}
"""
REPEATS = 30


def transposes():
    plain, padded = (cllab.compile(SOURCE, defines={"PAD": pad}) for pad in (0, 1))
    return {"naive": plain.naive, "tiled": plain.tiled, "padded": padded.tiled}


def over(kernel, side):
    """Each group of 32 × 8 work-items moves a tile of 32 × 32."""
    return kernel.over(side, side // 4, local=(32, 8))


def main():
    from harness import options  # not on the path when the tests import the kernels

    device = cllab.use(options(__doc__).parse_args().device)
    side = 8192 if device.kind == "gpu" else 2048
    matrix = np.random.default_rng(0).random((side, side), np.float32)
    small = matrix[:64, :64].copy()
    a = cllab.array(matrix)
    print(f"{side} × {side} floats on {device.name}, median of {REPEATS}")
    times = []
    for name, kernel in transposes().items():
        b, launch = cllab.zeros((side, side)), over(kernel, side)
        launch(a, b, side)
        np.testing.assert_array_equal(b.numpy(), matrix.T)
        times.append(statistics.median(launch(a, b, side).seconds for _ in range(REPEATS)))
        costs = over(kernel, 64).trace(small, np.zeros_like(small), 64).costs
        found = [f"{c.operation} {c.array}: {c.verdict}" for c in costs if c.excess > 1]
        print(
            f"{name:7}{times[-1] * 1e3:8.3f} ms {2 * matrix.nbytes / times[-1] / 1e9:7.0f} GB/s"
            f"{times[0] / times[-1]:6.2f}× naive   {'; '.join(found) or 'nothing to mend'}"
        )
    print(
        "The times", "fall" if times[0] > times[1] > times[2] else "do NOT fall", "in that order."
    )


if __name__ == "__main__":
    main()
