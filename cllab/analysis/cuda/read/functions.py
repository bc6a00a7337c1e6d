"""The functions that kernels reach, and the variables that lie outside them."""

import re
from collections.abc import Container
from dataclasses import replace
from itertools import pairwise

from clang.cindex import Cursor, StorageClass

from cllab.analysis.cuda import building
from cllab.analysis.cuda.c_types import VOID, Number, Pointer, holds_pointer
from cllab.analysis.cuda.read.cursors import (
    Cpp,
    attributes,
    blaming,
    field_initialiser,
    is_expression,
    is_on_device,
    line_of,
    operands,
)
from cllab.analysis.cuda.read.expressions import read_expression
from cllab.analysis.cuda.read.initialisers import (
    default,
    is_zero,
    passed,
    sets_nothing,
)
from cllab.analysis.cuda.read.statements import StatementReader, asked_alignment, new_variable
from cllab.analysis.cuda.read.type_reader import TypeReader, is_reference
from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.cuda.tree import Do, Expr, Function, Op, Stmt, Storage, Variable, named
from cllab.analysis.parse import syntax
from cllab.analysis.parse.syntax import Kind, cursor_kind

_LEFT_OUT = "The manual's page on CUDA lists what is supported."


class ProgramReader:
    """`functions` are in the order in which they were finished: each after all that it calls."""

    def __init__(self, source: bytes, copied: Container[str]) -> None:
        """Host code overwrites the variables that are `copied`, so a launch has to give them."""
        self._copied = copied
        self.source, self.types = source, TypeReader()
        self.functions: list[Function] = []
        self._known: dict[int, Function | None] = {}  # None while it is being read
        self._variables: dict[int, Variable] = {}

    def function(self, declaration: Cursor) -> Function:
        name, definition = declaration.spelling, declaration.get_definition()
        if definition is None:
            is_builtin = name.startswith("__builtin")
            raise Refusal(
                f"{name} is not supported" if is_builtin else f"{name} is defined nowhere",
                _LEFT_OUT if is_builtin else "Add its body, or include the header that has it.",
            )
        key = syntax.identity(definition)
        if key not in self._known:
            if not is_on_device(definition):
                raise Refusal(f"{name} is a host function", "Put __device__ before it.")
            self._known[key] = None
            with blaming(definition):
                self._known[key] = read = _FunctionReader(self, definition).read()
            self.functions.append(read)
        if (known := self._known[key]) is None:
            raise Refusal(
                f"{name} calls itself, and recursion is not supported",
                "Write a loop, with an array for a stack.",
            )
        return known

    def variable(self, declaration: Cursor) -> Variable:
        declaration = declaration.get_definition() or declaration
        key = syntax.identity(declaration.canonical)
        if key not in self._variables:
            self._variables[key] = self._outer(declaration)
        return self._variables[key]

    def _outer(self, cursor: Cursor) -> Variable:
        name, marks, canonical = cursor.spelling, attributes(cursor), cursor.type.get_canonical()
        with blaming(cursor):
            type_ = self.types.read(cursor.type)
        variable = Variable(name, type_, cursor.location.line, alignment=asked_alignment(cursor))
        variable.column = cursor.location.column
        variable.is_volatile = canonical.is_volatile_qualified()
        if Cpp.SHARED in marks:
            is_extern = cursor.storage_class == StorageClass.EXTERN
            return replace(variable, storage="dynamic" if is_extern else "shared")
        is_const = canonical.is_const_qualified()
        if not name:
            raise Refusal("unnamed unions are not supported", "Give it a variable's name.")
        if not (is_const or is_on_device(cursor)):
            raise Refusal(f"{name} is a host variable", "Pass it as an argument.")
        with blaming(cursor):
            if is_reference(cursor.type) or holds_pointer(type_):
                raise Refusal(
                    "a pointer outside any function is not supported",
                    "Pass the array as an argument.",
                )
            is_copied = name in self._copied and is_on_device(cursor) and not is_const
            value = None if is_copied else self._initial(cursor)
        if value is not None and (is_const or not is_zero(value)):
            return replace(variable, storage="table", value=value)
        storage: Storage = "bound constant" if Cpp.CONSTANT in marks else "bound"
        return replace(variable, storage=storage)

    def _initial(self, variable: Cursor) -> Expr | None:
        given = syntax.initial_value(variable)
        if given is None:
            return None
        value = passed(_ConstantReader(self, variable), given, variable.type)
        is_implied = given.location == variable.location and not list(given.get_arguments())
        if is_implied and not (building.is_constant(value) or variable.type.is_const_qualified()):
            return None  # CUDA allows only an empty constructor here
        if not building.is_constant(value):
            raise Refusal("this initial value is not supported", "List its numbers in braces.")
        return value


