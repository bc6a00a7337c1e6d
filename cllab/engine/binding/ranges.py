"""A launch's range: as the user asked for it, inferred from arrays, and checked."""

import math
import numbers
import operator
import re
import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from cllab.analysis.source.options import standard_of
from cllab.engine.binding.arguments import Argument, FixedArgument, NullArgument
from cllab.engine.binding.markers import bare
from cllab.engine.devices.incoming import await_value
from cllab.engine.images.image import Image
from cllab.engine.memory.adoption import their_pixel_shape
from cllab.engine.memory.shapes import Shape
from cllab.model import advice
from cllab.model.device_info import DeviceInfo
from cllab.model.errors import LaunchError, Notice
from cllab.model.ndrange import NDRange, Sizes, format_sizes
from cllab.model.signature import Indexing, Signature
from cllab.model.units import format_bytes
from cllab.runtime.protocol import LocalBytes, Unit

MAX_WORK_ITEMS = 1 << 48
_MAX_CUDA_BLOCK = 1024
_USUAL_GROUPS = ((64,), (8, 8), (4, 4, 4))

# An array's shape, whether it is of bytes, and the position or name of each parameter that it was
# passed for. It is a plain tuple, since sweep files hold its digest.
Like = tuple[Shape, bool, *tuple[int | str, ...]]


class WholeGroups(NamedTuple):
    """A work-group that the range is rounded up to. None is the one that the kernel requires."""

    local: Sizes | None


class RangeRequest(NamedTuple):
    """With neither `sizes` nor `like`, the range is inferred from the arguments.

    Sweep files hold its digest, which one more field would change.
    """

    sizes: Sizes | None = None
    group: Sizes | WholeGroups | None = None
    offset: Sizes | None = None
    like: Like | None = None

    @property
    def local(self) -> Sizes | None:
        return self.group.local if isinstance(self.group, WholeGroups) else self.group

    @property
    def rounds_up(self) -> bool:
        return isinstance(self.group, WholeGroups)

    def with_rounding(self, kernel: str, round_up: object) -> "RangeRequest":
        if not isinstance(round_up, bool | np.bool_):
            raise LaunchError(
                f"{kernel}: round_up takes True or False, not {round_up!r}. The range is rounded "
                "to a multiple of local, as in local=64, round_up=True."
            )
        return self._replace(group=WholeGroups(self.local)) if round_up else self


def request_range(
    kernel: str, sizes: Sequence[Any], local: object, groups: object, offset: object
) -> RangeRequest:
    group_shape = _sizes(kernel, "local", local, least=1)
    offsets = _sizes(kernel, "offset", offset)
    if groups is not None:
        counts = _sizes(kernel, "groups", groups)
        if sizes or not counts or not group_shape or len(counts) != len(group_shape):
            raise LaunchError(
                f"{kernel}: --groups takes the place of --over, and needs --local with as many "
                "dimensions, as in --groups 4,4 --local 16,16."
                if advice.in_cell()
                else f"{kernel}: groups= takes the place of sizes, and needs local= with as many "
                "dimensions, as in .over(groups=(4, 4), local=(16, 16))."
            )
        return RangeRequest(tuple(map(operator.mul, counts, group_shape)), group_shape, offsets)
    if len(sizes) != 1 or type(sizes[0]) is int or isinstance(sizes[0], numbers.Number):
        return RangeRequest(_sizes(kernel, "the range", sizes or None), group_shape, offsets)

    given: Any = bare(sizes[0])
    if isinstance(given, tuple | list):
        raise LaunchError(
            f"{kernel}: .over takes separate sizes with x first, but a shape has x last. For an "
            f"array of shape {tuple(given)}, write {advice.giving_range(given[::-1][:8])} or pass "
            "the array."
        )
    if pixels := given.pixel_shape if isinstance(given, Image) else their_pixel_shape(given):
        return RangeRequest(tuple(pixels[::-1]), group_shape, offsets)
    if not getattr(given, "shape", None):
        return RangeRequest(_sizes(kernel, "the range", sizes), group_shape, offsets)
    like = (tuple(given.shape), getattr(given, "dtype", None) == np.uint8)
    return RangeRequest(None, group_shape, offsets, like)


def resolve_range(
    request: RangeRequest, signature: Signature, arguments: Sequence[Argument], info: DeviceInfo
) -> NDRange:
    if signature.language == "cuda":
        _check_cuda(request, signature)
    sizes = asked_sizes(request, signature, arguments)
    local = _group_shape(signature, sizes, request.local)
    if request.rounds_up:
        if local is None:
            example = advice.giving_local(_USUAL_GROUPS[len(sizes) - 1])
            raise LaunchError(
                f"{signature.name}: {advice.rounding_up()} rounds the range up to whole "
                f"work-groups, so it needs their size. Add {example}."
            )
        if len(local) == len(sizes):  # or else it is refused below
            sizes = _rounded_up(sizes, local)
    ndrange = NDRange(sizes, local, request.offset, signature.language)
    _check(signature, ndrange, info)
    return ndrange


