"""One in-order queue of a session, and the work in flight on it."""

import itertools
import math
import threading
import weakref
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from operator import itemgetter
from typing import Any, Protocol

from cllab.engine.devices.delivery import Snapshot, complete, watch_targets
from cllab.engine.devices.incoming import incoming
from cllab.engine.devices.interrupts import uninterrupted
from cllab.engine.devices.spans import Label, Recorder, is_recorded, recorders
from cllab.engine.devices.work import Completion, Work
from cllab.model.device_info import DeviceInfo
from cllab.model.errors import ArgumentError, Error
from cllab.model.ndrange import NDRange
from cllab.runtime.locks import StoppableLock
from cllab.runtime.protocol import Command, Flag, KernelArg, LaunchCommand, Runtime

# The host waits once it is this far ahead, which keeps memory flat in a loop that never waits.
MAX_PENDING = 4096
_MAX_PENDING_TRANSFERS = 64
_MAX_AHEAD = 256

# Handles and events alike. They are never reused, so a handle also tells its session.
new_handle = itertools.count(1).__next__

# The work's last event, its kernel's event and name (0 and "" for a copy), itself, its completions.
_Pending = tuple[int, int, str, Callable[[], Work | None], Sequence[Completion]]
_LAST_EVENT = itemgetter(0)

_UNWATCHED: Any = type(None)  # as a reference to work that is gone


class Recorded(Protocol):
    """What takes a thread's work while it is inside `cllab.record`."""

    def add_launch(self, launch: Any, args: Sequence[object], by_name: Any) -> Any: ...
    def add_operation(
        self, name: str, commands: Sequence[Command], written: Sequence[Any], read: Sequence[Any]
    ) -> None: ...


open_recordings: dict[int, Recorded] = {}  # by thread


class QueueOwner(AbstractContextManager[Any, None], Protocol):
    """What a queue needs of its session."""

    runtime: Runtime
    info: DeviceInfo
    timeout: float | None
    ended: str
    lock: StoppableLock
    busy: set[Any]
    default: Any
    read_guards: Callable[[Iterable[int]], list[Completion]] | None

    def drain(self) -> None: ...
    def clock_offset(self) -> int: ...


