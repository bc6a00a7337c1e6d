"""Choosing how each device array is protected from a kernel that may overrun it."""

from collections.abc import Sequence

from cllab.engine.binding.arguments import Argument, DeviceArgument
from cllab.engine.devices.session import Queue
from cllab.engine.devices.work import Completion
from cllab.engine.memory.array_guards import GuardReading
from cllab.engine.memory.region import Region
from cllab.engine.memory.view_guards import NeighbourWatch, neighbours_within

# A copy also shows a write that leaves a neighbour's value as it was, but takes time by its size.
_ALWAYS_COPIED_BYTES = 256 << 10


def protect(
    queue: Queue,
    arguments: Sequence[Argument],
    exposed: Sequence[DeviceArgument],
    operands: Sequence[tuple[Region, bool]] = (),
) -> list[Completion]:
    """Call it before staging `arguments`: all those of a launch, or of a recording's launches.

    `operands` are what a recording uses besides, each with whether it is written.
    """
    arrays = [each for each in arguments if isinstance(each, DeviceArgument)] if exposed else []
    completions: list[Completion] = []
    while exposed:
        first, region = exposed[0], exposed[0].region
        suspects = [each.slot for each in exposed if _is_same_view(each, first)]
        exposed = [each for each in exposed if not _is_same_view(each, first)]
        if not first.direct:
            first.owner.suspects = suspects
        elif not (region.guarded and region.guarded.start):
            continue  # pyopencl's, or too large
        elif region.is_whole:
            completions.append(GuardReading(queue, region.guarded, suspects))
        else:
            same = [each for each in arrays if _is_same_view(each, first)]
            others = [(each.region, each.slot.written) for each in arrays if each not in same]
            others += operands
            written = [other for other, is_written in others if is_written]
            can_copy = not any(region.overlaps(other) for other, _ in others)
            if can_copy and (
                not queue.blocking
                or region.layout.nbytes <= _ALWAYS_COPIED_BYTES
                or neighbours_within(region, written).any()
            ):
                for each in same:
                    each.direct, each.alias_of = False, None if each is first else first
                first.suspects = suspects
            elif queue.blocking:
                completions.append(NeighbourWatch(queue, region, suspects, written))
            else:
                completions.append(GuardReading(queue, region.guarded, suspects, whole=False))
    return completions


def _is_same_view(one: DeviceArgument, other: DeviceArgument) -> bool:
    """Whether a kernel gets one buffer for both."""
    if not (one.direct and other.direct):
        return one.owner is other.owner
    first, second = ((a.region.memory, a.region.offset, a.array.nbytes) for a in (one, other))
    return first == second
