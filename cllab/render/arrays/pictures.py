"""Arrays as plots, heat maps and pictures."""

import itertools
import math
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from cllab.model.errors import ArgumentError
from cllab.render import style
from cllab.render.arrays.cell_labels import cell_labels
from cllab.render.colours import own_colours
from cllab.render.tables import table
from cllab.render.view import Markup, Picture, one_line

Data = NDArray[Any]
Limits = tuple[float, float]

_MAX_BUCKETS = 1000  # of a plot: about one for each pixel
_MAX_CELLS = 1280  # along one side of a picture
_MAX_MARKS = 100  # along one side, so that a single NaN stays visible
_MAX_LABELLED_SIDE = 16
_MAX_SLICES = 4
_SMALLEST_FONT = 5.5
LARGEST = 1e300  # matplotlib's own arithmetic overflows near the largest double
ODD_VALUES = (("NaN", np.isnan, style.VERMILION), ("infinite", np.isinf, style.PINK))


@own_colours()
def picture(
    array: Data, *, title: str = "", cmap: str | None = None, limits: Limits | None = None
) -> Picture:
    """Draw 1-D data as a plot, 2-D as a heat map, RGB(A) as a picture, and other 3-D in slices.

    `limits` are the values at the two ends of the colour scale, or of a plot's vertical axis.
    """
    data = drawable(array)
    colours, limits = colour_map(cmap, data), checked_limits(limits)
    is_complex = data.dtype.kind == "c"
    if data.ndim == 1:
        parts = {"real": data.real, "imaginary": data.imag} if is_complex else {"": data}
        kind, figure = "plot", plot(parts, limits)
    elif is_colour(data):
        kind, (figure, (axes,)) = "image", new_panels(data.shape, 1, beside=0)
        draw_colours(axes, data, limits)
    else:
        kind, figure = "heat map", heat_maps(_planes(data), colours, limits or _scale(data))[0]
    marks = [Patch(color=colour, label=label) for label, colour in odd_value_labels(data)]
    style.legend_below(figure, figure.axes[0].get_legend_handles_labels()[0] + marks)
    return Picture(titled(figure, title), f"{kind} of {array.dtype.name}, shape {array.shape}")


def titled(figure: Figure, title: str) -> Figure:
    if title:
        figure.suptitle(one_line(title, 80), fontsize=11, color=style.INK, **style.LITERAL)
    return figure


def pixel_table(array: Data) -> Markup:
    """The values of a tiny image, with x across and y down."""
    data = np.atleast_2d(drawable(array))
    rows = [
        [y, *(",".join(short_number(value, 6) for value in np.ravel(pixel)) for pixel in row)]
        for y, row in enumerate(data)
    ]
    width = data.shape[1]
    return table(["y \\ x", *map(str, range(width))], rows, right=range(width + 1))


def drawable(array: Data) -> Data:
    if array.dtype.names:
        raise ArgumentError(
            f"Cannot draw a structured array. Pass one field, such as x[{array.dtype.names[0]!r}]."
        )
    if array.dtype.kind not in "biufc":
        raise ArgumentError(f"Cannot draw an array of {array.dtype.name}. Pass numbers.")
    if array.size == 0:
        raise ArgumentError(f"Nothing to draw: the array has shape {array.shape}.")
    if np.ma.is_masked(array):
        array = np.ma.filled(array.astype(np.result_type(array.dtype, float)), np.nan)
    data = np.atleast_1d(np.asarray(array))
    while data.ndim > 3 and data.shape[0] == 1:
        data = data[0]
    if data.ndim > 3:
        raise ArgumentError(
            f"Cannot draw the {array.ndim} dimensions of shape {array.shape}. "
            f"Pass a slice, such as x[{', '.join('0' * (array.ndim - 3))}]."
        )
    return data[..., 0] if data.ndim == 3 and data.shape[2] == 1 else data


def colour_map(name: str | None, data: Data) -> Colormap:
    if name is None:
        name = "gray" if data.dtype in (np.uint8, np.bool_) else "viridis"
    if not isinstance(name, str) or name not in matplotlib.colormaps:
        raise ArgumentError(
            f'There is no colour map {name!r}. Pass one of matplotlib\'s, such as "magma".'
        )
    return matplotlib.colormaps[name]


def checked_limits(limits: Limits | None) -> Limits | None:
    if limits is None:
        return None
    try:
        low, high = map(float, limits)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -LARGEST <= low < high <= LARGEST:
        raise ArgumentError(f"limits is {limits!r}. Pass two finite numbers, the lower first.")
    return low, high


def finite_range(data: Data) -> Limits:
    finite = data if data.dtype.kind != "f" or np.isfinite(data).all() else data[np.isfinite(data)]
    if finite.size == 0:
        return 0.0, 1.0
    low, high = np.clip([float(finite.min()), float(finite.max())], -LARGEST, LARGEST)
    return low, high


def is_colour(data: Data) -> bool:
    return data.ndim == 3 and data.shape[2] in (3, 4) and data.dtype.kind != "c"


