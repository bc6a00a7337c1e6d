"""The headers and libraries that have been given names, for other programs to use."""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cllab.analysis.source.files import SourceFile
from cllab.analysis.source.options import Options, parse_options
from cllab.model.dialect import Language

PathLike = str | os.PathLike[str]
Defines = Mapping[str, object] | Iterable[str] | None
Folders = Iterable[PathLike] | PathLike
Flags = str | Sequence[str]
Names = str | Iterable[str]


@dataclass(frozen=True)
class UnitSource:
    """One translation unit, as the user gave it."""

    files: tuple[SourceFile, ...]
    options: Options
    link: tuple[str, ...] = ()
    language: Language = "opencl"


def make_unit(
    files: Iterable[SourceFile],
    defines: Defines,
    include: Folders,
    options: Flags,
    link: Names,
    language: Language = "opencl",
) -> UnitSource:
    parsed = parse_options(options, defines, include)
    # A rebuild has to find the same files after the current folder has changed.
    with contextlib.suppress(FileNotFoundError):  # it was deleted
        parsed = replace(parsed, include=(*parsed.include, Path.cwd()))
    return UnitSource(
        tuple(files), parsed, (link,) if isinstance(link, str) else tuple(map(str, link)), language
    )


@dataclass
class _Registry:
    headers: dict[str, SourceFile] = field(default_factory=dict)
    libraries: dict[str, UnitSource] = field(default_factory=dict)
    edits: int = 0
    _last_edits: dict[str, int] = field(default_factory=dict)  # by name

    def set_header(self, name: str, file: SourceFile) -> None:
        if self.headers.get(name) != file:
            self._note_edit(name)
        self.headers[name] = file

    def set_library(self, name: str, unit: UnitSource) -> None:
        if self.libraries.get(name) != unit:
            self._note_edit(name)
        self.libraries[name] = unit

    def edited_since(self, edits: int, names: Iterable[str]) -> bool:
        return any(self._last_edits.get(name, 0) > edits for name in names)

    def _note_edit(self, name: str) -> None:
        self._last_edits[name] = self.edits = self.edits + 1


registry = _Registry()
