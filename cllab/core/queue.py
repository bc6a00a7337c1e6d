"""One in-order queue of a session, and the work in flight on it."""

import itertools
import math
import threading
import weakref
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cllab.core.interrupts import uninterrupted
from cllab.core.spans import Label, Recorder, recorders
from cllab.core.work import Lease, Work
from cllab.model.errors import ArgumentError, Error
from cllab.model.ndrange import NDRange
from cllab.runtime.protocol import KernelArg, PlainStep

if TYPE_CHECKING:
    from cllab.core.session import Session

# The host waits once it is this far ahead, which keeps memory flat in a loop that never waits.
_MAX_PENDING = 4096
_MAX_PENDING_LEASES = 64

# Handles and events alike. They are never reused, so a handle also tells its session.
new_handle = itertools.count(1).__next__

# The work's last event, its kernel's event and name (0 and "" for a copy), itself, its leases.
_Pending = tuple[int, int, str, "weakref.ref[Work]", Sequence[Lease]]
_LAST_EVENT = itemgetter(0)

# By event: unfinished work that will write to host memory.
_incoming: dict[int, tuple["Queue", Sequence[Lease]]] = {}

# By thread: what takes its launches while it is inside `cllab.record`.
open_recordings: dict[int, Callable[..., Any]] = {}


