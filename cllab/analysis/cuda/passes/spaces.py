"""Which memory each pointer points to. CUDA C leaves that open, and OpenCL C 1.2 has to know.

A function is specialised for the spaces of its arguments. A pointer variable takes the space of
what is assigned to it, and one in a struct or in shared memory can only point to global memory.
"""

from itertools import zip_longest

from cllab.analysis.cuda.building import STORES, root_of
from cllab.analysis.cuda.c_types import CType, Record, innermost, pointer_depth
from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.cuda.tree import (
    Do,
    Expr,
    Function,
    Op,
    Storage,
    Variable,
    expressions,
    parts,
    statements,
)
from cllab.model.signature import Space

Spaces = tuple[Space | None, ...]  # of what it points to, and so on inwards; None if not known

MAX_VERSIONS = 4096
_HOMES: dict[Storage, Space] = {
    "private": "private",
    "temporary": "private",
    "shared": "local",
    "dynamic": "local",
    "bound": "global",
    "bound constant": "constant",
    "table": "constant",
}
_WORDS = {"local": "shared memory", "private": "a thread's own variable"}


def home_of(variable: Variable) -> Space:
    """A __constant__ number or struct is passed by value."""
    is_value = variable.storage == "bound constant" and innermost(variable.type) is variable.type
    return "private" if is_value else _HOMES[variable.storage]


def in_global(type_: CType) -> Spaces:
    return _settled((None,) * pointer_depth(type_))


class Versions:
    """All the specialisations of a program. Each comes after those that it calls."""

    def __init__(self) -> None:
        self.all: dict[tuple[Function, tuple[Spaces, ...]], Version] = {}

    def of_kernel(self, kernel: Function) -> "Version":
        return self.of(kernel, tuple(in_global(each.type) for each in kernel.params))

    def of(self, function: Function, arguments: tuple[Spaces, ...]) -> "Version":
        if (function, arguments) not in self.all:
            if len(self.all) >= MAX_VERSIONS:
                raise Refusal(
                    f"the program passes the limit of {MAX_VERSIONS:,} functions, counting each "
                    "mix of global, shared and private arguments",
                    line=function.line,
                )
            self.all[function, arguments] = Version(function, arguments, self)
        return self.all[function, arguments]


