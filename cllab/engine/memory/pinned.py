"""Numpy arrays that a device reaches without a copy on the host."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cllab.engine.devices.session import Resource, Session
from cllab.engine.devices.work import PinnedBase, base_of
from cllab.engine.memory.guards import GUARD_BYTES, guard_byte
from cllab.engine.memory.shapes import ShapeLike, checked_dtype, checked_shape
from cllab.engine.memory.staging import GuardedSegment
from cllab.model.errors import DeviceError
from cllab.model.units import format_bytes
from cllab.runtime.limits import usable_memory

_serials = itertools.count()


class PinnedMemory(GuardedSegment, PinnedBase):
    """The base of a pinned array. It belongs to the notebook, so it survives a crash."""

    def __init__(self, nbytes: int) -> None:
        super().__init__(nbytes)
        self.arm(guard_byte(-next(_serials) - 1))
        self.segment.keep_apart_from_forks()
        self._attached: dict[Session, Resource] = {}
        self._last_view: tuple[tuple[Session, int, int], Resource] | None = None

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self.data.__array_interface__

    def attached(self, session: Session) -> Resource:
        if session not in self._attached:
            self._attached = {s: host for s, host in self._attached.items() if not s.ended}
            self._attached[session] = session.attach(self.segment)
        return self._attached[session]

    def buffer(self, session: Session, offset: int, nbytes: int) -> Resource:
        """Part of the segment as a kernel's argument, on a device that shares the host's memory."""
        last = self._last_view
        if last is None or last[0] != (session, offset, nbytes):
            view = session.view(self.attached(session), offset, nbytes)
            last = self._last_view = ((session, offset, nbytes), view)
        return last[1]


def pinned(shape: ShapeLike, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """A numpy array of zeros that transfers at full speed, and not at all on a CPU device.

        frame = cllab.pinned((1080, 1920, 4), np.uint8)

    `shape` and `dtype` are as in numpy. Kernels write it in place, so a launch that fails may leave
    it changed.
    """
    shape, dtype = checked_dtype(checked_shape(shape), dtype)
    nbytes = math.prod(shape) * dtype.itemsize
    memory = usable_memory()
    if nbytes > memory:
        raise DeviceError(
            f"{format_bytes(nbytes)} cannot be pinned on a machine with {format_bytes(memory)}.",
            "Split the data.",
        )
    return np.asarray(PinnedMemory(nbytes)).view(dtype).reshape(shape)


def find_pinned(data: NDArray[np.uint8] | None) -> tuple[PinnedMemory, int] | None:
    """The pinned memory that `data` views, and its offset in that memory's segment."""
    base = base_of(data)
    if data is None or not isinstance(base, PinnedMemory) or not data.size:
        return None
    return base, GUARD_BYTES + data.ctypes.data - base.data.ctypes.data
