"""Clang's expressions as the compiler's. What has no rule here is refused."""

from collections.abc import Callable
from dataclasses import replace

from clang.cindex import Cursor

from cllab.analysis.cuda import building
from cllab.analysis.cuda.building import as_place, builtin, converted, literal, pointed_to
from cllab.analysis.cuda.c_types import INT, UINT, VOID, Array, Number, Pointer, Record
from cllab.analysis.cuda.read.calls import object_of, read_call, written_object
from cllab.analysis.cuda.read.cursors import (
    Cpp,
    blaming,
    is_address,
    is_ours,
    line_of,
    names_variable,
    operands,
)
from cllab.analysis.cuda.read.initialisers import default, whole_list
from cllab.analysis.cuda.read.scope import Scope
from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.cuda.tree import Expr, Op
from cllab.analysis.parse import syntax
from cllab.analysis.parse.syntax import Kind, Node, cursor_kind

_IDS = {
    "threadIdx": "get_local_id",
    "blockIdx": "get_group_id",
    "blockDim": "get_local_size",
    "gridDim": "get_num_groups",
}
_NO_HEAP = "Pass an array for the kernel to work in."
_REFUSED: dict[int, tuple[str, str]] = {
    Cpp.LAMBDA: ("lambdas are not supported", "Write a __device__ function."),
    Cpp.NEW: ("new is not supported", _NO_HEAP),
    Cpp.DELETE: ("delete is not supported", _NO_HEAP),
    Cpp.THROW: ("exceptions are not supported", "Use assert."),
    Kind.STATEMENT_EXPRESSION: ("({ ... }) is not supported", "Write a __device__ function."),
}
_UNKNOWN = ("this kind of expression is not supported", "Write it with plainer C.")


def read_expression(scope: Scope, cursor: Cursor) -> Expr:
    with blaming(cursor):
        if (kind := cursor_kind(cursor)) not in _READERS:
            raise Refusal(*_REFUSED.get(kind, _UNKNOWN))
        return _READERS[kind](scope, cursor)


def _constant(scope: Scope, cursor: Cursor) -> Expr:
    type_, value = scope.types.read(cursor.type), syntax.constant_value(cursor)
    if value is None or not isinstance(type_, Number):
        raise Refusal(*_UNKNOWN)
    return literal(value, type_, line_of(cursor))


def _null(scope: Scope, cursor: Cursor) -> Expr:
    return literal(0, Pointer(VOID), line_of(cursor))


def _string(scope: Scope, cursor: Cursor) -> Expr:
    if not cursor.spelling.startswith('"'):
        raise Refusal("wide strings are not supported")
    text = cursor.spelling.replace("?", r"\?")  # OpenCL C has trigraphs
    return Expr(Op.STRING, scope.types.read(cursor.type), line_of(cursor), text)


def _implicit(scope: Scope, cursor: Cursor) -> Expr:
    """A conversion has the extent of its operand. What else libclang hides has to be constant."""
    inner = operands(cursor)
    if len(inner) != 1 or inner[0].extent != cursor.extent:
        if inner:
            raise Refusal(*_UNKNOWN)
        if isinstance(type_ := scope.types.read(cursor.type), Array | Record):
            return default(scope, cursor.type, line_of(cursor))  # as a constructor's `: z()` gives
        return _null(scope, cursor) if isinstance(type_, Pointer) else _constant(scope, cursor)
    value = scope.expression(inner[0])
    if isinstance(value.type, Array) and scope.types.read(cursor.type) == value.type:
        return value
    if value.type == VOID:
        return value
    if isinstance(value.type, Array):
        value = as_place(value, scope.function)
    result = converted(value, scope.types.value(cursor.type))
    # Types that are one in OpenCL C, such as long and long long, are two in C++.
    kinds = {syntax.type_kind(each.type.get_canonical()) for each in (cursor, inner[0])}
    return building.copied(result) if isinstance(result.type, Number) and len(kinds) > 1 else result


def _cast(scope: Scope, cursor: Cursor) -> Expr:
    """libclang shows `(int &)x` with the type int, but with no load of x below it."""
    inner = operands(cursor)[-1]
    value, to = scope.expression(inner), scope.types.read(cursor.type)
    canonical = cursor.type.get_canonical()
    is_const, is_volatile = canonical.is_const_qualified(), canonical.is_volatile_qualified()
    is_loaded = cursor_kind(inner) == Kind.IMPLICIT and not (is_const or is_volatile)
    is_loaded = is_loaded and not _is_own_conversion(inner)
    is_place = building.is_place(value) or names_variable(inner)
    if to != VOID and is_place and not is_loaded and not _is_value(inner):
        address = building.address_of(value, scope.function)
        return pointed_to(converted(address, Pointer(to, is_const, is_volatile)))
    return building.copied(converted(value, to))


