"""A sweep as an executor's process sees it. These functions are what gets submitted."""

import math
import socket
import threading
import time
from dataclasses import dataclass
from typing import Literal

from cllab.engine.devices.device import Device
from cllab.engine.devices.selection import activate, active, devices
from cllab.model.estimate import Standing
from cllab.model.outcome import Outcome
from cllab.runtime.forks import at_fork
from cllab.tools.tune.evaluator import Evaluator, Fall
from cllab.tools.tune.problem import DeviceModel, Plan, Problem

_IDLE_SECONDS = 10  # a process is not always told that its sweep has ended

Refusal = Literal["send the problem", "another device"]
Answer = Outcome | list[Standing] | Fall


@dataclass(frozen=True)
class Initiator:
    """Where the sweep was started, and the device that is active there."""

    host: str
    model: DeviceModel | None


@dataclass(frozen=True)
class Task:
    """Screens one plan, compares two, or races several. `bar` is the model's best time so far."""

    model: DeviceModel
    plans: tuple[Plan, ...]
    kind: Literal["screen", "screen again", "compare", "race"] = "screen"
    bar: float = math.inf
    seconds: float = math.inf  # that a race may take


class _EvaluatorPool:
    """The evaluators of one sweep in this process, which are kept from one task to the next."""

    def __init__(self, sweep: str, device: Device, problem: Problem) -> None:
        self._sweep = sweep
        self._device = device
        self._problem = problem
        self._best = math.inf
        self._idle: list[Evaluator] = []
        self._working: set[Evaluator] = set()
        self._farewell: threading.Timer | None = None
        self._dismissed = False

    def take(self) -> Evaluator:
        """Call it with `_guard` held."""
        if self._farewell:
            self._farewell.cancel()
        evaluator = self._idle.pop() if self._idle else Evaluator(self._device, self._problem)
        self._working.add(evaluator)
        return evaluator

    def work(self, evaluator: Evaluator, task: Task) -> Answer:
        try:
            if task.kind == "race":
                return evaluator.final(task.plans, task.seconds)
            if task.kind == "compare":
                return evaluator.compare(*task.plans)
            if task.kind == "screen again":  # the best time here was that of a wrong kernel
                return evaluator.screen(task.plans[0], lambda: task.bar)
            outcome = evaluator.screen(task.plans[0], lambda: min(task.bar, self._best))
            if outcome.seconds:
                self._best = min(self._best, outcome.seconds.median)
            return outcome
        finally:
            self._put_back(evaluator)

    def dismiss(self) -> None:
        """Call it with `_guard` held."""
        self._dismissed = True
        if self._farewell:
            self._farewell.cancel()
        for evaluator in self._working:
            evaluator.stop()
        while self._idle:
            self._idle.pop().close()

    def _put_back(self, evaluator: Evaluator) -> None:
        with _guard:
            self._working.remove(evaluator)
            self._idle.append(evaluator)
            if self._dismissed:
                self.dismiss()
            elif not self._working:
                self._farewell = threading.Timer(_IDLE_SECONDS, self._leave_if_idle)
                self._farewell.daemon = True
                self._farewell.start()

    def _leave_if_idle(self) -> None:
        with _guard:
            if not self._working:
                dismiss(self._sweep)


_pools: dict[str, _EvaluatorPool] = {}
_guard = threading.RLock()


def identify(initiator: Initiator) -> DeviceModel:
    return DeviceModel.of(_device(initiator).info)


def perform(
    sweep: str, initiator: Initiator, task: Task, problem: Problem | None, pause: float
) -> Answer | Refusal:
    """The problem holds the arrays, so it travels only to a process that asks for it."""
    device = _device(initiator)
    if DeviceModel.of(device.info) != task.model:
        time.sleep(pause)  # or this process would be the first to be offered the task again
        return "another device"
    with _guard:
        if sweep not in _pools:
            if problem is None:
                return "send the problem"
            _pools[sweep] = _EvaluatorPool(sweep, device, problem)
        pool = _pools[sweep]
        evaluator = pool.take()
    return pool.work(evaluator, task)


def dismiss(sweep: str) -> None:
    with _guard:
        if pool := _pools.pop(sweep, None):
            pool.dismiss()


def _device(initiator: Initiator) -> Device:
    """This process's own choice; else, on the sweep's machine, the same device; else the best."""
    if active.device:
        return active.device
    nearby = devices() if initiator.model and initiator.host == socket.gethostname() else []
    return activate(next((d for d in nearby if DeviceModel.of(d.info) == initiator.model), None))


def _forget_parents_pools() -> None:
    global _guard
    _guard = threading.RLock()
    _pools.clear()


at_fork(after_in_child=_forget_parents_pools)
