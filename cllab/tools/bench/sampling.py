"""When to stop measuring: one kernel until it is stable or hopeless, or several in a race."""

import random
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from cllab.model.estimate import Estimate, Standing, Verdict, estimate, paired_ratio

STABLE = 0.02  # the spread at which an estimate counts as stable
RESOLUTION = 1.02  # a smaller ratio than this is never called a difference
CLEAR_LOSS = 1.5

_GOAL = STABLE / 2
_FEWEST_ROUNDS, ENOUGH_ROUNDS, _MOST_ROUNDS = 3, 8, 500
_BRIEFEST_SECONDS = 0.1  # or a passing disturbance could cover every round
_USUAL_SECONDS = 1.5
_LONGEST_SECONDS = 10.0

# Each look at a race is one more chance of a false verdict, so there are few, and strict ones.
_LOOKS = (3, 8, 12, 18, 27, 40, 60)
_CONFIDENCE = 0.99

# Ratios that are believed after one, two and three rounds, which are too few for the sign test.
_LOSSES = (3.0, 2.0, CLEAR_LOSS)

Clock = Callable[[], float]


class Timeable(Protocol):
    runs: int  # launches timed so far

    def sample(self) -> float:
        """Seconds for one launch, from one round."""


def until_stable(sampler: Timeable, clock: Clock = time.perf_counter) -> Estimate:
    """Launches in one round disturb each other alike, so the interval is taken over rounds."""
    start = clock()
    samples = [sampler.sample() for _ in range(_FEWEST_ROUNDS)]
    next_look = ENOUGH_ROUNDS
    while len(samples) < _MOST_ROUNDS:
        elapsed = clock() - start
        if elapsed > (_USUAL_SECONDS if len(samples) >= ENOUGH_ROUNDS else _LONGEST_SECONDS):
            break
        if len(samples) >= next_look and elapsed >= _BRIEFEST_SECONDS:
            if estimate(samples).spread <= _GOAL:
                break
            next_look = len(samples) * 3 // 2
        samples.append(sampler.sample())
    return estimate(samples)


def screen(
    sampler: Timeable,
    earlier: Sequence[float],
    bar: Callable[[], float],
    patience: float,
    clock: Clock = time.perf_counter,
) -> Estimate:
    """A first look, which ends early if even the best round is far behind the `bar`.

    A disturbance only ever adds time, so a kernel has `patience` seconds to show one good round.
    `earlier` are launches that were timed already.
    """
    start = clock() - sum(earlier)
    samples = list(earlier) or [sampler.sample()]
    while True:
        losing = min(samples) > bar() * _LOSSES[min(len(samples), len(_LOSSES)) - 1]
        if clock() - start >= patience if losing else len(samples) >= _FEWEST_ROUNDS:
            return estimate(samples, confidence=1)
        samples.append(sampler.sample())


def race(
    samplers: Sequence[Timeable], seconds: float, clock: Clock = time.perf_counter
) -> list[Standing]:
    """Each round runs every contender once, in a new order. Proven losers leave the race.

    It ends when nothing is in doubt, or at the first look with enough rounds after `seconds`.
    """
    start, order = clock(), random.Random(0)
    samples: list[list[float]] = [[] for _ in samplers]
    running = list(range(len(samplers)))
    for rounds in _LOOKS:
        while len(samples[running[0]]) < rounds:
            for index in order.sample(running, len(running)):
                samples[index].append(samplers[index].sample())
        leader = _leader(samples, running)
        ratios = {i: paired_ratio(samples[i], samples[leader], _CONFIDENCE) for i in running}
        enough = rounds >= ENOUGH_ROUNDS
        running = [i for i in running if ratios[i].low <= (RESOLUTION if enough else CLEAR_LOSS)]
        settled = all(ratios[i].high <= RESOLUTION for i in running)
        if (enough and settled) or ((enough or len(running) == 1) and clock() - start > seconds):
            break

    def standing(index: int) -> Standing:
        verdict: Verdict = "no difference" if index in running else "slower"
        return Standing(
            estimate(samples[index]),
            paired_ratio(samples[index], samples[leader], _CONFIDENCE),
            "fastest" if index == leader else verdict,
            samplers[index].runs,
        )

    return [standing(index) for index in range(len(samplers))]


def _leader(samples: Sequence[Sequence[float]], running: Sequence[int]) -> int:
    """Each time is taken relative to its round's, so that a slow spell favours no one."""
    rounds = zip(*(samples[index] for index in running), strict=True)
    typical = [statistics.geometric_mean(times) for times in rounds]
    return min(running, key=lambda index: paired_ratio(samples[index], typical, _CONFIDENCE).median)
