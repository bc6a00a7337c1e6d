"""Numpy arrays that a launch is proved to overwrite unread, and that so need no upload."""

from collections.abc import Iterator, Sequence

from cllab.engine.binding.arguments import Argument, HostArgument
from cllab.engine.binding.launch_numbers import LaunchNumbers, parameters_in
from cllab.model.ndrange import NDRange
from cllab.model.signature import Signature


def bounding_parameters(signature: Signature) -> set[str]:
    """The integers that say which elements of its pure outputs a kernel writes."""
    uses = signature.safety.arrays.values() if signature.safety else ()
    outputs = [use for use in uses if use.fills and not use.read]
    limits = [limit for use in outputs for each in use.guards | use.fills for limit in each]
    return parameters_in([*(use.index for use in outputs), *(side for x in limits for side in x)])


def overwritten_arrays(
    signature: Signature, arguments: Sequence[Argument], ndrange: NDRange
) -> Iterator[HostArgument]:
    """The proof reads no number but the bounding parameters, so a cache need hold no other."""
    safety = signature.safety
    outputs = [
        (each, use)
        for each in arguments
        if isinstance(each, HostArgument)
        and (use := safety and safety.arrays.get(each.slot.param.name))
        and not use.read
        and _has_only_elements(each)
        and [other for other in arguments if other.owner is each.owner] == [each]
    ]
    if not (safety and outputs and parameters_in(safety.ranges) <= bounding_parameters(signature)):
        return
    numbers = LaunchNumbers(arguments, ndrange)
    if numbers.cannot_overflow(safety):
        yield from (
            each for each, use in outputs if numbers.fits(each, use) and numbers.fills(each, use)
        )


def _has_only_elements(argument: HostArgument) -> bool:
    """A store need not write padding, which may hold something of the user's."""
    param = argument.slot.param
    is_padded = param.dtype is None or param.dtype.base.names or param.lanes == 3
    return not (is_padded or argument.host.unwritable)
