"""A kernel with a range: binding, running, and bringing the results home."""

import operator
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cllab.core.backend import Backend
from cllab.core.binding.aliases import check_unwritable, share_buffers
from cllab.core.binding.arguments import Argument, bind
from cllab.core.binding.ranges import RangeRequest, check_local_memory, resolve_range
from cllab.core.binding.reach import check_reach
from cllab.core.build import BuiltKernel
from cllab.core.images.arguments import check_images
from cllab.core.queue import Queue, await_elsewhere, open_recordings
from cllab.core.selection import active, active_backend
from cllab.core.spans import recorders
from cllab.core.stream import Stream
from cllab.core.transfer.loans import Loan
from cllab.core.work import Lease, Run, Work
from cllab.model.errors import KernelFault
from cllab.model.ndrange import NDRange
from cllab.model.units import format_bytes
from cllab.runtime.protocol import MAX_OUTPUT_BYTES, KernelArg

if TYPE_CHECKING:
    from cllab.core.kernel import Kernel
    from cllab.tools.bench import Timing
    from cllab.tools.check import Report
    from cllab.tools.trace import Trace


@dataclass
class Call:
    """A launch whose arguments and range have passed every check. It can run once."""

    built: BuiltKernel
    arguments: list[Argument]
    ndrange: NDRange


class Launch:
    """What `kernel.over(...)` returns. Call it, any number of times, with the arguments."""

    def __init__(
        self,
        kernel: "Kernel",
        request: RangeRequest,
        stream: Stream | None = None,
        after: tuple[Work, ...] = (),
        backend: Backend | None = None,
    ) -> None:
        self._kernel = kernel
        self._request = request
        self._stream = stream
        self._after = after
        self._backend = stream._backend if stream else backend  # None: the active one
        self._checked: tuple[BuiltKernel, NDRange] | None = None

    def __call__(self, /, *args: object, **by_name: object) -> Run:
        """Blocks until the results are in place, unless it is on a stream."""
        if open_recordings and (add := open_recordings.get(threading.get_ident())):
            recorded: Run = add(self, args, by_name)
            return recorded
        if self._checked and not by_name:
            built, ndrange = self._checked
            binders = built.quick_binders
            if len(args) == len(binders) and self._is_current(built):
                packed: list[Any] = list(map(operator.call, binders, args))
                if None not in packed:
                    return self._repeat(built, ndrange, packed)
        call = self._prepare(args, by_name)
        check_reach(call.built.signature, call.arguments, call.ndrange)
        return self._run(call)

    def check(self, /, *args: object, **by_name: object) -> "Report":
        """Looks for bad indices, races, unset values and divergent barriers, on copies."""
        from cllab.tools.check import check

        return check(self, args, by_name)

    def trace(self, /, *args: object, **by_name: object) -> "Trace":
        """Records which work-item reads and writes which element, on copies."""
        from cllab.tools.trace import trace

        return trace(self, args, by_name)

    def bench(self, /, *args: object, **by_name: object) -> "Timing":
        """Times the kernel on the device, on copies."""
        from cllab.tools.bench import bench

        return bench(self, args, by_name)

    def __repr__(self) -> str:
        request = self._request
        ndrange = request.sizes and NDRange(request.sizes, request.local, request.offset)
        return f"<Launch of {self._kernel.name} over {ndrange or 'its arrays'}>"

    def _is_current(self, built: BuiltKernel) -> bool:
        kernel, backend = self._kernel, self._backend or active.backend
        program = kernel._program
        if program._watched or program._retired or kernel._retired:
            return kernel._built(backend or active_backend()) is built
        return backend is not None and backend.current is built.session and not built.session.ended

    def _repeat(self, built: BuiltKernel, ndrange: NDRange, packed: Sequence[KernelArg]) -> Run:
        """A launch that transfers nothing, and whose like has passed every check."""
        session, stream, name = built.session, self._stream, built.label.name
        queue = stream._open_queue() if stream else session.default
        with session:
            if self._after or recorders or (session.timeout if stream else session.busy):
                queue.begin(self._after)
                return _enqueue(queue, built, ndrange, packed, ())
            run = Run(name, ndrange, session.info.name)
            if stream:
                queue.post(run, name, built.resource.handle, packed, ndrange)
            else:
                run._seconds = queue.run(name, built.resource.handle, packed, ndrange)
            return run

    def _prepare(self, args: Sequence[object], by_name: Mapping[str, object]) -> Call:
        """Makes every check, and changes nothing."""
        backend = self._backend or active_backend()
        backend.live_session()
        built = self._kernel._built(backend)
        signature, info = built.signature, backend.info
        arguments = bind(signature, built.slots, args, by_name)
        share_buffers(arguments)
        check_images(arguments)
        check_unwritable(arguments, blocking=self._stream is None)
        ndrange = resolve_range(self._request, signature, arguments, info)
        check_local_memory(signature.name, built.driver.local_bytes, arguments, ndrange, info)
        return Call(built, arguments, ndrange)

    def _run(self, call: Call) -> Run:
        built, ndrange = call.built, call.ndrange
        queue = self._stream._open_queue() if self._stream else built.session.default
        await_elsewhere(queue, self._after)
        if not ndrange.count:
            return Run(built.signature.name, ndrange, built.session.info.name)
        for argument in call.arguments:
            argument.await_earlier_work()
        leases: list[Lease] = []
        try:
            with built.session:
                queue.begin(self._after)
                packed = [argument.lend(queue, leases) for argument in call.arguments]
                if built.signature.prints:
                    return _enqueue_printing(queue, built, ndrange, packed, leases)
                run = _enqueue(queue, built, ndrange, packed, leases)
        except KernelFault as fault:
            if built.session.ended:
                _add_overrun(fault, leases)
            raise
        if self._request.sizes:
            self._checked = (built, ndrange)
        return run


def _enqueue(
    queue: Queue,
    built: BuiltKernel,
    ndrange: NDRange,
    packed: Sequence[KernelArg],
    leases: Sequence[Lease],
) -> Run:
    name = built.label.name
    run = Run(name, ndrange, built.session.info.name)
    event = queue.launch(built.resource.handle, packed, ndrange, built.label)
    if leases:
        queue.running = name  # fetching may allocate, and so meet the kernel's crash
        for lease in leases:
            lease.fetch()
        queue.running = ""
    queue.submit(run, leases, event, name)
    return run


def _enqueue_printing(
    queue: Queue,
    built: BuiltKernel,
    ndrange: NDRange,
    packed: Sequence[KernelArg],
    leases: Sequence[Lease],
) -> Run:
    """It waits even on a stream, or the text would land under some later cell."""
    printed = bytearray()
    try:
        with queue.runtime.capture() as printed:
            run = _enqueue(queue, built, ndrange, packed, leases).wait()
    finally:
        text = printed[:MAX_OUTPUT_BYTES].decode(errors="replace")
        if len(printed) > MAX_OUTPUT_BYTES:
            text += f"\n[output past {format_bytes(MAX_OUTPUT_BYTES)} was dropped]\n"
        print(text, end="", file=sys.stdout, flush=True)
    run.output = text
    return run


def _add_overrun(fault: KernelFault, leases: Sequence[Lease]) -> None:
    """A kernel that ran off an array's end usually went through its guard before it crashed."""
    findings = (lease.overrun() for lease in leases if isinstance(lease, Loan))
    if finding := next(filter(None, findings), ""):
        fault.args = (f"{finding} {fault}",)
