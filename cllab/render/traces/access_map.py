"""A trace as one picture: its arrays as grids, then its source lines with their costs."""

import itertools
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.patches import Rectangle
from matplotlib.ticker import FixedLocator, MaxNLocator
from numpy.typing import NDArray

from cllab.model.accesses import Cost, Record, WarpModel, global_id
from cllab.model.dialect import Language, space_worded, worded
from cllab.model.ndrange import format_id, format_sizes
from cllab.render import style
from cllab.render.colours import own_colours
from cllab.render.traces import access_text
from cllab.render.traces.access_panels import (
    BLANK,
    SHARED,
    Item,
    Panel,
    channels,
    panels,
    row_length,
)
from cllab.render.view import Picture, one_line

# Lengths are in inches.
_WIDTH = 9.6
_GUTTER = 0.5  # left of each grid, for its row numbers
_MAX_CELL = 0.3
_ROOMY_CELL = 0.2  # large enough for a number
_MAX_HEIGHT = 2.6
_LINE = 0.21
_MAX_PANELS = 12
_MAX_COSTS = 30
_MAX_NOTES = 6

_MUTED = "#5E5E5E"
_HUES = {"reads": style.BLUE, "writes": style.ORANGE}
_GROUP_COLOURS = (
    style.BLUE,
    style.ORANGE,
    style.GREEN,
    style.PINK,
    style.SKY,
    style.YELLOW,
    style.VERMILION,
)


class _Page:
    """A figure laid out from the top down. Its height is set once everything is on it."""

    def __init__(self) -> None:
        self.figure = style.new_figure(_WIDTH, 1)
        self.figure.set_layout_engine("none")
        self.top = 0.0
        self._backdrop = self.figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
        self._placed: list[tuple[Axes, float, float, float, float]] = []

    def text(self, x: float, y: float, text: str, **look: Any) -> None:
        look = {"fontsize": 9, "color": style.INK, "va": "center", **style.LITERAL, **look}
        self._backdrop.text(x, y, one_line(text), **look)

    def line(self, text: str, **look: Any) -> None:
        for piece in textwrap.wrap(one_line(text, 400), 135):
            self.text(0, self.top + _LINE / 2, piece, **look)
            self.top += _LINE

    def box(self, x: float, y: float, width: float, height: float, colour: Any) -> None:
        self._backdrop.add_patch(Rectangle((x, y), width, height, facecolor=colour, linewidth=0))

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        self._placed.append((axes, x, y, width, height))
        return axes

    def finish(self) -> None:
        total = self.top
        self.figure.set_size_inches(_WIDTH, total)
        self._backdrop.set(xlim=(0, _WIDTH), ylim=(total, 0))
        for axes, x, y, width, height in self._placed:
            axes.set_position(
                (x / _WIDTH, 1 - (y + height) / total, width / _WIDTH, height / total)
            )


@own_colours()
def draw(
    record: Record, costs: Sequence[Cost], model: WarpModel | None, by: str, item: Item | None
) -> Picture:
    """With no `model`, it says nothing of warps."""
    page, language = _Page(), record.ndrange.language
    page.line(access_text.headline(record), fontsize=11, fontweight="bold")
    page.line(worded(access_text.totals(record), language), color=_MUTED)
    notes = access_text.notes(record)
    for note in notes[:_MAX_NOTES]:
        page.line(worded(note, language), color=style.VERMILION)
    if len(notes) > _MAX_NOTES:
        page.line(f"{len(notes) - _MAX_NOTES} more are in .notes.", color=style.VERMILION)

    lanes = model.lanes if model else 0
    shown = list(itertools.islice(panels(record, by, item, lanes), _MAX_PANELS + 1))
    _grids(page, shown[:_MAX_PANELS], language)
    if len(shown) > _MAX_PANELS:
        page.line("There are more arrays than fit here: see .reads(name) and .writes(name).")
    if shown:
        _legend(page, shown, record, item)
    if costs and model:
        _listing(page, costs, model)
    page.finish()
    return Picture(page.figure, f"accesses of {record.kernel}")


