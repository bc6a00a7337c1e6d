"""`--debug`, and the buttons that open the debugger on a finding or a failed exercise.

Widgets take half a second to import, which other cells need not pay, so they load here on use.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from IPython.display import display

from cllab.api.launch import Launch
from cllab.api.show import show
from cllab.ipython.expect_flag import Expected
from cllab.model.dialect import terms
from cllab.model.finding import Finding
from cllab.model.ndrange import format_id
from cllab.render.notebook import running_shell
from cllab.teaching.grades import Grade

if TYPE_CHECKING:
    from cllab.tools.debug import Debug
    from cllab.widgets.debugger_view import Debugger

_MAX_BUTTONS = 4


def debug_from_cell(
    launch: Launch,
    args: Sequence[object],
    findings: Sequence[Finding],
    expected: Expected,
    cmap: str | None,
) -> None:
    """Opens on the first finding, or else on the first wrong element.

    What it has compared is taken out of `expected`. An image is left there, for the launch.
    """
    from cllab.widgets.debugger_view import Debugger, at_first_wrong, compared_results

    debug = launch.debug(*args)
    compared = {name: expected.pop(name) for name in debug.results if name in expected}
    for name, values in compared.items():
        show(debug.results[name], expect=values, title=name, cmap=cmap)
    mismatches = compared_results(debug, compared)
    debug = debug.at_finding(findings[0]) if findings else at_first_wrong(debug, mismatches)
    display(Debugger(debug, mismatches))


def offer_findings(findings: Sequence[Finding], record: "Callable[[], Debug] | None") -> None:
    if record:
        _offer(
            {
                _label(each): partial(_view_of_finding, record, each)
                for each in findings[:_MAX_BUTTONS]
            }
        )


def offer_grade(grade: Grade) -> None:
    if grade.can_debug:
        _offer({"Step through this case": partial(view_of_grade, grade)})


def view_of_grade(grade: Grade) -> "Debugger":
    from cllab.widgets.debugger_view import debugger

    return debugger(grade)


def _view_of_finding(record: "Callable[[], Debug]", finding: Finding) -> "Debugger":
    from cllab.widgets.debugger_view import debugger

    return debugger(record().at_finding(finding))


def _label(finding: Finding) -> str:
    where = f" to {finding.places[0]}" if finding.places else " through it"
    item = terms(finding.language)["item"]
    who = f" in {item} {format_id(finding.work_items[0])}" if finding.work_items else ""
    return f"Step{where}{who} ({finding.kind})"


def _offer(views: Mapping[str, "Callable[[], Debugger]"]) -> None:
    if views and hasattr(running_shell(), "kernel"):  # a terminal has no buttons
        from cllab.widgets.debug_offer import DebugOffer

        display(DebugOffer(views))
