"""`cllab.copy`."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.incoming import await_results
from cllab.engine.devices.queue import open_recordings
from cllab.engine.devices.queued import current_queue
from cllab.engine.devices.stream import After, Stream, checked_after, checked_stream, queue_for
from cllab.engine.devices.work import RecordedTransfer, Transfer, Work
from cllab.engine.images import image_transfers
from cllab.engine.images.image import Image
from cllab.engine.memory import region_transfers
from cllab.engine.memory.adoption import is_pyopencl
from cllab.engine.memory.array import Array
from cllab.engine.memory.region import Region
from cllab.engine.operations.copies import assign
from cllab.model.errors import ArgumentError

Side = Array | Image | NDArray[Any]


def copy(dst: Side, src: Side, *, stream: Stream | None = None, after: After = ()) -> Transfer:
    """Copies to, from or between device arrays or images, or their slices.

        cllab.copy(on_device[:100], np.ones(100, np.float32))

    dst, src: where to and where from. They have one shape and dtype, and one may be a numpy array.
    stream: the stream to copy on. Between two devices, it is the destination's.
    after: work that has to end first.

    It blocks unless it is on a stream, or is between device arrays inside `cllab.queued`. It
    returns something to `.wait()` on.
    """
    stream, works = checked_stream(stream), checked_after(after)
    _check_sides(dst, src)
    if isinstance(dst, Image):
        window = dst.live("The destination")
        queue = queue_for(window.surface.session, stream, "The destination")
        source = src.live("The source") if isinstance(src, Array | Image) else np.asarray(src)
        return image_transfers.write(queue, window, source, works)
    if isinstance(dst, Array):
        region = dst.live("The destination")
        queue = queue_for(region.session, stream, "The destination")
        if isinstance(src, Image):
            return image_transfers.read(queue, region, src.live("The source"), works)
        if isinstance(src, Array):
            return _between(region, src.live("The source"), stream, works)
        if src.dtype != dst.dtype:  # byte-swapped
            await_results(src, None)
        return region_transfers.upload(queue, region, np.asarray(src, dst.dtype), works)
    if not isinstance(src, Array | Image):
        raise ArgumentError("copy: both sides are numpy arrays. Write dst[...] = src.")
    if not dst.flags.writeable or not dst.dtype.isnative:
        raise ArgumentError(
            "copy: the destination is read-only or byte-swapped. Copy to np.empty(src.shape, "
            "src.dtype)."
        )
    if isinstance(src, Image):
        window = src.live("The source")
        queue = queue_for(window.surface.session, stream, "The source")
        return image_transfers.read(queue, dst, window, works)
    region = src.live("The source")
    return region_transfers.download(
        queue_for(region.session, stream, "The source"), dst, region, works
    )


def _between(dst: Region, src: Region, stream: Stream | None, after: Sequence[Work]) -> Transfer:
    session = dst.session
    if src.session is session and threading.get_ident() in open_recordings:
        assign(dst, src)
        return RecordedTransfer(dst.layout.nbytes)
    queue = queue_for(session, stream, "The destination") if stream else current_queue(session)
    return region_transfers.between(queue, dst, src, after)


def _check_sides(dst: Side, src: Side) -> None:
    for role, side in (("destination", dst), ("source", src)):
        if not isinstance(side, Array | Image | np.ndarray) or np.ma.is_masked(side):
            if is_pyopencl(side):
                raise ArgumentError(
                    f"copy: the {role} is pyopencl's. Use cllab.array(x) to bring it over, or "
                    "cl.enqueue_copy with a cllab array's .buffer."
                )
            fills = " For one colour, use dst.fill(colour)." if isinstance(dst, Image) else ""
            raise ArgumentError(
                f"copy: the {role} is a {type(side).__name__}. Pass a numpy or device array.{fills}"
            )
    if dst.dtype.newbyteorder("=") != src.dtype.newbyteorder("="):
        raise ArgumentError(
            f"copy: the destination is {dst.dtype}, but the source is {src.dtype}. Convert it "
            "first, or copy bytes with .view(np.uint8) on both sides."
        )
    if dst.shape != src.shape:
        raise ArgumentError(
            f"copy: the destination has shape {dst.shape}, but the source has {src.shape}. "
            "Slice or reshape one to match; a slice stops at its array's end."
        )
