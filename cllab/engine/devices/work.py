"""Work that was sent to a device, and the memory that it holds meanwhile."""

import math
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from cllab.model.errors import ArgumentError, Error
from cllab.model.ndrange import NDRange
from cllab.model.units import format_bytes, format_seconds


class WorkQueue(Protocol):
    """What work needs of the queue that it is on."""

    name: str
    handle: int
    session: Any
    unverified: dict[tuple[int, Any], int]

    def wait_for(self, work: "Work") -> None: ...
    def wait_until(self, event: int) -> None: ...
    def report(self, event: int) -> None: ...
    def audit(self, event: int) -> None: ...


class PinnedBase:
    """What a pinned array's chain of `.base` ends in."""


def base_of(array: NDArray[Any] | None) -> object:
    """The object, other than an array, whose memory this is a view of. None if it is numpy's."""
    base: object = array
    while isinstance(base, np.ndarray):
        base = base.base
    return base


class Completion:
    """Keeps memory alive until its work ends, and then brings the results home.

    Every completion of a launch is verified before any is delivered, so a failure changes nothing.
    Memory is recycled only after success.
    """

    target: NDArray[Any] | None = None  # host memory that will hold results
    in_place = False  # the device writes `target` itself, in its queue's order
    name = ""  # the parameter that it is for

    def __init__(self, *held: object) -> None:
        self.held = held

    @property
    def writes_directly(self) -> bool:
        """Whether `target` may change before `deliver`."""
        return self.in_place or isinstance(base_of(self.target), PinnedBase)

    def fetch(self) -> None:
        """Queues what has to follow the kernel."""

    def verify(self) -> None:
        """Raises if the kernel wrote where it must not."""

    def deliver(self) -> None:
        """Writes results to the user's memory."""

    def recycle(self) -> None:
        """Returns memory to its pool."""


class Work:
    """Something to wait on, or to pass in `after=`."""

    __slots__ = ("__weakref__", "behind", "elapsed", "error", "event", "queue")

    def __init__(self) -> None:
        self.queue: WorkQueue | None = None  # None once ended: Out[n] must hold no memory
        self.event = 0
        self.error: Error | None = None
        self.behind: WorkQueue | None = None  # its queue, if that may have a failure to report
        self.elapsed = 0.0

    def wait(self) -> Self:
        """Returns once the work has ended and its results are in place.

        It raises if the work failed, or if earlier work did and no wait has said so yet.
        """
        if queue := self.queue:
            queue.wait_for(self)
        if behind := self.behind:
            self.behind = None
            behind.report(self.event)
        if self.error:
            raise self.error
        if behind:
            behind.audit(self.event)
        return self

    def _state(self) -> str:
        if self.error:
            return f"failed with {type(self.error).__name__}"
        return f"queued on {self.queue.name}" if self.queue else "done"


class Run(Work):
    """What a launch returns. `output` is what the kernel printed.

    run = add.over(1024)(a, b, c)
    print(run.seconds)
    """

    __slots__ = ("_device", "_name", "_range", "output")

    def __init__(self, name: str, ndrange: NDRange | str, device: str) -> None:
        self.queue = self.error = self.behind = None  # as Work.__init__, with no call
        self.event, self.elapsed = 0, 0.0
        self._name = name
        self._range = ndrange
        self._device = device
        self.output = ""

    @property
    def seconds(self) -> float:
        """The kernel's time on the device, without transfers. Waits for it if need be."""
        return self.wait().elapsed

    def __repr__(self) -> str:
        timed = not (self.queue or self.error or math.isnan(self.elapsed))
        state = f"{format_seconds(self.elapsed)} on {self._device}" if timed else self._state()
        return f"{self._name}: {self._range}, {state}"


class Transfer(Work):
    """One copy or fill."""

    __slots__ = ("_nbytes",)

    def __init__(self, nbytes: int) -> None:
        super().__init__()
        self._nbytes = nbytes

    def __repr__(self) -> str:
        return f"transfer of {format_bytes(self._nbytes)}, {self._state()}"


class Replay(Run):
    """What `recording.replay` returns. `times` is how many turns it takes."""

    __slots__ = ("_launches", "times")

    def __init__(self, name: str, launches: int, times: int, device: str) -> None:
        super().__init__(name, "", device)
        self._launches = launches
        self.took(times)

    def took(self, times: int) -> None:
        self.times, self._range = times, f"{times * self._launches} launches"


class RecordedRun(Run):
    """What a launch returns inside a recording."""

    __slots__ = ()

    def __init__(self, name: str, ndrange: NDRange, device: str) -> None:
        super().__init__(name, ndrange, device)
        self.error = _not_run(name)


class RecordedTransfer(Transfer):
    """What a copy returns inside a recording."""

    __slots__ = ()

    def __init__(self, nbytes: int) -> None:
        super().__init__(nbytes)
        self.error = _not_run("This copy")


def _not_run(what: str) -> ArgumentError:
    return ArgumentError(f"{what} was recorded, not run. Use the recording's .replay().")