def padded_with_ones(grid: Any, block: Any) -> tuple[Any, Any]:
    """With as many sizes in each, as CUDA's dim3 has it."""
    if grid is None or block is None:
        return grid, block
    one, other = (list(e) if isinstance(e, tuple | list) else [e] for e in (grid, block))
    if len(one) == len(other) or not all(isinstance(e, Integral) for e in (*one, *other)):
        return grid, block
    return (*one, *[1] * (len(other) - len(one))), (*other, *[1] * (len(one) - len(other)))


def _check_cuda(request: RangeRequest, signature: Signature) -> None:
    name = signature.name
    if any(request.offset or ()):
        raise LaunchError(f"{name}: CUDA has no offset. Pass it as an argument instead.")
    if signature.needs_block and not request.local:
        example = (
            "--grid 4 --block 256" if advice.in_cell() else f"{name}.over(groups=4, local=256)"
        )
        raise LaunchError(
            f"{name} depends on its block, so the launch needs a block's size. For "
            f"<<<4, 256>>>, write {example}."
        )
    if signature.uses_warps and math.prod(request.local or ()) > _MAX_CUDA_BLOCK:
        raise LaunchError(
            f"{name} works in warps, so a block has at most {_MAX_CUDA_BLOCK:,} threads. Use a "
            "smaller one."
        )


def asked_sizes(
    request: RangeRequest, signature: Signature, arguments: Sequence[Argument]
) -> Sizes:
    """The range as it was given or inferred, before any rounding."""
    if request.sizes is not None:
        return request.sizes
    if request.like:
        return _sizes_like(request.like, signature, arguments)
    sizes = None if request.offset else infer_sizes(signature, arguments)
    if sizes is None:
        raise _ask_for_range(signature, arguments)
    return sizes


def infer_sizes(signature: Signature, arguments: Sequence[Argument]) -> Sizes | None:
    """One work-item for each element, if the kernel's indexing and the arrays leave no doubt."""
    indexing = signature.indexing or {}
    by_name = {argument.slot.param.name: argument for argument in arguments}
    found = {
        _covering(by_name[name].shape or (), how, by_name)
        for name, how in indexing.items()
        if name in by_name and not isinstance(by_name[name], NullArgument)
    }
    return found.pop() if len(found) == 1 else None


def check_local_memory(
    kernel: str, declared: int, arguments: Sequence[Argument], ndrange: NDRange, info: DeviceInfo
) -> None:
    passed = [
        (argument, argument.packed.nbytes)
        for argument in arguments
        if isinstance(argument, FixedArgument) and isinstance(argument.packed, LocalBytes)
    ]
    total = declared + sum(nbytes for _, nbytes in passed)
    if total > info.local_memory:
        fix = "Make its local arrays smaller."
        if passed:
            largest, nbytes = max(passed, key=lambda pair: pair[1])
            room = (info.local_memory - total + nbytes) // largest.slot.param.itemsize
            fix = f"{largest.slot.name} can be cllab.local({room}) at most." if room > 0 else fix
        raise LaunchError(
            f"{kernel} needs {total} bytes of local memory, but {info.name} has "
            f"{info.local_memory} ({format_bytes(info.local_memory)}). {fix}"
        )
    widest = min(ndrange.count, info.max_group_size)
    if ndrange.local is None and any(getattr(a.value, "count", 0) < widest for a, _ in passed):
        how = "--local" if advice.in_cell() else ".over(..., local=...)"
        warnings.warn(
            f"{kernel}: the driver may put up to {widest} work-items in a group, more than its "
            f"cllab.local(...) has elements. Fix the group's size with {how}.",
            Notice,
            stacklevel=5,
        )


def _sizes(kernel: str, what: str, given: Any, least: int = 0) -> Sizes | None:
    if given is None:
        return None
    await_value(given)
    parts = given if type(given) is tuple else list(given) if np.iterable(given) else [given]
    try:
        sizes = tuple(map(operator.index, parts))
    except TypeError:
        sizes = ()
    if not 1 <= len(sizes) <= 3 or min(sizes) < least or max(sizes) >= MAX_WORK_ITEMS:
        fix = " Divide with //, not /." if any(isinstance(part, float) for part in parts) else ""
        raise LaunchError(
            f"{kernel}: {what} takes one to three whole numbers from {least}, below 2**48, "
            f"not {_listed(parts) or 'none'}.{fix}"
        )
    return sizes


