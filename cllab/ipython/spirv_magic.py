"""`%%clspirv` and `%clspirv`."""

import argparse
import re
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from IPython.display import display

from cllab.api.program import Program
from cllab.frontends.spirv_module import ROUTES, joined, read_module, spirv_front_end
from cllab.ipython.cell_launch import add_launch_flags, wants_launch
from cllab.ipython.flags import Flags, evaluate, variable_name
from cllab.ipython.kernel_magic import present
from cllab.ipython.namespace import rebuilding
from cllab.spirv import Module, assemble

FLAGS = Flags(
    "%%clspirv",
    "Builds SPIR-V assembly, and gives each kernel its name in the notebook.",
    "%clspirv add.spvasm --over 1024",
)
FLAGS.add_argument("files", nargs="*", metavar="FILE", help=".spv and .spvasm files to link in")
FLAGS.add_argument(
    "-D",
    dest="constants",
    action="append",
    default=[],
    metavar="NAME=VALUE",
    help="set a specialisation constant, by name or SpecId",
)
FLAGS.add_dashed("-o", "--options", action="append", default=[], help="flags for the driver")
FLAGS.add_argument("--name", type=variable_name, help="keep the program in this variable")
FLAGS.add_argument("--module", type=variable_name, help="keep the cell's module in this variable")
FLAGS.add_argument(
    "--link", action="append", default=[], metavar="MODULE", help="link the module in this variable"
)
FLAGS.add_argument("--route", choices=ROUTES, help="force how the module reaches the device")
FLAGS.add_argument("--emit", choices=("spirv", "source", "binary"), help="show it in this form")
add_launch_flags(FLAGS)

_ENTRY_POINT = re.compile(r'OpEntryPoint\s+\w+\s+%\w+\s+"(\w+)"')


@magics_class
class SpirvMagics(Magics):
    @no_var_expand
    @line_cell_magic
    def clspirv(self, line: str, cell: str | None = None) -> Any:
        shell = self.shell
        assert shell
        kernels = _ENTRY_POINT.findall(cell or "")
        with rebuilding(shell, "", None, kernels):
            flags = FLAGS.read(line, shell.user_ns)
        with rebuilding(shell, "", flags.name, kernels):
            modules = _modules(flags, cell, shell.user_ns)
            is_library = len(modules) == 1 and not modules[0].kernels
            if is_library and not (wants_launch(flags) or flags.name or flags.exercise):
                modules[0].validate()
                display(modules[0])
                return None
            options = " ".join(flags.options)
            front_end = spirv_front_end(joined(modules), flags.constants, options, flags.route)
            program = Program(front_end)
        return present(shell, program, flags)

    clspirv.__doc__ = FLAGS.format_help()


def _modules(
    flags: argparse.Namespace, cell: str | None, variables: dict[str, Any]
) -> list[Module]:
    modules = []
    if cell is not None:
        if isinstance(variables.get(flags.module), Module):
            del variables[flags.module]  # if the text is refused, the old code must not be linked
        modules.append(assemble(f"\n{cell}"))  # the magic is line 1
    modules += map(read_module, flags.files)
    if not modules:
        raise UsageError("%clspirv takes files. For assembly in the cell, write %%clspirv.")
    if flags.module:
        variables[flags.module] = modules[0]
    for name in flags.link:
        modules.append(evaluate(name, variables, f"--link {name}"))
        if not isinstance(modules[-1], Module):
            raise UsageError(f"--link {name}: it is not a module. Make one with --module {name}.")
    return modules
