"""`%%clkernel` and `%%cudakernel`, and their forms for files."""

import argparse
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from IPython.display import display

from cllab.analysis.source.files import SourceFile, read_file
from cllab.api.building import build_unit, define_header, define_library
from cllab.api.program import Program
from cllab.frontends.registry import UnitSource, make_unit
from cllab.ipython.cell_launch import add_launch_flags, launch_from_cell, wants_launch
from cllab.ipython.debug_flag import offer_grade, view_of_grade
from cllab.ipython.emit import emitted
from cllab.ipython.flags import Flags, variable_name
from cllab.ipython.live_flag import live_from_cell
from cllab.ipython.namespace import publish, rebuilding, report
from cllab.model.advice import called_from
from cllab.model.dialect import Language
from cllab.model.errors import ArgumentError, LaunchError
from cllab.render.view import paragraph
from cllab.teaching import grade

FLAGS = Flags(
    "%%clkernel",
    "Builds OpenCL C, and gives each kernel its name in the notebook.",
    "%%clkernel --over 256 --show y\n"
    "kernel void wave(global float *y) {\n"
    "    y[get_global_id(0)] = sin(get_global_id(0) / 20.0f);\n"
    "}",
)
CUDA_FLAGS = Flags(
    "%%cudakernel",
    "Builds CUDA C for any device, and gives each kernel its name in the notebook.",
    "%%cudakernel --grid 4 --block 64 --show y\n"
    "__global__ void wave(float *y) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    y[i] = sinf(i / 20.0f);\n"
    "}",
)


def _add_build_flags(flags: Flags) -> None:
    flags.add_argument("files", nargs="*", metavar="FILE", help="files that come before the cell")
    flags.add_argument(
        "-D",
        dest="defines",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="define a macro",
    )
    flags.add_argument(
        "-I",
        dest="include",
        action="append",
        default=[],
        metavar="FOLDER",
        help="look for includes there",
    )
    flags.add_dashed("-o", "--options", action="append", default=[], help="flags for the compiler")
    flags.add_argument("--name", type=variable_name, help="keep the program in this variable")
    flags.add_argument("--header", metavar="NAME.h", help="make the cell includable from others")


_add_build_flags(FLAGS)
FLAGS.add_argument("--library", metavar="NAME", help="compile the cell for --link")
FLAGS.add_argument("--link", action="append", default=[], metavar="NAME", help="link a library")
FLAGS.add_argument(
    "--emit", choices=("spirv", "binary"), help="also show it as SPIR-V, or as the driver built it"
)
add_launch_flags(FLAGS)

_add_build_flags(CUDA_FLAGS)
CUDA_FLAGS.add_argument(
    "--emit",
    choices=("source", "spirv", "binary"),
    help="also show it as OpenCL C, as SPIR-V, or as the driver built it",
)
CUDA_FLAGS.add_argument("--grid", dest="groups", nargs="+", metavar="X,Y", help="as --groups")
CUDA_FLAGS.add_argument("--block", dest="local", nargs="+", metavar="X,Y", help="as --local")
CUDA_FLAGS.set_defaults(library=None, link=[])
add_launch_flags(CUDA_FLAGS)


@magics_class
class KernelMagics(Magics):
    @no_var_expand
    @line_cell_magic
    def clkernel(self, line: str, cell: str | None = None) -> Any:
        return self._build(FLAGS, "opencl", line, cell)

    @no_var_expand
    @line_cell_magic
    def cudakernel(self, line: str, cell: str | None = None) -> Any:
        return self._build(CUDA_FLAGS, "cuda", line, cell)

    clkernel.__doc__ = FLAGS.format_help()
    cudakernel.__doc__ = CUDA_FLAGS.format_help()

    def _build(self, parser: Flags, language: Language, line: str, cell: str | None) -> Any:
        shell = self.shell
        assert shell
        with rebuilding(shell, cell or "", None):
            flags = parser.read(line, shell.user_ns)
        flags.magic, flags.language = parser.prog, language
        if flags.header or flags.library:
            _define_part(flags, cell)
            return None
        with rebuilding(shell, cell or "", flags.name):
            files = _files(flags, cell)
        with (
            rebuilding(shell, "\n".join(file.text for file in files), flags.name),
            called_from("python" if flags.exercise is None else "exercise"),
        ):
            program = build_unit(_unit(flags, files))
        try:
            return present(shell, program, flags)
        except (ArgumentError, LaunchError) as error:
            error.use_words_of(language)
            raise


def present(shell: Any, program: Program, flags: argparse.Namespace) -> Any:
    """Returns what --emit asks for, as the cell's result."""
    notices = publish(shell, program, flags.name)
    if flags.exercise is not None:
        report(program, "", notices)
        _grade(program, flags)
    elif wants_launch(flags):
        report(program, "", notices)
        with called_from("cell"):
            (live_from_cell if flags.live else launch_from_cell)(program, flags, shell.user_ns)
    else:
        word = "__global__" if vars(flags).get("language") == "cuda" else "kernel"
        nothing = f'Built, but there is no kernel in it. One begins with "{word} void".'
        report(program, repr(program) if program.kernels else nothing, notices)
    return emitted(program, flags.emit)


def _define_part(flags: argparse.Namespace, cell: str | None) -> None:
    uses_kernels = flags.name or flags.emit or flags.exercise or wants_launch(flags)
    if (flags.header and flags.library) or uses_kernels:
        raise UsageError(
            "--header and --library only define a part. Name and launch kernels in the cell that "
            "uses it."
        )
    if flags.library:
        unit = _unit(flags, _files(flags, cell, flags.library))
        report(define_library(flags.library, unit), f"Use it with --link {flags.library}", [])
        return
    if cell is None or any((flags.files, flags.defines, flags.include, flags.options, flags.link)):
        raise UsageError("A header is just its cell's text. Give other flags where it is included.")
    define_header(flags.header, SourceFile(flags.header, cell, first_line=2))
    display(paragraph(f'Use it with #include "{flags.header}"'))


def _files(flags: argparse.Namespace, cell: str | None, cell_name: str = "") -> list[SourceFile]:
    if cell is None and not flags.files:
        magic = flags.magic
        raise UsageError(f"{magic[1:]} takes files. For source in the cell, write {magic}.")
    in_cell = [] if cell is None else [SourceFile(cell_name, cell, first_line=2)]
    return [*map(read_file, flags.files), *in_cell]


def _unit(flags: argparse.Namespace, files: list[SourceFile]) -> UnitSource:
    options = " ".join(flags.options)
    return make_unit(files, flags.defines, flags.include, options, flags.link, flags.language)


def _grade(program: Program, flags: argparse.Namespace) -> None:
    if wants_launch(argparse.Namespace(**vars(flags) | {"debug": None})):
        raise UsageError(
            "--exercise brings its own range and arguments. Launch the kernel in another cell."
        )
    result = grade(flags.exercise, program)
    if flags.debug is None:
        with called_from("cell"):
            display(result)
        offer_grade(result)
        return
    display(result.markup)
    if result.can_debug or not result.problems:
        display(view_of_grade(result))
