"""Warps on a device that has none, by running the whole block in step wherever they are used.

A warp function becomes an exchange through shared memory, between barriers. Every thread has to
reach those, so the branches and loops round it become flags: a thread that would not be there goes
along with its flag off, and does nothing. Code with no warp function in it keeps its form.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count, groupby
from typing import Literal, NamedTuple

from cllab.analysis.cuda import building
from cllab.analysis.cuda.building import assign, builtin, literal, negated
from cllab.analysis.cuda.c_types import BOOL, INT, VOID
from cllab.analysis.cuda.passes.exchanges import Exchanges
from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.cuda.tree import (
    Do,
    Expr,
    Function,
    Op,
    Stmt,
    Variable,
    expressions,
    named,
    parts,
    statements,
)

_Role = Literal["function", "loop", "turn", "branch"]
_LOOPS = (Do.FOR, Do.DO_WHILE)
_ENDS: dict[Do, _Role] = {Do.RETURN: "function", Do.BREAK: "loop", Do.CONTINUE: "turn"}
# Intel's compiler takes several times as long if it tries to vectorise so many barriers.
_UNVECTORISED = "__attribute__((vec_type_hint(float4))) "
_ALWAYS = literal(1, BOOL, 0)


class _Flag(NamedTuple):
    """Whether the thread is in a stretch of code. It implies all the flags round it."""

    is_on: Expr
    role: _Role


_Flags = tuple[_Flag, ...]


class Lockstep:
    """Copies of functions, each of which takes its caller's flag first, if it has to wait."""

    def __init__(self, in_step: Collection[Expr]) -> None:
        self.in_step, self.exchanges = in_step, Exchanges()
        self._copies: dict[Function, Function] = {}
        self._waits: dict[Function, bool] = {}

    def copy(self, function: Function) -> Function:
        if function not in self._copies:
            self._copies[function] = _Rewriter(self, function).rewritten()
        return self._copies[function]

    def waits(self, node: Expr) -> bool:
        """Of the node itself, not of its operands."""
        if (function := node.function) is None:
            return node.op is Op.COLLECTIVE or node in self.in_step
        if function not in self._waits:
            self._waits[function] = any(map(self.waits, expressions(function.body)))
        return self._waits[function]


