"""Where spans go while a profile is open."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from cllab.model.span import Span, SpanKind
from cllab.runtime.protocol import Stamps

HOST = "host"

_log = logging.getLogger(__name__)


class Recorder:
    def __init__(self) -> None:
        self.origin = time.perf_counter_ns()
        self.spans: list[Span] = []

    def add(self, label: "Label", device: str, stream: str, stamps: Stamps) -> None:
        """`stamps` are on the host's clock."""
        queued, submitted, start, end = ((stamp - self.origin) / 1e9 for stamp in stamps)
        # Some drivers stamp "queued" and "start" on clocks that differ slightly.
        queued = min(queued, start)
        submitted = min(max(queued, submitted), start)
        self.spans.append(
            Span(
                label.name, label.kind, device, stream, queued, submitted, start, end, label.nbytes
            )
        )


class Label(NamedTuple):
    """How a command appears in a profile."""

    name: str
    kind: SpanKind
    nbytes: int = 0

    def log(self, device: str) -> None:
        if self.nbytes:
            _log.debug("%s of %s: %d bytes, on %s", self.kind, self.name, self.nbytes, device)


def are_logged() -> bool:
    return _log.isEnabledFor(logging.DEBUG)


recorders: list[Recorder] = []
is_recorded = ContextVar("is_recorded", default=True)


@contextmanager
def unrecorded() -> Iterator[None]:
    """Leaves this thread's work out of profiles."""
    token = is_recorded.set(False)
    try:
        yield
    finally:
        is_recorded.reset(token)


@contextmanager
def host_span(label: Label, device: str, stream: str = HOST) -> Iterator[None]:
    """Records work that the host does, and that therefore has no OpenCL event."""
    label.log(device)
    start = time.perf_counter_ns()
    try:
        yield
    finally:
        for recorder in recorders if is_recorded.get() else ():
            recorder.add(label, device, stream, (start, start, start, time.perf_counter_ns()))
