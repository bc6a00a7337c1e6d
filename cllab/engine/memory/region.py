"""Elements in a device buffer, placed by offset, shape and strides."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.session import Queue, Resource, Session
from cllab.engine.devices.spans import Label
from cllab.engine.memory.array_guards import GuardedBuffer
from cllab.engine.memory.shapes import Shape
from cllab.engine.memory.unset import UnsetBytes
from cllab.model.errors import ArgumentError, DeviceError
from cllab.model.ndrange import NDRange
from cllab.runtime.protocol import BuildRequest, Unit
from cllab.runtime.segment import untouched_memory

MAX_STRIDED_AXES = 8

_MOVE = """
kernel void move(global uchar *dst, global const uchar *src, long dst_at, long src_at,
                 long8 shape, long8 dst_strides, long8 src_strides, long itemsize) {
    long sizes[8], dst_steps[8], src_steps[8];
    vstore8(shape, 0, sizes);
    vstore8(dst_strides, 0, dst_steps);
    vstore8(src_strides, 0, src_steps);
    long rest = get_global_id(0);
    for (int axis = 0; rest; axis++) {
        long index = rest % sizes[axis];
        rest /= sizes[axis];
        dst_at += index * dst_steps[axis];
        src_at += index * src_steps[axis];
    }
    for (long byte = 0; byte < itemsize; byte++) dst[dst_at + byte] = src[src_at + byte];
}
"""


class Region:
    """`layout` is a stand-in numpy array, which does the arithmetic of slices and overlaps.

    It lies in untouched address space, so it takes no memory.
    """

    def __init__(self, memory: Resource, layout: NDArray[Any], origin: int) -> None:
        self.memory = memory
        self.session = memory.session
        self.layout: np.ndarray[Shape, np.dtype[Any]] = layout
        self.offset: int = layout.ctypes.data - origin
        self.contiguous: bool = layout.flags.c_contiguous
        self._origin = origin
        # By kind of parameter passed: the kernel's buffer, and the shapes that the checks read.
        self.accepted: dict[int, tuple[int, str]] = {}
        self.serial = memory.handle  # unlike the handle, it is new for an array from the pool
        self.whole: Region | None = None  # which a view keeps out of the pool
        # Of the whole buffer, where it is a user's array.
        self.guarded: GuardedBuffer | None = None
        self.unset_bytes: UnsetBytes | None = None

    @classmethod
    def allocate(cls, session: Session, shape: Shape, dtype: np.dtype[Any]) -> "Region":
        """For cllab's own use."""
        nbytes = math.prod(shape) * dtype.itemsize
        session.check_size(nbytes, f"An array of shape {shape}")
        memory = session.allocate(max(nbytes, 1))
        session.user_memory[memory.handle] = nbytes
        session.scratch.add(memory.handle)
        return cls.over(memory, shape, dtype)

    @classmethod
    def over(
        cls, memory: Resource, shape: Shape, dtype: np.dtype[Any], offset: int = 0
    ) -> "Region":
        layout = stand_in(shape, dtype)
        return cls(memory, layout, layout.ctypes.data - offset)

    @cached_property
    def form(self) -> str:
        """Its dtype and its place in the buffer. Text is quicker to look up than tuples."""
        layout = self.layout
        return f"{layout.dtype.str} {layout.shape} {layout.strides} {self.offset}"

    @property
    def is_whole(self) -> bool:
        """Whether it is all of a user's array, in order."""
        return bool(self.guarded and self.contiguous and self.layout.nbytes == self.guarded.nbytes)

    def viewed(self, layout: NDArray[Any]) -> "Region":
        view = Region(self.memory, layout, self._origin)
        view.guarded, view.unset_bytes = self.guarded, self.unset_bytes
        view.serial, view.whole = self.serial, self.whole or self
        return view

    def unset(self) -> NDArray[np.bool_] | None:
        """A flag for each byte, in C order. None if none is known to be unset."""
        return self.unset_bytes.within(self.layout, self.offset) if self.unset_bytes else None

    def mark_set(self, but: NDArray[np.bool_] | None = None) -> None:
        """Whatever may write the elements calls it. `but` flags the bytes that it leaves."""
        if self.unset_bytes:
            self.unset_bytes.mark_set(self.layout, self.offset, but)

    def like(self) -> "Region":
        """New contiguous memory for the same elements."""
        return Region.allocate(self.session, self.layout.shape, self.layout.dtype)

    def overlaps(self, other: "Region") -> bool:
        return self.memory is other.memory and np.shares_memory(self.layout, other.layout)


def stand_in(shape: Shape, dtype: np.dtype[Any]) -> NDArray[Any]:
    nbytes = math.prod(shape) * dtype.itemsize
    return np.ndarray(shape, dtype, untouched_memory(max(nbytes, 1)))


def move(queue: Queue, dst: Region, src: Region, label: Label | None = None) -> None:
    """Copies between regions of one shape and item size, with any strides."""
    if not dst.layout.size:
        return
    if dst.overlaps(src):
        staged = src.like()
        move(queue, staged, src)
        src = staged
    if dst.contiguous and src.contiguous:
        nbytes = dst.layout.nbytes
        queue.copy(dst.memory.handle, dst.offset, src.memory.handle, src.offset, nbytes, label)
        return
    axes = np.array([dst.layout.shape, dst.layout.strides, src.layout.strides], np.int64)
    axes = axes[:, axes[0] > 1][:, ::-1]
    if axes.shape[1] > MAX_STRIDED_AXES:
        raise ArgumentError(
            f"A strided view can have {MAX_STRIDED_AXES} axes, but this has {axes.shape[1]}."
        )
    vectors = np.pad(axes, [(0, 0), (0, MAX_STRIDED_AXES - axes.shape[1])])
    values = [np.int64(dst.offset), np.int64(src.offset), *vectors, np.int64(dst.layout.itemsize)]
    args = [dst.memory.handle, src.memory.handle, *(value.tobytes() for value in values)]
    queue.launch(queue.session.owned(_move_kernel).handle, args, NDRange((dst.layout.size,)), label)


def _move_kernel(session: Session) -> Resource:
    program = Resource(session)
    result = session.runtime.build(program.handle, BuildRequest((Unit(_MOVE),)))
    if result.failure:
        raise DeviceError(f"{session.info.name} cannot copy strided views ({result.failure}).")
    kernel = Resource(session, program)
    session.runtime.kernel(kernel.handle, program.handle, "move")
    return kernel
