"""The work-items of one launch."""

import math
import operator
from dataclasses import dataclass, field

from cllab.model.dialect import Language, worded
from cllab.model.units import plural

Sizes = tuple[int, ...]


@dataclass(frozen=True)
class NDRange:
    """In OpenCL order, x first. Without `local`, the driver chooses the work-group."""

    sizes: Sizes
    local: Sizes | None = None
    offset: Sizes | None = None
    language: Language = field(default="opencl", repr=False, compare=False)  # of its kernel

    @property
    def count(self) -> int:
        return math.prod(self.sizes)

    @property
    def is_uneven(self) -> bool:
        """Whether the last work-group along some axis is smaller than `local`."""
        return any(map(operator.mod, self.sizes, self.local or ()))

    def __str__(self) -> str:
        text = f"{format_sizes(self.sizes)} {plural(self.count, 'work-item')}"
        if self.local:
            text += f" in groups of {format_sizes(self.local)}"
        if self.offset:
            text += f" from ({', '.join(map(str, self.offset))})"
        return worded(text, self.language)


def format_sizes(sizes: Sizes) -> str:
    return " × ".join(map(str, sizes))


def format_id(id_: Sizes) -> str:
    """Of a work-item or a work-group."""
    return str(id_[0] if len(id_) == 1 else id_)
