"""What a GPU's warps would pay for a record's accesses."""

import numpy as np

from cllab.model.accesses import Accesses, Column, Cost, Record, WarpModel, spread


def costs(record: Record, model: WarpModel) -> tuple[Cost, ...]:
    """In the order of the source."""
    accesses = record.accesses[record.accesses.inside]
    if not len(accesses):
        return ()
    request = _requests(accesses, model.lanes)
    # Lanes of one request may point into different arrays, and each array is charged apart.
    request = _numbered(request, accesses.array)
    count = int(request.max()) + 1
    site, array = np.zeros((2, count), np.int64)
    site[request], array[request] = accesses.site, accesses.array

    transactions, ideal = np.zeros((2, count), np.int64)
    is_local = np.array([each.space == "local" for each in record.arrays])[accesses.array]
    for rows, price in ((is_local, _bank_passes), (~is_local, _sectors)):
        if rows.any():
            paid, least = price(request[rows], accesses.offset[rows], accesses.size[rows], model)
            transactions[: len(paid)] += paid
            ideal[: len(least)] += least

    first_of_kind = {each: at for at, each in reversed(list(enumerate(record.sites)))}
    merged = np.array([first_of_kind[each] for each in record.sites])[site]
    keys, key = np.unique(merged * len(record.arrays) + array, return_inverse=True)
    sums = [np.bincount(key, weights) for weights in (None, transactions, ideal)]
    found = []
    for position, packed in enumerate(keys):
        where, what = (
            record.sites[packed // len(record.arrays)],
            record.arrays[packed % len(record.arrays)],
        )
        times = 2 if where.operation == "update" else 1  # a load, then a store
        numbers = [times * int(column[position]) for column in sums]
        found.append(Cost(where.line, what.name, what.space, where.operation, *numbers))
    return tuple(sorted(found, key=lambda cost: (cost.line, cost.operation != "read")))


def _requests(accesses: Accesses, lanes: int) -> Column:
    """A number for each access, which those that a warp makes together share."""
    warp = _runs(accesses.group, accesses.local // lanes)
    moment = _numbered(warp, accesses.site, accesses.interval, accesses.path)
    # A loop made with goto has no turns to tell apart: there, each lane's nth visit is one request.
    order = np.argsort(moment, kind="stable")
    visit = _runs(moment[order], accesses.local[order])
    if visit[-1] + 1 == len(visit):
        return moment
    nth = np.empty_like(visit)
    nth[order] = np.arange(len(visit)) - np.searchsorted(visit, visit)
    return _numbered(moment, nth)


def _sectors(
    request: Column, offset: Column, size: Column, model: WarpModel
) -> tuple[Column, Column]:
    sectors = np.bincount(_distinct(request, offset, size, model.sector)[0])
    grain = int(np.gcd.reduce(np.concatenate([offset, size])))
    used = np.bincount(_distinct(request, offset, size, grain)[0]) * grain
    return sectors, -(-used // model.sector)


def _bank_passes(
    request: Column, offset: Column, size: Column, model: WarpModel
) -> tuple[Column, Column]:
    """Lanes that want one word share it. A bank gives one word in each pass."""
    request, word = _distinct(request, offset, size, model.bank_width)
    pairs, words = np.unique(request * model.banks + word % model.banks, return_counts=True)
    passes = np.zeros(request[-1] + 1, np.int64)
    np.maximum.at(passes, pairs // model.banks, words)
    return passes, -(-np.bincount(request) // model.banks)


def _distinct(request: Column, offset: Column, size: Column, width: int) -> tuple[Column, Column]:
    """Each block of `width` bytes that each request touches, once: the request, and the block."""
    first = offset // width
    block, rows = spread(first, (offset + size - 1) // width - first + 1)
    blocks = int(block.max()) + 1
    pairs = np.sort(request[rows] * blocks + block)
    return np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], blocks)


def _runs(*columns: Column) -> Column:
    """Numbers the runs of equal rows, from 0."""
    changes = np.any([np.diff(column, prepend=column[0]) != 0 for column in columns], axis=0)
    return np.cumsum(changes, dtype=np.int64)


def _numbered(*columns: Column) -> Column:
    """Numbers the distinct rows, from 0."""
    order = np.lexsort(columns[::-1])
    numbers = np.empty(len(order), np.int64)
    numbers[order] = _runs(*(column[order] for column in columns))
    return numbers