class CommandQueue:
    """Commands are queued, and work is tracked, inside `with queue.session`."""

    def __init__(self, session: QueueOwner, name: str, *, blocking: bool = False) -> None:
        self.session = session
        self.runtime = session.runtime
        self.name = name
        self.blocking = blocking
        self.handle = new_handle()
        self.last_event = 0
        self.depth = MAX_PENDING  # of `pending`, past which the host waits
        self.ahead = 0  # commands that a blocking queue has sent without waiting
        self.pending: deque[_Pending] = deque()
        self.running = ""  # a kernel that is in flight, but not in `pending`
        self.staged: Sequence[Completion] = ()  # to that kernel
        self.errors: list[tuple[int, Error]] = []  # with their events, for the next wait to raise
        self.last_fallible = 0  # the event of the last work that can fail without a crash
        # Launches whose guards are still to be read: by a buffer and the parameter that it was
        # given to, the first one's event. A stream hands them to the default queue once it is idle.
        self.unverified: dict[tuple[int, Any], int] = {}
        self._watched: dict[int, dict[Completion, Snapshot]] = {}  # by event
        self._labels: deque[tuple[int, Label, tuple[Recorder, ...]]] = deque()
        self.runtime.queue(self.handle)
        weakref.finalize(self, self.runtime.release, self.handle).atexit = False

    def next_event(self, label: Label | None = None) -> int:
        self.last_event = event = new_handle()
        if label:
            label.log(self.session.info.name)
            if recorders and is_recorded.get():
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

    def post(self, run: Work, name: str, step: LaunchCommand) -> None:
        """`launch` and `submit` for a stream's tight loop: no completion, profile or timeout.

        If `run` is gone by the time that the launch is sent, the launch goes untimed.
        """
        pending, watcher = self.pending, weakref.ref(run)
        self.last_event = run.event = event = new_handle()
        run.queue = self
        pending.append((event, event, name, watcher, ()))
        self.session.busy.add(self)
        self.runtime.post(self.handle, event, step, watcher)
        if len(pending) > self.depth:
            self.catch_up()

    def post_all(self, name: str, commands: Sequence[Command]) -> None:
        """As `post`, for commands that nobody waits on or times."""
        self.last_event = event = new_handle()
        self.pending.append((event, event, name, _UNWATCHED, ()))
        self.session.busy.add(self)
        for command in commands:
            self.runtime.post(self.handle, event, command, _UNWATCHED)
        if len(self.pending) > self.depth:
            self.catch_up()

    def post_ahead(self, command: Command) -> None:
        """On a blocking queue, a command that cannot fail. Other queues `settle` it first."""
        self.last_event = new_handle()
        self.ahead += 1
        self.runtime.post(self.handle, self.last_event, command, _UNWATCHED)
        if self.ahead > _MAX_AHEAD:
            self.settle()

    def settle(self) -> None:
        if self.ahead:
            self.runtime.wait(self.handle, self.last_event)
            self.ahead = 0

    def catch_up(self) -> None:
        self.advance(self.pending[len(self.pending) // 2][0])

    def run(self, name: str, step: LaunchCommand) -> float:
        """Launches and waits, for work that borrows nothing. Returns its seconds."""
        self.running = name
        nanoseconds = self.runtime.run(self.handle, step, self.session.timeout)
        self.running = ""
        return nanoseconds / 1e9

    def run_all(self, name: str, commands: Sequence[Command], timed: int | None = None) -> float:
        """As `run`. It returns the seconds of the launch whose index is `timed`."""
        self.running = name
        nanoseconds = self.runtime.run_all(self.handle, commands, timed, self.session.timeout)
        self.running, self.ahead = "", 0
        return nanoseconds / 1e9

    def replay_until(
        self, name: str, event: int, commands: Sequence[Command], times: int, flag: Flag
    ) -> int:
        """It waits, on any queue, since only then is the number of turns known."""
        self.running, timeout = name, self.session.timeout
        turns = self.runtime.replay_until(self.handle, event, commands, times, flag, timeout)
        self.running = ""
        return turns

    def is_plain(self) -> bool:
        """Whether all that is in flight can end with nothing to deliver, time or report."""
        if self.errors or self._labels or (self.pending and self.session.timeout):
            return False
        for _, _, _, reference, completions in self.pending:
            if completions or reference():
                return False
        return True

    def read(self, buffer: int, at: int, nbytes: int, guarded: Sequence[int]) -> bytes | None:
        """As the runtime's. It ends all that is in flight, which has to be plain."""
        data = self.runtime.read(self.handle, buffer, at, nbytes, guarded, self.session.timeout)
        self.ahead = 0
        self.pending.clear()
        self._note_if_idle()
        return data

    def enqueue(self, command: Any, label: Label) -> None:
        """With an event of its own."""
        event = self.next_event(label)
        if isinstance(command[0], str):
            getattr(self.runtime, command[0])(self.handle, event, *command[1:])
        else:
            self.runtime.launch(self.handle, event, *command)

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
            raise ArgumentError(
                "A recording holds only work that stays on the device, so it cannot read a value "
                "or move data to or from Python. Do this outside its block. To stop on a value, "
                "use replay(times, until=flag)."
            )
        if self.blocking:
            if self.session.busy:
                self.session.drain()
        elif after:
            events = [(other.handle, work.event) for work in after if (other := work.queue)]
            self.runtime.barrier(self.handle, self.next_event(), events)
            self._follow(after)
            for work in after:
                if isinstance(other := work.queue, CommandQueue):
                    marks = list(other.unverified.items())
                    self.unverified |= {mark: at for mark, at in marks if at <= work.event}
        for work in after:
            if not work.queue:
                work.wait()

    def submit(
        self,
        work: Work,
        completions: Sequence[Completion] = (),
        kernel_event: int = 0,
        name: str = "",
    ) -> None:
        """Ties the commands queued so far to `work`. On a blocking queue, waits for it."""
        work.queue, work.event = self, self.last_event
        pending = self.pending
        pending.append((self.last_event, kernel_event, name, weakref.ref(work), completions))
        if self.blocking:
            work.wait()
            return
        self.session.busy.add(self)
        if completions and any(completion.target is not None for completion in completions):
            incoming[self.last_event] = (self, completions)
            if watched := watch_targets(completions):
                self._watched[self.last_event] = watched
        if (completions and kernel_event) or self.last_event in self._watched:
            self.last_fallible = self.last_event
        self.runtime.flush(self.session.timeout)
        if len(pending) > min(self.depth, _MAX_PENDING_TRANSFERS if completions else MAX_PENDING):
            self.catch_up()

    def wait(self) -> None:
        """Waits for everything queued, and raises the first failure not yet reported."""
        self.wait_until(self.last_event)
        self.audit(self.last_event)

    def audit(self, event: int = 0) -> None:
        """Raises if a launch that has ended, here as far as `event`, went through a guard."""
        session, default = self.session, self.session.default
        if not (self.unverified or default.unverified) or session.ended:
            return
        with session:
            due = [handle for (handle, _), first in list(self.unverified.items()) if first <= event]
            if readings := default.due_readings(due):
                work = Work()
                default.pending.append((default.last_event, 0, "", weakref.ref(work), readings))
                default.collect(default.last_event, session.timeout)  # it waits for no stream
                work.wait()

    def due_readings(self, more: Iterable[int] = ()) -> list[Completion]:
        """On the default queue: queues what `audit` reads, to go with a download instead."""
        handles = [*more, *(handle for handle, _ in list(self.unverified))]
        read_guards = self.session.read_guards
        return read_guards(handles) if handles and read_guards else []

    def wait_until(self, event: int) -> None:
        with self.session.lock:
            if self.pending and self.pending[0][0] <= event:
                try:
                    with self.session:
                        self.advance(event)
                except BaseException as error:
                    # A crash is this queue's failure too, and Stop has said what was lost.
                    if self.session.ended or isinstance(error, Error):
                        self.errors = []
                    raise
            self.report(event)

    def wait_for(self, work: Work) -> None:
        with self.session.lock:
            if work.queue:
                self.wait_until(work.event)

    def report(self, event: int) -> None:
        """Raises the first failure as far as `event` that no wait has raised yet."""
        if not self.errors:
            return
        with self.session.lock:
            due = list(dict.fromkeys(error for at, error in self.errors if at <= event))
            for queue in {self, *self.session.busy}:
                queue.errors = [each for each in queue.errors if each[1] not in due]
                if not (queue.pending or queue.errors):
                    self.session.busy.discard(queue)
        if later := [error for error in due if error.cause != due[0].cause]:
            count = "" if len(due) == 2 else f" ({len(due)} failures in all)"
            raise type(due[0])(f"{due[0]}\nLater work failed too{count}: {later[0]}")
        if due:
            raise due[0]

    def advance(self, event: int) -> None:
        """Ends the work as far as `event`. A failed completion is left in `errors`, not raised."""
        timeout = self.session.timeout
        if timeout:
            # Each launch gets the whole timeout, so take them in the order they were queued.
            queues = {self, *self.session.busy}
            launches = [(p[0], queue) for queue in queues for p in queue.pending if p[1]]
            for last_event, queue in sorted(launch for launch in launches if launch[0] <= event):
                queue.collect(last_event, timeout)
        self.collect(event, None)

    def kernels_in_flight(self) -> Iterable[str]:
        return filter(None, [*(name for _, _, name, _, _ in self.pending), self.running])

    def completions_in_flight(self) -> list[Completion]:
        return [
            *(completion for *_, completions in self.pending for completion in completions),
            *self.staged,
        ]

    def abandon(self, error: Error) -> None:
        """Fails all that is in flight, and delivers none of it."""
        self._labels.clear()
        self.running = ""
        self.staged = ()
        self._watched.clear()
        if self.pending and not self.blocking:
            self.errors.append((self.pending[0][0], error))
        while self.pending:
            event, _, _, reference, _ = self.pending.popleft()
            incoming.pop(event, None)
            if work := reference():
                work.queue, work.error, work.behind = None, error, self

    def _follow(self, after: Sequence[Work]) -> None:
        """Has a wait for this queue report the failures of the work that it comes after."""
        precursors = [
            _Precursor(self, other, work.event)
            for work in after
            if isinstance(other := work.queue, CommandQueue)
            and other is not self
            and (other.errors or other.last_fallible >= other.pending[0][0])
        ]
        if precursors:
            self.pending.append((self.last_event, 0, "", weakref.ref(Work()), precursors))
            self.session.busy.add(self)
            self.last_fallible = self.last_event

    def collect(self, event: int, timeout: float | None) -> None:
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
        self._note_if_idle()

    def _note_if_idle(self) -> None:
        pending = self.pending
        if self.unverified and not (pending or self.blocking):
            self.session.default.unverified |= self.unverified
            self.unverified.clear()
        if not (pending or self.errors):
            self.session.busy.discard(self)

    def _end_first(self, durations: dict[int, int]) -> None:
        event, kernel_event, name, reference, completions = self.pending.popleft()
        error = None
        if completions:
            incoming.pop(event, None)
            error = complete(completions, self._watched.pop(event, {}), name)
            if error and not self.blocking:
                self.errors.append((event, error))
        if work := reference():
            work.elapsed = durations.get(kernel_event, math.nan) / 1e9
            work.queue, work.error = None, error
            if self.errors or (
                not self.blocking and (self.unverified or self.session.default.unverified)
            ):
                work.behind = self

    def _record(self, label: Label, listeners: Iterable[Recorder], stamps: Sequence[int]) -> None:
        offset = self.session.clock_offset()
        queued, submitted, start, end = (stamp + offset for stamp in stamps)
        for recorder in listeners:
            recorder.add(label, self.session.info.name, self.name, (queued, submitted, start, end))


class _Precursor(Completion):
    """Work on another stream, which a barrier has put before what follows on `queue`."""

    def __init__(self, queue: CommandQueue, other: CommandQueue, event: int) -> None:
        super().__init__()
        self._queue, self._barrier = queue, queue.last_event
        self._other, self._event = other, event

    def deliver(self) -> None:
        other = self._other
        if other.pending and other.pending[0][0] <= self._event:
            other.advance(self._event)
        self._queue.errors += [
            (self._barrier, error) for at, error in other.errors if at <= self._event
        ]


def await_elsewhere(queue: CommandQueue, after: Iterable[Work]) -> None:
    """Waits for work that a barrier cannot see. Call it before taking the session's lock."""
    for work in after:
        if (other := work.queue or work.behind) and other.session is not queue.session:
            work.wait()
