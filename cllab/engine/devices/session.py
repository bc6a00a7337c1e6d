"""One life of a runtime: from its start to a crash, a Stop or a timeout."""

import gc
import time
from collections.abc import Callable, Hashable, Iterable
from types import TracebackType
from typing import Any, Self, TypeVar

from cllab.engine.devices.delivery import describe_arrays
from cllab.engine.devices.interrupts import is_stop, listen_for_stop
from cllab.engine.devices.queue import CommandQueue, new_handle
from cllab.engine.devices.work import Completion
from cllab.model import advice
from cllab.model.device_info import DeviceInfo
from cllab.model.errors import (
    DataLost,
    DeviceError,
    Error,
    KernelFault,
    KernelTimeout,
    LaunchError,
    explain_stop,
)
from cllab.model.units import format_bytes
from cllab.runtime.forks import at_fork
from cllab.runtime.locks import StoppableLock
from cllab.runtime.protocol import (
    BuildFault,
    DriverFault,
    DriverRefusal,
    Ends,
    ImageSpec,
    Runtime,
    Unresponsive,
)
from cllab.runtime.segment import Segment

T = TypeVar("T")

# After Stop, short work may finish, so that stopping a loop of launches loses no device memory.
_GRACE_SECONDS = 0.25
_CLOCK_SECONDS = 1.0  # how long a calibration is trusted

_WAS_KILLED = "the system killed the worker"

open_sessions: set["Session"] = set()


class Reclaimable:
    """Something that a session owns, and that keeps memory which it can do without."""

    def give_back(self) -> None:
        raise NotImplementedError

    def idle_handles(self) -> Iterable[int]:
        """Those in `user_memory` that it keeps for no array."""
        return ()


class Queue(CommandQueue):
    """A queue, through which its users reach the whole session."""

    session: "Session"


