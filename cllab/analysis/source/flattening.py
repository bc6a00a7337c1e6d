"""Cells, files and their includes, made into one text with a map back to each line.

A driver is given that text alone. It opens no file, so its cache cannot go stale, and no path or
encoding can trouble it.
"""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from cllab.analysis.source import assertions, directives
from cllab.analysis.source.directives import Directive
from cllab.analysis.source.files import (
    DOUBLE,
    MAX_SOURCE_SIZE,
    OWN_HEADERS,
    ScannedFile,
    SourceFile,
    read_file,
    too_large,
)
from cllab.analysis.source.flat_source import (
    DEFINES_FILE,
    OWN_HEADER,
    Source,
    Stretch,
    define_lines,
)

MAX_INCLUDE_DEPTH = 100
MAX_INCLUDES = 10_000


_HEADER_NAME = re.compile(r'"([^"]+)"|<([^>]+)>')
_HAS_INCLUDE = re.compile(rf"__has_include\s*\(\s*(?:{_HEADER_NAME.pattern})\s*\)")

_Branches = tuple[int, ...]  # the #if branches around a line, each with a number of its own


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
        ScannedFile(file, key=(file.folder / file.name).resolve() if file.folder else None)
        for file in files or [SourceFile("", "")]
    ]
    folders = [OWN_HEADERS] if only_own_headers else [*map(Path, include), Path(), OWN_HEADERS]
    source = _Flattener(folders, headers, defines).join(scanned)
    if with_assert and assertions.needs_assert(source.text):
        source = _Flattener(folders, headers, defines, assertions.tag_of(source.text)).join(scanned)
    return source.with_line_macros()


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
        self._stretches = [Stretch(1, DEFINES_FILE, 1)] if defines else []
        self._next_line = len(defines) + 1
        self._size = sum(map(len, defines.values()))
        self._includes = 0
        self._uses_double = any(map(DOUBLE.search, defines.values()))
        self._units: dict[Path | str, ScannedFile] = {}
        self._open: list[Path | str | None] = []
        self._branches: _Branches = ()
        self._branch_count = 0
        self._once_macros: dict[Path | str | None, str] = {}
        self._guard_owners: dict[str, Path | str | None] = {}
        self._included_in: dict[Path | str | None, list[_Branches]] = defaultdict(list)
        self._macros: dict[str, list[tuple[str, _Branches]]] = defaultdict(list)
        for name, value in defines.items():
            self._note_macro(f"{name} {value}")

    def join(self, units: Sequence[ScannedFile]) -> Source:
        if self._assert_tag:
            self._emit_own(f"{assertions.LINE_MACRO}\n{assertions.meaning(self._assert_tag)}")
            if not any(re.match(r"assert\b", name) for name in self._defines):
                self._emit_own(assertions.definition())
        for unit in units:
            self.add(unit)
        paths = (key for key in self._units if isinstance(key, Path))
        return Source(
            "".join([define_lines(self._defines, self._uses_double), *self._chunks]),
            tuple(path for path in paths if path.parent != OWN_HEADERS),
            frozenset(key for key in self._units if isinstance(key, str)),
            tuple(self._stretches),
        )

    def add(self, unit: ScannedFile) -> None:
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
            if isinstance(replacement, ScannedFile):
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
            raise too_large("The source, with all that it includes,")
        count = text.count("\n")
        if count:
            self._chunks.append(text)
            self._stretches.append(Stretch(self._next_line, file, line))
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

    def _replacement(self, directive: Directive, unit: ScannedFile) -> ScannedFile | str | None:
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

    def _find(self, name: str, asker: ScannedFile) -> ScannedFile | None:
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
                self._units[name] = ScannedFile(named, name)
            return self._units[name]
        for folder in self._folders:
            if os.path.isfile(folder / name):
                return self._load(folder / name)
        return None

    def _load(self, path: Path) -> ScannedFile:
        key = path.resolve()
        if key not in self._units:
            self._units[key] = ScannedFile(read_file(path), key)
        return self._units[key]
