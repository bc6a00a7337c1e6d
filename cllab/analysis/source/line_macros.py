"""`__LINE__` and `__FILE__` as the user's own, though defines and includes have moved the lines.

A #line would also change the numbers in a driver's log, so the two macros are replaced instead.
"""

import json
import re
from collections.abc import Callable

from cllab.analysis.source.directives import DEFINITION, blank_comments, find_directives
from cllab.analysis.source.text import LITERAL

Locate = Callable[[int], tuple[str, int] | None]  # None for a line that cllab wrote

# As long as the names that they replace, so that no column moves.
_LINE, _FILE = "CLLAB_LN", "CLLAB_FN"
_UNNAMED = "program"

_MENTION = re.compile(f"__LINE__|__FILE__|{_LINE}|{_FILE}")
_USE = re.compile(rf"{LITERAL}|\b(?:defined|ifn?def|undef)[\s(]+\w+|\b(__LINE__|__FILE__)\b")
_LOGICAL_LINE = re.compile(r"(?:\\[ \t]*\n|.)*+\n")
_DEFINE = re.compile(r"\s*(?:#|%:)\s*define\b")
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
    parts, inserted, first = [], {}, 1
    for row in _LOGICAL_LINE.finditer(code):
        written = text[row.start() : row.end()]
        if place := locate(first):
            is_define = _DEFINE.match(row[0])
            for found in reversed(list(_USE.finditer(row[0]))):
                line = _LINE if is_define else place[1] + written.count("\n", 0, found.start())
                if found[1]:
                    new = _replacement(found, str(line))
                    written = written[: found.start()] + new + written[found.end() :]
            use = next((each for each in _WORD.finditer(row[0]) if each[0] in carriers), None)
            if use and not is_define:
                inserted[first] = _values(place[0], place[1] + written.count("\n", 0, use.start()))
        parts.append(written)
        first += written.count("\n")
    return "".join(parts), inserted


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
