"""What happens where memory is short. The container is a stand-in, and the driver is real."""

import threading

import numpy as np
import pytest

import cllab
from cllab.engine.devices import room
from cllab.engine.devices.device import Catalogue
from cllab.engine.devices.selection import active_backend
from cllab.runtime import limits
from cllab.tools.apart import backend_apart
from cllab.tools.tune.problem import Problem
from cllab.tools.tune.reference import Reference
from cllab.tools.tune.scheduler import open_scheduler
from tests.containers import container
from tests.kernels import floats

MIB = 1 << 20


@pytest.fixture
def cramped(device, tmp_path):
    """Too small for even one worker."""
    with container(tmp_path, memory=256 * MIB):
        yield


def test_a_large_array_ends_an_idle_worker_only_where_memory_is_short(kernels, tmp_path):
    kept, tools = cllab.array(floats()), backend_apart(active_backend())
    source = "kernel void k(global float *x) { float v = 2 * x[get_global_id(0)]; }"
    debug, session = cllab.compile(source).k.debug(kept), tools.current
    cllab.pinned(8 * MIB, np.uint8)
    assert not session.ended
    with container(tmp_path, memory=256 * MIB):
        cllab.pinned(8 * MIB, np.uint8)
        assert session.ended == "its memory was needed"
        assert np.array_equal(debug.watch("v"), 2 * floats())
        assert np.array_equal(kernels.twice.trace(kept).results["x"], 2 * floats())
    assert np.array_equal(kept.numpy(), floats())


def test_a_worker_in_use_is_spared(cramped):
    tools = backend_apart(active_backend())
    session = tools.session()
    with room.holding(tools):
        room.make_room(8 * MIB)
    room.make_room(8 * MIB, session)
    with session:
        other = threading.Thread(target=room.make_room, args=(8 * MIB,))
        other.start()
        other.join()
    assert not session.ended


def test_a_timing_keeps_its_worker_while_it_copies_device_arrays(kernels, cramped):
    x = cllab.array(np.ones(2 * MIB, np.float32))
    assert kernels.twice.over(64).bench(x).runs
    assert (x.numpy() == 1).all()


def test_a_sweep_has_as_many_workers_as_fit(device, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "visible_cores", lambda: 8)
    monkeypatch.setattr(room, "resident_memory", lambda: 200 * MIB)
    monkeypatch.setattr(room, "_running", lambda: [active_backend()])
    problem = Problem("k", {0: np.empty(48 * MIB, np.uint8)}, Reference({}), 1)

    def width(**settings):
        with container(tmp_path, **settings), open_scheduler(None, problem, 100) as scheduler:
            return scheduler.width

    assert width(memory=256 * MIB) == 1
    assert width(memory=2048 * MIB) <= 2 < width(memory=6000 * MIB)
    assert width(cores=1) == 1


def test_what_cannot_fit_is_refused(kernels, cramped):
    x = np.zeros(MIB, np.float32)
    for tool in (kernels.twice.check, kernels.twice.debug):
        with pytest.raises(cllab.LaunchError, match=r"copies up to 2(\.0+)? MiB .* a smaller"):
            tool(x)
    with pytest.raises(cllab.DeviceError, match="cannot be pinned on a machine with 256 MiB"):
        cllab.pinned(300 * MIB, np.uint8)


def test_a_cpu_device_offers_no_more_than_the_limit(device, cramped):
    catalogue = Catalogue()
    with catalogue.browsing():
        info = next(d.info for d in catalogue.devices([device.driver]) if d.name == device.name)
    expected = 256 * MIB if device.kind == "cpu" else device.memory
    assert info.max_allocation <= info.global_memory == expected


def test_a_check_keeps_fewer_accesses_and_says_so(kernels, cramped):
    report = kernels.twice.check(np.zeros(200_000, np.float32))
    assert not report.findings
    assert "over 131,072 accesses to global arrays" in report.unchecked[0]
