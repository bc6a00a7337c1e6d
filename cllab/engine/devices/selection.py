"""Which device is active, and how one is chosen."""

import math
import numbers
import os
import threading
from dataclasses import dataclass

from cllab.engine.devices.backend import Backend
from cllab.engine.devices.device import Device, catalogue
from cllab.engine.memory.adoption import adopt, is_pyopencl
from cllab.model.errors import ArgumentError, DeviceError
from cllab.render.reports.device_tables import device_table
from cllab.render.view import Markup
from cllab.runtime import drivers
from cllab.runtime.protocol import DriverFault, DriverRefusal, Unresponsive
from cllab.runtime.quirks import lanes_per_unit
from cllab.runtime.remote import RemoteRuntime

_KINDS = ("gpu", "accelerator", "cpu", "simulator")  # best first
_CHECKS = ("first", "always", "never")
_NICKNAMES = {"pocl": "portable computing language"}

Which = Device | int | str


@dataclass
class _Active:
    device: Device | None = None
    backend: Backend | None = None


active = _Active()
_choosing = threading.RLock()


def devices() -> list[Device]:
    """Lists every device of every platform, once. An index into it can be given to `use`.

    gpus = [device for device in cllab.devices() if device.kind == "gpu"]
    """
    with catalogue.browsing():
        return _listed(simulators=True)


def listing() -> Markup:
    """The table of devices, with the active one marked."""
    return device_table([(d.info, d is active.device, d.problem) for d in devices()])


def activate(
    which: Which | object = None,
    *,
    isolated: bool = True,
    timeout: float | None = None,
    check: str = "first",
) -> Device:
    """As `cllab.use`."""
    check_timeout(timeout, isolated and not is_pyopencl(which))
    if not isinstance(check, str) or check not in _CHECKS:
        raise ArgumentError(f'check is "first", "always" or "never", not {check!r}.')
    with _choosing:
        if is_pyopencl(which):
            device, backend = adopt(which, devices)
        else:
            device = active.device if which is None and active.device else _choose(which)
            backend = device.backends[isolated]
        backend.session()
        backend.set_timeout(timeout)
        backend.check = check
        active.device, active.backend = device, backend
        return device


def switch(which: Which) -> Device:
    """As `use`, but keeps the mode, the timeout and the checking."""
    if backend := active.backend:
        return activate(
            which,
            isolated=backend.isolated,
            timeout=backend.timeout,
            check=backend.check or "first",
        )
    return activate(which)


def active_backend() -> Backend:
    if active.backend is None:
        with _choosing:
            if active.backend is None:
                activate()
    assert active.backend
    return active.backend


def backend_of(which: Which | None) -> Backend:
    """That device in the active mode, without making it active."""
    if which is None:
        return active_backend()
    device = _choose(which)
    if device is active.device:
        return active_backend()
    backend = device.backends[active.backend.isolated if active.backend else True]
    backend.check = (active.backend or backend).check
    return backend


def _listed(*, simulators: bool) -> list[Device]:
    found = drivers.find_drivers()
    # A simulator comes last, so indexes are the same with and without it.
    return catalogue.devices([driver for driver in found if simulators or not driver.simulated])


def _choose(which: object) -> Device:
    """The best match that passes the probe. That runs in a worker, since it may abort."""
    with catalogue.browsing():
        candidates = _default_candidates() if which is None else _matches(which)
        for device in sorted(candidates, key=_rank):
            if _works(device):
                return device
        if which is None and not os.environ.get("PYOPENCL_CTX"):
            raise DeviceError(_nothing_works(candidates))
        raise DeviceError("\n".join(device.problem for device in candidates))


def _rank(device: Device) -> tuple[int, bool, int]:
    """A discrete GPU comes before an integrated one. Other kinds keep their drivers' order."""
    info = device.info
    if info.kind != "gpu":
        return _KINDS.index(info.kind), False, 0
    # This also puts an integrated GPU last where its driver does not say that it is one.
    speed = info.compute_units * lanes_per_unit(info) * max(info.clock_mhz, 1)
    return _KINDS.index(info.kind), info.unified_memory, -speed


