"""How much a search may measure."""

import math
import numbers
import time
from dataclasses import dataclass, field

from cllab.model.errors import ArgumentError

_RACE_SHARE, _RACE_SECONDS = 0.15, 5.0  # the smaller is kept back for the final race


@dataclass(frozen=True)
class Budget:
    """So many configurations for each device, or so many seconds from now. Either may be None."""

    count: int | None
    seconds: float | None
    seed: int
    start: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, count: object, seconds: object, seed: object) -> "Budget | None":
        """From the user's arguments. None is for measuring everything."""
        if not (count is None or (_number(count).is_integer() and _number(count) >= 1)):
            raise ArgumentError(
                f"cllab.tune: budget is how many configurations to measure, such as 200, not "
                f"{count!r}. For a time, use seconds=."
            )
        if not (seconds is None or 0 < _number(seconds) < math.inf):
            raise ArgumentError(f"cllab.tune: seconds is a positive number, not {seconds!r}.")
        if not (isinstance(seed, numbers.Integral) and _number(seed) >= 0):
            raise ArgumentError(f"cllab.tune: seed is a whole number from 0, not {seed!r}.")
        if count is None and seconds is None:
            return None
        return cls(
            None if count is None else int(_number(count)),
            None if seconds is None else _number(seconds),
            int(seed),
        )

    def allows_more(self, count: int) -> bool:
        """Whether a configuration may start after `count` others. The first always may."""
        return not count or (count < (self.count or math.inf) and not self._has_under(1))

    def is_overdue(self) -> bool:
        """Whether what is still being measured should be given up."""
        return self._has_under(0.6)

    def seconds_left(self) -> float:
        return self.start + (self.seconds or math.inf) - time.monotonic()

    def _has_under(self, races: float) -> bool:
        race = min(_RACE_SHARE * (self.seconds or math.inf), _RACE_SECONDS)
        return self.seconds_left() < races * race


def _number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return math.nan
    return float(value)
