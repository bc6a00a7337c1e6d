"""Launching from a magic's line: parameters bind to the variables of the same name."""

import argparse
import math
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np
from IPython.core.error import UsageError
from IPython.display import display

from cllab.core.binding.arguments import Argument, Slot, bind_one
from cllab.core.binding.names import nearest
from cllab.core.binding.ranges import infer_sizes, resolve_range
from cllab.core.images.arguments import blank_pixels
from cllab.core.kernel import Kernel
from cllab.core.launch import Launch
from cllab.core.program import Program
from cllab.core.selection import active_backend
from cllab.core.shapes import Shape
from cllab.core.showing import show
from cllab.ipython.flags import Flags, evaluate, variable_name
from cllab.ipython.tool_flags import add_tool_flags, named_kernel, run_tools, wants_tool
from cllab.model.errors import ArgumentError
from cllab.model.signature import Signature

# By variable: the output that a cell made, and the kernel that it was made for.
_made: dict[str, tuple["weakref.ref[Any]", str]] = {}


def add_launch_flags(flags: Flags) -> None:
    flags.add_argument("--run", nargs="?", const="", metavar="KERNEL", help="launch it")
    flags.add_argument("--over", nargs="+", metavar="X,Y", help="the range, or an array")
    flags.add_argument("--local", nargs="+", metavar="X,Y", help="the work-group's size")
    flags.add_argument("--groups", nargs="+", metavar="X,Y", help="work-groups, in place of --over")
    flags.add_argument(
        "--show",
        action="append",
        default=[],
        type=variable_name,
        metavar="NAME",
        help="draw this variable afterwards",
    )
    flags.add_argument("--cmap", metavar="NAME", help="the colour map to draw with")
    flags.add_argument("--live", action="store_true", help="redraw as its numbers are changed")
    flags.add_argument("--exercise", metavar="NAME", help="grade it as this exercise")
    add_tool_flags(flags)


def wants_launch(flags: argparse.Namespace) -> bool:
    implied = any((flags.over, flags.local, flags.groups, flags.show, flags.live))
    return flags.run is not None or implied or wants_tool(flags)


@dataclass
class CellLaunch:
    kernel: Kernel
    launch: Launch
    args: list[Any]
    outputs: dict[str, Any]  # made for it, and not yet in the namespace

    @classmethod
    def prepare(
        cls, program: Program, flags: argparse.Namespace, namespace: dict[str, Any]
    ) -> "CellLaunch":
        kernel = chosen_kernel(program, named_kernel(flags))
        over, local, groups = (
            _sizes(name, getattr(flags, name), namespace) for name in ("over", "local", "groups")
        )
        sizes = over if isinstance(over, tuple) else () if over is None else (over,)
        launch = kernel.over(*sizes, local=local, groups=groups)
        outputs = _missing_outputs(kernel, launch, namespace)
        variables = {**namespace, **outputs}
        for name in flags.show:
            if name not in variables:
                parameters = [param.keyword for param in kernel.params]
                raise UsageError(
                    f"--show {name}: there is no such variable.{nearest(name, parameters)}"
                )
        return cls(kernel, launch, [variables[param.keyword] for param in kernel.params], outputs)

    def keep_outputs(self, namespace: dict[str, Any]) -> None:
        namespace.update(self.outputs)
        for name, output in self.outputs.items():
            _made[name] = (weakref.ref(output), self.kernel.name)


def launch_from_cell(
    program: Program, flags: argparse.Namespace, namespace: dict[str, Any]
) -> None:
    cell = CellLaunch.prepare(program, flags, namespace)
    if not run_tools(cell.launch, cell.args, flags):
        return
    display(cell.launch(*cell.args))
    cell.keep_outputs(namespace)
    for name in flags.show:
        show(namespace[name], title=name, cmap=flags.cmap)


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


def _missing_outputs(kernel: Kernel, launch: Launch, namespace: dict[str, Any]) -> dict[str, Any]:
    backend = active_backend()
    built = kernel._built(backend)
    signature = built.signature
    open_slots = [slot for slot in built.slots if _is_open(slot, namespace)]
    for slot in open_slots:
        is_known = slot.param.dtype is not None or slot.param.kind == "image"
        if not slot.written or not is_known or not slot.param.name:
            raise _no_variable(slot, signature, namespace)
    if not open_slots:
        return {}

    given = [bind_one(s, namespace[s.param.keyword]) for s in built.slots if s not in open_slots]
    request = launch._request
    if not (request.sizes or request.like or infer_sizes(signature, given)):
        if all(slot.param.keyword in namespace for slot in open_slots):
            return {}  # made by an earlier run, and nothing says that they should change
        raise UsageError(
            f"{kernel.name} needs a range to make {open_slots[0].name} from, as in --over 512,512."
        )
    shape = resolve_range(request, signature, given, backend.info).sizes[::-1]
    if not request.sizes:
        shape = _like_an_input(shape, given)
    outputs = {slot.param.keyword: _zeros(slot, shape) for slot in open_slots}
    return {name: new for name, new in outputs.items() if not _fits(namespace.get(name), new)}


def _is_open(slot: Slot, namespace: dict[str, Any]) -> bool:
    """Whether its variable is missing, or is an output made for it by an earlier run."""
    name = slot.param.keyword
    if name not in namespace:
        return True
    reference, kernel = _made.get(name, (None, ""))
    return bool(
        slot.written and reference and reference() is namespace[name] and kernel == slot.kernel
    )


def _like_an_input(shape: Shape, given: list[Argument]) -> Shape:
    """A flat range over a matrix makes a matrix."""
    alike = (a.shape for a in given if a.shape and math.prod(a.shape) == math.prod(shape))
    return next(alike, shape) if len(shape) == 1 else shape


def _zeros(slot: Slot, shape: Shape) -> Any:
    if slot.param.kind == "image":
        return blank_pixels(slot, shape)
    dtype, lanes = slot.param.dtype, slot.param.lanes
    assert dtype is not None
    slot.session.check_size(math.prod(shape) * dtype.itemsize, slot.where)
    return np.zeros((*shape, lanes) if lanes > 1 else shape, dtype.base)


def _fits(old: Any, new: Any) -> bool:
    return old is not None and (old.shape, old.dtype) == (new.shape, new.dtype)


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
