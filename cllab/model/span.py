"""One stretch of work on a timeline."""

from dataclasses import dataclass
from typing import Literal

SpanKind = Literal["build", "upload", "kernel", "download", "copy", "fill", "range"]


@dataclass(frozen=True)
class Span:
    """One build, transfer, kernel or named range in a `Profile`.

        busy = sum(span.seconds for span in profile.spans if span.kind == "kernel")

    Times are seconds from the start of the profile, on the host's clock. Builds and named ranges
    happen on the host: their `stream` is "host", and they are queued, submitted and started at
    once.
    """

    name: str
    kind: SpanKind
    device: str
    stream: str
    queued: float
    submitted: float
    start: float
    end: float
    nbytes: int = 0

    @property
    def seconds(self) -> float:
        """How long it took, from `start` to `end`."""
        return self.end - self.start

    @property
    def gigabytes_per_second(self) -> float | None:
        """Its rate, or None if it moved nothing."""
        return self.nbytes / self.seconds / 1e9 if self.nbytes and self.seconds > 0 else None
