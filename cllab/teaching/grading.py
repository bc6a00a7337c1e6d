"""`cllab.grade`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cllab.api.kernel import Kernel
from cllab.api.program import Program
from cllab.engine.devices.printing import held_printing
from cllab.engine.devices.room import holding
from cllab.engine.devices.selection import active_backend
from cllab.model.advice import called_from
from cllab.model.attempt import Attempt, Mismatch
from cllab.model.dialect import worded
from cllab.model.errors import ArgumentError, BuildError, KernelFault, KernelTimeout, LaunchError
from cllab.render.view import Picture
from cllab.teaching.answers import first_mismatch, fresh_values, made_from_unset
from cllab.teaching.budget import has_budget, overspending
from cllab.teaching.cases import Case, Stage
from cllab.teaching.definition import Exercise, find
from cllab.teaching.grades import Grade
from cllab.teaching.launches import StageLaunch
from cllab.teaching.patterns import pattern
from cllab.tools.apart import backend_apart
from cllab.tools.check import check

if TYPE_CHECKING:
    from cllab.tools.debug import Debug

_REFUSALS = (ArgumentError, BuildError, LaunchError)
_ARRAY = ("pointer", "global")
# What these do differs between devices, and can corrupt the worker. So such a kernel is not run.
_UNSAFE = ("out-of-bounds", "divergence")
_EARLIER_STAGE = "The mistake may also lie in an earlier launch, whose results this one takes."
_READ_FIRST = (
    "The kernel uses what {0} held before it ran, as += does, but {0} does not start as zeros. "
    "Work out the result in a variable, and store it with =."
)
# Of the timeout, for a launch whose check used it all. That case cannot pass, and the launch only
# tells an endless loop from a slow check.
_LAST_CHANCE = 0.1


def grade(name: str, kernel: Kernel | Program) -> Grade:
    """Grades a kernel as an exercise, and returns the `Grade`.

        cllab.grade("saxpy", saxpy).require()

    name: one of the course's exercises, or of your own from `@cllab.exercise`.
    kernel: a kernel or a program. Of a program, it takes the only kernel, or the one with the
        exercise's name. For an exercise with stages, any kernel of the program will do.

    It runs each case in turn, and stops at the first that fails.
    """
    exercise = find(name)
    if not isinstance(kernel, Kernel | Program):
        raise ArgumentError(
            "cllab.grade takes an exercise's name and a kernel, not "
            f'{type(kernel).__name__}, as in cllab.grade("{name}", {name}).'
        )
    attempts, runs = [], []
    for case in exercise.cases():
        runs.append(run := _CaseRun(exercise, kernel, case))
        attempts.append(run.attempt())
        if attempts[-1].failed:
            return Grade(exercise, attempts, run.access_map, run.debug)
    return Grade(exercise, attempts, lambda: None, runs[0].debug)


def _kernel(name: str, given: Kernel | Program, *, is_only: bool) -> Kernel:
    """Where an exercise needs only one kernel, that may have any name."""
    if isinstance(given, Kernel):
        if is_only:
            return given
        kernels = {each: Kernel(given.program, each) for each in given.program.signatures}
        kernels[given.name] = given
    else:
        kernels = given.kernels
    if name in kernels:
        return kernels[name]
    if is_only and len(kernels) == 1:
        return next(iter(kernels.values()))
    raise ArgumentError(
        f'There is no kernel {name} to grade. Begin it "kernel void {name}(", or in CUDA C, '
        f'"__global__ void {name}(".'
    )


def _copied(values: Mapping[str, Any]) -> dict[str, Any]:
    return {n: v.copy() if isinstance(v, np.ndarray) else v for n, v in values.items()}


class _CaseRun:
    """One case, always run in a worker: only there can an endless loop be ended."""

    def __init__(self, exercise: Exercise, given: Kernel | Program, case: Case) -> None:
        self._backend = backend_apart(active_backend())
        self._exercise, self._case = exercise, case
        stages = case.stages or [Stage(exercise.name, over=case.over or 0, local=case.local)]
        names = dict.fromkeys(stage.kernel for stage in stages)
        kernels = {name: _kernel(name, given, is_only=len(names) == 1) for name in names}
        self._stages = [
            StageLaunch(exercise, case, stage, kernels[stage.kernel], self._backend)
            for stage in stages
        ]
        self._before: list[dict[str, Any]] = []  # the case's values, as each stage found them
        self._at = 0  # the stage that the report is about
        self._has_run = self._can_map = False

    def attempt(self) -> Attempt:
        attempt = Attempt(f"{self._stages[0].asked}")
        with self._limited():
            try:
                values = self._fresh_values()
            except BuildError as error:
                attempt.error, attempt.refused = str(error), True
                return attempt
            for at, stage in enumerate(self._stages):
                self._at = at
                self._before.append(_copied(values))
                self._run(stage, values, attempt)
                if attempt.failed:
                    break
            if self._at == len(self._stages) - 1 and self._has_run:
                self._compare(values, attempt)
            if has_budget(self._case) and not attempt.failed:
                self._weigh(attempt)
            attempt.case = self._description()
            if attempt.failed and not attempt.refused:
                attempt.advice += filter(None, [self._stages[self._at].group_note()])
        language = self._stages[0].kernel.signature.language
        attempt.case = worded(attempt.case, language)
        if not attempt.refused:  # a refusal quotes the kernel's parameters
            attempt.error = worded(attempt.error, language)
        attempt.advice = [worded(each, language) for each in attempt.advice]
        return attempt

    def access_map(self) -> Picture | None:
        """Made only when a grade is shown, since it takes another build."""
        stage, case = self._stages[self._at], self._case
        if not self._can_map:
            return None
        if not any(p.written and (p.kind, p.space) == _ARRAY for p in stage.params.values()):
            return None
        with self._limited():
            try:
                trace = stage.launch.trace(**self._arguments(self._at))
            except (*_REFUSALS, KernelFault, KernelTimeout):
                return None
        return trace.show(costs=case.coalesced or case.conflict_free)

    def debug(self) -> "Debug":
        stage = self._stages[self._at]
        with self._limited():
            if not self._before or stage.refusal(self._before[self._at]):
                raise ArgumentError("The kernel could not run. Mend what the report says first.")
            return stage.launch.debug(**self._arguments(self._at))

    def _fresh_values(self) -> dict[str, Any]:
        declared = {
            source: param
            for stage in reversed(self._stages)
            for name, param in stage.params.items()
            if (source := stage.source_of(name))
        }
        return fresh_values(self._case, declared)

    def _run(self, stage: StageLaunch, values: dict[str, Any], attempt: Attempt) -> None:
        self._has_run = self._can_map = False
        if refusal := stage.refusal(values):
            attempt.error, attempt.refused = refusal, True
            return
        try:
            if self._exercise.check:
                self._check(stage, attempt)
            kinds = {finding.kind for finding in attempt.findings}
            if kinds.isdisjoint(_UNSAFE):
                self._launch(stage, values, attempt)
            self._can_map = "divergence" not in kinds and not attempt.error
        except _REFUSALS as error:
            attempt.unchecked.clear()  # it would only repeat the error
            attempt.error, attempt.refused = str(error), True
        except KernelTimeout:
            attempt.unchecked.clear()
            attempt.error = (
                f"It ran for over {self._exercise.timeout:g} s and was ended. Look for a loop that "
                "never ends, or a barrier that only some work-items reach."
            )

    def _launch(self, stage: StageLaunch, values: dict[str, Any], attempt: Attempt) -> None:
        """A fault has to come twice, since an earlier kernel may have harmed the worker."""
        for _ in range(2):
            with held_printing() as printed:
                try:
                    stage.launch(**stage.arguments(values))
                    self._has_run = True
                    break
                except KernelFault as fault:
                    error = str(fault) if fault.killed else fault.cause
        attempt.printed += printed.getvalue()
        if not (self._has_run or attempt.findings):
            attempt.error = error

    def _check(self, stage: StageLaunch, attempt: Attempt) -> None:
        try:
            # Strictly, or a kernel in which every work-item does the whole job would pass.
            report = check(stage.launch.prepare((), self._arguments(self._at)), strict=True)
        except (LaunchError, KernelFault, KernelTimeout) as error:
            attempt.unchecked.append(f"races, bounds, unset values and barriers. {error}")
            return
        attempt.findings, attempt.remarks = report.findings, report.remarks
        attempt.unchecked += report.unchecked
        if report.timed_out:
            self._backend.set_timeout(self._exercise.timeout * _LAST_CHANCE)

    def _compare(self, values: dict[str, Any], attempt: Attempt) -> None:
        attempt.mismatch = first_mismatch(self._case, values)
        attempt.right = not attempt.mismatch
        if attempt.mismatch and not attempt.findings:  # else the values may differ between devices
            wrong = attempt.mismatch
            if (tainted := self._tainted(wrong)).any():
                attempt.mismatch = replace(wrong, unset=wrong.unset & ~tainted)
                attempt.advice.append(_READ_FIRST.format(wrong.name))
            else:
                attempt.advice += filter(None, [pattern(wrong)])
            if len(self._stages) > 1:
                attempt.mismatch = self._in_its_stage(attempt.mismatch)
                attempt.advice += [_EARLIER_STAGE] * (self._at > 0)

    def _tainted(self, mismatch: Mismatch) -> NDArray[np.bool_]:
        """The wrong elements that depend on how an output starts, by a second run from zeros."""
        name, nowhere = mismatch.name, np.zeros_like(mismatch.wrong)
        is_read = any(
            param.read and stage.source_of(parameter) == name
            for stage in self._stages
            for parameter, param in stage.params.items()
        )
        if name in self._case.args or not is_read:
            return nowhere
        values = _copied(self._before[0])
        values[name][...] = 0
        try:
            for stage in self._stages:
                stage.launch(**stage.arguments(values))
        except (*_REFUSALS, KernelFault, KernelTimeout):
            return nowhere
        return made_from_unset(mismatch, values[name])

    def _in_its_stage(self, mismatch: Mismatch) -> Mismatch:
        """Turns to the last stage that may write the array, and calls it as that kernel does."""
        writers = [
            (at, name)
            for at, stage in enumerate(self._stages)
            for name, param in stage.params.items()
            if stage.source_of(name) == mismatch.name and not param.const
        ]
        if not writers:
            return mismatch
        self._at, name = writers[-1]
        given = self._stages[self._at].arguments(self._before[writers[0][0]])
        if mismatch.name not in self._case.args:
            del given[name]
        return replace(mismatch, name=name, inputs=given)

    def _weigh(self, attempt: Attempt) -> None:
        try:
            traces = [s.launch.trace(**self._arguments(at)) for at, s in enumerate(self._stages)]
        except (*_REFUSALS, KernelFault, KernelTimeout) as error:
            attempt.unchecked.append(f"the budget. {error}")
            return
        overspent = dict(overspending(self._case, traces))
        attempt.overspent, attempt.budgeted = list(overspent), True
        attempt.advice += dict.fromkeys(overspent.values())
        self._at = int(np.argmax([trace.global_bytes for trace in traces]))
        for trace in (each for each in traces if not each.complete):
            attempt.unchecked.append(f"part of the budget. {' '.join(trace.notes)}")

    def _arguments(self, at: int) -> dict[str, Any]:
        return self._stages[at].arguments(_copied(self._before[at]))

    def _description(self) -> str:
        stage, count = self._stages[self._at], len(self._stages)
        which = f"launch {self._at + 1} of {count}, {stage.kernel.name} over " * (count > 1)
        return which + stage.description(self._before[self._at])

    @contextmanager
    def _limited(self) -> Iterator[None]:
        """Under the exercise's timeout, and with what the kernel prints held back."""
        usual = self._backend.timeout
        self._backend.set_timeout(self._exercise.timeout)
        try:
            with holding(self._backend), called_from("exercise"), held_printing():
                yield
        finally:
            self._backend.set_timeout(usual)
