"""The built-ins that take more than a line of the table: warps, barriers, printf and assert."""

import re
from collections.abc import Sequence

from cllab.analysis.cuda.building import builtin, converted, literal, negated, pointed_to
from cllab.analysis.cuda.builtins import SHUFFLES
from cllab.analysis.cuda.c_types import BOOL, DOUBLE, FLOAT, INT, UINT, ULONG, VOID, CType, Number
from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.cuda.tree import Expr, Op, parts

_CONVERSION = re.compile(r"%([-+ #0]*[\d*]*(?:\.[\d*]*)?)(hh|h|ll|l|z|j|t|L)?(.?)")


def special_call(name: str, arguments: Sequence[Expr], result: CType, line: int) -> Expr:
    if name.startswith("make_"):
        return Expr(Op.AGGREGATE, result, line, operands=tuple(arguments))
    if name == "__ldg":
        return Expr(Op.CAST, result, line, operands=(pointed_to(arguments[0]),))
    if name in ("min", "max"):  # those of std, which keep narrow types, and a NaN that comes first
        assert isinstance(result, Number)
        helper = f"cuda_std_{name}_{'uchar' if result == BOOL else result.name}"
        return builtin(f"{helper}({{0}}, {{1}})", result, line, *arguments)
    if name == "printf":
        return _printf(arguments, line)
    if name == "__cllab_assert":
        holds, text, ndebug = arguments[0], _string(arguments[1]), _string(arguments[2])
        if ndebug != '"NDEBUG"':
            return converted(literal(0, INT, line), VOID)
        return assertion(holds, text)
    if name.startswith("__syncthreads"):
        return _block(name.removeprefix("__syncthreads"), arguments, line)
    if name == "__syncwarp":
        return _collective("sync", VOID, line, *arguments)
    everyone = _collective("active", UINT, line)
    if name == "__activemask":
        return everyone
    mask, value, *rest = arguments if name.endswith("_sync") else (everyone, *arguments)
    name = name.removesuffix("_sync")
    if name in SHUFFLES:
        assert isinstance(result, Number)
        bits = ULONG if result.dtype.itemsize == 8 else UINT
        moved = _collective(SHUFFLES[name], bits, line, mask, _as(bits, value), *rest)
        return _as(result, moved)
    holds = converted(value, BOOL)
    lanes = _collective("ballot", UINT, line, mask, negated(holds) if name == "__all" else holds)
    if name == "__ballot":
        return lanes
    return converted(negated(lanes) if name == "__all" else converted(lanes, BOOL), INT)


def assertion(holds: Expr, quoted: str) -> Expr:
    return builtin(f"CLLAB_ASSERT({{0}}, {_escaped(quoted)})", VOID, holds.line, holds)


def _collective(what: str, type_: CType, line: int, *operands: Expr) -> Expr:
    return Expr(Op.COLLECTIVE, type_, line, what, operands)


def _as(type_: Number, value: Expr) -> Expr:
    if value.type == type_:
        return value
    return builtin(f"as_{type_.name}(({{0}}))", type_, value.line, value)


def _block(suffix: str, arguments: Sequence[Expr], line: int) -> Expr:
    if not suffix:
        return _collective("barrier", VOID, line)
    holds = converted(arguments[0], BOOL)
    count = _collective("count", INT, line, negated(holds) if suffix == "_and" else holds)
    if suffix == "_count":
        return count
    return converted(negated(count) if suffix == "_and" else converted(count, BOOL), INT)


def _string(value: Expr) -> str:
    while value.op in (Op.CAST, Op.DECAY):
        value = value.operands[0]
    if value.op is not Op.STRING:
        raise Refusal("printf's format has to be written in the call", 'As in printf("%d\\n", i).')
    return value.text


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _printf(arguments: Sequence[Expr], line: int) -> Expr:
    """A float stays one, so that it can be printed on a device with no doubles."""
    values = [
        each.operands[0]
        if each.op is Op.CAST and (each.type, each.operands[0].type) == (DOUBLE, FLOAT)
        else each
        for each in arguments[1:]
    ]
    left = values[::-1]

    def in_opencl(found: re.Match[str]) -> str:
        layout, length, letter = found[1], found[2] or "", found[3]
        if found[0] == "%%":
            return found[0]
        if "*" in layout or length == "L" or not letter or letter not in "diouxXfFeEgGaAcsp":
            raise Refusal(f"printf's {found[0]} is not supported")
        if not left:
            raise Refusal(f"printf has no value for its {found[0]}")
        value = left.pop()
        is_real = isinstance(value.type, Number) and value.type.is_real
        if (letter in "fFeEgGaA") != is_real:
            raise Refusal(
                f"printf's {found[0]} does not fit its value, and would print garbage",
                "Use %d for an integer and %f for a float.",
            )
        if letter == "s" and not any(each.op is Op.STRING for each in parts(value)):
            raise Refusal("printf's %s takes only text that is written in the call")
        if letter in "diouxX" and not length.startswith("h"):
            is_long = isinstance(value.type, Number) and value.type.dtype.itemsize == 8
            return f"%{layout}{'l' * is_long}{letter}"
        return f"%{layout}{'' if is_real else length}{letter}"

    text = _escaped(_CONVERSION.sub(in_opencl, _string(arguments[0])))
    listed = "".join(f", {{{at}}}" for at in range(len(values)))
    return builtin(f"printf({text}{listed})", VOID, line, *values)
