"""Working in a user's own pyopencl context, on their objects."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array
from numpy.typing import NDArray
from pyopencl._cl import _Program

from cllab.model.device_info import DeviceInfo, ImageFormat
from cllab.runtime.opencl.describe import describe_device
from cllab.runtime.opencl.image_objects import (
    IMAGE_TYPES,
    constant_name,
    enqueue_pixel_copy,
    format_names,
)
from cllab.runtime.opencl.opencl_runtime import OpenCLRuntime
from cllab.runtime.opencl.programs import build_log, error_name
from cllab.runtime.protocol import BuildResult

_TYPE_NAMES = {code: name for name, code in IMAGE_TYPES.items()} | {
    cl.mem_object_type.IMAGE1D_BUFFER: "image1d_buffer_t"
}


@dataclass
class Home:
    """A user's context and device, and the queue whose work comes before cllab's."""

    context: cl.Context
    device: cl.Device
    queue: cl.CommandQueue | None

    @property
    def key(self) -> tuple[int, int]:
        return self.context.int_ptr, self.device.int_ptr

    def describe(self) -> DeviceInfo:
        return describe_device(self.device)


@dataclass(frozen=True)
class TheirObject:
    """A user's pyopencl object. `target` is what a kernel is given."""

    context: int
    target: Any
    readable: bool = True
    writable: bool = True


@dataclass(frozen=True, kw_only=True)
class TheirMemory(TheirObject):
    """A buffer or an array. `target` is the whole buffer that it lies in, and None if empty."""

    total_bytes: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any] | None  # None for a plain buffer, whose shape counts bytes


@dataclass(frozen=True, kw_only=True)
class TheirImage(TheirObject):
    type_name: str
    format: ImageFormat
    pixel_shape: tuple[int, ...]  # in numpy's order


class AdoptedRuntime(OpenCLRuntime):
    """A runtime in a user's context. Its queues are its own: theirs may be untimed or unordered."""

    def __init__(self, home: Home) -> None:
        super().__init__()
        self.home = home
        self._earlier: list[cl.Event] = []
        self.adopt(home.context, home.device)

    def borrow(self, handle: int, target: Any) -> None:
        self._objects[handle] = target

    def buffer(self, handle: int, offset: int, nbytes: int) -> Any:
        """With a reference of its own, so that either side may release it."""
        whole: cl.Buffer = self._objects[handle]
        if nbytes == whole.size:
            return cl.Buffer.from_int_ptr(whole.int_ptr)
        part = self._sub_buffers.take(0, handle, whole, offset, nbytes).int_ptr
        theirs = cl.Buffer.from_int_ptr(part, retain=True)
        self._sub_buffers.release(0)
        return theirs

    def follow(self, value: Any) -> None:
        """Holds the next command until the work pending on a pyopencl array has ended."""
        if isinstance(value, pyopencl.array.Array):
            self._earlier += value.events
            if value.queue is not None and value.queue != self.home.queue:
                self._earlier.append(_marker(value.queue))

    def announce(self, queue: int, value: Any) -> None:
        """Has pyopencl's later work on an array wait for what is now on `queue`."""
        if isinstance(value, pyopencl.array.Array):
            value.add_event(_marker(self._objects[queue].queue))

    def read_image(self, theirs: TheirImage) -> NDArray[Any]:
        """The bytes of each pixel."""
        pixels = np.empty((*theirs.pixel_shape, theirs.target.element_size), np.uint8)
        self._await_theirs(self._chores)
        sizes = theirs.pixel_shape[::-1]
        enqueue_pixel_copy(self._chores, pixels, 0, theirs.target, (0,), sizes).wait()
        return pixels

    def _ready(self, queue: int) -> Any:
        if state := super()._ready(queue):
            self._await_theirs(state.queue)
        return state

    def _await_theirs(self, own: cl.CommandQueue) -> None:
        earlier, self._earlier = self._earlier, []
        try:
            if self.home.queue is not None:
                earlier.append(_marker(self.home.queue))
            if earlier:
                cl.enqueue_barrier(own, wait_for=earlier)
        except cl.Error as error:
            self._refusal = self._refusal or error_name(error)


def home_of(value: object) -> Home | None:
    """None unless it is a queue or a context."""
    if isinstance(value, cl.CommandQueue):
        try:
            return Home(value.context, value.device, value)
        except cl.LogicError:
            # Intel's runtime ends a context that no Python object holds, though its queue lives.
            # Nothing can be shared through it then, so any context on that device will do.
            return Home(_spare_context(value.device), value.device, None)
    return Home(value, value.devices[0], None) if isinstance(value, cl.Context) else None


