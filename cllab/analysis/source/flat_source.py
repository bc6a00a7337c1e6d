"""A whole program as one text, with a map back to the line that the user wrote."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cllab.analysis.source import assertions, line_macros
from cllab.analysis.source.options import PythonFloat

DEFINES_FILE = "defines"  # where a line that came from a define is said to be
OWN_HEADER = "cllab.h"  # where a line that cllab wrote is said to be


class SourceLine(NamedTuple):
    file: str
    line: int
    text: str


class Stretch(NamedTuple):
    """A run of lines from `flat_line` on, which come from `file`, starting at its `line`."""

    flat_line: int
    file: str
    line: int


@dataclass(frozen=True)
class Source:
    """A whole program. `files` and `headers` are the user's files and cells that it includes."""

    text: str
    files: tuple[Path, ...]
    headers: frozenset[str]
    _stretches: tuple[Stretch, ...] = field(repr=False)
    _as_written: tuple[tuple[int, str], ...] = field(default=(), repr=False, kw_only=True)

    def locate(self, flat_line: int) -> SourceLine:
        """Where the user wrote a line of `text`. A line outside it counts as the nearest one."""
        flat_line = max(min(flat_line, len(self._lines)), self._stretches[0].flat_line)
        index = bisect_right(self._stretches, flat_line, key=lambda each: each.flat_line)
        start, file, line = self._stretches[index - 1]
        return SourceLine(file, line + flat_line - start, self._lines[flat_line - 1])

    def own_lines(self) -> list[int]:
        """Those that come from cllab's header."""
        users = {*self.headers, *(path.name for path in self.files)}
        if OWN_HEADER in users or "CLLAB_H" not in self.text:
            return []
        numbers = range(1, self.text.count("\n") + 1)
        return [number for number in numbers if self.locate(number).file == OWN_HEADER]

    def with_defines(self, defines: Mapping[str, str], *, double: bool) -> "Source":
        """With its own defines written anew, and Python's floats among them in that precision."""
        rest = self.text.split("\n", len(defines))[-1]
        return replace(self, text=define_lines(defines, double) + rest)

    def with_written_lines(self) -> "Source":
        """With assertions that print the user's own lines, for code that outlives this map."""
        terms, shift = ["__LINE__"], 0
        for start, _, line in self._stretches:
            terms.append(f"(__LINE__ >= {start}) * ({line - start - shift})")
            shift = line - start
        macro = assertions.LINE_MACRO.replace("__LINE__", f"({' + '.join(terms)})")
        return replace(self, text=self.text.replace(assertions.LINE_MACRO, macro, 1))

    def with_line_macros(self) -> "Source":
        """With `__LINE__` and `__FILE__` giving the places that `locate` does."""
        if not line_macros.has_line_macros(self.text.replace(assertions.LINE_MACRO, "")):
            return replace(self, text=line_macros.with_tables_numbered(self.text))

        def users_place(flat_line: int) -> tuple[str, int] | None:
            file, line, text = self.locate(flat_line)
            return None if file == OWN_HEADER or text == assertions.LINE_MACRO else (file, line)

        text, inserted = line_macros.with_line_macros_replaced(self.text, users_place)
        starts = {each.flat_line for each in self._stretches}
        rows: list[str] = []
        stretches, as_written = [], []
        for number, row in enumerate(text.removesuffix("\n").split("\n"), 1):
            file, line, written = self.locate(number)
            if number in inserted:
                stretches.append(Stretch(len(rows) + 1, OWN_HEADER, 1))
                rows += inserted[number].removesuffix("\n").split("\n")
            if number in inserted or number in starts:
                stretches.append(Stretch(len(rows) + 1, file, line))
            rows.append(row)
            if row != written:
                as_written.append((len(rows), written))
        text = line_macros.with_tables_numbered("\n".join([*rows, ""]))
        return replace(self, text=text, _stretches=tuple(stretches), _as_written=tuple(as_written))

    @cached_property
    def _lines(self) -> list[str]:
        lines = self.text.removesuffix("\n").split("\n")
        for number, written in self._as_written:
            lines[number - 1] = written
        return lines


def needs_precision(source: Source, defines: Mapping[str, str]) -> bool:
    """Whether a define is a Python float, in text that might use doubles."""
    has_floats = any(isinstance(value, PythonFloat) for value in defines.values())
    return has_floats and re.search("double|##", source.text) is not None


def define_lines(defines: Mapping[str, str], double: bool) -> str:
    lines = []
    for name, value in defines.items():
        if double and isinstance(value, PythonFloat):
            value = value.removesuffix("f")
        lines.append(f"#define {name} {line_macros.renamed_in_definition(value)}\n")
    return "".join(lines)
