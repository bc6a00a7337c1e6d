"""Arrays that stay on the device between launches."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cllab.engine.devices.queue import open_recordings
from cllab.engine.devices.selection import Which, backend_of
from cllab.engine.devices.session import Resource, Session
from cllab.engine.memory import region_transfers
from cllab.engine.memory.adoption import hand_out, readable
from cllab.engine.memory.array_pool import shelf_for
from cllab.engine.memory.device_data import DeviceData, basic_indices
from cllab.engine.memory.region import Region
from cllab.engine.memory.shapes import Shape, ShapeLike, checked_dtype, checked_shape
from cllab.engine.memory.small_reads import read_few
from cllab.engine.memory.unset import UnsetBytes
from cllab.engine.operations import copies
from cllab.engine.operations.arithmetic import Arithmetic
from cllab.engine.operations.elements import is_number
from cllab.model.errors import ArgumentError, DataLost


class Array(Arithmetic, DeviceData):
    """An array in a device's memory, from `cllab.array`, `cllab.zeros` or their kin.

    Kernels write it in place, and slices are views. Arithmetic, comparisons and reductions follow
    numpy, and their results stay on the device:

        x = cllab.array(np.arange(4, dtype=np.float32))
        x += 2 * x
        float(x.sum())  # 18.0
    """

    argument: Resource | None = None  # the buffer that a kernel is given

    def __init__(self, region: Region) -> None:
        self.region = region
        self.memory = region.memory
        self.accepted = region.accepted
        self._shape, self._dtype = region.layout.shape, region.layout.dtype

    @property
    def buffer(self) -> Any:
        """The same memory as a `pyopencl.Buffer`, for an array made after `cllab.use(queue)`."""
        return hand_out(self.live())

    def numpy(self) -> NDArray[Any]:
        """A copy on the host, once the device's streams have finished."""
        region = self.live()
        if region.contiguous and (data := read_few(region, region.offset, region.layout.nbytes)):
            result = np.ndarray(self.shape, self.dtype, data).copy()
        else:
            result = np.empty(self.shape, self.dtype)
            region_transfers.download(region.session.default, result, region)
        return result.view(np.uint8).astype(bool) if self.dtype == bool else result  # any byte

    def item(self) -> Any:
        """Its one element as a Python number, such as `x.max().item()`. It waits for the value."""
        return self._only_element("a number").item()

    def astype(self, dtype: DTypeLike) -> "Array":
        """A contiguous copy on the device in another dtype, such as `x.astype(np.float32)`."""
        lanes, new = checked_dtype((), dtype)
        if new != self.dtype and (lanes or not (is_number(new) and is_number(self.dtype))):
            raise ArgumentError(
                f"astype converts numbers, not {self.dtype} to {np.dtype(dtype)}. To keep the "
                "bytes, use .view(dtype)."
            )
        if self.dtype.kind == "c" and new.kind not in "cb":
            real = f"np.{self.region.layout.real.dtype}"
            raise ArgumentError(
                f"astype({new}) would drop the imaginary parts. Use abs(x), or take the real "
                f"parts with x.view({real})[..., ::2]."
            )
        return Array(copies.copied(self.region, new))

    def copy(self) -> "Array":
        """A contiguous copy on the same device."""
        return Array(copies.copied(self.region, self.dtype))

    def fill(self, value: Any) -> None:
        """Sets every element to `value`, a number or a device array of one element."""
        if getattr(value, "size", 1) != 1 or isinstance(value, list):
            raise ArgumentError("fill takes one value. For an array of them, write x[...] = y.")
        self[...] = value

    def reshape(self, *shape: Any) -> "Array":
        """A view of a contiguous array in another shape."""
        if not self.region.contiguous:
            raise ArgumentError("A strided view cannot be reshaped. Copy it first: x.copy().")
        try:
            return self._view(self.region.layout.reshape(*shape))
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"An array of shape {self.shape}: {error}.") from None

    def view(self, dtype: DTypeLike) -> "Array":
        """The same bytes as another dtype. With np.uint8, slices count bytes."""
        element = checked_dtype((), dtype)[1]
        if element != np.dtype(dtype).base:
            raise ArgumentError(
                f"A device cannot read {np.dtype(dtype)}, whose byte order is not its own. View "
                "the .numpy() copy instead."
            )
        try:
            return self._view(self.region.layout.view(element))
        except ValueError as error:
            raise ArgumentError(
                f"{self!r} cannot be viewed as {np.dtype(dtype)}. {error}"
            ) from None

    def free(self) -> None:
        """Frees the memory now, for all its views too. Work in flight still finishes."""
        with self.memory.session.lock:
            self.argument = None
            (self.region.guarded or self.memory).release()

    def __bool__(self) -> bool:
        return bool(self._only_element("true or false"))

    def __float__(self) -> float:
        return float(self._only_element("a number").item())

    def __int__(self) -> int:
        return int(self._only_element("a number").item())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError(f"{self!r} is not one integer.")
        return int(self)

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __str__(self) -> str:
        return repr(self) if self.shape or open_recordings or self._is_gone() else str(self.numpy())

    def __complex__(self) -> complex:
        return complex(self._only_element("a number").item())

    def __format__(self, spec: str) -> str:
        return format(self._only_element("a number"), spec) if spec else str(self)

    def __len__(self) -> int:
        return len(self.region.layout)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.numpy()) if self.ndim < 2 else (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        """A view, or the value of a single element."""
        region = self.live()
        at = _offset_of(region, index)
        if at is not None and (data := read_few(region, at, self._dtype.itemsize)):
            return np.frombuffer(data, self._dtype)[0]
        view = self._indexed(index)
        return view if view.ndim else view.numpy()[()]

    def __setitem__(self, index: Any, value: "ArrayLike | Array") -> None:
        region = self.live() if index is ... else self._indexed(index).region
        session, layout = region.session, region.layout
        if isinstance(value, Array):
            if value.live().session is session and _loses_nothing(value.dtype, layout.dtype):
                _check_broadcast(value.shape, layout)
                copies.assign(region, value.region)
                return
            if (value.shape, value.dtype) == (layout.shape, layout.dtype):
                region_transfers.between(session.default, region, value.region)
                return
        given = assignable(value, layout)
        if given.size == 1 and given.itemsize <= copies.MAX_FILL_ITEMSIZE:
            copies.fill(region, given)
        else:
            region_transfers.upload(region_transfers.upload_queue(session, given), region, given)

    def __repr__(self) -> str:
        try:
            session = self.live().session
        except DataLost:
            return f"<Array {self.shape} {self.dtype}, {'lost' if self.memory.handle else 'freed'}>"
        # Only where reading it neither waits nor raises.
        is_idle = not (session.busy or session.default.unverified or open_recordings)
        value = f" {self.numpy()[()]}" if is_idle and not self.shape else ""
        return f"<Array{value or f' {self.shape}'} {self.dtype}, on {session.info.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles carry the data, and land on the active device."""
        return array, (self.numpy(),)

    def live(self, what: str = "This array") -> Region:
        """For cllab's own use: its memory. Raises DataLost if that is gone."""
        self.region.memory.check_alive(what, "numpy arrays and cllab.pinned ones")
        return self.region

    def become_copy_of(self, region: Region) -> None:
        """For cllab's own use: it takes new memory, with that region's shape, dtype and values."""
        Array.__init__(self, copies.copied(region, region.layout.dtype))
        self.argument = None

    def _is_gone(self) -> bool:
        return not self.memory.handle or bool(self.memory.session.ended)

    def _only_element(self, wanted: str) -> Any:
        region = self.live()
        if region.layout.size != 1:
            raise ArgumentError(
                f"An array of shape {self.shape} is not {wanted}. Reduce it to one element first, "
                "as with .any(), .all() or .sum(), or take .numpy()."
            )
        if data := read_few(region, region.offset, self._dtype.itemsize):
            return np.frombuffer(data, self._dtype)[0]
        return self.numpy().reshape(-1)[0]

    def _view(self, layout: NDArray[Any]) -> "Array":
        return Array(self.live().viewed(layout))

    def _indexed(self, index: Any) -> "Array":
        if isinstance(index, str) and index in (self.dtype.names or ()):
            return self._view(self.region.layout[index])
        parts = basic_indices(index, "A device array", new_axes=True)
        # The ellipsis makes numpy give a view, even of one element.
        return self._view(self.region.layout[(*parts, ...) if ... not in parts else (*parts,)])


def _offset_of(region: Region, index: Any) -> int | None:
    """Of the number that plain integers pick. None for any other index."""
    layout, at = region.layout, region.offset
    indices = index if type(index) is tuple else (index,)
    if len(indices) != layout.ndim or layout.dtype.names:
        return None
    for each, size, stride in zip(indices, layout.shape, layout.strides):  # noqa: B905
        if type(each) is not int or not -size <= each < size:
            return None
        at += each % size * stride
    return at


def _loses_nothing(old: np.dtype[Any], new: np.dtype[Any]) -> bool:
    """But for rounding. Other values have to be looked at, which `assignable` does."""
    if old == new or not (is_number(old) and is_number(new)):
        return old == new
    return np.can_cast(old, new, "same_kind" if new.kind in "fc" else "safe")


def _check_broadcast(shape: Shape, target: NDArray[Any]) -> None:
    pairs = zip(reversed(shape), reversed(target.shape), strict=False)
    if len(shape) > target.ndim or any(own not in (1, size) for own, size in pairs):
        raise ArgumentError(
            f"An array of shape {shape} cannot be assigned to a {target.dtype} array of shape "
            f"{target.shape}. Slice or reshape one to match."
        )


def unset_array(session: Session, shape: Shape, dtype: np.dtype[Any]) -> Array:
    region = shelf_for(session, shape, dtype).take()
    region.unset_bytes = UnsetBytes(region.offset, region.layout.nbytes)
    region.accepted = {}  # a cached launch marks nothing as set
    return Array(region)


def empty(shape: ShapeLike, dtype: DTypeLike = np.float32, *, device: Which | None = None) -> Array:
    """A device array whose contents are arbitrary, for a kernel to fill.

        y = cllab.empty((480, 640), np.uint8)

    shape, dtype: as in numpy, but the default type is float32.
    device: another device than the active one.
    """
    shape, dtype = checked_dtype(checked_shape(shape), dtype)
    return unset_array(backend_of(device).live_session(), shape, dtype)


def array(
    data: ArrayLike | Array, dtype: DTypeLike | None = None, *, device: Which | None = None
) -> Array:
    """Copies data to the device, where it stays between launches, and returns the `Array`.

        x = cllab.array([1, 2, 3], np.float32)

    data: a numpy array, a device array, or anything that numpy makes an array of.
    dtype: the elements' type. By default it is the one that numpy would give.
    device: another device than the active one.
    """
    if not isinstance(data, Array) or dtype is not None:
        if np.ma.is_masked(data):
            raise ArgumentError("A device has no masks. Pass x.filled(value).")
        lanes, element = ((), None) if dtype is None else checked_dtype((), dtype)
        try:
            data = np.asarray(readable(data), element)
        except (TypeError, ValueError, OverflowError) as error:
            raise ArgumentError(f"cllab.array cannot make an array of this: {error}") from None
        if lanes and data.shape[-1:] != lanes:
            raise ArgumentError(
                f"{np.dtype(dtype)} needs shape (..., {lanes[0]}), not {data.shape}."
            )
    result = empty(data.shape, data.dtype, device=device)
    result[...] = data
    return result


def assignable(value: Any, target: NDArray[Any]) -> NDArray[Any]:
    """Converted as numpy would, except that fractions and overflows are refused, not cut off."""
    if np.ma.is_masked(value):
        raise ArgumentError("A device has no masks. Pass x.filled(value).")
    try:
        given = np.asarray(readable(value), target.dtype if target.dtype.names else None)
        if value is None or (given.dtype.kind == "c" and target.dtype.kind != "c"):
            raise TypeError("it is not real. Pass real numbers.")
        with np.errstate(invalid="ignore"):
            converted = given.astype(target.dtype, copy=False)
        np.broadcast_to(converted, target.shape)
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(
            f"This cannot be assigned to a {target.dtype} array of shape {target.shape}: {error}"
        ) from None
    if converted is not given and target.dtype.kind in "iu" and (converted != given).any():
        raise ArgumentError(
            f"These {given.dtype} values do not all fit {target.dtype}. Convert them first, with "
            f".astype(np.{target.dtype})."
        )
    return converted
