"""Which parameters look like a size of the range. It is a guess, and only starts a slider."""

import re
from collections.abc import Iterable

from cllab.analysis.source.text import COMMENT, LITERAL

_NOT_CODE = re.compile(f"{COMMENT}|{LITERAL}")
_CAST = r"(?:\(\s*\w+\s*\)\s*)?"
_FLOAT = r"\(\s*(?:float|double)\s*\)\s*"
_ID_VECTOR = re.compile(r"(\w+)\s*=\s*(?:\(\s*\w+\s*\)\s*)?[({]\s*get_global_id\s*\(\s*0\s*\)\s*,")


def size_axes(source: str, names: Iterable[str]) -> dict[str, int]:
    """The axis that each name bounds, as `h` does in `if (y < h)` or in `y / (float)h`."""
    code = _NOT_CODE.sub(" ", source)
    ids = [_ids(code, axis) for axis in range(3)]
    return {
        name: axis
        for name in names
        for axis in reversed(range(3))
        if re.search(_size_uses(ids[axis], rf"\b{re.escape(name)}\b"), code)
    }


def _ids(code: str, axis: int) -> str:
    """A pattern for the global id on this axis, and for the variables that hold it."""
    lane, call = "xyz"[axis], rf"get_global_id\s*\(\s*{axis}\s*\)"
    in_cuda = rf"[^;,]*\bblockIdx\s*\.\s*{lane}\b[^;,]*"
    held = re.findall(rf"(\w+)\s*=\s*(?:{_CAST}{call}|{in_cuda})\s*[;,]", code)
    lanes = [rf"{vector}\s*\.\s*{lane}" for vector in _ID_VECTOR.findall(code)]
    return rf"(?<![\w.])(?:{'|'.join([call, *held, *lanes])})(?![\w.])"


def _size_uses(at: str, size: str) -> str:
    return "|".join(
        [
            rf"{at}\s*(?:<|>=)\s*{_CAST}{size}(?!\s*[*/])",
            rf"{size}\s*(?:>|<=)\s*{_CAST}{at}",
            rf"{at}\s*/\s*{_FLOAT}{size}",
            rf"{_FLOAT}{at}\s*/\s*{size}",
        ]
    )
