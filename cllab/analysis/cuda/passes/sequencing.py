"""The orders that C++17 fixes and C does not, kept by a temporary wherever they could show.

They are an assignment's right side before its left, and the left of `[]`, `<<` and `>>` first.
"""

from dataclasses import replace

from cllab.analysis.cuda.building import (
    SHIFTS,
    STORES,
    assign,
    may_write_memory,
    pointed_to,
    root_of,
    sequence,
)
from cllab.analysis.cuda.tree import Expr, Function, Op, Variable, expressions, parts, rewritten

_Places = set[Variable | None]  # None stands for all that a pointer can reach


def fix_order(function: Function) -> None:
    effects = _Effects(function)

    def ordered(node: Expr) -> Expr:
        if node.op is Op.ASSIGN:
            target, value = node.operands
            stores_twice = _variable(target) in _stored(value) - {None}
            reads = effects.reads(target) if node.text else effects.reads_for_address(target)
            if stores_twice or effects.clash(value, target, reads):
                kept = function.temporary(value.type, value.line)
                return sequence(assign(kept, value), replace(node, operands=(target, kept)))
        elif node.op is Op.INDEX or _is_shift(node):
            first, second = node.operands
            if effects.clash(first, second, effects.reads(second)):
                kept = function.temporary(first.type, first.line)
                if node.op is not Op.INDEX:
                    return sequence(assign(kept, first), replace(node, operands=(kept, second)))
                moved = Expr(Op.BINARY, first.type, node.line, "+", (kept, second))
                return pointed_to(sequence(assign(kept, first), moved))
        return node

    function.body = rewritten(function.body, ordered)


def _is_shift(node: Expr) -> bool:
    return (node.op is Op.BINARY and node.text in SHIFTS) or node.text.startswith("cuda_shift_")


def _variable(place: Expr) -> Variable | None:
    return root_of(place).variable


def _stored(value: Expr) -> _Places:
    return {_variable(each.operands[0]) for each in parts(value) if each.op in STORES}


class _Effects:
    def __init__(self, function: Function) -> None:
        nodes = expressions(function.body)
        indexed = {id(each.operands[0]) for each in nodes if each.op is Op.INDEX}
        self._reachable = {
            _variable(each.operands[0])
            for each in nodes
            if each.op is Op.ADDRESS or (each.op is Op.DECAY and id(each) not in indexed)
        }

    def clash(self, first: Expr, second: Expr, second_reads: _Places) -> bool:
        writes = self._writes(second)
        return bool(
            self._writes(first) & (second_reads | writes) or (writes and writes & self.reads(first))
        )

    def reads(self, value: Expr) -> _Places:
        if value.op in (Op.ADDRESS, Op.DECAY):
            return self.reads_for_address(value.operands[0])
        found = {place for each in value.operands for place in self.reads(each)}
        if value.op in (Op.NAME, Op.INDEX, Op.DEREF):
            found.add(self._place(_variable(value)))
        return found | {None} if may_write_memory(value) else found

    def reads_for_address(self, place: Expr) -> _Places:
        if place.op is Op.MEMBER:
            return self.reads_for_address(place.operands[0])
        return {found for each in place.operands for found in self.reads(each)}

    def _writes(self, value: Expr) -> _Places:
        calls = (each for each in parts(value) if each.op is not Op.COLLECTIVE)
        return {*map(self._place, _stored(value)), *(None for e in calls if may_write_memory(e))}

    def _place(self, variable: Variable | None) -> Variable | None:
        is_own = variable is not None and variable.storage in ("private", "temporary")
        return variable if is_own and variable not in self._reachable else None