def natural_limits(data: Data, *, colour: bool) -> Limits:
    """The ends of the scale where the caller gives none."""
    if colour:
        return colour_range(data[..., :3])
    low, high = (0, 1) if data.dtype.kind == "b" else finite_range(data)
    if low < high:
        return float(low), float(high)
    margin = max(0.5, abs(low) / 1000)
    return (0.0, 255.0) if data.dtype == np.uint8 else (float(low - margin), float(high + margin))


def odd_value_labels(data: Data) -> list[list[str]]:
    """A label and a colour for each kind of value that is not finite, if the data has any."""
    counts = [(np.count_nonzero(test(data)), name, colour) for name, test, colour in ODD_VALUES]
    return [[f"{count:,} {name}", colour] for count, name, colour in counts if count]


def short_number(value: Any, digits: int) -> str:
    return str(int(value)) if value.dtype.kind in "biu" else f"{value:.{digits}g}"


def plot(parts: dict[str, Data], limits: Limits | None) -> Figure:
    """One or two lines of the same length, by their labels."""
    figure = style.new_figure(7.2, 3)
    axes = figure.add_subplot()
    style.tidy(axes)
    data = next(iter(parts.values()))
    starts = np.arange(0, len(data), math.ceil(len(data) / _MAX_BUCKETS))
    for (label, part), colour in zip(parts.items(), (style.BLUE, style.ORANGE), strict=False):
        marker = "o" if len(data) <= 64 else ""
        axes.plot(*_envelope(part, starts), color=colour, lw=1.3, marker=marker, ms=4, label=label)
    for _, test, colour in ODD_VALUES:
        in_any = np.any([test(part) for part in parts.values()], axis=0)
        odd = starts[np.logical_or.reduceat(in_any, starts)]
        if odd.size:
            axes.vlines(odd, 0, 1, colour, lw=1, transform=axes.get_xaxis_transform())
    if limits:
        axes.set_ylim(limits)
    margin = max(0.5, len(data) / 100)
    axes.set_xlim(-margin, len(data) - 1 + margin)
    axes.xaxis.set_major_locator(whole_ticks())
    axes.set_xlabel("index", fontsize=9, color=style.INK)
    axes.grid(axis="y", color=style.FAINT, linewidth=0.6)
    return figure


def _envelope(data: Data, starts: Data) -> tuple[Data, Data]:
    """The points to join: all of them, or each bucket's extremes, so that no spike is lost."""
    if data.dtype.kind == "f":
        data = np.where(np.isinf(data), np.nan, data)
    if len(data) <= 2 * _MAX_BUCKETS:
        x, y = np.arange(len(data)), data
    else:
        extremes = [np.fmin.reduceat(data, starts), np.fmax.reduceat(data, starts)]
        x, y = starts.repeat(2), np.column_stack(extremes).ravel()
    return x, np.clip(y.astype(float), -LARGEST, LARGEST)


def _scale(data: Data) -> Limits:
    return natural_limits(np.abs(data) if data.dtype.kind == "c" else data, colour=False)


def heat_maps(
    planes: dict[str, Data], colours: Colormap, limits: Limits | None, spare: int = 0
) -> tuple[Figure, list[Axes]]:
    """Planes of one shape side by side, by their titles, and then `spare` empty panels."""
    kinds = {plane.dtype.kind for plane in planes.values()}
    is_complex = "c" in kinds
    figure, panels = new_panels(next(iter(planes.values())).shape, len(planes) + spare, beside=0.9)
    norm = Normalize(*limits or _scale(np.stack(list(planes.values()))))
    for axes, (label, values) in zip(panels, planes.items(), strict=False):
        plane = np.abs(values) if is_complex else values
        image = draw_plane(axes, plane, colours, norm)
        if label:
            axes.set_title(label, fontsize=9, color=style.INK, **style.LITERAL)
        if max(plane.shape) * len(planes) <= _MAX_LABELLED_SIDE:
            _write_values(axes, plane, image)
    bar = style.colour_bar(figure, image, panels, "magnitude" if is_complex else "")
    if not kinds & {"f", "c"}:
        bar.locator = whole_ticks()
    return figure, panels


def draw_plane(axes: Axes, plane: Data, colours: Colormap, norm: Normalize) -> AxesImage:
    image = _draw(axes, _shrunk(plane, _MAX_CELLS), plane.shape, cmap=colours, norm=norm)
    _mark_odd_values(axes, plane)
    return image


def is_pale(colours: Data) -> Data:
    """Whether black shows better than white on each RGB or RGBA colour."""
    return colours[..., :3] @ [0.3, 0.59, 0.11] > 0.5


def _planes(data: Data) -> dict[str, Data]:
    if data.ndim == 2:
        return {"": data}
    if data.shape[2] <= 4:
        return {f"[:, :, {channel}]": data[..., channel] for channel in range(data.shape[2])}
    picks = np.linspace(0, len(data) - 1, min(len(data), _MAX_SLICES)).round().astype(int)
    return {f"[{index}] of {len(data)}": data[index] for index in picks}


