"""Clang's statements as the compiler's. What has no rule here is refused."""

import re
from dataclasses import replace

from clang.cindex import Cursor, StorageClass

from cllab.analysis.cuda.building import as_place, converted, literal, pointed_to, root_of
from cllab.analysis.cuda.c_types import BOOL, INT, VOID, Array, Number, Pointer, pointer_depth
from cllab.analysis.cuda.read.cursors import (
    Cpp,
    attributes,
    blaming,
    is_expression,
    is_given_value,
    line_of,
    names_variable,
    operands,
    unwrapped,
)
from cllab.analysis.cuda.read.initialisers import passed, sets_nothing
from cllab.analysis.cuda.read.scope import Scope
from cllab.analysis.cuda.read.type_reader import is_reference
from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.cuda.tree import Do, Expr, Function, Op, Stmt, Variable, named, parts
from cllab.analysis.parse import syntax
from cllab.analysis.parse.syntax import Kind, Node, TypeKind, cursor_kind, type_kind

_UNROLL = re.compile(rb"#\s*pragma\s+unroll[ \t]*\(?(\d*)\)?[ \t]*(?://.*)?\n")
_KEYWORD = re.compile(rb"(for|if)\b")
_JUMPS: dict[int, Do] = {Kind.BREAK: Do.BREAK, Kind.CONTINUE: Do.CONTINUE}
_TESTS = ("<", ">", "<=", ">=", "==", "!=", "&&", "||", "!")
_CHANGES, _STEPS = (Kind.CALL, Kind.COMPOUND_ASSIGNMENT), ("=", "++", "--")
_DECLARE_FIRST = ("a declaration in this place is not supported", "Declare it on the line before.")
_REFUSED: dict[int, tuple[str, str]] = {
    Kind.ASSEMBLY: ("inline PTX is not supported", "Write the operation in C."),
    Cpp.TRY: ("exceptions are not supported", "Use assert."),
}