def _works(device: Device) -> bool:
    try:
        if not any(backend.current for backend in device.backends.values()):
            device.backends[True].session()
        device.problem = ""
    except DeviceError as error:
        device.problem = str(error)
    return not device.problem


def _default_candidates() -> list[Device]:
    if answers := os.environ.get("PYOPENCL_CTX"):
        return [_pyopencl_choice(answers)]
    return [device for device in _listed(simulators=False) if device.kind != "simulator"]


def _matches(which: object) -> list[Device]:
    if isinstance(which, Device):
        return [which]
    if isinstance(which, bool) or not isinstance(which, str | numbers.Integral):
        raise ArgumentError(
            f"A device is chosen by index, kind or part of its name, not by {which!r}. "
            "cllab.devices() lists them."
        )
    wanted = str(which).strip().lower()
    for simulators in (False, True):  # listing a simulator costs a process
        listed = _listed(simulators=simulators)
        if matches := _matching(listed, wanted):
            return matches
    if not listed:
        raise DeviceError(_nothing_works([]))
    rows = (f"  {i}: {d.name} ({d.kind}, {d.platform})" for i, d in enumerate(listed))
    raise DeviceError("\n".join([f"No device matches {which!r}. Choose one of these:", *rows]))


def _matching(listed: list[Device], wanted: str) -> list[Device]:
    if wanted in _KINDS:
        return [device for device in listed if device.kind == wanted]
    if wanted.lstrip("-").isdecimal() and len(wanted) < 3:  # "3090" is part of a name
        return [device for index, device in enumerate(listed) if index == int(wanted)]
    part = _NICKNAMES.get(wanted, wanted)
    # The platform first: on an Intel processor, PoCL's device has "Intel" in its name too.
    return [d for d in listed if part in d.platform.lower()] or [
        d for d in listed if part in d.name.lower()
    ]


def _pyopencl_choice(answers: str) -> Device:
    """Platform numbers follow the loader's own order, so pyopencl is asked, with all drivers."""
    listed = _listed(simulators=True)
    runtime = RemoteRuntime(drivers.environment_with_unregistered())
    try:
        wanted = runtime.pyopencl_choice(answers)
        return next(d for d in listed if (d.platform, d.name, d.ordinal) == wanted)
    except (DriverRefusal, DriverFault, Unresponsive, StopIteration) as error:
        raise DeviceError(
            f"PYOPENCL_CTX={answers!r} names no device ({error}). Unset it, or choose with "
            "cllab.use(...)."
        ) from None
    finally:
        runtime.close()


def _nothing_works(failed: list[Device]) -> str:
    lines = ["No working OpenCL device was found."]
    lines += [f"  {device.problem}" for device in failed]
    lines += [f"  {driver} {why}." for driver, why in catalogue.problems.items() if why]
    if drivers.find_simulator():
        lines.append(
            '  A simulator is installed, but is used only on request: cllab.use("simulator").'
        )
    lines.append(f"Searched: {', '.join(drivers.searched_places())}.")
    lines.append("A GPU needs its maker's driver. For a CPU device, run one of:")
    lines += [f"  {command}" for command in drivers.install_advice()]
    return "\n".join(lines)


def check_timeout(timeout: object, isolated: bool) -> None:
    if timeout is None:
        return
    if (
        isinstance(timeout, bool)
        or not isinstance(timeout, numbers.Real)
        or not 0 < float(timeout) < math.inf
    ):
        raise ArgumentError(f"timeout is a positive number of seconds, or None, not {timeout!r}.")
    if not isolated:
        raise ArgumentError(
            "A timeout needs a worker, since only ending its process stops a kernel. "
            "Leave out isolated=False, or the pyopencl queue."
        )
