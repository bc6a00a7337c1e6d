"""An exercise's verdict, with what went wrong and the hints."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from cllab.model.attempt import Attempt
from cllab.render.html_blocks import folded, lines, preformatted
from cllab.render.reports.build_report import ruled
from cllab.render.reports.check_report import finding_markup, gap_markup, remark_markup
from cllab.render.view import NO_MATH, Markup, Outputs, Picture, paragraph

_MAX_PRINTED_LINES = 40
_MARKS = {"passed": ("✔", "#009E73"), "not yet": ("✘", "#D55E00"), "unconfirmed": ("?", "#E69F00")}


@dataclass(frozen=True)
class GradeReport:
    """A graded exercise, as text or HTML. Only the last of `attempts` can have failed."""

    name: str
    attempts: Sequence[Attempt]
    case_count: int
    checked: bool
    unchecked: Sequence[str]
    hints: Sequence[str]

    def text(self) -> str:
        verdict, summary = self._verdict()
        parts = [f"{self.name}: {verdict}. {summary}", *(part.text for part in self._details())]
        if self.hints and self.attempts[-1].failed:
            parts.append(f"Hint 1 of {len(self.hints)}: {self.hints[0]}")
        return "\n\n".join(parts)

    def outputs(self, access_map: Picture | None) -> Outputs:
        verdict, summary = self._verdict()
        mark, colour = _MARKS[verdict]
        last = self.attempts[-1]
        html = (
            f'<div style="margin-bottom:0.5em"><b><span style="color:{colour}">{mark}</span> '
            f"{escape(self.name)}: {verdict}.</b> {escape(summary)}</div>"
        ) + "".join(part.html for part in self._details())
        comparison = None
        if last.mismatch and last.mismatch.wrong.ndim > 1:
            from cllab.render.arrays.mismatches import side_by_side

            comparison = side_by_side(last.mismatch)
        hints = _nested(self.hints) if last.failed else ""
        return Outputs(
            self.text(),
            Markup(self.text(), f'<div class="{NO_MATH}">{html}</div>'),
            comparison,
            access_map,
            Markup("", hints and f'<div class="{NO_MATH}">{hints}</div>'),
        )

    def _verdict(self) -> tuple[str, str]:
        last, count = self.attempts[-1], self.case_count
        if last.failed:
            but = " The numbers came out right, but:" if last.right else ""
            return "not yet", f"Case {len(self.attempts)} of {count}: {last.case}.{but}"
        right_in = f"Right in all {count} cases" if count > 1 else "Right in its one case"
        if self.unchecked:
            return "unconfirmed", f"{right_in}, but a bug may hide in what was not checked."
        merits = [right_in]
        merits += ["no bugs found by the checker"] * self.checked
        merits += ["within budget"] * any(attempt.budgeted for attempt in self.attempts)
        return "passed", f"{'; '.join(merits)}."

    def _details(self) -> Iterator[Markup]:
        last = self.attempts[-1]
        if last.error:
            yield _problem(last.error)
        if last.mismatch:
            yield _problem(str(last.mismatch))
            if last.mismatch.wrong.ndim == 1:
                from cllab.render.arrays.mismatches import value_table

                yield value_table(last.mismatch)
        yield from map(finding_markup, last.findings)
        yield from map(_problem, last.overspent)
        yield from map(paragraph, last.advice)
        if last.mismatch and not last.findings:
            yield from map(remark_markup, last.remarks)
        yield from map(gap_markup, self.unchecked)
        if printed := (last if last.failed else self.attempts[0]).printed:
            rows = printed.splitlines()
            more = ["…"] * (len(rows) > _MAX_PRINTED_LINES)
            shown = "\n".join([row[:200] for row in rows[:_MAX_PRINTED_LINES]] + more)
            yield paragraph("It printed:" if last.failed else "In the first case it printed:")
            yield Markup(shown, preformatted(escape(shown)))


def _problem(text: str) -> Markup:
    return Markup(text, ruled("error", lines(text)))


def _nested(hints: Sequence[str]) -> str:
    """Hints as HTML, each folded inside the last, so they open one at a time even once saved."""
    html = ""
    for number, hint in reversed(list(enumerate(hints, 1))):
        text = re.sub("`([^`]+)`", r"<code>\1</code>", escape(hint))
        html = folded(f"Hint {number} of {len(hints)}", ruled("note", text) + html, hint)
    return html
