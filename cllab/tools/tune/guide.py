"""Which configuration of a large space to measure next."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from cllab.model.errors import ArgumentError
from cllab.model.outcome import Config
from cllab.tools.tune.features import features_of
from cllab.tools.tune.space import Point, Space
from cllab.tools.tune.surrogate import Surrogate

_AT_RANDOM = 10  # measurements, before there is anything to learn from
_MIN_WORKING = 2
_DARING = (1.0, 0.0, 2.0, 0.5)
_LEADERS = 8  # whose neighbours are candidates
_NEIGHBOURS = 1024
_STRANGERS = 512  # candidates from anywhere
_POOL, _POOL_DRAWS = 8192, 2048
_SHUFFLED_SIZE = 1 << 21  # a space up to this size is drawn from without repeats
_MAX_MISSES = 1 << 21


class Guide:
    """Proposes points of one space for one device, and is told their times.

    With a `lag`, a proposal depends on exactly the points that came more than so many before it,
    so the order in which workers answer changes nothing. With None, it uses all that has come.
    """

    def __init__(self, space: Space, seed: int, lag: int | None) -> None:
        self._space = space
        self._lag = lag
        self._rng = np.random.default_rng(seed)
        self._surrogate = Surrogate(features_of(space.axes), self._rng)
        self._seconds: dict[Point, float | None] = {}  # in the order proposed; None while pending
        self._draws = self._drawn()
        self._pool: dict[Point, None] = {}  # allowed, and in random order
        self._ready: list[Point] = []
        self._daring = itertools.cycle(_DARING)

    def __len__(self) -> int:
        return len(self._seconds)

    def first(self) -> Config:
        """Some configuration that `where` allows."""
        point = self._random()
        if point is not None and (config := self._space.config(point)) is not None:
            return config
        if self._space.size <= _SHUFFLED_SIZE:
            raise ArgumentError("cllab.tune: where= rules out every configuration.")
        raise ArgumentError(
            f"cllab.tune: where= rules out all of {_MAX_MISSES:,} combinations drawn at random. "
            "List the ones that it allows in configs=, or work out some defines in the source."
        )

    def tell(self, point: Point, seconds: float) -> None:
        """`seconds` is infinite for a failure. The point need not have been proposed."""
        self._seconds[point] = seconds
        self._pool.pop(point, None)

    def propose(self) -> Point | None:
        """None if it has to be told more first, or has nothing left."""
        if len(self) >= self._space.size:
            return None
        self._ready = [point for point in self._ready if point not in self._seconds]
        if not self._ready and (known := self._known()) is not None:
            self._ready = self._promising(known)
        if not self._ready:
            return None
        point = self._ready.pop(0)
        self._seconds[point] = None
        self._pool.pop(point, None)
        return point

    def _known(self) -> dict[Point, float] | None:
        count = len(self) if self._lag is None else max(len(self) - self._lag, 0)
        if count < _AT_RANDOM:
            return {}
        due = itertools.islice(self._seconds.items(), count)
        known = {point: seconds for point, seconds in due if seconds is not None}
        return known if self._lag is None or len(known) == count else None

    def _promising(self, known: dict[Point, float]) -> list[Point]:
        working = sorted((p for p in known if known[p] < math.inf), key=known.__getitem__)
        if len(known) < _AT_RANDOM or len(working) < _MIN_WORKING:
            if (point := self._random()) is not None:
                return [point]
            if not working:
                return []
        self._fill_pool(_POOL_DRAWS)
        neighbours = self._neighbours(working[:_LEADERS])
        pool = list(self._pool)
        strangers = (pool[at] for at in self._rng.permutation(len(pool))[:_STRANGERS])
        candidates = list(dict.fromkeys([*neighbours, *strangers]))
        if not candidates:
            return [] if (point := self._random()) is None else [point]
        pending = [point for point in self._seconds if point not in known]
        batch = min(1 + len(known) // 32, 8)  # one more measurement then teaches little
        chosen = self._surrogate.choose(
            np.array(list(known)),
            np.array(list(known.values())),
            np.array(pending, np.int64).reshape(-1, len(self._space.shape)),
            np.array(candidates),
            list(itertools.islice(self._daring, batch)),
        )
        return [candidates[at] for at in chosen]

    def _neighbours(self, leaders: list[Point]) -> list[Point]:
        """Each has a few settings changed: to the next value, to any, or to another leader's."""
        rng, shape, parents = self._rng, np.array(self._space.shape), np.array(leaders)
        size = (_NEIGHBOURS, len(shape))
        points = parents[(len(parents) * rng.random(_NEIGHBOURS) ** 2).astype(int)]
        strides = np.maximum(shape ** rng.random(size) / 4, 1).astype(np.int64)
        stepped = (points + rng.choice([-1, 1], size) * strides).clip(0, shape - 1)
        crossed = parents[rng.integers(len(parents), size=_NEIGHBOURS)]
        others = np.choose(
            rng.integers(3, size=size), [stepped, rng.integers(shape, size=size), crossed]
        )
        shares = rng.integers(1, 6, (_NEIGHBOURS, 1)) / np.sum(shape > 1)
        changed = np.where(rng.random(size) < shares, others, points)
        return list(filter(self._is_open, dict.fromkeys(map(tuple, changed.tolist()))))

    def _random(self) -> Point | None:
        if not self._pool and not self._fill_pool(_MAX_MISSES, enough=1):
            self._draws = iter(())
        return next(iter(self._pool), None)

    def _fill_pool(self, draws: int, enough: int = _POOL) -> bool:
        found = filter(self._is_open, itertools.islice(self._draws, draws))
        self._pool |= dict.fromkeys(itertools.islice(found, max(enough - len(self._pool), 0)))
        return bool(self._pool)

    def _is_open(self, point: Point) -> bool:
        return point not in self._seconds and self._space.config(point) is not None

    def _drawn(self) -> Iterator[Point]:
        rng, shape = self._rng, self._space.shape
        if not shape:
            yield ()
        elif self._space.size > _SHUFFLED_SIZE:
            while True:
                yield from map(tuple, rng.integers(shape, size=(1024, len(shape))).tolist())
        else:
            order = rng.permutation(self._space.size)
            strides = np.cumprod([1, *shape[:-1]])
            for start in range(0, len(order), 1024):
                indices = order[start : start + 1024, None] // strides % shape
                yield from map(tuple, indices.tolist())