def draw_colours(axes: Axes, data: Data, limits: Limits | None) -> None:
    low, high = limits or colour_range(data[..., :3])
    small = _shrunk(data, _MAX_CELLS)
    pixels = (small[..., :3] - low) / (high - low)
    notes = []
    if data.dtype not in (np.uint8, np.uint16) and (low, high) != (0, 1):
        notes.append(f"colours run from {low:.4g} to {high:.4g}")
    if data.shape[2] == 4 and data[..., 3].any():
        pixels = np.dstack([pixels, small[..., 3] / colour_range(data[..., 3])[1]])
    elif data.shape[2] == 4:
        notes.append("alpha is 0 everywhere; drawn opaque")
    _draw(axes, np.nan_to_num(pixels).clip(0, 1), data.shape)
    _mark_odd_values(axes, data)
    if notes:
        axes.set_xlabel("\n".join(notes), fontsize=9, color=style.INK)


def colour_range(data: Data) -> Limits:
    """The values that stand for none and all of a colour."""
    if data.dtype.kind == "u" and data.itemsize <= 2:
        return 0, np.iinfo(data.dtype).max
    low, high = finite_range(data)
    for full in (1, 255):
        if low >= -0.25 * full and high <= 1.25 * full:  # filters overshoot a little
            return (0, full) if full == 1 or high > 16 else (0, high)
    return min(low, 0), max(high, 0) or 1e-30


def new_panels(shape: tuple[int, ...], count: int, beside: float) -> tuple[Figure, list[Axes]]:
    """Axes side by side. Cells are square unless that would make the picture a sliver."""
    ratio = min(max(shape[0] / shape[1], 0.2), 3)
    labelled = max(shape[:2]) <= _MAX_LABELLED_SIDE
    longest = min(max(max(shape[:2]) * (0.42 if labelled else 0.01), 3.2 if labelled else 4), 5.6)
    width = min(longest / max(ratio, 1), 8 / count)
    figure = style.new_figure(width * count + 0.6 + beside, width * ratio + 0.9)
    panels = list(figure.subplots(1, count, sharey=True, squeeze=False)[0])
    for axes in panels:
        style.tidy(axes)
        style.frame(axes)
        axes.set_box_aspect(ratio)
        axes.xaxis.set_major_locator(whole_ticks())
        axes.yaxis.set_major_locator(whole_ticks())
    return figure, panels


def whole_ticks() -> MaxNLocator:
    return MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])


def _draw(axes: Axes, cells: Data, shape: tuple[int, ...], **options: Any) -> AxesImage:
    return axes.imshow(
        cells,
        extent=(-0.5, shape[1] - 0.5, shape[0] - 0.5, -0.5),
        origin="upper",
        aspect="auto",
        interpolation="nearest" if min(cells.shape[:2]) <= _MAX_MARKS else "antialiased",
        **options,
    )


def _shrunk(data: Data, most: int) -> Data:
    """Means of blocks as doubles, at most `most` along each side, without copying the whole."""
    height, width = data.shape[:2]
    with np.errstate(all="ignore"):
        if max(height, width) > most:
            rows = np.linspace(0, height, min(height, most) + 1).astype(int)
            columns = np.linspace(0, width, min(width, most) + 1).astype(int)
            widths = np.diff(columns).reshape(-1, *[1] * (data.ndim - 2))
            bands = (data[a:b].mean(axis=0, dtype=float) for a, b in itertools.pairwise(rows))
            data = np.array([np.add.reduceat(band, columns[:-1]) / widths for band in bands])
        return data.astype(float).clip(-LARGEST, LARGEST)


def _mark_odd_values(axes: Axes, data: Data) -> None:
    for _, test, colour in ODD_VALUES:
        odd = test(data)
        if odd.any():
            draw_marks(axes, np.atleast_3d(odd).max(axis=2), colour)


def draw_marks(axes: Axes, cells: Data, colour: str) -> None:
    """Fills the true cells, in blocks large enough that a single one is seen."""
    marked = _shrunk(cells, _MAX_MARKS) > 0
    _draw(axes, marked[..., None] * np.array(to_rgba(colour)), cells.shape)


def _write_values(axes: Axes, plane: Data, image: AxesImage) -> None:
    room = 540 / max(*plane.shape, 10) * 0.8  # in points, for letters one point in size
    rows = cell_labels(plane, int(room / _SMALLEST_FONT))
    labels = {(y, x): label for y, row in enumerate(rows) for x, label in enumerate(row)}
    size = min(9, room / max(map(len, labels.values())))
    if size < _SMALLEST_FONT:
        return
    pale = is_pale(image.to_rgba(_shrunk(plane, _MAX_CELLS)))
    for (y, x), label in labels.items():
        light = pale[y, x] or not np.isfinite(plane[y, x])
        colour = "black" if light else "white"
        axes.text(x, y, label, ha="center", va="center", size=size, color=colour, in_layout=False)
