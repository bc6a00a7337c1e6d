"""How a kernel has to declare what an exercise passes, which a student cannot change."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.analysis.scalars import SCALARS, WIDTHS
from cllab.engine.binding.markers import Local
from cllab.engine.images.sampler import Sampler
from cllab.model.signature import Param

_C_TYPES = {np.dtype(code): name for name, code in SCALARS.items()}
_NARROWER: dict[np.dtype[Any], np.dtype[Any]] = {
    np.dtype(np.float64): np.dtype(np.float32),
    np.dtype(np.int64): np.dtype(np.int32),
}


def redeclaring(param: Param, value: object) -> str:
    """What a student should write for a parameter that does not take its value."""
    name = param.name
    if param.kind == "image" and isinstance(value, np.ndarray):
        return _for_image(param, value)
    if isinstance(value, np.ndarray) and value.ndim and value.dtype in _C_TYPES:
        const = "const " if param.const else ""
        passed = f"an array of {value.dtype}, of shape {value.shape}"
        is_vector = param.lanes > 1 and value.ndim > 1 and value.shape[-1] in WIDTHS
        wanted = (
            f"global {const}{_C_TYPES[value.dtype]}{value.shape[-1] if is_vector else ''} *{name}"
        )
    elif isinstance(value, Sampler):
        passed, wanted = "a sampler", f"sampler_t {name}"
    elif isinstance(value, Local):
        element = param.type_name if param.dtype is not None else "float"
        passed, wanted = "local memory", f"local {element} *{name}"
    elif isinstance(value, int | float | np.number):
        usual = "long" if isinstance(value, int) and abs(value) >= 2**31 else "int"
        usual = "float" if isinstance(value, float) else usual
        c_type = _C_TYPES.get(value.dtype, usual) if isinstance(value, np.number) else usual
        passed, wanted = f"the number {value}", f"{c_type} {name}"
    else:
        return f'The exercise\'s {name} does not fit "{param}". Declare it as the task does.'
    if param.declared:  # in CUDA C
        wanted = re.sub(
            r"\bu(char|short|int|long) ", r"unsigned \1 ", wanted.removeprefix("global ")
        )
    return f'The exercise\'s {name} is {passed}, so declare it "{wanted}", not "{param}".'


def _for_image(param: Param, pixels: NDArray[Any]) -> str:
    dtype, verb = pixels.dtype, "write" if param.access == "write_only" else "read"
    suffixes = ["f"] * (dtype.kind == "f" or dtype.itemsize < 4)
    suffixes += {"u": ["ui"], "i": ["i"]}.get(dtype.kind, [])
    calls = " or ".join(f"{verb}_image{suffix}" for suffix in suffixes)
    return (
        f"The exercise's {param.name} is of {dtype}, and has shape {pixels.shape}. Declare it as "
        f"the task does. As an image, it takes {calls}."
    )


def naming(declared: Mapping[str, Param], offered: Mapping[str, object], *, exact: bool) -> str:
    """What is wrong with the parameters' names, if anything."""
    if exact and declared.keys() != offered.keys():
        return f"The kernel's parameters must be named {', '.join(offered)}, in any order."
    if unknown := [name for name in declared if name not in offered]:
        return f"The exercise has no {unknown[0]} to pass. It has {', '.join(offered)}."
    return ""


def is_narrower(param: Param, value: object) -> bool:
    """Whether the parameter has 32 bits where numpy gave its usual 64."""
    if not (isinstance(value, np.ndarray) and param.dtype is not None):
        return False
    return value.dtype in _NARROWER and _NARROWER[value.dtype] == param.dtype.base


def narrowing_advice(name: str, value: object) -> str:
    """For the author of an exercise, who may not have meant numpy's usual 64 bits."""
    if not (isinstance(value, np.ndarray) and value.ndim and value.dtype in _NARROWER):
        return ""
    narrow = _NARROWER[value.dtype]
    return (
        f"{name} is of {value.dtype}, which is {_C_TYPES[value.dtype]} in C. For "
        f"{_C_TYPES[narrow]}, pass {name}.astype(np.{narrow}). If {_C_TYPES[value.dtype]} is "
        "meant, add wide=True to @cllab.exercise."
    )
