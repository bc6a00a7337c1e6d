"""`viewer`: an array or image to zoom into. The browser holds only what is on screen."""

import math
import numbers
from typing import Any

import ipywidgets
import numpy as np
from PIL import Image

from cllab.engine.devices.incoming import await_results
from cllab.model.errors import ArgumentError
from cllab.render.arrays import raster
from cllab.render.arrays.cell_labels import cell_labels
from cllab.render.arrays.pictures import (
    Data,
    Limits,
    checked_limits,
    colour_map,
    colour_range,
    drawable,
    finite_range,
    is_colour,
    natural_limits,
    picture,
)
from cllab.render.view import Picture
from cllab.widgets.base import Canvas, Message, View, styled

_MAX_SIDE = 1024  # of a picture that is sent; zooming in fetches the detail
_MAX_LABELLED_SIDE = 24
_AS_COLOUR = "colour"
_PIXEL_TYPES = {"bool", "uint8", "uint16"}
_BRIGHTEST = 16  # floats up to this have 1 for white, since filters overshoot
_COLOUR_MAPS = ("viridis", "magma", "cividis", "gray", "RdBu_r", "twilight")


class Viewer(View):
    """A view of an array or image to zoom into, which `viewer` returns.

    `snapshot()` gives a picture of what is on show, and `close()` ends the view.
    """

    def __init__(
        self, arrays: list[Data], axis: int | None, cmap: str | None, limits: Limits | None
    ) -> None:
        self._arrays = arrays  # the image, after any "before"
        self._given_limits = limits
        self._slice = ipywidgets.IntSlider(0, description="slice")
        self._arrange(axis)
        name = colour_map(cmap, arrays[-1]).name
        self._cmap = ipywidgets.Dropdown(
            options=list(dict.fromkeys([*_COLOUR_MAPS, name])), value=name, description="colours"
        )
        self._low, self._high = (
            ipywidgets.FloatText(end, description=label)
            for label, end in zip(("from", "to"), self._limits, strict=True)
        )
        self._axis = ipywidgets.Dropdown(options=_ways(arrays[-1]), description="show")
        if self._axis.options:
            self._axis.value = _AS_COLOUR if axis is None else axis
        self._wipe = ipywidgets.IntSlider(50, description="before, %")
        fit = ipywidgets.Button(description="Fit range", tooltip="Fit the colours to this slice")
        fit.on_click(self._fit)
        for control in (self._cmap, self._low, self._high, self._slice):
            control.observe(self._show, "value")
        self._wipe.observe(self._show_wipe, "value")
        self._axis.observe(self._turn, "value")
        self._hide_unused()

        panel = [self._axis] * bool(self._axis.options) + [self._slice]
        panel += [self._wipe] * (len(arrays) > 1)
        panel += [self._cmap, self._low, self._high, styled(fit, "cllab-indented")]
        canvas = Canvas("viewer.js", self._hear)
        super().__init__(canvas, [canvas, styled(ipywidgets.VBox(panel), "cllab-panel")])
        self.add_class("cllab-beside")

    def snapshot(self) -> Picture:
        """The part of the slice that is on show. In a comparison, "before" is to its left."""
        planes = [plane[self._region] for plane in self._planes()]
        return picture(
            np.concatenate(planes, axis=1),
            title="before and after" if len(planes) > 1 else "",
            cmap=self._cmap.value,
            limits=self._limits,
        )

    def _caption(self) -> str:
        whole, part = self._planes()[0].shape, self._planes()[0][self._region].shape
        index = [f"{each.start}:{each.stop}" if part != whole else ":" for each in self._region]
        if len(self._volumes[0]) > 1:
            index.insert(self._sliced or 0, str(self._slice.value))
        return "" if index == [":", ":"] else f"The part [{', '.join(index)}]"

    def _arrange(self, axis: int | None) -> None:
        self._sliced = axis
        self._volumes = volumes = [_slices(array, axis) for array in self._arrays]
        self._drawn = [*(_on_scale_of(volumes[-1], each) for each in volumes[:-1]), volumes[-1]]
        self._colour = volumes[0].ndim == 4
        self._full_alpha = colour_range(volumes[-1][..., -1])[1] if self._colour else 1
        self._opaque = not self._colour or not all(v[..., 3:].any() for v in volumes)
        self._limits = self._given_limits or self._fitted(slice(None))
        self._region = (slice(None), slice(None))
        self._slice.max = len(volumes[0]) - 1

    def _turn(self, change: Any) -> None:
        self._slice.value = 0  # which every axis has
        self._arrange(None if change.new == _AS_COLOUR else change.new)
        self._hide_unused()
        self._low.value, self._high.value = self._limits
        self._show(change)

    def _hide_unused(self) -> None:
        self._slice.layout.display = None if len(self._volumes[0]) > 1 else "none"
        self._cmap.layout.display = "none" if self._colour else None

    def _planes(self) -> list[Data]:
        return [volume[self._slice.value] for volume in self._drawn]

    def _values(self, index: tuple[int | slice, int | slice]) -> list[Data]:
        """The values as they were given, on whatever scale they are drawn."""
        return [volume[self._slice.value][index] for volume in self._volumes]

    def _fitted(self, part: int | slice) -> Limits:
        ends = [natural_limits(_real(volume[part]), colour=self._colour) for volume in self._drawn]
        low, high = min(low for low, _ in ends), max(high for _, high in ends)
        digits = 4 - math.floor(math.log10(high - low))  # more would only clutter the boxes
        return round(low, digits), round(high, digits)

    def _fit(self, _: object) -> None:
        self._low.value, self._high.value = self._fitted(self._slice.value)

    def _hear(self, message: Message) -> None:
        match message:
            case {"type": "open"}:
                self._show_wipe(None)
                self._show(None)
            case {"type": "region", "box": [int(x0), int(y0), int(x1), int(y1)]}:
                self._show_region(message, (slice(y0, y1), slice(x0, x1)))
            case {"type": "rest", "box": [int(x0), int(y0), int(x1), int(y1)]}:
                self._keep_region(x0, y0, x1, y1)
            case {"type": "probe", "x": int(x), "y": int(y)}:
                height, width = self._planes()[0].shape[:2]  # the axis may just have changed
                values = list(map(_spelt, self._values((min(y, height - 1), min(x, width - 1)))))
                self._canvas.send({**message, "values": values})

    def _keep_region(self, x0: int, y0: int, x1: int, y1: int) -> None:
        """The user has paused on this part, so it is what a saved notebook should show."""
        height, width = self._planes()[0].shape[:2]
        region = (slice(y0, min(y1, height)), slice(x0, min(x1, width)))
        if region == (slice(0, height), slice(0, width)):
            region = (slice(None), slice(None))
        if region != self._region and y0 < height and x0 < width:
            self._region = region
            self._snapshots.settled()

    def _show_wipe(self, _: object) -> None:
        self._canvas.send({"type": "wipe", "fraction": self._wipe.value / 100})

    def _show(self, change: object) -> None:
        if change:
            self._snapshots.settled()
        try:
            self._limits = checked_limits((self._low.value, self._high.value)) or self._limits
            problem = ""
        except ArgumentError:
            problem = 'The range is unchanged: "from" has to be below "to".'
        planes = self._planes()
        header = {
            "type": "picture",
            "height": planes[0].shape[0],
            "width": planes[0].shape[1],
            "legend": raster.legend(_real(planes[-1]), self._limits, self._cmap.value),
            "problem": problem,
        }
        self._send_pictures(header, planes)

    def _show_region(self, request: Message, region: tuple[slice, slice]) -> None:
        parts = [plane[region] for plane in self._planes()]
        if not parts[0].size:
            return
        labels = None
        if not self._colour and max(parts[0].shape) <= _MAX_LABELLED_SIDE:
            letters = request.get("letters", 8)
            labels = [cell_labels(_real(part), letters) for part in self._values(region)]
        self._send_pictures({**request, "labels": labels}, parts)

    def _send_pictures(self, header: Message, planes: list[Data]) -> None:
        stride = math.ceil(max(planes[0].shape[:2]) / _MAX_SIDE)
        pictures = [self._png(_real(raster.sampled(plane, stride))) for plane in planes]
        self._canvas.send({**header, "stride": stride}, pictures)

    def _png(self, plane: Data) -> bytes:
        image = raster.rasterise(plane, self._limits, self._cmap.value)
        if not self._opaque:
            alpha = np.nan_to_num(plane[..., 3] / self._full_alpha, nan=1)
            image.putalpha(Image.fromarray((alpha.clip(0, 1) * 255).round().astype(np.uint8)))
        return raster.encode(image, "png")


