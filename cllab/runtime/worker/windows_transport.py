"""How bytes and segments travel between the notebook and a worker, on Windows.

The notebook's ends of the pipes are overlapped, so that it can wait for several at once, and for
a limited time. The worker's ends are plain, as a driver's printf expects.
"""

import _winapi
import msvcrt
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import wait
from typing import Any

from cllab.runtime.protocol import Unresponsive
from cllab.runtime.segment import FENCE_BYTES, Segment
from cllab.runtime.worker.mailbox import MAILBOX_BYTES, Mailbox, yield_core

assert sys.platform == "win32"

_READ_BYTES = 1 << 16
_LOOK_UP_SECONDS = 0.1  # Jupyter's Stop ends no wait


class ClientTransport:
    """The notebook's end. Its handles close with `ours`, and the worker's with `theirs`.

    Stop can raise wherever a Python call returns, but not between a for loop and its body. So a
    write or a read starts inside map(), and is kept until its result has been taken.
    """

    def __init__(self, ours: ExitStack, theirs: ExitStack) -> None:
        self.unsent, self.received = bytearray(), bytearray()
        self._stacks = ours, theirs
        self._outputs: dict[Any, Callable[[bytes], None]] = {}
        self._reads: dict[Any, Any] = {}
        self._write: Any = None
        ours.callback(self._outputs.clear)
        self._calls, calls = self._open_pipe(incoming=False)
        self._answers, answers = self._open_pipe(incoming=True)
        segment = Segment(MAILBOX_BYTES)
        self.mailbox = Mailbox(segment)
        self.inherited = [calls, answers]
        self.arguments = [str(calls), str(answers), segment.name]

    def open_output(self, take: Callable[[bytes], None]) -> int:
        """A handle for the worker to print to. `take` is given what arrives."""
        reader, writer = self._open_pipe(incoming=True)
        self._outputs[reader] = take
        return writer

    def share(self, segment: Segment) -> str:
        """The key with which `ServerTransport.receive` maps the segment."""
        return segment.name

    def poll(self, _milliseconds: int) -> bool:
        """Whether the worker has answered, printed or died."""
        return any(map(self._is_ready, (self._answers, *self._outputs)))

    def write(self, deadline: float | None) -> None:
        """Empties `unsent`."""
        while self._write or self.unsent:
            if not self._write:
                data = bytes(self.unsent)
                for started in map(_winapi.WriteFile, (self._calls.handle,), (data,), (True,)):
                    self._write = started[0]
                    del self.unsent[:]
            while _winapi.WaitForSingleObject(self._write.event, 2) == _winapi.WAIT_TIMEOUT:
                self._read_ready()  # a full pipe would stall the worker
                if deadline is not None and time.monotonic() > deadline:
                    raise Unresponsive
            ended, self._write = self._write, None
            ended.GetOverlappedResult(True)

    def read(self, spin_seconds: float, deadline: float | None) -> None:
        """Adds to `received`."""
        until = time.perf_counter() + spin_seconds
        while not self.poll(0) and time.perf_counter() < until:
            yield_core()
        while not self._read_ready():
            left = _LOOK_UP_SECONDS if deadline is None else deadline - time.monotonic()
            if left <= 0:
                raise Unresponsive
            wait([self._answers, *self._outputs], min(left, _LOOK_UP_SECONDS))

    def drain(self) -> None:
        for pipe in list(self._outputs):
            while pipe in self._outputs and self._is_ready(pipe):
                self._read_output(pipe)

    def _open_pipe(self, *, incoming: bool) -> tuple[Any, int]:
        from asyncio.windows_utils import PipeHandle, pipe  # a worker need not load asyncio

        ends = pipe(overlapped=(incoming, not incoming), bufsize=_READ_BYTES)
        ours, theirs = map(PipeHandle, ends if incoming else reversed(ends))
        self._stacks[0].enter_context(ours)
        self._stacks[1].enter_context(theirs)
        os.set_handle_inheritable(theirs.handle, True)
        return ours, theirs.handle

    def _is_ready(self, pipe: Any) -> bool:
        return pipe in self._reads or _is_readable(pipe.handle)

    def _read_ready(self) -> bool:
        """Whether `received` has grown."""
        for pipe in filter(self._is_ready, list(self._outputs)):
            self._read_output(pipe)
        if not self._is_ready(self._answers):
            return False
        data = self._finish_read(self._answers)
        self.received += data
        del self._reads[self._answers]
        return True

    def _read_output(self, pipe: Any) -> None:
        try:
            data = self._finish_read(pipe)
        except BrokenPipeError:
            del self._outputs[pipe]
        else:
            del self._reads[pipe]
            self._outputs[pipe](data)

    def _finish_read(self, pipe: Any) -> bytes:
        """Of a ready pipe. It gives the same bytes until the caller drops it from `_reads`."""
        if pipe not in self._reads:
            for started in map(_winapi.ReadFile, (pipe.handle,), (_READ_BYTES,), (True,)):
                self._reads[pipe] = started[0]
        self._reads[pipe].GetOverlappedResult(True)
        return bytes(self._reads[pipe].getbuffer())


class ServerTransport:
    """The worker's end, made of `ClientTransport.arguments`. `calls` and `answers` block."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._handle, answers = map(int, arguments[:2])
        for handle in (self._handle, answers):
            os.set_handle_inheritable(handle, False)  # a driver may start a linker
        self.calls = msvcrt.open_osfhandle(self._handle, os.O_RDONLY)
        self.answers = msvcrt.open_osfhandle(answers, os.O_WRONLY)
        self.mailbox = Mailbox(self.receive(MAILBOX_BYTES, arguments[2]))

    def poll(self, _milliseconds: int) -> bool:
        """Whether reading `calls` would not block."""
        return _is_readable(self._handle)

    def receive(self, nbytes: int, key: str) -> Segment:
        segment = Segment(nbytes, key, fence=FENCE_BYTES)
        segment.close_descriptor()
        return segment


def _is_readable(handle: int) -> bool:
    with suppress(OSError):  # reading a broken pipe does not block either
        return _winapi.PeekNamedPipe(handle)[0] != 0
    return True
