"""The worker's side: hosts one object and runs the calls that arrive for it."""

import os
import pickle
import pkgutil
from typing import Any

from cllab.runtime.worker.framing import PROTOCOL, frame, take_frame
from cllab.runtime.worker.system import ServerTransport, processes

_READ_BYTES = 1 << 16


def main(factory: str, *arguments: str) -> None:
    processes.prepare_worker(arguments)
    transport = ServerTransport(arguments)
    _Server(pkgutil.resolve_name(factory)(transport)).serve(transport)
    os._exit(0)  # drivers can hang or crash in their exit handlers


class _Server:
    """A host, and the loop that gives it messages. A message is (serial, calls).

    With a serial, it is answered with the last call's result; without, the host is flushed.
    A serial with no calls asks for the last answer again, which the mailbox did not deliver.
    """

    def __init__(self, host: Any) -> None:
        self._host = host
        self._last_answer = b""

    def serve(self, transport: ServerTransport) -> None:
        mailbox, received = transport.mailbox, bytearray()
        while True:
            mailbox.watch(self._answer, transport.poll)
            if not (data := os.read(transport.calls, _READ_BYTES)):
                return
            mailbox.wake(self._answer)
            received += data
            while received and (message := take_frame(received)):
                serial, batch = message
                if serial:
                    answer = self._answer(serial, batch) if batch else self._last_answer
                    unsent = frame(answer)
                    while unsent:
                        unsent = unsent[os.write(transport.answers, unsent) :]
                else:
                    self._run_posted(batch)
                    self._host.flush()

    def _run_posted(self, batch: list[Any]) -> None:
        for name, args in batch:
            getattr(self._host, name)(*args)

    def _answer(self, serial: int, batch: list[Any]) -> bytes:
        last, last_args = batch.pop()
        self._run_posted(batch)
        try:
            result = getattr(self._host, last)(*last_args)
        except Exception as error:
            self._last_answer = pickle.dumps((serial, None, error), PROTOCOL)
        else:
            self._last_answer = pickle.dumps((serial, result, None), PROTOCOL)
        return self._last_answer
