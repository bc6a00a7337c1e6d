"""New device arrays that hold one value, or take after another array."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cllab.engine.devices.selection import Which, backend_of
from cllab.engine.devices.session import Session
from cllab.engine.memory.array import Array, unset_array
from cllab.engine.memory.shapes import Shape, ShapeLike, checked_dtype, checked_shape
from cllab.engine.operations.copies import zeroed
from cllab.model.errors import ArgumentError


def zeros(shape: ShapeLike, dtype: DTypeLike = np.float32, *, device: Which | None = None) -> Array:
    """A device array of zeros.

        counts = cllab.zeros((480, 640), np.int32)

    shape, dtype: as in numpy, but the default type is float32.
    device: another device than the active one.
    """
    shape, dtype = checked_dtype(checked_shape(shape), dtype)
    return Array(zeroed(backend_of(device).live_session(), shape, dtype))


def full(
    shape: ShapeLike, value: Any, dtype: DTypeLike | None = None, *, device: Which | None = None
) -> Array:
    """A device array with one value in every element.

        x = cllab.full(100, 0.5, np.float32)

    shape, value: as in numpy.
    dtype: by default it is the value's, so a Python float gives float64.
    device: another device than the active one.
    """
    if dtype is None:
        dtype = _as_array(value).dtype
    shape, dtype = checked_dtype(checked_shape(shape), dtype)
    result = unset_array(backend_of(device).live_session(), shape, dtype)
    result[...] = value
    return result


def zeros_like(x: Any, dtype: DTypeLike | None = None, *, device: Which | None = None) -> Array:
    """A device array of zeros, with the shape and dtype of another array.

        y = cllab.zeros_like(x)

    x: a numpy array or a device array.
    dtype: another type than that of `x`.
    device: where to make it. By default that is where `x` is, or else the active device.
    """
    return Array(zeroed(*_like(x, dtype, device)))


def empty_like(x: Any, dtype: DTypeLike | None = None, *, device: Which | None = None) -> Array:
    """A device array of arbitrary contents, with the shape and dtype of another array.

        y = cllab.empty_like(x)

    x: a numpy array or a device array.
    dtype: another type than that of `x`.
    device: where to make it. By default that is where `x` is, or else the active device.
    """
    return unset_array(*_like(x, dtype, device))


def _like(x: Any, dtype: Any, device: Which | None) -> tuple[Session, Shape, np.dtype[Any]]:
    x = _as_array(x)
    shape, dtype = checked_dtype(checked_shape(x.shape), x.dtype if dtype is None else dtype)
    if device is None and isinstance(x, Array) and not x.memory.session.ended:
        return x.memory.session, shape, dtype
    return backend_of(device).live_session(), shape, dtype


def _as_array(x: Any) -> Any:
    try:
        return x if hasattr(x, "shape") and hasattr(x, "dtype") else np.asarray(x)
    except ValueError as error:
        raise ArgumentError(f"This is not an array, nor a value for one: {error}") from None
