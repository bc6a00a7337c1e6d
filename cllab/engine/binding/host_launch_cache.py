"""Launches on small numpy arrays that have passed every check, so that their like can skip them."""

import itertools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cllab.engine.binding.arguments import (
    Argument,
    DeviceArgument,
    HostArgument,
    Slot,
    local_bytes,
)
from cllab.engine.binding.markers import Out
from cllab.engine.binding.overruns import row_lengths
from cllab.engine.binding.overwritten import bounding_parameters
from cllab.engine.binding.ranges import RangeRequest
from cllab.engine.devices.session import Session
from cllab.engine.devices.work import PinnedBase, base_of
from cllab.engine.memory.array import Array
from cllab.engine.memory.guards import guard_byte, overrun, overrun_fault
from cllab.engine.memory.host_blocks import HostBlock, HostBlocks, Member
from cllab.model.errors import ArgumentError, KernelFault
from cllab.model.ndrange import NDRange
from cllab.model.signature import Signature

_MAX_FORMS = 256
_MAX_BYTES = 16 << 20  # of all its numpy arrays


class _Form(NamedTuple):
    ndrange: NDRange
    members: tuple[Member, ...]
    key: str  # of its block, which other kernels can use too


class KnownLaunch(NamedTuple):
    form: _Form
    packed: list[Any]  # without the numpy arrays' buffers
    arrays: dict[int, NDArray[Any]]  # by position


class HostLaunchCache:
    """Of one kernel, and only blocking launches whose numpy arrays need no conversion.

    A form is as in `LaunchCache`, with each numpy array's dtype, flags and `cllab.out`, and the
    numbers that bound what is written.
    """

    def __init__(self, signature: Signature, slots: Sequence[Slot]) -> None:
        self._name, self._slots = signature.name, slots
        sizes = row_lengths(signature) | bounding_parameters(signature)
        self._sizes = {slot.position for slot in slots if slot.param.name in sizes}
        self.forms: dict[Hashable, _Form] = {}
        self.check: str | None = None  # the backend's, when they were added

    def find(self, request: RangeRequest, args: Sequence[object]) -> KnownLaunch | None:
        found = self._read(request, args)
        form = found and self.forms.get(found[0])
        return KnownLaunch(form, found[1], found[2]) if found and form else None

    def add(
        self,
        request: RangeRequest,
        args: Sequence[object],
        arguments: Sequence[Argument],
        ndrange: NDRange,
        check: str | None,
    ) -> None:
        if not (found := self._read(request, args)):
            return
        members = []
        for position, given in found[2].items():
            argument = arguments[position]
            if not (isinstance(argument, HostArgument) and _is_plain(argument, given)):
                return
            how = argument.binding.upload, argument.binding.written
            members.append(Member(position, given.shape, given.dtype, given.nbytes, *how))
        if not 0 < sum(member.nbytes for member in members) <= _MAX_BYTES or any(
            isinstance(each, DeviceArgument) and not each.direct for each in arguments
        ):
            return
        if len(self.forms) >= _MAX_FORMS or check != self.check:
            self.forms, self.check = {}, check
        self.forms[found[0]] = _Form(ndrange, tuple(members), repr(members))

    def run(self, session: Session, kernel: int, launch: KnownLaunch) -> float:
        """With the session's lock, on an idle device. Returns the kernel's seconds."""
        (ndrange, members, key), packed, arrays = launch
        blocks, name = session.owned(HostBlocks), (key, session.shares_memory)
        block = blocks.take(name, members)
        block.load(arrays, session.default)
        for position, handle in block.handles:
            packed[position] = handle
        step = (kernel, tuple(packed), ndrange.sizes, ndrange.local, ndrange.offset)
        commands = [*block.uploads, step, *block.downloads]
        try:
            seconds = session.default.run_all(self._name, commands, len(block.uploads))
        except BaseException as error:
            if fault := session.recover(error):
                if isinstance(fault, KernelFault) and (finding := self._overrun(block)):
                    fault.cause, fault.advice = finding, str(fault)
                raise fault from None
            raise
        if finding := self._overrun(block):
            fault = overrun_fault(self._name, finding)
            fault.add_advice("Numpy arrays are unchanged.")
            raise fault
        block.deliver(arrays)
        blocks.put(name, block)
        return seconds

    def _overrun(self, block: HostBlock) -> str:
        if not (guards := block.broken_guards()):
            return ""
        member, before, after, _ = guards
        slot, byte = self._slots[member.position], guard_byte(member.position)
        return overrun(self._name, slot.name, slot.param, member.nbytes, before, after, byte)

    def _read(
        self, request: RangeRequest, args: Sequence[Any]
    ) -> tuple[Hashable, list[Any], dict[int, NDArray[Any]]] | None:
        if len(args) != len(self._slots):
            return None
        form: list[object] = [request]
        packed: list[Any] = []
        arrays: dict[int, NDArray[Any]] = {}
        has_views = False
        try:
            for slot, given in zip(self._slots, args):  # noqa: B905 (which is slower)
                value = given.value if type(given) is Out else given
                if slot.pack:
                    if type(given) is Array or value is not given:
                        return None
                    packed.append(slot.pack(given))
                    if slot.position in self._sizes:
                        form.append(packed[-1])
                elif type(value) is np.ndarray:
                    if value.base is not None:
                        if isinstance(base_of(value), PinnedBase):
                            return None
                        has_views = True
                    arrays[slot.position] = value
                    packed.append(None)
                    form += (value.shape, value.dtype, value.flags.num, value is given)
                elif type(given) is Array and given.memory.handle:
                    handle, shapes = given.accepted[slot.key]
                    packed.append(handle)
                    form.append(shapes)
                elif slot.param.space == "local":
                    packed.append(local_bytes(slot, given))
                    form.append(packed[-1])
                else:
                    return None
        except (KeyError, ArgumentError):
            return None
        if has_views:
            pairs = itertools.combinations(arrays.values(), 2)
            if any(itertools.starmap(np.may_share_memory, pairs)):
                return None
        elif len(set(map(id, arrays.values()))) < len(arrays):
            return None
        return tuple(form), packed, arrays


def _is_plain(argument: HostArgument, given: NDArray[Any]) -> bool:
    """Whether the device takes the array's own bytes, and results can go straight back."""
    raw = argument.host.raw
    return (
        raw is not None
        and given.flags.c_contiguous
        and given.dtype.kind in "biufc"
        and (raw.ctypes.data, raw.size) == (given.ctypes.data, given.nbytes)
        and raw.size > 0
        and not (argument.binding.written and argument.host.unwritable)
    )