def _listed(parts: Sequence[object]) -> str:
    return ", ".join(map(str, parts[:8]))


def _covering(shape: Shape, how: Indexing, by_name: dict[str, Argument]) -> Sizes | None:
    if how.dimensions == 1:
        return (math.prod(shape),)
    pitches: list[Any] = [by_name[name].value if name in by_name else None for name in how.pitches]
    if len(shape) == 1 and all(pitch is not None and pitch > 0 for pitch in pitches):
        last, rest = divmod(shape[0], math.prod(map(int, pitches)))
        return None if rest else (*map(int, pitches), last)
    sizes = shape[::-1]
    agree = all(pitch is None or pitch == size for pitch, size in zip(pitches, sizes, strict=False))
    return sizes if agree and len(sizes) == how.dimensions else None


def _sizes_like(like: Like, signature: Signature, arguments: Sequence[Argument]) -> Sizes:
    """x is the last spatial axis: lanes and colour channels are not spatial."""
    name, asked = signature.name, signature.dimensions
    shape, of_bytes, *places = like
    spatial = _elements_of(shape, places, name, arguments)
    if asked == 1:
        if len(spatial) > 1 and not signature.indexing:
            raise LaunchError(
                f"{name} uses one dimension, but the array has shape {shape}. Give the size: "
                f"{advice.giving_range([math.prod(spatial)])} for each element, or "
                f"{advice.giving_range(spatial[:1])} for rows."
            )
        return (math.prod(spatial),)
    if (
        len(spatial) == 3
        and spatial[-1] <= 4
        and (asked == 2 or (asked is None and of_bytes and spatial == shape))
    ):
        spatial = spatial[:-1]
    if len(spatial) > (asked or 3):
        raise LaunchError(
            f"{name} uses {asked or 'at most 3'} dimensions, but the array has shape {shape}. "
            "Give the sizes, x first."
        )
    return spatial[::-1]


def _elements_of(
    shape: Shape, places: Sequence[int | str], kernel: str, arguments: Sequence[Argument]
) -> Shape:
    """The array's shape in the elements of its parameter: 16 floats are 4 of float4.

    An array that is not among the arguments stands for those that have its shape.
    """
    readings = {
        reading: each.slot.name
        for each in arguments
        if not {each.slot.position, each.slot.name, each.slot.param.keyword}.isdisjoint(places)
        and (reading := _read_as(shape, each))
    }
    if not readings:
        alike = [each for each in arguments if each.array_shape == shape and each.shape]
        readings = {each.shape or (): each.slot.name for each in alike}
        if len(shape) == 1:  # with no axis for lanes, it could stand for any array of scalars
            for each in arguments:
                if each.shape and each.shape == each.array_shape:
                    readings.setdefault(shape, each.slot.name)
    if len(readings) > 1:
        choices = " or ".join(
            f"{advice.giving_range(reading[::-1])} as {name} takes it"
            for reading, name in readings.items()
        )
        raise LaunchError(
            f"{kernel}: the parameters count the elements of an array of shape {shape} "
            f"differently. Give the size: {choices}."
        )
    return next(iter(readings), shape)


