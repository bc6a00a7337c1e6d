"""A kernel with a range, to be called many times."""

import threading
from collections.abc import Mapping, Sequence

from cllab.engine.binding.parameters import in_order
from cllab.engine.binding.range_array import RangeArray
from cllab.engine.binding.ranges import RangeRequest
from cllab.engine.build.builds import BuiltKernel, KernelBuilds
from cllab.engine.devices.backend import Backend
from cllab.engine.devices.incoming import incoming
from cllab.engine.devices.interrupts import listen_for_stop
from cllab.engine.devices.queue import await_elsewhere, open_recordings
from cllab.engine.devices.queued import current_queue
from cllab.engine.devices.selection import active, active_backend
from cllab.engine.devices.session import Queue
from cllab.engine.devices.spans import are_logged, recorders
from cllab.engine.devices.stream import Stream
from cllab.engine.devices.work import Run, Work
from cllab.engine.launch.invocation import Invocation, enqueue
from cllab.model.errors import KernelFault
from cllab.model.ndrange import NDRange
from cllab.runtime.protocol import KernelArg


class Launcher:
    """A kernel and a range. It makes an invocation of each call, unless the launch cache has it."""

    def __init__(
        self,
        kernel: KernelBuilds,
        request: RangeRequest,
        stream: Stream | None = None,
        after: tuple[Work, ...] = (),
        backend: Backend | None = None,
        array: RangeArray | None = None,
    ) -> None:
        self.kernel = kernel
        self.request = request
        self.array = array  # that the range was taken from
        self.stream = stream
        self.after = after
        self.backend = stream.backend if stream else backend  # None: the active one
        self._built = kernel.last_launched

    def __call__(self, /, *args: object, **by_name: object) -> Run:
        """Blocks until the results are in place, unless it is on a stream or queued."""
        if open_recordings and (recording := open_recordings.get(threading.get_ident())):
            recorded: Run = recording.add_launch(self, args, by_name)
            return recorded
        try:
            built = self._built
            if built and not by_name:
                cache = built.launch_cache
                request = self.placed(args) if self.array else self.request
                if found := cache.read(request, args):
                    ndrange = cache.ranges.get(found[1])
                    if ndrange and (run := self._repeat(built, found[0], ndrange)):
                        if cache.exposed:
                            cache.leave_unverified(run, found[0])
                        return run
                elif built.host_launch_cache.forms and (
                    run := self._repeat_on_host(built, request, args)
                ):
                    return run
            call = self.prepare(args, by_name, blocking=self.stream is None)
            is_settled = self.screen(call)
            call.check_overrun()
            run = call.run(self._queue_for(call), self.after)
        except KernelFault as fault:
            self.explain(fault, args, by_name)
            raise
        if is_settled:
            self._remember(call, args)
        return run

    def screen(self, call: Invocation) -> bool:
        """A subclass may check a launch before it runs. Returns whether its like can skip that."""
        return True

    def needs_screening(self, call: Invocation) -> bool:
        """Whether `screen` would look at the call's data."""
        return False

    def explain(
        self, fault: KernelFault, args: Sequence[object], by_name: Mapping[str, object]
    ) -> None:
        """A subclass may add to the error of a launch that failed."""

    def placed(self, values: Sequence[object]) -> RangeRequest:
        """The request, with the parameters that its array is passed for, or last was."""
        request, array = self.request, self.array
        like = request.like
        if array and like and (places := array.places(values)) and places != like[2:]:
            request = self.request = RangeRequest(*request[:3], (like[0], like[1], *places))
        return request

    def _queue_for(self, call: Invocation) -> Queue:
        if self.stream:
            return self.stream.open_queue()
        session = call.built.session
        is_users = call.backend.check is not None
        return current_queue(session) if is_users and call.stays_on_device() else session.default

    def _remember(self, call: Invocation, args: Sequence[object]) -> None:
        built, ndrange, check = call.built, call.ndrange, call.backend.check
        has_locals = any(slot.param.space == "local" for slot in built.slots)
        # Local memory with no group size may earn a notice, every time.
        if built.signature.prints or not ndrange.count or (has_locals and not ndrange.local):
            return
        self._built = self.kernel.last_launched = built
        exposed = call.exposed()
        built.launch_cache.add(call.request, args, ndrange, exposed, check)
        if not exposed:
            built.host_launch_cache.add(call.request, args, call.arguments, ndrange, check)

    def _is_current(self, built: BuiltKernel, check: str | None) -> bool:
        """Whether `built` is still the kernel to run, with the checks that its cache had."""
        kernel, backend = self.kernel, self.backend or active.backend
        if backend is None or backend.check != check:
            return False
        if kernel.program.watched or kernel.program.retired or kernel.retired:
            return kernel.built(backend) is built
        return backend.current is built.session and not built.session.ended

    def _repeat(
        self, built: BuiltKernel, packed: tuple[KernelArg, ...], ndrange: NDRange
    ) -> Run | None:
        """A launch that the cache has."""
        session, check = built.session, built.launch_cache.check
        if not self._is_current(built, check):
            return None
        if self.stream:
            queue = self.stream.open_queue()
        else:
            queue = current_queue(session) if check else session.default
        if self.after or recorders or (session.busy if queue.blocking else session.timeout):
            await_elsewhere(queue, self.after)
            return session.perform(self._enqueue_packed, queue, built, ndrange, packed)
        name = built.label.name
        run = Run(name, ndrange, session.info.name)
        step = (built.resource.handle, packed, ndrange.sizes, ndrange.local, ndrange.offset)
        if queue.blocking:
            run.elapsed = session.perform(queue.run, name, step)
        else:
            session.perform(queue.post, run, name, step)
        return run

    def _repeat_on_host(
        self, built: BuiltKernel, request: RangeRequest, args: Sequence[object]
    ) -> Run | None:
        """None unless the cache has it, and there is nothing to wait for, verify or record."""
        session, cache = built.session, built.host_launch_cache
        if self.stream or self.after or recorders or incoming or are_logged():
            return None
        if session.busy or session.default.unverified or not session.runtime.alive():
            return None
        known = cache.find(request, args)
        if not (known and self._is_current(built, cache.check)):
            return None
        run = Run(built.label.name, known.form.ndrange, session.info.name)
        run.elapsed = session.perform(cache.run, session, built.resource.handle, known)
        return run

    def _enqueue_packed(
        self, queue: Queue, built: BuiltKernel, ndrange: NDRange, packed: Sequence[KernelArg]
    ) -> Run:
        queue.begin(self.after)
        return enqueue(queue, built, ndrange, packed, ())

    def prepare(
        self, args: Sequence[object], by_name: Mapping[str, object], *, blocking: bool = True
    ) -> Invocation:
        """Makes every check, and changes nothing."""
        backend = self.backend or active_backend()
        listen_for_stop()
        backend.live_session()
        values = in_order(self.kernel.built(backend).signature, args, by_name)
        request, bound = self.adapted(self.placed(values), values)
        invocation = Invocation.bind(self.kernel, backend, request, bound, blocking=blocking)
        invocation.values = values
        return invocation

    def adapted(
        self, request: RangeRequest, values: Sequence[object]
    ) -> tuple[RangeRequest, Sequence[object]]:
        """What is bound in place of what was given. A subclass may reshape or refuse it."""
        return request, values
