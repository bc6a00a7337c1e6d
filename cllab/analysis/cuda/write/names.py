"""The user's names, kept unless OpenCL C, a driver or cllab's own code has a claim on them."""

import re
from collections.abc import Container
from itertools import count

from cllab.analysis.cuda.builtins import BUILTINS
from cllab.analysis.parse.prelude import PRELUDE
from cllab.analysis.source.renaming import SUFFIX

_KEYWORDS = """
    kernel global local constant private generic uniform pipe read_only write_only read_write
    restrict typeof typeof_unqual vec_step addrspace_cast kernel_exec quad complex imaginary
    linux unix i386 defined main cllab assert barrier mem_fence printf min max
"""
_RESERVED = re.compile(
    r"""
    (u?(char|short|int|long)|half|float|double|bool|quad)(\d+(x\d+)?)?
    | (as|convert|get|atom|atomic|native|memory|cl|cles|clk|cuda|cllab|pocl)_.*
    | (CL|CLK|CLLAB|CUDA|POCL|LLVM|CLANG|SPIR|OPENCL|FP|ATOMIC)(_.*)?
    | _[_A-Z].* | .*_t | .*__cu\d* | MAX_WORK_DIM
    """,
    re.VERBOSE,
)
# A variable may hide these, but a function may not take their place.
_FUNCTIONS = re.compile(
    r"""
    dot|cross|length|distance|normalize|clamp|mix|step|smoothstep|sign|degrees|radians|any|all
    | select|bitselect|shuffle2?|rotate|ctz|mad|fract|nan|ilogb|powr|rootn|remquo|prefetch
    | (max|min)mag|(acos|asin|atan2?|tan)pi|lgamma_r|(add|sub|mad)_sat|mad_hi|m(ad|ul)24
    | is(not)?equal|is(greater|less)(equal|greater)?|isnormal|is(un)?ordered|(read|write)_\w+
    | v(load|store).*|(fast|half|async|wait|work_group|sub_group|intel|amd|arm|to|bit|bitfield)_.*
    | (enqueue|ndrange|retain|release|reserve|commit|capture|dot)_.*|mem(cpy|set|move)|malloc|free
    | abort|exit|puts|putchar|abs
    """,
    re.VERBOSE,
)
_TAKEN = frozenset(
    (
        *_KEYWORDS.split(),
        *re.findall(r"#define (\w+)", PRELUDE),
        *(name for each in BUILTINS for name in re.findall(r"(\w+)\(", each.opencl)),
    )
)
_C_LIBRARY = frozenset(each.name for each in BUILTINS)  # an optimiser knows these by name


def variable_name(name: str, taken: Container[str] = ()) -> str:
    """It serves for a field, a label and a struct's tag too."""
    is_reserved = name in _TAKEN or bool(_RESERVED.fullmatch(name))
    return name if not is_reserved and name not in taken else _marked(name, taken)


def outer_name(name: str, taken: Container[str]) -> str:
    """Of a function, or of a variable outside any."""
    plain = re.sub(r"\W+", "_", name).rstrip("_") if not name.isidentifier() else name
    if _FUNCTIONS.fullmatch(plain) or plain in _C_LIBRARY:
        return _marked(plain, taken)
    return variable_name(plain, taken)


def _marked(name: str, taken: Container[str]) -> str:
    names = (f"{name}{SUFFIX}{number if number > 1 else ''}" for number in count(1))
    return next(each for each in names if each not in taken)
