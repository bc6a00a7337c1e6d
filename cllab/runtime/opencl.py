"""The runtime protocol on pyopencl. A worker hosts this same class."""

import ctypes
import os
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyopencl as cl

from cllab.model.device import DeviceInfo
from cllab.model.ndrange import Sizes
from cllab.runtime.compiler import build_program, error_name
from cllab.runtime.describe import all_devices, describe_device, device_names
from cllab.runtime.images import enqueue_pixel_copy, make_image, make_sampler
from cllab.runtime.protocol import (
    MAX_OUTPUT_BYTES,
    BuildRequest,
    BuildResult,
    DriverFault,
    DriverRefusal,
    ImageSpec,
    KernelArg,
    LocalBytes,
    Step,
    Times,
)
from cllab.runtime.replay import Interval, enqueue_replay
from cllab.runtime.segment import Segment

_READ_WRITE = cl.mem_flags.READ_WRITE
_OVER_HOST_MEMORY = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
_PROFILING = cl.command_queue_properties.PROFILING_ENABLE
_START, _END = cl.profiling_info.START, cl.profiling_info.END
_STAMPS = (cl.profiling_info.QUEUED, cl.profiling_info.SUBMIT, _START, _END)


def flush_c_output() -> None:
    """Intel's runtime and Oclgrind print through C's buffered stdout."""
    ctypes.CDLL(None).fflush(None)


class _Queue:
    def __init__(self, queue: cl.CommandQueue) -> None:
        self.queue = queue
        self.events: deque[tuple[int, cl.Event]] = deque()


class _Kernel:
    def __init__(self, kernel: cl.Kernel) -> None:
        self.kernel = kernel
        self.args: Sequence[KernelArg | None] = [None] * kernel.num_args


class _HostMemory:
    """A mapped USE_HOST_PTR buffer pins its memory, which a GPU then reads at the bus's speed."""

    def __init__(self, segment: Segment, pin_on: cl.CommandQueue | None) -> None:
        self.data = np.asarray(segment)
        self._queue = pin_on
        if pin_on is not None:
            self._buffer = cl.Buffer(pin_on.context, _OVER_HOST_MEMORY, hostbuf=self.data)
            self._mapped: Any = cl.enqueue_map_buffer(
                pin_on, self._buffer, cl.map_flags.READ, 0, self.data.shape, np.uint8
            )[0]

    def unpin(self) -> None:
        # The driver must let go first: a later segment may get the same address.
        if self._queue is not None:
            self._mapped.base.release(self._queue).wait()
            self._buffer.release()


