"""Workers that start before a device is chosen, so that drivers load while Python does other work.

A guess decides nothing: devices are listed and chosen as if no worker had started ahead.
"""

import contextlib
import os
import threading

from cllab.model.device_info import DeviceInfo
from cllab.model.errors import DeviceError
from cllab.runtime.drivers import Driver, find_drivers
from cllab.runtime.forks import at_fork
from cllab.runtime.protocol import BuildRequest, DriverFault, DriverRefusal, Unit, Unresponsive
from cllab.runtime.remote import RemoteRuntime

_WARM_UP = BuildRequest((Unit("kernel void warm_up(global int *x) { *x = 0; }"),))
_WARM_UP_HANDLE = -1  # sessions count up from 1


class Spare:
    """One driver's worker. It lists the devices, and can then go on to run one."""

    def __init__(self, driver: Driver) -> None:
        self.runtime = RemoteRuntime(driver.environment())
        self._environment = dict(os.environ)
        self._infos: list[DeviceInfo] | None = None
        self._opened: tuple[str, str, int] | None = None
        self._listed = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def is_current(self) -> bool:
        """A driver reads variables such as CUDA_VISIBLE_DEVICES only as it loads."""
        return self._environment == dict(os.environ) and self.runtime.alive()

    def prepare(self, *, is_likely: bool, is_urgent: bool) -> None:
        """Does in the background what would be asked of it next."""
        thread = threading.Thread(
            target=self._prepare, args=(is_likely, is_urgent), name="cllab starter", daemon=True
        )
        thread.start()
        self._thread = thread

    def devices(self) -> list[DeviceInfo]:
        if self._thread:
            self._listed.wait()
        return self.runtime.devices() if self._infos is None else self._infos

    def is_usable(self) -> bool:
        """Waits for the work in the background."""
        if self._thread:
            self._thread.join()
        return self.runtime.alive()

    def open(self, platform: str, name: str, ordinal: int) -> None:
        if self._opened != (platform, name, ordinal):
            self.runtime.open(platform, name, ordinal)

    def _prepare(self, is_likely: bool, is_urgent: bool) -> None:
        # Whoever takes the worker meets the same failure, and reports it.
        with contextlib.suppress(DriverFault, DriverRefusal, Unresponsive):
            try:
                opens = is_likely and is_urgent
                self._infos = infos = (
                    self.runtime.open_if_only() if opens else self.runtime.devices()
                )
            finally:
                self._listed.set()
            # A GPU's context takes memory, or the whole device, from programs that share it.
            if is_likely and len(infos) == 1 and (opens or infos[0].kind == "cpu"):
                only = (infos[0].platform, infos[0].name, 0)
                if not opens:
                    self.runtime.open(*only)
                self._opened = only
                if not opens:  # a compiler's first build is by far its slowest
                    self.runtime.build(_WARM_UP_HANDLE, _WARM_UP)
                    self.runtime.release(_WARM_UP_HANDLE)


class _HeadStart:
    """The workers that were started ahead. It happens once, before any device is listed."""

    def __init__(self) -> None:
        self._is_over = False
        self._spares: dict[Driver, Spare] = {}
        self._lock = threading.Lock()
        at_fork(after_in_child=self._leave_to_parent)

    def begin(self, *, is_urgent: bool) -> bool:
        """Whether this is the start. `is_urgent` says that the default device is wanted now."""
        with self._lock, contextlib.suppress(DeviceError, RuntimeError):  # out of some resource
            if self._is_over:
                return False
            self._is_over = True
            drivers = [driver for driver in find_drivers() if not driver.simulated]
            likely = min(drivers, key=lambda driver: driver.is_for_cpus, default=None)
            for driver in drivers:
                self._spares[driver] = spare = Spare(driver)
                is_likely = driver == likely and not os.environ.get("PYOPENCL_CTX")
                spare.prepare(is_likely=is_likely, is_urgent=is_urgent)
            return True
        return False

    def take(self) -> dict[Driver, Spare]:
        """Those that are as good as new ones. The rest are ended."""
        with self._lock:
            self._is_over = True
            for driver, spare in list(self._spares.items()):
                if not spare.is_current:
                    self._spares.pop(driver).runtime.close()
            taken, self._spares = self._spares, {}
            return taken

    def cancel(self) -> None:
        for spare in self.take().values():
            spare.runtime.close()

    def _leave_to_parent(self) -> None:
        self._spares = {}
        self._lock = threading.Lock()


head_start = _HeadStart()
