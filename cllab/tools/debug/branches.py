"""The source, with how many work-items ran each line and how full their warps were."""

import numpy as np

from cllab.analysis.instrument.steps.journal import Event
from cllab.model.accesses import WarpModel
from cllab.model.finding import Place
from cllab.model.steps import SourceLine
from cllab.tools.check.cells import sorted_by
from cllab.tools.debug.debuggee import Debuggee
from cllab.tools.debug.recording import Recorder, Recording
from cllab.tools.debug.survey import Survey

_SAMPLED_RECORDS = 3 << 17  # that the sampled groups would make, were all their events kept
_MAX_STEPS = 1 << 20


def source_lines(debuggee: Debuggee, survey: Survey, recorder: Recorder) -> tuple[SourceLine, ...]:
    """Every line of each file that has code to run. The kernel's own file comes first."""
    plan = debuggee.plan
    shares = _active_shares(debuggee, recorder.whole or _sample(survey, recorder))
    lines: dict[Place, SourceLine] = {}
    for number, (at, items) in enumerate(zip(plan.lines, survey.items_by_line, strict=True)):
        place = debuggee.place(at)
        if place not in lines or items > (lines[place].items or 0):  # a header may be in two units
            lines[place] = SourceLine(place, int(items), shares.get(number))
    files = list(dict.fromkeys(debuggee.place(point.at).file for point in plan.points)) or [""]
    for unit, text in enumerate(debuggee.code.texts):
        for line in range(1, text.rstrip().count("\n") + 2):
            place = debuggee.place((unit, line))
            if place.file in files and place.line > 0:
                lines.setdefault(place, SourceLine(place, None, None))
    for place in (each for each in debuggee.code.listing() if each.file in files):
        lines.setdefault(place, SourceLine(place, None, None))
    return tuple(sorted(lines.values(), key=lambda s: (files.index(s.place.file), s.place.line)))


def _sample(survey: Survey, recorder: Recorder) -> Recording:
    needed = dict(zip(survey.groups.tolist(), survey.pages["needed"].sum(axis=1), strict=True))
    shuffled = np.random.default_rng(0).permutation(survey.groups).tolist()
    groups = list(dict.fromkeys([*survey.witnesses, *shuffled]))
    fitting = np.cumsum([needed[group] for group in groups]).searchsorted(_SAMPLED_RECORDS)
    count = max(int(fitting), len(survey.witnesses), 1)
    return recorder.record(np.array(groups[:count]), most=_MAX_STEPS, steps_only=True)


def _active_shares(debuggee: Debuggee, recording: Recording) -> dict[int, float]:
    """By line. Lanes run a point together if they are in the same turns and the same calls."""
    rows, lanes = recording.rows(Event.STEP), WarpModel().lanes
    if not len(rows):
        return {}
    warps_each = -(-recording.group_size // lanes)
    position, local = np.divmod(np.arange(len(recording.pages)), recording.group_size)
    warp_of = position * warps_each + local // lanes
    widths = np.bincount(warp_of, recording.pages["needed"] > 0)
    item, point = recording.items(rows), recording.numbers(rows)
    path = recording.records["order"][rows].astype(np.int64)

    # A loop made of goto repeats a path, so a warp runs it as often as its busiest lane does.
    order, starts = sorted_by(warp_of[item], point, path, within=3)
    item, point = item[order], point[order]
    lane_starts = np.flatnonzero(starts | (np.diff(item, prepend=-1) != 0))
    repeats = np.diff(lane_starts, append=len(item))
    runs = np.maximum.reduceat(repeats, np.flatnonzero(starts[lane_starts]))

    numbers = {at: number for number, at in enumerate(debuggee.plan.lines)}
    line = np.array([numbers[each.at] for each in debuggee.plan.points])[point]
    active, room = (
        np.bincount(line),
        np.bincount(line[starts], runs * widths[warp_of[item[starts]]]),
    )
    return {n: float(active[n] / room[n]) for n in np.flatnonzero(active).tolist()}
