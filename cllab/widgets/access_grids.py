"""A trace as grids of work-items and of elements, and which cells of one touch which of another."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cllab.model.accesses import (
    Column,
    Record,
    TracedArray,
    elements,
    global_id,
    group_grid,
    unravel,
)
from cllab.model.dialect import space_worded, terms
from cllab.model.ndrange import format_id, format_sizes
from cllab.model.units import counted

TOUCHED, READ, WRITTEN = 1, 2, 4  # bits of a mask
_MAX_CELLS = 64  # along a side of a mask; beyond that a cell stands for several
_MAX_LISTED = 10
_VERBS = {"read": "reads", "write": "writes", "update": "updates", "atomic": "atomically updates"}

Rows = NDArray[np.bool_]
Cell = tuple[int, int, int]  # a grid, x and y


class Look(NamedTuple):
    lines: list[str]
    masks: list[bytes]  # of each grid
    group: str  # whose local memory is shown


@dataclass(frozen=True)
class Grid:
    """A grid of flat positions, `pitch` to a line. Only the box around those in use is shown."""

    positions: Column
    rows: Column  # the access that each position belongs to, in ascending order
    size: int
    pitch: int
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def around(cls, positions: Column, rows: Column, size: int, pitch: int) -> "Grid":
        lines = math.ceil(size / pitch)
        if max(pitch, lines) <= _MAX_CELLS or not len(positions):
            return cls(positions, rows, size, pitch, 0, 0, pitch, lines)
        y, x = np.divmod(positions, pitch)
        box = (x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1)
        return cls(positions, rows, size, pitch, *map(int, box))

    @property
    def strides(self) -> tuple[int, int]:
        return math.ceil(self.width / _MAX_CELLS), math.ceil(self.height / _MAX_CELLS)

    def position(self, x: int, y: int) -> int:
        return (self.top + y) * self.pitch + self.left + x

    def rows_at(self, position: int) -> Column:
        """The accesses that touch a position, in order."""
        order, positions = self._by_position
        first, end = np.searchsorted(positions, np.array([position, position + 1], positions.dtype))
        return np.unique(self.rows[order[first:end]])

    def cells_of(self, rows: Column) -> Column:
        """The cells of the mask that these accesses touch."""
        rows = rows.astype(self.rows.dtype)
        first, end = (np.searchsorted(self.rows, rows, side) for side in ("left", "right"))
        counts = end - first
        entries = np.repeat(end - counts.cumsum(), counts) + np.arange(counts.sum())
        return np.asarray(self._cells[entries])

    def mask(self, chosen: Rows) -> NDArray[np.uint8]:
        """A byte for each cell, which is `TOUCHED` where it has one of the chosen accesses."""
        across, down = self.strides
        mask = np.zeros(math.ceil(self.height / down) * math.ceil(self.width / across), np.uint8)
        mask[self._cells[chosen[self.rows]]] = TOUCHED
        return mask

    @cached_property
    def _cells(self) -> Column:
        across, down = self.strides
        y, x = np.divmod(self.positions, self.pitch)
        cells = (y - self.top) // down * math.ceil(self.width / across) + (x - self.left) // across
        return np.asarray(cells, np.int16)

    @cached_property
    def _by_position(self) -> tuple[Column, Column]:
        order = np.argsort(self.positions, kind="stable")
        return order, self.positions[order].astype(np.int64)


class AccessGrids:
    """A trace's grids: first that of the work-items, then one for each array."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._accesses = accesses = record.accesses[record.accesses.inside]
        self.terms = terms(record.ndrange.language)
        self._shape = record.ndrange.local or record.ndrange.sizes
        self._first_group = int(record.groups[0]) if len(record.groups) else 0
        self._local_grids = [False, *(array.space == "local" for array in record.arrays)]
        self._is_local = np.array(self._local_grids[1:], bool)[accesses.array]
        self._reads, self._writes = accesses.reads, accesses.writes
        self._touched = lru_cache(256)(self._find_touched)
        self.barriers = int(accesses.interval.max(initial=0))

        sizes = record.ndrange.sizes
        corners = np.unravel_index(accesses.group, group_grid(record.ndrange), order="F")
        within = np.unravel_index(accesses.local, self._shape, order="F")
        ids = [c * side + w for c, side, w in zip(corners, self._shape, within, strict=True)]
        items = np.asarray(np.ravel_multi_index(ids, sizes, order="F"))
        count, rows = math.prod(sizes), np.arange(len(accesses))
        self._grids = [Grid.around(items, rows, count, line_length(sizes[::-1]))]
        for position, array in enumerate(record.arrays):
            own = np.flatnonzero(accesses.array == position)
            touched, which = elements(accesses[own], array)
            self._grids.append(
                Grid.around(touched, own[which], array.size, line_length(array.shape))
            )

    def layout(self) -> list[dict[str, Any]]:
        record = self._record
        titles = [(f"{self.terms['item']}s", format_sizes(record.ndrange.sizes))]
        for array in record.arrays:
            space = space_worded(array.space, record.ndrange.language)
            titles.append((array.name, f"{space} {list(array.shape)}"))
        described = [
            {"title": title, "detail": detail, "strides": grid.strides}
            | {
                key: getattr(grid, key)
                for key in ("size", "pitch", "left", "top", "width", "height")
            }
            for (title, detail), grid in zip(titles, self._grids, strict=True)
        ]
        described[0]["group"] = self._shape
        for each, is_local in zip(described, self._local_grids, strict=True):
            each["local"] = is_local
        return described

    def look(self, target: Cell | None, interval: int | None, kept: Cell | None = None) -> Look:
        """What to show for a cell, in one interval or all.

        Local memory is that of the work-item pointed at, or else of the work-item `kept`.
        """
        groups = (self._group_of(cell) for cell in (target, kept) if cell and cell[0] == 0)
        group = next((each for each in groups if each is not None), self._first_group)
        rows, lines = np.zeros(0, np.intp), []
        if target:
            position = self._grids[target[0]].position(*target[1:])
            rows = self._grids[target[0]].rows_at(position)
            if interval is not None:
                rows = rows[self._accesses.interval[rows] == interval]
            rows = rows[~self._is_local[rows] | (self._accesses.group[rows] == group)]
            lines = self._describe(target[0], position, rows, group)
        masks = []
        for at, grid in enumerate(self._grids):
            mask = self._touched(at, interval, group if self._local_grids[at] else None).copy()
            mask[grid.cells_of(rows[self._reads[rows]])] |= READ
            mask[grid.cells_of(rows[self._writes[rows]])] |= WRITTEN
            masks.append(mask.tobytes())
        return Look(lines, masks, self._group_name(group))

    def _find_touched(self, at: int, interval: int | None, group: int | None) -> NDArray[np.uint8]:
        accesses = self._accesses
        if group is None:
            timely = accesses.interval == interval if interval is not None else True
            return self._grids[at].mask(np.ones(len(accesses), bool) & timely)
        order, groups = self._by_group
        rows = order[slice(*np.searchsorted(groups, [group, group + 1]))]
        if interval is not None:
            rows = rows[accesses.interval[rows] == interval]
        mask = np.zeros_like(self._touched(at, None, None))
        mask[self._grids[at].cells_of(rows)] = TOUCHED
        return mask

    @cached_property
    def _by_group(self) -> tuple[Column, Column]:
        order = np.argsort(self._accesses.group, kind="stable")
        return order, self._accesses.group[order].astype(np.int64)

    def _group_of(self, cell: Cell) -> int | None:
        rows = self._grids[0].rows_at(self._grids[0].position(*cell[1:]))
        return int(self._accesses.group[rows[0]]) if len(rows) else None

    def _group_name(self, group: int) -> str:
        position = unravel(group, group_grid(self._record.ndrange))
        return f"{self.terms['group']} {format_id(position)}"

    def _describe(self, grid: int, position: int, rows: Column, group: int) -> list[str]:
        if position >= self._grids[grid].size:
            return []
        title = self._title(grid, position, group)
        reads, writes = self._reads[rows].sum(), self._writes[rows].sum()
        lines = [f"{title}: {counted(reads, 'read')}, {counted(writes, 'write')}"]
        lines += [self._sentence(row, name_item=grid != 0) for row in rows[:_MAX_LISTED]]
        return lines + [f"and {len(rows) - _MAX_LISTED:,} more"] * (len(rows) > _MAX_LISTED)

    def _title(self, grid: int, position: int, group: int) -> str:
        ndrange = self._record.ndrange
        if grid == 0:
            item = np.array(unravel(position, ndrange.sizes))
            name = format_id(tuple((item + (ndrange.offset or 0)).tolist()))
            within = format_id(tuple((item // self._shape).tolist()))
            return f"{self.terms['item']} {name} of {self.terms['group']} {within}"
        array = self._record.arrays[grid - 1]
        whose = f" of {self._group_name(group)}" * (array.space == "local")
        return _element(array, position) + whose

    def _sentence(self, row: int, *, name_item: bool) -> str:
        record, accesses = self._record, self._accesses
        site, array = record.sites[accesses.site[row]], record.arrays[accesses.array[row]]
        item = global_id(record.ndrange, int(accesses.group[row]), int(accesses.local[row]))
        who = f"{self.terms['item']} {format_id(item)} " * name_item
        what = _element(array, int(accesses.offset[row]) // array.itemsize)
        return f"{site.line}: {who}{_VERBS[site.operation]} {what}"


def _element(array: TracedArray, position: int) -> str:
    return f"{array.name}[{', '.join(map(str, np.unravel_index(position, array.shape or 1)))}]"


def line_length(shape: tuple[int, ...]) -> int:
    """The length of a line. 1-D data wraps at a power of two, so that strides show as columns."""
    size = max(math.prod(shape), 1)
    if len(shape) > 1:
        return max(shape[-1], 1)
    return min(size, max(16, 1 << math.ceil(math.log2(size) / 2)))
