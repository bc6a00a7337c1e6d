"""A debugged launch, as users hold it."""

import operator
from bisect import bisect_left
from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np

from cllab.analysis.instrument.steps.journal import FIRST_IMAGE
from cllab.engine.launch.invocation import Invocation
from cllab.model.dialect import worded
from cllab.model.errors import ArgumentError, Error
from cllab.model.finding import Finding, Place
from cllab.model.ndrange import NDRange, format_id
from cllab.model.steps import DebugArray, LocalMemory, Position, SourceLine, Step
from cllab.model.suggestions import nearest
from cllab.model.units import counted
from cllab.render.debug import text
from cllab.render.view import Markup
from cllab.tools.debug.arrays import KernelArray
from cllab.tools.debug.barriers import Barriers
from cllab.tools.debug.branches import source_lines
from cllab.tools.debug.debuggee import Debuggee
from cllab.tools.debug.naming import visit_of, watched_points
from cllab.tools.debug.origins import trail_of
from cllab.tools.debug.recording import Recorder
from cllab.tools.debug.results import Steps, Why
from cllab.tools.debug.stepping import StepReplay
from cllab.tools.debug.survey import survey
from cllab.tools.debug.watching import watch
from cllab.tools.ids import Id, place_of

T = TypeVar("T")
P = ParamSpec("P")
Masked = np.ma.MaskedArray[Any, Any]

MAX_STEPPED = 1 << 16  # records of one work-item that become steps
_KEPT_ANSWERS = 4  # of each kind


def debug(call: Invocation) -> "Debug":
    return Debug(Debuggee(call))


def _in_its_words(
    method: Callable[Concatenate["Debug", P], T],
) -> Callable[Concatenate["Debug", P], T]:
    @wraps(method)
    def asked(self: "Debug", /, *args: P.args, **by_name: P.kwargs) -> T:
        try:
            return method(self, *args, **by_name)
        except Error as error:
            error.use_words_of(self.ndrange.language)
            raise

    return asked


