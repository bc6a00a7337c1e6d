"""An array beside what was expected of it, with the elements that differ marked."""

from typing import Any

import numpy as np
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from cllab.model.attempt import Mismatch
from cllab.render import style
from cllab.render.arrays import pictures
from cllab.render.arrays.mismatches import MAX_LABELLED_SIDE, mark_wrong, plane_through
from cllab.render.arrays.pictures import Data, Limits
from cllab.render.colours import own_colours
from cllab.render.view import Picture, one_line

_MAX_DOTS = 400  # of a plot's marks


class Difference(Picture):
    """A picture of two arrays. `wrong` is true where they differ, and `first` is the first such
    index, or None. `ok` says that they agree everywhere."""

    def __init__(self, figure: Figure, verdict: str, mismatch: Mismatch) -> None:
        super().__init__(figure, verdict)
        self.wrong = mismatch.wrong
        self.ok = not mismatch.wrong.any()
        self.first = None if self.ok else mismatch.first

    def __bool__(self) -> bool:
        return self.ok  # or `assert cllab.show(x, expect=y)` could never fail


@own_colours()
def difference(
    mismatch: Mismatch, *, title: str = "", cmap: str | None = None, limits: Limits | None = None
) -> Difference:
    """Both arrays on one scale. Of 3-D data that is no picture, the first plane that differs."""
    actual, expected, wrong = map(
        pictures.drawable, (mismatch.actual, mismatch.expected, mismatch.wrong)
    )
    colours, limits = pictures.colour_map(cmap, actual), pictures.checked_limits(limits)
    name = one_line(mismatch.name, 40)
    if actual.ndim == 1:
        figure = _plots(name, actual, expected, wrong, limits)
    elif pictures.is_colour(actual) and expected.dtype.kind != "c":
        figure = _images(name, actual, expected, wrong.max(axis=2), limits)
    else:
        first = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
        plane, name = plane_through(name, first, wrong.shape)
        actual, expected = actual[plane], expected[plane]
        figure = _heat_maps(name, actual, expected, wrong[plane], colours, limits)

    keys: list[Any] = figure.axes[0].get_legend_handles_labels()[0]
    if count := np.count_nonzero(wrong):
        is_framed = bool(figure.axes[0].patches)
        keys.append(Patch(color=style.INK, label=f"{count:,} wrong", fill=not is_framed))
    for whose, data in ((name, actual), ("expected", expected)):
        labels = pictures.odd_value_labels(data)
        keys += [Patch(color=colour, label=f"{label} in {whose}") for label, colour in labels]
    style.legend_below(figure, keys)
    for text in (text for legend in figure.legends for text in legend.get_texts()):
        text.set(**style.LITERAL)
    verdict = _verdict(mismatch)
    heading = "\n".join(filter(None, [one_line(title, 80), one_line(verdict, 110)]))
    figure.suptitle(heading, fontsize=10, color=style.INK, **style.LITERAL)
    return Difference(figure, verdict, mismatch)


def _verdict(mismatch: Mismatch) -> str:
    if mismatch.wrong.any():
        return str(mismatch)
    masked = np.count_nonzero(np.ma.getmask(mismatch.actual) | np.ma.getmask(mismatch.expected))
    but = f", leaving out {masked:,} masked" if masked else ""
    return f"{mismatch.name} is as expected in every element{but}."


def _plots(
    name: str, actual: Data, expected: Data, wrong: NDArray[np.bool_], limits: Limits | None
) -> Figure:
    if "c" in (actual.dtype.kind, expected.dtype.kind):
        name, actual, expected = f"|{name}|", np.abs(actual), np.abs(expected)
    figure = pictures.plot({"expected": expected, f"{name} ": actual}, limits)
    axes = figure.axes[0]
    axes.lines[0].set(color=style.SKY, linewidth=3.5, markersize=8, alpha=0.6)
    axes.lines[1].set(color=style.BLUE)
    # A tick above the plot for each, since a small error or a NaN has no point to ring.
    at = np.flatnonzero(wrong)
    at = at[np.unique(at * _MAX_DOTS // len(wrong), return_index=True)[1]]
    above = axes.get_xaxis_transform()
    axes.plot(
        at, np.full(len(at), 1.03), "v", color=style.INK, ms=5, transform=above, clip_on=False
    )
    return figure


def _images(
    name: str, actual: Data, expected: Data, wrong: NDArray[np.bool_], limits: Limits | None
) -> Figure:
    figure, panels = pictures.new_panels(actual.shape, 3 if wrong.any() else 2, beside=0)
    scale = actual if actual.dtype.kind == "u" else expected  # pixels have a range of their own
    limits = limits or pictures.colour_range(scale[..., :3])
    for axes, title, data in zip(panels, (name, "expected"), (actual, expected), strict=False):
        pictures.draw_colours(axes, data, limits)
        axes.set_title(title, fontsize=9, color=style.INK, **style.LITERAL)
    _map_wrong(panels[2:], wrong)
    return figure


def _heat_maps(
    name: str,
    actual: Data,
    expected: Data,
    wrong: NDArray[np.bool_],
    colours: Colormap,
    limits: Limits | None,
) -> Figure:
    is_small = max(wrong.shape) <= MAX_LABELLED_SIDE
    planes = {name: actual, "expected": expected}
    # One wild value would flatten both pictures, so the scale is that of the right answer.
    scale = np.abs(expected) if expected.dtype.kind == "c" else expected
    if not limits and len(set(pictures.finite_range(scale))) > 1:
        limits = pictures.finite_range(scale)
    spare = int(wrong.any() and not is_small)
    figure, panels = pictures.heat_maps(planes, colours, limits, spare=spare)
    if is_small:
        mark_wrong(panels[0], wrong, style.INK)
    _map_wrong(panels[2:], wrong)
    return figure


def _map_wrong(panels: list[Any], wrong: NDArray[np.bool_]) -> None:
    for axes in panels:
        pictures.draw_marks(axes, wrong, style.INK)
        axes.set_title("where they differ", fontsize=9, color=style.INK)
