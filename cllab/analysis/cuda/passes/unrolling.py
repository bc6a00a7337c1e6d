"""nvcc unrolls small loops of a known length unasked. NVIDIA's OpenCL compiler has to be told."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import replace

from cllab.analysis.cuda.tree import Do, Expr, Op, Stmt, expressions, statements

_MAX_TURNS = 32
_MAX_NODES = 2048  # in all its turns
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


def with_unrolling(body: Iterable[Stmt]) -> tuple[Stmt, ...]:
    """It only adds a hint, which cannot change what a loop does."""
    return tuple(
        replace(
            each,
            body=with_unrolling(each.body),
            other=with_unrolling(each.other),
            text="#pragma unroll" if _is_small(each) else each.text,
        )
        for each in body
    )


def _is_small(loop: Stmt) -> bool:
    if loop.do is not Do.FOR or loop.text or not 0 < (turns := _turns(loop)) <= _MAX_TURNS:
        return False
    nodes = expressions(loop.body)
    is_innermost = not any(each.do in (Do.FOR, Do.DO_WHILE) for each in statements(loop.body))
    calls = any(each.op in (Op.CALL, Op.COLLECTIVE) for each in nodes)
    return is_innermost and not calls and turns * len(nodes) <= _MAX_NODES


def _turns(loop: Stmt) -> int:
    """Of `for (int k = 0; k < 16; k++)`; 0 for any other form."""
    if len(loop.other) != 1 or not (loop.value and loop.step and loop.other[0].value):
        return 0
    counter, test, step = loop.other[0].variable, loop.value, loop.step
    if not counter or test.text not in ("<", "<=") or step.text != "++":
        return 0
    start, end = _number(loop.other[0].value), _number(test.operands[1])
    counts = all(each.operands[0].variable is counter for each in (test, step))
    return end - start + (test.text == "<=") if counts and start is not None and end else 0


def _number(value: Expr) -> int | None:
    if value.op is Op.LITERAL:
        return value.value if isinstance(value.value, int) else None
    if value.op is not Op.BINARY or value.text not in _ARITHMETIC:
        return None
    left, right = map(_number, value.operands)
    return None if left is None or right is None else _ARITHMETIC[value.text](left, right)
