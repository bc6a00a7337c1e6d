"""The choices of a search, on made-up times."""

import itertools
import math
import random

import numpy as np
import pytest

from cllab.tools.tune.guide import Guide
from cllab.tools.tune.space import Space

SIDES = [1, 2, 4, 8, 16, 32]
AXES = {"A": SIDES, "B": SIDES, "C": SIDES, "KIND": ["x", "y", "z"], "IDLE": [0, 1]}


def seconds(config):
    """A and B work only together, and a corner fails."""
    a, b, c = (math.log2(config[name]) for name in "ABC")
    if a + c > 8:
        return math.inf
    kind = {"x": 1.3, "y": 1.0, "z": 1.15}[config["KIND"]]
    return kind * (1 + 0.2 * abs(a + b - 6)) * (1 + 0.07 * abs(a - 4)) * (1 + 0.1 * (c - 2) ** 2)


def search(space, count, seed=0, lag=0, answers=None, time=seconds):
    """The configurations proposed. `answers` picks the worker that answers next."""
    guide, flying, proposed = Guide(space, seed, lag), [], []
    while len(proposed) < count:
        if len(flying) <= lag and (point := guide.propose()) is not None:
            flying.append(point)
            proposed.append(space.config(point))
        elif flying:
            point = flying.pop(answers.randrange(len(flying)) if answers else 0)
            guide.tell(point, time(space.config(point)))
        else:
            break
    return proposed


def test_a_tenth_of_a_space_finds_nearly_the_best():
    space = Space(AXES, None, None, lambda A, B: A * B <= 256)
    every = space.listed()
    best = min(map(seconds, every))
    assert sum(seconds(each) <= 1.05 * best for each in every) == 2
    for seed in range(3):
        assert min(map(seconds, search(space, len(every) // 10, seed, lag=3))) <= 1.05 * best


def test_a_billion_combinations_are_searched_without_being_listed():
    asked = itertools.count()
    axes = dict.fromkeys("XYZ", range(1000))
    space = Space(axes, None, None, lambda X, Y: next(asked) >= 0 and (X + Y) % 7 == 0)

    def distance(config):
        return 1 + math.dist(config.values(), (700, 140, 333))

    tried = search(space, 80, time=distance)
    assert min(map(distance, tried)) < 30  # 80 at random would have one chance in a hundred
    assert all((each["X"] + each["Y"]) % 7 == 0 for each in tried) and next(asked) < 10**6


def test_a_seed_gives_one_search_whichever_worker_answers_first():
    space = Space(AXES, None, None, None)
    first, second = (search(space, 30, 5, 4, random.Random(order)) for order in range(2))
    assert first == second != search(space, 30, 6, 4)


@pytest.mark.parametrize("seed", range(12))
def test_any_small_space_is_used_up_without_a_repeat(seed):
    rng = random.Random(seed)
    kinds = [[1], [1, 1.0], ["a", 2, None], range(3), [0.5, 0.25], [(1, 2), (2, 1), (1, 1)]]
    axes = {name: rng.choice(kinds) for name in "ABC"[: rng.randrange(4)]}
    local = rng.choice([None, [None, 4], [(2, 2), (4, 1)]])
    listed = rng.choice([None, [{"P": 1, "Q": "u"}, {"P": 2, "Q": "v"}]])
    every = Space(axes, local, None, None, "", listed).listed()
    allowed = set(map(repr, rng.sample(every, min(len(every), 20))))
    space = Space(axes, local, None, lambda **config: repr(config) in allowed, "", listed)
    times = rng.choice([[math.inf], [1.0], [math.inf, math.inf, 1.0, 2.0]])
    tried = search(space, 99, seed, rng.randrange(5), time=lambda _: rng.choice(times))
    assert sorted(map(repr, tried)) == sorted(allowed)


def test_a_stored_configuration_is_found_in_its_space():
    space = Space({"N": range(5, 50, 5), "F": [np.float32(0.5), 2]}, [(2, 4)], None, None)
    assert space.point_of({"N": 15, "F": "0.5", "local": [2, 4]}) == (2, 0, 0)
    assert space.point_of({"N": 16, "F": 2, "local": [2, 4]}) is None
    assert space.point_of({"N": 15}) is None
