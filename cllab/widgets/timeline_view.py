"""`timeline`: a profile to zoom into. The browser gets every span, as columns of numbers."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from cllab.engine.devices.profile import Profile
from cllab.model.errors import ArgumentError
from cllab.model.span import Span
from cllab.render.profiles.lanes import lanes
from cllab.render.profiles.timeline import KIND_COLOURS
from cllab.render.view import Picture, one_line
from cllab.widgets.base import Canvas, Message, View


class Timeline(View):
    """A view of a profile to zoom into, which `timeline` returns."""

    def __init__(self, spans: list[Span]) -> None:
        self._profile = Profile(spans)
        self._range: list[float] | None = None  # the times in view, unless all are
        canvas = Canvas("timeline.js", self._hear)
        super().__init__(canvas, [canvas])

    def snapshot(self) -> Picture:
        """The part of the timeline that is in view."""
        if self._range is None:
            return self._profile.timeline()
        first, last = self._range
        return Profile(
            [
                _clipped(span, first, last)
                for span in self._profile.spans
                if span.end >= first and span.start <= last
            ]
        ).timeline()

    def _hear(self, message: Message) -> None:
        if message["type"] == "rest":
            self._range = message["range"]
            self._snapshots.settled()
            return
        spans = self._profile.spans
        all_lanes = lanes(spans)
        ordered = [spans[index] for lane in all_lanes for row in lane.rows for index in row]
        groups: dict[tuple[str, str], int] = {}
        members = [groups.setdefault((span.kind, span.name), len(groups)) for span in ordered]
        columns = {
            name: np.array([getattr(span, name) for span in ordered], "<f8")
            for name in ("queued", "start", "end", "nbytes")
        }
        columns["group"] = np.array(members, "<f8")
        header = {
            "type": "spans",
            "columns": list(columns),
            "groups": [{"kind": kind, "name": one_line(name, 200)} for kind, name in groups],
            "lanes": [
                {
                    "stream": one_line(lane.stream, 200),
                    "device": one_line(lane.device, 200),
                    "rows": [len(row) for row in lane.rows],
                }
                for lane in all_lanes
            ],
            "colours": KIND_COLOURS,
        }
        self._canvas.send(header, [column.tobytes() for column in columns.values()])


def timeline(profile: Profile | Iterable[Span]) -> Timeline:
    """Shows a profile as a timeline, with zoom, details and a summary of any range.

        with cllab.profile() as p:
            blur.over(photo)(photo, result)
        cllab.widgets.timeline(p)

    Parameters
    ----------
    profile
        What `cllab.profile()` recorded or `cllab.Profile.load` read, or a list of its spans.
    """
    if isinstance(profile, Profile):
        return Timeline(profile.spans)
    spans = list(profile) if isinstance(profile, Iterable) else [profile]
    if not all(isinstance(span, Span) for span in spans):
        raise ArgumentError(
            f"timeline takes a profile or its spans, not a {type(profile).__name__}. Record one "
            "with cllab.profile(), or read one with cllab.Profile.load(path)."
        )
    return Timeline(spans)


def _clipped(span: Span, first: float, last: float) -> Span:
    times: dict[str, Any] = {
        name: min(max(getattr(span, name), first), last)
        for name in ("queued", "submitted", "start", "end")
    }
    return replace(span, **times)
