"""Spans as a timeline, with a lane for the host and for each stream."""

import math
import typing
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from cllab.model.span import Span, SpanKind
from cllab.model.units import counted, format_seconds
from cllab.render import style
from cllab.render.colours import own_colours
from cllab.render.profiles.idle import idle_sentences
from cllab.render.profiles.lanes import Lane, lanes
from cllab.render.view import Picture, one_line

Column = NDArray[Any]
Cells = dict[tuple[int, float], dict[str, float]]  # by column and row, the share each kind fills

# The fill and the label's colour.
KIND_COLOURS: dict[SpanKind, tuple[str, str]] = {
    "range": ("#CFCFCF", "black"),
    "build": (style.ORANGE, "black"),
    "fill": (style.YELLOW, "black"),
    "copy": (style.PINK, "black"),
    "upload": (style.SKY, "black"),
    "kernel": (style.BLUE, "white"),
    "download": (style.GREEN, "white"),
}
_WIDTH = 9.6  # inches
_PIXELS = 760  # the least that the time axis gets of that width
_THINNEST = 3  # pixels; shorter spans are gathered in cells of this width
_PALEST = 0.12  # the opacity of a cell that is hardly ever busy
_LEAST_WEIGHT = 0.2  # so that every kind in a cell gets some of its height
_LETTER = 7.2  # pixels
_BAR = 0.68  # of a row's height
_LANE_GAP = 0.3  # rows
_MAX_DEPTH = 8  # rows in a lane; deeper spans share the last
_MAX_HEIGHT = 40  # rows at full size; with more, they shrink and lose their labels
_MAX_DEVICES = 8  # whose idle share is stated
_UNITS = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))


@own_colours()
def timeline(spans: Sequence[Span]) -> Picture:
    """A picture with bars for running time, and thin lines below them for time spent queued."""
    if not spans:
        figure = style.new_figure(4, 0.5)
        figure.text(0.5, 0.5, "Nothing was recorded.", ha="center", va="center", color=style.INK)
        return Picture(figure, "empty timeline")
    queued, start, end = np.array([(span.queued, span.start, span.end) for span in spans]).T
    first, last = min(queued.min(), start.min()), end.max()
    length = max(last - first, 1e-9)
    unit, scale = next((pair for pair in _UNITS if length >= 2 * pair[1]), _UNITS[-1])
    queued, start, end = queued / scale, start / scale, end / scale
    pixel = length / scale / _PIXELS

    all_lanes = lanes(spans)
    tops, edges = _stack(all_lanes, len(spans))
    idle = idle_sentences(spans)[:_MAX_DEVICES]
    figure = style.new_figure(_WIDTH, 1 + 0.18 * len(idle) + 0.36 * min(edges[-1], _MAX_HEIGHT))
    axes = figure.add_subplot()
    axes.set_title("\n".join(idle), loc="left", fontsize=9, color=style.INK, **style.LITERAL)
    _frame(axes, all_lanes, edges)
    axes.set_xlim(first / scale - 4 * pixel, (first + length) / scale + 4 * pixel)
    axes.set_xlabel(f"time ({unit})", fontsize=9, color=style.INK)

    kinds = np.array([span.kind for span in spans])
    boxes = _boxes(start, end, tops, kinds, pixel)
    handles: list[Any] = []
    for kind, (colour, _) in KIND_COLOURS.items():
        if kind in boxes:
            _paint(axes, boxes[kind], colour, kind, pixel)
            handles.append(Patch(color=colour, label=kind))
    waits = start - queued >= pixel
    if waits.any():
        below = tops + _BAR + 0.08
        lines = np.column_stack([queued, start, below, below + 0.07, np.ones_like(tops)])[waits]
        _paint(axes, lines, style.GREY, "waiting", pixel)
        handles.append(Line2D([], [], color=style.GREY, linewidth=2, label="waiting"))
    if edges[-1] <= _MAX_HEIGHT:
        _name_spans(axes, spans, (start + end) / 2, tops, (end - start) / pixel)
    style.legend_below(figure, handles)
    count = counted(len(spans), "span")
    return Picture(figure, f"timeline of {count} over {format_seconds(last - first)}")


def _stack(all_lanes: list[Lane], count: int) -> tuple[Column, Column]:
    """The top of each span's bar, and the edges of the lanes, in rows from the top."""
    tops, edges = np.empty(count), [0.0]
    for lane in all_lanes:
        for depth, row in enumerate(lane.rows):
            tops[row] = edges[-1] + (_LANE_GAP + 1 - _BAR) / 2 + min(depth, _MAX_DEPTH - 1)
        edges.append(edges[-1] + min(len(lane.rows), _MAX_DEPTH) + _LANE_GAP)
    return tops, np.array(edges)