class _Rewriter:
    def __init__(self, program: Lockstep, function: Function) -> None:
        self._program, self._exchanges, self._old = program, program.exchanges, function
        self._new = replace(function, temporaries=[*function.temporaries])
        self._labels = count(1)
        self._result = None if function.result == VOID else self._new.temporary(function.result, 0)

    def rewritten(self) -> Function:
        old, new = self._old, self._new
        for each in (each for each in statements(old.body) if each.do is Do.GOTO):
            raise _refusal("goto is not supported in a function that uses", each.line)
        out: list[Stmt] = []
        is_on = _ALWAYS
        if not old.is_kernel:
            new.params = [Variable("", BOOL, 0, "temporary"), *old.params]
            is_on = named(new.params[0], 0)
        else:
            new.attributes = _UNVECTORISED
            out.append(_do(self._exchanges.begin()))
            if any(each.do is Do.RETURN for each in statements(old.body)):
                is_on = self._flag(_ALWAYS, out)
        out += self._block(old.body, (_Flag(is_on, "function"),))
        new.body = (*out, *([Stmt(Do.RETURN, 0, self._result)] if self._result else ()))
        return new

    def _flag(self, value: Expr, out: list[Stmt]) -> Expr:
        flag = self._new.temporary(BOOL, 0)
        out.append(_do(assign(flag, value)))
        return flag

    def _holds_wait(self, *values: Expr | None) -> bool:
        return any(map(self._program.waits, parts(*values)))

    def _block(self, body: Iterable[Stmt], flags: _Flags) -> list[Stmt]:
        def is_plain(each: Stmt) -> bool:
            return each.do is not Do.DECLARE and not any(
                map(self._program.waits, expressions([each]))
            )

        out: list[Stmt] = []
        for plain, run in groupby(body, is_plain):
            if plain:
                out += self._guarded(list(run), flags)
            else:
                for each in run:
                    self._statement(each, flags, out)
        return out

    def _guarded(self, body: Sequence[Stmt], flags: _Flags) -> list[Stmt]:
        """A jump out of plain code turns flags off, and goes only to the end of that code."""
        label = f"cllab_cu_end_{next(self._labels)}"

        def redirected(each: Stmt, caught: frozenset[Do]) -> Stmt:
            if each.do in _ENDS and each.do not in caught:
                outermost = max(at for at, f in enumerate(flags) if f.role == _ENDS[each.do])
                result = each.value and self._result and assign(self._result, each.value)
                step = result or building.converted(literal(0, INT, each.line), VOID)
                off = [_do(assign(f.is_on, literal(0, BOOL, 0))) for f in flags[outermost:]]
                jump = Stmt(Do.GOTO, 0, text=label)
                return Stmt(Do.BLOCK, 0, body=(Stmt(Do.EVALUATE, each.line, step), *off, jump))
            if each.do in (*_LOOPS, Do.SWITCH):
                caught |= {Do.BREAK} if each.do is Do.SWITCH else {Do.BREAK, Do.CONTINUE}
            inner, other = (
                tuple(redirected(s, caught) for s in b) for b in (each.body, each.other)
            )
            return replace(each, body=inner, other=other)

        new = [redirected(each, frozenset()) for each in body]
        if any(each.do is Do.GOTO for each in statements(new)):
            new.append(Stmt(Do.LABEL, 0, text=label))
        return _under(flags[-1].is_on, new)

    def _statement(self, each: Stmt, flags: _Flags, out: list[Stmt]) -> None:
        is_on = flags[-1].is_on
        if each.do is Do.SWITCH:
            raise _refusal("a switch is not supported round", each.line)
        if each.do in _LOOPS:
            out.append(Stmt(Do.BLOCK, 0, body=tuple(self._loop(each, flags))))
        elif each.do is Do.BLOCK:
            out.append(replace(each, body=tuple(self._block(each.body, flags))))
        elif each.do is Do.DECLARE:
            self._declaration(each, is_on, out)
        elif each.do is Do.IF and each.value:
            holds = self._test(each.value, is_on, out)
            fails = self._flag(_both(is_on, negated(holds)), out) if each.other else holds
            for body, flag in ((each.body, holds), (each.other, fails)):
                if inner := self._block(body, (*flags, _Flag(flag, "branch"))):
                    out.append(Stmt(Do.BLOCK, 0, body=tuple(inner)))
        elif each.value:
            value = self._hoisted(each.value, is_on, out)
            if each.do is Do.RETURN or value.op not in (Op.NAME, Op.LITERAL):
                out += self._guarded([replace(each, value=value)], flags)

    def _declaration(self, each: Stmt, is_on: Expr, out: list[Stmt]) -> None:
        assert each.variable
        if each.value is None or building.is_constant(each.value):
            out.append(each)
            return
        value = self._hoisted(each.value, is_on, out)
        if is_on is _ALWAYS:
            out.append(replace(each, value=value))
            return
        out.append(replace(each, value=None, line=0))
        out += _under(is_on, map(_do, building.stores(named(each.variable, each.line), value)))

    def _test(self, condition: Expr, is_on: Expr, out: list[Stmt]) -> Expr:
        """A flag that is on where `is_on` is and the condition holds."""
        value, flag = self._hoisted(condition, is_on, out), self._flag(literal(0, BOOL, 0), out)
        taken = Stmt(Do.IF, condition.line, value, (_do(assign(flag, _ALWAYS)),))
        out += _under(is_on, [taken])
        return flag

    def _loop(self, loop: Stmt, flags: _Flags) -> list[Stmt]:
        """It goes round until no thread of the block has a turn left.

        It makes one turn even if none has, since PoCL miscompiles barriers that may be skipped.
        """
        if _is_the_same_for_all(loop):
            return [replace(loop, body=tuple(self._block(loop.body, flags)), text="")]
        out = self._block(loop.other, flags)
        runs = self._flag(flags[-1].is_on, out)

        def test(into: list[Stmt]) -> None:
            if loop.value:
                into.append(_do(assign(runs, self._test(loop.value, runs, into))))

        if loop.do is Do.FOR:
            test(out)
        turn: list[Stmt] = []
        inside = (*flags, _Flag(runs, "loop"))
        body = self._block(loop.body, (*inside, _Flag(self._flag(runs, turn), "turn")))
        turn.append(Stmt(Do.BLOCK, 0, body=tuple(body)))
        turn += self._block([_do(loop.step)] if loop.step else [], inside)
        test(turn)
        return [*out, Stmt(Do.DO_WHILE, loop.line, self._exchanges.anyone(runs), tuple(turn))]

    def _hoisted(self, node: Expr, is_on: Expr, out: list[Stmt]) -> Expr:
        """What is left to do where `is_on`, once every thread has done what `out` gains."""
        if not self._holds_wait(node):
            return node
        first, *rest = node.operands or (node,)
        is_choice = node.op is Op.CONDITIONAL or (
            node.op is Op.BINARY and node.text in ("&&", "||")
        )
        if is_choice and self._holds_wait(*rest):
            return self._choice(node, is_on, out)
        if node.op is Op.BINARY and node.text == "," and self._holds_wait(*rest):
            out += _under(is_on, [_do(self._hoisted(first, is_on, out))])
            return self._hoisted(rest[0], is_on, out)
        if node.op is Op.AGGREGATE:  # whose parts are worked out in order
            return self._part(node, is_on, out)
        waits = self._program.waits(node)
        node = replace(node, operands=tuple([self._hoisted(e, is_on, out) for e in node.operands]))
        if not waits:
            return node
        if node.op is Op.ASSIGN:
            return self._store(node, is_on, out)
        values = [self._kept(each, is_on, out) for each in node.operands]
        if node.function:
            callee = self._program.copy(node.function)
            return self._kept(
                replace(node, operands=(is_on, *values), function=callee), _ALWAYS, out
            )
        everyone, own = self._exchanges.steps(
            replace(node, operands=tuple(values)), is_on, self._new
        )
        out += [Stmt(Do.EVALUATE, each.line, each) for each in everyone]
        return self._kept(own, is_on, out)

    def _part(self, node: Expr, is_on: Expr, out: list[Stmt]) -> Expr:
        if node.op is Op.AGGREGATE:
            return replace(node, operands=tuple([self._part(e, is_on, out) for e in node.operands]))
        if node.op is Op.STRING:
            return node
        return self._kept(self._hoisted(node, is_on, out), is_on, out)

    def _kept(self, value: Expr, is_on: Expr, out: list[Stmt]) -> Expr:
        if value.op is Op.LITERAL:
            return value
        if value.type == VOID:
            out += _under(is_on, [_do(value)])
            return literal(0, INT, value.line)
        kept = self._new.temporary(value.type, value.line)
        out += _under(is_on, [_do(assign(kept, value))])
        return kept

    def _choice(self, node: Expr, is_on: Expr, out: list[Stmt]) -> Expr:
        test, *arms = node.operands
        if node.op is Op.BINARY:
            other = literal(node.text == "||", BOOL, node.line)
            arms = [arms[0], other] if node.text == "&&" else [other, arms[0]]
        holds = self._test(test, is_on, out)
        ways = (holds, self._flag(_both(is_on, negated(holds)), out))
        values = [
            self._kept(self._hoisted(a, w, out), w, out) for a, w in zip(arms, ways, strict=True)
        ]
        return Expr(Op.CONDITIONAL, values[0].type, node.line, operands=(holds, *values))

    def _store(self, node: Expr, is_on: Expr, out: list[Stmt]) -> Expr:
        """Every lane reads before any writes, and writes before any goes on."""
        first, store = building.spelt_out(node, self._new)
        out += _under(is_on, map(_do, first))
        target, value = store.operands
        where = self._kept(building.address_of(target, self._new, volatile=True), is_on, out)
        value, wait = self._kept(value, is_on, out), _do(builtin("cuda_warp_barrier()", VOID, 0))
        out += [wait, *_under(is_on, [_do(assign(building.pointed_to(where), value))]), wait]
        return value