def viewer(
    x: Any,
    *,
    before: Any = None,
    axis: int | None = None,
    cmap: str | None = None,
    limits: Limits | None = None,
) -> Viewer:
    """Shows a copy of an array or image, with zoom, pan and the value under the pointer.

        cllab.widgets.viewer(blurred, before=photo)

    Parameters
    ----------
    x
        A numpy array, a device array or an image. 3-D data gets a slider for its slices.
    before
        Another of the same shape, which adds a wipe between the two.
    axis
        The axis along which to slice 3-D data at first. Without it, a last axis of 3 or 4 is
        taken for colour. A menu in the view changes it.
    cmap, limits
        The name of a matplotlib colour map, and the values at its two ends.
    """
    arrays = [np.asanyarray(each) for each in ([x] if before is None else [before, x])]
    for array in arrays:
        await_results(array, None)
    if arrays[0].shape != arrays[-1].shape:
        raise ArgumentError(
            f"before has shape {arrays[0].shape}, but the image has {arrays[-1].shape}. "
            "Only equal shapes can be compared."
        )
    if axis is None and arrays[-1].ndim == 4 and arrays[-1].shape[3] == 1:
        axis = 0  # a stack of grey pictures, however narrow
    copies = [_copied(array) for array in arrays]
    return Viewer(copies, _first_axis(copies[-1], axis), cmap, checked_limits(limits))


