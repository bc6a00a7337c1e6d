"""Comparisons, tests of floats, logic and selection."""

from cllab.spirv.reader import Instruction
from cllab.spirv.translate.context import Body, Rule
from cllab.spirv.translate.formulas import formula, formulas
from cllab.spirv.translate.spelling import is_half, signed_name

# Each relation, and its opposite.
_ORDERS = {
    "LessThan": ("<", ">="),
    "LessThanEqual": ("<=", ">"),
    "GreaterThan": (">", "<="),
    "GreaterThanEqual": (">=", "<"),
}


def _select(body: Body, instruction: Instruction) -> str:
    condition, yes, no = map(body.value, instruction.operands)
    if condition.type.kind != "Vector":
        return f"{condition.text} ? {yes.text} : {no.text}"
    mask = condition.text
    if yes.type.scalar.width not in (0, 32):
        mask = f"convert_{signed_name(yes.type)}({mask})"
    return f"select({no.text}, {yes.text}, {mask})"


def _is_normal(body: Body, instruction: Instruction) -> str:
    # A subnormal half is a normal float.
    half = is_half(body.value(instruction.operands[0]).type)
    template = "isfinite({0}) && fabs({0}) >= 0x1p-14f" if half else "isnormal({0})"
    return str(formula(template)(body, instruction))


RULES: dict[str, Rule] = {
    **formulas({f"OpU{name}": f"{{0}} {holds} {{1}}" for name, (holds, _) in _ORDERS.items()}),
    **formulas(
        {f"OpS{name}": f"{{0}} {holds} {{1}}" for name, (holds, _) in _ORDERS.items()}, signed=True
    ),
    **formulas({f"OpFOrd{name}": f"{{0}} {holds} {{1}}" for name, (holds, _) in _ORDERS.items()}),
    **formulas(
        {f"OpFUnord{name}": f"!({{0}} {fails} {{1}})" for name, (_, fails) in _ORDERS.items()}
    ),
    **formulas(
        {
            "OpIEqual": "{0} == {1}",
            "OpINotEqual": "{0} != {1}",
            "OpPtrEqual": "{0} == {1}",
            "OpPtrNotEqual": "{0} != {1}",
            "OpFOrdEqual": "{0} == {1}",
            "OpFUnordNotEqual": "{0} != {1}",
            "OpFOrdNotEqual": "{0} < {1} || {0} > {1}",
            "OpLessOrGreater": "{0} < {1} || {0} > {1}",
            "OpFUnordEqual": "!({0} < {1} || {0} > {1})",
            "OpOrdered": "isordered({all})",
            "OpUnordered": "isunordered({all})",
            "OpIsNan": "isnan({0})",
            "OpIsInf": "isinf({0})",
            "OpIsFinite": "isfinite({0})",
            "OpSignBitSet": "signbit({0})",
            "OpLogicalEqual": "{0} == {1}",
            "OpLogicalNotEqual": "{0} != {1}",
            "OpLogicalAnd": "{0} & {1}",
            "OpLogicalOr": "{0} | {1}",
            "OpLogicalNot": "!{0}",
        }
    ),
    **formulas({"OpAny": "any({0})", "OpAll": "all({0})"}, signed=True),
    "OpIsNormal": _is_normal,
    "OpSelect": _select,
}