def _do(value: Expr) -> Stmt:
    return Stmt(Do.EVALUATE, value.line, value)


def _both(one: Expr, other: Expr) -> Expr:
    return Expr(Op.BINARY, BOOL, 0, "&&", (one, other))


def _under(is_on: Expr, body: Iterable[Stmt]) -> list[Stmt]:
    inner = tuple(body)
    return [Stmt(Do.IF, 0, is_on, inner)] if inner and is_on is not _ALWAYS else list(inner)


def _is_the_same_for_all(loop: Stmt) -> bool:
    """Whether it only counts, from a number to a number, as `for (s = 16; s > 0; s /= 2)` does."""
    if len(loop.other) != 1 or not (counter := loop.other[0].variable):
        return False
    head = (loop.other[0].value, loop.value, loop.step)
    arithmetic = (Op.LITERAL, Op.UNARY, Op.BINARY, Op.CAST, *building.STORES)
    changers = (Op.ADDRESS, *building.STORES)
    return (
        all(head)
        and all(each.op in arithmetic or each.variable is counter for each in parts(*head))
        and not any(each.do in _ENDS for each in statements(loop.body))
        and not any(
            each.op in changers and each.operands[0].variable is counter
            for each in expressions(loop.body)
        )
    )


def _refusal(start: str, line: int) -> Refusal:
    return Refusal(
        f"{start} warp functions or barriers, in a kernel with warp functions",
        "Write it with if and else.",
        line,
    )