class Session:
    """`with session:` takes its lock, and turns the runtime's failures into cllab's errors."""

    def __init__(self, runtime: Runtime, info: DeviceInfo, *, isolated: bool) -> None:
        self.runtime = runtime
        self.info = info
        self.isolated = isolated
        self.shares_memory = False  # kernels work directly on host memory
        self.timeout: float | None = None
        self.ended = ""  # why, as a clause: "twice crashed"
        self.lock = StoppableLock()
        self.default = Queue(self, "default", blocking=True)
        self.deferred: Queue | None = None  # of `cllab.queued`
        self.busy: set[Queue] = set()  # streams with work in flight, or a failure to report
        self.user_memory: dict[int, int] = {}  # bytes by handle, of arrays and images
        self.scratch: set[int] = set()  # those of them that cllab made for itself
        # Queues the reading of these buffers' guards. It is set once a buffer has any.
        self.read_guards: Callable[[Iterable[int]], list[Completion]] | None = None
        self.crash_advice: dict[str, str] = {}  # by kernel, from its last launch's checks
        self.plans: dict[Hashable, Any] = {}  # of array operations, by their operands' forms
        self._stopping = False  # Stop is ending the worker under another thread
        self._owned: dict[Any, Any] = {}
        self._clock = (0, -_CLOCK_SECONDS)
        open_sessions.add(self)

    def __enter__(self) -> Self:
        listen_for_stop()
        locked = False
        try:
            for _ in map(self.lock.acquire, (True,)):  # Stop cannot come before a loop's body
                locked = True
            if self.ended:
                raise self._ended_error()
        except BaseException:
            if locked:
                self.lock.release()
            else:
                self._stop_other_thread()
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        try:
            if error and (failure := self.recover(error)):
                raise failure from None
        finally:
            self.lock.release()

    def perform(self, action: Callable[..., T], *args: Any) -> T:
        """As `with session`, for a tight loop. There Stop may well land as `__exit__` begins."""
        listen_for_stop()
        locked = False
        try:
            with self.lock:
                locked = True
                if self.ended:
                    raise self._ended_error()
                try:
                    return action(*args)
                except BaseException as error:
                    if failure := self.recover(error):
                        raise failure from None
                    raise
        except BaseException as error:
            if not locked and is_stop(error):
                self._stop_other_thread()
            raise

    def owned(self, make: Callable[["Session"], T]) -> T:
        """This session's one pool or cache of a kind, made on first use."""
        if make not in self._owned:
            self._owned[make] = make(self)
        value: T = self._owned[make]
        return value

    def drain(self) -> None:
        """Waits for every stream."""
        for queue in list(self.busy):
            queue.wait()

    def settle(self) -> None:
        """Waits for work that would have blocked, had it not been small or in `cllab.queued`."""
        if self.default.ahead:
            self.perform(self.default.settle)
        if self.deferred and self.deferred in self.busy:
            self.deferred.wait()

    def stop(self, stop: BaseException) -> None:
        """For a Stop that was raised outside the session, with work still in flight."""
        with self.lock:
            self.recover(stop)

    def memory_in_use(self) -> dict[int, int]:
        """As `user_memory`, without what is only pooled."""
        in_use = self.user_memory.copy()
        for kept in self._reclaimable():
            for handle in kept.idle_handles():
                in_use.pop(handle, None)
        return in_use

    def check_size(self, nbytes: int, what: str) -> None:
        if nbytes > self.info.max_allocation:
            raise DeviceError(
                f"{what} needs {format_bytes(nbytes)}, but {self.info.name} allows "
                f"{format_bytes(self.info.max_allocation)} in one piece. Split the data."
            )

    def allocate(
        self, nbytes: int, image: ImageSpec | None = None, ends: Ends | None = None
    ) -> "Resource":
        """A buffer or an image. Out of memory, it first gives up pooled and unreachable ones."""
        info = self.info
        self._outlast_kernels()
        for last_try in (False, True):
            in_use = sum(self.user_memory.copy().values()) if nbytes > 1 << 20 else 0
            if in_use + nbytes <= info.global_memory:
                buffer = Resource(self)
                try:
                    self.runtime.allocate(buffer.handle, nbytes, image, ends)
                    return buffer
                except DriverRefusal:
                    pass
            if not last_try:
                for kept in self._reclaimable():
                    kept.give_back()
                gc.collect()
        raise DeviceError(
            f"{info.name} is out of memory: {format_bytes(nbytes)} more does not fit, with "
            f"{format_bytes(sum(self.user_memory.copy().values()))} of "
            f"{format_bytes(info.global_memory)} in use here. Call .free() on arrays that you no "
            "longer need."
        )

    def attach(self, segment: Segment) -> "Resource":
        self._outlast_kernels()
        host = Resource(self)
        self.runtime.attach(host.handle, segment)
        return host

    def view(self, parent: "Resource", offset: int, nbytes: int) -> "Resource":
        view = Resource(self, parent)
        self.runtime.view(view.handle, parent.handle, offset, max(nbytes, 1))
        return view

    def clock_offset(self) -> int:
        offset, taken = self._clock
        if time.monotonic() - taken > _CLOCK_SECONDS:
            offset = self.runtime.clock_offset()
            self._clock = (offset, time.monotonic())
        return offset

    def end(self, reason: str, error: Error | None = None) -> None:
        """Work in flight fails with `error`."""
        if not self.ended:
            self.ended = reason
            open_sessions.discard(self)
            self.runtime.close()
            self._abandon(error or DataLost(f"This work was lost when {reason}. Run it again."))
            self._owned.clear()
            self.plans.clear()
            self.read_guards = None
            self.user_memory.clear()

    def notice_death(self) -> None:
        """Ends the session if its worker died while nothing ran, so that a new one can start."""
        with self.lock:
            if not self.ended and not self.busy and not self.runtime.alive():
                self.end(_WAS_KILLED)

    def _reclaimable(self) -> list[Reclaimable]:
        return [kept for kept in list(self._owned.values()) if isinstance(kept, Reclaimable)]

    def _ended_error(self) -> DataLost:
        return DataLost(f"The device's worker ended when {self.ended}. Run this again.")

    def _kernels_in_flight(self) -> list[str]:
        return [name for queue in (self.default, *self.busy) for name in queue.kernels_in_flight()]

    def _outlast_kernels(self) -> None:
        """A GPU's driver may wait for running kernels before it gives memory, with no timeout."""
        if self.timeout and (kernels := self._kernels_in_flight()):
            self.runtime.finish(self.timeout * len(kernels))

    def _abandon(self, error: Error) -> None:
        for queue in (self.default, *self.busy):
            queue.abandon(error)
        self.busy.clear()

    def recover(self, error: BaseException) -> Error | None:
        """With the lock: acts on what a call to the runtime raised. Returns an error to raise."""
        if self.ended or isinstance(error, Error):
            return None
        names = list(dict.fromkeys(self._kernels_in_flight()))
        culprit = " or ".join(names) or "the driver"
        failure: Error
        if isinstance(error, DriverRefusal):
            failure = _refusal(names, str(error))
            self._abandon(failure)
        elif isinstance(error, DriverFault) and self._stopping:
            failure = DataLost(f"This work was lost when {culprit} was stopped. Run it again.")
            self.end(f"{culprit} was stopped", failure)
        elif isinstance(error, DriverFault) and error.killed:
            failure = _killed(names, str(error))
            self._fail(_WAS_KILLED, failure)
        elif isinstance(error, BuildFault):
            failure = _build_fault(names, str(error))
            self._fail("the driver crashed in a build", failure)
        elif isinstance(error, DriverFault):
            names = _suspects(names)
            failure = _fault(names, str(error))
            kernels = (kernel for name in names for kernel in name.split(", "))  # a replay's too
            known = filter(None, map(self.crash_advice.get, kernels))
            failure.advice = " ".join([*known, failure.advice])
            self._fail(f"{' or '.join(names) or culprit} crashed", failure)
        elif isinstance(error, Unresponsive):
            failure = KernelTimeout(
                f"{culprit} ran for over {self.timeout:g} s and was ended.",
                "Look for a loop that never ends, or allow longer with cllab.use(timeout=...).",
            )
            self._fail(f"{culprit} timed out", failure)
        else:
            if is_stop(error):
                aftermath = self._aftermath()
                self._stop(culprit)
                if self.ended:
                    explain_stop(error, f"{self.ended}. {aftermath}")
            self.default.abandon(DataLost("This work was interrupted. Run it again."))
            return None
        return failure

    def _fail(self, reason: str, failure: Error) -> None:
        failure.add_advice(self._aftermath())
        self.end(reason, failure)

    def _stop(self, culprit: str) -> None:
        idle = False
        try:
            self.runtime.finish(_GRACE_SECONDS)
            idle = True
        except (Unresponsive, DriverFault):
            pass
        finally:
            if not idle:
                self.end(f"{culprit} was stopped")

    def _stop_other_thread(self) -> None:
        """Stop reaches only the main thread, so it has to end an endless launch of another."""
        if self.lock.acquire(timeout=_GRACE_SECONDS):
            self.lock.release()
        elif self.isolated:
            self._stopping = True
            self.runtime.close()
            with self.lock:
                self.end("its work was stopped")

    def _aftermath(self) -> str:
        if not self.isolated:
            return "With isolated=False the driver may stay unusable until Python restarts."
        completions = [
            each for queue in (self.default, *self.busy) for each in queue.completions_in_flight()
        ]
        users = self.memory_in_use().keys() - self.scratch
        lost = " Arrays on the device were lost." if users else ""
        return f"{describe_arrays(completions)}, and the next launch starts a fresh worker.{lost}"


