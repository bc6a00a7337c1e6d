"""Arrays as pixels, one for each element. Unlike a figure, this is quick enough to animate."""

import io
from typing import Literal

import numpy as np
from matplotlib.colors import Colormap, to_hex, to_rgb
from PIL import Image

from cllab.render.arrays.pictures import ODD_VALUES, Data, Limits, colour_map, odd_value_labels

_SHADES = 254  # of a colour map; the palette's last two entries mark NaN and infinity
_MARKS = np.array([to_rgb(colour) for _, _, colour in ODD_VALUES]) * 255


def rasterise(plane: Data, limits: Limits, cmap: str | None = None) -> Image.Image:
    """A real 2-D plane through a colour map, or the RGB of a colour one, with odd values marked."""
    colour = plane.ndim == 3
    values = plane[..., :3] if colour else plane
    if colour and values.dtype == np.uint8 and limits == (0, 255):
        return Image.fromarray(np.ascontiguousarray(plane)).convert("RGB")
    levels = _levels(values, limits, 255 if colour else _SHADES - 1)
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        for position, (_, test, _) in enumerate(ODD_VALUES):
            if colour:
                levels[test(values).any(axis=2)] = _MARKS[position].round()
            else:
                levels[test(values)] = _SHADES + position
    image = Image.fromarray(levels)
    if not colour:
        shades = colour_map(cmap, plane)(np.linspace(0, 1, _SHADES))[:, :3] * 255
        image.putpalette(np.vstack([shades, _MARKS]).round().astype(np.uint8).tobytes())
    return image


def sampled(plane: Data, stride: int) -> Data:
    """Every `stride`-th element, except that a NaN or an infinity stands for its whole block."""
    small = plane[::stride, ::stride]
    if stride > 1 and plane.dtype.kind in "fc" and (odd := ~np.isfinite(plane)).any():
        y, x = np.nonzero(odd if odd.ndim == 2 else odd.any(axis=2))
        small = small.copy()
        small[y // stride, x // stride] = plane[y, x]
    return small


def encode(image: Image.Image, kind: Literal["jpeg", "png"]) -> bytes:
    data = io.BytesIO()
    if kind == "jpeg":
        # A small frame is shown enlarged, where colour shared between pixels would smear.
        subsampling = "4:4:4" if max(image.size) <= 256 else "4:2:0"
        image.convert("RGB").save(data, "JPEG", quality=85, subsampling=subsampling)
    else:
        image.save(data, "PNG", compress_level=3)
    return data.getvalue()


def legend(plane: Data, limits: Limits, cmap: str | None) -> dict[str, object]:
    """What a colour bar shows, as plain data. A colour picture has only the marks."""
    return {
        "stops": [] if plane.ndim == 3 else stops(colour_map(cmap, plane)),
        "ends": [f"{end:.4g}" for end in limits],
        "marks": odd_value_labels(plane) if plane.dtype.kind == "f" else [],
    }


def stops(colours: Colormap) -> list[str]:
    return [to_hex(stop) for stop in colours(np.linspace(0, 1, 17))]


def _levels(values: Data, limits: Limits, top: int) -> Data:
    low, high = limits
    # Single precision is twice as quick, and enough unless the scale is extreme.
    modest = 1e-30 < high - low < 1e30 and values.dtype == np.float32
    with np.errstate(all="ignore"):
        scaled: Data = np.subtract(values, low, dtype=np.float32 if modest else np.float64)
        scaled *= top / (high - low)
        scaled += 0.5
        return scaled.clip(0, top, out=scaled).astype(np.uint8, order="C")
