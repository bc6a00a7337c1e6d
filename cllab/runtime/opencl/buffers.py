"""New memory on a device. `queue` is one that the runtime keeps for its own chores."""

from typing import Any

import pyopencl as cl

from cllab.runtime.protocol import Ends

_READ_WRITE = cl.mem_flags.READ_WRITE
_COPIED_BYTES = 128 << 10  # up to here, a CPU copies a whole buffer sooner than it runs two writes


def make_buffer(queue: cl.CommandQueue, nbytes: int, ends: Ends | None) -> cl.Buffer:
    end = ends.pattern * (ends.nbytes // len(ends.pattern)) if ends else b""
    if end and _is_cpu(queue) and nbytes <= _COPIED_BYTES:
        whole = end + bytes(nbytes - 2 * len(end)) + end
        return cl.Buffer(queue.context, _READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=whole)
    buffer: cl.Buffer = placed(queue, cl.Buffer(queue.context, _READ_WRITE, nbytes))
    if end:
        writes = [
            cl.enqueue_copy(queue, buffer, end, dst_offset=at, is_blocking=False)
            for at in (0, nbytes - len(end))
        ]
        cl.wait_for_events(writes)
    return buffer


def placed(queue: cl.CommandQueue, memory: Any) -> Any:
    """A GPU allocates at first use. This makes it run out of memory now, and not in a launch."""
    if not _is_cpu(queue):
        undefined = cl.mem_migration_flags.CONTENT_UNDEFINED
        cl.enqueue_migrate_mem_objects(queue, [memory], undefined).wait()
    return memory


def _is_cpu(queue: cl.CommandQueue) -> bool:
    return bool(queue.device.type & cl.device_type.CPU)
