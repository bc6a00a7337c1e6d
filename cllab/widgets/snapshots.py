"""The two outputs that follow a widget, and stand for it once no kernel does: words, and a picture.

In the widget's own output they would be lost, since a reopened notebook shows "model not found"
there. The picture has an output to itself, since an export removes pictures from HTML.
"""

import asyncio
import base64
import time
from collections.abc import Callable
from typing import Any

from cllab.render.notebook import display
from cllab.render.view import Markup

Content = tuple[Markup, Any]  # words, and None or anything with `_repr_png_`
Bundle = dict[str, str]

_SOONEST = 0.2  # seconds from a change to its snapshot
_SHORTEST_GAP = 1.0  # seconds between snapshots, while changes keep coming
_TIME_SHARE = 0.05  # the most of an animation's time that its snapshots may take


class Snapshots:
    """Every displayed snapshot of one view. `changed` may be called from any thread."""

    def __init__(self, name: str, content: Callable[[], Content]) -> None:
        self._name, self._content = name, content
        self._displays: list[tuple[int, Any]] = []  # a part, and its display's handle
        self._is_stale = False
        self._next_allowed = 0.0
        self._timer: asyncio.TimerHandle | None = None
        try:
            self._loop: asyncio.AbstractEventLoop | None = asyncio.get_running_loop()
        except RuntimeError:
            self._loop = None

    def display_after(self, show_widget: Callable[[], None]) -> None:
        bundles = self._bundles()  # first, so that a failure leaves no widget without them
        show_widget()
        for part, bundle in enumerate(bundles):
            if handle := display(bundle, display_id=True, **self._options(part)):
                self._displays.append((part, handle))

    def changed(self) -> None:
        """Asks for a new snapshot soon. That of a view in motion lags by about a second."""
        self._is_stale = bool(self._displays)
        if self._is_stale and self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._schedule)

    def update(self) -> None:
        """Makes the snapshot now, if the view has changed since the last."""
        if not self._is_stale:
            return
        self._is_stale = False
        began = time.monotonic()
        bundles = self._bundles()
        for part, handle in self._displays:
            handle.update(bundles[part], **self._options(part))
        self._next_allowed = began + max(_SHORTEST_GAP, (time.monotonic() - began) / _TIME_SHARE)

    def settled(self) -> None:
        """The view is at rest, so its snapshot need not wait its turn."""
        self._next_allowed = 0.0
        self.changed()

    def _schedule(self) -> None:
        assert self._loop
        delay = max(_SOONEST, self._next_allowed - time.monotonic())
        if self._timer and self._timer.when() <= self._loop.time() + delay:
            return
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(delay, self._on_time)

    def _on_time(self) -> None:
        self._timer = None
        self.update()

    def _options(self, part: int) -> dict[str, Any]:
        # A reloaded page has forgotten its display ids, so cllab's extension goes by this name.
        return {"raw": True, "metadata": {"cllab": {"snapshot": f"{self._name}-{part}"}}}

    def _bundles(self) -> list[Bundle]:
        words, picture = self._content()
        drawn = {"text/plain": ""}
        if picture is not None:
            png = base64.b64encode(picture._repr_png_()).decode()
            drawn = {"text/plain": repr(picture), "image/png": png}
        html = f'<div class="cllab-snapshot">{words.html}</div>'
        return [{"text/plain": words.text, "text/html": html}, drawn]