class Version:
    """One function, for one choice of its arguments' spaces."""

    def __init__(self, function: Function, arguments: tuple[Spaces, ...], others: Versions) -> None:
        self.function, self._others = function, others
        self.result: Spaces = (None,) * pointer_depth(function.result)
        self.callees: dict[Expr, Version] = {}
        self.nodes = expressions(function.body)
        self._variables = dict(zip(function.params, arguments, strict=True))
        self._statements = list(statements(function.body))
        self._solve()
        for node in self.nodes:
            self._check_store(node)

    def of_variable(self, variable: Variable) -> Spaces:
        if variable.storage not in ("private", "temporary"):
            return in_global(variable.type)
        return self._variables.get(variable, (None,) * pointer_depth(variable.type))

    def of(self, value: Expr) -> Spaces:
        """Those of its type, which is a pointer or an array of them. Any other has none."""
        if not (depth := pointer_depth(value.type)):
            return ()
        unknown, operands = (None,) * depth, value.operands
        match value.op:
            case Op.NAME if value.variable:
                return self.of_variable(value.variable)
            case Op.MEMBER:
                return in_global(value.type)
            case Op.DEREF | Op.INDEX:
                return self.of(operands[0])[1:]
            case Op.ADDRESS | Op.DECAY:
                return self.where(operands[0]), *self.of(operands[0])
            case Op.CALL:
                return self.callees[value].result if value in self.callees else unknown
            case Op.BINARY if value.text == ",":
                return self.of(operands[1])
        found: Spaces = unknown
        for each in operands[value.op is Op.CONDITIONAL :]:
            if pointer_depth(each.type) not in (0, depth):
                raise Refusal(
                    "this cast of a pointer to pointers is not supported", line=value.line
                )
            found = _merged(found, self.of(each), value.line)
        return found

    def where(self, place: Expr) -> Space | None:
        if place.variable:
            return home_of(place.variable)
        if place.op is Op.MEMBER:
            return self.where(place.operands[0])
        if place.op in (Op.DEREF, Op.INDEX):
            return self.of(place.operands[0])[0]
        return "constant" if place.op is Op.STRING else "private"

    def _solve(self) -> None:
        """What nothing settles, such as a null pointer, is taken as global, one thing at a time."""
        while True:
            before = dict(self._variables), self.result, len(self.callees)
            self._spread()
            if before == (self._variables, self.result, len(self.callees)) and not self._guess():
                break
        self.result = _settled(self.result)

    def _spread(self) -> None:
        for each in self._statements:
            if each.variable and each.value:
                self._learn(each.variable, self.of(each.value), each.line)
            elif each.do is Do.RETURN and each.value:
                self.result = _merged(self.result, self.of(each.value), each.line)
        for node in reversed(self.nodes):
            if node.op is Op.CALL and node not in self.callees:
                self._bind(node, guess=False)
            elif node.op is Op.ASSIGN and (spaces := self.of(node)):
                if variable := root_of(node.operands[0]).variable:
                    self._learn(variable, spaces, node.line)
            elif node.op is Op.BINARY and node.text != "," and all(map(self.of, node.operands)):
                left, right = (self.of(each)[:1] for each in node.operands)
                _merged(left, right, node.line)
            elif node.op is Op.AGGREGATE and isinstance(node.type, Record):
                for part in node.operands:
                    _merged(in_global(part.type), self.of(part), part.line)
            else:
                self.of(node)

    def _guess(self) -> bool:
        for node in reversed(self.nodes):
            if node.op is Op.CALL and node not in self.callees and not self._waits(node):
                self._bind(node, guess=True)
                return True
        named = (*(n.variable for n in self.nodes), *(s.variable for s in self._statements))
        for variable in (*filter(None, named), *self.function.temporaries):
            if None in (spaces := self.of_variable(variable)):
                self._variables[variable] = _settled(spaces)
                return True
        return False

    def _waits(self, call: Expr) -> bool:
        """Whether an argument may yet be settled, which a null pointer never is."""
        from_here = parts(*(each for each in call.operands if None in self.of(each)))
        return any(node.variable and None in self.of(node) for node in from_here)

    def _bind(self, call: Expr, *, guess: bool) -> None:
        assert call.function
        arguments = tuple(map(self.of, call.operands))
        if guess or not any(None in each for each in arguments):
            self.callees[call] = self._others.of(call.function, tuple(map(_settled, arguments)))

    def _learn(self, variable: Variable, spaces: Spaces, line: int) -> None:
        if spaces:
            self._variables[variable] = _merged(self.of_variable(variable), spaces, line)

    def _check_store(self, node: Expr) -> None:
        if node.op in STORES:
            root = root_of(node.operands[0]).variable
            if self.where(node.operands[0]) == "constant" or (root and "constant" in root.storage):
                raise _read_only(node.line)
        elif node.op is Op.BUILTIN and node.text.startswith("atom"):
            space = self.of(node.operands[0])[0]
            if space == "constant":
                raise _read_only(node.line)
            if space == "private":
                raise Refusal(
                    "an atomic function needs global or shared memory, not a thread's own variable",
                    "Declare the variable __shared__, or pass it as an array.",
                    node.line,
                )


def _settled(spaces: Spaces) -> Spaces:
    return tuple(each or "global" for each in spaces)


def _merged(one: Spaces, other: Spaces, line: int) -> Spaces:
    for first, second in zip(one, other, strict=False):
        if first and second and first != second:
            words = " and to ".join(_WORDS.get(each, f"{each} memory") for each in (first, second))
            raise Refusal(
                f"a pointer or reference that may point both to {words} is not supported",
                "Use one for each, or choose between the values themselves. A pointer in a "
                "struct can only point to global memory.",
                line,
            )
    return tuple(first or second for first, second in zip_longest(one, other))


def _read_only(line: int) -> Refusal:
    return Refusal(
        "this writes to constant memory",
        "A __device__ variable with initial values other than zero is constant too. To write to "
        "it, leave out its values, and pass it from Python by its name.",
        line,
    )
