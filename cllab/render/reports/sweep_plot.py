"""A sweep's times against each of its settings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from cllab.model.outcome import Result, SweepRecord, by_device, format_setting, median_of
from cllab.model.units import format_seconds
from cllab.render import style
from cllab.render.colours import own_colours
from cllab.render.view import Picture, one_line

_MARKS: dict[str, dict[str, Any]] = {
    "best": {"color": style.VERMILION, "marker": "*", "markersize": 13, "zorder": 5},
    "tie": {"color": style.ORANGE, "marker": "D", "markersize": 5, "zorder": 4},
    "slower": {"color": style.BLUE, "marker": "o", "markersize": 4.5, "zorder": 3},
    "dropped": {"color": style.GREY, "marker": "o", "markersize": 4, "markerfacecolor": "none"},
}
_MAX_PANELS = 6
_MAX_TICKS = 16
_MAX_EFFECTS = 10


@own_colours()
def sweep_plot(record: SweepRecord) -> Picture:
    """For each device on which something works, a row of panels for the settings.

    Below it come a search's progress and the settings' effects, where there are any.
    """
    results = record.results
    devices = {d: rows for d, rows in by_device(results).items() if any(r.rank for r in rows)}
    settings = {name: _values(results, name) for name in results[0].config}
    swept = [name for name, values in settings.items() if len(values) > 1]
    if len(swept) > _MAX_PANELS:
        effects = record.effects[next(iter(devices))]
        swept = sorted(swept, key=lambda name: -effects.get(name, 0))[:_MAX_PANELS]
    panels = {name: settings[name] for name in swept} or {"": [""]}
    widths = [1 + 0.35 * min(len(values), _MAX_TICKS) for values in panels.values()]
    has_summary = bool(record.combinations or any(record.effects.values()))
    heights = ([3.2, 2.4] if has_summary else [3.2]) * len(devices)

    narrowest = 7 if has_summary else 5
    figure = style.new_figure(min(max(1 + sum(widths), narrowest), 12), 0.5 + sum(heights))
    strips = iter(figure.subfigures(len(heights), 1, False, height_ratios=heights).flat)
    for device, tried in devices.items():
        timed = [result for result in tried if result.rank]
        strip = next(strips)
        row = strip.subplots(1, len(panels), sharey=True, squeeze=False, width_ratios=widths)
        for axes, (name, values) in zip(row.flat, panels.items(), strict=True):
            _panel(axes, name, values, timed)
        _time_axis(row[0, 0], timed)
        failed = len(tried) - len(timed)
        title = f"{record.kernel or 'Times'} on {device}" + (f"; {failed} failed" if failed else "")
        strip.suptitle(
            one_line(title, 80), x=0.01, ha="left", fontsize=10, color=style.INK, **style.LITERAL
        )
        if has_summary:
            effects, is_search = record.effects[device], bool(record.combinations)
            strip, count = next(strips), is_search + bool(effects)
            if is_search:
                _progress(strip.add_subplot(1, count, 1), tried)
            if effects:
                _effects(strip.add_subplot(1, count, count), effects)
    present = [rank for rank in _MARKS if any(result.rank == rank for result in results)]
    style.legend_below(figure, [Line2D([], [], ls="", label=r, **_MARKS[r]) for r in present])
    return Picture(figure, f"times of {len(results)} configurations")


def _heading(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontsize=10, **style.LITERAL).set_color(style.INK)


def _progress(axes: Axes, tried: Sequence[Result]) -> None:
    style.tidy(axes)
    numbers = np.arange(1, len(tried) + 1)
    seconds = np.array([median_of(result) if result.rank else np.nan for result in tried])
    for rank, mark in _MARKS.items():
        chosen = [result.rank == rank for result in tried]
        axes.plot(numbers[chosen], seconds[chosen], linestyle="", **mark)
    axes.step(numbers, np.fmin.accumulate(seconds), where="post", color=style.INK, linewidth=1.2)
    _time_axis(axes, [result for result in tried if result.rank])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("configurations tried", color=style.INK)
    axes.grid(axis="y", color=style.FAINT)
    _heading(axes, "The best time so far")


def _effects(axes: Axes, effects: Mapping[str, float]) -> None:
    style.tidy(axes)
    names = list(effects)[:_MAX_EFFECTS][::-1]
    axes.barh(range(len(names)), [effects[name] - 1 for name in names], left=1, color=style.BLUE)
    axes.set_yticks(range(len(names)), [one_line(str(name), 20) for name in names], **style.LITERAL)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.3g}×"))
    axes.set_xlabel("time with the worst value, over the best", color=style.INK)
    _heading(axes, "Which settings matter")


def _values(results: Sequence[Result], name: str) -> list[str]:
    values: list[Any] = [result.config[name] for result in results]
    try:
        values.sort()
    except TypeError:
        values.sort(key=str)
    return list(dict.fromkeys(map(format_setting, values)))


def _panel(axes: Axes, name: str, values: list[str], results: Sequence[Result]) -> None:
    style.tidy(axes)
    places = {value: place for place, value in enumerate(values)}
    jitter = np.random.default_rng(0)
    for rank, mark in _MARKS.items():
        points = [
            (places[format_setting(each.config.get(name, ""))], time.median, time.low, time.high)
            for each in results
            if each.rank == rank and (time := each.outcome.seconds)
        ]
        if points:
            x, median, low, high = np.array(points).T
            if len(results) > len(values):
                x += jitter.uniform(-0.2, 0.2, len(x))
            axes.vlines(x, low, high, color=mark["color"], linewidth=0.8)
            axes.plot(x, median, linestyle="", **mark)
    step = -(-len(values) // _MAX_TICKS)
    labels = [one_line(value, 16) for value in values[::step]]
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    crowded = max(map(len, labels)) > 4
    axes.set_xticks(
        range(0, len(values), step), labels, **style.LITERAL, **slant if crowded else {}
    )
    axes.set_xlim(-0.6, len(values) - 0.4)
    axes.set_xlabel(one_line(name, 30), color=style.INK, **style.LITERAL)
    axes.grid(axis="y", color=style.FAINT)


def _time_axis(axes: Axes, results: Sequence[Result]) -> None:
    times = [seconds for result in results if (seconds := result.outcome.seconds)]
    least, most = min(each.low for each in times), max(each.high for each in times)
    if most > 4 * least:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(0, most * 1.1)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: format_seconds(y) if y else "0"))