class OpenCLRuntime:
    """See `protocol.Runtime`."""

    def __init__(self) -> None:
        self._objects: dict[int, Any] = {}
        self._unflushed: set[_Queue] = set()
        self._refusal = ""

    def devices(self) -> list[DeviceInfo]:
        return [describe_device(device) for device in all_devices()]

    def open(self, platform: str, name: str, ordinal: int) -> None:
        """`ordinal` tells apart devices of the same name."""
        matches = [device for device in all_devices() if device_names(device) == (platform, name)]
        if ordinal >= len(matches):
            raise DriverRefusal("pyopencl does not list it in this process")
        with _refusals():
            self.adopt(cl.Context([matches[ordinal]]), matches[ordinal])

    def adopt(self, context: cl.Context, device: cl.Device) -> None:
        self._context = context
        self._device = device
        self._chores = cl.CommandQueue(context, device, _PROFILING)
        self._pins = not device.type & cl.device_type.CPU

    def build(self, program: int, request: BuildRequest) -> BuildResult:
        self._objects[program], result = build_program(self._context, self._device, request)
        return result

    def binary(self, program: int) -> bytes:
        with _refusals():
            return bytes(self._objects[program].get_info(cl.program_info.BINARIES)[0])

    def kernel(self, handle: int, program: int, name: str) -> None:
        self._make(handle, lambda: _Kernel(cl.Kernel(self._objects[program], name)))

    def queue(self, handle: int) -> None:
        self._make(handle, lambda: _Queue(cl.CommandQueue(self._context, self._device, _PROFILING)))

    def allocate(self, handle: int, nbytes: int, image: ImageSpec | None = None) -> None:
        with _refusals():
            context = self._context
            buffer = (
                make_image(context, image) if image else cl.Buffer(context, _READ_WRITE, nbytes)
            )
            if self._pins:  # a GPU allocates at first use: run out of memory now, not mid-launch
                cl.enqueue_migrate_mem_objects(
                    self._chores, [buffer], cl.mem_migration_flags.CONTENT_UNDEFINED
                ).wait()
            self._objects[handle] = buffer

    def sampler(self, handle: int, normalized: bool, address: str, filter_: str) -> None:
        self._make(handle, lambda: make_sampler(self._context, normalized, address, filter_))

    def attach(self, handle: int, segment: Segment) -> None:
        with _refusals():
            self._objects[handle] = _HostMemory(segment, self._chores if self._pins else None)

    def view(self, handle: int, parent: int, offset: int, nbytes: int) -> None:
        def make() -> Any:
            whole = self._objects[parent]
            if isinstance(whole, _HostMemory):
                part = whole.data[offset : offset + nbytes]
                return cl.Buffer(self._context, _OVER_HOST_MEMORY, hostbuf=part)
            return whole.get_sub_region(offset, nbytes)

        self._make(handle, make)

    def release(self, handle: int) -> None:
        released = self._objects.pop(handle, None)
        if isinstance(released, _HostMemory):
            try:
                released.unpin()
            except cl.Error as error:
                self._refusal = self._refusal or error_name(error)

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
        self._enqueue(queue, event, self._launch, kernel, args, sizes, local, offset)

    def run(
        self,
        queue: int,
        kernel: int,
        args: Sequence[KernelArg],
        sizes: Sizes,
        local: Sizes | None,
        offset: Sizes | None,
        timeout: float | None = None,
    ) -> int:
        if not self._refusal:
            try:
                event = self._launch(self._objects[queue].queue, kernel, args, sizes, local, offset)
            except cl.Error as error:
                self._refusal = error_name(error)
        if self._refusal:
            raise self._take_refusal()
        try:
            event.wait()
            return int(event.get_profiling_info(_END) - event.get_profiling_info(_START))
        except cl.Error as error:
            raise _fault(error) from None

    def replay(self, queue: int, event: int, steps: Sequence[Step], times: int) -> None:
        self._enqueue(queue, event, self._replay, steps, times)

    def copy(
        self, queue: int, event: int, dst: int, dst_at: int, src: int, src_at: int, nbytes: int
    ) -> None:
        self._enqueue(queue, event, self._copy, dst, dst_at, src, src_at, nbytes)

    def copy_pixels(
        self, queue: int, event: int, dst: int, dst_at: Any, src: int, src_at: Any, sizes: Sizes
    ) -> None:
        sides = [self._objects.get(dst), self._objects.get(src)]
        target, source = (side.data if isinstance(side, _HostMemory) else side for side in sides)
        self._enqueue(queue, event, enqueue_pixel_copy, target, dst_at, source, src_at, sizes)

    def fill(self, queue: int, event: int, dst: int, at: int, nbytes: int, pattern: bytes) -> None:
        self._enqueue(queue, event, self._fill, dst, at, nbytes, pattern)

    def barrier(self, queue: int, event: int, after: Sequence[tuple[int, int]]) -> None:
        self.flush()  # an event of another queue may never start otherwise
        self._enqueue(queue, event, self._barrier, after)

    def flush(self, timeout: float | None = None) -> None:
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
        self._unflushed.discard(state)  # type: ignore[arg-type]
        if self._unflushed:
            self.flush()
        if self._refusal or state is None:
            raise self._take_refusal()
        events, ended = state.events, {}
        while events and events[0][0] <= event:
            number, last = events.popleft()
            ended[number] = last
        try:
            if ended:
                last.wait()
            if events:
                state.queue.flush()
            durations, stamps = {}, {}
            for number in timed:
                if found := ended.get(number):
                    stamp = found.get_profiling_info
                    durations[number] = stamp(_END) - stamp(_START)
            for number in stamped:
                if found := ended.get(number):
                    queued, submitted, start, end = map(found.get_profiling_info, _STAMPS)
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
        with _refusals():
            buffer = cl.Buffer(self._context, _READ_WRITE, 4)
            for _ in range(4):
                before = time.perf_counter_ns()
                event = cl.enqueue_copy(self._chores, buffer, bytes(4), is_blocking=False)
                after = time.perf_counter_ns()
                event.wait()
                samples.append((after - before, (before + after) // 2 - event.profile.queued))
        return int(min(samples)[1])

    @contextmanager
    def capture(self) -> Iterator[bytearray]:
        printed = bytearray()
        flush_c_output()
        with tempfile.TemporaryFile() as file:
            stdout = os.dup(1)
            try:
                os.dup2(file.fileno(), 1)
                yield printed
            finally:
                flush_c_output()
                os.dup2(stdout, 1)
                os.close(stdout)
                file.seek(0)
                printed += file.read(MAX_OUTPUT_BYTES + 1)

    def alive(self) -> bool:
        return True

    def close(self) -> None:
        for handle in reversed(list(self._objects)):
            self.release(handle)

    def _make(self, handle: int, make: Callable[[], Any]) -> None:
        try:
            self._objects[handle] = make()
        except cl.Error as error:
            self._refusal = self._refusal or error_name(error)

    def _enqueue(self, queue: int, event: int, command: Callable[..., Any], *args: Any) -> None:
        if self._refusal:
            return  # what follows a failure may depend on it
        state = self._objects[queue]
        try:
            state.events.append((event, command(state.queue, *args)))
        except cl.Error as error:
            self._refusal = error_name(error)
        self._unflushed.add(state)

    def _launch(
        self,
        queue: cl.CommandQueue,
        handle: int,
        args: Sequence[KernelArg],
        sizes: Sizes,
        local: Sizes | None,
        offset: Sizes | None,
    ) -> cl.Event:
        state = self._objects[handle]
        if args != state.args:
            previous, state.args = state.args, [None] * len(args)
            for index, arg in enumerate(args):
                if arg != previous[index]:
                    state.kernel.set_arg(index, self._driver_arg(arg))
            state.args = args
        return cl.enqueue_nd_range_kernel(queue, state.kernel, sizes, local, offset)

    def _replay(self, queue: cl.CommandQueue, steps: Sequence[Step], times: int) -> Interval:
        ready = []
        for step in steps:  # each gets a kernel of its own, so that arguments are set only once
            shared = self._objects[step.kernel].kernel
            kernel = cl.Kernel(shared.program, shared.function_name)
            for index, arg in enumerate(step.args):
                kernel.set_arg(index, self._driver_arg(arg))
            ready.append((kernel, step.sizes, step.local, step.offset))
        return enqueue_replay(queue, ready, times)

    def _driver_arg(self, arg: KernelArg) -> Any:
        if isinstance(arg, int):
            return self._objects[arg]
        return cl.LocalMemory(arg.nbytes) if isinstance(arg, LocalBytes) else arg

    def _copy(
        self, queue: cl.CommandQueue, dst: int, dst_at: int, src: int, src_at: int, nbytes: int
    ) -> cl.Event:
        target, source = self._objects[dst], self._objects[src]
        options: dict[str, Any]
        if isinstance(source, _HostMemory):
            source = source.data[src_at : src_at + nbytes]
            options = {"dst_offset": dst_at, "is_blocking": False}
        elif isinstance(target, _HostMemory):
            target = target.data[dst_at : dst_at + nbytes]
            options = {"src_offset": src_at, "is_blocking": False}
        else:
            options = {"dst_offset": dst_at, "src_offset": src_at, "byte_count": nbytes}
        event: cl.Event = cl.enqueue_copy(queue, target, source, **options)
        return event

    def _fill(
        self, queue: cl.CommandQueue, dst: int, at: int, nbytes: int, pattern: bytes
    ) -> cl.Event:
        return cl.enqueue_fill_buffer(
            queue, self._objects[dst], np.frombuffer(pattern, np.uint8), at, nbytes
        )

    def _barrier(self, queue: cl.CommandQueue, after: Sequence[tuple[int, int]]) -> cl.Event:
        # An event that is no longer listed has ended.
        events = [
            next((event for n, event in reversed(self._objects[other].events) if n == number), None)
            for other, number in after
        ]
        waits = [each.last if isinstance(each, Interval) else each for each in events if each]
        return cl.enqueue_barrier(queue, wait_for=waits)

    def _queues(self) -> list[_Queue]:
        return [state for state in list(self._objects.values()) if isinstance(state, _Queue)]

    def _take_refusal(self) -> DriverRefusal:
        """Empties every queue, which shows whether a fault lay behind the refusal."""
        self.finish()
        for state in self._queues():
            state.events.clear()
        reason, self._refusal = self._refusal, ""
        return DriverRefusal(reason)


def _fault(error: cl.Error) -> DriverFault:
    return DriverFault(f"the driver reported {error_name(error)}")


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise DriverRefusal(error_name(error)) from None
