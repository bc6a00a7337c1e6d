"""Workers that start ahead save time, and change nothing else."""

import pytest

import cllab
from cllab.engine.devices.device import Catalogue
from cllab.runtime import spares
from tests.shells import run_script


@pytest.fixture
def head_start(device, monkeypatch):
    """As in a new process that has only the test device's driver."""
    head_start = spares._HeadStart()
    monkeypatch.setattr(spares, "find_drivers", lambda: [device.driver])
    monkeypatch.setattr("cllab.engine.devices.device.head_start", head_start)
    yield head_start
    head_start.cancel()


@pytest.mark.parametrize("event", ["nothing", "a new variable", "its death"])
def test_a_worker_is_taken_over_only_if_it_is_as_good_as_new(
    device, head_start, monkeypatch, event
):
    head_start.begin(is_urgent=False)
    ahead = head_start._spares[device.driver]
    if event == "a new variable":
        monkeypatch.setenv("CLLAB_TEST_VARIABLE", "1")
    elif event == "its death":
        ahead.runtime.close()
    catalogue = Catalogue()
    with catalogue.browsing():
        assert device.name in [each.name for each in catalogue.devices([device.driver])]
        assert (catalogue._spares[device.driver] is ahead) == (event == "nothing")
    assert not ahead.runtime.alive()


def test_loading_the_extension_starts_workers_and_importing_does_not(device):
    printed = run_script(f"""
        from cllab import *
        from cllab.runtime.worker import client
        print(len(client._running))
        from cllab.engine.devices.selection import active, active_backend
        from tests.shells import fresh_shell
        with fresh_shell():
            early = set(client._running)
            print(active.device)
            use({device.platform!r})
            print(active_backend().current.runtime.worker in early)
    """)
    assert printed.split() == ["0", "None", "True"]


def test_every_public_name_is_found_and_listed():
    homed = sorted(name for names in cllab._HOMES.values() for name in names)
    assert homed == sorted(cllab.__all__)
    assert all(getattr(cllab, name) and name in dir(cllab) for name in homed)
