"""Memory that holds all the numpy arguments of a small launch, kept from one launch to the next."""

import operator
from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.interrupts import uninterrupted
from cllab.engine.devices.session import Queue, Reclaimable, Resource, Session
from cllab.engine.memory.guards import GUARD_BYTES, guard_byte, guarded_size
from cllab.engine.memory.memcpy import SHARED_FROM, copy_bytes
from cllab.engine.memory.shapes import Shape
from cllab.engine.memory.staging import Staging
from cllab.runtime.limits import fitted
from cllab.runtime.protocol import Command

_IDLE_BYTES = 64 << 20
_MAX_BLOCKS = 32
_EARLY_BYTES = 1 << 20  # so many are worth a transfer of their own, while the next array is copied


class Member(NamedTuple):
    """One numpy argument of a launch."""

    position: int
    shape: Shape
    dtype: np.dtype[Any]
    nbytes: int
    upload: bool
    written: bool


class Guards(NamedTuple):
    member: Member
    before: NDArray[np.uint8]
    after: NDArray[np.uint8]
    intact: bytes


class HostBlock:
    """A GPU gets all the arrays in one transfer, and gives them back in one.

    Where the kernel works on the host's memory, each stays apart, so that a wild write crashes.
    """

    def __init__(self, session: Session, members: Sequence[Member]) -> None:
        self.nbytes = sum(member.nbytes for member in members)
        self.handles: list[tuple[int, int]] = []  # with their positions
        self.uploads: list[Command] = []
        self.downloads: list[Command] = []
        self._early: dict[int, Command] = {}  # by the position after which each is sent
        self._held: list[object] = []
        self._guards: list[Guards] = []
        self._inputs: list[tuple[int, NDArray[Any]]] = []
        self._results: dict[int, NDArray[Any]] = {}
        if session.shares_memory:
            for member in members:
                staging = Staging(session, member.nbytes)
                self._held.append(staging)
                self._add(member, np.asarray(staging.segment), staging.buffer)
        else:
            self._pack(session, members)

    def load(self, arrays: dict[int, NDArray[Any]], queue: Queue) -> None:
        for position, own in self._inputs:
            if own.nbytes < SHARED_FROM:
                own[...] = arrays[position]
            else:
                _copy(own, arrays[position])
            if position in self._early:
                queue.post_ahead(self._early[position])

    def broken_guards(self) -> Guards | None:
        for guards in self._guards:
            if guards.before.tobytes() + guards.after.tobytes() != guards.intact:
                return guards
        return None

    def deliver(self, arrays: dict[int, NDArray[Any]]) -> None:
        """All of the results or, if Stop comes first, none."""
        results = self._results
        if self.nbytes >= SHARED_FROM:
            with uninterrupted():
                for position, own in results.items():
                    _copy(arrays[position], own)
        else:  # no Python runs between the copies
            any(map(operator.setitem, map(arrays.get, results), repeat(...), results.values()))  # type: ignore[arg-type]

    def _pack(self, session: Session, members: Sequence[Member]) -> None:
        """In the order read, read and written, written: so each transfer is one stretch."""
        members = sorted(members, key=lambda member: (not member.upload, member.written))
        sizes = [guarded_size(member.nbytes) for member in members]
        staging, whole = Staging(session, sum(sizes)), session.allocate(sum(sizes))
        self._held += [staging, whole]
        host, device = staging.host.handle, whole.handle
        start = sent = uploaded = 0
        first_written = None
        for at, (member, size) in enumerate(zip(members, sizes, strict=True)):
            if member.upload and start - sent >= _EARLY_BYTES:
                early: Command = ("copy", device, sent, host, GUARD_BYTES + sent, start - sent)
                self._early[members[at - 1].position], sent = early, start
            buffer = session.view(whole, start + GUARD_BYTES, member.nbytes)
            self._add(member, staging.data[start : start + size], buffer)
            if member.written and first_written is None:
                first_written = start
            start += size
            uploaded = start if member.upload else uploaded
        session.default.run_all("", [("copy", device, 0, host, GUARD_BYTES, start)])
        if uploaded:
            self.uploads.append(("copy", device, sent, host, GUARD_BYTES + sent, uploaded - sent))
        if (first := first_written) is not None:
            self.downloads.append(("copy", host, GUARD_BYTES + first, device, first, start - first))

    def _add(self, member: Member, memory: NDArray[np.uint8], buffer: Resource) -> None:
        before, data, after = np.split(memory, [GUARD_BYTES, GUARD_BYTES + member.nbytes])
        before[:] = after[:] = guard_byte(member.position)
        own = data.view(member.dtype).reshape(member.shape)
        self._held.append(buffer)
        self.handles.append((member.position, buffer.handle))
        if member.upload:
            self._inputs.append((member.position, own))
        if member.written:
            self._results[member.position] = own
            self._guards.append(Guards(member, before, after, before.tobytes() + after.tobytes()))


def _copy(dst: NDArray[Any], src: NDArray[Any]) -> None:
    copy_bytes(dst.reshape(-1).view(np.uint8), src.reshape(-1).view(np.uint8))


class HostBlocks(Reclaimable):
    """A session's idle blocks. One that a launch failed on, or was stopped on, is not put back."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._max_bytes = fitted(_IDLE_BYTES)
        self._idle: dict[object, HostBlock] = {}  # the longest idle first

    def take(self, key: object, members: Sequence[Member]) -> HostBlock:
        if block := self._idle.pop(key, None):
            return block
        idle, nbytes = self._idle, sum(member.nbytes for member in members)
        while idle and (
            len(idle) >= _MAX_BLOCKS
            or nbytes + sum(each.nbytes for each in idle.values()) > self._max_bytes
        ):
            del idle[next(iter(idle))]
        return HostBlock(self._session, members)

    def put(self, key: object, block: HostBlock) -> None:
        self._idle[key] = block

    def give_back(self) -> None:
        self._idle.clear()
