"""A device's compiler as front ends see it: cached, timed, and guarded against its own crashes."""

import contextlib
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace

from cllab.engine.devices.backend import Backend
from cllab.engine.devices.session import Resource, Session
from cllab.engine.devices.spans import Label, host_span
from cllab.frontends.interface import Compiled, Preview
from cllab.model.device_info import DeviceInfo
from cllab.model.errors import KernelFault
from cllab.runtime.protocol import BuildRequest, Unit

Foresight = Callable[[Backend, Preview], None]

_UNOPTIMISED = "-cl-opt-disable"
_CACHED_PROGRAMS = 128
_crashers: set[tuple[DeviceInfo, int]] = set()  # with the hash of a request


class DriverCompiler:
    """See `frontends.interface.Compiler`. Each `Compiled.program` is a `Resource`."""

    def __init__(self, backend: Backend, foresee: Foresight | None = None) -> None:
        self._foresee = foresee
        self._backend = backend
        self.info = backend.info

    def macros(self, standard: str | None) -> dict[str, str]:
        return self._backend.macros(standard)

    def compile(self, request: BuildRequest, name: str, *, retry: bool = True) -> Compiled:
        if not (retry and self._backend.isolated) and not self._crashes(request):
            return self._cached(request, name)
        notices = []
        if not self._crashes(request):
            has_arrays = bool(self._backend.session().memory_in_use())
            with contextlib.suppress(KernelFault):
                return self._cached(request, name)
            if has_arrays:
                notices.append(
                    "The worker crashed during this build: arrays on the device were lost."
                )
            # The cause may have been a kernel in flight, or the system.
            with contextlib.suppress(KernelFault):
                return replace(self._cached(request, name), notices=tuple(notices))
            _crashers.add((self.info, hash(request)))  # so that a later worker's arrays are spared
        units = tuple(Unit(code, (*flags, _UNOPTIMISED)) for code, flags in request.units)
        compiled = self._cached(replace(request, units=units), name)
        notices.append(
            f"The compiler of {self.info.name} crashed on this program, so it was built again with "
            f"{_UNOPTIMISED}, and may run slower."
        )
        return replace(compiled, added_flags=(_UNOPTIMISED,), notices=tuple(notices))

    def kernel_names(self, request: BuildRequest) -> list[str]:
        return [kernel.name for kernel in self._cached(request, "").result.kernels]

    def foresee(self, preview: Preview) -> None:
        if self._foresee:
            self._foresee(self._backend, preview)

    def _crashes(self, request: BuildRequest) -> bool:
        return (self.info, hash(request)) in _crashers

    def _cached(self, request: BuildRequest, name: str) -> Compiled:
        """An unchanged request is not built again. One with no name is left out of profiles."""
        with self._backend.session() as session:
            cache = session.owned(_program_cache)
            if request in cache:
                cache.move_to_end(request)
                return cache[request]
            program = Resource(session)
            timed = host_span(Label(name, "build"), self.info.name)
            with timed if name else contextlib.nullcontext():
                result = session.runtime.build(program.handle, request)
                compiled = Compiled(program, result, request)
            if not compiled.result.failure:
                cache[request] = compiled
                if len(cache) > _CACHED_PROGRAMS:
                    cache.popitem(last=False)
            return compiled


def _program_cache(session: Session) -> OrderedDict[BuildRequest, Compiled]:
    return OrderedDict()
