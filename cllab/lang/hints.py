"""What to do about the compiler errors that learners meet most."""

import re
import unicodedata

from cllab.lang.scalars import INTEGERS_BY_BITS
from cllab.model.device import DeviceInfo
from cllab.model.diagnostic import Diagnostic

_CUDA_IDS = {
    "threadIdx": "get_local_id",
    "blockIdx": "get_group_id",
    "blockDim": "get_local_size",
    "gridDim": "get_num_groups",
}
_CUDA = {
    "__global__": "kernel, and global before each pointer parameter",
    "__device__": "a plain function, with no qualifier",
    "__host__": "a plain function, with no qualifier",
    "__shared__": "local",
    "__constant__": "constant",
    "__restrict__": "restrict",
    "__forceinline__": "inline",
    "__launch_bounds__": "__attribute__((reqd_work_group_size(x, y, z)))",
    "__syncthreads": "barrier(CLK_LOCAL_MEM_FENCE)",
    "__syncwarp": "sub_group_barrier(CLK_LOCAL_MEM_FENCE)",
    "__threadfence": "mem_fence(CLK_GLOBAL_MEM_FENCE)",
    "__threadfence_block": "mem_fence(CLK_LOCAL_MEM_FENCE)",
    "warpSize": "get_sub_group_size()",
    "dim3": "uint3",
    "atomicCAS": "atomic_cmpxchg",
    "atomicExch": "atomic_xchg",
    "__popc": "popcount",
    "__clz": "clz",
    "__mul24": "mul24",
    "__umul24": "mul24",
    "__fdividef": "native_divide",
    "__float_as_int": "as_int",
    "__int_as_float": "as_float",
    **{
        f"atomic{operation}": f"atomic_{operation.lower()}"
        for operation in ("Add", "Sub", "Min", "Max", "Inc", "Dec", "And", "Or", "Xor")
    },
    **{f"__{name}f": f"native_{name}" for name in ("sin", "cos", "tan", "exp", "log")},
}
_C_MATH = re.compile(
    r"(a?(?:sin|cos|tan)h?|atan2|r?sqrt|cbrt|exp(?:2|10|m1)?|log(?:2|10|1p)?|pow|hypot|erfc?"
    r"|fabs|fmin|fmax|fmod|fma|floor|ceil|round|trunc|rint|copysign|[lt]gamma)f"
)
_C_HEADERS = re.compile(
    r"c?(std\w+|math|string|time|assert|limits|float|complex)(\.h)?|iostream|vector|cuda\w*\.h"
    r"|(CL|OpenCL)/.*"
)
_BY_NAME = {
    **dict.fromkeys(
        ("malloc", "calloc", "free", "new"),
        "A kernel cannot allocate memory. Pass an array, or cllab.local(count) for scratch space.",
    ),
    **dict.fromkeys(
        ("rand", "srand", "random"),
        "OpenCL C has no random numbers. Pass an array of them, or hash the global id.",
    ),
    **dict.fromkeys(("memcpy", "memset"), "OpenCL C has no C library. Write the loop."),
    **dict.fromkeys(
        ("std", "template", "class", "namespace", "using"), "OpenCL C is C: it has no C++."
    ),
    **dict.fromkeys(("True", "False"), "Write true or false, in lower case."),
    "len": "An array does not know its length. Pass it as an argument, or use get_global_size(0).",
    "i": "Declare it first. For the work-item's own number, write int i = get_global_id(0);",
    "print": 'Use printf("%d\\n", value).',
    "PI": "Use M_PI_F for a float, or M_PI for a double.",
}
_BY_MESSAGE = {
    r"pointer arguments to kernel functions must|kernel parameter cannot be declared as a pointer "
    r"to|pointers used as kernel arguments must": (
        "Say where the array lives: write global before its type, as in global float *x."
    ),
    r"(size_t|bool|ptrdiff_t)'.* cannot be used as the type of a kernel parameter": (
        "Its size differs between devices. Use int, uint or ulong."
    ),
    r"kernel must have void return type": (
        "A kernel returns nothing. Write the result to a global array."
    ),
    r"variable length arrays": (
        "The size must be a constant, such as a macro set with -D. For local memory, take a local "
        "pointer as a parameter and pass cllab.local(count)."
    ),
    r"call to '\w+' is ambiguous": (
        "Built-ins do not convert their arguments. Give them one type: 2.0f for 2 or 2.0, "
        "and (float)i for i."
    ),
    r"scalar operand type has greater rank": "Write float constants with an f, as in 0.5f.",
    r"changes address space of pointer": (
        "Both pointers need the same address space. Add global, local or constant to the one "
        "that lacks it."
    ),
    r"non-kernel function.* (local|constant) address space": (
        "Only a kernel can declare this. Put kernel before the function, or pass it a pointer."
    ),
    r"program scope variable must reside|(global|program scope) variable must have a constant": (
        "Write constant before a variable outside any function, or pass it as an argument."
    ),
    r"local address space can only be declared in the outermost": (
        "Move the declaration to the top of the kernel."
    ),
    r"'(__)?local' variable cannot have an initializer": (
        "Let work-items assign it, then call barrier(CLK_LOCAL_MEM_FENCE)."
    ),
    r"read-only variable is not assignable": (
        "It is const or constant. To write to an array, declare it global with no const."
    ),
    r"array subscript is not an integer": "Cast the index, as in a[(int)x].",
    r"subscripted value is not an array": (
        "An array parameter is a flat pointer: declare it with *, and index it as a[y * width + x]."
    ),
    r"invalid operands to binary expression \(.*\*": (
        "C has no arithmetic on whole arrays. Work on one element, as in x[i]."
    ),
    r"invalid operands to binary expression \('(float|double)' and": (
        "%, ^, &, | and the shifts take integers. Use fmod(x, y) or pow(x, y)."
    ),
    r"no matching function for call to 'atom(?:ic)?_(add|sub|inc|dec|min|max)'": (
        "It takes the address of a global or local integer, as in atomic_inc(&count[0])."
    ),
    r"invalid conversion between (ext-)?vector|\(vector of .* incompatible type .*\(vector of": (
        "Vectors are not cast. Use convert_float4(v) or its like."
    ),
    r"(?i)recursi(ve|on)": "OpenCL C has no recursion. Write a loop, with an array for a stack.",
    r"^unresolved symbol": "Define it in this program, or link the library that does.",
}
_UNKNOWN_NAME = re.compile(
    r"(?:undeclared identifier|unknown type name|undeclared (?:library )?function"
    r"|implicit declaration of function|implicitly declaring library function"
    r"|unresolved symbol) '(\w+)'"
)


