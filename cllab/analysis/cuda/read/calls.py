"""Calls: of functions, methods, operators, constructors and CUDA's built-ins."""

import re
from collections.abc import Sequence

from clang.cindex import Cursor

from cllab.analysis.cuda.building import (
    address_of,
    as_place,
    assign,
    builtin,
    converted,
    copied,
    has_effects,
    literal,
    pointed_to,
    sequence,
    spelt_out,
)
from cllab.analysis.cuda.c_types import DOUBLE, UINT, VOID, Array, Pointer
from cllab.analysis.cuda.read.cursors import Cpp, is_ours, line_of, operands
from cllab.analysis.cuda.read.declarations import BUILTINS_BY_LINE
from cllab.analysis.cuda.read.initialisers import default, passed
from cllab.analysis.cuda.read.scope import Scope
from cllab.analysis.cuda.read.special_calls import special_call
from cllab.analysis.cuda.read.type_reader import is_reference
from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.cuda.tree import Expr, Op
from cllab.analysis.parse import syntax
from cllab.analysis.parse.syntax import Kind, cursor_kind

_METHODS = (Cpp.METHOD, Cpp.CONVERSION)
_CONSTANT_BUILTINS = ("__builtin_inf", "__builtin_nan", "__builtin_huge_val")


def read_call(scope: Scope, cursor: Cursor) -> Expr:
    callee, given, line = cursor.referenced, list(cursor.get_arguments()), line_of(cursor)
    kind = cursor_kind(callee) if callee is not None else 0
    if kind == Cpp.CONSTRUCTOR:
        return _construction(scope, cursor, callee, given)
    if kind not in (Kind.FUNCTION, *_METHODS):
        raise Refusal("this call is not supported", "Call a function or a method by its name.")
    if callee.spelling.startswith(_CONSTANT_BUILTINS) or (kind in _METHODS and _is_limit(callee)):
        value = syntax.constant_value(cursor)
        assert value is not None
        return literal(value, scope.types.read(cursor.type), line)
    if callee.spelling == "__builtin_expect":
        return Expr(
            Op.CAST, scope.types.read(cursor.type), line, operands=(scope.expression(given[0]),)
        )
    if kind == Kind.FUNCTION and is_ours(callee) and callee.get_definition() is None:
        return _builtin(scope, callee, given, line)

    first, own = [], []
    if kind in _METHODS:
        # An operator's object is its first argument, and a method's is part of its name.
        is_operator = len(given) > len(list(callee.get_arguments()))
        owner = scope.expression(given.pop(0)) if is_operator else _owner(scope, cursor, callee)
        if callee.is_static_method():
            first = [converted(owner, VOID)] if owner else []
        elif callee.is_default_method() and owner:
            return _copy(scope, as_place(owner, scope.function), scope.expression(given[0]))
        elif owner:
            own = [address_of(owner, scope.function)]
    function = scope.callee(callee)
    own = [converted(each, function.params[0].type) for each in own]
    values = (*own, *_arguments(scope, callee, given))
    if _is_assignment(cursor, callee) and any(map(has_effects, values)):  # right side first
        kept = scope.function.temporary(values[1].type, line)
        first, values = [*first, assign(kept, values[1])], (values[0], kept)
    call = sequence(*first, Expr(Op.CALL, function.result, line, "", values, function=function))
    return pointed_to(call) if is_reference(callee.result_type) else call


def _copy(scope: Scope, target: Expr, value: Expr) -> Expr:
    """As for a number, nvcc reads the right side first. g++ would read it last."""
    if target.op is Op.NAME:
        return assign(target, value)
    first, store = spelt_out(assign(target, value), scope.function)
    return sequence(*first, store)


def _kept(scope: Scope, value: Expr, steps: list[Expr]) -> Expr:
    kept = scope.function.temporary(value.type, value.line)
    steps.append(assign(kept, value))
    return kept


