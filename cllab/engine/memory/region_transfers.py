"""Whole transfers to, from and between regions of device memory."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.incoming import await_results
from cllab.engine.devices.queue import await_elsewhere
from cllab.engine.devices.queued import current_queue
from cllab.engine.devices.session import Queue, Session
from cllab.engine.devices.spans import Label
from cllab.engine.devices.work import Completion, PinnedBase, Transfer, Work, base_of
from cllab.engine.memory.host_transfers import Download, PlainBytes, Upload
from cllab.engine.memory.pinned import find_pinned
from cllab.engine.memory.region import Region, move

_MAX_QUEUED_UPLOAD = 4 << 20


def transfer(
    queue: Queue,
    after: Sequence[Work],
    nbytes: int,
    commands: Callable[[], Sequence[Completion]],
    *,
    only_reads: bool = False,
) -> Transfer:
    """Runs `commands`, which queues the copies and returns what they borrow."""
    await_elsewhere(queue, after)
    work = Transfer(nbytes)
    with queue.session:
        queue.begin(after)
        if queue.blocking and only_reads:  # no harm is done if it runs, so it saves a wait
            queue.submit(work, [*queue.due_readings(), *commands()])
            return work
        if queue.blocking:
            queue.audit()
        queue.submit(work, commands())
    return work


def host_bytes(queue: Queue, array: NDArray[Any]) -> PlainBytes:
    """Once earlier work has nothing more to write to the array."""
    host = PlainBytes(array)
    await_results(array, queue.session if find_pinned(host.raw) else None)
    return host


def upload_queue(session: Session, src: NDArray[Any]) -> Queue:
    """Inside `cllab.queued`, an upload returns at once if its data can be taken at the call."""
    if src.nbytes > _MAX_QUEUED_UPLOAD or isinstance(base_of(src), PinnedBase):
        return session.default
    return current_queue(session)


def upload(queue: Queue, dst: Region, src: NDArray[Any], after: Sequence[Work] = ()) -> Transfer:
    """`src` has `dst`'s dtype, and broadcasts to its shape."""
    host = host_bytes(queue, src)
    nbytes = dst.layout.nbytes

    def commands() -> list[Completion]:
        if not nbytes:
            return []
        dst.mark_set()
        if dst.contiguous and src.size == dst.layout.size:
            return [Upload(queue, dst.memory.handle, dst.offset, host, "array")]
        packed = Region.allocate(queue.session, src.shape, src.dtype)
        completion = Upload(queue, packed.memory.handle, 0, host, "array")
        spread = packed.viewed(np.broadcast_to(packed.layout, dst.layout.shape))
        move(queue, dst, spread, Label("scatter", "copy", nbytes))
        return [completion]

    return transfer(queue, after, nbytes, commands)


def download(queue: Queue, dst: NDArray[Any], src: Region, after: Sequence[Work] = ()) -> Transfer:
    host = host_bytes(queue, dst)

    def commands() -> list[Completion]:
        packed = src
        if not src.contiguous:
            packed = src.like()
            move(queue, packed, src, Label("gather", "copy", dst.nbytes))
        completion = Download(queue, host, packed.memory.handle, packed.offset, "array")
        completion.fetch()
        return [completion, Completion(packed)]

    return transfer(queue, after, dst.nbytes, commands, only_reads=not find_pinned(host.raw))


def between(queue: Queue, dst: Region, src: Region, after: Sequence[Work] = ()) -> Transfer:
    """`queue` is on `dst`'s device. From another device, the data comes through the host."""
    nbytes = dst.layout.nbytes
    if src.session is not dst.session:
        carried = np.empty(src.layout.shape, src.layout.dtype)
        download(src.session.default, carried, src, after)
        return upload(queue, dst, carried, after)

    def commands() -> list[Completion]:
        dst.mark_set()
        move(queue, dst, src, Label("array", "copy", nbytes))
        return []

    return transfer(queue, after, nbytes, commands)
