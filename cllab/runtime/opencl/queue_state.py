"""A driver's queue, and the events of its commands."""

from collections import deque
from typing import Any

import pyopencl as cl

from cllab.runtime.opencl.bare_calls import word
from cllab.runtime.opencl.replays import Interval


class QueueState:
    """A queue and its events, in order of number. A marker stands for a run of bare calls."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        self.queue = queue
        self.pointer = word(queue.int_ptr)
        self.events: deque[tuple[int, Any]] = deque()
        self.first_bare = 0  # of those that no marker stands for yet

    def mark(self) -> None:
        if self.first_bare:
            self.events.append((self.first_bare, cl.enqueue_marker(self.queue)))
            self.first_bare = 0

    def event_for(self, number: int) -> cl.Event | None:
        """An event that ends no sooner than that command; None if it has ended."""
        self.mark()
        event = next((event for n, event in reversed(self.events) if n <= number), None)
        return event.last if isinstance(event, Interval) else event

    def finish(self) -> None:
        """Waits for all its commands, and forgets their events."""
        self.queue.finish()
        self.events.clear()
        self.first_bare = 0
