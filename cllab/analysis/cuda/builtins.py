"""CUDA's own functions: the signature of each, and the OpenCL C that does the same.

Names that start with `cuda_` or `atomic_cuda_` are in `write/helpers.h`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cllab.analysis.cuda.c_types import CUDA_NAMES

FENCES = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"
SHUFFLES = {"__shfl": "idx", "__shfl_up": "up", "__shfl_down": "down", "__shfl_xor": "bfly"}


class Builtin(NamedTuple):
    """Types are CUDA's. An empty `opencl` leaves the function to `read/special_calls.py`."""

    result: str
    name: str
    params: tuple[str, ...]
    opencl: str
    promotes: bool = False  # it takes numbers of any type, as doubles


_U, _LL, _ULL, _UL = "unsigned int", "long long", "unsigned long long", "unsigned long"
_MATHS = {
    1: """sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sinpi cospi sqrt rsqrt cbrt
        exp exp2 exp10 expm1 log log2 log10 log1p logb erf erfc lgamma tgamma fabs floor ceil round
        trunc rint""",
    2: "atan2 pow hypot fmin fmax fmod fdim remainder copysign nextafter",
    3: "fma",
}
_FORMULAS = {
    "nearbyint": "rint({0})",
    "rcbrt": "(1 / cbrt({0}))",
    "normcdf": "(erfc(-({0}) * ({real})0.70710678118654752440{suffix}) / 2)",
}
_ROUNDINGS = {"rn": "rte", "rz": "rtz", "ru": "rtp", "rd": "rtn"}
_INTEGERS = {"int": "int", _U: "uint", "long": "long", _UL: "ulong", _LL: "long", _ULL: "ulong"}
_SHORT_NAMES = {"int": "int", "uint": _U, "ll": _LL, "ull": _ULL}
_SINGLES = """
    float __saturatef(float) = fmin(fmax({0}, 0.0f), 1.0f)
    float __fdividef(float, float) = cuda_fast_divide({0}, {1})
    float fdividef(float, float) = (({0}) / ({1}))
    float __powf(float, float) = cuda_fast_exp2(({1}) * cuda_fast_log2({0}))
    void __sincosf(float, float *, float *) = (void)(*({1}) = sincos({0}, {2}))
    float nanf(const char *) = NAN
    float __frsqrt_rn(float) = cuda_nearest_rsqrt({0})
    int __float_as_int(float) = as_int({0})
    unsigned __float_as_uint(float) = as_uint({0})
    float __int_as_float(int) = as_float({0})
    float __uint_as_float(unsigned) = as_float({0})
    long long __double_as_longlong(double) = as_long({0})
    double __longlong_as_double(long long) = as_double({0})
    int __double2hiint(double) = (int)(as_ulong({0}) >> 32)
    int __double2loint(double) = (int)as_ulong({0})
    double __hiloint2double(int, int) = as_double(upsample({0}, (uint)({1})))
    int __popc(unsigned) = (int)popcount({0})
    int __popcll(unsigned long long) = (int)popcount({0})
    int __clz(int) = clz({0})
    int __clzll(long long) = (int)clz({0})
    int __ffs(int) = cuda_first_bit((uint)({0}))
    int __ffsll(long long) = cuda_first_bit((ulong)({0}))
    unsigned __brev(unsigned) = (uint)(cuda_reversed({0}) >> 32)
    unsigned long long __brevll(unsigned long long) = cuda_reversed({0})
    int __mul24(int, int) = (int)(cuda_low_24({0}) * cuda_low_24({1}))
    unsigned __umul24(unsigned, unsigned) = ((({0}) & 0xffffffu) * (({1}) & 0xffffffu))
    int __mulhi(int, int) = mul_hi({0}, {1})
    unsigned __umulhi(unsigned, unsigned) = mul_hi({0}, {1})
    long long __mul64hi(long long, long long) = mul_hi({0}, {1})
    unsigned long long __umul64hi(unsigned long long, unsigned long long) = mul_hi({0}, {1})
    int __hadd(int, int) = hadd({0}, {1})
    int __rhadd(int, int) = rhadd({0}, {1})
    unsigned __uhadd(unsigned, unsigned) = hadd({0}, {1})
    unsigned __urhadd(unsigned, unsigned) = rhadd({0}, {1})
    unsigned __sad(int, int, unsigned) = (abs_diff({0}, {1}) + ({2}))
    unsigned __usad(unsigned, unsigned, unsigned) = (abs_diff({0}, {1}) + ({2}))
    long labs(long) = (long)abs({0})
    long long llabs(long long) = (long)abs({0})
    unsigned umin(unsigned, unsigned) = min({0}, {1})
    unsigned umax(unsigned, unsigned) = max({0}, {1})
    long long llmin(long long, long long) = min({0}, {1})
    long long llmax(long long, long long) = max({0}, {1})
    float atomicAdd(float *, float) = atomic_add_float({0}, {1})
    double atomicAdd(double *, double) = atomic_add_double({0}, {1})
    float atomicExch(float *, float) = atomic_xchg({0}, {1})
    unsigned atomicInc(unsigned *, unsigned) = atomic_cuda_inc({0}, {1})
    unsigned atomicDec(unsigned *, unsigned) = atomic_cuda_dec({0}, {1})
    void __trap() = CLLAB_ASSERT(0, "__trap() is never reached")
    void __syncthreads() =
    int __syncthreads_count(int) =
    int __syncthreads_and(int) =
    int __syncthreads_or(int) =
    void __syncwarp(unsigned = 0xffffffff) =
    unsigned __activemask() =
    int printf(const char *, ...) =
    void __cllab_assert(bool, const char *, const char *) =
"""


