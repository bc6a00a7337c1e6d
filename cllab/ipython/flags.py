"""Reading a magic's line. IPython's own parser keeps quotes and gives up on one unknown {name}."""

import argparse
import re
import textwrap
from typing import Any, ClassVar, NoReturn

from IPython.core.error import UsageError

from cllab.model.suggestions import nearest
from cllab.model.words import split_words

_EXPANSION = re.compile(r"\{\{|\}\}|\{([^\W\d][^{}]*)\}|\$([^\W\d]\w*)")
_PLACEHOLDER = re.compile("\0(\\d+)\0")
_TYPOGRAPHY = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "−": "-", "\xa0": " "})


class Flags(argparse.ArgumentParser):
    """`{expression}` and `$name` on the line stand for Python values, each as part of one word."""

    by_magic: ClassVar[dict[str, "Flags"]] = {}  # for completion

    def __init__(self, magic: str, description: str, example: str = "") -> None:
        usage = "%(prog)s [flags]"  # or argparse writes it afresh for every cell
        super().__init__(
            magic,
            usage,
            f"{description}\n\n{textwrap.indent(example, '    ')}".rstrip(),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            add_help=False,
            allow_abbrev=False,
        )
        self._dashed_values: set[str] = set()
        self.by_magic[magic.lstrip("%")] = self

    def add_dashed(self, *names: str, **settings: Any) -> None:
        """A flag whose value may itself begin with a dash."""
        self._dashed_values.update(names)
        self.add_argument(*names, **settings)

    def names(self) -> list[str]:
        return list(self._option_string_actions)

    def choices(self, name: str) -> list[str]:
        """The words that may follow a flag, where they are a fixed few."""
        action = self._option_string_actions.get(name)
        return list(map(str, action.choices or ())) if action else []

    def read(self, line: str, namespace: dict[str, Any]) -> argparse.Namespace:
        words = iter(self._words(line, namespace))
        joined = [f"{w}={next(words, '')}" if w in self._dashed_values else w for w in words]
        flags, unknown = self.parse_known_intermixed_args(joined)
        if unknown:
            hint = nearest(unknown[0], self.names()) or f" {self.prog}? lists the flags."
            raise UsageError(f"{self.prog} does not take {unknown[0]}.{hint}")
        return flags

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}. {self.prog}? lists the flags.")

    def _words(self, line: str, namespace: dict[str, Any]) -> list[str]:
        values: list[str] = []

        def set_aside(match: re.Match[str]) -> str:
            expression = match[1] or match[2]
            if not expression:
                return match[0][0]
            values.append(str(evaluate(expression, namespace, match[0])))
            return f"\0{len(values) - 1}\0"

        text = _EXPANSION.sub(set_aside, line.translate(_TYPOGRAPHY))
        try:
            words = split_words(re.sub(r"\s#\s[^'\"]*$", "", f" {text}"))
        except ValueError as error:
            self.error(str(error).lower())
        return [_PLACEHOLDER.sub(lambda match: values[int(match[1])], word) for word in words]


def evaluate(expression: str, namespace: dict[str, Any], where: str) -> Any:
    try:
        return eval(expression, namespace)
    except Exception as error:
        raise UsageError(f"{where}: {type(error).__name__}: {error}") from None


def variable_name(name: str) -> str:
    """For argparse's `type`."""
    if not name.isidentifier():
        raise argparse.ArgumentTypeError(f"{name!r} cannot name a Python variable")
    return name
