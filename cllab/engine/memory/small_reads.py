"""Reading a few elements in one exchange with the worker, as a loop reads its residual."""

from cllab.engine.devices.queue import open_recordings
from cllab.engine.devices.session import Session
from cllab.engine.devices.spans import recorders
from cllab.engine.memory.array_guards import Auditor
from cllab.engine.memory.region import Region
from cllab.runtime.protocol import MAX_READ_BYTES


def read_few(region: Region, at: int, nbytes: int) -> bytes | None:
    """From `at` in the region's buffer. None if it takes an ordinary download, or one to fail."""
    if recorders or open_recordings or not 0 < nbytes <= MAX_READ_BYTES:
        return None
    return region.session.perform(_read, region.session, region.memory.handle, at, nbytes)


def _read(session: Session, buffer: int, at: int, nbytes: int) -> bytes | None:
    busy, default = session.busy, session.default
    queue = session.deferred if busy else default
    if not queue or len(busy) > (queue in busy) or not queue.is_plain():
        return None
    if not (queue.unverified or default.unverified):
        return queue.read(buffer, at, nbytes, ())
    marks, guarded = [*queue.unverified, *default.unverified], session.owned(Auditor).buffers
    wholes = {each.memory.handle for handle, _ in marks if (each := guarded.get(handle))}
    data = queue.read(buffer, at, nbytes, [*filter(None, wholes)])
    if data is not None:
        for mark in marks:
            default.unverified.pop(mark, None)
    return data
