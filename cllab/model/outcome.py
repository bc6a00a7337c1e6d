"""What a sweep found out about each configuration."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from cllab.model.estimate import Estimate
from cllab.model.ndrange import format_sizes

Status = Literal[
    "ok",
    "wrong",
    "disagrees",
    "build failed",
    "bad arguments",
    "cannot launch",
    "crashed",
    "timed out",
    "lost",
]
Rank = Literal["best", "tie", "slower", "dropped", ""]
RANKS: tuple[Rank, ...] = get_args(Rank)  # best first
Config = Mapping[str, object]  # each define's value, and "options" and "local" if swept


@dataclass(frozen=True)
class Outcome:
    """`fingerprint` is a hash of the outputs, where there is no reference to compare them with."""

    status: Status
    message: str = ""
    seconds: Estimate | None = None
    runs: int = 0
    fingerprint: str = ""
    does_more: bool = False  # in a comparison: it writes elements that the other leaves alone


@dataclass(frozen=True)
class Result:
    config: Config
    device: str
    outcome: Outcome
    rank: Rank = ""
    flops: float | None = None  # the floating-point operations of one launch

    @property
    def rate(self) -> float:
        """Operations a second; NaN if that is unknown."""
        seconds = self.outcome.seconds
        return self.flops / seconds.median if self.flops and seconds else math.nan


@dataclass(frozen=True)
class SweepRecord:
    """`results` are in the order in which they were given, or chosen by a search."""

    kernel: str
    results: Sequence[Result]
    verified: bool
    effects: Mapping[str, Mapping[str, float]]  # by device and setting: worst time over best
    combinations: int = 0  # of the space, if only a part of it may have been measured

    def ranked(self) -> list[Result]:
        """By device, and then best first."""
        return sorted(self.results, key=lambda r: (r.device, RANKS.index(r.rank), median_of(r)))


def by_device(results: Sequence[Result]) -> dict[str, list[Result]]:
    devices: dict[str, list[Result]] = {}
    for result in results:
        devices.setdefault(result.device, []).append(result)
    return devices


def median_of(result: Result) -> float:
    return result.outcome.seconds.median if result.outcome.seconds else math.inf


def format_setting(value: object) -> str:
    return format_sizes(value) if isinstance(value, tuple) else str(value) or '""'


def format_config(config: Config) -> str:
    settings = (f"{name}={format_setting(value)}" for name, value in config.items())
    return ", ".join(settings) or "the only configuration"
