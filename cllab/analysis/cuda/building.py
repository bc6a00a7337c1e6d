"""Expressions that mean in OpenCL C what their like means in CUDA C."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

import numpy as np

from cllab.analysis.cuda.builtins import to_integer
from cllab.analysis.cuda.c_types import BOOL, INT, UINT, VOID, Array, CType, Number, Pointer, Record
from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.cuda.tree import Expr, Function, Op, parts

STORES = (Op.ASSIGN, Op.PREFIX, Op.POSTFIX)
SHIFTS = ("<<", ">>")

_EXACT_IN_DOUBLE = 1 << 53
_WRITING_BUILTINS = ("atom", "sincos", "frexp", "modf", "remquo")


def literal(value: float, type_: CType, line: int) -> Expr:
    if isinstance(type_, Number) and type_.is_real:
        with np.errstate(over="ignore"):
            value = float(type_.dtype.type(value))
    elif type_ == BOOL:
        value = int(value != 0)
    elif isinstance(type_, Number):
        limits = np.iinfo(type_.dtype)
        value = (int(value) - limits.min) % (1 << limits.bits) + limits.min
    return Expr(Op.LITERAL, type_, line, value=value)


def zero(type_: CType, line: int) -> Expr:
    is_aggregate = isinstance(type_, Array | Record)
    return Expr(Op.AGGREGATE, type_, line) if is_aggregate else literal(0, type_, line)


def builtin(template: str, type_: CType, line: int, *operands: Expr) -> Expr:
    return Expr(Op.BUILTIN, type_, line, template, operands)


def assign(target: Expr, value: Expr) -> Expr:
    return Expr(Op.ASSIGN, target.type, target.line, "", (target, value))


def stores(target: Expr, value: Expr) -> list[Expr]:
    """The assignments that set a place, which may be an array, to a value."""
    if not isinstance(target.type, Array):
        return [assign(target, value)]
    if value.op is not Op.AGGREGATE:
        raise Refusal("this initial value is not supported", "List its elements in braces.")
    element, line = target.type.element, target.line
    first, found = converted(target, Pointer(element)), []
    for at in range(target.type.count):
        place = Expr(Op.INDEX, element, line, operands=(first, literal(at, INT, line)))
        found += stores(
            place, value.operands[at] if at < len(value.operands) else zero(element, line)
        )
    return found


def sequence(*steps: Expr) -> Expr:
    return reduce(lambda a, b: Expr(Op.BINARY, b.type, a.line, ",", (a, b)), steps)


def negated(condition: Expr) -> Expr:
    return Expr(Op.UNARY, BOOL, condition.line, "!", (condition,))


def converted(value: Expr, to: CType) -> Expr:
    """A bool is a byte, so that it can be a kernel's parameter, and has to be kept at 0 or 1."""
    if isinstance(value.type, Array) and not isinstance(to, Array):
        value = Expr(Op.DECAY, Pointer(value.type.element), value.line, operands=(value,))
    source, line = value.type, value.line
    if source == to:
        return value
    if to == VOID:
        return Expr(Op.CAST, to, line, operands=(value,))
    if source == VOID:
        raise Refusal("the value that printf returns is not supported", "Call it on its own.")
    if not isinstance(source, Number | Pointer) or not isinstance(to, Number | Pointer):
        raise Refusal("this conversion is not supported", "Copy the fields one by one.")
    if value.op is Op.LITERAL and _folds(value.value, to):
        return literal(value.value, to, line)
    if to == BOOL:
        return Expr(Op.BINARY, BOOL, line, "!=", (value, zero(source, line)))
    if isinstance(to, Pointer) and not isinstance(source, Pointer):
        raise Refusal(
            "a pointer made from an integer is not supported",
            "OpenCL has to know which memory it points to. Add an offset to a pointer instead, as "
            "in (char *)p + bytes.",
        )
    if isinstance(source, Pointer) and replace(source, const=True) == to and _is_flat(source):
        return replace(value, type=to)  # as C does by itself
    if isinstance(source, Number) and isinstance(to, Number) and _is_clamped(source, to):
        return builtin(to_integer(source.name, to.name), to, line, value)
    return Expr(Op.CAST, to, line, operands=(value,))


def _is_flat(pointer: Pointer) -> bool:
    return isinstance(pointer.target, Number | Record)


def _folds(value: float, to: Number | Pointer) -> bool:
    if isinstance(to, Pointer):
        return value == 0
    if to.is_real:
        return isinstance(value, float) or abs(value) < _EXACT_IN_DOUBLE
    return to == BOOL or isinstance(value, int) or 0 <= value < 128


def _is_clamped(source: CType, to: CType) -> bool:
    """CUDA defines these for floats that are out of range. For narrower integers it does not."""
    is_wide = isinstance(to, Number) and not to.is_real and to.dtype.itemsize >= 4
    return is_wide and isinstance(source, Number) and source.is_real


def binary(operator: str, left: Expr, right: Expr, type_: CType) -> Expr:
    """OpenCL C takes a shift's count modulo the width, where NVIDIA's GPUs shift every bit out."""
    if operator in SHIFTS and not _is_small_count(right, left.type):
        name = f"cuda_shift_{'left' if operator == '<<' else 'right'}_{getattr(type_, 'name', '')}"
        return builtin(f"{name}({{0}}, {{1}})", type_, left.line, left, converted(right, UINT))
    return Expr(Op.BINARY, type_, left.line, operator, (left, right))


