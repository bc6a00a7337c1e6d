"""A device, and the listing of all of them."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from cllab.engine.devices.backend import Backend
from cllab.model.device_info import DeviceInfo, DeviceKind
from cllab.render.reports.device_tables import device_details
from cllab.runtime.cache_folder import ensure_cache_folder
from cllab.runtime.drivers import Driver, find_drivers
from cllab.runtime.limits import usable_cores, usable_memory
from cllab.runtime.protocol import DriverFault, Runtime, Unresponsive
from cllab.runtime.remote import RemoteRuntime
from cllab.runtime.spares import Spare, head_start

_GPU_SPIN_SECONDS = 0.01


class Device:
    """An OpenCL device. Get one from `cllab.devices()` or `cllab.use()`.

    device = cllab.use()
    print(device.name, device.kind, device.max_work_group_size)
    """

    def __init__(self, info: DeviceInfo, driver: Driver, ordinal: int = 0) -> None:
        self.info = info
        self.driver = driver
        self.ordinal = ordinal  # among the driver's devices of the same name
        self.problem = ""  # why it failed its probe
        # By `isolated`, and one more for each pyopencl context that was adopted.
        self.backends: dict[object, Backend] = {
            True: Backend(info, partial(self._connect, {}), isolated=True),
            False: Backend(info, self._connect_in_process, isolated=False),
        }

    @property
    def name(self) -> str:
        """Its name, as its driver gives it."""
        return self.info.name

    @property
    def platform(self) -> str:
        """The name of its driver's OpenCL platform."""
        return self.info.platform

    @property
    def kind(self) -> DeviceKind:
        """One of "gpu", "cpu", "accelerator" and "simulator"."""
        return self.info.kind

    @property
    def memory(self) -> int:
        """The bytes of global memory that it has."""
        return self.info.global_memory

    @property
    def local_memory(self) -> int:
        """The bytes of local memory that one work-group may use."""
        return self.info.local_memory

    @property
    def max_work_group_size(self) -> int:
        """The most work-items in a group. A kernel that needs many registers may get fewer."""
        return self.info.max_group_size

    @property
    def extensions(self) -> tuple[str, ...]:
        """The names of its OpenCL extensions, as in `"cl_khr_fp64" in device.extensions`."""
        return self.info.extensions

    @property
    def memory_in_use(self) -> int:
        """The bytes that this process's arrays and images take on it."""
        sessions = filter(None, (backend.current for backend in self.backends.values()))
        return sum(sum(session.memory_in_use().values()) for session in sessions)

    def __repr__(self) -> str:
        return f"<Device {self.name!r}: {self.kind}, {self.platform}>"

    def _repr_html_(self) -> str:
        return device_details(self.info)._repr_html_()

    def new_backend(self, environment: Mapping[str, str] | None = None) -> Backend:
        """A worker of its own on this device, whose crashes cost no one else's arrays."""
        backend = Backend(self.info, partial(self._connect, environment or {}), isolated=True)
        backend.check = None
        return backend

    def _connect(self, environment: Mapping[str, str]) -> Runtime:
        spare = None if environment else catalogue.take_spare(self.driver)
        runtime = (
            spare.runtime if spare else RemoteRuntime(self.driver.environment() | {**environment})
        )
        try:
            (spare or runtime).open(self.platform, self.name, self.ordinal)
        except BaseException:
            runtime.close()
            raise
        if self.kind == "gpu" and usable_cores() > 2:  # the kernel needs none of the cores
            runtime.worker.spin_seconds = _GPU_SPIN_SECONDS
        return runtime

    def _connect_in_process(self) -> Runtime:
        ensure_cache_folder()
        from cllab.runtime.opencl.opencl_runtime import OpenCLRuntime

        # The loader reads its list once, so show it all that may be asked for later.
        for driver in [*(d for d in find_drivers() if not d.simulated), self.driver]:
            driver.expose()
        runtime = OpenCLRuntime()
        runtime.open(self.platform, self.name, self.ordinal)
        return runtime


class Catalogue:
    """Asks each driver for its devices, once, in a worker that then goes on to run one."""

    def __init__(self) -> None:
        self.problems: dict[Driver, str] = {}
        self._devices: dict[Driver, list[Device]] = {}
        self._spares: dict[Driver, Spare] = {}
        self._lock = threading.RLock()

    @contextmanager
    def browsing(self) -> Iterator[None]:
        """Inside, the workers that listed devices stay ready to open one."""
        with self._lock:
            try:
                self._spares |= head_start.take()
                yield
            finally:
                while self._spares:
                    self._spares.popitem()[1].runtime.close()

    def devices(self, drivers: list[Driver]) -> list[Device]:
        """Call it inside `browsing`."""
        unasked = [driver for driver in drivers if not self._devices.get(driver)]
        for driver in unasked:
            if driver not in self._spares:
                self._spares[driver] = Spare(driver)
        for driver in unasked:
            self._devices[driver] = self._ask(driver)
        return [device for driver in drivers for device in self._devices[driver]]

    def take_spare(self, driver: Driver) -> Spare | None:
        spare = self._spares.get(driver)  # it stays until the wait is over, so that Stop ends it
        return self._spares.pop(driver, None) if spare and spare.is_usable() else None

    def _ask(self, driver: Driver) -> list[Device]:
        try:
            infos = list(map(_within_limit, self._spares[driver].devices()))
        except (DriverFault, Unresponsive) as error:
            self._spares.pop(driver).runtime.close()
            self.problems[driver] = f"failed ({str(error) or 'no answer'})"
            return []
        # The loader lists none on a machine with no driver installed, and is not broken.
        self.problems[driver] = "" if infos or not driver.library else "lists no device"
        known = {device.info for devices in self._devices.values() for device in devices}
        twins: Counter[tuple[str, str]] = Counter()
        devices = []
        for info in infos:
            if info not in known:  # one driver may be installed under two names
                devices.append(Device(info, driver, twins[info.platform, info.name]))
            twins[info.platform, info.name] += 1
        return devices


def _within_limit(info: DeviceInfo) -> DeviceInfo:
    """A CPU's driver offers the whole machine's memory, even in a container."""
    if info.kind != "cpu":
        return info
    memory = min(info.global_memory, usable_memory())
    return replace(info, global_memory=memory, max_allocation=min(info.max_allocation, memory))


catalogue = Catalogue()
