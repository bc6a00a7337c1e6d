"""Units that are compiled apart and linked, as one text that means the same."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

from cllab.analysis.source.directives import (
    DEFINITION,
    OPENS_BRANCH,
    Directive,
    blank_comments,
    find_directives,
)
from cllab.analysis.source.text import LITERAL

_TOKEN = re.compile(rf"{LITERAL}|\w+|\S")
_OWN_GUARD = "CLLAB_H"  # macros write its functions, so only its guard keeps them from repeating
_OWN_ASSERTIONS = "CLLAB_ASSERT"  # each unit has its own, which differ only in what they print
_HARMLESS_PRAGMA = re.compile(r"OPENCL\s+EXTENSION|(no)?unroll|clang\s+loop|\w+\s+diagnostic")
_PRAGMA_OPERATOR = re.compile(r"\b_Pragma\s*\(\s*\"?([^\"\n]*)")

RENAME = "Give each a name of its own"


class Clash(Exception):
    """One text would build, but mean something else than the units. It has a cause and a cure."""


def joined(texts: Sequence[str]) -> str:
    """Each unit's macros end with it.

    What a header has defined in an earlier unit is left out, unless a macro could give it another
    meaning. Names that still clash are for a compiler to refuse.
    """
    units = list(map(_Unit, texts))
    for first, second in combinations(units, 2):
        if first.own_variables & second.own_variables:
            raise Clash("they have static variables of the same name", RENAME)
        if names := first.overloads_seen_by(second) or second.overloads_seen_by(first):
            raise Clash(f"one has static overloads of {min(names)}, which the other names", RENAME)
        if first.lasting_pragma:
            cause = f"{first.lasting_pragma} would go on to hold for the next part"
            raise Clash(cause, "Take it out")
    parts = []
    for at, unit in enumerate(units):
        alike = (each for each in units[:at] if each.agrees_with(unit))
        text = unit.without({tokens for each in alike for tokens, _ in each.definitions})
        ended = sorted(unit.macros.keys() - {_OWN_GUARD}) if unit is not units[-1] else []
        parts.append(text + "".join(f"#undef {name}\n" for name in ended))
    return "\n".join(parts)


class _Unit:
    def __init__(self, text: str) -> None:
        self._text = text
        code = blank_comments(text)
        self.words = set(re.findall(r"\w+", code))
        self.macros: dict[str, list[str]] = defaultdict(list)
        self._directives = find_directives(code)
        for directive in self._directives:
            if directive.word in ("define", "undef") and (said := DEFINITION.match(directive.rest)):
                self.macros[said[1]].append(str(directive))
        declarations = list(_declarations(_users_code(code, self._directives)))
        self.definitions = [d for d in declarations if {"{", "=", "typedef"}.intersection(d[0])]
        self.own_variables = {name for tokens, _ in declarations for name in _own_variables(tokens)}
        self.lasting_pragma = _lasting_pragma(code, self._directives)
        self.static_functions: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for tokens, _ in self.definitions:
            if "static" in tokens and tokens[-1] == "}":
                self.static_functions[_function_name(tokens)].add(tokens)

    def overloads_seen_by(self, other: "_Unit") -> set[str]:
        """Its static functions that the other's calls might choose, once they are in one text."""
        if self.words.isdisjoint({"overloadable", "__overloadable__"}):
            return set()
        functions = self.static_functions
        shared = functions.keys() & other.words
        return {name for name in shared if other.static_functions.get(name) != functions[name]}

    def agrees_with(self, other: "_Unit") -> bool:
        """Whether each macro that both mention is defined alike."""
        shared = (name for name in self.words & other.words if not name.startswith(_OWN_ASSERTIONS))
        return all(self.macros.get(name) == other.macros.get(name) for name in shared)

    def without(self, known: set[tuple[str, ...]]) -> str:
        text = self._text
        for tokens, (start, end) in reversed(self.definitions):
            if tokens in known and not any(start < each.start < end for each in self._directives):
                text = text[:start] + text[end:]
        return text


def _users_code(code: str, directives: Sequence[Directive]) -> str:
    """With spaces for the directives and for cllab.h."""
    kept, done, depth = [], 0, 0
    for directive in directives:
        start = done if depth else directive.start
        kept += [code[done:start], " " * (directive.end - start)]
        done = directive.end
        if depth or str(directive) == f"#ifndef {_OWN_GUARD}":
            depth += (directive.word in OPENS_BRANCH) - (directive.word == "endif")
    return "".join(kept) + code[done:]


def _declarations(code: str) -> Iterator[tuple[tuple[str, ...], tuple[int, int]]]:
    """Those at file scope: the tokens of each, and its span."""
    tokens: list[str] = []
    start, depth, is_function = 0, 0, False
    for found in _TOKEN.finditer(code):
        token = found[0]
        if not tokens:
            start, is_function = found.start(), False
        if token == "{" and not depth:
            is_function = tokens[-1:] == [")"] and {"=", "typedef"}.isdisjoint(tokens)
        tokens.append(token)
        depth += (token == "{") - (token == "}")
        if not depth and (token == ";" or (token == "}" and is_function)):
            yield tuple(tokens), (start, found.end())
            tokens = []


def _own_variables(tokens: Sequence[str]) -> Iterator[str]:
    """The names in a static declaration of variables that can change."""
    is_constant = {"constant", "__constant"}.intersection(tokens) and "*" not in tokens
    if "static" in tokens and tokens[-1] == ";" and not is_constant:
        for token, after in pairwise(tokens):
            if token.isidentifier() and after in (";", ",", "=", "["):
                yield token


def _function_name(tokens: Sequence[str]) -> str:
    """The last word before a bracket of its head that is no attribute's."""
    name, depth = "", 0
    for before, token in pairwise(tokens[: tokens.index("{")]):
        if token == "(" and not depth and before != "__attribute__":
            name = before
        depth += (token == "(") - (token == ")")
    return name


def _lasting_pragma(code: str, directives: Sequence[Directive]) -> str:
    """One that may change the meaning of whatever follows the unit. Empty if there is none."""
    pragmas = [each.rest for each in directives if each.word == "pragma"]
    packs = [""]  # as a stack of what holds
    for pragma in [*pragmas, *_PRAGMA_OPERATOR.findall(code)]:
        match re.findall(r"\w+", pragma):
            case ["pack", "push", *_]:
                packs.append(pragma)
            case ["pack", "pop", *_]:
                packs = packs[:-1] or [""]
            case ["pack", *alignment]:
                packs[-1] = pragma if alignment else ""
            case _ if not _HARMLESS_PRAGMA.match(pragma):
                return f"#pragma {pragma}"
    return packs[-1] and f"#pragma {packs[-1]}"
