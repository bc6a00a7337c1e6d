"""The worker's side: hosts one object and runs the calls that arrive for it."""

import contextlib
import fcntl
import os
import pickle
import pkgutil
import resource
import select
import signal
import socket
import struct
import time
from typing import Any

HEADER = struct.Struct("<Q")  # the length of the pickle that follows
SPIN_SECONDS = 200e-6


def frame(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(body)) + body


def take_frame(received: bytearray) -> Any:
    """Removes and returns the first message; None until it is whole."""
    if len(received) < HEADER.size:
        return None
    end = HEADER.size + HEADER.unpack_from(received)[0]
    if len(received) < end:
        return None
    message = pickle.loads(received[HEADER.size : end])
    del received[:end]
    return message


def spin(poller: "select.poll", seconds: float) -> list[tuple[int, int]]:
    """Polls for a moment without sleeping: waking a process costs more than a small launch."""
    until = time.perf_counter() + seconds
    while not (ready := poller.poll(0)) and time.perf_counter() < until:
        os.sched_yield()
    return ready


def main(factory: str, calls: str, answers: str, descriptors: str, lifeline: str) -> None:
    """A message is (serial, calls).

    With a serial, it is answered with the last call's result; without, the host is flushed.
    """
    _die_with_parent(int(lifeline))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    inbox, outbox = int(calls), int(answers)
    for inherited in (inbox, outbox, int(descriptors)):
        os.set_inheritable(inherited, False)  # a driver may start a linker
    side_channel = socket.socket(fileno=int(descriptors))
    host = pkgutil.resolve_name(factory)(side_channel)
    received = bytearray()
    poller = select.poll()
    poller.register(inbox, select.POLLIN)
    while True:
        spin(poller, SPIN_SECONDS)
        if not (data := os.read(inbox, 1 << 16)):
            break
        received += data
        while received and (message := take_frame(received)):
            serial, batch = message
            last = batch.pop() if serial else None
            for name, args in batch:
                getattr(host, name)(*args)
            if last:
                answer = frame((serial, *_outcome(host, *last)))
                while answer:
                    answer = answer[os.write(outbox, answer) :]
            else:
                host.flush()
    os._exit(0)  # drivers can hang or crash in their exit handlers


def _outcome(host: object, name: str, args: tuple[Any, ...]) -> tuple[Any, Exception | None]:
    try:
        return getattr(host, name)(*args), None
    except Exception as error:
        return None, error


def _die_with_parent(lifeline: int) -> None:
    """Has the system send a fatal signal once the parent's end of the pipe closes.

    No code of ours has to run, so it works in mid-kernel. PR_SET_PDEATHSIG would fire as soon as
    the thread that started the worker ended.
    """
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    with contextlib.suppress(AttributeError):  # Linux only; SIGIO is sent elsewhere
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    signal.signal(signal.SIGIO, lambda *_: os._exit(0))
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    poller = select.poll()
    poller.register(lifeline)
    if poller.poll(0):
        os._exit(0)
