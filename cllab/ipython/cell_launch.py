"""Launching from a magic's line: parameters bind to the variables of the same name."""

import argparse
import contextlib
from dataclasses import dataclass
from typing import Any

from IPython.core.error import UsageError
from IPython.display import display

from cllab.api.debugging import kept_for_debugging
from cllab.api.kernel import Kernel
from cllab.api.launch import Launch
from cllab.api.program import Program
from cllab.api.show import show
from cllab.engine.binding.arguments import Slot
from cllab.engine.devices.selection import active_backend
from cllab.ipython.debug_flag import offer_findings
from cllab.ipython.expect_flag import Expected, add_expect_flag, expected_values
from cllab.ipython.flags import Flags, evaluate, variable_name
from cllab.ipython.outputs import Outputs, can_make
from cllab.ipython.picture_flags import add_picture_flags, picture_options, to_draw
from cllab.ipython.tool_flags import add_tool_flags, named_kernel, run_tools, wants_tool
from cllab.model.errors import ArgumentError, Error, KernelFault
from cllab.model.signature import Signature
from cllab.model.suggestions import nearest
from cllab.render.view import paragraph


def add_launch_flags(flags: Flags) -> None:
    flags.add_argument(
        "--run",
        nargs="?",
        const="",
        metavar="KERNEL",
        help="launch it, on the variables that are named as its parameters are",
    )
    flags.add_argument(
        "--over", nargs="+", metavar="X,Y", help="the range, x first, or an array to cover"
    )
    flags.add_argument("--local", nargs="+", metavar="X,Y", help="the work-group's size")
    flags.add_argument(
        "--groups", nargs="+", metavar="X,Y", help="the number of work-groups, in place of --over"
    )
    flags.add_argument(
        "--round-up", action="store_true", help="round the range up to whole work-groups"
    )
    flags.add_argument(
        "--show",
        action="append",
        default=[],
        type=variable_name,
        metavar="NAME",
        help="draw this variable afterwards",
    )
    add_expect_flag(flags)
    add_picture_flags(flags)
    flags.add_argument("--live", action="store_true", help="redraw as its numbers are changed")
    flags.add_argument("--exercise", metavar="NAME", help="grade it as this exercise")
    add_tool_flags(flags)


def wants_launch(flags: argparse.Namespace) -> bool:
    has_range = any((flags.over, flags.local, flags.groups, flags.round_up))
    draws = any((flags.show, flags.expect, flags.live, flags.kind, flags.limits))
    return flags.run is not None or has_range or draws or wants_tool(flags)


@dataclass
class CellLaunch:
    kernel: Kernel
    launch: Launch
    args: list[Any]
    outputs: Outputs  # not yet in the namespace
    expected: Expected

    @classmethod
    def prepare(
        cls, program: Program, flags: argparse.Namespace, namespace: dict[str, Any]
    ) -> "CellLaunch":
        kernel = chosen_kernel(program, named_kernel(flags))
        over, local, groups = (
            _sizes(name, getattr(flags, name), namespace) for name in ("over", "local", "groups")
        )
        sizes = over if isinstance(over, tuple) else () if over is None else (over,)
        launch = kernel.over(*sizes, local=local, groups=groups, round_up=flags.round_up)
        built = kernel.built(active_backend())
        for slot in built.slots:
            if slot.param.keyword not in namespace and not can_make(slot):
                raise _no_variable(slot, built.signature, namespace)
        outputs = Outputs(launch, built, namespace)
        variables = namespace | outputs.arrays
        for name in flags.show:
            if name not in variables:
                parameters = [param.keyword for param in kernel.params]
                raise UsageError(
                    f"--show {name}: there is no such variable.{nearest(name, parameters)}"
                )
        expected = expected_values(kernel, flags, variables)
        for notice in outputs.notices:
            display(paragraph(notice))
        args = [variables[param.keyword] for param in kernel.params]
        return cls(kernel, launch, args, outputs, expected)


def launch_from_cell(
    program: Program, flags: argparse.Namespace, namespace: dict[str, Any]
) -> None:
    options = picture_options(flags, namespace)
    cell = CellLaunch.prepare(program, flags, namespace)
    if not run_tools(cell.launch, cell.args, cell.expected, flags):
        return
    try:
        display(cell.launch(*cell.args))
    except KernelFault as fault:
        if fault.findings and flags.debug is None:
            with contextlib.suppress(Error):  # a crash may have lost the arrays
                call = cell.launch.prepare(cell.args, {})
                offer_findings(fault.findings, kept_for_debugging(call))
        raise
    cell.outputs.keep(namespace)
    for name in dict.fromkeys([*flags.show, *cell.expected]):
        value = to_draw(namespace[name], name, cell.kernel.params, flags.kind)
        show(value, expect=cell.expected.get(name), title=name, **options)


def chosen_kernel(program: Program, name: str | None) -> Kernel:
    kernels = program.kernels
    if not kernels:
        raise UsageError('There is no kernel to run. Begin one with "kernel void".')
    if not name and len(kernels) == 1:
        return next(iter(kernels.values()))
    if name not in kernels:
        wrong = f"There is no kernel {name}. " if name else ""
        raise UsageError(f"{wrong}Choose one with --run: {', '.join(kernels)}.")
    return kernels[name]


def _sizes(flag: str, words: list[str] | None, namespace: dict[str, Any]) -> Any:
    if not words:
        return None
    text = " ".join(words)
    if all(word.isdecimal() for word in words):
        text = ",".join(words)
    value = evaluate(text, namespace, f"--{flag} {text}")
    # A tuple that was not spelt out may be a shape, and .over says why that is refused.
    return list(value) if isinstance(value, tuple) and "," not in text else value


def _no_variable(slot: Slot, signature: Signature, namespace: dict[str, Any]) -> ArgumentError:
    name = slot.param.keyword
    if not name:
        return ArgumentError(f"{slot.where} has no name to bind by. Call the kernel from Python.")
    example = f", as {name} = cllab.local(count)" if slot.param.space == "local" else ""
    if slot.param.kind == "sampler":
        example = f", as {name} = cllab.sampler()"
    similar = nearest(
        name, (each for each in namespace if not each.startswith("_") and len(each) > 3)
    )
    return ArgumentError(
        f'{slot.where} is "{slot.param.c_type}", but there is no variable {name}. Define it in an '
        f"earlier cell{example}.{similar}\n  {signature}"
    )
