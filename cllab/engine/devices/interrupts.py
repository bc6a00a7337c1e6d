"""Stop: holding it back for a moment, and hearing it in a cell that uses `await`."""

import _signal  # type: ignore[import-not-found]  # the wrappers in signal take microseconds
import inspect
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from cllab.model.errors import explain_stop

getsignal = _signal.getsignal
_SIGINT, _IGNORED = int(signal.SIGINT), int(signal.SIG_IGN)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A Stop that arrives inside the block takes effect at its end."""
    handler = getsignal(_SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    stops = []
    try:
        _signal.signal(_SIGINT, lambda *_: stops.append(True))
        yield
    finally:
        _signal.signal(_SIGINT, handler)
    if stops:
        handler(signal.SIGINT, inspect.currentframe())


def listen_for_stop() -> None:
    """Call it before a wait for the device.

    In a cell that uses `await`, ipykernel turns Stop into a note for its event loop, and between
    cells it ignores Stop. But the loop cannot turn while one of its tasks waits for a kernel.
    ipykernel puts its own handler back when the cell ends.
    """
    handler = getsignal(_SIGINT)
    if handler is signal.default_int_handler or "ipykernel" not in sys.modules:
        return
    is_ipykernels = str(getattr(handler, "__module__", "")).startswith("ipykernel.")
    if threading.current_thread() is threading.main_thread() and (
        is_ipykernels or (handler == _IGNORED and _is_in_background_task())
    ):
        signal.signal(signal.SIGINT, _TaskStopper(handler))


def is_stop(error: BaseException) -> bool:
    asyncio = sys.modules.get("asyncio")
    return isinstance(error, (KeyboardInterrupt, asyncio.CancelledError if asyncio else ()))


class _TaskStopper:
    def __init__(self, usual: Any) -> None:
        self._usual = usual

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if _is_in_cell(frame):
            stop = KeyboardInterrupt()
            explain_stop(stop, "The cell was stopped.")  # a session that ends has more to say
            raise stop
        callers = (each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame))
        if any(
            name.startswith(("cllab.api.", "cllab.engine.", "cllab.tools.")) for name in callers
        ):
            # In any other task, KeyboardInterrupt would end the loop, and the notebook with it.
            raise sys.modules["asyncio"].CancelledError
        if callable(self._usual):
            self._usual(number, frame)


def _is_in_cell(frame: FrameType | None) -> bool:
    """Whether IPython is there to catch whatever is raised."""
    names = (each.f_code.co_qualname for each, _ in traceback.walk_stack(frame))
    return "InteractiveShell.run_code" in names


def _is_in_background_task() -> bool:
    try:
        return bool(sys.modules["asyncio"].current_task()) and not _is_in_cell(
            inspect.currentframe()
        )
    except RuntimeError:  # no loop is running
        return False