def _grids(page: _Page, shown: Sequence[Panel], language: Language) -> None:
    """Draws the panels up to four abreast, or fewer if strips need room for their numbers."""
    abreast = 4 if len(shown) in (4, 7, 8) or len(shown) > 9 else 3 if len(shown) > 2 else 2
    if all(panel.size[0] <= 8 for panel in shown):
        widest = max((panel.size[1] for panel in shown), default=1)
        abreast = int(np.clip(_WIDTH // (widest * _ROOMY_CELL + _GUTTER + 0.1), 1, abreast))
    pitch = _WIDTH / abreast
    for start in range(0, len(shown), abreast):
        page.top += 0.16
        row = enumerate(shown[start : start + abreast])
        page.top += max(_grid(page, panel, at * pitch, pitch, language) for at, panel in row)


def _grid(page: _Page, panel: Panel, left: float, room: float, language: Language) -> float:
    """Draws one panel, and gives the height that it took."""
    array, (rows, columns) = panel.array, panel.size
    cell = min(_MAX_CELL, (room - _GUTTER - 0.1) / columns, _MAX_HEIGHT / rows)
    width, height = max(cell * columns, 0.25), max(cell * rows, 0.25)
    left += _GUTTER
    shape = format_sizes(array.shape) or "one value"
    space = space_worded(array.space, language)
    title = f"{one_line(array.name, 16)}  ({space}, {shape})"
    page.text(left, page.top + 0.1, title, fontweight="bold")
    page.text(left, page.top + 0.28, worded(panel.caption, language), color=_MUTED, fontsize=8.5)

    axes = page.axes(left, page.top + 0.42, width, height)
    top, first = panel.corner[0] - 0.5, panel.corner[1] - 0.5
    extent = (first, first + columns, top + rows, top)
    colours = _colours(panel)
    axes.imshow(colours, extent=extent, aspect="auto", interpolation="nearest")
    if cell >= 0.06:
        lines: dict[str, Any] = {"colors": "white", "linewidth": 1.0 if cell > 0.15 else 0.4}
        axes.hlines(np.arange(top, top + rows + 1), *extent[:2], **lines)
        axes.vlines(np.arange(first, first + columns + 1), *extent[2:], **lines)
    if len(array.shape) > 2 and channels(array) == 1 and cell * array.shape[-2] >= 0.1:
        seams = np.arange(array.shape[-2], top + rows, array.shape[-2]) - 0.5
        axes.hlines(seams, *extent[:2], colors="white", linewidth=3)
    _marks(axes, panel, colours, cell)
    axes.set(xlim=extent[:2], ylim=extent[2:])
    _ticks(axes, panel, width, height)
    return height + 0.66


def _colours(panel: Panel) -> NDArray[np.float64]:
    cells = np.nan_to_num(panel.cells, nan=BLANK)
    colours: NDArray[np.float64]
    if panel.colouring == "group":
        colours = to_rgba_array(_GROUP_COLOURS)[cells.astype(int) % len(_GROUP_COLOURS)]
        colours[cells == SHARED] = to_rgba(style.GREY)
    elif panel.colouring == "unwritten":
        colours = np.full((*cells.shape, 4), to_rgba(style.FAINT))
    else:
        least, most = cells[cells > 0].min(initial=cells.max()), cells.max()
        depth = 0.4 + 0.6 * (cells - least) / (most - least) if least < most else 0.5 + 0 * cells
        colours = 1 - depth[..., None] * (1 - np.array(to_rgba(_HUES[panel.colouring])))
    blank = style.VERMILION if panel.colouring == "unwritten" else style.FAINT
    colours[cells == BLANK] = to_rgba(blank)
    colours[np.isnan(panel.cells)] = to_rgba("white")
    return colours


def _marks(axes: Axes, panel: Panel, colours: NDArray[np.float64], cell: float) -> None:
    """Draws the marks: as frames around numbers in large cells, and as dots in small ones."""
    rows, columns = panel.marks
    is_roomy = cell >= _ROOMY_CELL and panel.step == (1, 1)
    if not is_roomy:
        points = max(cell * 72 * (0.7 if cell >= 0.06 else 1.15), 2.2)
        axes.scatter(columns, rows, points**2, style.INK, marker="s", linewidths=0, zorder=3)
        return
    labels: dict[tuple[int, int], list[int]] = defaultdict(list)
    for row, column, turn in zip(
        rows.tolist(), columns.tolist(), panel.order.tolist(), strict=True
    ):
        labels[row, column].append(turn)
    for row, column in labels:
        corner = (column - 0.42, row - 0.42)
        axes.add_patch(Rectangle(corner, 0.84, 0.84, fill=False, color=style.INK, zorder=3))
    texts = {at: f"{turns[0]}{'+' * (len(turns) > 1)}" for at, turns in labels.items() if turns[0]}
    if not panel.order.any() and panel.colouring != "unwritten":
        numbered = panel.cells >= (0 if panel.colouring == "group" else 1)
        for row, column in np.argwhere(numbered).tolist():
            texts[row + panel.corner[0], column + panel.corner[1]] = (
                f"{panel.cells[row, column]:.0f}"
            )
    for (row, column), text in texts.items():
        is_dark = (
            colours[row - panel.corner[0], column - panel.corner[1], :3] @ (0.3, 0.6, 0.1) < 0.5
        )
        colour, size = "white" if is_dark else style.INK, min(8, 19 / len(text))
        axes.text(column, row, text, ha="center", va="center_baseline", color=colour, fontsize=size)


def _ticks(axes: Axes, panel: Panel, width: float, height: float) -> None:
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, pad=3, labelsize=8, labelcolor=_MUTED)
    for axis, length in ((axes.xaxis, width), (axes.yaxis, height)):
        bins = max(int(length / 0.32), 1)
        axis.set_major_locator(
            MaxNLocator(bins, steps=[1, 2, 4, 8, 10], integer=True, min_n_ticks=1)
        )
        axis.set_major_formatter(lambda index, _: f"{index:.0f}")
    shape, columns = panel.array.shape, row_length(panel.array)
    if not shape:
        axes.set(xticks=[], yticks=[])
    elif len(shape) == 1 and shape[0] == columns:
        axes.set_yticks([])
    elif len(shape) == 1:  # a folded row is named by its first element
        axes.yaxis.set_major_formatter(lambda row, _: f"{row * columns:.0f}")
    elif (per_pixel := channels(panel.array)) > 1:
        pixels = MaxNLocator(4, integer=True).tick_values(*np.array(axes.get_xlim()) / per_pixel)
        axes.xaxis.set_major_locator(FixedLocator([pixel * per_pixel for pixel in pixels]))
        axes.xaxis.set_major_formatter(lambda column, _: f"{column // per_pixel:.0f}")
    elif len(shape) > 2:
        last = panel.array.size // columns - 1
        axes.yaxis.set_major_formatter(
            lambda row, _: ",".join(
                map(str, np.unravel_index(int(np.clip(row, 0, last)), shape[:-1]))
            )
        )


def _legend(page: _Page, shown: Sequence[Panel], record: Record, item: Item | None) -> None:
    colourings = {panel.colouring for panel in shown}
    entries = [
        (hue, f"{name}, deeper for more") for name, hue in _HUES.items() if name in colourings
    ]
    if "group" in colourings:
        entries += [(style.BLUE, "one colour for each work-group"), (style.GREY, "several groups")]
    if "unwritten" in colourings:
        entries += [(style.VERMILION, "never written"), (style.FAINT, "written")]
    elif any((panel.cells == BLANK).any() for panel in shown):
        entries.append((style.FAINT, "untouched"))
    if item:
        name = format_id(global_id(record.ndrange, *item))
        entries.append((style.INK, f"work-item {name}; numbers give its order"))
    elif any(len(panel.order) for panel in shown):
        entries.append((style.INK, "the first request of one warp"))
    x, y = _GUTTER, page.top + 0.14
    for colour, words in entries:
        label = worded(words, record.ndrange.language)
        page.box(x, y - 0.055, 0.11, 0.11, colour)
        page.text(x + 0.17, y, label, fontsize=8.5, color=_MUTED)
        x += 0.45 + 0.063 * len(label)
    page.top += 0.3


def _listing(page: _Page, costs: Sequence[Cost], model: WarpModel) -> None:
    """Draws source lines with their costs, in order. Of too many, it keeps the costliest."""
    worst = set(sorted(costs, key=lambda cost: cost.ideal - cost.transactions)[:_MAX_COSTS])
    access_x, bar_x, bar_width, verdict_x = 5.0, 6.3, 0.9, 8.2
    page.top += 0.14
    for x, heading in (
        (0, "source"),
        (access_x, "access"),
        (bar_x, "transactions per warp request"),
    ):
        page.text(x, page.top + _LINE / 2, heading, fontsize=8.5, color=_MUTED)
    page.top += _LINE + 0.03
    longest = max(model.lanes, *(cost.per_request for cost in worst))
    code = {"family": "monospace", "fontsize": 8}
    for line, of_line in itertools.groupby(filter(worst.__contains__, costs), lambda c: c.line):
        page.box(0, page.top, _WIDTH, 0.01, style.FAINT)
        page.top += 0.03
        place = f"{one_line(line.file, 16)}:{line.number}" if line.file else f"{line.number:>3}"
        pieces = textwrap.wrap(
            one_line(line.text.strip()), 66 - len(place), max_lines=3, placeholder=" …"
        )
        page.text(0, page.top + _LINE / 2, place, color=style.GREY, **code)
        for at, piece in enumerate(pieces):
            page.text(0.067 * (len(place) + 2), page.top + (at + 0.5) * _LINE, piece, **code)
        bottom = page.top + len(pieces) * _LINE
        for cost in of_line:
            y, unit = page.top + _LINE / 2, bar_width / longest
            ideal = cost.ideal / cost.requests
            is_fine = cost.verdict in ("coalesced", "no bank conflict")
            page.text(access_x, y, f"{cost.operation} {one_line(cost.array, 12)}")
            page.box(bar_x, y - 0.055, cost.per_request * unit, 0.11, style.VERMILION)
            page.box(
                bar_x, y - 0.055, (cost.per_request if is_fine else ideal) * unit, 0.11, style.GREEN
            )
            numbers = f"{access_text.decimal(cost.per_request)}"
            numbers += f" (ideal {access_text.decimal(ideal)})" * (cost.excess > 1)
            page.text(bar_x + cost.per_request * unit + 0.06, y, numbers, fontsize=8.5)
            page.text(verdict_x, y, cost.verdict, color=_MUTED if is_fine else style.VERMILION)
            page.top += _LINE
        page.top = max(page.top, bottom) + 0.02
    page.box(0, page.top, _WIDTH, 0.01, style.FAINT)
    page.top += 0.05
    left_out = f" {len(costs) - len(worst)} cheaper rows are in .costs." * (len(costs) > len(worst))
    page.line(f"Model: {model}.{left_out}", fontsize=8, color=_MUTED)
