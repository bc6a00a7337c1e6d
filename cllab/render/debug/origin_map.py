"""The inputs of an element, marked on their arrays."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from cllab.model.steps import DebugArray, Origin
from cllab.model.units import counted
from cllab.render import style
from cllab.render.colours import own_colours
from cllab.render.debug.text import origin_sentences
from cllab.render.debug.values import format_value
from cllab.render.view import Picture, one_line

_OTHER, _INPUT, _ELEMENT, _NOTHING = range(4)
_COLOURS = ListedColormap([style.FAINT, style.BLUE, style.VERMILION, "white"])
_MAX_PANELS, _ACROSS = 8, 4
_MAX_CELLS = 96  # along a side; more are merged, so that one element still shows
_MAX_RULED = 24
_LONGEST_ROW = 64  # of an array with one axis, which is wrapped beyond that


@own_colours()
def draw(origin: Origin, arrays: Mapping[str, DebugArray]) -> Picture:
    inputs: dict[str, list[int]] = {}
    for name, index in origin.inputs:
        inputs.setdefault(name, []).append(index)
    names = [*[name for name in inputs if name != origin.array][: _MAX_PANELS - 1], origin.array]
    grids = [_grid(arrays[name].shape) for name in names]
    are_strips = all(rows == 1 for rows, _ in grids)
    widest = max(columns for _, columns in grids)
    across = 1 if are_strips else min(len(names), _ACROSS)
    down = math.ceil(len(names) / across)
    size = (
        (min(2 + widest / 3, 8), 0.4 + 0.85 * down)
        if are_strips
        else (max(2.7 * across, 4), 0.5 + 2.8 * down)
    )
    figure = style.new_figure(*size)
    for at, name in enumerate(names):
        own = origin.index if name == origin.array else None
        title = f"{name}: {counted(len(inputs.get(name, ())), 'input')}"
        if own is not None:
            title = f"{origin.label} = {format_value(origin.value)}"
        axes = figure.add_subplot(down, across, at + 1)
        axes.set_title(one_line(title, 30), loc="left", fontsize=10, **style.LITERAL)
        _panel(axes, arrays[name].shape, inputs.get(name, ()), own)
        if are_strips:  # so that elements line up
            axes.set_xticks([x for x in axes.get_xticks() if 0 <= x < grids[at][1]])
            axes.set(xlim=(-0.5, widest - 0.5), aspect="auto")
    style.legend_below(
        figure,
        [Patch(color=style.BLUE, label="flowed in"), Patch(color=style.VERMILION, label="asked")],
    )
    return Picture(figure, " ".join(origin_sentences(origin, arrays)))


def _grid(shape: tuple[int, ...]) -> tuple[int, int]:
    """Rows and columns. A short last axis holds channels, which share a cell's column."""
    size = max(math.prod(shape), 1)
    if len(shape) > 1:
        columns = shape[-1] * shape[-2] if len(shape) > 2 and shape[-1] <= 4 else shape[-1]
    else:
        columns = size if size <= _LONGEST_ROW else max(1 << (size.bit_length() + 1) // 2, 32)
    return -(-size // columns), columns


def _panel(axes: Axes, shape: tuple[int, ...], inputs: Sequence[int], own: int | None) -> None:
    rows, columns = _grid(shape)
    tall, wide = -(-rows // _MAX_CELLS), -(-columns // _MAX_CELLS)
    cells = np.full((-(-rows // tall), -(-columns // wide)), _OTHER)
    if tall == 1 and (short := math.prod(shape) % columns):
        cells[-1, -(-short // wide) :] = _NOTHING
    for indices, mark in ((inputs, _INPUT), (() if own is None else [own], _ELEMENT)):
        row, column = np.divmod(np.array(indices, np.int64), columns)
        cells[row // tall, column // wide] = mark
    extent = (-0.5, cells.shape[1] * wide - 0.5, cells.shape[0] * tall - 0.5, -0.5)
    is_wrapped, is_thin = len(shape) < 2 and rows > 1, rows > 4 * columns or columns > 32 * rows
    axes.imshow(
        cells,
        _COLOURS,
        vmin=_OTHER,
        vmax=_NOTHING,
        extent=extent,
        interpolation="nearest",
        aspect="auto" if is_wrapped or is_thin else "equal",
    )
    if max(rows, columns) <= (_LONGEST_ROW if rows == 1 else _MAX_RULED):
        axes.hlines(np.arange(1, rows) - 0.5, *extent[:2], "white", linewidth=1)
        axes.vlines(np.arange(1, columns) - 0.5, *extent[2:], "white", linewidth=1)
    style.tidy(axes)
    axes.spines[:].set_visible(False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(8 if rows == 1 else 5, integer=True, min_n_ticks=1))
    if len(shape) < 2 and rows == 1:
        axes.set_yticks([])
    elif len(shape) < 2:  # each row is named by its first index
        axes.yaxis.set_major_formatter(lambda row, _: f"{int(row) * columns:,}")
