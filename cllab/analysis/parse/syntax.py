"""Function bodies as trees of plain nodes, and the parts of libclang that its bindings lack.

Kinds are libclang's numbers: the bindings' enumerations are slow, and raise on OpenCL's own kinds.
"""

# The bindings keep the numbers of kinds, and their strings, in private members.
# ruff: noqa: SLF001

import ctypes
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from typing import Any

from clang import cindex
from clang.cindex import Cursor, SourceLocation, Type

from cllab.model.signature import Space


class Kind(IntEnum):
    STRUCT = 2
    UNION = 3
    ENUM = 5
    ENUMERATOR = 7
    FUNCTION = 8
    VARIABLE = 9
    PARAMETER = 10
    TYPEDEF = 20
    IMPLICIT = 100  # an implicit cast; also a swizzle, as_type, and whatever libclang hides
    REFERENCE = 101
    MEMBER = 102
    CALL = 103
    BLOCK_LITERAL = 105
    INTEGER = 106
    REAL = 107
    STRING = 109
    PARENTHESES = 111
    UNARY = 112
    SUBSCRIPT = 113
    BINARY = 114
    COMPOUND_ASSIGNMENT = 115
    CONDITIONAL = 116
    CAST = 117
    COMPOUND_LITERAL = 118
    INITIALISERS = 119
    STATEMENT_EXPRESSION = 121
    GENERIC = 122
    SIZEOF = 136
    ATTRIBUTED = 200
    LABEL = 201
    COMPOUND = 202
    CASE = 203
    DEFAULT = 204
    IF = 205
    SWITCH = 206
    WHILE = 207
    DO = 208
    FOR = 209
    GOTO = 210
    CONTINUE = 212
    BREAK = 213
    RETURN = 214
    ASSEMBLY = 215
    EMPTY = 230
    DECLARATIONS = 231
    ASSEMBLY_LABEL = 407


class TypeKind(IntEnum):
    VOID = 2
    BOOL = 3
    DOUBLE = 22
    POINTER = 101
    RECORD = 105
    ENUM = 106
    TYPEDEF = 107
    PROTOTYPE = 111
    ARRAY = 112
    GCC_VECTOR = 113
    OPEN_ARRAY = 114
    ELABORATED = 119
    SAMPLER = 157
    VECTOR = 176
    ATOMIC = 177


IMAGE_KINDS = range(121, 157)
ARRAY_KINDS = (TypeKind.ARRAY, TypeKind.OPEN_ARRAY)
VECTOR_KINDS = (TypeKind.VECTOR, TypeKind.GCC_VECTOR)
HANDLE_KINDS = frozenset((TypeKind.POINTER, *ARRAY_KINDS, *IMAGE_KINDS))  # they lead to memory
UNSIGNED_KINDS = range(4, 13)
SIGNED_KINDS = range(13, 21)
INTEGER_KINDS = (*UNSIGNED_KINDS, *SIGNED_KINDS)
REAL_KINDS = (21, 22, 31, 32)  # float, double, half, _Float16

# CXBinaryOperatorKind and CXUnaryOperatorKind, in order.
_BINARY = (
    "? .* ->* * / % + - << >> <=> < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,"
)
_UNARY = "? ++ -- ++ -- & * + - ~ ! __real __imag __extension__ co_await"
_OPERATORS = {
    Kind.BINARY: ("clang_getCursorBinaryOperatorKind", _BINARY.split()),
    Kind.UNARY: ("clang_getCursorUnaryOperatorKind", _UNARY.split()),
}
_NOT_CODE = (range(40, 100), range(400, 500))  # references to types, and attributes
_SPACES: dict[int, Space] = {1: "global", 2: "local", 3: "constant"}  # by Clang's LangAS
_GENERIC_SPACE = 5
_LEAVES = (Kind.REFERENCE, Kind.INTEGER)
_KERNEL = re.compile(r"\b(__)?kernel\b")
_TERSE_OUTPUT = 17  # CXPrintingPolicy_TerseOutput


