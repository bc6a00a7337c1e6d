"""What the compiler hands back. Lines are those of the flat CUDA text, and 0 stands for none."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cllab.model.diagnostic import Severity


class Message(NamedTuple):
    severity: Severity
    text: str
    line: int = 0
    column: int = 0  # in bytes, from 1
    hint: str = ""


class Refusal(Exception):
    """A construct that is not known to be lowered rightly."""

    def __init__(self, text: str, hint: str = "", line: int = 0, column: int = 0) -> None:
        super().__init__(text)
        self.message = Message("error", text, line, column, hint)

    def placed(self, line: int, column: int = 0) -> "Refusal":
        """On this line, unless it has one."""
        if not self.message.line:
            self.message = self.message._replace(line=line, column=column)
        return self


class CudaParam(NamedTuple):
    name: str
    declared: str  # its type as CUDA C spells it
    element: str  # that of one element
    dtype: np.dtype[Any] | None
    lanes: int
    capacity: int  # the elements of a __constant__ array; else 0


class CudaKernel(NamedTuple):
    name: str
    lowered_name: str
    params: tuple[CudaParam, ...]
    needs_block: bool  # what it computes may depend on the block's size
    uses_warps: bool
    prints: bool  # by its own printf or assert


class HostLaunch(NamedTuple):
    """A `kernel<<<grid, block>>>` in host code. A size is empty unless it is one word."""

    kernel: str
    grid: str
    block: str


@dataclass(frozen=True)
class Translation:
    """A program as OpenCL C. It has no text if any of its `messages` is an error."""

    messages: tuple[Message, ...] = ()
    text: str = ""
    origins: tuple[int, ...] = ()  # for each line of `text`
    kernels: tuple[CudaKernel, ...] = ()
    dtypes: dict[str, np.dtype[Any]] = field(default_factory=dict)
    skipped: tuple[tuple[str, int], ...] = ()  # each piece of host code: any name, and its line
    launches: tuple[HostLaunch, ...] = ()