def _is_own_conversion(implicit: Cursor) -> bool:
    """Whether it only calls a struct's `operator T`, with no load of the result."""
    return any(
        cursor_kind(call) == Kind.CALL
        and call.referenced is not None
        and cursor_kind(call.referenced) == Cpp.CONVERSION
        and call.extent == operands(call)[0].extent  # else it is written, with its brackets
        for call in operands(implicit)
    )


def _is_value(cursor: Cursor) -> bool:
    """Whether C++ takes it as a value, though the tree has a place for it."""
    kind = cursor_kind(cursor)
    if kind in (Kind.PARENTHESES, Kind.CONDITIONAL) or Node(cursor, None).operator == ",":
        last = operands(cursor)[-1]
        return cursor_kind(last) == Kind.IMPLICIT or _is_value(last)
    if kind == Kind.CALL:
        return cursor_kind(cursor.referenced) == Cpp.CONSTRUCTOR
    return kind == Kind.INITIALISERS or is_address(cursor)


def _reference(scope: Scope, cursor: Cursor) -> Expr:
    target, line = cursor.referenced, line_of(cursor)
    kind = cursor_kind(target) if target is not None else Kind.ENUMERATOR
    if kind in (Kind.FUNCTION, Cpp.METHOD):
        scope.types.read(cursor.type)  # which refuses it
    if kind not in (Kind.VARIABLE, Kind.PARAMETER):
        return _constant(scope, cursor)
    if known := scope.names.get(syntax.identity(target)):
        return _on_line(known, line)
    if target.spelling in _IDS and is_ours(target):
        ids = tuple(_id(_IDS[target.spelling], axis, line) for axis in range(3))
        return Expr(Op.AGGREGATE, scope.types.read(cursor.type), line, operands=ids)
    is_number = isinstance(scope.types.read(cursor.type), Number)
    if is_number and syntax.constant_value(cursor) is not None:
        return _constant(scope, cursor)
    return scope.outer(target, line)


def _on_line(value: Expr, line: int) -> Expr:
    return replace(value, line=line, operands=tuple(_on_line(e, line) for e in value.operands))


def _id(function: str, axis: int, line: int) -> Expr:
    return builtin(f"(uint){function}({axis})", UINT, line)


def _member(scope: Scope, cursor: Cursor) -> Expr:
    if cursor.referenced is None or cursor_kind(cursor.referenced) != Cpp.FIELD:
        value, written = _reference(scope, cursor), written_object(cursor)
        if written is None or names_variable(written):
            return value
        first = scope.expression(written)  # a static member's object is still worked out
        is_needed = building.has_effects(first)
        return building.sequence(converted(first, VOID), value) if is_needed else value
    found = operands(cursor)
    target = found[0].referenced if found and cursor_kind(found[0]) == Kind.REFERENCE else None
    if target is not None and target.spelling in _IDS and is_ours(target):
        return _id(_IDS[target.spelling], "xyz".index(cursor.spelling), line_of(cursor))
    owner = object_of(scope, cursor)
    if not isinstance(owner.type, Record):
        raise Refusal(*_UNKNOWN)
    type_ = next(each.type for each in owner.type.fields if each.name == cursor.spelling)
    return Expr(Op.MEMBER, type_, line_of(cursor), cursor.spelling, (owner,))


def _this(scope: Scope, cursor: Cursor) -> Expr:
    this = _on_line(object_of(scope, cursor), line_of(cursor))
    return converted(building.address_of(this, scope.function), scope.types.read(cursor.type))


def _subscript(scope: Scope, cursor: Cursor) -> Expr:
    pointer, index = (scope.expression(each) for each in operands(cursor))
    if isinstance(pointer.type, Number):
        pointer, index = index, pointer
    if isinstance(pointer.type, Array):
        pointer = converted(pointer, Pointer(pointer.type.element))
    assert isinstance(pointer.type, Pointer)
    return Expr(Op.INDEX, pointer.type.target, line_of(cursor), operands=(pointer, index))


def _unary(scope: Scope, cursor: Cursor) -> Expr:
    (inner,), operator, line = operands(cursor), Node(cursor, None).operator, line_of(cursor)
    value = scope.expression(inner)
    if operator == "*":
        return replace(pointed_to(value), line=line)
    type_ = scope.types.value(cursor.type)
    if operator == "&":
        return converted(building.address_of(value, scope.function), type_)
    if operator in ("++", "--"):
        op = Op.POSTFIX if syntax.is_postfix(cursor) else Op.PREFIX
        step = Expr(op, value.type, line, operator, (as_place(value, scope.function),))
        is_volatile = inner.type.get_canonical().is_volatile_qualified()
        return _as_store(scope, step) if is_volatile and isinstance(step.type, Number) else step
    if operator not in ("+", "-", "~", "!"):
        raise Refusal(*_UNKNOWN)
    if operator == "-" and value.op is Op.LITERAL:
        return literal(-value.value, type_, line)
    if operator == "+":
        return Expr(Op.CAST, type_, line, operands=(value,))
    return Expr(Op.UNARY, type_, line, operator, (value,))


