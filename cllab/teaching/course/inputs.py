"""Inputs that a student can work through by hand, and ranges that cover them."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Shape = tuple[int, int]  # rows and columns
Floats = NDArray[np.float32]

_MOST_WHOLE = 64  # elements: nobody works through more by hand


def ints(rng: Generator, *shape: int, low: int = 1, high: int = 9) -> NDArray[np.int32]:
    return rng.integers(low, high, shape, np.int32, endpoint=True)


def floats(rng: Generator, *shape: int, low: int = 1, high: int = 9) -> Floats:
    """Whole or halves, so that a sum is the same in any order."""
    return _with_halves(ints(rng, *shape, low=low, high=high).astype(np.float32))


def counting(*shape: int) -> Floats:
    """Each element tells where it came from."""
    return _with_halves(np.arange(math.prod(shape), dtype=np.float32).reshape(shape))


def _with_halves(values: Floats) -> Floats:
    if values.size > _MOST_WHOLE:  # or a float that is kept in an int would pass
        values.flat[1::3] += 0.5
    return values


def rounded_up(size: int, group: int) -> int:
    return -(-size // group) * group


def covering(shape: Shape, side: int) -> Shape:
    """The range of square groups that covers a matrix, x first."""
    return rounded_up(shape[1], side), rounded_up(shape[0], side)


def in_groups(x: NDArray[np.generic], group: int, padding: float) -> NDArray[np.float64]:
    """One row for each work-group."""
    padded = np.full(rounded_up(len(x), group), padding, float)
    padded[: len(x)] = x
    return padded.reshape(-1, group)
