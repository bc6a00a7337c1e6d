"""What a range proves: that a kernel runs off an array, or that it stays inside."""

import math
from collections.abc import Sequence
from typing import Any

from cllab.engine.binding.arguments import Argument, DeviceArgument, HostArgument
from cllab.engine.binding.launch_numbers import LaunchNumbers, parameters_in
from cllab.engine.memory.pinned import find_pinned
from cllab.model.errors import KernelFault
from cllab.model.ndrange import NDRange
from cllab.model.signature import Indexing, Signature
from cllab.model.units import plural


def check_overrun(signature: Signature, arguments: Sequence[Argument], ndrange: NDRange) -> None:
    if not (signature.branchless and signature.indexing and ndrange.count):
        return
    by_name = {argument.slot.param.name: argument for argument in arguments}
    overruns = []
    for name, how in signature.indexing.items():
        argument = by_name[name]
        if argument.slot.param.kind == "pointer" and argument.shape is not None:
            last, count = _last_index(how, ndrange, by_name), math.prod(argument.shape)
            if last >= count:
                overruns.append((argument, last, count))
    # Guard zones tell what was really written, so they speak where they can.
    if not overruns or any(_is_guarded(argument) for argument, _, _ in overruns):
        return
    argument, last, count = overruns[0]
    name, past = argument.slot.name, last - count + 1
    raise KernelFault(
        f"{signature.name} would reach {name}[{last}], {past} {plural(past, 'element')} "
        f"past the end of {name}, which has {count} {plural(count, 'element')}. Use a range "
        "that fits, or test the index in the kernel. Nothing was run."
    )


def exposed_arrays(
    signature: Signature, arguments: Sequence[Argument], ndrange: NDRange
) -> list[DeviceArgument]:
    """The device arrays that the launch is not proved to write only inside of."""
    written = [each for each in arguments if isinstance(each, DeviceArgument) and each.slot.written]
    if written and (indexing := signature.indexing):
        by_name = {argument.slot.param.name: argument for argument in arguments}
        written = [
            each
            for each in written
            if not _stays_inside(indexing.get(each.slot.param.name), each, ndrange, by_name)
        ]
    if written and signature.indices:
        numbers = LaunchNumbers(arguments, ndrange)
        written = [
            each
            for each in written
            if (indices := signature.indices.get(each.slot.param.name)) is None
            or not all(
                numbers.stays_below(index, math.prod(each.shape or (0,))) for index in indices
            )
        ]
    return written


def row_lengths(signature: Signature) -> set[str | None]:
    """The parameters whose values `exposed_arrays` reads."""
    pitches = {name for how in (signature.indexing or {}).values() for name in how.pitches}
    return pitches | parameters_in(index for each in signature.indices.values() for index in each)


def _stays_inside(
    how: Indexing | None, argument: Argument, ndrange: NDRange, by_name: dict[str, Argument]
) -> bool:
    if how is None or argument.shape is None:
        return False
    pitches: list[Any] = [by_name[name].value for name in how.pitches if name]
    if any(int(pitch) < 0 for pitch in pitches):
        return False
    return _last_index(how, ndrange, by_name) < math.prod(argument.shape)


def _is_guarded(argument: Argument) -> bool:
    """A slice of a pinned array, or of another argument, has its neighbours for guards."""
    if not isinstance(argument, HostArgument) or not argument.slot.written:
        return False
    pinned = find_pinned(argument.host.raw)
    return argument.host.nbytes == (pinned[0] if pinned else argument.owner.host).nbytes


def _last_index(how: Indexing, ndrange: NDRange, by_name: dict[str, Argument]) -> int:
    sizes, offset = (*ndrange.sizes, 1, 1), (*(ndrange.offset or ()), 0, 0, 0)
    last, stride = offset[0] + sizes[0] - 1, 1
    for axis, name in enumerate(how.pitches, start=1):
        pitch: Any = sizes[axis - 1] if name is None else by_name[name].value
        stride *= int(pitch)
        last += (offset[axis] + sizes[axis] - 1) * stride
    return last
