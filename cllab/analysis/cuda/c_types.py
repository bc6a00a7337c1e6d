"""The types of device code. A reference is a pointer, and an enum is its integer."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cllab.analysis.scalars import SCALARS, struct_dtype


@dataclass(frozen=True)
class Number:
    """One of OpenCL C's scalars by its name, or bool, or void."""

    name: str

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(SCALARS.get(self.name, bool))

    @property
    def is_real(self) -> bool:
        return self.name in ("float", "double")


@dataclass(frozen=True)
class Pointer:
    """`const` and `volatile` are those of its target."""

    target: "CType"
    const: bool = False
    volatile: bool = False


@dataclass(frozen=True)
class Array:
    element: "CType"
    count: int  # 0 where the source gives none


class Field(NamedTuple):
    name: str
    type: "CType"
    offset: int
    alignment: int  # 0 unless the source asks for more than the type's


@dataclass(eq=False)
class Record:
    """A struct or a union. `lanes` is not 0 for a vector type, such as float3."""

    name: str
    size: int
    alignment: int
    is_union: bool = False
    lanes: int = 0
    fields: tuple[Field, ...] = ()


CType = Number | Pointer | Array | Record

VOID, BOOL, INT, UINT, ULONG = map(Number, ("void", "bool", "int", "uint", "ulong"))
FLOAT, DOUBLE = Number("float"), Number("double")

CUDA_NAMES = {
    "uchar": "unsigned char",
    "ushort": "unsigned short",
    "uint": "unsigned int",
    "long": "long long",
    "ulong": "unsigned long long",
}


def cuda_spelling(type_: CType) -> str:
    """Arrays of arrays are spelt as flat ones."""
    type_ = innermost(type_)
    if isinstance(type_, Pointer):
        return f"{'const ' * type_.const}{cuda_spelling(type_.target)} *"
    assert not isinstance(type_, Array)
    return CUDA_NAMES.get(type_.name, type_.name) if isinstance(type_, Number) else type_.name


def innermost(type_: CType) -> CType:
    """Itself, unless it is an array."""
    return innermost(type_.element) if isinstance(type_, Array) else type_


def pointer_depth(type_: CType) -> int:
    """How many address spaces it takes to spell it."""
    type_ = innermost(type_)
    return 1 + pointer_depth(type_.target) if isinstance(type_, Pointer) else 0


def holds_pointer(type_: CType) -> bool:
    type_ = innermost(type_)
    if isinstance(type_, Record):
        return any(holds_pointer(each.type) for each in type_.fields)
    return isinstance(type_, Pointer)


def alignment_of(type_: CType) -> int:
    type_ = innermost(type_)
    if isinstance(type_, Record):
        return type_.alignment
    return type_.dtype.itemsize if isinstance(type_, Number) else 8


def dtype_of(type_: CType) -> np.dtype[Any]:
    if isinstance(type_, Number):
        return type_.dtype
    if isinstance(type_, Pointer):
        return ULONG.dtype
    if isinstance(type_, Array):
        item = dtype_of(type_.element)
        return np.dtype((item.base, (type_.count, *item.shape)))
    if type_.lanes > 1:
        return np.dtype((dtype_of(type_.fields[0].type), (type_.lanes,)))
    fields = [(each.name, dtype_of(each.type), each.offset) for each in type_.fields]
    return struct_dtype(fields, type_.size)
