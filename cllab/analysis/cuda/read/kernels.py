"""Which kernels a file has. A template gives one for each set of arguments that the file names."""

import re
from collections.abc import Iterator

from clang.cindex import Cursor

from cllab.analysis.cuda.read.cursors import Cpp, attributes, is_on_device
from cllab.analysis.cuda.read.parsing import ParsedFile
from cllab.analysis.cuda.translation import Message
from cllab.analysis.parse import syntax
from cllab.analysis.parse.syntax import Kind, cursor_kind


def find_kernels(file: ParsedFile) -> tuple[dict[str, Cursor], list[Message]]:
    """By name, in the order of the source, and a warning for each template that gives none."""
    marked = [each for each in file.declarations if _is_kernel(each)]
    templates = [each for each in marked if cursor_kind(each) == Cpp.FUNCTION_TEMPLATE]
    found = [each for each in marked if each not in templates and each.is_definition()]
    if templates:
        found = list({syntax.identity(e): e for e in (*found, *_instances(file))}.values())
    names = [each.spelling for each in found]
    kernels: dict[str, Cursor] = {}
    for each in sorted(found, key=lambda each: each.location.offset):
        name = each.spelling if names.count(each.spelling) == 1 else _full_name(each)
        while name in kernels or (name != each.spelling and name in names):
            name += "_2"
        kernels[name] = each
    unused = (each for each in templates if each.spelling not in names and each.is_definition())
    return kernels, list(map(_no_arguments, unused))


def _is_kernel(cursor: Cursor) -> bool:
    is_function = cursor_kind(cursor) in (Kind.FUNCTION, Cpp.FUNCTION_TEMPLATE)
    return is_function and Cpp.GLOBAL in attributes(cursor)


def _instances(file: ParsedFile) -> Iterator[Cursor]:
    """Those that host code names, itself or through templates of its own."""
    variables = [each for each in file.declarations if cursor_kind(each) == Kind.VARIABLE]
    roots, seen = [*file.host_functions, *variables], set()
    for root in roots:
        for node in syntax.walk(root):
            target = node.target if node.kind == Kind.REFERENCE else None
            if target is None or cursor_kind(target) != Kind.FUNCTION:
                continue
            definition = target.get_definition()
            if definition is not None and syntax.identity(definition) not in seen:
                seen.add(syntax.identity(definition))
                if _is_kernel(definition):
                    yield definition
                elif syntax.template_of(definition) is not None and not is_on_device(definition):
                    roots.append(definition)


def _full_name(kernel: Cursor) -> str:
    """With its template's arguments, as reduce_float_256, or an overload's first type."""
    pattern = rf"\b{re.escape(kernel.spelling)}<(.*)>\("
    arguments = re.search(pattern, syntax.printed_head(kernel))
    text = (
        arguments[1] if arguments else next((a.type.spelling for a in kernel.get_arguments()), "")
    )
    words = re.findall(r"\w+", re.sub(r"(?<=\d)[UL]+\b|\bconst\b", "", text).replace("-", "minus"))
    return "_".join([kernel.spelling, *words])


def _no_arguments(template: Cursor) -> Message:
    name, at = template.spelling, template.location
    params = (c for c in template.get_children() if cursor_kind(c) == Kind.PARAMETER)
    types = ", ".join(each.type.spelling for each in params)
    return Message(
        "warning",
        f"{name} is a template, and nothing gives its arguments",
        at.line,
        at.column,
        f"Add this line after it, with your types and numbers filled in: template __global__ void "
        f"{name}<...>({types});",
    )
