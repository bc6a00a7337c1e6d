"""What a program's functions do with their pointers and images.

Each use of a pointer is followed outwards through its expression. A use that is not plainly a read,
or a copy into a variable that is followed in turn, counts as a write.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from clang.cindex import Cursor

from cllab.lang import syntax
from cllab.lang.graphs import reachable
from cllab.lang.layouts import points_to_const
from cllab.lang.syntax import Kind, Node, TypeKind, identity

_HANDLE_KINDS = frozenset((TypeKind.POINTER, *syntax.ARRAY_KINDS, *syntax.IMAGE_KINDS))
_READING_BUILTINS = re.compile(r"printf|atomic_load\w*|get_fence|(read_image|get_image_)\w+")
_BLIND_BUILTINS = re.compile(r"(vstore|write_image|get_image_)\w*")  # they read no element
_TESTS = frozenset(("==", "!=", "<", ">", "<=", ">=", "&&", "||", "!"))
_PLAIN_STATEMENTS = (Kind.COMPOUND, Kind.IF, Kind.WHILE, Kind.DO, Kind.FOR)


class Function:
    """A definition. It is not `whole` where Clang may have dropped some of its body."""

    def __init__(self, cursor: Cursor, whole: bool) -> None:
        self.cursor = cursor
        self.params: list[Cursor] = list(cursor.get_arguments())
        self.nodes = syntax.walk(cursor)
        self.whole = whole and all(node.kind != Kind.BLOCK_LITERAL for node in self.nodes)
        self.references: dict[int, list[Node]] = defaultdict(list)  # by variable
        self.calls: list[tuple[Node, Cursor]] = []
        for node in self.nodes:
            if node.kind in (Kind.REFERENCE, Kind.CALL) and (target := node.target) is not None:
                if node.kind == Kind.CALL:
                    self.calls.append((node, target))
                elif syntax.cursor_kind(target) in (Kind.VARIABLE, Kind.PARAMETER):
                    self.references[identity(target)].append(node)

    @cached_property
    def variables(self) -> dict[int, Node]:
        """Its own parameters and locals."""
        kinds = (Kind.VARIABLE, Kind.PARAMETER)
        return {identity(node.cursor): node for node in self.nodes if node.kind in kinds}


@dataclass
class _Uses:
    """Of one variable, or of what one function returns."""

    writes: bool = False
    reads: bool = False
    copies: set[int] = field(default_factory=set)  # the variables that its value goes into
    builtins: set[str] = field(default_factory=set)  # those it is passed to


class Effects:
    def __init__(
        self, functions: Iterable[Function], prototypes: Iterable[Cursor], plain_imports: bool
    ) -> None:
        self._plain_imports = plain_imports
        self._functions = {identity(function.cursor): function for function in functions}
        self._uses: dict[int, _Uses] = defaultdict(_Uses)
        self._declared = set(map(identity, prototypes))
        for function in self._functions.values():
            self._declared.update(
                identity(node.cursor) for node in function.nodes if node.kind == Kind.FUNCTION
            )
            self._note(function)

    def is_imported(self, external: Cursor) -> bool:
        """Whether a function with no definition has to come from a library, not the driver."""
        name = external.spelling
        if identity(external) not in self._declared or name == "printf" or name.startswith("__"):
            return False
        kinds = map(syntax.cursor_kind, external.get_children())
        return Kind.ASSEMBLY_LABEL not in kinds

    def is_opaque(self, external: Cursor) -> bool:
        """Whether it is a library's, and may print, synchronise or ask for a work-item's ids."""
        return not self._plain_imports and self.is_imported(external)

    def definition(self, callee: Cursor) -> Function | None:
        found = callee.get_definition()
        return None if found is None else self._functions.get(identity(found))

    def reachable(self, function: Function) -> list[Function]:
        """The function, and all that it calls, directly or not."""

        def callees(key: int) -> list[int]:
            found = (self.definition(callee) for _, callee in self._functions[key].calls)
            return [identity(each.cursor) for each in found if each]

        return [self._functions[key] for key in reachable([identity(function.cursor)], callees)]

    def externals(self, functions: Iterable[Function]) -> list[Cursor]:
        """The built-in and undefined functions that these call."""
        callees = (callee for function in functions for _, callee in function.calls)
        return [callee for callee in callees if self.definition(callee) is None]

    def written(self, param: Cursor) -> bool:
        return any(uses.writes for uses in self._spread(param))

    def is_read(self, param: Cursor) -> bool:
        return any(uses.reads for uses in self._spread(param))

    def changes(self, variable: Cursor, function: Function) -> bool:
        """Whether a variable's own value may be changed, directly or through a pointer into it."""
        key = identity(variable)
        for reference in function.references.get(key, ()):
            place = whole_place(reference)
            self._uses[key].writes |= is_assigned(place)
            if is_addressed(place):
                self._follow(place.parent, self._uses[key], function)
        return self.written(variable)

    def builtins(self, param: Cursor) -> set[str]:
        return {name for uses in self._spread(param) for name in uses.builtins}

    def _spread(self, param: Cursor) -> list[_Uses]:
        keys = reachable([identity(param)], lambda key: self._uses[key].copies)
        return [self._uses[key] for key in keys]

    def _note(self, function: Function) -> None:
        for key, variable in function.variables.items():
            if variable.type_kind not in _HANDLE_KINDS:
                continue
            if not function.whole and not points_to_const(variable.cursor.type):
                self._uses[key].writes = True
            for reference in function.references.get(key, ()):
                self._follow(reference, self._uses[key], function)
        for call, callee in function.calls:
            if call.type_kind == TypeKind.POINTER and (defined := self.definition(callee)):
                self._follow(call, self._uses[identity(defined.cursor)], function)

    def _follow(self, start: Node, uses: _Uses, function: Function) -> None:
        node: Node | None = start
        while node is not None:
            node = self._step(node, uses, function)

    def _step(self, node: Node, uses: _Uses, function: Function) -> Node | None:
        """Notes what the parent does with a pointer; returns the next expression that holds it."""
        parent = node.parent
        kind, operator = parent.kind, parent.operator
        first = node is parent.children[0]

        if kind in (Kind.SUBSCRIPT, Kind.MEMBER) or (kind == Kind.UNARY and operator == "*"):
            place = whole_place(parent)
            uses.writes |= is_assigned(place)
            if is_addressed(place):
                return place.parent
            uses.reads |= not (is_assigned(place) and place.parent.operator == "=")
            return None
        if kind == Kind.SIZEOF or operator in _TESTS or (kind == Kind.CONDITIONAL and first):
            return None
        if operator == "," and first:
            return None
        if operator == "=" and not first:
            variable = parent.children[0].bare()
            target = variable.target if variable.kind == Kind.REFERENCE else None
            if target is not None and identity(target) in function.variables:
                uses.copies.add(identity(target))
                return None  # the assignment's own value is followed as a use of that variable
        elif kind == Kind.VARIABLE:
            uses.copies.add(identity(parent.cursor))
            return None
        elif kind == Kind.RETURN:
            uses.copies.add(identity(function.cursor))
            return None
        elif kind == Kind.CALL:
            return self._pass(node, uses)
        elif kind in _PLAIN_STATEMENTS and parent.parent.kind != Kind.STATEMENT_EXPRESSION:
            return None
        elif operator != "&" and kind in _CARRIERS:
            result = parent.type_kind
            if result in _HANDLE_KINDS:
                return parent
            if operator == "-" or result in (TypeKind.BOOL, TypeKind.VOID):
                return None
        uses.writes = uses.reads = True
        return None

    def _pass(self, argument: Node, uses: _Uses) -> Node | None:
        call = argument.parent
        index, callee = call.children.index(argument) - 1, call.target
        if callee is None or syntax.cursor_kind(callee) != Kind.FUNCTION:
            uses.writes = True
        elif (defined := self.definition(callee)) and index < len(defined.params):
            uses.copies.add(identity(defined.params[index]))
            return None if defined.whole else self._result(call)
        else:
            uses.builtins.add(callee.spelling)
            uses.reads |= not _BLIND_BUILTINS.fullmatch(callee.spelling)
            reads = _READING_BUILTINS.fullmatch(callee.spelling)
            uses.writes |= not (reads or points_to_const(argument.cursor.type))
        return self._result(call)

    @staticmethod
    def _result(call: Node) -> Node | None:
        """A function that cannot be read may return the pointer that it was given."""
        return call if call.type_kind == TypeKind.POINTER else None


