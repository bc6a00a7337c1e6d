"""Adopting a user's pyopencl context, and seeing their memory as cllab's own.

pyopencl is imported only once one of its objects has been met.
"""

import sys
import weakref
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.backend import Backend
from cllab.engine.devices.device import Device
from cllab.engine.devices.incoming import await_value
from cllab.engine.devices.session import Resource, Session
from cllab.engine.memory.region import Region
from cllab.engine.memory.shapes import Shape
from cllab.model.errors import ArgumentError, DeviceError
from cllab.runtime.drivers import Driver

if TYPE_CHECKING:
    from cllab.runtime.opencl.adopted import AdoptedRuntime, Home, TheirMemory, TheirObject

_adopted: dict[tuple[int, int], tuple["Home", Device]] = {}


def is_pyopencl(value: object) -> bool:
    return (
        "pyopencl" in sys.modules
        and type(value) is not np.ndarray
        and any(kind.__module__.partition(".")[0] == "pyopencl" for kind in type(value).__mro__)
    )


def adopt(theirs: object, listed: Callable[[], list[Device]]) -> tuple[Device, Backend]:
    """One backend serves a context, so that arrays outlive a change of queue."""
    from cllab.runtime.opencl.adopted import AdoptedRuntime, home_of

    given = home_of(theirs)
    if given is None:
        raise ArgumentError(
            f"cllab.use adopts a pyopencl queue or context, not a {type(theirs).__name__}."
        )
    if given.key not in _adopted:
        _close_unused()
        info = given.describe()
        # As a listed device, it can also run in a worker, for the tools that need one.
        twins = (
            each for each in listed() if (each.platform, each.name) == (info.platform, info.name)
        )
        device = next(twins, None) or Device(info, Driver(""))
        device.backends[given.key] = Backend(info, partial(AdoptedRuntime, given), isolated=False)
        _adopted[given.key] = (given, device)
    home, device = _adopted[given.key]
    if given.queue is not None:
        if home.queue is not None and home.queue != given.queue:
            home.queue.finish()
        home.queue = given.queue
    return device, device.backends[given.key]


def adopted_runtime(session: Session) -> "AdoptedRuntime | None":
    if session.isolated:
        return None
    from cllab.runtime.opencl.adopted import AdoptedRuntime

    return session.runtime if isinstance(session.runtime, AdoptedRuntime) else None


def owner_runtime(session: Session, theirs: "TheirObject", what: str) -> "AdoptedRuntime":
    runtime = adopted_runtime(session)
    if runtime is None or runtime.home.context.int_ptr != theirs.context:
        raise ArgumentError(
            f"{what} belongs to a pyopencl context that cllab is not using. Call cllab.use(queue) "
            "first, with a queue of that context."
        )
    return runtime


def borrowed_region(session: Session, theirs: "TheirMemory", what: str) -> tuple[Region, Region]:
    """The whole buffer, and their part of it.

    While the first is held, other parts share its memory, so that overlaps are seen.
    """
    runtime = owner_runtime(session, theirs, what)
    dtype = theirs.dtype or np.dtype(np.uint8)
    if theirs.target is None:
        with session:
            return (Region.allocate(session, theirs.shape, dtype),) * 2
    wholes = session.owned(_borrowed_buffers)
    whole = wholes.get(theirs.target.int_ptr)
    if whole is None:
        memory = Resource(session)
        runtime.borrow(memory.handle, theirs.target)
        whole = Region.over(memory, (theirs.total_bytes,), np.dtype(np.uint8))
        wholes[theirs.target.int_ptr] = whole
    try:
        layout = np.ndarray(theirs.shape, dtype, whole.layout, theirs.offset, theirs.strides)
    except (TypeError, ValueError):
        raise ArgumentError(
            f"{what} has shape {theirs.shape} at byte {theirs.offset}, which reaches past its "
            f"buffer of {theirs.total_bytes} bytes. Make the array again."
        ) from None
    return whole, whole.viewed(layout)


def readable(value: Any) -> Any:
    """Ready for numpy: with its pending results in place, or downloaded if it is pyopencl's."""
    if not is_pyopencl(value):
        await_value(value)
        return value
    from cllab.runtime.opencl.adopted import host_copy

    return host_copy(value)


def host_array(value: Any, subject: str) -> NDArray[Any]:
    """`subject` names the value in the error."""
    value = readable(value)
    try:
        data: NDArray[Any] = np.asanyarray(value)
    except ValueError as error:
        if not isinstance(value, list | tuple):
            raise
        raise ArgumentError(
            f"The rows of {subject} differ in length. Give rows of one length."
        ) from error
    return data


def their_pixel_shape(value: object) -> Shape | None:
    """In numpy's order, if it is a pyopencl image."""
    if not is_pyopencl(value):
        return None
    from cllab.runtime.opencl.adopted import TheirImage, describe_object

    theirs = describe_object(value)
    return theirs.pixel_shape if isinstance(theirs, TheirImage) else None


def hand_out(region: Region) -> Any:
    session, nbytes = region.session, region.layout.nbytes
    runtime = adopted_runtime(session)
    if runtime is None:
        raise DeviceError(
            "Only an array in your own pyopencl context has a buffer to hand out. Call "
            "cllab.use(queue), and then make the array."
        )
    alignment = session.info.base_alignment
    if not region.contiguous or region.offset % alignment or not nbytes:
        raise ArgumentError(
            f"A buffer is contiguous, not empty, and starts at a multiple of {alignment} bytes, "
            "but this view is not. Copy it first: cllab.array(x).buffer."
        )
    session.drain()
    session.default.audit()
    if region.unset_bytes:
        region.unset_bytes.mark_all_set()  # a sub-buffer leads to its parent
    return runtime.buffer(region.memory.handle, region.offset, nbytes)


def _borrowed_buffers(session: Session) -> "weakref.WeakValueDictionary[int, Region]":
    return weakref.WeakValueDictionary()


def _close_unused() -> None:
    """A cell that makes a context may be run many times."""
    for key, (_, device) in list(_adopted.items()):
        session = device.backends[key].current
        if not session or not (session.user_memory or session.busy):
            device.backends.pop(key).close()
            del _adopted[key]
