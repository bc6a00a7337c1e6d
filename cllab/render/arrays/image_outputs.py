"""An image as a notebook shows it: a picture, and for a tiny one also its values."""

import numpy as np

from cllab.render.arrays.pictures import Data, picture, pixel_table
from cllab.render.view import Outputs, paragraph

_MAX_TABLE_SIDE = 16


def image_outputs(heading: str, pixels: Data, pixel_shape: tuple[int, ...], order: str) -> Outputs:
    """`pixel_shape` leaves out the channels; `order` names them."""
    has_channels = pixels.ndim > len(pixel_shape)
    title = ""
    if len(pixel_shape) == 3 and (has_channels or pixel_shape[2] <= 4):
        pixels, title = pixels[0], f"[0] of {len(pixels)}"
    elif len(pixel_shape) == 1 and has_channels:
        pixels = pixels[np.newaxis]
    letters = order.removeprefix("s")
    shuffled = sorted(letters) == sorted("RGBA")
    drawn = picture(pixels[..., [*map(letters.index, "RGBA")]] if shuffled else pixels, title=title)
    is_tiny = len(pixel_shape) < 3 and max(pixel_shape) <= _MAX_TABLE_SIDE
    return Outputs(heading, paragraph(heading), drawn, pixel_table(pixels) if is_tiny else None)