class Resource:
    """An object in a session's runtime, released when it is collected."""

    __slots__ = ("handle", "parent", "session")

    def __init__(self, session: Session, parent: "Resource | None" = None) -> None:
        self.session = session
        self.parent = parent
        self.handle = new_handle()

    def check_alive(self, what: str, survivors: str) -> None:
        if not self.handle:
            raise DataLost(f"{what} was freed. Make it again.")
        if ended := self.session.ended:
            raise DataLost(
                f"{what} was lost when {ended}. Make it again; {survivors} survive that."
            )

    def release(self) -> None:
        handle, self.handle = self.handle, 0
        if handle:
            self.session.user_memory.pop(handle, None)
            self.session.scratch.discard(handle)
            self.session.runtime.release(handle)

    __del__ = release


def drain_all() -> None:
    """Waits for every stream of every device."""
    for session in list(open_sessions):
        session.drain()


def _leave_to_parent() -> None:
    """A forked child starts workers of its own."""
    for session in [session for session in open_sessions if session.isolated]:
        session.lock = StoppableLock()
        session.end("this process was forked from the one that owns it")


at_fork(after_in_child=_leave_to_parent)


def _suspects(names: list[str]) -> list[str]:
    """Without array operations, which stay in bounds, if a user's kernel is among them."""
    steps = (name.split(", ") for name in names)  # a replay has several
    kernels = (", ".join(step for step in each if not step.startswith("array ")) for each in steps)
    return list(dict.fromkeys(filter(None, kernels))) or names


def _fault(kernels: list[str], cause: str) -> KernelFault:
    if not kernels:
        return KernelFault(f"The driver crashed ({cause}).")
    which = "" if len(kernels) == 1 else "All were in flight: run them one at a time to tell. "
    return KernelFault(
        f"{' or '.join(kernels)} crashed ({cause}).",
        f"{which}The usual causes are an index far out of bounds, a barrier that only some "
        f"work-items reach, and recursion; {advice.finding_the_line(kernels[0])}.",
    )


def _build_fault(kernels: list[str], cause: str) -> KernelFault:
    fault = KernelFault(f"The driver crashed ({cause}).")
    if kernels:
        fault.add_advice(
            f"Either its compiler did, or {' or '.join(kernels)}, still in flight: wait for the "
            "stream before the build to tell."
        )
    return fault


def _killed(kernels: list[str], cause: str) -> KernelFault:
    fault = KernelFault(
        f"{' or '.join(kernels) or 'The work'} did not finish ({cause}).",
        "Free some memory, with smaller arrays, .free() or fewer open notebooks, and run it again.",
    )
    fault.killed = True
    return fault


def _refusal(kernels: list[str], code: str) -> Error:
    if not kernels:
        return DeviceError(f"The driver refused the work ({code}). Nothing was changed.")
    error = LaunchError(f"{' or '.join(kernels)}: the driver refused the launch ({code}).")
    if "RESOURCES" in code or "WORK_GROUP" in code:
        error.add_advice("Try a smaller local size, or less local or private memory.")
    return error
