"""Programs and kernels, which build themselves on whichever device they are used on."""

from typing import NoReturn

from cllab.engine.binding.arguments import Slot
from cllab.engine.binding.host_launch_cache import HostLaunchCache
from cllab.engine.binding.launch_cache import LaunchCache
from cllab.engine.build.compiler import DriverCompiler, Foresight
from cllab.engine.build.source import whole_source
from cllab.engine.devices.backend import Backend
from cllab.engine.devices.selection import active_backend
from cllab.engine.devices.session import Resource, Session
from cllab.engine.devices.spans import Label
from cllab.frontends.interface import Build, FrontEnd
from cllab.model.errors import ArgumentError, BuildError
from cllab.model.signature import DriverKernel, Signature


class BuiltKernel:
    """A kernel in one session."""

    def __init__(self, program: Resource, driver: DriverKernel, signature: Signature) -> None:
        with program.session as session:
            self.session = session
            self.driver = driver
            self.signature = signature
            self.label = Label(signature.name, "kernel")
            self.resource = Resource(session, program)
            session.runtime.kernel(self.resource.handle, program.handle, driver.name)
            self.slots = [Slot(session, signature, at) for at in range(len(signature.params))]
            self.launch_cache = LaunchCache(signature, self.slots)
            self.host_launch_cache = HostLaunchCache(signature, self.slots)


class ProgramBuilds:
    """One program's build in each session. It is built on `backend` at once.

    Unless `watched` is false, it is built again after an edit to what it includes or links.
    """

    def __init__(
        self,
        front_end: FrontEnd,
        backend: Backend,
        *,
        watched: bool = True,
        foresee: Foresight | None = None,
    ) -> None:
        self._foresee = foresee
        self.front_end = front_end
        self.watched = watched and front_end.can_go_stale
        self.retired = ""  # why it must not run
        self._builds: dict[Session, tuple[Build, dict[str, BuiltKernel]]] = {}
        backend.live_session()
        self.latest = self.build_on(backend)

    @property
    def signatures(self) -> dict[str, Signature]:
        """As last built, by the names that the user wrote, in the order of the source."""
        return {signature.name: signature for signature in self.latest.signatures.values()}

    @property
    def source(self) -> str:
        """One OpenCL C text, with its defines, includes and libraries in it."""
        backend = active_backend()
        build = self.build_on(backend)
        return whole_source(self.front_end, build, DriverCompiler(backend))

    def build_on(self, backend: Backend) -> Build:
        if self.retired:
            raise BuildError(self.retired)
        if self.watched and (front_end := self.front_end.refreshed()) is not self.front_end:
            self.front_end, self._builds = front_end, {}
        if found := self._builds.get(backend.session()):
            return found[0]
        build = self.latest = self.front_end.build(DriverCompiler(backend, self._foresee))
        kept = {session: old for session, old in self._builds.items() if not session.ended}
        self._builds = {**kept, build.compiled.program.session: (build, {})}
        return build

    def built_kernel(self, name: str, backend: Backend) -> BuiltKernel:
        build = self.build_on(backend)
        program = build.compiled.program
        kernels = self._builds.setdefault(program.session, (build, {}))[1]
        if name in kernels:
            return kernels[name]
        for driver in build.compiled.result.kernels:
            if (signature := build.signatures.get(driver.name)) and signature.name == name:
                return kernels.setdefault(name, BuiltKernel(program, driver, signature))
        raise BuildError(
            f"The program no longer has a kernel {name} when built for {backend.info.name}. "
            "Look for an #if or an edited header that leaves it out."
        )

    def __reduce__(self) -> NoReturn:
        raise ArgumentError(
            "A program or kernel cannot be copied or pickled. Pass its source, and build it there."
        )


class KernelBuilds:
    """One kernel of a program, on any device."""

    def __init__(self, program: ProgramBuilds, name: str) -> None:
        self.program = program
        self.name = name
        self.signature = program.signatures[name]  # as last built
        self.retired = ""  # why it must not run
        self.last_launched: BuiltKernel | None = None

    def built(self, backend: Backend) -> BuiltKernel:
        """For cllab's own use: the kernel as it is built on that backend."""
        if self.retired:
            raise BuildError(self.retired)
        built = self.program.built_kernel(self.name, backend)
        self.signature = built.signature
        return built

    def __reduce__(self) -> NoReturn:
        self.program.__reduce__()
