"""`__LINE__` and `__FILE__` as the user's own, though defines and includes have moved the lines.

A #line would also change the numbers in a driver's log, so the two macros are replaced instead.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable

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


def has_line_macros(text: str) -> bool:
    """Not where they have been replaced already, as in a program's `source`."""
    return _MENTION.search(text) is not None and f"#define {_LINE} " not in text


def renamed_in_definition(body: str) -> str:
    return _USE.sub(lambda found: _replacement(found, _LINE), body)


def with_line_macros_replaced(text: str, locate: Locate) -> tuple[str, dict[int, str]]:
    """The new text, with every line where it was, and the directives to put before some lines."""
    code = blank_comments(text)
    carriers = _macros_that_reach_them(code)
    parts, first = [], 1
    inserted: dict[int, str] = defaultdict(str)
    opened: list[int] = []  # for each open #if, how many more its #elif lines have become
    anchor = 0  # nothing may come between a macro's name and a bracket on a later line
    for row in _LOGICAL_LINE.finditer(code):
        written = text[row.start() : row.end()]
        word = next((each.word for each in find_directives(row[0])), "")
        if word or not anchor or row[0].lstrip()[:1] not in ("", "("):
            anchor = first
        if word in OPENS_BRANCH:
            opened.append(0)
        elif word == "endif" and opened and (more := opened.pop()):
            inserted[first] += "#endif\n" * more
        if place := locate(first):
            file, line = place
            written = _replaced(written, row[0], None if word == "define" else line)
            use = next((each for each in _WORD.finditer(row[0]) if each[0] in carriers), None)
            if use and word != "define":
                if word == "elif" and opened:  # what precedes it is in a branch that was not taken
                    at = row[0].index("elif")
                    written = f"{written[:at]}  {written[at + 2 :]}"
                    inserted[first] += "#else\n"
                    opened[-1] += 1
                inserted[anchor] += _values(file, line + written.count("\n", 0, use.start()))
        anchor = 0 if word else anchor
        parts.append(written)
        first += written.count("\n")
    return "".join(parts), inserted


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


def _macros_that_reach_them(code: str) -> set[str]:
    """One that pastes tokens may form any name, so it counts."""
    users: dict[str, set[str]] = {}
    for directive in find_directives(code):
        if directive.word == "define" and (found := DEFINITION.match(directive.rest)):
            for word in _WORD.findall(found[3]):
                users.setdefault(word, set()).add(found[1])
    reached = ["__LINE__", "__FILE__", _LINE, _FILE, "##"]
    for name in reached:
        reached += users.pop(name, ())
    return set(reached) - {"__LINE__"}  # outside a macro it has become a number


def _values(file: str, line: int) -> str:
    name = json.dumps(file or _UNNAMED, ensure_ascii=False)
    return f"#undef {_LINE}\n#undef {_FILE}\n#define {_LINE} {line}\n#define {_FILE} {name}\n"
