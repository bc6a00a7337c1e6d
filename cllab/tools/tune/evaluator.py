"""One worker of a sweep: it builds, verifies and times one configuration after another."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from cllab.engine.build.builds import KernelBuilds, ProgramBuilds
from cllab.engine.devices.device import Device
from cllab.model import errors
from cllab.model.estimate import Standing
from cllab.model.outcome import Outcome, Status
from cllab.runtime.protocol import KILLED
from cllab.runtime.quirks import quirks_of
from cllab.tools.bench.lock import DeviceLock
from cllab.tools.bench.rehearsal import Benchmark
from cllab.tools.bench.repeating import BenchBuffers, Trial
from cllab.tools.bench.sampling import ENOUGH_ROUNDS, race, screen
from cllab.tools.tune.keys import digest
from cllab.tools.tune.outputs import Outputs, skips_work
from cllab.tools.tune.problem import Plan, Problem, chosen_kernel, split_keys
from cllab.tools.tune.vectors import VectorLauncher

# How long a kernel has to stay slow to be dropped. A processor is shared with everything else.
_PATIENCE_SECONDS = {"cpu": 0.03, "gpu": 0.005}
_FINAL_SECONDS = 0.5
_BUILD_SECONDS = 120

_STATUSES: dict[type[errors.Error], Status] = {
    errors.BuildError: "build failed",
    errors.SpirvError: "build failed",
    errors.KernelFault: "crashed",
    errors.DataLost: "crashed",
}

Arrays = dict[str, NDArray[Any]]
Fall = tuple[int, Outcome]  # which of a task's plans failed after all, and how


class _Failure(Exception):
    """Of one configuration. Any other error is the whole sweep's."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.finalist = 0


