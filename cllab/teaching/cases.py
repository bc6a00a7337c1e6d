"""What one case of an exercise launches, and what must come of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.binding.markers import Local
from cllab.engine.binding.misfit import describe
from cllab.engine.binding.ranges import request_range
from cllab.engine.images.sampler import Sampler
from cllab.model.errors import ArgumentError, LaunchError
from cllab.model.ndrange import NDRange, format_sizes
from cllab.model.suggestions import nearest

Dimensions = int | tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Stage:
    """One of the launches of a `Case` that takes several.

    `kernel` is the name of the kernel, and `over` and `local` are its range and its work-group.
    Each parameter takes the case's value of the same name, unless `args` gives it another. A
    string there names one of the case's values, so that two arrays can change places:

        stages = [
            cllab.Stage("group_sums", over=64, local=8, args={"sums": "partial"}),
            cllab.Stage("group_sums", over=8, local=8, args={"x": "partial", "n": 8}),
        ]
    """

    kernel: str
    _: KW_ONLY
    over: Dimensions
    local: Dimensions | None = None
    args: Mapping[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (isinstance(self.kernel, str) and self.kernel.isidentifier()):
            raise ArgumentError(
                "A stage begins with the name of its kernel, as in "
                f'cllab.Stage("add", over=8), not with {describe(self.kernel)}.'
            )
        if not isinstance(self.args, Mapping):
            raise ArgumentError('cllab.Stage: args are by name, as in args={"n": 8}.')
        checked_range("cllab.Stage", self.over, self.local)
        for name, value in self.args.items():
            if not isinstance(value, str):
                _check_argument("cllab.Stage", name, value)


@dataclass(frozen=True, eq=False)
class Case:
    """The inputs of an exercise at one size, and what must come of them.

        cllab.Case({"x": x, "n": n}, expect={"y": 2 * x}, over=128, local=32, max_reads=n)

    args: numpy arrays, numbers, samplers and `cllab.local`, by parameter name.
    expect: the right values, by name. An array that is not in `args` is made, unset.
    over, local: the range and the work-group, x first. With no `local`, any group has to do.
    stages: in place of those two, a `cllab.Stage` for each of several launches.
    rtol, atol: the tolerance. By default it follows the types of `args` and `expect`.
    max_reads, max_writes: the most accesses to global memory, in all the launches together.
    coalesced, conflict_free: no line may waste global transactions, or meet a bank conflict.
    """

    args: Mapping[str, object]
    _: KW_ONLY
    expect: Mapping[str, Any]
    over: Dimensions | None = None
    local: Dimensions | None = None
    stages: Sequence[Stage] = ()
    rtol: float | None = None
    atol: float | None = None
    max_reads: int | None = None
    max_writes: int | None = None
    coalesced: bool = False
    conflict_free: bool = False

    def __post_init__(self) -> None:
        if not (
            isinstance(self.args, Mapping) and isinstance(self.expect, Mapping) and self.expect
        ):
            raise ArgumentError(
                "A case takes its arguments and at least one right answer by name, as in "
                'cllab.Case({"x": x}, expect={"y": 2 * x}, over=n).'
            )
        for name in ("rtol", "atol", "max_reads", "max_writes"):
            given = getattr(self, name)
            if given is not None and not (isinstance(given, Real) and float(given) >= 0):
                raise ArgumentError(f"cllab.Case: {name} is a number from 0, not {given!r}.")
        for name, value in self.args.items():
            _check_argument("cllab.Case", name, value)
        for name, expected in self.expect.items():
            _check_answer(name, np.atleast_1d(expected), self.args)
        if isinstance(self.stages, Sequence) and not self.stages:
            checked_range("cllab.Case", self.over, self.local)
        else:
            self._check_stages()

    def _check_stages(self) -> None:
        stages, names = self.stages, [*self.args, *self.expect]
        if not (isinstance(stages, Sequence) and all(isinstance(s, Stage) for s in stages)):
            raise ArgumentError(
                'cllab.Case: stages is a list, such as [cllab.Stage("add", over=8), ...].'
            )
        if self.over is not None or self.local is not None:
            raise ArgumentError(
                "cllab.Case: each stage has its own range. Leave out over and local."
            )
        for stage in stages:
            for value in stage.args.values():
                if isinstance(value, str) and value not in names:
                    raise ArgumentError(
                        f"cllab.Case: a stage of {stage.kernel} names {value}, which is in neither "
                        f"args nor expect.{nearest(value, names)}"
                    )


def checked_range(who: str, over: object, local: object) -> NDRange:
    """A range that is legal on every device."""
    if over is None:
        raise ArgumentError(f"{who} needs a range, as in over=n or over=(width, height).")
    try:
        sizes = tuple(over) if np.iterable(over) else (over,)
        request = request_range(who, sizes, local, None, None)
    except LaunchError as error:
        raise ArgumentError(str(error)) from None
    ndrange = NDRange(request.sizes or (0,), request.local)
    if not ndrange.count:
        raise ArgumentError(f"{who}: over gives no work-items. Make each size 1 or more.")
    if ndrange.local and len(ndrange.local) != len(ndrange.sizes):
        raise ArgumentError(
            f"{who}: over is {format_sizes(ndrange.sizes)}, but local is "
            f"{format_sizes(ndrange.local)}. Give it one number for each dimension."
        )
    if ndrange.local and ndrange.is_uneven:
        whole = tuple(
            math.ceil(size / side) * side
            for size, side in zip(ndrange.sizes, ndrange.local, strict=True)
        )
        raise ArgumentError(
            f"{who}: the range {format_sizes(ndrange.sizes)} is not a multiple of the local size "
            f"{format_sizes(ndrange.local)}. Round it up, here to "
            f"over={whole if len(whole) > 1 else whole[0]}, and put the true size in args."
        )
    return ndrange


def _check_argument(who: str, name: object, value: object) -> None:
    if not (isinstance(name, str) and name.isidentifier()):
        raise ArgumentError(f"{who}: {name!r} cannot name a kernel's parameter.")
    if isinstance(value, np.ndarray | np.generic):
        fits = value.dtype.kind in "biufcV"
    else:  # a sequence is a vector's lanes, and a mapping is a struct's fields
        fits = isinstance(value, int | float | complex | tuple | list | Mapping | Local | Sampler)
    if not (fits or value is None):
        what = f"of {value.dtype}" if isinstance(value, np.ndarray) else describe(value)
        raise ArgumentError(
            f"{who}: args[{name!r}] is {what}. Give a numpy array of numbers, a number, a sampler "
            "or cllab.local(count)."
        )


def _check_answer(name: str, expected: NDArray[Any], args: Mapping[str, object]) -> None:
    if expected.dtype.kind not in "biuf":
        raise ArgumentError(
            f"cllab.Case: expect[{name!r}] is of {expected.dtype}. Give an array of real numbers."
        )
    given = args.get(name, expected)
    if not isinstance(given, np.ndarray) or given.shape != expected.shape:
        raise ArgumentError(
            f"cllab.Case: expect[{name!r}] has shape {expected.shape}, so args[{name!r}] must be "
            "a numpy array of that shape, or be left out."
        )
    if given.dtype.kind in "iu":
        with np.errstate(invalid="ignore"):
            lost = expected[expected.astype(given.dtype) != expected]
        if lost.size:
            raise ArgumentError(
                f"cllab.Case: expect[{name!r}] has {lost[0]}, which args[{name!r}] cannot hold, "
                f"since it is of {given.dtype}. Change the type of one of them."
            )
