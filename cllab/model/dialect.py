"""Messages in the words of the language that a kernel is written in.

They are composed in OpenCL's words. Only phrases that cannot be code are replaced, so that a
variable named `group` keeps its name.
"""

import re
from collections.abc import Callable
from typing import Literal

Language = Literal["opencl", "cuda"]

_IDS = {
    "local_id": "threadIdx.@",
    "group_id": "blockIdx.@",
    "global_id": "blockIdx.@ * blockDim.@ + threadIdx.@",
}
_BEFORE_GROUP = (
    "a|A|the|The|its|one|each|Each|every|whole|same|other|in|of|per|by|all|most|several|these|\\d+"
)
_IN_CUDA: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"\bput (#pragma|#include) .*? at the top, and ": "",
    r"\batom(ic)?_add(_float|_double)?\b": "atomicAdd",
    r"\bbarrier\(CLK_\w+_MEM_FENCE\)": "__syncthreads()",
    r"\bget_(local_id|group_id|global_id)\b(?:\(([012])\))?": lambda found: _IDS[found[1]].replace(
        "@", "xyz"[int(found[2] or 0)]
    ),
    r"\b(the |its )?local id\b": "threadIdx",
    r"\buse a barrier\b": "call __syncthreads()",
    r"\bwork-item": "thread",
    r"\bWork-item": "Thread",
    r"\bwork-group": "block",
    r"\bWork-group": "Block",
    rf"\b({_BEFORE_GROUP}) group(s?)\b(?![\[(]|=)": r"\1 block\2",
    r"\bgroups of\b": "blocks of",
    r"\blocal (memory|arrays?)\b": r"shared \1",
    r"\bLocal (memory|arrays?)\b": r"Shared \1",
    r"\blocal size\b": "block size",
    r"--local\b": "--block",
    r"--groups\b": "--grid",
    r"\bcuda_fast_divide(?=\()": "__fdividef",
    r"\bcuda_fast_(\w+)(?=\()": r"__\1f",
    r"\bcuda_unfused_(\w+)_([fd])[a-z]+(?=\()": r"__\2\1_rn",
    r"\bcuda_nearest_rsqrt(?=\()": "__frsqrt_rn",
    r"(?<=\w)__cu\d*\b": "",  # the mark on a name that OpenCL C reserves
}


def worded(text: str, language: Language) -> str:
    for pattern, replacement in _IN_CUDA.items() if language == "cuda" else ():
        text = re.sub(pattern, replacement, text)
    return text


def type_worded(c_type: str, language: Language) -> str:
    """CUDA C has no address spaces, and spells out `unsigned`."""
    if language != "cuda":
        return c_type
    c_type = re.sub(r"\b(global|local|constant) ", "", worded(c_type, language))
    return re.sub(r"\bu(char|short|int|long)\b", r"unsigned \1", c_type)


def space_worded(space: str, language: Language) -> str:
    return "shared" if (space, language) == ("local", "cuda") else space


def terms(language: Language) -> dict[str, str]:
    """For a view that composes its own labels."""
    if language == "cuda":
        return {"item": "thread", "group": "block"}
    return {"item": "work-item", "group": "group"}
