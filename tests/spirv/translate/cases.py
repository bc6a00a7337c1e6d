"""Each core instruction on numbers, with its meaning in the specification written in numpy."""

import operator
from fractions import Fraction

import numpy as np

from tests.spirv.translate.sheets import Case, core, dtype_of, like, signed, split

INTEGERS = ("u8", "u16", "u32", "u64", "u8x4", "u16x3", "u32x2", "u64x2")
FLOATS = ("f32", "f64", "f32x3", "f64x2")
HALVES = ("f16", "f16x4")
ORDERS = {
    "LessThan": operator.lt,
    "LessThanEqual": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEqual": operator.ge,
}
ROUNDINGS = {"RTE": np.rint, "RTZ": np.trunc, "RTP": np.ceil, "RTN": np.floor}


def bits_of(type_):
    return 8 * dtype_of(type_).itemsize


def on_whole(function, *, is_signed=False):
    """The function on Python's integers, which do not overflow."""
    return lambda *arrays: function(
        *((signed(x) if is_signed else x).astype(object) for x in arrays)
    )


def each(function, count):
    return np.frompyfunc(function, count, 1)


def _divisible(a, b):
    return a, np.where((b == 0) | (signed(b) == -1), 3, b)


def _quotient(a, b):
    return abs(a) // abs(b) * np.where((a < 0) == (b < 0), 1, -1)


def shift_cases(type_, counts):
    def in_range(base, count):
        return base, count % bits_of(type_)

    for name in ("LeftLogical", "RightLogical", "RightArithmetic"):
        function = operator.lshift if name == "LeftLogical" else operator.rshift
        answer = on_whole(function, is_signed=name == "RightArithmetic")
        yield Case(core(f"Shift{name}", 2), type_, (type_, counts), answer, in_range)


def integer_cases(type_):
    flags, two = like(type_, "bool"), (type_, type_)
    unsigned = {"IAdd": operator.add, "ISub": operator.sub, "IMul": operator.mul}
    unsigned |= {"BitwiseAnd": operator.and_, "BitwiseOr": operator.or_, "BitwiseXor": operator.xor}
    for name, function in unsigned.items():
        yield Case(core(name, 2), type_, two, on_whole(function))
    unary = {"SNegate": operator.neg, "Not": operator.invert, "BitCount": each(int.bit_count, 1)}
    for name, function in unary.items():
        yield Case(core(name, 1), type_, (type_,), on_whole(function))
    divisions = {"UDiv": operator.floordiv, "UMod": operator.mod, "SDiv": _quotient}
    divisions |= {"SRem": lambda a, b: a - b * _quotient(a, b), "SMod": operator.mod}
    for name, function in divisions.items():
        answer = on_whole(function, is_signed=name[0] == "S")
        yield Case(core(name, 2), type_, two, answer, _divisible)
    yield from shift_cases(type_, type_)
    for name, function in ORDERS.items():
        yield Case(core(f"U{name}", 2), flags, two, function)
        yield Case(core(f"S{name}", 2), flags, two, on_whole(function, is_signed=True))
    yield Case(core("IEqual", 2), flags, two, operator.eq)
    yield Case(core("INotEqual", 2), flags, two, operator.ne)
    yield Case(core("Select", 3), type_, (flags, *two), np.where)


def extended_cases(type_):
    bits = bits_of(type_)
    wide = {"IAddCarry": operator.add, "ISubBorrow": operator.sub}
    for name, function in (*wide.items(), *((f"{s}MulExtended", operator.mul) for s in "US")):
        answer = on_whole(function, is_signed=name[0] == "S")
        high = abs if name == "ISubBorrow" else operator.pos
        halves = (answer, lambda a, b, answer=answer, high=high: high(answer(a, b) >> bits))
        for member, half in enumerate(halves):
            yield Case(core(name, 2), type_, (type_, type_), half, member=member)


def bit_field_cases(type_):
    bits = bits_of(type_)

    def within(*operands):
        *values, offset, count = operands
        return *values, offset % bits, count % (bits + 1 - offset % bits)

    def field(base, offset, count):
        return base >> offset & (1 << count) - 1

    def signed_field(base, offset, count):
        return field(base, offset, count) - (2 * field(base, offset, count) & 1 << count)

    def insert(base, new, offset, count):
        return base ^ field(base >> offset ^ new, 0, count) << offset

    reverse = each(lambda x: int(f"{x:0{bits}b}"[::-1], 2), 1)
    yield Case(core("BitReverse", 1), type_, (type_,), on_whole(reverse))
    operands = (type_, "u32", "u32")
    yield Case(core("BitFieldUExtract", 3), type_, operands, on_whole(field), within)
    yield Case(core("BitFieldSExtract", 3), type_, operands, on_whole(signed_field), within)
    yield Case(core("BitFieldInsert", 4), type_, (type_, *operands), on_whole(insert), within)


