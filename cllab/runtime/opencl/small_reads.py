"""Reading a few bytes of a buffer with the least delay."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from cllab.runtime.opencl.bare_calls import BareCall, read_into
from cllab.runtime.opencl.queue_state import QueueState
from cllab.runtime.opencl.replays import enqueue_all
from cllab.runtime.protocol import MAX_READ_BYTES, Ends

_ROOM_BYTES = 256 << 10
_MAX_KEPT = 64

_Plan = tuple[list[BareCall], bytes]  # the reads, and what the guards among them should give


class SmallReads:
    """They land in memory of the driver's, which a GPU writes soonest.

    It is taken at once, since NVIDIA's driver waits for running kernels to pin memory. They have a
    queue of their own, since one that times its commands takes twice as long over them.
    """

    def __init__(
        self, queue: cl.CommandQueue, objects: Mapping[int, Any], ends: Mapping[int, Ends]
    ) -> None:
        self._objects, self._ends = objects, ends
        self._own = QueueState(cl.CommandQueue(queue.context, queue.device))
        buffer = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, _ROOM_BYTES)
        access: Any = cl.map_flags.READ | cl.map_flags.WRITE
        shape, dtype = (_ROOM_BYTES,), np.dtype(np.uint8)
        self._room: Any = cl.enqueue_map_buffer(queue, buffer, access, 0, shape, dtype)[0]
        self._bytes = memoryview(self._room)
        self._guards = self._bytes[MAX_READ_BYTES:]
        self._address = self._room.ctypes.data
        self._plans: dict[Hashable, _Plan] = {}

    def forget(self) -> None:
        """Once a buffer is released."""
        self._plans.clear()

    def read(
        self, state: QueueState, buffer: int, at: int, nbytes: int, guarded: Sequence[int]
    ) -> bytes | None:
        """None if the guarded buffers' ends have changed, or are too many to read here."""
        key = buffer, at, nbytes, *guarded
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) >= _MAX_KEPT:
                self.forget()
            plan = self._plans[key] = self._plan(buffer, at, nbytes, guarded)
        calls, expected = plan
        state.finish()
        enqueue_all(calls)
        self._own.queue.finish()
        if not calls or (expected and self._guards[: len(expected)].tobytes() != expected):
            return None
        return self._bytes[:nbytes].tobytes()

    def _plan(self, buffer: int, at: int, nbytes: int, guarded: Sequence[int]) -> _Plan:
        calls, end, expected, queue = [], MAX_READ_BYTES, b"", self._own.pointer
        for handle in guarded:
            whole, (pattern, size) = self._objects[handle], self._ends[handle]
            if end + 2 * size > _ROOM_BYTES:
                return [], b""
            for start in (0, whole.size - size):
                calls.append(read_into(queue, self._address + end, whole, start, size))
                end += size
            expected += pattern * (2 * size // len(pattern))
        calls.append(read_into(queue, self._address, self._objects[buffer], at, nbytes))
        return calls, expected

    def reader(
        self, state: QueueState, buffer: cl.Buffer, at: int, dtype: np.dtype[Any]
    ) -> tuple[BareCall, NDArray[Any]]:
        """A call that queues the reading of one number, and the array that it lands in."""
        value = self._room[: dtype.itemsize].view(dtype)
        return read_into(state.pointer, self._address, buffer, at, dtype.itemsize), value
