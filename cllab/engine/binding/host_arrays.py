"""Arrays in host memory, as the bytes behind a global or constant pointer.

A pointer to vectors takes shape (..., lanes) or a flat array of scalars. Three-lane vectors
occupy four lanes on the device, and take (..., 3), which is padded, or (..., 4), which is not.
A flat array for them is read in whichever of these two ways its length allows. A multiple of 12
allows both, and is refused.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.binding import layout
from cllab.engine.binding.array_likes import as_ndarray
from cllab.engine.binding.layout import Layout
from cllab.engine.binding.misfit import Misfit, describe_dtype, variable
from cllab.engine.memory.shapes import Shape
from cllab.model.signature import Param

_BYTE = np.dtype(np.uint8)


class HostArray:
    """A checked argument, and the way between its memory and the device's layout.

    `array` shares the user's memory where there is any. `shape` counts the parameter's elements
    and `nbytes` is their size on the device. `unwritable` is empty if results can reach the
    user's own object; otherwise it gives the reason and the fix, worded to follow "but". `raw` is
    the user's memory as flat bytes, if that is the device's layout already.
    """

    __slots__ = ("_lanes", "_layout", "array", "nbytes", "raw", "shape", "unwritable")

    def __init__(
        self,
        array: NDArray[Any],
        shape: Shape,
        nbytes: int,
        unwritable: str,
        raw: NDArray[np.uint8] | None,
        views: Layout | None = None,
        lanes: int = 0,
    ) -> None:
        self.array = array
        self.shape = shape
        self.nbytes = nbytes
        self.unwritable = unwritable
        self.raw = raw
        self._layout = views
        self._lanes = lanes  # scalars of the array for each element; 0 if its items are elements

    def pack(self) -> NDArray[np.uint8]:
        """The contents in the device's layout."""
        if self.raw is not None:
            return self.raw
        data = np.zeros(self.nbytes, _BYTE)
        if self.nbytes:
            host, device = self._views(data)
            layout.copy_fields(device, host)
        return data

    def unpack(self, data: NDArray[np.uint8]) -> None:
        """Write the device's bytes back into the user's array."""
        if self.raw is not None:
            self.raw[:] = data
        elif self.nbytes:
            layout.copy_fields(*self._views(data))

    def _views(self, data: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[Any]]:
        assert self._layout is not None
        host, device = self.array.view(self._layout.host), data.view(self._layout.device)
        if not self._lanes:
            return host, device.reshape(self.shape)
        # At most this splits one axis, which never copies.
        host = host.reshape(*self.shape, self._lanes)
        return host, device.reshape(*self.shape, -1)[..., : self._lanes]


def adapt(where: str, param: Param, value: object) -> HostArray:
    """Check an argument against a global or constant pointer, or raise ArgumentError."""
    wanted = param.dtype
    if wanted is not None and type(value) is np.ndarray and value.dtype is wanted:
        flags = value.flags
        if flags.c_contiguous and flags.writeable and wanted.kind != "b":
            return HostArray(value, value.shape, value.nbytes, "", value.ravel().view(_BYTE))
    try:
        array, unwritable = as_ndarray(param, value)
        views, shape, lanes = _fit(param, array.dtype, array.shape, on_device=False)
    except Misfit as misfit:
        raise misfit.refusal(where, param) from None
    nbytes = array.nbytes if wanted is None else math.prod(shape) * wanted.itemsize
    # A kernel may store any byte in a bool, so those results are converted on the way back.
    needs_repair = views.has_bools and param.written
    direct = views.exact and array.nbytes == nbytes and array.flags.c_contiguous
    raw = array.ravel().view(_BYTE) if direct and not needs_repair else None
    return HostArray(array, shape, nbytes, unwritable, raw, views, lanes)


def element_shape(where: str, param: Param, dtype: np.dtype[Any], shape: Shape) -> Shape:
    """The shape in elements of an array on the device, which must fit without conversion."""
    if dtype is param.dtype and not dtype.subdtype:
        return shape
    try:
        views, elements, lanes = _fit(param, dtype.base, (*shape, *dtype.shape), on_device=True)
        is_padded = param.lanes == 3 and param.dtype is not None and param.dtype.shape == (4,)
        if is_padded and (lanes == 3 or not views.exact):
            raise Misfit(
                "the device array has 3 lanes, and the device stores these vectors in 4. "
                f"Make it with shape {(*elements, 4)}."
            )
        if not views.exact:
            raise Misfit(
                "the device array's layout differs from the device's, and it cannot be converted "
                "there. Make it with the dtype of the parameter, from kernel.params."
            )
    except Misfit as misfit:
        raise misfit.refusal(where, param) from None
    return elements


def _fit(
    param: Param, dtype: np.dtype[Any], shape: Shape, on_device: bool
) -> tuple[Layout, Shape, int]:
    """The layout, the shape in elements, and how many scalars of the array make an element."""
    wanted = param.dtype
    if wanted is None:
        return layout.match(dtype, dtype.newbyteorder("="), False), shape, 0
    if wanted.names is not None and dtype.names is not None:
        return layout.match(dtype, wanted, param.signless), shape, 0
    try:
        vector = layout.vector_lanes(dtype)
        if not wanted.subdtype or (vector and vector[1] in (param.lanes, wanted.shape[0])):
            return layout.match(dtype, wanted, param.signless), shape, 0
        views = layout.match(dtype, wanted.base, param.signless)
    except Misfit:
        raise _wrong_dtype(param, wanted, dtype, on_device) from None
    return views, *_split_lanes(param, wanted.shape[0], shape)


def _split_lanes(param: Param, stored: int, shape: Shape) -> tuple[Shape, int]:
    name, widths = variable(param), sorted({param.lanes, stored} - {1})
    if len(shape) != 1:
        if shape and shape[-1] in widths:
            return shape[:-1], shape[-1]
        fix = f"Pass shape (..., {widths[0]})"
        if shape and shape[-1] % widths[0] == 0:
            fix += f", such as {name}.reshape(-1, {widths[0]})"
        raise Misfit(f"the array has shape {shape}. {fix}.")
    length = shape[0]
    fitting = [width for width in widths if length % width == 0]
    if not fitting:
        raise Misfit(
            f"the array has {length} values, which is not a multiple of {widths[0]}. "
            f"Pass shape (..., {widths[0]})."
        )
    if len(fitting) > 1 and length:
        raise Misfit(
            f"{length} values in a flat array could be {length // 3} vectors, or {length // 4} "
            f"padded ones. Pass {name}.reshape(-1, 3) or {name}.reshape(-1, 4)."
        )
    return (length // fitting[-1],), fitting[-1]


def _wrong_dtype(
    param: Param, wanted: np.dtype[Any], dtype: np.dtype[Any], on_device: bool
) -> Misfit:
    name, scalar = variable(param), f"np.{wanted.base.name}"
    if dtype.kind == "c" and param.lanes == 2 and wanted.base.name in ("float32", "float64"):
        scalar = f"np.complex{wanted.itemsize * 8}"
    if wanted.names is not None:
        fix = (
            f"Pass a structured array with the fields {', '.join(wanted.names)}, "
            "such as one with the dtype of the parameter, from kernel.params."
        )
    elif dtype.kind not in "biuf" and "complex" not in scalar:
        lanes = f" with shape (..., {param.lanes})" if wanted.subdtype else ""
        fix = f"Pass an array of {wanted.base.name}{lanes}."
    else:
        fix = f"Pass {name}.astype({scalar})."
    return Misfit(f"the {'device ' if on_device else ''}array is {describe_dtype(dtype)}. {fix}")
