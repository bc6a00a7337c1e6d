"""A stream's launches, packed as they are sent to the worker."""

from typing import Any

from cllab.runtime.protocol import PlainStep

Posted = tuple[str, tuple[Any, ...]]  # a method's name and its arguments


def pack_launches(calls: list[Posted]) -> list[Posted]:
    """Joins each run of `post` calls whose times nobody can ask for any more."""
    packed: list[Posted] = []
    known: dict[PlainStep, PlainStep] = {}  # as one object, a step is pickled and prepared once
    steps: list[PlainStep] = []
    run_on = None  # the queue of the run that `steps` holds
    for call in calls:
        if call[0] != "post":
            packed.append(call)
            run_on = None
            continue
        queue, event, step, watcher = call[1]
        if watcher() is not None:
            packed.append(("launch", (queue, event, *step)))
            run_on = None
            continue
        if queue != run_on:
            steps, run_on = [], queue
            packed.append(("launch_untimed", (queue, event, steps)))
        steps.append(known.setdefault(step, step))
    return packed
