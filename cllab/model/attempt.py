"""How a kernel fared in one case of an exercise."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.model.finding import Finding, Remark


@dataclass(frozen=True, eq=False)
class Mismatch:
    """An array that a kernel got wrong. All four arrays have one shape."""

    name: str
    expected: NDArray[Any]
    actual: NDArray[Any]
    wrong: NDArray[np.bool_]
    unset: NDArray[np.bool_]  # the kernel stored no value there
    inputs: Mapping[str, object]

    @property
    def first(self) -> tuple[int, ...]:
        """The index of the first wrong element."""
        return tuple(map(int, np.unravel_index(self.wrong.argmax(), self.wrong.shape)))

    def __str__(self) -> str:
        at, count = self.first, int(self.wrong.sum())
        actual = "was never set" if self.unset[at] else f"is {self.actual[at]!s}"
        tally = f" ({count:,} of {self.wrong.size:,} elements are wrong)" if count > 1 else ""
        index = ", ".join(map(str, at))
        return f"{self.name}[{index}] should be {self.expected[at]!s}, but {actual}{tally}."


@dataclass
class Attempt:
    case: str  # "8 work-items, with n = 5"
    error: str = ""  # why the launch gave no results
    refused: bool = False  # the kernel never ran
    right: bool = False  # it gave results, and they matched
    mismatch: Mismatch | None = None
    findings: list[Finding] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)  # on what no finding explains
    overspent: list[str] = field(default_factory=list)
    budgeted: bool = False  # its accesses were held against a budget
    unchecked: list[str] = field(default_factory=list)
    printed: str = ""

    @property
    def failed(self) -> bool:
        return bool(self.error or self.mismatch or self.findings or self.overspent)
