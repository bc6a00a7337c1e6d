"""Choosing the kind of argument that each value makes."""

import math
from collections.abc import Sequence

from cllab.engine.binding.arguments import (
    Argument,
    DeviceArgument,
    FixedArgument,
    HostArgument,
    NullArgument,
    Slot,
    local_bytes,
)
from cllab.engine.binding.markers import Local, Out, bare
from cllab.engine.devices.incoming import await_value
from cllab.engine.images.image import Image
from cllab.engine.images.image_arguments import bind_image
from cllab.engine.memory.adoption import is_pyopencl
from cllab.engine.memory.array import Array
from cllab.model.dialect import worded
from cllab.model.errors import ArgumentError
from cllab.model.signature import Signature


def bind(signature: Signature, slots: Sequence[Slot], values: Sequence[object]) -> list[Argument]:
    try:
        arguments = [bind_one(slot, value) for slot, value in zip(slots, values, strict=True)]
        if signature.language == "cuda":
            _check_capacities(arguments)
        return arguments
    except ArgumentError as error:
        raise ArgumentError(f"{worded(str(error), signature.language)}\n  {signature}") from None


def _check_capacities(arguments: Sequence[Argument]) -> None:
    for each in arguments:
        if 0 < (most := each.slot.param.capacity) < (count := math.prod(each.shape or ())):
            raise each.slot.refusal(
                f"it is declared with {most:,} elements, and the array has {count:,}. Declare it "
                "larger, or pass fewer."
            )


def bind_one(slot: Slot, value: object) -> Argument:
    if is_pyopencl(given := bare(value)):
        from cllab.engine.binding.pyopencl_objects import bind_pyopencl  # it imports pyopencl

        return bind_pyopencl(slot, given)
    if slot.param.space == "local":
        return FixedArgument(slot, value, local_bytes(slot, value))
    if isinstance(value, Local):
        raise slot.refusal("cllab.local(...) is for local pointers. Pass an array or a value.")
    upload = not isinstance(value, Out)
    if isinstance(value, Out):
        if slot.param.kind == "value" or slot.param.const:
            raise slot.refusal("cllab.out(...) is for arrays that the kernel writes. Leave it out.")
        # A kernel that reads the array, or never writes it, would bring back stale memory.
        upload, value = slot.read or not slot.written, value.value
    if slot.param.kind in ("image", "sampler"):
        return bind_image(slot, value, upload=upload)
    if isinstance(value, Image):
        raise slot.refusal(
            f"it was given an image. Declare it image{value.kind}_t, or pass {slot.name}.numpy()."
        )
    if slot.pack:
        if isinstance(value, Array):
            raise slot.refusal(
                "it was given a device array. Pass a value, such as x.item(), or declare a"
                " global pointer so that it stays on the device."
            )
        await_value(value)
        return FixedArgument(slot, value, slot.pack(value))
    if value is None and upload:
        return NullArgument(slot)
    if isinstance(value, Array):
        return DeviceArgument(slot, value)
    return HostArgument(slot, value, upload=upload)
