"""Large copies, cut into chunks that several threads carry at once."""

import functools
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cllab.core.queue import Queue
from cllab.core.session import Session
from cllab.core.spans import Label
from cllab.core.transfer.guards import GUARD_BYTES
from cllab.core.transfer.staging import Staging
from cllab.runtime.cores import usable_cores

CHUNK_BYTES = 8 << 20  # smaller ones leave the bus idle between them
_THREADS = min(usable_cores(), 12)
_PIECE_BYTES = 2 << 20
_COPYING = 4
_SLOTS = 7


@functools.cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS, "cllab copy")


os.register_at_fork(after_in_child=_threads.cache_clear)


@contextmanager
def _copies() -> Iterator[list[Future[None]]]:
    """No thread may go on writing once the block is left, even after Stop."""
    started: list[Future[None]] = []
    try:
        yield started
        _finish(started)
    except BaseException:
        wait([future for future in started if not future.cancel()])
        raise


def copy_bytes(dst: NDArray[np.uint8], src: NDArray[np.uint8]) -> None:
    """One thread reaches only part of the memory's bandwidth."""
    if dst.size <= CHUNK_BYTES // 2:
        dst[:] = src
        return
    step = max(1 << 20, -(-dst.size // _THREADS))
    with _copies() as started:
        for at in range(step, dst.size, step):
            started.append(_threads().submit(np.copyto, dst[at : at + step], src[at : at + step]))
        dst[:step] = src[:step]


def _start_pieces(
    started: list[Future[None]], dst: NDArray[np.uint8], src: NDArray[np.uint8]
) -> list[Future[None]]:
    first = len(started)
    for at in range(0, dst.size, _PIECE_BYTES):
        piece = slice(at, at + _PIECE_BYTES)
        started.append(_threads().submit(np.copyto, dst[piece], src[piece]))
    return started[first:]


def _finish(copies: list[Future[None]]) -> None:
    for future in reversed(copies):  # the last to start is likely the only one to wait for
        future.result()


class _Chunk(NamedTuple):
    at: int
    data: NDArray[np.uint8]
    slot: int
    staged_at: int
    staged: NDArray[np.uint8]


class Ring:
    """Pinned slots: threads fill or empty some while the bus carries the others.

    The host's copy and the transfer overlap, and the memory needed does not grow with the array.
    Only the session's blocking queue uses it, so transfers of one slot are in order.
    """

    def __init__(self, session: Session) -> None:
        self._staging = Staging(session, _SLOTS * CHUNK_BYTES)
        self._handle = self._staging.host.handle
        self._turn = 0
        self._last_transfers = [0] * _SLOTS
        self._ended = 0  # every event up to this one

    def upload(
        self, queue: Queue, dst: int, dst_at: int, data: NDArray[np.uint8], name: str
    ) -> None:
        """Returns once `data` has been read. The last transfers may still be running."""
        chunks = self._chunks(data)
        filling: list[list[Future[None]]] = []
        with _copies() as started:
            for index, chunk in enumerate(chunks):
                for ahead in chunks[len(filling) : index + _COPYING]:
                    self._await(queue, self._last_transfers[ahead.slot])
                    filling.append(_start_pieces(started, ahead.staged, ahead.data))
                _finish(filling[index])
                sides = (dst, dst_at + chunk.at, self._handle, chunk.staged_at)
                self._send(queue, chunk, sides, Label(name, "upload", chunk.data.size))

    def download(
        self, queue: Queue, data: NDArray[np.uint8], src: int, src_at: int, name: str
    ) -> None:
        chunks = self._chunks(data)
        sent = 0
        emptying: list[list[Future[None]]] = []
        with _copies() as started:
            for index, chunk in enumerate(chunks):
                for ahead in chunks[sent : index + _SLOTS - _COPYING]:
                    if sent >= _SLOTS:
                        _finish(emptying[sent - _SLOTS])
                    sides = (self._handle, ahead.staged_at, src, src_at + ahead.at)
                    self._send(queue, ahead, sides, Label(name, "download", ahead.data.size))
                    sent += 1
                self._await(queue, self._last_transfers[chunk.slot])
                emptying.append(_start_pieces(started, chunk.data, chunk.staged))

    def _send(
        self, queue: Queue, chunk: _Chunk, sides: tuple[int, int, int, int], label: Label
    ) -> None:
        self._last_transfers[chunk.slot] = queue.copy(*sides, chunk.data.size, label)
        queue.runtime.flush(urgent=True)

    def _await(self, queue: Queue, event: int) -> None:
        if event > self._ended:
            queue.advance(event)
            self._ended = event

    def _chunks(self, data: NDArray[np.uint8]) -> list[_Chunk]:
        chunks = []
        for at in range(0, data.size, CHUNK_BYTES):
            part, slot = data[at : at + CHUNK_BYTES], self._turn % _SLOTS
            staged = self._staging.data[slot * CHUNK_BYTES :][: part.size]
            chunks.append(_Chunk(at, part, slot, GUARD_BYTES + slot * CHUNK_BYTES, staged))
            self._turn += 1
        return chunks