class Queue:
    """Commands are queued, and work is tracked, inside `with queue.session`."""

    def __init__(self, session: "Session", name: str, *, blocking: bool = False) -> None:
        self.session = session
        self.runtime = session.runtime
        self.name = name
        self.blocking = blocking
        self.handle = new_handle()
        self.last_event = 0
        self.pending: deque[_Pending] = deque()
        self.running = ""  # a kernel that is in flight, but not in `pending`
        self.error: Error | None = None  # for the next wait to raise
        self._labels: deque[tuple[int, Label, tuple[Recorder, ...]]] = deque()
        self.runtime.queue(self.handle)
        weakref.finalize(self, self.runtime.release, self.handle).atexit = False

    def next_event(self, label: Label | None = None) -> int:
        self.last_event = event = new_handle()
        if label and recorders:
            self._labels.append((event, label, tuple(recorders)))
        return event

    def launch(
        self, kernel: int, args: Sequence[KernelArg], ndrange: NDRange, label: Label | None = None
    ) -> int:
        event = self.next_event(label)
        self.runtime.launch(
            self.handle, event, kernel, args, ndrange.sizes, ndrange.local, ndrange.offset
        )
        return event

    def post(self, run: Work, name: str, step: PlainStep) -> None:
        """`launch` and `submit` for a stream's tight loop: no lease, profile or timeout.

        If `run` is gone by the time that the launch is sent, the launch goes untimed.
        """
        pending, watcher = self.pending, weakref.ref(run)
        self.last_event = run._event = event = new_handle()
        run._queue = self
        pending.append((event, event, name, watcher, ()))
        self.session.busy.add(self)
        self.runtime.post(self.handle, event, step, watcher)
        if len(pending) > _MAX_PENDING:
            self.advance(pending[_MAX_PENDING // 2][0])

    def run(self, name: str, step: PlainStep) -> float:
        """Launches and waits, for work that borrows nothing. Returns its seconds."""
        self.running = name
        nanoseconds = self.runtime.run(self.handle, step, self.session.timeout)
        self.running = ""
        return nanoseconds / 1e9

    def copy(
        self, dst: int, dst_at: int, src: int, src_at: int, nbytes: int, label: Label | None = None
    ) -> int:
        event = self.next_event(label)
        self.runtime.copy(self.handle, event, dst, dst_at, src, src_at, nbytes)
        return event

    def fill(
        self, dst: int, at: int, nbytes: int, pattern: bytes, label: Label | None = None
    ) -> None:
        self.runtime.fill(self.handle, self.next_event(label), dst, at, nbytes, pattern)

    def begin(self, after: Sequence[Work]) -> None:
        """Orders what is queued next behind `after`; blocking work also follows every stream."""
        if open_recordings and threading.get_ident() in open_recordings:
            raise ArgumentError("A recording holds only launches. Do this outside its block.")
        if self.blocking:
            if self.session.busy:
                self.session.drain()
        elif after:
            events = [(other.handle, work._event) for work in after if (other := work._queue)]
            self.runtime.barrier(self.handle, self.next_event(), events)
        for work in after:
            if work._error:
                raise work._error

    def submit(
        self, work: Work, leases: Sequence[Lease] = (), kernel_event: int = 0, name: str = ""
    ) -> None:
        """Ties the commands queued so far to `work`. On a blocking queue, waits for it."""
        work._queue, work._event = self, self.last_event
        pending = self.pending
        pending.append((self.last_event, kernel_event, name, weakref.ref(work), leases))
        if self.blocking:
            self.wait_for(work)
            if work._error:
                raise work._error
            return
        self.session.busy.add(self)
        if leases and any(lease.target is not None for lease in leases):
            _incoming[self.last_event] = (self, leases)
        self.runtime.flush(self.session.timeout)
        if len(pending) > (_MAX_PENDING_LEASES if leases else _MAX_PENDING):
            self.advance(pending[len(pending) // 2][0])

    def wait(self) -> None:
        """Waits for everything queued, and raises the first failure not yet reported."""
        try:
            with self.session.lock:
                if self.pending:
                    with self.session:
                        self.advance(self.last_event)
        finally:
            error, self.error = self.error, None
        if error:
            raise error

    def wait_for(self, work: Work) -> None:
        try:
            with self.session.lock:
                if work._queue:
                    with self.session:
                        self.advance(work._event)
        finally:
            if self.error is work._error:
                self.error = None

    def advance(self, event: int) -> None:
        """Ends the work as far as `event`. A failed lease is left in `error`, not raised."""
        timeout = self.session.timeout
        if timeout:
            # Each launch gets the whole timeout, so take them in the order they were queued.
            queues = {self, *self.session.busy}
            launches = [(p[0], queue) for queue in queues for p in queue.pending if p[1]]
            for last_event, queue in sorted(launch for launch in launches if launch[0] <= event):
                queue._collect(last_event, timeout)
        self._collect(event, None)

    def kernels_in_flight(self) -> Iterable[str]:
        return filter(None, [*(name for _, _, name, _, _ in self.pending), self.running])

    def abandon(self, error: Error) -> None:
        """Fails all that is in flight, and delivers none of it."""
        self._labels.clear()
        self.running = ""
        if self.pending and not self.blocking:
            self.error = error
        while self.pending:
            event, _, _, reference, _ = self.pending.popleft()
            _incoming.pop(event, None)
            if work := reference():
                work._queue, work._error = None, error

    def _collect(self, event: int, timeout: float | None) -> None:
        pending, labels = self.pending, self._labels
        ending = list(itertools.islice(pending, bisect_right(pending, event, key=_LAST_EVENT)))
        awaited = [p for p in ending if p[4] or p[3]()]
        timed = [p[1] for p in awaited if p[1] and p[3]()]
        stamped = [number for number, _, _ in labels if number <= event] if labels else ()
        durations, stamps = self.runtime.wait(self.handle, event, timed, stamped, timeout)

        for _ in stamped:
            number, label, listeners = labels.popleft()
            if number in stamps:
                self._record(label, listeners, stamps[number])
        if not awaited:
            for _ in ending:
                pending.popleft()
        while pending and pending[0][0] <= event:
            if pending[0][4]:
                with uninterrupted():  # results are delivered whole or not at all
                    self._end_first(durations)
            elif pending[0][3]():
                self._end_first(durations)
            else:
                pending.popleft()
        if not pending:
            self.session.busy.discard(self)

    def _end_first(self, durations: dict[int, int]) -> None:
        event, kernel_event, _, reference, leases = self.pending.popleft()
        error = None
        if leases:
            _incoming.pop(event, None)
            error = _complete(leases)
            self.error = self.error or error
        if work := reference():
            work._seconds = durations.get(kernel_event, math.nan) / 1e9
            work._queue, work._error = None, error

    def _record(self, label: Label, listeners: Iterable[Recorder], stamps: Sequence[int]) -> None:
        offset = self.session.clock_offset()
        queued, submitted, start, end = (stamp + offset for stamp in stamps)
        for recorder in listeners:
            recorder.add(label, self.session.info.name, self.name, (queued, submitted, start, end))


def _complete(leases: Sequence[Lease]) -> Error | None:
    try:
        for lease in leases:
            lease.verify()
    except Error as error:
        return error.with_traceback(None)
    for lease in leases:
        lease.deliver()
    for lease in reversed(leases):  # so that the next launch takes them in the same order
        lease.recycle()
    return None


def await_elsewhere(queue: Queue, after: Iterable[Work]) -> None:
    """Waits for work that a barrier cannot see. Call it before taking the session's lock."""
    for work in after:
        if (other := work._queue) and other.session is not queue.session:
            work.wait()


def await_results(array: NDArray[Any], in_place_on: "Session | None") -> None:
    """Waits for results that are on their way to `array`, so that no stale copy is taken.

    Pinned memory that a session uses in place needs no wait for that session's own queues.
    Call it before taking a session's lock.
    """
    for event, (queue, leases) in list(_incoming.items()):
        if any(
            lease.target is not None
            and not (lease.in_place and queue.session is in_place_on)
            and np.may_share_memory(lease.target, array)
            for lease in leases
        ):
            with queue.session:
                queue.advance(event)
            if queue.error:
                queue.wait()
