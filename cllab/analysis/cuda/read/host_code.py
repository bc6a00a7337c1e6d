"""What host code says about kernels: how it launches them, and which templates it instantiates."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from cllab.analysis.cuda.read.top_level import Piece, Token
from cllab.analysis.cuda.translation import HostLaunch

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


def copied_symbols(tokens: Sequence[Token]) -> set[str]:
    """The variables that host code fills with cudaMemcpyToSymbol."""
    words = [token.text for token in tokens]
    calls = (at for at, word in enumerate(words) if word.startswith("cudaMemcpyToSymbol"))
    firsts = (takewhile(lambda word: word != ",", words[at + 2 : at + 20]) for at in calls)
    return {word.strip('"') for first in firsts for word in first}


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
