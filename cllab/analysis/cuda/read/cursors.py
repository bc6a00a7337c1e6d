"""The kinds of cursor that C++ and CUDA add to C's, and questions about cursors."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from itertools import takewhile

from clang.cindex import Cursor, SourceLocation

from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.parse.syntax import Kind, Node, cursor_kind, printed_head

# Neither file exists on disk.
MAIN_FILE = os.path.abspath("/cllab/program.cu")
HEADER_FILE = os.path.abspath("/cllab/cuda.h")


class Cpp(IntEnum):
    UNEXPOSED_DECLARATION = 1
    CLASS = 4
    FIELD = 6
    METHOD = 21
    NAMESPACE = 22
    LINKAGE = 23
    CONSTRUCTOR = 24
    DESTRUCTOR = 25
    CONVERSION = 26
    FUNCTION_TEMPLATE = 30
    CLASS_TEMPLATE = 31
    PARTIAL_SPECIALISATION = 32
    BASE = 44
    FIELD_REFERENCE = 47
    CHARACTER = 110
    GNU_NULL = 123
    STATIC_CAST = 124
    REINTERPRET_CAST = 126
    CONST_CAST = 127
    FUNCTIONAL_CAST = 128
    BOOL = 130
    NULLPTR = 131
    THIS = 132
    THROW = 133
    NEW = 134
    DELETE = 135
    PACK_SIZE = 143
    LAMBDA = 144
    TRY = 224
    RANGE_FOR = 225
    CONSTANT = 412  # these are attributes
    DEVICE = 413
    GLOBAL = 414
    SHARED = 416
    ALIGNED = 441
    FRIEND = 603


FUNCTIONS = (
    Kind.FUNCTION,
    Cpp.METHOD,
    Cpp.CONSTRUCTOR,
    Cpp.DESTRUCTOR,
    Cpp.CONVERSION,
    Cpp.FUNCTION_TEMPLATE,
)
RECORDS = (Kind.STRUCT, Kind.UNION, Cpp.CLASS, Cpp.CLASS_TEMPLATE, Cpp.PARTIAL_SPECIALISATION)
_CONTAINERS = (Cpp.UNEXPOSED_DECLARATION, Cpp.NAMESPACE, Cpp.LINKAGE, Cpp.FRIEND, *RECORDS)
_PREPROCESSING = range(500, 504)
_ON_DEVICE = frozenset((Cpp.CONSTANT, Cpp.DEVICE, Cpp.GLOBAL, Cpp.SHARED))


def is_expression(cursor: Cursor) -> bool:
    return Kind.IMPLICIT <= cursor_kind(cursor) < Kind.ATTRIBUTED


def operands(cursor: Cursor) -> list[Cursor]:
    return [each for each in cursor.get_children() if is_expression(each)]


def unwrapped(cursor: Cursor) -> Cursor:
    """Less the brackets and the implicit conversions round it."""
    while cursor_kind(cursor) in (Kind.IMPLICIT, Kind.PARENTHESES) and (inner := operands(cursor)):
        cursor = inner[0]
    return cursor


def names_variable(cursor: Cursor) -> bool:
    """The tree has only the value of a constant one."""
    while cursor_kind(cursor) == Kind.PARENTHESES:
        cursor = operands(cursor)[0]
    target = cursor.referenced if cursor_kind(cursor) == Kind.REFERENCE else None
    return target is not None and cursor_kind(target) == Kind.VARIABLE


def is_address(cursor: Cursor) -> bool:
    """`this` and `&*p` are values, though the tree has a pointer variable for them."""
    kind = cursor_kind(cursor)
    return kind == Cpp.THIS or (kind == Kind.UNARY and Node(cursor, None).operator == "&")


def attributes(declaration: Cursor) -> set[int]:
    return {kind for kind in map(cursor_kind, declaration.get_children()) if 400 <= kind < 500}


def is_on_device(declaration: Cursor) -> bool:
    """A constexpr function counts, since device code may call it."""
    if not _ON_DEVICE.isdisjoint(attributes(declaration)):
        return True
    is_function = cursor_kind(declaration) in FUNCTIONS
    return is_function and re.search(r"\bconstexpr\b", printed_head(declaration)) is not None


def field_initialiser(field: Cursor) -> Cursor | None:
    """Its last child may instead be an array's size."""
    return operands(field)[-1] if is_given_value(field) else None


def is_given_value(declaration: Cursor) -> bool:
    """Whether an = or braces follow its name."""
    pattern = rf"\b{re.escape(declaration.spelling)}\b(\[\d+\])* ?(= |\{{)"
    return re.search(pattern, printed_head(declaration)) is not None


def is_in_main_file(location: SourceLocation) -> bool:
    return getattr(location.file, "name", "") == MAIN_FILE


def is_in_header(location: SourceLocation) -> bool:
    return getattr(location.file, "name", "") == HEADER_FILE


def is_ours(declaration: Cursor) -> bool:
    """Whether the stand-in header declares it."""
    return is_in_header(declaration.canonical.location)


def line_of(cursor: Cursor) -> int:
    """Where it starts. For code from a macro, that is where the macro is used."""
    start = cursor.extent.start
    return int(start.line) if is_in_main_file(start) else 0


def all_declarations(parent: Cursor) -> Iterator[Cursor]:
    """Of the user's, with those in namespaces and structs, but not those in functions."""
    members = [each for each in parent.get_children() if cursor_kind(each) not in _PREPROCESSING]
    own = list(takewhile(lambda each: not is_in_header(each.location), reversed(members)))
    for each in reversed(own):
        yield each
        if cursor_kind(each) in _CONTAINERS:
            yield from all_declarations(each)


@contextmanager
def blaming(cursor: Cursor) -> Iterator[None]:
    """A refusal that has no line yet gets this cursor's."""
    try:
        yield
    except Refusal as refusal:
        at = cursor.location
        raise refusal.placed(at.line, at.column) if is_in_main_file(at) else refusal from None
