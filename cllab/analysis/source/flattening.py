"""Cells, files and their includes, made into one text with a map back to each line.

A driver is given that text alone. It opens no file, so its cache cannot go stale, and no path or
encoding can trouble it.
"""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cllab.analysis.source import assertions, directives, line_macros
from cllab.analysis.source.directives import Directive
from cllab.analysis.source.options import PythonFloat, absolute
from cllab.analysis.source.text import clean, decode
from cllab.model.diagnostic import Diagnostic
from cllab.model.errors import BuildError
from cllab.model.units import format_bytes

MAX_SOURCE_SIZE = 16 << 20  # of one file, and of a program with all that it includes
MAX_INCLUDE_DEPTH = 100
MAX_INCLUDES = 10_000
MAX_NESTING = 256  # of brackets; Clang's own limit

DEFINES_FILE = "defines"  # where a line that came from a define is said to be
OWN_HEADER = "cllab.h"  # where a line that cllab wrote is said to be
OWN_HEADERS = Path(__file__).resolve().parent / "include"  # holds cllab.h

_DOUBLE = re.compile(r"\b(convert_|as_)?double\d*(?:_rt\w)?\b")
_HEADER_NAME = re.compile(r'"([^"]+)"|<([^>]+)>')
_HAS_INCLUDE = re.compile(rf"__has_include\s*\(\s*(?:{_HEADER_NAME.pattern})\s*\)")

_Branches = tuple[int, ...]  # the #if branches around a line, each with a number of its own


@dataclass(frozen=True)
class SourceFile:
    """A cell has no name, and starts on line 2."""

    name: str
    text: str
    first_line: int = 1
    folder: Path | None = None


class SourceLine(NamedTuple):
    file: str
    line: int
    text: str


class _Stretch(NamedTuple):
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
    _stretches: tuple[_Stretch, ...] = field(repr=False)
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
        return replace(self, text=_define_lines(defines, double) + rest)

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
            return self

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
                stretches.append(_Stretch(len(rows) + 1, OWN_HEADER, 1))
                rows += inserted[number].removesuffix("\n").split("\n")
            if number in inserted or number in starts:
                stretches.append(_Stretch(len(rows) + 1, file, line))
            rows.append(row)
            if row != self._lines[number - 1]:
                as_written.append((len(rows), written))
        text = "\n".join([*rows, ""])
        return replace(self, text=text, _stretches=tuple(stretches), _as_written=tuple(as_written))

    @cached_property
    def _lines(self) -> list[str]:
        lines = self.text.removesuffix("\n").split("\n")
        for number, written in self._as_written:
            lines[number - 1] = written
        return lines


def read_file(path: str | os.PathLike[str]) -> SourceFile:
    path = Path(os.path.expanduser(path))
    try:
        if path.exists() and not path.is_file():
            raise BuildError(f"{path} is not a file. Name the .cl file itself.")
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_SOURCE_SIZE:
                raise _too_large(str(path))
            text = decode(file.read())
    except FileNotFoundError:
        where = "" if path.is_absolute() else f" The current folder is {absolute(Path())}."
        raise BuildError(f"There is no file {path}.{where}") from None
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise BuildError(f"Cannot read {path}: {reason}.") from None
    text = text.rstrip("\0")  # written out with a C string's terminator
    if "\0" in text:
        raise BuildError(f"{path} is a binary file, not source text.")
    return SourceFile(path.name, text, folder=absolute(path).parent)


def flatten(
    files: Sequence[SourceFile],
    include: Sequence[Path],
    headers: Mapping[str, SourceFile],
    defines: Mapping[str, str],
    *,
    with_assert: bool = True,
    only_own_headers: bool = False,
) -> Source:
    """Joins the defines and the files, and puts each #include's text in its place.

    An include is looked for beside the file that asks for it, in `headers`, in the `include`
    folders, in the current folder, then among cllab's own. One that is not found stays, as it may
    be in a dead #if. A program that says `assert` also gets its definition, `with_assert`.
    """
    scanned = [
        _ScannedFile(file, key=(file.folder / file.name).resolve() if file.folder else None)
        for file in files or [SourceFile("", "")]
    ]
    folders = [OWN_HEADERS] if only_own_headers else [*map(Path, include), Path(), OWN_HEADERS]
    source = _Flattener(folders, headers, defines).join(scanned)
    if with_assert and assertions.needs_assert(source.text):
        source = _Flattener(folders, headers, defines, assertions.tag_of(source.text)).join(scanned)
    return source.with_line_macros()


