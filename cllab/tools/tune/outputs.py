"""The arrays by which one launch is judged, started so that doing nothing cannot look right."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.binding.arguments import Argument
from cllab.engine.binding.markers import Out, bare
from cllab.engine.launch.invocation import Invocation
from cllab.model.errors import ArgumentError
from cllab.model.suggestions import nearest
from cllab.tools.tune.reference import Reference

_POISON = 0xFF  # NaN in every float type


class Outputs:
    """`copies` are the arguments to launch on.

    `arrays` are those that the kernel may write or that are expected, by the name in `expect`.
    """

    def __init__(self, call: Invocation, reference: Reference) -> None:
        self._call = call
        given = call.copied_values()
        self.copies = list(map(bare, given))
        self._arguments = _judged(call, self.copies, list(reference.expected))
        self.arrays: dict[str, NDArray[Any]] = {}
        expected = dict(reference.expected)
        for name, argument in self._arguments.items():
            at = argument.slot.position
            copy = np.asarray(self.copies[at])
            array = copy.reshape(getattr(bare(call.values[at]), "shape", copy.shape))
            if _is_padded(argument, array) and not callable(expected.get(name)):
                if name in expected:
                    expected[name] = _unpadded(np.asarray(expected[name]), array.size)
                array = _unpadded(array, array.size)
            self.arrays[name] = array
        self._reference = replace(reference, expected=expected).of_outputs(self.arrays)
        poisoned = []
        for argument in call.arguments:
            sharers = self._sharers(argument)
            if all(isinstance(given[each.slot.position], Out) for each in sharers):
                _fill(self.copies[argument.slot.position], _POISON)
                poisoned.append(argument)
            elif not expected and _is_only_written(argument, sharers):
                _fill(self.copies[argument.slot.position], 0)  # it may hold the answer already
        for name in expected:
            if self._arguments[name] in poisoned:
                self._reference.clear_matches(name, self.arrays[name])
        self._lost_inputs = [
            name for name in expected if self._cleared_if_right(name) and self._is_read(name)
        ]

    def mismatch(self) -> str:
        """Says where an output is wrong; empty if all are as expected."""
        found = (self._reference.mismatch(n, self.arrays[n]) for n in self._reference.expected)
        mismatch = next(filter(None, found), "")
        if mismatch and self._lost_inputs:
            name = self._lost_inputs[0]
            return (
                f"{mismatch} {name} passed expect before the launch, so it started as zeros. If "
                "it is also an input, give it values that the kernel has to change."
            )
        return mismatch

    def _cleared_if_right(self, name: str) -> bool:
        array = self.arrays[name]
        if self._is_input(name) or self._reference.mismatch(name, array):
            return False
        held = array.copy()
        array[...] = 0
        if self._reference.mismatch(name, array):
            return True
        array[...] = held  # zeros prove no more, and might hide a fault
        return False

    def _is_input(self, name: str) -> bool:
        """Whether it is expected only to stay as it is, beside an array that gets written."""
        if self._arguments[name].slot.param.const:
            return True
        written = [n for n in self._reference.expected if self._is_written(n)]
        return bool(written) and name not in written and self._is_read(name)

    def _is_read(self, name: str) -> bool:
        return any(each.slot.read for each in self._sharers(self._arguments[name]))

    def _is_written(self, name: str) -> bool:
        return any(each.slot.written for each in self._sharers(self._arguments[name]))

    def _sharers(self, argument: Argument) -> list[Argument]:
        every = self._call.arguments
        return [a for a in every if a.owner is argument.owner or a.value is argument.value]


def skips_work(standard: NDArray[Any], other: NDArray[Any]) -> bool:
    """Whether they differ only where `standard` is as an unwritten output starts: 0 or poison."""
    if standard.dtype.names or standard.shape != other.shape:
        return False
    differing = np.ascontiguousarray(standard[~np.isclose(standard, other, equal_nan=True)])
    return set(np.unique(differing.view(np.uint8)).tolist()) in ({0}, {_POISON})


def _fill(copy: object, byte: int) -> None:
    np.asarray(copy).reshape(-1).view(np.uint8)[:] = byte


def _is_only_written(argument: Argument, sharers: Sequence[Argument]) -> bool:
    """Whether it is an array that no parameter reads."""
    unread = not any(each.slot.read for each in sharers)
    return argument.shape is not None and argument.slot.written and unread


def _is_padded(argument: Argument, array: NDArray[Any]) -> bool:
    """Whether its vectors of three have a fourth lane, where a driver may store anything."""
    return argument.slot.param.lanes == 3 and array.size == 4 * math.prod(argument.shape or ())


def _unpadded(array: NDArray[Any], padded_size: int) -> NDArray[Any]:
    if array.size != padded_size or (array.ndim > 1 and array.shape[-1] != 4):
        return array
    return (array if array.ndim > 1 else array.reshape(-1, 4))[..., :3]


def _judged(
    call: Invocation, copies: Sequence[object], expected: Sequence[str]
) -> dict[str, Argument]:
    arrays, writable, judged = [], set(), {}
    for argument, copy in zip(call.arguments, copies, strict=True):
        if isinstance(copy, np.ndarray) and argument.shape is not None:
            slot = argument.slot
            name = slot.param.keyword if slot.param.keyword in expected else slot.param.name
            name = name or f"arg{slot.position}"
            arrays.append(name)
            if not slot.param.const:
                writable.add(name)
            if slot.written or name in writable or name in expected:
                judged[name] = argument
    kernel = call.signature.name
    for name in expected:
        if name not in arrays:
            raise ArgumentError(
                f"cllab.tune: expect names {name}, but the arrays of {kernel} are "
                f"{', '.join(arrays) or 'none'}.{nearest(str(name), arrays)}"
            )
    if expected and writable.isdisjoint(expected):
        raise ArgumentError(
            f"cllab.tune: expect names only const arrays of {kernel}, so it would verify "
            f"nothing. Add {' or '.join(sorted(writable)) or 'an output'}."
        )
    return judged
