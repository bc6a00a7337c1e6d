"""A launch's numbers, put into the formulas that the analysis found in its kernel."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence

from cllab.analysis.index_algebra import ID, SIZE
from cllab.engine.binding.arguments import Argument, FixedArgument
from cllab.model.ndrange import NDRange
from cllab.model.safety import Factor, Formula, Guards, OwnElement, Safety

_AXES = range(3)
_IDS: dict[Formula, int] = {((((ID, axis),), 1),): axis for axis in _AXES}


class LaunchNumbers:
    def __init__(self, arguments: Sequence[Argument], ndrange: NDRange) -> None:
        self._sizes = (*ndrange.sizes, 1, 1)[:3]
        self._starts = (*(ndrange.offset or ()), 0, 0, 0)[:3]
        self._ends = [start + size for start, size in zip(self._starts, self._sizes, strict=True)]
        self._numbers: dict[Factor, int] = {(SIZE, axis): self._sizes[axis] for axis in _AXES}
        self._numbers.update(_given_numbers(arguments))

    def cannot_overflow(self, safety: Safety) -> bool:
        """Only then do its formulas give what the kernel works out."""
        for formula, (low, high) in safety.ranges.items():
            least, most = self.extremes(formula)
            if least < low or most > high:
                return False
        return True

    def stays_below(self, index: Formula, count: int) -> bool:
        """For a sum of products with no minus in it, whose parts then all fit an int."""
        given = (self._numbers[each] for term, _ in index for each in term if each[0] != ID)
        return min(given, default=0) >= 0 and self.extremes(index)[1] < min(count, 1 << 31)

    def extremes(self, formula: Formula) -> tuple[int, int]:
        """Over the whole range. Ids are never negative, so each term's lie at its corners."""
        least = most = 0
        for factors, coefficient in formula:
            first = last = coefficient
            for factor in factors:
                if factor[0] == ID:
                    first *= self._starts[factor[1]]
                    last *= self._ends[factor[1]] - 1
                else:
                    first *= self._numbers[factor]
                    last *= self._numbers[factor]
            least += min(first, last)
            most += max(first, last)
        return least, most

    def fits(self, argument: Argument, use: OwnElement) -> bool:
        """Whether every access is in bounds, and no two work-items write one element."""
        if argument.shape is None:  # a null pointer
            return False
        if use.written and math.prod(self._sizes[len(use.pitches) + 1 :]) > 1:
            return False
        sides = self._sides(argument, use)
        for guards in use.guards:
            ends, index_end, _ = self._passing(guards, use)
            if min(sides, default=1) < 1 or any(map(operator.gt, ends, sides)):
                return False
            last = _flat([end - 1 for end in ends[: len(use.pitches) + 1]], sides)
            if min(last, index_end - 1) >= math.prod(argument.shape):
                return False
            if use.written and use.pitches and self._looks_swapped(guards):
                return False
        return True

    def fills(self, argument: Argument, use: OwnElement) -> bool:
        """Whether an argument that `fits` has every element written."""
        count, sides = math.prod(argument.shape or ()), self._sides(argument, use)
        for guards in use.fills if not any(self._starts) else ():
            ends, index_end, is_exact = self._passing(guards, use)
            is_dense = all(map(operator.eq, ends, sides)) and min(ends) > 0
            written = min(math.prod(ends[: len(use.pitches) + 1]), index_end)
            if is_exact and is_dense and written >= count:
                return True
        return False

    def _sides(self, argument: Argument, use: OwnElement) -> list[int]:
        """Each of an image's, and all but the last of an array's."""
        if not use.index:
            return [*map(int, reversed(argument.shape or ()))]
        pitches = enumerate(use.pitches)
        return [self._numbers[(name, -1) if name else (SIZE, axis)] for axis, name in pitches]

    def _passing(self, guards: Guards, use: OwnElement) -> tuple[list[int], float, bool]:
        """Where the ids and the index end, and whether all work-items before those ends pass."""
        ends, index_end, is_exact = list(self._ends), math.inf, True
        for value, bound in guards:
            end = self.extremes(bound)[0]
            if (axis := _IDS.get(value)) is not None:
                ends[axis] = min(ends[axis], end)
            elif value == use.index:
                index_end = min(index_end, end)
            else:
                is_exact = False
        return ends, index_end, is_exact

    def _looks_swapped(self, guards: Guards) -> bool:
        """A range that stops short of a guard may have its axes in the wrong order."""
        return any(
            self.extremes(bound)[0] > self._ends[_IDS[value]]
            for value, bound in guards
            if value in _IDS
        )


def _given_numbers(arguments: Sequence[Argument]) -> Iterator[tuple[Factor, int]]:
    for argument in arguments:
        param = argument.slot.param
        if param.kind == "image":
            sides = (*reversed(argument.shape or ()), 1, 1, 1)
            yield from (((param.name, axis), int(sides[axis])) for axis in _AXES)
        elif isinstance(argument, FixedArgument) and isinstance(argument.packed, bytes):
            is_signed = param.dtype is not None and param.dtype.kind == "i"
            yield (param.name, -1), int.from_bytes(argument.packed, "little", signed=is_signed)


def _flat(position: Sequence[int], sides: Sequence[int]) -> int:
    return sum(at * math.prod(sides[:axis]) for axis, at in enumerate(position))


def parameters_in(formulas: Iterable[Formula]) -> set[str]:
    return {name for each in formulas for term, _ in each for name, axis in term if axis < 0}
