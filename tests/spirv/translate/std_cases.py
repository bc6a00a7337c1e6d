"""Each OpenCL.std function on numbers, with the error that the specification allows it."""

import math
import operator

import numpy as np

from tests.spirv.translate.cases import bits_of, each, on_whole
from tests.spirv.translate.sheets import Case, dtype_of, like, signed, split, std


def _real(function, count=1):
    return lambda *arrays: each(function, count)(*arrays).astype(np.float64)


def _positive(*arrays):
    return [abs(array) + 0.125 for array in arrays]


def _unit(array):
    return (array / 4.01,)


def _away_from_poles(array):
    return (array / 10,)


def _sorted(*arrays):
    return np.sort(arrays, axis=0)


# The answer, the ulps allowed, and what brings operands into the domain.
_UNARY = {
    "acos": (np.arccos, 4, _unit),
    "acosh": (np.arccosh, 4, lambda a: (abs(a) + 1,)),
    "acospi": (lambda a: np.arccos(a) / np.pi, 5, _unit),
    "asin": (np.arcsin, 4, _unit),
    "asinh": (np.arcsinh, 4, None),
    "asinpi": (lambda a: np.arcsin(a) / np.pi, 5, _unit),
    "atan": (np.arctan, 5, None),
    "atanh": (np.arctanh, 5, _unit),
    "atanpi": (lambda a: np.arctan(a) / np.pi, 5, None),
    "cbrt": (np.cbrt, 2, None),
    "ceil": (np.ceil, 0, None),
    "cos": (np.cos, 4, None),
    "cosh": (np.cosh, 4, None),
    "cospi": (lambda a: np.cos(np.pi * a), 4, _away_from_poles),
    "erfc": (_real(math.erfc), 16, None),
    "erf": (_real(math.erf), 16, None),
    "exp": (np.exp, 3, None),
    "exp2": (np.exp2, 3, None),
    "exp10": (lambda a: 10**a, 3, None),
    "expm1": (np.expm1, 3, None),
    "fabs": (abs, 0, None),
    "floor": (np.floor, 0, None),
    "log": (np.log, 3, _positive),
    "log2": (np.log2, 3, _positive),
    "log10": (np.log10, 3, _positive),
    "log1p": (np.log1p, 2, _positive),
    "logb": (lambda a: np.frexp(a)[1] - 1.0, 0, None),
    "rint": (np.rint, 0, lambda a: (np.rint(a * 4) / 4,)),
    "round": (lambda a: np.trunc(a + np.copysign(0.5, a)), 0, lambda a: (np.rint(a * 4) / 4,)),
    "rsqrt": (lambda a: a**-0.5, 2, _positive),
    "sin": (np.sin, 4, None),
    "sinh": (np.sinh, 4, None),
    "sinpi": (lambda a: np.sin(np.pi * a), 4, _away_from_poles),
    "sqrt": (np.sqrt, 3, _positive),
    "tan": (np.tan, 5, None),
    "tanh": (np.tanh, 5, None),
    "tanpi": (lambda a: np.tan(np.pi * a), 6, _away_from_poles),
    "tgamma": (_real(math.gamma), 16, _positive),
    "trunc": (np.trunc, 0, None),
    "degrees": (np.degrees, 2, None),
    "radians": (np.radians, 2, None),
    "sign": (np.sign, 0, None),
}
_BINARY = {
    "atan2": (np.arctan2, 6, None),
    "atan2pi": (lambda a, b: np.arctan2(a, b) / np.pi, 6, None),
    "copysign": (np.copysign, 0, None),
    "fdim": (lambda a, b: np.maximum(a - b, 0), 0, None),
    "fmax": (np.fmax, 0, None),
    "fmin": (np.fmin, 0, None),
    "fmax_common": (np.fmax, 0, None),
    "fmin_common": (np.fmin, 0, None),
    "fmod": (np.fmod, 0, None),
    "hypot": (np.hypot, 4, None),
    "maxmag": (lambda a, b: np.where(abs(a) > abs(b), a, b), 0, None),
    "minmag": (lambda a, b: np.where(abs(a) < abs(b), a, b), 0, None),
    "pow": (np.power, 16, _positive),
    "powr": (np.power, 16, _positive),
    "remainder": (_real(math.remainder, 2), 0, None),
    "step": (lambda edge, x: 1.0 * (x >= edge), 0, None),
}
_APPROXIMATE = {"recip": (np.reciprocal, 1), "divide": (np.divide, 2), "powr": (np.power, 2)}
_APPROXIMATE |= {
    name: (_UNARY[name][0], 1)
    for name in (
        "cos",
        "exp",
        "exp2",
        "exp10",
        "log",
        "log2",
        "log10",
        "rsqrt",
        "sin",
        "sqrt",
        "tan",
    )
}


