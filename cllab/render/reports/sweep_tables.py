"""A sweep's tables and its progress bar."""

import html
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from cllab.model.outcome import Result, SweepRecord, by_device, format_config, format_setting
from cllab.model.units import counted, format_seconds
from cllab.render.html_blocks import bar
from cllab.render.reports.timing_tables import format_interval
from cllab.render.tables import table
from cllab.render.view import Markup, one_line, paragraph, stacked

_BAR_WIDTH = 24
_MESSAGE_LENGTH = 300
_NOTICEABLE = 1.05  # an effect on the time
_NAMED_EFFECTS = 5
_NOTE_MARKS = "*†‡"
_NUMBER = re.compile(r"-?\b(\d+([.,]\d+)*(e[-+]?\d+)?|inf)\b")


def progress_bar(
    done: int, total: int | None, seconds: float, note: str, allowed: float | None = None
) -> Markup:
    """A progress bar in plain HTML, which a saved notebook keeps. `allowed` is in seconds."""
    shares = [(done, total or 0), (round(seconds * 10), math.ceil((allowed or 0) * 10))]
    value, most = max((each for each in shares if each[1]), key=lambda each: each[0] / each[1])
    value = most if note == "done" else min(value, most)
    words = f"{done}{f'/{total}' if total else ''} in {seconds:.0f} s, {note}"
    return Markup(
        f"[{'#' * (_BAR_WIDTH * value // most):{_BAR_WIDTH}}] {words}",
        f"{bar(value / most)} {html.escape(words)}",
    )


def sweep_report(record: SweepRecord, limit: int | None) -> Markup:
    """Tables of times and failures. With a `limit` on their rows, like failures share one."""
    parts = []
    for device, rows in by_device(record.ranked()).items():
        working = [row for row in rows if row.outcome.seconds]
        failed = [row for row in rows if row.outcome.status != "ok"]
        if working:
            title = _captioned(f"{record.kernel or 'Times'} on {device}", len(working), limit)
            parts += _times(title, working[:limit])
        if failed:
            groups = _alike(failed) if limit else [[each] for each in failed]
            title = _captioned(f"Failures on {device}", len(groups), limit)
            parts.append(_failures(title, groups[:limit], _varied(rows)))
        tried = [result for result in record.results if result.device == device]
        remarks = (_search(tried, record.combinations), _effects(record.effects[device]))
        parts += map(paragraph, filter(None, [" ".join(filter(None, remarks)), _conclusion(rows)]))
    if not record.verified:
        parts.append(paragraph("The outputs were not verified. Pass expect= to have them checked."))
    return stacked(*parts)


def _captioned(title: str, count: int, limit: int | None) -> str:
    if limit is None or count <= limit:
        return title
    return f"{title}: {limit} of {count}; .table() has all"


def _varied(results: Sequence[Result]) -> list[str]:
    """The settings in which they differ."""
    names = results[0].config
    return [n for n in names if len({format_setting(each.config[n]) for each in results}) > 1]


def _times(caption: str, results: Sequence[Result]) -> list[Markup]:
    """Settings that every row shares come below the table, and so do notes on ranks."""
    first = results[0]
    names = _varied(results) if len(results) > 1 else list(first.config)
    notes = dict.fromkeys(each.outcome.message for each in results if each.rank)
    marks = dict(zip(filter(None, notes), _NOTE_MARKS, strict=False))
    rows = [
        [
            *(format_setting(result.config[name]) for name in names),
            format_seconds(seconds.median),
            *([_format_rate(result.rate)] if first.flops else []),
            format_interval(seconds.low, seconds.high) if result.outcome.runs > 1 else "",
            result.outcome.runs,
            (result.rank or result.outcome.status) + marks.get(result.outcome.message, ""),
        ]
        for result in results
        if (seconds := result.outcome.seconds)
    ]
    headers = [*names, "median", *(["rate"] if first.flops else []), "interval", "runs", "rank"]
    front = [row for row, result in enumerate(results) if result.rank in ("best", "tie")]
    shared = {name: value for name, value in first.config.items() if name not in names}
    return [
        table(headers, rows, caption=caption, right=range(len(headers) - 1), bold=front),
        *([paragraph(one_line(f"In all of these, {format_config(shared)}."))] if shared else []),
        *(paragraph(f"{mark} {note}") for note, mark in marks.items()),
    ]


def _format_rate(rate: float) -> str:
    rate = float(f"{rate:.3g}")
    power = min(max(int(math.log10(rate) // 3), 0), 5)
    return f"{rate / 1000**power:.3g} {' kMGTP'[power].strip()}FLOP/s"


def _alike(failed: Sequence[Result]) -> list[list[Result]]:
    """Groups, largest first. Messages may differ in their numbers, except for a build's line."""
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in failed:
        status, message = result.outcome.status, result.outcome.message
        kind = message if status == "build failed" else _NUMBER.sub("0", message)
        groups.setdefault((status, kind), []).append(result)
    return sorted(groups.values(), key=len, reverse=True)


def _failures(caption: str, groups: Sequence[Sequence[Result]], varied: Sequence[str]) -> Markup:
    rows = []
    for group in groups:
        first, differing = group[0], _varied(group)
        common = {name: first.config[name] for name in varied if name not in differing}
        message = one_line(first.outcome.message, _MESSAGE_LENGTH)
        if any(each.outcome.message != first.outcome.message for each in group):
            message = f"For example: {message}"
        where = f"With {format_config(common)}. " if common else ""
        rows.append([len(group), first.outcome.status, where + message])
    return table(["count", "status", "why"], rows, caption=caption, right=[0], wrap=True)


def _search(tried: Sequence[Result], combinations: int) -> str:
    if not combinations:
        return ""
    said = f"The search measured {len(tried):,} of {counted(combinations, 'combination')}"
    best = next((at for at, result in enumerate(tried, 1) if result.rank == "best"), None)
    return f"{said}, and the best was number {best:,}." if best else f"{said}."


def _effects(effects: Mapping[str, float]) -> str:
    named = [f"{name} {factor:.3g}×" for name, factor in effects.items() if factor >= _NOTICEABLE]
    if not named:
        return ""
    return one_line(
        f"From worst value to best, these matter most: {', '.join(named[:_NAMED_EFFECTS])}."
    )


def _conclusion(results: Sequence[Result]) -> str:
    counts = Counter(result.outcome.status for result in results)
    tally = ", ".join(f"{count} {status}" for status, count in counts.items())
    if results[0].rank != "best":
        return f"No configuration {'can win' if counts['disagrees'] else 'works'} ({tally})."
    ties = sum(result.rank == "tie" for result in results)
    tied = f", with no difference from {counted(ties, 'other')}" if ties else ""
    return f"Best: {format_config(results[0].config)}{tied} ({tally})."
