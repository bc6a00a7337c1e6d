"""The search space of `matmul_space.cl`, in a form that both cllab and Kernel Tuner take."""

from pathlib import Path

import numpy as np

import cllab

WHOLE = {
    "GROUP_X": [8, 16, 32],
    "GROUP_Y": [4, 8, 16, 32],
    "ITEM_M": [4, 8, 16],
    "ITEM_N": [4, 8, 16],
    "DEPTH": [8, 16, 32],
    "LANES_X": [2, 4, 8, 16],
    "PAIRED": [0, 1],
    "RUN": [1, 2, 4],
    "PAD": [0, 1],
    "STAGES": [1, 2, 3],
    "ORDER": [0, 1, 2, 3],
    "BAND": [1, 4, 16],
}
# Few enough to measure them all.
SMALL = WHOLE | {"LANES_X": [8], "PAIRED": [1], "RUN": [2], "PAD": [1], "ORDER": [0], "BAND": [1]}

RULES = [
    "LANES_X <= GROUP_X",
    "32 <= LANES_X * GROUP_Y",
    "4 * RUN <= DEPTH",
    "ITEM_M * ITEM_N <= 128",
    "GROUP_X * GROUP_Y * ITEM_M * ITEM_N <= 32768",  # half of a multiprocessor's registers
    "GROUP_X * GROUP_Y <= 512",
    "ITEM_M * DEPTH % (4 * GROUP_X) == 0",  # the work-items share the strips evenly
    "ITEM_N * DEPTH % (4 * GROUP_Y) == 0",
    "min(STAGES, 2) * DEPTH * (GROUP_Y * ITEM_M + 4 * PAD + GROUP_X * ITEM_N) * 4 < 49152",
]
RTOL, ATOL = 1e-5, 1e-2  # Kernel Tuner's rtol is numpy's default

allows = eval(f"lambda {', '.join(WHOLE)}: {' and '.join(RULES)}")


def source(n):
    return f"#define N {n}\n{Path(__file__).with_suffix('.cl').read_text()}"


def problem(n):
    """The arguments, and the answer."""
    a, b = np.random.default_rng(0).standard_normal((2, n, n), np.float32)
    return [a, b, np.zeros_like(a)], a @ b


def tune(args, answer, space=WHOLE, **limits):
    n = len(answer)
    return cllab.tune(
        source(n),
        args,
        defines=space,
        where=allows,
        over=lambda ITEM_M, ITEM_N: (n // ITEM_N, n // ITEM_M),
        local=lambda GROUP_X, GROUP_Y: (GROUP_X, GROUP_Y),
        expect={"c": answer},
        rtol=RTOL,
        atol=ATOL,
        flops=2 * n**3,
        progress=False,
        **limits,
    )


def launch(config, n):
    kernel = cllab.compile(source(n), defines={name: config[name] for name in WHOLE}).matmul
    local = (config["GROUP_X"], config["GROUP_Y"])
    return kernel.over(n // config["ITEM_N"], n // config["ITEM_M"], local=local)