def math_cases(type_):
    for count, table in enumerate((_UNARY, _BINARY), 1):
        for name, (answer, ulps, prepare) in table.items():
            yield Case(std(name, count), type_, (type_,) * count, answer, prepare, ulps)
    ints, one, three = like(type_, "u32"), (type_,), (type_,) * 3
    loose = 64 * float(np.finfo(dtype_of(type_)).eps)  # where the specification sets no ulps

    def small(a, n):
        return abs(a) + 0.125, (n % 4 + 1) * np.where(n & 16, 1, -1)

    def hermite(low, high, x):
        t = np.clip((x - low) / (high - low), 0, 1)
        return t * t * (3 - 2 * t)

    yield Case(std("mad", 3), type_, three, lambda a, b, c: a * b + c, absolute=loose)
    yield Case(
        std("mix", 3),
        type_,
        three,
        lambda a, b, t: a + (b - a) * t,
        lambda a, b, t: (a, b, abs(t) / 4),
        absolute=loose,
    )
    yield Case(std("fclamp", 3), type_, three, np.clip, lambda x, *ends: (x, *_sorted(*ends)))
    yield Case(
        std("smoothstep", 3),
        type_,
        three,
        hermite,
        lambda a, b, x: (-abs(a) - 1, abs(b), x),
        absolute=max(loose, 1e-5),
    )
    yield Case(std("lgamma", 1), type_, one, _real(math.lgamma), _positive, absolute=loose)
    yield Case(std("ilogb", 1), ints, one, lambda a: np.frexp(a)[1] - 1)
    yield Case(std("ldexp", 2), type_, (type_, ints), lambda a, n: np.ldexp(a, signed(n)), small)
    yield Case(std("pown", 2), type_, (type_, ints), lambda a, n: a ** signed(n), small, 16)
    yield Case(std("rootn", 2), type_, (type_, ints), lambda a, n: a ** (1 / signed(n)), small, 16)
    yield Case(std("nan", 1), type_, (like(type_, f"u{bits_of(type_)}"),), lambda n: n * np.nan)


def two_result_cases(type_):
    ints, dtype = like(type_, "u32"), dtype_of(type_)

    def off_the_integers(a):
        return (np.floor(a) + 0.375,)

    table = {
        "fract": (type_, lambda a: a - np.floor(a), np.floor, off_the_integers, 0),
        "modf": (type_, lambda a: np.modf(a)[0], np.trunc, None, 0),
        "sincos": (type_, np.sin, np.cos, None, 4),
        "frexp": (ints, lambda a: np.frexp(a)[0], lambda a: np.frexp(a)[1], None, 0),
        "lgamma_r": (
            ints,
            _real(math.lgamma),
            lambda a: np.sign(_real(math.gamma)(a)).astype(int),
            lambda a: (np.floor(a) + 5.375 * np.sign(a),),
            64,
        ),
        "remquo": (
            ints,
            _real(math.remainder, 2),
            lambda a, b: np.rint(a / b).astype(int),
            lambda a, b: (a, abs(b) + 1),
            0,
        ),
    }
    for name, (out, first, second, prepare, ulps) in table.items():
        count = 1 + (name == "remquo")
        for keeps, answer in enumerate((first, second)):
            code = std(name, count, "{out}")
            yield Case(
                code, type_, (type_,) * count, answer, prepare, ulps, out=out, keeps_out=keeps
            )
    yield Case(
        std("fma", 3), type_, (type_,) * 3, lambda a, b, c: a * b + c, lambda *x: np.float32(x)
    )
    yield Case(
        std("nextafter", 2),
        type_,
        (type_, type_),
        lambda a, b: np.nextafter(a.astype(dtype), b.astype(dtype)),
    )


