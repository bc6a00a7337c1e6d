"""Exercises on streams, simulations, SPIR-V and porting."""

import numpy as np
from numpy.random import Generator

from cllab.teaching.cases import Case
from cllab.teaching.course.inputs import Shape, covering, floats, in_groups, ints, rounded_up
from cllab.teaching.definition import exercise


@exercise(
    "double_chunk",
    sizes=[(12, 4, 3), (8, 0, 8), (101, 96, 5), (9, 8, 1)],
    hints=[
        "Work-item 0 handles element `start`.",
        "There may be more work-items than `count`. The next chunk belongs to another stream.",
    ],
)
def double_chunk(size: tuple[int, int, int], rng: Generator) -> Case:
    n, start, count = size
    x = floats(rng, n)
    doubled = x.copy()
    doubled[start : start + count] *= 2
    args = {"x": x, "start": start, "count": count}
    return Case(args, expect={"x": doubled}, over=rounded_up(count, 4), local=4)


@exercise(
    "heat_step",
    sizes=[(4, 6), (1, 1), (13, 9)],
    hints=[
        "Read only `now`, and write only `next`.",
        "`max(x - 1, 0)` and `min(x + 1, width - 1)` keep a neighbour on the plate.",
    ],
)
def heat_step(shape: Shape, rng: Generator) -> Case:
    now = 10 * floats(rng, *shape)
    edged = np.pad(now, 1, "edge")
    around = edged[:-2, 1:-1] + edged[2:, 1:-1] + edged[1:-1, :-2] + edged[1:-1, 2:]
    args = {"now": now, "height": shape[0], "width": shape[1]}
    return Case(args, expect={"next": (now + around) / 5}, over=covering(shape, 4), local=(4, 4))


@exercise(
    "life_step",
    sizes=[(4, 8), (8, 4), (12, 20)],
    hints=[
        "Loop over `dy` and `dx` from -1 to 1, and leave out the cell itself.",
        "In C, `-1 % 8` is -1. Wrap with `(x + dx + width) % width`.",
    ],
)
def life_step(shape: Shape, rng: Generator) -> Case:
    now = (rng.random(shape) < 0.35).astype(np.int32)
    steps = (-1, 0, 1)
    around = sum(np.roll(now, (dy, dx), (0, 1)) for dy in steps for dx in steps) - now
    alive = (around == 3) | ((around == 2) & (now == 1))
    return Case({"now": now}, expect={"next": alive.astype(int)}, over=shape[::-1], local=(4, 4))


@exercise(
    "square_plus",
    sizes=[8, 4, 100],
    hints=[
        "Each result needs a new name, so x² and x² + x are two instructions.",
        "`%square = OpFMul %float %value %value` is the first. `OpFAdd` has the same form.",
        "Make sure that `OpStore` stores the new result.",
    ],
)
def square_plus(n: int, rng: Generator) -> Case:
    x = floats(rng, n)
    return Case({"x": x}, expect={"x": x * x + x}, over=n, local=4)


@exercise(
    "block_energy",
    sizes=[12, 8, 1, 101],
    hints=[
        "The whole of `blockIdx.x * blockDim.x + threadIdx.x` is `get_global_id(0)`.",
        "`__shared__` is `local`, and `__syncthreads()` is `barrier(CLK_LOCAL_MEM_FENCE)`.",
        "`threadIdx.x` is `get_local_id(0)`, and `blockIdx.x` is `get_group_id(0)`.",
    ],
)
def block_energy(n: int, rng: Generator) -> Case:
    x = floats(rng, n)
    expect = {"energy": in_groups(x * x, 8, 0).sum(axis=1)}
    return Case({"x": x, "n": n}, expect=expect, over=rounded_up(n, 8), local=8)


@exercise(
    "warp_sum",
    sizes=[8, 24],
    hints=[
        "This code trusts a warp to move in step. Nothing promises that.",
        "A barrier must separate each round's writes from the next round's reads.",
        "Every thread must reach that barrier, so `__syncthreads()` goes outside the `if`.",
    ],
)
def warp_sum(n: int, rng: Generator) -> Case:
    x = ints(rng, n)
    return Case({"x": x}, expect={"sums": x.reshape(-1, 8).sum(axis=1)}, over=n, local=8)
