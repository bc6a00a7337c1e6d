"""`cllab.copy`."""

from typing import Any

import numpy as np

from cllab.core.array import Array
from cllab.core.stream import After, Stream, checked_after, checked_stream, queue_for
from cllab.core.transfer import regions
from cllab.core.work import Transfer
from cllab.model.errors import ArgumentError

Side = Array | np.ndarray[Any, Any]


def copy(dst: Side, src: Side, *, stream: Stream | None = None, after: After = ()) -> Transfer:
    """Copies to, from or between device arrays of one shape and dtype. Slices give offsets.

    It blocks unless it is on a stream. Between two devices, the stream is the destination's.
    """
    stream, works = checked_stream(stream), checked_after(after)
    _check_sides(dst, src)
    if isinstance(dst, Array):
        region = dst._live("The destination")
        queue = queue_for(region.session, stream, "The destination")
        if isinstance(src, Array):
            return regions.between(queue, region, src._live("The source"), works)
        return regions.upload(queue, region, np.asarray(src, dst.dtype), works)
    if not isinstance(src, Array):
        raise ArgumentError("copy: both sides are numpy arrays. Write dst[...] = src.")
    if not dst.flags.writeable or not dst.dtype.isnative:
        raise ArgumentError(
            "copy: the destination is read-only or byte-swapped. Copy to np.empty(src.shape, "
            "src.dtype)."
        )
    region = src._live("The source")
    return regions.download(queue_for(region.session, stream, "The source"), dst, region, works)


def _check_sides(dst: Side, src: Side) -> None:
    for role, side in (("destination", dst), ("source", src)):
        if not isinstance(side, Array | np.ndarray) or np.ma.is_masked(side):
            raise ArgumentError(
                f"copy: the {role} is a {type(side).__name__}. Pass a numpy or device array."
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
