"""Commands that carry pixels between a window and the host, a region or another window.

Call them inside `with queue.session`, on windows that are not empty.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.session import Queue
from cllab.engine.devices.spans import Label
from cllab.engine.devices.work import Completion
from cllab.engine.images import rgb_transfers
from cllab.engine.images.formats import opaque
from cllab.engine.images.window import Window
from cllab.engine.memory.guards import GUARD_BYTES
from cllab.engine.memory.host_transfers import HostTransfer, PlainBytes, Upload
from cllab.engine.memory.memcpy import copy_bytes
from cllab.engine.memory.pinned import find_pinned
from cllab.engine.memory.region import Region, move
from cllab.model.ndrange import Sizes

_Place = tuple[int, int | Sizes]  # a handle, and an offset in bytes or an image's origin


class _HostPixels(HostTransfer):
    """Where the device finds a host array: in its own pinned memory, or staged as a box."""

    def __init__(self, queue: Queue, window: Window, array: NDArray[Any]) -> None:
        super().__init__(queue, array)
        session, dtype = queue.session, window.surface.dtype
        as_stored = (array.shape, array.dtype) == (window.shape, dtype) and window.is_packed
        self._raw = PlainBytes(array).raw if as_stored else None
        if (found := find_pinned(self._raw)) and not found[1] % _pixel_bytes(window):
            self._place = (found[0].attached(session).handle, found[1])
        else:
            self._staging = self._pool.take(_box_bytes(window))
            self._place = (self._staging.host.handle, GUARD_BYTES)
            self._box = self._staging.data.view(dtype).reshape(window.box_shape)


class _PixelUpload(_HostPixels):
    def __init__(self, queue: Queue, dst: Window, src: NDArray[Any], name: str) -> None:
        super().__init__(queue, dst, src)
        if self._staging and self._raw is not None:
            copy_bytes(self._staging.data, self._raw)
        elif self._staging:
            _lay_out(self._box, dst, src)
        _copy(queue, _place(dst), self._place, dst, Label(name, "upload", _box_bytes(dst)))


class _PixelDownload(_HostPixels):
    """Pinned memory is written by the device; anything else only on delivery."""

    target: NDArray[Any]

    def __init__(self, queue: Queue, dst: NDArray[Any], src: Window, name: str) -> None:
        super().__init__(queue, src, dst)
        self.target = dst
        self.in_place = self._staging is None
        self._queue = queue
        self._window = src
        self._label = Label(name, "download", _box_bytes(src))

    def fetch(self) -> None:
        _copy(self._queue, self._place, _place(self._window), self._window, self._label)

    def deliver(self) -> None:
        if self._staging and self._raw is not None:
            copy_bytes(self._raw, self._staging.data)
        elif self._staging:
            _assign(self.target, self._window.within(self._box))


def upload(queue: Queue, dst: Window, src: NDArray[Any], name: str) -> list[Completion]:
    """`src` holds values of `dst`'s dtype, and broadcasts to its shape."""
    if rgb_transfers.suits(dst, src):
        return [rgb_transfers.RgbUpload(queue, dst, src, name)]
    if not dst.fills_box:
        packed = Region.allocate(queue.session, src.shape, dst.surface.dtype)
        host = PlainBytes(np.asarray(src, dst.surface.dtype))
        completion = Upload(queue, packed.memory.handle, 0, host, name)
        from_region(queue, dst, packed.viewed(np.broadcast_to(packed.layout, dst.shape)), name)
        return [completion]
    is_colour = src.size == 1 or (src.size == dst.channels and src.shape[-1] == dst.channels)
    if not is_colour or src.size == dst.size:
        return [_PixelUpload(queue, dst, src, name)]
    # OpenCL's own fill takes floats for normalised types, which cannot name every value.
    pixel = np.full(dst.box_shape[-1], opaque(dst.surface.dtype), dst.surface.dtype)
    pixel[: dst.channels] = src.reshape(-1)
    box, label = _new_box(dst), Label(name, "fill", _box_bytes(dst))
    queue.fill(box.memory.handle, 0, label.nbytes, pixel.tobytes())
    _copy(queue, _place(dst), (box.memory.handle, 0), dst, label)
    return []


