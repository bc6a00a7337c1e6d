"""Exercises on reduction, scan and the matrix product."""

import numpy as np
from numpy.random import Generator

from cllab.teaching.cases import Case, Stage
from cllab.teaching.course.inputs import covering, floats, in_groups, ints, rounded_up
from cllab.teaching.definition import exercise

Product = tuple[int, int, int]  # a is m × k, and b is k × n


@exercise(
    "group_max",
    sizes=[16, 13, 1, 101],
    hints=[
        "It is the lesson's tree, with `fmax` in place of `+`.",
        "A spare work-item must still fill its slot, and reach every barrier.",
        "Zero is a poor filler if all the numbers are negative. `-INFINITY` never wins.",
    ],
)
def group_max(n: int, rng: Generator) -> Case:
    x = floats(rng, n, high=99) if n == 16 else floats(rng, n, low=-99, high=-1)
    expect = {"largest": in_groups(x, 8, -np.inf).max(axis=1)}
    return Case({"x": x, "n": n}, expect=expect, over=rounded_up(n, 8), local=8)


@exercise(
    "dot_product",
    sizes=[12, 16, 1, 203],
    hints=[
        "First each work-item adds up its own share in a variable, with a grid-stride loop.",
        "Then the group adds its 8 shares with a tree in local memory.",
        "Last, work-item 0 of each group calls `atomic_add(total, tile[0])`.",
    ],
)
def dot_product(n: int, rng: Generator) -> Case:
    a, b = ints(rng, n), ints(rng, n)
    args = {"a": a, "b": b, "n": n, "total": np.zeros(1, np.int32)}
    return Case(args, expect={"total": [a @ b]}, over=16, local=8, max_writes=2)


@exercise(
    "smallest_of_all",
    sizes=[13, 1, 70],
    hints=[
        "Each launch is like `group_max`, with `min`. A spare work-item can fill its slot with "
        "`INT_MAX`.",
        "Work-item 0 of each group writes one element of `smaller`, at `get_group_id(0)`.",
        "`n` is smaller in each launch, so never read `x` from `n` on.",
    ],
)
def smallest_of_all(n: int, rng: Generator) -> Case:
    left = x = ints(rng, n, low=10, high=99)
    stages: list[Stage] = []
    expect, source = {}, "x"
    while len(left) > 1 or not stages:
        target = f"round_{len(stages) + 1}"
        args = {"x": source, "smaller": target, "n": len(left)}
        stages.append(Stage("smallest_of_all", over=rounded_up(len(left), 8), local=8, args=args))
        expect[target] = left = in_groups(left, 8, np.inf).min(axis=1).astype(np.int32)
        source = target
    return Case({"x": x}, expect=expect, stages=stages)


@exercise(
    "exclusive_scan",
    sizes=[8, 24],
    hints=[
        "Run the lesson's scan as it is. Only the last line changes.",
        "The sum before you is your inclusive sum, less your own element.",
    ],
)
def exclusive_scan(n: int, rng: Generator) -> Case:
    x = ints(rng, n)
    expect = {"y": x.reshape(-1, 8).cumsum(axis=1).ravel() - x}
    return Case({"x": x}, expect=expect, over=n, local=8, max_reads=2 * n)


@exercise(
    "add_offsets",
    sizes=[16, 8, 104],
    hints=[
        "`totals[g]` includes group `g` itself, so a group wants the entry before its own.",
        "Group 0 has nothing before it, and there is no `totals[-1]`.",
    ],
)
def add_offsets(n: int, rng: Generator) -> Case:
    x = ints(rng, n)
    y = x.reshape(-1, 8).cumsum(axis=1, dtype=np.int32)
    args = {"y": y.ravel(), "totals": y[:, -1].cumsum(dtype=np.int32)}
    return Case(args, expect={"y": x.cumsum()}, over=n, local=8)


@exercise(
    "keep_positive",
    sizes=[8, 16, 104],
    hints=[
        "Only a work-item whose `x[i]` is positive writes anything.",
        "`counts[i]` includes `x[i]` itself, and the first place in `kept` is 0.",
    ],
)
def keep_positive(n: int, rng: Generator) -> Case:
    x = ints(rng, n, low=-9)
    args = {"x": x, "counts": (x > 0).cumsum(dtype=np.int32)}
    return Case(args, expect={"kept": x[x > 0]}, over=n, local=8)


def _product(size: Product, rng: Generator, max_reads: int | None = None) -> Case:
    m, n, k = size
    a, b = floats(rng, m, k, high=5), floats(rng, k, n, high=5)
    args = {"a": a, "b": b, "m": m, "n": n, "k": k}
    over = covering((m, n), 4)
    return Case(args, expect={"c": a @ b}, over=over, local=(4, 4), max_reads=max_reads)


@exercise(
    "matmul_any",
    sizes=[(2, 3, 4), (4, 4, 4), (1, 1, 1), (9, 5, 13)],
    hints=[
        "Guard `row` with `m` and `column` with `n`. The loop runs to `k`.",
        "A row of `a` is `k` long. A row of `b`, and of `c`, is `n` long.",
    ],
)
def matmul_any(size: Product, rng: Generator) -> Case:
    return _product(size, rng)


@exercise(
    "matmul_tiled_any",
    sizes=[(4, 4, 8), (2, 3, 4), (1, 1, 1), (9, 5, 13)],
    hints=[
        "Start from the lesson's tiled kernel, with tiles of 4 × 4.",
        "Where a tile hangs over the edge of its matrix, load 0: it adds nothing to the sum.",
        "Do not return early, since everyone must reach the barriers. Guard only the last store.",
    ],
)
def matmul_tiled_any(size: Product, rng: Generator) -> Case:
    m, n, k = (rounded_up(side, 4) for side in size)
    return _product(size, rng, max_reads=2 * m * n * k // 4)
