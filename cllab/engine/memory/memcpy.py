"""Host copies that several threads share, since one reaches only part of the memory's bandwidth.

Futures would hold the interpreter's lock for longer than the bus takes to carry a piece.
"""

import functools
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.interrupts import uninterrupted
from cllab.runtime.forks import at_fork
from cllab.runtime.limits import usable_cores

_MAX_THREADS = 12
SHARED_FROM = 3 << 20
_LEAST_SHARE = 1 << 20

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
    if dst.size <= SHARED_FROM:
        dst[:] = src
    else:
        copy_all([(dst, src)])


def copy_all(pairs: Sequence[tuple[NDArray[Any], NDArray[Any]]]) -> None:
    """Each pair is a destination and its source, both contiguous."""
    if not pairs:
        return
    (dst, src), *others = [[each.reshape(-1).view(np.uint8) for each in pair] for pair in pairs]
    share = max(_LEAST_SHARE, -(-sum(pair[0].nbytes for pair in pairs) // _threads()))
    with copies(1) as (rest,):
        for to, source in [(dst[share:], src[share:]), *others]:
            rest.start(to, source, share)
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
