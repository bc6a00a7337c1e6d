"""`__LINE__` and `__FILE__` as the user's own, though defines and includes have moved the lines.

A #line would also change the numbers in a driver's log, so the two macros are replaced instead.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field

from cllab.analysis.graphs import reachable
from cllab.analysis.source.directives import (
    DEFINITION,
    OPENS_BRANCH,
    blank_comments,
    find_directives,
)
from cllab.analysis.source.text import LITERAL

Locate = Callable[[int], tuple[str, int] | None]  # None for a line that cllab wrote

# As long as the names that they replace, so that no column moves.
_LINE, _FILE = "CLLAB_LN", "CLLAB_FN"
_UNNAMED = "program"

_MENTION = re.compile(f"__LINE__|__FILE__|{_LINE}|{_FILE}")
_USE = re.compile(rf"{LITERAL}|\b(?:defined|ifn?def|undef)[\s(]+\w+|\b(__LINE__|__FILE__)\b")
_LOGICAL_LINE = re.compile(r"(?:\\[ \t]*\n|.)*+\n")
_WORD = re.compile(r"[\w$]+|##")
_TOKEN = re.compile(rf"(?:{LITERAL})|[\w$]+|[^\s\\]")
# Where one number cannot serve, a table gives the user's line for each of the compiler's.
_LOOKUP = f"""\
#define {_LINE} {_LINE}_OF(__LINE__)
#define {_LINE}_OF(line) {_LINE}_AT(line)
#define {_LINE}_AT(line) {_LINE}_##line
"""
_TABLE = re.compile(rf"((?:#define {_LINE}_\d+ \d+\n)+)\n")


def has_line_macros(text: str) -> bool:
    """Not where they have been replaced already, as in a program's `source`."""
    return _MENTION.search(text) is not None and f"#define {_LINE} " not in text


def renamed_in_definition(body: str) -> str:
    return _USE.sub(lambda found: _replacement(found, _LINE), body)


def with_line_macros_replaced(text: str, locate: Locate) -> tuple[str, dict[int, str]]:
    """The new text, with every line where it was, and the directives to put before some lines."""
    code = blank_comments(text)
    macros = _macro_bodies(code)
    carriers = _macros_that_reach_them(macros)
    parts, first = [], 1
    inserted: dict[int, str] = defaultdict(str)
    opened: list[int] = []  # for each open #if, how many more its #elif lines have become
    calls = _OpenCalls(macros)
    anchor = 0  # a directive goes before a macro's name, and never into its call
    spans: dict[int, _Span] = {}
    for row in _LOGICAL_LINE.finditer(code):
        written = text[row.start() : row.end()]
        word = next((each.word for each in find_directives(row[0])), "")
        if word or not anchor or not calls.continue_in(row[0]):
            anchor = first
        calls.follow(row[0], is_directive=bool(word))
        if word in OPENS_BRANCH:
            opened.append(0)
        elif word == "endif" and opened and (more := opened.pop()):
            inserted[first] += "#endif\n" * more
        if place := locate(first):
            written = _replaced(written, row[0], None if word == "define" else place[1])
            uses = [each.start() for each in _WORD.finditer(row[0]) if each[0] in carriers]
            if uses and word != "define":
                if word == "elif" and opened:  # what precedes it is in a branch that was not taken
                    at = row[0].index("elif")
                    written = f"{written[:at]}  {written[at + 2 :]}"
                    inserted[first] += "#else\n"
                    opened[-1] += 1
                span = spans.setdefault(anchor, _Span(place[0], place[1] - first))
                uses = uses[:1] if word else uses  # an #if is also asked elsewhere, on other lines
                span.uses += [first + written.count("\n", 0, at) for at in uses]
        first += written.count("\n")
        if anchor in spans:
            spans[anchor].end = first
        anchor = 0 if word else anchor
        parts.append(written)
    for anchor, span in spans.items():
        inserted[anchor] += span.values(anchor)
    return "".join(parts), inserted


def with_tables_numbered(text: str) -> str:
    """Keys each table by the lines that follow it. The #line holds them if the text is moved."""

    def numbered(table: re.Match[str]) -> str:
        values = [row.split()[-1] for row in table[1].splitlines()]
        first = text.count("\n", 0, table.end()) + 1
        rows = [f"#define {_LINE}_{key} {value}\n" for key, value in enumerate(values, first)]
        return f"{''.join(rows)}#line {first}\n"

    return _TABLE.sub(numbered, text)


@dataclass
class _Span:
    """Lines that no directive may part. `uses` are those with a macro that may give its line."""

    file: str
    shift: int  # from a line of the text to the user's
    uses: list[int] = field(default_factory=list)
    end: int = 0

    def values(self, start: int) -> str:
        """The directives to put before the line `start`."""
        name = json.dumps(self.file or _UNNAMED, ensure_ascii=False)
        both = f"#undef {_LINE}\n#undef {_FILE}\n#define {_FILE} {name}\n"
        if self.uses[0] == self.uses[-1]:
            return f"{both}#define {_LINE} {self.uses[0] + self.shift}\n"
        table = (f"#define {_LINE}_0 {line + self.shift}\n" for line in range(start, self.end))
        return f"{both}{_LOOKUP}{''.join(table)}\n"


class _OpenCalls:
    """Whether a macro's arguments are still open, as the text is read line by line."""

    def __init__(self, macros: Container[str]) -> None:
        self._macros = macros
        self._depth = 0
        self._after_macro = False

    def continue_in(self, row: str) -> bool:
        return self._depth > 0 or row.lstrip()[:1] in ("", "(")

    def follow(self, row: str, *, is_directive: bool) -> None:
        if is_directive:
            self._depth, self._after_macro = 0, False
            return
        for token in _TOKEN.findall(row):
            closed = token == ")" and self._depth > 0
            self._depth += (token == "(" and (self._depth > 0 or self._after_macro)) - closed
            self._after_macro = closed or token in self._macros


def _replaced(written: str, code: str, line: int | None) -> str:
    """One logical line, which starts on `line`. That is None for a macro's definition."""
    for found in reversed(list(_USE.finditer(code))):
        if found[1]:
            number = _LINE if line is None else str(line + written.count("\n", 0, found.start()))
            start, end = found.span()
            written = written[:start] + _replacement(found, number) + written[end:]
    return written


def _replacement(found: re.Match[str], line: str) -> str:
    if found[1] is None:
        return found[0]
    return _FILE if found[1] == "__FILE__" else line.ljust(len(found[1]))


def _macro_bodies(code: str) -> dict[str, str]:
    """All the definitions of each name, joined."""
    bodies: dict[str, str] = defaultdict(str)
    for directive in find_directives(code):
        if directive.word == "define" and (found := DEFINITION.match(directive.rest)):
            bodies[found[1]] += f" {found[3]}"
    return bodies


def _macros_that_reach_them(bodies: Mapping[str, str]) -> set[str]:
    """One that pastes tokens may form any name, so it counts."""
    users: dict[str, set[str]] = {}
    for macro, body in bodies.items():
        for word in _WORD.findall(body):
            users.setdefault(word, set()).add(macro)
    starts = ["__LINE__", "__FILE__", _LINE, _FILE, "##"]
    reached = reachable(starts, lambda name: users.get(name, ()))
    return set(reached) - {"__LINE__"}  # outside a macro it has become a number
