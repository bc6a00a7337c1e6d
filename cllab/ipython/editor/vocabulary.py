"""The words that each cell language comes with, and what the built-ins among them do."""

import itertools
import re
from collections.abc import Iterator
from functools import cache
from importlib import resources
from typing import NamedTuple

from cllab.spirv.binary import grammar

_C_KEYWORDS = (
    "bool break case char const continue default double else enum false float for if inline int "
    "long return short sizeof static struct switch true typedef union unsigned void volatile while"
)
_FAMILIES = {
    "F": "F is float or double, or a vector of them.",
    "I": "I is an integer type, or a vector of them.",
    "T": "T is any type of number.",
}
_CHOICES = re.compile(r"\{([^{}]*)\}")
_NAME = re.compile(r"(\w+)(?:\(|$)")


class Word(NamedTuple):
    """A keyword, type or constant has no declaration."""

    declaration: str = ""
    description: str = ""

    @property
    def help(self) -> str:
        families = [text for x, text in _FAMILIES.items() if re.search(rf"\b{x}\d*\b", self[0])]
        return "\n\n".join(filter(None, [*self, " ".join(families)]))


@cache
def c_words(dialect: str) -> dict[str, Word]:
    """`dialect` is "opencl" or "cuda"."""
    text = resources.files(__package__).joinpath(f"{dialect}.txt").read_text(encoding="utf-8")
    words = dict.fromkeys(_C_KEYWORDS.split(), Word())
    for line in (line for line in text.splitlines() if not line.startswith("#")):
        if " | " not in line:
            words |= {word: Word() for pattern in line.split() for word in _expanded(pattern)}
            continue
        for each in _expanded(line):
            word = Word(*each.split(" | "))
            words[_NAME.findall(word.declaration)[0]] = word
    return words


@cache
def spirv_words() -> dict[str, Word]:
    """The instructions of Khronos's grammar, and the enumerants that they take."""
    instructions = grammar.table("core").by_name
    kinds = {slot.kind for entry in instructions.values() for slot in entry.slots}
    words = {
        name: Word()
        for kind in ["OpenCL.std", "BuiltIn", *sorted(kinds)]
        if not kind.startswith(("Id", "Literal", "Pair"))
        for name in grammar.table(kind).by_name
    }
    for name, entry in instructions.items():
        operands = [slot.kind + slot.quantifier for slot in entry.slots if slot.kind != "IdResult"]
        result = "%result = " * (len(operands) < len(entry.slots))
        needs = " or ".join(entry.capabilities)
        words[name] = Word(
            " ".join([result + name, *operands]), needs and f"It needs the capability {needs}."
        )
    return words


def _expanded(pattern: str) -> Iterator[str]:
    pieces = _CHOICES.split(pattern)
    for choices in itertools.product(*(piece.split(",") for piece in pieces[1::2])):
        text = "".join(a + b for a, b in zip(pieces[::2], [*choices, ""], strict=True))
        for number, choice in enumerate(choices):
            text = text.replace(f"<{number}>", choice)
        yield text
