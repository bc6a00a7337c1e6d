"""libclang's types as the debugger shows them, and as a temporary is declared."""

import re

from clang.cindex import Type

from cllab.analysis.instrument.number_types import number_type
from cllab.analysis.instrument.places import pointer_space
from cllab.analysis.instrument.plan import NumberType
from cllab.analysis.instrument.steps.plan import CType
from cllab.analysis.parse import syntax
from cllab.analysis.parse.syntax import ARRAY_KINDS, TypeKind, type_kind
from cllab.analysis.source.renaming import users_name

_IMPLIED = re.compile(r"\b__(private|generic)\b ?")
_LOWERED = re.compile(r"\bstruct cuda_(?=[a-z]+\d\b)|\bcuda_any_|__cu\d*\b")  # from CUDA C
_QUALIFIERS = re.compile(r"\b(__(global|local|constant)|const|volatile|restrict)\b ?")


def described(type_: Type, *, decays: bool = False) -> CType:
    """With `decays`, an array stands for a pointer, as it does in a parameter."""
    name = re.sub(r"\b__(?=global|local|constant)", "", _IMPLIED.sub("", type_.spelling)).strip()
    name = _LOWERED.sub("", name)
    plain = type_.get_canonical()
    kind, size = type_kind(plain), plain.get_size()
    if kind == TypeKind.ATOMIC:
        plain = syntax.atomic_value_type(plain).get_canonical()
    if kind == TypeKind.BOOL:
        return CType("bool", name, size)
    if number := NumberType("int") if kind == TypeKind.ENUM else number_type(plain):
        return CType("number", name, size, number)
    if kind == TypeKind.POINTER:
        target = plain.get_pointee()
        return CType("pointer", name, size, None, (), pointer_space(target), target.get_size())
    if kind in ARRAY_KINDS and decays:
        stride = plain.element_type.get_size()
        return CType("pointer", name, 8, None, (), pointer_space(plain), stride)
    if kind == TypeKind.ARRAY:
        return CType("array", name, size, parts=(("", 0, described(plain.element_type)),))
    if kind == TypeKind.RECORD:
        return CType("struct", name, size, parts=tuple(_fields(plain)))
    return CType("opaque", name, max(size, 0))


def element_of(type_: Type) -> CType:
    """The innermost, past arrays and the structs in which SPIR-V's translation boxes them."""
    element = described(type_)
    while element.kind == "array" or re.fullmatch(r"(.* )?array\d+", element.name):
        element = element.parts[0][2]
    return element


def spelled(type_: Type) -> str:
    """As the type of a temporary. Empty if it has no name."""
    if number := number_type(type_):
        return str(number)
    plain = type_.get_canonical()
    if type_kind(plain) in ARRAY_KINDS:  # a parameter that was declared as an array
        return _IMPLIED.sub("", re.sub(r"\[\d*\]", "(*)", plain.spelling, count=1)).join(
            ["__typeof__(", ")"]
        )
    name = plain.spelling if "typeof" in type_.spelling else type_.spelling
    if "(unnamed" in name or "(anonymous" in name:
        return ""
    target, star, own = name.rpartition("*")
    target = re.sub(r"\b__generic\b ?", "", target)  # without __private, it may be generic too
    return f"__typeof__({target}{star}{_QUALIFIERS.sub('', _IMPLIED.sub('', own))})"


def _fields(record: Type) -> list[tuple[str, int, CType]]:
    fields = []
    for field in record.get_fields():
        at, type_ = field.get_field_offsetof() // 8, described(field.type)
        if field.spelling.isidentifier():
            fields.append((users_name(field.spelling), at, type_))
        else:  # an anonymous member's fields are the struct's own
            fields += [(name, at + inner, part) for name, inner, part in type_.parts]
    return fields
