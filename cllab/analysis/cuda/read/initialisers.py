"""Initial values, with every part in its place: C fills in less than C++ does."""

import re
from collections import deque

from clang.cindex import Cursor, Type

from cllab.analysis.cuda.building import address_of, converted, copied, is_constant, zero
from cllab.analysis.cuda.c_types import VOID, Array, CType, Number, Pointer, Record, innermost
from cllab.analysis.cuda.read.cursors import (
    Cpp,
    blaming,
    field_initialiser,
    is_address,
    line_of,
    operands,
    unwrapped,
)
from cllab.analysis.cuda.read.scope import Scope
from cllab.analysis.cuda.read.type_reader import is_reference
from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.cuda.tree import Expr, Op, parts
from cllab.analysis.parse import syntax
from cllab.analysis.parse.syntax import Kind, TypeKind, cursor_kind, type_kind


def passed(scope: Scope, cursor: Cursor, to: Type, *, decays: bool = False) -> Expr:
    """An expression as the value of a variable, a parameter or a result of this type."""
    type_ = scope.types.value(to) if decays else scope.types.read(to)
    if is_reference(to) and cursor_kind(cursor) == Kind.INITIALISERS and len(operands(cursor)) == 1:
        cursor = operands(cursor)[0]  # with no temporary above it, it binds to what it lists
    value = scope.expression(cursor)
    if not is_reference(to):
        return value if isinstance(type_, Array) else converted(value, type_)
    assert isinstance(type_, Pointer)
    if not isinstance(type_.target, Array):
        value = converted(value, type_.target)
    if _is_temporary(cursor) and not isinstance(value.type, Array):
        value = copied(value)
    return converted(address_of(value, scope.function), type_)


def _is_temporary(cursor: Cursor) -> bool:
    """Whether it is a copy of a struct or a pointer, which the tree shows as the original."""
    cursor = unwrapped(cursor)
    if cursor_kind(cursor) == Kind.CALL:
        return cursor.referenced is not None and cursor_kind(cursor.referenced) == Cpp.CONSTRUCTOR
    return cursor_kind(cursor) == Kind.INITIALISERS or is_address(cursor)


def braced(scope: Scope, cursor: Cursor, type_: Type) -> Expr:
    """libclang shows a list as it was written, with inner braces and conversions left out."""
    items, read, line = deque(operands(cursor)), scope.types.read(type_), line_of(cursor)
    if isinstance(read, Number | Pointer):
        return copied(converted(scope.expression(items[0]), read)) if items else zero(read, line)
    if len(items) == 1 and _is_whole(scope, items[0], read):
        whole = scope.expression(items[0])
        return whole if isinstance(read, Array) else copied(whole)
    return _filled(scope, items, type_.get_canonical(), line)


def _is_whole(scope: Scope, item: Cursor, type_: CType) -> bool:
    if cursor_kind(item) == Kind.STRING:
        return isinstance(type_, Array) and isinstance(type_.element, Number)
    is_record = type_kind(item.type.get_canonical()) == TypeKind.RECORD
    return (
        is_record
        and cursor_kind(item) != Kind.INITIALISERS
        and scope.types.read(item.type) is type_
    )


def _filled(scope: Scope, items: deque[Cursor], type_: Type, line: int) -> Expr:
    """It takes as many items as the type has room for."""
    read = scope.types.read(type_)
    values: list[Expr] = []
    if isinstance(read, Array):
        while items and len(values) < read.count:
            values.append(_part(scope, items, type_.element_type, line))
        if len(values) < read.count and not is_zero(
            rest := default(scope, type_.element_type, line)
        ):
            values += [rest] * (read.count - len(values))
        return Expr(Op.AGGREGATE, read, line, operands=tuple(values))
    assert isinstance(read, Record)
    for field in list(type_.get_fields())[: 1 if read.is_union else None]:
        if items and (name := _designator(items[0], read)) == field.spelling:
            values.append(_part(scope, deque(operands(items.popleft())), field.type, line))
        elif items and not name:
            values.append(_part(scope, items, field.type, line))
        else:
            values.append(_field_default(scope, field, line))
    return Expr(Op.AGGREGATE, read, line, operands=tuple(values))


