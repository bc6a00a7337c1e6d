"""Arguments that stay on the device, so that a launch can be repeated from the same inputs."""

import statistics
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from cllab.engine.binding.arguments import Argument, FixedArgument, HostArgument
from cllab.engine.devices.session import Queue, Session
from cllab.engine.devices.work import Completion, Run, Work
from cllab.engine.images.image_arguments import HostImageArgument
from cllab.engine.images.pixel_moves import between
from cllab.engine.launch.invocation import Invocation
from cllab.runtime.protocol import KernelArg

_ROUND_SECONDS = 0.002
_MAX_ROUND_LAUNCHES = 64
_WARM_UP_SECONDS = 0.025
TICK = 1e-9  # a coarse clock may say that a launch took no time


class BenchBuffers:
    """The arguments of timed launches, kept on the device. No result comes back from them.

    Trials on one array share its buffer, since a buffer's place in memory can alone make one
    kernel a few percent faster than its twin.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        with session:
            self.queue = Queue(session, "timing")
        self._completions: list[Completion] = []
        self._staged: dict[Hashable, KernelArg] = {}
        self._restorers: dict[KernelArg, Callable[[], object]] = {}

    def mount(self, call: Invocation, originals: Sequence[object]) -> "Trial":
        """`call` may be on copies of `originals`, which have to outlive the buffers."""
        with self.session:
            self.session.default.begin(())
            packed = [self._stage(argument, originals) for argument in call.arguments]
            self.session.default.submit(Work())
        return Trial(self, call, packed)

    def holds(self, call: Invocation, originals: Sequence[object]) -> bool:
        """Whether all of its arrays are here already, so that mounting it touches none of them."""
        return call.built.session is self.session and all(
            isinstance(each, FixedArgument)
            or (isinstance(each, HostArgument) and _key(each.owner, originals) in self._staged)
            for each in call.arguments
        )

    def restore(self, packed: Sequence[KernelArg]) -> None:
        """Also what only another trial writes, since this one may read it."""
        for handle, restore in self._restorers.items():
            if handle in packed:
                restore()

    def _stage(self, argument: Argument, originals: Sequence[object]) -> KernelArg:
        owner = argument.owner
        identity, param = id(originals[owner.slot.position]), owner.slot.param
        if isinstance(owner, HostArgument):
            binding = owner.binding
            handle = self._once(owner, _key(owner, originals))
            if binding.written and binding.upload and binding.host.nbytes:
                self._save_buffer(handle, binding.host.nbytes)
            return handle
        if isinstance(owner, HostImageArgument):
            return self._stage_image(owner, (identity, owner.spec, param.access))
        return argument.stage(self.session.default, self._completions)

    def _once(self, argument: Argument, key: Hashable) -> KernelArg:
        if key not in self._staged:
            self._staged[key] = argument.stage(self.session.default, self._completions)
        return self._staged[key]

    def _save_buffer(self, handle: KernelArg, nbytes: int) -> None:
        assert isinstance(handle, int)
        if handle not in self._restorers:
            saved, queue = self.session.allocate(nbytes), self.queue
            self.session.default.copy(saved.handle, 0, handle, 0, nbytes)
            self._restorers[handle] = lambda: queue.copy(handle, 0, saved.handle, 0, nbytes)

    def _stage_image(self, argument: HostImageArgument, key: Hashable) -> KernelArg:
        handle = self._once(argument, key)
        if argument.slot.param.access == "read_write" and handle not in self._restorers:
            argument.stage(self.session.default, self._completions)
            stand_ins: list[Any] = self._completions[-2:]
            used, saved = (each.window for each in stand_ins)
            self._restorers[handle] = partial(between, self.queue, used, saved, argument.slot.name)
        return handle


def _key(owner: HostArgument, originals: Sequence[object]) -> Hashable:
    slot = owner.slot
    return id(originals[slot.position]), slot.param.dtype, slot.param.lanes, owner.binding.upload


class Trial:
    """One launch, repeated. A round of short launches is queued at once, as real work would be."""

    def __init__(
        self, buffers: BenchBuffers, call: Invocation, packed: Sequence[KernelArg]
    ) -> None:
        self.runs = 0
        self._buffers = buffers
        self._built = call.built
        self._ndrange = call.ndrange
        self._packed = packed
        self._round_launches = 1

    def warm_up(self) -> float:
        """Lets caches fill, clocks rise, and a driver finish compiling. Returns the last sample."""
        end, seconds = time.perf_counter() + _WARM_UP_SECONDS, 0.0
        while time.perf_counter() < end:
            seconds = self.sample()
        self.runs = 0
        return seconds

    def sample(self) -> float:
        count, start = self._round_launches, time.perf_counter()
        seconds = [run.seconds for run in self._round(count)]
        fitting = int(count * _ROUND_SECONDS / (time.perf_counter() - start))
        self._round_launches = min(max(fitting, 1), _MAX_ROUND_LAUNCHES)
        self.runs += count
        return max(statistics.median(seconds), TICK)

    def _round(self, count: int) -> list[Run]:
        built, queue = self._built, self._buffers.queue
        name = built.signature.name
        runs = [Run(name, self._ndrange, built.session.info.name) for _ in range(count)]
        with built.session, queue.runtime.capture() if built.signature.prints else nullcontext():
            for run in runs:
                self._buffers.restore(self._packed)
                event = queue.launch(built.resource.handle, self._packed, self._ndrange)
                queue.submit(run, (), event, name)
            queue.wait()
        return runs
