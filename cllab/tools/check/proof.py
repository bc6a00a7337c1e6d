"""Whether a launch is so plain that a check of it could find nothing."""

from itertools import combinations

from cllab.engine.binding.arguments import Argument, DeviceArgument, HostArgument
from cllab.engine.binding.launch_numbers import LaunchNumbers
from cllab.engine.binding.markers import Out
from cllab.engine.launch.invocation import Invocation
from cllab.model.safety import OwnElement


def is_proved_safe(call: Invocation) -> bool:
    """It reads no data, and takes a time that does not grow with the range."""
    safety = call.signature.safety
    if safety is None:
        return False
    launch = LaunchNumbers(call.arguments, call.ndrange)
    if not launch.cannot_overflow(safety):
        return False
    used = []
    for argument, value in zip(call.arguments, call.values, strict=True):
        use = safety.arrays.get(argument.slot.param.name)
        if use is not None:
            used.append((argument, use))
            if not (launch.fits(argument, use) and _is_set(launch, argument, use, value)):
                return False
        elif isinstance(value, Out):
            return False
    return all(_keep_apart(*first, *second) for first, second in combinations(used, 2))


def _is_set(launch: LaunchNumbers, argument: Argument, use: OwnElement, value: object) -> bool:
    """Whether it reads nothing unset, and leaves nothing so."""
    if not use.read and launch.fills(argument, use):
        return True
    if isinstance(value, Out):
        return False
    return not isinstance(argument, DeviceArgument) or argument.unset() is None


def _keep_apart(first: Argument, one: OwnElement, second: Argument, other: OwnElement) -> bool:
    """Whether, if they share memory, a work-item's element is the same in both."""
    if not (one.written or other.written) or not (one.index and other.index):
        return True  # an image that is written while it is read is copied first
    if not {type(first), type(second)} <= {HostArgument, DeviceArgument}:
        return False  # pyopencl's buffers may overlap unseen
    if isinstance(first, DeviceArgument) and isinstance(second, DeviceArgument):
        if not first.region.overlaps(second.region):
            return True
        if first.region.layout.__array_interface__ != second.region.layout.__array_interface__:
            return False
    elif first.owner is not second.owner:
        return True
    return one.index == other.index and first.slot.param.itemsize == second.slot.param.itemsize
