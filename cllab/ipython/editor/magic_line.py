"""Tab on a magic's line completes its flags and their choices, and for `%cldevices` the devices."""

import re
from collections.abc import Iterable
from typing import Any

from IPython.core import completer
from IPython.core.interactiveshell import InteractiveShell

from cllab.engine.devices.selection import devices
from cllab.ipython.flags import Flags
from cllab.model.errors import Error

_MAGIC_LINE = re.compile(r"\s*%%?(\w+)\s+(.*)")


def _match_line(context: "completer.CompletionContext") -> "completer.SimpleMatcherResult":
    typed, names = _offer(context.text_until_cursor)
    kind = "param" if typed.startswith("-") else "instance"
    return {
        "completions": [completer.SimpleCompletion(name, type=kind) for name in names],
        "matched_fragment": typed,
        "suppress": bool(names),
    }


def _match_word(word: str) -> list[str]:
    """IPython 7 replaces only `word`: what follows the last space or bracket that was typed."""
    typed, names = _offer(InteractiveShell.instance().Completer.text_until_cursor)
    return [name[len(typed) - len(word) :] for name in names]


# Only the newer kind of matcher, which Colab's IPython lacks, can keep Python's names off the list.
complete_magic: Any = (
    completer.context_matcher(identifier="cllab", priority=1)(_match_line)
    if hasattr(completer, "context_matcher")
    else _match_word
)


def _offer(line: str) -> tuple[str, list[str]]:
    """The end of the line that is to be completed, and the names that begin with it."""
    match = _MAGIC_LINE.fullmatch(line)
    if match and (flags := Flags.by_magic.get(match[1])):
        word = match[2].rpartition(" ")[2]
        if word.startswith("-"):
            return _fitting(word, flags.names())
        if choices := flags.choices(match[2].rpartition(" ")[0].rpartition(" ")[2]):
            return _fitting(word, choices)
        if match[1] == "cldevices":
            return _fitting(re.sub(r"^(--\S+\s+)*", "", match[2]), _device_names())
    return "", []


def _fitting(typed: str, names: Iterable[str]) -> tuple[str, list[str]]:
    return typed, [name for name in names if name.lower().startswith(typed.lower())]


def _device_names() -> list[str]:
    try:
        listed = devices()
    except Error:
        return []
    return list(dict.fromkeys(name for d in listed for name in (d.kind, d.name, d.platform)))
