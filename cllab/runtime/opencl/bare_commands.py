"""The protocol's commands, queued with no event. Those that repeat are prepared once."""

from collections.abc import Mapping, Sequence
from typing import Any

from cllab.runtime.opencl.bare_calls import (
    BareCall,
    CallFailed,
    enqueue_kernel,
    prepare,
    range_args,
)
from cllab.runtime.opencl.queue_state import QueueState
from cllab.runtime.opencl.replays import enqueue_all
from cllab.runtime.protocol import Command

_MAX_PREPARED = 256
_LOOP_TURNS = 16


class BareCommands:
    """`objects` are the runtime's, by handle."""

    def __init__(self, objects: Mapping[int, Any]) -> None:
        self._objects = objects
        self._prepared: dict[tuple[QueueState, Command], BareCall] = {}

    def forget(self) -> None:
        """Once an object is released."""
        self._prepared.clear()

    def enqueue(self, state: QueueState, commands: Sequence[Any]) -> None:
        objects, queue = self._objects, state.pointer
        for command in commands:
            if type(command[0]) is str:
                status = self._prepare(state, command)()
            else:
                handle, args, sizes, local, offset = command
                kernel = objects[handle]
                if args != kernel.args:
                    kernel.set_args(args, objects)
                status = enqueue_kernel(queue, kernel.pointer, *range_args(sizes, local, offset))
            if status:
                raise CallFailed(status)

    def enqueue_batch(self, state: QueueState, commands: Sequence[Command]) -> None:
        """The few launches of a loop are worth a kernel each, with its arguments set."""
        distinct = {id(each): each for each in commands}
        if len(distinct) * _LOOP_TURNS > len(commands):
            self.enqueue(state, commands)
            return
        calls = {key: self._prepare(state, each) for key, each in distinct.items()}
        enqueue_all([calls[key] for key in map(id, commands)])

    def prepare_all(self, state: QueueState, commands: Sequence[Command]) -> list[BareCall]:
        """For one replay."""
        calls = {each: prepare(state.pointer, each, self._objects) for each in set(commands)}
        return [calls[each] for each in commands]

    def _prepare(self, state: QueueState, command: Command) -> BareCall:
        if call := self._prepared.get((state, command)):
            return call
        if len(self._prepared) > _MAX_PREPARED:
            self.forget()
        call = self._prepared[state, command] = prepare(state.pointer, command, self._objects)
        return call
