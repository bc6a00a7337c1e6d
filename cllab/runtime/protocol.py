"""The seam between the lab and a driver: plain data and integer handles.

The caller chooses every handle and event number, and never uses one twice, so nothing that is
queued needs a reply. A queued command that fails is reported by the next `wait`. Only a worker can
honour a `timeout`, by raising Unresponsive.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from cllab.model.device_info import ImageFormat
from cllab.model.ndrange import Sizes
from cllab.model.signature import DriverKernel
from cllab.runtime.printed import Printed
from cllab.runtime.segment import Segment

KILLED = "the worker was killed, perhaps for lack of memory"  # a `killed` fault's wording


class LocalBytes(NamedTuple):
    nbytes: int


KernelArg = int | bytes | LocalBytes  # a handle, a value, or local memory
Stamps = tuple[int, int, int, int]  # queued, submitted, start, end: ns on the device's clock
Times = tuple[dict[int, int], dict[int, Stamps]]


class ImageSpec(NamedTuple):
    type_name: str  # "image2d_t"
    format: ImageFormat
    sizes: Sizes  # x first, and an array's layers last
    writable: bool  # by kernels: some formats can only be read


class Ends(NamedTuple):
    """What a new buffer starts and ends with: `nbytes` of a repeated pattern."""

    pattern: bytes
    nbytes: int


# Plain tuples, which are quicker to make and to send. The fields are those of the methods.
LaunchCommand = tuple[int, tuple[KernelArg, ...], Sizes, Sizes | None, Sizes | None]
CopyCommand = tuple[Literal["copy"], int, int, int, int, int]
FillCommand = tuple[Literal["fill"], int, int, int, bytes]
Command = LaunchCommand | CopyCommand | FillCommand

MAX_READ_BYTES = 2048
Flag = tuple[int, int, str]  # a buffer, an offset in it, and the dtype of the number there


class Unit(NamedTuple):
    code: str | bytes  # OpenCL C, or SPIR-V
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class BuildRequest:
    """The code of one program. Several units are compiled apart and linked."""

    units: tuple[Unit, ...]
    link: bool = True  # false: compile only, as for a library
    only: str = ""  # the one kernel to make, where the driver may be unable to make the others


@dataclass(frozen=True)
class BuildResult:
    logs: tuple[str, ...]  # one for each unit that was reached
    kernels: tuple[DriverKernel, ...] = ()
    failure: str = ""  # the driver's error code

    @property
    def log(self) -> str:
        return "\n".join(self.logs).strip()


class DriverRefusal(Exception):
    """The driver turned a call down. It is still usable."""


class DriverFault(Exception):
    """The driver failed, or its process died. Nothing made in it can be used again."""

    def __init__(self, cause: str, *, killed: bool = False) -> None:
        super().__init__(cause)
        self.killed = killed  # from outside, so perhaps by no fault of the work in hand


class BuildFault(DriverFault):
    """A fault during a build."""


class Unresponsive(Exception):
    """No answer came in the time allowed."""


class Runtime(Protocol):
    """One open device."""

    def build(self, program: int, request: BuildRequest) -> BuildResult: ...

    def binary(self, program: int) -> bytes: ...

    def kernel(self, handle: int, program: int, name: str) -> None: ...

    def queue(self, handle: int) -> None:
        """Makes an in-order queue."""

    def allocate(
        self, handle: int, nbytes: int, image: ImageSpec | None = None, ends: Ends | None = None
    ) -> None:
        """Makes a buffer, or that image."""

    def sampler(self, handle: int, normalized: bool, address: str, filter_: str) -> None: ...

    def attach(self, handle: int, segment: Segment) -> None:
        """Makes host memory usable in `copy` and `view`, pinned where that is faster."""

    def view(self, handle: int, parent: int, offset: int, nbytes: int) -> None:
        """Makes a buffer over part of another, or over part of an attached segment."""

    def release(self, handle: int) -> None:
        """Safe to call from a finaliser, in any thread."""

    def launch(
        self,
        queue: int,
        event: int,
        kernel: int,
        args: Sequence[KernelArg],
        sizes: Sizes,
        local: Sizes | None,
        offset: Sizes | None,
    ) -> None: ...

    def post(self, queue: int, event: int, command: Command, watcher: Callable[[], object]) -> None:
        """Queues and flushes it. Only a launch whose `watcher` gives something has to be timed."""

    def run(self, queue: int, step: LaunchCommand, timeout: float | None) -> int:
        """`launch` and `wait` in one, for the least delay. Returns the ns that it ran for."""

    def run_all(
        self, queue: int, commands: Sequence[Command], timed: int | None, timeout: float | None
    ) -> int:
        """As `run`, for any commands. `timed` is the index of the launch whose ns it returns."""

    def read(
        self,
        queue: int,
        buffer: int,
        at: int,
        nbytes: int,
        guarded: Sequence[int],
        timeout: float | None,
    ) -> bytes | None:
        """Up to MAX_READ_BYTES, once all that is on the queue has ended, which it forgets.

        None if a `guarded` buffer no longer has the ends that it was allocated with.
        """

    def replay(self, queue: int, event: int, commands: Sequence[Command], times: int) -> None:
        """Queues the commands `times` times over, as one event."""

    def replay_until(
        self,
        queue: int,
        event: int,
        commands: Sequence[Command],
        times: int,
        flag: Flag,
        timeout: float | None,
    ) -> int:
        """As `replay`, but it stops after a turn that leaves `flag` not zero. Returns the turns."""

    def copy(
        self, queue: int, event: int, dst: int, dst_at: int, src: int, src_at: int, nbytes: int
    ) -> None:
        """Either side may be an attached segment, but not both."""

    def copy_pixels(
        self,
        queue: int,
        event: int,
        dst: int,
        dst_at: int | Sizes,
        src: int,
        src_at: int | Sizes,
        sizes: Sizes,
    ) -> None:
        """Copies a box to or from an image, at an origin. Other memory holds its pixels packed."""

    def fill(self, queue: int, event: int, dst: int, at: int, nbytes: int, pattern: bytes) -> None:
        """The pattern's length is a power of two, up to 128, that divides `at` and `nbytes`."""

    def barrier(self, queue: int, event: int, after: Sequence[tuple[int, int]]) -> None:
        """Holds the queue until these (queue, event) pairs have ended."""

    def flush(self, timeout: float | None = None, *, urgent: bool = False) -> None:
        """Starts what is queued, without waiting for it. A worker batches all but the urgent."""

    def wait(
        self,
        queue: int,
        event: int,
        timed: Sequence[int] = (),
        stamped: Sequence[int] = (),
        timeout: float | None = None,
    ) -> Times:
        """Waits for a queue as far as `event`, and forgets its events up to there.

        Returns the ns that each `timed` event ran for, and the stamps of each `stamped` one,
        unless an earlier wait has forgotten it.
        """

    def finish(self, timeout: float | None = None) -> None:
        """Waits for every queue, and forgets nothing."""

    def clock_offset(self) -> int:
        """The ns to add to a stamp to get `time.perf_counter_ns`."""

    def capture(self) -> AbstractContextManager[Printed]:
        """What kernels print inside the block, once it is left."""

    def alive(self) -> bool: ...

    def close(self) -> None: ...