def _as_store(scope: Scope, step: Expr) -> Expr:
    """A volatile ++ or -- as an assignment, which a warp may have to make in step."""
    (target,), type_ = step.operands, step.type
    wide = INT if isinstance(type_, Number) and type_.dtype.itemsize < 4 else type_
    one = literal(1, wide, step.line)
    update = replace(building.assign(target, one), text=step.text[0], is_volatile=True)
    if step.op is Op.PREFIX:
        return update
    first, store = building.spelt_out(update, scope.function)
    target, old = store.operands[0], scope.function.temporary(type_, step.line)
    new = converted(building.binary(update.text, converted(old, wide), one, wide), type_)
    store = replace(store, operands=(target, new))
    return building.sequence(*first, building.assign(old, target), store, building.copied(old))


def _binary(scope: Scope, cursor: Cursor) -> Expr:
    (first, second), node = operands(cursor), Node(cursor, None)
    left, right = scope.expression(first), scope.expression(second)
    is_update = node.kind == Kind.COMPOUND_ASSIGNMENT
    if is_update or node.operator == "=":
        store = replace(
            building.assign(as_place(left, scope.function), right),
            text=node.compound_operator if is_update else "",
            is_volatile=first.type.get_canonical().is_volatile_qualified(),
        )
        if not is_update or building.is_same_in_opencl(store):
            return store
        before, store = building.spelt_out(store, scope.function)
        return building.sequence(*before, store)
    if node.operator == ",":
        return building.sequence(left, right)
    if node.operator in (".*", "->*", "<=>"):
        raise Refusal(f"the operator {node.operator} is not supported")
    result = building.binary(node.operator, left, right, scope.types.value(cursor.type))
    return _in_whole_range(result) or result


def _in_whole_range(value: Expr) -> Expr | None:
    """The usual global index and grid size, in the form that the analyses of a launch know."""

    def texts(node: Expr, operator: str) -> set[str]:
        is_match = node.op is Op.BINARY and node.text == operator
        return {each.text for each in node.operands if each.op is Op.BUILTIN} if is_match else set()

    for axis in range(3):
        thread, block, size, count = (_id(name, axis, 0).text for name in _IDS.values())
        if texts(value, "*") == {size, count}:
            return _id("get_global_size", axis, value.line)
        is_sum = texts(value, "+") == {thread}
        if is_sum and any(texts(each, "*") == {block, size} for each in value.operands):
            return _id("get_global_id", axis, value.line)
    return None


def _conditional(scope: Scope, cursor: Cursor) -> Expr:
    test, *arms = (scope.expression(each) for each in operands(cursor))
    type_ = scope.types.value(cursor.type)
    arms = [converted(each, type_) for each in arms]
    return Expr(Op.CONDITIONAL, type_, line_of(cursor), operands=(test, *arms))


_READERS: dict[int, Callable[[Scope, Cursor], Expr]] = {
    **dict.fromkeys((Kind.INTEGER, Kind.REAL, Cpp.CHARACTER, Cpp.BOOL), _constant),
    **dict.fromkeys((Kind.SIZEOF, Cpp.PACK_SIZE), _constant),
    **dict.fromkeys((Cpp.NULLPTR, Cpp.GNU_NULL), _null),
    **dict.fromkeys((Kind.CAST, Cpp.STATIC_CAST, Cpp.FUNCTIONAL_CAST), _cast),
    **dict.fromkeys((Cpp.REINTERPRET_CAST, Cpp.CONST_CAST), _cast),
    **dict.fromkeys((Kind.BINARY, Kind.COMPOUND_ASSIGNMENT), _binary),
    Kind.STRING: _string,
    Kind.IMPLICIT: _implicit,
    Kind.PARENTHESES: lambda scope, cursor: scope.expression(operands(cursor)[0]),
    Kind.COMPOUND_LITERAL: lambda scope, cursor: scope.expression(operands(cursor)[-1]),
    Kind.INITIALISERS: lambda scope, cursor: whole_list(scope, cursor, cursor.type),
    Kind.REFERENCE: _reference,
    Kind.MEMBER: _member,
    Cpp.THIS: _this,
    Kind.SUBSCRIPT: _subscript,
    Kind.UNARY: _unary,
    Kind.CONDITIONAL: _conditional,
    Kind.CALL: read_call,
}
