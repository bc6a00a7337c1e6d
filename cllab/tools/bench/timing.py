"""Timing one launch."""

from dataclasses import dataclass

from cllab.engine.launch.invocation import Invocation
from cllab.model.units import format_seconds
from cllab.render.reports.timing_tables import format_interval
from cllab.tools.bench.lock import DeviceLock
from cllab.tools.bench.rehearsal import Benchmark, holding_workers, timing_backend
from cllab.tools.bench.repeating import BenchBuffers
from cllab.tools.bench.sampling import STABLE, until_stable


@dataclass(frozen=True, repr=False)
class Timing:
    """What `.bench(...)` returns. Times are in seconds.

        add.over(1024).bench(a, b, c).median

    `median` is the kernel's time on the device, and `low` to `high` its 95% interval. `upload` and
    `download` are what moving the numpy arguments adds to an ordinary call.
    """

    kernel: str
    device: str
    median: float
    low: float
    high: float
    runs: int
    upload: float
    download: float
    on_host_clock: bool = False  # as for a function, whose Python counts too

    @property
    def stable(self) -> bool:
        """Whether the interval is within ±2% of the median."""
        return self.high - self.low <= 2 * STABLE * self.median

    def __repr__(self) -> str:
        lines = [
            f"{self.kernel}: {format_seconds(self.median)} on {self.device}"
            + (", by the wall clock" if self.on_host_clock else ""),
            f"median of {self.runs:,} runs; 95% interval {format_interval(self.low, self.high)}"
            + ("" if self.stable else " (noisy: use cllab.compare to rank close kernels)"),
        ]
        if self.upload or self.download:
            lines.append(
                f"transfers, not included: upload {format_seconds(self.upload)}, "
                f"download {format_seconds(self.download)}"
            )
        return "\n  ".join(lines)


def bench(invocation: Invocation) -> Timing:
    backend = timing_backend([invocation])
    benchmark, info = Benchmark(invocation, backend), backend.info
    with holding_workers([invocation], backend), DeviceLock(info).timing():
        upload, download = benchmark.transfers()
        trial = benchmark.mount(BenchBuffers(backend.live_session()))
        trial.warm_up()
        seconds = until_stable(trial)
    return Timing(
        benchmark.name,
        info.name,
        seconds.median,
        seconds.low,
        seconds.high,
        trial.runs,
        upload,
        download,
    )
