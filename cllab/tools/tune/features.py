"""How far apart two configurations are, setting by setting."""

import numbers
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Feature:
    """One define, or one side of a local size. `levels` numbers its value at each index of `axis`.

    Numbers have levels in their order, so 32 is nearer to 16 than to 4.
    """

    axis: int
    levels: NDArray[np.int64] | None  # None: the index itself
    count: int
    is_ordered: bool

    def distances(self, these: NDArray[np.int64], those: NDArray[np.int64]) -> NDArray[np.float32]:
        """From 0 to 1, between each of these points and each of those."""
        gaps = np.abs(self._places(these)[:, None] - self._places(those))
        # A single step between few values is a large change, such as twice the registers.
        jump = np.float32(1 / self.count if self.is_ordered else 1)
        distances: NDArray[np.float32] = jump * np.sign(gaps) + (1 - jump) * gaps
        return distances

    def _places(self, points: NDArray[np.int64]) -> NDArray[np.float32]:
        indices = points[:, self.axis]
        levels = indices if self.levels is None else self.levels[indices]
        return (levels / (self.count - 1)).astype(np.float32)


def features_of(axes: Sequence[Sequence[Any]]) -> list[Feature]:
    """Those that vary."""
    every = (each for axis, values in enumerate(axes) for each in _features(axis, values))
    return [feature for feature in every if feature.count > 1]


def levels_of(values: Sequence[Any]) -> tuple[NDArray[np.int64], bool]:
    """A number from 0 for each distinct value, and whether their order means anything."""
    is_ordered = all(isinstance(value, numbers.Real) for value in values)
    keys = [float(value) for value in values] if is_ordered else list(map(repr, values))
    return np.unique(keys, return_inverse=True)[1], is_ordered


def _features(axis: int, values: Sequence[Any]) -> Iterator[Feature]:
    first = values[0]
    if isinstance(values, range):
        yield Feature(axis, None, len(values), is_ordered=True)
    elif isinstance(first, Mapping):
        for name in first:
            yield from _features(axis, [value[name] for value in values])
    elif all(isinstance(value, tuple) and len(value) == len(first) for value in values):
        for side in zip(*values, strict=True):
            yield from _features(axis, side)
    else:
        levels, is_ordered = levels_of(values)
        yield Feature(axis, levels, int(levels.max()) + 1, is_ordered)
