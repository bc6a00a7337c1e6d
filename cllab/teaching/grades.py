"""What `cllab.grade` returns."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from cllab.model.attempt import Attempt
from cllab.model.errors import ExerciseFailed
from cllab.render.reports.check_report import debugger_hint
from cllab.render.reports.grade_report import GradeReport
from cllab.render.view import Markup, Outputs, Picture
from cllab.teaching.definition import Exercise

if TYPE_CHECKING:
    from cllab.tools.debug import Debug


class Grade:
    """The verdict on a kernel, from `cllab.grade`. It shows itself as a report.

        grade = cllab.grade("saxpy", saxpy)
        if not grade.ok:
            print(grade.problems)

    problems: one sentence for each thing that is wrong.
    unchecked: what could not be looked at, and why.
    hints: all of the exercise's hints.
    """

    def __init__(
        self,
        exercise: Exercise,
        attempts: Sequence[Attempt],
        access_map: Callable[[], Picture | None],
        record: "Callable[[], Debug]",
    ) -> None:
        last = attempts[-1]
        found = [f"{finding.kind}: {finding.message}" for finding in last.findings]
        self.problems = [*map(str, filter(None, [last.error, last.mismatch])), *found]
        self.problems += last.overspent
        self.unchecked = list(dict.fromkeys(gap for each in attempts for gap in each.unchecked))
        self.hints = exercise.hints
        self.mismatch = last.mismatch
        self.can_debug = last.failed and not last.refused  # it ran, and went wrong
        self._findings = last.findings
        self._access_map, self._record = access_map, record
        self._report = GradeReport(
            exercise.name, attempts, len(exercise.sizes), exercise.check, self.unchecked, self.hints
        )

    @property
    def ok(self) -> bool:
        """Whether every case passed, and nothing went unchecked."""
        return not self.problems and not self.unchecked

    def require(self) -> None:
        """Raises `ExerciseFailed` unless it is `ok`: the form for nbgrader and pytest."""
        __tracebackhide__ = True  # for pytest
        if not self.ok:
            raise ExerciseFailed(repr(self))

    def debug(self) -> "Debug":
        """A `Debug` of the case that failed, at its first finding or its first wrong element.

        Where none failed, it is of the first case.
        """
        debug = self._record()
        wrong = self.mismatch
        # An element that nobody wrote has no line, so the question about it says more.
        if findings := [each for each in self._findings if each.work_items or not wrong]:
            return debug.at_finding(findings[0])
        if wrong and wrong.name in debug.results:
            return debug.at_element(wrong.name, wrong.first)
        return debug

    def __bool__(self) -> bool:
        return self.ok  # or `assert cllab.grade(...)` could never fail

    def __repr__(self) -> str:
        return self._report.text()

    def _repr_html_(self) -> str:
        return self.markup.html + self._debugger_hint().html

    def _ipython_display_(self) -> None:
        Outputs(repr(self), *self.markup.parts, self._debugger_hint()).display()

    @cached_property
    def markup(self) -> Outputs:
        """The report alone, with no word on the debugger."""
        return self._report.outputs(self._access_map())

    def _debugger_hint(self) -> Markup:
        return Markup("", debugger_hint("grade") if self.can_debug else "")
