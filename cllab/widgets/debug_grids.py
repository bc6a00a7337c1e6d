"""An array, or a variable across the range, as a small picture whose cells can be pointed at."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.render.arrays import raster
from cllab.render.arrays.pictures import Data, natural_limits, short_number
from cllab.render.debug.values import format_value
from cllab.widgets.access_grids import line_length

_MAX_SIDE = 256  # of a picture; beyond that a pixel stands for several elements
_MAX_SPELT = 4096  # elements whose values are sent as text
_MAX_LABELLED = 256
_GREY = 138


@dataclass(frozen=True)
class ValueGrid:
    """`shape` is in elements. They are laid out flat, `columns` to a row."""

    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def columns(self) -> int:
        return line_length(self.shape)

    @property
    def rows(self) -> int:
        return max(math.ceil(self.size / self.columns), 1)

    def layout(self) -> dict[str, Any]:
        return {"shape": self.shape, "size": self.size, "columns": self.columns, "rows": self.rows}

    def marks(self, positions: NDArray[Any]) -> list[int]:
        """Those of the flat positions that can be told apart: one for each pixel."""
        down, across = self._strides()
        y, x = np.divmod(positions, self.columns)
        first = np.unique(y // down * _MAX_SIDE + x // across, return_index=True)[1]
        return list(map(int, positions[first]))

    def picture(self, values: Data, *, in_colour: bool = False) -> tuple[dict[str, Any], bytes]:
        """A description, and RGBA bytes. In grey it leaves the colours to what is marked on it."""
        elements = values.reshape(self.size, -1) if self.size else values.reshape(0, 1)
        down, across = self._strides()
        y, x = np.ogrid[: self.rows : down, : self.columns : across]
        positions = y * self.columns + x
        plane = np.ma.array(np.zeros(positions.shape), mask=True)
        inside = positions < self.size
        plane[inside] = _numbers(elements[positions[inside]])
        known, data = ~np.ma.getmaskarray(plane), plane.filled(0)
        limits = natural_limits(data[known], colour=False)
        cmap = "viridis" if in_colour else "gray"
        pixels = np.array(raster.rasterise(data, limits, cmap).convert("RGBA"))
        if not in_colour:  # as a veil, which suits either theme
            plain = np.isfinite(data)
            pixels[plain, 3] = 40 + pixels[plain, 0] // 2
            pixels[plain, :3] = _GREY
        pixels[~known] = 0
        described: dict[str, Any] = {"width": plane.shape[1], "height": plane.shape[0]}
        if in_colour and known.any():
            described["legend"] = raster.legend(data, limits, cmap)
        if self.size <= _MAX_SPELT:
            described["values"] = _spelt(elements)
        if self.size <= _MAX_LABELLED and elements.shape[1] == 1 and values.dtype.kind in "biuf":
            described["labels"] = [_label(value) for value in elements[:, 0]]
        return described, pixels.tobytes()

    def _strides(self) -> tuple[int, int]:
        return math.ceil(self.rows / _MAX_SIDE), math.ceil(self.columns / _MAX_SIDE)


def _numbers(elements: Data) -> Data:
    """One for each element: the mean of a vector's lanes, and of a struct its first field."""
    while names := elements.dtype.names:
        elements = elements[names[0]].reshape(len(elements), -1)
    if elements.dtype.kind not in "biufc":
        return np.zeros(len(elements))
    with np.errstate(all="ignore"):
        lanes = np.ma.getdata(elements).real.astype(float)
        known = ~np.ma.getmaskarray(elements)
        means = np.where(known, lanes, 0).sum(axis=1) / known.sum(axis=1)
    masked: Data = np.ma.array(means, mask=~known.any(axis=1))
    return masked


def _spelt(elements: Data) -> list[str]:
    if elements.shape[1] > 1 or elements.dtype.names:
        return [format_value(e[0] if len(e) == 1 else e) for e in elements]
    # Indexing a masked array takes twenty times as long as spelling the number.
    pairs = zip(np.ma.getdata(elements).flat, np.ma.getmaskarray(elements).flat, strict=True)
    return [format_value(None if is_unset else value) for value, is_unset in pairs]


def _label(value: Any) -> str:
    return "" if value is np.ma.masked else short_number(value, 3)
