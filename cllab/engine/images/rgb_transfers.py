"""Large RGB arrays travel as they are, and the device adds or drops the fourth channel.

On the host, that takes ten times as long as the transfer. Use these inside `with queue.session`.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.session import Queue, Resource, Session
from cllab.engine.devices.work import Completion
from cllab.engine.images.formats import opaque
from cllab.engine.images.window import Window
from cllab.engine.memory.host_transfers import Download, PlainBytes, Upload
from cllab.engine.memory.pool import Pool
from cllab.model.errors import DeviceError
from cllab.model.ndrange import NDRange
from cllab.runtime.limits import fitted
from cllab.runtime.protocol import BuildRequest, KernelArg, Unit

MIN_PIXELS = 1 << 17  # fewer do not repay the build of the kernels
_IDLE_BYTES = 256 << 20
_GROUP = 256  # a prime number of work-items would run in groups of one
_CHANNEL_BITS = {1: "uchar", 2: "ushort", 4: "uint"}

_SOURCE = """
kernel void pad(global {T}4 *rgba, global const {T} *rgb, ulong pixels, {T} alpha) {{
    size_t i = get_global_id(0);
    if (i < pixels) rgba[i] = ({T}4)(rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2], alpha);
}}
kernel void unpad(global const {T}4 *rgba, global {T} *rgb, ulong pixels) {{
    size_t i = get_global_id(0);
    if (i < pixels) {{
        {T}4 pixel = rgba[i];
        rgb[3 * i] = pixel.x;
        rgb[3 * i + 1] = pixel.y;
        rgb[3 * i + 2] = pixel.z;
    }}
}}
"""


class _Buffer:
    def __init__(self, session: Session, nbytes: int) -> None:
        self.nbytes = nbytes
        self.memory = session.allocate(nbytes)


class _BufferPool(Pool[_Buffer]):
    def __init__(self, session: Session) -> None:
        is_hosts = session.info.uses_host_memory
        super().__init__(session, fitted(_IDLE_BYTES) if is_hosts else _spare_bytes(session))

    def make(self, nbytes: int) -> _Buffer:
        return _Buffer(self.session, nbytes)


class _RgbTransfer(Completion):
    _move: Completion

    def __init__(self, queue: Queue, window: Window, kernel: str) -> None:
        super().__init__()
        self._queue, self._window = queue, window
        self._kernel = _kernel(queue.session, kernel, window.surface.dtype.itemsize)
        self._pool = queue.session.owned(_BufferPool)
        self._rgb = self._pool.take(window.nbytes)
        self._rgba = self._pool.take(window.nbytes // 3 * 4)

    def recycle(self) -> None:
        self._move.recycle()
        self._pool.put(self._rgb)
        self._pool.put(self._rgba)

    def _convert(self, *values: bytes) -> None:
        pixels = math.prod(self._window.sizes)
        buffers = (self._rgba.memory.handle, self._rgb.memory.handle)
        ndrange = NDRange((-(-pixels // _GROUP) * _GROUP,))
        args: list[KernelArg] = [*buffers, np.uint64(pixels).tobytes(), *values]
        self._queue.launch(self._kernel.handle, args, ndrange)


class RgbUpload(_RgbTransfer):
    def __init__(self, queue: Queue, dst: Window, src: NDArray[Any], name: str) -> None:
        super().__init__(queue, dst, "pad")
        self._move = Upload(queue, self._rgb.memory.handle, 0, PlainBytes(src), name)
        self._convert(src.dtype.type(opaque(src.dtype)).tobytes())
        sides = (dst.surface.memory.handle, dst.origin, self._rgba.memory.handle, 0)
        queue.runtime.copy_pixels(queue.handle, queue.next_event(), *sides, dst.sizes)


class RgbDownload(_RgbTransfer):
    target: NDArray[Any]

    def __init__(self, queue: Queue, dst: NDArray[Any], src: Window, name: str) -> None:
        super().__init__(queue, src, "unpad")
        self._move = Download(queue, PlainBytes(dst), self._rgb.memory.handle, 0, name)
        self.target, self.in_place = dst, self._move.in_place

    def fetch(self) -> None:
        queue, src = self._queue, self._window
        sides = (self._rgba.memory.handle, 0, src.surface.memory.handle, src.origin)
        queue.runtime.copy_pixels(queue.handle, queue.next_event(), *sides, src.sizes)
        self._convert()
        self._move.fetch()

    def deliver(self) -> None:
        self._move.deliver()


def suits(window: Window, array: NDArray[Any]) -> bool:
    """Whether these transfers can carry the array, and faster than padding it on the host."""
    surface = window.surface
    size = surface.dtype.itemsize
    return (
        surface.channels == 3
        and window.fills_box
        and (array.shape, array.dtype) == (window.shape, surface.dtype)
        and array.strides[-2:] == (3 * size, size)
        and array.size // 3 >= MIN_PIXELS
        and array.nbytes <= _spare_bytes(surface.session)
        and surface.session.info.kind != "simulator"
    )


def _spare_bytes(session: Session) -> int:
    return session.info.global_memory // 16


def _built(session: Session) -> dict[tuple[str, int], Resource]:
    return {}


def _kernel(session: Session, name: str, itemsize: int) -> Resource:
    kernels = session.owned(_built)
    if (name, itemsize) not in kernels:
        program, source = Resource(session), _SOURCE.format(T=_CHANNEL_BITS[itemsize])
        if failure := session.runtime.build(program.handle, BuildRequest((Unit(source),))).failure:
            raise DeviceError(
                f"{session.info.name} cannot convert RGB pixels ({failure}). Pass RGBA pixels."
            )
        for each in ("pad", "unpad"):
            kernel = Resource(session, program)
            session.runtime.kernel(kernel.handle, program.handle, each)
            kernels[each, itemsize] = kernel
    return kernels[name, itemsize]
