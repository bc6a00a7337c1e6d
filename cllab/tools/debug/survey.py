"""The first run of a debugged launch, which records nothing, and finds out what to expect."""

import time
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cllab.analysis.instrument.steps.journal import Counter, Stop
from cllab.model.accesses import Column
from cllab.model.dialect import worded
from cllab.model.finding import Finding, Place, WorkItem
from cllab.model.ndrange import format_id
from cllab.model.units import counted
from cllab.runtime.quirks import quirks_of
from cllab.tools.check import check, mishaps
from cllab.tools.check.bounds import bounds_findings
from cllab.tools.check.checker import chosen_groups
from cllab.tools.check.evidence import Evidence, listed
from cllab.tools.debug.debuggee import Debuggee
from cllab.tools.debug.runner import Orders, Pages, Stretch

MAX_ITEMS = 1 << 18
MAX_SECONDS = 3.0  # after which it starts no more groups

_FIRST_TURNS, _LONG_TURNS, _MOST_TURNS = 1 << 16, 1 << 20, 1 << 30  # of one work-item
_TURNS_LATER, _SPINNING_TURNS = 1 << 9, 1 << 12
_QUICK_SECONDS = 1.5  # beyond this, the optimiser pays
_PATIENCE = 4.0  # seconds, for a loop that may yet end


@dataclass(frozen=True)
class Survey:
    orders: Orders  # with which every later run does the same
    groups: Column  # that ran
    pages: Pages
    counters: NDArray[np.uint32]
    is_whole: bool
    notes: tuple[str, ...]
    trouble: tuple[WorkItem, Place | None] | None  # the first thing to look at

    @property
    def items_by_line(self) -> NDArray[np.uint32]:
        return self.counters[Counter.LINES :: 2]

    @property
    def witnesses(self) -> list[int]:
        """Groups that between them ran every line that any did."""
        groups = self.counters[Counter.LINES + 1 :: 2][self.items_by_line > 0]
        return list(dict.fromkeys(groups.tolist()))


