"""Timing several invocations in turns."""

from collections import Counter
from collections.abc import Mapping, Sequence

from cllab.engine.launch.invocation import Invocation
from cllab.model.estimate import Standing
from cllab.model.ndrange import format_sizes
from cllab.render.reports.timing_tables import comparison_table
from cllab.tools.bench.lock import DeviceLock
from cllab.tools.bench.rehearsal import Benchmark, holding_workers, timing_backend
from cllab.tools.bench.repeating import BenchBuffers
from cllab.tools.bench.sampling import race

_SECONDS_EACH = 1.0


class Comparison:
    """Which of several launches is fastest, from `cllab.compare`. It shows itself as a table.

    cllab.compare([plain, tiled], (x, y)).winner
    """

    def __init__(self, device: str, standings: Mapping[str, Standing]) -> None:
        self._device = device
        self._standings = standings

    @property
    def winner(self) -> str | None:
        """The name of the fastest, or None if there is no difference between it and another."""
        front = [name for name, each in self._standings.items() if each.verdict != "slower"]
        return front[0] if len(front) == 1 else None

    @property
    def results(self) -> list[dict[str, object]]:
        """One row for each launch, in the order given. `pandas.DataFrame` takes them."""
        return [
            {
                "name": name,
                "median": each.seconds.median,
                "low": each.seconds.low,
                "high": each.seconds.high,
                "runs": each.runs,
                "ratio": each.ratio.median,
                "verdict": each.verdict,
            }
            for name, each in self._standings.items()
        ]

    def __repr__(self) -> str:
        return comparison_table(self._device, self._standings).text

    def _repr_html_(self) -> str:
        return comparison_table(self._device, self._standings).html


def compare_invocations(invocations: Sequence[Invocation], names: Sequence[str] = ()) -> Comparison:
    backend = timing_backend(invocations)
    benchmarks = [Benchmark(invocation, backend) for invocation in invocations]
    with holding_workers(invocations, backend), DeviceLock(backend.info).timing():
        for benchmark in benchmarks:
            benchmark.rehearse(benchmark.call.copied_values())
        buffers = BenchBuffers(backend.live_session())
        trials = [benchmark.mount(buffers) for benchmark in benchmarks]
        for trial in trials:
            trial.warm_up()
        standings = race(trials, _SECONDS_EACH * len(trials))
    numbered = _numbered(names or _names(invocations))
    return Comparison(backend.info.name, dict(zip(numbered, standings, strict=True)))


def _names(invocations: Sequence[Invocation]) -> list[str]:
    uses = Counter(each.signature.name for each in invocations)
    return [
        f"{each.signature.name}, local {format_sizes(local)}"
        if uses[each.signature.name] > 1 and (local := each.ndrange.local)
        else each.signature.name
        for each in invocations
    ]


def _numbered(names: Sequence[str]) -> list[str]:
    return [
        f"{name} ({position})" if names.count(name) > 1 else name
        for position, name in enumerate(names, 1)
    ]
