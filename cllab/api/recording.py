"""Work recorded once and replayed many times, such as a simulation's time step."""

import copy
import sys
import threading
import warnings
from collections.abc import Sequence
from typing import Any, Self

from cllab.engine.binding.arguments import DeviceArgument
from cllab.engine.binding.markers import bare
from cllab.engine.binding.values import frozen
from cllab.engine.devices.queue import await_elsewhere, new_handle, open_recordings
from cllab.engine.devices.queued import current_queue
from cllab.engine.devices.spans import Label
from cllab.engine.devices.stream import After, Stream, checked_after, checked_stream, queue_for
from cllab.engine.devices.work import Completion, RecordedRun, RecordedTransfer, Replay, Run
from cllab.engine.launch.invocation import Invocation, submit_fetched
from cllab.engine.launch.launcher import Launcher
from cllab.engine.launch.output import run_printing
from cllab.engine.launch.recorded import (
    RecordedLaunch,
    RecordedOperation,
    Step,
    Turn,
    names_of,
    packed_arguments,
    reads_any,
    settle_images,
)
from cllab.engine.launch.swaps import Variables
from cllab.engine.memory.array import Array
from cllab.engine.memory.region import Region
from cllab.engine.operations import scalars
from cllab.engine.operations.copies import assign, fill_command
from cllab.model.errors import ArgumentError, Notice
from cllab.model.units import plural
from cllab.runtime.protocol import Command


