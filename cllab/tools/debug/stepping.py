"""A work-item's journal as steps, each with its variables."""

import math
from dataclasses import dataclass, replace
from typing import Any

from cllab.analysis.instrument.plan import NumberType
from cllab.analysis.instrument.stand_ins import array_at
from cllab.analysis.instrument.steps.journal import MAX_VALUE, Stop
from cllab.analysis.instrument.steps.plan import CType
from cllab.model.dialect import type_worded
from cllab.model.steps import Access, Frame, Pointer, Step, Turn, Unknown, Variable
from cllab.model.units import counted
from cllab.tools.debug.debuggee import Debuggee
from cllab.tools.debug.recording import Entry, Recording
from cllab.tools.debug.replay import Replay, signed
from cllab.tools.debug.runner import UNSET
from cllab.tools.debug.values import Bytes, decoded

_TOO_LARGE = Unknown(f"over {MAX_VALUE:,} bytes")
_STOPS = {
    Stop.TURNS: "It was cut off here after {turns}, since the loop may never end.",
    Stop.OVERRULED: "It stops here: others in its group went the other way, and a barrier depends "
    "on which.",
    Stop.FAULTS: "It stops here, since nothing after such a fault can be trusted.",
}


@dataclass
class _Contents:
    data: bytearray
    known: bytearray  # 0 for each byte that is unset
    shown: Variable | None = None


