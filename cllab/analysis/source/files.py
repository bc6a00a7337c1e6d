"""One file or cell of source: read, held to the limits, and scanned."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from cllab.analysis.source import directives
from cllab.analysis.source.options import absolute
from cllab.analysis.source.text import clean, decode
from cllab.model.diagnostic import Diagnostic
from cllab.model.errors import BuildError
from cllab.model.units import format_bytes

MAX_SOURCE_SIZE = 16 << 20  # of one file, and of a program with all that it includes
MAX_NESTING = 256  # of brackets; Clang's own limit

OWN_HEADERS = Path(__file__).resolve().parent / "include"  # holds cllab.h
DOUBLE = re.compile(r"\b(convert_|as_)?double\d*(?:_rt\w)?\b")


@dataclass(frozen=True)
class SourceFile:
    """A cell has no name, and starts on line 2."""

    name: str
    text: str
    first_line: int = 1
    folder: Path | None = None


def read_file(path: str | os.PathLike[str]) -> SourceFile:
    path = Path(os.path.expanduser(path))
    try:
        if path.exists() and not path.is_file():
            raise BuildError(f"{path} is not a file. Name the .cl file itself.")
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_SOURCE_SIZE:
                raise too_large(str(path))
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


def too_large(what: str) -> BuildError:
    return BuildError(
        f"{what} is larger than the limit of {format_bytes(MAX_SOURCE_SIZE)}. "
        "Pass large tables as arrays."
    )


class ScannedFile:
    """One file or cell, cleaned and scanned."""

    def __init__(self, file: SourceFile, key: Path | str | None) -> None:
        if len(file.text) > MAX_SOURCE_SIZE:
            raise too_large(file.name or "The source")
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
        self.uses_double = file.folder != OWN_HEADERS and DOUBLE.search(code) is not None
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