def to_integer(real: str, integer: str, mode: str = "", value: str = "{0}") -> str:
    """Between OpenCL's types. CUDA turns NaN into the top bit, but a float's into 0 in 32 bits."""
    if real == "float" and integer == "uint":  # Intel's runtime does not give 0 by itself
        value = f"cuda_nan_as_float({value}, 0)"
    elif (real, integer) != ("float", "int"):
        top = f"{'' if integer[0] == 'u' else '-'}0x1p{63 if 'long' in integer else 31}f"
        value = f"cuda_nan_as_{real}({value}, {top})"
    return f"convert_{integer}_sat{mode}({value})"


def _singles() -> Iterator[Builtin]:
    for row in _SINGLES.strip().split("\n"):
        head, _, opencl = row.partition(") =")
        start, _, params = head.strip().partition("(")
        result, _, name = start.rpartition(" ")
        yield Builtin(result, name, tuple(filter(None, params.split(", "))), opencl.strip())
    yield Builtin("void", "__threadfence_block", (), f"mem_fence({FENCES})")
    for name in ("__threadfence", "__threadfence_system"):
        yield Builtin("void", name, (), f"(mem_fence({FENCES}), cuda_device_fence())")
    for name in ("sin", "cos", "tan", "exp", "exp10", "log", "log2", "log10"):
        yield Builtin("float", f"__{name}f", ("float",), f"cuda_fast_{name}({{0}})")


def _in_each_precision(name: str, result: str, params: str, opencl: str) -> Iterator[Builtin]:
    """T stands for float or double."""
    for real, suffixes in (("float", ("f", "")), ("double", ("",))):
        text = opencl.replace("{real}", real).replace("{suffix}", suffixes[0])
        types = tuple(params.replace("T", real).split(", "))
        for suffix in suffixes:
            yield Builtin(result.replace("T", real), name + suffix, types, text)
    if set(types) == {"double"}:
        yield Builtin(result.replace("T", "double"), name, types, text, promotes=True)


def _maths() -> Iterator[Builtin]:
    for count, names in _MATHS.items():
        arguments = ", ".join(f"{{{at}}}" for at in range(count))
        for name in names.split():
            params = ", ".join("T" * count)
            yield from _in_each_precision(name, "T", params, f"{name}({arguments})")
    for name, formula in _FORMULAS.items():
        yield from _in_each_precision(name, "T", "T", formula)
    for name in ("isnan", "isinf", "isfinite", "signbit"):
        yield from _in_each_precision(name, "bool", "T", f"({name}({{0}}) != 0)")
    for name in ("rint", "round"):
        for prefix, result in (("l", "long"), ("ll", _LL)):
            opencl = to_integer("{real}", "long", value=f"{name}({{0}})")
            yield from _in_each_precision(prefix + name, result, "T", opencl)
    for name in ("ldexp", "scalbn"):
        yield from _in_each_precision(name, "T", "T, int", "ldexp({0}, {1})")
    yield from _in_each_precision("ilogb", "int", "T", "cuda_ilogb_{real}({0})")
    yield from _in_each_precision("rhypot", "T", "T, T", "(1 / hypot({0}, {1}))")
    yield from _in_each_precision("norm3d", "T", "T, T, T", "hypot(hypot({0}, {1}), {2})")
    yield from _in_each_precision("rnorm3d", "T", "T, T, T", "(1 / hypot(hypot({0}, {1}), {2}))")
    yield from _in_each_precision("frexp", "T", "T, int *", "frexp({0}, {1})")
    yield from _in_each_precision("modf", "T", "T, T *", "modf({0}, {1})")
    sincos = "(void)(*({1}) = sincos({0}, {2}))"
    yield from _in_each_precision("sincos", "void", "T, T *, T *", sincos)
    for real, letter in (("float", "f"), ("double", "d")):
        yield Builtin(real, "pow", (real, "int"), "pown({0}, {1})")
        yield Builtin(real, "abs", (real,), "fabs({0})")
        for name in ("add", "sub", "mul"):
            opencl = f"cuda_unfused_{name}_{real}({{0}}, {{1}})"
            yield Builtin(real, f"__{letter}{name}_rn", (real, real), opencl)
        yield Builtin(real, f"__{letter}div_rn", (real, real), "(({0}) / ({1}))")
        yield Builtin(real, f"__{letter}rcp_rn", (real,), "(1 / ({0}))")
        yield Builtin(real, f"__{letter}sqrt_rn", (real,), "sqrt({0})")
        fma = "__fmaf_rn" if real == "float" else "__fma_rn"
        yield Builtin(real, fma, (real,) * 3, "fma({0}, {1}, {2})")


