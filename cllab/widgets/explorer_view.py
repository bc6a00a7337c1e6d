"""`explorer`: point at a work-item to see what it touches, or at an element to see who does."""

from functools import cached_property

import ipywidgets

from cllab.model.errors import ArgumentError
from cllab.render.view import Picture
from cllab.tools.trace.traces import Trace
from cllab.widgets.access_grids import AccessGrids
from cllab.widgets.base import Canvas, Message, View, styled


class Explorer(View):
    """A view of a trace as grids to point at, which `explorer` returns."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._kept: list[str] = []  # what is said of the cell that was clicked
        self._grids = AccessGrids(trace.record)
        barriers = self._grids.barriers
        stretches = ["whole kernel", *(_stretch(at, barriers) for at in range(barriers + 1))]
        self._stretch = ipywidgets.SelectionSlider(options=stretches, description="barriers")
        self._stretch.observe(lambda _: self._canvas.send({"type": "stale"}), "value")
        canvas = Canvas("explorer.js", self._hear)
        super().__init__(canvas, [styled(self._stretch, "cllab-wide")] * bool(barriers) + [canvas])

    def snapshot(self) -> Picture:
        """The trace's own picture."""
        return self._picture

    @cached_property
    def _picture(self) -> Picture:
        return self._trace.show()

    def _caption(self) -> str:
        return "; ".join(self._kept)

    def _hear(self, message: Message) -> None:
        match message:
            case {"type": "open"}:
                layout = {"grids": self._grids.layout(), "terms": self._grids.terms}
                self._canvas.send({"type": "layout", "notes": self._trace.notes, **layout})
            case {"type": "look", "target": target}:
                step = self._stretch.index
                look = self._grids.look(target, step - 1 if step else None, message.get("item"))
                self._canvas.send({**message, "lines": look.lines, "group": look.group}, look.masks)
                if target == message.get("pinned") and look.lines != self._kept:
                    self._kept = look.lines
                    self._snapshots.settled()


def explorer(trace: Trace) -> Explorer:
    """Shows which work-item touches which element, as grids to point at.

        cllab.widgets.explorer(transpose.over(32, 32, local=(8, 8)).trace(a, b))

    Parameters
    ----------
    trace
        What a launch's `.trace(...)` returns. If the kernel has barriers, a slider steps through
        them.
    """
    if not isinstance(trace, Trace):
        raise ArgumentError(
            f"explorer takes a trace, not a {type(trace).__name__}. Make one with "
            "kernel.over(...).trace(...)."
        )
    return Explorer(trace)


def _stretch(passed: int, barriers: int) -> str:
    if passed == barriers:
        return f"after barrier {passed}"
    return f"from barrier {passed} to {passed + 1}" if passed else "before barrier 1"
