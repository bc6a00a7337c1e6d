"""A way round a flaw in Oclgrind's race detector.

It takes a work-item's group to be its flat id over the group's size. That is wrong with an offset
or several dimensions, and a race is dropped whenever the wrong answer is the other group. Moved
along z by its own depth, a range gives only answers that are no group. Macros hide the move.
"""

from cllab.model.finding import WorkItem
from cllab.model.ndrange import NDRange, Sizes


def shifted(ndrange: NDRange) -> NDRange:
    """The range that is simulated."""
    if not (shift := _shift(ndrange)):
        return ndrange
    x, y, z = _padded(ndrange.offset, 0)
    return NDRange(_padded(ndrange.sizes, 1), _padded(ndrange.local, 1), (x, y, z + shift))


def hiding_macros(ndrange: NDRange) -> str:
    if not (shift := _shift(ndrange)):
        return ""
    macros = [
        f"{name}(axis) ({{ uint __at = (axis); {name}(__at) - (__at == 2) * {shift}UL; }})"
        for name in ("get_global_id", "get_global_offset")
    ]
    macros.append(f"get_work_dim() {len(ndrange.sizes)}U")
    return "".join(f"#define {macro}\n" for macro in macros)


def users_id(item: WorkItem, ndrange: NDRange) -> WorkItem:
    x, y, z = item
    return (x, y, z - _shift(ndrange))[: len(ndrange.sizes)]


def racing_id(item: WorkItem, ndrange: NDRange) -> WorkItem:
    """The simulated id. For a race, Oclgrind works it out from the flat id, without the offset."""
    simulated = shifted(ndrange)
    width, height, _ = _padded(simulated.sizes, 1)
    start = _padded(simulated.offset, 0)
    x, y, z = (at - first for at, first in zip(item, start, strict=True))
    rest, x = divmod(x + (y + z * height) * width, width)
    z, y = divmod(rest, height)
    return x + start[0], y + start[1], z + start[2]


def _shift(ndrange: NDRange) -> int:
    is_flawed = len(ndrange.sizes) > 1 or ndrange.offset
    return _padded(ndrange.sizes, 1)[2] if is_flawed else 0


def _padded(sizes: Sizes | None, filler: int) -> Sizes:
    return (*(sizes or ()), filler, filler, filler)[:3]
