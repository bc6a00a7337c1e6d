"""Host copies that several threads share, since one reaches only part of the memory's bandwidth.

Futures would hold the interpreter's lock for longer than the bus takes to carry a piece.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.interrupts import uninterrupted
from cllab.runtime.forks import at_fork
from cllab.runtime.limits import usable_cores

_MAX_THREADS = 12
_LEAST_SHARE = 2 << 20  # a smaller one is copied sooner than a thread wakes
SHARED_FROM = 2 * _LEAST_SHARE

Bytes = NDArray[np.uint8]


class Copy:
    def __init__(self) -> None:
        self._started = 0
        self._outcomes: list[Exception | None] = []
        self._progress: SimpleQueue[None] = SimpleQueue()

    def start(self, dst: Bytes, src: Bytes, piece_bytes: int) -> None:
        places = (slice(at, at + piece_bytes) for at in range(0, dst.size, piece_bytes))
        pieces = [(self, dst[place], src[place]) for place in places]
        for _ in map(_pieces().put, pieces):  # Stop cannot come between a loop and its body
            self._started += 1

    def wait(self) -> None:
        while len(self._outcomes) < self._started:
            self._progress.get()
        if failure := next(filter(None, self._outcomes), None):
            raise failure

    def carry(self, dst: Bytes, src: Bytes) -> None:
        try:
            np.copyto(dst, src)
            self._outcomes.append(None)
        except Exception as error:
            self._outcomes.append(error)
        self._progress.put(None)


@contextmanager
def copies(count: int) -> Iterator[list[Copy]]:
    """No thread goes on writing once the block is left, even after Stop."""
    made = [Copy() for _ in range(count)]
    try:
        yield made
    finally:
        with uninterrupted():
            for copy in made:
                copy.wait()


def copy_bytes(dst: Bytes, src: Bytes) -> None:
    if dst.size < SHARED_FROM:
        dst[:] = src
        return
    share = max(_LEAST_SHARE, -(-dst.size // _threads()))
    with copies(1) as (rest,):
        rest.start(dst[share:], src[share:], share)
        np.copyto(dst[:share], src[:share])  # a call, so that Stop is raised inside the block


def _threads() -> int:
    return min(usable_cores(), _MAX_THREADS)


@functools.cache
def _pieces() -> SimpleQueue[tuple[Copy, Bytes, Bytes]]:
    pieces: SimpleQueue[tuple[Copy, Bytes, Bytes]] = SimpleQueue()

    def carry_pieces() -> None:
        while True:
            Copy.carry(*pieces.get())

    for _ in range(_threads()):
        threading.Thread(target=carry_pieces, name="cllab copy", daemon=True).start()
    return pieces


at_fork(after_in_child=_pieces.cache_clear)
