"""The configurations of a sweep. There may be too many to list."""

import inspect
import itertools
import json
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cllab.model.errors import ArgumentError
from cllab.model.outcome import Config
from cllab.tools.tune.settings import NOT_DEFINES, caller

MAX_COMBINATIONS = 1_000_000  # without a budget
MAX_CONFIGURATIONS = 20_000  # of those, the ones that `where` lets through
_MAX_RANGE = 10**12
_SAMPLE = 20_000  # combinations that show whether a space is far too large

_RESULT_COLUMNS = ("status", "rank", "median", "low", "high", "runs", "device", "message")
_LISTED = "configs="  # the axis whose values are whole configurations. No define has this name

Point = tuple[int, ...]  # an index into each axis


class Space:
    """Every combination of the axes' values. Those that `where` allows are its configurations."""

    def __init__(
        self,
        defines: object,
        local: object,
        over: object,
        where: object,
        options: object = "",
        configs: object = None,
    ) -> None:
        axes = _define_axes(defines)
        options = options.tolist() if isinstance(options, np.ndarray) else options
        if options and not isinstance(options, str):
            axes["options"] = _options_axis(options)
        if local is not None and not callable(local):
            axes["local"] = _local_axis(local, over)
        self.names = list(axes)  # of the settings that are chosen, and not worked out from others
        if configs is not None:
            listed = _listed_axis(configs, [*axes, *["local"] * callable(local)], options)
            axes, self.names = {_LISTED: listed, **axes}, [*listed[0], *axes]
        for name, values in axes.items():
            if not values:
                raise ArgumentError(f"cllab.tune: {name} has no values to try. List at least one.")
        if where is not None and not callable(where):
            raise ArgumentError(
                "cllab.tune: where takes a function, such as lambda TILE: TILE <= 32, not "
                f"{where!r}."
            )
        self._keys = list(axes)
        self.axes = list(axes.values())
        self.shape = tuple(map(len, self.axes))
        self.size = math.prod(self.shape)
        self._local = caller("local", local, self.names) if callable(local) else None
        names = [*self.names, *["local"] * callable(local)]
        self._given_where: Any = where
        self._where = None if where is None else caller("where", where, names, bool)

    def config(self, point: Sequence[int]) -> Config | None:
        """None if `where` rules it out."""
        return self._allowed([axis[at] for axis, at in zip(self.axes, point, strict=True)])

    def listed(self) -> list[Config]:
        """Every configuration, unless they are too many to measure."""
        if self.size > MAX_COMBINATIONS:
            raise _too_many(f"{self.size:,} combinations")
        if self.size > MAX_CONFIGURATIONS and (self._far_too_many() or self._counted_too_many()):
            raise _too_many(f"over {MAX_CONFIGURATIONS:,} configurations")
        every = map(self._allowed, itertools.product(*self.axes))
        kept = list(itertools.islice((c for c in every if c is not None), MAX_CONFIGURATIONS + 1))
        if len(kept) > MAX_CONFIGURATIONS:
            raise _too_many(f"over {MAX_CONFIGURATIONS:,} configurations")
        if not kept:
            raise ArgumentError("cllab.tune: where= rules out every configuration.")
        return kept

    def varies(self, name: str) -> bool:
        if name in self._keys:
            return len(self.axes[self._keys.index(name)]) > 1
        return any(each[name] != self.axes[0][0][name] for each in self.axes[0])

    def point_of(self, stored: Mapping[str, object]) -> Point | None:
        """Of a configuration as a sweep's file has it. None if it is not in this space."""
        if not stored.keys() >= set(self.names):
            return None
        point = []
        for key, axis, places in zip(self._keys, self.axes, self._places, strict=True):
            value = {name: stored[name] for name in axis[0]} if key == _LISTED else stored[key]
            if isinstance(axis, range):
                at = axis.index(value) if type(value) is int and value in axis else None
            else:
                at = places.get(_as_stored(value))
            if at is None:
                return None
            point.append(at)
        return tuple(point)

    def _far_too_many(self) -> bool:
        sample = np.random.default_rng(0).integers(self.shape, size=(_SAMPLE, len(self.shape)))
        allowed = sum(self.config(point) is not None for point in sample.tolist())
        return (allowed - 6 * math.sqrt(allowed)) * self.size / _SAMPLE > MAX_CONFIGURATIONS

    def _counted_too_many(self) -> bool:
        """Ten times as quick as listing, where `where` can be called on the axes' own values."""
        try:
            params = inspect.signature(self._given_where).parameters.values()
            if any(param.kind is not param.POSITIONAL_OR_KEYWORD for param in params):
                return False
            axes = [self.axes[self._keys.index(param.name)] for param in params]
            verdicts = itertools.starmap(self._given_where, itertools.product(*axes))
            allowed = sum(map(bool, verdicts))
        except Exception:  # listing takes any function, and says where one fails
            return False
        return allowed * (self.size // math.prod(map(len, axes))) > MAX_CONFIGURATIONS

    @cached_property
    def _places(self) -> list[dict[str, int]]:
        lists = (() if isinstance(axis, range) else axis for axis in self.axes)
        return [{_as_stored(value): at for at, value in enumerate(axis)} for axis in lists]

    def _allowed(self, values: Iterable[Any]) -> Config | None:
        config = dict(zip(self._keys, values, strict=True))
        if _LISTED in config:
            config = config.pop(_LISTED) | config
        if self._local:
            config["local"] = _plain(self._local(config))
        return config if self._where is None or self._where(config) else None


def _define_axes(defines: object) -> dict[str, Sequence[Any]]:
    if not isinstance(defines, Mapping | None):
        raise ArgumentError(
            f'cllab.tune: defines takes a dict, such as {{"TILE": [8, 16]}}, not {defines!r}.'
        )
    refuse_columns(defines or (), (*NOT_DEFINES, *_RESULT_COLUMNS))
    return {str(name): _distinct(values) for name, values in (defines or {}).items()}


def refuse_columns(names: Iterable[str], columns: Sequence[str]) -> None:
    for name in names:
        if name in columns:
            raise ArgumentError(
                f"cllab.tune: the define {name} has the name of a column of the results. "
                f"Call it {name.upper()}."
            )


def _listed_axis(configs: object, taken: Sequence[str], options: object) -> list[dict[str, object]]:
    is_list = isinstance(configs, Iterable) and not isinstance(configs, Mapping | str)
    given = _bounded(configs) if is_list else []
    if not given or not all(isinstance(each, Mapping) for each in given):
        raise ArgumentError(
            "cllab.tune: configs takes a list of one or more dicts, such as "
            '[{"TILE": 8, "local": 64}, {"TILE": 16, "local": 256}].'
        )
    listed = [_without_results(each) for each in given]
    if "local" in taken and all(each.get("local") is None for each in listed):
        listed = [{n: v for n, v in each.items() if n != "local"} for each in listed]
    names = list(listed[0])
    refuse_columns(names, _RESULT_COLUMNS)
    for number, each in enumerate(listed):
        if each.keys() != listed[0].keys():
            odd = min(map(str, each.keys() ^ listed[0].keys()))
            raise ArgumentError(
                f"cllab.tune: only one of configs[0] and configs[{number}] has {odd}. Give every "
                "configuration the same settings."
            )
    if twice := next((n for n in names if n in taken or (n == "options" and options)), None):
        place = f"{twice}=" if twice in NOT_DEFINES else "defines="
        raise ArgumentError(
            f"cllab.tune: {twice} is set by both configs= and {place}. Leave it out of one."
        )
    if "options" in names:
        _options_axis([each["options"] for each in listed])
    ordered = ({name: _plain(each[name]) for name in names} for each in listed)
    return list({repr(each): each for each in ordered}.values())


def _without_results(config: Mapping[str, object]) -> dict[str, object]:
    """A row of `sweep.results` is a configuration too."""
    named = {str(name): value for name, value in config.items()}  # a SpecId may be a number
    if not named.keys() >= set(_RESULT_COLUMNS):
        return named
    return dict(itertools.takewhile(lambda item: item[0] != "status", named.items()))


def _options_axis(options: object) -> Sequence[object]:
    values = _distinct(options)
    if not all(isinstance(each, str) and each not in ("-D", "-I", "-U") for each in values):
        raise ArgumentError(
            "cllab.tune: options takes text, or a list of texts to try one at a time, as in "
            f'["", "-cl-mad-enable -D N=4"], not {options!r}. Join those of one build with spaces.'
        )
    return values


def _local_axis(local: object, over: object) -> Sequence[object]:
    """A tuple of numbers is one shape, unless the range has only one dimension."""
    is_shape = (
        isinstance(local, tuple)
        and len(local) <= 3
        and all(isinstance(side, numbers.Integral) for side in local)
    )
    only = over[0] if isinstance(over, tuple | list) and len(over) == 1 else over
    is_flat = isinstance(only, numbers.Integral) or getattr(only, "ndim", 0) == 1
    return _distinct([local] if is_shape and not is_flat else local)


def _distinct(values: object) -> Sequence[object]:
    if isinstance(values, range):
        if values[_MAX_RANGE:]:
            raise ArgumentError(
                f"cllab.tune: {values} has over {_MAX_RANGE:,} values. Give it a larger step."
            )
        return values
    if isinstance(values, np.ndarray) and not values.ndim:
        values = values[()]
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    return list({repr(value): value for value in map(_plain, _bounded(values))}.values())


def _bounded(values: Any) -> list[Any]:
    listed = list(itertools.islice(values, MAX_COMBINATIONS + 1))
    if len(listed) > MAX_COMBINATIONS:
        raise ArgumentError(
            f"cllab.tune: one list has over {MAX_COMBINATIONS:,} values. Give fewer, or a range."
        )
    return listed


def _plain(value: object) -> object:
    if isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.integer | np.bool_ | np.str_) else value


def _as_stored(value: object) -> str:
    return json.dumps(value, default=str)


def _too_many(what: str) -> ArgumentError:
    return ArgumentError(
        f"cllab.tune: the sweep has {what}, too many to measure them all. Add budget=200 to search "
        "with 200 measurements, or seconds=60 to search for a minute."
    )
