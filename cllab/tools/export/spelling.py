"""Numbers and comments, where Python and C write them alike."""

import textwrap
from typing import Any

import numpy as np

from cllab.model.ndrange import NDRange
from cllab.model.signature import Param, Signature

_COMMENT_WIDTH = 96


def comment(text: str, mark: str) -> str:
    """Whatever it holds, it stays a comment: in C, a last backslash would take in the next line."""
    shown = "".join(each if each.isprintable() else "?" for each in text)
    line = f"{mark} {shown}".rstrip()
    return f"{line}." if line.endswith(("\\", "??/")) else line


def paragraph(text: str, mark: str) -> list[str]:
    return [comment(line, mark) for line in textwrap.wrap(text, _COMMENT_WIDTH)]


def summary(signature: Signature, ndrange: NDRange, mark: str) -> list[str]:
    lines = [str(signature)]
    if len(lines[0]) > _COMMENT_WIDTH:
        params = ",\n".join(f"    {param}" for param in signature.params)
        lines = f"{lines[0].partition('(')[0]}(\n{params})".split("\n")
    return [comment(line, mark) for line in (*lines, f"over {ndrange}")]


def numbers_of(param: Param, value: bytes) -> list[str] | None:
    """A number's or a vector's lanes in decimal. None unless they give exactly these bytes."""
    if param.dtype is None or param.dtype.base.kind not in "iuf":
        return None
    lanes = np.frombuffer(value, param.dtype.base)
    if not np.isfinite(lanes).all():
        return None
    with np.printoptions(legacy=False):
        texts = list(map(str, lanes))
    read = float if lanes.dtype.kind == "f" else int
    return texts if np.array(list(map(read, texts)), lanes.dtype).tobytes() == value else None


def described(param: Param, value: bytes) -> str:
    """A parameter, with what a value that is written as bytes means."""
    if param.dtype is None:
        return str(param)
    meaning = _meaning(np.frombuffer(value, param.dtype)[0])
    return textwrap.shorten(f"{param} = {meaning}", 4 * _COMMENT_WIDTH, placeholder=" ...")


def _meaning(value: Any) -> str:
    if value.ndim:
        return f"{{{', '.join(map(_meaning, value))}}}"
    if names := value.dtype.names:
        return f"{{{', '.join(f'.{name} = {_meaning(value[name])}' for name in names)}}}"
    return str(value)
