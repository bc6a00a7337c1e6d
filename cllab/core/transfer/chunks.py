"""Large copies, cut into chunks that several threads carry at once."""

import functools
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

import numpy as np

from cllab.core.queue import Queue
from cllab.core.recording import Label
from cllab.core.session import Session
from cllab.core.transfer.guards import GUARD_BYTES, Bytes
from cllab.core.transfer.staging import Staging

CHUNK_BYTES = 8 << 20  # smaller ones leave the bus idle between them
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_THREADS = min(_CORES, 12)
_SLOTS = _THREADS + 4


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
        for future in started:
            future.result()
    except BaseException:
        wait([future for future in started if not future.cancel()])
        raise


def copy_bytes(dst: Bytes, src: Bytes) -> None:
    """One thread reaches only part of the memory's bandwidth."""
    if dst.size <= CHUNK_BYTES // 2:
        dst[:] = src
        return
    step = max(1 << 20, -(-dst.size // _THREADS))
    with _copies() as started:
        for at in range(step, dst.size, step):
            started.append(_threads().submit(np.copyto, dst[at : at + step], src[at : at + step]))
        dst[:step] = src[:step]


class Ring:
    """Pinned slots: threads fill or empty some while the bus carries the others.

    The host's copy and the transfer overlap, and the memory needed does not grow with the array.
    Both methods return once the ring is free again.
    """

    def __init__(self, session: Session) -> None:
        self._staging = Staging(session, _SLOTS * CHUNK_BYTES)
        self._handle = self._staging.host.handle

    def upload(self, queue: Queue, dst: int, dst_at: int, data: Bytes, name: str) -> None:
        chunks = self._chunks(data)
        events: list[int] = []
        with _copies() as started:
            for index, (at, chunk, slot_at, _) in enumerate(chunks):
                while len(started) < min(index + _THREADS, len(chunks)):
                    if len(started) >= _SLOTS:
                        queue.advance(events[len(started) - _SLOTS])
                    _, source, _, slot = chunks[len(started)]
                    started.append(_threads().submit(np.copyto, slot, source))
                started[index].result()
                label = Label(name, "upload", chunk.size)
                events.append(
                    queue.copy(dst, dst_at + at, self._handle, slot_at, chunk.size, label)
                )
        queue.advance(events[-1])

    def download(self, queue: Queue, data: Bytes, src: int, src_at: int, name: str) -> None:
        chunks = self._chunks(data)
        events: deque[int] = deque()
        with _copies() as started:
            for index, (_, target, _, slot) in enumerate(chunks):
                while (ahead := index + len(events)) < min(index + _SLOTS - _THREADS, len(chunks)):
                    if ahead >= _SLOTS:
                        started[ahead - _SLOTS].result()
                    at, chunk, slot_at, _ = chunks[ahead]
                    label = Label(name, "download", chunk.size)
                    events.append(
                        queue.copy(self._handle, slot_at, src, src_at + at, chunk.size, label)
                    )
                queue.advance(events.popleft())
                started.append(_threads().submit(np.copyto, target, slot))

    def _chunks(self, data: Bytes) -> list[tuple[int, Bytes, int, Bytes]]:
        """Each chunk's offset and bytes, then its slot's."""
        chunks = []
        for index, at in enumerate(range(0, data.size, CHUNK_BYTES)):
            chunk, start = data[at : at + CHUNK_BYTES], index % _SLOTS * CHUNK_BYTES
            slot = self._staging.data[start : start + chunk.size]
            chunks.append((at, chunk, GUARD_BYTES + start, slot))
        return chunks