def _is_assignment(call: Cursor, callee: Cursor) -> bool:
    """As in `a += b`, where the operator's name stands second."""
    if not re.fullmatch(r"operator([-+*/%&|^]|<<|>>)?=", callee.spelling):
        return False
    arguments = list(call.get_arguments())
    return len(arguments) == 2 and arguments[0].extent.start == call.extent.start


def _is_limit(method: Cursor) -> bool:
    return bool(method.semantic_parent.spelling == "numeric_limits") and is_ours(method)


def _owner(scope: Scope, call: Cursor, method: Cursor) -> Expr | None:
    name = operands(call)[0]
    while cursor_kind(name) in (Kind.IMPLICIT, Kind.PARENTHESES):
        name = operands(name)[0]
    if method.is_static_method() and (
        cursor_kind(name) != Kind.MEMBER or written_object(name) is None
    ):
        return None
    return object_of(scope, name)


def written_object(member: Cursor) -> Cursor | None:
    """Its other operands are a template's arguments."""
    return next((e for e in operands(member) if e.extent.start == member.extent.start), None)


def object_of(scope: Scope, member: Cursor) -> Expr:
    """What stands before the . or the ->, or else `this`."""
    if (written := written_object(member)) is not None:
        owner = scope.expression(written)
        return pointed_to(owner) if isinstance(owner.type, Pointer) else owner
    if scope.this is None:
        raise Refusal(
            "a field's initial value that uses another field is not supported",
            "Set it in a constructor.",
        )
    return scope.this


def _arguments(scope: Scope, callee: Cursor, given: Sequence[Cursor]) -> list[Expr]:
    values = []
    params = list(callee.get_arguments())
    for param, argument in zip(params, given, strict=False):
        is_default = cursor_kind(argument) == Kind.IMPLICIT and argument.extent.start.file is None
        value = syntax.initial_value(param) if is_default and not operands(argument) else None
        values.append(passed(scope, value or argument, param.type, decays=True))
    return values + [scope.expression(each) for each in given[len(params) :]]


def _builtin(scope: Scope, callee: Cursor, given: Sequence[Cursor], line: int) -> Expr:
    values, result = _arguments(scope, callee, given), scope.types.read(callee.result_type)
    known = BUILTINS_BY_LINE.get(callee.canonical.location.line)
    if not (known and known.opencl):
        return special_call(callee.spelling, values, result, line)
    if known.promotes:
        values = [converted(each, DOUBLE) for each in values]
    return builtin(known.opencl, result, line, *values)


def _construction(scope: Scope, cursor: Cursor, constructor: Cursor, given: list[Cursor]) -> Expr:
    type_, line = scope.types.read(cursor.type), line_of(cursor)
    if constructor.is_default_method():
        return copied(scope.expression(given[0])) if given else default(scope, cursor.type, line)
    values = tuple(_arguments(scope, constructor, given))
    element = scope.types.read(syntax.array_layout(cursor.type)[1])
    if is_ours(constructor):
        if len(values) == 1:  # a dim3 from a uint3
            kept = scope.function.temporary(values[0].type, line)
            lanes = tuple(Expr(Op.MEMBER, UINT, line, name, (kept,)) for name in "xyz")
            return sequence(
                assign(kept, values[0]), Expr(Op.AGGREGATE, type_, line, operands=lanes)
            )
        made = Expr(Op.AGGREGATE, element, line, operands=values)
    else:
        first: list[Expr] = []
        if any(map(has_effects, values[1:])):  # braces fix the order
            values = tuple(e if e.op is Op.LITERAL else _kept(scope, e, first) for e in values)
        call = Expr(Op.CALL, element, line, operands=values, function=scope.callee(constructor))
        made = sequence(*first, call)
    for count in reversed(syntax.array_layout(cursor.type)[0]):
        made = Expr(Op.AGGREGATE, Array(made.type, count), line, operands=(made,) * count)
    assert made.type == type_
    return made
