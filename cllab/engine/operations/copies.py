"""Copies, casts and fills within one device."""

from typing import Any

from numpy.typing import NDArray

from cllab.engine.devices.queue import open_recordings
from cllab.engine.devices.queued import queued_threads
from cllab.engine.devices.session import Session
from cllab.engine.devices.spans import Label, recorders
from cllab.engine.memory.array_pool import shelf_for
from cllab.engine.memory.region import Region
from cllab.engine.memory.shapes import Shape
from cllab.engine.operations.dispatch import check_usable, submit
from cllab.engine.operations.elements import DType
from cllab.engine.operations.elementwise import apply
from cllab.runtime.protocol import FillCommand

MAX_FILL_ITEMSIZE = 512  # it has to fit among a kernel's arguments
_MAX_PATTERN = 128
_UNAWAITED_BYTES = 4 << 20  # a device clears this sooner than it could say that it has


def assign(dst: Region, src: Region) -> None:
    """`src` broadcasts to `dst`'s shape, and is converted to its dtype."""
    check_usable((dst, src), "copy")
    nbytes = dst.layout.nbytes
    if not nbytes or (dst.memory is src.memory and dst.form == src.form):
        return
    is_alike = (dst.layout.dtype, nbytes) == (src.layout.dtype, src.layout.nbytes)
    if is_alike and dst.contiguous and src.contiguous and not dst.overlaps(src):
        places = (dst.memory.handle, dst.offset, src.memory.handle, src.offset)
        submit(Label("array", "copy", nbytes), [("copy", *places, nbytes)], (dst,), (src,))
    else:
        apply(dst.layout.dtype, (src,), dst)


def copied(src: Region, dtype: DType) -> Region:
    check_usable((src,), "copy")
    result = shelf_for(src.session, src.layout.shape, dtype).take()
    assign(result, src)
    return result


def fill(dst: Region, value: NDArray[Any]) -> None:
    """`value` is one element, of `dst`'s dtype."""
    if not dst.layout.size:
        return
    if command := fill_command(dst, value.tobytes()):
        submit(Label("array", "fill", command[3]), (command,), (dst,), ())
    else:
        apply(dst.layout.dtype, (value.reshape(())[()],), dst)


def fill_command(dst: Region, element: bytes) -> FillCommand | None:
    """None unless OpenCL can fill it with that."""
    pattern = element[:1] if len(set(element)) == 1 else element
    size = len(pattern)
    if dst.contiguous and size <= _MAX_PATTERN and size.bit_count() == 1 and not dst.offset % size:
        return ("fill", dst.memory.handle, dst.offset, dst.layout.nbytes, pattern)
    return None


def zeroed(session: Session, shape: Shape, dtype: DType) -> Region:
    result = shelf_for(session, shape, dtype).take()
    nbytes = result.layout.nbytes
    if nbytes:
        pattern = bytes(1 if nbytes % 4 else 4)
        command: FillCommand = ("fill", result.memory.handle, result.offset, nbytes, pattern)
        is_plain = not (open_recordings or queued_threads or recorders or session.busy)
        if is_plain and session.isolated and nbytes <= _UNAWAITED_BYTES:
            session.perform(session.default.post_ahead, command)
        else:
            submit(Label("array", "fill", nbytes), (command,), (result,), ())
    return result