def download(queue: Queue, dst: NDArray[Any], src: Window, name: str) -> Completion:
    """Takes the memory that is needed. The commands are queued by its `fetch`."""
    if rgb_transfers.suits(src, dst):
        return rgb_transfers.RgbDownload(queue, dst, src, name)
    return _PixelDownload(queue, dst, src, name)


def to_region(queue: Queue, dst: Region, src: Window, name: str) -> None:
    label = Label(name, "copy", src.nbytes)
    if _is_direct(dst, src):
        _copy(queue, (dst.memory.handle, dst.offset), _place(src), src, label)
    else:
        move(queue, dst, _inside(_read_box(queue, src), src), label)


def from_region(queue: Queue, dst: Window, src: Region, name: str) -> None:
    if not _is_direct(src, dst):
        box = _new_box(dst) if dst.is_packed else _read_box(queue, dst)
        move(queue, _inside(box, dst), src)
        src = box
    _copy(queue, _place(dst), (src.memory.handle, src.offset), dst, Label(name, "copy", dst.nbytes))


def between(queue: Queue, dst: Window, src: Window, name: str) -> None:
    """Both have one shape and dtype. Their channel types may differ: the bits are kept."""
    label = Label(name, "copy", dst.nbytes)
    if not (dst.fills_box and src.fills_box and dst.channels == src.channels):
        from_region(queue, dst, _inside(_read_box(queue, src), src), name)
        return
    dst.surface.stray_alpha |= src.surface.stray_alpha
    if _can_copy_directly(dst, src):
        _copy(queue, _place(dst), _place(src), dst, label)
    else:
        box = _read_box(queue, src)
        _copy(queue, _place(dst), (box.memory.handle, 0), dst, label)


def make_opaque(queue: Queue, window: Window, name: str) -> None:
    """Resets the hidden alpha of a whole RGB image."""
    dtype = window.surface.dtype
    alpha, box = Region.allocate(queue.session, (1,), dtype), _read_box(queue, window)
    queue.fill(alpha.memory.handle, 0, dtype.itemsize, dtype.type(opaque(dtype)).tobytes())
    hidden = box.viewed(box.layout[..., 3])
    move(queue, hidden, alpha.viewed(np.broadcast_to(alpha.layout, hidden.layout.shape)))
    _copy(queue, _place(window), (box.memory.handle, 0), window, Label(name, "fill", window.nbytes))
    window.surface.stray_alpha = False


def _can_copy_directly(dst: Window, src: Window) -> bool:
    if dst.surface is src.surface:
        return False  # Intel's runtime sees an overlap between different layers
    mine, theirs = dst.surface.spec, src.surface.spec
    return (mine.type_name, mine.format, dst.sizes) == (theirs.type_name, theirs.format, src.sizes)


def _is_direct(region: Region, window: Window) -> bool:
    return region.contiguous and window.is_packed and not region.offset % _pixel_bytes(window)


def _lay_out(box: NDArray[Any], window: Window, pixels: NDArray[Any]) -> None:
    if window.channels == 3:
        box[..., 3] = opaque(box.dtype)
    _assign(window.within(box), np.broadcast_to(pixels, window.shape))


def _assign(dst: NDArray[Any], src: NDArray[Any]) -> None:
    """Numpy is several times slower along a strided axis of three than across it."""
    if dst.shape[-1:] == (3,):
        for channel in range(3):
            dst[..., channel] = src[..., channel]
    else:
        dst[...] = src


def _new_box(window: Window) -> Region:
    return Region.allocate(window.surface.session, window.box_shape, window.surface.dtype)


def _read_box(queue: Queue, window: Window) -> Region:
    box = _new_box(window)
    _copy(queue, (box.memory.handle, 0), _place(window), window, None)
    return box


def _inside(box: Region, window: Window) -> Region:
    return box.viewed(window.within(box.layout))


def _place(window: Window) -> _Place:
    return window.surface.memory.handle, window.origin


def _pixel_bytes(window: Window) -> int:
    return window.box_shape[-1] * window.surface.dtype.itemsize


def _box_bytes(window: Window) -> int:
    return math.prod(window.sizes) * _pixel_bytes(window)


def _copy(queue: Queue, dst: _Place, src: _Place, window: Window, label: Label | None) -> None:
    queue.runtime.copy_pixels(queue.handle, queue.next_event(label), *dst, *src, window.sizes)
