"""One call of a kernel, checked and ready to run. It is all that a tool receives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from cllab.engine.binding.aliases import check_unwritable, share_buffers
from cllab.engine.binding.arguments import Argument, DeviceArgument, FixedArgument, NullArgument
from cllab.engine.binding.binder import bind
from cllab.engine.binding.markers import Out, out
from cllab.engine.binding.nulls import check_nulls
from cllab.engine.binding.overruns import check_overrun, exposed_arrays
from cllab.engine.binding.overwritten import overwritten_arrays
from cllab.engine.binding.private_memory import stack_advice
from cllab.engine.binding.protection import protect
from cllab.engine.binding.ranges import (
    RangeRequest,
    allows_uneven_groups,
    check_even_groups,
    check_local_memory,
    resolve_range,
)
from cllab.engine.build.builds import BuiltKernel, KernelBuilds
from cllab.engine.devices.backend import Backend
from cllab.engine.devices.queue import await_elsewhere
from cllab.engine.devices.session import Queue
from cllab.engine.devices.work import Completion, Run, Work
from cllab.engine.images.image_arguments import DeviceImageArgument, SamplerArgument, check_images
from cllab.engine.launch.argument_copies import copied_arguments
from cllab.engine.launch.output import run_printing
from cllab.engine.memory.host_buffers import HostBuffer
from cllab.frontends.interface import Lowering
from cllab.model.errors import KernelFault, LaunchError
from cllab.model.ndrange import NDRange
from cllab.model.signature import Signature
from cllab.runtime.protocol import KernelArg


@dataclass
class Invocation:
    """A program, a device, bound arguments and a range. It can run once; `copy` makes another."""

    kernel: KernelBuilds
    backend: Backend
    built: BuiltKernel
    values: Sequence[object]  # as the user gave them, one for each parameter
    arguments: list[Argument]
    ndrange: NDRange
    request: RangeRequest

    @classmethod
    def bind(
        cls,
        kernel: KernelBuilds,
        backend: Backend,
        request: RangeRequest,
        values: Sequence[object],
        *,
        blocking: bool = True,
    ) -> Self:
        """Makes every check but `check_overrun`, which a checker has to do without."""
        built = kernel.built(backend)
        signature, info = built.signature, backend.info
        arguments = bind(signature, built.slots, values)
        if NullArgument in map(type, arguments):
            check_nulls(kernel.program.build_on(backend).units, backend, signature, arguments)
        share_buffers(arguments)
        check_images(arguments)
        check_unwritable(arguments, blocking=blocking)
        try:
            ndrange = resolve_range(request, signature, arguments, info)
            if ndrange.is_uneven and not allows_uneven_groups(
                kernel.program.build_on(backend).units, info
            ):
                check_even_groups(signature, ndrange, info)
            check_local_memory(signature.name, built.driver.local_bytes, arguments, ndrange, info)
        except LaunchError as error:
            error.use_words_of(signature.language)
            raise
        built.session.crash_advice[signature.name] = stack_advice(signature, ndrange, info)
        return cls(kernel, backend, built, values, arguments, ndrange, request)

    @property
    def signature(self) -> Signature:
        return self.built.signature

    def check_overrun(self) -> None:
        """Raises KernelFault if the range is sure to run off an array that has no guards."""
        check_overrun(self.signature, self.arguments, self.ndrange)

    def exposed(self) -> list[DeviceArgument]:
        """The device arrays that it is not proved to write only inside of."""
        return exposed_arrays(self.signature, self.arguments, self.ndrange)

    def lowered(self) -> Lowering:
        """The OpenCL C that runs on its device."""
        program = self.kernel.program
        build = program.build_on(self.backend)
        return program.front_end.lowered(self.signature.name, build)

    def copied_values(self) -> list[object]:
        """Copies of the arguments, which the kernel takes on any device, with any `cllab.out`."""
        pairs = zip(self.values, copied_arguments(self.arguments), strict=True)
        return [out(copy) if isinstance(given, Out) else copy for given, copy in pairs]

    def copy(self, backend: Backend | None = None, values: Sequence[object] | None = None) -> Self:
        """The same range, in another worker if one is given, on `values` or else on copies."""
        backend = backend or self.backend
        backend.live_session()
        request = RangeRequest(self.ndrange.sizes, self.ndrange.local, self.ndrange.offset)
        values = self.copied_values() if values is None else values
        return self.bind(self.kernel, backend, request, values)

    def stays_on_device(self) -> bool:
        """Whether it uses only numbers and cllab's own device memory."""
        own = (FixedArgument, NullArgument, DeviceArgument, DeviceImageArgument, SamplerArgument)
        return all(type(argument) in own for argument in self.arguments)

    def run(self, queue: Queue | None = None, after: Sequence[Work] = ()) -> Run:
        built, ndrange = self.built, self.ndrange
        queue = queue or built.session.default
        await_elsewhere(queue, after)
        if not ndrange.count:
            return Run(built.signature.name, ndrange, built.session.info.name)
        for argument in self.arguments:
            argument.await_earlier_work()
        for output in overwritten_arrays(self.signature, self.arguments, ndrange):
            output.binding.upload = False
        completions: list[Completion] = []

        def stage_and_enqueue() -> Run:
            queue.begin(after)
            if queue.blocking:
                queue.audit()
            completions.extend(protect(queue, self.arguments, self.exposed()))
            packed = [argument.stage(queue, completions) for argument in self.arguments]
            if not built.signature.prints:
                return enqueue(queue, built, ndrange, packed, completions)
            return run_printing(
                queue,
                [self],
                lambda check: enqueue(queue, built, ndrange, packed, [check, *completions]),
            )

        try:
            return built.session.perform(stage_and_enqueue)
        except KernelFault as fault:
            if built.session.ended and not fault.findings:
                _add_overrun(fault, completions)
                _add_nulls(fault, self.arguments)
                fault.use_words_of(built.signature.language)
            raise


def enqueue(
    queue: Queue,
    built: BuiltKernel,
    ndrange: NDRange,
    packed: Sequence[KernelArg],
    completions: Sequence[Completion],
) -> Run:
    name = built.label.name
    run = Run(name, ndrange, built.session.info.name)
    event = queue.launch(built.resource.handle, packed, ndrange, built.label)
    submit_fetched(queue, run, completions, event, name)
    return run


def submit_fetched(
    queue: Queue, run: Run, completions: Sequence[Completion], event: int, name: str
) -> None:
    """Queues what has to follow the kernel of `event`, and then submits the run."""
    if completions:
        # Fetching may allocate, and so meet a crash.
        queue.running, queue.staged = name, completions
        for completion in completions:
            completion.fetch()
        queue.running, queue.staged = "", ()
    queue.submit(run, completions, event, name)


def _add_overrun(fault: KernelFault, completions: Sequence[Completion]) -> None:
    """A kernel that ran off an array's end usually went through its guard before it crashed."""
    findings = (
        completion.overrun() for completion in completions if isinstance(completion, HostBuffer)
    )
    if finding := next(filter(None, findings), ""):
        fault.cause, fault.advice = finding, str(fault)


def _add_nulls(fault: KernelFault, arguments: Sequence[Argument]) -> None:
    if names := [each.slot.name for each in arguments if isinstance(each, NullArgument)]:
        fault.advice += (
            f" None was passed for {' and '.join(names)}: the kernel must test for that, as "
            f"in if ({names[0]}), before each use."
        )