def needs_precision(source: Source, defines: Mapping[str, str]) -> bool:
    """Whether a define is a Python float, in text that might use doubles."""
    has_floats = any(isinstance(value, PythonFloat) for value in defines.values())
    return has_floats and re.search("double|##", source.text) is not None


def _define_lines(defines: Mapping[str, str], double: bool) -> str:
    lines = []
    for name, value in defines.items():
        if double and isinstance(value, PythonFloat):
            value = value.removesuffix("f")
        lines.append(f"#define {name} {line_macros.renamed_in_definition(value)}\n")
    return "".join(lines)


def _too_large(what: str) -> BuildError:
    return BuildError(
        f"{what} is larger than the limit of {format_bytes(MAX_SOURCE_SIZE)}. "
        "Pass large tables as arrays."
    )


class _ScannedFile:
    """One file or cell, cleaned and scanned."""

    def __init__(self, file: SourceFile, key: Path | str | None) -> None:
        if len(file.text) > MAX_SOURCE_SIZE:
            raise _too_large(file.name or "The source")
        self.file = file
        self.key = key
        self.text = clean(file.text, file.name, file.first_line).removesuffix("\n") + "\n"
        if self.text.rstrip(" \t\n").endswith("\\"):
            self.text += "\n"  # or the next file would continue this one's last line
        if (offset := directives.unclosed_comment(self.text)) is not None:
            raise self.refusal(offset, "unterminated /* comment", "Close it with */.")
        code = directives.blank_comments(self.text)
        if (offset := directives.too_deep(code, MAX_NESTING)) is not None:
            raise self.refusal(
                offset,
                f"brackets are nested deeper than the limit of {MAX_NESTING}",
                "Split the expression or block into parts.",
            )
        self.uses_double = file.folder != OWN_HEADERS and _DOUBLE.search(code) is not None
        self.directives = directives.find_directives(code)
        self.guard = directives.include_guard(code, self.directives)
        self.once = any((each.word, each.rest) == ("pragma", "once") for each in self.directives)

    def refusal(self, offset: int, message: str, hint: str) -> BuildError:
        start = self.text.rfind("\n", 0, offset) + 1
        line = self.file.first_line + self.text.count("\n", 0, offset)
        text = self.text[start : self.text.find("\n", offset)]
        shown = text if len(text) <= 200 else ""
        where = Diagnostic("error", message, self.file.name, line, offset - start + 1, shown, hint)
        return BuildError("The source cannot be built.", [where])


