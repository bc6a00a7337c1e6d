"""What `.check(...)` returns."""

from collections.abc import Callable, Iterable
from typing import Any

from cllab.model.errors import ArgumentError
from cllab.model.finding import Finding, Remark
from cllab.render.reports.check_report import check_report, debugger_hint


class Report:
    """`findings` has one entry for each bug. `unchecked` says what was not looked at, and why.

    `remarks` has what is legal but suspect.
    """

    def __init__(
        self,
        launch: str,
        findings: Iterable[Finding],
        unchecked: Iterable[str] = (),
        notes: Iterable[str] = (),
        remarks: Iterable[Remark] = (),
        *,
        timed_out: bool = False,
    ) -> None:
        self.findings = list(findings)
        self.unchecked = list(unchecked)
        self.remarks = list(remarks)
        self.timed_out = timed_out
        self.record: Callable[[], Any] | None = None  # makes a `Debug` of the same launch
        self.markup = check_report(launch, self.findings, self.unchecked, list(notes), self.remarks)

    @property
    def ok(self) -> bool:
        """Whether the whole launch was checked, and nothing was found."""
        return not self.findings and not self.unchecked

    def debug(self, finding: int = 0) -> Any:
        """A `Debug` of the launch as it was checked, at the work-item and step of a finding.

        `finding` is a position in `findings`.
        """
        if not self.findings:
            raise ArgumentError(
                "This report has no finding to go to. Step through the launch with "
                "kernel.over(...).debug(...)."
            )
        if finding not in range(-len(self.findings), len(self.findings)):
            raise ArgumentError(
                f"There is no finding {finding!r}. Pass a position in .findings, from 0 to "
                f"{len(self.findings) - 1}."
            )
        if not self.record:
            raise ArgumentError(
                "The arrays were too large for the report to keep. Pass them again, as in "
                f"kernel.over(...).debug(...).at_finding(report.findings[{finding}])."
            )
        return self.record().at_finding(self.findings[finding])

    def __bool__(self) -> bool:
        return self.ok  # or `assert kernel.check(...)` could never fail

    def __repr__(self) -> str:
        return self.markup.text

    def _repr_html_(self) -> str:
        return self.markup.html + (debugger_hint("report") if self.record else "")