def _conversions() -> Iterator[Builtin]:
    for mode, rounding in _ROUNDINGS.items():
        to_float = f"convert_float_{rounding}({{0}})"
        yield Builtin("float", f"__double2float_{mode}", ("double",), to_float)
        for short, integer in _SHORT_NAMES.items():
            for real in ("float", "double"):
                opencl = to_integer(real, _INTEGERS[integer], f"_{rounding}")
                yield Builtin(integer, f"__{real}2{short}_{mode}", (real,), opencl)
                opencl = f"convert_{real}_{rounding}({{0}})"
                yield Builtin(real, f"__{short}2{real}_{mode}", (integer,), opencl)


def _extremes() -> Iterator[Builtin]:
    pairs = [("int", _U), ("long", _UL), (_LL, _ULL), ("float", "double")]
    for name in ("min", "max"):
        for narrow, wide in pairs:
            function = "f" * (wide == "double") + name
            to = _INTEGERS.get(wide, wide)
            for each in (narrow, wide):
                yield Builtin(each, name, (each, each), f"{function}({{0}}, {{1}})")
            yield Builtin(wide, name, (narrow, wide), f"{function}(({to})({{0}}), {{1}})")
            yield Builtin(wide, name, (wide, narrow), f"{function}({{0}}, ({to})({{1}}))")
    for signed in ("int", "long", _LL):
        yield Builtin(signed, "abs", (signed,), f"({_INTEGERS[signed]})abs({{0}})")


def _atomics() -> Iterator[Builtin]:
    words = {"Exch": "xchg", "CAS": "cmpxchg"}
    for name in ("Add", "Sub", "Min", "Max", "And", "Or", "Xor", "Exch", "CAS"):
        for integer in ("int", _U, _LL, _ULL):
            prefix = "atom" if "long" in integer else "atomic"
            count = 2 if name == "CAS" else 1
            arguments = ", ".join(f"{{{at}}}" for at in range(count + 1))
            opencl = f"{prefix}_{words.get(name, name.lower())}({arguments})"
            yield Builtin(integer, f"atomic{name}", (f"{integer} *", *[integer] * count), opencl)


def _warp_functions() -> Iterator[Builtin]:
    """Those with no mask are from before CUDA 9, and from the books of that time."""
    for suffix, mask in (("_sync", (_U,)), ("", ())):
        for name, result in (("__ballot", _U), ("__any", "int"), ("__all", "int")):
            yield Builtin(result, name + suffix, (*mask, "int"), "")
        for name in SHUFFLES:
            for number in (*_INTEGERS, "float", "double"):
                yield Builtin(number, name + suffix, (*mask, number, "int", "int = 32"), "")


VECTORS = {
    "char": "signed char",
    **{name: CUDA_NAMES.get(name, name) for name in ("uchar", "short", "ushort", "int", "uint")},
    "long": "long",
    "ulong": _UL,
    "longlong": _LL,
    "ulonglong": _ULL,
    "float": "float",
    "double": "double",
}


def _vector_makers() -> Iterator[Builtin]:
    for name, scalar in VECTORS.items():
        for lanes in range(1, 5):
            yield Builtin(f"{name}{lanes}", f"make_{name}{lanes}", (scalar,) * lanes, "")


BUILTINS = (
    *_singles(),
    *_maths(),
    *_conversions(),
    *_extremes(),
    *_atomics(),
    *_warp_functions(),
    *_vector_makers(),
)
