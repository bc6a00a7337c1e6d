"""The browser's side of a widget's messages, played by a test."""

import asyncio
import functools
import io
from unittest import mock

import numpy as np
from PIL import Image

from cllab.widgets import pacing


class Screen:
    def __init__(self, view):
        self.view = view
        self.messages = []
        view._canvas.send = lambda message, buffers=(): self.messages.append((message, buffers))
        self.say("open")

    def say(self, kind, **fields):
        self.view._canvas._handle_custom_msg({"type": kind, **fields}, [])

    def heard(self, kind):
        return [pair for pair in self.messages if pair[0]["type"] == kind]

    def last(self, kind):
        return self.heard(kind)[-1][0]

    def pixels(self, kind, at=0):
        return np.asarray(Image.open(io.BytesIO(self.heard(kind)[-1][1][at])).convert("RGB"))

    async def paint(self, rounds=1):
        """Lets the event loop run dry, and gives a receipt for the last frame, so many times."""
        for _ in range(rounds):
            await run_dry()
            self.say("painted", number=self.last("frame")["number"])
        await run_dry()


async def run_dry():
    for _ in range(50):
        await asyncio.sleep(0)


def controls(widget):
    """Every labelled widget inside, by its label."""
    found = {widget.description: widget} if getattr(widget, "description", "") else {}
    for child in getattr(widget, "children", ()):
        found |= controls(child)
    return found


def in_event_loop(test):
    """Runs an async test, which keeps its fixtures, with no limit on the frame rate."""

    @functools.wraps(test)
    def run(**fixtures):
        with mock.patch.object(pacing, "_FRAME_SECONDS", 0):
            asyncio.run(test(**fixtures))

    return run
