"""Images that stay on the device between launches."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cllab.engine.binding.misfit import Misfit
from cllab.engine.devices.selection import Which, backend_of
from cllab.engine.devices.stream import After, Stream, checked_after, checked_stream, queue_for
from cllab.engine.devices.work import Transfer
from cllab.engine.images import formats, image_transfers
from cllab.engine.images.photos import is_photo, photo_pixels
from cllab.engine.images.window import Surface, Window
from cllab.engine.memory.adoption import readable
from cllab.engine.memory.array import Array, assignable
from cllab.engine.memory.device_data import DeviceData
from cllab.engine.memory.shapes import Shape, ShapeLike, checked_dtype, checked_shape
from cllab.model.device_info import ImageFormat
from cllab.model.errors import ArgumentError, DataLost
from cllab.render.view import Outputs, paragraph

_TYPE_NAMES = {name.removeprefix("image").removesuffix("_t"): name for name in formats.AXES}
_KINDS = {name: kind for kind, name in _TYPE_NAMES.items()}


class Image(DeviceData):
    """An image in a device's memory, from `cllab.image`. It shows itself as a picture.

    Index it as in numpy, with `[y, x, channel]`. A slice is a view, which a kernel can take:

        img = cllab.image(shape=(10, 10, 4), dtype=np.uint8)
        img[3:7, 3:7] = (255, 0, 0, 255)
    """

    def __init__(self, window: Window, named_format: ImageFormat | None) -> None:
        self.window = window
        super().__init__(window.shape, window.surface.dtype)
        self._named_format = named_format  # None: each kernel gets the channel type that it needs

    def numpy(self) -> NDArray[Any]:
        """A copy on the host, once the device's streams have finished."""
        return image_transfers.to_host(self.live())

    def fill(
        self, colour: ArrayLike, *, stream: Stream | None = None, after: After = ()
    ) -> Transfer:
        """Sets every pixel to `colour`, in the image's own units: 0 to 255 for uint8.

            img[:5].fill((255, 0, 0, 255))

        It blocks, unless you give a `stream`. `after` is work that has to end first.
        """
        stream, works, window = checked_stream(stream), checked_after(after), self.live()
        queue = queue_for(window.surface.session, stream, "This image")
        pixels = assignable(colour, np.broadcast_to(np.zeros((), self.dtype), self.shape))
        return image_transfers.write(queue, window, pixels, works)

    def free(self) -> None:
        """Frees the memory now, for all its views too. Work in flight still finishes."""
        surface = self.window.surface
        with surface.session.lock:
            surface.memory.release()

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        flat = len(self.pixel_shape) < 2
        return iter(self.numpy()) if flat else (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        """A view, or the values of a single pixel."""
        view = self._indexed(index)
        return view if view.pixel_shape else view.numpy()[()]

    def __setitem__(self, index: Any, value: "ArrayLike | Array | Image") -> None:
        view = self._indexed(index)
        given: Any = _host_pixels(value, "Image assignment") if is_photo(value) else value
        on_device = isinstance(given, Array | Image)
        if on_device and (given.shape, given.dtype) == (view.shape, view.dtype):
            image_transfers.write(view.window.surface.session.default, view.window, given.live())
        else:
            view.fill(given)

    def __repr__(self) -> str:
        surface = self.window.surface
        try:
            place = f"on {self.live().surface.session.info.name}"
        except DataLost:
            place = "lost" if surface.memory.handle else "freed"
        named = f", {' '.join(self._named_format)}" if self._named_format else ""
        return f"<Image {self.kind} {self.shape} {self.dtype}{named}, {place}>"

    def _ipython_display_(self) -> None:
        from cllab.render.arrays.image_outputs import image_outputs

        shown = Outputs(repr(self), paragraph(repr(self)))
        if self.size:
            order = self.format[0] if self.format else ""
            with contextlib.suppress(DataLost):
                shown = image_outputs(repr(self), self.numpy(), self.pixel_shape, order)
        shown.display()

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles carry the data, and land on the active device."""
        return partial(image, kind=self.kind, format=self.format), (self.numpy(),)

    @property
    def pixel_shape(self) -> Shape:
        """Its shape without the axis of channels."""
        return self.window.pixel_shape

    @property
    def kind(self) -> str:
        """One of "1d", "2d", "3d", "1d_array" and "2d_array"."""
        type_name, dimensions = self.window.surface.spec.type_name, len(self.pixel_shape)
        return _KINDS[type_name] if dimensions == len(formats.AXES[type_name]) else f"{dimensions}d"

    @property
    def format(self) -> ImageFormat | None:
        """The channel order and type that were named, or None, as for a view of some channels."""
        return self._named_format if self.window.channels == self.window.surface.channels else None

    def live(self, what: str = "This image") -> Window:
        """For cllab's own use: its pixels, or else `DataLost`."""
        self.window.surface.memory.check_alive(what, "numpy arrays")
        return self.window

    def _indexed(self, index: Any) -> "Image":
        return Image(self.live().indexed(index), self._named_format)


def image(
    data: Any = None,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    kind: str | None = None,
    format: ImageFormat | None = None,
    device: Which | None = None,
) -> Image:
    """Makes an `Image` on the device, from a picture or of zeros.

        photo = cllab.image("photo.jpg")
        result = cllab.image(shape=(480, 640, 4), dtype=np.uint8)

    data: a numpy array, a PIL image or the path of an image file.
    dtype: the type of each channel.
    shape: in place of `data`, for zeros. The last axis may hold 1 to 4 channels.
    kind: "1d", "2d", "3d", "1d_array" or "2d_array", where the shape does not tell.
    format: a channel order and type, such as ("BGRA", "UNORM_INT8"). By default, each kernel gets
        one that suits it.
    device: another device than the active one.
    """
    if (data is None) == (shape is None) or isinstance(data, tuple):
        raise ArgumentError(
            "cllab.image takes either pixels, as in cllab.image(x), or a shape, as in "
            "cllab.image(shape=(480, 640, 4), dtype=np.uint8)."
        )
    if kind is not None and kind not in _KINDS.values():
        raise ArgumentError(f"kind is one of {', '.join(_TYPE_NAMES)}, not {kind!r}.")
    if isinstance(data, Image):
        kind = kind or data.kind
        format = format or (data.format if dtype is None else None)
    elif data is not None and not isinstance(data, Array):
        data = _host_pixels(data, "cllab.image")
    if data is None:
        shape, dtype = checked_dtype(checked_shape(shape), np.float32 if dtype is None else dtype)
    else:
        shape, dtype = data.shape, checked_dtype((), data.dtype if dtype is None else dtype)[1]
    type_name = _TYPE_NAMES[kind] if kind else formats.guess_type(shape)
    result = _allocate(type_name, shape, dtype, format, device)
    if data is None or (result.window.channels == 3 and not isinstance(data, np.ndarray)):
        result.fill(0)  # a copy on the device leaves the hidden alpha of RGB as it finds it
    if data is not None:
        result[...] = data
    return result


def _allocate(
    type_name: str, shape: Shape, dtype: np.dtype[Any], given: object, device: Which | None
) -> Image:
    backend = backend_of(device)
    try:
        pixels, channels = formats.split_channels(type_name, shape)
        named = None if given is None else formats.checked_format(given, dtype, channels)
        format_ = named or formats.resting_format(backend.info, type_name, dtype, channels)
        spec = formats.checked_spec(backend.info, type_name, format_, pixels, "read_only")
    except Misfit as misfit:
        raise ArgumentError(f"cllab.image: {misfit}") from None
    with backend.live_session() as session:
        surface = Surface(session, spec, dtype, channels)
        surface.count_as_users()
    return Image(Window.whole(surface, channel_axis=shape != pixels), named)


def _host_pixels(data: Any, where: str) -> NDArray[Any]:
    try:
        if np.ma.is_masked(data):
            raise Misfit("a device has no masks. Pass x.filled(value).")
        return photo_pixels(data) if is_photo(data) else np.asarray(readable(data))
    except Misfit as misfit:
        raise ArgumentError(f"{where}: {misfit}") from None
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{where} cannot make an array of this: {error}") from None
