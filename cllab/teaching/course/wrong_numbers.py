"""Exercises whose starters pass the checker, and still give wrong numbers."""

import numpy as np
from numpy.random import Generator

from cllab.teaching.cases import Case
from cllab.teaching.course.inputs import floats, ints
from cllab.teaching.definition import exercise


@exercise(
    "smooth_five",
    sizes=[8, 1, 80],
    hints=[
        "Ask why of an element in the middle of `y`, and count the inputs that light up.",
        "The window should reach as far to the right as it does to the left.",
    ],
)
def smooth_five(n: int, rng: Generator) -> Case:
    x = 5 * floats(rng, n)
    y = np.convolve(np.pad(x, 2, "edge"), np.ones(5, np.float32), "valid") / 5
    return Case({"x": x, "n": n}, expect={"y": y}, over=n)


@exercise(
    "nearest_post",
    sizes=[(8, 3), (1, 1), (50, 9)],
    hints=[
        "Step a wrong work-item through the loop, one turn at a time, and keep an eye on `best`.",
        "Step into the `if`. Which `best` changes, and what is `best` after the closing brace?",
        "A type before a name declares a new variable, which hides the old one.",
    ],
)
def nearest_post(size: tuple[int, int], rng: Generator) -> Case:
    n, count = size
    houses = ints(rng, n, low=0, high=99)
    posts = np.linspace(10, 90, count).astype(np.int32)
    expect = {"walk": np.abs(houses[:, None] - posts).min(axis=1)}
    return Case({"houses": houses, "posts": posts, "count": count}, expect=expect, over=n)


@exercise(
    "group_totals",
    sizes=[16, 8, 104],
    hints=[
        "Ask why of `totals[0]`. Which of the group's 8 inputs never arrive?",
        "Go from barrier to barrier, and watch `tile`. A tree over 8 numbers takes 3 rounds.",
    ],
)
def group_totals(n: int, rng: Generator) -> Case:
    x = ints(rng, n)
    return Case({"x": x}, expect={"totals": x.reshape(-1, 8).sum(axis=1)}, over=n, local=8)


@exercise(
    "tiled_product",
    sizes=[4, 8, 12],
    hints=[
        "One tile is right, so the bug lies in moving from one tile to the next.",
        "Ask why of a wrong element. It should use a whole row of `a`, and a whole column of `b`.",
        "As `t` grows, the tile of `a` moves right. The tile of `b` has to move down.",
    ],
)
def tiled_product(n: int, rng: Generator) -> Case:
    a, b = floats(rng, n, n, high=5), floats(rng, n, n, high=5)
    return Case({"a": a, "b": b, "n": n}, expect={"c": a @ b}, over=(n, n), local=(4, 4))
