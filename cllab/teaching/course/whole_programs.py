"""Exercises on the kernels of a solver and of an N-body simulation."""

import numpy as np
from numpy.random import Generator

from cllab.teaching.cases import Case
from cllab.teaching.course.inputs import floats, rounded_up
from cllab.teaching.definition import exercise


@exercise(
    "sparse_product",
    sizes=[5, 1, 37],
    hints=[
        "Skip the work-items from `n` on, before you read `starts`.",
        "Loop `k` from `starts[i]` while it is below `starts[i + 1]`. A row may be empty.",
        "Entry `k` multiplies `x[columns[k]]`.",
    ],
)
def sparse_product(n: int, rng: Generator) -> Case:
    matrix, x = floats(rng, n, n) * (rng.random((n, n)) < 3 / (n + 2)), floats(rng, n)
    matrix[2::5] = 0
    rows, columns = np.nonzero(matrix)
    args = {
        "starts": np.searchsorted(rows, np.arange(n + 1)).astype(np.int32),
        "columns": columns.astype(np.int32),
        "values": matrix[rows, columns],
        "x": x,
        "n": n,
    }
    return Case(args, expect={"y": matrix @ x}, over=rounded_up(n, 4), local=4)


@exercise(
    "tiled_gravity",
    sizes=[8, 3, 21],
    hints=[
        "For each tile: every work-item loads one position, then a barrier, the 8 pulls, and "
        "another barrier.",
        "Do not return early, since everyone must reach the barriers. Guard the loads and the "
        "last store.",
        "The last tile may be short. A position of 0 there would pull like a star, so stop the "
        "inner loop at `min(8, n - start)`.",
    ],
)
def tiled_gravity(n: int, rng: Generator) -> Case:
    at = rng.uniform(-1, 1, (n, 2)).astype(np.float32)
    towards = at[None].astype(float) - at[:, None]
    pulls = towards / ((towards**2).sum(axis=2, keepdims=True) + 0.0025) ** 1.5
    items = rounded_up(n, 8)
    return Case(
        {"at": at, "n": n},
        expect={"pull": pulls.mean(axis=1).astype(np.float32)},
        over=items,
        local=8,
        max_reads=items + items * items // 8,
    )
