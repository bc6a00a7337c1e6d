"""One bug that a check found, however many work-items ran into it."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from cllab.model.dialect import Language, worded

FindingKind = Literal[
    "out-of-bounds",
    "race",
    "uninitialised",
    "divergence",
    "arithmetic",
    "assertion",
    "unwritten",
    "other",
]
WorkItem = tuple[int, ...]  # its global id, x first


class Place(NamedTuple):
    """A line as the user wrote it. `file` is empty for the cell."""

    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}" if self.file else f"line {self.line}"


@dataclass(frozen=True)
class Finding:
    """`places` begins with the line to look at first: for a race, the write."""

    kind: FindingKind
    message: str
    cure: str
    places: tuple[Place, ...]
    count: int  # how often it was seen
    work_items: tuple[WorkItem, ...] = ()  # up to two examples
    variable: str = ""  # the parameter or variable concerned, where there is one
    index: int | None = None  # of an example element, counted flat
    language: Language = field(default="opencl", repr=False)  # whose words it uses

    def in_words_of(self, language: Language) -> "Finding":
        """With CUDA's thread and block for work-item and group, if the `language` is "cuda"."""
        message, cure, name = (
            worded(t, language) for t in (self.message, self.cure, self.variable)
        )
        return replace(self, message=message, cure=cure, variable=name, language=language)

    @property
    def line(self) -> int | None:
        return self.places[0].line if self.places else None

    @property
    def lines(self) -> tuple[int, ...]:
        return tuple(sorted({place.line for place in self.places}))


@dataclass(frozen=True)
class Remark:
    """Something legal that is nearly always a slip. The message ends with what to do about it."""

    message: str
    place: Place | None = None

    @property
    def line(self) -> int | None:
        return self.place and self.place.line

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message
