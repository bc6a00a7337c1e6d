"""The keys of a sweep file. What is fed to the hash is part of the file's format."""

import dataclasses
import hashlib
import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np

from cllab.engine.binding.markers import Local, Out
from cllab.engine.images.named import named_format
from cllab.engine.images.sampler import Sampler
from cllab.model.errors import ArgumentError
from cllab.tools.tune.reference import Reference


def digest(*parts: object) -> str:
    """Equal only for equal contents."""
    hashed = hashlib.sha256()
    _feed(hashed, parts)
    return hashed.hexdigest()[:32]


def _feed(hashed: Any, value: object) -> None:
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        hashed.update(f"array {value.dtype} {value.shape} {named_format(value)}".encode())
        if fields := value.dtype.names:  # by field, since padding holds anything
            record: Any = value
            _feed(hashed, [record[field] for field in fields])
        else:
            hashed.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
    elif tagged := _tagged(value):
        _feed(hashed, tagged)
    elif dataclasses.is_dataclass(value):  # the user's own, for a struct
        _feed(hashed, (type(value).__name__, vars(value)))
    elif isinstance(value, Mapping):
        _feed(hashed, sorted(value.items(), key=lambda item: str(item[0])))
    elif isinstance(value, tuple | list):
        hashed.update(f"list {len(value)};".encode())
        for item in value:
            _feed(hashed, item)
    elif isinstance(value, str | bytes | int | float | None):
        hashed.update(f"{value!a};".encode())
    else:
        try:
            hashed.update(pickle.dumps(value))
        except (TypeError, AttributeError, pickle.PicklingError):
            array = np.asarray(value)  # of a memoryview, say
            if array.dtype.hasobject:
                raise ArgumentError(
                    f"cllab.tune: file= cannot tell when a {type(value).__name__} has changed. "
                    "Pass a numpy array or a number."
                ) from None
            _feed(hashed, array)


def _tagged(value: object) -> tuple[str, dict[str, object]] | None:
    """The quoted words belong to the format, and stay when a class or a field is renamed."""
    match value:
        case Out(array):
            return "Out", {"value": array}
        case Local(count):
            return "Local", {"count": count}
        case Sampler(normalized, address, filter_):
            return "Sampler", {"normalized": normalized, "address": address, "filter": filter_}
        case Reference(expected, rtol, atol):
            return "Reference", {"expected": expected, "rtol": rtol, "atol": atol}
    return None
