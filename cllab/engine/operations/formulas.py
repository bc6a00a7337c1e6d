"""numpy's operations on one element, as OpenCL C. The operands are the variables `a` and `b`."""

from collections.abc import Sequence

import numpy as np

from cllab.engine.operations.elements import BOOL, DType, value_type

COMPARISONS: dict[np.ufunc, str] = {
    np.equal: "==",
    np.not_equal: "!=",
    np.less: "<",
    np.less_equal: "<=",
    np.greater: ">",
    np.greater_equal: ">=",
}
SYMBOLS: dict[np.ufunc, str] = {
    np.add: "+",
    np.subtract: "-",
    np.multiply: "*",
    np.divide: "/",
    np.bitwise_and: "&",
    np.bitwise_or: "|",
    np.bitwise_xor: "^",
    np.negative: "-",
    np.invert: "~",
    np.absolute: "abs",
    **COMPARISONS,
}

_LOGICAL = {np.add: "a | b", np.multiply: "a & b", np.invert: "!a", np.absolute: "a"}
# Smith's method, which numpy uses too: it does not overflow on the way.
_QUOTIENT = """(b.x == 0 && b.y == 0 ? a / fabs(b)
    : fabs(b.x) >= fabs(b.y)
    ? ({0})(a.x + a.y * (b.y / b.x), a.y - a.x * (b.y / b.x)) / (b.x + b.y * (b.y / b.x))
    : ({0})(a.x * (b.x / b.y) + a.y, a.y * (b.x / b.y) - a.x) / (b.y + b.x * (b.x / b.y)))"""
_COMPLEX = {
    np.add: "a + b",
    np.subtract: "a - b",
    np.multiply: "({0})(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x)",
    np.divide: _QUOTIENT,
    np.negative: "-a",
    np.absolute: "hypot(a.x, a.y)",
    np.equal: "a.x == b.x && a.y == b.y",
    np.not_equal: "a.x != b.x || a.y != b.y",
}


def formula(operation: np.ufunc, dtypes: Sequence[DType]) -> str | None:
    """None if the dtypes have no such operation here."""
    dtype, name = dtypes[0], value_type(dtypes[0])
    if dtype.kind == "c":
        return _COMPLEX[operation].format(name) if operation in _COMPLEX else None
    if operation in (np.minimum, np.maximum):  # a NaN wins
        return f"a {'<' if operation is np.minimum else '>'} b || a != a ? a : b"
    symbol = SYMBOLS[operation]
    if operation in COMPARISONS:
        return _compared(symbol, dtype.kind, dtypes[1].kind)
    if dtype == BOOL and operation in _LOGICAL:
        return _LOGICAL[operation]
    if operation is np.absolute:
        return "fabs(a)" if dtype.kind == "f" else f"({name})abs(a)"
    # Integers wrap round, which C promises only of unsigned ones that are no narrower than int.
    cast = "" if dtype.kind == "f" else "(ulong)" if dtype.itemsize == 8 else "(uint)"
    return f"({name})({f'{cast}a {symbol} {cast}b' if len(dtypes) > 1 else f'{symbol}{cast}a'})"


def identity(operation: np.ufunc, dtype: DType) -> str:
    """The value that leaves any other as it is."""
    name = value_type(dtype)
    if operation is np.add:
        return f"({name})0"
    is_largest = operation is np.minimum
    if dtype.kind == "f":
        return "INFINITY" if is_largest else "-INFINITY"
    if dtype.kind == "i":
        return f"({name})({'' if is_largest else '-1 - '}{np.iinfo(dtype).max})"
    return f"({name}){'0' if not is_largest else '1' if dtype == BOOL else '-1'}"


def _compared(symbol: str, first: str, second: str) -> str:
    """numpy compares int64 with uint64 exactly, where C would make both unsigned."""
    if (first, second) == ("i", "u"):
        return f"a < 0 ? -1 {symbol} 0 : (ulong)a {symbol} b"
    if (first, second) == ("u", "i"):
        return f"b < 0 ? 0 {symbol} -1 : a {symbol} (ulong)b"
    return f"a {symbol} b"