def _designator(item: Cursor, record: CType) -> str:
    """The x of `.x = 1`. They have to come in the fields' order, as in C++20."""
    if cursor_kind(item) != Kind.IMPLICIT or type_kind(item.type) != TypeKind.VOID:
        return ""
    first, *rest = item.get_children()
    if (
        cursor_kind(first) != Cpp.FIELD_REFERENCE
        or len(rest) != 1
        or not isinstance(record, Record)
    ):
        raise Refusal("this designated initialiser is not supported", "List the values in order.")
    return str(first.spelling)


def _part(scope: Scope, items: deque[Cursor], type_: Type, line: int) -> Expr:
    type_, item = type_.get_canonical(), items[0]
    read = scope.types.read(type_)
    with blaming(item):
        _designator(item, VOID)
        has_constructor = bool(_constructors(type_))
        if cursor_kind(item) == Kind.INITIALISERS and not has_constructor:
            return whole_list(scope, items.popleft(), type_)
        if isinstance(read, Number | Pointer):
            return converted(scope.expression(items.popleft()), read)
        if _is_whole(scope, item, read) and (_is_temporary(item) or not _may_catch_copies(type_)):
            return scope.expression(items.popleft())
        if has_constructor:
            raise Refusal(
                "a constructor that is not named is not supported in a list",
                f"Write {type_.spelling}(...) for this part.",
            )
        return _filled(scope, items, type_, line)


def whole_list(scope: Scope, cursor: Cursor, type_: Type) -> Expr:
    value = braced(scope, cursor, type_)
    names = [_designator(each, value.type) for each in operands(cursor)]
    if isinstance(value.type, Record) and any(names):
        fields = [each.name for each in value.type.fields][: 1 if value.type.is_union else None]
        if names != [name for name in fields if name in names]:
            raise Refusal("these designators are not supported", "Name the fields in their order.")
    return value


def _constructors(record: Type) -> list[Cursor]:
    if type_kind(record) != TypeKind.RECORD:
        return []
    declaration = record.get_declaration()
    template = syntax.template_of(declaration)
    members = [*declaration.get_children(), *(template.get_children() if template else ())]
    name = declaration.spelling
    return [
        each
        for each in members
        if (cursor_kind(each) == Cpp.CONSTRUCTOR and not each.is_default_method())
        or (cursor_kind(each) == Cpp.FUNCTION_TEMPLATE and each.spelling.partition("<")[0] == name)
    ]


def _may_catch_copies(record: Type) -> bool:
    """A constructor that takes a `T &` or a `T &&` of any T can win over the plain copy."""
    templates = (e for e in _constructors(record) if cursor_kind(e) == Cpp.FUNCTION_TEMPLATE)
    params = (p for e in templates for p in e.get_children() if cursor_kind(p) == Kind.PARAMETER)
    return any(re.fullmatch(r"\w+ &&?(\.\.\.)?", each.type.spelling) for each in params)


def default(scope: Scope, type_: Type, line: int) -> Expr:
    """The value of `T{}`."""
    type_ = type_.get_canonical()
    read = scope.types.read(type_)
    if isinstance(read, Number | Pointer):
        return zero(read, line)
    for constructor in (each for each in _constructors(type_) if each.is_default_constructor()):
        is_template = cursor_kind(constructor) == Cpp.FUNCTION_TEMPLATE
        is_template |= syntax.template_of(type_.get_declaration()) is not None
        if is_template or list(constructor.get_arguments()):
            raise Refusal(
                f"this use of the constructor of {type_.spelling} is not supported",
                f"Write {type_.spelling}() for each such part.",
            )
        return Expr(Op.CALL, read, line, function=scope.callee(constructor))
    return _filled(scope, deque(), type_, line)


def _field_default(scope: Scope, field: Cursor, line: int) -> Expr:
    if (given := field_initialiser(field)) is None:
        return default(scope, field.type, line)
    this, scope.this = scope.this, None  # that of the function in hand is another object
    try:
        return passed(scope, given, field.type)
    finally:
        scope.this = this


def sets_nothing(scope: Scope, type_: Type) -> bool:
    """Whether `T x;` leaves all of x unset, given that T's own constructor is the default one."""
    type_ = syntax.array_layout(type_)[1]
    if not isinstance(innermost(scope.types.read(type_)), Record):
        return True
    return not any(each.is_default_constructor() for each in _constructors(type_)) and all(
        field_initialiser(each) is None and sets_nothing(scope, each.type)
        for each in type_.get_fields()
    )


def is_zero(value: Expr) -> bool:
    is_plain = is_constant(value) and all(each.op is not Op.STRING for each in parts(value))
    return is_plain and all(repr(each.value) in ("0", "0.0") for each in parts(value))
