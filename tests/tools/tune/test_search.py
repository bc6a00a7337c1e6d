"""`cllab.tune` with a budget, a list of configurations or several files."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cllab
from cllab.model.estimate import Estimate, Standing
from cllab.model.outcome import Outcome
from cllab.tools.tune import budget, evaluator
from tests.tools.tune.sweeps import SOURCE, X, column, tune

WIDE = {"MODE": 0, "STEPS": range(1, 10**6), "SIZE": range(1000)}


@pytest.fixture
def measured(device, monkeypatch):
    """The third arguments that were measured. Nothing is built, and each is its own time."""
    seen = []

    def time_of(plan):
        return Estimate(*[plan.values[2]] * 3)

    def screen(_, plan, bar):
        seen.append(plan.values[2])
        return Outcome("ok", "", time_of(plan), 3)

    def final(_, plans, seconds):
        verdicts = ["fastest", *["slower"] * (len(plans) - 1)]
        return [
            Standing(time_of(p), time_of(p), v, 8) for p, v in zip(plans, verdicts, strict=True)
        ]

    monkeypatch.setattr(evaluator.Evaluator, "screen", screen)
    monkeypatch.setattr(evaluator.Evaluator, "final", final)
    return seen


def search(**settings):
    args = (X, np.zeros_like(X), lambda STEPS, SIZE: STEPS + SIZE / 1000)
    return tune(args=args, **{"defines": WIDE, **settings})


def test_a_search_verifies_and_keeps_its_failures(device):
    sweep = tune(defines={"MODE": [0, 1, 2, 3]}, budget=50, flops=lambda MODE: 8)
    assert column(sweep, "MODE") == {0: "ok", 1: "wrong", 2: "build failed", 3: "crashed"}
    assert sweep.results[0]["rate"] == 8 / sweep.results[0]["median"]
    assert "The search measured 4 of 4 combinations" in repr(sweep)
    y = np.zeros_like(X)
    assert sweep.kernel.over(4).check(X[:4], y[:4], 1).ok
    assert sweep.kernel.over(4).debug(X[:4], y[:4], 1).why("y", 3).value == 8


def test_a_budget_is_kept_and_a_seed_repeats(measured):
    with ThreadPoolExecutor(3) as pool:
        first, second, other = (search(budget=24, seed=s, executor=pool) for s in (1, 1, 2))
    assert len(measured) == 3 * 24 and first.results == second.results != other.results
    assert first.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_search_resumes_and_goes_on_from_any_rows_in_its_space(measured, tmp_path):
    file = tmp_path / "sweep.jsonl"
    search(defines={"MODE": 0, "STEPS": [1, 2], "SIZE": [5, 5000]}, file=file)
    first = search(budget=12, file=file)
    assert len(measured) == 4 + 10 and first.best_config == {"MODE": 0, "STEPS": 1, "SIZE": 5}
    assert search(budget=12, seed=9, file=file).results == first.results
    assert len(search(budget=15, file=file).results) == 15
    assert len(measured) == len(set(measured)) == 4 + 13
    search(budget=3, file=file, source=f"{SOURCE} // another")
    assert len(measured) == 4 + 13 + 3


def test_when_the_seconds_are_up_a_stuck_configuration_is_given_up(measured, monkeypatch):
    stopped, screen, calls = threading.Event(), evaluator.Evaluator.screen, iter(range(99))

    def first_hangs(*args):
        if not next(calls):
            assert stopped.wait(60)
        return screen(*args)

    monkeypatch.setattr(evaluator.Evaluator, "screen", first_hangs)
    monkeypatch.setattr(evaluator.Evaluator, "stop", lambda _: stopped.set())
    monkeypatch.setattr(budget.Budget, "_has_under", lambda *_: len(measured) >= 5)
    with ThreadPoolExecutor(2) as pool:
        sweep = search(seconds=1000, executor=pool)
    assert stopped.is_set() and len(sweep.results) in (4, 5) and sweep.best_config


def test_a_race_takes_only_the_finalists_that_it_has_time_for(device, monkeypatch):
    alike = Outcome("ok", "", Estimate(1, 1, 1), 3)
    monkeypatch.setattr(evaluator.Evaluator, "screen", lambda *_: alike)
    monkeypatch.setattr(budget.Budget, "_has_under", lambda *_: False)
    sweep = tune(local=[1, 2, 4, 8], seconds=1e-9)
    assert [row["rank"] == "dropped" for row in sweep.results] == [False, False, True, True]


def test_no_time_at_all_still_measures_one(measured):
    assert len(search(seconds=1e-9).results) == 1


def test_arguments_that_fit_nothing_end_a_search(measured, monkeypatch):
    monkeypatch.setattr(evaluator.Evaluator, "screen", lambda *_: Outcome("bad arguments", "No."))
    with pytest.raises(cllab.ArgumentError, match="No"):
        search(seconds=1000)


def test_listed_configurations_are_tried_with_each_other_value(measured):
    listed = [
        {"STEPS": 2, "local": 4},
        {"local": 2, "STEPS": np.int64(1)},
        {"STEPS": 2, "local": 4},
    ]
    sweep = search(configs=listed, defines={"MODE": 0, "SIZE": [0, 500]}, flops=1)
    tried = [(row["STEPS"], row["local"], row["SIZE"]) for row in sweep.results]
    assert tried == [(1, 2, 0), (1, 2, 500), (2, 4, 0), (2, 4, 500)]
    assert search(configs=sweep.results[:2], defines=None, flops=1).results == sweep.results[:2]


def test_several_files_are_joined_and_listed_options_are_used(device, tmp_path):
    (tmp_path / "common.opencl").write_text("int answer(void) { return N; }")
    (tmp_path / "main.cl").write_text("kernel void k(global int *x) { x[0] = answer(); }")
    files = [str(tmp_path / "common.opencl"), tmp_path / "main.cl"]
    configs = [{"options": "-D N=41"}, {"options": "-D N=42"}]
    sweep = cllab.tune(files, (np.zeros(1, np.int32),), over=1, configs=configs, expect={"x": 42})
    assert column(sweep, "options") == {"-D N=41": "wrong", "-D N=42": "ok"}


def test_a_devices_limits_are_those_of_its_launches(device):
    most = device.max_work_group_size
    kernel = cllab.compile("kernel void k(local char *x) {}").k
    with pytest.raises(cllab.LaunchError):
        kernel.over(most + 1, local=most + 1)(cllab.local(1))
    with pytest.raises(cllab.LaunchError):
        kernel.over(1)(cllab.local(device.local_memory + 1))
    kernel.over(1)(cllab.local(device.local_memory // 2))
    assert ("cl_khr_fp64" in device.extensions) == device.info.doubles
