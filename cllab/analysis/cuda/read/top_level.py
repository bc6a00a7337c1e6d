"""A file's top-level declarations, found from libclang's tokens, since some may not parse."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clang.cindex import SourceLocation, SourceRange, TokenKind, TranslationUnit

from cllab.analysis.cuda.read.cursors import MAIN_FILE
from cllab.analysis.parse import syntax
from cllab.analysis.source.directives import blank_comments, find_directives

_DEVICE_WORDS = frozenset(("__global__", "__device__", "__constant__", "__shared__", "__managed__"))
_TYPE_WORDS = frozenset(("struct", "class", "union", "enum", "typedef"))
_AFTER_NAME = frozenset("=;,([{")
_BRACKETS = {**dict.fromkeys("([{", 1), **dict.fromkeys(")]}", -1)}
_ANGLES = {"<": 1, ">": -1, ">>": -2}


class Token(NamedTuple):
    text: str
    start: int  # in bytes
    end: int


class Piece(NamedTuple):
    """One declaration, or one definition."""

    tokens: Sequence[Token]

    @property
    def start(self) -> int:
        return self.tokens[0].start

    @property
    def end(self) -> int:
        return self.tokens[-1].end

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.tokens]

    @property
    def declared_names(self) -> set[str]:
        """The last name of each declarator, and any struct's tag. It need not be valid C++."""
        words, names, depth, is_value = self.words, set(), 0, False
        for at, word in enumerate(words[:-1]):
            before, after = words[at - 1] if at else "", words[at + 1]
            is_qualified = before == "::" and (words[0] != "using" or words[at - 2] == "std")
            is_last = after in _AFTER_NAME or before in _TYPE_WORDS - {"typedef"}
            if word.isidentifier() and is_last and not (depth or is_value or is_qualified):
                names.add(word)
            depth += _BRACKETS.get(word, 0) + (0 if is_value else _ANGLES.get(word, 0))
            is_value = word == "=" or (is_value and word != ",") if not depth else is_value
        return names

    @property
    def is_for_device(self) -> bool:
        return not _DEVICE_WORDS.isdisjoint(self.words)


def live_tokens(unit: TranslationUnit, source: bytes) -> list[Token]:
    """Less comments, directives, and what an #if leaves out. Macros are not expanded."""
    directives = find_directives(blank_comments(source.decode("latin-1")))
    is_dead = bytearray(len(source) + 1)
    for start, end in (*((d.start, d.end) for d in directives), *syntax.skipped_spans(unit)):
        is_dead[start:end] = b"\1" * (end - start)
    file = unit.get_file(MAIN_FILE)
    ends = (SourceLocation.from_offset(unit, file, at) for at in (0, len(source)))
    found = []
    for token in unit.get_tokens(extent=SourceRange.from_locations(*ends)):
        start = token.location.offset
        if token.kind != TokenKind.COMMENT and not is_dead[start]:
            found.append(Token(token.spelling, start, token.extent.end.offset))
    return found


def pieces(tokens: Sequence[Token]) -> Iterator[Piece]:
    """Those in a namespace, or in an extern "C" block, count too."""
    piece: list[Token] = []
    depth, is_function = 0, False
    for token in tokens:
        if not depth and token.text in ("{", "}"):
            words = [each.text for each in piece]
            if token.text == "}" or "namespace" in words[:2] or words == ["extern", '"C"']:
                piece = []
                continue
            is_function = _is_function_head(words)
        piece.append(token)
        depth += (token.text == "{") - (token.text == "}")
        if not depth and (token.text == ";" or (token.text == "}" and is_function)):
            yield Piece(piece)
            piece = []
    if piece:
        yield Piece(piece)


def _is_function_head(words: Sequence[str]) -> bool:
    is_type = bool(words) and words[0] in _TYPE_WORDS and words[-1] != ")"
    return ")" in words and not is_type and words[-1] != "="
