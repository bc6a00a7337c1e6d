"""Any driver's build log, as diagnostics on the lines that the user wrote."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from cllab.analysis.source.directives import blank_comments
from cllab.analysis.source.flat_source import Source
from cllab.analysis.source.hints import UNKNOWN_NAME, advised
from cllab.model.device_info import DeviceInfo
from cllab.model.diagnostic import Diagnostic, Severity

_SEVERITY = r"(?:fatal |catastrophic )?(?P<severity>error|warning|note)"
_PLACE = r"(?P<file>.*?):(?P<line>\d+):(?P<column>\d+)"
_FORMS = [
    re.compile(form)
    for form in (
        rf"{_SEVERITY}: {_PLACE}(?: <Spelling=.*?>)?: (?P<message>.*)",  # PoCL
        rf"{_PLACE}: {_SEVERITY}: (?P<message>.*)",  # Clang's own: Intel, Oclgrind, NVIDIA
        rf"(?:ptxas\b.*?|\(\d+\): |[\w.-]+: )?(?i:{_SEVERITY}|fatal)\s*: (?P<message>.*)",
        r"(?P<severity>)(?P<message>Recursion detected in function.*)",  # PoCL's linker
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
    entries = [*_entries(log), *_unresolved(log, source)]
    # Past an unknown name the compiler goes on with a guess, and then finds fault with that.
    guessed = {_statement(each, source) for each in entries if _is_guessed(each)} - {None}
    for entry in entries:
        noise = _CHATTER.search(entry.message) or (entry.foreign and entry.severity != "error")
        diagnostic = _located(entry, source)
        if entry.severity == "note":
            if keep_notes and not noise and diagnostic.file != "cllab.h":
                diagnostics.append(diagnostic)
            continue
        follows = _statement(entry, source) in guessed and not UNKNOWN_NAME.search(entry.message)
        keep_notes = not (noise or follows or diagnostic in seen)
        if keep_notes:
            seen.add(diagnostic)
            diagnostic = advised(diagnostic, info)
            keep_notes = diagnostic.message == entry.message  # or they are about a dropped guess
            said = (diagnostic.severity, diagnostic.hint)
            diagnostics.append(replace(diagnostic, hint="") if said in hints else diagnostic)
            hints.add(said)
    return tuple(diagnostics)


def _is_guessed(entry: _Entry) -> bool:
    # An old Clang only warns of an unknown function, and the errors beside that must stay.
    return entry.severity == "error" and UNKNOWN_NAME.search(entry.message) is not None


def _statement(entry: _Entry, source: Source) -> tuple[int, int] | None:
    """Its line, and how many statements and blocks come before it there."""
    if entry.line is None or entry.column is None:
        return None
    before = source.locate(entry.line).text.encode()[: entry.column - 1]
    return entry.line, before.count(b";") + before.count(b"{")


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
