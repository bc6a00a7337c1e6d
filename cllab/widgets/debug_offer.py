"""Buttons below a finding or a failed exercise, each of which opens the debugger."""

from collections.abc import Callable, Mapping

from cllab.render.view import Markup, Outputs
from cllab.widgets.base import Canvas, Message, View, describe
from cllab.widgets.debugger_view import Debugger
from cllab.widgets.snapshots import Content


class DebugOffer(View):
    """`views` makes a debugger for each label. Nothing is recorded until a button is pressed."""

    def __init__(self, views: Mapping[str, Callable[[], Debugger]]) -> None:
        self._views = views
        self._label = ""  # of the one that is open
        self._opened: Debugger | None = None
        canvas = Canvas("debug_offer.js", self._hear)
        super().__init__(canvas, [canvas])

    def snapshot(self) -> Outputs:
        """The open debugger's. A saved notebook has no use for a button."""
        return self._opened.snapshot() if self._opened else Outputs("")

    def saved_content(self) -> Content:
        return self._opened.saved_content() if self._opened else (Markup("", ""), None)

    def _hear(self, message: Message) -> None:
        problem = ""
        if message["type"] == "debug":
            try:
                self._open(message["label"])
            except KeyboardInterrupt:
                problem = "Stopped."
            except Exception as error:
                problem = describe(error)
        labels = [label for label in self._views if label != self._label]
        self._canvas.send({"type": "offer", "labels": labels, "problem": problem})

    def _open(self, label: str) -> None:
        earlier, self._opened = self._opened, self._views[label]()
        self._label = label
        self._opened.on_rest = self._snapshots.settled
        self.children = [self._canvas, self._opened]
        if earlier:
            earlier.close()
        self._snapshots.settled()
