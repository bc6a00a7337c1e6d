"""What fits at the cursor in the source of a kernel's cell, and what the name there means."""

import re
from typing import NamedTuple, Self

from cllab.analysis.source.text import COMMENT, LITERAL
from cllab.ipython.editor.vocabulary import Word, c_words, spirv_words

_MAGIC = re.compile(r"\s*(?:%%clprofile\b.*\s+)?%%(clkernel|cudakernel|clspirv)(?: .*)?\r?\n")
_NOT_C = re.compile(f"{COMMENT}|{LITERAL}")
_NOT_ASSEMBLY = re.compile(r';.*|"(?:\\.|[^"\\])*"')
_NAME = re.compile(r"%\w+|\b[^\W\d]\w*")
_LONGEST_CALL = 4000  # characters that are searched for the call around the cursor


class CellSource(NamedTuple):
    """`code` is the cell with its magic, comments and strings blanked, so places stay the same."""

    magic: str
    code: str
    cursor: int
    is_in_prose: bool  # the cursor is in a comment or a string

    @classmethod
    def at(cls, cell: str, cursor: int) -> Self | None:
        """None unless the cursor is below the magic of a kernel's cell."""
        magic = _MAGIC.match(cell)
        if not magic or cursor < magic.end():
            return None
        prose = _NOT_ASSEMBLY if magic[1] == "clspirv" else _NOT_C
        text = " " * magic.end() + cell[magic.end() :]
        is_in_prose = any(each.start() < cursor <= each.end() for each in prose.finditer(text))
        code = prose.sub(lambda match: " " * len(match[0]), text)
        if magic[1] != "clspirv":
            code = code.replace("%", " ")  # where it is the remainder, and begins no name
        return cls(magic[1], code, cursor, is_in_prose)

    @property
    def words(self) -> dict[str, Word]:
        if self.magic == "clspirv":
            return spirv_words()
        return c_words("cuda" if self.magic == "cudakernel" else "opencl")

    @property
    def start(self) -> int:
        """Where the word that the cursor is in begins."""
        backwards = re.match(r"\w*%?", self.code[: self.cursor][::-1])
        assert backwards
        return self.cursor - backwards.end()

    def completions(self) -> dict[str, str]:
        """The kind of each name that fits. The cell's own names come first."""
        if self.is_in_prose:
            return {}
        start, words = self.start, self.words
        own = {m[0] for m in _NAME.finditer(self.code) if not m.start() <= self.cursor <= m.end()}
        kinds = dict.fromkeys(sorted(own - words.keys()), "instance")
        if not self.code[:start].rstrip(" ").endswith((".", "->")):
            kinds |= {n: "function" if words[n].declaration else "keyword" for n in sorted(words)}
        typed = self.code[start : self.cursor]
        return {name: kind for name, kind in kinds.items() if name.startswith(typed)}

    def help(self) -> str:
        """On the name at the cursor, or else on the innermost call around it. It may be empty."""
        name = _NAME.match(self.code, self.start)
        for each in [name[0], *self._calls()] if name else self._calls():
            if text := self._own_declaration(each) or self.words.get(each, Word()).help:
                return text
        return ""

    def _calls(self) -> list[str]:
        before = self.code[max(self.cursor - _LONGEST_CALL, 0) : self.cursor]
        if self.magic == "clspirv":
            return re.findall(r"\bOp[A-Z]\w*", before.rpartition("\n")[2])[-1:]
        names: list[str] = []
        for token in re.finditer(r"(?:\b(\w+)\s*)?\(|[);{}]", before):
            if token[0].endswith("("):
                names.append(token[1] or "")
            else:
                names = names[:-1] if token[0] == ")" else []
        return [name for name in reversed(names) if name]

    def _own_declaration(self, name: str) -> str:
        name = re.escape(name)
        if self.magic == "clspirv":
            pattern = rf"{name}[ \t]*=.*"
        else:
            pattern = rf"(?m)^[ \t]*(?:\w+[ \t*]+)+{name}\s*\([^(){{}};]*\)(?=\s*\{{)"
        if name in self.words or not (found := re.search(pattern, self.code)):
            return ""
        return " ".join(found[0].split())