class _FunctionReader:
    """See `Scope`."""

    def __init__(self, program: ProgramReader, definition: Cursor) -> None:
        self._program, self._definition = program, definition
        self.types, self.source = program.types, program.source
        self.function = Function(definition.spelling, definition.location.line, VOID)
        self.this: Expr | None = None
        self.names: dict[int, Expr] = {}

    def expression(self, cursor: Cursor) -> Expr:
        return read_expression(self, cursor)

    def callee(self, declaration: Cursor) -> Function:
        if Cpp.GLOBAL in attributes(declaration):
            raise Refusal("a kernel cannot launch another", "Launch each from Python.")
        return self._program.function(declaration)

    def outer(self, declaration: Cursor, line: int) -> Expr:
        return named(self._program.variable(declaration), line)

    def read(self) -> Function:
        cursor, function = self._definition, self.function
        kind, children = cursor_kind(cursor), list(cursor.get_children())
        bodies = [each for each in children if cursor_kind(each) == Kind.COMPOUND]
        if not bodies or cursor.type.get_canonical().is_function_variadic():
            raise Refusal("this kind of function is not supported", _LEFT_OUT)
        function.is_kernel = Cpp.GLOBAL in attributes(cursor)
        function.end_line = bodies[0].extent.end.line
        function.result = self.types.read(cursor.result_type)
        if kind in (Cpp.METHOD, Cpp.CONVERSION) and not cursor.is_static_method():
            pointer = Pointer(
                self.types.read(cursor.semantic_parent.type), cursor.is_const_method()
            )
            function.params.append(Variable("this", pointer, function.line))
            self.this = building.pointed_to(named(function.params[0], function.line))
        for param in cursor.get_arguments():
            with blaming(param):
                function.params.append(new_variable(self, param))
                if function.is_kernel:
                    _check_kernel_parameter(param, function.params[-1])
        first = self._construction(children) if kind == Cpp.CONSTRUCTOR else []
        function.body = (*first, *StatementReader(self, cursor).body(bodies[0]))
        if first:
            function.body += (Stmt(Do.RETURN, function.end_line, self.this),)
        return function

    def _construction(self, children: list[Cursor]) -> list[Stmt]:
        """A constructor is a function that returns the struct. This is what precedes its body."""
        record, line = self._definition.semantic_parent.type, self.function.line
        self.function.result = self.types.read(record)
        this = Variable("this", self.function.result, line)
        self.this = named(this, line)
        given = {
            name.spelling: value
            for name, value in pairwise(children)
            if cursor_kind(name) == Cpp.FIELD_REFERENCE
        }
        if sum(map(is_expression, children)) != len(given):
            raise Refusal("a constructor that calls another is not supported", "Set each field.")
        # Outer() zeroes all its fields before their default constructors run.
        start = None if self.function.params else building.zero(this.type, line)
        made = [Stmt(Do.DECLARE, line, start, variable=this)]
        for field in record.get_canonical().get_fields():
            if (value := given.get(field.spelling) or field_initialiser(field)) is not None:
                read = passed(self, value, field.type)
            elif getattr(this.type, "is_union", False) or sets_nothing(self, field.type):
                continue
            else:
                read = default(self, field.type, line)
            target = Expr(Op.MEMBER, read.type, read.line, field.spelling, (self.this,))
            made += [Stmt(Do.EVALUATE, read.line, e) for e in building.stores(target, read)]
        return made


class _ConstantReader(_FunctionReader):
    """It reads an initial value outside any function, and has Clang work out each number."""

    def expression(self, cursor: Cursor) -> Expr:
        type_ = self.types.read(cursor.type)
        if isinstance(type_, Number) and (value := syntax.constant_value(cursor)) is not None:
            return building.literal(value, type_, line_of(cursor))
        if isinstance(type_, Number) and operands(cursor):
            raise Refusal("this initial value is not a constant", "Pass it as an argument.")
        return super().expression(cursor)


def _check_kernel_parameter(cursor: Cursor, param: Variable) -> None:
    if is_reference(cursor.type):
        raise Refusal("a kernel's parameter cannot be a reference", "Make it a pointer.")
    spelling = re.sub(r"\b__restrict\w*", "", cursor.type.get_canonical().spelling)
    param.declared = re.sub(r"(?<=\*)\s*const\s*$", "", spelling).strip()
