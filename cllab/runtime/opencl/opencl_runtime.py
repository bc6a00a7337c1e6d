"""The runtime protocol on pyopencl. A worker hosts this same class."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import numpy as np
import pyopencl as cl

from cllab.model.device_info import DeviceInfo
from cllab.model.ndrange import Sizes
from cllab.runtime.opencl import replays
from cllab.runtime.opencl.bare_calls import (
    KernelState,
)
from cllab.runtime.opencl.bare_commands import BareCommands
from cllab.runtime.opencl.buffers import make_buffer, placed
from cllab.runtime.opencl.c_stdout import captured_stdout
from cllab.runtime.opencl.clock import NANOSECOND, measure_tick, read_clock
from cllab.runtime.opencl.describe import all_devices, describe_device, device_names
from cllab.runtime.opencl.host_memory import HostMemory, enqueue_copy, host_view
from cllab.runtime.opencl.image_objects import enqueue_pixel_copy, make_image, make_sampler
from cllab.runtime.opencl.programs import build_program, error_name
from cllab.runtime.opencl.queue_state import QueueState
from cllab.runtime.opencl.small_reads import SmallReads
from cllab.runtime.opencl.sub_buffers import SubBuffers
from cllab.runtime.printed import Printed
from cllab.runtime.protocol import (
    BuildRequest,
    BuildResult,
    Command,
    DriverFault,
    DriverRefusal,
    Ends,
    Flag,
    ImageSpec,
    KernelArg,
    LaunchCommand,
    Times,
)
from cllab.runtime.quirks import FATAL_CODES, counts_nanoseconds
from cllab.runtime.segment import Segment

_log = logging.getLogger(__name__)

_READ_WRITE = cl.mem_flags.READ_WRITE
_MARK_EVERY = 512  # bare calls, so that a wait for early ones does not empty the device's queue
_PROFILING = cl.command_queue_properties.PROFILING_ENABLE
_START, _END = cl.profiling_info.START, cl.profiling_info.END
_STAMPS = (cl.profiling_info.QUEUED, cl.profiling_info.SUBMIT, _START, _END)


class OpenCLRuntime:
    """A `Runtime` whose driver is in this process."""

    def __init__(self) -> None:
        self._objects: dict[int, Any] = {}
        self._unflushed: set[QueueState] = set()
        self._refusal = ""
        self._bare = BareCommands(self._objects)
        self._ends: dict[int, Ends] = {}  # by buffer
        self._sub_buffers = SubBuffers(self._is_idle, self._objects)

    def devices(self) -> list[DeviceInfo]:
        return [describe_device(device) for device in all_devices()]

    def open(self, platform: str, name: str, ordinal: int) -> None:
        """`ordinal` tells apart devices of the same name."""
        matches = [device for device in all_devices() if device_names(device) == (platform, name)]
        if ordinal >= len(matches):
            raise DriverRefusal("pyopencl does not list it in this process")
        try:
            self.adopt(cl.Context([matches[ordinal]]), matches[ordinal])
        except cl.Error as error:
            raise DriverRefusal(error_name(error)) from None

    def adopt(self, context: cl.Context, device: cl.Device) -> None:
        self._context = context
        self._device = device
        self._chores = cl.CommandQueue(context, device, _PROFILING)
        self._pins = not device.type & cl.device_type.CPU
        self._reads = SmallReads(self._chores, self._objects, self._ends)
        tick = NANOSECOND
        if not counts_nanoseconds(device_names(device)[0]):
            with suppress(cl.Error):  # the first real work will say what is wrong
                tick = measure_tick(lambda: read_clock(self._chores))
        self._tick = tick.as_integer_ratio()

    def build(self, program: int, request: BuildRequest) -> BuildResult:
        _log.debug("building program %d in this process", program)
        self._objects[program], result = build_program(self._context, self._device, request)
        _log.debug("program %d: %s", program, result.failure or "built")
        if result.failure:
            self._check_health()
        return result

    def binary(self, program: int) -> bytes:
        with self._refusing():
            return bytes(self._objects[program].get_info(cl.program_info.BINARIES)[0])

    def kernel(self, handle: int, program: int, name: str) -> None:
        self._make(handle, lambda: KernelState(cl.Kernel(self._objects[program], name)))

    def queue(self, handle: int) -> None:
        self._make(
            handle, lambda: QueueState(cl.CommandQueue(self._context, self._device, _PROFILING))
        )

    def allocate(
        self, handle: int, nbytes: int, image: ImageSpec | None = None, ends: Ends | None = None
    ) -> None:
        self._sub_buffers.tidy()
        with self._refusing():
            if image:
                self._objects[handle] = placed(self._chores, make_image(self._context, image))
            else:
                self._objects[handle] = make_buffer(self._chores, nbytes, ends)
            if ends:
                self._ends[handle] = ends

    def sampler(self, handle: int, normalized: bool, address: str, filter_: str) -> None:
        self._make(handle, lambda: make_sampler(self._context, normalized, address, filter_))

    def attach(self, handle: int, segment: Segment) -> None:
        with self._refusing():
            self._objects[handle] = HostMemory(segment, self._chores, pin=self._pins)

    def view(self, handle: int, parent: int, offset: int, nbytes: int) -> None:
        def make() -> cl.Buffer:
            whole = self._objects[parent]
            if isinstance(whole, HostMemory):
                return host_view(whole, offset, nbytes)
            return self._sub_buffers.take(handle, parent, whole, offset, nbytes)

        self._make(handle, make)

    def release(self, handle: int) -> None:
        released = self._objects.pop(handle, None)
        self._ends.pop(handle, None)
        self._bare.forget()
        if released is not None:
            self._reads.forget()
        if isinstance(released, HostMemory):
            try:
                released.unpin()
            except cl.Error as error:
                self._refusal = self._refusal or error_name(error)
        del released
        self._sub_buffers.release(handle)

    def launch(
        self,
        queue: int,
        event: int,
        kernel: int,
        args: Sequence[KernelArg],
        sizes: Sizes,
        local: Sizes | None,
        offset: Sizes | None,
    ) -> None:
        self._enqueue(queue, event, self._launch, (kernel, args, sizes, local, offset))

    def post(self, queue: int, event: int, command: Any, watcher: Callable[[], object]) -> None:
        if watcher() is None:
            self.enqueue_untimed(queue, event, (command,))
        else:
            self._enqueue(queue, event, self._launch, command)
        self.flush()

    def enqueue_untimed(self, queue: int, first_event: int, commands: Sequence[Command]) -> None:
        state = self._ready(queue)
        if self._refusal:
            return
        self._unflushed.add(state)
        try:
            if first_event - state.first_bare > _MARK_EVERY:
                state.mark()
            state.first_bare = state.first_bare or first_event
            self._bare.enqueue_batch(state, commands)
        except cl.Error as error:
            self._refusal = error_name(error)

    def run(self, queue: int, step: LaunchCommand, timeout: float | None = None) -> int:
        state = self._ready(queue)
        if not self._refusal:
            try:
                event = self._launch(state.queue, step)
            except cl.Error as error:
                self._refusal = error_name(error)
        if self._refusal:
            raise self._take_refusal()
        try:
            event.wait()
            return self._duration(event)
        except cl.Error as error:
            raise _fault(error) from None

    def run_all(
        self, queue: int, commands: Sequence[Any], timed: int | None, timeout: float | None = None
    ) -> int:
        state, event = self._ready(queue), None
        if not self._refusal:
            try:
                if timed is not None:
                    self._bare.enqueue(state, commands[:timed])
                    event = self._launch(state.queue, commands[timed])
                    commands = commands[timed + 1 :]
                self._bare.enqueue(state, commands)
            except cl.Error as error:
                self._refusal = error_name(error)
        if self._refusal:
            raise self._take_refusal()
        try:
            state.finish()
            if event is None:
                return 0
            event.wait()  # NVIDIA may lack its times though later work ended
            return self._duration(event)
        except cl.Error as error:
            raise _fault(error) from None

    def read(
        self,
        queue: int,
        buffer: int,
        at: int,
        nbytes: int,
        guarded: Sequence[int],
        timeout: float | None = None,
    ) -> bytes | None:
        state = self._ready(queue)
        if self._refusal:
            raise self._take_refusal()
        try:
            return self._reads.read(state, buffer, at, nbytes, guarded)
        except cl.Error as error:
            raise _fault(error) from None

    def replay(self, queue: int, event: int, commands: Sequence[Command], times: int) -> None:
        def enqueue(own: cl.CommandQueue) -> replays.Interval:
            calls = self._bare.prepare_all(self._objects[queue], commands)
            return replays.timed(own, lambda: replays.repeat(own, calls, times))

        self._enqueue(queue, event, enqueue)

    def replay_until(
        self,
        queue: int,
        event: int,
        commands: Sequence[Command],
        times: int,
        flag: Flag,
        timeout: float | None = None,
    ) -> int:
        turns = 0

        def take_turns() -> None:
            nonlocal turns
            buffer, at, dtype = self._objects[flag[0]], flag[1], np.dtype(flag[2])
            state = self._objects[queue]
            read, value = self._reads.reader(state, buffer, at, dtype)
            calls = [*self._bare.prepare_all(self._objects[queue], commands), read]
            while turns < times:
                replays.enqueue_all(calls)
                state.queue.finish()
                turns += 1
                if value[0]:
                    break

        self._enqueue(queue, event, replays.timed, take_turns)
        return turns

    def copy(
        self, queue: int, event: int, dst: int, dst_at: int, src: int, src_at: int, nbytes: int
    ) -> None:
        target, source = self._objects.get(dst), self._objects.get(src)
        self._enqueue(queue, event, enqueue_copy, target, dst_at, source, src_at, nbytes)

    def copy_pixels(
        self, queue: int, event: int, dst: int, dst_at: Any, src: int, src_at: Any, sizes: Sizes
    ) -> None:
        sides = [self._objects.get(dst), self._objects.get(src)]
        target, source = (side.data if isinstance(side, HostMemory) else side for side in sides)
        self._enqueue(queue, event, enqueue_pixel_copy, target, dst_at, source, src_at, sizes)

    def fill(self, queue: int, event: int, dst: int, at: int, nbytes: int, pattern: bytes) -> None:
        self._enqueue(
            queue, event, cl.enqueue_fill_buffer, self._objects.get(dst), pattern, at, nbytes
        )

    def barrier(self, queue: int, event: int, after: Sequence[tuple[int, int]]) -> None:
        self._enqueue(queue, event, self._barrier, after)

    def flush(self, timeout: float | None = None, *, urgent: bool = False) -> None:
        try:
            while self._unflushed:
                self._unflushed.pop().queue.flush()
        except cl.Error as error:
            self._refusal = self._refusal or error_name(error)

    def wait(
        self,
        queue: int,
        event: int,
        timed: Sequence[int] = (),
        stamped: Sequence[int] = (),
        timeout: float | None = None,
    ) -> Times:
        state = self._objects.get(queue)
        self._unflushed.discard(state)
        if self._unflushed:
            self.flush()
        if self._refusal or state is None:
            raise self._take_refusal()
        events, ended = state.events, {}
        try:
            state.mark()
            while events and events[0][0] <= event:
                number, last = events.popleft()
                ended[number] = last
            if ended:
                last.wait()
            if events:
                state.queue.flush()
            for number in (*timed, *stamped):  # NVIDIA may lack its times though later work ended
                if number in ended and ended[number] is not last:
                    ended[number].wait()
            durations = {n: self._duration(ended[n]) for n in timed if n in ended}
            stamps = {}
            for number in stamped:
                if found := ended.get(number):
                    ticks = map(found.get_profiling_info, _STAMPS)
                    queued, submitted, start, end = map(self._nanoseconds, ticks)
                    stamps[number] = (queued, submitted, start, end)
            return durations, stamps
        except cl.Error as error:
            raise _fault(error) from None

    def finish(self, timeout: float | None = None) -> None:
        self.flush()
        try:
            for state in self._queues():
                state.queue.finish()
        except cl.Error as error:
            raise _fault(error) from None

    def clock_offset(self) -> int:
        # A command's "queued" stamp is taken inside the call that queues it.
        samples = []
        with self._refusing():
            buffer = cl.Buffer(self._context, _READ_WRITE, 4)
            for _ in range(4):
                before = time.perf_counter_ns()
                event = cl.enqueue_copy(self._chores, buffer, bytes(4), is_blocking=False)
                after = time.perf_counter_ns()
                event.wait()
                queued = self._nanoseconds(event.profile.queued)
                samples.append((after - before, (before + after) // 2 - queued))
        return int(min(samples)[1])

    def capture(self) -> AbstractContextManager[Printed]:
        return captured_stdout()

    def alive(self) -> bool:
        return True

    def close(self) -> None:
        for handle in reversed(list(self._objects)):
            self.release(handle)

    def _nanoseconds(self, ticks: int) -> int:
        """In integers, since a float cannot hold a stamp exactly."""
        return ticks * self._tick[0] // self._tick[1]

    def _duration(self, event: Any) -> int:
        stamp: Callable[[Any], int] = event.get_profiling_info
        return self._nanoseconds(stamp(_END) - stamp(_START))

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except cl.Error as error:
            self._check_health()
            raise DriverRefusal(error_name(error)) from None

    def _check_health(self) -> None:
        """After a fault, NVIDIA's driver fails every call, with codes that look like refusals."""
        try:
            scratch = cl.Buffer(self._context, _READ_WRITE, 4)
            cl.enqueue_copy(self._chores, scratch, bytes(4))
        except cl.Error as error:
            raise _fault(error) from None

    def _make(self, handle: int, make: Callable[[], Any]) -> None:
        try:
            self._objects[handle] = make()
        except cl.Error as error:
            self._refusal = self._refusal or error_name(error)

    def _ready(self, queue: int) -> Any:
        """The queue's state, before a command. After a refusal there may be none."""
        return self._objects.get(queue)

    def _enqueue(self, queue: int, event: int, command: Callable[..., Any], *args: Any) -> None:
        state = self._ready(queue)
        if self._refusal:
            return  # what follows a failure may depend on it
        try:
            state.mark()
            state.events.append((event, command(state.queue, *args)))
        except cl.Error as error:
            self._refusal = error_name(error)
        self._unflushed.add(state)

    def _launch(self, queue: cl.CommandQueue, step: LaunchCommand) -> cl.Event:
        handle, args, sizes, local, offset = step
        kernel = self._objects[handle]
        if args != kernel.args:
            kernel.set_args(args, self._objects)
        return cl.enqueue_nd_range_kernel(queue, kernel.kernel, sizes, local, offset)

    def _barrier(self, queue: cl.CommandQueue, after: Sequence[tuple[int, int]]) -> cl.Event:
        # A queue that is no longer listed had nothing left in flight.
        others = [
            (self._objects[other], number) for other, number in after if other in self._objects
        ]
        events = [state.event_for(number) for state, number in others]
        for state, _ in others:
            state.queue.flush()  # or its event may never start
        return cl.enqueue_barrier(queue, wait_for=[event for event in events if event])

    def _queues(self) -> list[QueueState]:
        return [state for state in list(self._objects.values()) if isinstance(state, QueueState)]

    def _is_idle(self) -> bool:
        return not any(state.events or state.first_bare for state in self._queues())

    def _take_refusal(self) -> DriverRefusal:
        """Empties every queue, which shows whether a fault lay behind the refusal."""
        self.finish()
        self._check_health()
        if self._refusal in FATAL_CODES:
            raise DriverFault(f"the driver reported {self._refusal}")
        for state in self._queues():
            state.events.clear()
            state.first_bare = 0
        reason, self._refusal = self._refusal, ""
        return DriverRefusal(reason)


def _fault(error: cl.Error) -> DriverFault:
    return DriverFault(f"the driver reported {error_name(error)}")
