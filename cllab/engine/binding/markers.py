"""`cllab.out` and `cllab.local`: arguments that say how they are to be passed."""

import operator
from dataclasses import dataclass
from typing import Any, SupportsIndex

from cllab.engine.devices.incoming import await_value
from cllab.model.errors import ArgumentError


@dataclass(frozen=True, eq=False)
class Out:
    value: object


@dataclass(frozen=True)
class Local:
    count: int


def out(x: object) -> Out:
    """Promises that the kernel writes all of the array `x`, so that it need not be uploaded.

        add(a, b, cllab.out(c))

    An element that the kernel skips comes back with an arbitrary value.
    """
    return x if isinstance(x, Out) else Out(x)


def bare(value: Any) -> Any:
    """The argument without its `cllab.out`."""
    return value.value if isinstance(value, Out) else value


def local(count: SupportsIndex) -> Local:
    """The argument for a `local` pointer: room for `count` elements in each work-group.

    total.over(1024, local=64)(x, sums, cllab.local(64))
    """
    await_value(count)
    if isinstance(count, bool) or not isinstance(count, SupportsIndex) or operator.index(count) < 1:
        raise ArgumentError(f"cllab.local takes a number of elements, from 1, not {count!r}.")
    return Local(operator.index(count))
