"""OpenCL C to SPIR-V, through a clang that can."""

import shlex

from cllab.model.errors import SpirvError
from cllab.spirv import tools

_SCALARS = "char uchar short ushort int uint long ulong half float double".split()
_PRELUDE = (
    "typedef unsigned char uchar; typedef unsigned short ushort; typedef unsigned int uint;\n"
    "typedef unsigned long ulong; typedef __SIZE_TYPE__ size_t; typedef uint cl_mem_fence_flags;\n"
    "int printf(__constant const char *, ...);\n"
    "#define __opencl_c_named_address_space_builtins 1\n"
    "#define CLK_LOCAL_MEM_FENCE 1\n#define CLK_GLOBAL_MEM_FENCE 2\n"
    + "".join(
        f"typedef {name} {name}{lanes} __attribute__((ext_vector_type({lanes})));\n"
        for name in _SCALARS
        for lanes in (2, 3, 4, 8, 16)
    )
)


def compile_source(source: str, options: str) -> bytes:
    command = [tools.in_wheel("ziglang", "ziglang/zig") or "zig", "clang", "-cc1"]
    command += ["-triple", "spirv64v1.2", "-fdeclare-opencl-builtins", "-O2", "-emit-obj"]
    command += [*shlex.split(options.replace("-cl-opt-disable", "-O0")), "-x", "cl", "-o", "-", "-"]
    result = tools.run(command, f"{_PRELUDE}#line 1\n{source}".encode())
    if result.returncode:
        raise SpirvError(tools.messages(result))
    return result.stdout