def with_specials(*arrays):
    """Every pairing of NaN, the infinities and a few numbers, in the first rows."""
    specials = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5])
    for array, column in zip(arrays, (specials.repeat(6), np.tile(specials, 6)), strict=False):
        array[:36] = column[:, None]
    return arrays


def float_cases(type_):
    flags, two, scalar = like(type_, "bool"), (type_, type_), split(type_)[0]
    exact = {"FAdd": operator.add, "FSub": operator.sub, "FMul": operator.mul, "FRem": np.fmod}
    for name, function in exact.items():
        yield Case(core(name, 2), type_, two, function, with_specials)
    yield Case(core("FDiv", 2), type_, two, operator.truediv, with_specials, ulps=2.5)
    yield Case(core("FMod", 2), type_, two, np.mod, ulps=1)
    yield Case(core("FNegate", 1), type_, (type_,), operator.neg, with_specials)

    def unordered(a, b):
        return np.isnan(a) | np.isnan(b)

    tests = {"Unordered": unordered, "Ordered": lambda a, b: ~unordered(a, b)}
    tests["LessOrGreater"] = lambda a, b: (a < b) | (a > b)
    for name, holds in (*ORDERS.items(), ("Equal", operator.eq), ("NotEqual", operator.ne)):
        tests[f"FOrd{name}"] = lambda a, b, holds=holds: holds(a, b) & ~unordered(a, b)
        tests[f"FUnord{name}"] = lambda a, b, holds=holds: holds(a, b) | unordered(a, b)
    for name, function in tests.items():
        yield Case(core(name, 2), flags, two, function, with_specials)
    tiny = np.finfo(dtype_of(type_)).tiny
    kinds = {"IsNan": np.isnan, "IsInf": np.isinf, "IsFinite": np.isfinite}
    kinds |= {"SignBitSet": np.signbit, "IsNormal": lambda a: np.isfinite(a) & (abs(a) >= tiny)}
    for name, function in kinds.items():
        yield Case(core(name, 1), flags, (type_,), function, lambda a: with_specials(a * tiny))
    yield Case(core("Select", 3), type_, (flags, *two), np.where)
    if type_ != scalar:
        yield Case(core("VectorTimesScalar", 2), type_, (type_, scalar), operator.mul)


def vector_cases():
    for flags in ("bool", "boolx4"):
        logic = {"And": operator.and_, "Or": operator.or_}
        for name, function in (logic | {"Equal": operator.eq, "NotEqual": operator.ne}).items():
            yield Case(core(f"Logical{name}", 2), flags, (flags, flags), function)
        yield Case(core("LogicalNot", 1), flags, (flags,), operator.invert)
        yield Case(core("Select", 3), flags, (flags,) * 3, np.where)
    yield Case(core("Any", 1), "bool", ("boolx2",), lambda a: a.any(axis=1))
    yield Case(core("All", 1), "bool", ("boolx3",), lambda a: a.all(axis=1))
    for vector in ("f32x3", "f32x4"):
        yield dot_case(vector)
    for scalar in ("bool", "u16", "f64"):
        yield from _lane_cases(scalar, f"{scalar}x4")


def dot_case(vector):
    return Case(
        core("Dot", 2),
        split(vector)[0],
        (vector, vector),
        lambda a, b: (a * b).sum(axis=1),
        lambda a, b: (np.rint(a * 9), np.rint(b * 9)),
    )


def _lane_cases(scalar, four):
    def in_range(*operands):
        return *operands[:-1], operands[-1] % 4

    def replaced(vector, part, at):
        return np.where(np.arange(4) == at, part, vector)

    def joined(*parts):
        return np.hstack(parts)

    yield Case(core("CopyObject", 1), four, (four,), lambda a: a)
    yield Case(core("CompositeExtract", 1) + " 2", scalar, (four,), lambda a: a[:, 2])
    yield Case(
        core("CompositeInsert", 2) + " 1", four, (scalar, four), lambda x, v: replaced(v, x, 1)
    )
    yield Case(core("CompositeConstruct", 4), four, (scalar,) * 4, joined)
    yield Case(
        core("VectorShuffle", 2) + " 7 0 5",
        f"{scalar}x3",
        (four, four),
        lambda a, b: joined(a, b)[:, [7, 0, 5]],
    )
    yield Case(
        core("VectorExtractDynamic", 2),
        scalar,
        (four, "u32"),
        lambda v, at: np.take_along_axis(v, at.astype(int), 1),
        in_range,
    )
    yield Case(core("VectorInsertDynamic", 3), four, (four, scalar, "u64"), replaced, in_range)


