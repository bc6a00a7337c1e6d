"""What a sweep asks of a worker. All of it can be pickled."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cllab.engine.binding.markers import Local, Out, bare
from cllab.engine.binding.misfit import Misfit
from cllab.engine.binding.ranges import RangeRequest
from cllab.engine.build.builds import ProgramBuilds
from cllab.engine.devices.incoming import await_value
from cllab.engine.images.image import Image
from cllab.engine.images.photos import is_photo, photo_pixels
from cllab.engine.launch.argument_copies import image_pixels
from cllab.engine.memory.array import Array
from cllab.frontends.interface import FrontEnd
from cllab.model.device_info import DeviceInfo
from cllab.model.errors import ArgumentError
from cllab.model.outcome import Config
from cllab.tools.tune.reference import Reference
from cllab.tools.tune.settings import setting

Values = Mapping[int | str, object]  # arguments, by position or by name


class DeviceModel(NamedTuple):
    """Devices that agree in all of this give comparable times, wherever they are."""

    name: str
    platform: str
    driver_version: str
    compute_units: int

    @classmethod
    def of(cls, info: DeviceInfo) -> "DeviceModel":
        return cls(info.name, info.platform, info.driver_version, info.compute_units)


@dataclass(frozen=True)
class Problem:
    """What all configurations share."""

    kernel: str
    values: Values
    reference: Reference
    timeout: float

    @property
    def nbytes(self) -> int:
        return sum(getattr(bare(value), "nbytes", 0) for value in self.values.values())


@dataclass(frozen=True)
class Plan:
    """One configuration. `values` holds the arguments that depend on it."""

    front_end: FrontEnd
    request: RangeRequest
    values: Values


def chosen_kernel(program: ProgramBuilds, name: str) -> str:
    """`name` may be empty where the program has only one kernel."""
    names = list(program.signatures)
    if not name and len(names) == 1:
        return names[0]
    if name not in names:
        wrong = f"there is no kernel {name}" if name else "say which kernel to tune"
        raise ArgumentError(
            f"cllab.tune: {wrong}. name= takes one of: {', '.join(names) or 'none'}."
        )
    return name


def split_keys(values: Values) -> tuple[list[object], dict[str, object]]:
    args = [values[key] for key in sorted(key for key in values if isinstance(key, int))]
    return args, {key: value for key, value in values.items() if isinstance(key, str)}


def fixed_values(values: Values, *, shipped: bool) -> Values:
    """The arguments that are the same throughout, with whatever is on a device brought home."""
    fixed = {key: value for key, value in values.items() if not callable(value)}
    distinct = {id(bare(value)): bare(value) for value in fixed.values()}
    _refuse_overlaps(list(distinct.values()), shipped)
    homed = {identity: on_host(value) for identity, value in distinct.items()}
    return {
        key: Out(homed[id(value.value)]) if isinstance(value, Out) else homed[id(value)]
        for key, value in fixed.items()
    }


def varying_values(values: Values, config: Config) -> Values:
    varying = {}
    for key, value in values.items():
        if callable(value):
            what = f"argument {key + 1}" if isinstance(key, int) else key
            varying[key] = result = setting(what, value, config)
            if not isinstance(result, Local | int | float | tuple | np.generic):
                raise ArgumentError(
                    f"cllab.tune: the function for {what} gave {type(result).__name__}. Only "
                    "numbers and cllab.local(...) can vary; pass one array that is large enough."
                )
    return varying


def on_host(value: Any) -> object:
    await_value(value)
    if isinstance(value, Image):
        return image_pixels(value)
    if is_photo(value):  # a file may change between sweeps, and a worker may not have it
        with contextlib.suppress(Misfit):  # binding says what is wrong, and for which parameter
            return photo_pixels(value)
    return value.numpy() if isinstance(value, Array) else value


def _refuse_overlaps(values: Sequence[object], shipped: bool) -> None:
    """These would become separate arrays on their way to a worker."""
    for first, second in itertools.combinations(values, 2):
        if isinstance(first, Array) and isinstance(second, Array):
            overlap = first.live().overlaps(second.live())
        else:
            on_the_host = isinstance(first, np.ndarray) and isinstance(second, np.ndarray)
            overlap = shipped and on_the_host and np.shares_memory(first, second)
        if overlap:
            raise ArgumentError(
                "cllab.tune: two arguments are different views of the same memory. Pass the same "
                "array for both, or a copy for one."
            )
