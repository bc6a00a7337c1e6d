"""What device arrays and images share: the manners of a numpy array."""

import math
import operator
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cllab.engine.memory.shapes import Shape
from cllab.model.errors import ArgumentError


class DeviceData:
    """Elements in a device's memory. A subclass gives `numpy`."""

    __array_ufunc__: Any = None  # arithmetic would download silently: say .numpy()
    __hash__ = object.__hash__
    numpy: Callable[[], NDArray[Any]]

    def __init__(self, shape: Shape, dtype: np.dtype[Any]) -> None:
        self._shape, self._dtype = shape, dtype

    @property
    def shape(self) -> Shape:
        """The length of each axis, as in numpy."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The numpy type of its elements."""
        return self._dtype

    @property
    def ndim(self) -> int:
        """The number of its axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of its elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that its elements take."""
        return self.size * self.dtype.itemsize

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            kind = type(self).__name__.lower()
            raise ValueError(f"A device {kind} reaches numpy only as a copy.")
        return np.asarray(self.numpy(), dtype)

    def __eq__(self, other: object) -> bool:
        """A plain False would pass for a comparison of the elements."""
        if other is not self and (
            isinstance(other, Number | list | tuple) or hasattr(other, "__array__")
        ):
            raise ArgumentError("== and != do not compare data on a device. Compare x.numpy().")
        return other is self


def basic_indices(index: Any, what: str, *, new_axes: bool) -> list[Any]:
    """One for each axis. Arrays as indices are refused, since they would not give a view."""
    indices = list(index) if isinstance(index, tuple) else [index]
    for at, each in enumerate(indices):
        if isinstance(each, int | np.integer) and not isinstance(each, bool):
            indices[at] = operator.index(each)
        elif not (each is ... or isinstance(each, slice) or (each is None and new_axes)):
            raise ArgumentError(
                f"{what} is indexed by integers and slices, not by {type(each).__name__}. "
                "Index its .numpy() copy instead."
            )
    return indices
