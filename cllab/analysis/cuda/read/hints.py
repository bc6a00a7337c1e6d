"""What to do about errors in CUDA C, above all where it names something that is left out."""

import re

from cllab.analysis.cuda.translation import Message

_UNKNOWN = re.compile(
    r"(?:undeclared identifier|unknown type name|no template named|no member named"
    r"|no type named) '(\w+)'"
)
_LEFT_OUT = {
    r"(__)?(half|nv_bfloat16)\d*|__h[a-z]+\d?(_r[nzud])?|__float2\w*half\w*|__half2\w+": (
        "16-bit floats",
        "Use float.",
    ),
    r"cooperative_groups|cg|thread_block\w*|this_(thread_block|grid)|tiled_partition": (
        "cooperative groups",
        "Use __syncthreads() and the warp functions, such as __shfl_down_sync.",
    ),
    r"tex\w*|surf\w+|cuda(Texture|Surface)\w+": ("textures and surfaces", "Pass an array."),
    r"nvcuda|wmma": ("tensor cores", "Write the product as a loop."),
    r"curand\w*": ("cuRAND's generators", "Pass an array of random numbers, or hash the index."),
    r"thrust|cub|cutlass|cublas\w+|cu(Float|Double)?Complex": ("NVIDIA's libraries", ""),
    r"malloc|calloc|free": ("malloc and free", "Pass an array for the kernel to work in."),
    r"mem(cpy|set|move)|str(len|cmp|cpy)": ("C's string functions", "Write the loop."),
    r"clock(64)?|__nanosleep": ("clocks", "Time the kernel with .bench(...)."),
    r"__(match|reduce)_\w+_sync": ("warp matches and reductions", "Use shuffles and votes."),
    r"__[fd](add|sub|mul|div|rcp|sqrt|maf?)_r[zud]": ("directed roundings of arithmetic", ""),
}
_BY_NAME = {
    r"barrier|CLK_\w+_MEM_FENCE": "This is OpenCL C. In CUDA C, write __syncthreads().",
    r"get_(global|local|group|num)_\w+|_*kernel|_*global": (
        'This is OpenCL C. Build it with %%clkernel, or without language="cuda".'
    ),
    r"s?rand": "A kernel has no random numbers. Pass an array of them, or hash the index.",
    r"__[a-z]\w*[^_]": "If this is one of CUDA's intrinsics, it is not supported.",
    r"[A-Z][A-Z\d_]*": (
        "If {0} is a macro, set it: #define {0} ... in the source, -D {0}=... after %%cudakernel, "
        'or defines={{"{0}": ...}}.'
    ),
}
_BY_MESSAGE = {
    r"file not found": (
        "If only host code needs it, delete this line. If not, name its folder with -I after "
        "%%cudakernel or with include=."
    ),
    r"__host__ function": "Put __device__ before that function.",
    r"reference to __host__ variable": "Pass it as an argument, or make it const.",
    r"variable.length arrays": (
        "The size must be a constant. For one that the launch gives, use extern __shared__."
    ),
    r"initialization is not supported for __shared__": (
        "Let the threads assign it, and then call __syncthreads()."
    ),
    r"no matching function for call to 'atomic": (
        "It takes the address of a number of 32 or 64 bits, as in &count[0]. Of those for a float, "
        "CUDA has only atomicAdd and atomicExch."
    ),
    r"(reference|call) to (__)?global(__)? function": "Launch each kernel from Python.",
    r"must have void return type": "A kernel returns nothing. Write the result to an array.",
}


def explained(message: Message) -> Message:
    if unknown := _UNKNOWN.search(message.text):
        name = unknown[1]
        for pattern, (what, hint) in _LEFT_OUT.items():
            if re.fullmatch(pattern, name):
                return message._replace(text=f"{name}: {what} are not supported", hint=hint)
        for pattern, hint in _BY_NAME.items():
            if re.fullmatch(pattern, name) and "did you mean" not in message.text:
                return message._replace(hint=hint.format(name))
    hints = (hint for pattern, hint in _BY_MESSAGE.items() if re.search(pattern, message.text))
    return message._replace(hint=next(hints, ""))
