"""One message from a compiler or validator, on the line that the user wrote."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Diagnostic:
    """`line` and `column` count from 1; they are None where the message has no place."""

    severity: Severity
    message: str
    file: str = ""
    line: int | None = None
    column: int | None = None
    source_line: str = ""
    hint: str = ""

    @property
    def place(self) -> str:
        return ", ".join(filter(None, [self.file, f"line {self.line}" if self.line else ""]))

    @property
    def excerpt(self) -> str:
        """The source line with a caret under the column."""
        if not self.source_line:
            return ""
        rows = [f"{self.line:>5} | {self.source_line.expandtabs(4)}"]
        if self.column:
            indent = len(self.source_line[: self.column - 1].expandtabs(4))
            rows.append(f"{'':>5} | {' ' * indent}^")
        return "\n".join(rows)

    def __str__(self) -> str:
        head = ": ".join(filter(None, [self.place, self.severity, self.message]))
        return "\n".join(filter(None, [head, self.excerpt, self.hint and f"hint: {self.hint}"]))
