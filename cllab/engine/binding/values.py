"""Python values as the bytes of a by-value parameter, or of one element of a list."""

import contextlib
import dataclasses
import decimal
import itertools
import math
import numbers
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cllab.engine.binding import layout
from cllab.engine.binding.misfit import Misfit, describe, similar_field
from cllab.model.signature import Param

_CODES = {
    "b": {1: "B"},
    "i": {1: "b", 2: "h", 4: "i", 8: "q"},
    "u": {1: "B", 2: "H", 4: "I", 8: "Q"},
    "f": {2: "e", 4: "f", 8: "d"},
}


def packer(where: str, param: Param) -> Callable[[object], bytes]:
    """A function from an argument to the device's bytes, which raises ArgumentError."""

    def pack_anything(value: object) -> bytes:
        try:
            return encode(param, value)
        except Misfit as misfit:
            raise misfit.refusal(where, param) from None

    if param.dtype is None or param.dtype.kind not in "iuf":
        return pack_anything
    pack_plain = struct.Struct(_format(param.dtype)).pack

    def pack_number(value: object) -> bytes:
        # struct would also take a complex numpy scalar or a masked value, and lose a part.
        if type(value) is int or type(value) is float:
            try:
                return pack_plain(value)
            except (struct.error, OverflowError):
                pass
        return pack_anything(value)

    return pack_number


def encode(param: Param, value: object, path: str = "") -> bytes:
    """One element of the parameter's type, or Misfit. `path` says where the value stood."""
    if np.ma.is_masked(value):
        raise Misfit(f"{_described(path)} is masked. Pass a plain value.")
    if param.dtype is None:
        return _as_it_is(value)
    if param.dtype.subdtype:
        return _vector(param.dtype, param.lanes, value, param.signless, path)
    return _encode(param.dtype, value, param.signless, path)


def encode_number(dtype: np.dtype[Any], value: object, signless: bool, path: str) -> bytes:
    number = _real(value, path)
    if dtype.kind == "f":
        try:
            if math.isinf(number) and abs(number) != math.inf:  # wider than a double
                raise OverflowError
            return struct.pack(_format(dtype), float(number))
        except OverflowError:
            raise Misfit(
                f"{_described(path)} is {describe(number)}, which overflows it. "
                f"Pass a number within ±{float(np.finfo(dtype).max):g}."
            ) from None
    low, high = integer_range(dtype, signless)
    if number != number or not low <= number <= high or number != int(number):
        raise Misfit(
            f"{_described(path)} is {describe(number)}. Pass a whole number from {low} to {high}."
        )
    return int(number).to_bytes(dtype.itemsize, "little", signed=number < 0)


def integer_range(dtype: np.dtype[Any], signless: bool) -> tuple[int, int]:
    if dtype.kind == "b":
        return 0, 1
    half = 1 << (8 * dtype.itemsize - 1)
    low = -half if signless or dtype.kind == "i" else 0
    return low, (2 * half if signless or dtype.kind == "u" else half) - 1


