"""Holding Stop back for a moment."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A Stop that arrives inside the block takes effect at its end."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    stops = []
    try:
        signal.signal(signal.SIGINT, lambda *_: stops.append(True))
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if stops:
        raise KeyboardInterrupt
