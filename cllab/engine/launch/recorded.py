"""The steps of a recording, and the commands that one turn of it comes to."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cllab.engine.binding.arguments import Argument, DeviceArgument
from cllab.engine.binding.protection import protect
from cllab.engine.devices.session import Queue, Session
from cllab.engine.devices.spans import Label, unrecorded
from cllab.engine.devices.work import Completion
from cllab.engine.images.image_arguments import DeviceImageArgument
from cllab.engine.launch.invocation import Invocation
from cllab.engine.launch.launcher import Launcher
from cllab.engine.memory.array import Array
from cllab.engine.memory.region import Region
from cllab.engine.operations.dispatch import submit
from cllab.model.assertion import MARKER
from cllab.model.errors import ArgumentError, DeviceError
from cllab.runtime.protocol import Command, KernelArg


class RecordedLaunch(NamedTuple):
    launcher: Launcher
    args: Sequence[object]
    by_name: Mapping[str, object]

    @property
    def name(self) -> str:
        return self.launcher.kernel.name

    def bind(self) -> Invocation:
        """Afresh each time, so that an edited kernel, a freed array or a crash is noticed."""
        call = self.launcher.prepare(self.args, self.by_name)
        call.check_overrun()
        return call


class RecordedOperation(NamedTuple):
    """An array operation, a copy or a fill. It keeps its memory out of the pool."""

    name: str
    commands: Sequence[Command]
    written: Sequence[Region]
    read: Sequence[Region]


Step = RecordedLaunch | RecordedOperation


class Turn:
    """A recording's steps, bound for one replay."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self.name = names_of(steps)
        self._bound = [step.bind() if isinstance(step, RecordedLaunch) else step for step in steps]
        self.calls = [each for each in self._bound if isinstance(each, Invocation)]
        # What the operations use, and whether they write it.
        self._operands = [
            (region, regions is step.written)
            for step in steps
            if isinstance(step, RecordedOperation)
            for regions in (step.written, step.read)
            for region in regions
        ]
        for region, _ in self._operands:
            region.memory.check_alive("An array of the recording", "numpy arrays")
        sessions = {call.built.session for call in self.calls}
        sessions.update(region.session for region, _ in self._operands)
        if len(sessions) > 1:
            raise ArgumentError("A recording is for one device. Make one for each.")
        self.session: Session = sessions.pop()

    def written(self) -> list[Region]:
        arrays = (each for call in self.calls for each in call.arguments if each.slot.written)
        return [
            *(each.region for each in arrays if isinstance(each, DeviceArgument)),
            *(region for region, is_written in self._operands if is_written),
        ]

    def written_images(self) -> list[object]:
        """As they were given."""
        arguments = (each for call in self.calls for each in call.arguments)
        return [
            each.value
            for each in arguments
            if isinstance(each, DeviceImageArgument) and each.slot.param.access != "read_only"
        ]

    def written_memory(self) -> set[object]:
        return set().union(*map(_written_memory, self._bound))

    def save(self) -> Callable[[], None]:
        """Copies all that it writes. The result puts those values back."""
        regions = {(each.serial, each.form): each for each in self.written()}
        saved: list[tuple[Any, Any]] = [(x, x.copy()) for x in map(Array, regions.values())]
        saved += [(image, np.asarray(image)) for image in self.written_images()]

        def restore() -> None:
            for target, values in saved if not self.session.ended else ():
                target[...] = values

        return restore

    def screen(self, *, may_wait: bool) -> None:
        """Checks each launch. One whose data comes from earlier steps takes a trial run of them."""
        written: set[object] = set()
        last_due = 0
        for at, (step, call) in enumerate(zip(self._steps, self._bound, strict=True)):
            if isinstance(step, RecordedLaunch) and isinstance(call, Invocation):
                if not reads_any(call, written):
                    step.launcher.screen(call)
                elif step.launcher.needs_screening(call):
                    last_due = at
                for argument in call.arguments:
                    if isinstance(argument, DeviceArgument):
                        argument.unset_after = None  # a later turn may write more
            written |= _written_memory(call)
        is_repeatable = not any(call.signature.stateful for call in self.calls)
        if last_due and is_repeatable and (may_wait or not self.session.busy):
            self._try_out(self._steps[: last_due + 1])

    def _try_out(self, steps: Sequence[Step]) -> None:
        """Checks each launch and runs it, but for the last. Then all is put back as it was."""
        with unrecorded():
            try:
                restore = self.save()
            except DeviceError:  # there is no room for the copies
                return
            try:
                for at, step in enumerate(steps, 1):
                    if isinstance(step, RecordedOperation):
                        submit(Label(step.name, "kernel"), step.commands, step.written, step.read)
                        continue
                    step.launcher.screen(call := step.bind())
                    if at < len(steps):
                        call.run()
            finally:
                restore()

    def stage(
        self, queue: Queue, watched: Sequence[Region]
    ) -> tuple[list[Command], list[Completion]]:
        """Protects the arrays once for the whole replay. `watched` are read after each turn."""
        calls = [call for call in self.calls if call.ndrange.count]
        packed = {id(call): packed_arguments(call) for call in calls}
        arguments = [argument for call in calls for argument in call.arguments]
        exposed = [each for call in calls for each in call.exposed()]
        others = [*self._operands, *((region, False) for region in watched)]
        completions = protect(queue, arguments, exposed, others)
        commands: list[Command] = []
        for each in self._bound:
            if isinstance(each, RecordedOperation):
                each.written[0].mark_set()
                commands += each.commands
            elif (args := packed.get(id(each))) is not None:
                for argument in each.arguments:
                    if isinstance(argument, DeviceArgument) and not argument.direct:
                        args[argument.slot.position] = argument.stage(queue, completions)
                kernel, shape = each.built.resource.handle, each.ndrange
                commands.append((kernel, tuple(args), shape.sizes, shape.local, shape.offset))
        return commands, completions


