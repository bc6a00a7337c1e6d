"""The kernels that the lessons end on, each tuned and verified, against the device's best.

The reduction and the transpose are held against the time that their bytes take at the bandwidth
which `cllab.roofline` measures. The product is held against cuBLAS through CuPy on an NVIDIA GPU,
and against numpy elsewhere. The targets are for an NVIDIA GPU.
"""

import math
import os
import statistics
from functools import partial
from pathlib import Path

import numpy as np
from harness import heading, medians, options, row

import cllab
from cllab.model.outcome import format_config
from cllab.model.units import format_seconds

KERNELS = Path(__file__).parents[1] / "notebooks" / "kernels"
OF_BANDWIDTH = 0.85
OF_CUBLAS = {4096: 0.97, 4000: 0.90}  # by the matrices' side
PRODUCTS = {
    **dict.fromkeys(["TILE_M", "TILE_N"], (64, 128, 256)),
    **dict.fromkeys(["ITEM_M", "ITEM_N", "DEPTH"], (8, 16)),
    "ORDER": range(4),
}
TOLERANCE = 1e-5  # of the error's norm; a product in TF32 is off by 3e-4
ROUNDS = 30

random = np.random.default_rng(0)


def verify(name, result, exact):
    error = np.linalg.norm(result - exact) / np.linalg.norm(exact)
    if not error <= TOLERANCE:
        raise SystemExit(f"{name} is off by {error:.2g} of the float64 result.")


def time_reduction(count):
    x = random.random(count, np.float32)
    exact = x.sum(dtype=np.float64)
    groups = [1024, 4096, 16384]
    sums, total = np.zeros(max(groups), np.float32), np.zeros(1, np.float32)
    reduce = cllab.load(KERNELS / "reduce.cl").reduce
    sweep = cllab.tune(
        reduce,
        (x, sums, count),
        defines={"GROUP": [128, 256, 512], "GROUPS": groups},
        over=lambda GROUP, GROUPS: GROUP * GROUPS,
        local=lambda GROUP: GROUP,
        expect={"sums": lambda sums: np.isclose(sums.sum(), exact)},
        progress=False,
    )
    passes = [
        (sweep.best, (x, sums, count)),
        (reduce.over(groups=1, local=256), (sums, total, sweep.best_config["GROUPS"])),
    ]
    for launch, args in passes:
        launch(*args)
    verify("The sum", total, exact)
    return sum(launch.bench(*args).median for launch, args in passes), sweep.best_config


def time_transpose(n):
    a = random.random((n, n), np.float32)
    b, exact = np.zeros_like(a), a.T.copy()
    args = (a, cllab.out(b), n, n)
    sweep = cllab.tune(
        KERNELS / "transpose.cl",
        args,
        defines={"TILE": [32, 64], "ROWS": [2, 4, 8]},
        over=lambda TILE, ROWS: (n, n // TILE * ROWS),
        local=lambda TILE, ROWS: (TILE, ROWS),
        expect={"b": exact},
        rtol=0,
        progress=False,
    )
    sweep.best(*args)
    np.testing.assert_array_equal(b, exact)
    return sweep.best.bench(*args).median, sweep.best_config


def fits_a_gpu(TILE_M, TILE_N, ITEM_M, ITEM_N, DEPTH):
    group = TILE_M * TILE_N // (ITEM_M * ITEM_N)
    shares_evenly = min(TILE_M, TILE_N) * DEPTH % (4 * group) == 0
    has_room = ITEM_M * ITEM_N <= 128 and 8 * DEPTH * (TILE_M + TILE_N + 4) < 48 << 10
    return 64 <= group <= 256 and shares_evenly and has_room


def time_product(a, b, exact, seconds):
    n, c = len(a), np.zeros_like(a)
    args = (a, b, cllab.out(c))
    sweep = cllab.tune(
        cllab.load(KERNELS / "matmul.cl", defines={"M": n, "N": n, "K": n}),
        args,
        defines=PRODUCTS,
        where=fits_a_gpu,
        over=lambda ITEM_M, ITEM_N: (math.ceil(n / ITEM_N), math.ceil(n / ITEM_M)),
        local=lambda TILE_M, TILE_N, ITEM_M, ITEM_N: (TILE_N // ITEM_N, TILE_M // ITEM_M),
        round_up=True,
        expect={"c": exact.astype(np.float32)},
        seconds=seconds,
        progress=False,
    )
    sweep.best(*args)
    verify("The product", c, exact)
    return sweep.best.bench(*args).median, sweep.best_config


def time_cublas(a, b, exact):
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    import cupy

    a, b = cupy.asarray(a), cupy.asarray(b)
    c = a @ b
    verify("cuBLAS", c.get(), exact)
    marks = [cupy.cuda.Event() for _ in range(ROUNDS + 1)]
    for mark in marks:
        cupy.matmul(a, b, out=c)
        mark.record()
    marks[-1].synchronize()
    return statistics.median(map(cupy.cuda.get_elapsed_time, marks, marks[1:])) / 1e3


def report(work, measured, peer, theirs, share, amount, unit):
    """Shows times, as every benchmark does, and beside each the rate of `amount` a second."""
    seconds, config = measured

    def with_rate(time):
        return f"{format_seconds(time)}, {amount / time:.4g} {unit}"

    work = f"{work} ({format_config(config)}), at {theirs / seconds:.0%} of the peer's speed"
    most = None if share is None else math.floor(1000 / share) / 1000
    row(work, seconds, peer, theirs, most, with_rate)


def main():
    parser = options(__doc__)
    parser.add_argument("--seconds", type=float, default=15, help="for each search of a product")
    flags = parser.parse_args()
    device = cllab.use(flags.device)
    is_gpu, is_nvidia = device.kind == "gpu", "NVIDIA" in device.platform
    count, side = (1 << 27, 8192) if is_gpu else (1 << 24, 2048)
    bandwidth = cllab.roofline().peaks.bandwidth
    heading(device)

    for work, timer, size, nbytes in (
        (f"the sum of {count:,} floats, both passes", time_reduction, count, 4 * count),
        (f"a transpose, n = {side}", time_transpose, side, 8 * side**2),
    ):
        share = OF_BANDWIDTH if is_nvidia else None
        report(work, timer(size), "copy bandwidth", nbytes / bandwidth, share, nbytes / 1e9, "GB/s")

    for n in OF_CUBLAS if is_gpu else (512, 496):
        a, b = random.standard_normal((2, n, n), np.float32)
        exact = a.astype(np.float64) @ b
        ours = time_product(a, b, exact, flags.seconds)
        if is_nvidia:
            peer = "cuBLAS without TF32", time_cublas(a, b, exact), OF_CUBLAS[n]
        else:
            peer = "numpy", medians(partial(np.matmul, a, b))[0], None
        report(f"a matrix product, n = {n}", ours, *peer, 2 * n**3 / 1e12, "TFLOP/s")


if __name__ == "__main__":
    main()
