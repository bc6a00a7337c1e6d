"""Sub-buffers, released in an order that every driver survives.

NVIDIA's driver can crash if one is released while a later one that overlaps it still exists. So
those of one buffer are released newest first, and until then an unused one is kept for reuse.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass, field

import pyopencl as cl


@dataclass
class _SubBuffer:
    buffer: cl.Buffer
    handles: set[int] = field(default_factory=set)


class SubBuffers:
    """`is_idle` says that no queued command can be holding one. `live` has the handles in use."""

    def __init__(self, is_idle: Callable[[], bool], live: Container[int]) -> None:
        self._is_idle, self._live = is_idle, live
        # By the parent's handle, and then by offset and size, oldest first.
        self._parts: dict[int, dict[tuple[int, int], _SubBuffer]] = {}
        self._by_handle: dict[int, tuple[int, _SubBuffer]] = {}
        self._untidy: set[int] = set()

    def take(self, handle: int, parent: int, whole: cl.Buffer, offset: int, size: int) -> cl.Buffer:
        found = self._parts.get(parent, {}).get((offset, size))
        found = found or _SubBuffer(whole.get_sub_region(offset, size))
        found.handles.add(handle)
        self._parts.setdefault(parent, {})[offset, size] = found
        self._by_handle[handle] = parent, found
        return found.buffer

    def release(self, handle: int) -> None:
        if taken := self._by_handle.pop(handle, None):
            taken[1].handles.discard(handle)
            self._untidy.add(taken[0])
            del taken
        self.tidy()

    def tidy(self) -> None:
        """Lets go of the unused ones that no later one has to outlive."""
        is_idle = self._untidy and self._is_idle()
        for parent in list(self._untidy):
            parts = self._parts[parent]
            # One that a command holds ends later, and by then there may be a newer one.
            if not is_idle and (len(parts) > 1 or parent in self._live):
                continue
            while parts and not _is_used(next(reversed(parts.values())), is_last=len(parts) == 1):
                parts.popitem()
            if not parts:
                del self._parts[parent]
            if not parts or next(reversed(parts.values())).handles:
                self._untidy.discard(parent)


def _is_used(each: _SubBuffer, *, is_last: bool) -> bool:
    """A pyopencl user may hold it too."""
    return bool(each.handles) or (not is_last and each.buffer.reference_count > 1)
