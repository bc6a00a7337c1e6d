"""Reading a few bytes of a buffer with the least delay."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from cllab.runtime.opencl.bare_calls import BareCall, check, read_into
from cllab.runtime.opencl.queue_state import QueueState
from cllab.runtime.protocol import MAX_READ_BYTES, Ends

_ROOM_BYTES = 256 << 10


class SmallReads:
    """They land in memory of the driver's, which a GPU writes soonest.

    It is taken at once, since NVIDIA's driver waits for running kernels to pin memory.
    """

    def __init__(self, queue: cl.CommandQueue) -> None:
        buffer = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, _ROOM_BYTES)
        access: Any = cl.map_flags.READ | cl.map_flags.WRITE
        shape, dtype = (_ROOM_BYTES,), np.dtype(np.uint8)
        self._room: Any = cl.enqueue_map_buffer(queue, buffer, access, 0, shape, dtype)[0]
        self._bytes = memoryview(self._room)
        self._address = self._room.ctypes.data

    def read(
        self,
        state: QueueState,
        buffer: cl.Buffer,
        at: int,
        nbytes: int,
        guarded: Sequence[tuple[cl.Buffer, Ends]],
    ) -> bytes | None:
        """None if the guarded buffers' ends have changed, or are too many to read here."""
        end, expected = MAX_READ_BYTES, b""
        for whole, (pattern, size) in guarded:
            if end + 2 * size > _ROOM_BYTES:
                state.finish()
                return None
            for start in (0, whole.size - size):
                check(read_into(state.pointer, self._address + end, whole, start, size)())
                end += size
            expected += pattern * (2 * size // len(pattern))
        check(read_into(state.pointer, self._address, buffer, at, nbytes)())
        state.finish()
        if expected and self._bytes[MAX_READ_BYTES:end].tobytes() != expected:
            return None
        return self._bytes[:nbytes].tobytes()

    def reader(
        self, state: QueueState, buffer: cl.Buffer, at: int, dtype: np.dtype[Any]
    ) -> tuple[BareCall, NDArray[Any]]:
        """A call that queues the reading of one number, and the array that it lands in."""
        value = self._room[: dtype.itemsize].view(dtype)
        return read_into(state.pointer, self._address, buffer, at, dtype.itemsize), value