class Debug:
    """A launch that can be stepped through, forwards and backwards, and asked about.

    It works on its own copy of the arguments, and runs the kernel again where a question needs
    that. A work-item is given by its global id, x first. `start` is where a view of it opens, and
    `asked` is the answer that led there, if one did.
    """

    def __init__(self, debuggee: Debuggee) -> None:
        self._debuggee = debuggee
        self._survey = survey(debuggee)
        self._recorder = Recorder(debuggee, self._survey)
        self._replays: dict[Hashable, tuple[Steps, list[int], list[int]]] = {}
        self._barriers: dict[Hashable, Barriers] = {}
        self.start = Position(debuggee.item(0, 0), 0)
        self.asked: Why | None = None
        if trouble := self._survey.trouble:
            self._open_at(*trouble)

    @property
    def kernel(self) -> str:
        """Its name."""
        return self._debuggee.name

    @property
    def ndrange(self) -> NDRange:
        """With the work-group that the debugger chose, if the launch gave none."""
        return self._debuggee.ndrange

    @cached_property
    def arrays(self) -> dict[str, DebugArray]:
        """The kernel's pointer and image parameters, and its local and program-scope variables."""
        arrays: dict[str, DebugArray] = {}
        for each in self._debuggee.arrays.values():
            described = DebugArray(each.name, each.space, each.shape, each.is_written)
            arrays.setdefault(each.name, described)
        return arrays

    @property
    def arguments(self) -> dict[str, Any]:
        """Each array and image as it was before the launch, read-only."""
        return self._debuggee.arguments()

    @property
    def results(self) -> dict[str, Any]:
        """Each array and image as the launch leaves its copy."""
        return self._recorder.results()

    @cached_property
    def source(self) -> tuple[SourceLine, ...]:
        """Each line, with how many work-items ran it and the share of their lanes that was active.

        In a large launch, the counts are out of `counted_items`, and the shares from a sample.
        """
        return source_lines(self._debuggee, self._survey, self._recorder)

    @property
    def counted_items(self) -> int:
        return int(np.count_nonzero(self._survey.pages["needed"]))

    @property
    def notes(self) -> tuple[str, ...]:
        """Faults that the launch ran into, and whatever the debugger leaves out."""
        notes = []
        if not self._survey.is_whole:
            notes.append(
                f"Faults and the counts beside lines are of {self.counted_items:,} of the "
                f"{counted(self.ndrange.count, 'work-item')}."
            )
        if self._debuggee.plan.is_unordered and not self._recorder.whole:
            notes.append(
                "Atomics may happen in another order for each answer."
                if self._recorder.runs_all
                else "Each work-group is stepped as if it ran first, so its atomics see no others."
            )
        return (*self._survey.notes, *(worded(each, self.ndrange.language) for each in notes))

    @_in_its_words
    def steps(self, item: Id | None = None) -> Steps:
        """A work-item's steps in order. A long loop keeps its first and last turns."""
        return self._replay(item)[0]

    @_in_its_words
    def watch(
        self, name: str, line: int | None = None, turn: int = -1, *, file: str | None = None
    ) -> Masked:
        """A variable after a line, in every work-item: a masked array in the range's numpy shape.

        `turn` counts each work-item's visits to the line from 0, or back from -1. Work-items that
        made no such visit are masked. Without `line`, it is the variable's last value. Lanes and
        elements are further axes, and a pointer is given as how far it is into its array.
        """
        points = watched_points(self._debuggee, name, line, file)
        turn = _whole("turn", turn)
        if line is None and turn != -1:
            raise ArgumentError("A turn counts visits to a line.", "Give one, as in line=7.")
        return watch(self._debuggee, self._survey.orders, points, turn)

    @_in_its_words
    def watch_step(self, name: str, item: Id, step: int) -> Masked:
        """As `watch`, at the line and the visit to it that a step is in."""
        steps, _, points = self._replay(item)
        at = steps[self._position(item, step)]
        watched = watched_points(self._debuggee, name, at.line, at.place.file, points[at.number])
        turn = visit_of(self._debuggee.plan, steps, points, watched, at.number)
        return watch(self._debuggee, self._survey.orders, watched, turn)

    @_in_its_words
    def barriers(self, item: Id | None = None) -> Barriers:
        """Local memory at each barrier of a work-item's group."""
        group, _ = self._place(item)

        def made() -> Barriers:
            self._barriers.clear()  # each holds a recording
            return Barriers(self._debuggee, self._recorder.of(group), group)

        return _kept(self._barriers, group, made)

    @_in_its_words
    def local_memory(self, item: Id, step: int) -> LocalMemory | None:
        """As it stood at the last barrier up to a step. None if there is no record of one."""
        passed = self.steps(item)[self._position(item, step)].barriers
        if not passed:
            return None
        barriers = self.barriers(item)
        found = np.flatnonzero(barriers.numbers == passed - 1)
        return barriers[int(found[0])] if len(found) else None

    @_in_its_words
    def why(self, array: str, index: Id) -> Why:
        """The last write of an element, and the input elements that flowed into it.

        `index` is as numpy takes it, or flat. An element flows in if it was read to work out the
        value or an index on the way. One that only decided an `if` or a loop does not.
        """
        target = self._argument(array)
        low, high = target.bytes_at(index)
        self._barriers.clear()
        trail = trail_of(self._debuggee, self._survey, self._recorder, target, low, high)
        step = None
        if trail.item is not None and trail.ordinal is not None:
            ordinals = self._replay(trail.item)[1]
            step = min(bisect_left(ordinals, trail.ordinal), len(ordinals) - 1)
            if ordinals[step] != trail.ordinal:
                trail.notes["Its step is in the part of a long loop that is left out."] = None
        elif trail.item is None and self._survey.trouble:
            trail.notes.update(dict.fromkeys(self._survey.notes))
        names = {number: each.name for number, each in self._debuggee.arrays.items()}
        return Why(
            array,
            low // target.dtype.itemsize,
            target.label(low, high - low),
            trail.value,
            trail.item,
            trail.place,
            step,
            tuple((names[number], at) for number, at in sorted(trail.inputs)),
            tuple(trail.notes),
            self.arrays,
            self.ndrange.language,
        )

    @_in_its_words
    def at(self, item: Id, step: int = 0, *, line: int | None = None) -> Self:
        """Sets `start` to a step of a work-item, or to its first on a line."""
        steps, who = self.steps(item), self._debuggee.item(*self._place(item))
        if line is not None:
            found = next((each for each in steps if each.line == line), None)
            if found is None:
                lines = ", ".join(map(str, sorted({each.line for each in steps}))) or "none"
                raise ArgumentError(
                    f"Work-item {format_id(who)} has no step on line {line!r}. It has on {lines}."
                )
            step = found.number
        self.start, self.asked = Position(who, self._position(item, step) if steps else 0), None
        return self

    def at_finding(self, finding: Finding) -> Self:
        """Sets `start` to the work-item and step of something that `check` found."""
        if finding.kind == "unwritten" and finding.variable in self.arrays:
            return self.at_element(finding.variable, finding.index or 0)
        item = finding.work_items[0] if finding.work_items else self.start.item
        self._open_at(item, finding.places[0] if finding.places else None, finding)
        return self

    def at_element(self, array: str, index: Id) -> Self:
        """Sets `start` to the last write of an element, and `asked` to the answer of `why`."""
        why = self.why(array, index)
        if why.item is not None:
            self.start = Position(why.item, why.step or 0)
        self.asked = why
        return self

    def __repr__(self) -> str:
        return self._summary().text

    def _repr_html_(self) -> str:
        return self._summary().html

    def _summary(self) -> Markup:
        asked = self.asked.sentences if self.asked else []
        return text.summary(
            self.kernel, self.ndrange, self.source, self.start, self.steps(), [*asked, *self.notes]
        )

    def _open_at(self, item: Id, place: Place | None, finding: Finding | None = None) -> None:
        """At the step on a line that shows the most, or else at the last."""
        steps = self.steps(item)
        there = [s for s in steps if place and s.place[:2] == place[:2]]
        element = finding and (finding.variable, finding.index)

        def weight(step: Step) -> tuple[bool, bool, bool]:
            accesses = (*step.reads, *step.writes)
            return (
                any(not each.inside for each in accesses) or bool(step.notes and not step.skipped),
                any((each.array, each.index) == element for each in accesses),
                step.kind == "stop",
            )

        faults = [s for s in steps if any(not each.inside for each in (*s.reads, *s.writes))]
        best = max(there or faults[:1] or steps[-1:], key=weight, default=None)
        self.start = Position(self._debuggee.item(*self._place(item)), best.number if best else 0)
        self.asked = None

    def _place(self, item: Id | None) -> tuple[int, int]:
        return place_of(self.start.item if item is None else item, self.ndrange)

    def _position(self, item: Id, step: int) -> int:
        count, step = len(self.steps(item)), _whole("step", step)
        if not -count <= step < count:
            raise ArgumentError(f"There is no step {step}: that work-item has {count:,}.")
        return step % count

    def _replay(self, item: Id | None) -> tuple[Steps, list[int], list[int]]:
        """Its steps, with their ordinals and their points."""
        group, local = self._place(item)

        def made() -> tuple[Steps, list[int], list[int]]:
            recording = self._recorder.holding(group)
            page = recording.pages[recording.number(group, local)] if recording else None
            if recording is None or recording.keep or page is None or page["needed"] > MAX_STEPPED:
                recording = self._recorder.record(np.array([group]), only=local, most=MAX_STEPPED)
            replay = StepReplay(self._debuggee, recording, recording.number(group, local))
            return Steps(replay.steps), replay.ordinals, replay.points

        return _kept(self._replays, (group, local), made)

    def _argument(self, name: str) -> KernelArray:
        given = {each.name: each for each in self._debuggee.arrays.values() if each.argument}
        if not isinstance(name, str):
            raise ArgumentError(
                "why takes the name of one of the kernel's parameters, not an array.",
                f"Write it as text: {', '.join(map(repr, given))}.",
            )
        if name not in given:
            is_local = name in self.arrays and self.arrays[name].space == "local"
            guess = "" if is_local else nearest(name, given)
            raise ArgumentError(
                f"{self.kernel} has no global array {name}.{guess} "
                f"It has {', '.join(given) or 'none'}.",
                "Local memory is shown by barriers()." if is_local else "",
            )
        if given[name].number - FIRST_IMAGE in self._debuggee.plan.unseen_images:
            raise ArgumentError(
                f"The writes to {name} are not recorded, since a helper is given several images to "
                "write, or a pixel is not of four floats or integers.",
                "Call write_imagef, write_imagei or write_imageui in the kernel itself.",
            )
        return given[name]


def _whole(what: str, number: Any) -> int:
    try:
        return operator.index(number)
    except TypeError:
        raise ArgumentError(f"{what} is a whole number, not {number!r}.") from None


def _kept(cache: dict[Hashable, T], key: Hashable, make: Callable[[], T]) -> T:
    cache[key] = cache.pop(key) if key in cache else make()
    if len(cache) > _KEPT_ANSWERS:
        del cache[next(iter(cache))]
    return cache[key]
