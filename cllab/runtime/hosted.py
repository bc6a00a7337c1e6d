"""The runtime as a worker hosts it."""

import os
import socket

import pyopencl as cl

from cllab.runtime.describe import all_devices, device_names
from cllab.runtime.opencl import OpenCLRuntime
from cllab.runtime.output import flush_c_output
from cllab.runtime.protocol import DriverRefusal
from cllab.runtime.segment import Segment


class HostedRuntime(OpenCLRuntime):
    def __init__(self, side_channel: socket.socket) -> None:
        super().__init__()
        self._side_channel = side_channel

    def attach_sent(self, handle: int, nbytes: int, inode: int) -> None:
        """Attaches the segment whose descriptor was sent on the side channel."""
        while True:  # an interrupted attach leaves its descriptor behind
            (descriptor,) = socket.recv_fds(self._side_channel, 1, 1)[1]
            if os.fstat(descriptor).st_ino == inode:
                break
            os.close(descriptor)
        segment = Segment(nbytes, descriptor, fenced=True)
        segment.close_descriptor()
        self.attach(handle, segment)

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