@cache
def _spare_context(device: cl.Device) -> cl.Context:
    return cl.Context([device])


def describe_object(value: object) -> TheirMemory | TheirImage | None:
    """None for what is not memory that cllab can pass to a kernel."""
    if isinstance(value, pyopencl.array.Array):
        return _describe_array(value)
    if isinstance(value, cl.Image):
        return _describe_image(value)
    if isinstance(value, cl.MemoryObjectHolder):
        return _describe_memory(value, 0, (value.size,), (1,), None)
    return None


def host_copy(value: Any) -> Any:
    """A pyopencl array's elements, whatever its strides; anything else as it is."""
    if not isinstance(value, pyopencl.array.Array):
        return value
    array: Any = value
    queue = array.queue or cl.CommandQueue(array.context)
    if array.flags.forc or not array.size:
        return array.get(queue)
    whole = np.empty(array.base_data.size, np.uint8)
    cl.enqueue_copy(queue, whole, array.base_data, wait_for=array.events)
    return np.ndarray(array.shape, array.dtype, whole, array.offset, array.strides)


def sampler_settings(value: Any) -> tuple[bool, str, str] | None:
    if not isinstance(value, cl.Sampler):
        return None
    info = cl.sampler_info
    return (
        bool(value.get_info(info.NORMALIZED_COORDS)),
        constant_name(cl.addressing_mode, value.get_info(info.ADDRESSING_MODE)).lower(),
        constant_name(cl.filter_mode, value.get_info(info.FILTER_MODE)).lower(),
    )


def local_bytes(value: object) -> int | None:
    return value.size if isinstance(value, cl.LocalMemory) else None


def default_options(home: Home) -> str:
    """What pyopencl adds to every build. It has no public way to ask."""
    return cl.Program._process_build_options(home.context, [])[0].decode()  # noqa: SLF001


def build_kernels(
    home: Home, text: str, flags: Iterable[str]
) -> tuple[dict[str, cl.Kernel], BuildResult]:
    """Plain pyopencl kernels, for every device of the context."""
    program: Any = _Program(home.context, text)
    try:
        program._build(" ".join(flags).encode(), home.context.devices)  # noqa: SLF001
    except cl.Error as error:
        logs = tuple(dict.fromkeys(build_log(program, each) for each in home.context.devices))
        return {}, BuildResult(logs, failure=error_name(error))
    kernels = program.all_kernels() if program.get_info(cl.program_info.NUM_KERNELS) else []
    by_name = {kernel.function_name: kernel for kernel in kernels}
    return by_name, BuildResult((build_log(program, home.device),))


def _marker(queue: cl.CommandQueue) -> cl.Event:
    """It follows all earlier commands, even on a queue that is out of order."""
    marker = cl.enqueue_marker(queue)
    queue.flush()
    return marker


def _access(memory: Any) -> tuple[bool, bool]:
    return not memory.flags & cl.mem_flags.WRITE_ONLY, not memory.flags & cl.mem_flags.READ_ONLY


def _describe_array(array: Any) -> TheirMemory | None:
    shape, strides, dtype = array.shape, array.strides, array.dtype
    if not array.size:
        context = array.context.int_ptr
        return TheirMemory(
            context, None, total_bytes=0, offset=0, shape=shape, strides=strides, dtype=dtype
        )
    if not isinstance(array.base_data, cl.MemoryObjectHolder):
        return None  # shared virtual memory
    return _describe_memory(array.base_data, array.offset, shape, strides, dtype)


def _describe_memory(
    memory: Any,
    offset: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    dtype: np.dtype[Any] | None,
) -> TheirMemory:
    # A sub-buffer can have none of its own, so views are taken of its parent.
    parent = memory.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT)
    whole: Any = cl.Buffer.from_int_ptr((memory if parent is None else parent).int_ptr)
    return TheirMemory(
        whole.context.int_ptr,
        whole,
        *_access(memory),
        total_bytes=whole.size,
        offset=offset + (0 if parent is None else memory.get_info(cl.mem_info.OFFSET)),
        shape=shape,
        strides=strides,
        dtype=dtype,
    )


def _describe_image(image: Any) -> TheirImage:
    type_name = _TYPE_NAMES[image.type]
    shape = (image.depth, image.height, image.width)[-int(type_name[len("image")]) :]
    return TheirImage(
        image.context.int_ptr,
        image,
        *_access(image),
        type_name=type_name,
        format=format_names(image.format),
        pixel_shape=(image.array_size, *shape) if "array" in type_name else shape,
    )
