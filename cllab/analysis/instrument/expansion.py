"""A program with its own macros expanded, and every line left where it was.

libclang prints no preprocessed text, but the # operator shows what a macro becomes. The driver's
macros stay as they are.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from clang.cindex import Index

from cllab.analysis.instrument.edits import Edits
from cllab.analysis.instrument.plan import Untraceable
from cllab.analysis.parse import syntax
from cllab.analysis.parse.parsing import UnitText, errors, parse
from cllab.analysis.parse.prelude import PRELUDE
from cllab.analysis.source.conditions import taken_branches
from cllab.analysis.source.directives import (
    BRANCHES,
    DEFINITION,
    SWITCHES_BRANCH,
    Directive,
    blank_comments,
    find_directives,
)
from cllab.analysis.source.text import LITERAL

_TOKEN = re.compile(
    rf"L?(?:{LITERAL})|\.?\d(?:[eEpP][+-]|[\w.])*|[\w$]+"
    r"|\.\.\.|<<=|>>=|##|->|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S"
)
_OPENING = re.compile(r"\s*\(")
_LOOP_HINT = r"(?:unroll|nounroll|ivdep|clang\s+loop)\b"
_DROPPED_PRAGMA = re.compile(rf"{_LOOP_HINT}|p\w+_macro|once")
# Hints that a recording loop or function no longer lives up to.
_STALE_HINT = re.compile(
    rf'_Pragma\s*\(\s*"\s*{_LOOP_HINT}[^"]*"\s*\)'
    r"|__attribute__\s*\(\s*\(\s*(?:__)?(?:const|pure)(?:__)?\s*\)\s*\)"
    r"|__attribute__\s*\(\s*\(\s*opencl_unroll_hint\s*(?:\([^()]*\)\s*)?\)\s*\)"
)
_OWN_MACROS = frozenset(re.findall(r"#define (as_\w+|[A-Z]\w+(?= ))", PRELUDE))
_QUOTE = "#define CLLAB_QUOTE(...) #__VA_ARGS__\n#define CLLAB_TEXT(...) CLLAB_QUOTE(__VA_ARGS__)\n"
_END = "cllab_end"  # an expansion with unpaired brackets ends elsewhere


class _MacroUse(NamedTuple):
    start: int
    end: int
    line: int


def expand(unit: UnitText, address_bits: int, number: int = 0) -> str:
    """`number` is the unit's, for the Untraceable that it may raise."""
    text, flags, macros = unit

    def kernels_of(probe: str) -> list[str]:
        tree = parse(probe, flags, macros, address_bits)
        if found := errors(tree):
            raise Untraceable(
                f"libclang cannot read its #if lines ({found[0].spelling})", 0, number
            )
        return [each.spelling for each in syntax.declarations(tree)]

    code = blank_comments(text)
    directives = find_directives(code)
    taken = taken_branches(text, directives, kernels_of)

    live, pieces, done, alive = [], [], 0, [True]
    for directive in directives:
        between = code[done : directive.start]
        pieces.append(between if alive[-1] else " " * len(between))
        pieces.append(" " * (directive.end - directive.start))
        done = directive.end
        if directive.word in (*SWITCHES_BRANCH, "endif"):
            alive.pop()
        if directive.word in BRANCHES:
            alive.append(directive in taken)
        elif alive[-1]:
            live.append(directive)
    body = "".join([*pieces, code[done:]])
    # Comments, directives and dead code are blank now, but their line breaks have to stay.
    edits = Edits("".join(old if old == "\n" else new for old, new in zip(text, body, strict=True)))

    uses = [_MacroUse(start, end, edits.line(start)) for start, end in _macro_uses(body, live)]
    for use, expansion in zip(uses, _expansions(body, uses, live, number), strict=True):
        edits.replace(use.start, use.end, expansion)
    for each in filter(_is_kept, live):
        if not any(use.start < each.start < use.end for use in uses):
            edits.replace(each.start, each.end, str(each))
    return _bracketed(_STALE_HINT.sub(lambda hint: "\n" * hint[0].count("\n"), edits.result()))


