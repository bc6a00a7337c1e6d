"""Frames of points and of arrows, on scales that hold still."""

import math
from typing import Any

import numpy as np

from cllab.engine.memory.adoption import host_array
from cllab.model.units import counted
from cllab.render.arrays import raster
from cllab.render.arrays.arrows import Field, checked_lengths
from cllab.render.arrays.pair_raster import SIDE, STARS, arrow_pixels, dot_depths, point_pixels
from cllab.render.arrays.pairs import Kind, check_kind
from cllab.render.arrays.pictures import Limits, colour_map
from cllab.render.arrays.points import Box, Points, checked_box, dot_diameter
from cllab.widgets.frames import ArrayPainter, Frame, Painter

_CORE = 0.99  # of the points along each axis; the rest may stray without moving the limits
_STRAYS = 0.03  # the share of the points that may be outside


def make_painter(kind: Kind | None, cmap: str | None, limits: Any) -> Painter:
    check_kind(kind)
    if kind == "points":
        return PointPainter(cmap, limits)
    return ArrowPainter(cmap, limits) if kind == "arrows" else ArrayPainter(cmap, limits)


class PointPainter:
    """Its limits hold still, so that what moves in the picture is the points."""

    def __init__(self, cmap: str | None, limits: Any) -> None:
        self._colours = colour_map(cmap, np.zeros(0)) if cmap else STARS
        self._fixed = checked_box(limits)
        self._box: Box | None = None
        self._depth = 4  # the count at the top of the colour scale

    def forget_scale(self) -> None:
        self._box, self._depth = None, 4

    def paint(self, result: Any) -> Frame:
        points = Points(host_array(result, "the result"))
        box = self._fixed or self._steady_box(points)
        density = points.density(box, SIDE)
        left_out = points.left_out(int(density.sum()))
        depths = dot_depths(density, dot_diameter(points.count))
        if not self._depth / 16 < (most := int(depths.max())) <= self._depth:
            self._depth = max(1 << (most - 1).bit_length(), 4)
        spans = [f"{axis} {_spelt(*ends)}" for axis, ends in zip("xy", box, strict=True)]
        legend = {
            "stops": raster.stops(self._colours),
            "ends": ["1", f"{self._depth:,} deep"],
            "marks": left_out,
            "notes": [counted(points.count, "point"), *spans],
        }
        return Frame(point_pixels(depths, self._depth, self._colours), legend)

    def _steady_box(self, points: Points) -> Box:
        """It widens when the points spread, and narrows once they use a twentieth of a side."""
        box, core = self._box, points.extent(_CORE)

        def dwarfs_core(other: Box) -> bool:
            return 0 < max(core.sides) < max(other.sides) / 20

        if box is None or dwarfs_core(box):
            whole = points.extent()
            box = (core if dwarfs_core(whole) else whole).padded(0.1, 1)
            if not max(whole.sides):
                return box  # points in one place say nothing about the scale
        elif np.count_nonzero(~points.inside(box)) > _STRAYS * len(points.x):
            both = ((min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(box, core, strict=True))
            box = Box(*both).padded(0.2, 1)
        self._box = box
        return box


class ArrowPainter:
    """Its scale holds still, so that a flow is seen to speed up and slow down."""

    def __init__(self, cmap: str | None, limits: Limits | None) -> None:
        self._cmap, self._fixed = cmap, checked_lengths(limits)
        self._top = 0.0

    def forget_scale(self) -> None:
        self._top = 0.0

    def paint(self, result: Any) -> Frame:
        field = Field(host_array(result, "the result"))
        limits, lengths = self._fixed or (0.0, self._steady_top(field)), field.lengths
        image = arrow_pixels(field, limits, self._cmap)
        notes = [f"a full arrow is {limits[1]:.3g}", *field.notes(limits[1])]
        return Frame(image, {**raster.legend(lengths, limits, self._cmap), "notes": notes})

    def _steady_top(self, field: Field) -> float:
        top = field.natural_top()
        if top > self._top or 0 < top < self._top / 10:
            unit = 10.0 ** math.floor(math.log10(max(top, 1e-300)))
            self._top = next(n * unit for n in (1, 1.5, 2, 3, 5, 7, 10, 15) if n * unit >= top)
        return self._top or 1.0


def _spelt(low: float, high: float) -> str:
    """With enough digits to tell the ends apart."""
    digits = 3 + max(int(math.log10(max(abs(low), abs(high)) / (high - low))), 0)
    return f"{low:.{digits}g} to {high:.{digits}g}"
