"""How bytes and descriptors travel between the notebook and a worker, on Linux and macOS."""

import contextlib
import os
import select
import socket
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from cllab.runtime.protocol import Unresponsive
from cllab.runtime.segment import FENCE_BYTES, Segment
from cllab.runtime.worker.mailbox import MAILBOX_BYTES, Mailbox

assert sys.platform != "win32"

_READ_BYTES = 1 << 16


def _open_pipe(reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    """Each end closes with its stack."""
    ends = os.pipe()
    reader.callback(os.close, ends[0])
    writer.callback(os.close, ends[1])
    return ends


class ClientTransport:
    """The notebook's end. Its descriptors close with `ours`, and the worker's with `theirs`.

    Stop can raise wherever a Python call returns, but not between a for loop and its body. So
    write and read run inside map(), their results are never lost, and the channel stays usable.
    """

    def __init__(self, ours: ExitStack, theirs: ExitStack) -> None:
        self.unsent, self.received = bytearray(), bytearray()
        self._poller = select.poll()
        self.poll = self._poller.poll  # true if the worker has answered, printed or died
        self._outputs: dict[int, Callable[[bytes], None]] = {}
        ours.callback(self._outputs.clear)
        self._stacks = ours, theirs

        calls, self._calls = _open_pipe(theirs, ours)  # pipes take half the time of a socket
        os.set_blocking(self._calls, False)
        self._answers, answers = self._open_incoming()
        self._answered = [(self._answers, select.POLLIN)]
        self._side_channel, side_channel = socket.socketpair()
        ours.enter_context(self._side_channel)
        theirs.enter_context(side_channel)
        segment = Segment(MAILBOX_BYTES)
        theirs.callback(segment.close_descriptor)
        self.mailbox = Mailbox(segment)
        lifeline, _ = _open_pipe(theirs, ours)  # its closing ends the worker
        self.inherited = [lifeline, calls, answers, side_channel.fileno(), segment.descriptor]
        self.arguments = [*map(str, self.inherited)]

    def open_output(self, take: Callable[[bytes], None]) -> int:
        """A descriptor for the worker to print to. `take` is given what arrives."""
        reader, writer = self._open_incoming()
        self._outputs[reader] = take
        return writer

    def share(self, segment: Segment) -> str:
        """The key with which `ServerTransport.receive` maps the segment."""
        with contextlib.suppress(OSError):  # the next call reports a dead worker
            socket.send_fds(self._side_channel, [b"."], [segment.descriptor])
        return str(os.fstat(segment.descriptor).st_ino)

    def write(self, deadline: float | None) -> None:
        """Empties `unsent`."""
        unsent = self.unsent
        while unsent:
            try:
                for sent in map(os.write, (self._calls,), (unsent,)):
                    del unsent[:sent]
            except BlockingIOError:
                try:
                    self._poller.register(self._calls, select.POLLOUT)
                    self._await_progress(deadline)
                finally:
                    self._poller.unregister(self._calls)

    def read(self, spin_seconds: float, deadline: float | None) -> None:
        """Adds to `received`."""
        until = time.perf_counter() + spin_seconds
        while not (ready := self.poll(0)) and time.perf_counter() < until:
            os.sched_yield()
        if ready == self._answered:
            self._read_answers()
        else:
            self._await_progress(deadline)

    def drain(self) -> None:
        for descriptor in list(self._outputs):
            while self._read_output(descriptor):
                pass

    def _open_incoming(self) -> tuple[int, int]:
        reader, writer = _open_pipe(*self._stacks)
        os.set_blocking(reader, False)
        self._poller.register(reader, select.POLLIN)
        return reader, writer

    def _read_answers(self) -> None:
        for data in map(os.read, (self._answers,), (_READ_BYTES,)):
            self.received += data
            if not data:
                raise EOFError

    def _await_progress(self, deadline: float | None) -> None:
        """Keeps every pipe from the worker empty meanwhile, since a full one would stall it."""
        while True:
            # A signal that lands on another thread does not end the poll, so look up now and then.
            seconds = 0.1 if deadline is None else min(0.1, max(0, deadline - time.monotonic()))
            ready = dict(self.poll(seconds * 1000))
            for descriptor in ready.keys() & self._outputs:
                self._read_output(descriptor)
            if self._answers in ready:
                self._read_answers()
            if self._answers in ready or self._calls in ready:
                return
            if not seconds:
                raise Unresponsive

    def _read_output(self, descriptor: int) -> bool:
        try:
            data = os.read(descriptor, _READ_BYTES)
        except BlockingIOError:
            return False
        self._outputs[descriptor](data)
        if not data:
            self._poller.unregister(descriptor)
            del self._outputs[descriptor]
        return bool(data)


class ServerTransport:
    """The worker's end, made of `ClientTransport.arguments`. `calls` and `answers` block."""

    def __init__(self, arguments: Sequence[str]) -> None:
        inherited = [*map(int, arguments)]
        for descriptor in inherited:
            os.set_inheritable(descriptor, False)  # a driver may start a linker
        _lifeline, self.calls, self.answers, side_channel, mailbox = inherited
        self._side_channel = socket.socket(fileno=side_channel)
        self.mailbox = Mailbox(Segment(MAILBOX_BYTES, mailbox, fence=FENCE_BYTES))
        poller = select.poll()
        poller.register(self.calls, select.POLLIN)
        self.poll = poller.poll  # true if reading `calls` would not block

    def receive(self, nbytes: int, key: str) -> Segment:
        while True:  # an interrupted share leaves its descriptor behind
            (descriptor,) = socket.recv_fds(self._side_channel, 1, 1)[1]
            if os.fstat(descriptor).st_ino == int(key):
                break
            os.close(descriptor)
        segment = Segment(nbytes, descriptor, fence=FENCE_BYTES)
        segment.close_descriptor()
        return segment
