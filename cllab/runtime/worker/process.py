"""A worker's process: its start, its end and its last words."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from cllab.runtime.cache_folder import ensure_cache_folder
from cllab.runtime.protocol import KILLED, DriverFault
from cllab.runtime.worker.system import ClientTransport, processes

_log = logging.getLogger(__name__)

# It skips cllab's __init__, to restart sooner. The notebook's path comes after the interpreter's
# own, so that a user's random.py shadows nothing.
_BOOTSTRAP = """\
import os, sys, types
sys.modules["cllab"] = types.ModuleType("cllab")
sys.modules["cllab"].__path__ = [sys.argv[1]]
sys.path += sys.argv[2].split(os.pathsep)
from cllab.runtime.worker.server import main
main(*sys.argv[3:])
"""


def start_process(
    factory: str, environment: Mapping[str, str], transport: ClientTransport, outputs: Sequence[int]
) -> "subprocess.Popen[bytes]":
    """Runs `server.main` in a fresh interpreter. `outputs` are its stdout and stderr."""
    ensure_cache_folder()
    paths = [str(Path(__file__).parents[2]), os.pathsep.join(filter(None, map(str, sys.path)))]
    process = processes.spawn(
        ["-Pu", "-c", _BOOTSTRAP, *paths, factory, *transport.arguments],
        {**os.environ, "OPENBLAS_NUM_THREADS": "1", **environment},
        _working_folder(),
        transport.inherited,
        outputs,
    )
    _log.debug("worker %d started for %s, with %s", process.pid, factory, environment)
    return process


def reap_process(process: "subprocess.Popen[bytes]", *, waits: bool) -> None:
    """A GPU's driver takes a while to let go, which Python need not wait for as it exits."""
    try:
        process.wait(0.25 if waits else 0)
    except subprocess.TimeoutExpired:
        if waits:
            threading.Thread(target=process.wait, daemon=True).start()
        else:
            process.returncode = 0  # or it would warn that it is still running
    _log.debug("worker %d ended with status %s", process.pid, process.returncode)


def last_words(process: "subprocess.Popen[bytes]", stderr: bytearray) -> DriverFault:
    status = process.returncode or 0
    # On Windows, Python's own failure has the status of a kill.
    if status in processes.KILLED_STATUSES and (status < 0 or b"Traceback" not in stderr):
        return DriverFault(KILLED, killed=True)
    lines = stderr[-2000:].decode(errors="replace").strip().splitlines()
    # LLVM takes any abort for its own bug, even where a kernel has corrupted the heap.
    lines = [line for line in lines if "submit a bug report" not in line]
    # A wild access leaves no message: what is there is older chatter.
    said = f": {lines[-1].strip()}" if lines and status != processes.WILD_ACCESS_STATUS else ""
    return DriverFault(f"{processes.describe_status(status)}{said}")


def _working_folder() -> str | None:
    """In a deleted folder, Python cannot start if its path has a relative part."""
    try:
        os.getcwd()
    except OSError:
        return os.sep
    return None
