"""A progress bar: an updated display in Jupyter, one line in a terminal, nothing in a pipe."""

import math
import sys
import time
from typing import Any

from cllab.render.notebook import display, running_shell
from cllab.render.reports.sweep_tables import progress_bar

_REDRAW_SECONDS = 0.1


class Progress:
    def __init__(self, total: int | None, shown: bool, seconds: float | None = None) -> None:
        self._seconds = seconds
        self._total = total
        self._start = time.monotonic()
        self._drawn = -math.inf
        self._handle: Any = None
        self._width = 0
        self._in_jupyter = hasattr(running_shell(), "kernel")
        self._shown = shown and bool(self._in_jupyter or (sys.stderr and sys.stderr.isatty()))

    def update(self, done: int, note: str, *, urgent: bool = False) -> None:
        now = time.monotonic()
        if not self._shown or (now - self._drawn < _REDRAW_SECONDS and not urgent):
            return
        self._drawn = now
        bar = progress_bar(done, self._total, now - self._start, note, self._seconds)
        if self._handle:
            self._handle.update(bar)
        elif self._in_jupyter:
            self._handle = display(bar, display_id=True)
        else:
            self._width = max(self._width, len(bar.text))
            print(f"\r{bar.text:{self._width}}", end="", file=sys.stderr, flush=True)

    def finish(self, done: int, note: str) -> None:
        self.update(done, note, urgent=True)
        if self._width:
            print(file=sys.stderr)