def _read_as(shape: Shape, argument: Argument) -> Shape | None:
    """In the argument's elements, if an array of this shape is laid out as the argument is."""
    elements, scalars = argument.shape, argument.array_shape
    if elements is None or scalars is None:
        return None
    if elements == scalars:
        return shape
    if len(elements) < len(scalars):
        return shape[:-1] if len(shape) > 1 and shape[-1] == scalars[-1] else None
    lanes = scalars[0] // elements[0]
    return (shape[0] // lanes,) if len(shape) == 1 and not shape[0] % lanes else None


def _ask_for_range(signature: Signature, arguments: Sequence[Argument]) -> LaunchError:
    name = signature.name
    candidates: dict[Sizes, list[str]] = {}
    for argument in arguments:
        if shape := argument.shape:
            flat = signature.dimensions == 1 or len(shape) > 3
            sizes = (math.prod(shape),) if flat else shape[::-1][-(signature.dimensions or 3) :]
            if signature.dimensions == 2 and len(shape) == 3:
                sizes = (shape[1], shape[0])
            candidates.setdefault(sizes, []).append(argument.slot.name)
    choices = [
        f"\n  {advice.launching(name, sizes)} for one work-item for each element of "
        + " and ".join(names)
        for sizes, names in candidates.items()
    ]
    if not choices:
        how = advice.launching(name, [8])
        return LaunchError(f"{name} needs a range. Say how many work-items: {how}.")
    why = _why_uncertain(signature, arguments)
    return LaunchError(f"{name} needs a range, since {why}. Perhaps one of:{''.join(choices)}")


def _why_uncertain(signature: Signature, arguments: Sequence[Argument]) -> str:
    if not signature.indexing:
        return "it cannot be told from the source"
    by_name = {argument.slot.param.name: argument for argument in arguments}
    for name, how in signature.indexing.items():
        shape = by_name[name].shape if name in by_name else None
        if shape is not None and not _covering(shape, how, by_name):
            given = [f"{each} = {by_name[each].value}" for each in how.pitches if each in by_name]
            return (
                f"it indexes {name} in {how.dimensions} dimensions"
                f"{' with ' + ' and '.join(given) if given else ''}, but {name} has shape {shape}"
            )
    return (
        "an offset is given" if infer_sizes(signature, arguments) else "its arrays differ in size"
    )


def _group_shape(signature: Signature, sizes: Sizes, local: Sizes | None) -> Sizes | None:
    required = signature.required_local
    if required is None:
        return local
    given = (*(local or required[: len(sizes)]), 1, 1)[:3]
    if given != required:
        option = "--local" if advice.in_cell() else "local="
        raise LaunchError(
            f"{signature.name} has reqd_work_group_size({_listed(required)}), but this launch has "
            f"groups of {format_sizes(given)}. Leave out {option}, and size each dimension."
        )
    return local or required[: len(sizes)]


def _check(signature: Signature, ndrange: NDRange, info: DeviceInfo) -> None:
    kernel, sizes, local = signature.name, ndrange.sizes, ndrange.local
    for what, given in (("local", local), ("offset", ndrange.offset)):
        if given and len(given) != len(sizes):
            raise LaunchError(
                f"{kernel}: the range is {format_sizes(sizes)}, but {what} is "
                f"{format_sizes(given)}. Give it one number for each dimension."
            )
    if ndrange.count >= MAX_WORK_ITEMS:
        raise LaunchError(f"{kernel}: {ndrange.count} work-items is over the limit of 2**48.")
    if not local or not ndrange.count:
        return
    too_wide = any(map(operator.gt, local, info.max_group_shape))
    if too_wide or math.prod(local) > info.max_group_size:
        raise LaunchError(
            f"{kernel}: a group of {format_sizes(local)} is too large. {info.name} allows "
            f"{info.max_group_size} work-items in a group, and "
            f"{format_sizes(info.max_group_shape[: len(local)])} along its sides. "
            f"{_fitting_local(sizes, local, info)} would work."
        )


def check_even_groups(signature: Signature, ndrange: NDRange, info: DeviceInfo) -> None:
    """For a build or a device that takes only whole work-groups."""
    kernel, sizes, local = signature.name, ndrange.sizes, ndrange.local
    if local and ndrange.count and ndrange.is_uneven:
        other = "The kernel requires that size, so"
        if not signature.required_local:
            other = f"Use {_fitting_local(sizes, local, info)}, or"
        raise LaunchError(
            f"{kernel}: the range {format_sizes(sizes)} is not a multiple of the local size "
            f"{format_sizes(local)}. {other} add {advice.rounding_up()} to run "
            f"{format_sizes(_rounded_up(sizes, local))} work-items. The kernel must then skip "
            f"those past the end, as in {guard_example(sizes)}."
        )


def guard_example(sizes: Sizes) -> str:
    tests = ("i < n", "x < width && y < height", "x < width && y < height && z < depth")
    return f"if ({tests[len(sizes) - 1]})"


def _rounded_up(sizes: Sizes, local: Sizes) -> Sizes:
    return tuple(-(-size // side) * side for size, side in zip(sizes, local, strict=True))


def allows_uneven_groups(units: Sequence[Unit], info: DeviceInfo) -> bool:
    """Whether the last group may be smaller, in a program that is built from this OpenCL C."""
    return bool(info.uneven_groups and units) and all(
        re.fullmatch(r"CL[2-9]\.\d", standard_of(flags) or "", re.IGNORECASE)
        and "-cl-uniform-work-group-size" not in flags
        for _, flags in units
    )


def _fitting_local(sizes: Sizes, wanted: Sizes, info: DeviceInfo) -> str:
    """The group nearest below `wanted` that divides the range and fits the device."""

    def divisor(size: int, most: int) -> int:
        return next(side for side in range(most, 0, -1) if size % side == 0)

    local = list(map(divisor, sizes, map(min, wanted, info.max_group_shape)))
    while math.prod(local) > info.max_group_size:
        axis = local.index(max(local))
        local[axis] = divisor(sizes[axis], local[axis] // 2)
    return advice.giving_local(local)
