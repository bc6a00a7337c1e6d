"""How advice is spelt, which depends on where it will be followed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

# A cell's flags, and an exercise, make launches whose range and arguments Python cannot name.
Caller = Literal["python", "cell", "exercise"]

_caller: ContextVar[Caller] = ContextVar("caller", default="python")


@contextmanager
def called_from(caller: Caller) -> Iterator[None]:
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)


def in_cell() -> bool:
    return _caller.get() == "cell"


def in_exercise() -> bool:
    """There the arguments, the range and the launches are not the student's to change."""
    return _caller.get() == "exercise"


def finding_the_line(kernel: str) -> str:
    """A clause."""
    if in_exercise():
        return "any finding below gives the line"
    how = "adding --check to the cell's flags" if in_cell() else f"{kernel}.over(...).check(...)"
    return f"{how} finds the line"


def opening_debugger(result: str) -> tuple[str, str]:
    """The start of a sentence, and the code that ends it. `result` is "report" or "grade"."""
    if in_cell():
        return "To step through it, end the cell's first line with", "--debug"
    return f"To step through it, keep it as {result} and run", f"cllab.widgets.debugger({result})"


def giving_range(sizes: Sequence[object]) -> str:
    listed = list(map(str, sizes))
    return f"--over {','.join(listed)}" if in_cell() else f".over({', '.join(listed)})"


def launching(kernel: str, sizes: Sequence[object]) -> str:
    return giving_range(sizes) if in_cell() else f"{kernel}{giving_range(sizes)}(...)"


def giving_local(sizes: Sequence[object]) -> str:
    if in_cell():
        return f"--local {','.join(map(str, sizes))}"
    return f"local={sizes[0] if len(sizes) == 1 else tuple(sizes)}"


def rounding_up() -> str:
    return "--round-up" if in_cell() else "round_up=True"
