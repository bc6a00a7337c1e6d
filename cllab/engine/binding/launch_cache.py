"""Launches that have passed every check, so that their like can skip the checks."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from cllab.engine.binding.arguments import DeviceArgument, Slot, local_bytes
from cllab.engine.binding.markers import Local
from cllab.engine.binding.overruns import row_lengths
from cllab.engine.binding.ranges import RangeRequest
from cllab.engine.devices.incoming import await_value, incoming
from cllab.engine.devices.work import Run
from cllab.engine.memory.array import Array
from cllab.model.errors import ArgumentError
from cllab.model.ndrange import NDRange
from cllab.model.signature import Signature
from cllab.runtime.protocol import KernelArg

_MAX_FORMS = 256

# Gives the packed arguments and the form, or None for a launch that needs more than that.
_Reader = Callable[[RangeRequest, Sequence[object]], tuple[tuple[KernelArg, ...], Hashable] | None]

_READER = """\
def read(request, args):
    try:
        [{given}] = args
    except ValueError:
        return None
    if incoming and {are_arrays}:
        await_value(({values}))
    try:
        if {conditions}:
            {steps}
            return ({packed}), (request, {form})
    except (ValueError, KeyError, ArgumentError):
        pass
"""


class LaunchCache:
    """Of one kernel, and only launches that transfer nothing.

    A launch's form is all that the checks read: the range asked for, the arrays' shapes, whether
    each is whole, the sizes of local memory, and the values that are row lengths.
    """

    def __init__(self, signature: Signature, slots: Sequence[Slot]) -> None:
        self.read = _reader(signature, slots)
        self.ranges: dict[Hashable, NDRange] = {}  # by form
        self.exposed: list[Slot] = []  # through which some form may overrun an array
        self.check: str | None = None  # the backend's, when they were added

    def add(
        self,
        request: RangeRequest,
        args: Sequence[object],
        ndrange: NDRange,
        exposed: Sequence[DeviceArgument],
        check: str | None,
    ) -> None:
        if not all(argument.region.is_whole for argument in exposed):
            return  # a view needs work at each launch, to protect its neighbours
        if found := self.read(request, args):
            if len(self.ranges) >= _MAX_FORMS or check != self.check:
                self.ranges, self.check = {}, check
            self.exposed += [each.slot for each in exposed if each.slot not in self.exposed]
            self.ranges[found[1]] = ndrange

    def leave_unverified(self, run: Run, packed: Sequence[Any]) -> None:
        """Has the next wait or read look at the guards, which would double a launch's cost."""
        queue = run.queue
        if queue is None:
            queue = run.behind = self.exposed[0].session.default
        for slot in self.exposed:
            queue.unverified.setdefault((packed[slot.position], slot), run.event)


def _reader(signature: Signature, slots: Sequence[Slot]) -> _Reader:
    """Written out for this kernel, it takes a third of a loop's time. It holds no user's text."""
    pitches = row_lengths(signature)
    names: dict[str, Any] = {"Array": Array, "Local": Local, "ArgumentError": ArgumentError}
    names |= {"incoming": incoming, "await_value": await_value}
    conditions, steps, form = [], [], []
    arrays: list[str] = []
    for at, slot in enumerate(slots):
        given, packed = f"given{at}", f"packed{at}"
        is_local = slot.param.space == "local"
        if slot.pack or is_local:
            names[f"pack{at}"] = slot.pack or partial(local_bytes, slot)
            conditions.append(f"type({given}) is {'Local' if is_local else 'not Array'}")
            steps.append(f"{packed} = pack{at}({given})")
            if is_local or slot.param.name in pitches:
                form.append(packed)
        else:
            conditions.append(f"type({given}) is Array and {given}.memory.handle")
            steps.append(f"{packed}, shapes{at} = {given}.accepted[{slot.key}]")
            form.append(f"shapes{at}")
            arrays.append(f"type({given}) is Array")
    source = _READER.format(
        given=", ".join(f"given{at}" for at in range(len(slots))),
        conditions=" and ".join(conditions) or "True",
        are_arrays=" and ".join(arrays) or "True",
        values="".join(f"given{at}, " for at, slot in enumerate(slots) if slot.pack),
        steps="; ".join(steps),
        packed="".join(f"packed{at}, " for at in range(len(slots))),
        form=", ".join(form),
    )
    exec(source, names)
    read: _Reader = names.pop("read")  # or a cycle would keep the session's objects alive
    return read