class StepReplay(Replay[_Contents, tuple[bool, Access]]):
    """`steps` are those that were kept, `ordinals` their numbers among all, and `points` theirs."""

    def __init__(self, debuggee: Debuggee, recording: Recording, item: int) -> None:
        super().__init__(debuggee, recording, item)
        self.steps: list[Step] = []
        self.ordinals: list[int] = []
        self.points: list[int] = []
        self._changed: set[int] = set()
        self._notes: list[str] = []
        self._barriers, self._skipped, self._starts_turn = 0, 0, False
        self.play()
        if recording.is_full(item):
            self._stop("The record is full, so its later steps are left out.")

    def on_declare(self, entry: Entry) -> None:
        _, number, _, address, data, _, _ = entry
        size = len(data) or min(self.plan.variables[number].type_.size, MAX_VALUE)
        contents = _Contents(bytearray(data or size), bytearray([bool(data)]) * size)
        self.declare(number, address, contents)
        if self.plan.variables[number].position is None or self.stack[-1].call:
            self._changed.add(number)

    def on_restate(self, entry: Entry) -> None:
        _, number, _, address, data, _, _ = entry
        if data and self.may_have_changed(number, address):
            contents, width = self.states[number], _lane_width(self.plan.variables[number].type_)
            for at in range(0, len(data), width):
                if data[at : at + width].strip(bytes([UNSET])):
                    contents.known[at : at + width] = b"\1" * len(data[at : at + width])
            contents.data, contents.shown = bytearray(data), None

    def on_resume(self, entry: Entry) -> None:
        super().on_resume(entry)
        self._barriers = entry[6]
        if self.dropped:
            self._skipped += self.dropped
            loop = self.debuggee.place(self.plan.loops[self.loop].at)
            self._notes.append(
                f"The middle of the loop on {loop} is left out: {counted(self.dropped, 'step')}."
            )

    def on_turn(self, entry: Entry) -> None:
        self.stack[-1].turns[entry[1]], self._starts_turn = entry[3], True

    def on_barrier(self, entry: Entry) -> None:
        self._barriers = entry[3] + 1

    def on_miss(self, entry: Entry) -> None:
        index, length = signed(entry[3]), entry[5]
        self._notes.append(
            f"The index {index} is outside a private array of {length}. Here, 0 stands in for it."
            if length
            else "It goes through a pointer that leads outside every private variable."
        )

    def on_read(self, entry: Entry) -> None:
        self._access(entry, writes=False)

    def on_write(self, entry: Entry) -> None:
        _, number, array, address, data, _, _ = entry
        if not array and (found := self.variable_at(address)):
            contents, holes = self.states[found[0]], self.plan.sites[number].holes
            for at, byte in enumerate(data[: max(len(contents.data) - found[1], 0)], found[1]):
                if at - found[1] not in holes:
                    contents.data[at], contents.known[at] = byte, 1
            contents.shown = None
            self._changed.add(found[0])
        self._access(entry, writes=True)

    def on_step(self, entry: Entry) -> None:
        point, frame = self.plan.points[entry[1]], self.stack[-1]
        changed = [each for each in point.scope if each in self._changed]
        self._changed.difference_update(changed)
        self.steps.append(
            Step(
                len(self.steps),
                self.debuggee.place(point.at),
                point.kind,
                self.plan.functions[point.function],
                self._callers(),
                tuple(map(self._variable, point.scope)),
                tuple(self.plan.variables[each].name for each in changed),
                tuple(access for writes, access in frame.done if not writes),
                tuple(access for writes, access in frame.done if writes),
                bool(entry[5]) if point.is_test else None,
                self._turns(point.loops),
                self._starts_turn,
                self._barriers,
                self._skipped,
                tuple(dict.fromkeys(self._notes)),
            )
        )
        self.ordinals.append(entry[3])
        self.points.append(entry[1])
        self.ordinal, self._skipped, self._starts_turn = entry[3] + 1, 0, False
        frame.done, self._notes = [], []

    def on_stop(self, entry: Entry) -> None:
        self._stop(_STOPS[Stop(entry[1])].format(turns=counted(entry[3] - 1, "turn")))

    def _stop(self, note: str) -> None:
        if self.steps:
            last = self.steps[-1]
            stop = replace(last, number=last.number + 1, kind="stop", notes=(*self._notes, note))
            nothing: dict[str, Any] = {"changed": (), "reads": (), "writes": (), "outcome": None}
            self.steps.append(replace(stop, starts_turn=False, skipped=0, **nothing))
            self.ordinals.append(self.ordinal)
            self.points.append(self.points[-1])

    def _callers(self) -> tuple[Frame, ...]:
        calls = (each.call for each in self.stack if each.call)
        return tuple(
            Frame(self.plan.functions[c.function], self.debuggee.place(c.at)) for c in calls
        )

    def _turns(self, own: tuple[int, ...]) -> tuple[Turn, ...]:
        loops = [*(each.call.loops for each in self.stack if each.call), own]
        return tuple(
            Turn(self.debuggee.place(self.plan.loops[loop].at), frame.turns[loop])
            for frame, around in zip(self.stack, loops, strict=False)
            for loop in around
            if loop in frame.turns
        )

    def _variable(self, number: int) -> Variable:
        declared, contents = self.plan.variables[number], self.states.get(number)
        if contents is None:
            return self._shown(number, Unknown("declaration passed over"))
        if contents.shown is None:
            value: Any = _TOO_LARGE
            if declared.type_.size <= MAX_VALUE:
                known = None if all(contents.known) else contents.known
                value = self._decoded(declared.type_, contents.data, known)
            contents.shown = self._shown(number, value)
        return contents.shown

    def _shown(self, number: int, value: Any) -> Variable:
        declared, language = self.plan.variables[number], self.debuggee.ndrange.language
        return Variable(declared.name, type_worded(declared.type_.name, language), value)

    def _decoded(self, type_: CType, data: Bytes, known: Bytes | None = None) -> Any:
        return decoded(type_, data, known, self._pointer)

    def _pointer(self, type_: CType, address: int) -> Pointer:
        number, offset = array_at(address, is_local=type_.space == "local")
        if type_.space != "private" and number in self.debuggee.arrays:
            name = self.debuggee.arrays[number].name
        elif found := self.variable_at(address, or_end=True):
            declared, offset = self.plan.variables[found[0]], found[1]
            name = "&" * (declared.type_.kind != "array") + declared.name
        else:
            return Pointer("", address)
        return Pointer(name, *divmod(offset, max(type_.stride, 1)))

    def _access(self, entry: Entry, *, writes: bool) -> None:
        """Of a function's own variables, the step says enough without."""
        _, number, array_number, address, data, _, _ = entry
        site, flow = self.plan.sites[number], self.plan.flows[number]
        if array := self.debuggee.arrays.get(array_number):
            offset, width = signed(address), array.dtype.itemsize
            name, space, label = array.name, array.space, array.label(offset, site.size)
            inside = 0 <= offset <= array.nbytes - site.size
            if array.is_image and not inside:
                label = f"a pixel of {name}"
        elif (found := self.variable_at(address)) and site.space in ("private", "generic"):
            declared, offset = self.plan.variables[found[0]], found[1]
            if declared.function == flow.function:
                return
            name, space, inside, width = declared.name, "private", True, site.size
            label = name if site.size == declared.type_.size else f"{name}[{offset // width}]"
            if declared.type_.kind == "struct" and label != name:
                label = f"part of {name}"
        else:
            return
        value: Any = Unknown("blended") if array and array.is_image else _TOO_LARGE
        if data and (type_ := flow.type_ or _lanes(site.type_, site.size)):
            known = bytes(at not in site.holes for at in range(len(data))) if site.holes else None
            value = self._decoded(type_, data, known)
        count = math.ceil((offset % width + site.size) / width)
        access = Access(
            name, space, offset // width, count, value if inside else None, inside, label
        )
        self.stack[-1].done.append((writes, access))


def _lanes(number: NumberType | None, size: int) -> CType:
    """Of the lanes that a swizzle spans."""
    scalar = number.scalar if number else "uchar"
    number = NumberType(scalar, size // NumberType(scalar).dtype.itemsize)
    return CType("number", str(number), size, number)


def _lane_width(type_: CType) -> int:
    if type_.parts:
        return min(_lane_width(part) for _, _, part in type_.parts)
    return type_.number.dtype.itemsize if type_.number else max(type_.size, 1)
