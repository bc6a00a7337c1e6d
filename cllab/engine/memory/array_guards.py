"""The guard zones of device arrays, and reading them after launches."""

import itertools
import weakref
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.queue import CommandQueue
from cllab.engine.devices.room import make_room
from cllab.engine.devices.session import Queue, Session
from cllab.engine.devices.work import Completion
from cllab.engine.memory.guards import GUARD_BYTES, overrun, overrun_fault
from cllab.engine.memory.staging import Staging
from cllab.model.errors import KernelFault
from cllab.model.signature import Param
from cllab.runtime.protocol import Ends

_TRAY_BYTES = 4 * GUARD_BYTES
_TRAYS_AT_ONCE = 64

_numbers = itertools.count()


class Writer(Protocol):
    """A kernel's parameter, through which it may have written."""

    kernel: str
    name: str
    param: Param


def guarded_start(session: Session, nbytes: int) -> int:
    """Where the data begins in a GuardedBuffer."""
    return GUARD_BYTES if nbytes + 2 * GUARD_BYTES <= session.info.max_allocation else 0


class GuardedBuffer:
    """`data` lies at `start` in `memory`. One as large as the device allows has no guards."""

    def __init__(self, session: Session, nbytes: int) -> None:
        if session.info.uses_host_memory:
            make_room(nbytes, session)
        self.nbytes = nbytes
        self.word = _guard_word(next(_numbers))
        self.start = guarded_start(session, nbytes)
        if not self.start:
            self.memory = self.data = session.allocate(nbytes)
            return
        auditor = session.owned(Auditor)
        self.memory = session.allocate(nbytes + 2 * GUARD_BYTES, ends=Ends(self.word, GUARD_BYTES))
        self.data = session.view(self.memory, GUARD_BYTES, nbytes)
        auditor.buffers[self.data.handle] = self

    def release(self) -> None:
        self.data.release()
        self.memory.release()


class Tray:
    """Host memory for two pairs of zones, each pair from just outside a stretch of a buffer."""

    def __init__(self, staging: Staging, at: int) -> None:
        self._host, self._at = staging.host, GUARD_BYTES + at
        self.pairs = staging.data[at : at + _TRAY_BYTES].reshape(2, 2, GUARD_BYTES)

    def read(self, queue: Queue, pair: int, buffer: int, start: int, nbytes: int) -> None:
        for own, theirs in self._places(pair, start, nbytes):
            queue.copy(self._host.handle, own, buffer, theirs, GUARD_BYTES)

    def write(self, queue: Queue, pair: int, buffer: int, start: int, nbytes: int) -> None:
        for own, theirs in self._places(pair, start, nbytes):
            queue.copy(buffer, theirs, self._host.handle, own, GUARD_BYTES)

    def _places(self, pair: int, start: int, nbytes: int) -> list[tuple[int, int]]:
        own = self._at + 2 * pair * GUARD_BYTES
        return [(own, start - GUARD_BYTES), (own + GUARD_BYTES, start + nbytes)]


