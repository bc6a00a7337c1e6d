"""Findings of accesses outside an array or an image: one for each line."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cllab.analysis.instrument.checks.monitor import Reason
from cllab.model.accesses import group_grid
from cllab.model.advice import in_exercise
from cllab.model.finding import Finding, Place
from cllab.model.ndrange import format_id, format_sizes
from cllab.model.units import plural
from cllab.tools.check.evidence import Evidence, NamedArray, Seen, first_two, listed, related

_VERBS = {"read": {"reads"}, "write": {"writes"}}  # any other does both


class _Stray(NamedTuple):
    """The misses of one site, in one array."""

    seen: Seen
    place: Place
    array: NamedArray | None  # None for a null pointer
    verbs: set[str]
    indices: list[int]
    dimension: int = 0  # the length of the inner array that they are indices of
    pixel: str = ""


def bounds_findings(seen: Sequence[Seen], evidence: Evidence) -> Iterator[Finding]:
    by_address = [stray for each in seen for stray in _by_address(each, evidence)]
    # A bad subscript may be seen twice, and its address says more.
    known = {(each.place, each.array and each.array.name) for each in by_address}
    by_index = (stray for each in seen for stray in _by_index(each, evidence))
    strays = [
        *by_address,
        *(s for s in by_index if (s.place, s.array and s.array.name) not in known),
    ]
    for on_line in related(strays, lambda stray: frozenset([stray.place])):
        on_line.sort(key=lambda s: ("writes" not in s.verbs, s.array.name if s.array else ""))
        by_array = related(on_line, lambda stray: frozenset([(stray.array, stray.dimension)]))
        first = on_line[0]
        yield Finding(
            "out-of-bounds",
            " ".join(map(_sentence, by_array)),
            _cure(on_line, evidence),
            (first.place,),
            sum({stray.seen.site: stray.seen.count for stray in on_line}.values()),
            first_two(item for stray in on_line for item in stray.seen.items),
            first.array.name if first.array else "",
            min((index for stray in by_array[0] for index in stray.indices), default=None),
        )


def _by_address(seen: Seen, evidence: Evidence) -> Iterator[_Stray]:
    if evidence.check(seen.site):
        return
    site, place, events = evidence.plan.sites[seen.site], evidence.place(seen.site), seen.events
    verbs = _VERBS.get(site.operation, {"reads", "writes"})
    if (events["b"] == Reason.NULL).any():
        yield _Stray(seen, place, None, verbs, [])
    outside = events[events["b"] == Reason.OUTSIDE]
    for number in np.unique(outside["c"]).tolist():
        array, offsets = evidence.array(number), outside["a"][outside["c"] == number]
        # A vector's access may begin inside the array.
        first, last = offsets // array.itemsize, (offsets + site.extent - 1) // array.itemsize
        size, before = math.prod(array.shape), first < 0
        ends = [
            np.where(before, first, np.maximum(first, size)),
            np.where(before, np.minimum(last, -1), last),
        ]
        yield _Stray(seen, place, array, verbs, np.unique(ends).tolist())


def _by_index(seen: Seen, evidence: Evidence) -> Iterator[_Stray]:
    check = evidence.check(seen.site)
    if check and check.kind in ("index", "pixel"):
        place, verbs = evidence.place(seen.site), {"writes" if check.writes else "reads"}
        array = NamedArray(check.name, "private", 1, check.shape, place)
        if check.kind == "pixel":
            pixel = format_id(seen.events[0].item()[: check.length])
            yield _Stray(seen, place, array, verbs, [], pixel=pixel)
        else:
            indices = np.unique(seen.events["a"]).tolist()
            yield _Stray(seen, place, array, verbs, indices, 0 if check.shape else check.length)


def _sentence(found: Sequence[_Stray]) -> str:
    array, dimension = found[0].array, found[0].dimension
    verb = listed(sorted({verb for stray in found for verb in stray.verbs}))
    if array is None:
        return f"It {verb} through a pointer to no array."
    if found[0].pixel:
        return f"It {verb} outside {array.name}, at {found[0].pixel}."
    outside = sorted({index for stray in found for index in stray.indices})

    def spell(index: int) -> str:
        return str(index) if dimension else array.element(index * array.itemsize)

    sides = filter(None, ([i for i in outside if i < 0], [i for i in outside if i >= 0]))
    spans = listed([" to ".join(map(spell, sorted({side[0], side[-1]}))) for side in sides])
    if any(stray.seen.count > len(stray.seen.events) for stray in found):
        spans += ", among others"
    if dimension:
        return f"It {verb} {array.name} at index {spans}, in a dimension of length {dimension}."
    size = f"{format_sizes(array.shape or (1,))} {plural(math.prod(array.shape), 'element')}"
    return f"It {verb} {spans}, but {array.name} has {size}."


def _cure(found: Iterable[_Stray], evidence: Evidence) -> str:
    strays = [stray for stray in found if stray.array]
    if not strays:
        return "Make the pointer lead to an array. If it may be null, test it first, as in if (p)."
    if all(stray.pixel for stray in strays):
        return (
            "Test the position against get_image_width and get_image_height first. To read past "
            "the edge, use a sampler with CLK_ADDRESS_CLAMP_TO_EDGE."
        )
    if any(index < 0 for stray in strays for index in stray.indices[:1]):
        return "Test or clamp the index at the edges before you use it."
    if any(stray.array and stray.array.space == "local" for stray in strays):
        return (
            "Size the local array for the whole work-group, and index it with the local id. "
            "The last work-item has no next element."
        )
    strays = [stray for stray in strays if stray.indices]
    if own := next((each for each in strays if each.indices[0] in each.seen.items[0]), None):
        return _for_own_index(own, evidence)
    stray = strays[0]
    assert stray.array
    last = f"The last index there is {stray.dimension - 1}."
    if not stray.dimension:
        count = math.prod(stray.array.shape)
        last = f"The last element is {stray.array.element((count - 1) * stray.array.itemsize)}."
        last = last if count else f"{stray.array.name} is empty."
    if not any(item := stray.seen.items[0]):
        return (
            f"{last} Even the first work-item passes it, so mend the index. Look for a missing "
            "- 1, and for a loop that ends at <= where it should end at <."
        )
    return (
        f"{last} Work out the index in work-item {format_id(item)}. If that work-item should do "
        "nothing, skip it with an if. If not, mend or clamp the index, and end loops at <, not <=."
    )


def _for_own_index(stray: _Stray, evidence: Evidence) -> str:
    """The index is the work-item's own id, so the range is larger than the array."""
    if not (in_exercise() and stray.array):
        return (
            "Test the index first, as in if (i < n). Check the range, and that loops end at < n, "
            "not <= n."
        )
    name, count = stray.array.name, math.prod(stray.array.shape)
    axis = stray.seen.items[0].index(stray.indices[0])
    for argument in evidence.call.arguments:
        param = argument.slot.param
        if param.name == name and param.lanes > 1 and len(argument.array_shape or ()) == 1:
            return f"Each {param.type_name} takes several of {name}'s numbers. Use a scalar type."
    integers = [a for a in evidence.call.arguments if isinstance(a.value, int | np.integer)]
    is_per_group = count > 1 and count == math.prod(group_grid(evidence.call.ndrange))
    sizes = [each.slot.name for each in integers if each.value == count]
    if not (sizes or is_per_group):  # an array of offsets has one more, for the last one's end
        sizes = [each.slot.name for each in integers if each.value == count - 1]
    if sizes:
        limit = f"< {sizes[0]}" if len(sizes) == 1 else "is below the true size"
        return (
            f"Some work-items are spare. Do the work only if get_global_id({axis}) {limit}, with "
            "< and not <=."
        )
    if is_per_group:
        return f"{name} has one element for each work-group, so index it with get_group_id(0)."
    return f"{name} has fewer elements than there are work-items, so their ids cannot be its index."
