"""Image files and PIL images, as arrays of the pixels that a viewer would show."""

import os
import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.core.binding.misfit import Misfit
from cllab.model.errors import Notice

_KEPT_MODES = ("L", "RGB", "RGBA", "I", "F")


def is_photo(value: object) -> bool:
    pil = sys.modules.get("PIL.Image")
    return isinstance(value, str | os.PathLike) or bool(pil and isinstance(value, pil.Image))


def photo_pixels(photo: Any) -> NDArray[Any]:
    from PIL import Image, UnidentifiedImageError

    is_path = isinstance(photo, str | os.PathLike)
    try:
        if not is_path:
            return _pixels(photo)
        with Image.open(os.path.expanduser(photo)) as opened:
            return _pixels(opened)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        name = repr(os.fspath(photo)) if is_path else "the PIL image"
        if isinstance(error, UnidentifiedImageError):
            raise Misfit(f"{name} is not a picture that Pillow reads. Save it as PNG.") from None
        reason = getattr(error, "strerror", None) or error
        raise Misfit(f"{name} cannot be read ({reason}). Check the path and the file.") from None


def _pixels(photo: Any) -> NDArray[Any]:
    from PIL import ImageOps

    is_deep = any(";16B" in str(tile) or ";16L" in str(tile) for tile in getattr(photo, "tile", ()))
    if is_deep and photo.mode in ("RGB", "RGBA"):
        warnings.warn(
            "This file has 16-bit colour, of which Pillow keeps 8 bits. To keep all, read it with "
            "another library and pass the uint16 array.",
            Notice,
            stacklevel=2,
        )
    photo = ImageOps.exif_transpose(photo)
    if photo.mode == "1":
        photo = photo.convert("L")
    elif photo.mode not in _KEPT_MODES and not photo.mode.startswith("I;16"):
        photo = photo.convert("RGBA" if photo.has_transparency_data else "RGB")
    pixels = np.asarray(photo)
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
