"""Arguments for image and sampler parameters."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.binding.arguments import Argument, HostArgument, Slot
from cllab.engine.binding.array_likes import as_ndarray
from cllab.engine.binding.misfit import Misfit, describe, variable
from cllab.engine.devices.incoming import await_results
from cllab.engine.devices.session import Queue, Session
from cllab.engine.devices.stream import describe_place
from cllab.engine.devices.work import Completion, Work
from cllab.engine.images import formats, pixel_moves
from cllab.engine.images.image import Image
from cllab.engine.images.named import named_format
from cllab.engine.images.photos import is_photo, photo_pixels
from cllab.engine.images.sampler import Sampler, sampler_handle
from cllab.engine.images.window import Surface, Window
from cllab.engine.memory.array import Array
from cllab.engine.memory.pool import Pool
from cllab.engine.memory.shapes import Shape
from cllab.model.device_info import ImageFormat
from cllab.model.errors import ArgumentError, LaunchError
from cllab.model.ndrange import format_sizes
from cllab.model.signature import Param
from cllab.runtime.limits import fitted
from cllab.runtime.protocol import ImageSpec, KernelArg

_IDLE_BYTES = 256 << 20


class SamplerArgument(Argument):
    value: Sampler

    def stage(self, queue: Queue, completions: list[Completion]) -> KernelArg:
        return sampler_handle(queue.session, self.value)


class _SurfacePool(Pool[Surface]):
    def __init__(self, session: Session) -> None:
        is_hosts = session.info.uses_host_memory
        super().__init__(session, fitted(_IDLE_BYTES) if is_hosts else _IDLE_BYTES)

    def take_like(self, spec: ImageSpec, dtype: np.dtype[Any], channels: int) -> Surface:
        for surface in reversed(self._idle):
            if (surface.spec, surface.channels) == (spec, channels):
                self._idle.remove(surface)
                return surface
        return Surface(self.session, spec, dtype, channels)


class _StandIn(Completion):
    """The image that a kernel works on in place of an array, a view or another format."""

    def __init__(self, queue: Queue, argument: "_ImageArgument") -> None:
        super().__init__()
        self._queue = queue
        self._slot = argument.slot
        self._pool = queue.session.owned(_SurfacePool)
        surface = self._pool.take_like(argument.spec, argument.dtype, argument.channels)
        self.window = Window.whole(surface, channel_axis=argument.shape != argument.array_shape)

    def recycle(self) -> None:
        self._pool.put(self.window.surface)


class _HostStandIn(_StandIn):
    def __init__(self, queue: Queue, argument: "HostImageArgument") -> None:
        super().__init__(queue, argument)
        self.target = argument.pixels if self._slot.written else None
        self._moves: list[Completion] = []
        if argument.upload:
            self._moves += pixel_moves.upload(queue, self.window, argument.pixels, self._slot.name)
        if self.target is not None:  # now, since pinning memory waits for running kernels
            download = pixel_moves.download(queue, self.target, self.window, self._slot.name)
            self._moves.append(download)

    def fetch(self) -> None:
        for move in self._moves:
            move.fetch()

    def deliver(self) -> None:
        for move in self._moves:
            move.deliver()

    def recycle(self) -> None:
        super().recycle()
        for move in self._moves:
            move.recycle()


class _DeviceStandIn(_StandIn):
    def __init__(self, queue: Queue, argument: "DeviceImageArgument") -> None:
        super().__init__(queue, argument)
        self._original = original = argument.window
        pixel_moves.between(queue, self.window, original, self._slot.name)
        if argument.reads_alpha and (original.surface.stray_alpha or not original.fills_box):
            pixel_moves.make_opaque(queue, self.window, self._slot.name)

    def fetch(self) -> None:
        if self._slot.written:
            pixel_moves.between(self._queue, self._original, self.window, self._slot.name)


class _ImageArgument(Argument):
    def _fit(
        self, pixels: Shape, channels: int, dtype: np.dtype[Any], named: ImageFormat | None = None
    ) -> None:
        param = self.slot.param
        if named:
            check_format_suits(named, param)
        format_ = named or formats.format_for(dtype, channels, param.pixel_kinds, variable(param))
        self.spec = formats.checked_spec(
            self.slot.session.info, param.type_name, format_, pixels, param.access or "read_only"
        )
        self.shape, self.channels, self.dtype = pixels, channels, dtype


class HostImageArgument(_ImageArgument):
    def __init__(self, slot: Slot, value: object, *, upload: bool) -> None:
        super().__init__(slot, value)
        self.pixels = _host_pixels(slot, value)
        self.array_shape = shape = self.pixels.shape
        dtype = self.pixels.dtype.newbyteorder("=")
        named = named_format(value)
        self._fit(*formats.split_channels(slot.param.type_name, shape), dtype, named)
        self.upload = upload

    def await_earlier_work(self) -> None:
        await_results(self.pixels, None)

    def stage(self, queue: Queue, completions: list[Completion]) -> KernelArg:
        completions.append(stand_in := _HostStandIn(queue, self))
        return stand_in.window.surface.memory.handle


class DeviceImageArgument(_ImageArgument):
    def __init__(self, slot: Slot, value: Image) -> None:
        super().__init__(slot, value)
        self.window = window = value.live(slot.where)
        session, type_name = window.surface.session, slot.param.type_name
        if session is not slot.session:
            raise ArgumentError(
                f"{slot.where} is on {describe_place(session)}, but the kernel runs on "
                f"{describe_place(slot.session)}. Bring it over with cllab.image({slot.name})."
            )
        if formats.split_channels(type_name, window.shape)[0] != window.pixel_shape:
            kind = type_name.removeprefix("image").removesuffix("_t")
            raise Misfit(
                f"the image is {value.kind}, with shape {window.shape}. Make it with "
                f'cllab.image(..., kind="{kind}").'
            )
        # A kernel that touches no pixel takes the image as it is.
        as_it_is = None if slot.param.pixel_kinds or not window.is_whole else window.surface.spec
        named = value.format or (as_it_is and as_it_is.format)
        self._fit(window.pixel_shape, window.channels, value.dtype, named)
        self.array_shape = window.shape
        self.changes_in_place = slot.written
        self.snapshot = False  # another parameter writes it
        self.reads_alpha = self.channels == 3 and slot.param.access != "write_only"

    def await_earlier_work(self) -> None:
        """Mends the image itself where it can, as the next launch will likely want the same."""
        window, session = self.window, self.slot.session
        spec = window.surface.spec
        if spec != self.spec and spec.type_name == self.spec.type_name and window.is_whole:
            with session:
                if not session.busy:  # or streams may be using the old memory
                    twin = Surface(session, self.spec, self.dtype, self.channels)
                    copy = replace(window, surface=twin)
                    pixel_moves.between(session.default, copy, window, self.slot.name)
                    session.default.submit(Work())
                    window.surface.take_over(twin)
        if self.slot.written:
            self._note_write()  # already, or a recording could read it before it writes it
        elif self.reads_alpha and window.surface.stray_alpha and window.is_whole:
            with session:
                if not session.busy:
                    pixel_moves.make_opaque(session.default, window, self.slot.name)
                    session.default.submit(Work())

    def stage(self, queue: Queue, completions: list[Completion]) -> KernelArg:
        surface = self.window.surface
        misread = surface.spec != self.spec or (self.reads_alpha and surface.stray_alpha)
        if self.snapshot or misread or not self.window.is_whole:
            completions.append(stand_in := _DeviceStandIn(queue, self))
            surface = stand_in.window.surface
        if self.slot.written:
            self._note_write()
        return surface.memory.handle

    def _note_write(self) -> None:
        self.window.surface.stray_alpha = self.window.surface.channels == 3


class BorrowedImageArgument(Argument):
    """An image that another library made."""

    def copied_pixels(self) -> NDArray[Any]:
        """For tools, which must leave the image as it is."""
        raise NotImplementedError


def bind_image(slot: Slot, value: object, *, upload: bool) -> Argument:
    if slot.param.kind == "sampler":
        if not isinstance(value, Sampler):
            raise slot.refusal(f"it was given {describe(value)}. Pass cllab.sampler(...).")
        return SamplerArgument(slot, value)
    if slot.param.type_name not in formats.AXES:
        raise slot.refusal(f"cllab makes only {', '.join(formats.AXES)}. Declare one of those.")
    try:
        if isinstance(value, Image):
            return DeviceImageArgument(slot, value)
        return HostImageArgument(slot, value, upload=upload)
    except Misfit as misfit:
        raise slot.refusal(str(misfit)) from None


def check_format_suits(format_: ImageFormat, param: Param) -> None:
    if not formats.suits(format_[1], param.pixel_kinds):
        raise Misfit(
            f"the image's format is {format_}, which {formats.builtins_named(param.pixel_kinds)} "
            f"would garble. Use {formats.builtins_named([formats.kind_of(format_[1])])}, or make "
            "the image in another format."
        )


def check_images(arguments: Sequence[Argument]) -> None:
    """What only a launch's arguments together can get wrong."""
    images = [each for each in arguments if each.slot.param.kind == "image"]
    if images:
        _check_counts(arguments)
        _check_filters(arguments, images)
        _separate([each for each in images if isinstance(each, DeviceImageArgument)])
        _check_host_outputs(arguments)


