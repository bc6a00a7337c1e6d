"""Streams: queues whose work runs while Python goes on."""

import itertools
from collections.abc import Iterable
from typing import Any, Self

from cllab.engine.devices.backend import Backend
from cllab.engine.devices.selection import Which, backend_of
from cllab.engine.devices.session import Queue, Session
from cllab.engine.devices.work import Work
from cllab.model.errors import ArgumentError, Error

_numbers = itertools.count(1)

After = Work | Iterable[Work | None] | None


class Stream:
    """Work on one stream runs in order; different streams may overlap.

        with cllab.Stream() as stream:
            twice.over(x, stream=stream)(x)

    Python goes on meanwhile. Results reach ordinary numpy arrays, and failures are raised, at the
    next wait, such as the end of that block.

    name: what timelines and errors call it.
    device: another device than the active one.
    """

    def __init__(self, name: str | None = None, *, device: Which | None = None) -> None:
        self._queue: Queue | None = None
        self.name = f"stream {next(_numbers)}" if name is None else str(name)
        self.backend = backend_of(device)
        self._closed = False

    def wait(self) -> None:
        """Returns once all its work has ended."""
        if self._queue:
            self._queue.wait()

    def close(self) -> None:
        """Waits, and takes no more work."""
        self._closed = True
        try:
            self.wait()
        finally:
            self._queue = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            self.close()
        except Error:
            if not failure:  # or it would hide its own cause, such as Stop
                raise

    def __repr__(self) -> str:
        state = ", closed" if self._closed else ""
        return f"<Stream {self.name!r} on {self.backend.info.name}{state}>"

    def open_queue(self) -> Queue:
        """A stream outlives a crash: it gets a new queue in the new worker."""
        queue = self._queue
        if queue is None or queue.session.ended:
            if self._closed:
                raise ArgumentError(f"{self.name} is closed. Make a new cllab.Stream().")
            self.wait()  # work that was lost is reported before new work is taken
            queue = self._queue = Queue(self.backend.session(), self.name)
        if queue.session.deferred or queue.session.default.ahead:
            queue.session.settle()
        return queue


def checked_stream(stream: object) -> Stream | None:
    if stream is None or isinstance(stream, Stream):
        return stream
    raise ArgumentError(f"stream= takes a cllab.Stream(), not {type(stream).__name__}.")


def checked_after(after: object) -> tuple[Work, ...]:
    """None stands for no work, as in the first round of a loop."""
    if type(after) is tuple and not after:
        return ()
    given: Iterable[Any] = after if isinstance(after, Iterable) else (after,)
    works = tuple(work for work in given if work is not None)
    for work in works:
        if not isinstance(work, Work):
            raise ArgumentError(
                f"after= takes what a launch, copy or fill returned, not {type(work).__name__}."
            )
    return works


def queue_for(session: Session, stream: Stream | None, what: str) -> Queue:
    """The queue for work on memory that lives in `session`."""
    if stream is None:
        return session.default
    queue = stream.open_queue()
    if queue.session is not session:
        raise ArgumentError(
            f"{what} is on {describe_place(session)}, but {stream.name} is on "
            f"{describe_place(stream.backend)}. Use a stream of the same device."
        )
    return queue


def describe_place(place: Session | Backend) -> str:
    return f"{place.info.name} ({place.info.platform}{'' if place.isolated else ', in process'})"
