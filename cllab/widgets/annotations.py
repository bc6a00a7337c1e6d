"""Ranges written beside a kernel's parameters: `float zoom,  // 1..100 = 4 log`."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from cllab.analysis.source.text import COMMENT, LITERAL
from cllab.model.errors import ArgumentError

_NUMBER = r"[-+]?(?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:[eE][-+]?\d+)?f?"
_BEGINNING = re.compile(rf"\s*{_NUMBER}\s*\.\.")
_ANNOTATION = re.compile(
    rf"\s*(?P<low>{_NUMBER})\s*\.\.\s*(?P<high>{_NUMBER})"
    rf"(?:\s*=\s*(?P<values>{_NUMBER}(?:\s*,\s*{_NUMBER})*))?"
    rf"(?:\s+step\s+(?P<step>{_NUMBER})|\s+(?P<log>log))?"
    r"\s*(?:[:;,](?P<note>.*))?",
    re.DOTALL,
)
_TOKEN = re.compile(rf"(?P<comment>{COMMENT})|{LITERAL}|\w+|[(),\n{{;]")


class Annotation(NamedTuple):
    low: float
    high: float
    values: tuple[float, ...]  # none, one, or one for each lane
    step: float | None
    log: bool
    note: str


def read_annotations(
    source: str, kernel: str, names: Collection[str], others: Collection[str] = ()
) -> dict[str, Annotation]:
    """The ranges in a kernel's comments, for the parameters in `names`.

    A comment belongs to the last parameter before it on its line, or else to the next one. On the
    `others`, which get no slider, it is only a comment.
    """
    found = {}
    for name, comment in _comments(source, kernel, names, others):
        text = comment[2:].removesuffix("*/")
        if not _BEGINNING.match(text):
            continue
        match = _ANNOTATION.fullmatch(text)
        if not match:
            raise ArgumentError(
                f'{kernel}: cannot read the range of {name}, "{text.strip()}". Write it as in '
                '"0..1", "0..1 = 0.5", "0..64 = 8 step 4" or "1..1e6 = 10 log: any note".'
            )
        found[name] = Annotation(
            _number(match["low"]),
            _number(match["high"]),
            tuple(map(_number, match["values"].split(","))) if match["values"] else (),
            _number(match["step"]) if match["step"] else None,
            bool(match["log"]),
            (match["note"] or "").strip(),
        )
    return found


def _number(text: str) -> float:
    return float(text.strip().removesuffix("f"))


def _comments(
    source: str, kernel: str, names: Collection[str], others: Collection[str]
) -> Iterator[tuple[str, str]]:
    before, is_on_line, pending = "", False, list[str]()
    tokens = list(_parameter_tokens(source, kernel))
    for text, following in zip(tokens, [*tokens[1:], ""], strict=False):
        if text == "\n":
            is_on_line = False
        elif text.startswith("/"):
            # In `float *y, /* 0..1 */ float gain`, it is meant for the number.
            leads = before in others and following.isidentifier()
            if not is_on_line or leads:
                pending.append(text)
            elif before in names:
                yield before, text
        elif text in names or text in others:
            before, is_on_line = text, True
            yield from ((text, comment) for comment in pending if text in names)
            pending = []
    yield from ((before, comment) for comment in pending if before in names)


def _parameter_tokens(source: str, kernel: str) -> Iterator[str]:
    """The words, comments and line ends of a parameter list, and the comments that end its line."""
    previous, depth, closed = "", 0, False
    for token in _TOKEN.finditer(source):
        text = token[0]
        if token["comment"] or text == "\n":
            if depth or closed:
                yield text
            closed &= text != "\n"
            continue
        if text == "(" and (depth or previous == kernel):
            depth += 1
        elif text == ")" and depth:
            depth -= 1
            closed = not depth
        elif depth:
            yield text
        elif text not in "{;":
            closed = False
        previous = text
