"""Peak rates and kernels, as tables and as a roofline plot."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cllab.model.rates import Peaks, Point
from cllab.model.units import format_seconds
from cllab.render.colours import own_colours
from cllab.render.tables import table
from cllab.render.view import Markup, Picture, one_line, paragraph, stacked

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OVER_THE_ROOF = 1.1


def format_rate(rate: float, unit: str) -> str:
    prefix, scale = next(
        (each for each in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)) if rate >= each[1]),
        ("", 1.0),
    )
    return f"{float(f'{rate / scale:.3g}'):g} {prefix}{unit}/s"


def roofline_table(peaks: Peaks, points: Sequence[Point]) -> Markup:
    rates = [
        ("memory bandwidth", peaks.bandwidth, "B"),
        ("float arithmetic", peaks.flops, "FLOP"),
        ("double arithmetic", peaks.double_flops, "FLOP"),
        ("upload, pinned", peaks.upload, "B"),
        ("download, pinned", peaks.download, "B"),
    ]
    rows = [(name, format_rate(rate, unit)) for name, rate, unit in rates if rate]
    rows.append(("launch and wait", format_seconds(peaks.latency)))
    parts = [table((), rows, caption=f"Peaks of {peaks.device}", right=(1,))]
    if points:
        headers = ("kernel", "time", "arithmetic", "memory", "FLOP/byte", "of its roof", "bound by")
        parts.append(table(headers, list(map(_row, points)), right=range(1, 6)))
    if any(point.fraction > _OVER_THE_ROOF for point in points):
        parts.append(
            paragraph("Over 100%, caches serve some of the bytes, or a count is too high.")
        )
    return stacked(*parts)


def _row(point: Point) -> tuple[str, ...]:
    return (
        point.name,
        format_seconds(point.seconds),
        format_rate(point.flops / point.seconds, "FLOP"),
        format_rate(point.nbytes / point.seconds, "B"),
        f"{point.intensity:.3g}",
        f"{point.fraction:.0%}" if point.fraction >= 0.01 else "under 1%",
        point.bound,
    )


@own_colours()
def roofline_plot(peaks: Peaks, points: Sequence[Point]) -> Picture:
    from matplotlib.ticker import FuncFormatter, NullFormatter

    from cllab.render import style

    figure = style.new_figure(8 if points else 6.4, 4)
    axes = figure.subplots()
    style.tidy(axes)
    axes.set(xscale="log", yscale="log")
    drawn = [point for point in points if point.flops]  # a pure copy has no place on log axes
    ridge = peaks.flops / peaks.bandwidth
    left = min([ridge / 100, *(point.intensity / 2 for point in drawn)])
    right = max([ridge * 16, *(point.intensity * 2 for point in drawn)])
    rates = [point.flops / point.seconds for point in drawn]
    axes.set_xlim(left, right)
    axes.set_ylim(min([left * peaks.bandwidth, *rates]) / 2, max([peaks.flops, *rates]) * 2.5)
    _roofs(axes, peaks, left, right)

    colours = (style.BLUE, style.VERMILION, style.GREEN, style.ORANGE, style.PINK, style.SKY)
    marks = []
    for index, (point, rate) in enumerate(zip(drawn, rates, strict=True)):
        look: dict[str, Any] = {
            "color": colours[index % len(colours)],
            "marker": "osD^v"[index % 5],
        }
        marks += axes.plot(point.intensity, rate, linestyle="", markersize=7, **look)
    if marks:
        labels = [f"{one_line(point.name, 28)}: {_row(point)[5]}" for point in drawn]
        legend = axes.legend(
            marks, labels, title="of its roof", loc="upper left", bbox_to_anchor=(1, 1),
            frameon=False, fontsize=9, title_fontsize=9, labelcolor=style.INK, alignment="left",
        )  # fmt: skip
        for text in legend.get_texts():
            text.update(style.LITERAL)

    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: format_rate(y, "FLOP")))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(color=style.FAINT)
    axes.set_xlabel("operations for each byte", color=style.INK)
    title = (
        f"{one_line(peaks.device, 60)}\nupload {format_rate(peaks.upload, 'B')}, download "
        f"{format_rate(peaks.download, 'B')}, launch {format_seconds(peaks.latency)}"
    )
    axes.set_title(title, loc="left", fontsize=10, color=style.INK, **style.LITERAL)
    return Picture(figure, f"roofline of {peaks.device}")


def _roofs(axes: "Axes", peaks: Peaks, left: float, right: float) -> None:
    from cllab.render.style import GREY, INK

    bandwidth = peaks.bandwidth
    for name, rate, colour, line, above in (
        ("double", peaks.double_flops, GREY, "--", False),
        ("float", peaks.flops, INK, "-", True),
    ):
        if rate:
            corners = [left, max(rate / bandwidth, left), right]
            axes.plot(corners, [min(x * bandwidth, rate) for x in corners], line, color=colour)
            axes.annotate(
                f"{name} {format_rate(rate, 'FLOP')}", (right, rate), (-2, 4 if above else -4),
                textcoords="offset points", ha="right", va="bottom" if above else "top",
                fontsize=9, color=colour,
            )  # fmt: skip
    middle = peaks.flops / bandwidth / 1.5
    axes.annotate(
        f"memory {format_rate(bandwidth, 'B')}", (middle, middle * bandwidth), (-6, 4),
        textcoords="offset points", ha="right", fontsize=9, color=INK,
    )  # fmt: skip
