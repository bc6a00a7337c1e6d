"""The memory accesses of one traced launch."""

import math
from dataclasses import dataclass, fields
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cllab.model.ndrange import NDRange, Sizes, format_id
from cllab.model.signature import Space
from cllab.model.units import plural

# An update, such as += or ++, and an atomic are each one read and one write.
Operation = Literal["read", "write", "update", "atomic"]
Column = NDArray[np.int64]


class Line(NamedTuple):
    file: str  # empty for a cell
    number: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.number}" if self.file else f"line {self.number}"


@dataclass(frozen=True)
class TracedArray:
    """`shape` is in elements. A local array has one copy in each work-group."""

    name: str
    space: Space
    shape: tuple[int, ...]
    itemsize: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Site:
    """One access in the source."""

    line: Line
    operation: Operation


@dataclass(frozen=True)
class Accesses:
    """One row for each access, by work-item, and in the order in which each made them.

    Groups, and work-items within a group, are numbered with x fastest. A smaller last group is
    numbered as if it were whole.
    """

    group: Column
    local: Column  # the work-item's number in its group
    array: Column  # a position in `Record.arrays`
    offset: Column  # in bytes, from the array's start
    size: Column  # in bytes
    site: Column  # a position in `Record.sites`
    interval: Column  # how many barriers the work-item had passed
    path: Column  # equal for work-items in the same turn of each loop and the same calls
    reads: NDArray[np.bool_]
    writes: NDArray[np.bool_]
    inside: NDArray[np.bool_]  # false if out of bounds

    def __len__(self) -> int:
        return len(self.group)

    def __getitem__(self, rows: NDArray[np.bool_] | Column) -> "Accesses":
        return Accesses(*(getattr(self, column.name)[rows] for column in fields(self)))


@dataclass(frozen=True)
class OutOfBounds:
    """All that one site missed of one array, in every work-group, traced or not.

    `index` and `item`, a global id, are those of one such access. `index` is flat, and names the
    first element outside. `array` is None for a pointer that belongs to no array, such as NULL.
    """

    array: TracedArray | None
    index: int
    line: Line
    operation: Operation
    item: Sizes
    count: int

    def __str__(self) -> str:
        verb = {"atomic": "updates"}.get(self.operation, f"{self.operation}s")
        what = "through a pointer to no array"
        if self.array:
            name, size = self.array.name, self.array.size
            what = f"{name}[{self.index}], but {name} has {size} {plural(size, 'element')}"
        times = "" if self.count == 1 else f" ({self.count:,} such accesses)"
        return f"{self.line}: work-item {format_id(self.item)} {verb} {what}{times}."


@dataclass(frozen=True)
class Record:
    """`groups` are the work-groups that were traced. If `full`, even their accesses did not fit."""

    kernel: str
    ndrange: NDRange  # always with its work-group's shape
    groups: Column
    full: bool
    arrays: tuple[TracedArray, ...]
    sites: tuple[Site, ...]
    accesses: Accesses
    out_of_bounds: tuple[OutOfBounds, ...]
    unfollowed: tuple[str, ...]

    @property
    def group_count(self) -> int:
        return math.prod(group_grid(self.ndrange))


@dataclass(frozen=True)
class WarpModel:
    """`lanes` consecutive work-items of a group make each request together."""

    lanes: int = 32
    sector: int = 32  # bytes in one transaction
    banks: int = 32
    bank_width: int = 4  # bytes

    def __str__(self) -> str:
        return (
            f"{self.lanes} lanes, {self.sector}-byte sectors, "
            f"{self.banks} banks of {self.bank_width} bytes"
        )


@dataclass(frozen=True)
class Cost:
    """What the warps' requests to one array on one line cost, in total.

    In local memory a transaction is one pass over the banks. `ideal` is how many would do if each
    request's bytes lay side by side.
    """

    line: Line
    array: str
    space: Space
    operation: Operation
    requests: int
    transactions: int
    ideal: int

    @property
    def per_request(self) -> float:
        return self.transactions / self.requests

    @property
    def excess(self) -> float:
        """1 at best; n for an n-way bank conflict."""
        return self.transactions / self.ideal

    @property
    def verdict(self) -> str:
        if self.space == "local":
            ways = f"{self.excess:.2f}".rstrip("0").rstrip(".")
            return "no bank conflict" if self.excess == 1 else f"{ways}-way bank conflict"
        # A run that starts within a sector costs one more, and is still coalesced.
        wasteful = self.transactions > self.ideal + self.requests
        return "uncoalesced" if wasteful else "coalesced"


def group_grid(ndrange: NDRange) -> Sizes:
    """How many work-groups lie along each dimension. The last may be smaller than the rest."""
    sides = ndrange.local or ndrange.sizes
    return tuple(-(-size // side) for size, side in zip(ndrange.sizes, sides, strict=True))


def unravel(number: int, sizes: Sizes) -> Sizes:
    """The id, x first, that comes at position `number` when x runs fastest."""
    return tuple(map(int, np.unravel_index(number, sizes, order="F")))


def global_id(ndrange: NDRange, group: int, local: int) -> Sizes:
    shape = ndrange.local or ndrange.sizes
    starts = ndrange.offset or (0,) * len(shape)
    parts = zip(
        starts, unravel(group, group_grid(ndrange)), shape, unravel(local, shape), strict=True
    )
    return tuple(start + corner * side + within for start, corner, side, within in parts)


def elements(
    accesses: Accesses, array: TracedArray, rows: NDArray[np.bool_] | slice = slice(None)
) -> tuple[Column, Column]:
    """Each element, flat, that `rows` touch within `array`, and which of those rows did."""
    offset, size = accesses.offset[rows], accesses.size[rows]
    first = offset // array.itemsize
    spans = (offset + size - 1) // array.itemsize - first + 1
    return spread(first, spans)


def spread(first: Column, counts: Column) -> tuple[Column, Column]:
    """The runs of `counts` numbers from `first`, joined, and the run that each came from."""
    rows = np.arange(len(first))
    if counts.max(initial=1) == 1:
        return first, rows
    rows = np.repeat(rows, counts)
    return first[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows], rows
