"""Where a sweep's tasks run: threads of this process, any executor, or a Dask cluster."""

import contextlib
import pickle
import socket
import threading
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from typing import Any, NamedTuple, TypeVar

from cllab.engine.devices.room import make_room, room
from cllab.engine.devices.selection import active, active_backend
from cllab.model.errors import ArgumentError, DeviceError, Error, Notice
from cllab.runtime.limits import usable_cores
from cllab.runtime.quirks import quirks_of
from cllab.tools.tune import tasks
from cllab.tools.tune.problem import DeviceModel, Problem
from cllab.tools.tune.tasks import Answer, Initiator, Task

Ticket = TypeVar("Ticket")

_MAX_EVALUATORS = 8
_PLANS_PER_EVALUATOR = 4  # fewer would not repay the start of a worker
_COPIES_PER_EVALUATOR = 4  # of the arguments: to verify, to time, to restore from, and in transit
_MAX_BOUNCES = 30
_MAX_LOSSES = 2

_warning_filters = threading.Lock()  # two sweeps would each restore what the other had set


class _Submission(NamedTuple):
    ticket: Any
    with_problem: bool = False
    bounces: int = 0
    losses: int = 0


class Scheduler:
    def __init__(self, executor: futures.Executor, width: int, problem: Problem) -> None:
        self._executor = executor
        self.width = width
        self._problem = problem
        self._sweep = uuid.uuid4().hex
        model = DeviceModel.of(active.device.info) if active.device else None
        self._initiator = Initiator(socket.gethostname(), model)
        self._flying: dict[futures.Future[Any], _Submission] = {}

    def models(self) -> list[DeviceModel]:
        with _while_it_lives():
            probes = [
                self._executor.submit(tasks.identify, self._initiator) for _ in range(self.width)
            ]
            return sorted({probe.result() for probe in probes})

    def run(
        self, tickets: Iterable[Ticket], task_for: Callable[[Ticket], Task]
    ) -> Iterator[tuple[Ticket, Answer | None]]:
        """Answers as they come; None for a task that no worker would finish."""
        queued = deque(tickets)
        return self.feed(lambda: queued.popleft() if queued else None, task_for)

    def feed(
        self,
        next_ticket: Callable[[], Ticket | None],
        task_for: Callable[[Ticket], Task],
        is_overdue: Callable[[], bool] = lambda: False,
    ) -> Iterator[tuple[Ticket, Answer | None]]:
        """As `run`, until there is no ticket and no task in flight, or those are overdue.

        Tasks are made only as workers come free, so that each carries the latest best time.
        """
        waiting: deque[_Submission] = deque()
        while True:
            while len(self._flying) < self.width:
                if not waiting and (ticket := next_ticket()) is not None:
                    waiting.append(_Submission(ticket))
                if not waiting:
                    break
                self._send(waiting[0], task_for(waiting.popleft().ticket))
            if not self._flying:
                return
            done, _ = futures.wait(self._flying, 0.2, futures.FIRST_COMPLETED)
            if not done:
                self._look_for_workers()
            for future in done:
                submission = self._flying.pop(future)
                answer = self._answer(future)
                if answer == "send the problem":
                    waiting.appendleft(submission._replace(with_problem=True))
                elif answer == "another device" and submission.bounces < _MAX_BOUNCES:
                    waiting.append(submission._replace(bounces=submission.bounces + 1))
                elif answer is None and submission.losses < _MAX_LOSSES:
                    waiting.append(submission._replace(losses=submission.losses + 1))
                else:
                    yield submission.ticket, None if isinstance(answer, str) else answer
            if self._flying and is_overdue():
                self._dismiss()
                self._sweep = uuid.uuid4().hex
                return

    def close(self) -> None:
        self._dismiss()

    def _dismiss(self) -> None:
        """Gives up the tasks in flight, and ends the evaluators that can be reached."""
        while self._flying:
            self._flying.popitem()[0].cancel()
        tasks.dismiss(self._sweep)

    def _look_for_workers(self) -> None:
        """Called while no answer comes."""

    def _send(self, submission: _Submission, task: Task) -> None:
        problem = self._problem if submission.with_problem else None
        pause = min(0.02 * 2**submission.bounces, 2.0)
        with _while_it_lives():
            future = self._submit(task.model, self._sweep, self._initiator, task, problem, pause)
        self._flying[future] = submission

    def _submit(self, model: DeviceModel, *args: Any) -> futures.Future[Any]:
        return self._executor.submit(tasks.perform, *args)

    def _answer(self, future: futures.Future[Any]) -> Any:
        with _while_it_lives():
            return future.result()


