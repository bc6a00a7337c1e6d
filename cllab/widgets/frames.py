"""Frames: what a live function returns, as pixels."""

import io
import textwrap
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cllab.engine.memory.adoption import host_array
from cllab.render import style
from cllab.render.arrays import raster
from cllab.render.arrays.pictures import (
    Data,
    Limits,
    checked_limits,
    drawable,
    finite_range,
    is_colour,
    natural_limits,
    picture,
)

_MAX_SIDE = 2048  # larger pictures are sampled, since no screen shows more
_SMALLEST = 384  # pixels that a small grid is enlarged to in a snapshot


@dataclass(repr=False)
class Frame:
    image: Image.Image
    legend: dict[str, Any] = field(default_factory=dict)
    is_figure: bool = False  # has text, so it is not to be enlarged

    def __repr__(self) -> str:
        return f"<Frame: {self.image.width} × {self.image.height}>"

    def _repr_png_(self) -> bytes:
        width, height = self.image.size
        factor = 1 if self.is_figure else max(1, _SMALLEST // max(width, height))
        size = (width * factor, height * factor)
        image = self.image.resize(size, Image.Resampling.NEAREST)
        if notes := self.legend.get("notes"):  # without which the picture has no scale
            labels = [label for label, _ in self.legend["marks"]]
            image = _captioned(image, "; ".join([*notes, *labels]))
        return raster.encode(image, "png")


class Painter(Protocol):
    """A maker of frames, which keeps its scale from one to the next."""

    def paint(self, result: Any) -> Frame: ...

    def forget_scale(self) -> None: ...


class ArrayPainter:
    """Draws elements as pixels, on a steady scale so that a change in brightness shows."""

    def __init__(self, cmap: str | None, limits: Limits | None) -> None:
        self._cmap = cmap
        self._fixed = checked_limits(limits)
        self._scales: dict[object, Limits] = {}  # by kind of data

    def forget_scale(self) -> None:
        self._scales.clear()

    def paint(self, result: Any) -> Frame:
        if not hasattr(result, "__array__") and hasattr(result, "_repr_png_"):
            return _figure(result)
        data = drawable(host_array(result, "the result"))
        if data.ndim != 2 and not is_colour(data):
            return _figure(picture(data, cmap=self._cmap, limits=self._fixed))
        data = np.abs(data) if data.dtype.kind == "c" else data
        limits = self._fixed or self._scale(data)
        stride = -(-max(data.shape[:2]) // _MAX_SIDE)
        image = raster.rasterise(raster.sampled(data, stride), limits, self._cmap)
        return Frame(image, raster.legend(data, limits, self._cmap))

    def _scale(self, data: Data) -> Limits:
        """The colour scale, which widens for new values and narrows once they use under 1%."""
        kind = (data.dtype, data.ndim)
        scale = self._scales.get(kind)
        if data.ndim == 3:
            if scale is None:
                scale = natural_limits(data, colour=True)
                if data.dtype.kind == "f" and scale[1] <= 16:
                    scale = (0.0, 1.0)  # as in a shader, brighter values are clipped
                if not data[..., :3].any():
                    return scale  # black says nothing about the scale
        else:
            low, high = map(float, finite_range(data))
            if low == high and scale is None:
                return natural_limits(data, colour=False)
            if scale is None or 0 < high - low < (scale[1] - scale[0]) / 100:
                scale = (low, high)
            scale = (min(low, scale[0]), max(high, scale[1]))
        self._scales[kind] = scale
        return scale


def _figure(drawn: Any) -> Frame:
    return Frame(Image.open(io.BytesIO(drawn._repr_png_())).convert("RGB"), is_figure=True)


def _captioned(image: Image.Image, text: str) -> Image.Image:
    width = max(image.width, _SMALLEST)
    lines = textwrap.wrap(text, width // 7)
    page = Image.new("RGB", (width, image.height + 16 * len(lines) + 8), "white")
    page.paste(image)
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(12)
    for row, line in enumerate(lines):
        pen.text((4, image.height + 4 + 16 * row), line, style.INK, font)
    return page
