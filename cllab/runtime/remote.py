"""The runtime protocol, carried to a worker."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from cllab.model.device_info import DeviceInfo
from cllab.runtime.batching import pack_commands
from cllab.runtime.printed import Printed
from cllab.runtime.protocol import (
    BuildFault,
    BuildRequest,
    BuildResult,
    Command,
    DriverFault,
    Flag,
    LaunchCommand,
    Times,
)
from cllab.runtime.segment import Segment
from cllab.runtime.worker.client import Worker

START_SECONDS = 60  # for a driver to load and list its devices

_log = logging.getLogger(__name__)


class RemoteRuntime:
    """A `Runtime` whose driver is in a worker process."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.worker = worker = Worker(
            "cllab.runtime.opencl.hosted:HostedRuntime", environment, pack_commands
        )

        self.kernel = partial(worker.post, "kernel")
        self.queue = partial(worker.post, "queue")
        self.sampler = partial(worker.post, "sampler")
        self.view = partial(worker.post, "view")
        self.launch = partial(worker.post, "launch")
        self.post = worker.post_launch
        self.replay = partial(worker.post, "replay")
        self.copy = partial(worker.post, "copy")
        self.copy_pixels = partial(worker.post, "copy_pixels")
        self.fill = partial(worker.post, "fill")
        self.barrier = partial(worker.post, "barrier")

        self.open = partial(worker.call, "open", timeout=START_SECONDS)
        self.open_if_only = partial(worker.call, "open_if_only", timeout=START_SECONDS)
        self.pyopencl_choice = partial(worker.call, "pyopencl_choice", timeout=START_SECONDS)
        self.binary = partial(worker.call, "binary")
        self.allocate = partial(worker.call, "allocate")
        self.clock_offset = partial(worker.call, "clock_offset")

        self.flush = worker.send
        self.alive = worker.alive
        self.close = worker.close

    def devices(self) -> list[DeviceInfo]:
        return list(self.worker.call("devices", timeout=START_SECONDS))

    def build(self, program: int, request: BuildRequest) -> BuildResult:
        _log.debug("building program %d in a worker", program)
        try:
            result: BuildResult = self.worker.call("build", program, request)
        except DriverFault as fault:
            raise BuildFault(str(fault), killed=fault.killed) from None
        _log.debug("program %d: %s", program, result.failure or "built")
        return result

    def attach(self, handle: int, segment: Segment) -> None:
        self.worker.call("attach_shared", handle, segment.nbytes, self.worker.share(segment))

    def release(self, handle: int) -> None:
        self.worker.post("release", handle)
        self.worker.send_soon()

    def run(self, queue: int, step: LaunchCommand, timeout: float | None) -> int:
        nanoseconds: int = self.worker.call("run", queue, step, timeout=timeout)
        return nanoseconds

    def run_all(
        self, queue: int, commands: Sequence[Command], timed: int | None, timeout: float | None
    ) -> Any:
        return self.worker.call("run_all", queue, commands, timed, timeout=timeout)

    def read(
        self,
        queue: int,
        buffer: int,
        at: int,
        nbytes: int,
        guarded: Sequence[int],
        timeout: float | None,
    ) -> Any:
        return self.worker.call("read", queue, buffer, at, nbytes, guarded, timeout=timeout)

    def replay_until(
        self,
        queue: int,
        event: int,
        commands: Sequence[Command],
        times: int,
        flag: Flag,
        timeout: float | None,
    ) -> Any:
        call = self.worker.call
        return call("replay_until", queue, event, commands, times, flag, timeout=timeout)

    def wait(
        self,
        queue: int,
        event: int,
        timed: Sequence[int] = (),
        stamped: Sequence[int] = (),
        timeout: float | None = None,
    ) -> Times:
        times: Times = self.worker.call("wait", queue, event, timed, stamped, timeout=timeout)
        return times

    def finish(self, timeout: float | None = None) -> None:
        self.worker.call("finish", timeout=timeout)

    @contextmanager
    def capture(self) -> Iterator[Printed]:
        printed = Printed()
        self.worker.drain()
        self.worker.stdout.move_to(Printed())
        try:
            yield printed
            self.worker.call("flush_output")
        finally:
            self.worker.drain()
            self.worker.stdout.move_to(printed)
