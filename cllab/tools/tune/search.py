"""The course of a sweep: screen each configuration, check that they agree, and race the best."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Literal

from cllab.engine.binding.markers import bare
from cllab.engine.binding.ranges import RangeRequest
from cllab.engine.devices.selection import active
from cllab.model.estimate import Estimate, Standing, Verdict
from cllab.model.outcome import Config, Outcome, Rank, Result, format_config
from cllab.model.units import format_seconds
from cllab.tools.bench.lock import DeviceLock
from cllab.tools.bench.sampling import CLEAR_LOSS
from cllab.tools.tune.budget import Budget
from cllab.tools.tune.guide import Guide
from cllab.tools.tune.keys import digest
from cllab.tools.tune.problem import DeviceModel, Plan, Problem
from cllab.tools.tune.progress import Progress
from cllab.tools.tune.scheduler import Scheduler
from cllab.tools.tune.space import Point, Space
from cllab.tools.tune.store import Store
from cllab.tools.tune.tasks import Answer, Task
from cllab.tools.tune.vote import vote

MAX_FINALISTS = 64
MAX_SEARCH_FINALISTS = 8  # a search's time is better spent on more configurations
_HOPELESS_MISFITS = 32  # if the arguments fit none of so many, they are what is wrong

_RANKS: dict[Verdict, Rank] = {"fastest": "best", "no difference": "tie", "slower": "slower"}
_LOST = Outcome("lost", "No worker with this device finished it.")
_NO_MAJORITY = "No output has a majority, so say what is right with expect=. In one of them,"

_UNWRITTEN = "Some leave elements unwritten, so say what is right with expect=. In another,"
_Slot = tuple[DeviceModel, int]  # a configuration, by its index, on a device


class _Withdrawal(Exception):
    """A configuration failed while outputs were being compared."""


class Search:
    """`problem_key` stands for all that the configurations share."""

    def __init__(
        self, problem: Problem, problem_key: str, store: Store, scheduler: Scheduler
    ) -> None:
        self._problem = problem
        self._problem_key = problem_key
        self._store = store
        self._scheduler = scheduler
        self.labels = _labels(scheduler.models())
        self._configs: list[Config] = []
        self._plans: list[Plan] = []
        self._keys: dict[_Slot, str] = {}
        self._outcomes: dict[_Slot, Outcome] = {}
        self._bars = dict.fromkeys(self.labels, math.inf)
        self._budget: Budget | None = None

    def measure_all(
        self, planned: Sequence[tuple[Config, Plan]], shown: bool
    ) -> list[tuple[Result, Plan]]:
        slots = [self._add(model, *each) for model in self.labels for each in planned]
        progress = Progress(len(slots), shown)
        return self._run(lambda: self._screen(slots, "screen", progress), progress)

    def measure_some(
        self, space: Space, plan_of: Callable[[Config], Plan], budget: Budget, shown: bool
    ) -> list[tuple[Result, Plan]]:
        """Each model of device has a search of its own."""
        self._budget = budget
        total = budget.count and min(budget.count, space.size) * len(self.labels)
        progress = Progress(total, shown, budget.seconds)
        return self._run(lambda: self._explore(space, plan_of, budget, progress), progress)

    def _run(self, screen: Callable[[], None], progress: Progress) -> list[tuple[Result, Plan]]:
        """The results are in the order in which the configurations were given or chosen."""
        ending = "stopped"
        try:
            screen()
            if not self._problem.reference.expected:
                progress.update(len(self._outcomes), "comparing outputs", urgent=True)
                for model in self.labels:
                    self._reject_dissenters(model, progress)
            progress.update(len(self._outcomes), "racing the best", urgent=True)
            finals = {slot: s for model in self.labels for slot, s in self._final(model).items()}
            ending = "done"
        finally:
            progress.finish(len(self._outcomes), ending)
        slots = (slot for slot in self._keys if slot in self._outcomes)
        return [(self._result(slot, finals.get(slot)), self._plans[slot[1]]) for slot in slots]

    def _add(self, model: DeviceModel, config: Config, plan: Plan) -> _Slot:
        slot = model, len(self._plans)
        self._configs.append(config)
        self._plans.append(plan)
        code, request = plan.front_end.fingerprint(), _as_stored(plan.request, self._problem)
        self._keys[slot] = digest(self._problem_key, model, code, request, plan.values)
        return slot

    def _screen(
        self, slots: list[_Slot], kind: Literal["screen", "screen again"], progress: Progress
    ) -> None:
        # In the order given, times often fall steadily, and no loser could be dropped early.
        slots = random.Random(0).sample(slots, len(slots))
        for slot in slots:
            if stored := self._stored(slot):
                self._note(slot, stored)
        slots = [slot for slot in slots if slot not in self._outcomes]
        progress.update(len(self._outcomes), "starting")
        for slot, answer in self._scheduler.run(slots, lambda slot: self._task(slot, kind)):
            self._take(slot, answer, progress)

    def _explore(
        self, space: Space, plan_of: Callable[[Config], Plan], budget: Budget, progress: Progress
    ) -> None:
        # Against the clock, no worker waits for a slow one just to make the search repeatable.
        lag = None if budget.seconds else 3 * (self._scheduler.width - 1) // 2
        guides = {model: Guide(space, budget.seed, lag) for model in self.labels}
        points: dict[_Slot, Point] = {}

        def add(model: DeviceModel, point: Point) -> _Slot | None:
            if (config := space.config(point)) is None:
                return None
            points[slot := self._add(model, config, plan_of(config))] = point
            return slot

        def recall(slot: _Slot | None) -> bool:
            if slot and (stored := self._stored(slot)):
                self._note(slot, stored)
                guides[slot[0]].tell(points[slot], _seconds(stored))
            return slot in self._outcomes

        def next_slot() -> _Slot | None:
            for model, guide in sorted(guides.items(), key=lambda item: len(item[1])):
                while budget.allows_more(len(guide)) and not self._fits_nothing():
                    with _apart_from_timings():
                        point = guide.propose()
                    if point is None:
                        break
                    if not recall(slot := add(model, point)):
                        return slot
            return None

        def is_overdue() -> bool:
            return budget.is_overdue() and {slot[0] for slot in self._outcomes} == set(guides)

        stored = dict.fromkeys(map(space.point_of, self._store.configs))
        for point, model in itertools.product(stored, guides):
            if point is not None:
                recall(add(model, point))
        progress.update(len(self._outcomes), "starting")
        for slot, answer in self._scheduler.feed(next_slot, self._task, is_overdue):
            self._take(slot, answer, progress)
            guides[slot[0]].tell(points[slot], _seconds(self._outcomes[slot]))

    def _fits_nothing(self) -> bool:
        return len(self._outcomes) >= _HOPELESS_MISFITS and all(
            outcome.status == "bad arguments" for outcome in self._outcomes.values()
        )

    def _task(self, slot: _Slot, kind: Literal["screen", "screen again"] = "screen") -> Task:
        return Task(slot[0], (self._plans[slot[1]],), kind, self._bars[slot[0]])

    def _take(self, slot: _Slot, answer: Answer | None, progress: Progress) -> None:
        self._record(slot, answer if isinstance(answer, Outcome) else _LOST)
        best = min(self._bars.values())
        note = f"best {format_seconds(best)}" if best < math.inf else "none works yet"
        progress.update(len(self._outcomes), note)

    def _reject_dissenters(self, model: DeviceModel, progress: Progress) -> None:
        """With nothing to expect, the right output is the one that most configurations give."""
        for slot, why in self._dissenters(model).items():
            self._outcomes[slot] = replace(self._outcomes[slot], status="disagrees", message=why)
        timed, false_bar = self._timed(model), self._bars[model]
        self._bars[model] = min((seconds.median for seconds in timed.values()), default=math.inf)
        if self._bars[model] > false_bar:
            # Those that fell behind a wrong kernel got too brief a look to be ranked.
            dropped = [slot for slot in timed if timed[slot].low > CLEAR_LOSS * false_bar]
            for slot in dropped:
                self._keys[slot] = digest(self._keys[slot], "again")
                del self._outcomes[slot]
            self._screen(dropped, "screen again", progress)

    def _dissenters(self, model: DeviceModel) -> dict[_Slot, str]:
        while slots := sorted(self._timed(model)):
            alike: dict[object, list[_Slot]] = {}  # one of each needs comparing
            for slot in slots:
                alike.setdefault(self._outcomes[slot].fingerprint or slot, []).append(slot)
            groups = {group[0]: group for group in alike.values()}
            try:
                differences, decided = vote({s: len(g) for s, g in groups.items()}, self._compare)
            except _Withdrawal:
                continue
            leader = next(iter(differences))
            for slot, why in differences.items():
                if self._comparison_key(leader, slot) in self._store.doing_more:
                    return dict.fromkeys(slots, f"{_UNWRITTEN} {why}")
            if not decided:
                example = next(filter(None, differences.values()))
                return dict.fromkeys(slots, f"{_NO_MAJORITY} {example}")
            return {slot: why for s, why in differences.items() if why for slot in groups[s]}
        return {}

    def _comparison_key(self, standard: _Slot, other: _Slot) -> str:
        return digest(self._keys[standard], self._keys[other], "outputs")

    def _compare(self, standard: _Slot, others: Sequence[_Slot]) -> dict[_Slot, str]:
        keys = {slot: self._comparison_key(standard, slot) for slot in others}
        known = self._store.differences

        def task_for(slot: _Slot) -> Task:
            return Task(slot[0], (self._plans[standard[1]], self._plans[slot[1]]), "compare")

        withdrawn = False
        for slot, answer in self._scheduler.run(
            [s for s in others if keys[s] not in known], task_for
        ):
            if isinstance(answer, Outcome):
                self._store.add_difference(keys[slot], answer)
            else:
                which, outcome = answer if isinstance(answer, tuple) else (1, _LOST)
                self._record((standard, slot)[which], outcome)
                withdrawn = True
        if withdrawn:
            raise _Withdrawal
        whose = format_config(self._configs[standard[1]])
        return {
            slot: known[key] and f"{known[key].removesuffix('.')} as with {whose}."
            for slot, key in keys.items()
        }

    def _final(self, model: DeviceModel) -> dict[_Slot, Standing]:
        while slots := self._finalists(model):
            key = digest([self._keys[slot] for slot in slots])
            if len(self._store.finals.get(key, ())) == len(slots):
                return dict(zip(slots, self._store.finals[key], strict=True))
            left = self._budget.seconds_left() if self._budget else math.inf
            task = Task(model, tuple(self._plans[at] for _, at in slots), "race", seconds=left)
            [(_, answer)] = self._scheduler.run([task], lambda task: task)
            if isinstance(answer, list):
                self._store.add_final(key, answer)
                return dict(zip(slots, answer, strict=False))  # time may have left some out
            if isinstance(answer, tuple):
                self._record(slots[answer[0]], answer[1])
            else:
                self._outcomes.update(dict.fromkeys(slots, _LOST))
                break
        return {}

    def _timed(self, model: DeviceModel) -> dict[_Slot, Estimate]:
        return {
            slot: outcome.seconds
            for slot, outcome in self._outcomes.items()
            if slot[0] == model and outcome.status == "ok" and outcome.seconds
        }

    def _finalists(self, model: DeviceModel) -> list[_Slot]:
        timed = self._timed(model)
        ranked = sorted(timed, key=lambda slot: (timed[slot].median, slot))
        close = [s for s in ranked if timed[s].low <= CLEAR_LOSS * timed[ranked[0]].median]
        return close[: MAX_SEARCH_FINALISTS if self._budget else MAX_FINALISTS]

    def _stored(self, slot: _Slot) -> Outcome | None:
        keys = (self._timeout_key(slot), self._keys[slot])
        stored = next(filter(None, map(self._store.outcomes.get, keys)), None)
        # Whether arguments fit is for this cllab to say, and asking measures nothing.
        return None if stored and stored.status == "bad arguments" else stored

    def _timeout_key(self, slot: _Slot) -> str:
        """What timed out is tried again under another limit."""
        return digest(self._keys[slot], self._problem.timeout)

    def _note(self, slot: _Slot, outcome: Outcome) -> None:
        self._outcomes[slot] = outcome
        if outcome.seconds:
            self._bars[slot[0]] = min(self._bars[slot[0]], outcome.seconds.median)

    def _record(self, slot: _Slot, outcome: Outcome) -> None:
        self._note(slot, outcome)
        if outcome.status != "lost":
            key = self._timeout_key(slot) if outcome.status == "timed out" else self._keys[slot]
            about = {"device": self.labels[slot[0]], "config": self._configs[slot[1]]}
            self._store.add_outcome(key, outcome, about)

    def _result(self, slot: _Slot, standing: Standing | None) -> Result:
        outcome = self._outcomes[slot]
        rank: Rank = "dropped" if outcome.status == "ok" else ""
        if standing:
            outcome = replace(outcome, seconds=standing.seconds, runs=standing.runs)
            rank = _RANKS[standing.verdict]
        return Result(self._configs[slot[1]], self.labels[slot[0]], outcome, rank)


def _seconds(outcome: Outcome) -> float:
    return outcome.seconds.median if outcome.seconds else math.inf


def _apart_from_timings() -> AbstractContextManager[None]:
    """Choosing a configuration would disturb a timing on this machine's processor."""
    return DeviceLock(active.device.info).host_work() if active.device else nullcontext()


def _labels(models: Sequence[DeviceModel]) -> dict[DeviceModel, str]:
    uses = Counter(model.name for model in models)
    return {
        model: model.name
        if uses[model.name] == 1
        else f"{model.name} ({model.platform} {model.driver_version}, {model.compute_units} units)"
        for model in models
    }


def _as_stored(request: RangeRequest, problem: Problem) -> RangeRequest:
    """A file's keys say which argument gave the range only if it is not the first of its shape."""
    if not (like := request.like):
        return request
    alike = (k for k, v in problem.values.items() if getattr(bare(v), "shape", None) == like[0])
    return request._replace(like=like[:2]) if next(alike, None) in like[2:] else request