class StatementReader:
    def __init__(self, scope: Scope, definition: Cursor) -> None:
        self._scope, self._definition = scope, definition

    def body(self, cursor: Cursor) -> tuple[Stmt, ...]:
        """What stands between braces, or in their place."""
        inner = cursor.get_children() if cursor_kind(cursor) == Kind.COMPOUND else [cursor]
        return tuple([each for child in inner for each in self._statement(child)])

    def _statement(self, cursor: Cursor) -> list[Stmt]:
        with blaming(cursor):
            found = self._read(cursor, cursor_kind(cursor), line_of(cursor))
            if _lets_pointers_out(self._scope.function) and any(map(_keeps_temporary, found)):
                raise Refusal(
                    "keeping the address of a constant or a temporary is not supported in a "
                    "function that gives out pointers",
                    "Keep the value itself.",
                )
            return found

    def _read(self, cursor: Cursor, kind: int, line: int) -> list[Stmt]:
        scope = self._scope
        if is_expression(cursor):
            return [Stmt(Do.EVALUATE, line, scope.expression(cursor))]
        children = list(cursor.get_children())
        match kind:
            case Kind.EMPTY:
                return []
            case Kind.COMPOUND:
                return [Stmt(Do.BLOCK, line, body=self.body(cursor))]
            case Kind.DECLARATIONS:
                return [each for child in children for each in self._declaration(child)]
            case Kind.IF:
                return self._if(cursor, children, line)
            case Kind.FOR:
                return [self._for(cursor, children, line)]
            case Cpp.RANGE_FOR:
                return [self._range_for(children, line)]
            case Kind.WHILE | Kind.SWITCH:
                if len(children) != 2:
                    raise Refusal(*_DECLARE_FIRST)
                do = Do.FOR if kind == Kind.WHILE else Do.SWITCH
                return [Stmt(do, line, scope.expression(children[0]), self.body(children[1]))]
            case Kind.DO:
                body = self.body(children[0])
                return [Stmt(Do.DO_WHILE, line, scope.expression(children[1]), body)]
            case Kind.CASE | Kind.DEFAULT:
                return [Stmt(Do.CASE, line, self._case(children)), *self._statement(children[-1])]
            case Kind.LABEL:
                return [Stmt(Do.LABEL, line, text=cursor.spelling), *self._statement(children[0])]
            case Kind.GOTO:
                return [Stmt(Do.GOTO, line, text=children[0].spelling)]
            case Kind.BREAK | Kind.CONTINUE:
                return [Stmt(_JUMPS[kind], line)]
            case Kind.RETURN:
                return self._return(children, line)
            case Kind.ATTRIBUTED if len(children) == 1:
                return self._attributed(cursor, children[0])
        raise Refusal(*_REFUSED.get(kind, ("this kind of statement is not supported", "")))

    def _declaration(self, cursor: Cursor) -> list[Stmt]:
        scope, line = self._scope, cursor.location.line
        if cursor_kind(cursor) == Cpp.UNEXPOSED_DECLARATION and operands(cursor):
            raise Refusal("structured bindings are not supported", "Name the struct's fields.")
        if cursor_kind(cursor) != Kind.VARIABLE:
            return []
        is_static = cursor.storage_class == StorageClass.STATIC
        if Cpp.SHARED in attributes(cursor) or cursor.storage_class == StorageClass.EXTERN:
            return []  # `Scope.outer` makes it when it is used
        with blaming(cursor):
            if is_static and not cursor.type.get_canonical().is_const_qualified():
                raise Refusal(
                    "static variables in functions are not supported",
                    "Pass an array that keeps the value between launches.",
                )
            if is_static and _lets_pointers_out(scope.function):
                return []  # it has to outlive the call, so `Scope.outer` makes it
            variable = new_variable(scope, cursor)
            return [Stmt(Do.DECLARE, line, self._initial(cursor), variable=variable)]

    def _initial(self, variable: Cursor) -> Expr | None:
        scope, given = self._scope, syntax.initial_value(variable)
        if given is None:
            return None
        type_ = scope.types.read(variable.type)
        is_implied = cursor_kind(given) == Kind.CALL and given.location == variable.location
        is_bare = is_implied and not list(given.get_arguments()) and not is_given_value(variable)
        if is_bare and sets_nothing(scope, variable.type):
            return None
        if is_reference(variable.type) and self._chooses_constant(unwrapped(given)):
            raise Refusal(
                "a reference that may be to a named constant is not supported",
                "Leave out the &, to take the value.",
            )
        is_const = isinstance(type_, Number) and variable.type.is_const_qualified()
        if is_const and re.match(r"(static )?constexpr ", syntax.printed_head(variable)):
            value = syntax.constant_value(given)  # it may come of a recursive function
            if value is not None:
                return literal(value, type_, line_of(given))
        return passed(scope, given, variable.type)

    def _chooses_constant(self, choice: Cursor) -> bool:
        """The tree has only a constant's value, so the other arm would be copied too."""
        arms = operands(choice)[1:] if cursor_kind(choice) == Kind.CONDITIONAL else []
        return any(
            self._chooses_constant(arm)
            or (names_variable(arm) and self._scope.expression(arm).op is Op.LITERAL)
            for arm in arms
        )

    def _if(self, cursor: Cursor, children: list[Cursor], line: int) -> list[Stmt]:
        first: list[Stmt] = []
        declared = [children.pop(0)] if cursor_kind(children[0]) == Kind.VARIABLE else []
        if cursor_kind(children[0]) == Kind.DECLARATIONS:
            first = self._statement(children.pop(0))
        first += [each for cursor in declared for each in self._declaration(cursor)]
        if not _is_bool(children[0]) or self._has_two_in_head(cursor, children):
            raise Refusal("a statement before an if's condition is not supported", "Move it out.")
        test = self._scope.expression(children[0])
        then, *otherwise = (self.body(each) for each in children[1:])
        result = Stmt(Do.IF, line, test, then, otherwise[0] if otherwise else ())
        return [Stmt(Do.BLOCK, line, body=(*first, result))] if first else [result]

    def _has_two_in_head(self, cursor: Cursor, children: list[Cursor]) -> bool:
        """libclang shows `if (a; b) c;` just as it shows `if (a) b; else c;`."""
        if len(children) != 3 or not _is_bool(children[1]):
            return len(children) > 3
        node = Node(children[1], None)
        if node.kind == Kind.COMPOUND_ASSIGNMENT or node.operator == "=":
            return False  # a condition would have a load above it
        ends = self._ends_in_head(cursor)
        if not ends:
            raise Refusal("this if, in a macro, is not supported", "Put braces round its branches.")
        return bool(children[1].extent.start.offset < ends[-1])

    def _ends_in_head(self, cursor: Cursor) -> list[int]:
        """The offsets of its semicolons and its closing bracket; none if it comes from a macro."""
        depth, ends = 0, []
        if _KEYWORD.match(self._scope.source, cursor.extent.start.offset):
            for token in cursor.get_tokens():
                depth += (token.spelling in "({") - (token.spelling in ")}")
                if token.spelling == ";" and depth == 1:
                    ends.append(token.location.offset)
                if token.spelling == ")" and not depth:
                    return [*ends, token.location.offset]
        return []

    def _for(self, cursor: Cursor, children: list[Cursor], line: int) -> Stmt:
        *head, body = children
        if any(cursor_kind(each) == Kind.VARIABLE for each in head):
            raise Refusal(*_DECLARE_FIRST)
        slots = dict(zip(self._slots(cursor, head), head, strict=True))
        start = tuple(self._statement(slots[0])) if 0 in slots else ()
        test, step = (self._scope.expression(slots[at]) if at in slots else None for at in (1, 2))
        return Stmt(Do.FOR, line, test, self.body(body), start, step)

    def _slots(self, loop: Cursor, head: list[Cursor]) -> list[int]:
        """libclang leaves out the empty parts of a for's head, so the semicolons have to tell."""
        if len(head) in (0, 3):
            return list(range(len(head)))
        if len(ends := self._ends_in_head(loop)) == 3:
            return [sum(each.extent.start.offset > end for end in ends) for each in head]
        # It comes from a macro. A test that changes nothing makes sense only as the condition.
        tests = [at for at, each in enumerate(head) if _is_bool(each)]
        test = head[tests[0]] if len(tests) == 1 else None
        if (
            test is None
            or Node(test, None).operator not in _TESTS
            or any(node.kind in _CHANGES or node.operator in _STEPS for node in syntax.walk(test))
        ):
            raise Refusal("this for, in a macro, is not supported", "Fill in all of its head.")
        return [at + 1 - tests[0] for at in range(len(head))]

    def _range_for(self, children: list[Cursor], line: int) -> Stmt:
        scope = self._scope
        values = scope.expression(children[1]) if len(children) == 3 else None
        if values is None or not isinstance(values.type, Array) or values.op is Op.AGGREGATE:
            raise Refusal("this kind of for is supported only on an array", "Count with an index.")
        type_ = Pointer(values.type.element, const=False)
        first, index = Variable("", type_, 0, "temporary"), Variable("", INT, 0, "temporary")
        at = named(index, line)
        begin = syntax.initial_value(children[0])
        assert begin is not None
        while cursor_kind(begin) != Kind.REFERENCE:  # Clang's own pointer to the element
            begin = operands(begin)[-1]
        pointer = Expr(Op.BINARY, type_, line, "+", (named(first, line), at))
        scope.names[syntax.identity(begin.referenced)] = pointer
        start = (
            Stmt(
                Do.DECLARE, line, converted(as_place(values, scope.function), type_), variable=first
            ),
            Stmt(Do.DECLARE, line, literal(0, INT, line), variable=index),
        )
        test = Expr(Op.BINARY, BOOL, line, "<", (at, literal(values.type.count, INT, line)))
        body = (*self._declaration(children[0]), *self.body(children[2]))
        return Stmt(Do.FOR, line, test, body, start, Expr(Op.PREFIX, INT, line, "++", (at,)))

    def _case(self, children: list[Cursor]) -> Expr | None:
        if len(children) == 1:
            return None
        value = syntax.constant_value(children[0])
        if len(children) > 2 or value is None:
            raise Refusal("a range of cases is not supported", "Write each case.")
        return literal(value, self._scope.types.read(children[0].type), line_of(children[0]))

    def _return(self, children: list[Cursor], line: int) -> list[Stmt]:
        scope = self._scope
        if cursor_kind(self._definition) == Cpp.CONSTRUCTOR:
            return [Stmt(Do.RETURN, line, scope.this)]
        if scope.function.result == VOID:
            return [*(self._statement(children[0]) if children else ()), Stmt(Do.RETURN, line)]
        if not children:
            raise Refusal("this return has no value", "Give it one, or make the function void.")
        value = passed(scope, children[0], self._definition.result_type)
        if _points_to_temporary(value):
            raise Refusal(
                "returning a reference or a pointer to a constant or a temporary is not supported",
                "Return the value itself.",
            )
        return [Stmt(Do.RETURN, line, value)]

    def _attributed(self, cursor: Cursor, inner: Cursor) -> list[Stmt]:
        """An unrolling whose count is not written as a number is left to the driver."""
        found = self._statement(inner)
        text = self._scope.source[cursor.extent.start.offset : inner.extent.start.offset]
        pragma = _UNROLL.search(text)
        if pragma and found and found[0].do is Do.FOR:
            return [replace(found[0], text=f"#pragma unroll {pragma[1].decode()}".strip())]
        return found