def _frame(axes: Axes, all_lanes: list[Lane], edges: Column) -> None:
    style.tidy(axes)
    step = math.ceil(len(all_lanes) / _MAX_HEIGHT)
    labels = [
        "\n".join(one_line(part, 22) for part in (lane.stream, lane.device) if part)
        for lane in all_lanes[::step]
    ]
    axes.set_yticks(((edges[:-1] + edges[1:]) / 2)[::step], labels, **style.LITERAL)
    axes.tick_params(axis="y", length=0, labelsize=8, pad=6)
    axes.spines["left"].set_visible(False)
    axes.hlines(edges[:-1:step], 0, 1, style.FAINT, lw=0.8, transform=axes.get_yaxis_transform())
    axes.set_ylim(edges[-1], 0)
    axes.grid(axis="x", color=style.FAINT, linewidth=0.6)
    axes.set_axisbelow(True)


def _boxes(
    start: Column, end: Column, tops: Column, kinds: Column, pixel: float
) -> dict[str, Column]:
    """By kind, rows of left, right, top, bottom and opacity."""
    cell = _THINNEST * pixel
    short = end - start < cell
    gap = np.where(end - start > 2 * cell, pixel, 0)  # parts a bar from the next
    bars = np.column_stack([start, end - gap, tops, tops + _BAR, np.ones_like(tops)])
    slivers = _slivers(_cells(start[short] / cell, end[short] / cell, tops[short], kinds[short]))
    scale = np.array([cell, cell, 1, 1, 1])
    return {
        kind: np.vstack([bars[~short & (kinds == kind)], *(box * scale for box in slivers[kind])])
        for kind in KIND_COLOURS
        if kind in kinds
    }


def _cells(start: Column, end: Column, tops: Column, kinds: Column) -> Cells:
    """How full each cell is. `start` and `end` are in cells, and a span lies in two at most."""
    cells: Cells = defaultdict(lambda: defaultdict(float))
    for left, right, top, kind in zip(
        *(c.tolist() for c in (start, end, tops, kinds)), strict=True
    ):
        column = math.floor(left)
        cells[column, top][kind] += min(right, column + 1) - left
        if right > column + 1:
            cells[column + 1, top][kind] += right - column - 1
    return cells


def _slivers(cells: Cells) -> dict[str, list[tuple[float, ...]]]:
    """Boxes for cells, shaded by how busy each is. Its kinds share its height by their times.

    A solid line marks where a kind begins, so that microseconds still show beside a long build.
    """
    slivers: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for (column, row_top), shares in cells.items():
        busy, top = sum(shares.values()), row_top
        opacity = _PALEST + (1 - _PALEST) * min(busy, 1)
        weights = {kind: share / (busy or 1) + _LEAST_WEIGHT for kind, share in shares.items()}
        for kind in filter(weights.__contains__, typing.get_args(SpanKind)):
            bottom = top + _BAR * weights[kind] / sum(weights.values())
            slivers[kind].append((column, column + 1, top, bottom, opacity))
            if kind not in cells.get((column - 1, row_top), ()):
                slivers[kind].append((column, column + 1 / _THINNEST, top, bottom, 1))
            top = bottom
    return slivers


def _paint(axes: Axes, boxes: Column, colour: str, label: str, pixel: float) -> None:
    """Draws boxes: once where they cover the same pixels, and thin ones over wide ones."""
    places = np.column_stack([np.rint(boxes[:, :2] / pixel), boxes[:, 2:]])
    left, right, top, bottom, opacity = boxes[np.unique(places, axis=0, return_index=True)[1]].T
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    thin = right - left < 2 * _THINNEST * pixel
    for chosen, layer in ((~thin, 2.0), (thin, 2.5)):
        shapes = list(corners.transpose(2, 0, 1)[chosen])
        fills = [(colour, each) for each in opacity[chosen]]
        axes.add_collection(
            PolyCollection(shapes, facecolors=fills, linewidths=0, zorder=layer, label=label),
            autolim=False,
        )


def _name_spans(
    axes: Axes, spans: Sequence[Span], middles: Column, tops: Column, pixels: Column
) -> None:
    letters = ((pixels - 4) / _LETTER).astype(int)
    free_from: dict[float, float] = {}  # by row: spans overlap in a lane's last row
    roomy: list[int] = np.flatnonzero(letters >= 3).tolist()
    for index in sorted(roomy, key=lambda index: spans[index].start):
        span, room, top = spans[index], letters[index], tops[index]
        if span.start < free_from.get(top, -math.inf) or room < min(len(span.name), 5):
            continue
        free_from[top] = span.end
        timed = f"{span.name} · {format_seconds(span.seconds)}"
        axes.text(
            middles[index],
            top + _BAR / 2,
            one_line(timed if len(timed) <= room else span.name, room),
            ha="center",
            va="center_baseline",
            fontsize=8,
            color=KIND_COLOURS[span.kind][1],
            in_layout=False,
            **style.LITERAL,
        )
