"""What host code says about kernels: how it launches them, and which templates it instantiates."""

import re
from collections.abc import Iterable, Iterator, Sequence

from clang.cindex import Cursor

from cllab.analysis.cuda.read.top_level import Piece, Token
from cllab.analysis.cuda.translation import HostLaunch
from cllab.analysis.source.directives import blank_comments, find_directives

KERNEL_INSTANCE = "cllab_instance_"


def launches(tokens: Sequence[Token]) -> Iterator[HostLaunch]:
    words = [token.text for token in tokens]
    for at in (at for at, word in enumerate(words) if word == "<<<"):
        name, depth = _launched(words, at), 0
        sizes: list[list[str]] = [[]]
        for word in words[at + 1 : at + 200]:
            if word == ">>>":
                break
            depth += (word == "(") - (word == ")")
            sizes = [*sizes, []] if word == "," and not depth else [*sizes[:-1], [*sizes[-1], word]]
        grid, block, *_ = (size[0] if len(size) == 1 else "" for size in (*sizes, []))
        yield HostLaunch(words[name], grid, block)


def launch_probes(tokens: Sequence[Token]) -> Iterator[tuple[int, int, str]]:
    """Insertions that name a template's launch apart from its arguments, which may not parse."""
    words = [token.text for token in tokens]
    for at in (at for at, word in enumerate(words) if word == "<<<"):
        if (first := _launched(words, at)) < at - 1:
            while first > 1 and words[first - 1] == "::" and words[first - 2].isidentifier():
                first -= 2
            if words[first - 1] in (";", "{", "}", ")", ":", "else"):
                start = tokens[first].start
                yield start, start, f"if (&{' '.join(words[first:at])}) {{}} else "


def filled_names(source: bytes, functions: Iterable[Cursor]) -> set[str]:
    """The names of all the device's variables that host code may write to.

    The call that fills one may be in a macro or a helper, so any name in host functions counts.
    """
    code = blank_comments(source.decode("latin-1"))
    if not re.search("ToSymbol|GetSymbolAddress|__managed__", code):
        return set()
    macros = (each.rest for each in find_directives(code) if "Symbol" in each.rest)
    bodies = (code[each.extent.start.offset : each.extent.end.offset] for each in functions)
    text = " ".join([*macros, *bodies]).encode("latin-1").decode(errors="replace")
    return set(re.findall(r"\w+", text))


def _launched(words: Sequence[str], at: int) -> int:
    """Where the kernel's name is, before a <<< and any template arguments."""
    name, depth = at - 1, 0
    while name > 0 and (depth := depth + _closes_angles(words[name])) > 0:
        name -= 1
    return name - (words[name] == "<")


def _closes_angles(word: str) -> int:
    return {">": 1, ">>": 2, "<": -1}.get(word, 0)


def as_pointer(piece: Piece) -> str:
    """A variable that points to the function, if the piece is `template void f<4>(...);`."""
    words = piece.words
    is_instantiation = words[0] == "template" and words[1:2] != ["<"] and words[-2:] == [")", ";"]
    if not (is_instantiation and "void" in words) or "__device__" in words:
        return ""
    opening, depth = len(words) - 2, 1
    while depth and opening:
        opening -= 1
        depth += (words[opening] == ")") - (words[opening] == "(")
    name = [word for word in words[words.index("void") + 1 : opening] if word != "__global__"]
    prefix = KERNEL_INSTANCE if "__global__" in words else "cllab_host_"
    return f"void (*{prefix}{piece.start}){' '.join(words[opening:-1])} = {' '.join(name)};"
