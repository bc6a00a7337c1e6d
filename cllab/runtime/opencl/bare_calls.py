"""Commands that go to the driver directly, with no event.

pyopencl asks for an event with every command, which doubles the cost of a launch on NVIDIA's
driver. Its `set_arg` also takes tens of microseconds for a value.
"""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import pyopencl as cl

from cllab.model.ndrange import Sizes
from cllab.runtime.opencl.host_memory import HostMemory
from cllab.runtime.opencl.platforms import loader
from cllab.runtime.protocol import Command, KernelArg, LocalBytes

# It returns OpenCL's status.
BareCall = Callable[[], int]

_driver = loader()
_set_kernel_arg = _driver.clSetKernelArg
enqueue_kernel = _driver.clEnqueueNDRangeKernel

# A pointer or a size_t, in the form that ctypes passes soonest.
word: Callable[[int], Any] = ctypes.c_void_p.from_param
NO_EVENTS = (0, None, None)


class CallFailed(cl.Error):
    code = 0  # in place of pyopencl's property

    def __init__(self, status: int) -> None:
        self.code = status


def check(status: int) -> None:
    if status:
        raise CallFailed(status)


class KernelState:
    """A kernel, and the arguments that the driver has for it."""

    __slots__ = ("args", "kernel", "pointer")

    def __init__(self, kernel: cl.Kernel) -> None:
        self.kernel = kernel
        self.pointer = word(kernel.int_ptr)
        self.args: Sequence[KernelArg | None] = ()

    def set_args(self, args: Sequence[KernelArg], objects: Mapping[int, Any]) -> None:
        """Only those that have changed. A handle is never used for another object."""
        earlier, self.args = self.args or [None] * len(args), ()
        for index, arg in enumerate(args):
            if arg == earlier[index]:
                continue
            if type(arg) is int:
                self.kernel.set_arg(index, objects[arg])
            elif isinstance(arg, LocalBytes):
                check(_set_kernel_arg(self.pointer, index, word(arg.nbytes), None))
            else:
                assert isinstance(arg, bytes)
                check(_set_kernel_arg(self.pointer, index, word(len(arg)), arg))
        self.args = tuple(args)

    def twin(self) -> "KernelState":
        """The same kernel, with arguments of its own."""
        return KernelState(cl.Kernel(self.kernel.program, self.kernel.function_name))


@lru_cache
def range_args(sizes: Sizes, local: Sizes | None, offset: Sizes | None) -> tuple[Any, ...]:
    """What follows the queue and the kernel in clEnqueueNDRangeKernel."""
    array = ctypes.c_size_t * len(sizes)
    arrays = (each and ctypes.byref(array(*each)) for each in (offset, sizes, local))
    return len(sizes), *arrays, *NO_EVENTS


def prepare(queue: Any, command: Command, objects: Mapping[int, Any]) -> BareCall:
    """To be called any number of times, while its objects live. `queue` is a `word`."""
    fields: Any = command
    if fields[0] == "copy":
        _, dst, dst_at, src, src_at, nbytes = fields
        return _copy(queue, objects[dst], dst_at, objects[src], src_at, nbytes)
    if fields[0] == "fill":
        _, dst, at, nbytes, pattern = fields
        place = word(objects[dst].int_ptr), pattern, word(len(pattern)), word(at), word(nbytes)
        return partial(_driver.clEnqueueFillBuffer, queue, *place, *NO_EVENTS)
    own = objects[fields[0]].twin()
    own.set_args(fields[1], objects)
    call = partial(enqueue_kernel, queue, own.pointer, *range_args(*fields[2:]))
    vars(call)["kernel"] = own
    return call


def read_into(queue: Any, address: int, buffer: cl.Buffer, at: int, nbytes: int) -> BareCall:
    place = word(buffer.int_ptr), False, word(at), word(nbytes), word(address)
    return partial(_driver.clEnqueueReadBuffer, queue, *place, *NO_EVENTS)


def _copy(queue: Any, dst: Any, dst_at: int, src: Any, src_at: int, nbytes: int) -> BareCall:
    host = dst if isinstance(dst, HostMemory) else src
    if not isinstance(host, HostMemory):
        numbers = src.int_ptr, dst.int_ptr, src_at, dst_at, nbytes
        return partial(_driver.clEnqueueCopyBuffer, queue, *map(word, numbers), *NO_EVENTS)
    if not 0 <= (dst_at if host is dst else src_at) <= host.data.size - nbytes:
        raise CallFailed(cl.status_code.INVALID_VALUE)  # the driver cannot know its size
    if host is dst:
        return read_into(queue, host.data.ctypes.data + dst_at, src, src_at, nbytes)
    address = host.data.ctypes.data + src_at
    place = word(dst.int_ptr), False, word(dst_at), word(nbytes), word(address)
    return partial(_driver.clEnqueueWriteBuffer, queue, *place, *NO_EVENTS)
