"""Keeps a user's colours for matplotlib out of cllab's pictures, which are always on white."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@contextmanager
def own_colours() -> Iterator[None]:
    """A block or a decorator. The white text of a dark style would otherwise be lost."""
    import matplotlib  # which is slow to import

    with matplotlib.rc_context(_default_colours()):
        yield


@cache
def _default_colours() -> Any:
    import matplotlib

    defaults, others = matplotlib.rcParamsDefault, ("axes.prop_cycle", "savefig.transparent")
    return {name: defaults[name] for name in defaults if name.endswith("color") or name in others}
