"""The device that the suite runs on is set by CLLAB_TEST_DEVICE: an index, a kind or a name."""

import gc
import os
import signal

import pytest

import cllab
from tests.needs import require

SLOW = {"browser", "docs", "endurance", "lesson", "packaging"}


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, and the tests press Stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)  # before -m chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if any(mark.name in SLOW for mark in item.iter_markers()):
            item.add_marker(pytest.mark.slow)
        if "device" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.driver)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """The tests of one file share builds and Jupyter kernels, so they stay in one process."""
    from xdist.scheduler import LoadFileScheduling

    return LoadFileScheduling(config, log) if config.getvalue("dist") == "load" else None


def pytest_collection_finish():
    gc.freeze()  # or each of the suite's many collections goes through all its tests and modules


def pytest_report_header():
    return f"CLLAB_TEST_DEVICE: {os.environ.get('CLLAB_TEST_DEVICE') or 'the default device'}"


@pytest.fixture(scope="session")
def chosen_device():
    return cllab.use(os.environ.get("CLLAB_TEST_DEVICE") or None)


@pytest.fixture
def device(chosen_device):
    """The test device: active, in a worker, with no timeout, and checking only when asked."""
    return cllab.use(chosen_device, check="never")


@pytest.fixture
def checking(device):
    """The test device as users have it, with first launches checked."""
    yield cllab.use(device)
    cllab.use(device, check="never")


@pytest.fixture
def simulator(device):
    """Oclgrind, which also serves as a second device."""
    found = [each for each in cllab.devices() if each.kind == "simulator"]
    return require(found, "Oclgrind")[0]


@pytest.fixture
def shell(device, tmp_path, monkeypatch):
    """An IPython shell in this process, with the magics loaded."""
    from tests.shells import fresh_shell

    monkeypatch.chdir(tmp_path)
    with fresh_shell() as made:
        yield made


@pytest.fixture
def jupyter(device, tmp_path):
    """A real Jupyter kernel on the test device, with the magics loaded."""
    from tests.shells import JupyterKernel

    with JupyterKernel(device, tmp_path) as kernel:
        yield kernel


@pytest.fixture(scope="session")
def shared_program(chosen_device):
    from tests import kernels

    cllab.use(chosen_device)
    return kernels.build()


@pytest.fixture
def kernels(device, shared_program):
    """The program in tests/kernels.py."""
    return shared_program


@pytest.fixture(params=["as it is", "own memory"])
def each_transfer_path(request, device, monkeypatch):
    """Runs a test again with transfers made as on a GPU, so that a CPU device covers them too."""
    from cllab.engine.devices.selection import active_backend

    if request.param == "own memory":
        backend = active_backend()
        session = backend.live_session()
        monkeypatch.setattr(backend, "_shares_memory", False)
        session.shares_memory = False
        yield
        monkeypatch.undo()
        backend.current.shares_memory = backend._shares_memory
    else:
        yield
