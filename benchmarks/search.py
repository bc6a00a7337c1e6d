"""`cllab.tune`'s search of the 138,528 matrix products in `matmul_space.py`.

"peers" sets it against three of Kernel Tuner's strategies, each with its default settings. All get
the same source, space, reference, tolerance and wall time, for five seeds. Each run is a fresh
process with empty driver caches, and its time includes opening the device and building the space.
The winners are then timed side by side. It needs the `benchmarks` extra.

"tenth" measures a part of that space whole, and then searches it with a tenth as many measurements.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from argparse import SUPPRESS
from pathlib import Path

import matmul_space as space
import numpy as np
from harness import heading, options, row

import cllab
from cllab.model.units import format_seconds

# Of ten that were replayed on the H100's times for "tenth", these did best with few measurements.
STRATEGIES = ["diff_evo", "bayes_opt", "pso"]
NEAR = 1.05


def settings(config):
    return {name: int(config[name]) for name in space.WHOLE}


def with_cllab(args, answer, flags):
    start = time.perf_counter()
    cllab.use(flags.device)
    left = flags.seconds - (time.perf_counter() - start)
    sweep = space.tune(args, answer, seconds=left, seed=flags.seed)
    return time.perf_counter() - start, settings(sweep.best_config), len(sweep.results)


def with_kernel_tuner(args, answer, flags):
    import kernel_tuner
    import pyopencl as cl

    random.seed(flags.seed)
    np.random.seed(flags.seed)
    start, n = time.perf_counter(), len(answer)
    results, _ = kernel_tuner.tune_kernel(
        "matmul",
        space.source(n),
        (n, n),
        args,
        space.WHOLE,
        restrictions=space.RULES,
        block_size_names=["GROUP_X", "GROUP_Y"],
        grid_div_x=["GROUP_X", "ITEM_N"],
        grid_div_y=["GROUP_Y", "ITEM_M"],
        answer=[None, None, answer],
        atol=space.ATOL,
        lang="OpenCL",
        platform=[each.name.strip() for each in cl.get_platforms()].index(flags.device),
        strategy=flags.tuner,
        strategy_options={"time_limit": flags.seconds},
        quiet=True,
    )
    seconds = time.perf_counter() - start
    timed = [each for each in results if each and isinstance(each.get("time"), float)]
    count = len({tuple(settings(each).values()) for each in timed})
    return seconds, settings(min(timed, key=lambda each: each["time"])), count


def run_here(flags):
    a, b, answer = np.load(flags.problem)
    tuner = with_cllab if flags.tuner == "cllab" else with_kernel_tuner
    print(json.dumps(tuner([a, b, np.zeros_like(a)], answer, flags)))


def run_cold(tuner, seed, device, problem, seconds):
    with tempfile.TemporaryDirectory() as caches:
        environment = {
            **os.environ,
            **device.driver.environment(),
            **dict.fromkeys(("CUDA_CACHE_PATH", "POCL_CACHE_DIR", "XDG_CACHE_HOME"), caches),
            "PYOPENCL_NO_CACHE": "1",  # filling it would only cost Kernel Tuner time
            "PYTHONWARNINGS": "ignore",
        }
        flags = {"tuner": tuner, "seed": seed, "device": device.platform, "problem": problem}
        words = [f"--{name}={value}" for name, value in (flags | {"seconds": seconds}).items()]
        printed = subprocess.check_output([sys.executable, __file__, *words], env=environment)
    took, config, count = json.loads(printed.splitlines()[-1])
    print(f"{tuner}, seed {seed}: {count} in {took:.1f} s, and chose {config}", flush=True)
    return took, config, count


def times_of(configs, args, answer):
    """Verified again, and raced side by side."""
    sweep = space.tune(args, answer, None, configs=configs)
    medians = {tuple(settings(each).values()): each["median"] for each in sweep.results}
    return [medians[tuple(settings(config).values())] for config in configs]


def against_peers(device, args, answer, flags):
    tuners, seeds = ["cllab", *flags.strategies], range(flags.seeds)
    with tempfile.TemporaryDirectory() as folder:
        problem = Path(folder, "problem.npy")
        np.save(problem, [*args[:2], answer])
        runs = {}
        for seed in seeds:
            runs["cllab", seed] = run_cold("cllab", seed, device, problem, flags.seconds)
            seconds = max(flags.seconds, runs["cllab", seed][0])  # an overrun is no advantage
            for peer in flags.strategies:
                runs[peer, seed] = run_cold(peer, seed, device, problem, seconds)
    times = dict(zip(runs, times_of([run[1] for run in runs.values()], args, answer), strict=True))
    medians = {t: statistics.median(times[t, seed] for seed in seeds) for t in tuners}

    print("\n| Tuner | Wall time | Measured | Winners |\n|---|---|---|---|")
    for tuner in tuners:
        took, count = (statistics.median(runs[tuner, s][at] for s in seeds) for at in (0, 2))
        winners = ", ".join(f"{1e3 * times[tuner, seed]:.3f}" for seed in seeds)
        print(f"| {tuner} | {took:.1f} s | {count:g} | {winners} ms |")
    print()
    heading(device)
    for strategy in flags.strategies:
        row("the median winner", medians["cllab"], strategy, medians[strategy], 1)


def with_a_tenth(device, args, answer, flags):
    whole = space.tune(args, answer, space.SMALL).results
    seconds = {tuple(settings(each).values()): each["median"] for each in whole}
    best, budget = whole[0]["median"], len(whole) // 10
    near = sum(each <= NEAR * best for each in seconds.values())
    print(f"{near} of {len(whole)} are within 5% of the best, {format_seconds(best)}.\n")
    heading(device)
    for seed in range(flags.seeds):
        config = space.tune(args, answer, space.SMALL, budget=budget, seed=seed).best_config
        found = seconds[tuple(settings(config).values())]
        row(f"the winner of {budget}, seed {seed}", found, "the best of all", best, NEAR)


PARTS = {"peers": against_peers, "tenth": with_a_tenth}


def main():
    parser = options(__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--size", type=int, help="of the matrices: a power of two, from 512")
    parser.add_argument("--seconds", type=float, default=10, help="for each run")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--strategies", nargs="+", default=STRATEGIES, help="of Kernel Tuner's")
    for name, type_ in (("--tuner", str), ("--problem", str), ("--seed", int)):
        parser.add_argument(name, type=type_, help=SUPPRESS)
    flags = parser.parse_args()
    if flags.tuner:
        run_here(flags)
        return

    device = cllab.use(flags.device)
    args, answer = space.problem(flags.size or (2048 if device.kind == "gpu" else 512))
    for name, part in PARTS.items():
        if flags.only in (None, name):
            part(device, args, answer, flags)


if __name__ == "__main__":
    main()
