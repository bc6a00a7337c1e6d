"""Kernels' signatures, types and effects, as libclang reads them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import cast

from clang.cindex import Cursor, LinkageKind, TranslationUnit, TranslationUnitLoadError

from cllab.analysis.accesses.effects import Effects
from cllab.analysis.accesses.indexing import (
    find_dimensions,
    find_indexing,
    find_indices,
    is_branchless,
)
from cllab.analysis.parse import syntax
from cllab.analysis.parse.call_graph import CallGraph, Definition, ParsedUnit
from cllab.analysis.parse.parsing import MAIN_FILE, UnitText
from cllab.analysis.parse.syntax import Kind, cursor_kind
from cllab.analysis.safety.prover import find_safety
from cllab.analysis.signatures.c_types import Layouts, holds_wide_integer, named_types
from cllab.analysis.signatures.linkage import disagreement
from cllab.analysis.signatures.reading import Reading, WideParam
from cllab.analysis.signatures.reconcile import possible_pixel_kinds
from cllab.analysis.slips.finder import find_slips
from cllab.model.signature import Param, PixelKind, Signature

_REQUIRED_LOCAL = re.compile(r"reqd_work_group_size\((\d+), (\d+), (\d+)\)")
_PIXEL_BUILTIN = re.compile(r"(?:read|write)_image(f|i|ui|h)")


def read(
    text: str,
    flags: Sequence[str],
    macros: Mapping[str, str],
    address_bits: int,
    libraries: Sequence[UnitText] = (),
) -> Reading:
    """Of a program and the libraries that it links.

    Never raises for bad source: what cannot be read for certain is left out.
    """
    units = [(text, flags, macros), *libraries]
    try:
        parsed = [ParsedUnit(unit, address_bits) for unit in units]
    except (TranslationUnitLoadError, UnicodeError):
        return Reading(problem="libclang could not parse the source")
    kernels = [list(_kernels(unit)) for unit in parsed]
    calls = CallGraph(parsed, (cursor for found in kernels for cursor, _ in found))
    effects, whole = Effects(calls), "\n".join(unit[0] for unit in units)

    signatures, dtypes, unchanged, wide = {}, {}, set(), []
    for number, unit in enumerate(parsed):
        layouts = Layouts(unit.damage.types_trusted_until)
        for name, type_ in (pair for each in unit.declarations for pair in named_types(each)):
            if name not in dtypes and (dtype := layouts.dtype(type_)) is not None:
                dtypes[name] = dtype
        for cursor, head in kernels[number]:
            kernel, name = calls.function(cursor), cursor.spelling
            params = [_param(each, layouts, effects, whole) for each in kernel.params]
            signatures[name] = _signature(kernel, head, params, calls, whole)
            for param, each in zip(params, kernel.params, strict=True):
                if param.kind == "value" and not effects.is_changed(each, kernel):
                    unchanged.add((name, param.name))
                if param.dtype is None and holds_wide_integer(each.type):
                    at = each.location
                    wide.append(WideParam(param.name, number, at.line, at.column))

    undefined = filter(calls.is_opaque, calls.externals(calls.functions))
    problem = next((unit.damage.problem for unit in parsed if unit.damage.problem), "")
    return Reading(
        signatures,
        dtypes,
        () if any(unit.damage.total for unit in parsed) else _names(undefined),
        _names(found[0] for found in calls.exports.values() if len(found) > 1),
        disagreement(_imports(calls), (found[0] for found in calls.exports.values())),
        problem,
        frozenset(unchanged),
        tuple(wide),
        "" if problem else _warnings(parsed[0].tree),
        find_slips((calls.function(each) for found in kernels for each, _ in found), calls, parsed),
    )


def _names(declarations: Iterator[Cursor]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.spelling for each in declarations))


def _kernels(unit: ParsedUnit) -> Iterator[tuple[Cursor, str]]:
    """Each definition, with its head."""
    heads = syntax.kernel_heads(unit.functions)
    for cursor in unit.functions:
        if cursor.spelling in heads and cursor.is_definition() and unit.damage.spares_head(cursor):
            yield cursor, heads[cursor.spelling]


def _imports(calls: CallGraph) -> Iterator[Cursor]:
    """The functions and variables that the code uses, and leaves to another unit to define."""
    for function in calls.functions if calls.exports else ():
        variables = (nodes[0].cursor.referenced for nodes in function.references.values())
        for used in (*(callee for _, callee in function.calls), *variables):
            is_symbol = cursor_kind(used) in (Kind.FUNCTION, Kind.VARIABLE)
            if is_symbol and used.linkage == LinkageKind.EXTERNAL and not used.get_definition():
                yield used


def _warnings(unit: TranslationUnit) -> str:
    return "\n".join(
        f"{MAIN_FILE}:{each.location.line}:{each.location.column}: warning: {each.spelling}"
        for each in unit.diagnostics
        if getattr(each.location.file, "name", "") == MAIN_FILE
    )


def _param(cursor: Cursor, layouts: Layouts, effects: Effects, text: str) -> Param:
    param = replace(layouts.param(cursor), read=effects.is_read(cursor))
    if param.kind == "pointer":
        return replace(param, written=param.space != "constant" and effects.is_written(cursor))
    if param.kind != "image":
        return param
    if (builtins := effects.builtins(cursor)) is None:
        kinds = possible_pixel_kinds(text, param.access)
    else:
        found = filter(None, map(_PIXEL_BUILTIN.fullmatch, builtins))
        kinds = frozenset(cast(PixelKind, call[1]) for call in found)
    return replace(param, pixel_kinds=kinds, written=param.written and effects.is_written(cursor))


def _signature(
    kernel: Definition, head: str, params: Sequence[Param], calls: CallGraph, text: str
) -> Signature:
    reachable = calls.reachable(kernel)
    prints = any(
        callee.spelling == "printf" or calls.is_opaque(callee)
        for callee in calls.externals(reachable)
    )
    if not all(function.whole for function in reachable):
        prints = prints or "printf" in text
    sizes = _REQUIRED_LOCAL.search(head)
    return Signature(
        kernel.cursor.spelling,
        tuple(params),
        (int(sizes[1]), int(sizes[2]), int(sizes[3])) if sizes else None,
        find_indexing(kernel, params, calls),
        prints,
        find_dimensions(kernel, calls),
        is_branchless(kernel),
        any(function.global_variables for function in reachable),
        find_safety(kernel, params, calls),
        find_indices(kernel, params, calls),
        private_bytes=sum(function.private_bytes for function in reachable),
    )
