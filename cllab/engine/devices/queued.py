"""`cllab.queued`: work on device arrays that returns at once, and still runs in order."""

import time
from threading import get_ident
from typing import Self

from cllab.engine.devices.interrupts import is_stop
from cllab.engine.devices.queue import MAX_PENDING
from cllab.engine.devices.session import Queue, Session, open_sessions
from cllab.model.errors import Error

_FIRST_DEPTH, _LEAST_DEPTH = 256, 8
_SECONDS_AHEAD = 0.05

queued_threads: dict[int, int] = {}  # how many blocks each is inside


class _DeferredQueue(Queue):
    """It stays only a moment ahead of the device, so that Stop can wait for it and lose nothing."""

    def catch_up(self) -> None:
        start = time.perf_counter()
        super().catch_up()
        growth = min(4.0, _SECONDS_AHEAD / max(time.perf_counter() - start, 1e-6))
        self.depth = min(max(int(self.depth * growth), _LEAST_DEPTH), MAX_PENDING)


def current_queue(session: Session) -> Queue:
    """For work on device memory that names no stream. Call it before taking the session's lock."""
    if not queued_threads or get_ident() not in queued_threads:
        return session.default
    queue, busy = session.deferred, session.busy
    if queue and not session.default.ahead and len(busy) <= (queue in busy):
        return queue
    with session:
        session.default.settle()
        for stream in busy - {queue}:
            stream.wait()
        if not session.deferred:
            session.deferred = _DeferredQueue(session, "queued")
            session.deferred.depth = _FIRST_DEPTH
        return session.deferred


class Queued:
    """What `cllab.queued` returns."""

    def __enter__(self) -> Self:
        queued_threads[get_ident()] = queued_threads.get(get_ident(), 0) + 1
        return self

    def __exit__(self, kind: object, failure: BaseException | None, _: object) -> None:
        if outer := queued_threads.pop(get_ident()) - 1:
            queued_threads[get_ident()] = outer
        errors = []
        for session in list(open_sessions):
            if queue := session.deferred:
                try:
                    if failure and is_stop(failure) and queue.pending:
                        session.stop(failure)
                    queue.wait()
                except Error as error:
                    errors.append(error)
                if not outer:
                    queue.depth = _FIRST_DEPTH
        for other in errors if failure else errors[1:]:
            (failure or errors[0]).add_note(f"Queued work failed too: {other}")
        if errors and not failure:
            raise errors[0]


def queued() -> Queued:
    """A block in which launches and operations on device arrays return at once.

    They run in order, and give the results that they would outside it. Reading a value, passing a
    numpy array to a kernel, and leaving the block each wait for what is queued, and raise its
    failures.

        with cllab.queued():
            for _ in range(1000):
                step(u, v)
                u, v = v, u
    """
    return Queued()
