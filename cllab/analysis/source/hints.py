"""What to do about the compiler errors that learners meet most.

A hint cannot tell a cell from a script, so one that names a flag names its keyword too.
"""

import difflib
import re
import unicodedata
from dataclasses import replace

from cllab.analysis.scalars import INTEGERS_BY_BITS
from cllab.model.advice import in_exercise
from cllab.model.device_info import DeviceInfo
from cllab.model.diagnostic import Diagnostic

_CUDA_WORD = re.compile(
    r"\b(__(global|device|host|shared|constant|forceinline|launch_bounds)__|threadIdx|blockIdx"
    r"|blockDim|gridDim|warpSize|dim3|__sync(threads|warp)|__threadfence\w*|__shfl\w*"
    r"|atomic(Add|Sub|Min|Max|And|Or|Xor|Inc|Dec|CAS|Exch)|make_[a-z]+[234])\b"
)
_IS_CUDA = 'This is CUDA C. Build it with %%cudakernel in place of %%clkernel, or language="cuda".'
_PORTED = {  # for a kernel that is being ported, and has one of these left
    "__shared__": "local",
    "__syncthreads": "barrier(CLK_LOCAL_MEM_FENCE)",
    "threadIdx": "get_local_id(0) for threadIdx.x",
    "blockIdx": "get_group_id(0) for blockIdx.x",
    "blockDim": "get_local_size(0) for blockDim.x",
    "gridDim": "get_num_groups(0) for gridDim.x",
}
_MATHS = """
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh atan2 sqrt rsqrt cbrt exp exp2 exp10
    expm1 log log2 log10 log1p pow hypot erf erfc fabs fmin fmax fmod fma floor ceil round trunc
    rint copysign lgamma tgamma
""".split()  # noqa: SIM905
_C_HEADERS = re.compile(
    r"c?(std(io|lib|int|def|bool|arg)|math|string|time|limits|float|complex|inttypes)(\.h)?"
    r"|iostream|vector|algorithm|(CL|OpenCL)/.*"
)
_SINCE_2_0 = re.compile(
    r"work_group_(barrier|all|any|broadcast|(reduce|scan_(in|ex)clusive)_(add|min|max))"
    r"|get_((global|local)_linear_id|enqueued_local_size)|memory_(order|scope)_\w+|ctz"
    r"|atomic_(u?int|u?long|init|(load|store|exchange|compare_exchange_(weak|strong))(_explicit)?)"
)
_SUB_GROUPS = {"cl_khr_subgroups", "cl_intel_subgroups", "__opencl_c_subgroups"}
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
        ("std", "namespace", "using"),
        "OpenCL C is C: it has no namespaces. Delete std:: and any using line.",
    ),
    "template": "OpenCL C is C: it has no templates. Write the function for one type.",
    "class": "OpenCL C is C: it has no classes. Write a struct, with its functions outside it.",
    **dict.fromkeys(("True", "False"), "Write true or false, in lower case."),
    "len": "An array does not know its length. Pass it as an argument, or use get_global_size(0).",
    "i": "Declare it first. For the work-item's own number, write int i = get_global_id(0);",
    "print": 'Use printf("%d\\n", value) for an int, and %f for a float.',
    "shared": "OpenCL calls it local memory. Write local.",
    "get_block_id": "OpenCL calls a block a work-group. Write get_group_id.",
    "get_thread_id": "Write get_global_id, or get_local_id for its place in its work-group.",
    "PI": "Use M_PI_F for a float, or M_PI for a double.",
}
_UNWRAP = "These quotes belong to the host program's string. Delete them, and keep what is inside."
_NO_SPACE = (
    r"pointer arguments to kernel functions must|kernel parameter cannot be declared as a pointer "
    r"to|pointers used as kernel arguments must"
)
_RECURSION = "OpenCL C has no recursion. Write a loop, with an array for a stack."
_BY_MESSAGE = {
    _NO_SPACE: "Say where the array lives: write global before its type, as in global float *x.",
    r"(size_t|bool|ptrdiff_t)'.* cannot be used as the type of a kernel parameter": (
        "Its size differs between devices. Use int, uint or ulong."
    ),
    r"kernel must have void return type": (
        "A kernel returns nothing. Write the result to a global array."
    ),
    r"variable length arrays": (
        "The size must be a constant, such as a number or a #define. For local memory, take a "
        "local pointer as a parameter and pass cllab.local(count)."
    ),
    r"call to 'abs'": "abs is for integers. Write fabs for a float or a double.",
    r"call to '(read|write)_image\w+'": (
        "A pixel's coordinates are one vector, as in (int2)(x, y), and a colour has four lanes."
    ),
    r"greater rank(?=.*'(float|double)')(?=.*'u?(char|short|int|long)\d)": (
        "A vector of integers takes no float. Convert it first, as in convert_float2(v) * 0.5f."
    ),
    r"call to '\w+' is ambiguous": (
        "Built-ins do not convert their arguments. Give them one type: 2.0f for 2 or 2.0, "
        "(float)i for i, and (int)get_global_id(0) beside an int."
    ),
    r"scalar operand type has greater rank": "Write float constants with an f, as in 0.5f.",
    r"changes address space of pointer": (
        "Declare the pointer with the address space of what it points to: global, local or "
        "constant, or private for a function's own variable."
    ),
    r"non-kernel function.* (local|constant) address space": (
        "Only a kernel can declare this. If this function is one, put kernel before it. If not, "
        "declare it in the kernel and pass a pointer."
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
    r"invalid operands to binary expression \(.*\*": (
        "C has no arithmetic on whole arrays. Work on one element, as in x[i]."
    ),
    r"invalid operands to binary expression \(.*\b(float|double)'": (
        "%, ^, &, | and the shifts take integers. Use fmod(x, y) or pow(x, y)."
    ),
    r"unexpected type name '[a-z]+\d+'": "Put the type in brackets, as in (float2)(x, y).",
    r"(?i)recursi(ve|on)": _RECURSION,
    r"^unresolved symbol": (
        "Define it in this program, or link the library that does, with --link or link=."
    ),
}
# An exercise fixes the kernel's parameters, so these replace the hints that would change them.
_IN_EXERCISE = {
    r"read-only variable is not assignable": (
        "It is const, so the kernel only reads it. Store the result in an output, or in a variable."
    ),
    r"variable length arrays": "The size must be a constant, such as a number or a #define.",
    r"program scope variable must reside|(global|program scope) variable must have a constant": (
        "Declare it inside the kernel, or write constant before it."
    ),
    r"'(malloc|calloc|new)'": "A kernel cannot allocate memory. Declare an array of a fixed size.",
    r"'(rand|srand|random)'": "OpenCL C has no random numbers. Hash the global id.",
    r"'len'": (
        "An array does not know its length. Use the parameter that gives it, or else "
        "get_global_size(0)."
    ),
}
UNKNOWN_NAME = re.compile(
    r"(?:undeclared identifier|unknown type name|undeclared (?:library )?function"
    r"|implicit declaration of function|implicitly declaring library function"
    r"|unresolved symbol) '(\w+)'"
)
_GUESS = re.compile(r"; did you mean '(\w+)'\?")
# NVIDIA's compiler says atom_add for atomic_add.
_ATOMIC = r"atom(?:ic)?_(fetch_)?(add|sub|min|max|inc|dec|and|or|xor|xchg|cmpxchg)(_[a-z]+)?"
_VECTOR = re.compile(r"\(vector of (\d+) '([\w ]+)' values\)")


def advised(diagnostic: Diagnostic, info: DeviceInfo | None) -> Diagnostic:
    """With its hint, and without a guess of Clang's that would mislead, as uint8 for uint8_t."""
    message, hint = diagnostic.message, _hint(diagnostic, info)
    if hint and UNKNOWN_NAME.search(message):
        message = _GUESS.sub("", message)
    return replace(diagnostic, message=message, hint=hint)


def _from_caret(diagnostic: Diagnostic) -> str:
    return diagnostic.source_line[(diagnostic.column or 1) - 1 :]


def _hint(diagnostic: Diagnostic, info: DeviceInfo | None) -> str:
    message, line = diagnostic.message, diagnostic.source_line
    if info and not info.doubles and re.search(r"(\b|_)double\d*\b|fp64", message):
        return f"{info.name} has no double precision. Use float, and constants such as 0.5f."
    if _is_cuda(diagnostic):
        unknown = UNKNOWN_NAME.search(message)
        ported = _PORTED.get(unknown[1]) if unknown else None
        return f"{_IS_CUDA} In OpenCL C, write {ported}." if ported else _IS_CUDA
    if in_exercise():
        for pattern, hint in _IN_EXERCISE.items():
            if re.search(pattern, message):
                return hint
    if re.match(r"\s*(# YOUR CODE HERE|raise NotImplementedError)", line):
        return "This line only marks where your code goes. Delete it."
    if "subscripted value is not an array" in message:
        return _for_subscript(diagnostic)
    if unknown := UNKNOWN_NAME.search(message):
        name, rest = unknown[1], _from_caret(diagnostic)
        if hint := _for_device(name, info) or _for_name(name, rest):
            return hint
        guess = _GUESS.search(message)
        if hint := _for_unknown(name, rest, guess[1] if guess else ""):
            return hint
    before_comma = re.match(r"[\w\s.+*-]*,", _from_caret(diagnostic))  # for an old Clang
    if "left operand of comma" in message or (before_comma and "result unused" in message):
        return (
            "C has no tuples. Write a[y * width + x] for a[y, x], and a vector's type before its "
            "values, as in (float2)(x, y)."
        )
    if hint := _for_misused_atomic(message, line, info):
        return hint
    if "Stack size" in message and "cannot be statically determined" in message:  # NVIDIA's
        return _RECURSION
    if diagnostic.severity != "error":
        return ""
    if hint := _for_missing_argument(diagnostic):
        return hint
    if "indirection requires pointer" in message and "**" in line:
        return "C has no ** for powers. Write x * x, or pow(x, y) for floats."
    if re.search(_NO_SPACE, message) and re.search(r"\*\s*\*", line):
        return "An array is a flat pointer: write global float *a, and a[y * width + x]."
    if hint := _for_include(message, line) or _for_vectors(message):
        return hint
    for pattern, hint in _BY_MESSAGE.items():
        if re.search(pattern, message):
            return hint
    return _for_line(line)


def _is_cuda(diagnostic: Diagnostic) -> bool:
    """OpenCL C may have variables and macros with CUDA's names, and a mistake beside one."""
    if unknown := UNKNOWN_NAME.search(diagnostic.message):
        return _CUDA_WORD.fullmatch(unknown[1]) is not None
    return (
        re.search(r"\b__(global|device)__\b|<<<", diagnostic.source_line.partition("//")[0])
        is not None
    )


def _for_subscript(diagnostic: Diagnostic) -> str:
    """The caret is on the bracket."""
    before = diagnostic.source_line[: (diagnostic.column or 1) - 1]
    if not (name := re.search(r"([A-Za-z_][\w.]*)\s*$", before)):
        return "An array parameter is a flat pointer, which takes one index: a[y * width + x]."
    hint = f"{name[1]} is one number, so it takes no index. Write {name[1]} alone."
    return hint if in_exercise() else f"{hint} If it should be an array, declare it with *."


def _for_missing_argument(diagnostic: Diagnostic) -> str:
    message, line = diagnostic.message, diagnostic.source_line
    is_short = re.search("too few arguments|no matching function", message)
    if is_short and re.search(r"\bbarrier\s*\(\s*\)", line):
        return "Say which memory it orders, as in barrier(CLK_LOCAL_MEM_FENCE)."
    bare = re.search(r"\b(get_\w+_(?:id|size|groups))\b(?!\s*\(\s*[^\s)])", line)
    if bare and (is_short or re.search("address of function|overloaded function", message)):
        return f"Call it with an axis, as in {bare[1]}(0)."
    return ""


def _for_device(name: str, info: DeviceInfo | None) -> str:
    """For built-ins that depend on the device, or on the version of the language."""
    if _SINCE_2_0.fullmatch(name):
        return f"{name} came with OpenCL C 2.0. {_newer_standard(info)}"
    if found := re.fullmatch(r"atomic_fetch_([a-z]+)(_explicit)?", name):
        return _for_fetch(found[1], info)
    lacks_sub_groups = info and _SUB_GROUPS.isdisjoint((*info.extensions, *info.c_features))
    if info and lacks_sub_groups and re.match(r"(get_(max_|num_)?)?sub_group", name):
        return (
            f"{info.name} has no sub-group functions. Share values through a local array, with "
            "barrier(CLK_LOCAL_MEM_FENCE)."
        )
    return ""


def _newer_standard(info: DeviceInfo | None) -> str:
    # In 3.0 these are optional. NVIDIA's compiler takes 2.0, though the device does not list it.
    has_all = info and "__opencl_c_work_group_collective_functions" in info.c_features
    flag = f"-cl-std=CL{'3.0' if has_all else '2.0'}"
    return f'Build with -o {flag} in a cell, or options="{flag}".'


def _for_fetch(operation: str, info: DeviceInfo | None) -> str:
    return (
        f"atomic_fetch_{operation} takes an atomic_int, of OpenCL C 2.0. {_newer_standard(info)} "
        f"For a plain int, write atomic_{operation}.{_for_floats(operation)}"
    )


def _for_misused_atomic(message: str, line: str, info: DeviceInfo | None) -> str:
    """Compilers do not say what type it was given, so the hint covers each."""
    found = re.search(rf"(?:call to|unavailable function|^) ?'{_ATOMIC}'", message)
    if re.search(r"incompatible pointer types passing .* 'volatile ", message):
        found = re.search(rf"\b{_ATOMIC}\s*\(", line)
    if not found:
        return ""
    fetch, operation, suffix = found.groups()
    if fetch:
        return _for_fetch(operation, info)
    if suffix:
        return (
            f"atomic_{operation}_float takes the address of a global or local float, as in &sum[0]."
            f" For a double write atomic_{operation}_double, and for an int atomic_{operation}."
        )
    return (
        f"atomic_{operation} takes the address of a global or local int or uint, as in &count[0]. "
        f"For a long, write atom_{operation}.{_for_floats(operation)}"
    )


def _for_floats(operation: str) -> str:
    if operation == "cmpxchg":
        return " For a float, cast the pointer to global uint *, and pass as_uint(x) for each x."
    stem = {"inc": "add", "dec": "sub"}.get(operation, operation)
    if stem not in ("add", "sub", "min", "max"):
        return ""
    return (
        f" For a float or a double, add #include <cllab.h> and write atomic_{stem}_float(p, x) or "
        f"atomic_{stem}_double(p, x)."
    )


def _for_vectors(message: str) -> str:
    vectors = _VECTOR.findall(message)
    if len(vectors) != 2 or not re.search(
        "invalid conversion|incompatible (result )?type", message
    ):
        return ""
    if message.startswith(("passing", "returning")):
        vectors.reverse()
    (lanes, element), (given_lanes, _) = vectors
    wanted = element.replace("unsigned ", "u") + lanes
    if lanes == given_lanes:
        return f"Vectors are not cast. Write convert_{wanted}(v)."
    return (
        f"A {wanted} has {lanes} lanes, and this has {given_lanes}. Take some, as in v.xyz, or add "
        "some, as in (float4)(v, 0.0f)."
    )


def _for_name(name: str, rest_of_line: str) -> str:
    if re.match(r'\w+"\w*\(', rest_of_line):
        return _UNWRAP
    if re.fullmatch(r"atomic_(add|sub|min|max)_(float|double)", name):
        return f"{name} is cllab's. Add #include <cllab.h> at the top."
    if name.endswith("f") and name[:-1] in _MATHS:
        return f"Write {name[:-1]}: in OpenCL C one name serves every floating-point type."
    if found := re.fullmatch(r"(u?)int(8|16|32|64)_t", name):
        integer = found[1] + INTEGERS_BY_BITS[int(found[2])]
        return f"Write {integer}, which has {found[2]} bits on every device."
    if found := re.fullmatch(r"cl_((?:u?(?:char|short|int|long)|float|double)\d*)", name):
        return f"{name} is the host's name. In a kernel write {found[1]}."
    foreign = [letter for letter in name if not letter.isascii()]
    if foreign and len(foreign) < len(name):
        described = unicodedata.name(foreign[0], "not ASCII")
        return f"The '{foreign[0]}' in this name is {described}. Retype it if that is not meant."
    if re.fullmatch(r"_*([Kk]ern[ea]l|[Gg]lobal|[Ll]ocal|[Cc]onstant)_*", name):
        word = name.strip("_").lower().replace("kernal", "kernel")
        return f"Write {word} or __{word}."
    return _BY_NAME.get(name, "")


def _for_unknown(name: str, rest_of_line: str, guess: str) -> str:
    """Where the compiler has no better guess. PoCL's never guesses a maths function."""
    if not guess and re.fullmatch(r"(?!CLK?_)[A-Z][A-Z\d_]*", name):
        return (
            f"If {name} is a macro, set it: #define {name} ... in the source, -D {name}=... after "
            f'%%clkernel, or defines={{"{name}": ...}}.'
        )
    is_call = re.match(r"\w+\s*\(", rest_of_line)
    for close in difflib.get_close_matches(name, [*_MATHS, guess], 1, 0.85) if is_call else ():
        if close not in (name, guess):
            return f"Did you mean {close}?"
    return ""


def _for_include(message: str, line: str) -> str:
    included = re.match(r'\s*#\s*include\s*["<](.*?)[">]', line)
    missing = re.search(r"'(.*)' file not found", message)
    name = included[1] if included else missing[1] if missing else None
    if name is None:
        return ""
    if name.startswith(("cuda.h", "cuda_")):
        return _IS_CUDA
    if _C_HEADERS.fullmatch(name):
        return f"Delete this line: kernels cannot use {name}, and printf and maths are built in."
    return (
        f"Name the folder that holds {name}, with -I after %%clkernel or with include=. Or make "
        f'it, with %%clkernel --header {name} or cllab.header("{name}", text).'
    )


def _for_line(line: str) -> str:
    """For errors whose wording does not name the cause."""
    if re.match(r'\s*("""|"\s*(__)?kernel\b)', line):
        return _UNWRAP
    if re.match(r'\s*extern\s+"C"', line):
        return 'OpenCL C is C: delete extern "C".'
    if re.match(r"\s*# +(?!(define|undef|include|if\w*|el\w+|endif|pragma|error)\b)", line):
        return "Comments start with //, not #."
    return ""
