"""A trace, as users hold it."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cllab.model.accesses import (
    Accesses,
    Column,
    Cost,
    OutOfBounds,
    Record,
    WarpModel,
    elements,
    group_grid,
)
from cllab.model.dialect import worded
from cllab.model.errors import ArgumentError
from cllab.model.suggestions import nearest
from cllab.render.traces import access_text
from cllab.render.view import Picture
from cllab.tools.ids import Id, number_of, place_of
from cllab.tools.trace import warps
from cllab.tools.trace.tracer import Results, Tracer

_VIEWS = ("accesses", "reads", "writes", "group", "unwritten")
_MAX_MODEL_NUMBER = 4096


class Trace:
    """The memory accesses of one launch. It shows itself as a picture.

    `results` holds each array argument as the traced run left its copy. `_record` has the raw
    columns (see `cllab.model.accesses`), and `_model` the numbers that `costs` assumes.
    """

    def __init__(
        self, record: Record, results: Results, tracer: Tracer, model: WarpModel | None = None
    ) -> None:
        self.results = results
        self.record = record
        self._tracer = tracer
        self._model = model or WarpModel()

    def reads(self, name: str) -> NDArray[np.int64]:
        """How often each element of an array was read, in the array's shape."""
        return self._counts(name, self.record.accesses.reads)

    def writes(self, name: str) -> NDArray[np.int64]:
        """How often each element of an array was written, in the array's shape."""
        return self._counts(name, self.record.accesses.writes)

    @property
    def global_reads(self) -> int:
        """Reads of global and constant memory. A vector or struct is one read."""
        return int(self._global.reads.sum())

    @property
    def global_writes(self) -> int:
        return int(self._global.writes.sum())

    @property
    def global_bytes(self) -> int:
        """Bytes that those reads and writes asked for."""
        accesses = self._global
        return int(accesses.size[accesses.reads].sum() + accesses.size[accesses.writes].sum())

    @property
    def coverage(self) -> float:
        """The share of the launch's work-groups that all counts are of."""
        record = self.record
        return len(record.groups) / record.group_count if record.group_count else 1.0

    @property
    def complete(self) -> bool:
        """Whether every access of the launch is in the counts. If not, `notes` says why."""
        return self.coverage == 1 and not self.record.full and not self.record.unfollowed

    @property
    def notes(self) -> tuple[str, ...]:
        """Accesses out of bounds, and whatever the trace leaves out."""
        language = self.record.ndrange.language
        return tuple(worded(each, language) for each in access_text.notes(self.record))

    @cached_property
    def costs(self) -> tuple[Cost, ...]:
        """Transactions and bank conflicts, for each line and array."""
        return warps.costs(self.record, self._model)

    def only(self, *groups: Id) -> "Trace":
        """The trace of some work-groups, each a number or an id. It runs again if it must."""
        record = self.record
        if not groups:
            raise ArgumentError("Name the work-groups, as in .only(0) or .only((0, 0), (1, 0)).")
        grid = group_grid(record.ndrange)
        chosen = np.unique([number_of("work-group", group, grid) for group in groups])
        if record.full or not np.isin(chosen, record.groups).all():
            return Trace(*self._tracer.record(chosen), self._tracer, self._model)
        accesses = record.accesses[np.isin(record.accesses.group, chosen)]
        narrowed = replace(record, groups=chosen, accesses=accesses)
        return Trace(narrowed, self.results, self._tracer, self._model)

    def assuming(
        self, *, lanes: int = 32, sector: int = 32, banks: int = 32, bank_width: int = 4
    ) -> "Trace":
        """The same accesses, with the costs of another GPU. Sizes are in bytes."""
        numbers = {"lanes": lanes, "sector": sector, "banks": banks, "bank_width": bank_width}
        for name, number in numbers.items():
            if not isinstance(number, int | np.integer) or not 1 <= number <= _MAX_MODEL_NUMBER:
                raise ArgumentError(
                    f"{name} is a whole number from 1 to {_MAX_MODEL_NUMBER}, not {number!r}."
                )
        return Trace(self.record, self.results, self._tracer, WarpModel(**numbers))

    def show(self, by: str = "accesses", *, item: Id | None = None, costs: bool = True) -> Picture:
        """Colours the arrays by "accesses", "reads", "writes", "group" or "unwritten".

        `item`, a global id, marks that work-item's accesses with their order. `costs=False`
        leaves out warps, transactions and banks.

            trace.show("writes", item=5)
        """
        from cllab.render.traces.access_map import draw

        if by not in _VIEWS:
            raise ArgumentError(f"A trace is shown by {', '.join(map(repr, _VIEWS))}, not {by!r}.")
        model = self._model if costs else None
        if item is None:
            return draw(self.record, self.costs, model, by, None)
        group, local = place_of(item, self.record.ndrange)
        shown = self if group in self.record.groups else self.only(group)
        return draw(shown.record, shown.costs, model, by, (group, local))

    def __repr__(self) -> str:
        summary = access_text.summary(self.record, self.costs, self._model)
        return worded(summary, self.record.ndrange.language)

    def _repr_png_(self) -> bytes:
        return self.show()._repr_png_()

    @property
    def _out_of_bounds(self) -> tuple[OutOfBounds, ...]:
        """One for each access in the source and array that it missed, in the whole launch."""
        return self.record.out_of_bounds

    @cached_property
    def _global(self) -> Accesses:
        record = self.record
        is_global = np.array([array.space != "local" for array in record.arrays], bool)
        return record.accesses[is_global[record.accesses.array]]

    def _counts(self, name: str, rows: NDArray[np.bool_]) -> Column:
        record = self.record
        names = [array.name for array in record.arrays]
        if name not in names:
            raise ArgumentError(
                f"The trace of {record.kernel} has no array {name}.{nearest(str(name), names)} "
                f"It has {', '.join(names) or 'none'}."
            )
        accesses, position = record.accesses, names.index(name)
        array = record.arrays[position]
        touched, _ = elements(
            accesses, array, rows & accesses.inside & (accesses.array == position)
        )
        return np.bincount(touched, minlength=array.size).reshape(array.shape)
