"""Exercises on coalescing, local memory, transposition and races."""

import numpy as np
from numpy.random import Generator

from cllab.teaching.cases import Case
from cllab.teaching.course.inputs import Shape, counting, covering, floats, ints, rounded_up
from cllab.teaching.definition import exercise


@exercise(
    "column_sums",
    sizes=[(4, 32), (1, 1), (9, 45)],
    hints=[
        "Each `+=` on `sums` is a read and a write of global memory.",
        "Add up in a `float` variable, and store it once after the loop.",
    ],
)
def column_sums(shape: Shape, rng: Generator) -> Case:
    height, width = shape
    m = floats(rng, *shape)
    return Case(
        {"m": m, "height": height, "width": width},
        expect={"sums": m.sum(axis=0)},
        over=rounded_up(width, 32),
        local=32,
        max_reads=m.size,
        max_writes=width,
    )


@exercise(
    "negate",
    sizes=[256, 1, 333],
    hints=[
        "In the first turn of the loop, which elements do work-items 0, 1 and 2 touch?",
        "Deal the elements out like cards: work-item `i` takes `i`, `i + 32`, `i + 64`, …",
    ],
)
def negate(n: int, rng: Generator) -> Case:
    x = floats(rng, n)
    return Case({"x": x, "n": n}, expect={"y": -x}, over=32, local=32, coalesced=True)


@exercise(
    "rotate_groups",
    sizes=[16, 8, 104],
    hints=[
        "The group needs an array to share, so declare it with `local`: `local int tile[8]`.",
        "First each work-item copies its own element to `tile[me]`.",
        "Then a barrier, and then each reads the next one's: `(me + 1) % 8`.",
    ],
)
def rotate_groups(n: int, rng: Generator) -> Case:
    x = rng.permutation(n).astype(np.int32)
    return Case({"x": x}, expect={"x": np.roll(x.reshape(-1, 8), -1, 1).ravel()}, over=n, local=8)


@exercise(
    "window_sum",
    sizes=[8, 16, 104],
    hints=[
        "A group of 8 needs 10 inputs, so declare `local int tile[10]`.",
        "Everyone loads `tile[me] = x[i]`. Work-items 0 and 1 also load `tile[me + 8]`.",
        "Put the barrier after the `if`, not inside it. Then add three elements of the tile.",
    ],
)
def window_sum(n: int, rng: Generator) -> Case:
    x = ints(rng, n + 2)
    expect = {"y": x[:-2] + x[1:-1] + x[2:]}
    return Case({"x": x}, expect=expect, over=n, local=8, max_reads=n // 8 * 10)


@exercise(
    "transpose_any",
    sizes=[(3, 5), (1, 1), (16, 32), (19, 37)],
    hints=[
        "Load `tile[ly][lx]` from row `top + ly` and column `left + lx` of `a`, if that exists.",
        "After the barrier, store to row `left + ly` and column `top + lx` of `b`, if that exists.",
        "What belongs there is `tile[lx][ly]`. A row of `b` is `height` long.",
    ],
)
def transpose_any(shape: Shape, rng: Generator) -> Case:
    height, width = shape
    a = counting(*shape)
    return Case(
        {"a": a, "height": height, "width": width},
        expect={"b": a.T},
        over=covering(shape, 16),
        local=(16, 16),
        coalesced=height % 16 == width % 16 == 0,  # ragged rows waste sectors in any kernel
    )


@exercise(
    "row_sums",
    sizes=[32, 96],
    hints=[
        "Element `k` of local memory is in bank `k % 32`. Which banks hold `tile[0][0]`, "
        "`tile[1][0]` and `tile[2][0]`?",
        "Only the declaration of `tile` has to change. Give each row an odd length.",
    ],
)
def row_sums(height: int, rng: Generator) -> Case:
    m = floats(rng, height, 32)
    expect = {"sums": m.sum(axis=1)}
    return Case({"m": m}, expect=expect, over=height, local=32, coalesced=True, conflict_free=True)


@exercise(
    "count_above",
    sizes=[16, 1, 203],
    hints=[
        "`count[0] += 1` is a read, an addition and a write. What if two work-items read at once?",
        "`atomic_inc(count)` does all three as one step.",
    ],
)
def count_above(n: int, rng: Generator) -> Case:
    x = floats(rng, n)
    return Case(
        {"x": x, "limit": 4.0, "n": n, "count": np.zeros(1, np.int32)},
        expect={"count": [np.count_nonzero(x > 4)]},
        over=rounded_up(n, 8),
        local=8,
    )


@exercise(
    "pass_along",
    sizes=[8, 24],
    hints=[
        "There are two bugs. Read what the checker says, mend that, and run the cell again.",
        "Nobody may overwrite `tile[me]` until its neighbour has read it.",
        "Element 7 is the last of the tile. Its neighbour is element 0.",
    ],
)
def pass_along(n: int, rng: Generator) -> Case:
    x = rng.permutation(n).astype(np.int32)
    expect = {"x": np.roll(x.reshape(-1, 8), -3, 1).ravel()}
    return Case({"x": x, "turns": 3}, expect=expect, over=n, local=8)


@exercise(
    "digit_counts",
    sizes=[64, 1, 203],
    hints=[
        "Declare `local int ours[10]`. It starts unset, so work-items 0 to 9 each zero one bin.",
        "Barrier; count with `atomic_inc(&ours[...])`; barrier again.",
        "Work-items 0 to 9 then each `atomic_add` one bin to `bins`. All must reach both barriers.",
    ],
)
def digit_counts(n: int, rng: Generator) -> Case:
    digits, over = ints(rng, n, low=0), rounded_up(n, 64)
    return Case(
        {"digits": digits, "n": n, "bins": np.zeros(10, np.int32)},
        expect={"bins": np.bincount(digits, minlength=10)},
        over=over,
        local=64,
        max_writes=over // 64 * 10,
    )
