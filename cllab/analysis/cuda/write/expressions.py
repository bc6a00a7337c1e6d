"""Expressions as OpenCL C, with no more brackets than they need."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from cllab.analysis.cuda.c_types import DOUBLE, FLOAT, Array, Pointer, Record
from cllab.analysis.cuda.passes.spaces import Version
from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.cuda.tree import Expr, Op, Variable
from cllab.analysis.cuda.write.declarations import TypeWriter
from cllab.analysis.cuda.write.lines import mark, unmarked
from cllab.analysis.cuda.write.names import variable_name

# How tightly each kind of expression binds.
_COMMA, _ASSIGNMENT, _CONDITIONAL, _UNARY, _POSTFIX = 0, 1, 2, 13, 14
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_BINARY = {each: at for at, level in enumerate(_LEVELS, 3) for each in level.split()} | {
    ",": _COMMA
}
_SUFFIXES = {"uint": "u", "long": "L", "ulong": "UL"}


@dataclass
class ExpressionWriter:
    """For one function. `by_pointer` are the outer variables of which it has only the address."""

    types: TypeWriter
    names: Mapping[Variable, str]
    by_pointer: frozenset[Variable] = frozenset()
    version: Version | None = None
    calls: Mapping[Version, tuple[str, list[Variable]]] | None = None  # name and outer variables

    def whole(self, value: Expr) -> str:
        return self._text(value, _COMMA)

    def initial(self, value: Expr) -> str:
        """As it follows the = of a declaration."""
        if value.op is not Op.AGGREGATE:
            return self._text(value, _ASSIGNMENT)
        return f"{{{', '.join([self.initial(each) for each in value.operands]) or 0}}}"

    def address(self, variable: Variable) -> str:
        """Of an outer variable, or of its first element."""
        is_address = variable in self.by_pointer or isinstance(variable.type, Array)
        return "&" * (not is_address) + self.names[variable]

    def _text(self, value: Expr, least: int) -> str:
        text, level = self._written(value)
        is_placed = value.op is Op.BUILTIN or (value.line and value.op is not Op.LITERAL)
        start = mark(value.line) if is_placed else ""
        return start + (text if level >= least else f"({text})")

    def _type(self, value: Expr) -> str:
        return self.types.declared(value.type, self.version.of(value) if self.version else ())

    def _written(self, node: Expr) -> tuple[str, int]:
        text, operands = self._text, node.operands
        match node.op:
            case Op.LITERAL:
                return _literal(node)
            case Op.STRING:
                return node.text, _POSTFIX
            case Op.NAME if node.variable:
                if node.variable in self.by_pointer and not isinstance(node.type, Array):
                    return f"*{self.names[node.variable]}", _UNARY
                return self.names[node.variable], _POSTFIX
            case Op.MEMBER if operands[0].op is Op.DEREF:
                pointer = text(operands[0].operands[0], _POSTFIX)
                return f"{pointer}->{variable_name(node.text)}", _POSTFIX
            case Op.MEMBER:
                return f"{text(operands[0], _POSTFIX)}.{variable_name(node.text)}", _POSTFIX
            case Op.INDEX:
                return f"{text(operands[0], _POSTFIX)}[{self.whole(operands[1])}]", _POSTFIX
            case Op.DECAY:
                return self._written(operands[0])
            case Op.ADDRESS if operands[0].variable and isinstance(operands[0].type, Array):
                return f"({self._type(node)}){text(operands[0], _UNARY)}", _UNARY
            case Op.DEREF | Op.ADDRESS:
                return f"{'*' if node.op is Op.DEREF else '&'}{text(operands[0], _UNARY)}", _UNARY
            case Op.UNARY | Op.PREFIX:
                return node.text + text(operands[0], _POSTFIX), _UNARY
            case Op.POSTFIX:
                return text(operands[0], _POSTFIX) + node.text, _POSTFIX
            case Op.BINARY:
                level, gap = _BINARY[node.text], " " * (node.text != ",")
                left, right = text(operands[0], level), text(operands[1], level + 1)
                return f"{left}{gap}{node.text} {right}", level
            case Op.ASSIGN:
                left, right = text(operands[0], _UNARY), text(operands[1], _ASSIGNMENT)
                return f"{left} {node.text}= {right}", _ASSIGNMENT
            case Op.CONDITIONAL:
                test, yes, no = (text(each, _CONDITIONAL + 1) for each in operands)
                return f"{test} ? {yes} : {no}", _CONDITIONAL
            case Op.CAST if isinstance(node.type, Record):  # which only makes it a value
                return self._written(operands[0])
            case Op.CAST:
                return f"({self._type(node)}){text(operands[0], _UNARY)}", _UNARY
            case Op.AGGREGATE if isinstance(node.type, Record):
                return f"(({self._type(node)}){self.initial(node)})", _POSTFIX
            case Op.BUILTIN:
                return self._builtin(node), _UNARY
            case Op.CALL if self.version and self.calls:
                name, outer = self.calls[self.version.callees[node]]
                given = [text(each, _ASSIGNMENT) for each in operands]
                return f"{name}({', '.join([*given, *map(self.address, outer)])})", _POSTFIX
        raise Refusal("a list in braces is not supported here", "Declare a variable.", node.line)

    def _builtin(self, node: Expr) -> str:
        operands = [self._text(each, _ASSIGNMENT) for each in node.operands]
        if node.text.startswith("CLLAB_ASSERT"):  # which reports the line that it ends on
            return node.text.format(*(f"({unmarked(each)})" for each in operands))
        return node.text.format(*operands)


def _literal(node: Expr) -> tuple[str, int]:
    value, type_ = node.value, node.type
    if type_ in (FLOAT, DOUBLE):
        if not math.isfinite(value):
            word = "-" * (math.copysign(1, value) < 0) + (
                "NAN" if math.isnan(value) else "INFINITY"
            )
            return "(double)" * (type_ == DOUBLE) + word, _UNARY
        text = repr(float(value)) if type_ == DOUBLE else f"{FLOAT.dtype.type(value)!s}f"
        return text, _UNARY if text.startswith("-") else _POSTFIX
    suffix = "" if isinstance(type_, Pointer) else _SUFFIXES.get(getattr(type_, "name", ""), "")
    if value in (-(1 << 31), -(1 << 63)):
        return f"({value + 1}{suffix} - 1)", _POSTFIX
    return f"{value}{suffix}", _UNARY if value < 0 else _POSTFIX
