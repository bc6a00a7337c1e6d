"""Positions as dots, or as their density where there are too many for dots."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import Colormap, LogNorm
from matplotlib.patches import Patch
from matplotlib.ticker import LogFormatter

from cllab.model.errors import ArgumentError
from cllab.model.units import counted
from cllab.render import style
from cllab.render.arrays.pairs import pairs
from cllab.render.arrays.pictures import (
    LARGEST,
    Data,
    Limits,
    checked_limits,
    colour_map,
    is_pale,
    odd_value_labels,
    titled,
)
from cllab.render.colours import own_colours
from cllab.render.view import Picture

NIGHT = "#10141C"

_MAX_DOTS = 10_000
_CELLS = 220  # along the longer side of a density, which gives each about two pixels
_INCHES = 4.8


class Box(NamedTuple):
    """The part of the plane that is drawn."""

    x: Limits
    y: Limits

    @property
    def sides(self) -> tuple[float, float]:
        return self.x[1] - self.x[0], self.y[1] - self.y[0]

    def fitted(self, longest: float) -> tuple[float, float]:
        """Its width and height, where the longer is `longest`."""
        width, height = self.sides
        return longest * (width / max(width, height)), longest * (height / max(width, height))

    def padded(self, margin: float, ratio: float) -> "Box":
        """Larger by a share of its longer side at each edge, and no thinner than `ratio`."""
        # Far from the origin, a smaller box would be lost in rounding.
        least = max(map(abs, (*self.x, *self.y))) * 1e-9
        longest = max(*self.sides, least) if max(self.sides) > 1e-280 else max(least, 1.0)

        def widened(low: float, high: float) -> Limits:
            half = max(high - low, longest * ratio) / 2 + longest * margin
            return (low + high) / 2 - half, (low + high) / 2 + half

        return Box(widened(*self.x), widened(*self.y))


class Points:
    """`x` and `y` are of the finite points. `odd` has a label and a colour for the rest."""

    def __init__(self, array: Data) -> None:
        x, y = pairs(array, "points")
        self.count, self.odd = len(x), []
        finite = np.isfinite(x) & np.isfinite(y)
        if not finite.all():
            self.odd = odd_value_labels(np.maximum(np.abs(x[~finite]), np.abs(y[~finite])))
            x, y = x[finite], y[finite]
        self.x, self.y = x, y

    def extent(self, share: float = 1.0) -> Box:
        """The box round the middle `share` of the points along each axis."""
        if not self.x.size:
            return Box((0.0, 0.0), (0.0, 0.0))

        def ends(values: Data) -> Limits:
            if share < 1:  # a sample tells that well enough
                values = np.sort(values[:: len(values) // 4099 + 1])
                cut = int(len(values) * (1 - share) / 2)
                values = values[cut : len(values) - cut]
            low, high = np.clip([values.min(), values.max()], -LARGEST, LARGEST).tolist()
            return low, high

        return Box(ends(self.x), ends(self.y))

    def inside(self, box: Box) -> Data:
        (left, right), (bottom, top) = box
        return (self.x >= left) & (self.x <= right) & (self.y >= bottom) & (self.y <= top)

    def density(self, box: Box, longest: int) -> Data:
        """How many lie in each square cell of the box, with the greatest y in the first row."""
        width, height = (max(round(side), 1) for side in box.fitted(longest))
        inside = self.inside(box)
        x, y = (self.x, self.y) if inside.all() else (self.x[inside], self.y[inside])
        column = ((x - box.x[0]) / box.sides[0] * width).astype(np.int32).clip(max=width - 1)
        row = ((box.y[1] - y) / box.sides[1] * height).astype(np.int32).clip(max=height - 1)
        return np.bincount(row * width + column, minlength=width * height).reshape(height, width)

    def left_out(self, drawn: int) -> list[list[str]]:
        """A label and a colour for each kind of point that is not in the picture."""
        outside = len(self.x) - drawn
        return self.odd + [[f"{outside:,} outside", style.GREY]] * bool(outside)


def checked_box(limits: Any) -> Box | None:
    """From (low, high) for both axes, or one such pair for each."""
    if limits is None:
        return None
    try:
        first, second = limits
        x, y = map(checked_limits, (first, second) if np.ndim(first) else (limits, limits))
    except (TypeError, ValueError, ArgumentError):
        x = y = None
    if x is None or y is None:
        raise ArgumentError(
            f"limits is {limits!r}. For points, pass (low, high) for both axes, or "
            "((left, right), (bottom, top)). Each pair is two finite numbers, the lower first."
        )
    return Box(x, y)


def background(colours: Colormap) -> str:
    """One against which a lone point shows."""
    return NIGHT if is_pale(np.array(colours(0.0))) else "white"


def dot_diameter(count: int) -> float:
    """In pixels: smaller as the picture fills."""
    return min(max(160 / math.sqrt(count or 1), 1), 7)


@own_colours()
def points_picture(array: Data, *, title: str, cmap: str | None, limits: Any) -> Picture:
    points, colours = Points(array), colour_map(cmap, np.zeros(0))
    box = checked_box(limits) or points.extent().padded(0.04, 1 / 3)
    width, height = box.fitted(_INCHES)
    is_dense = points.count > _MAX_DOTS
    figure = style.new_figure(max(width, 2.5) + 0.7 + 0.9 * is_dense, max(height, 1) + 0.9)
    axes = figure.add_subplot()
    style.tidy(axes)
    style.frame(axes)
    axes.set_facecolor(background(colours))
    if is_dense:
        density = points.density(box, _CELLS)
        image = axes.imshow(
            np.ma.masked_equal(density, 0),
            extent=(*box.x, *box.y),
            origin="upper",
            interpolation="nearest",
            cmap=colours,
            norm=LogNorm(1, max(density.max(), 10)),
        )
        bar = style.colour_bar(figure, image, [axes], "points in a cell")
        bar.formatter, bar.minorformatter = LogFormatter(), LogFormatter()
        drawn = int(density.sum())
    else:
        inside = points.inside(box)
        area = (max(dot_diameter(points.count), 2) * 72 / style.DPI) ** 2
        colour = colours(0.0) if cmap else style.BLUE
        axes.scatter(points.x[inside], points.y[inside], area, color=colour, linewidths=0)
        drawn = int(inside.sum())
    axes.set(xlim=box.x, ylim=box.y, aspect="equal")
    left_out = points.left_out(drawn)
    style.legend_below(figure, [Patch(color=colour, label=label) for label, colour in left_out])
    parts = [counted(points.count, "point"), *(label for label, _ in left_out)]
    return Picture(titled(figure, title), ", ".join(parts))