class Recording:
    """What `cllab.record` returns. It keeps alive the arrays that it works on."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._variables: Variables | None = None  # while the block is open
        self._uses: list[tuple[object, Sequence[object]]] = []  # each kernel, and what it was given
        self._results: set[int] = set()  # the serials of the arrays that operations made
        self._began = 0

    def __enter__(self) -> Self:
        if threading.get_ident() in open_recordings:
            raise ArgumentError("Recordings do not nest. End one before the next begins.")
        self._variables = Variables(sys._getframe(1))  # noqa: SLF001
        self._began = new_handle()
        open_recordings[threading.get_ident()] = self
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        del open_recordings[threading.get_ident()]
        variables, self._variables = self._variables, None
        steps, self._steps = self._steps, []  # half a time step must not be replayed
        try:
            if variables:
                self._check_names(variables, steps, is_whole=not failure)
        finally:
            self._uses = []
        if not failure:
            self._steps = steps

    def replay(
        self,
        times: int = 1,
        *,
        until: Array | None = None,
        stream: Stream | None = None,
        after: After = (),
    ) -> Replay:
        """Runs the recorded work in order, `times` times over, and returns one `Run`.

        `until` is a device array of one element that the recording writes. The replay stops after
        the first turn that leaves it not zero, and `run.times` says how many turns it took:

            with cllab.record() as step:
                x *= 0.5
                done = x.max() < 0.01
            step.replay(1000, until=done).times

        `stream` and `after` are as for a launch. A timeout applies to the whole replay.
        """
        if isinstance(times, bool) or not hasattr(times, "__index__") or times < 0:
            raise ArgumentError(f"replay takes a whole number of times, from 0, not {times!r}.")
        if threading.get_ident() in open_recordings:
            raise ArgumentError("A replay cannot be recorded. Repeat its steps with a for loop.")
        turn, times = self.turn(), int(times)
        session, name = turn.session, turn.name
        flag = None if until is None else _flag_region(until, turn)
        launches = (step.launcher for step in self._steps if isinstance(step, RecordedLaunch))
        works = checked_after(after) + tuple(work for each in launches for work in each.after)
        stream = checked_stream(stream)
        turn.screen(may_wait=not stream)
        queue = queue_for(session, stream, "The recording") if stream else current_queue(session)
        run = Replay(name, len(self._steps), times, session.info.name)
        await_elsewhere(queue, works)
        settle_images(turn.calls)
        with session:
            queue.begin(works)
            if queue.blocking:
                queue.audit()
            commands, completions = turn.stage(queue, [flag] if flag else [])

            def start(*checks: Completion) -> Run:
                event = queue.next_event(Label(name if flag else f"{name} × {times}", "kernel"))
                if flag:
                    place = (flag.memory.handle, flag.offset, flag.layout.dtype.str)
                    run.took(queue.replay_until(name, event, commands, times, place))
                else:
                    session.runtime.replay(queue.handle, event, commands, times)
                submit_fetched(queue, run, [*checks, *completions], event, name)
                return run

            if printers := [call for call in turn.calls if call.signature.prints]:
                run_printing(queue, printers, start)
            else:
                start()
        return run

    def add_launch(self, launch: Launcher, args: Sequence[object], by_name: Any) -> Run:
        call = RecordedLaunch(launch, args, by_name).bind()
        self._uses.append((launch.kernel, list(map(bare, call.values))))
        # The values, not their bytes, since an edit may yet change a parameter's type.
        taken = {id(each.value): frozen(each.value) for each in call.arguments if each.slot.pack}
        views = self._copy_views(launch, call, taken)
        launch = copy.copy(launch)
        launch.after = tuple(
            work for work in launch.after if not isinstance(work, RecordedRun | RecordedTransfer)
        )
        step = RecordedLaunch(
            launch,
            [taken.get(id(bare(value)), value) for value in args],
            {key: taken.get(id(bare(value)), value) for key, value in by_name.items()},
        )
        call = step.bind() if views else call
        settle_images([call])
        with call.built.session as session:
            if call.ndrange.count:
                packed_arguments(call)
        self._steps.append(step)
        for view, own, is_written in views:
            if is_written:
                assign(view, own)
        return RecordedRun(call.signature.name, call.ndrange, session.info.name)

    def add_operation(
        self,
        name: str,
        commands: Sequence[Command],
        written: Sequence[Region],
        read: Sequence[Region],
    ) -> None:
        result = written[0]
        if result.serial > self._began and result.serial not in self._results:
            self._results.add(result.serial)
            _fill_with_nan(result.whole or result)
        self._steps.append(RecordedOperation(name, commands, written, read))
        self._uses.append((name, [result, *read]))

    def __repr__(self) -> str:
        count = len(self._steps)
        return f"<Recording of {count} {plural(count, 'launch')}: {names_of(self._steps)}>"

    def turn(self) -> Turn:
        """Its steps, checked and bound as for a replay."""
        if not self._steps:
            raise ArgumentError("Nothing was recorded. Launch inside `with cllab.record():`.")
        return Turn(self._steps)

    def _copy_views(
        self, launch: Launcher, call: Invocation, taken: dict[int, object]
    ) -> list[tuple[Region, Region, bool]]:
        """Records the copying of views that a kernel cannot take as they are, into `taken`."""
        views = [
            each for each in call.arguments if type(each) is DeviceArgument and not each.direct
        ]
        if views and not (self._steps and reads_any(call, Turn(self._steps).written_memory())):
            self._screen_now(launch, call)
        copies = {each: each.array.copy() for each in views if each.owner is each}
        taken |= {id(each.array): copies[each.owner] for each in views}
        is_edited = launch.kernel.program.watched  # so it may come to write what it now reads
        return [
            (
                each.region,
                own.region,
                each.changes_in_place or (is_edited and not each.slot.param.const),
            )
            for each, own in copies.items()
        ]

    def _screen_now(self, launch: Launcher, call: Invocation) -> None:
        """A replay cannot check a launch on copies that are not made yet."""
        del open_recordings[threading.get_ident()]
        try:
            launch.screen(call)
        finally:
            open_recordings[threading.get_ident()] = self

    def _check_names(self, variables: Variables, steps: Sequence[Step], *, is_whole: bool) -> None:
        """A replay repeats no Python, so a name that the block gave another array stays behind."""
        moves = variables.swapped(self._uses)
        regions = _whole_regions(self._uses)
        written = {s.written[0].serial for s in steps if isinstance(s, RecordedOperation)}
        lost = {
            name: regions[old]
            for name, (old, new) in moves.items()
            if new in self._results
            and old in regions
            and not (old in written and variables.still_holds(old))
        }
        arrays = variables.arrays()
        for name, old in lost.items():
            if old.memory.handle and not old.session.ended:  # or the name's data would be gone
                arrays[name].become_copy_of(old.viewed(variables.layouts[name]))
        if lost and is_whole:
            name = next(iter(lost)).rpartition("'s ")[2]
            moved = " and ".join(variables.taking({old.serial for old in lost.values()})[:3])
            also = f" Set {moved} again first, which the block moved too." if moved else ""
            raise ArgumentError(
                f"The block gave {' and '.join(list(lost)[:3])} a new array, but each turn of a "
                f"replay would start from the old one again. Change it in place, as in "
                f"{name}[...] = ... or {name} += ..., and record again. It keeps its old values."
                f"{also}"
            )
        for name, number in variables.numbers.items() if is_whole else ():
            if name in arrays and _adds_to(number, arrays[name].region, steps):
                raise ArgumentError(
                    f"The block added to {name}, a Python number, so each turn of a replay would "
                    f"start from {number} again. Make it a device array before the block, as in "
                    f"{name} = cllab.full((), {number}, np.{arrays[name].dtype}), and change that "
                    "with += or -=."
                )
        if moves and is_whole:
            warnings.warn(
                f"The block gave {' and '.join(list(moves)[:3])} other arrays, but a replay "
                "repeats only the launches, on the arrays that they had, so it will not go on from "
                "the last step. Record as many steps as bring the names back to their arrays (two "
                "for u, v = v, u), and divide the number of replays by that.",
                Notice,
                stacklevel=3,
            )


def record() -> Recording:
    """A block in which launches and array operations are checked and kept, instead of run.

    `replay` then runs them with no Python in between:

        with cllab.record() as step:
            diffuse(u, v)
            u += 0.1 * v
        step.replay(1000)
    """
    return Recording()


def _whole_regions(uses: Sequence[tuple[object, Sequence[object]]]) -> dict[int, Region]:
    values = (value for _, given in uses for value in given)
    regions = (value.region if isinstance(value, Array) else value for value in values)
    return {each.serial: each.whole or each for each in regions if isinstance(each, Region)}


def _adds_to(number: Any, result: Region, steps: Sequence[Step]) -> bool:
    """Whether the steps make `result` as `total += x` does where `total` is that number."""
    for step in reversed(steps):
        if not isinstance(step, RecordedOperation) or step.written[0] is not result:
            continue
        if step.name in ("array +", "array -"):
            launch: Any = step.commands[0]
            if isinstance(left := launch[1][0], bytes):  # a number, and not a buffer's handle
                return left == _packed(number, result)
            result = step.read[0]
    return False


def _packed(number: Any, beside: Region) -> bytes | None:
    try:
        return scalars.packer(beside.layout.dtype)(number)
    except (OverflowError, TypeError, ValueError):
        return None


def _fill_with_nan(result: Region) -> None:
    """Until a replay computes it, a result must not pass for one. Integers get all bits set."""
    with result.session as session:
        session.drain()
        if result.layout.nbytes and (command := fill_command(result, b"\xff")):
            session.default.run_all("", [command])


def _flag_region(until: object, turn: Turn) -> Region:
    if not isinstance(until, Array) or until.size != 1 or until.dtype.kind not in "biufc":
        given = repr(until) if isinstance(until, Array) else f"a {type(until).__name__}"
        raise ArgumentError(
            f"until= takes a device array of one number, not {given}. Make it in the recording, "
            "as in done = residual < 1e-6."
        )
    region = until.live("The flag")
    if not any(map(region.overlaps, turn.written())):
        raise ArgumentError(
            "The recording never writes the flag given to until=, so it could not stop on it. "
            "Compute the flag inside the block, or pass it to a kernel that sets it."
        )
    return region
