"""Any driver's build log, as diagnostics on the lines that the user wrote."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from cllab.lang.directives import blank_comments
from cllab.lang.hints import hint_for
from cllab.lang.source import Source
from cllab.model.device import DeviceInfo
from cllab.model.diagnostic import Diagnostic, Severity

_SEVERITY = r"(?:fatal |catastrophic )?(?P<severity>error|warning|note)"
_PLACE = r"(?P<file>.*?):(?P<line>\d+):(?P<column>\d+)"
_FORMS = [
    re.compile(form)
    for form in (
        rf"{_SEVERITY}: {_PLACE}(?: <Spelling=.*?>)?: (?P<message>.*)",  # PoCL
        rf"{_PLACE}: {_SEVERITY}: (?P<message>.*)",  # Clang's own: Intel, Oclgrind, NVIDIA
        rf"(?:ptxas\b.*?|\(\d+\): |[\w.-]+: )?(?i:{_SEVERITY}|fatal)\s*: (?P<message>.*)",
    )
]
_EXCERPT = re.compile(r"\s*\d* \|( |$)")
_CARET = re.compile(r"[\s~]*\^[\s~]*")
_INCLUDED_FROM = re.compile(r"In file included from (?P<file>.*?):(?P<line>\d+):")
_DRIVER_FILE = re.compile(r".*\.h(pp)?|<(built-in|command line|scratch space|unknown)>")
_UNRESOLVED = re.compile(
    r"Symbols not found: \[(?P<intel>.*?)\]"
    r"|Cannot find symbol (?P<pocl>\S+)"
    r"|Unresolved extern (?:function|variable) '(?P<nvidia>.*?)'"
    r"|Undefined external function: (?P<oclgrind>\S+)"
    r"|(?i:undefined (?:reference to|(?:hidden )?symbol:?)) [`']?(?P<linker>\w+)"
    r"|unimplemented function\(s\) used:\s*(?P<old_intel>\w+)"
)
_CHATTER = re.compile(
    r"overriding noinline attribute|too many errors emitted|Ptx assembly aborted"
    r"|argument unused during compilation|changes the ABI|^candidate (function|template)"
)


class _Entry(NamedTuple):
    severity: Severity
    message: str
    line: int | None = None  # of the flat text
    column: int | None = None  # in bytes
    foreign: bool = False  # in a file that is not the user's


def parse_log(log: str, source: Source, info: DeviceInfo | None) -> tuple[Diagnostic, ...]:
    """The errors and warnings, each followed by its notes. Chatter and repeats are left out."""
    diagnostics: list[Diagnostic] = []
    seen = set()
    hints = set()
    keep_notes = False
    for entry in (*_entries(log), *_unresolved(log, source)):
        noise = _CHATTER.search(entry.message) or (entry.foreign and entry.severity != "error")
        if entry.severity == "note":
            if keep_notes and not noise:
                diagnostics.append(_located(entry, source))
            continue
        diagnostic = _located(entry, source)
        keep_notes = not noise and diagnostic not in seen
        if keep_notes:
            seen.add(diagnostic)
            hint = hint_for(diagnostic, info)
            diagnostics.append(diagnostic if hint in hints else replace(diagnostic, hint=hint))
            hints.add(hint)
    return tuple(diagnostics)


def _entries(log: str) -> Iterator[_Entry]:
    rows = log.replace("\0", "").replace("\r", "").split("\n")
    include_line = None
    for row, following in zip(rows, [*rows[1:], ""], strict=True):
        # Quoted source may hold anything, such as printf("error: ...").
        if _EXCERPT.match(row) or _CARET.fullmatch(following) or _UNRESOLVED.search(row):
            continue
        if included := _INCLUDED_FROM.match(row):
            if not _DRIVER_FILE.fullmatch(included["file"]):
                include_line = int(included["line"])
            continue
        found = next(filter(None, (form.fullmatch(row) for form in _FORMS)), None)
        if not found:
            continue
        fields = found.groupdict()
        word = (fields["severity"] or "error").lower()
        severity: Severity = "error" if word == "error" else "note" if word == "note" else "warning"
        message = _tidy(fields["message"])
        if "file" not in fields:
            yield _Entry(severity, message)
        elif _DRIVER_FILE.fullmatch(fields["file"]):
            yield _Entry(severity, message, include_line, foreign=True)
        else:
            include_line = None
            yield _Entry(severity, message, int(fields["line"]) or None, int(fields["column"]))


def _tidy(message: str) -> str:
    message = re.sub(r"(?<=')_cl_(?=\w+')", "", message)  # PoCL's names for built-ins
    message = re.sub(r" at [^()]*?:\d+:\d+\)", ")", message)  # "(unnamed struct at /tmp/x.cl:1:9)"
    return message.replace("__private ", "").strip()


def _unresolved(log: str, source: Source) -> Iterator[_Entry]:
    listed = " ".join(found[found.lastgroup or 0] for found in _UNRESOLVED.finditer(log))
    for symbol in re.findall(r"[\w.$]+", listed):
        if mangled := re.match(r"_Z(\d+)(.*)", symbol):
            symbol = mangled[2][: int(mangled[1])]
        symbol = symbol.removeprefix("_cl_")
        message = f"unresolved symbol '{symbol}': it is used but never defined"
        use = re.search(rf"\b{re.escape(symbol)}\b", blank_comments(source.text))
        if use is None:
            yield _Entry("error", message)
            continue
        before = source.text[: use.start()]
        column = len(before.rpartition("\n")[2].encode()) + 1
        yield _Entry("error", message, before.count("\n") + 1, column)


def _located(entry: _Entry, source: Source) -> Diagnostic:
    if entry.line is None:
        return Diagnostic(entry.severity, entry.message)
    file, line, text = source.locate(entry.line)
    column = None
    if entry.column:
        column = len(text.encode()[: entry.column - 1].decode(errors="ignore")) + 1
    return Diagnostic(entry.severity, entry.message, file, line, column, text)
