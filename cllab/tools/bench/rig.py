"""Arguments that stay on the device, so that a launch can be repeated from the same inputs."""

import statistics
import time
from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from typing import NamedTuple

from cllab.core.binding.arguments import Argument, HostArgument
from cllab.core.launch import Call
from cllab.core.queue import Queue
from cllab.core.session import Resource, Session
from cllab.core.work import Lease, Run, Work
from cllab.runtime.protocol import KernelArg

_ROUND_SECONDS = 0.002
_MAX_ROUND_LAUNCHES = 64
_WARM_UP_SECONDS = 0.025
_TICK = 1e-9  # a coarse clock may say that a launch took no time


class _Snapshot(NamedTuple):
    target: int
    saved: Resource
    nbytes: int


class Rig:
    """Nothing comes back from it. Trials on one array share its buffer, since the place of a
    buffer in memory can alone make one kernel a few percent faster than its twin.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        with session:
            self.queue = Queue(session, "timing")
        self._leases: list[Lease] = []
        self._buffers: dict[Hashable, KernelArg] = {}
        self._snapshots: dict[int, _Snapshot] = {}

    def mount(self, call: Call, originals: Sequence[object]) -> "Trial":
        """`call` may be on copies of `originals`, which have to outlive the rig."""
        with self.session:
            queue = self.session.default
            queue.begin(())
            packed = [self._lend(argument, originals) for argument in call.arguments]
            for argument, handle in zip(call.arguments, packed, strict=True):
                if _needs_restoring(argument) and isinstance(handle, int):
                    self._save(handle, argument)
            queue.submit(Work())
        return Trial(self, call, packed)

    def restore(self, packed: Sequence[KernelArg]) -> None:
        """Also what only another trial writes, since this one may read it."""
        for target, saved, nbytes in self._snapshots.values():
            if target in packed:
                self.queue.copy(target, 0, saved.handle, 0, nbytes)

    def _lend(self, argument: Argument, originals: Sequence[object]) -> KernelArg:
        if not isinstance(argument, HostArgument):
            return argument.lend(self.session.default, self._leases)
        owner = argument.owner
        param = owner.slot.param
        key = (id(originals[owner.slot.position]), param.dtype, param.lanes, owner.terms.upload)
        if key not in self._buffers:
            self._buffers[key] = argument.lend(self.session.default, self._leases)
        return self._buffers[key]

    def _save(self, handle: int, argument: Argument) -> None:
        assert isinstance(argument, HostArgument)
        if handle not in self._snapshots:
            nbytes = argument.host.nbytes
            self._snapshots[handle] = _Snapshot(handle, self.session.allocate(nbytes), nbytes)
            self.session.default.copy(self._snapshots[handle].saved.handle, 0, handle, 0, nbytes)


def _needs_restoring(argument: Argument) -> bool:
    if not isinstance(argument, HostArgument) or argument.owner is not argument:
        return False
    return argument.terms.written and argument.terms.upload and argument.host.nbytes > 0


class Trial:
    """One launch on a rig. A round of short launches is queued at once, as real work would be."""

    def __init__(self, rig: Rig, call: Call, packed: Sequence[KernelArg]) -> None:
        self.runs = 0
        self._rig = rig
        self._built = call.built
        self._ndrange = call.ndrange
        self._packed = packed
        self._round_launches = 1

    def warm_up(self) -> None:
        """Lets caches fill, clocks rise, and a driver finish compiling."""
        end = time.perf_counter() + _WARM_UP_SECONDS
        while time.perf_counter() < end:
            self.sample()
        self.runs = 0

    def sample(self) -> float:
        count, start = self._round_launches, time.perf_counter()
        seconds = [run.seconds for run in self._round(count)]
        fitting = int(count * _ROUND_SECONDS / (time.perf_counter() - start))
        self._round_launches = min(max(fitting, 1), _MAX_ROUND_LAUNCHES)
        self.runs += count
        return max(statistics.median(seconds), _TICK)

    def _round(self, count: int) -> list[Run]:
        built, queue = self._built, self._rig.queue
        name = built.signature.name
        runs = [Run(name, self._ndrange, built.session.info.name) for _ in range(count)]
        with built.session, queue.runtime.capture() if built.signature.prints else nullcontext():
            for run in runs:
                self._rig.restore(self._packed)
                event = queue.launch(built.resource.handle, self._packed, self._ndrange)
                queue.submit(run, (), event, name)
            queue.wait()
        return runs
