"""Python and numpy numbers as operands."""

import struct
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from cllab.engine.operations.elements import DType, is_number, widened

_WEAK = (int, float, complex)


def dtype_beside(number: Any, array: DType) -> DType:
    """As in numpy, a Python number takes the array's precision, and a numpy one keeps its own."""
    kind = type(number)
    if not is_number(array):
        return array
    return np.result_type(array, kind()) if kind in _WEAK else np.dtype(kind)


@cache
def packer(dtype: DType) -> Callable[[Any], bytes]:
    """It raises OverflowError for an integer that does not fit."""

    def pack_any(number: Any) -> bytes:
        return np.array(number, dtype).astype(widened(dtype)).tobytes()

    if dtype.char not in "bBhHiIlLqQfd":
        return pack_any
    pack_plain = struct.Struct(dtype.char).pack

    def pack(number: Any) -> bytes:
        try:
            if type(number) is float or type(number) is int:
                return pack_plain(number)
        except (struct.error, OverflowError):
            pass
        return pack_any(number)

    return pack