class _Flattener:
    """The text in the making. It follows #if to know what is certain, but evaluates none."""

    def __init__(
        self,
        folders: Sequence[Path],
        headers: Mapping[str, SourceFile],
        defines: Mapping[str, str],
        assert_tag: str = "",
    ) -> None:
        self._assert_tag = assert_tag  # empty for a program without assertions
        self._folders = folders
        self._headers = headers
        self._defines = defines
        self._chunks: list[str] = []
        self._stretches = [_Stretch(1, DEFINES_FILE, 1)] if defines else []
        self._next_line = len(defines) + 1
        self._size = sum(map(len, defines.values()))
        self._includes = 0
        self._uses_double = any(map(_DOUBLE.search, defines.values()))
        self._units: dict[Path | str, _ScannedFile] = {}
        self._open: list[Path | str | None] = []
        self._branches: _Branches = ()
        self._branch_count = 0
        self._once_macros: dict[Path | str | None, str] = {}
        self._guard_owners: dict[str, Path | str | None] = {}
        self._included_in: dict[Path | str | None, list[_Branches]] = defaultdict(list)
        self._macros: dict[str, list[tuple[str, _Branches]]] = defaultdict(list)
        for name, value in defines.items():
            self._note_macro(f"{name} {value}")

    def join(self, units: Sequence[_ScannedFile]) -> Source:
        if self._assert_tag:
            self._emit_own(f"{assertions.LINE_MACRO}\n{assertions.meaning(self._assert_tag)}")
            if not any(re.match(r"assert\b", name) for name in self._defines):
                self._emit_own(assertions.definition())
        for unit in units:
            self.add(unit)
        paths = (key for key in self._units if isinstance(key, Path))
        return Source(
            "".join([_define_lines(self._defines, self._uses_double), *self._chunks]),
            tuple(path for path in paths if path.parent != OWN_HEADERS),
            frozenset(key for key in self._units if isinstance(key, str)),
            tuple(self._stretches),
        )

    def add(self, unit: _ScannedFile) -> None:
        name, line = unit.file.name, unit.file.first_line
        if not self._chunks and line > self._next_line:
            self._chunks.append("\n" * (line - self._next_line))
            self._next_line = line
        self._uses_double |= unit.uses_double
        self._open.append(unit.key)
        # A guard that something else may have set is a condition like any other.
        guard = unit.guard or ""
        if guard and guard not in self._macros:
            self._guard_owners[guard] = unit.key
        own_guard = guard in self._guard_owners and self._guard_owners[guard] == unit.key
        if own_guard or unit.once:
            self._included_in[unit.key].append(self._branches)
        if unit.once:
            macro = self._once_macros.setdefault(unit.key, f"CLLAB_ONCE_{len(self._once_macros)}")
            self._emit(f"#ifndef {macro}\n#define {macro}\n", name, line)

        conditions = [each for each in unit.directives if each.word != "pragma"]
        guard_lines = (conditions[0], conditions[-1]) if own_guard else ()
        done = 0
        for directive in unit.directives:
            if directive not in guard_lines:
                self._follow(directive)
            replacement = self._replacement(directive, unit)
            around = ("", "")
            if self._assert_tag and replacement is None and any(around := self._around(directive)):
                replacement = unit.text[directive.start : directive.end]
                replacement *= directive.word != "include"
            if replacement is None:
                continue
            line += self._emit(unit.text[done : directive.start], name, line)
            if isinstance(replacement, _ScannedFile):
                self.add(replacement)
            else:
                self._emit_own(around[0])
                self._emit(replacement + "\n", name, line)
                self._emit_own(around[1])
            done = directive.end + 1
            line += unit.text.count("\n", directive.start, done)
        line += self._emit(unit.text[done:], name, line)
        if unit.once:
            self._emit("#endif\n", name, line - 1)
        self._open.pop()

    def _emit(self, text: str, file: str, line: int) -> int:
        """Appends whole lines, and returns how many."""
        self._size += len(text)
        if self._size > MAX_SOURCE_SIZE:
            raise _too_large("The source, with all that it includes,")
        count = text.count("\n")
        if count:
            self._chunks.append(text)
            self._stretches.append(_Stretch(self._next_line, file, line))
            self._next_line += count
        return count

    def _emit_own(self, text: str) -> None:
        self._emit(text, OWN_HEADER, 1)  # whose lines messages leave out

    def _around(self, directive: Directive) -> tuple[str, str]:
        """What has to come before and after a directive that bears on `assert`."""
        word, rest = directive.word, directive.rest
        if word == "include" and self._header_name(rest) == assertions.HEADER:
            return "", assertions.definition()
        if word == "define" and re.match(r"assert\b", rest):
            return "#undef assert\n", ""
        if word in ("define", "undef") and re.match(r"NDEBUG\b", rest):
            return "", assertions.meaning(self._assert_tag)
        return "", ""

    def _follow(self, directive: Directive) -> None:
        word = directive.word
        if word == "endif" or word in directives.SWITCHES_BRANCH:
            self._branches = self._branches[:-1]
        if word in directives.BRANCHES:
            self._branch_count += 1
            self._branches += (self._branch_count,)
        elif word == "define":
            self._note_macro(directive.rest)
        elif word == "undef":
            self._forget_macro(directive.rest)

    def _certain(self, branches: _Branches) -> bool:
        """Whether a line in those branches is live whenever the present line is."""
        return self._branches[: len(branches)] == branches

    def _note_macro(self, definition: str) -> None:
        if found := re.match(r"\w+", definition):
            self._macros[found[0]].append((definition[found.end() :], self._branches))

    def _forget_macro(self, name: str) -> None:
        if name in self._guard_owners:
            self._included_in.pop(self._guard_owners[name], None)
        # A definition from outside this branch may or may not outlive it: no branch is number 0.
        depth = len(self._branches)
        self._macros[name] = [
            (body, (0,)) for body, where in self._macros[name] if where[:depth] != self._branches
        ]

    def _macro_body(self, name: str) -> str | None:
        known = self._macros.get(name, [])
        certain = [body for body, where in known if self._certain(where)]
        if certain:
            return certain[-1]
        return known[0][0] if len({body for body, _ in known}) == 1 else None

    def _header_name(self, operand: str) -> str | None:
        """The name in `"a.h"`, `<a.h>`, `HEADER` or `QUOTE(FOLDER/a.h)`."""

        def expand(word: re.Match[str]) -> str:
            body = self._macro_body(word[0])
            return word[0] if body is None or body.startswith("(") else body.strip()

        for _ in range(8):
            if found := _HEADER_NAME.match(operand):
                return found[1] or found[2]
            expanded = re.sub(r"\w+", expand, operand[:1000])
            call = re.fullmatch(r"(\w+)\s*\((.*)\)", operand)
            if expanded == operand and call and self._quotes(call[1]):
                return call[2].strip()
            operand = expanded
        return None

    def _quotes(self, macro: str) -> bool:
        """Whether a macro turns its argument into a string, by itself or through one other."""
        for _ in range(2):
            body = re.sub(r"\s", "", self._macro_body(macro) or "")
            if re.fullmatch(r"\((\w+)\)#\1", body):
                return True
            passed_on = re.fullmatch(r"\((\w+)\)(\w+)\(\1\)", body)
            macro = passed_on[2] if passed_on else ""
        return False

    def _replacement(self, directive: Directive, unit: _ScannedFile) -> _ScannedFile | str | None:
        """What stands in a directive's place; None if it stays."""
        word, rest = directive.word, directive.rest
        # After a #line, the driver's numbers would no longer be those of the flat text.
        if word == "line" or word.isdigit() or (word, rest) == ("pragma", "once"):
            return ""
        if word in ("if", "elif") and "__has_include" in rest:
            return f"#{word} " + _HAS_INCLUDE.sub(
                lambda test: "1" if self._find(test[1] or test[2], unit) else test[0], rest
            )
        name = self._header_name(rest) if word == "include" else None
        included = self._find(name, unit) if name else None
        if included is None:
            return None
        if any(map(self._certain, self._included_in[included.key])):
            return ""
        # One return to an open file serves any home-made guard. The #error may well be dead.
        if self._open.count(included.key) > 1:
            return f"#error {name} includes itself without end: start it with #pragma once"
        self._includes += 1
        if len(self._open) > MAX_INCLUDE_DEPTH or self._includes > MAX_INCLUDES:
            raise unit.refusal(
                directive.start,
                f"includes pass the limit of {MAX_INCLUDE_DEPTH} deep or {MAX_INCLUDES:,} in all",
                "Start each header with #pragma once, or merge some.",
            )
        return included

    def _find(self, name: str, asker: _ScannedFile) -> _ScannedFile | None:
        name = name.replace("\\", "/")
        beside = asker.file.folder
        if beside and os.path.isfile(beside / name):
            return self._load(beside / name)
        if name in self._headers:
            if name not in self._units:
                header = self._headers[name]
                named = SourceFile(
                    header.name or name, header.text, header.first_line, header.folder
                )
                self._units[name] = _ScannedFile(named, name)
            return self._units[name]
        for folder in self._folders:
            if os.path.isfile(folder / name):
                return self._load(folder / name)
        return None

    def _load(self, path: Path) -> _ScannedFile:
        key = path.resolve()
        if key not in self._units:
            self._units[key] = _ScannedFile(read_file(path), key)
        return self._units[key]
