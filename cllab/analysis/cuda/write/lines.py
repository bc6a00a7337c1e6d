"""Text in the making, in which no line mixes code from two lines of the source."""

import re

_MARK = re.compile("\x01(\\d+)\x02")


def mark(line: int) -> str:
    """In a piece of code, it says that what follows comes from that line."""
    return f"\x01{line}\x02"


def unmarked(code: str) -> str:
    return _MARK.sub("", code)


class Lines:
    def __init__(self) -> None:
        self.rows: list[tuple[str, int]] = []  # each with the line that it comes from, or 0

    def add(self, code: str, line: int = 0, depth: int = 0) -> None:
        row, *pieces = _MARK.split(code)
        indent = "    " * min(depth, 20)
        for number, text in zip(map(int, pieces[::2]), pieces[1::2], strict=True):
            if number != line and row.strip():
                self.rows.append((indent + row.rstrip(), line))
                row, indent = "", "    " * (min(depth, 20) + 1)
            row, line = row + text, number
        self.rows.append((indent + row, line))

    @property
    def text(self) -> str:
        return "".join(f"{row}\n" for row, _ in self.rows)
