"""Lowered CUDA C against CuPy's RawKernel on the same text, in device time, on an NVIDIA GPU."""

import statistics

import numpy as np
from harness import heading, options, row

import cllab

SOURCE = """\
#define TILE 32
extern "C" __global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

extern "C" __global__ void tree(const float *a, const float *b, float *c, int n) {
    __shared__ float partial[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    partial[threadIdx.x] = i < n ? a[i] : 0;
    for (unsigned s = blockDim.x / 2; s > 0; s >>= 1) {
        __syncthreads();
        if (threadIdx.x < s) partial[threadIdx.x] += partial[threadIdx.x + s];
    }
    if (threadIdx.x == 0) c[blockIdx.x] = partial[0];
}

extern "C" __global__ void shuffled(const float4 *a, const float *b, float *c, int n) {
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n / 4; i += blockDim.x * gridDim.x) {
        float4 v = a[i];
        sum += v.x + v.y + v.z + v.w;
    }
    for (int by = warpSize / 2; by > 0; by /= 2) sum += __shfl_down_sync(0xffffffff, sum, by);
    if (threadIdx.x % warpSize == 0) c[(blockIdx.x * blockDim.x + threadIdx.x) / warpSize] = sum;
}

extern "C" __global__ void product(const float *a, const float *b, float *c, int n) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
    float sum = 0;
    for (int phase = 0; phase < n / TILE; phase++) {
        left[ty][tx] = a[row * n + phase * TILE + tx];
        right[ty][tx] = b[(phase * TILE + ty) * n + col];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += left[ty][k] * right[k][tx];
        __syncthreads();
    }
    c[row * n + col] = sum;
}
"""
COUNT, SIDE = 1 << 26, 4096
LAUNCHES = {
    "add": ("add, 64 M floats", (COUNT // 256,), (256,), COUNT),
    "tree": ("reduction in shared memory, 64 M floats", (COUNT // 256,), (256,), COUNT),
    "shuffled": ("reduction by shuffles and float4, 64 M floats", (4096,), (256,), COUNT),
    "product": ("tiled product, 4096²", (SIDE // 32,) * 2, (32, 32), SIDE),
}
ROUNDS, BURST = 5, 10


def raw_seconds(cupy, launch) -> float:
    """Of one launch among several that are queued together, so that none waits for the host."""
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    launch()
    start.record()
    for _ in range(BURST):
        launch()
    end.record()
    end.synchronize()
    return cupy.cuda.get_elapsed_time(start, end) / 1e3 / BURST


def main() -> None:
    import cupy

    device = cllab.use(options(__doc__).parse_args().device or "gpu", check="never")
    program = cllab.compile(SOURCE, language="cuda")
    data = np.random.default_rng(0).random((2, COUNT), np.float32)
    ours, theirs = [*map(cllab.array, data)], [*map(cupy.asarray, data)]
    heading(device)
    for name, (work, grid, block, n) in LAUNCHES.items():
        launch, raw = (
            program.kernels[name].over(groups=grid, local=block),
            cupy.RawKernel(SOURCE, name),
        )
        args = (*ours, cllab.zeros(COUNT), n)
        raw_args = (*theirs, cupy.zeros(COUNT, np.float32), np.int32(n))
        times = [
            (
                statistics.median(launch(*args).seconds for _ in range(BURST)),
                raw_seconds(cupy, lambda: raw(grid, block, raw_args)),  # noqa: B023
            )
            for _ in range(ROUNDS)
        ]
        np.testing.assert_allclose(args[2][: SIDE**2].numpy(), raw_args[2][: SIDE**2].get(), 1e-4)
        mine, peers = map(statistics.median, zip(*times, strict=True))
        row(work, mine, "RawKernel", peers, 1.1)


if __name__ == "__main__":
    main()
