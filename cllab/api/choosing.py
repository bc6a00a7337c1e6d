"""Choosing the device. A script's first choice starts the drivers, while the rest is imported."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cllab.api.starting import start_workers

if TYPE_CHECKING:
    from cllab.engine.devices.device import Device


def use(
    which: object = None,
    *,
    isolated: bool = True,
    timeout: float | None = None,
    check: str = "first",
) -> Device:
    """Sets the active device and how kernels run on it, and returns that `Device`.

        cllab.use("gpu", timeout=10)

    which: a device, an index, a kind or part of a name. Without it the active device stays, or the
        best one that works is chosen. A pyopencl queue or context is adopted, which is always in
        this process.
    isolated: False runs the driver in this process, where a kernel's crash is Python's too.
    timeout: the seconds that each launch may take.
    check: which launches are checked for bugs before they run. That is the "first" with each range
        and set of sizes, "always" or "never".
    """
    if isolated and isinstance(which, str | int | None):
        start_workers(is_default=which in (None, "gpu"))
    from cllab.engine.devices.selection import activate

    return activate(which, isolated=isolated, timeout=timeout, check=check)
