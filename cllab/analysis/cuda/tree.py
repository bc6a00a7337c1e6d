"""Device code with its C++ spelt out: every conversion, overload, reference and `this`.

A node's `line` is that of the flat CUDA text, or 0 for code that the user did not write.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Literal

from cllab.analysis.cuda.c_types import CType

# "dynamic" is extern __shared__. "bound" is a __device__ variable and "bound constant" a
# __constant__ one, which a launch gives. A "table" has its values in the source.
Storage = Literal["private", "temporary", "shared", "dynamic", "bound", "bound constant", "table"]


class Op(Enum):
    LITERAL = auto()  # `value`; a null pointer if its type is a pointer
    STRING = auto()  # `text`, with its quotes
    NAME = auto()  # `variable`
    MEMBER = auto()  # operand.text
    INDEX = auto()  # pointer[index]
    DEREF = auto()
    ADDRESS = auto()
    DECAY = auto()  # an array's first element's address
    UNARY = auto()
    PREFIX = auto()  # ++x or --x
    POSTFIX = auto()
    BINARY = auto()  # the comma too
    ASSIGN = auto()  # `text` is the operator before the =, if any
    CONDITIONAL = auto()
    CAST = auto()
    CALL = auto()  # of `function`
    BUILTIN = auto()  # `text` is OpenCL C, with {0}, {1} and so on for its operands
    AGGREGATE = auto()  # an array's or a record's first parts; the rest are zero
    COLLECTIVE = auto()  # `text` names what a warp or a block does together


class Do(Enum):
    DECLARE = auto()  # `variable`, with any `value`
    EVALUATE = auto()
    BLOCK = auto()
    IF = auto()  # `other` is the else
    FOR = auto()  # `other` comes first; `text` is any #pragma
    DO_WHILE = auto()
    SWITCH = auto()
    CASE = auto()  # the default if it has no `value`
    LABEL = auto()
    GOTO = auto()
    BREAK = auto()
    CONTINUE = auto()
    RETURN = auto()


@dataclass(eq=False)
class Variable:
    name: str
    type: CType
    line: int
    storage: Storage = "private"
    column: int = 0  # of an outer one, to keep the order of those on one line
    is_volatile: bool = False
    is_restrict: bool = False
    alignment: int = 0  # if the source asks for one
    value: "Expr | None" = None  # of a table
    declared: str = ""  # a kernel parameter's type, as CUDA C spells it


@dataclass(eq=False, frozen=True)
class Expr:
    op: Op
    type: CType
    line: int
    text: str = ""
    operands: tuple["Expr", ...] = ()
    value: int | float = 0
    variable: Variable | None = None
    function: "Function | None" = None
    is_volatile: bool = False  # of an assignment's target


@dataclass(eq=False, frozen=True)
class Stmt:
    do: Do
    line: int
    value: Expr | None = None  # or the condition
    body: tuple["Stmt", ...] = ()
    other: tuple["Stmt", ...] = ()
    step: Expr | None = None  # of a for
    variable: Variable | None = None
    text: str = ""


@dataclass(eq=False)
class Function:
    name: str
    line: int
    result: CType
    end_line: int = 0
    is_kernel: bool = False
    attributes: str = ""  # in OpenCL C, to go before it
    params: list[Variable] = field(default_factory=list)
    temporaries: list[Variable] = field(default_factory=list)  # declared first, and zero
    body: tuple[Stmt, ...] = ()

    def temporary(self, type_: CType, line: int) -> Expr:
        """One for each place in the text is enough, since nothing is recursive."""
        self.temporaries.append(Variable("", type_, 0, "temporary"))
        return named(self.temporaries[-1], line)


def named(variable: Variable, line: int) -> Expr:
    return Expr(Op.NAME, variable.type, line, variable=variable)


def parts(*roots: Expr | None) -> list[Expr]:
    """Expressions and all that they hold, parents first."""
    found = [root for root in roots if root]
    for each in found:
        found += each.operands
    return found


def statements(body: Iterable[Stmt]) -> Iterator[Stmt]:
    for each in body:
        yield each
        yield from statements((*each.body, *each.other))


def expressions(body: Iterable[Stmt]) -> list[Expr]:
    return parts(*(root for each in statements(body) for root in (each.value, each.step)))


def rewritten(body: Iterable[Stmt], change: Callable[[Expr], Expr]) -> tuple[Stmt, ...]:
    """With each expression changed, operands first."""

    def visit(node: Expr) -> Expr:
        return change(replace(node, operands=tuple([visit(each) for each in node.operands])))

    return tuple(
        replace(
            each,
            value=each.value and visit(each.value),
            step=each.step and visit(each.step),
            body=rewritten(each.body, change),
            other=rewritten(each.other, change),
        )
        for each in body
    )


def callees(function: Function) -> list[Function]:
    return list(dict.fromkeys(e.function for e in expressions(function.body) if e.function))
