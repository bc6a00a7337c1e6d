"""Whole transfers to and from images."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.queue import open_recordings
from cllab.engine.devices.session import Queue
from cllab.engine.devices.work import Completion, Transfer, Work
from cllab.engine.images import pixel_moves
from cllab.engine.images.window import Window
from cllab.engine.memory import region_transfers
from cllab.engine.memory.region import Region
from cllab.model.errors import ArgumentError

_NAME = "image"


def write(
    queue: Queue, dst: Window, src: Window | Region | NDArray[Any], after: Sequence[Work] = ()
) -> Transfer:
    """From another device, the data comes through the host."""
    _refuse_in_a_recording()
    if isinstance(src, Window) and src.surface.session is not queue.session:
        src = to_host(src, after)
    elif isinstance(src, Region) and src.session is not queue.session:
        carried = np.empty(src.layout.shape, src.layout.dtype)
        region_transfers.download(src.session.default, carried, src, after)
        src = carried
    if isinstance(src, np.ndarray):
        region_transfers.host_bytes(queue, src)

    def commands() -> list[Completion]:
        if not dst.size:
            return []
        if isinstance(src, np.ndarray):
            return pixel_moves.upload(queue, dst, src, _NAME)
        if isinstance(src, Window):
            pixel_moves.between(queue, dst, src, _NAME)
        else:
            pixel_moves.from_region(queue, dst, src, _NAME)
        return []

    return region_transfers.transfer(queue, after, dst.nbytes, commands)


def read(
    queue: Queue, dst: Region | NDArray[Any], src: Window, after: Sequence[Work] = ()
) -> Transfer:
    """`queue` is on `dst`'s device, if it has one."""
    _refuse_in_a_recording()
    if isinstance(dst, np.ndarray):
        region_transfers.host_bytes(queue, dst)
    elif src.surface.session is not queue.session:
        return region_transfers.upload(queue, dst, to_host(src, after), after)

    def commands() -> list[Completion]:
        if not src.size:
            return []
        if isinstance(dst, np.ndarray):
            completion = pixel_moves.download(queue, dst, src, _NAME)
            completion.fetch()
            return [completion]
        dst.mark_set()
        pixel_moves.to_region(queue, dst, src, _NAME)
        return []

    return region_transfers.transfer(queue, after, src.nbytes, commands)


def to_host(src: Window, after: Sequence[Work] = ()) -> NDArray[Any]:
    pixels = np.empty(src.shape, src.surface.dtype)
    read(src.surface.session.default, pixels, src, after)
    return pixels


def _refuse_in_a_recording() -> None:
    if threading.get_ident() in open_recordings:
        raise ArgumentError(
            "A recording can use an image only as a kernel's argument. Make, fill, copy or read it "
            "outside the block, or let a kernel do that with read_imagef and write_imagef."
        )
