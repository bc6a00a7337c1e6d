"""`debugger`: step a work-item, watch a variable across the range, and ask why of an element."""

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cllab.engine.memory.adoption import host_array
from cllab.model.attempt import Mismatch
from cllab.model.dialect import space_worded, terms
from cllab.model.errors import ArgumentError
from cllab.model.suggestions import nearest
from cllab.render.view import Markup, Outputs
from cllab.teaching.grades import Grade
from cllab.tools.check import Report
from cllab.tools.compare import compare
from cllab.tools.debug import Debug, Why
from cllab.widgets.base import Canvas, Message, View, describe
from cllab.widgets.debug_grids import ValueGrid
from cllab.widgets.debug_steps import packed_steps, source_rows
from cllab.widgets.snapshots import Content

Answer = tuple[Message, list[bytes]]

_ELEMENT = re.compile(r"\s*(\w+)\s*\[([-\d\s,]+)\]\s*")


class Debugger(View):
    """A view of a `Debug` to step through, which `debugger` returns."""

    def __init__(self, debug: Debug, mismatches: Sequence[Mismatch] = ()) -> None:
        self._debug = copy.copy(debug)  # its start follows the view, and the user's must not
        self._why = debug.asked
        self._mismatches = {each.name: each for each in mismatches}
        self._items = ValueGrid(debug.ndrange.sizes[::-1])
        self._grids = {name: ValueGrid(array.shape) for name, array in debug.arrays.items()}
        canvas = Canvas("debugger.js", self._hear)
        super().__init__(canvas, [canvas])
        self.on_rest = self._snapshots.settled

    def snapshot(self) -> Outputs:
        """The work-item and step on show, and the element last asked about."""
        words, picture = self.saved_content()
        return Outputs(words.text, words, picture)

    def saved_content(self) -> Content:
        why, words = self._debug.asked, Markup(repr(self._debug), self._debug._repr_html_())
        return words, why.show() if why is not None and why.inputs else None

    def _hear(self, message: Message) -> None:
        """Every question gets an answer, since the browser holds back its next until then."""
        if message["type"] == "open":
            return
        try:
            answer, buffers = self._answer(message)
        except KeyboardInterrupt:
            answer, buffers = {"problem": "Stopped."}, []
        except Exception as error:
            problem = str(error) if isinstance(error, ArgumentError) else describe(error)
            answer, buffers = {"problem": problem}, []
        self._canvas.send({**answer, "type": "answer", "id": message.get("id")}, buffers)

    def _answer(self, message: Message) -> Answer:
        match message:
            case {"type": "layout"}:
                return self._layout()
            case {"type": "steps", "item": item}:
                return packed_steps(self._debug.steps(tuple(item)), self._debug.source), []
            case {"type": "watch", "name": name, "item": item, "step": step}:
                return self._watch(name, tuple(item), step)
            case {"type": "local", "item": item, "step": step}:
                return self._local_memory(tuple(item), step)
            case {"type": "why", "array": name, "index": index}:
                return self._ask(name, index), []
            case {"type": "why", "text": text}:
                return self._ask(*self._element(text)), []
            case {"type": "rest", "item": item, "step": step, "asking": asking}:
                self._rest(tuple(item), step, asking)
        return {}, []

    def _layout(self) -> Answer:
        debug, ndrange = self._debug, self._debug.ndrange
        arguments, results = debug.arguments, debug.results
        arrays, buffers = [], list[bytes]()
        for name, array in debug.arrays.items():
            grid = self._grids[name]
            space = space_worded(array.space, ndrange.language)
            described = {"name": name, "space": space, **grid.layout()}
            before, after = arguments.get(name), results.get(name)
            if before is None or after is None:
                arrays += [{**described, "role": "local"}] * (array.space == "local")
                continue
            roles = {"before": before, "output": after} if array.is_written else {"input": before}
            for role, values in roles.items():
                picture, pixels = grid.picture(values)
                picture["buffer"] = len(buffers)
                wrong = self._wrong(name) if role != "before" else []
                arrays.append({**described, "role": role, "picture": picture, "wrong": wrong})
                buffers.append(pixels)
        layout = {
            "kernel": debug.kernel,
            "terms": terms(ndrange.language),
            "range": {
                "sizes": ndrange.sizes,
                "local": ndrange.local,
                "offset": ndrange.offset or [0] * len(ndrange.sizes),
                "counted": debug.counted_items,
                **self._items.layout(),
            },
            "source": source_rows(debug.source),
            "arrays": arrays,
            "notes": debug.notes,
            "item": debug.start.item,
            "step": debug.start.step,
            "why": None if self._why is None else self._explained(self._why),
        }
        return layout, buffers

    def _wrong(self, name: str) -> list[int]:
        if name not in self._mismatches:
            return []
        grid = self._grids[name]
        wrong = self._mismatches[name].wrong.reshape(grid.size, -1).any(axis=1)
        return grid.marks(np.flatnonzero(wrong))

    def _watch(self, name: str, item: tuple[int, ...], step: int) -> Answer:
        try:
            values = self._debug.watch_step(name, item, step)
        except ArgumentError as error:
            return {"picture": None, "reason": str(error)}, []
        picture, pixels = self._items.picture(values, in_colour=True)
        return {"picture": picture}, [pixels]

    def _local_memory(self, item: tuple[int, ...], step: int) -> Answer:
        memory = self._debug.local_memory(item, step)
        if memory is None:
            return {"when": "before any barrier", "pictures": {}}, []
        pictures, buffers = {}, list[bytes]()
        for name, values in memory.arrays.items():
            picture, pixels = self._grids[name].picture(values)
            pictures[name] = {**picture, "buffer": len(buffers)}
            buffers.append(pixels)
        return {"when": f"at barrier, line {memory.place.line}", "pictures": pictures}, buffers

    def _element(self, text: str) -> tuple[str, int | tuple[int, ...]]:
        try:
            match = _ELEMENT.fullmatch(text)
            index = tuple(map(int, (match[2] if match else "").split(",")))
        except ValueError:
            written = [name for name in self._debug.results if self._debug.arrays[name].is_written]
            raise ArgumentError(f"Name an element, as in {[*written, 'y'][0]}[0].") from None
        assert match
        return match[1], index[0] if len(index) == 1 else index

    def _ask(self, name: str, index: int | tuple[int, ...]) -> Message:
        self._why = self._debug.why(name, index)
        return self._explained(self._why)

    def _explained(self, why: Why) -> Message:
        inputs: dict[str, list[int]] = {}
        for name, index in why.inputs:
            inputs.setdefault(name, []).append(index)
        return {
            "array": why.array,
            "index": why.index,
            "label": why.label,
            "item": why.item,
            "step": why.step,
            "text": repr(why),
            "verdict": self._verdict(why),
            "inputs": {name: self._grids[name].marks(np.array(at)) for name, at in inputs.items()},
        }

    def _verdict(self, why: Why) -> str:
        if (mismatch := self._mismatches.get(why.array)) is None:
            return ""
        size = self._grids[why.array].size
        lanes = mismatch.wrong.reshape(size, -1)[why.index]
        if not lanes.any():
            return f"{why.label} is as expected."
        at = np.unravel_index(why.index * len(lanes) + lanes.argmax(), mismatch.wrong.shape)
        return f"{why.array}[{', '.join(map(str, at))}] should be {mismatch.expected[at]!s}."

    def _rest(self, item: tuple[int, ...], step: int, asking: bool) -> None:
        """The user has paused here, so this is what a saved notebook should show."""
        self._why = self._why if asking else None
        self._debug.at(item, step).asked = self._why
        self.on_rest()