class Evaluator:
    def __init__(self, device: Device, problem: Problem) -> None:
        self._problem = problem
        self._backend = device.new_backend()
        self._backend.set_timeout(problem.timeout)
        self._lock = DeviceLock(device.info)
        self._patience = _PATIENCE_SECONDS.get(device.kind, 0.0)
        self._compiles_at_launch = quirks_of(device.info).compiles_at_first_launch
        self._buffers: BenchBuffers | None = None
        self._standard: tuple[str, Arrays] = ("", {})  # what others were last compared with
        self._has_state = False  # a launch may have changed a program-scope variable
        self._stopped = False

    def screen(self, plan: Plan, bar: Callable[[], float]) -> Outcome:
        """Verifies, and times briefly. `bar` gives the best time so far."""
        try:
            self._start()
            with self._lock.host_work():
                benchmark = self._build_afresh(plan)
                outputs = Outputs(benchmark.call, self._problem.reference)
                copies = outputs.copies
                if self._compiles_at_launch:
                    with self._attempt():
                        benchmark.rehearse(copies)
            with self._lock.timing(), self._attempt():
                earlier = [] if self._compiles_at_launch else [benchmark.rehearse(copies)]
                trial = benchmark.mount(self._current_buffers())
                seconds = screen(trial, earlier, bar, self._patience)
            with self._lock.host_work():
                fingerprint = self._judge(outputs)
        except _Failure as failure:
            return failure.outcome
        return Outcome("ok", "", seconds, len(earlier) + trial.runs, fingerprint)

    def compare(self, standard: Plan, other: Plan) -> Outcome | Fall:
        """Whether two configurations give the same outputs, within the sweep's tolerances."""
        self._start()
        key = digest(standard.front_end.fingerprint(), standard.request, standard.values)
        try:
            if self._standard[0] != key:
                with _blaming(0):
                    self._standard = key, self._outputs(standard)
            with _blaming(1):
                outputs = self._outputs(other)
        except _Failure as failure:
            return failure.finalist, failure.outcome
        reference = replace(self._problem.reference, expected=self._standard[1]).of_outputs(outputs)
        with self._lock.host_work():
            for name in reference.expected:
                if name in outputs and (mismatch := reference.mismatch(name, outputs[name])):
                    skips = skips_work(reference.expected[name], outputs[name])
                    return Outcome("disagrees", mismatch, does_more=skips)
        return Outcome("ok")

    def final(self, plans: Sequence[Plan], seconds: float) -> list[Standing] | Fall:
        """A race in one worker and on the same buffers, so that only the code differs.

        The first two plans enter it, and as many of the next as `seconds` leaves room for.
        """
        start = time.monotonic()
        self._start()
        finalists: list[_Finalist] = []
        racing = 0.0  # the least that the race itself will take
        try:
            for index, plan in enumerate(plans):
                if index >= 2 and (time.monotonic() - start + racing) * (1 + 1 / index) > seconds:
                    break
                with self._lock.host_work(), _blaming(index):
                    benchmark = self._build(plan)
                with self._lock.timing(), _blaming(index), self._attempt():
                    trial = benchmark.mount(self._current_buffers())
                    racing += ENOUGH_ROUNDS * trial.warm_up()
                finalists.append(_Finalist(trial, index, self._attempt))
            with self._lock.timing():
                return race(finalists, min(_FINAL_SECONDS, start + seconds - time.monotonic()))
        except _Failure as failure:
            return failure.finalist, failure.outcome

    def stop(self) -> None:
        """Ends the worker at once, from any thread."""
        self._stopped = True
        if session := self._backend.current:
            session.runtime.close()

    def close(self) -> None:
        self._buffers = None
        self._backend.close()

    def _start(self) -> None:
        if not self._backend.current or self._backend.current.ended:
            with self._lock.host_work():
                self._backend.session()

    def _current_buffers(self) -> BenchBuffers:
        session = self._backend.session()
        if self._buffers is None or self._buffers.session is not session:
            self._buffers = BenchBuffers(session)
        return self._buffers

    def _build_afresh(self, plan: Plan) -> Benchmark:
        """A worker keeps its programs, and so whatever their variables were left at."""
        if self._has_state:
            self.close()
            self._has_state = False
        return self._build(plan)

    def _build(self, plan: Plan) -> Benchmark:
        watchdog = threading.Timer(_BUILD_SECONDS, self._backend.session().runtime.close)
        watchdog.daemon = True
        try:
            with self._attempt():
                watchdog.start()
                program = ProgramBuilds(plan.front_end, self._backend, watched=False)
        finally:
            watchdog.cancel()
        kernel = KernelBuilds(program, chosen_kernel(program, self._problem.kernel))
        self._has_state |= kernel.signature.stateful
        launcher = VectorLauncher(kernel, plan.request, backend=self._backend)
        with self._attempt():
            arguments = split_keys({**self._problem.values, **plan.values})
            return Benchmark(launcher.prepare(*arguments), self._backend)

    def _outputs(self, plan: Plan) -> Arrays:
        with self._lock.host_work():
            benchmark = self._build_afresh(plan)
            outputs = Outputs(benchmark.call, self._problem.reference)
        with self._lock.timing(), self._attempt():
            benchmark.rehearse(outputs.copies)
        return outputs.arrays

    def _judge(self, outputs: Outputs) -> str:
        if mismatch := outputs.mismatch():
            raise _Failure(Outcome("wrong", mismatch))
        return "" if self._problem.reference.expected else digest(outputs.arrays)

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        if self._stopped:
            raise _Failure(Outcome("lost", "The sweep was stopped."))
        try:
            yield
        except errors.KernelTimeout:
            message = f"It ran for over {self._problem.timeout:g} s. timeout= allows longer."
            raise _Failure(Outcome("timed out", message)) from None
        except errors.ArgumentError as error:
            raise _Failure(Outcome("bad arguments", str(error))) from None
        except errors.Error as error:
            if isinstance(error, errors.KernelFault) and error.killed:  # a resumed sweep retries
                raise _Failure(Outcome("lost", f"{KILLED.capitalize()}.")) from None
            status = _STATUSES.get(type(error), "cannot launch")
            if status == "crashed":
                self.close()  # a stray write may have reached anything in the worker
            raise _Failure(Outcome(status, _cause(error))) from None


class _Finalist:
    def __init__(self, trial: Trial, index: int, attempt: Callable[[], Any]) -> None:
        self.runs = 0
        self._trial = trial
        self._index = index
        self._attempt = attempt

    def sample(self) -> float:
        with _blaming(self._index), self._attempt():
            seconds = self._trial.sample()
        self.runs = self._trial.runs
        return seconds


@contextmanager
def _blaming(finalist: int) -> Iterator[None]:
    try:
        yield
    except _Failure as failure:
        failure.finalist = finalist
        raise


def _cause(error: errors.Error) -> str:
    """Without the advice that is meant for a single launch."""
    if isinstance(error, errors.BuildError):
        first = next((each for each in error.diagnostics if each.severity == "error"), None)
        return ": ".join(filter(None, [first.place, first.message])) if first else str(error)
    if isinstance(error, errors.KernelFault):
        return error.cause
    return str(error)