_CARRIERS = (
    Kind.PARENTHESES,
    Kind.IMPLICIT,
    Kind.CAST,
    Kind.CONDITIONAL,
    Kind.BINARY,
    Kind.UNARY,
    Kind.COMPOUND_ASSIGNMENT,
)


def whole_place(node: Node) -> Node:
    """Widens `a[i]` to the field, lane or swizzle of it that is used: `(a[i].position).x`."""
    while True:
        parent = node.parent
        if parent.kind == Kind.IMPLICIT:
            inside = parent.type_kind != TypeKind.POINTER
        elif parent.kind == Kind.SUBSCRIPT:
            inside = node is parent.children[0] and node.type_kind in syntax.VECTOR_KINDS
        else:
            inside = parent.kind in (Kind.PARENTHESES, Kind.MEMBER)
            inside = inside or (parent.kind == Kind.UNARY and parent.operator.startswith("__"))
        if not inside:
            return node
        node = parent


def is_assigned(place: Node) -> bool:
    parent = place.parent
    if parent.kind == Kind.COMPOUND_ASSIGNMENT or parent.operator in ("=", "++", "--"):
        return place is parent.children[0]
    return parent.kind == Kind.ASSEMBLY


def is_addressed(place: Node) -> bool:
    """Whether the parent is a pointer into the place: by &, or because it is an array."""
    parent = place.parent
    if parent.kind == Kind.IMPLICIT:
        return place.type_kind in syntax.ARRAY_KINDS
    return parent.kind == Kind.UNARY and parent.operator == "&"
