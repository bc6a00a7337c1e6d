"""The work-items of one launch."""

import math
from dataclasses import dataclass

Sizes = tuple[int, ...]


@dataclass(frozen=True)
class NDRange:
    """In OpenCL order, x first. Without `local`, the driver chooses the work-group."""

    sizes: Sizes
    local: Sizes | None = None
    offset: Sizes | None = None

    @property
    def count(self) -> int:
        return math.prod(self.sizes)

    def __str__(self) -> str:
        text = f"{format_sizes(self.sizes)} work-item{'' if self.count == 1 else 's'}"
        if self.local:
            text += f" in groups of {format_sizes(self.local)}"
        if self.offset:
            text += f" from ({', '.join(map(str, self.offset))})"
        return text


def format_sizes(sizes: Sizes) -> str:
    return " × ".join(map(str, sizes))
