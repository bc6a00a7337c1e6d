"""Sending an operation's commands on their way: to a recording, a queued block or the device."""

from collections.abc import Hashable, Sequence
from threading import get_ident
from typing import Any

from cllab.engine.devices.queue import open_recordings
from cllab.engine.devices.queued import current_queue
from cllab.engine.devices.session import Queue, Session
from cllab.engine.devices.spans import Label, recorders
from cllab.engine.devices.stream import describe_place
from cllab.engine.devices.work import Work
from cllab.engine.memory.region import Region
from cllab.model.errors import ArgumentError
from cllab.runtime.protocol import Command

_MAX_PLANS = 1024


def submit(
    label: Label, commands: Sequence[Command], written: Sequence[Region], read: Sequence[Region]
) -> None:
    """The first of `written` is the result."""
    result = written[0]
    if open_recordings and (recording := open_recordings.get(get_ident())):
        recording.add_operation(label.name, commands, written, read)
        return
    if result.unset_bytes:
        result.mark_set()
    session = result.session
    queue = current_queue(session)
    if recorders or ((session.busy or queue.unverified) if queue.blocking else session.timeout):
        session.perform(_enqueue_timed, queue, label, commands)
    else:
        session.perform(queue.run_all if queue.blocking else queue.post_all, label.name, commands)


def remember(session: Session, key: Hashable, plan: Any) -> None:
    if len(session.plans) >= _MAX_PLANS:
        session.plans.clear()
    session.plans[key] = plan


def check_usable(regions: Sequence[Region], what: str) -> None:
    first = regions[0].session
    for region in regions:
        region.memory.check_alive("This array", "numpy arrays and cllab.pinned ones")
    for region in regions:
        if region.session is not first:
            raise ArgumentError(
                f"{what}: one array is on {describe_place(first)}, and one on "
                f"{describe_place(region.session)}. Bring one over with cllab.array(x)."
            )


def _enqueue_timed(queue: Queue, label: Label, commands: Sequence[Command]) -> None:
    queue.begin(())
    if queue.blocking:
        queue.audit()
    for command in commands:
        queue.enqueue(command, label)
    queue.submit(Work(), (), queue.last_event, label.name)