class Node:
    """A statement, expression or local declaration."""

    __slots__ = ("children", "cursor", "kind", "parent")

    def __init__(self, cursor: Cursor, parent: "Node | None") -> None:
        self.cursor = cursor
        self.kind: int = cursor._kind_id
        self.parent = parent or self  # the root is its own parent
        self.children: list[Node] = []

    @property
    def type_kind(self) -> int:
        return type_kind(self.cursor.type.get_canonical())

    @property
    def is_vector(self) -> bool:
        return self.type_kind in VECTOR_KINDS

    @property
    def operator(self) -> str:
        """Of a unary or binary node; empty for any other."""
        if self.kind not in _OPERATORS:
            return ""
        name, spellings = _OPERATORS[Kind(self.kind)]
        return str(spellings[_function(name, ctypes.c_int, Cursor)(self.cursor)])

    @property
    def compound_operator(self) -> str:
        """The + of a += node."""
        name, spellings = _OPERATORS[Kind.BINARY]
        return str(spellings[_function(name, ctypes.c_int, Cursor)(self.cursor)][:-1])

    @property
    def target(self) -> Cursor | None:
        """The declaration that a reference or call names."""
        return self.cursor.referenced

    def bare(self) -> "Node":
        """Without parentheses and implicit casts that keep the kind of type."""
        node = self
        while node.kind in (Kind.PARENTHESES, Kind.IMPLICIT) and len(node.children) == 1:
            if node.type_kind != node.children[0].type_kind:
                break
            node = node.children[0]
        return node


def walk(root: Cursor) -> list[Node]:
    """Every node below and including `root`, parents first. Uses no recursion."""
    nodes = [Node(root, None)]

    def visit(cursor: Cursor, _parent: Cursor, _data: object) -> int:
        if not any(cursor._kind_id in kinds for kinds in _NOT_CODE):
            cursor._tu = root._tu
            child = Node(cursor, parent)
            parent.children.append(child)
            nodes.append(child)
        return 1  # go on to the next sibling

    visit_children = cindex.conf.lib.clang_visitChildren
    visitor = visit_children.argtypes[1](visit)
    for parent in nodes:
        if parent.kind not in _LEAVES:
            visit_children(parent.cursor, visitor, None)
    return nodes


def declarations(unit: cindex.TranslationUnit) -> Iterator[Cursor]:
    """The top-level declarations of the main file, those that macros make included."""
    cursors = list(unit.cursor.get_children())
    start = len(cursors)
    while start and getattr(cursors[start - 1].location.file, "name", None) in (
        unit.spelling,
        None,
    ):
        start -= 1
    return (cursor for cursor in cursors[start:] if cursor.location.file)


def identity(declaration: Cursor) -> int:
    """A key for a declaration, good for as long as its translation unit lives."""
    return int(declaration.data[0])


def cursor_kind(cursor: Cursor) -> int:
    return int(cursor._kind_id)


def type_kind(type_: Type) -> int:
    return int(type_._kind_id)


def space_of(type_: Type) -> Space:
    """The generic space counts as private."""
    return _SPACES.get(type_.get_canonical().get_address_space(), "private")


def is_generic(type_: Type) -> bool:
    return bool(type_.get_canonical().get_address_space() == _GENERIC_SPACE)


def array_layout(type_: Type) -> tuple[tuple[int, ...], Type]:
    """An array's shape and its innermost element. Any other type is its own element."""
    shape, type_ = [], type_.get_canonical()
    while type_kind(type_) in ARRAY_KINDS:
        shape.append(type_.get_array_size())
        type_ = type_.element_type.get_canonical()
    return tuple(shape), type_


def body_of(declaration: Cursor) -> Cursor | None:
    children = declaration.get_children() if cursor_kind(declaration) == Kind.FUNCTION else ()
    return next((each for each in children if cursor_kind(each) == Kind.COMPOUND), None)


def span(cursor: Cursor) -> tuple[int, int]:
    extent = cursor.extent
    return offset_of(extent.start), offset_of(extent.end)


def offset_of(location: SourceLocation) -> int:
    """Inside the argument of a macro such as as_float, the bindings give the macro's offset."""
    offset = ctypes.c_uint()
    file_location = _function("clang_getFileLocation", None, SourceLocation, *[ctypes.c_void_p] * 4)
    file_location(location, None, None, None, ctypes.byref(offset))
    return offset.value


def is_invalid(declaration: Cursor) -> bool:
    return bool(_function("clang_isInvalidDeclaration", ctypes.c_uint, Cursor)(declaration))


def is_anonymous_member(record: Cursor) -> bool:
    return bool(_function("clang_Cursor_isAnonymousRecordDecl", ctypes.c_uint, Cursor)(record))


def atomic_value_type(atomic: Type) -> Type:
    value = _function("clang_Type_getValueType", Type, Type)(atomic)
    value._tu = atomic._tu
    return value


def contained_types(type_: Type) -> Iterator[Type]:
    """The type, its elements and fields, and all that it points to."""
    types, records = [type_], set()
    for each in types:
        each = each.get_canonical()
        yield each
        kind = type_kind(each)
        if kind == TypeKind.POINTER:
            types.append(each.get_pointee())
        elif kind in (*ARRAY_KINDS, *VECTOR_KINDS):
            types.append(each.element_type)
        elif kind == TypeKind.ATOMIC:
            types.append(atomic_value_type(each))
        elif kind == TypeKind.RECORD and identity(each.get_declaration()) not in records:
            records.add(identity(each.get_declaration()))
            types += (field.type for field in each.get_fields())


