"""Points and arrows as pixels. Unlike a figure, this is quick enough to animate."""

import math

import numpy as np
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_rgb
from PIL import Image, ImageDraw

from cllab.render import style
from cllab.render.arrays import raster
from cllab.render.arrays.arrows import FULL, Field
from cllab.render.arrays.pictures import Data, Limits, colour_map
from cllab.render.arrays.points import background

SIDE = 512  # the longer one
STARS = LinearSegmentedColormap.from_list("stars", [style.SKY, style.YELLOW, "white"])

# An arrow of length 1 along x: how far along each corner is, and how far aside in shaft widths.
_OUTLINE = np.array([[-0.5, 0.5], [0.15, 0.5], [0.12, 1.9], [0.5, 0]])


def point_pixels(depths: Data, deepest: int, colours: Colormap) -> Image.Image:
    """On a logarithmic scale, from one point to `deepest`."""
    levels = np.zeros(depths.max() + 1, np.uint8)
    levels[1:] = 1.5 + 254 * np.log(np.arange(1, len(levels))) / math.log(deepest)
    image = Image.fromarray(levels[depths])
    shades = [to_rgb(background(colours)), *colours(np.linspace(0, 1, 255))[:, :3]]
    image.putpalette((np.array(shades) * 255).round().astype(np.uint8).tobytes())
    return image


def arrow_pixels(field: Field, limits: Limits, cmap: str | None) -> Image.Image:
    lengths = field.lengths
    cell = SIDE / max(lengths.shape)
    # A thin field is stretched until its arrows fit.
    height, width = (round(max(side, field.spacing) * cell) for side in lengths.shape)
    image = raster.rasterise(raster.sampled(lengths, math.ceil(1 / cell)), limits, cmap)
    image = image.resize((width, height), Image.Resampling.NEAREST).convert("RGB")
    arrows = field.arrows(limits, colour_map(cmap, lengths))
    x, y = (arrows.x + 0.5) / lengths.shape[1], (arrows.y + 0.5) / lengths.shape[0]
    middles, spans = x * width + 1j * y * height, (arrows.dx + 1j * arrows.dy) * cell
    _draw_arrows(image, middles, spans, arrows.is_dark, FULL * field.spacing * cell)
    return image


def dot_depths(density: Data, diameter: float) -> Data:
    """How many dots cover each pixel."""
    reach = int(diameter / 2)
    if not reach:
        return density
    rows, columns = np.nonzero(density)
    counts, dots = density[rows, columns], np.pad(np.zeros_like(density), reach)
    for down, across in np.ndindex(2 * reach + 1, 2 * reach + 1):
        if math.hypot(down - reach, across - reach) <= diameter / 2:
            dots[rows + down, columns + across] += counts
    return dots[reach:-reach, reach:-reach]


def _draw_arrows(
    image: Image.Image, middles: Data, spans: Data, is_dark: Data, full: float
) -> None:
    """Places are x + iy, in pixels. Masks of twice the size smooth Pillow's jagged edges."""
    sizes = np.abs(spans) / full
    # A short arrow is thinner, but not in proportion, or it would vanish.
    aside = np.exp(1j * np.angle(spans)) * 1j * full * 0.1 * np.sqrt(sizes)
    outline = np.vstack([_OUTLINE, _OUTLINE[-2::-1] * [1, -1]])
    corners = middles[:, None] + np.outer(spans, outline[:, 0]) + np.outer(aside, outline[:, 1])
    for colour, chosen in (("black", is_dark), ("white", ~is_dark)):
        mask = Image.new("L", (2 * image.width, 2 * image.height))
        pen = ImageDraw.Draw(mask)
        for polygon in (corners[chosen] * 2).view(float).tolist():
            pen.polygon(polygon, fill=255)
        image.paste(colour, mask=mask.reduce(2))
