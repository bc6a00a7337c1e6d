import pytest

from cllab.tools.tune import evaluator, tasks


@pytest.fixture(autouse=True)
def brief_finals(monkeypatch):
    monkeypatch.setattr(evaluator, "_FINAL_SECONDS", 0)


@pytest.fixture(scope="module")
def idle_workers():
    backends = []
    yield backends
    for backend in backends:
        backend.close()


@pytest.fixture
def own_workers():
    """For a test of how workers start and end."""


@pytest.fixture(autouse=True)
def shared_workers(request, monkeypatch, idle_workers):
    """A sweep takes over the last one's workers, since starting them is most of a test's time."""
    if "own_workers" in request.fixturenames:
        return
    start, dismiss = evaluator.Evaluator.__init__, tasks._EvaluatorPool.dismiss

    def start_on_an_idle_one(self, device, problem):
        start(self, device, problem)
        if idle_workers and idle_workers[-1].info == device.info:
            self._backend = idle_workers.pop()
            self._backend.set_timeout(problem.timeout)

    def keep_the_idle(pool):
        idle_workers.extend(each._backend for each in pool._idle if not each._stopped)
        pool._idle[:] = [each for each in pool._idle if each._stopped]
        dismiss(pool)

    monkeypatch.setattr(evaluator.Evaluator, "__init__", start_on_an_idle_one)
    monkeypatch.setattr(tasks._EvaluatorPool, "dismiss", keep_the_idle)
