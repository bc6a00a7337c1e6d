"""Arrays read as (x, y) pairs: the positions of points, or a field of arrows."""

from typing import Literal, get_args

import numpy as np

from cllab.model.errors import ArgumentError
from cllab.model.suggestions import nearest
from cllab.render.arrays.pictures import Data

Kind = Literal["points", "arrows"]

_AXES = {"points": 1, "arrows": 2}
_SHAPES = {"points": "positions of shape (n, 2)", "arrows": "a field of shape (height, width, 2)"}


def check_kind(kind: object) -> None:
    if not (kind is None or (isinstance(kind, str) and kind in get_args(Kind))):
        raise ArgumentError(
            f'kind is {kind!r}. Pass "points" or "arrows", or leave it out for a plot, a heat map '
            f"or an image.{nearest(str(kind), get_args(Kind))}"
        )


def pairs(array: Data, kind: Kind) -> tuple[Data, Data]:
    """x and y as doubles, NaN where masked. A vector type gives its first two lanes."""
    if {"x", "y"} <= set(array.dtype.fields or ()):
        x, y = array["x"], array["y"]
    elif array.dtype.names:
        raise ArgumentError(
            f"Cannot draw {kind} from a structured array with no x and y. Pass one of its fields: "
            f"{', '.join(array.dtype.names)}."
        )
    elif array.dtype.kind == "c":
        x, y = array.real, array.imag
    elif array.shape[-1:] == (2,):
        x, y = array[..., 0], array[..., 1]
    else:
        raise _wrong_shape(kind, array.shape, array.shape)
    if x.dtype.kind not in "biuf" or y.dtype.kind not in "biuf":
        raise ArgumentError(f"Cannot draw {kind} from an array of {x.dtype.name}. Pass numbers.")
    if x.ndim != _AXES[kind] or x.shape != y.shape:
        raise _wrong_shape(kind, array.shape, (*x.shape, 2))
    if kind == "arrows" and not x.size:
        raise ArgumentError(f"Nothing to draw: the array has shape {array.shape}.")
    with np.errstate(all="ignore"):  # a signalling NaN is as good as any
        return np.ma.filled(x.astype(float), np.nan), np.ma.filled(y.astype(float), np.nan)


def _wrong_shape(kind: Kind, given: tuple[int, ...], scalars: tuple[int, ...]) -> ArgumentError:
    """`scalars` is the shape with an axis for the lanes of a vector type."""
    axes, lanes = _AXES[kind], " 2" if given == scalars else ""
    if len(scalars) == axes + 1 and scalars[0] == 2:
        fix = "x.T" if kind == "points" else "np.moveaxis(x, 0, -1)"
        advice = f"If x[0] and x[1] are the two components, pass {fix}."
    elif len(scalars) == axes + 1 and 2 < scalars[-1] <= 16:
        advice = f"Choose two components, as in x[{':, ' * axes}:2]."
    elif scalars[-1:] == (2,) or (len(scalars) == 1 and scalars[0] % 2 == 0):
        sides = "-1" if kind == "points" else "height, width"
        advice = f"Pass x.reshape({sides}{lanes and ','}{lanes})."
    else:
        advice = "Join the two components, as in np.stack([x, y], axis=-1)."
    return ArgumentError(f'kind="{kind}" takes {_SHAPES[kind]}, not shape {given}. {advice}')
