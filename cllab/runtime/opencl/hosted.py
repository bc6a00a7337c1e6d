"""The runtime as a worker hosts it."""

import contextlib

import pyopencl as cl

from cllab.model.device_info import DeviceInfo
from cllab.runtime.opencl.c_stdout import buffer_c_lines, flush_c_output
from cllab.runtime.opencl.describe import all_devices, describe_device, device_names
from cllab.runtime.opencl.opencl_runtime import OpenCLRuntime
from cllab.runtime.opencl.platforms import platforms
from cllab.runtime.protocol import DriverRefusal
from cllab.runtime.quirks import needs_large_stacks
from cllab.runtime.worker.stacks import enlarge_thread_stacks
from cllab.runtime.worker.system import ServerTransport


class HostedRuntime(OpenCLRuntime):
    def __init__(self, transport: ServerTransport) -> None:
        super().__init__()
        self._transport = transport
        buffer_c_lines()

    def devices(self) -> list[DeviceInfo]:
        _prepare_threads()
        return super().devices()

    def open(self, platform: str, name: str, ordinal: int) -> None:
        _prepare_threads()
        super().open(platform, name, ordinal)

    def open_if_only(self) -> list[DeviceInfo]:
        """As `devices`, but it opens an only device. The two then share one costly context."""
        _prepare_threads()
        if len(found := all_devices()) != 1:
            return self.devices()
        self.open(*device_names(found[0]), 0)
        return [describe_device(self._device, self._context)]

    def attach_shared(self, handle: int, nbytes: int, key: str) -> None:
        self.attach(handle, self._transport.receive(nbytes, key))

    def flush_output(self) -> None:
        flush_c_output()

    def pyopencl_choice(self, answers: str) -> tuple[str, str, int]:
        """The platform, name and ordinal of the device that this PYOPENCL_CTX value means."""
        try:
            chosen = cl.choose_devices(interactive=False, answers=answers.split(":"))[0]
        except (cl.Error, RuntimeError) as error:
            raise DriverRefusal(str(error)) from None
        twins = [device for device in all_devices() if device_names(device) == device_names(chosen)]
        return (*device_names(chosen), twins.index(chosen) if chosen in twins else 0)


def _prepare_threads() -> None:
    """A driver starts its threads when its devices are first listed."""
    with contextlib.suppress(cl.Error):
        if any(needs_large_stacks(platform.name.strip()) for platform in platforms()):
            enlarge_thread_stacks()
