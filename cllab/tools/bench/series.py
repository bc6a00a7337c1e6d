"""Timing several launches together."""

import time
from collections.abc import Callable

from cllab.tools.bench.repeating import TICK
from cllab.tools.bench.sampling import until_stable
from cllab.tools.bench.timing import Timing

_ROUND_SECONDS = 0.005
_MAX_ROUND_TURNS = 1024


class _Series:
    def __init__(self, take_turns: Callable[[int], float]) -> None:
        self.runs = 0
        self._take_turns = take_turns
        self._turns = 1

    def sample(self) -> float:
        turns = self._turns
        seconds = max(self._take_turns(turns) / turns, TICK)
        self.runs += turns
        self._turns = min(max(int(_ROUND_SECONDS / seconds), 1), _MAX_ROUND_TURNS)
        return seconds


def bench_series(
    name: str, device: str, take_turns: Callable[[int], float], *, on_host_clock: bool
) -> Timing:
    """`take_turns` does the work that many times, and returns the seconds that all of them took."""
    series, start = _Series(take_turns), time.perf_counter()
    series.sample()  # which builds and checks
    if time.perf_counter() - start < 1:
        series.sample()
    series.runs = 0
    seconds = until_stable(series)
    interval = seconds.median, seconds.low, seconds.high
    return Timing(name, device, *interval, series.runs, 0.0, 0.0, on_host_clock)
