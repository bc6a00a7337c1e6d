"""The array of `.over(x)`, and finding it again among a launch's arguments."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cllab.engine.binding.markers import Out
from cllab.engine.memory.array import Array
from cllab.model.signature import Signature


def has_lanes(signature: Signature) -> bool:
    """Whether some parameter counts an array's elements in another way than numpy does."""
    for param in signature.params:
        if param.kind == "pointer":
            if param.dtype is not None and param.dtype.subdtype:
                return True
        elif param.kind == "image":
            return True
    return False


class RangeArray:
    """It keeps no memory alive."""

    __slots__ = ("_itself", "_shape", "_start")

    def __init__(self, array: Any) -> None:
        array = array.value if type(array) is Out else array
        self._shape = array.shape
        self._start = _start(array)
        try:
            self._itself: Callable[[], object] = weakref.ref(array)
        except TypeError:  # not every library's arrays allow it
            self._itself = lambda: None

    def places(self, values: Sequence[Any]) -> tuple[int, ...]:
        """The positions of the array, or else of the same view made again, as `x[:n]` is.

        Failing that, those of an array that it is some rows of, or any other view of.
        """
        values = [value.value if type(value) is Out else value for value in values]
        itself = self._itself()
        if itself is not None and (found := [at for at, v in enumerate(values) if v is itself]):
            return tuple(found)
        mine, shape = self._start, self._shape
        related = [
            (at, value.shape, start[1])
            for at, value in enumerate(values)
            if mine and (start := _start(value)) and _is_same_memory(start[0], mine[0])
        ]
        same = [at for at, *view in related if mine and view == [shape, mine[1]]]
        rows = [at for at, other, _ in related if len(shape) > 1 and other[-1:] == shape[-1:]]
        return tuple(same or rows or (at for at, _, _ in related))


def _start(value: object) -> tuple[Any, int] | None:
    """Whose memory it is, and where in that it starts."""
    if type(value) is Array:
        return value.region.serial, value.region.offset
    if not isinstance(value, np.ndarray):
        return None
    owner = value
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    return weakref.ref(owner), value.ctypes.data


def _is_same_memory(first: Any, second: Any) -> bool:
    if isinstance(first, int) or isinstance(second, int):
        return isinstance(first, int) and isinstance(second, int) and first == second
    return first() is second()
