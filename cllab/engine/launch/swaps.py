"""Seeing that a recording's block swapped arrays between Python names, which no replay repeats."""

import contextlib
import sys
from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from inspect import CO_OPTIMIZED
from types import FrameType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from cllab.engine.devices.queue import new_handle
from cllab.engine.images.image import Image
from cllab.engine.memory.array import Array
from cllab.engine.memory.region import Region

# How much of each variable's lists, dicts and objects is searched, as for self.fields["heat"][0].
_MAX_ITEMS = 256
# IPython's objects lead back to the notebook's own variables, by longer names.
_NOT_SEARCHED = ("builtins", "cllab", "IPython", "ipykernel")
_NUMBERS = frozenset((int, float, complex, *(np.dtype(c).type for c in np.typecodes["AllFloat"])))
_NUMBERS |= {np.dtype(code).type for code in np.typecodes["AllInteger"]}


class _Location(NamedTuple):
    memory: int
    offset: int = 0


class Variables:
    """The device arrays and images that a frame's variables held as the block began."""

    def __init__(self, frame: FrameType) -> None:
        self._frame = frame
        values = _values_in(frame)
        self._before = _places(values)
        self.numbers = {name: each for name, each in values.items() if type(each) in _NUMBERS}
        # Unlike the arrays, these keep no memory alive.
        self.layouts = {
            name: each.region.layout for name, each in values.items() if type(each) is Array
        }
        self._newest = new_handle()  # memory with a later handle was made inside the block

    def swapped(
        self, launches: Sequence[tuple[Hashable, Iterable[object]]]
    ) -> dict[str, tuple[int, int]]:
        """Names whose new arrays would make the launches differ if the block ran again.

        Each launch is a kernel and its arguments. Each name comes with the serials of its old
        array and its new one.
        """
        steps = [(kernel, [*filter(None, map(_place, values))]) for kernel, values in launches]
        used = {place.memory for _, places in steps for place in places}
        before = self._before
        moves = {
            name: (before[name], place)
            for name, place in _held_in(self._frame).items()
            if name in before and before[name] != place
        }
        # A loop's variable also moves from array to array, but no other name takes its old one.
        taken = {new for _, new in moves.values()}
        moves = {
            name: (old, new)
            for name, (old, new) in moves.items()
            if used.intersection((old.memory, new.memory))
            and (old in taken or (old.memory in used and new.memory > self._newest))
        }
        successors = dict(moves.values())

        def count(renamed: Mapping[_Location, _Location]) -> Counter[Hashable]:
            return Counter(
                (kernel, *(_moved(place, renamed) for place in places)) for kernel, places in steps
            )

        if count(successors) == count({}):
            return {}
        # A function's closure may only repeat a variable of the frame.
        own = {move for name, move in moves.items() if "'s " not in name}
        return {
            name: (old.memory, new.memory)
            for name, (old, new) in moves.items()
            if "'s " not in name or (old, new) not in own
        }

    def arrays(self) -> dict[str, Array]:
        """Those that the names hold now."""
        return {name: each for name, each in _values_in(self._frame).items() if type(each) is Array}

    def taking(self, serials: set[int]) -> list[str]:
        """The names that have left an array of their own for one of these."""
        held = _held_in(self._frame).items()
        return [
            name for name, at in held if at.memory in serials and self._before.get(name, at) != at
        ]

    def still_holds(self, serial: int) -> bool:
        return any(place.memory == serial for place in _held_in(self._frame).values())


def _moved(place: _Location, successors: Mapping[_Location, _Location]) -> _Location:
    """A view goes with the array that it was cut from."""
    starts = [old for old in successors if old.memory == place.memory and old <= place]
    if not starts:
        return place
    old = max(starts)
    return _Location(successors[old].memory, successors[old].offset + place.offset - old.offset)


def _place(value: object) -> _Location | None:
    region = value.region if type(value) is Array else value
    if type(region) is Region:
        return _Location(region.serial, region.offset)
    # An image's memory is replaced when a kernel needs another channel type.
    return _Location(-id(value.window.surface)) if type(value) is Image else None


