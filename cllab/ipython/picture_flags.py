"""The flags that say how a cell draws an array."""

import argparse
from collections.abc import Sequence
from typing import Any

from IPython.core.error import UsageError

from cllab.engine.memory.adoption import host_array
from cllab.ipython.flags import Flags, evaluate
from cllab.model.signature import Param


def add_picture_flags(flags: Flags) -> None:
    flags.add_argument(
        "--kind",
        choices=("points", "arrows"),
        help="draw positions as points, or a field as arrows",
    )
    flags.add_argument("--cmap", metavar="NAME", help="the colour map to draw with")
    flags.add_dashed(
        "--limits",
        metavar="LOW,HIGH",
        help="the values at the ends of the colours, or of the points' axes",
    )


def picture_options(flags: argparse.Namespace, namespace: dict[str, Any]) -> dict[str, Any]:
    """As `cllab.show` takes them."""
    if flags.kind and flags.expect:
        raise UsageError(
            f"--expect draws elements, not {flags.kind}. Leave out --kind or --expect."
        )
    if (flags.kind or flags.limits) and not (flags.show or flags.live or flags.expect):
        raise UsageError("--kind and --limits say how to draw. Add --show NAME or --live.")
    limits = flags.limits and evaluate(flags.limits, namespace, f"--limits {flags.limits}")
    return {"kind": flags.kind, "cmap": flags.cmap, "limits": limits}


def to_draw(value: Any, name: str, params: Sequence[Param], kind: str | None) -> Any:
    """A cell cannot slice, so the points or arrows of a vector parameter are its x and y lanes."""
    lanes = next((param.lanes for param in params if param.keyword == name), 1)
    if not kind or lanes == 1:
        return value
    data = host_array(value, name)
    if not data.dtype.names and data.dtype.kind != "c":
        if data.ndim == 1:
            data = data.reshape(-1, 4 if lanes == 3 else lanes)
        data = data[..., :2]
        return data.reshape(-1, 2) if kind == "points" else data
    return data.reshape(-1) if kind == "points" else data
