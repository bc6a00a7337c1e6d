"""What is known of a value, and the arithmetic on it that cannot go wrong."""

from typing import NamedTuple

from clang.cindex import Type

from cllab.analysis import index_algebra as algebra
from cllab.analysis.index_algebra import Polynomial, Uncertain, formula
from cllab.analysis.parse import syntax
from cllab.analysis.parse.syntax import TypeKind
from cllab.model.safety import Formula

_WIDE_REALS = (21, TypeKind.DOUBLE)  # half overflows on everyday numbers
_MAX_TERMS = 16


class NumberType(NamedTuple):
    """A scalar or a vector. `low` and `high` are those of an integer lane."""

    is_real: bool
    low: int = 0
    high: int = 0
    lanes: int = 1


class Value(NamedTuple):
    """An integer lies from `low` to `high`, and is `exact` if the launch alone decides it."""

    type: NumberType
    low: int
    high: int
    exact: Polynomial | None = None
    lanes: tuple["Value", ...] = ()  # of a vector literal


def number_type(type_: Type) -> NumberType:
    """Raises Uncertain for any other type."""
    type_, lanes = type_.get_canonical(), 1
    if syntax.type_kind(type_) == TypeKind.VECTOR:
        type_, lanes = type_.element_type.get_canonical(), type_.element_count
    kind = syntax.type_kind(type_)
    if kind in _WIDE_REALS:
        return NumberType(True, lanes=lanes)
    if kind == TypeKind.BOOL:
        return NumberType(False, 0, 1)
    if kind not in syntax.INTEGER_KINDS:
        raise Uncertain
    count = 1 << 8 * type_.get_size()
    low = -count // 2 if kind in syntax.SIGNED_KINDS else 0
    return NumberType(False, low, low + count - 1, lanes)


def anything(type_: NumberType) -> Value:
    return Value(type_, type_.low, type_.high)


def constant(type_: NumberType, number: int) -> Value:
    """Wrapped to the type, since libclang gives every constant as a signed long."""
    number = (number - type_.low) % (type_.high - type_.low + 1) + type_.low
    return Value(type_, number, number, {(): number} if number else {})


class Arithmetic:
    """Raises Uncertain for what may go wrong, unless the launch decides: that goes in `ranges`."""

    def __init__(self) -> None:
        self.ranges: dict[Formula, tuple[int, int]] = {}

    def converted(self, value: Value, type_: NumberType) -> Value:
        if type_.is_real:
            return anything(type_)
        if value.type.is_real:
            raise Uncertain
        return self._result(type_, value.low, value.high, value.exact)

    def binary(self, operator: str, left: Value, right: Value, type_: NumberType) -> Value:
        """Of integers."""
        if operator in ("+", "-", "*"):
            return self._polynomial(operator, left, right, type_)
        if operator in ("/", "%"):
            if right.low < 1:
                if right.exact is None:
                    raise Uncertain
                self._require(right.exact, 1, right.high)
            return Value(type_, min(left.low, 0), max(left.high, 0))
        if operator == "&" and (masks := [each.high for each in (left, right) if each.low >= 0]):
            return Value(type_, 0, min(masks))
        if operator in ("<<", ">>"):
            is_in_range = 0 <= right.low <= right.high < type_.high.bit_length()
            if not is_in_range or (operator == "<<" and type_.low):
                raise Uncertain
        elif operator not in ("&", "|", "^"):
            raise Uncertain
        return anything(type_)

    def _polynomial(self, operator: str, left: Value, right: Value, type_: NumberType) -> Value:
        sign, exact = -1 if operator == "-" else 1, None
        pairs = [(a, sign * b) for a in (left.low, left.high) for b in (right.low, right.high)]
        ends = [a * b if operator == "*" else a + b for a, b in pairs]
        if left.exact is not None and right.exact is not None:
            other = {term: sign * factor for term, factor in right.exact.items()}
            exact = (algebra.multiply if operator == "*" else algebra.add)(left.exact, other)
        return self._result(type_, min(ends), max(ends), exact)

    def _result(self, type_: NumberType, low: int, high: int, exact: Polynomial | None) -> Value:
        if type_.lanes > 1 or (exact and len(exact) > _MAX_TERMS):
            exact = None
        if type_.low <= low and high <= type_.high:
            return Value(type_, low, high, exact)
        if exact is not None and low != high:
            self._require(exact, type_.low, type_.high)
            return Value(type_, max(low, type_.low), min(high, type_.high), exact)
        if type_.low:
            raise Uncertain
        return anything(type_)  # an unsigned number wraps

    def _require(self, exact: Polynomial, low: int, high: int) -> None:
        key = formula(exact)
        old_low, old_high = self.ranges.get(key, (low, high))
        self.ranges[key] = max(low, old_low), min(high, old_high)