def blank_pixels(slot: Slot, pixels: Shape) -> NDArray[Any]:
    """RGBA zeros that hold whatever the kernel writes, one pixel for each work-item."""
    axes = formats.AXES.get(slot.param.type_name, pixels)
    if len(axes) != len(pixels):
        raise slot.refusal(
            f"a range of {format_sizes(pixels[::-1])} gives no shape to make it in. Give the "
            f"range as {','.join(map(str, axes[::-1]))}, or define {slot.name} first."
        )
    shape, dtype = (*pixels, 4), _widest_dtype(slot.param)
    slot.session.check_size(math.prod(shape) * dtype.itemsize, slot.where)
    return np.zeros(shape, dtype)


def _widest_dtype(param: Param) -> np.dtype[Any]:
    kinds = param.pixel_kinds
    if not kinds or kinds & {"f", "h"}:
        return np.dtype(np.float32)
    return np.dtype(np.int32 if "i" in kinds else np.uint32)


def _host_pixels(slot: Slot, value: object) -> NDArray[Any]:
    name = variable(slot.param)
    if isinstance(value, Array):
        raise Misfit(f"it was given a device array. Pass cllab.image({name}).")
    if is_photo(value):
        pixels = photo_pixels(value)
        unwritable = f"a file or PIL image cannot take results. Pass cllab.image({name})."
    elif isinstance(value, list) or hasattr(value, "__array__"):
        pixels, unwritable = as_ndarray(replace(slot.param, dtype=_widest_dtype(slot.param)), value)
    else:
        raise Misfit(f"it was given {describe(value)}. Pass a numpy array, or cllab.image(...).")
    if slot.written and unwritable:
        raise Misfit(unwritable)
    return pixels