def _held_in(frame: FrameType) -> dict[str, _Location]:
    return _places(_values_in(frame))


def _places(values: Mapping[str, object]) -> dict[str, _Location]:
    return {name: place for name, value in values.items() if (place := _place(value))}


def _values_in(frame: FrameType) -> dict[str, Any]:
    """Its arrays, images and numbers, by the expressions that reach them."""
    local = frame.f_locals
    variables = {**frame.f_globals, **local}
    variables = {**_modules_behind(variables.values(), frame), **variables}
    if frame.f_code.co_flags & CO_OPTIMIZED and type(local) is dict:
        local.clear()  # before Python 3.13 it is a copy, which would keep deleted arrays alive
    held = {
        path: each
        for name, value in variables.items()
        if not name.startswith("__")
        for path, each in _held_by(name, value)
    }
    # A pair may also be swapped by its index, as in pair[now] and pair[1 - now].
    indices = {name: at for name, at in variables.items() if type(at) is int and at in (0, 1)}
    placed = _places(held)
    for pair in [path.removesuffix("[0]") for path in placed if path.endswith("[0]")]:
        if f"{pair}[1]" in placed and f"{pair}[2]" not in placed:
            for name, at in indices.items():
                held[f"{pair}[{name}]"] = held[f"{pair}[{at}]"]
                held[f"{pair}[1 - {name}]"] = held[f"{pair}[{1 - at}]"]
    return held


def _modules_behind(values: Iterable[object], frame: FrameType) -> dict[str, ModuleType]:
    """After `from sim import step`, `step` may swap arrays in a module that has no name here."""
    owners = [each if type(each) is FunctionType else type(each) for each in values]
    names = {str(getattr(each, "__module__", "")) for each in owners}
    names.discard(frame.f_globals.get("__name__"))
    return {name: sys.modules[name] for name in sorted(names) if name in sys.modules}


def _held_by(name: str, variable: object) -> Iterator[tuple[str, object]]:
    """Nearest first. It goes by types, so that it runs none of the user's properties."""
    found = [(name, variable)]
    for path, value in found:
        if type(value) in _NUMBERS or _place(value):
            yield path, value
        elif len(found) < _MAX_ITEMS and not issubclass(type(value), type):
            found += [(path + step, item) for step, item in _contents(value)]


def _closure(function: FunctionType) -> list[tuple[str, object]]:
    found = []
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            found.append((f"'s {name}", cell.cell_contents))
    return found


def _contents(value: object) -> list[tuple[str, object]]:
    if type(value) is dict:
        items = list(value.items()) if len(value) <= _MAX_ITEMS else []
        return [(f"[{key!r}]", item) for key, item in items if type(key) in (str, int)]
    if type(value) in (list, deque) or issubclass(type(value), tuple):
        sequence: Any = value
        items = list(enumerate(sequence)) if len(sequence) <= _MAX_ITEMS else []
        return [(f"[{index}]", item) for index, item in items]
    if issubclass(type(value), ModuleType):  # only its own arrays, or the search would not end
        names = list(object.__getattribute__(value, "__dict__").items())
        return [(f".{name}", item) for name, item in names if type(item) is Array]
    if type(value) is MethodType:
        return [(".__self__", value.__self__)]
    if type(value) is FunctionType:
        return _closure(value)
    if str(getattr(type(value), "__module__", "")).partition(".")[0] in _NOT_SEARCHED:
        return []
    members = (item for kind in type(value).__mro__ for item in vars(kind).items())
    slots = [name for name, member in members if type(member) is MemberDescriptorType]
    attributes: dict[str, object] = {}
    for name in (*slots, "__dict__"):
        with contextlib.suppress(AttributeError):
            found = object.__getattribute__(value, name)
            attributes.update(found if name == "__dict__" else {name: found})
    return [(f".{name}", item) for name, item in list(attributes.items())[:_MAX_ITEMS]]
