"""Expected against actual: a table for a vector, and two grids for anything more."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch, Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from cllab.model.attempt import Mismatch
from cllab.render import style
from cllab.render.arrays.pictures import draw_marks, finite_range, short_number
from cllab.render.colours import own_colours
from cllab.render.tables import table
from cllab.render.view import Markup, Picture

_COLUMNS = 16
MAX_LABELLED_SIDE = 12


def value_table(mismatch: Mismatch) -> Markup:
    """The elements around the first wrong one, under the inputs that line up with them."""
    size = len(mismatch.wrong)
    inputs = _inputs(mismatch, 1)
    longest = max([size, *map(len, inputs.values())])
    if longest > _COLUMNS:
        inputs = {name: value for name, value in inputs.items() if len(value) == size}
        longest = size
    start = max(min(mismatch.first[0] - 3, longest - _COLUMNS), 0)
    shown = range(start, min(start + _COLUMNS, longest))

    def row(label: str, values: NDArray[Any]) -> list[str]:
        return [label, *(_number(values[at]) if at < len(values) else "" for at in shown)]

    actual = row(f"{mismatch.name}, yours", mismatch.actual)
    marks = [""] * len(actual)
    for column, at in enumerate(shown, 1):
        if at < size and mismatch.wrong[at]:
            marks[column] = "✘"
            actual[column] = "–" if mismatch.unset[at] else actual[column]
    rows = [row(f"{name}, given", value) for name, value in inputs.items()]
    rows += [row(f"{mismatch.name}, expected", mismatch.expected), actual, marks]
    return table(["index", *map(str, shown)], rows, right=range(1, len(shown) + 1))


@own_colours()
def side_by_side(mismatch: Mismatch) -> Picture:
    """Small inputs, expected and actual as grids: of 3-D data, the first plane that is wrong."""
    plane, name = plane_through(mismatch.name, mismatch.first, mismatch.wrong.shape)
    expected = mismatch.expected[plane].astype(float)
    actual = np.where(mismatch.unset[plane], np.nan, mismatch.actual[plane].astype(float))
    ratio = min(max(expected.shape[0] / expected.shape[1], 0.25), 1.1)
    grids = [
        (f"{label}, given", values.astype(float), finite_range(values.astype(float)))
        for label, values in _inputs(mismatch, 2).items()
        if values.size and max(values.shape) <= MAX_LABELLED_SIDE
    ][:2]
    grids += [(f"{name}, expected", expected, finite_range(expected))]
    grids += [(f"{name}, yours", actual, finite_range(expected))]
    side = min(3.4, 9 / len(grids))
    figure = style.new_figure(side * len(grids) + 0.6, side * ratio + 0.9)
    for axes, (title, values, limits) in zip(figure.subplots(1, len(grids)), grids, strict=True):
        _grid(axes, values, limits, ratio)
        axes.set_title(title, fontsize=10, color=style.INK, **style.LITERAL)
    mark_wrong(axes, mismatch.wrong[plane] & ~mismatch.unset[plane])
    keys = [
        ((mismatch.wrong & ~mismatch.unset)[plane], Patch(color=style.VERMILION, label="wrong")),
        (mismatch.unset[plane], Patch(color=style.FAINT, label="never set")),
    ]
    style.legend_below(figure, [key for cells, key in keys if cells.any()])
    return Picture(figure, f"{name}, expected beside actual")


def plane_through(
    name: str, at: tuple[int, ...], shape: tuple[int, ...]
) -> tuple[tuple[int | slice, ...], str]:
    """The index of the 2-D plane that holds an element, and how Python spells that plane."""
    both = (slice(None), slice(None))
    has_channels = len(shape) == 3 and shape[2] <= 4
    plane: tuple[int | slice, ...] = (*both, at[2]) if has_channels else (*at[:-2], *both)
    index = ", ".join(":" if isinstance(part, slice) else str(part) for part in plane)
    return plane, f"{name}[{index}]" if len(shape) > 2 else name


def _inputs(mismatch: Mismatch, dimensions: int) -> dict[str, NDArray[Any]]:
    return {
        name: value
        for name, value in mismatch.inputs.items()
        if isinstance(value, np.ndarray) and value.ndim == dimensions and value.dtype.kind in "biuf"
    }


def _number(value: Any) -> str:
    return short_number(value, 6)


def _grid(axes: Axes, values: NDArray[Any], limits: tuple[float, float], ratio: float) -> None:
    low, high = limits
    # The pale half of the map only, so that dark numbers can be read on all of it.
    axes.imshow(
        np.clip(values, low, high),
        cmap="Blues",
        vmin=low,
        vmax=low + 1.7 * ((high - low) or 1),
        aspect="auto",
        interpolation="nearest",
    )
    style.tidy(axes)
    axes.set_facecolor(style.FAINT)
    axes.set_box_aspect(ratio)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    if max(values.shape) <= MAX_LABELLED_SIDE:
        for (y, x), value in np.ndenumerate(values):
            label = "" if np.isnan(value) else short_number(round(value, 2) or value, 3)
            axes.text(x, y, label, ha="center", va="center", size=8, color=style.INK)


def mark_wrong(axes: Axes, wrong: NDArray[np.bool_], colour: str = style.VERMILION) -> None:
    """Frames the cells of a small grid, and fills those of a large one."""
    if max(wrong.shape) > MAX_LABELLED_SIDE:
        draw_marks(axes, wrong, colour)
        return
    for y, x in np.argwhere(wrong):
        corner = (x - 0.44, y - 0.44)
        frame = Rectangle(corner, 0.88, 0.88, fill=False, color=colour, lw=1.5)
        frame.set_path_effects([withStroke(linewidth=3.5, foreground="white")])  # on any colour
        axes.add_patch(frame)
