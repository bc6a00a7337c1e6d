"""What host code says about kernels: how it launches them, and which templates it instantiates."""

from collections.abc import Iterator, Sequence

from cllab.analysis.cuda.read.top_level import Piece, Token
from cllab.analysis.cuda.translation import HostLaunch

INSTANCE = "cllab_instance_"


def launches(tokens: Sequence[Token]) -> Iterator[HostLaunch]:
    words = [token.text for token in tokens]
    for at in (at for at, word in enumerate(words) if word == "<<<"):
        name, depth = at - 1, 0
        while name > 0 and (depth := depth + _closes_angles(words[name])) > 0:
            name -= 1
        name -= words[name] == "<"
        sizes: list[list[str]] = [[]]
        for word in words[at + 1 : at + 200]:
            if word == ">>>":
                break
            depth += (word == "(") - (word == ")")
            sizes = [*sizes, []] if word == "," and not depth else [*sizes[:-1], [*sizes[-1], word]]
        grid, block, *_ = (size[0] if len(size) == 1 else "" for size in (*sizes, []))
        yield HostLaunch(words[name], grid, block)


def _closes_angles(word: str) -> int:
    return {">": 1, ">>": 2, "<": -1}.get(word, 0)


def as_pointer(piece: Piece) -> str | None:
    """A variable that points to the kernel, if the piece is `template __global__ void f<4>(...);`.

    libclang shows no cursor for such an instantiation, but it shows what a pointer refers to.
    """
    words = piece.words
    is_instantiation = words[0] == "template" and words[1:2] != ["<"] and words[-2:] == [")", ";"]
    if not (is_instantiation and "__global__" in words and "void" in words):
        return None
    opening, depth = len(words) - 2, 1
    while depth and opening:
        opening -= 1
        depth += (words[opening] == ")") - (words[opening] == "(")
    name = [word for word in words[words.index("void") + 1 : opening] if word != "__global__"]
    return f"void (*{INSTANCE}{piece.start}){' '.join(words[opening:-1])} = {' '.join(name)};"
