"""numpy's dtypes in OpenCL C: how each is stored, computed with and converted."""

from typing import Any

import numpy as np

DType = np.dtype[Any]

BOOL = np.dtype(bool)
HALF = np.dtype(np.float16)
FLOAT = np.dtype(np.float32)

# Half is only stored: like numpy, the device computes in float. Not every device has more.
SUPPORT = """\
#pragma OPENCL FP_CONTRACT OFF
float from_half(ushort bits) { return vload_half(0, (const half *)&bits); }
ushort to_half(float x) { ushort bits; vstore_half_rte(x, 0, (half *)&bits); return bits; }
"""
DOUBLE_SUPPORT = """\
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
float nearest_half(double x) {
    ushort bits;
    vstore_half_rte(x, 0, (half *)&bits);
    return from_half(bits);
}
"""

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_FLOATS = {"f2": "float", "f4": "float", "f8": "double", "c8": "float2", "c16": "double2"}


def is_number(dtype: DType) -> bool:
    return dtype.kind in "biu" or dtype.str[1:] in _FLOATS


def needs_double(dtype: DType) -> bool:
    return dtype.str[1:] in ("f8", "c16")


def widened(dtype: DType) -> DType:
    """What holds a value while it is computed with."""
    return FLOAT if dtype == HALF else dtype


def value_type(dtype: DType) -> str:
    if not is_number(dtype):
        return f"bytes{dtype.itemsize}"
    if dtype.kind in "fc":
        return _FLOATS[dtype.str[1:]]
    return ("" if dtype.kind == "i" else "u") + _INTEGERS[dtype.itemsize]


def stored_type(dtype: DType) -> str:
    return "ushort" if dtype == HALF else value_type(dtype)


def declaration(dtype: DType) -> str:
    """Whatever is not a number is only copied, as bytes."""
    size = dtype.itemsize
    return "" if is_number(dtype) else f"typedef struct {{ uchar each[{size}]; }} bytes{size};\n"


def alignment(dtype: DType) -> int:
    return dtype.itemsize if is_number(dtype) else 1


def loaded(stored: str, dtype: DType) -> str:
    if dtype == BOOL:
        return f"(uchar)({stored} != 0)"  # a kernel may have stored any byte
    return f"from_half({stored})" if dtype == HALF else stored


def to_store(value: str, dtype: DType) -> str:
    return f"to_half({value})" if dtype == HALF else value


def converted(name: str, old: DType, new: DType) -> str:
    """As numpy's `astype`. `name` is a variable."""
    if old == new:
        return name
    target = value_type(new)
    if new.kind == "c":
        real = target.removesuffix("2")
        parts = (f"{name}.x", f"{name}.y") if old.kind == "c" else (name, "0")
        return f"({target})(({real}){parts[0]}, ({real}){parts[1]})"
    if new == BOOL:
        test = f"{name}.x != 0 || {name}.y != 0" if old.kind == "c" else f"{name} != 0"
        return f"(uchar)({test})"
    if new == HALF and needs_double(old):
        return f"nearest_half({name})"
    if old.kind == "f" and new.kind in "iu":  # C leaves it undefined where the value does not fit
        wide = "ulong" if new == np.uint64 else "long"
        return f"({target})convert_{wide}_sat({name})"
    return f"({target}){name}"