def _is_small_count(count: Expr, shifted: CType) -> bool:
    bits = 8 * max(shifted.dtype.itemsize, 4) if isinstance(shifted, Number) else 0
    return count.op is Op.LITERAL and 0 <= count.value < bits


def is_same_in_opencl(update: Expr) -> bool:
    """Whether `a op= b` needs none of the care that `converted` and `binary` take."""
    target, value = update.operands
    if update.text in SHIFTS:
        return target.type != BOOL and _is_small_count(value, target.type)
    return target.type != BOOL and not _is_clamped(value.type, target.type)


def spelt_out(update: Expr, function: Function) -> tuple[list[Expr], Expr]:
    """`a op= b` as what has to be done first, and then `a = a op b`."""
    (target, value), first = update.operands, []
    if has_effects(value) or has_effects(target):
        kept = function.temporary(value.type, value.line)
        first, value = [assign(kept, value)], kept
    if has_effects(target):
        where = address_of(target, function, volatile=update.is_volatile)
        pointer = function.temporary(where.type, target.line)
        first, target = [*first, assign(pointer, where)], pointed_to(pointer)
    if update.text:
        type_ = value.type
        if update.text in SHIFTS or isinstance(target.type, Pointer):
            is_narrow = isinstance(target.type, Number) and target.type.dtype.itemsize < 4
            type_ = INT if is_narrow else target.type
        value = converted(binary(update.text, converted(target, type_), value, type_), target.type)
    return first, replace(update, text="", operands=(target, value))


def may_write_memory(node: Expr) -> bool:
    """Of the node itself, not of its operands. A store to a named variable does not count."""
    if node.op in STORES:
        return root_of(node.operands[0]).op is not Op.NAME
    if node.op is Op.BUILTIN:
        return any(name in node.text for name in _WRITING_BUILTINS)
    return node.op in (Op.CALL, Op.COLLECTIVE)


def has_effects(value: Expr) -> bool:
    return any(each.op in STORES or may_write_memory(each) for each in parts(value))


def is_constant(value: Expr) -> bool:
    return all(each.op in (Op.LITERAL, Op.STRING, Op.AGGREGATE) for each in parts(value))


def root_of(place: Expr) -> Expr:
    """The variable that a place lies in, or else the step that goes through a pointer."""
    while True:
        if place.op is Op.MEMBER:
            place = place.operands[0]
        elif place.op in (Op.INDEX, Op.DEREF) and place.operands[0].op is Op.DECAY:
            place = place.operands[0].operands[0]
        else:
            return place


def pointed_to(pointer: Expr) -> Expr:
    assert isinstance(pointer.type, Pointer)
    if pointer.op is Op.ADDRESS and pointer.operands[0].type == pointer.type.target:
        return pointer.operands[0]
    return Expr(Op.DEREF, pointer.type.target, pointer.line, operands=(pointer,))


def is_place(value: Expr) -> bool:
    """Whether C++ takes it as an lvalue. C takes fewer."""
    if value.op is Op.CONDITIONAL:
        return _all_places(value.operands[1:])
    if value.op is Op.BINARY:
        return value.text == "," and is_place(value.operands[1])
    if value.op is Op.MEMBER:
        return is_place(value.operands[0])
    return value.op in (Op.NAME, Op.INDEX, Op.DEREF, Op.STRING, Op.ASSIGN, Op.PREFIX)


def copied(value: Expr) -> Expr:
    """The same value, but no place, so that a reference to it is one to a temporary."""
    return Expr(Op.CAST, value.type, value.line, operands=(value,)) if is_place(value) else value


def _all_places(values: Iterable[Expr]) -> bool:
    return all(map(is_place, values))


def as_place(value: Expr, function: Function) -> Expr:
    """In a form that C can assign to, or take the address of. A mere value gets a temporary."""
    if value.op is Op.MEMBER:
        return replace(value, operands=(as_place(value.operands[0], function),))
    if value.op in (Op.NAME, Op.INDEX, Op.DEREF, Op.STRING):
        return value
    return pointed_to(address_of(value, function))


def address_of(value: Expr, function: Function, *, volatile: bool = False) -> Expr:
    type_, line = Pointer(value.type, volatile=volatile), value.line
    if not is_place(value) and value.op is not Op.MEMBER:
        if isinstance(value.type, Array):
            raise Refusal("a temporary array is not supported", "Declare it as a variable.")
        kept = function.temporary(value.type, line)
        return sequence(assign(kept, value), address_of(kept, function))
    if value.op is Op.CONDITIONAL:
        test, *arms = value.operands
        return Expr(value.op, type_, line, "", (test, *(address_of(a, function) for a in arms)))
    if value.op is Op.BINARY:
        return sequence(value.operands[0], address_of(value.operands[1], function))
    if value.op in (Op.ASSIGN, Op.PREFIX):
        target, *rest = value.operands
        if has_effects(target):
            raise Refusal("this use of an assignment's result is not supported", "Split it in two.")
        return sequence(replace(value, operands=(target, *rest)), address_of(target, function))
    if value.op is Op.DEREF:
        return value.operands[0]
    return Expr(Op.ADDRESS, type_, line, operands=(as_place(value, function),))
