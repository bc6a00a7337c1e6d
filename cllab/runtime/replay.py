"""A list of launches, run many times over as fast as the driver takes them."""

from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from cllab.model.ndrange import Sizes

_LAUNCHES_AHEAD = 1024  # bounds the driver's memory in a long replay

ReadyStep = tuple[cl.Kernel, Sizes, Sizes | None, Sizes | None]


class Interval:
    """Stands in for one event, from the end of `first` to the end of `last`."""

    def __init__(self, first: cl.Event, last: cl.Event) -> None:
        self._first = first
        self.last = last
        self.wait = last.wait

    def get_profiling_info(self, stamp: Any) -> int:
        if stamp == cl.profiling_info.END:
            return int(self.last.profile.end)
        if stamp == cl.profiling_info.START:
            return int(self._first.profile.end)
        return int(self._first.get_profiling_info(stamp))


def enqueue_replay(queue: cl.CommandQueue, steps: Sequence[ReadyStep], times: int) -> Interval:
    """The launches go on a queue without profiling, which on a GPU takes them a third faster."""
    plain = cl.CommandQueue(queue.context, queue.device)
    # Markers carry no times on some drivers, so two tiny fills stand at the ends.
    scratch = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4)
    first = cl.enqueue_fill_buffer(queue, scratch, bytes(4), 0, 4)
    queue.flush()
    event = earlier = cl.enqueue_barrier(plain, wait_for=[first])
    enqueue, stride = cl.enqueue_nd_range_kernel, max(1, _LAUNCHES_AHEAD // max(1, len(steps)))
    for done in range(0, times, stride):
        for _ in range(min(stride, times - done)):
            for kernel, sizes, local, offset in steps:
                event = enqueue(plain, kernel, sizes, local, offset)
        plain.flush()
        earlier.wait()
        earlier = event
    return Interval(first, cl.enqueue_fill_buffer(queue, scratch, bytes(4), 0, 4, wait_for=[event]))
