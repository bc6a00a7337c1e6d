"""A child process that hosts one object, seen from the notebook."""

import atexit
import os
import pickle
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any

from cllab.runtime.batching import Posted
from cllab.runtime.forks import at_fork
from cllab.runtime.limits import explaining_limits
from cllab.runtime.locks import StoppableLock
from cllab.runtime.printed import Printed
from cllab.runtime.protocol import Unresponsive
from cllab.runtime.worker.framing import PROTOCOL, frame, take_frame
from cllab.runtime.worker.mailbox import AWAKE, CALLED, CAPACITY, SPIN_SECONDS
from cllab.runtime.worker.process import last_words, reap_process, start_process
from cllab.runtime.worker.system import ClientTransport, processes

MAX_STDERR_BYTES = 16 << 20
_BATCH_CALLS = 128
_BATCH_SECONDS = 0.002  # the longest that a posted call is held
_BURST_SECONDS = 0.0005

_running: set["Worker"] = set()


class Worker:
    """A fresh interpreter that runs `factory(server_transport)` and then calls on the result.

    It listens on no port, is out of reach of the terminal's Ctrl-C, and dies with this process.
    `pack` may rewrite posted calls as they are sent.
    """

    def __init__(
        self,
        factory: str,
        environment: Mapping[str, str],
        pack: Callable[[list[Posted]], list[Posted]] = list,
    ) -> None:
        self._pack = pack
        self.spin_seconds = SPIN_SECONDS
        self.stdout = Printed()
        self.stderr = bytearray()
        with (
            explaining_limits("cllab cannot start a worker process"),
            ExitStack() as ours,  # so that a failure leaves no descriptor open
            ExitStack() as theirs,
        ):
            self._transport = transport = ClientTransport(ours, theirs)
            outputs = [*map(transport.open_output, (self.stdout.feed, self._keep_stderr))]
            self._process = start_process(factory, environment, transport, outputs)
            self._files = ours.pop_all()
        self.share = transport.share

        self._lock = StoppableLock()
        self._outbox: list[Posted] = []
        self._serial = 0
        self._settled = False  # all that was sent has been answered, so mail overtakes nothing
        self._sent_at = 0.0
        self._parent = os.getpid()
        self._closed = False
        self._reminded = False
        self._reminders: SimpleQueue[bool] = SimpleQueue()  # its put is safe in a finaliser
        _running.add(self)
        try:
            with explaining_limits("cllab cannot start a worker's thread"):
                threading.Thread(target=self._send_late, name="cllab sender", daemon=True).start()
        except BaseException:
            self.close()
            raise

    def post(self, name: str, *args: Any) -> None:
        """Queues a call that needs no answer. It goes with the next message."""
        self._outbox.append((name, args))

    def post_launch(self, *args: Any) -> None:
        """`post` and `send` in one, for a tight loop."""
        self._outbox.append(("post", args))
        self.send()

    def send_soon(self) -> None:
        """Has posted calls sent within a moment. Safe to call from a finaliser."""
        if not self._reminded:
            self._reminded = True
            self._reminders.put(True)

    def send(self, timeout: float | None = None, *, urgent: bool = False) -> None:
        """Sends posted calls at once, unless they come so fast that batching pays."""
        idle = time.monotonic() - self._sent_at > _BURST_SECONDS
        if urgent or idle or len(self._outbox) >= _BATCH_CALLS:
            self._send_posted(timeout)
        elif not self._reminded:
            self.send_soon()

    def call(self, name: str, *args: Any, timeout: float | None = None) -> Any:
        """Raises DriverFault if the worker is dead, and Unresponsive after `timeout` seconds."""
        deadline = None if timeout is None else time.monotonic() + timeout
        try:
            if not self._lock.acquire(timeout=-1 if timeout is None else timeout):
                raise Unresponsive
            self._serial += 1
            answer = self._send(self._serial, [(name, args)], deadline)
            while not answer or answer[0] != self._serial:  # an interrupted call leaves its answer
                answer = self._read(deadline)
            self._settled = True
        except (OSError, EOFError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(2)
            self.close()
            raise last_words(self._process, self.stderr) from None
        finally:
            try:  # noqa: SIM105 (Stop can raise in any Python call, so none comes first)
                self._lock.release()
            except RuntimeError:
                pass  # it was never taken
        if answer[2]:
            raise answer[2]
        return answer[1]

    def drain(self) -> None:
        """Reads what the worker has written so far into `stdout` and `stderr`."""
        with self._lock:
            self._transport.drain()

    def alive(self) -> bool:
        return not self._closed and self._process.poll() is None

    def close(self, *, waits: bool = True) -> None:
        if self._closed:
            return
        self._closed = True
        _running.discard(self)
        if os.getpid() != self._parent:  # a forked child must not end it, nor keep it alive
            self._lock = StoppableLock()
            self._process.returncode = 0
            self._files.close()
            return
        processes.kill_process(self._process)
        self._reminders.put(False)
        with self._lock:
            self.drain()
            self._outbox.clear()
            self._files.close()
        reap_process(self._process, waits=waits)

    def _keep_stderr(self, data: bytes) -> None:
        self.stderr += data[: MAX_STDERR_BYTES - len(self.stderr)]

    def _send_late(self) -> None:
        while self._reminders.get():
            time.sleep(_BATCH_SECONDS)
            self._reminded = False
            self._send_posted(None)

    def _send_posted(self, timeout: float | None) -> None:
        try:
            if not self._lock.acquire(timeout=-1 if timeout is None else timeout):
                raise Unresponsive
            if self._outbox:
                self._send(0, [], None if timeout is None else time.monotonic() + timeout)
                self._sent_at = time.monotonic()
        except (OSError, EOFError):
            pass  # the next call reports a dead worker
        finally:
            try:  # noqa: SIM105 (as in `call`)
                self._lock.release()
            except RuntimeError:
                pass

    def _send(self, serial: int, last: list[Posted], deadline: float | None) -> Any:
        """Returns the answer if it came by mail.

        No call comes between handing calls over and their leaving the outbox, so Stop cannot.
        """
        if self._closed:
            raise EOFError
        outbox, transport, mailbox = self._outbox, self._transport, self._transport.mailbox
        count = len(outbox)
        calls = self._pack(outbox[:count]) + last if count else last
        body = pickle.dumps((serial, calls), PROTOCOL)
        by_mail = serial and self._settled and mailbox.words[AWAKE] and len(body) <= CAPACITY
        self._settled = False
        if by_mail:
            mailbox.call[: len(body)] = body
            mailbox.words[CALLED] = serial
            del outbox[:count]
            if answer := mailbox.await_answer(serial, self.spin_seconds, transport.poll):
                return answer
            transport.unsent += frame(pickle.dumps((serial, []), PROTOCOL))
        else:
            transport.unsent += frame(body)
            del outbox[:count]
        transport.write(deadline)
        return None

    def _read(self, deadline: float | None) -> Any:
        received = self._transport.received
        while not (received and (message := take_frame(received))):
            self._transport.read(self.spin_seconds, deadline)
        return message


@atexit.register
def _close_all() -> None:
    for worker in list(_running):
        worker.close(waits=False)


at_fork(after_in_child=_close_all)
