"""Steps, source and origins as tables and sentences."""

import html
import itertools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cllab.model.accesses import Column
from cllab.model.dialect import worded
from cllab.model.ndrange import NDRange, format_id
from cllab.model.steps import DebugArray, Origin, Position, SourceLine, Step
from cllab.model.units import counted
from cllab.render.debug.values import format_access, format_value
from cllab.render.html_blocks import preformatted
from cllab.render.tables import table
from cllab.render.view import Markup, one_line, paragraph, stacked

_MAX_STEPS, _MAX_LINES, _MAX_RUNS, _MAX_ACCESSES = 60, 60, 6, 6
_CODE_WIDTH = 56


def summary(
    kernel: str,
    ndrange: NDRange,
    source: Sequence[SourceLine],
    start: Position,
    steps: Sequence[Step],
    notes: Iterable[str],
) -> Markup:
    """One step of one work-item: the source with its line marked, and the variables."""
    who = worded("Work-item", ndrange.language)
    step = steps[start.step] if steps else None
    where = f"is at step {start.step:,} of {len(steps):,}" if step else "has no steps"
    parts = [
        paragraph(f"{kernel}, over {ndrange}. {who} {format_id(start.item)} {where}."),
        _listing(source, step, "Threads" if ndrange.language == "cuda" else "Items"),
    ]
    if step and step.variables:
        rows = [(each.name, each.c_type, format_value(each.value)) for each in step.variables]
        changed = [at for at, each in enumerate(step.variables) if each.name in step.changed]
        parts.append(table(("Variable", "Type", "Value"), rows, bold=changed))
    if step and (done := [*_accesses(step), *step.notes]):
        parts.append(paragraph(f"On {step.place}: {'; '.join(done)}"))
    return stacked(*parts, *map(paragraph, notes))


def steps_table(steps: Sequence[Step]) -> Markup:
    """Of many, the first and the last."""
    half = _MAX_STEPS // 2
    if len(steps) <= _MAX_STEPS:
        rows = list(map(_row, steps))
    else:
        between = ("…", "", f"{counted(len(steps) - _MAX_STEPS, 'more step')}", "")
        rows = [*map(_row, steps[:half]), between, *map(_row, steps[-half:])]
    shown = table(("Step", "Line", "Code", "What happened"), rows, right=(0, 1))
    hidden = [note for step in steps[half:-half] for note in step.notes]
    return stacked(shown, *map(paragraph, list(dict.fromkeys(hidden))[:_MAX_RUNS]))


def origin_sentences(origin: Origin, arrays: Mapping[str, DebugArray]) -> list[str]:
    value = format_value(origin.value)
    if origin.item is None or origin.place is None:
        return [f"No work-item wrote {origin.label}. It is still {value}.", *origin.notes]
    sentences = [
        f"{origin.label} = {value} was written by work-item {format_id(origin.item)}, on "
        f"{origin.place}: {one_line(origin.place.text.strip(), 200)}"
    ]
    for name, pairs in itertools.groupby(origin.inputs, lambda pair: pair[0]):
        indices = [index for _, index in pairs]
        listed = _elements(name, arrays[name].shape, indices)
        sentences.append(f"From {counted(len(indices), 'element')} of {name}: {listed}")
    if not (origin.inputs or origin.notes):
        sentences.append("No element of an array flowed into it.")
    return [*sentences, *origin.notes]


def _row(step: Step) -> tuple[object, ...]:
    values = step.values
    done = [f"{name} = {format_value(values[name])}" for name in step.changed]
    if step.outcome is not None:
        done.append(str(step.outcome).lower())
    line = f"{step.place.file}:{step.line}" if step.place.file else step.line
    code = one_line("· " * step.depth + step.place.text.strip(), _CODE_WIDTH)
    return step.number, line, code, "; ".join([*done, *_accesses(step), *step.notes])


def _accesses(step: Step) -> list[str]:
    return [
        f"{verb} {', '.join(map(format_access, accesses[:_MAX_ACCESSES]))}"
        + (f" and {len(accesses) - _MAX_ACCESSES} more" if len(accesses) > _MAX_ACCESSES else "")
        for verb, accesses in (("read", step.reads), ("wrote", step.writes))
        if accesses
    ]


def _listing(source: Sequence[SourceLine], step: Step | None, who: str) -> Markup:
    """The file that the step is in, or as much of it as lies near."""
    lines = [each for each in source if step is None or each.place.file == step.place.file]
    at = next((n for n, each in enumerate(lines) if step and each.place == step.place), 0)
    first = max(min(at - _MAX_LINES // 2, len(lines) - _MAX_LINES), 0)
    rows = [f"{who:>9} {'Lanes':>5} {'Line':>6}  {step.place.file if step else ''}".rstrip()]
    marked = [html.escape(rows[0])]
    for place, items, active in lines[first : first + _MAX_LINES]:
        is_current = bool(step and place == step.place)
        counts = f"{'' if items is None else f'{items:,}':>9} "
        counts += f"{'' if active is None else f'{active:.0%}':>5} "
        number = f"{'→ ' * is_current}{place.line}"
        rows.append(f"{counts}{number:>6}  {one_line(place.text.expandtabs(4), 160)}".rstrip())
        marked.append(f"<b>{html.escape(rows[-1])}</b>" if is_current else html.escape(rows[-1]))
    body = "\n".join(marked)
    return Markup("\n".join(rows), preformatted(body))


def _elements(name: str, shape: tuple[int, ...], indices: Sequence[int]) -> str:
    """As one slice where they are one, and otherwise as runs."""
    axes = [np.unique(each) for each in np.unravel_index(indices, shape)] if shape else []
    steps = [np.unique(np.diff(each)) for each in axes]
    is_box = np.prod([len(each) for each in axes]) == len(indices)
    if is_box and all(len(each) <= 1 for each in steps):
        slices = [_slice(each, length) for each, length in zip(axes, shape, strict=True)]
        return f"{name}[{', '.join(slices)}]" if slices else name
    flat = np.array(indices)
    breaks = np.flatnonzero((np.diff(flat) != 1) | (flat[1:] % shape[-1] == 0)) + 1
    runs = []
    for run in np.split(flat, breaks[:_MAX_RUNS])[:_MAX_RUNS]:
        *outer, inner = np.unravel_index(run, shape)
        parts = [*(str(each[0]) for each in outer), _slice(inner, shape[-1])]
        runs.append(f"{name}[{', '.join(parts)}]")
    return ", ".join(runs) + ", …" * (len(breaks) >= _MAX_RUNS)


def _slice(positions: Column, length: int) -> str:
    first, last = int(positions[0]), int(positions[-1])
    if len(positions) in (1, length):
        return str(first) if len(positions) == 1 else ":"
    step = int(positions[1]) - first
    return f"{first}:{last + 1}" + (f":{step}" if step > 1 else "")
