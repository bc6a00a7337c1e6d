"""From a variable's name and a line, as users give them, to the points at which to watch it."""

from collections.abc import Collection, Sequence

from cllab.analysis.instrument.steps.plan import StepPlan
from cllab.analysis.source.renaming import TEMPORARY
from cllab.model.errors import ArgumentError
from cllab.model.steps import Step
from cllab.model.suggestions import nearest
from cllab.tools.debug.debuggee import Debuggee


def watched_points(
    debuggee: Debuggee, name: str, line: int | None, file: str | None, near: int | None = None
) -> dict[int, int]:
    """The variable of that name at each point on the line, or at any point without one.

    Where several have the name, it is the one at the point `near`, or else at the last on the line.
    """
    plan = debuggee.plan
    places = [debuggee.place(point.at) for point in plan.points]
    named = {
        number: variable
        for number, point in enumerate(plan.points)
        for variable in point.scope
        if plan.variables[variable].name == name
    }
    if not named:
        raise _no_variable(debuggee, name)
    if line is None:
        first = min(named.values())
        return {point: variable for point, variable in named.items() if variable == first}

    there = [n for n, p in enumerate(places) if p.line == line and file in (None, p.file)]
    if not (found := [number for number in there if number in named]):
        problem = f"{name} cannot be named on" if there else "There is nothing to run on"
        lines = sorted({places[number].line for number in named})
        shown = ", ".join(map(str, lines[:20])) + ", …" * (len(lines) > 20)
        raise ArgumentError(f"{problem} line {line!r}.", f"Watch {name} on one of these: {shown}.")
    found = [number for number in found if places[number].file == places[found[0]].file]
    chosen = named[near if near is not None and near in named else found[-1]]
    return {number: chosen for number in found if named[number] == chosen}


def visit_of(
    plan: StepPlan,
    steps: Sequence[Step],
    points: Sequence[int],
    watched: Collection[int],
    step: int,
) -> int:
    """Which visit to the watched points a step is in: from the end, if steps before it are lost."""
    starts, rank = [], None
    for each, point in zip(steps, points, strict=True):
        if point in watched and each.kind != "stop":
            if rank is None or plan.points[point].rank <= rank:
                starts.append(each.number)
            rank = plan.points[point].rank
    visit = max(sum(start <= step for start in starts) - 1, 0)
    if not any(each.skipped for each in steps[: step + 1]):
        return visit
    if any(each.skipped for each in steps[step + 1 :] if each.number <= starts[-1]):
        raise ArgumentError(
            "Turns are left out both before and after that step, so its visit is not known.",
            "Watch a step nearer the start or the end, or give the turn to watch().",
        )
    return visit - len(starts)


def _no_variable(debuggee: Debuggee, name: str) -> ArgumentError:
    names = list(dict.fromkeys(each.name for each in debuggee.plan.variables))
    names = [name for name in names if not name.startswith(TEMPORARY)]
    if any(each.name == name and each.space == "local" for each in debuggee.arrays.values()):
        return ArgumentError(
            f"{name} is in local memory, which a work-group shares.", "See it with barriers()."
        )
    return ArgumentError(
        f"{debuggee.name} has no variable {name}.{nearest(str(name), names)} "
        f"It has {', '.join(names) or 'none'}."
    )
