"""Sweeps in other processes. These choose their own devices, so they run once, not per driver."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import psutil
import pytest
from distributed import Client, LocalCluster

import cllab
from cllab.tools.tune import evaluator, progress
from tests.needs import require
from tests.tools.tune.sweeps import SOURCE, column, tune

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}

pytestmark = pytest.mark.usefixtures("own_workers")


def use(which):
    cllab.use(which)


def log_timings(path):
    """Has this process write down when each of its timings starts and ends."""
    screen = evaluator.screen

    def logged(*args):
        start = time.monotonic()
        time.sleep(0.1)
        result = screen(*args)
        with open(path, "a") as log:
            print(start, time.monotonic(), os.getpid(), file=log)
        return result

    evaluator.screen = logged


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_the_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(pid) for pid in (os.getpid(), *client.run(os.getpid).values())]
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_each_device_of_a_cluster_gets_every_configuration(client, chosen_device):
    require([each for each in cllab.devices() if each.kind == "simulator"], "Oclgrind")
    first, second = client.nthreads()
    client.run(use, chosen_device.platform, workers=[first])
    client.run(use, "simulator", workers=[second])
    cllab.use(chosen_device)
    sweep = tune(defines={"MODE": [0, 1]}, executor=client)
    names = {row["device"] for row in sweep.results}
    assert len(names) == 2 and chosen_device.name in names
    assert [(row["status"], row["rank"]) for row in sweep.results] == [
        ("ok", "best"),
        ("wrong", ""),
    ] * 2
    assert len(sweep.plot().figure.axes) == 2


def test_a_cluster_loses_a_worker_midway(client, chosen_device, tmp_path, monkeypatch):
    client.run(use, chosen_device.platform)
    client.run(log_timings, tmp_path / "log")
    doomed = [next(iter(client.run(os.getpid).values()))]

    def kill_at_three(self, done, note, urgent=False):
        if done >= 3 and doomed:
            psutil.Process(doomed.pop()).kill()

    monkeypatch.setattr(progress.Progress, "update", kill_at_three)
    sweep = tune(local=[1, 2, 4, 8], defines={"MODE": [0, 1]}, executor=client)
    assert not doomed
    assert [(row["MODE"], row["status"]) for row in sweep.results] == (
        [(0, "ok")] * 4 + [(1, "wrong")] * 4
    )
    lines = (tmp_path / "log").read_text().splitlines()
    timings = sorted(tuple(map(float, line.split())) for line in lines)
    assert len({pid for _, _, pid in timings}) > 1
    assert all(timings[i][1] <= timings[i + 1][0] for i in range(len(timings) - 1))


def test_a_process_pool_needs_neither_the_headers_nor_a_choice_of_device(chosen_device):
    cllab.use(chosen_device)
    cllab.header("twice.h", SOURCE)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        sweep = tune('#include "twice.h"', defines={"MODE": [0, 1]}, executor=pool)
    assert column(sweep, "MODE") == {0: "ok", 1: "wrong"}
    assert sweep.results[0]["device"] == chosen_device.name


def test_a_broken_executor_is_explained():
    with (
        ThreadPoolExecutor(1, initializer={}.popitem) as pool,
        pytest.raises(cllab.Error) as caught,
    ):
        tune(executor=pool)
    assert str(caught.value) == (
        "cllab.tune: the executor stopped (BrokenThreadPool). With file=, the same call on a new "
        "executor goes on from here."
    )


def test_a_closed_pool_is_explained():
    with ThreadPoolExecutor(1) as pool:
        pass
    with pytest.raises(cllab.Error, match="the executor stopped"):
        tune(executor=pool)


@pytest.mark.filterwarnings("error::cllab.Notice")
def test_a_cluster_without_workers_is_pointed_out_and_a_closed_one_refused():
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
        pytest.raises(cllab.Notice, match="no worker"),
    ):
        tune(executor=client)
    with pytest.raises(cllab.ArgumentError, match="client is closed"):
        tune(executor=client)