def survey(debuggee: Debuggee) -> Survey:
    groups = chosen_groups(debuggee.ndrange, MAX_ITEMS)
    if len(groups) == debuggee.group_count and not debuggee.ndrange.is_uneven:
        groups = np.sort(groups)
    orders = Orders(_FIRST_TURNS, _TURNS_LATER)
    stretches, seconds = _run(debuggee, groups, orders)
    if _stopped(stretches, Stop.TURNS) or seconds > _QUICK_SECONDS:
        debuggee.optimise()
    if _stopped(stretches, Stop.TURNS):
        growth = min(max(int(_PATIENCE / seconds), 1), _LONG_TURNS // _FIRST_TURNS)
        orders = replace(orders, turns=orders.turns * growth)
        stretches, seconds = _run(debuggee, groups, orders)
    while _stopped(stretches, Stop.TURNS):
        growth = min(int(_PATIENCE / 2 / seconds), 64, _MOST_TURNS // orders.turns)
        if growth < 4:
            break
        orders = replace(orders, turns=orders.turns * growth)
        stretches, seconds = _run(debuggee, groups, orders)

    notes: list[str] = []
    troubles: list[tuple[WorkItem, Place | None]] = []
    if _stopped(stretches, Stop.TURNS):
        note, trouble = _spinning(debuggee, stretches)
        notes, troubles = [note], [trouble]
        ended = (s.pages["turns"][s.pages["stop"] != Stop.TURNS].max(initial=0) for s in stretches)
        orders = replace(orders, turns=max(2 * int(max(ended)), _SPINNING_TURNS))
        orders = replace(orders, turns_later=orders.turns)
        stretches, seconds = _run(debuggee, groups, orders, is_final=True)
    else:  # the groups that have not run yet may need more
        most = max(int(each.pages["turns"].max()) for each in stretches)
        turns = min(4 * max(orders.turns, _LONG_TURNS), _MOST_TURNS)
        orders = replace(
            orders, turns=turns, turns_later=min(max(4 * most, _SPINNING_TURNS), turns)
        )

    findings: list[Finding] = []
    if _stopped(stretches, Stop.OVERRULED) and not notes:
        # Work-items may disagree on the way to a barrier that none of them reaches.
        findings = [each for each in check(debuggee.call).findings if each.kind == "divergence"]
        if not findings:
            orders = replace(orders, agrees=False)
            stretches, seconds = _run(debuggee, groups, orders, is_final=True)
            if quirks_of(debuggee.call.backend.info).follows_first_item:
                notes.append(
                    "Work-items go different ways at a branch that has a barrier in it. This "
                    "driver may send them all one way, so what follows it cannot be trusted. Move "
                    "the barrier out of the branch."
                )

    ran = np.concatenate([each.groups for each in stretches])
    evidence = Evidence(
        debuggee.call, debuggee.plan, debuggee.code, ran, debuggee.group_is_given, True
    )
    seen = evidence.seen(each.checks for each in stretches)
    findings += [
        *mishaps.stops(seen, evidence),
        *bounds_findings(seen, evidence),
        *mishaps.mishaps(seen, evidence),
    ]
    notes += map(_sentence, findings)
    notes += (f"The record leaves out {each}" for each in mishaps.unfollowed(seen, evidence))
    troubles += [(each.work_items[0], each.places[0]) for each in findings if each.work_items]
    return Survey(
        orders,
        ran,
        np.concatenate([each.pages for each in stretches]),
        stretches[-1].counters,
        len(ran) == debuggee.group_count,
        tuple(worded(each, debuggee.ndrange.language) for each in (*notes, *_limits(debuggee))),
        troubles[0] if troubles else None,
    )


def _run(
    debuggee: Debuggee, groups: Column, orders: Orders, *, is_final: bool = False
) -> tuple[list[Stretch], float]:
    """While it is finding out how long loops are, it stops at the first that is cut off."""
    stretches, began = [], time.monotonic()
    for stretch in debuggee.run(groups, orders):
        stretches.append(stretch)
        is_trying = not is_final and _stopped([stretch], Stop.TURNS)
        if is_trying or time.monotonic() - began > MAX_SECONDS:
            break
    return stretches, time.monotonic() - began


def _stopped(stretches: list[Stretch], reason: Stop) -> bool:
    return any((each.pages["stop"] == reason).any() for each in stretches)


def _spinning(debuggee: Debuggee, stretches: list[Stretch]) -> tuple[str, tuple[WorkItem, None]]:
    pages = stretches[-1].pages
    turns = np.where(pages["stop"] == Stop.TURNS, pages["turns"], 0)
    position, local = np.unravel_index(turns.argmax(), turns.shape)
    item = debuggee.item(stretches[-1].groups[position], int(local))
    place = debuggee.place(debuggee.plan.loops[pages["loop"][position, local]].at)
    note = (
        f"The loop on {place} may never end: work-item {format_id(item)} was still in it after "
        f"{counted(int(turns.max()) - 1, 'turn')}. Work-items that go on so long are cut off, and "
        "store nothing more."
    )
    return note, (item, None)


def _sentence(finding: Finding) -> str:
    who = f", in work-item {format_id(finding.work_items[0])}" if finding.work_items else ""
    after = {
        "out-of-bounds": " Here, a read outside an array gives 0, and a write is dropped.",
        "divergence": " The work-items that went the other way stop there.",
    }
    return f"On {finding.places[0]}{who}: {finding.message}{after.get(finding.kind, '')}"


def _limits(debuggee: Debuggee) -> list[str]:
    plan = debuggee.plan
    notes = [
        f"On {debuggee.place((each.unit, each.line))}, {each.text.replace('traced', 'recorded')}."
        for each in plan.unfollowed
    ]
    if plan.carried:
        notes.append(f"What other kernels left in {listed(sorted(plan.carried))} is not seen here.")
    return notes
