"""The lines that go before a program: those of `helpers.h` that it uses, and what they need."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from cllab.analysis.graphs import reachable

ON_NVIDIA = "CUDA_ON_NVIDIA"

_NAME = re.compile(r"\b(?:atomic_)?cuda_\w+")
_REPEAT = re.compile(r"// for (\w) in (.*)\n")
# The tools read the portable form, which has the same effects.
_DETECTION = f"""\
#if (defined(__NV_CL_C_VERSION) || defined(cl_nv_pragma_unroll)) && !defined(CLLAB_FOR_TOOLS)
#define {ON_NVIDIA}
#endif"""
_NEEDS = {
    ON_NVIDIA: _DETECTION,
    r"\bCLLAB_ASSERT\(": "#include <assert.h>",
    r"\batomic_add_(float|double)\(": "#include <cllab.h>",
    r"\batom_(add|sub|xchg|cmpxchg)\(": (
        "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable"
    ),
    r"\batom_(min|max|and|or|xor)\(": (
        "#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable"
    ),
}


def helpers_for(code: str) -> list[str]:
    paragraphs = _paragraphs()

    def used_by(name: str) -> list[str]:
        return _NAME.findall("\n".join(text for own, text in paragraphs if own == name))

    names = set(reachable(dict.fromkeys(_NAME.findall(code)), used_by))
    return [row for name, text in paragraphs if name in names for row in (*text.split("\n"), "")]


def directives_for(code: str) -> list[str]:
    found = (text for pattern, text in _NEEDS.items() if re.search(pattern, code))
    return [row for text in found for row in text.split("\n")]


@cache
def _paragraphs() -> list[tuple[str, str]]:
    """Each with the name that it defines."""
    _, *texts = Path(__file__).with_name("helpers.h").read_text("ascii").strip().split("\n\n")
    repeated = (each for text in texts for each in _repeated(text))
    return [(_NAME.findall(re.sub(r"//.*", "", text))[0], text) for text in repeated]


def _repeated(text: str) -> Iterator[str]:
    if not (found := _REPEAT.match(text)):
        yield text
        return
    for word in found[2].split():
        yield text[found.end() :].replace(f"${found[1]}", word)