class Auditor:
    """A session's guarded buffers, by the handle that kernels get, and the trays to read them."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.buffers: weakref.WeakValueDictionary[int, GuardedBuffer]
        self.buffers = weakref.WeakValueDictionary()
        self.trays: list[Tray] = []
        self._add_trays()  # now, since NVIDIA's driver waits for running kernels to pin memory
        session.read_guards = self.readings

    def take_tray(self) -> Tray:
        if not self.trays:
            self._add_trays()
        return self.trays.pop()

    def readings(self, handles: Iterable[int]) -> list[Completion]:
        """Queues them on the default queue, for launches that ended without one."""
        queue, readings = self._session.default, []
        for handle in set(handles):
            if (buffer := self.buffers.get(handle)) and buffer.data.handle:
                readings.append(GuardReading(queue, buffer, ()))
                readings[-1].fetch()
            else:
                _forget(queue, handle)
        return [*readings]

    def _add_trays(self) -> None:
        staging = Staging(self._session, _TRAYS_AT_ONCE * _TRAY_BYTES)
        self.trays += [Tray(staging, at) for at in range(0, staging.nbytes, _TRAY_BYTES)]


class GuardReading(Completion):
    """It blames `writers`, and all that has had the buffer since its guards were last read."""

    def __init__(
        self, queue: Queue, buffer: GuardedBuffer, writers: Sequence[Writer], *, whole: bool = True
    ) -> None:
        super().__init__()
        self._queue, self._buffer, self._whole = queue, buffer, whole
        self._auditor = queue.session.owned(Auditor)
        self._tray = self._auditor.take_tray()
        self._tray.pairs[1].view(np.uint32)[...] = np.frombuffer(buffer.word, np.uint32)
        self._handle = buffer.data.handle
        self._is_late = not writers
        self._writers = list(dict.fromkeys([*writers, *self._earlier_writers()]))
        if queue.blocking:  # so that they are still to blame if Stop drops this reading
            queue.unverified |= {(self._handle, writer): 0 for writer in writers}

    def fetch(self) -> None:
        self._tray.read(self._queue, 0, *self._place)
        if not self._queue.blocking:  # or the launches queued behind it would share the blame
            self._tray.write(self._queue, 1, *self._place)

    def verify(self) -> None:
        queue, (seen, armed) = self._queue, self._tray.pairs
        changes = None if seen.tobytes() == armed.tobytes() else seen ^ armed
        if queue.blocking:
            if changes is not None and self._buffer.memory.handle:
                self._tray.write(queue, 1, *self._place)
                queue.runtime.wait(queue.handle, queue.last_event)
            _forget(queue, self._handle)
        self._auditor.trays.append(self._tray)
        if changes is None:
            return
        fault = blame(self._writers, self._buffer.nbytes, changes, whole=self._whole)
        if self._is_late:
            fault.cause += " That was in an earlier launch."
            fault.is_late = True
        raise fault

    @property
    def _place(self) -> tuple[int, int, int]:
        return self._buffer.memory.handle, GUARD_BYTES, self._buffer.nbytes

    def _earlier_writers(self) -> Iterable[Writer]:
        session = self._queue.session
        for queue in (session.default, *session.busy):
            yield from (each for handle, each in list(queue.unverified) if handle == self._handle)
            for other in queue.completions_in_flight() if self._is_late else ():
                if isinstance(other, GuardReading):
                    yield from other.writers_of(self._buffer)

    def writers_of(self, buffer: GuardedBuffer) -> Sequence[Writer]:
        return self._writers if buffer is self._buffer else ()


def blame(
    writers: Sequence[Writer], nbytes: int, changes: NDArray[np.uint8], *, whole: bool = True
) -> KernelFault:
    """`changes` are the zones before and after the data, with zero for each byte that is intact."""
    first = writers[0]
    kernels = list(dict.fromkeys(writer.kernel for writer in writers))
    who = " or ".join(kernels)
    if whole:
        finding = overrun(who, first.name, first.param, nbytes, changes[0], changes[1], 0)
    else:
        finding = f"{who} wrote outside the array that {first.name} is part of."
    aliases = (f"{each.name} in {each.kernel}" for each in writers if each.name != first.name)
    if also := " and ".join(dict.fromkeys(aliases)):
        finding += f" That array is also {also}."
    return overrun_fault(first.kernel, finding)


def _forget(queue: CommandQueue, handle: int) -> None:
    for mark in list(queue.unverified):
        if mark[0] == handle:
            del queue.unverified[mark]


def _guard_word(number: int) -> bytes:
    """Repeated, it is a small negative number in every float type, which most arithmetic changes.

    It differs between arrays, or `b[i] = a[i]` would copy one guard over another unnoticed.
    """
    low = 0x81 + number % 47
    return bytes([low, 0xB1 + number % 13, low, 0xB5])
