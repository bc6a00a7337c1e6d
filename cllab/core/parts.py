"""The headers and libraries that have been given names, for other programs to use."""

from dataclasses import dataclass, field

from cllab.lang.options import Options
from cllab.lang.source import SourceFile


@dataclass(frozen=True)
class Part:
    """One translation unit, as the user gave it."""

    files: tuple[SourceFile, ...]
    options: Options
    link: tuple[str, ...] = ()


@dataclass
class _Registry:
    headers: dict[str, SourceFile] = field(default_factory=dict)
    libraries: dict[str, Part] = field(default_factory=dict)
    edits: int = 0

    def set_header(self, name: str, file: SourceFile) -> None:
        self.edits += self.headers.get(name) != file
        self.headers[name] = file

    def set_library(self, name: str, part: Part) -> None:
        self.edits += self.libraries.get(name) != part
        self.libraries[name] = part


registry = _Registry()