def _lets_pointers_out(function: Function) -> bool:
    is_deep = any(pointer_depth(each.type) > 1 for each in function.params)
    return is_deep or isinstance(function.result, Pointer)


def _keeps_temporary(statement: Stmt) -> bool:
    """Whether it puts such an address in one of the user's variables, which may be returned."""
    kept = [statement.value] if statement.do is Do.DECLARE and statement.value else []
    for each in parts(statement.value, statement.step):
        if each.op is Op.ASSIGN:
            target = root_of(each.operands[0]).variable
            kept += each.operands[1:] if target is None or target.storage != "temporary" else ()
    return any(map(_points_to_temporary, kept))


def _points_to_temporary(value: Expr) -> bool:
    if value.op is Op.ADDRESS:
        root = root_of(value.operands[0]).variable
        return root is not None and root.storage == "temporary"
    if value.op is Op.CONDITIONAL:
        return any(map(_points_to_temporary, value.operands[1:]))
    if value.op is Op.AGGREGATE:
        return any(map(_points_to_temporary, value.operands))
    if value.op is Op.CALL and isinstance(value.type, Pointer):  # it may return its argument
        return any(e.type == value.type and _points_to_temporary(e) for e in value.operands)
    is_passed_on = value.op is Op.CAST or (value.op is Op.BINARY and value.text == ",")
    is_pointer = isinstance(value.type, Pointer)
    return is_pointer and is_passed_on and _points_to_temporary(value.operands[-1])


def _is_bool(cursor: Cursor) -> bool:
    return type_kind(cursor.type.get_canonical()) == TypeKind.BOOL


def new_variable(scope: Scope, cursor: Cursor) -> Variable:
    """A private one. From here on the scope knows it."""
    is_parameter = cursor_kind(cursor) == Kind.PARAMETER
    type_ = scope.types.value(cursor.type) if is_parameter else scope.types.read(cursor.type)
    canonical = cursor.type.get_canonical()
    variable = Variable(
        cursor.spelling,
        type_,
        cursor.location.line,
        is_volatile=canonical.is_volatile_qualified() and not isinstance(type_, Pointer),
        is_restrict=is_parameter and canonical.is_restrict_qualified(),
        alignment=asked_alignment(cursor),
    )
    name = named(variable, variable.line)
    scope.names[syntax.identity(cursor)] = pointed_to(name) if is_reference(cursor.type) else name
    return variable


def asked_alignment(variable: Cursor) -> int:
    """libclang does not evaluate the attribute. No access needs more than 16 bytes."""
    return 16 if Cpp.ALIGNED in attributes(variable) else 0