def _bracketed(text: str) -> str:
    """With brackets round the language's own macros inside as_int and its like.

    libclang cannot say where an expression ends if that is in a macro within a macro.
    """
    edits, inside_until = Edits(text), 0
    for token in _TOKEN.finditer(text) if "as_" in text else ():
        if token[0] in _OWN_MACROS:
            opening = _OPENING.match(text, token.end()) if token[0].startswith("as_") else None
            end = closing_bracket(text, opening.end() - 1) if opening else token.end()
            if token.start() < inside_until:
                edits.insert(token.start(), "(")
                edits.insert(end, ")")
            inside_until = max(inside_until, end)
    return edits.result()


def closing_bracket(text: str, opening: int) -> int:
    """The offset after the parenthesis that closes the one at `opening`."""
    depth = 0
    for token in _TOKEN.finditer(text, opening):
        depth += (token[0] == "(") - (token[0] == ")")
        if not depth:
            return token.end()
    return len(text)


def _is_kept(directive: Directive) -> bool:
    if directive.word == "pragma":
        return not _DROPPED_PRAGMA.match(directive.rest)
    return directive.word in ("undef", "include")


def _sets_macro(directive: Directive) -> bool:
    stacked = directive.word == "pragma" and directive.rest.startswith(("push_macro", "pop_macro"))
    return stacked or directive.word in ("define", "undef")


def _macro_uses(body: str, live: Sequence[Directive]) -> Iterator[tuple[int, int]]:
    """Each macro's name with all the brackets after it, which its expansion might take up."""
    definitions = (DEFINITION.match(each.rest) for each in live if each.word == "define")
    names = {found[1] for found in definitions if found}
    end = 0
    for token in _TOKEN.finditer(body) if names else ():
        if token.start() >= end and token[0] in names:
            end = token.end()
            while opening := _OPENING.match(body, end):
                end = closing_bracket(body, opening.end() - 1)
            yield token.start(), end


def _expansions(
    body: str, uses: Sequence[_MacroUse], live: Sequence[Directive], number: int
) -> list[str]:
    if not uses:
        return []
    questions = {each.start: _spaced_definition(each) for each in live if _sets_macro(each)}
    for start, end, line in uses:
        quoted = f"CLLAB_TEXT({_spaced(body[start:end])} {_END})"
        attribute = f"__attribute__((__annotate__({quoted})))"
        questions[start] = f"#line {line}\n_Bool cllab_{start} {attribute};"
    source = _QUOTE + "\n".join(questions[start] for start in sorted(questions))
    flags = ["-x", "c", "-undef", "-nostdinc", "-w"]
    unit = Index.create().parse("macros.c", flags, [("macros.c", source)])
    answers = {
        variable.spelling: attribute.spelling
        for variable in unit.cursor.get_children()
        for attribute in variable.get_children()
    }
    for start, end, line in uses:
        if not answers.get(f"cllab_{start}", "").endswith(_END):
            name = _TOKEN.findall(body[start:end])[0]
            raise Untraceable(f"the brackets in the macro {name} do not pair up", line, number)
    return [f" {answers[f'cllab_{start}'].removesuffix(_END)} " for start, _, _ in uses]


def _spaced(code: str) -> str:
    """The # operator would join `-` and `-1` into `--1`, were there no space between them.

    Each token stays on its line, for `__LINE__`.
    """
    rows = [row[:-1] if row.endswith("\\") else f"{row} " for row in code.split("\n")]
    row_ends = list(accumulate(map(len, rows)))
    tokens: list[list[str]] = [[] for _ in rows]
    for token in _TOKEN.finditer("".join(rows)):
        tokens[bisect_right(row_ends, token.start())].append(token[0])
    return "\n".join(map(" ".join, tokens))


def _spaced_definition(directive: Directive) -> str:
    found = DEFINITION.match(directive.rest)
    if directive.word != "define" or not found:
        return str(directive)
    return f"#define {found[1]}{found[2] or ''} {_spaced(found[3])}"
