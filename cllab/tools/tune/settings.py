"""What depends on a configuration: the user's functions of it, its defines and its range."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from cllab.engine.binding.range_array import RangeArray
from cllab.engine.binding.ranges import RangeRequest, request_range
from cllab.model.errors import ArgumentError
from cllab.model.outcome import Config, format_config
from cllab.model.suggestions import nearest

NOT_DEFINES = ("options", "local")


def defines_of(config: Config) -> dict[str, object]:
    return {name: value for name, value in config.items() if name not in NOT_DEFINES}


def range_of(
    kernel: str, over: object, config: Config, values: Mapping[int | str, object] | None = None
) -> RangeRequest:
    sizes = setting("over", over, config)
    listed = sizes if isinstance(sizes, tuple | list) else () if sizes is None else (sizes,)
    request = request_range(kernel, listed, config.get("local"), None, None)
    if not (request.like and values):
        return request
    places = RangeArray(listed[0]).places(list(values.values()))
    keys = (key for at, key in enumerate(values) if at in places)
    return request._replace(like=(request.like[0], request.like[1], *keys))


def setting(what: str, given: Any, config: Config) -> Any:
    return caller(what, given, config)(config) if callable(given) else given


def caller(
    what: str, function: Any, names: Collection[str], read: Callable[[Any], Any] = lambda x: x
) -> Callable[[Config], Any]:
    """A function is passed the settings that it names, or else all of them as one dict."""
    try:
        params = list(inspect.signature(function).parameters.values())
    except ValueError:  # a built-in, such as max
        raise ArgumentError(
            f"cllab.tune: {what} is {function!r}, whose parameters have no names. Give a function "
            "that names the settings it needs, as in lambda TILE: ..."
        ) from None
    named = [param.name for param in params if param.name in names]
    unknown = [p.name for p in params if p.name not in names and _is_required(p)]
    takes_dict = len(unknown) == 1 and not named
    takes_all = any(param.kind is param.VAR_KEYWORD for param in params)
    if takes_dict and (meant := [name for name in names if name.lower() == unknown[0].lower()]):
        raise ArgumentError(
            f"cllab.tune: the function for {what} takes {unknown[0]}. Did you mean {meant[0]}?"
        )

    def call(config: Config) -> Any:
        try:
            if takes_dict:
                return read(function(dict(config)))
            given = config if takes_all else {name: config[name] for name in named}
            return read(function(**given))
        except Exception as error:
            hint = f" Its parameters can be {', '.join(config) or 'none'}." if unknown else ""
            raise ArgumentError(
                f"cllab.tune: the function for {what} failed on {format_config(config)} "
                f"({type(error).__name__}: {error})."
                f"{(unknown and nearest(unknown[0], config)) or hint}"
            ) from error

    return call


def is_passed_to(given: Any, name: str, config: Config) -> bool:
    """Whether `setting` would give it that one."""
    if not callable(given):
        return False
    params = inspect.signature(given).parameters
    takes_all = any(p.kind is p.VAR_KEYWORD for p in params.values())
    takes_dict = params.keys().isdisjoint(config) and any(map(_is_required, params.values()))
    return name in params or takes_all or takes_dict


def _is_required(param: inspect.Parameter) -> bool:
    return param.default is param.empty and param.kind is not param.VAR_KEYWORD
