"""Running an invocation on copies: once with its guards, or mounted for repeats."""

import statistics
import time
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager

import numpy as np

from cllab.engine.binding.arguments import HostArgument
from cllab.engine.binding.markers import Out, bare
from cllab.engine.devices.backend import Backend
from cllab.engine.devices.printing import held_printing
from cllab.engine.devices.profile import profile
from cllab.engine.devices.room import holding
from cllab.engine.images.image_arguments import HostImageArgument
from cllab.engine.launch.invocation import Invocation
from cllab.engine.memory.pinned import find_pinned, pinned
from cllab.model.errors import ArgumentError, LaunchError
from cllab.model.span import Span
from cllab.render.profiles.idle import busy_seconds
from cllab.tools.apart import backend_apart
from cllab.tools.bench.repeating import TICK, BenchBuffers, Trial
from cllab.tools.check.copies import COPIES, total_bytes

_TRANSFER_REPEATS = 5
_TRANSFER_SECONDS = 0.2
_SLOW_KERNEL_SECONDS = 1.0  # beside it, the cost of a first transfer does not matter


class Benchmark:
    """An invocation that is measured on copies of its arguments, in the worker of `backend`."""

    def __init__(self, invocation: Invocation, backend: Backend) -> None:
        invocation.check_overrun()
        self.call = invocation
        self.name = invocation.signature.name
        self._backend = backend
        if not invocation.ndrange.count:
            raise LaunchError(f"{self.name}: the range is empty, so there is nothing to time.")

    def rehearse(self, copies: Sequence[object]) -> float:
        """One ordinary launch, with all its guards, and no printing. Returns its seconds."""
        with held_printing():
            return max(self.call.copy(self._backend, copies).run().seconds, TICK)

    def mount(self, buffers: BenchBuffers) -> Trial:
        originals = list(map(bare, self.call.values))
        is_held = buffers.holds(self.call, originals)
        return buffers.mount(self.call if is_held else self.call.copy(self._backend), originals)

    def transfers(self) -> tuple[float, float]:
        """Rehearses, and returns the seconds that uploads and downloads add to an ordinary call."""
        on_host = HostArgument | HostImageArgument
        moved = {each.slot.name for each in self.call.arguments if isinstance(each, on_host)}
        deadline = time.perf_counter() + _TRANSFER_SECONDS
        repeats: list[tuple[float, float]] = []
        while len(repeats) < 2 or (
            len(repeats) < _TRANSFER_REPEATS and time.perf_counter() < deadline
        ):
            copies = self._pinned_alike(self.call.copied_values())
            with profile() as recorded:
                seconds = self.rehearse(copies)
            spans = recorded.spans
            repeats.append((_covered(spans, "upload", moved), _covered(spans, "download", moved)))
            if not moved or seconds > _SLOW_KERNEL_SECONDS:
                return repeats[0]
        uploads, downloads = zip(*repeats[1:], strict=True)  # the first fills the pools
        return statistics.median(uploads), statistics.median(downloads)

    def _pinned_alike(self, copies: list[object]) -> list[object]:
        hosts = [each for each in self.call.arguments if isinstance(each, HostArgument)]
        for argument in hosts:
            alone = sum(each.owner is argument.owner for each in hosts) == 1
            if alone and find_pinned(argument.host.raw):
                original = argument.host.array
                copy = pinned(original.shape, original.dtype)
                np.copyto(copy, original)
                copies[argument.slot.position] = copy if argument.binding.upload else Out(copy)
        return copies


def timing_backend(invocations: Sequence[Invocation]) -> Backend:
    """A worker apart, except that only the user's has the values of a program's variables."""
    backend = invocations[0].backend
    if any(each.backend is not backend for each in invocations):
        raise ArgumentError("These launches are on different devices. Use .bench(...) on each.")
    is_stateful = any(each.signature.stateful for each in invocations)
    return backend if is_stateful else backend_apart(backend)


def holding_workers(
    invocations: Sequence[Invocation], backend: Backend
) -> AbstractContextManager[None]:
    nbytes = COPIES * max(total_bytes(each.arguments) for each in invocations)
    return holding(invocations[0].backend, backend, nbytes=nbytes)


def _covered(spans: Sequence[Span], kind: str, names: Collection[str]) -> float:
    return busy_seconds(span for span in spans if span.kind == kind and span.name in names)