def _check_counts(arguments: Sequence[Argument]) -> None:
    slot = arguments[0].slot
    limits = formats.image_limits(slot.session.info)
    params = [each.slot.param for each in arguments]
    counts = Counter(param.access for param in params)
    used = [(f"{access} images", counts[access], most) for access, most in limits.max_args.items()]
    used.append(("samplers", sum(p.kind == "sampler" for p in params), limits.max_samplers))
    for what, count, most in used:
        if count > most:
            raise LaunchError(
                f"{slot.kernel} takes {count} {what}, but {slot.session.info.name} allows {most}. "
                "Use fewer, or an image array."
            )


def _check_filters(arguments: Sequence[Argument], images: Sequence[Argument]) -> None:
    read = [each.slot.param.pixel_kinds for each in images if each.slot.param.access == "read_only"]
    if not read or not all(kinds and kinds <= {"i", "ui"} for kinds in read):
        return
    for each in arguments:
        if isinstance(each, SamplerArgument) and each.value.filter == "linear":
            raise ArgumentError(
                f"{each.slot.where} is a linear sampler, but the kernel reads only integers, "
                'which cannot be interpolated. Use read_imagef, or filter="nearest".'
            )


def _separate(images: Sequence[DeviceImageArgument]) -> None:
    """OpenCL leaves it undefined to read an image that another parameter writes."""
    for first, second in itertools.combinations(images, 2):
        if first.window.overlaps(second.window):
            if first.slot.written and second.slot.written:
                raise _both_written(first, second)
            first.snapshot |= second.slot.written
            second.snapshot |= first.slot.written


def _check_host_outputs(arguments: Sequence[Argument]) -> None:
    written = [each for each in arguments if each.slot.written]
    images = [(each, each.pixels) for each in written if isinstance(each, HostImageArgument)]
    pointers = [(each, each.host.array) for each in written if isinstance(each, HostArgument)]
    pairs: list[Any] = [*itertools.combinations(images, 2), *itertools.product(images, pointers)]
    for (first, mine), (second, theirs) in pairs:
        if np.shares_memory(mine, theirs):
            raise _both_written(first, second)


def _both_written(first: Argument, second: Argument) -> ArgumentError:
    return ArgumentError(
        f"{first.slot.where} and {second.slot.name} overlap in memory, and both are written. "
        "Give each its own image."
    )
