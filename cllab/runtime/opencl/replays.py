"""Queueing the same commands many times over."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

import pyopencl as cl

from cllab.runtime.opencl.bare_calls import BareCall, check

_CALLS_AHEAD = 1024  # bounds the driver's memory in a long replay


class Interval:
    """A stand-in for one event, from the end of `first` to the end of `last`."""

    def __init__(self, first: cl.Event, last: cl.Event) -> None:
        self._first = first
        self.last = last
        self.wait = last.wait

    def get_profiling_info(self, stamp: Any) -> int:
        if stamp == cl.profiling_info.END:
            return int(self.last.profile.end)
        if stamp == cl.profiling_info.START:
            return int(self._first.profile.end)
        return cast(int, self._first.get_profiling_info(stamp))


def timed(queue: cl.CommandQueue, enqueue: Callable[[], object]) -> Interval:
    # Markers carry no times on some drivers, so two tiny fills stand at the ends.
    scratch = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4)
    first = cl.enqueue_fill_buffer(queue, scratch, bytes(4), 0, 4)
    enqueue()
    return Interval(first, cl.enqueue_fill_buffer(queue, scratch, bytes(4), 0, 4))


def enqueue_all(calls: Sequence[BareCall]) -> None:
    """As far as the first that fails. The loop is in C, since a launch takes only microseconds."""
    check(next(filter(None, map(operator.call, calls)), 0))


def repeat(queue: cl.CommandQueue, calls: list[BareCall], times: int) -> None:
    stride = max(1, _CALLS_AHEAD // max(1, len(calls)))
    earlier = None
    for done in range(0, times, stride):
        if done:
            marker = cl.enqueue_marker(queue)
            queue.flush()
            if earlier:
                earlier.wait()
            earlier = marker
        enqueue_all(calls * min(stride, times - done))