def names_of(steps: Sequence[Step]) -> str:
    return ", ".join(dict.fromkeys(step.name for step in steps))


def reads_any(call: Invocation, memory: set[object]) -> bool:
    return any(each.slot.read and _memory_of(each) in memory for each in call.arguments)


def settle_images(calls: Sequence[Invocation]) -> None:
    """Gives images the channel types that their kernels need."""
    for call in calls:
        for argument in call.arguments:
            if (
                isinstance(argument, DeviceImageArgument)
                and argument.spec != argument.window.surface.spec
            ):
                call.built.session.drain()  # an image changes only while no stream can be using it
            argument.await_earlier_work()


def packed_arguments(call: Invocation) -> list[KernelArg]:
    """It refuses a launch that needs anything of the host."""
    built = call.built
    if built.signature.prints and not _has_assertions(call):
        raise ArgumentError(
            f"{built.signature.name} may call printf, so it cannot be recorded. In SPIR-V an "
            "assert counts too: compile it with NDEBUG defined."
        )
    packed = []
    for argument in call.arguments:
        if isinstance(argument, DeviceArgument) and not argument.array.size:
            raise ArgumentError(
                f"{argument.slot.where} is empty, and a recorded launch cannot take an empty "
                "array. Give it one element that the kernel leaves alone."
            )
        completions: list[Completion] = []
        packed.append(argument.stage(built.session.default, completions))
        if completions:
            same = (
                " An image must be whole, and be read as floats by every launch or as integers by"
                " every one. An RGB image that it writes cannot also be read: give it 4 channels."
            )
            built.session.default.advance(built.session.default.last_event)
            raise ArgumentError(
                f"{argument.slot.where} would be copied for each launch, but a recording holds "
                "only work that stays on the device. Pass a device array or image, made before the "
                f"block with cllab.{'image' if argument.slot.param.access else 'array'}"
                f"({argument.slot.name}).{same if argument.slot.param.access else ''}"
            )
    return packed


def _written_memory(step: Invocation | RecordedOperation) -> set[object]:
    if isinstance(step, RecordedOperation):
        return {region.memory for region in step.written}
    return {_memory_of(each) for each in step.arguments if each.slot.written} - {None}


def _memory_of(argument: Argument) -> object:
    if isinstance(argument, DeviceImageArgument):
        return argument.window.surface
    return argument.region.memory if isinstance(argument, DeviceArgument) else None


def _has_assertions(call: Invocation) -> bool:
    return any(
        MARKER in str(unit.code) for unit in call.kernel.program.build_on(call.backend).units
    )
