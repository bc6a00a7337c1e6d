"""Accounts with no home to write to, few files or threads, or a current folder that is gone."""

import errno
import os
import subprocess
import threading

import psutil
import pytest

import cllab
from cllab.runtime.worker.client import Worker
from tests.shells import run_script
from tests.systems import posix_only

pytestmark = posix_only

LAUNCH = """
import numpy as np
x = np.ones(2, np.float32)
cllab.compile("kernel void k(global float *x) { x[get_global_id(0)] *= 3; }").k(x)
print(x.tolist())
"""


@pytest.mark.parametrize("isolated", [True, False])
def test_no_writable_home(device, tmp_path, isolated):
    (tmp_path / "file").touch()  # not even root can make a folder under a file
    (temporary := tmp_path / "temporary").mkdir()
    script = f"""
import os
for name in ("XDG_CACHE_HOME", "POCL_CACHE_DIR"):
    os.environ.pop(name, None)
import cllab
cllab.use({device.platform!r}, isolated={isolated})
{LAUNCH}"""
    environment = {"HOME": str(tmp_path / "file/home"), "TMPDIR": str(temporary)}
    assert run_script(script, **environment, **device.driver.environment()) == "[3.0, 3.0]\n"
    assert not list(temporary.glob("cllab-cache-*"))


def test_too_few_files_is_explained_and_leaks_none(device):
    """Each limit fails one step further into starting a worker."""
    script = f"""
import os, resource, psutil, cllab
cllab.devices(), cllab.use  # since importing takes files too
count, (_, most) = psutil.Process().num_fds, resource.getrlimit(resource.RLIMIT_NOFILE)
before = count()
for spare in range(14):
    resource.setrlimit(resource.RLIMIT_NOFILE, (before - 1 + spare, most))
    try:
        cllab.use({device.platform!r})
    except cllab.DeviceError as error:
        assert "ulimit -n" in str(error), error
    else:
        raise AssertionError(spare)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, most))
    assert count() == before, spare
cllab.use({device.platform!r})
{LAUNCH}"""
    assert run_script(script) == "[3.0, 3.0]\n"


def test_a_build_with_no_files_for_the_reader_works_once_there_are(device):
    script = f"""
import resource, psutil
from cllab.analysis.service import reader
reader._queue(lambda: reader._running_worker().close()).result()
_, most = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 6, most))
try:
    exec({LAUNCH!r})
except cllab.DeviceError as error:
    print("ulimit -n" in str(error))
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, most))
{LAUNCH}"""
    assert run_script(script, device) == "True\n[3.0, 3.0]\n"


@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (subprocess, "Popen", BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))),
        (threading.Thread, "start", RuntimeError("can't start new thread")),
    ],
)
def test_no_more_processes_or_threads(monkeypatch, owner, name, error):
    """Root is exempt from ulimit -u, so the refusal is put in by hand."""

    def refuse(*_, **__):
        raise error

    process = psutil.Process()
    files, children = process.num_fds(), set(process.children())
    monkeypatch.setattr(owner, name, refuse)
    with pytest.raises(cllab.DeviceError, match="ulimit -u"):
        Worker("builtins:id", {})
    assert process.num_fds() <= files
    assert all(child.status() == "zombie" for child in set(process.children()) - children)


def test_a_worker_starts_from_a_deleted_folder(device, tmp_path):
    (gone := tmp_path / "gone").mkdir()
    script = f"""
import os, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
sys.path.insert(0, "")
os.environ["PYTHONPATH"] += ":."
os.rmdir(os.getcwd())
shell.run_line_magic("load_ext", "cllab")
shell.run_line_magic("cldevices", {device.platform!r})
print((shell.user_ns["cllab"].zeros(2).numpy() + 3).tolist())
os.chdir(os.sep)  # IPython needs one to exit"""
    assert run_script(script, cwd=gone, IPYTHONDIR=str(tmp_path)).endswith("[3.0, 3.0]\n")
