"""Each collective as calls of the helpers that exchange values through shared memory."""

from cllab.analysis.cuda.building import assign, builtin, converted, literal, sequence
from cllab.analysis.cuda.c_types import BOOL, INT, UINT, ULONG, VOID, Array, CType, Pointer
from cllab.analysis.cuda.passes.collectives import BARRIER
from cllab.analysis.cuda.tree import Expr, Function, Op, Variable, named

MAX_BLOCK = 1024

_SAME_CALL = 'CLLAB_ASSERT({0}, "the threads that wait for each other are at the same call")'


class Exchanges:
    """See `write/helpers.h` for the layout of the memory."""

    def __init__(self) -> None:
        words = MAX_BLOCK + MAX_BLOCK // 2 + MAX_BLOCK // 8 + 1
        memory = Variable("warps", Array(ULONG, words), 0, "shared")
        self._memory = converted(named(memory, 0), Pointer(ULONG))

    def begin(self) -> Expr:
        return self._call("cuda_warp_begin", VOID)

    def anyone(self, is_on: Expr) -> Expr:
        return self._call("cuda_block_count", INT, is_on)

    def steps(self, node: Expr, is_on: Expr, function: Function) -> tuple[list[Expr], Expr]:
        """What every thread does, and then the value, for a thread that `is_on`."""
        what, line, operands = node.text, node.line, node.operands
        is_in_time, nothing = function.temporary(INT, 0), literal(0, UINT, 0)
        check = builtin(_SAME_CALL, VOID, line, is_in_time)
        if what in ("barrier", "count"):
            wait = builtin(BARRIER, VOID, line)
            if what == "barrier" and is_on.op is Op.LITERAL:
                return [wait], nothing
            everyone = [wait, assign(is_in_time, self._call("cuda_block_meet", INT, is_on))]
            if what == "barrier":
                return everyone, check
            counts = Expr(Op.BINARY, BOOL, 0, "&&", (is_on, operands[0]))
            total = function.temporary(INT, 0)
            return [*everyone, assign(total, self.anyone(counts))], sequence(check, total)

        mask = operands[0] if operands else nothing
        value = operands[1] if len(operands) > 1 else literal(1, UINT, 0)
        everyone = [assign(is_in_time, self._call("cuda_warp_meet", INT, is_on, mask, value))]
        if what == "sync":
            return [*everyone, builtin("cuda_warp_barrier()", VOID, 0)], check
        if what == "active":
            return everyone, self._call("cuda_warp_ballot", UINT, literal(-1, UINT, 0), line=line)
        if what == "ballot":
            return everyone, sequence(check, self._call("cuda_warp_ballot", UINT, mask, line=line))
        source = builtin(f"cuda_lane_{what}({{0}}, {{1}})", UINT, line, *operands[2:])
        read = self._call("cuda_warp_read", ULONG, source, line=line)
        return everyone, sequence(check, converted(read, node.type))

    def _call(self, helper: str, result: CType, *operands: Expr, line: int = 0) -> Expr:
        listed = ", ".join(f"{{{at}}}" for at in range(len(operands) + 1))
        return builtin(f"{helper}({listed})", result, line, self._memory, *operands)
