"""A stream's commands, packed as they are sent to the worker."""

from typing import Any

from cllab.runtime.protocol import Command

Posted = tuple[str, tuple[Any, ...]]  # a method's name and its arguments


def pack_commands(calls: list[Posted]) -> list[Posted]:
    """Joins each run of `post` calls whose times nobody can ask for any more."""
    packed: list[Posted] = []
    known: dict[Command, Command] = {}  # as one object, a command is pickled once
    commands: list[Command] = []
    run_on = None  # the queue of the run that `commands` holds
    for call in calls:
        if call[0] != "post":
            packed.append(call)
            run_on = None
            continue
        queue, event, command, watcher = call[1]
        if watcher() is not None:
            packed.append(("launch", (queue, event, *command)))
            run_on = None
            continue
        if queue != run_on:
            commands, run_on = [], queue
            packed.append(("enqueue_untimed", (queue, event, commands)))
        commands.append(known.setdefault(command, command))
    return packed
