"""Bytes and pasted text, made into what a compiler reads."""

import codecs
import re
import unicodedata

from cllab.model.diagnostic import Diagnostic
from cllab.model.errors import BuildError

COMMENT = r"//(?:\\\n|[^\n])*+|/\*(?s:.*?)(?:\*/|\Z)"
LITERAL = r""""(?:\\(?s:.)|[^"\\\n])*+"|'(?:\\.|[^'\\\n]){1,8}+'"""

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16's, with which it starts
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_DOUBLE_QUOTES = "“”„‟″"
_SUSPECT = r"[^\t\n\v\f -~]"
_PIECES = re.compile(
    rf"(?P<prose>{COMMENT}|{LITERAL}"
    r"|^[ \t]*#[ \t]*(?:error|warning)\b.*"
    r"|^[ \t]*#[ \t]*if[ \t]+0[ \t]*\n(?:(?![ \t]*#).*\n)*+)"
    rf'|["{_DOUBLE_QUOTES}](?P<quoted>(?:\\.|[^"{_DOUBLE_QUOTES}\\\n])*+)["{_DOUBLE_QUOTES}]'
    rf"|{_SUSPECT}",
    re.MULTILINE,
)
_PLAIN = {
    **dict.fromkeys(_DOUBLE_QUOTES, '"'),
    **dict.fromkeys("‘’‚‛′", "'"),
    **dict.fromkeys("−‐‑", "-"),
    **dict.fromkeys("˜∼", "~"),
    "∗": "*",
    "ˆ": "^",
    "∣": "|",
    "\u037e": ";",  # the Greek question mark
    "\x1a": "",  # DOS's end of file
}
_GUESSES = {
    **dict.fromkeys("–—‒―", "- or --"),
    **dict.fromkeys("×·⋅", "*"),
    **dict.fromkeys("«»", '<<, >> or "'),
    "÷": "/",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "→": "->",
    "…": "...",
}


def decode(data: bytes) -> str:
    """The text of a file, in whichever encoding an editor is likely to have saved it."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    # Source is mostly ASCII, so in UTF-16 every other byte is zero.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) > max(len(data) // 8, 8 * min(even, odd)):
        return data.decode("utf-16-le" if odd > even else "utf-16-be", errors="replace")
    for encoding in ("utf-8", "cp1252"):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    return data.decode("latin-1")


def clean(text: str, name: str = "", first_line: int = 1) -> str:
    """Undoes what slides, PDFs and Windows do to code. Every line keeps its number."""
    text = re.sub(r"\r+\n|\r", "\n", text) if "\r" in text else text
    if not re.search(_SUSPECT, text):
        return text
    # Neither a NUL nor half a surrogate pair can reach a driver, even in a comment.
    text = re.sub("[\0\ud800-\udfff]", "\ufffd", text)

    def mend(piece: re.Match[str]) -> str:
        if piece["prose"] is not None:
            return piece[0]
        if piece["quoted"] is not None:
            return '"' + "".join(map(_visible, piece["quoted"])) + '"'
        plain = _plain(piece[0])
        if plain is None:
            raise _ambiguous(text, piece.start(), name, first_line)
        return plain

    return _PIECES.sub(mend, text)


def _visible(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":
        return ""
    return " " if category.startswith("Z") else character


def _plain(character: str) -> str | None:
    """What a character in code stands for; None if that is not certain."""
    if character in _PLAIN:
        return _PLAIN[character]
    if _visible(character) != character:
        return _visible(character)
    if "\ufb00" <= character <= "\ufb06" or "\uff01" <= character <= "\uff5e":
        return unicodedata.normalize("NFKC", character)  # ligatures and full-width forms
    if unicodedata.category(character)[0] in "LM":
        return character  # compilers take any alphabet in a name
    return None


def _ambiguous(text: str, offset: int, name: str, first_line: int) -> BuildError:
    character = text[offset]
    start = text.rfind("\n", 0, offset) + 1
    described = f"U+{ord(character):04X} {unicodedata.name(character, 'control character')}"
    if character.isprintable():
        described = f"'{character}' ({described})"
    guess = _GUESSES.get(character)
    diagnostic = Diagnostic(
        "error",
        f"{described} is not OpenCL C",
        name,
        first_line + text.count("\n", 0, offset),
        offset - start + 1,
        text[start:].partition("\n")[0],
        f"Type {guess} in its place." if guess else "Delete it, or retype it in plain ASCII.",
    )
    return BuildError("The source has a character whose meaning is not certain.", [diagnostic])
