"""Profiles: what ran where, and when."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

from cllab.engine.devices.session import drain_all
from cllab.engine.devices.spans import HOST, Label, Recorder, recorders
from cllab.model.span import Span
from cllab.render.profiles import chrome_trace
from cllab.render.profiles.summary import summary
from cllab.render.view import Markup

if TYPE_CHECKING:
    from cllab.render.view import Picture


class Profile:
    """The builds, transfers and kernels of a `with` block. It shows itself as a timeline.

    with cllab.profile() as recorded:
        add(a, b, c)
    recorded.save("trace.json")
    """

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        self._recorder = Recorder()
        self._recorder.spans.extend(spans)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a file that `save` wrote."""
        return cls(chrome_trace.load(path))

    @property
    def spans(self) -> list[Span]:
        """In order of their start."""
        return sorted(self._recorder.spans, key=lambda span: span.start)

    @contextmanager
    def range(self, name: str) -> Iterator[None]:
        """Marks a stretch of the host's time with a name."""
        start = time.perf_counter_ns()
        try:
            yield
        finally:
            stamps = (start, start, start, time.perf_counter_ns())
            self._recorder.add(Label(str(name), "range"), "", HOST, stamps)

    def summary(self) -> Markup:
        """A table of counts, times and transfer rates."""
        return summary(self.spans)

    def timeline(self) -> "Picture":
        """The timeline as a picture, which `.save(path)` writes to a file."""
        from cllab.render.profiles.timeline import timeline

        return timeline(self.spans)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes Chrome trace JSON, which Perfetto and `Profile.load` read."""
        chrome_trace.save(self.spans, path)

    def __enter__(self) -> Self:
        if not self._recorder.spans:
            self._recorder = Recorder()
        recorders.append(self._recorder)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        recorders.remove(self._recorder)
        if failure is None:
            drain_all()  # an event's times are known once it has ended

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_png_(self) -> Any:
        return self.timeline()._repr_png_()


def profile() -> Profile:
    """Records the builds, transfers and kernels of a `with` block, as a `Profile`.

        with cllab.profile() as recorded:
            add(a, b, c)
        recorded.summary()

    At the end of the block, it waits for the streams.
    """
    return Profile()
