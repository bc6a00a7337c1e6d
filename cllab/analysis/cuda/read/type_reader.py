"""Clang's types as the compiler's. A struct is taken only if OpenCL C lays it out the same."""

import re

from clang.cindex import Cursor, Type

from cllab.analysis.cuda.c_types import (
    BOOL,
    VOID,
    Array,
    CType,
    Field,
    Number,
    Pointer,
    Record,
    alignment_of,
)
from cllab.analysis.cuda.read.cursors import Cpp, blaming, field_initialiser, is_ours
from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.parse import syntax
from cllab.analysis.parse.syntax import TypeKind, cursor_kind, type_kind
from cllab.analysis.scalars import INTEGERS_BY_BITS

_NULLPTR, _FLOAT = 24, 21
_REFERENCES = (103, 104)
_VARIABLE_ARRAY = 115
_PLAIN_STRUCT = "Use a plain struct, and call a function to do that work."


def is_reference(type_: Type) -> bool:
    return type_kind(type_.get_canonical()) in _REFERENCES


class TypeReader:
    def __init__(self) -> None:
        self.records: list[Record] = []  # each after those that it holds
        self._known: dict[int, Record] = {}

    def read(self, type_: Type) -> CType:
        type_ = type_.get_canonical()
        kind = type_kind(type_)
        if kind in (TypeKind.VOID, TypeKind.BOOL):
            return VOID if kind == TypeKind.VOID else BOOL
        if kind in syntax.INTEGER_KINDS and 8 * type_.get_size() in INTEGERS_BY_BITS:
            is_unsigned = kind in syntax.UNSIGNED_KINDS
            return Number("u" * is_unsigned + INTEGERS_BY_BITS[8 * type_.get_size()])
        if kind in (_FLOAT, TypeKind.DOUBLE):
            return Number("float" if kind == _FLOAT else "double")
        if kind == TypeKind.ENUM:
            return self.read(type_.get_declaration().enum_type)
        if kind == TypeKind.POINTER or kind in _REFERENCES:
            return self._pointer(type_.get_pointee())
        if kind == _NULLPTR:
            return Pointer(VOID)
        if kind in syntax.ARRAY_KINDS:
            return Array(self.read(type_.element_type), max(type_.get_array_size(), 0))
        if kind == TypeKind.RECORD:
            return self._record(type_)
        if kind == _VARIABLE_ARRAY:
            raise Refusal(
                "an array's size has to be a constant",
                "Use a #define, or extern __shared__ for a size that the launch gives.",
            )
        if kind == TypeKind.PROTOTYPE:
            raise Refusal(
                "pointers to functions are not supported",
                "Call the function by name, or pass a struct with an operator() to a template.",
            )
        raise Refusal(f"the type {type_.spelling} is not supported")

    def value(self, type_: Type) -> CType:
        """libclang shows a parameter that is declared as an array, and all made from it, as one."""
        read, canonical = self.read(type_), type_.get_canonical()
        if not isinstance(read, Array):
            return read
        qualifiers = canonical.is_const_qualified(), canonical.is_volatile_qualified()
        return Pointer(read.element, *qualifiers)

    def _pointer(self, target: Type) -> Pointer:
        target = target.get_canonical()
        read = self.read(target)
        is_const = target.is_const_qualified() and not isinstance(read, Pointer)
        return Pointer(read, is_const, target.is_volatile_qualified())

    def _record(self, type_: Type) -> Record:
        declaration = type_.get_declaration()
        key = syntax.identity(declaration)
        if key in self._known:
            return self._known[key]
        name = declaration.spelling
        if name.startswith("(lambda"):
            raise Refusal("lambdas are not supported", "Write a __device__ function.")
        if type_.get_size() <= 0:
            raise Refusal(f"{name} is declared, but not defined")
        is_union = cursor_kind(declaration) == syntax.Kind.UNION
        name = name if name.isidentifier() else "unnamed"
        record = self._known[key] = Record(name, type_.get_size(), type_.get_align(), is_union)
        _check_members(declaration)
        record.fields = self._fields(type_, record)
        if is_ours(declaration) and re.search(r"\d$", name):
            record.lanes = len(record.fields)
        self.records.append(record)
        return record

    def _fields(self, type_: Type, record: Record) -> tuple[Field, ...]:
        fields, end = [], 0
        for cursor in type_.get_fields():
            with blaming(cursor):
                _check_field(cursor)
                if record.is_union and field_initialiser(cursor) is not None:
                    raise Refusal("initial values in a union are not supported", "Assign it.")
                read, offset = self.read(cursor.type), cursor.get_field_offsetof() // 8
                natural = alignment_of(read)
                choices = (each for each in (1 << n for n in range(13)) if each >= natural)
                alignment = next((a for a in choices if -(-end // a) * a == offset), 0)
                if not alignment or natural > record.alignment:
                    raise Refusal("packed structs are not supported", "Let the fields be aligned.")
            fields.append(Field(cursor.spelling, read, offset, alignment * (alignment > natural)))
            end = 0 if record.is_union else offset + cursor.type.get_size()
        return tuple(fields)


def _check_field(field: Cursor) -> None:
    type_ = field.type.get_canonical()
    if field.is_bitfield():
        raise Refusal("bit-fields are not supported", "Use an integer, with shifts and masks.")
    if not field.spelling.isidentifier():
        raise Refusal("unnamed structs and unions are not supported as members", "Name it.")
    if is_reference(type_) or field.is_mutable_field() or type_.get_size() <= 0:
        raise Refusal("a field cannot be a reference, mutable, or an array with no size")


def _check_members(declaration: Cursor) -> None:
    """These would run where the tree shows no call."""
    for member in (*declaration.get_children(), *_template_members(declaration)):
        kind = cursor_kind(member)
        with blaming(member):
            if kind == Cpp.BASE:
                raise Refusal("inheritance is not supported", "Make the base a field.")
            if kind in (Cpp.METHOD, Cpp.DESTRUCTOR) and member.is_virtual_method():
                raise Refusal("virtual functions are not supported", "Use a switch on a field.")
            if kind == Cpp.DESTRUCTOR and not (member.is_default_method() or _is_empty(member)):
                raise Refusal("destructors are not supported", _PLAIN_STRUCT)
            if _copies(member) and not (member.is_default_method() or member.is_deleted_method()):
                raise Refusal("a struct's own way to be copied is not supported", _PLAIN_STRUCT)


def _template_members(declaration: Cursor) -> list[Cursor]:
    """libclang lists no members for a struct that is made from a template."""
    template = syntax.template_of(declaration)
    return list((template.get_definition() or template).get_children()) if template else []


def _is_empty(function: Cursor) -> bool:
    bodies = [each for each in function.get_children() if cursor_kind(each) == syntax.Kind.COMPOUND]
    return bool(bodies) and not list(bodies[0].get_children())


def _copies(member: Cursor) -> bool:
    if cursor_kind(member) == Cpp.CONSTRUCTOR:
        return bool(member.is_copy_constructor() or member.is_move_constructor())
    return cursor_kind(member) == Cpp.METHOD and bool(
        member.is_copy_assignment_operator_method() or member.is_move_assignment_operator_method()
    )
