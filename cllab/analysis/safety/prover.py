"""Runs a kernel without loops on symbols, to find what a launch must meet to be safe.

It fails closed: whatever is not named here raises Uncertain, and then nothing is proved.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from cllab.analysis import index_algebra as algebra
from cllab.analysis.accesses.indexing import IMAGE_DIMENSIONS, constant_axis, lane_of, may_swizzle
from cllab.analysis.index_algebra import Polynomial, Uncertain, formula
from cllab.analysis.parse import syntax
from cllab.analysis.parse.call_graph import CallGraph, Definition
from cllab.analysis.parse.syntax import Kind, Node, TypeKind, cursor_kind, identity
from cllab.analysis.safety.elements import Elements
from cllab.analysis.safety.numbers import (
    Arithmetic,
    NumberType,
    Value,
    anything,
    constant,
    number_type,
)
from cllab.analysis.safety.paths import Path
from cllab.model.safety import Safety
from cllab.model.signature import Param

# These make no NaN of finite numbers, and overflow no integer.
_HARMLESS = re.compile(
    r"fma|mad|fmin|fmax|fabs|min|max|clamp|floor|ceil|trunc|round|rint|copysign|sign|step|mix|dot"
    r"|cross|sin|cos|tanh|atan|select|abs|abs_diff|popcount|is(nan|inf|finite)|(add|sub)_sat"
    r"|convert_(float|double)\w*|convert_[a-z]+\d*_sat\w*"
)
_IMAGE_SIDES = ("get_image_width", "get_image_height", "get_image_depth")
_COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
_LOOPS = (Kind.FOR, Kind.WHILE, Kind.DO)
_MAX_NODES = 1500  # of the kernel and each call that it makes, so that a build is not slowed


def find_safety(kernel: Definition, params: Sequence[Param], calls: CallGraph) -> Safety | None:
    prover = _Prover(kernel, params, calls)
    try:
        prover.run()
    except (Uncertain, RecursionError):
        return None
    return Safety(prover.elements.arrays, prover.arithmetic.ranges)


class _Prover:
    def __init__(self, kernel: Definition, params: Sequence[Param], calls: CallGraph) -> None:
        self.elements, self.arithmetic = Elements(), Arithmetic()
        self._calls = calls
        self._function = kernel
        self._params = dict(zip(map(identity, kernel.params), params, strict=True))
        self._returns = 0
        self._nodes = 0

    def run(self) -> None:
        variables = {}
        for cursor, param in zip(self._function.params, self._params.values(), strict=True):
            if param.space == "local" or param.name in (algebra.ID, algebra.SIZE):
                raise Uncertain
            if param.kind == "value" and not (param.dtype is not None and param.dtype.names):
                value = anything(number_type(cursor.type))
                if not value.type.is_real and value.type.lanes == 1:
                    value = value._replace(exact=algebra.symbol(param.name))
                variables[identity(cursor)] = value
        self._body(Path(variables))

    def _body(self, path: Path) -> Path | None:
        function = self._function
        self._nodes += len(function.nodes)
        if self._nodes > _MAX_NODES or not function.whole:
            raise Uncertain
        if any(node.kind in _LOOPS for node in function.nodes):
            raise Uncertain
        return self._statement(function.nodes[0].children[-1], path)

    # Statements give the path after them, or None if no work-item comes there.

    def _statement(self, node: Node, path: Path) -> Path | None:
        if node.kind in (Kind.COMPOUND, Kind.DECLARATIONS, Kind.EMPTY):
            for child in node.children:
                if (after := self._statement(child, path)) is None:
                    return None
                path = after
            return path
        if node.kind == Kind.VARIABLE:
            return self._declare(node, path)
        if node.kind == Kind.IF:
            return self._branch(node, path)
        if node.kind == Kind.RETURN:
            for child in node.children:
                self._value(child, path)
            self._returns += 1
            return None
        return self._effect(node, path)

    def _declare(self, variable: Node, path: Path) -> Path:
        cursor = variable.cursor
        if variable.type_kind == TypeKind.SAMPLER:
            self._check_sampler(variable.children[-1] if variable.children else variable)
            return path
        number_type(cursor.type)
        if syntax.space_of(cursor.type) != "private":
            raise Uncertain
        initialiser = syntax.initialiser_of(variable)
        if initialiser is None:
            return path
        return path.setting(identity(cursor), self._value(initialiser, path))

    def _branch(self, node: Node, path: Path) -> Path | None:
        test, then, *otherwise = node.children
        holds, fails = self._condition(test, path)
        returns = self._returns
        first = self._statement(then, holds)
        second = self._statement(otherwise[0], fails) if otherwise else fails
        if first is None or second is None:
            return first or second
        joined = path.rejoined(first, second)
        if self._returns != returns:
            return joined.narrowed()
        self.elements.note_stored(joined)
        return joined

    def _effect(self, node: Node, path: Path) -> Path:
        """Only a whole statement may change anything, so expressions need no order."""
        while node.kind == Kind.PARENTHESES:
            node = node.children[0]
        if node.kind == Kind.BINARY and node.operator == "=":
            return self._store(node.children[0], self._value(node.children[1], path), path)
        if node.kind == Kind.COMPOUND_ASSIGNMENT:
            return self._store(node.children[0], self._updated(node, path), path)
        if self._calls.builtin_called(node).startswith("write_image") and len(node.children) == 4:
            image, position, colour = node.children[1:]
            self._value(colour, path)
            return self._stored(self._pixel(image, position, path, writes=True), path)
        if node.kind == Kind.CAST and node.type_kind == TypeKind.VOID:
            node = node.children[-1]
        self._value(node, path)
        return path

    def _updated(self, node: Node, path: Path) -> Value:
        left, right = (self._value(child, path) for child in node.children)
        operator = node.compound_operator
        if left.type.is_real:
            return self._real(operator, node.children[1], left.type)
        if left.type != right.type:
            raise Uncertain
        return self.arithmetic.binary(operator, left, right, left.type)

    def _store(self, target: Node, value: Value, path: Path) -> Path:
        place = _enclosing_place(target)
        if place.kind != Kind.REFERENCE:
            name = self._element(place, path, writes=True)
            return self._stored(name, path) if place is target else path
        key = _key(place)
        if key not in self._function.variables:
            raise Uncertain
        if place is target:
            return path.setting(key, value)
        return path.setting(key, anything(self._value(place, path).type))

    def _stored(self, name: str, path: Path) -> Path:
        path = replace(path, stored=path.stored | {name})
        self.elements.note_stored(path)
        return path

    # Expressions.

    def _condition(self, node: Node, path: Path) -> tuple[Path, Path]:
        """The paths on which it holds and fails."""
        while node.kind == Kind.PARENTHESES:
            node = node.children[0]
        operator = node.operator
        if operator == "!":
            return self._condition(node.children[0], path)[::-1]
        if operator in ("&&", "||"):
            if node.type_kind in syntax.VECTOR_KINDS:  # both sides are then evaluated
                raise Uncertain
            side = operator == "||"  # of the outcome that needs both operands
            both = self._condition(node.children[1], self._condition(node.children[0], path)[side])
            return (path.narrowed(), both[1]) if side else (both[0], path.narrowed())
        if operator in _COMPARISONS:
            return path.compared(operator, *(self._value(each, path) for each in node.children))
        self._value(node, path)
        return path.narrowed(), path.narrowed()

    def _value(self, node: Node, path: Path) -> Value:
        kind, type_ = node.kind, number_type(node.cursor.type)
        if kind == Kind.PARENTHESES:
            return self._value(node.children[0], path)
        if kind == Kind.REAL:
            return anything(type_)
        if kind in (Kind.INTEGER, Kind.REFERENCE):
            return self._leaf(node, type_, path)
        if kind in (Kind.IMPLICIT, Kind.CAST, Kind.COMPOUND_LITERAL) and len(node.children) == 1:
            return self._conversion(node, type_, path)
        if kind == Kind.INITIALISERS:
            lanes = tuple(self._value(child, path) for child in node.children)
            if any(lane.type._replace(lanes=type_.lanes) != type_ for lane in lanes):
                raise Uncertain
            return anything(type_)._replace(lanes=lanes if len(lanes) == type_.lanes > 1 else ())
        if kind in (Kind.UNARY, Kind.BINARY) and not _is_dereference(node):
            return self._operation(node, type_, path)
        if kind == Kind.CALL:
            return self._call(node, type_, path)
        if kind == Kind.CONDITIONAL:
            test, *choices = node.children
            for choice, branch in zip(choices, self._condition(test, path), strict=True):
                self._value(choice, branch)
        elif (place := _enclosing_place(node)).kind != Kind.REFERENCE:
            self._element(place, path, writes=False)
        elif _key(place) not in self._params:  # a struct that is passed by value
            raise Uncertain
        return anything(type_)

    def _leaf(self, node: Node, type_: NumberType, path: Path) -> Value:
        if node.kind == Kind.REFERENCE:
            if (key := _key(node)) in path.variables:
                return path.variables[key]
            target = node.cursor.referenced
            is_constant = syntax.space_of(target.type) == "constant"
            if not is_constant and cursor_kind(target) != Kind.ENUMERATOR:
                raise Uncertain
        number = None if type_.is_real else syntax.integer_value(node.cursor)
        return anything(type_) if number is None else constant(type_, number)

    def _conversion(self, node: Node, type_: NumberType, path: Path) -> Value:
        value = self._value(node.children[0], path)
        if value.type.lanes == 1:
            if type_.lanes > 1 and not type_.is_real and value.type != type_._replace(lanes=1):
                self.arithmetic.converted(value, type_)
                return anything(type_)  # it may be as_char4(x), whose lanes are not x
            if type_.high == 1:  # to bool
                return value if value.type == type_ else anything(type_)
            return value if value.type == type_ else self.arithmetic.converted(value, type_)
        if type_.lanes == 1 and value.lanes:
            return value.lanes[lane_of(node, self._function.source)]
        keeps_lanes = value.type == type_ and not may_swizzle(node)
        return value if keeps_lanes else anything(type_)

    def _operation(self, node: Node, type_: NumberType, path: Path) -> Value:
        operator = node.operator
        if operator in ("!", "&&", "||", *_COMPARISONS):
            self._condition(node, path)
            return anything(type_) if type_.lanes > 1 else Value(type_, 0, 1)
        values = [self._value(child, path) for child in node.children]
        if type_.is_real:
            return self._real(operator, node.children[-1], type_)
        if operator == "~":
            return anything(type_)
        left = values[0] if node.kind == Kind.BINARY else constant(type_, 0)
        return self.arithmetic.binary(operator, left, values[-1], type_)

    @staticmethod
    def _real(operator: str, right: Node, type_: NumberType) -> Value:
        if operator == "/":
            while right.kind == Kind.IMPLICIT and right.type_kind in syntax.VECTOR_KINDS:
                right = right.children[0]
            if abs(syntax.real_value(right.cursor) or 0) >= 1:
                return anything(type_)
        if operator not in ("+", "-", "*"):
            raise Uncertain
        return anything(type_)

    def _call(self, call: Node, type_: NumberType, path: Path) -> Value:
        name = self._calls.builtin_called(call)
        if name in (algebra.ID, algebra.SIZE) and (axis := constant_axis(call)) is not None:
            self._value(call.children[1], path)
            return anything(type_)._replace(exact=algebra.symbol(name, axis))
        if name in _IMAGE_SIDES:
            side = algebra.symbol(self._param(call.children[1]).name, _IMAGE_SIDES.index(name))
            return Value(type_, 1, type_.high, side)
        if name.startswith("read_image"):
            image, *samplers, position = call.children[1:]
            for sampler in samplers:
                self._check_sampler(sampler)
            self._pixel(image, position, path, writes=False)
            return anything(type_)
        values = [self._value(argument, path) for argument in call.children[1:]]
        if not _HARMLESS.fullmatch(name):
            self._enter(call, values)
        return anything(type_)

    def _enter(self, call: Node, values: Sequence[Value]) -> None:
        """A function that takes only numbers can touch no array."""
        function = self._calls.definition(call.cursor.referenced)
        if function is None or len(function.params) != len(values):
            raise Uncertain
        caller, returns, self._function = self._function, self._returns, function
        variables = dict(zip(map(identity, function.params), values, strict=True))
        if self._body(Path(variables)) is not None:  # it may end without a result
            raise Uncertain
        self._function, self._returns = caller, returns

    # Arrays and images.

    def _element(self, place: Node, path: Path, *, writes: bool) -> str:
        if _is_dereference(place):
            place = place.children[0].bare()
            if place.kind != Kind.BINARY or place.operator != "+":
                raise Uncertain
        elif place.kind != Kind.SUBSCRIPT:
            raise Uncertain
        param = self._param(place.children[0])
        if param.kind != "pointer" or param.dtype is None:
            raise Uncertain
        index = _exact(self._value(place.children[1], path))
        how = algebra.array_indexing(index)
        self.elements.access(param.name, formula(index), how, path, writes=writes)
        return param.name

    def _pixel(self, image: Node, position: Node, path: Path, *, writes: bool) -> str:
        param, value = self._param(image), self._value(position, path)
        lanes = (value.lanes or (value,))[: IMAGE_DIMENSIONS.get(param.type_name, 0)]
        if not lanes:
            raise Uncertain
        how = algebra.image_indexing(map(_exact, lanes))
        self.elements.access(param.name, (), how, path, writes=writes)
        return param.name

    def _param(self, node: Node) -> Param:
        if (key := _key(node.bare())) not in self._params:
            raise Uncertain
        return self._params[key]

    @staticmethod
    def _check_sampler(node: Node) -> None:
        while node.kind in (Kind.IMPLICIT, Kind.PARENTHESES) and len(node.children) == 1:
            node = node.children[0]
        is_named = node.kind == Kind.REFERENCE and node.type_kind == TypeKind.SAMPLER
        if not is_named and syntax.integer_value(node.cursor) is None:
            raise Uncertain


def _is_dereference(node: Node) -> bool:
    return node.kind == Kind.UNARY and node.operator == "*"


def _enclosing_place(node: Node) -> Node:
    """The variable or element that a field or lane lies in."""
    while node.kind in (Kind.PARENTHESES, Kind.MEMBER, Kind.IMPLICIT) and len(node.children) == 1:
        node = node.children[0]
        if node.type_kind in syntax.HANDLE_KINDS:
            raise Uncertain
    return node


def _key(reference: Node) -> int:
    if reference.kind != Kind.REFERENCE or reference.target is None:
        raise Uncertain
    return identity(reference.target)


def _exact(value: Value) -> Polynomial:
    if value.exact is None:
        raise Uncertain
    return value.exact