def integer_value(expression: Cursor) -> int | None:
    """The value of a constant integer expression."""
    value = _evaluate(expression)
    return value if isinstance(value, int) else None


def real_value(expression: Cursor) -> float | None:
    """The value of a constant floating-point expression."""
    value = _evaluate(expression)
    return value if isinstance(value, float) else None


def constant_value(expression: Cursor) -> int | float | None:
    """The value of a number that is known at compile time. It overlooks any side effect."""
    return _evaluate(expression)


def is_constant(expression: Cursor) -> bool:
    return _evaluate(expression) is not None


def _evaluate(expression: Cursor) -> int | float | None:
    pointer = ctypes.c_void_p
    result = _function("clang_Cursor_Evaluate", pointer, Cursor)(expression)
    if not result:
        return None
    kind = _function("clang_EvalResult_getKind", ctypes.c_int, pointer)(result)
    value: int | float | None = None
    if kind == 1:  # CXEval_Int
        value = _function("clang_EvalResult_getAsLongLong", ctypes.c_longlong, pointer)(result)
    elif kind == 2:  # CXEval_Float
        value = _function("clang_EvalResult_getAsDouble", ctypes.c_double, pointer)(result)
    _function("clang_EvalResult_dispose", None, pointer)(result)
    return value


def initialiser_of(variable: Node) -> Node | None:
    """Its last child may instead be an array's size, or the operand of typeof."""
    found = _function("clang_Cursor_getVarDeclInitializer", Cursor, Cursor)(variable.cursor)
    is_expression = Kind.IMPLICIT <= cursor_kind(found) < Kind.COMPOUND
    return variable.children[-1] if is_expression and variable.children else None


def initial_value(variable: Cursor) -> Cursor | None:
    """A variable's initialiser, or a parameter's default."""
    found = _function("clang_Cursor_getVarDeclInitializer", Cursor, Cursor)(variable)
    found._tu = variable._tu
    return found if Kind.IMPLICIT <= cursor_kind(found) < Kind.ATTRIBUTED else None


def template_of(declaration: Cursor) -> Cursor | None:
    """The C++ template that it was made from."""
    return cindex.conf.lib.clang_getSpecializedCursorTemplate(declaration)


def is_postfix(unary: Cursor) -> bool:
    return _function("clang_getCursorUnaryOperatorKind", ctypes.c_int, Cursor)(unary) in (1, 2)


def skipped_spans(unit: cindex.TranslationUnit) -> list[tuple[int, int]]:
    """The main file's stretches that an #if leaves out. It needs a detailed record."""
    pointer = ctypes.c_void_p
    ranges = _function("clang_getSkippedRanges", ctypes.POINTER(_Ranges), pointer, pointer)(
        unit, unit.get_file(unit.spelling)
    )
    found = ranges.contents.ranges[: ranges.contents.count]
    spans = [(each.start.offset, each.end.offset) for each in found]
    _function("clang_disposeSourceRangeList", None, pointer)(ranges)
    return spans


class _Ranges(ctypes.Structure):
    _fields_ = (("count", ctypes.c_uint), ("ranges", ctypes.POINTER(cindex.SourceRange)))


def kernel_heads(functions: Iterable[Cursor]) -> dict[str, str]:
    """By each kernel's name, the heads of all its declarations: any may carry an attribute."""
    heads: dict[str, str] = {}
    for each in functions:
        heads[each.spelling] = f"{heads.get(each.spelling, '')} {printed_head(each)}"
    return {name: head for name, head in heads.items() if _KERNEL.search(head)}


def printed_head(function: Cursor) -> str:
    """A function's declaration as Clang prints it: macros expanded, attributes evaluated."""
    pointer, integer = ctypes.c_void_p, ctypes.c_int
    policy = _function("clang_getCursorPrintingPolicy", pointer, Cursor)(function)
    set_property = _function("clang_PrintingPolicy_setProperty", None, pointer, integer, integer)
    set_property(policy, _TERSE_OUTPUT, 1)
    text = _function("clang_getCursorPrettyPrinted", cindex._CXString, Cursor, pointer)(
        function, policy
    )
    _function("clang_PrintingPolicy_dispose", None, pointer)(policy)
    return str(cindex._CXString.from_result(text))


@cache
def _function(name: str, result: Any, *arguments: Any) -> Any:
    function = cindex.conf.lib[name]  # a new object, so the bindings' own settings are untouched
    function.restype = result
    function.argtypes = arguments
    return function