def rounded(value, dtype, mode):
    """An exact number as a float, by one of the four rounding modes."""
    nearest = dtype.type(value)
    neighbours = [np.nextafter(nearest, dtype.type(way)) for way in (-np.inf, np.inf)]
    near = sorted({float(x) for x in (nearest, *neighbours)})
    below, above = max(x for x in near if x <= value), min(x for x in near if x >= value)
    if mode == "RTE":
        gaps = [abs(Fraction(x) - Fraction(value)) for x in (below, above)]
        return float(nearest) if gaps[0] == gaps[1] else (below, above)[gaps[1] < gaps[0]]
    return below if mode == "RTN" or (mode == "RTZ" and value > 0) else above


def to_float(type_, mode, *, is_signed=False):
    convert = each(lambda x: rounded(x, dtype_of(type_), mode), 1)
    return lambda a: on_whole(convert, is_signed=is_signed)(a).astype(np.float64)


def _limits(type_, is_signed):
    bits = bits_of(type_)
    return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if is_signed else (0, 2**bits - 1)


def _clamping(type_, from_signed, to_signed):
    return on_whole(lambda a: np.clip(a, *_limits(type_, to_signed)), is_signed=from_signed)


def conversion_cases():
    saturated = ("SaturatedConversion",)
    for source, target in (("u64", "u8"), ("u16", "u64"), ("u32x4", "u16x4"), ("u8x3", "u32x3")):
        for name, sign in (("UConvert", False), ("SConvert", True)):
            code, clamps = core(name, 1), _clamping(target, sign, sign)
            yield Case(code, target, (source,), on_whole(operator.pos, is_signed=sign))
            yield Case(code, target, (source,), clamps, decorations=saturated)
        yield Case(core("SatConvertSToU", 1), target, (source,), _clamping(target, True, False))
        yield Case(core("SatConvertUToS", 1), target, (source,), _clamping(target, False, True))
    for number, whole in (("f32", "u32"), ("f64", "u64"), ("f32x4", "u8x4"), ("f32x2", "u64x2")):
        for letter in "US":
            yield from _rounding_cases(number, whole, letter)
    for mode in ROUNDINGS:
        decorations = (f"FPRoundingMode {mode}",)
        yield Case(
            core("FConvert", 1), "f32", ("f64",), to_float("f32", mode), None, 0, 0, decorations
        )
    yield Case(core("FConvert", 1), "f64x2", ("f32x2",), operator.pos, with_specials)
    for source, target in (("u64", "u16x4"), ("u8x4", "u32"), ("u32x4", "u64x2"), ("f32", "u32")):
        yield Case(
            core("Bitcast", 1),
            target,
            (source,),
            lambda a, source=source, target=target: a.astype(dtype_of(source)).view(
                dtype_of(target)
            ),
        )


def _rounding_cases(number, whole, letter):
    sign = letter == "S"
    to_whole, from_whole = core(f"ConvertFTo{letter}", 1), core(f"Convert{letter}ToF", 1)

    def ties(a):
        return (np.rint((a if sign else abs(a)) * 40) / 4,)

    def large(a):
        return (a * 2.0 ** (bits_of(whole) - 1),)

    def integers(function):
        return lambda a: np.clip(each(int, 1)(function(a)), *_limits(whole, sign))

    yield Case(to_whole, whole, (number,), integers(np.trunc), ties)
    yield Case(
        to_whole, whole, (number,), integers(np.trunc), large, decorations=("SaturatedConversion",)
    )
    yield Case(from_whole, number, (whole,), to_float(number, "RTE", is_signed=sign))
    for mode, function in ROUNDINGS.items():
        decorations = (f"FPRoundingMode {mode}",)
        yield Case(to_whole, whole, (number,), integers(function), ties, decorations=decorations)
        answer = to_float(number, mode, is_signed=sign)
        yield Case(from_whole, number, (whole,), answer, decorations=decorations)


def half_conversion_cases():
    for mode in ROUNDINGS:
        decorations = (f"FPRoundingMode {mode}",)
        for source in ("f32x4", "f64"):
            half = like(source, "f16")
            yield Case(
                core("FConvert", 1), half, (source,), to_float(half, mode), decorations=decorations
            )
        answer = to_float("f16", mode, is_signed=True)
        yield Case(core("ConvertSToF", 1), "f16", ("u16",), answer, decorations=decorations)
    yield Case(core("FConvert", 1), "f64x3", ("f16x3",), operator.pos, with_specials)
    yield Case(core("ConvertFToS", 1), "u32", ("f16",), lambda a: a.astype(int))
