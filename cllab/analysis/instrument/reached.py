"""The code that one kernel can reach in any unit, expanded, parsed and ready to be edited."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from clang.cindex import Cursor, Type

from cllab.analysis.graphs import reachable
from cllab.analysis.instrument.edits import Edits
from cllab.analysis.instrument.expansion import expand
from cllab.analysis.instrument.plan import Storage, Untraceable
from cllab.analysis.parse import syntax
from cllab.analysis.parse.call_graph import ParsedUnit
from cllab.analysis.parse.parsing import UnitText, errors
from cllab.analysis.parse.syntax import Kind, Node, offset_of, span
from cllab.analysis.source.renaming import users_name

_ADDRESS_BITS = 64
_PRAGMAS = re.compile(r'(?:\s*(?:#\s*pragma.*\n|_Pragma\s*\(\s*"[^"]*"\s*\)))+')


class EditedUnit(ParsedUnit):
    """One unit with its macros expanded, and the edits to its text."""

    def __init__(self, number: int, unit: UnitText, opaque: Collection[tuple[int, int]]) -> None:
        text = expand(unit, _ADDRESS_BITS, number)
        super().__init__((text, *unit[1:]), _ADDRESS_BITS)
        # One character for each byte, since libclang's offsets count bytes.
        self.number, self.edits = number, Edits(self.source.decode("latin-1"))
        self._own_lines = {line for unit, line in opaque if unit == number}
        self._opaque = [each for each in self.functions if (number, each.location.line) in opaque]
        self.functions = [each for each in self.functions if each not in self._opaque]
        self.bodies = [(each, body) for each in self.functions if (body := syntax.body_of(each))]

    def edited(self) -> str:
        return self.edits.result().encode("latin-1").decode()

    def line(self, node: Node) -> int:
        return self.edits.line(span(node.cursor)[0])

    def is_users(self, node: Node) -> bool:
        """False for the code that a lowering adds to the user's functions."""
        return self.line(node) not in self._own_lines

    def refusal(self, node: Node, reason: str) -> Untraceable:
        return Untraceable(reason, self.line(node), self.number)

    def check(self, reached: Collection[str]) -> None:
        """Clang leaves out what it cannot read, and a probe would miss that."""
        unused = [span(body) for function, body in self.bodies if function.spelling not in reached]
        unused += map(span, self._opaque)
        for problem in errors(self.tree):
            at = offset_of(problem.location)
            if not any(start <= at < end for start, end in unused):
                reason = f"libclang cannot read it ({problem.spelling})"
                raise Untraceable(reason, self.edits.line(at), self.number)


class ReachedFunction(NamedTuple):
    unit: EditedUnit
    cursor: Cursor
    nodes: list[Node]  # of its body, parents first

    @property
    def opening(self) -> int:
        """The offset just inside its body, after any pragmas, which may have to come first."""
        start = span(self.nodes[0].cursor)[0] + 1
        pragmas = _PRAGMAS.match(self.unit.edits.text, start)
        return pragmas.end() if pragmas else start


class ReachedCode:
    """A kernel and all that it calls. Calls go by name, so every overload counts as reached.

    Functions on the `opaque` lines, each a unit and a number, count as built-ins.
    """

    def __init__(
        self, units: Sequence[UnitText], kernel: str, opaque: Collection[tuple[int, int]] = ()
    ) -> None:
        self.units = [EditedUnit(number, unit, opaque) for number, unit in enumerate(units)]
        self._defined = {function.spelling for unit in self.units for function, _ in unit.bodies}
        self.functions: list[ReachedFunction] = []
        self.names = reachable([kernel], self._visit)
        for unit in self.units:
            unit.check(self.names)
        if not self.functions:
            raise Untraceable("libclang does not find it in the source")
        self.kernel = self.functions[0]
        self.builtins = {self.builtin(node) for each in self.functions for node in each.nodes}

    def own_callee(self, node: Node) -> str:
        """The name of the program's own function that a node calls; else empty."""
        callee = node.target if node.kind == Kind.CALL else None
        if callee is None or callee.spelling not in self._defined:
            return ""
        # A built-in of the same name is declared where it is first used, with no text.
        start, end = span(callee)
        return str(callee.spelling) if end - start > len(callee.spelling.encode()) else ""

    def storage_of(self, variable: Cursor) -> Storage:
        shape, element = syntax.array_layout(variable.type)
        while _is_box(element):
            inner, element = syntax.array_layout(next(element.get_fields()).type)
            shape += inner
        unit = next(each for each in self.units if each.tree is variable.translation_unit)
        declared, space = (unit.number, variable.location.line), syntax.space_of(variable.type)
        return Storage(
            users_name(variable.spelling), space, None, shape, element.get_size(), declared
        )

    def builtin(self, node: Node) -> str:
        """The name of any other function that a node calls; else empty."""
        callee = node.target if node.kind == Kind.CALL else None
        return "" if callee is None or self.own_callee(node) else str(callee.spelling)

    def _visit(self, name: str) -> list[str]:
        """Keeps the functions of this name, and returns the names that they call."""
        found = [
            ReachedFunction(unit, function, syntax.walk(body))
            for unit in self.units
            for function, body in unit.bodies
            if function.spelling == name
        ]
        self.functions += found
        return [callee for each in found for callee in map(self.own_callee, each.nodes) if callee]


def _is_box(type_: Type) -> bool:
    """The translation of SPIR-V puts each array in a struct of its own."""
    if syntax.type_kind(type_) != syntax.TypeKind.RECORD:
        return False
    is_numbered = re.fullmatch(r"array\d+", type_.get_declaration().spelling)
    return bool(is_numbered) and [field.spelling for field in type_.get_fields()] == ["e"]
