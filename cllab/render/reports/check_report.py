"""A check's verdict and findings, each finding beside its lines of source."""

from collections.abc import Sequence
from html import escape

from cllab.model.advice import opening_debugger
from cllab.model.dialect import worded
from cllab.model.finding import Finding, Remark
from cllab.model.ndrange import format_id
from cllab.model.units import counted, plural
from cllab.render.html_blocks import preformatted
from cllab.render.reports.build_report import ruled
from cllab.render.view import NO_MATH, Markup, one_line

_MAX_LINES = 6
_MAX_COLUMNS = 200


def check_report(
    launch: str,
    findings: Sequence[Finding],
    unchecked: Sequence[str],
    notes: Sequence[str],
    remarks: Sequence[Remark] = (),
) -> Markup:
    """A check's verdict and findings. `launch` says what was checked: "add, over 8 work-items"."""
    if findings:
        verdict = counted(len(findings), "finding")
    else:
        verdict = "Check incomplete" if unchecked else "No bugs found"
    details = [
        *map(finding_markup, findings),
        *map(gap_markup, unchecked),
        *map(remark_markup, remarks),
    ]
    texts = ["\n".join([f"{verdict} in {launch}.", *notes]), *(each.text for each in details)]
    parts = [f"<div><b>{verdict}</b> in {escape(launch)}.</div>"]
    parts += (f'<div style="opacity:0.75">{escape(note)}</div>' for note in notes)
    parts += (each.html for each in details)
    return Markup("\n\n".join(texts), f'<div class="{NO_MATH}">{"".join(parts)}</div>')


def debugger_hint(result: str) -> str:
    """HTML only, since the debugger's view needs a notebook."""
    words, code = opening_debugger(result)
    return f'<div style="opacity:0.75">{escape(words)} <code>{code}</code></div>'


def gap_markup(gap: str) -> Markup:
    html = ruled("warning", f"<div><b>not checked</b>: {escape(gap)}</div>")
    return Markup(f"not checked: {gap}", html)


def remark_markup(remark: Remark) -> Markup:
    place = f"{remark.place}: " if remark.place else ""
    html = f"<div>{escape(place)}<b>remark</b>: {escape(remark.message)}</div>"
    return Markup(f"{place}remark: {remark.message}", ruled("warning", html))


def finding_markup(finding: Finding) -> Markup:
    place = f"{finding.places[0]}: " if finding.places else ""
    excerpt, tally, cure = _excerpt(finding), _tally(finding), finding.cure
    lines = [f"{place}{finding.kind}: {finding.message}", excerpt, tally, cure and f"cure: {cure}"]
    parts = [
        f"<div>{escape(place)}<b>{finding.kind}</b>: {escape(finding.message)}</div>",
        excerpt and preformatted(escape(excerpt)),
        f"<div>{tally}</div>",
        cure and f"<div><b>cure</b>: {escape(cure)}</div>",
    ]
    return Markup("\n".join(filter(None, lines)), ruled("error", "".join(filter(None, parts))))


def _excerpt(finding: Finding) -> str:
    places = sorted(place for place in finding.places[:_MAX_LINES] if place.text)
    several_files = len({place.file for place in places}) > 1
    labels = [f"{p.file} {p.line}".strip() if several_files else str(p.line) for p in places]
    width = max([5, *map(len, labels)])
    return "\n".join(
        f"{label:>{width}} | {one_line(place.text.expandtabs(4), _MAX_COLUMNS)}"
        for label, place in zip(labels, places, strict=True)
    )


def _tally(finding: Finding) -> str:
    times = "once" if finding.count == 1 else f"{finding.count:,} times"
    items = [format_id(item) for item in finding.work_items]
    if not items:
        return f"Seen {times}."
    whose = f"{plural(len(items), worded('work-item', finding.language))} {' and '.join(items)}"
    return f"Seen {times}, {'as ' if finding.count > 1 else ''}in {whose}."
