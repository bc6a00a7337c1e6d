"""`cllab.bench`."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from cllab.api.kernel import Kernel
from cllab.api.launch import Launch
from cllab.api.recording import Recording
from cllab.engine.devices.queued import queued
from cllab.engine.devices.selection import active_backend
from cllab.engine.devices.session import drain_all
from cllab.model.errors import ArgumentError
from cllab.tools.bench import Timing
from cllab.tools.bench.lock import DeviceLock
from cllab.tools.bench.series import bench_series


def bench(work: Callable[..., object] | Recording, /, *args: Any, **by_name: Any) -> Timing:
    """Times a function or a recording as a whole, and returns a `Timing`.

        print(cllab.bench(solve, b))

    work: a function is called many times inside `cllab.queued()`, and timed by the wall clock until
        the device has finished. As with `%timeit`, what it changes stays changed. A recording's
        time is that of one turn, on the device, and its arrays get their values back. A kernel or
        a launch is timed as by its own `.bench`.
    args, by_name: the arguments for a function or a kernel.
    """
    if isinstance(work, Kernel | Launch):
        return work.bench(*args, **by_name)
    if isinstance(work, Recording) and not (args or by_name):
        return _bench_recording(work)
    if not callable(work):
        raise ArgumentError(
            f"cllab.bench takes a function, or a recording alone, not {type(work).__name__}. Pass "
            "the function without calling it, as in cllab.bench(solve, b) or "
            "cllab.bench(lambda: x.sum())."
        )
    name = getattr(work, "__name__", "<")
    return bench_function("function" if name[:1] == "<" else name, partial(work, *args, **by_name))


def bench_function(name: str, function: Callable[[], object]) -> Timing:
    def take_turns(turns: int) -> float:
        drain_all()
        start = time.perf_counter()
        with queued():
            for _ in range(turns):
                function()
        drain_all()
        return time.perf_counter() - start

    return bench_series(name, active_backend().info.name, take_turns, on_host_clock=True)


def _bench_recording(recording: Recording) -> Timing:
    turn = recording.turn()
    session, restore = turn.session, turn.save()

    def take_turns(turns: int) -> float:
        try:
            return recording.replay(turns).seconds
        finally:
            restore()

    with DeviceLock(session.info).timing():
        return bench_series(turn.name, session.info.name, take_turns, on_host_clock=False)
