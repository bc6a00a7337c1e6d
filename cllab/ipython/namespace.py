"""Giving kernels their names in the notebook, and withdrawing them when their cell breaks."""

import builtins
import keyword
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from cllab.api.kernel import Kernel
from cllab.api.program import Program, builds_of
from cllab.render.notebook import cell_id
from cllab.render.reports.build_report import build_report
from cllab.render.view import paragraph

# Only a guess at what broken source meant to define: no compiler can say.
_DEFINED_NAME = re.compile(
    r"\bvoid\s+(?:(?:__attribute__\s*\(\(.*?\)\)|__launch_bounds__\(.*?\)|__global__)\s*)*(\w+)"
)

_by_cell: dict[str, Program] = {}


@contextmanager
def rebuilding(
    shell: InteractiveShell, text: str, program_name: str | None, kernels: Iterable[str] = ()
) -> Iterator[None]:
    """If the block fails, what the cell would have replaced refuses to run its old code."""
    try:
        yield
    except BaseException:
        namespace = shell.user_ns
        old = [_by_cell.pop(cell_id(shell), None), namespace.get(program_name or "")]
        for program in (each for each in old if isinstance(each, Program)):
            builds_of(program).retired = _retirement("This program")
        for name in (*_DEFINED_NAME.findall(text), *kernels):
            if isinstance(kernel := namespace.get(_variable(name)), Kernel):
                kernel.retired = _retirement(name)
        raise


def publish(shell: InteractiveShell, program: Program, program_name: str | None) -> list[str]:
    """Names the kernels and the program, and returns notices of what that hid."""
    if cell := cell_id(shell):
        _by_cell[cell] = program
    namespace: dict[str, Any] = shell.user_ns
    notices = []
    for name, kernel in program.kernels.items():
        variable = _variable(name)
        if variable != name:
            notices.append(f"The kernel {name} is {variable}, since {name} is a Python keyword.")
        elif variable in namespace and not isinstance(namespace[variable], Kernel):
            kind = type(namespace[variable]).__name__
            notices.append(f"The kernel {name} replaces the variable {name} ({kind}).")
        elif variable not in namespace and hasattr(builtins, variable):
            notices.append(f"The kernel {name} hides Python's own {name}; del {name} restores it.")
        elif isinstance(old := namespace.get(variable), Kernel) and old.retired:
            old.retired = (
                f"This is an earlier {name}, from before its cell was mended. Use the name "
                f"{variable} again, and make its launches anew with {variable}.over(...)."
            )
        namespace[variable] = kernel
    if program_name:
        namespace[program_name] = program
    return notices


def report(program: Program, heading: str, notices: list[str]) -> None:
    build = builds_of(program).latest
    if heading or build.diagnostics:
        display(build_report(heading, build.diagnostics, build.compiled.result.log))
    for notice in (*build.notices, *notices):
        display(paragraph(notice))


def _variable(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def _retirement(what: str) -> str:
    return (
        f"{what} is out of date: its cell failed to rebuild, so the old code will not run. "
        "Fix that cell and run it again."
    )
