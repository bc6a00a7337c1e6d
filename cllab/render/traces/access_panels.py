"""What each array of a trace looks like as a grid, before anything is drawn."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cllab.model.accesses import Accesses, Column, Record, TracedArray, elements
from cllab.model.units import counted

Colouring = Literal["reads", "writes", "group", "unwritten"]
Item = tuple[int, int]  # a group, and a number within it

BLANK, SHARED = -1, -2  # values of an element that nothing touched, and that several groups did
MAX_SIDE = 256  # cells; beyond that, one cell stands for a block of elements
_ROW = 32  # of a long one-dimensional array


@dataclass(frozen=True)
class Panel:
    """One array's grid, in one colouring.

    `cells` covers rows and columns from `corner`, one cell for `step` of them; NaN is padding.
    `marks` holds the row and column of each marked element, and `order` its place in time.
    """

    array: TracedArray
    colouring: Colouring
    caption: str
    cells: NDArray[np.float64]
    corner: tuple[int, int]
    step: tuple[int, int]
    marks: tuple[Column, Column]
    order: Column

    @property
    def size(self) -> tuple[int, int]:
        """The grid's rows and columns, in elements."""
        return self.cells.shape[0] * self.step[0], self.cells.shape[1] * self.step[1]


def panels(record: Record, by: str, item: Item | None, lanes: int) -> Iterator[Panel]:
    everything = record.accesses
    partial = len(record.groups) < record.group_count
    turn = np.zeros(len(everything), np.int64)  # from 1, in the rows of the chosen work-item
    if item:
        own = (everything.group == item[0]) & (everything.local == item[1])
        turn[own] = np.arange(1, own.sum() + 1)
    for position, array in enumerate(record.arrays):
        of_array = everything.inside & (everything.array == position)
        for colouring, rows in _views(by, everything, of_array, array):
            accesses = everything[rows]
            touched, source = elements(accesses, array)
            if item:
                order = turn[rows][source]
                marked = order > 0
            else:
                order = np.zeros(len(touched), np.int64)
                marked = order > 0
                if lanes and by == "accesses":
                    marked = _first_request(accesses, lanes)[source]
            indices, values = _values(colouring, touched, accesses.group[source])
            width = row_length(array)
            yield Panel(
                array,
                colouring,
                _caption(colouring, array, values) + _scope(record, array, colouring),
                *_cells(array, indices, values, crop=partial and colouring != "unwritten"),
                np.divmod(touched[marked], width),
                order[marked],
            )


def channels(array: TracedArray) -> int:
    """How many elements a pixel has, if the array looks like a colour image; else 1."""
    is_image = len(array.shape) == 3 and array.shape[2] <= 4 < array.shape[1]
    return array.shape[2] if is_image else 1


def row_length(array: TracedArray) -> int:
    """The elements in a grid's row. Leading axes are stacked, and a single long one is folded."""
    if channels(array) > 1:
        return math.prod(array.shape[-2:])
    if len(array.shape) > 1:
        return array.shape[-1]
    if array.size <= _ROW:
        return array.size
    return max(_ROW, 1 << math.ceil(math.log2(array.size) / 2))


def _views(
    by: str, accesses: Accesses, rows: NDArray[np.bool_], array: TracedArray
) -> Iterator[tuple[Colouring, NDArray[np.bool_]]]:
    reads, writes = rows & accesses.reads, rows & accesses.writes
    if not array.size:
        return
    if by == "group" and array.space != "local":
        yield "group", rows
    if by == "unwritten" and array.space != "constant" and (writes.any() or not reads.any()):
        yield "unwritten", writes
    if by in ("accesses", "reads") and reads.any():
        yield "reads", reads
    if by in ("accesses", "writes") and writes.any():
        yield "writes", writes
    if by == "accesses" and not rows.any():
        yield "reads", rows


def _first_request(accesses: Accesses, lanes: int) -> NDArray[np.bool_]:
    """The rows that the first warp made together with its very first."""
    columns = (accesses.group, accesses.local // lanes, accesses.site, accesses.path)
    same = [column == column[:1] for column in (*columns, accesses.interval)]
    return np.asarray(np.all(same, axis=0))


def _values(colouring: Colouring, touched: Column, groups: Column) -> tuple[Column, Column]:
    indices, which, counts = np.unique(touched, return_inverse=True, return_counts=True)
    if colouring != "group":
        return indices, counts
    owners = np.empty(len(indices), np.int64)
    owners[which] = groups
    owners[which[owners[which] != groups]] = SHARED
    return indices, owners


def _caption(colouring: Colouring, array: TracedArray, values: Column) -> str:
    if colouring == "unwritten":
        missing = array.size - len(values)
        return f"{counted(missing, 'element')} never written" if missing else "all written"
    if not len(values):
        return "not touched"
    if colouring == "group":
        shared = int((values == SHARED).sum())
        return (
            f"{counted(shared, 'element')} shared by groups" if shared else "no element is shared"
        )
    least, most = values.min(), values.max()
    times = f"{least:,} to {most:,} times" if least < most else f"{most:,} times"
    share = "" if len(values) == array.size else f"{len(values):,} of {array.size:,} "
    verb = "read" if colouring == "reads" else "written"
    return f"{share}{verb} {'once' if most == 1 else times}"


def _scope(record: Record, array: TracedArray, colouring: Colouring) -> str:
    traced = len(record.groups)
    if colouring == "unwritten":
        return " by these groups" if traced < record.group_count else ""
    return f", in {traced:,} groups" if array.space == "local" and traced > 1 else ""


def _cells(
    array: TracedArray, indices: Column, values: Column, *, crop: bool
) -> tuple[NDArray[np.float64], tuple[int, int], tuple[int, int]]:
    """A panel's cells, corner and step. `crop` cuts a large array down to what was touched."""
    width = row_length(array)
    at = np.array(np.divmod(indices, width))
    low, high = np.zeros(2, np.int64), np.array([-(-array.size // width), width])
    if crop and len(indices) and high.max() > MAX_SIDE:
        extent = np.ptp(at, axis=1)
        margin = np.maximum((max(_ROW * 2, extent.max()) - extent) // 2, 1)
        low, high = np.maximum(at.min(1) - margin, 0), np.minimum(at.max(1) + 1 + margin, high)
    step = -(-(high - low) // MAX_SIDE)
    cells = np.full(-(-(high - low) // step), float(BLANK))
    where = tuple((at - low[:, None]) // step[:, None])
    np.maximum.at(cells, where, values.astype(float))
    cells[tuple(axis[values == SHARED] for axis in where)] = SHARED
    if array.size % width and high[0] * width > array.size and step[0] == 1:
        cells[-1, max(-(-(array.size % width - low[1]) // step[1]), 0) :] = np.nan
    return cells, (int(low[0]), int(low[1])), (int(step[0]), int(step[1]))