def _copied(array: Data) -> Data:
    """A plane, a volume, or with four dimensions a stack of colour pictures."""
    if array.ndim == 4 and array.shape[3] in (1, 3, 4) and array.size:
        return np.stack([drawable(plane) for plane in array])
    return np.atleast_2d(drawable(array)).copy()


def _first_axis(data: Data, axis: int | None) -> int | None:
    """The axis to slice along, or None for one picture."""
    if axis is None:
        if data.ndim == 2 or is_colour(data):
            return None
        return 2 if data.ndim == 3 and data.shape[2] <= 4 else 0
    if data.ndim == 2 or not isinstance(axis, numbers.Integral) or not -3 <= axis < 3:
        raise ArgumentError(
            f"axis is {axis!r}, but it has to be 0, 1 or 2, and the data 3-D. "
            f"Its shape is {data.shape}."
        )
    return int(axis) % 3


def _ways(data: Data) -> list[tuple[str, int | str]]:
    """The ways to show a volume, by label."""
    if data.ndim == 2:
        return []
    ways: list[tuple[str, int | str]] = [(f"slices along axis {at}", at) for at in range(3)]
    return [("as colours", _AS_COLOUR)] * is_colour(data) + ways


def _slices(data: Data, axis: int | None) -> Data:
    """A view that is indexed by slice, y, x and any channel."""
    return data[None] if axis is None else np.moveaxis(data, axis, 0)


def _on_scale_of(image: Data, before: Data) -> Data:
    """`before` on the scale of `image`, so that a photo looks the same in any pixel type."""
    if image.dtype == before.dtype or not {image.dtype.name, before.dtype.name} & _PIXEL_TYPES:
        return before
    scaled = _real(before).astype(np.result_type(_real(before).dtype, np.float32))
    if image.ndim == 4:
        for channels in (np.s_[..., :3], np.s_[..., 3:]):
            scaled[channels] *= _factor(image[channels], before[channels])
        return scaled
    # One channel may hold counts or a mask, which already match: scaling would part the two.
    factor, own, wanted = _factor(image, before), _peak(before), _peak(image)
    parts_them = (
        own and wanted and abs(math.log(own * factor / wanted)) > abs(math.log(own / wanted))
    )
    return before if parts_them else scaled * factor


def _factor(image: Data, before: Data) -> float:
    wanted, own = _white(image), _white(before)
    return wanted / own if wanted and own else 1


def _peak(data: Data) -> float:
    return float(np.abs(finite_range(_real(data))).max())


def _white(data: Data) -> float | None:
    """The value of white, or None where the numbers are not fractions of a white."""
    if data.dtype.name in _PIXEL_TYPES:
        return 1 if data.dtype.kind == "b" else np.iinfo(data.dtype).max
    is_real = data.dtype.kind == "f" and data.size
    return 1 if is_real and _peak(data) <= _BRIGHTEST else None


def _real(data: Data) -> Data:
    return np.abs(data) if data.dtype.kind == "c" else data


def _spelt(value: Any) -> str:
    """An element as text, with every digit that its type has."""
    return f"({', '.join(map(str, value))})" if np.ndim(value) else str(value)
