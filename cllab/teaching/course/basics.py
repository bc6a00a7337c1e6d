"""Exercises on first kernels, ranges and images."""

import numpy as np
from numpy.random import Generator

from cllab.engine.images.sampler import sampler
from cllab.teaching.cases import Case
from cllab.teaching.course.inputs import Shape, covering, floats, ints, rounded_up
from cllab.teaching.definition import exercise


@exercise(
    "add_ten",
    sizes=[8, 1, 101],
    hints=[
        "There is no loop to write. Each work-item handles the one element numbered `i`.",
        "Read `x[i]`, and store the result in `y[i]`.",
    ],
)
def add_ten(n: int, rng: Generator) -> Case:
    x = ints(rng, n)
    return Case({"x": x}, expect={"y": x + 10}, over=n)


@exercise(
    "saxpy",
    sizes=[8, 1, 101],
    hints=[
        "Begin as before, by asking for `get_global_id(0)`.",
        "`a` is one number, so it takes no index. `y[i]` is read as well as written.",
    ],
)
def saxpy(n: int, rng: Generator) -> Case:
    a, x, y = int(rng.integers(2, 9)) + 0.5, floats(rng, n), floats(rng, n)
    return Case({"a": a, "x": x, "y": y}, expect={"y": a * x + y}, over=n)


@exercise(
    "backwards",
    sizes=[8, 1, 101],
    hints=[
        "A work-item may read any element, not only its own.",
        "`get_global_size(0)` is the number of work-items, and here the length of `x` too.",
        "With 8 elements, work-item 0 wants `x[7]`, and work-item 7 wants `x[0]`.",
    ],
)
def backwards(n: int, rng: Generator) -> Case:
    x = rng.permutation(n).astype(np.int32) + 1
    return Case({"x": x}, expect={"y": x[::-1]}, over=n)


@exercise(
    "rectify",
    sizes=[6, 8, 1, 101],
    hints=[
        "Compare the number of work-items with `n`. What do the spare ones touch?",
        "The last element is `n - 1`, so do the work only `if (i < n)`.",
    ],
)
def rectify(n: int, rng: Generator) -> Case:
    x = floats(rng, n, low=-9)
    return Case({"x": x, "n": n}, expect={"y": np.maximum(x, 0)}, over=rounded_up(n, 4), local=4)


@exercise(
    "times_table",
    sizes=[(3, 5), (4, 4), (1, 1), (13, 7)],
    hints=[
        "Dimension 0 counts columns, and dimension 1 counts rows. Guard both.",
        "The rows lie end to end, so an element is at `row * width + column`.",
    ],
)
def times_table(shape: Shape, rng: Generator) -> Case:
    height, width = shape
    a, b = ints(rng, height), ints(rng, width)
    args = {"a": a, "b": b, "height": height, "width": width}
    return Case(args, expect={"table": np.outer(a, b)}, over=covering(shape, 4), local=(4, 4))


@exercise(
    "square_all",
    sizes=[12, 8, 3, 101],
    hints=[
        "With 8 work-items, number 0 takes elements 0, 8, 16, … and number 1 takes 1, 9, 17, …",
        "Loop from `get_global_id(0)`, while below `n`, in steps of `get_global_size(0)`.",
    ],
)
def square_all(n: int, rng: Generator) -> Case:
    x = ints(rng, n, low=2)
    return Case({"x": x, "n": n}, expect={"x": x * x}, over=8, local=4)


@exercise(
    "greyscale",
    sizes=[(4, 8), (4, 4), (12, 20)],
    hints=[
        "A pixel's place is `(int2)(get_global_id(0), get_global_id(1))`: x comes first.",
        "`read_imagef(photo, at)` gives a `float4`, with red, green, blue in `.x`, `.y`, `.z`.",
        "`write_imagef` always takes a `float4`. `(float4)(v)` puts `v` in all four lanes.",
    ],
)
def greyscale(shape: Shape, rng: Generator) -> Case:
    photo = rng.integers(0, 256, (*shape, 3), np.uint8)
    grey = (photo / 255 @ [0.3, 0.6, 0.1]).astype(np.float32)
    return Case({"photo": photo}, expect={"grey": grey}, over=shape[::-1], local=(4, 4))


@exercise(
    "slope",
    sizes=[(4, 8), (4, 4), (12, 20)],
    hints=[
        "Pass the sampler to each read, and the border needs no `if`.",
        "The pixel to the right is `read_imagef(src, edge, at + (int2)(1, 0))`.",
    ],
)
def slope(shape: Shape, rng: Generator) -> Case:
    src = floats(rng, *shape)
    padded = np.pad(src, [(0, 0), (1, 1)], "edge")
    expect = {"dst": padded[:, 2:] - padded[:, :-2]}
    return Case({"src": src, "edge": sampler()}, expect=expect, over=shape[::-1], local=(4, 4))


@exercise(
    "halve",
    sizes=[(4, 4), (4, 8), (12, 20)],
    hints=[
        "Pixel (0, 0) has its centre at (0.5, 0.5). Where do four pixels meet?",
        "Output pixel (0, 0) wants the point (1, 1), and output pixel (1, 0) wants (3, 1).",
        "The coordinates must be floats: `convert_float2(at)` makes them so.",
    ],
)
def halve(shape: Shape, rng: Generator) -> Case:
    height, width = shape
    src = floats(rng, 2 * height, 2 * width)
    return Case(
        {"src": src, "blend": sampler(filter="linear")},
        expect={"dst": src.reshape(height, 2, width, 2).mean(axis=(1, 3))},
        over=(width, height),
        local=(4, 4),
        atol=0.05,  # a GPU blends with 8-bit weights
    )
