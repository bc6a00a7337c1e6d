"""Whole-array reductions, and the prefix sum."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cllab.engine.devices.session import Session
from cllab.engine.devices.spans import Label
from cllab.engine.memory.array_pool import Shelf, shelf_for
from cllab.engine.memory.region import Region
from cllab.engine.operations import tiles
from cllab.engine.operations.dispatch import check_usable, remember, submit
from cllab.engine.operations.elements import BOOL, DType, is_number, widened
from cllab.engine.operations.kernel_text import Placed
from cllab.engine.operations.tiles import Combining, Pass, tile_count
from cllab.model.errors import ArgumentError

_OPERATIONS = {"min": np.minimum, "all": np.minimum, "max": np.maximum, "any": np.maximum}


class _Stage(NamedTuple):
    launch: Pass
    sources: tuple[int, ...]  # among the operands, followed by the results of earlier stages
    shelf: Shelf


def reduce(method: str, operands: Sequence[Region]) -> Region:
    """`method` is numpy's name for it, and may be "cumsum"."""
    first, last = operands[0], operands[-1]
    session, key = first.session, (method, first.form, last.form)
    plan = session.plans.get(key)
    if not (plan and first.memory.handle and last.memory.handle and last.session is session):
        check_usable(operands, method)
        plan = Label(f"array {method}", "kernel"), _stages(session, method, operands)
        remember(session, key, plan)
    label, stages = plan
    regions, commands = [*operands], []
    for (kernel, numbers, sizes, local), sources, shelf in stages:
        args = [regions[at].memory.handle for at in sources]
        regions.append(result := shelf.take())
        commands.append((kernel.handle, (*args, result.memory.handle, numbers), sizes, local, None))
    submit(label, commands, regions[: len(operands) - 1 : -1], operands)
    return result


def _stages(session: Session, method: str, operands: Sequence[Region]) -> list[_Stage]:
    outcome = _result_dtype(method, operands)
    how = Combining(f"array {method}", _OPERATIONS.get(method, np.add), widened(outcome))
    places = [Placed(each.layout, each.offset) for each in operands]
    stages: list[_Stage] = []

    def add(shelf: Shelf, launch: Pass, *sources: int) -> int:
        stages.append(_Stage(launch, sources, shelf))
        places.append(Placed(*shelf.place))
        return len(places) - 1

    def add_totals(sources: Sequence[int], dtype: DType, *, is_last: bool) -> int:
        shape = () if is_last else (tile_count(places[sources[0]].layout.size),)
        shelf = shelf_for(session, shape, dtype)
        divisor = places[0].layout.size if is_last and method == "mean" else None
        arrays = [places[at] for at in sources]
        return add(
            shelf, tiles.totals(session, how, arrays, Placed(*shelf.place), divisor), *sources
        )

    def add_running_sums(source: int, dtype: DType) -> int:
        count = places[source].layout.size
        carries = []
        if tile_count(count) > 1:
            carries = [add_running_sums(add_totals([source], how.dtype, is_last=False), how.dtype)]
        shelf, carried = (
            shelf_for(session, (count,), dtype),
            next((places[at] for at in carries), None),
        )
        launch = tiles.running_sums(session, how, places[source], carried, Placed(*shelf.place))
        return add(shelf, launch, source, *carries)

    if method == "cumsum":
        add_running_sums(0, outcome)
        return stages
    sources = list(range(len(operands)))
    while tile_count(places[sources[0]].layout.size) > 1:
        sources = [add_totals(sources, how.dtype, is_last=False)]
    add_totals(sources, outcome, is_last=True)
    return stages


def _result_dtype(method: str, operands: Sequence[Region]) -> DType:
    layouts = [each.layout for each in operands]
    dtype, shape = layouts[0].dtype, layouts[0].shape
    if not all(is_number(layout.dtype) for layout in layouts):
        raise ArgumentError(f'{method} takes arrays of numbers. Of a struct, use x["field"].')
    if method == "dot":
        if len(shape) != 1 or layouts[1].shape != shape:
            raise ArgumentError(
                f"dot takes two arrays of one axis and one length, not {shape} and "
                f"{layouts[1].shape}. For the sum of all products, write (x * y).sum() or "
                "x.reshape(-1).dot(y.reshape(-1)). A matrix product needs a kernel."
            )
        return np.result_type(dtype, layouts[1].dtype)
    if method in ("min", "max"):
        if dtype.kind == "c":
            raise ArgumentError(f"Complex numbers have no order. Write abs(x).{method}().")
        if not layouts[0].size:
            raise ArgumentError(f"An empty array has no {method}. Test x.size first.")
    if method in ("any", "all"):
        return BOOL
    result: DType = getattr(np.ones(1, dtype), method)().dtype
    return result