def approximate_cases():
    def gentle(*arrays):
        return [abs(array) / 4 + 0.25 for array in arrays]

    for kind in ("half", "native"):
        for name, (answer, count) in _APPROXIMATE.items():
            yield Case(
                std(f"{kind}_{name}", count), "f32", ("f32",) * count, answer, gentle, 8192, 1e-4
            )

    def length(a):
        return np.linalg.norm(a, axis=1, keepdims=True)

    for prefix, ulps in (("", 16), ("fast_", 8192)):
        one, two = ("f32x4",), ("f32x4", "f32x4")
        yield Case(std(f"{prefix}length", 1), "f32", one, length, ulps=ulps)
        yield Case(std(f"{prefix}distance", 2), "f32", two, lambda a, b: length(a - b), ulps=ulps)
        yield Case(std(f"{prefix}normalize", 1), "f32x4", one, lambda a: a / length(a), ulps=ulps)
    yield Case(std("cross", 2), "f32x3", ("f32x3", "f32x3"), np.cross, absolute=1e-5)


def integer_function_cases(type_):
    bits = bits_of(type_)
    for sign in "us":
        yield from _signed_or_not(type_, sign)
    functions = {
        "clz": each(lambda a: bits - a.bit_length(), 1),
        "ctz": each(lambda a: (a & -a).bit_length() - 1 if a else bits, 1),
        "popcount": each(int.bit_count, 1),
    }
    for name, function in functions.items():
        yield Case(std(name, 1), type_, (type_,), on_whole(function))
    rotate = on_whole(lambda a, n: a << n % bits | a >> bits - n % bits)
    yield Case(std("rotate", 2), type_, (type_,) * 2, rotate)
    yield Case(std("bitselect", 3), type_, (type_,) * 3, lambda a, b, c: a & ~c | b & c)
    picks = (lambda c: c != 0) if split(type_)[1] == 1 else (lambda c: signed(c) < 0)
    yield Case(std("select", 3), type_, (type_,) * 3, lambda a, b, c: np.where(picks(c), b, a))


def _signed_or_not(type_, sign):
    bits, is_signed = bits_of(type_), sign == "s"
    low = -(2 ** (bits - 1)) * is_signed

    def saturated(x):
        return np.clip(x, low, low + 2**bits - 1)

    def ordered_ends(x, *ends):
        return x, *_sorted(*(signed(end) if is_signed else end for end in ends))

    def in_24_bits(*arrays):
        return [(signed(array) if is_signed else array) >> 8 for array in arrays]

    table = {
        "abs": (1, abs, None),
        "abs_diff": (2, lambda a, b: abs(a - b), None),
        "add_sat": (2, lambda a, b: saturated(a + b), None),
        "sub_sat": (2, lambda a, b: saturated(a - b), None),
        "hadd": (2, lambda a, b: a + b >> 1, None),
        "rhadd": (2, lambda a, b: a + b + 1 >> 1, None),
        "max": (2, np.maximum, None),
        "min": (2, np.minimum, None),
        "mul_hi": (2, lambda a, b: a * b >> bits, None),
        "mad_hi": (3, lambda a, b, c: (a * b >> bits) + c, None),
        "mad_sat": (3, lambda a, b, c: saturated(a * b + c), None),
        "clamp": (3, np.clip, ordered_ends),
    }
    if bits == 32:
        table["mul24"] = (2, operator.mul, in_24_bits)
        table["mad24"] = (3, lambda a, b, c: a * b + c, in_24_bits)
    for name, (count, function, prepare) in table.items():
        answer = on_whole(function, is_signed=is_signed)
        yield Case(std(f"{sign}_{name}", count), type_, (type_,) * count, answer, prepare)
    if bits < 64:
        joined = on_whole(lambda high, low: high << bits | low)
        yield Case(std(f"{sign}_upsample", 2), like(type_, f"u{2 * bits}"), (type_,) * 2, joined)


def shuffle_cases():
    def shuffled(*arrays):
        lanes = np.hstack(arrays[:-1])
        return np.take_along_axis(lanes, (arrays[-1] % lanes.shape[1]).astype(int), 1)

    yield Case(std("shuffle", 2), "f32x8", ("f32x4", "u32x8"), shuffled)
    yield Case(std("shuffle2", 3), "u8x4", ("u8x16", "u8x16", "u8x4"), shuffled)