def named_fields(value: object) -> Mapping[Any, object] | None:
    """The fields of a dict, dataclass, named tuple or numpy record; None for anything else."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if isinstance(value, np.void) and value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    return None


def frozen(value: object) -> object:
    """A value that `encode` has taken, in a form that no later change to the original reaches."""
    value = _unwrapped(value)
    if isinstance(value, np.ndarray | np.void | bytearray):
        return value.copy()
    if (fields := named_fields(value)) is not None and not isinstance(value, tuple):
        return {name: frozen(field) for name, field in fields.items()}
    if isinstance(value, Sequence) and not isinstance(value, bytes | str):
        make = getattr(value, "_make", tuple)  # a named tuple goes by name or by position
        return make(map(frozen, value))
    return value


def _format(dtype: np.dtype[Any]) -> str:
    return f"<{_CODES[dtype.kind][dtype.itemsize]}"


def _described(path: str) -> str:
    if not path:
        return "the value"
    return f"item {path}" if path.startswith("[") else f'field "{path}"'


def _as_it_is(value: object) -> bytes:
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        array = np.asarray(value)
        native = array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
        return native.tobytes()
    raise Misfit(
        f"its layout is unknown, so {describe(value)} cannot be converted. "
        "Pass a numpy scalar of the right type, such as np.float32(2), or bytes."
    )


def _unwrapped(value: object) -> object:
    """The scalar inside a 0-d array or tensor."""
    if getattr(value, "ndim", None) == 0 and hasattr(value, "__array__"):
        with contextlib.suppress(TypeError, RuntimeError):  # a tensor that numpy may not read
            return np.asanyarray(value)[()]
    return value


def _real(value: object, path: str) -> Any:
    value = _unwrapped(value)
    if isinstance(value, np.generic):
        if value.dtype.kind in "biuf":
            return value.item()
    elif isinstance(value, numbers.Real | decimal.Decimal):
        return value
    raise Misfit(f"{_described(path)} is {describe(value)}. Pass one real number.")


def _encode(dtype: np.dtype[Any], value: object, signless: bool, path: str) -> bytes:
    if dtype.names is not None:
        return _struct(dtype, value, signless, path)
    if not dtype.subdtype:
        return encode_number(dtype, value, signless, path)
    item = np.dtype((dtype.base, dtype.shape[1:]))
    count = dtype.shape[0]
    if isinstance(value, bytes) and item.itemsize == 1 and len(value) <= count:
        return value.ljust(count, b"\0")
    parts = []
    for index, part in enumerate(_items(value, (count,), path)):
        place = f"{path}[{index}]"
        if item.shape == (4,) and item.base.kind != "V":  # perhaps an array of 3-lane vectors
            parts.append(_vector(item, 3, part, signless, place))
        else:
            parts.append(_encode(item, part, signless, place))
    return b"".join(parts)


def _vector(dtype: np.dtype[Any], lanes: int, value: object, signless: bool, path: str) -> bytes:
    items = _items(value, tuple(sorted({lanes, *dtype.shape} - {1})), path)
    parts = (
        encode_number(dtype.base, item, signless, f"{path}[{lane}]")
        for lane, item in enumerate(items)
    )
    return b"".join(parts).ljust(dtype.itemsize, b"\0")


def _items(value: object, counts: tuple[int, ...], path: str) -> Sequence[object]:
    value = _unwrapped(value)
    items: Any
    if isinstance(value, complex | np.complexfloating):
        items = (value.real, value.imag)
    elif isinstance(value, np.void) and (lanes := layout.vector_lanes(value.dtype)):
        items = value.item()[: lanes[1]]
    elif (
        isinstance(value, Sequence | np.ndarray)
        and not isinstance(value, str)
        and (getattr(value, "ndim", 1) > 0)
    ):
        items = value
    else:
        raise Misfit(
            f"{_described(path)} is {describe(value)}. Pass a tuple of {counts[0]} values."
        )
    if len(items) not in counts:
        raise Misfit(f"{_described(path)} has length {len(items)}. Pass {counts[0]} values.")
    return list(items)


def _struct(dtype: np.dtype[Any], value: object, signless: bool, path: str) -> bytes:
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        value = value.flat[0]
    if isinstance(value, np.void):
        # A record of other types falls through, and is converted number by number.
        with contextlib.suppress(Misfit):
            return _record(dtype, value, signless)
    fields = named_fields(value)
    if fields is None:
        fields = _by_position(dtype, value, path)
    _check_names(dtype, fields, path)
    data = bytearray(dtype.itemsize)
    for name, field in fields.items():
        place = layout.extent(dtype, name)
        data[place.start : place.stop] = _encode(
            dtype[name], field, signless, layout.join_path(path, name)
        )
    return bytes(data)


def _record(dtype: np.dtype[Any], value: np.void, signless: bool) -> bytes:
    views = layout.match(value.dtype, dtype, signless)
    data = np.zeros(dtype.itemsize, np.uint8)
    layout.copy_fields(data.view(views.device), np.asarray(value).view(views.host))
    return data.tobytes()


def _by_position(dtype: np.dtype[Any], value: object, path: str) -> Mapping[str, object]:
    """As in a C initialiser, a union takes one value, for its first member."""
    names: list[str] = []
    for name in dtype.names or ():
        if not any(layout.overlap(dtype, name, earlier) for earlier in names):
            names.append(name)
    fix = f"Pass a dict or a tuple of {', '.join(names)}."
    if not isinstance(value, tuple | list):
        raise Misfit(f"{_described(path)} is {describe(value)}. {fix}")
    if len(value) != len(names):
        raise Misfit(f"{_described(path)} has length {len(value)}. {fix}")
    return dict(zip(names, value, strict=True))


def _check_names(dtype: np.dtype[Any], fields: Mapping[Any, object], path: str) -> None:
    names = dtype.names or ()
    for name in fields:
        if name not in names:
            near = similar_field(str(name), names)
            fix = f'Did you mean "{near}"?' if near else f"The fields are {', '.join(names)}."
            raise Misfit(f'there is no field "{layout.join_path(path, str(name))}". {fix}')
    layout.require_fields(dtype, fields, path)
    for first, second in itertools.combinations(fields, 2):
        if layout.overlap(dtype, first, second):
            raise layout.union_clash(path, first, second)