def debugger(debug: Debug | Report | Grade, *, expect: Mapping[str, Any] | None = None) -> Debugger:
    """Shows a launch step by step, with its variables and where each element came from.

        debug = add.over(8).debug(a, b, c)
        cllab.widgets.debugger(debug, expect={"c": a + b})

    Parameters
    ----------
    debug
        What a launch's `.debug(...)` returns. Given a check's report or a grade, the view opens on
        what went wrong there.
    expect
        The right values, by parameter name. The view marks the wrong elements, and opens on the
        step that wrote the first.
    """
    mismatches = [debug.mismatch] if isinstance(debug, Grade) and debug.mismatch else []
    if isinstance(debug, Report | Grade):
        debug = debug.debug()
    if not isinstance(debug, Debug):
        raise ArgumentError(
            f"debugger takes what .debug(...) returns, not a {type(debug).__name__}. Make that "
            "with kernel.over(...).debug(...)."
        )
    if expect is not None:
        mismatches = compared_results(debug, expect)
        debug = at_first_wrong(copy.copy(debug), mismatches)
    return Debugger(debug, [each for each in mismatches if each.name in debug.results])


def compared_results(debug: Debug, expect: Mapping[str, Any]) -> list[Mismatch]:
    if not isinstance(expect, Mapping):
        raise ArgumentError('expect gives values by parameter name, as in expect={"c": a @ b}.')
    for name in expect:
        if name not in debug.results:
            others = nearest(str(name), debug.results) or f" It has {', '.join(debug.results)}."
            raise ArgumentError(f"expect: {debug.kernel} has no array {name}.{others}")
    return [
        compare(name, debug.results[name], host_array(values, f"expect[{name!r}]"))
        for name, values in expect.items()
    ]


def at_first_wrong(debug: Debug, mismatches: Sequence[Mismatch]) -> Debug:
    first = next((each for each in mismatches if each.wrong.any()), None)
    return debug.at_element(first.name, first.first) if first else debug