class _OwnThreads(Scheduler):
    def __init__(self, problem: Problem, plans: int) -> None:
        info = active_backend().info
        copies = max(_COPIES_PER_EVALUATOR * problem.nbytes, 1)
        each = quirks_of(info).worker_bytes + copies
        make_room(each)
        fitting = min(info.global_memory // 2 // copies, room() // each)
        width = max(1, min(usable_cores(), _MAX_EVALUATORS, plans // _PLANS_PER_EVALUATOR, fitting))
        super().__init__(futures.ThreadPoolExecutor(width, "cllab sweep"), width, problem)

    def close(self) -> None:
        super().close()
        self._executor.shutdown(wait=False)


class _Cluster(Scheduler):
    """Dask itself runs a lost worker's tasks again elsewhere."""

    def __init__(self, client: Any, problem: Problem) -> None:
        if client.status == "closed":
            raise ArgumentError("cllab.tune: the Dask client is closed. Make a new one.")
        self._client = client
        self._deserted = False
        self._look_for_workers()
        client.wait_for_workers(1)
        super().__init__(client.get_executor(pure=False), sum(client.nthreads().values()), problem)
        self._workers: dict[str, DeviceModel] = {}

    def models(self) -> list[DeviceModel]:
        answers = self._client.run(tasks.identify, self._initiator, on_error="return")
        self._workers = {at: each for at, each in answers.items() if isinstance(each, DeviceModel)}
        if not self._workers:
            raise DeviceError(f"No Dask worker has a device. {next(iter(answers.values()), '')}")
        return sorted(set(self._workers.values()))

    def _dismiss(self) -> None:
        super()._dismiss()
        if self._client.status == "running":
            self._client.run(tasks.dismiss, self._sweep, on_error="ignore")

    def _look_for_workers(self) -> None:
        """A cluster may yet get one, so the sweep waits."""
        deserted = self._client.status == "running" and not self._client.nthreads()
        if deserted and not self._deserted:
            message = "The Dask cluster has no worker. The sweep waits for one; Stop ends it."
            warnings.warn(message, Notice, stacklevel=2)
        self._deserted = deserted

    def _submit(self, model: DeviceModel, *args: Any) -> futures.Future[Any]:
        workers = [at for at, each in self._workers.items() if each == model]
        executor = self._client.get_executor(pure=False, workers=workers, allow_other_workers=True)
        has_arrays = any(each is self._problem for each in args)
        with _without_size_warning() if has_arrays else contextlib.nullcontext():
            future: futures.Future[Any] = executor.submit(tasks.perform, *args)
        return future

    def _answer(self, future: futures.Future[Any]) -> Any:
        from distributed import KilledWorker

        try:
            return future.result()
        except (KilledWorker, futures.CancelledError):
            return None
        except DeviceError:  # a worker with no device took the task
            return "another device"


def open_scheduler(executor: Any, problem: Problem, plans: int) -> contextlib.closing[Scheduler]:
    if executor is None:
        return contextlib.closing(_OwnThreads(problem, plans))
    if hasattr(executor, "get_executor"):
        return contextlib.closing(_Cluster(executor, problem))
    if not isinstance(executor, futures.Executor):
        raise ArgumentError(
            "cllab.tune: executor takes a dask.distributed.Client or a concurrent.futures "
            f"executor, not {type(executor).__name__}."
        )
    if isinstance(executor, futures.ProcessPoolExecutor):
        _check_picklable(problem)
    width = getattr(executor, "_max_workers", None) or _MAX_EVALUATORS
    return contextlib.closing(Scheduler(executor, width, problem))


def _check_picklable(problem: Problem) -> None:
    try:
        pickle.dumps([each for each in problem.reference.expected.values() if callable(each)])
    except (pickle.PicklingError, AttributeError, TypeError):
        raise ArgumentError(
            "cllab.tune: a process pool cannot be sent the function in expect. Give the values, "
            "or a function from a module."
        ) from None


@contextlib.contextmanager
def _without_size_warning() -> Iterator[None]:
    """Dask warns of a large task, though the arrays travel only once to each worker."""
    with _warning_filters, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


@contextlib.contextmanager
def _while_it_lives() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, futures.CancelledError) as error:
        stopped = isinstance(error, futures.BrokenExecutor | futures.CancelledError)
        if not stopped and "after shutdown" not in str(error):  # a closed pool's only sign
            raise
        raise Error(
            f"cllab.tune: the executor stopped ({type(error).__name__}). With file=, the same "
            "call on a new executor goes on from here."
        ) from None
