"""The #if lines whose answer is up to the driver, and a small program that asks it.

With the answers written into the text, libclang and the twins all read the code that
the driver builds, whichever macros their own compilers predefine.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from cllab.analysis.graphs import reachable
from cllab.analysis.source.directives import (
    BRANCHES,
    DEFINITION,
    OPENS_BRANCH,
    Directive,
    blank_comments,
    find_directives,
)
from cllab.analysis.source.text import LITERAL

# Under it, cllab.h uses only code that every compiler can read.
_PORTABLE = "#define CLLAB_FOR_TOOLS 1"
_PASTE = "##"
_NAME = re.compile(rf"{LITERAL}|\.?\d[\w.]*|([\w$]+|{_PASTE})")
_DEFINED = re.compile(r"\bdefined\b[\s(]*([\w$]+)")
_STACKED = re.compile(r'p(?:ush|op)_macro\s*\(\s*"([\w$]+)')
_RESERVED = re.compile(r"__(?!(LINE|FILE|COUNTER|OPENCL_\w*VERSION)__)[A-Z][A-Z\d_]*")
_ANSWERS_PER_KERNEL = 64
_ANSWER = re.compile(r"cllab_from_(\d+)_([01]+)")


@dataclass(frozen=True)
class Conditions:
    """A text's open conditions, and a `probe` whose kernels' names tell which of them hold.

    The probe holds no code, so most edits leave it the same. It is empty if nothing is `asked`.
    """

    text: str
    asked: tuple[Directive, ...] = ()
    probe: str = ""

    def answered(self, kernels: Iterable[str]) -> str | None:
        """The text with 0 or 1 for each asked condition, and every line where it was."""
        digits = _digits(kernels)
        if len(digits) != len(self.asked):
            return None
        pieces, done = [], 0
        for directive, digit in zip(self.asked, digits, strict=True):
            word = "if" if directive.word in OPENS_BRANCH else "elif"
            breaks = "\n" * self.text.count("\n", directive.start, directive.end)
            pieces += [self.text[done : directive.start], f"#{word} {digit}{breaks}"]
            done = directive.end
        return "".join([*pieces, self.text[done:]])


def open_conditions(text: str) -> Conditions:
    """Those that name any macro which the text itself has not certainly set or unset."""
    directives = find_directives(blank_comments(text))
    asked = _depending_on_driver(directives)
    return Conditions(text, tuple(asked), _probe(directives, asked) if asked else "")


def taken_branches(
    text: str, directives: Sequence[Directive], kernels_of: Callable[[str], Iterable[str]]
) -> set[Directive]:
    """Those that a compiler enters. `kernels_of` has it build a program, and gives the names."""
    asked = [each for each in directives if each.word in BRANCHES]
    digits = _digits(kernels_of(_probe(directives, asked))) if asked else ""
    return {each for each, digit in zip(asked, digits, strict=True) if digit == "1"}


def pasted_driver_macro(text: str) -> str:
    """A compiler's own macro in code where it may be pasted into a name; empty if there is none.

    It then chooses between names without any #if, so the driver cannot be asked.
    """
    if _PASTE not in text:
        return ""
    code = blank_comments(text)
    directives = find_directives(code)
    bounds = [0, *(at for each in directives for at in (each.start, each.end)), len(code)]
    live = " ".join(code[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
    own = {_macro(each)[0] for each in directives}
    return min(filter(_RESERVED.fullmatch, _names(live) - own), default="")


def _digits(kernels: Iterable[str]) -> str:
    answers = sorted((int(m[1]), m[2]) for m in map(_ANSWER.fullmatch, kernels) if m)
    return "".join(part for _, part in answers)


def _names(code: str) -> set[str]:
    return set(filter(None, _NAME.findall(code)))


def _tested(condition: Directive) -> tuple[set[str], set[str]]:
    """The macros that it only asks the presence of, and those that it expands."""
    if condition.word.endswith("def"):
        return _names(condition.rest), set()
    return set(_DEFINED.findall(condition.rest)), _names(_DEFINED.sub(" ", condition.rest))


def _macro(directive: Directive) -> tuple[str, set[str]]:
    """The macro that it changes, if any, and the names that this then expands to."""
    if directive.word == "pragma" and (stacked := _STACKED.match(directive.rest)):
        return stacked[1], {_PASTE}  # as after a paste, it may stand for anything
    found = DEFINITION.match(directive.rest)
    if not found or directive.word not in ("define", "undef"):
        return "", set()
    return found[1], _names(found[3]) - _names(found[2] or "")


def _depending_on_driver(directives: Sequence[Directive]) -> list[Directive]:
    settled: dict[str, set[str]] = {}  # macros that every compiler sees alike, and their names
    unsettled_groups: list[bool] = []  # for each #if around this line
    asked = []
    for directive in directives:
        name, expansion = _macro(directive)
        if directive.word in OPENS_BRANCH:
            unsettled_groups.append(False)
        if directive.word == "endif":
            del unsettled_groups[-1:]
        elif directive.word in BRANCHES and directive.word != "else" and unsettled_groups:
            present, expanded = _tested(directive)
            needed = reachable(expanded, lambda macro: settled.get(macro, ()))
            if not all(macro in settled for macro in (*present, *needed)):
                asked.append(directive)
                unsettled_groups[-1] = True
        elif name and not unsettled_groups and directive.word != "pragma":
            settled[name] = expansion
        elif name in settled and not any(unsettled_groups) and directive.word != "pragma":
            settled[name] |= expansion
        else:
            settled.pop(name, None)
    return asked


def _probe(directives: Sequence[Directive], asked: Sequence[Directive]) -> str:
    numbers = {directive: number for number, directive in enumerate(asked)}
    present, expanded = _macros_that_matter(directives)
    lines = [_PORTABLE]
    for directive in directives:
        word, name = directive.word, _macro(directive)[0]
        if word in (*BRANCHES, "endif", "include") or (name and {name, _PASTE} & expanded):
            lines.append(str(directive))
        elif name in present:
            lines.append(f"#{word} {directive.rest if word == 'pragma' else name}")
        if directive in numbers:
            lines.append(f"#define CLLAB_TAKEN_{numbers[directive]}")
    lines += ["#undef __kernel", "#undef void", "#undef int"]
    for first in range(0, len(asked), _ANSWERS_PER_KERNEL):
        lines += _answering_kernel(range(first, min(first + _ANSWERS_PER_KERNEL, len(asked))))
    return "\n".join([*lines, ""])


def _macros_that_matter(directives: Sequence[Directive]) -> tuple[set[str], set[str]]:
    present: set[str] = set()
    expanded: set[str] = set()
    expansions: dict[str, set[str]] = defaultdict(set)
    for directive in directives:
        if directive.word in BRANCHES or directive.word == "include":
            asked_for, used = _tested(directive)
            present |= asked_for
            expanded |= used
        name, expansion = _macro(directive)
        expansions[name] |= expansion
    return present, set(reachable(expanded, expansions.__getitem__))


def _answering_kernel(numbers: Collection[int]) -> list[str]:
    """A name needs no launch to be read."""
    lines = []
    for number in numbers:
        digit = f"#define CLLAB_DIGIT_{number}"
        lines += [f"#ifdef CLLAB_TAKEN_{number}", f"{digit} 1", "#else", f"{digit} 0", "#endif"]
    first, names = min(numbers), [f"d{number}" for number in numbers]
    listed = ", ".join(names)
    digits = ", ".join(f"CLLAB_DIGIT_{number}" for number in numbers)
    return [
        *lines,
        f"#define CLLAB_PASTED_{first}({listed}) cllab_from_{first}_##{_PASTE.join(names)}",
        f"#define CLLAB_NAME_{first}({listed}) CLLAB_PASTED_{first}({listed})",
        f"__kernel void CLLAB_NAME_{first}({digits})(int cllab_unused) {{}}",
    ]
