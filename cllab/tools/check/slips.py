"""Remarks that need no run: on a kernel's source, and on how a launch fits it."""

import math

from cllab.engine.images.image_arguments import SamplerArgument
from cllab.engine.launch.invocation import Invocation
from cllab.model import advice
from cllab.model.dialect import worded
from cllab.model.finding import Remark
from cllab.model.ndrange import format_sizes


def source_remarks(call: Invocation) -> list[Remark]:
    """On the kernel and what it calls. The build warned of them, unless it had -w."""
    return list(call.signature.slips.remarks)


def launch_remarks(call: Invocation) -> list[Remark]:
    """On the range and the samplers."""
    normalized = {
        argument.slot.param.name
        for argument in call.arguments
        if isinstance(argument, SamplerArgument) and argument.value.normalized
    }
    sampled = (remark for name, remark in call.signature.slips.if_normalized if name in normalized)
    return [*_unread_axes(call), *dict.fromkeys(sampled)]


def _unread_axes(call: Invocation) -> list[Remark]:
    """A kernel that reads no id at all, such as a counter, is taken to mean that."""
    signature, sizes = call.signature, call.ndrange.sizes
    read = signature.slips.axes
    if signature.slips.head is None:  # there is no source
        read = frozenset(range(signature.dimensions or 0))
    unread = [axis for axis, size in enumerate(sizes) if size > 1 and axis not in read]
    if not read or not unread or not call.ndrange.count:
        return []
    calls = " or ".join(f"get_global_id({axis})" for axis in unread)
    repeats = math.prod(sizes[axis] for axis in unread)
    fix = "or give it a size of 1"
    if read == {0}:
        count = call.ndrange.count
        is_flattened = any(math.prod(each.shape or ()) == count for each in call.arguments)
        size = count if is_flattened else sizes[0]
        fix = f"or use one axis, as in {advice.giving_range([size])}"
    message = (
        f"The range is {format_sizes(sizes)}, but {signature.name} never asks for {calls}, so "
        f"{repeats} work-items at a time do the same work. Read that id in the kernel, {fix}."
    )
    return [Remark(worded(message, signature.language), signature.slips.head)]
