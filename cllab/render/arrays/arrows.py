"""A field of vectors as arrows, over a heat map of their lengths."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.colors import Colormap, Normalize
from matplotlib.patches import Patch

from cllab.model.errors import ArgumentError
from cllab.render import style
from cllab.render.arrays.pairs import pairs
from cllab.render.arrays.pictures import (
    LARGEST,
    Data,
    Limits,
    checked_limits,
    colour_map,
    draw_plane,
    is_pale,
    odd_value_labels,
    titled,
    whole_ticks,
)
from cllab.render.colours import own_colours
from cllab.render.view import Picture

FULL = 0.9  # the longest arrow, as a share of the distance between two

_MOST = 24  # arrows along a side
_INCHES = 5.2


class Arrows(NamedTuple):
    """Those that are drawn: their middles and their spans, in cells."""

    x: Data
    y: Data
    dx: Data
    dy: Data
    is_dark: Data  # since the heat map is pale there


class Field:
    """As in a heat map of the same grid, x goes across and y goes down."""

    def __init__(self, array: Data) -> None:
        self._dx, self._dy = pairs(array, "arrows")
        with np.errstate(all="ignore"):
            self.lengths = np.hypot(self._dx, self._dy)
        if not np.isfinite(self.lengths).all():  # hypot takes infinity over NaN
            self.lengths[np.isnan(self._dx) | np.isnan(self._dy)] = np.nan
        self.spacing = math.ceil(max(self.lengths.shape) / _MOST)

    def natural_top(self) -> float:
        """The greatest length, unless a few would dwarf the rest, as near a point source."""
        moving = self.lengths[(self.lengths > 0) & (self.lengths < np.inf)]
        if not moving.size:
            return 0.0
        usual = np.quantile(moving[:: len(moving) // 4099 + 1], 0.98, method="higher")
        top = moving.max()
        return float(min(top if top / 4 <= usual else usual, LARGEST))

    def arrows(self, limits: Limits, colours: Colormap) -> Arrows:
        """Each is one element's own value, and none is longer than the upper limit."""
        rows, columns = (
            np.arange((side - 1) % self.spacing // 2, side, self.spacing)
            for side in self.lengths.shape
        )
        y, x = (each.ravel() for each in np.meshgrid(rows, columns, indexing="ij"))
        is_drawn = np.isfinite(self.lengths[y, x]) & (self.lengths[y, x] > 0)
        y, x = y[is_drawn], x[is_drawn]
        lengths, full = self.lengths[y, x], FULL * self.spacing
        dx, dy = (
            each[y, x] / np.maximum(lengths, limits[1]) * full for each in (self._dx, self._dy)
        )
        behind = colours(Normalize(*limits)(lengths.clip(*limits)))
        return Arrows(x, y, dx, dy, is_pale(behind))

    def notes(self, top: float) -> list[str]:
        notes = [f"an arrow every {self.spacing} cells"] * (self.spacing > 1)
        longer = self.lengths[(self.lengths > top) & (self.lengths < np.inf)]
        if longer.size:
            notes.append(f"{longer.size:,} off the scale, up to {longer.max():.3g}")
        return notes


def checked_lengths(limits: Limits | None) -> Limits | None:
    checked = checked_limits(limits)
    if checked and checked[0] < 0:
        raise ArgumentError(
            f"limits is {limits!r}, but for arrows they are lengths, which are never negative. "
            f"Pass (0, {max(map(abs, checked)):g})."
        )
    return checked


@own_colours()
def arrows_picture(array: Data, *, title: str, cmap: str | None, limits: Limits | None) -> Picture:
    field = Field(array)
    colours = colour_map(cmap, field.lengths)
    limits = checked_lengths(limits) or (0.0, field.natural_top() or 1.0)
    height, width = field.lengths.shape
    longest = min(max(0.45 * max(height, width), 3.2), _INCHES)
    cell = longest / max(height, width)  # inches
    # A thin field gets room for its arrows and its colour bar.
    span = max(width, height / 5), max(height, width / 5)
    figure = style.new_figure(max(span[0] * cell, 2.5) + 1.5, span[1] * cell + 1.1)
    axes = figure.add_subplot()
    style.tidy(axes)
    style.frame(axes)
    image = draw_plane(axes, field.lengths, colours, Normalize(*limits))
    style.colour_bar(figure, image, [axes], "length")
    arrows = field.arrows(limits, colours)
    quiver = axes.quiver(
        *arrows[:4],
        color=np.where(arrows.is_dark, "black", "white").tolist() or "white",
        pivot="middle",
        angles="xy",
        scale_units="xy",
        scale=1,
        units="xy",
        width=0.06 * field.spacing,
        headlength=4,
        headaxislength=3.6,
    )
    across, down = (span[0] - width + 1) / 2, (span[1] - height + 1) / 2
    axes.set(xlim=(-across, width - 1 + across), ylim=(height - 1 + down, -down), aspect="equal")
    axes.xaxis.set_major_locator(whole_ticks())
    axes.yaxis.set_major_locator(whole_ticks())
    full = FULL * field.spacing
    axes.quiverkey(
        quiver,
        full / span[0],
        1 + 0.13 / (span[1] * cell),
        full,
        f"{limits[1]:.3g}",
        labelpos="E",
        color=style.INK,
        labelcolor=style.INK,
        fontproperties={"size": 9},
    )
    axes.set_title(" ")  # the layout leaves no room for a key
    axes.set_xlabel("; ".join(field.notes(limits[1])), fontsize=9, color=style.INK)
    odd = odd_value_labels(field.lengths)
    style.legend_below(figure, [Patch(color=colour, label=label) for label, colour in odd])
    parts = [f"arrows of shape {array.shape}", *(label for label, _ in odd)]
    return Picture(titled(figure, title), ", ".join(parts))