def hint_for(diagnostic: Diagnostic, info: DeviceInfo | None) -> str:
    """Advice for one message, or nothing."""
    message, line = diagnostic.message, diagnostic.source_line
    unknown = _UNKNOWN_NAME.search(message)
    if unknown and (hint := _for_name(unknown[1], line[(diagnostic.column or 1) - 1 :])):
        return hint
    if info and not info.doubles and re.search(r"\bdouble\d*\b|fp64", message):
        return f"{info.name} has no double precision. Use float, and constants such as 0.5f."
    if "left operand of comma operator" in message:
        return "C has no tuples. Write a[y * width + x] for a[y, x], and (int2)(x, y) for (x, y)."
    if diagnostic.severity != "error":
        return ""
    if "indirection requires pointer" in message and "**" in line:
        return "C has no ** for powers. Write x * x, or pow(x, y) for floats."
    if hint := _for_include(message, line):
        return hint
    for pattern, hint in _BY_MESSAGE.items():
        if re.search(pattern, message):
            return hint
    return _for_line(line)


def _for_name(name: str, rest_of_line: str) -> str:
    if name in _CUDA_IDS:
        member = re.match(rf"{name}\s*\.\s*([xyz])", rest_of_line)
        axis = member[1] if member else "x"
        return _cuda(f"{name}.{axis}", f"{_CUDA_IDS[name]}({'xyz'.index(axis)})")
    if name in _CUDA:
        return _cuda(name, _CUDA[name])
    if found := re.fullmatch(r"make_([a-z]+[234])", name):
        return _cuda(f"{name}(...)", f"({found[1]})(...)")
    if found := _C_MATH.fullmatch(name):
        return f"Write {found[1]}: in OpenCL C one name serves every floating-point type."
    if found := re.fullmatch(r"(u?)int(8|16|32|64)_t", name):
        integer = found[1] + INTEGERS_BY_BITS[int(found[2])]
        return f"Write {integer}, which has {found[2]} bits on every device."
    if found := re.fullmatch(r"cl_((?:u?(?:char|short|int|long)|float|double)\d*)", name):
        return f"{name} is the host's name. In a kernel write {found[1]}."
    foreign = [letter for letter in name if not letter.isascii()]
    if foreign and len(foreign) < len(name):
        described = unicodedata.name(foreign[0], "not ASCII")
        return f"The '{foreign[0]}' in this name is {described}. Retype it if that is not meant."
    if re.fullmatch(r"_*(kernel|kernal|Kernel|global|local|constant)_*", name):
        word = name.strip("_").lower().replace("kernal", "kernel")
        return f"Write {word} or __{word}."
    if name in _BY_NAME:
        return _BY_NAME[name]
    if re.fullmatch(r"(?!CLK?_)[A-Z][A-Z\d_]*", name):
        return f'If {name} is a macro, set it: -D {name}=..., or defines={{"{name}": ...}}.'
    return ""


def _cuda(spelling: str, opencl: str) -> str:
    return f"{spelling} is CUDA. In OpenCL write {opencl}."


def _for_include(message: str, line: str) -> str:
    included = re.match(r'\s*#\s*include\s*["<](.*?)[">]', line)
    missing = re.search(r"'(.*)' file not found", message)
    name = included[1] if included else missing[1] if missing else None
    if name is None:
        return ""
    if _C_HEADERS.fullmatch(name):
        return f"Delete this line: kernels cannot use {name}, and printf and maths are built in."
    return (
        f"Name the folder that holds {name} with -I or include=, "
        f"or make it in a cell with %%clkernel --header {name}."
    )


def _for_line(line: str) -> str:
    """For errors whose wording does not name the cause."""
    for word in re.findall(r"\b__\w+__\b", line):
        if word in _CUDA and word != "__restrict__":
            return _cuda(word, _CUDA[word])
    if "<<<" in line:
        return "<<<grid, block>>> is CUDA. Launch from Python: kernel.over(groups=, local=)(...)."
    if re.match(r'\s*extern\s+"C"', line):
        return 'OpenCL C is C: delete extern "C".'
    if re.match(r"\s*# +(?!(define|undef|include|if\w*|el\w+|endif|pragma|error)\b)", line):
        return "Comments start with //, not #."
    return ""
