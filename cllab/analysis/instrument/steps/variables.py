"""A kernel's private variables: where each can be named, and which may hold its data."""

import re
from typing import NamedTuple

from clang.cindex import Cursor

from cllab.analysis.instrument.places import root_of
from cllab.analysis.instrument.reached import ReachedCode
from cllab.analysis.instrument.steps.c_types import described
from cllab.analysis.instrument.steps.plan import CType
from cllab.analysis.instrument.steps.statements import is_assignment
from cllab.analysis.parse import syntax
from cllab.analysis.parse.syntax import Kind, Node, offset_of, span
from cllab.analysis.source.renaming import TEMPORARY

_BRINGS_NO_DATA = re.compile(r"get_\w+|min|max|clamp|abs|m(ad|ul)24")


class Variable(NamedTuple):
    cursor: Cursor
    type_: CType
    function: int
    position: int | None  # of a parameter
    initialiser: Node | None
    named_at: int
    scope: tuple[int, int]

    @property
    def is_set(self) -> bool:
        return self.position is not None or self.initialiser is not None


class VariableTable(list[Variable]):
    """Images, samplers and events are left out: they have no value to show."""

    def __init__(self, code: ReachedCode) -> None:
        self._code = code
        self._numbers: dict[int, int] = {}
        for number, function in enumerate(code.functions):
            whole = span(function.nodes[0].cursor)
            for position, parameter in enumerate(function.cursor.get_arguments()):
                self._add(parameter, number, position, None, whole)
            for node in function.nodes:
                if node.kind == Kind.VARIABLE and syntax.space_of(node.cursor.type) == "private":
                    scope = span(node.parent.parent.cursor)
                    self._add(node.cursor, number, None, syntax.initialiser_of(node), scope)
        self.holding_data = self._holding_data()

    def number(self, declaration: Cursor | None) -> int | None:
        return None if declaration is None else self._numbers.get(syntax.identity(declaration))

    def named_by(self, place: Node) -> int | None:
        """The variable that a place is, or lies in."""
        root, is_behind = root_of(place)
        return None if is_behind or root.kind != Kind.REFERENCE else self.number(root.target)

    def in_scope(self, function: int, start: int, end: int) -> tuple[int, ...]:
        """After the code between two offsets. An inner variable hides an outer one."""
        seen = sorted(
            (each.named_at, number)
            for number, each in enumerate(self)
            if each.function == function
            and each.named_at < end
            and not each.cursor.spelling.startswith(TEMPORARY)
            and each.scope[0] <= start < each.scope[1]
        )
        innermost = {self[number].cursor.spelling: number for _, number in seen}
        return tuple(n for _, n in seen if innermost[self[n].cursor.spelling] == n)

    def _add(
        self,
        cursor: Cursor,
        function: int,
        position: int | None,
        initialiser: Node | None,
        scope: tuple[int, int],
    ) -> None:
        type_ = described(cursor.type, decays=position is not None)
        if cursor.spelling and _has_value(type_):
            self._numbers[syntax.identity(cursor)] = len(self)
            at = offset_of(cursor.location)
            self.append(Variable(cursor, type_, function, position, initialiser, at, scope))

    def _holding_data(self) -> set[int]:
        """All but those that only ever come of ids and constants, whose reads need no record."""
        holding = {
            number
            for number, each in enumerate(self)
            if not each.is_set
            or each.type_.kind in ("array", "struct")
            or (each.position is not None and each.function)
        }
        given = [(n, each.initialiser) for n, each in enumerate(self) if each.initialiser]
        for node in (node for function in self._code.functions for node in function.nodes):
            is_addressed = node.kind == Kind.UNARY and node.operator == "&"
            if is_addressed or is_assignment(node) or node.kind == Kind.ASSEMBLY:
                for place in node.children[: None if node.kind == Kind.ASSEMBLY else 1]:
                    if (number := self.named_by(place)) is not None:
                        given.append((number, node))
        sources = [(number, self._sources(value)) for number, value in given]
        while more := {n for n, used in sources if used is None or used & holding} - holding:
            holding |= more
        return holding

    def _sources(self, expression: Node) -> set[int] | None:
        """The variables that it reads. None if it may read anything else."""
        nodes, used = [expression], set()
        for node in nodes:
            if node.kind in (Kind.SUBSCRIPT, Kind.MEMBER, Kind.ASSEMBLY):
                return None
            if node.kind == Kind.UNARY and node.operator in ("*", "&"):
                return None
            if node.kind == Kind.CALL and not _BRINGS_NO_DATA.fullmatch(self._code.builtin(node)):
                return None
            target = node.target if node.kind == Kind.REFERENCE else None
            if (number := self.number(target)) is not None:
                used.add(number)
            elif target is not None and syntax.cursor_kind(target) == Kind.VARIABLE:
                is_fixed = syntax.space_of(target.type) == "constant"
                if not is_fixed:
                    return None
            nodes += node.children
        return used


def _has_value(type_: CType) -> bool:
    return _has_value(type_.parts[0][2]) if type_.kind == "array" else type_.kind != "opaque"
