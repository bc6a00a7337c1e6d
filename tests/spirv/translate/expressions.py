"""Seeded random OpenCL C at every integer width, free of undefined behaviour."""

import random

WIDTHS = {"char": 8, "short": 16, "int": 32, "long": 64}
PER_KERNEL = 8
_FUNCTIONS = ("min", "max", "add_sat", "sub_sat", "hadd", "rhadd", "mul_hi", "rotate")


def _expression(rng, scalar, lanes, depth):
    name, base = f"{scalar}{lanes}", scalar.removeprefix("u")
    if depth == 0:
        constant = f"({name})(({scalar}){rng.getrandbits(WIDTHS[base])}ul)"
        return rng.choice(["a", "b", "c", "a", "b", constant])
    x, y, z = (_expression(rng, scalar, lanes, rng.randrange(depth // 2, depth)) for _ in range(3))
    # A narrow scalar would be promoted to int, which may not overflow.
    wide = "(uint)" * (not lanes and WIDTHS[base] < 32)
    ux, uy = (f"{wide}as_u{base}{lanes}({operand})" for operand in (x, y))
    divisor = f"(({y} & ({scalar})0x3e) + ({scalar})2)"
    unsigned = [f"{ux} {operator} {uy}" for operator in ("+", "-", "*", "<<")]
    other = rng.choice(["", "u"]) + rng.choice(list(WIDTHS))
    choices = [
        *(f"as_{name}((u{base}{lanes})({text}))" for text in unsigned),
        *(f"{x} {operator} {y}" for operator in ("&", "|", "^", ">>")),
        *(f"{x} {operator} {divisor}" for operator in "/%"),
        f"{x} {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {y} ? {z} : {x}",
        f"{rng.choice(_FUNCTIONS)}({x}, {y})",
        f"{rng.choice(['~', 'clz', 'popcount'])}({x})",
        f"convert_{name}(convert_{other}{lanes}({x}))",
    ]
    return f"(({name})({rng.choice(choices)}))"


def random_kernels(seed):
    """A kernel for each integer type, with scalar expressions and vector ones."""
    rng, kernels = random.Random(seed), ['#pragma clang diagnostic ignored "-Weverything"']
    for scalar in (sign + base for base in WIDTHS for sign in ("", "u")):
        vector = rng.choice(["2", "4", "8"])
        lines = [
            f"kernel void random_{scalar}(",
            f"        global {scalar} *x, global {scalar}{vector} *x{vector}) {{",
            f"    size_t i = {PER_KERNEL} * get_global_id(0);",
        ]
        for lanes in ("", vector):
            array = f"x{lanes}"
            lines.append(
                f"    {{ {scalar}{lanes} a = {array}[i], b = {array}[i + 1], c = {array}[i + 2];"
            )
            for slot in range(PER_KERNEL):
                lines.append(f"    {array}[i + {slot}] = {_expression(rng, scalar, lanes, 4)};")
            lines.append("    }")
        kernels.append("\n".join([*lines, "}"]))
    return "\n".join(kernels)
