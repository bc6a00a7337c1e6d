"""What the readers of expressions, calls, initialisers and statements ask of each other."""

from typing import Protocol

from clang.cindex import Cursor

from cllab.analysis.cuda.read.type_reader import TypeReader
from cllab.analysis.cuda.tree import Expr, Function


class Scope(Protocol):
    """The function that is being read."""

    function: Function
    types: TypeReader
    source: bytes
    this: Expr | None  # the object of a method or a constructor
    names: dict[int, Expr]  # what each declaration stands for, by its identity

    def expression(self, cursor: Cursor) -> Expr: ...

    def callee(self, declaration: Cursor) -> Function:
        """A function of the user's, with its body."""

    def outer(self, declaration: Cursor, line: int) -> Expr:
        """A variable that outlives the function, or that a whole block shares."""
