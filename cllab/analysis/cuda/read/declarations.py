"""The header that stands in for the CUDA toolkit's, and for the C library's."""

import math
import re

import numpy as np

from cllab.analysis.cuda.builtins import BUILTINS, VECTORS, Builtin

_KEYWORDS = """
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define CUDA_VERSION 12000
#define CUDART_VERSION 12000
#define INT32_C(n) n
#define UINT32_C(n) n##U
#define INT64_C(n) n##L
#define UINT64_C(n) n##UL
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define NULL __null
#define __cllab_quoted(text) #text
#define __cllab_text(macro) __cllab_quoted(macro)
#define assert(...) __cllab_assert(bool(__VA_ARGS__), #__VA_ARGS__, __cllab_text(NDEBUG))
#define offsetof(type, field) __builtin_offsetof(type, field)
typedef unsigned long size_t, uintptr_t, ulong, uint64_t;
typedef long ptrdiff_t, intptr_t, ssize_t, int64_t;
typedef unsigned int uint, uint32_t;
typedef unsigned short ushort, uint16_t;
typedef unsigned char uint8_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef float float_t;
typedef double double_t;
template <class T> using __cllab_number = char[__is_arithmetic(T) ? 1 : -1];
"""
_RUNTIME = """
struct dim3 {
    unsigned x, y, z;
    __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1)
        : x(x), y(y), z(z) {}
    __host__ __device__ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
};
extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
constexpr int warpSize = 32;
template <class T> __device__ T __ldg(const T *);
typedef struct CUstream_st *cudaStream_t;
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
extern "C" int __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);
namespace std {
using ::size_t, ::ptrdiff_t, ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uintptr_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
template <class T> struct numeric_limits;
template <class T, class = __cllab_number<T>> __device__ T min(T, T);
template <class T, class = __cllab_number<T>> __device__ T max(T, T);
}
namespace cuda { namespace std = ::std; }
"""
_MACROS = {
    "INFINITY": "__builtin_inff()",
    "HUGE_VALF": "__builtin_inff()",
    "CUDART_INF_F": "__builtin_inff()",
    "HUGE_VAL": "__builtin_inf()",
    "CUDART_INF": "__builtin_inf()",
    "NAN": '__builtin_nanf("")',
    "CUDART_NAN_F": '__builtin_nanf("")',
    "CUDART_PI_F": f"{math.pi}f",
    "CUDART_PI": math.pi,
    "CHAR_BIT": 8,
    "RAND_MAX": 2**31 - 1,
    "M_E": math.e,
    "M_LOG2E": math.log2(math.e),
    "M_LOG10E": math.log10(math.e),
    "M_LN2": math.log(2),
    "M_LN10": math.log(10),
    "M_PI": math.pi,
    "M_PI_2": math.pi / 2,
    "M_PI_4": math.pi / 4,
    "M_1_PI": 1 / math.pi,
    "M_2_PI": 2 / math.pi,
    "M_2_SQRTPI": 2 / math.sqrt(math.pi),
    "M_SQRT2": math.sqrt(2),
    "M_SQRT1_2": math.sqrt(0.5),
}
# Each integer's dtype, the suffix of its literals, and the prefixes of its limits.
_INTEGERS = {
    "char": ("i1", "", "CHAR"),
    "signed char": ("i1", "", "SCHAR INT8"),
    "unsigned char": ("u1", "", "UCHAR UINT8"),
    "short": ("i2", "", "SHRT INT16"),
    "unsigned short": ("u2", "", "USHRT UINT16"),
    "int": ("i4", "", "INT INT32"),
    "unsigned int": ("u4", "U", "UINT UINT32"),
    "long": ("i8", "L", "LONG INT64 INTPTR PTRDIFF INTMAX"),
    "unsigned long": ("u8", "UL", "ULONG UINT64 SIZE UINTPTR UINTMAX"),
    "long long": ("i8", "LL", "LLONG"),
    "unsigned long long": ("u8", "ULL", "ULLONG"),
}
_REALS = {"float": ("f4", "f", "FLT"), "double": ("f8", "", "DBL")}


def _declaration(each: Builtin) -> str:
    if not each.promotes:
        return f"__device__ {each.result} {each.name}({', '.join(each.params)});"
    types = [f"T{at}" for at in range(len(each.params))]
    head = [*(f"class {name}" for name in types), *(f"class = __cllab_number<{n}>" for n in types)]
    return f"template <{', '.join(head)}> __device__ {each.result} {each.name}({', '.join(types)});"


def _vectors() -> list[str]:
    rows = []
    for name, scalar in VECTORS.items():
        size = np.dtype({**_INTEGERS, **_REALS}[scalar][0]).itemsize
        for lanes in range(1, 5):
            alignment = size if lanes == 3 else min(size * lanes, 16)
            fields = ", ".join("xyzw"[:lanes])
            rows.append(f"struct __align__({alignment}) {name}{lanes} {{ {scalar} {fields}; }};")
    return rows


def _limits() -> list[str]:
    macros, rows = dict(_MACROS), []

    def add(type_: str, **values: str) -> None:
        members = (f"static constexpr {type_} {k}() {{ return {v}; }}" for k, v in values.items())
        rows.append(f"template <> struct std::numeric_limits<{type_}> {{ {' '.join(members)} }};")

    for type_, (code, suffix, prefixes) in _INTEGERS.items():
        most = f"{np.iinfo(code).max}{suffix}"
        least = f"(-{most} - 1)" if code[0] == "i" else "0"
        macros |= {f"{prefix}_MAX": most for prefix in prefixes.split()}
        macros |= {f"{prefix}_MIN": least for prefix in prefixes.split() if code[0] == "i"}
        add(type_, max=most, min=least, lowest=least)
    for type_, (code, suffix, prefix) in _REALS.items():
        limits = np.finfo(code)
        most, least, step = (float(v).hex() + suffix for v in (limits.max, limits.tiny, limits.eps))
        macros |= {f"{prefix}_MAX": most, f"{prefix}_MIN": least, f"{prefix}_EPSILON": step}
        macros |= {f"{prefix}_DIG": limits.precision, f"{prefix}_MANT_DIG": limits.nmant + 1}
        add(type_, max=most, min=least, lowest=f"-{most}", epsilon=step, infinity="__builtin_inf()")
    return [*rows, *(f"#define {name} {value}" for name, value in macros.items())]


def _header() -> tuple[str, dict[int, Builtin]]:
    rows = [*_KEYWORDS.split("\n"), *_vectors()]
    by_line = dict(enumerate(BUILTINS, len(rows) + 1))
    rows += [*map(_declaration, BUILTINS), _RUNTIME, *_limits()]
    names = dict.fromkeys(each.name for each in BUILTINS if each.name not in ("min", "max"))
    library = (name for name in names if not name.startswith(("_", "make_", "atomic")))
    rows.append(f"namespace std {{ using {', '.join(f'::{name}' for name in library)}; }}")
    for name in (name for name in names if name.startswith("atomic")):
        rows += [f"#define {name}_block {name}", f"#define {name}_system {name}"]
    return "\n".join([*rows, ""]), by_line


HEADER, BUILTINS_BY_LINE = _header()
MACROS = frozenset(re.findall(r"#define (\w+)", HEADER))
